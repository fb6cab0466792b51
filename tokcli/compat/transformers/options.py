"""The options of one call, and the settings of the backend that they stand for."""

from __future__ import annotations

from typing import Any, NamedTuple

from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils.generic import PaddingStrategy

from tokcli.compat.transformers.unsupported import Unsupported

Settings = dict[str, Any]  # the keywords of `enable_truncation` or `enable_padding`

_NO_PADDING, _NO_TRUNCATION = PaddingStrategy.DO_NOT_PAD, TruncationStrategy.DO_NOT_TRUNCATE


class Options(NamedTuple):
    """The keywords of the stock `_encode_plus`, with its defaults."""

    add_special_tokens: bool = True
    padding_strategy: PaddingStrategy = _NO_PADDING
    truncation_strategy: TruncationStrategy = _NO_TRUNCATION
    max_length: int | None = None
    stride: int = 0
    is_split_into_words: bool = False
    pad_to_multiple_of: int | None = None
    padding_side: str | None = None
    return_tensors: Any = None
    return_token_type_ids: bool | None = None
    return_attention_mask: bool | None = None
    return_overflowing_tokens: bool = False
    return_special_tokens_mask: bool = False
    return_offsets_mapping: bool = False
    return_length: bool = False
    verbose: bool = True
    split_special_tokens: bool | None = None
    sanitize_control_tokens: bool | None = None


_DEFAULTS = Options()._asdict()


def is_plain(keywords: dict[str, Any]) -> bool:
    """Whether a lone sample that is not too long gets its IDs and masks, and nothing else."""
    return not (
        keywords.get("return_offsets_mapping")
        or keywords.get("return_overflowing_tokens")
        or keywords.get("is_split_into_words")
        or keywords.get("pad_to_multiple_of")
    )


def read_options(keywords: dict[str, Any]) -> Options:
    values = _DEFAULTS | keywords  # several times as quick as passing them by name
    if len(values) > len(_DEFAULTS):
        raise Unsupported("an option that tokcli does not know")
    options = Options._make(values.values())
    if options.sanitize_control_tokens:
        raise Unsupported("sanitize_control_tokens")
    if not type(options.add_special_tokens) is type(options.is_split_into_words) is bool:
        raise Unsupported("an option that is not True or False")
    return options


def apply_settings(
    tokenizer: Any, options: Options
) -> tuple[bool, Settings | None, Settings | None]:
    """Sets the backend up as a stock call does, since it checks the settings and saves them.

    Returns whether special tokens are split, the truncation and the padding. They are not read back
    from the backend, which the unaccelerated tokenizer may be using on another thread.
    """
    backend, truncation, padding = tokenizer._tokenizer, None, None
    if options.truncation_strategy != _NO_TRUNCATION:
        truncation = _truncation(tokenizer, options)
    if options.padding_strategy != _NO_PADDING:
        padding = _padding(tokenizer, options)
    if backend.truncation != truncation or backend.padding != padding:
        tokenizer.set_truncation_and_padding(
            options.padding_strategy,
            options.truncation_strategy,
            options.max_length,
            options.stride,
            options.pad_to_multiple_of,
            options.padding_side,
        )
    split_special = options.split_special_tokens
    if split_special is None:
        split_special = tokenizer.split_special_tokens
    if backend.encode_special_tokens != split_special:
        backend.encode_special_tokens = split_special
    return bool(split_special), truncation, padding


def _truncation(tokenizer: Any, options: Options) -> Settings:
    _check(tokenizer.truncation_side, options.max_length, options.stride)
    return {
        "max_length": options.max_length,
        "stride": options.stride,
        "strategy": options.truncation_strategy.value,
        "direction": tokenizer.truncation_side,
    }


def _padding(tokenizer: Any, options: Options) -> Settings:
    length = options.max_length if options.padding_strategy == "max_length" else None
    side = tokenizer.padding_side if options.padding_side is None else options.padding_side
    _check(side, length or 0, options.pad_to_multiple_of or 0)
    return {
        "length": length,
        "direction": side,
        "pad_id": tokenizer.pad_token_id,
        "pad_token": tokenizer.pad_token,
        "pad_type_id": tokenizer.pad_token_type_id,
        "pad_to_multiple_of": options.pad_to_multiple_of,
    }


def _check(side: object, size: object, other_size: object) -> None:
    if side not in ("left", "right") or not type(size) is type(other_size) is int:
        raise Unsupported("a side or a length of an unusual type")
