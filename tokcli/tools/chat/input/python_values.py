"""Turns a Python caller's values into JSON, so that they are read exactly as a file would be."""

from __future__ import annotations

import json
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from tokcli.engine.errors import Option, OptionError


def json_text(value: object, keyword: str, *, ensure_ascii: bool = True) -> str:
    """`value` as JSON. `keyword` names the argument in an error.

    Any mapping is an object, and any sequence or NumPy array is a list. A pydantic model, which is
    what the SDKs of OpenAI and Anthropic return, is an object of its fields that are not None. A
    dataclass is an object too, as it is for transformers.
    """

    def convert(item: Any) -> object:
        if isinstance(item, Mapping):
            return dict(item)
        if isinstance(item, Sequence) and not isinstance(item, bytes | bytearray):
            return list(item)
        if not isinstance(item, type):
            if hasattr(item, "model_dump"):
                return item.model_dump(mode="json", by_alias=True, exclude_none=True)
            if is_dataclass(item):
                return {one.name: getattr(item, one.name) for one in fields(item)}
            if hasattr(item, "tolist"):
                return item.tolist()
        raise OptionError(
            "{} holds {}, and JSON has no {}. Convert it to a string, a number, a list or a dict.",
            Option(keyword),
            reprlib.repr(item),
            type(item).__name__,
        )

    try:
        return json.dumps(value, ensure_ascii=ensure_ascii, default=convert)
    except RecursionError:
        raise OptionError("{} is nested too deeply.", Option(keyword)) from None
    except (TypeError, ValueError) as error:  # a key such as a tuple, or a list that holds itself
        raise OptionError("{} is not JSON: {}.", Option(keyword), error) from None


def json_copy(value: object, keyword: str) -> Any:
    """A copy of `value` that has only JSON's types, and shares nothing with it."""
    return json.loads(json_text(value, keyword))
