"""Reads the `configs` of a data set's card: the YAML at the top of its README.md."""

from __future__ import annotations

import re

from tokcli.engine.errors import Option, OptionError
from tokcli.engine.util.frozen import Frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\r?\n(.*?\n)---", re.DOTALL)
_HAS_CONFIGS = re.compile(r"^configs *:", re.MULTILINE)


class Config(Frozen):
    """One subset of a data set, such as a language."""

    name: str
    folder: str  # what its patterns are relative to: "" or a path that ends in a slash
    patterns: dict[str, list[str]]  # by split; empty if the files' names tell the splits
    is_default: bool


def read_configs(card: str, name: str) -> list[Config]:
    """The configs in the text of a card. `name` is for errors."""
    front_matter = _FRONT_MATTER.match(card)
    if not (front_matter and _HAS_CONFIGS.search(front_matter[1])):
        return []
    import yaml  # slow to import

    try:
        entries = yaml.safe_load(front_matter[1])["configs"] or ()
        # Early cards list only the names of configs, which say nothing of files.
        return [_config(entry) for entry in entries if not isinstance(entry, str)]
    except (yaml.YAMLError, AttributeError, LookupError, RecursionError, TypeError, ValueError):
        raise OptionError(
            "The configs at the top of {} are not valid, so its splits are unknown.\n"
            "Mend them, name the data files, or read every split with {}.",
            name,
            Option("data_split", "all"),
        ) from None


def _config(entry: dict[str, Any]) -> Config:
    name = entry["config_name"]
    if isinstance(name, list | dict):
        raise TypeError("a name is a string")
    folder = _relative(entry.get("data_dir") or "").rstrip("/")
    return Config(
        name=str(name),
        folder="" if folder in ("", ".") else folder + "/",
        patterns=_patterns(entry.get("data_files") or []),
        is_default=name == "default" or bool(entry.get("default")),
    )


def _patterns(data_files: Any) -> dict[str, list[str]]:
    """`data_files` is a pattern, a list of them, or a list of splits that each have those."""
    if isinstance(data_files, str):
        data_files = [data_files]
    by_split: dict[str, list[str]] = {}
    for entry in data_files:
        split, paths = ("train", entry) if isinstance(entry, str) else _split_and_paths(entry)
        patterns = [paths] if isinstance(paths, str) else paths
        by_split.setdefault(split, []).extend(map(_relative, patterns))
    return by_split


def _split_and_paths(entry: dict[str, Any]) -> tuple[str, Any]:
    if not isinstance(entry["split"], str | int):
        raise TypeError("a split's name is a string")
    return str(entry["split"]), entry["path"]


def _relative(path: str) -> str:
    return path.removeprefix("./")
