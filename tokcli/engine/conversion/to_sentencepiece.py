"""The nearest Spec that a SentencePiece model can hold."""

from __future__ import annotations

import re
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.conversion.caveats import Caveats, check_added_tokens, check_score_ties
from tokcli.engine.conversion.dialects import literal
from tokcli.engine.conversion.token_bytes import token_bytes
from tokcli.engine.errors import Message, Option
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec import SPACE_MARK, Kind
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS
from tokcli.engine.spec.describe import step_names

Entry = tuple[str, float, Kind]  # a piece, its score and its kind

# Far below the score of real pieces, and yet near enough to zero for 32-bit sums to stay exact.
_MIN_UNKNOWN_SCORE = -64.0


def to_sentencepiece(source: BaseTokenizer, caveats: Caveats) -> s.Spec:
    spec = source.spec
    approximate = source.vocabulary.is_byte_level or source.model not in ("bpe", "unigram")
    if source.vocabulary.is_byte_level:
        caveats.blockers.append("SentencePiece joins whole characters, and this model joins bytes.")
    elif approximate:
        caveats.blockers.append(f"SentencePiece runs BPE and Unigram, not a {source.model} model.")
    normalizer = to_normalizer(spec, caveats)
    if approximate:
        normalizer = replace(
            normalizer, escape_whitespaces=True, add_dummy_prefix=source.model != "bpe"
        )
    check_added_tokens(spec, "SentencePiece", caveats)
    _check_model(spec.model, caveats)
    if matched := next((token for token in spec.added if token.special and token.typeable), None):
        caveats.notes.append(f"`sentencepiece` never reads {matched.text} in a text as a token.")

    entries = _approximate_entries(source) if approximate else _own_entries(source)
    for token in spec.added:
        kind = Kind.CONTROL if token.special else Kind.USER_DEFINED
        text = token.text.replace(" ", SPACE_MARK) if normalizer.escape_whitespaces else token.text
        entries[token.id] = text, 0.0, Kind.UNKNOWN if token.id == source.unk_id else kind
    if isinstance(spec.model, s.Unigram):
        _match_unknown_score(entries, min(spec.model.scores), caveats)
    tokens, scores, kinds = zip(*_completed(entries, caveats), strict=True)
    controls = {role: id for role, id in spec.roles.items() if kinds[id] is Kind.CONTROL}
    decoder = s.SentencePieceDecoder(
        normalizer.add_dummy_prefix, normalizer.remove_extra_whitespaces
    )
    return s.Spec(
        normalizers=(normalizer,),
        model=(s.ScoreBpe if source.model == "bpe" else s.PieceUnigram)(tokens, scores, kinds),
        decoders=spec.decoders if normalizer in spec.normalizers else (decoder,),
        roles=controls | {"unk": kinds.index(Kind.UNKNOWN)},
    )


def to_normalizer(spec: s.Spec, caveats: Caveats) -> s.SentencePieceNormalizer:
    normalizer = s.SentencePieceNormalizer(b"", False, False, False)
    other_normalizers: list[s.Normalizer] = []
    splits: list[s.PreTokenizer] = []
    for step in (*spec.normalizers, *spec.pre_tokenizers):
        match step:
            case s.SentencePieceNormalizer():
                normalizer = step
            case s.Precompiled(charmap):
                normalizer = replace(normalizer, charmap=charmap)
                caveats.likely_text_causes.append(
                    "The two libraries apply the character map differently."
                )
            case s.Prepend(" " | "▁"):
                normalizer = replace(normalizer, add_dummy_prefix=True)
            case s.Replace(s.Pattern(" "), "▁") | s.Metaspace("▁", "never"):
                normalizer = replace(normalizer, escape_whitespaces=True)
            case s.Metaspace("▁"):
                normalizer = replace(normalizer, escape_whitespaces=True, add_dummy_prefix=True)
                caveats.likely_text_causes.append(
                    "SentencePiece adds its space mark even before a space."
                )
            case s.WhitespaceSplit() | s.Replace(s.Pattern(" {2,}" | r"\A +" | r"▁+\z")):
                normalizer = replace(normalizer, remove_extra_whitespaces=True)
                caveats.likely_text_causes.append(
                    "SentencePiece drops only spaces, and by its own rules."
                )
            case _ if isinstance(step, s.PreTokenizer):
                splits.append(step)
            case _:
                other_normalizers.append(step)
    if other_normalizers:
        caveats.blockers.append(
            f"A SentencePiece model cannot hold {step_names(tuple(other_normalizers))}."
        )
    if splits:
        caveats.likely_causes.append(
            Message(
                "SentencePiece does not split text, and this tokenizer has {}. Train with {}.",
                step_names(tuple(splits)),
                Option("split", "sentencepiece"),
            )
        )
    return normalizer


def _check_model(model: s.Model, caveats: Caveats) -> None:
    if isinstance(model, s.MergeBpe):
        if model.continuing_prefix or model.end_of_word:
            caveats.blockers.append("SentencePiece marks neither the end nor the rest of a word.")
        if not model.fuse_unk and not model.byte_fallback:
            caveats.likely_text_causes.append(
                "SentencePiece gives one unknown token for a whole run of them."
            )
        caveats.likely_causes.append("SentencePiece joins any two pieces that make a third.")
    elif isinstance(model, s.Unigram):
        check_score_ties(model.scores, caveats)


def _scores(source: BaseTokenizer) -> dict[int, float]:
    model = source.spec.model
    if isinstance(model, s.Unigram | s.ScoreBpe | s.PieceUnigram):
        return dict(enumerate(model.scores))
    merges = source.engine.merges()
    last = dict.fromkeys(range(len(model.tokens)), -1.0 - len(merges))
    return last | {id: -float(rank) for rank, (_, _, id) in reversed(list(enumerate(merges)))}


def _own_entries(source: BaseTokenizer) -> dict[int, Entry]:
    model, scores = source.spec.model, _scores(source)
    if isinstance(model, s.ScoreBpe | s.PieceUnigram):
        return dict(enumerate(zip(model.tokens, model.scores, model.kinds, strict=True)))
    fallback = set(BYTE_TOKENS) if getattr(model, "byte_fallback", False) else ()
    isolated = _isolated(source.spec)
    entries: dict[int, Entry] = {}
    for id, token in enumerate(model.tokens):
        if isinstance(token, str):
            kind = Kind.BYTE if token in fallback else Kind.NORMAL
            kind = Kind.UNKNOWN if id == source.unk_id else kind
            kind = Kind.USER_DEFINED if isolated and literal(token) in isolated else kind
            entries[id] = token, scores[id] if kind is Kind.NORMAL else 0.0, kind
    return entries


def _isolated(spec: s.Spec) -> set[str]:
    """The alternatives of a split by which `to_json` has BPE find user-defined pieces."""
    match spec.model, spec.pre_tokenizers:
        case s.MergeBpe(ignore_merges=True), (s.Split(s.Pattern(text, "tokenizers")), *_):
            return set(re.findall(r"(?:\\.|[^|])+", text, re.DOTALL))
    return set()


def _approximate_entries(source: BaseTokenizer) -> dict[int, Entry]:
    """For a lossy conversion: every token that is valid UTF-8, or one byte, keeps its ID."""
    scores = _scores(source)
    entries: dict[int, Entry] = {}
    for id, data in token_bytes(source).items():
        text = data.decode(errors="ignore")
        if text.encode() == data:
            entries[id] = text.replace(" ", SPACE_MARK), scores[id], Kind.NORMAL
        elif len(data) == 1:
            entries[id] = BYTE_TOKENS[data[0]], 0.0, Kind.BYTE
    return entries


def _match_unknown_score(entries: dict[int, Entry], lowest: float, caveats: Caveats) -> None:
    """Makes an unknown character score about as badly as it does in the source.

    Both libraries score it a fixed amount below the lowest piece, but `sentencepiece` leaves byte
    tokens out of that minimum. This matters if some character occurs only inside longer pieces. A
    character that is in no longer piece is chosen whatever its score, so one of those can be given
    the lowest score without changing any ID.
    """
    normal = {text: id for id, (text, _, kind) in entries.items() if kind is Kind.NORMAL}
    inner = set("".join(text for text in normal if len(text) > 1))
    score = max(lowest, _MIN_UNKNOWN_SCORE)
    if inner <= normal.keys() or any(entries[id][1] <= score for id in normal.values()):
        return
    if lone := [text for text in normal if len(text) == 1 and text not in inner]:
        entries[normal[lone[-1]]] = lone[-1], score, Kind.NORMAL
    else:
        caveats.blockers.append("SentencePiece would fall back to bytes where this model does not.")


def _completed(entries: dict[int, Entry], caveats: Caveats) -> list[Entry]:
    """SentencePiece allows no gap or repeat, and needs one unknown piece, and all bytes or none."""
    last = {text: id for id, (text, _, _) in sorted(entries.items()) if text and "\0" not in text}
    if len(last) < len(entries):
        caveats.likely_text_causes.append(
            "SentencePiece takes no piece that is repeated or holds a NUL."
        )
    kept = {id: entries[id] for id in last.values()}

    def unused(name: str, kind: Kind) -> Entry:
        return unused(f"<{name}>", kind) if name in last else (name, 0.0, kind)

    listed = [kept.get(id) or unused(f"<gap {id}>", Kind.UNUSED) for id in range(max(entries) + 1)]
    kinds = {kind for _, _, kind in listed}
    if Kind.BYTE in kinds:
        listed += [(token, 0.0, Kind.BYTE) for token in BYTE_TOKENS if token not in last]
    if Kind.UNKNOWN not in kinds:
        listed.append(unused("<unk>", Kind.UNKNOWN))
    if more := len(listed) - max(entries) - 1:
        caveats.notes.append(
            f"SentencePiece needs {more} more pieces, which come after the others."
        )
    return listed
