"""Writes SentencePiece's `.model` files."""

from __future__ import annotations

from tokcli.engine import spec as s
from tokcli.engine.formats.sentencepiece.proto import BPE, UNIGRAM, ModelProto


def dump_sentencepiece(spec: s.Spec) -> bytes:
    match spec.model, spec.normalizers, spec.decoders:
        case (
            (s.ScoreBpe() | s.PieceUnigram()) as model,
            (s.SentencePieceNormalizer() as rules,),
            (s.SentencePieceDecoder() as decoder,),
        ):
            pass
        case _:
            raise ValueError("only SentencePiece's own steps make a .model file")
    proto = ModelProto()
    for token, score, kind in zip(model.tokens, model.scores, model.kinds, strict=True):
        proto.pieces.add(piece=token.encode(), score=score, type=kind)

    trainer = proto.trainer_spec
    trainer.model_type = BPE if isinstance(model, s.ScoreBpe) else UNIGRAM
    trainer.vocab_size = len(model.tokens)
    trainer.byte_fallback = s.Kind.BYTE in model.kinds
    trainer.treat_whitespace_as_suffix = rules.whitespace_as_suffix
    trainer.unk_surface = decoder.unk_surface.encode()
    for role in ("unk", "bos", "eos", "pad"):
        setattr(trainer, f"{role}_id", spec.roles.get(role, -1))
        if role in spec.roles:
            setattr(trainer, f"{role}_piece", model.tokens[spec.roles[role]].encode())

    normalizer = proto.normalizer_spec
    normalizer.name = b"user_defined" if rules.charmap else b"identity"
    normalizer.precompiled_charsmap = rules.charmap
    normalizer.add_dummy_prefix = rules.add_dummy_prefix
    normalizer.remove_extra_whitespaces = rules.remove_extra_whitespaces
    normalizer.escape_whitespaces = rules.escape_whitespaces
    data: bytes = proto.SerializeToString(deterministic=True)
    return data
