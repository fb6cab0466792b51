"""Reads SentencePiece's `.model` files."""

from __future__ import annotations

from google.protobuf.message import DecodeError

from tokcli.engine import spec as s
from tokcli.engine.formats.limits import Malformed, check_size
from tokcli.engine.formats.sentencepiece.pieces import piece_kinds, piece_model
from tokcli.engine.formats.sentencepiece.proto import BPE, UNIGRAM, ModelProto

_DAMAGED = "this SentencePiece model is cut or damaged. Fetch it again, as a binary file."


def read_sentencepiece(data: bytes) -> s.Spec:
    try:
        proto = ModelProto.FromString(data)
        check_size(len(proto.pieces))
        trainer, rules = proto.trainer_spec, proto.normalizer_spec
        tokens = [piece.piece.decode() for piece in proto.pieces]
        unk_surface = trainer.unk_surface.decode()
        names = {role: getattr(trainer, f"{role}_piece").decode() for role in ("bos", "eos", "pad")}
    except (DecodeError, UnicodeDecodeError):
        raise Malformed(_DAMAGED) from None
    # These come last, and a protobuf that is cut between two fields still parses.
    if not (proto.HasField("trainer_spec") and proto.HasField("normalizer_spec")):
        raise Malformed(_DAMAGED)
    if trainer.model_type not in (UNIGRAM, BPE):
        kind = {3: "word", 4: "char"}.get(trainer.model_type, trainer.model_type)
        raise Malformed(f"its model type is {kind}. tokcli reads SentencePiece's unigram and bpe.")
    if proto.denormalizer_spec.precompiled_charsmap:
        raise Malformed("it has denormalization rules, which tokcli does not apply.")

    kinds = piece_kinds([piece.type for piece in proto.pieces])
    scores = [piece.score for piece in proto.pieces]
    family = s.ScoreBpe if trainer.model_type == BPE else s.PieceUnigram
    model = piece_model(family, tokens, scores, kinds)
    if trainer.byte_fallback != (s.Kind.BYTE in kinds):
        raise Malformed("it must have byte pieces exactly if byte_fallback is on.")

    added = tuple(
        s.AddedToken(id, tokens[id], typeable=False)
        for id, kind in enumerate(kinds)
        if kind in (s.Kind.CONTROL, s.Kind.UNKNOWN)
    )
    control = {token.text: token.id for token in added}
    roles = {role: control[name] for role, name in names.items() if name in control}
    roles["unk"] = kinds.index(s.Kind.UNKNOWN)
    return s.Spec(
        added=added,
        normalizers=(
            s.SentencePieceNormalizer(
                rules.precompiled_charsmap,
                rules.add_dummy_prefix,
                rules.remove_extra_whitespaces,
                rules.escape_whitespaces,
                trainer.treat_whitespace_as_suffix,
            ),
        ),
        model=model,
        post=_usual_post(roles),
        decoders=(
            s.SentencePieceDecoder(
                rules.add_dummy_prefix, rules.remove_extra_whitespaces, unk_surface
            ),
        ),
        roles=roles,
        format="SentencePiece model",
    )


def _usual_post(roles: dict[str, int]) -> s.PostProcessor:
    """The file does not say. Llama and Mistral start with BOS; T5 has none, and ends with EOS."""
    if "bos" in roles:
        return s.PostProcessor(prefix=(roles["bos"],))
    return s.PostProcessor(suffix=(roles["eos"],) if "eos" in roles else ())
