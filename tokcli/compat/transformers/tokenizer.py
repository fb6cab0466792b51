"""The accelerated tokenizer: a subclass of the stock one that replaces its two backend calls."""

from __future__ import annotations

import os
import re
from functools import cache
from threading import RLock
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

import tokenizers
import transformers
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from tokcli.compat.transformers import outputs
from tokcli.compat.transformers.accelerator import Accelerator, Status
from tokcli.compat.transformers.unsupported import Unsupported

T = TypeVar("T")

# Fewer IDs than this are decoded as quickly by the stock backend.
_MIN_DECODED_IDS = 64
_PLAIN = {"add_special_tokens"}
# Outside the tokenizers' own attributes, which pickle and `datasets` take for their state.
_accelerators: WeakKeyDictionary[Any, Accelerator] = WeakKeyDictionary()


def accelerate(tokenizer: T) -> T:
    """Give back `tokenizer`, running on tokcli's engine wherever that gives the same answer.

    The result shares all its state with the argument, which keeps its own speed. A tokenizer that
    has no backend from `tokenizers` is returned as it is. `status` tells which is the case.

    Raises:
        TypeError: It is not a tokenizer of transformers.

    >>> from transformers import AutoTokenizer
    >>> accelerate(AutoTokenizer.from_pretrained("openai-community/gpt2")).encode("The quick")
    [464, 2068]
    """
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise TypeError(
            f"accelerate takes a tokenizer of transformers, not {type(tokenizer).__name__}. "
            "For a processor or a pipeline, accelerate its `tokenizer`."
        )
    accelerated = _blank(type(tokenizer))
    if isinstance(tokenizer, Accelerated) or not isinstance(accelerated, Accelerated):
        return tokenizer
    accelerated.__dict__ = vars(tokenizer)
    status(accelerated)  # compiles now, so that forked workers inherit the engine
    return cast(T, accelerated)


def status(tokenizer: Any) -> Status:
    """Tell whether `tokenizer` runs on tokcli's engine, and where its calls have gone.

    If the tokenizer has changed since it was compiled, this compiles it again.

    >>> from transformers import AutoTokenizer
    >>> status(accelerate(AutoTokenizer.from_pretrained("openai-community/gpt2")))
    Status(reason=None, fast_calls=0, stock_calls={})
    """
    if isinstance(tokenizer, Accelerated):
        return _accelerator(tokenizer).status(tokenizer._tokenizer)
    stock: type = type(tokenizer)
    return Status(_refusal(stock) or "a tokenizer that did not come from accelerate")


class Accelerated(PreTrainedTokenizerFast):
    """Follows a model's own class in the method order, so that the overrides there still run."""

    _stock_class: Any
    _tokenizer: Any
    _encodes_plainly: bool  # whether the model's class leaves `_encode_plus` as it is

    def encode(self, text: Any, *args: Any, **keywords: Any) -> Any:
        # The usual call needs only IDs, so it skips the options and the `BatchEncoding`.
        if type(text) is str and not args and keywords.keys() <= _PLAIN and self._encodes_plainly:
            accelerator = _accelerator(self)
            try:
                ids = outputs.encode_ids(self, accelerator, text, **keywords)
            except Unsupported:
                pass  # `_encode_plus` finds the same reason, and counts it
            else:
                accelerator.fast_calls += 1
                return ids
        return super().encode(text, *args, **keywords)

    def _encode_plus(self, text: Any, text_pair: Any = None, *args: Any, **keywords: Any) -> Any:
        accelerator = _accelerator(self)
        if outputs.is_quicker_in_stock(text, text_pair, keywords):
            reason = "so little text that the stock backend is quicker"
        elif args:
            reason = "options given by position"
        else:
            try:
                batch = outputs.encode(self, accelerator, text, text_pair, keywords)
            except Unsupported as refusal:
                reason = str(refusal)
            else:
                accelerator.fast_calls += 1
                return batch
        accelerator.stock_calls[reason] += 1
        with accelerator.settings_lock:
            return super()._encode_plus(text, text_pair, *args, **keywords)

    def _switch_to_input_mode(self) -> None:
        """Only translation models need this, but each stock call is slow to find it missing."""

    def decode(self, token_ids: Any, skip_special_tokens: bool = False, **kwargs: Any) -> Any:
        # Stock first tests each ID with `isinstance`, which takes longer than decoding it.
        if type(token_ids) is int:
            ids: Any = token_ids
        elif type(token_ids) is list and set(map(type, token_ids)) == {int}:
            ids = token_ids.copy()
        else:
            return super().decode(token_ids, skip_special_tokens, **kwargs)
        return self._decode(token_ids=ids, skip_special_tokens=skip_special_tokens, **kwargs)

    def _decode(
        self,
        token_ids: Any,
        skip_special_tokens: bool = False,
        clean_up_tokenization_spaces: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        clean_up = clean_up_tokenization_spaces
        is_long = type(token_ids) is list and len(token_ids) >= _MIN_DECODED_IDS
        text = is_long and self._decode_fast(token_ids, skip_special_tokens)
        if not text:
            return super()._decode(token_ids, skip_special_tokens, clean_up, **kwargs)
        if not (self.clean_up_tokenization_spaces if clean_up is None else clean_up):
            return text
        is_bpe = isinstance(self._tokenizer.model, tokenizers.models.BPE)
        if (
            is_bpe
            and not self.clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output
        ):
            super()._decode(token_ids[:1], False, True)  # warns that it ignores the option
            return text
        return self.clean_up_tokenization(text)

    def _decode_fast(self, ids: list[Any], skip_special: Any) -> str | None:
        accelerator, backend = _accelerator(self), self._tokenizer
        try:
            if "decode" in vars(backend):
                raise Unsupported("a backend whose decode was replaced, as CLIP's is")
            if type(skip_special) is not bool:
                raise Unsupported("an option that is not True or False")
            text = accelerator.pipeline(backend, ids).decode(ids, skip_special)
        except Unsupported as refusal:
            accelerator.stock_calls[str(refusal)] += 1
            return None
        accelerator.fast_calls += 1
        return text

    @classmethod
    def from_pretrained(cls, *args: Any, **kwargs: Any) -> Any:
        # Loading looks at what the class itself defines, so the stock class must do it.
        return accelerate(cls._stock_class.from_pretrained(*args, **kwargs))

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return _blank, (self._stock_class,), self.__getstate__()


def _accelerator(tokenizer: Accelerated) -> Accelerator:
    return _accelerators.get(tokenizer) or _accelerators.setdefault(tokenizer, Accelerator())


def _renew_locks() -> None:
    """A forked child lacks the thread that may have held one."""
    for accelerator in _accelerators.values():
        accelerator.settings_lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)


def _blank(stock: Any) -> Any:
    """An instance with no state yet. Pickles name this function."""
    if issubclass(stock, Accelerated) or _refusal(stock):
        return object.__new__(stock)
    return object.__new__(_accelerated_class(stock))


@cache
def _accelerated_class(stock: Any) -> Any:
    """It has the stock class's names, which `save_pretrained` writes and other libraries test."""
    bases = (Accelerated,) if stock is PreTrainedTokenizerFast else (stock, Accelerated)
    names = {key: getattr(stock, key) for key in ("__module__", "__qualname__", "__doc__")}
    encodes_plainly = stock._encode_plus is PreTrainedTokenizerFast._encode_plus
    attributes = {"_stock_class": stock, "_encodes_plainly": encodes_plainly}
    # `datasets` hashes this class by value, and the first pickle would add this attribute to it.
    attributes["__slotnames__"] = []
    return type(stock)(stock.__name__, bases, names | attributes)


@cache
def _refusal(stock: Any) -> str | None:
    """Why no tokenizer of this class can be accelerated, if none can."""
    versions = f"transformers {transformers.__version__} with tokenizers {tokenizers.__version__}"
    is_known = re.match(r"transformers 5\.\S+ with tokenizers 0\.23\.(?![012]\b)", versions)
    if not is_known:
        return f"{versions}, which tokcli has not been compared with"
    if not issubclass(stock, PreTrainedTokenizerFast):
        return "a tokenizer with no backend from tokenizers"
    for name in ("_convert_encoding", "set_truncation_and_padding"):
        if getattr(stock, name) is not getattr(PreTrainedTokenizerFast, name):
            return f"a class that overrides {name}"
    return None
