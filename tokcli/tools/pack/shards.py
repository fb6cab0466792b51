"""Writes flat shards of IDs. Each is a temporary file until it is complete."""

from __future__ import annotations

import os
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import count
from typing import TYPE_CHECKING, NamedTuple, Self

from tokcli.engine.errors import Option, OptionError
from tokcli.tools.pack import shard_formats
from tokcli.tools.pack.checkpoint import Checkpoint
from tokcli.tools.pack.manifest import File, Options, Shard, Split
from tokcli.tools.pack.temp_file import TempFile

if TYPE_CHECKING:
    import numpy as np

    Ends = Sequence[int] | np.ndarray

_MAX_SHARDS = 100_000  # in a unit: their names have five digits, and must sort in order
ANY_SIZE = 2**63


class Target(NamedTuple):
    """A shard that is yet to be written."""

    path: str
    split: Split
    size: int  # the tokens at which it is full


def unit_targets(prefix: str, options: Options, split: Split, unit: int) -> Iterator[Target]:
    ending = shard_formats.extension(options.format)
    for number in range(_MAX_SHARDS):
        yield Target(f"{prefix}_{split}_{unit:06}_{number:05}{ending}", split, options.shard_size)
    raise OptionError(
        "A work unit has over {} shards. Raise {}.", f"{_MAX_SHARDS:,}", Option("shard_size")
    )


def merged_targets(prefix: str, options: Options, split: Split) -> Iterator[Target]:
    """Shards that belong to no unit. Both numbers of their names count them together."""
    for high in count():
        targets = unit_targets(prefix, options, split, high)
        yield from (next(targets) for _ in range(_MAX_SHARDS))


class TargetWriter:
    """A context manager that fills its targets in turn. A subclass writes one format."""

    def __init__(self, checkpoint: Checkpoint, options: Options, targets: Iterable[Target]) -> None:
        self.shards: list[Shard] = []
        self._checkpoint, self._options = checkpoint, options
        self._targets = iter(targets)
        self._target: Target | None = None  # of the open shard
        self._files = ExitStack()
        self._tokens = self._documents = self._rows = 0  # in the open shard

    def __enter__(self) -> Self:
        return self

    def _temp_file(self, path: str) -> TempFile:
        return self._files.enter_context(TempFile(self._checkpoint.create_temp, path))

    def _close_shard(self, target: Target, file: TempFile, index: File | None = None) -> None:
        self.shards.append(
            Shard(
                **vars(file.finish()),
                split=target.split,
                tokens=self._tokens,
                documents=self._documents,
                index=index,
                rows=self._rows or None,
            )
        )
        self._files.close()
        self._target, self._tokens, self._documents, self._rows = None, 0, 0, 0


class ShardWriter(TargetWriter):
    """A shard ends after its target's size. For Megatron it runs on to the end of that document."""

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._files:
            if failure is None and self._target:
                self._finish(self._target)

    def add(self, ids: bytes, ends: Ends) -> None:
        """Appends IDs. `ends` has the token offset at which each document ends among them.

        IDs after the last end start a document that the next call continues.
        """
        width, data = self._options.width, memoryview(ids)
        total, start, first = len(ids) // width, 0, 0
        while start < total or first < len(ends):
            target = self._target or self._open()
            stop, last, is_full = self._next_range(target.size, total, ends, start, first)
            self._ids.write(data[start * width : stop * width])
            self._ends.write(_shifted(ends[first:last], self._tokens - start))
            self._tokens += stop - start
            self._documents += last - first
            if is_full:
                self._finish(target)
            start, first = stop, last

    def _next_range(
        self, size: int, total: int, ends: Ends, start: int, first: int
    ) -> tuple[int, int, bool]:
        """The open shard takes IDs `start:stop` and ends `first:last`: (stop, last, is_full)."""
        limit = start + size - self._tokens
        if self._options.format == "megatron":
            last = bisect_left(ends, limit, first)
            return (int(ends[last]), last + 1, True) if last < len(ends) else (total, last, False)
        return min(limit, total), bisect_right(ends, limit, first), limit < total

    def _open(self) -> Target:
        self._target = target = next(self._targets)
        self._ids = self._temp_file(target.path)
        self._ends = self._temp_file(os.path.splitext(target.path)[0] + ".ends")
        self._ids.write(shard_formats.header(self._options, 0))
        return target

    def _finish(self, target: Target) -> None:
        options, ids, index = self._options, self._ids, self._ends
        with ids.naming_errors():
            if header := shard_formats.header(options, self._tokens):
                ids.raw().seek(0)
                ids.write(header)
            if options.format == "megatron":
                ends, index = index.raw(), self._temp_file(target.path[:-4] + ".idx")
                shard_formats.write_megatron_index(index.raw(), ends, self._documents, options)
        # The index comes first, so that a shard is never seen without one.
        ids.flush()  # on a full disk, before either has its name
        self._close_shard(target, ids, index.finish() if options.has_index else None)


def _shifted(ends: Ends, shift: int) -> bytes:
    """As int64s. A plain job gives no array, since it does not import NumPy."""
    if isinstance(ends, Sequence):
        return array("q", [end + shift for end in ends]).tobytes()
    return (ends + shift).tobytes()
