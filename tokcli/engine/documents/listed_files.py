"""Lists what `files_from` names, as if it were the content of one folder."""

from __future__ import annotations

import os

from tokcli import _native
from tokcli.engine.documents.binaries import SNIFF_BYTES
from tokcli.engine.documents.folders import Skipped, list_folder
from tokcli.engine.documents.locations import named_source
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import BadInput, Source
from tokcli.engine.documents.streams import peek
from tokcli.engine.documents.urls import location


def list_files(inputs: InputOptions) -> tuple[list[Source], list[Skipped]]:
    """Each file once, in the order of the list. A folder in it stands for its files."""
    names = inputs.files_from.names if inputs.files_from else []
    files: dict[str, Source] = {}
    skipped: dict[str, Skipped] = {}
    rules = _native.PathRules.globs(inputs.patterns) if inputs.glob else None
    root = _root(names)
    # `find` lists a folder as well as its files, and may have left some of those out on purpose.
    parents = {os.path.dirname(os.path.normpath(name)) or os.curdir for name in names}
    for name in dict.fromkeys(map(location, names)):
        key = os.path.normpath(name)
        relative = "/".join(part for part in _parts(name, root) if part not in ("", ".", ".."))
        if os.path.isdir(name):
            if key in parents or not os.listdir(name):
                continue
            if reason := _reason(relative, True, inputs, rules):
                skipped[key] = Skipped(reason, name, 0)
                continue
            inside, left_out = list_folder(name, inputs)
            for file in inside:
                file.relative = f"{relative}/{file.relative}".lstrip("/")
                files.setdefault(os.path.normpath(file.name), file)
            skipped |= {os.path.normpath(entry.name): entry for entry in left_out}
            continue
        file = named_source(name, inputs)
        reason = "special" if file.is_pipe else _reason(relative, False, inputs, rules)
        if reason:
            skipped[key] = Skipped(reason, name, file.size or 0)
        else:
            file.relative, file.is_binary = relative, _is_binary(file)
            files.setdefault(key, file)
    return list(files.values()), list(skipped.values())


def _root(names: list[str]) -> str:
    """The folder that the absolute names share, whose own name makes none of them hidden."""
    folders = [os.path.dirname(name) for name in names if os.path.isabs(name)]
    return os.path.commonpath(folders) if folders else ""


def _parts(name: str, root: str) -> list[str]:
    return (os.path.relpath(name, root) if os.path.isabs(name) else name).split(os.sep)


def _reason(
    relative: str, is_folder: bool, inputs: InputOptions, rules: _native.PathRules | None
) -> str | None:
    parts = relative.split("/")
    if ".git" in parts or (not inputs.hidden and any(part.startswith(".") for part in parts)):
        return "hidden"
    for depth in range(1, len(parts) + 1) if rules else ():
        if rules and rules.excludes("/".join(parts[:depth]), is_folder or depth < len(parts)):
            return "outside-glob"
    return None


def _is_binary(file: Source) -> bool:
    try:
        return b"\0" in peek(file, SNIFF_BYTES)
    except BadInput:
        return False  # reading reports the cause, in its turn
