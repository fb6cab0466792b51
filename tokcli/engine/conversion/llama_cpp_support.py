"""Whether llama.cpp gives a tokenizer's IDs, once its converter has read the model's folder."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tokcli.engine.conversion.caveats import Caveats
from tokcli.engine.conversion.llama_cpp import is_byte_level_bpe, match_pre_tokenizer
from tokcli.engine.conversion.to_gguf import missing_bytes, to_gguf
from tokcli.engine.errors import Message, Option, TokcliError
from tokcli.engine.formats.model_folder.piece_model import is_sentencepiece_style
from tokcli.engine.runtime.base import BaseTokenizer

_WRAPPER = "python -m tokcli.compat.llama_cpp"
_DEFAULT = "default"  # the name that every SentencePiece and WordPiece vocabulary has
_BYTE_LEVEL_ADVICE = (
    f"Its converter knows only published vocabularies. For others, run it through `{_WRAPPER}`."
)
_UNIGRAM_ADVICE = (
    "Its converter keeps Unigram only for models like T5 and XLM-R, and otherwise gives other "
    f"IDs. Run it through `{_WRAPPER}`."
)


@dataclass(frozen=True)
class LlamaCppSupport:
    """How llama.cpp runs a tokenizer.

    Attributes:
        pre_tokenizer: The value of `tokenizer.ggml.pre` that is exact, or None if none is.
        reason: Why none is, and what to train instead.
        nearest: The name that comes closest, if llama.cpp runs this kind of model.
        advice: What it takes to convert a model with this tokenizer, beyond the converter.
        exceptions: The rare texts that get other IDs even with `pre_tokenizer`.
    """

    pre_tokenizer: str | None
    reason: str | None
    nearest: str | None
    advice: str | None = None
    exceptions: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        reason = self.reason and str(self.reason)
        return vars(self) | {"reason": reason, "exceptions": list(self.exceptions)}


def llama_cpp_support(tokenizer: BaseTokenizer) -> LlamaCppSupport:
    spec = tokenizer.spec
    if is_byte_level_bpe(spec):
        match = match_pre_tokenizer(spec)
        if match.name is None:
            return LlamaCppSupport(None, match.reason, match.nearest)
        exceptions = tuple(missing_bytes(spec.model))
        return LlamaCppSupport(match.name, None, match.name, _BYTE_LEVEL_ADVICE, exceptions)
    if not (is_sentencepiece_style(spec) or tokenizer.model == "wordpiece"):
        reason = Message(
            "llama.cpp does not run this kind of model. Train BPE with {}.", Option("split", "gpt2")
        )
        return LlamaCppSupport(None, reason, None)

    advice = _UNIGRAM_ADVICE if tokenizer.model == "unigram" else None
    caveats = Caveats()
    try:
        to_gguf(tokenizer, caveats)
    except TokcliError as error:
        caveats.blockers.append(Message.of(error))
    if caveats.blockers:
        return LlamaCppSupport(None, caveats.blockers[0], _DEFAULT, advice)
    return LlamaCppSupport(_DEFAULT, None, _DEFAULT, advice, tuple(caveats.exceptions))
