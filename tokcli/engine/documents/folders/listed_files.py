"""Lists what `files_from` names, as if it were the content of one folder."""

from __future__ import annotations

import os

from tokcli.engine.documents.folders.entries import Skipped, examine, list_folder
from tokcli.engine.documents.folders.tree import Rules
from tokcli.engine.documents.locations import named_source
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import Source
from tokcli.engine.documents.urls import location


def list_files(inputs: InputOptions) -> tuple[list[Source], list[Skipped]]:
    """Each file once, in the order of the list. A folder in it stands for its files."""
    names = inputs.files_from.names if inputs.files_from else []
    files: dict[str, Source] = {}
    skipped: dict[str, Skipped] = {}
    rules = Rules({}, inputs)
    root = _root(names)
    # `find` lists a folder as well as its files, and may have left some of those out on purpose.
    parents = {os.path.dirname(os.path.normpath(name)) or os.curdir for name in names}
    for name in dict.fromkeys(map(location, names)):
        key = os.path.normpath(name)
        relative = "/".join(part for part in _parts(name, root) if part not in ("", ".", ".."))
        if os.path.isdir(name):
            if key in parents or not os.listdir(name):
                continue
            if left_out := rules.left_out(relative, is_folder=True):
                skipped[key] = Skipped(left_out[1], name, 0)
                continue
            inside, passed_over = list_folder(name, inputs)
            for file in inside:
                file.relative = f"{relative}/{file.relative}".lstrip("/")
                files.setdefault(os.path.normpath(file.name), file)
            skipped |= {os.path.normpath(entry.name): entry for entry in passed_over}
            continue
        file = named_source(name, inputs)
        if file.is_pipe:
            skipped[key] = Skipped("special", name, 0)
        elif left_out := rules.left_out(relative, is_folder=False):
            skipped[key] = Skipped(left_out[1], name, file.size or 0)
        else:
            file.relative = relative
            examine(file, inputs)
            files.setdefault(key, file)
    return list(files.values()), list(skipped.values())


def _root(names: list[str]) -> str:
    """The folder that the absolute names share, whose own name makes none of them hidden."""
    folders = [os.path.dirname(name) for name in names if os.path.isabs(name)]
    return os.path.commonpath(folders) if folders else ""


def _parts(name: str, root: str) -> list[str]:
    return (os.path.relpath(name, root) if os.path.isabs(name) else name).split(os.sep)
