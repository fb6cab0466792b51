"""A tokenizer on its way into another format."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from tokcli.engine import spec as s
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.runtime.id_buffer import to_id_buffer
from tokcli.engine.spec.scores import round_score


@dataclass
class Caveats:
    """What a format cannot hold, in whole sentences, with the weightiest first."""

    blockers: list[str] = field(default_factory=list)  # these forbid it, whatever the proof finds
    likely_causes: list[str] = field(
        default_factory=list
    )  # these explain it, if the proof finds a fault
    likely_text_causes: list[str] = field(
        default_factory=list
    )  # and these, if it is in the text itself
    notes: list[str] = field(default_factory=list)  # these are worth knowing even so


def token_bytes(tokenizer: BaseTokenizer) -> dict[int, bytes]:
    """Each of the model's own tokens as it reads in mid-text: BERT's `the` is " the"."""
    added = {token.id for token in tokenizer.spec.added}
    if isinstance(model := tokenizer.spec.model, s.RankBpe):
        return {id: token for id, token in enumerate(model.tokens) if token}
    own = (id for id in tokenizer.vocabulary if id not in added)
    if tokenizer.vocabulary.is_byte_level or tokenizer.model in ("bpe", "unigram"):
        return {id: tokenizer.vocabulary.bytes(id) for id in own}
    return {id: tokenizer.engine.gather(to_id_buffer([id])) for id in own}


def check_score_ties(scores: Iterable[float], caveats: Caveats) -> None:
    cause = "`sentencepiece` adds scores in 32 bits and `tokenizers` in 64"
    caveats.likely_causes.append(f"Two cuts score almost alike, and {cause}.")
    if any(round_score(score) != score for score in scores):
        caveats.notes.append(f"A rare word whose cuts tie may still differ, since {cause}.")


def check_added_tokens(spec: s.Spec, library: str, caveats: Caveats) -> None:
    for token in spec.added:
        if token.single_word or token.lstrip or token.rstrip:
            caveats.blockers.append(
                f"The added token {token.text!r} depends on the text around it, "
                f"and {library} has no such rule."
            )
            return
