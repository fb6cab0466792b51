"""The tokenizer.model that a SentencePiece-style folder holds beside its tokenizer.json.

llama.cpp's converter takes the pieces' scores from that file. Without it, all of BPE's pieces
score alike and merge in the wrong order.
"""

from __future__ import annotations

from dataclasses import replace

from tokcli.engine import formats
from tokcli.engine import spec as s
from tokcli.engine.conversion.caveats import Caveats, without_rules
from tokcli.engine.conversion.to_sentencepiece import to_normalizer, to_sentencepiece
from tokcli.engine.conversion.verify import Verification
from tokcli.engine.errors import Message
from tokcli.engine.formats.model_folder.piece_model import PieceModel, is_like_xlm_roberta
from tokcli.engine.formats.sentencepiece.writer import dump_sentencepiece
from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec.scores import round_score
from tokcli.engine.util.filenames import PIECE_MODEL


def piece_model(spec: s.Spec) -> PieceModel:
    """There is a file only if its pieces and scores cut a text as the source does.

    The two libraries have their own rules for a leading space, added tokens, the character map
    and ties. Those differ between the two files of published folders too, so they get a remark.
    """
    caveats = Caveats()
    adds_space = to_normalizer(spec, Caveats()).add_dummy_prefix
    if is_like_xlm_roberta(spec):  # the converter reads its tokenizer.json
        return PieceModel(adds_space)
    source = BaseTokenizer.from_spec(spec, "")
    added = tuple(map(without_rules, spec.added))
    plain = source if added == spec.added else source.from_spec(replace(spec, added=added), "")
    pieces = to_sentencepiece(plain, caveats)
    if caveats.blockers:
        return _left_out(caveats.blockers[0])
    data, verification = _verified(source, pieces)
    if not verification.reasons(caveats):
        return PieceModel(adds_space, data)

    caveats, bare = Caveats(), source.from_spec(_model_alone(spec, pieces), "")
    _, of_model = _verified(bare, to_sentencepiece(bare, caveats))
    if reasons := of_model.reasons(caveats):
        return _left_out(reasons[0])
    remark = (
        f"{PIECE_MODEL}, which llama.cpp reads, is not exact. It has the same pieces, but its own "
        "rules for spaces, accents, added tokens and ties."
    )
    if mismatch := verification.mismatch:
        texts = sum(check.texts for check in verification.checks)
        differing = texts - sum(check.agreed for check in verification.checks)
        remark += f" {differing:,} of {texts:,} test texts differ, such as {mismatch.text!a:.40}."
    return PieceModel(adds_space, data, remark)


def _left_out(reason: str) -> PieceModel:
    return PieceModel(
        remark=Message(
            "The folder has no {}, so llama.cpp's converter will fail or give other IDs. {}",
            PIECE_MODEL,
            reason,
        )
    )


def _verified(source: BaseTokenizer, pieces: s.Spec) -> tuple[bytes, Verification]:
    data = dump_sentencepiece(pieces)
    verification = Verification(source, source.from_spec(formats.read(data, PIECE_MODEL), ""))
    verification.run(None, decode=False)  # llama.cpp has a decoder of its own
    return data, verification


def _model_alone(spec: s.Spec, pieces: s.Spec) -> s.Spec:
    """`spec` with the normalizer and decoder of `pieces`, and no added token that text matches."""
    specials = [s.AddedToken(t.id, t.text, typeable=False) for t in spec.added if t.special]
    if isinstance(model := spec.model, s.Unigram):
        # `tokenizers` also finds a special token as a piece, and adds scores in 64 bits.
        hidden = {token.id: f"<gap {token.id}>" for token in specials}
        tokens = tuple(hidden.get(id, token) for id, token in enumerate(model.tokens))
        model = replace(model, tokens=tokens, scores=tuple(map(round_score, model.scores)))
    splits = (
        replace(step, prepend="never") if isinstance(step, s.Metaspace) else step
        for step in spec.pre_tokenizers
        if not isinstance(step, s.WhitespaceSplit)
    )
    return replace(
        spec,
        added=tuple(specials),
        model=model,
        normalizers=pieces.normalizers,
        pre_tokenizers=tuple(splits),
        decoders=pieces.decoders,
    )
