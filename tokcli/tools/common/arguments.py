"""Turns the arguments that public functions share into the values that the engine takes."""

from __future__ import annotations

import os

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import exact_bytes, path_argument
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.files import read_limited
from tokcli.tools.common.choice import TokenizerChoice, TokenizerChoices

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Iterator, Mapping
    from typing import Any

    from tokcli.tools.common.keywords import (
        PathsLike,
        SourceLike,
        TokenizerLike,
        TokenizersLike,
    )

# The keys of the typed dictionaries in `keywords.py`, which is too slow to import for a warm start.
READ_KEYWORDS = frozenset(
    {"lines", "separator", "field", "input_format", "skip_bad", "charset", "raw", "newlines"}
    | {"glob", "hidden", "no_ignore", "data_split", "files_from"}
)
LOAD_KEYWORDS = frozenset({"split", "pattern", "expect", "offline"})
KEYWORDS = READ_KEYWORDS | LOAD_KEYWORDS
_INPUT_KEYWORDS = READ_KEYWORDS | {"offline"}


def check_keywords(function: str, options: Mapping[str, object], known: Collection[str]) -> None:
    """Raises the `TypeError` that Python would, had the function no `**options`."""
    for name in options:
        if name not in known:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def source_inputs(source: SourceLike, options: Mapping[str, Any]) -> InputOptions:
    """A string is always text, a path object is a file or folder, and an iterable holds those."""
    if isinstance(source, InputOptions):
        return source
    reading = _only(_INPUT_KEYWORDS, options)
    if isinstance(source, str | bytes):
        return InputOptions(text=exact_bytes(source), **reading)
    if isinstance(source, os.PathLike):
        return InputOptions([path_argument(source)], **reading)
    if not hasattr(source, "__iter__") and not hasattr(source, "__getitem__"):
        raise TypeError(f"a source is a string, a path or an iterable, not {type(source).__name__}")
    _check_not_table(source)
    return InputOptions(items=source, **reading)


def corpus_inputs(
    paths: PathsLike | None, texts: Iterable[str] | None, options: Mapping[str, Any]
) -> InputOptions:
    """In `paths` a string is a path. With neither argument the input is empty, and not stdin."""
    if isinstance(paths, InputOptions):
        return paths
    names = [path if isinstance(path, str) else path_argument(path) for path in as_list(paths)]
    items: Iterable[str | bytes] | None = None if names else ()
    if texts is not None:
        _check_not_table(texts)
        items = _only_texts([texts] if isinstance(texts, str) else texts)
    return InputOptions(names, items=items, **_only(_INPUT_KEYWORDS, options))


def tokenizer_choice(
    tokenizer: TokenizerLike | None, options: Mapping[str, Any], model: str | None = None
) -> TokenizerChoice:
    if isinstance(tokenizer, TokenizerChoice):
        return tokenizer
    return TokenizerChoice(tokenizer, model=model, **_only(LOAD_KEYWORDS, options))


def tokenizer_choices(
    tokenizers: TokenizersLike | TokenizerLike | None,
    options: Mapping[str, Any],
    model: str | None = None,
) -> TokenizerChoices:
    """One tokenizer is taken as a list of one."""
    if isinstance(tokenizers, TokenizerChoices):
        return tokenizers
    if isinstance(tokenizers, TokenizerChoice):
        return TokenizerChoices([] if tokenizers.ref is None else [tokenizers.ref], tokenizers)
    refs = [tokenizers] if isinstance(tokenizers, Tokenizer) else as_list(tokenizers)
    return TokenizerChoices(refs, tokenizer_choice(None, options, model))


def as_list(values: Any) -> list[Any]:
    """The values of a repeatable option. One string or path counts as a list of one."""
    if values is None:
        return []
    if isinstance(values, str | bytes | os.PathLike) or not hasattr(values, "__iter__"):
        return [values]
    return list(values)


def read_small_file(path: str, max_bytes: int, what: str | Option) -> bytes:
    """The file that an option names. `what` is the subject of the limit, as in "a baseline"."""
    try:
        data = read_limited(path, max_bytes)
    except OSError as error:
        raise TokcliError(f"{path}: {error.strerror}.") from error
    if data is None:
        raise OptionError("{} is over {} MiB, the limit for {}.", path, max_bytes >> 20, what)
    return data


def _check_not_table(texts: object) -> None:
    """Iterating over a dictionary or a data frame gives its keys, which are never what is meant."""
    from collections import abc

    if isinstance(texts, abc.Mapping) or hasattr(texts, "columns"):
        raise TypeError(f"give the texts themselves, and not a {type(texts).__name__} of them")


def _only(names: Collection[str], options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}


def _only_texts(texts: Iterable[object]) -> Iterator[str | bytes]:
    for text in texts:
        if not isinstance(text, str | bytes):
            raise TypeError(f"texts holds strings, not {type(text).__name__}")
        yield text
