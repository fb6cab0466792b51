"""A GGUF model may come in shards, of which only the first holds the tokenizer."""

from __future__ import annotations

import os
import re

_NUMBER = re.compile(r"-\d{5}(?=-of-\d{5}\.gguf\Z)")


def first_shard(path: str) -> str:
    """The first shard, if `path` is another and the first lies beside it. Otherwise `path`."""
    first = _NUMBER.sub("-00001", path)
    return first if os.path.exists(first) else path


def one_for_each_model(files: list[str]) -> list[str]:
    """Leaves out later shards, and the projector that comes beside a model for images or sound."""
    models = [file for file in files if not ("mmproj" in file.lower() and file.endswith(".gguf"))]
    return [
        file
        for file in models or files
        if (first := _NUMBER.sub("-00001", file)) == file or first not in files
    ]
