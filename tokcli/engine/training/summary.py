"""What a training run has to show for itself."""

from __future__ import annotations

from dataclasses import dataclass

from tokcli.engine.spec.bytelevel import from_byte_level
from tokcli.engine.training.assembly import piece_encoder
from tokcli.engine.training.corpus import shares
from tokcli.engine.training.counting.counts import total_length
from tokcli.engine.training.trainer import TrainResult
from tokcli.engine.training.trainers.alphabet import fixed_tokens

_ID_BYTES = 4
_EXAMPLES = 12


@dataclass(frozen=True)
class SourceSummary:
    path: str
    bytes: int
    share: float  # of the mix by bytes; under `--fair`, of the merges
    bytes_per_token: float | None


@dataclass(frozen=True)
class Summary:
    algo: str
    alphabet: str | None
    split: str | None  # None if there is a pattern
    pattern: str | None
    vocab_size: int
    composition: dict[str, int]  # the kinds of token that add up to the size
    special_tokens: dict[str, int]
    roles: dict[str, int]
    bytes: int
    documents: int
    threshold: int
    # On the corpus. It is unknown if `--memory` dropped some of that.
    bytes_per_token: float | None
    lossless: bool
    losses: list[str]
    sources: list[SourceSummary]


def summarize(learned: TrainResult) -> Summary:
    recipe, counts = learned.recipe, learned.counts
    tokens = _corpus_tokens(learned)
    sources = zip(counts.sources, _shares(learned), tokens, strict=True)
    return Summary(
        algo=recipe.algo,
        alphabet=None if recipe.algo == "word" else "bytes" if recipe.uses_bytes else "chars",
        split=recipe.splitting.split,
        pattern=recipe.pattern,
        vocab_size=len(learned.spec.model.tokens),
        composition=_composition(learned),
        special_tokens={token: id for id, token in enumerate(recipe.specials.tokens)},
        roles=dict(recipe.specials.roles),
        bytes=counts.bytes,
        documents=counts.documents,
        threshold=counts.threshold,
        bytes_per_token=counts.bytes / sum(tokens) if all(tokens) else None,
        lossless=not recipe.losses,
        losses=recipe.losses,
        sources=[
            SourceSummary(source.name, source.bytes, share, source.bytes / own if own else None)
            for source, share, own in sources
            if source.name
        ],
    )


def examples(learned: TrainResult) -> tuple[list[bytes], list[bytes]]:
    """The first and the last tokens that were learned."""
    parts = _composition(learned)
    count = parts.get("merges", 0) + parts.get("learned", 0) + parts.get("words", 0)
    tokens = learned.spec.model.tokens
    own = tokens[len(tokens) - count :]

    def as_bytes(token: object) -> bytes:
        return (
            (from_byte_level(str(token)) or b"")
            if learned.recipe.uses_bytes
            else str(token).encode()
        )

    last = own[_EXAMPLES:][-_EXAMPLES:]
    return list(map(as_bytes, own[:_EXAMPLES])), list(map(as_bytes, last))


def _composition(learned: TrainResult) -> dict[str, int]:
    recipe = learned.recipe
    rest = len(learned.spec.model.tokens) - len(fixed_tokens(recipe))
    symbols = len(learned.merges.alphabet.symbols) if learned.merges else rest
    kind = {"unigram": "learned", "word": "words"}.get(recipe.algo, "characters")
    parts = {"special": len(recipe.specials.tokens), "bytes": 256 * recipe.falls_back}
    parts |= {"bytes" if recipe.uses_bytes else kind: symbols, "merges": rest - symbols}
    return {part: count for part, count in parts.items() if count}


def _shares(learned: TrainResult) -> list[float]:
    if not (learned.recipe.fair and learned.merges):
        return shares(learned.counts, learned.recipe)
    chosen = learned.merges.choosers[: _composition(learned).get("merges", 0)]
    return [chosen.count(i) / max(1, len(chosen)) for i in range(len(learned.counts.sources))]


def _corpus_tokens(learned: TrainResult) -> list[int]:
    """Each source's length in tokens, or 0 where that is unknown."""
    recipe, sources = learned.recipe, learned.counts.sources
    if learned.counts.threshold > 1:
        return [0] * len(sources)
    as_merged = recipe.algo == "bpe" and not (recipe.falls_back or recipe.sweep)
    if learned.merges and as_merged and len(sources) == 1:
        return [learned.merges.corpus_tokens]  # the merge loop has just encoded the corpus
    encode = piece_encoder(learned.spec.model, recipe)
    return [total_length(encode(source.pieces)) // _ID_BYTES for source in sources]
