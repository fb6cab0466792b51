"""Runs a call on our engine, and gives its columns in the types that transformers returns."""

from __future__ import annotations

from array import array
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from transformers import BatchEncoding

from tokcli import TokcliError, _native
from tokcli.compat.transformers.accelerator import Accelerator
from tokcli.compat.transformers.details import Call, LazyEncodings
from tokcli.compat.transformers.inputs import read_inputs
from tokcli.compat.transformers.offsets import Located
from tokcli.compat.transformers.options import Options, apply_settings, is_plain, read_options
from tokcli.compat.transformers.pipeline import Pipeline
from tokcli.compat.transformers.rows import Rows
from tokcli.compat.transformers.template import PostProcessor
from tokcli.compat.transformers.unsupported import Unsupported

# Laying out rows takes as long as the stock backend needs for about this many characters.
MIN_CHARACTERS = 128
_FEW_SAMPLES = 4  # with more, the stock backend is slower however short they are
_WORD_CHARACTERS = 8  # what a pre-split word counts as
# Past this many IDs, making tensors from arrays saves more than the shortcut for one text does.
_MAX_LONE_IDS = 128
_NO_OPTIONS = Options()
_REFUSED = "a text that tokcli refuses, as for a lone surrogate"


def is_quicker_in_stock(text: Any, pair: Any, keywords: dict[str, Any]) -> bool:
    """Whether this is a little text whose rows need laying out, which `_lone_columns` skips."""
    if type(text) is str:
        if is_plain(keywords):
            return False
        texts = [text] if pair is None else [text, pair]
    elif type(text) is list and len(text) <= _FEW_SAMPLES:
        if len(text) == 1 and is_plain(keywords):
            return False
        texts = text + pair if type(pair) is list else text
    else:
        return False
    size = 0
    for one in texts:
        if type(one) is not str and type(one) is not list:
            return False
        size += len(one) if type(one) is str else len(one) * _WORD_CHARACTERS
    return size < MIN_CHARACTERS


def encode(
    tokenizer: Any, accelerator: Accelerator, text: Any, pair: Any, keywords: dict[str, Any]
) -> Any:
    """What the stock `_encode_plus` returns for these arguments. Raises `Unsupported` otherwise."""
    options = read_options(keywords)
    inputs = read_inputs(text, pair, options.is_split_into_words)
    is_lone = len(inputs.texts) == 1 + inputs.is_pair and is_plain(keywords)
    pipeline, post = _current(tokenizer, accelerator, inputs.texts)
    with accelerator.settings_lock:
        settings = apply_settings(tokenizer, options)
    call = Call(accelerator, pipeline, post, inputs, options, *settings)

    located = None
    try:
        if options.return_offsets_mapping:
            located = call.locate()
        ids, ends = located[:2] if located else pipeline.encode(inputs.texts)
    except (TokcliError, UnicodeEncodeError):
        raise Unsupported(_REFUSED) from None
    # Our engine matched special tokens. If it found none, not matching them gives the same IDs.
    if call.split_special and not pipeline.snapshot.special.isdisjoint(ids):
        raise Unsupported("split_special_tokens on a text that holds one")

    rows, masks = None, _masks(tokenizer, options)
    if columns := is_lone and _lone_columns(call, ids, ends[0], masks):
        lengths = [len(columns["input_ids"])]
        if inputs.is_batched or options.return_tensors is not None:
            columns = {name: [values] for name, values in columns.items()}
    else:
        rows = call.rows(ends)
        columns, lengths = _columns(call, rows, ids, masks, located), rows.lengths
    if options.return_length:
        columns["length"] = list(lengths)
    if rows and options.return_overflowing_tokens:
        columns["overflow_to_sample_mapping"] = list(rows.samples)
    if options.max_length is None:
        for length in lengths:
            tokenizer._eventual_warn_about_too_long_sequence(range(length), None, options.verbose)
    return _batch_encoding(call, columns, LazyEncodings(call, ids, ends, rows))


def encode_ids(
    tokenizer: Any, accelerator: Accelerator, text: str, add_special_tokens: bool = True
) -> list[int]:
    """What the stock `encode` returns for one text and no other option."""
    pipeline, post = _current(tokenizer, accelerator, [text])
    if type(add_special_tokens) is not bool or tokenizer.split_special_tokens:
        raise Unsupported("more than the plainest call")
    try:
        ids = pipeline.tokenizer.encode(text.encode(), allow_special=True)
    except (TokcliError, UnicodeEncodeError):
        raise Unsupported(_REFUSED) from None
    with accelerator.settings_lock:
        apply_settings(tokenizer, _NO_OPTIONS)
    prefix, suffix = post.templates[False, add_special_tokens].affixes
    ids = [*prefix, *ids, *suffix]
    tokenizer._eventual_warn_about_too_long_sequence(ids, None, True)
    return ids


def _current(
    tokenizer: Any, accelerator: Accelerator, texts: list[str]
) -> tuple[Pipeline, PostProcessor]:
    backend = tokenizer._tokenizer
    if "encode_batch" in vars(backend):
        raise Unsupported("a backend whose encode_batch was replaced")
    return accelerator.pipeline(backend, texts), accelerator.post_processor(backend)


def _masks(tokenizer: Any, options: Options) -> list[str]:
    """The names of the masks to return, in their order. Each is also a method of `Rows`."""
    types, attention = options.return_token_type_ids, options.return_attention_mask
    names = []
    if types or (types is None and "token_type_ids" in tokenizer.model_input_names):
        names.append("token_type_ids")
    if attention or (attention is None and "attention_mask" in tokenizer.model_input_names):
        names.append("attention_mask")
    if options.return_special_tokens_mask:
        names.append("special_tokens_mask")
    return names


def _lone_columns(call: Call, ids: array[int], cut: int, masks: list[str]) -> dict[str, Any] | None:
    """A shortcut for one short sample that needs no truncation, or None if it does not apply.

    Args:
        cut: Where the first text's IDs end.
    """
    template, padding = call.template, call.padding
    length = len(ids) + template.added
    width = max(length, padding["length"] or 0) if padding else length
    if width > _MAX_LONE_IDS or (call.truncation and length >= call.truncation["max_length"]):
        return None
    row: list[int] = []
    types: list[int] = []
    special: list[int] = []
    for sequence, values, _, type_id, _ in template.parts:
        if sequence is not None:
            values = ids[cut:] if sequence else ids[:cut]
        row += values
        types += [type_id] * len(values)
        special += [1 if sequence is None else 0] * len(values)
    made = {"token_type_ids": types, "attention_mask": [1] * length, "special_tokens_mask": special}
    columns = {"input_ids": row}
    for name in masks:
        columns[name] = made[name]
    if padding and width > length:
        pads = {"input_ids": padding["pad_id"], "token_type_ids": padding["pad_type_id"]}
        pads |= {"attention_mask": 0, "special_tokens_mask": 1}
        at = 0 if padding["direction"] == "left" else length
        for name, column in columns.items():
            column[at:at] = [pads[name]] * (width - length)
    return columns


def _columns(
    call: Call, rows: Rows, ids: array[int], masks: list[str], located: Located | None
) -> dict[str, Any]:
    flat = {"input_ids": rows.input_ids(ids)} | {name: getattr(rows, name)() for name in masks}
    if located:
        flat["offset_mapping"] = rows.offsets(located.of_window)
    lengths, tensors = rows.lengths, call.options.return_tensors
    # Rows of unequal or no length stay lists, so that transformers converts or refuses them.
    if tensors in ("np", "pt") and 0 < min(lengths) == max(lengths):
        return {name: _to_array(values, len(lengths)) for name, values in flat.items()}
    if call.inputs.is_batched or call.options.return_overflowing_tokens or tensors is not None:
        ends = array("I", accumulate(lengths))
        return {name: _to_lists(values, ends) for name, values in flat.items()}
    return {name: _to_list(values) for name, values in flat.items()}


def _batch_encoding(call: Call, columns: dict[str, Any], encodings: LazyEncodings) -> Any:
    """The stock class itself. Four of its methods are replaced on this instance alone."""
    batch = object.__new__(BatchEncoding)
    batch.__dict__ = {
        "data": columns,
        "_encodings": encodings,
        "_n_sequences": 2 if call.inputs.is_pair else 1,
        "tokens": encodings.tokens,
        "sequence_ids": encodings.sequence_ids,
        "word_ids": encodings.word_ids,
        "char_to_token": encodings.char_to_token,
    }
    return batch.convert_to_tensors(call.options.return_tensors)


def _to_lists(values: array[int], ends: array[int]) -> list[list[Any]]:
    if values.typecode == "I":
        return _native.split_ids([(values, ends)])
    pairs = _to_list(values)
    return [pairs[start:end] for start, end in pairwise([0, *ends])]


def _to_list(values: array[int]) -> list[Any]:
    return values.tolist() if values.typecode == "I" else _native.list_pairs(values.tobytes())


def _to_array(values: array[int], rows: int) -> Any:
    shape = (rows, -1) if values.typecode == "I" else (rows, -1, 2)
    return np.frombuffer(values, np.uint32).reshape(shape).astype(np.int64)
