"""The tokenizer.model of a SentencePiece-style folder, which `conversion` makes and verifies."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tokcli.engine import spec as s
from tokcli.engine.formats.model_folder.settings import listed_tokens


@dataclass(frozen=True)
class PieceModel:
    """The file, if the folder gets one.

    Attributes:
        adds_space: Whether a text starts with a space mark. None if SentencePiece cannot run it.
        remark: Why there is no file, or where it differs from tokenizer.json.
    """

    adds_space: bool | None = None
    data: bytes = field(default=b"", repr=False)
    remark: str | None = None

    def settings(self, spec: s.Spec) -> dict[str, Any]:
        """What llama.cpp's converter takes from tokenizer_config.json instead of that file."""
        if self.adds_space is None:
            return {}
        return {"add_prefix_space": self.adds_space, "added_tokens_decoder": listed_tokens(spec)}


def is_sentencepiece_style(spec: s.Spec) -> bool:
    """Whether it is BPE or Unigram over text whose spaces have become `▁`."""
    if isinstance(spec.model, s.RankBpe | s.WordPiece | s.WordLevel):
        return False
    return any(map(_marks_spaces, (*spec.normalizers, *spec.pre_tokenizers)))


def is_like_xlm_roberta(spec: s.Spec) -> bool:
    """T5, the other model whose Unigram llama.cpp runs, puts no token before a text."""
    has_charmap = any(isinstance(step, s.Precompiled) for step in spec.normalizers)
    return isinstance(spec.model, s.Unigram) and has_charmap and bool(spec.post.prefix)


def _marks_spaces(step: s.Normalizer | s.PreTokenizer) -> bool:
    match step:
        case s.Metaspace("▁") | s.Replace(s.Pattern(" "), "▁") | s.SentencePieceNormalizer():
            return True
    return False


NO_PIECE_MODEL = PieceModel()
