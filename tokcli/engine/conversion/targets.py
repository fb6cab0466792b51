"""The formats that a tokenizer is written in. Choosing one imports no converter."""

from __future__ import annotations

import os
from typing import Literal

from tokcli.engine.util.files import is_folder

Target = Literal["hf", "tiktoken", "sentencepiece", "gguf"]

TITLES = {
    "hf": "tokenizer.json",
    "tiktoken": "a rank file",
    "sentencepiece": "a .model file",
    "gguf": "GGUF",
}
_EXTENSIONS: dict[str, Target] = {
    ".tiktoken": "tiktoken",
    ".model": "sentencepiece",
    ".gguf": "gguf",
}


def target_of(path: str | os.PathLike[str]) -> Target:
    """The format that a file's name asks for."""
    return "hf" if is_folder(path) else _EXTENSIONS.get(os.path.splitext(path)[1].lower(), "hf")
