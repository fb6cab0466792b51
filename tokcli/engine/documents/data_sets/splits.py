"""Tells the splits of a data set from the paths of its files, by the rules of `datasets`.

Paths are relative to the data set's folder, with forward slashes.

>>> splits_by_name(["a-train.jsonl", "dev.jsonl", "extra.jsonl"])
{'train': ['a-train.jsonl'], 'validation': ['dev.jsonl']}
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from operator import itemgetter

from tokcli.engine.documents.data_sets.card import Config

Splits = dict[str, list[str]]

SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "dev", "val"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_BETWEEN_WORDS = re.compile(r"[-._ 0-9]")
_MAY_NAME_SPLIT = re.compile("|".join([*SPLIT_OF_WORD, "-of-"]))
_ARCHIVE_END = re.compile(r"(?<=\.(?:zip|tar|tgz))/|(?<=\.tar\.[gx]z)/|(?<=\.tar\.(?:bz2|zst))/")
_PUSHED_SHARD = re.compile(r"data/(\w+(?:\.\w+)*)-\d{5}-of-\d{5}[^/]*\.[^/]*")  # by `push_to_hub`


def splits_by_name(paths: Sequence[str]) -> Splits:
    """The first of these that finds a split decides: the hub's shards, folders, files' names."""
    paths = list(filter(_MAY_NAME_SPLIT.search, paths))
    for find in (_of_shard, _of_folders, _of_file_name):
        splits: Splits = {}
        for path in paths:
            for split in sorted(find(path)):
                splits.setdefault(split, []).append(path)
        if splits:
            return splits
    return {}


def times_loaded(name: str) -> int:
    """How often `datasets` loads a file whose name tells its split, in all splits together.

    It has a pattern for each word at the start of a name, and one for each further on. It loads
    the file once for every pattern that matches.

    >>> times_loaded("my_train_train_0.parquet"), times_loaded("train_train_0.parquet")
    (1, 2)
    """
    words = _BETWEEN_WORDS.split(name)[:-1]
    return len({(at == 0, word) for at, word in enumerate(words) if word in SPLIT_OF_WORD})


def splits_of_configs(configs: Sequence[Config], paths: Sequence[str]) -> dict[str, Splits]:
    """For each config that has any of these files, its splits that have any."""
    # A card may have thousands of patterns, so each sees only the paths that start as it does.
    ranked = sorted((path, rank) for rank, path in enumerate(paths))

    def starting_with(prefix: str) -> list[str]:
        first, stop = (bisect_left(ranked, (bound,)) for bound in (prefix, prefix + "\U0010ffff"))
        return [path for path, _ in sorted(ranked[first:stop], key=itemgetter(1))]

    found = {config.name: _splits_of_config(config, starting_with) for config in configs}
    return {name: splits for name, splits in found.items() if splits}


def _splits_of_config(config: Config, starting_with: Callable[[str], list[str]]) -> Splits:
    """A split's files are in the order of the card's patterns."""
    from fsspec.utils import glob_translate  # slow to import

    def inside(start: str) -> list[str]:
        return [path.removeprefix(config.folder) for path in starting_with(config.folder + start)]

    splits: Splits = {} if config.patterns else splits_by_name(inside("")) or {"train": inside("")}
    for split, patterns in config.patterns.items():
        splits[split] = []
        for pattern in patterns:
            if near := inside(re.split(r"[*?\[]", pattern)[0]):
                whole_stars = re.sub(r"(?<=[^/])\*\*+|\*\*+(?=[^/])", "*", pattern)
                matches = re.compile(glob_translate(whole_stars)).match
                splits[split] += (one for one in near if matches(one) or matches(_archive(one)))
    return {
        split: [config.folder + path for path in dict.fromkeys(found)]
        for split, found in splits.items()
        if found
    }


def _archive(path: str) -> str:
    """The archive that holds this path, or else the path itself."""
    return _ARCHIVE_END.split(path)[0]


def _of_shard(path: str) -> set[str]:
    shard = _PUSHED_SHARD.fullmatch(path)
    return {shard[1]} if shard else set()


def _of_folders(path: str) -> set[str]:
    return _named([word for part in path.split("/")[:-1] for word in _BETWEEN_WORDS.split(part)])


def _of_file_name(path: str) -> set[str]:
    return _named(_BETWEEN_WORDS.split(path.rpartition("/")[2])[:-1])  # less the extension


def _named(words: list[str]) -> set[str]:
    return {SPLIT_OF_WORD[word] for word in words if word in SPLIT_OF_WORD}
