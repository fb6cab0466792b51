"""Whether llama.cpp gives a tokenizer's IDs, once its converter has read the model's folder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tokcli.engine.conversion.caveats import Caveats
from tokcli.engine.conversion.llama_cpp import is_byte_level_bpe, match_pre_tokenizer
from tokcli.engine.conversion.llama_cpp_converter import recognised_as
from tokcli.engine.conversion.to_gguf import to_gguf
from tokcli.engine.errors import Message, Option, TokcliError
from tokcli.engine.formats.model_folder.piece_model import is_sentencepiece_style
from tokcli.engine.runtime.base import BaseTokenizer

_WRAPPER = "python -m tokcli.compat.llama_cpp"
_DEFAULT = "default"  # the name that every SentencePiece vocabulary has


@dataclass(frozen=True)
class LlamaCppSupport:
    """How llama.cpp runs a tokenizer.

    Attributes:
        pre_tokenizer: The value of `tokenizer.ggml.pre` that is exact, or None if none is.
        reason: Why none is, and what to train instead.
        nearest: The name that comes closest, if llama.cpp runs this kind of model.
        recognised_as: The name that convert_hf_to_gguf.py writes, or None if it stops.
        advice: What it takes to convert a model with this tokenizer, beyond the converter.
    """

    pre_tokenizer: str | None
    reason: str | None
    nearest: str | None
    recognised_as: str | None
    advice: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {key: value and str(value) for key, value in vars(self).items()}


def llama_cpp_support(tokenizer: BaseTokenizer) -> LlamaCppSupport:
    if is_sentencepiece_style(tokenizer.spec):
        reason, advice = _blocker(tokenizer), None
        if tokenizer.model == "unigram":
            advice = (
                "Its converter keeps Unigram only for models like T5 and XLM-R, and otherwise "
                f"gives other IDs. Run it through `{_WRAPPER}`."
            )
        return LlamaCppSupport(None if reason else _DEFAULT, reason, _DEFAULT, _DEFAULT, advice)
    if not is_byte_level_bpe(tokenizer.spec):
        if tokenizer.model == "wordpiece":
            return LlamaCppSupport(None, _blocker(tokenizer), None, recognised_as(tokenizer))
        reason = Message(
            "llama.cpp does not run this kind of model. Train BPE with {}.", Option("split", "gpt2")
        )
        return LlamaCppSupport(None, reason, None, None)
    match, name, advice = match_pre_tokenizer(tokenizer.spec), recognised_as(tokenizer), None
    if match.name and not name:
        advice = f"Its converter does not recognise this vocabulary. Run it through `{_WRAPPER}`."
    return LlamaCppSupport(match.name, match.reason, match.nearest, name, advice)


def _blocker(tokenizer: BaseTokenizer) -> str | None:
    """The first thing in the tokenizer that llama.cpp has no way to run."""
    caveats = Caveats()
    try:
        to_gguf(tokenizer, caveats)
    except TokcliError as error:
        return Message.of(error)
    return next(iter(caveats.blockers), None)
