"""The types of the arguments that public functions share.

A function takes the shared keywords as `**options: Unpack[Keywords]`. `arguments.py` acts on them.
"""

import os
from collections.abc import Iterable
from typing import Literal, TypedDict

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.common.choice import TokenizerChoice, TokenizerChoices

Path = str | os.PathLike[str]
InputFormat = Literal["auto", "text", "jsonl", "json", "csv", "tsv", "parquet", "arrow"]
# The last member of each union is how the command line passes its own flags through.
SourceLike = (
    str | bytes | os.PathLike[str] | Iterable[str | bytes | os.PathLike[str]] | InputOptions
)
PathsLike = Path | Iterable[Path] | InputOptions
TokenizerLike = Tokenizer | Path | TokenizerChoice
TokenizersLike = Iterable[Tokenizer | Path] | TokenizerChoices


class ReadKeywords(TypedDict, total=False):
    """How input is read and divided into documents."""

    lines: bool
    separator: str | None
    field: str | None
    input_format: InputFormat
    skip_bad: bool
    charset: str | None
    raw: bool
    newlines: Literal["keep", "lf"]
    glob: str | Iterable[str] | None
    hidden: bool
    no_ignore: bool
    data_split: str | None
    files_from: Path | None


class LoadKeywords(TypedDict, total=False):
    """How a tokenizer that is given by name or path is loaded. They are those of `load`."""

    split: str | None
    pattern: str | None
    expect: str | None
    offline: bool


class Keywords(ReadKeywords, LoadKeywords, total=False):
    """For a function that takes both an input and a tokenizer."""
