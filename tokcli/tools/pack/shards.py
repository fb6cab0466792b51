"""Writes one unit's shards of one split. Each is a temporary file until it is complete."""

from __future__ import annotations

import os
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

import xxhash

from tokcli.engine.errors import Option, OptionError
from tokcli.tools.pack import shard_formats
from tokcli.tools.pack.checkpoint import Checkpoint
from tokcli.tools.pack.manifest import File, Options, Shard, Split, checksum

_MAX_SHARDS = 100_000  # in a unit: their names have five digits, and must sort in order


class ShardWriter:
    """A context manager, which completes the last shard on exit.

    A shard ends after `shard_size` tokens. For Megatron it runs on to the end of that document.
    """

    def __init__(
        self, prefix: str, checkpoint: Checkpoint, options: Options, split: Split, unit: int
    ) -> None:
        self.shards: list[Shard] = []
        self._stem = f"{prefix}_{split}_{unit:06}"
        self._checkpoint = checkpoint
        self._options = options
        self._split: Split = split
        self._temp_files: list[BinaryIO] = []  # of the open shard: its IDs, then their ends
        self._hasher = xxhash.xxh3_128()  # of its IDs
        self._tokens = self._documents = 0

    def __enter__(self) -> ShardWriter:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None and self._temp_files:
                with self._naming_shard_in_errors():
                    self._finish()
        finally:
            self._discard_temp_files()

    def add(self, ids: bytes, ends: Sequence[int]) -> None:
        """Appends IDs. `ends` has the token offset at which each document ends among them.

        IDs after the last end start a document that the next call continues.
        """
        width, data = self._options.width, memoryview(ids)
        total, start, first = len(ids) // width, 0, 0
        with self._naming_shard_in_errors():
            while start < total or first < len(ends):
                stop, last, is_full = self._next_range(total, ends, start, first)
                self._write(data[start * width : stop * width], ends[first:last], start)
                if is_full:
                    self._finish()
                start, first = stop, last

    def _next_range(
        self, total: int, ends: Sequence[int], start: int, first: int
    ) -> tuple[int, int, bool]:
        """The open shard takes IDs `start:stop` and ends `first:last`: (stop, last, is_full)."""
        limit = start + self._options.shard_size - self._tokens
        if self._options.format == "megatron":
            last = bisect_left(ends, limit, first)
            return (ends[last], last + 1, True) if last < len(ends) else (total, last, False)
        return min(limit, total), bisect_right(ends, limit, first), limit < total

    def _write(self, ids: memoryview, ends: Sequence[int], start: int) -> None:
        if not self._temp_files:
            if len(self.shards) == _MAX_SHARDS:
                raise OptionError(
                    "A work unit has over {} shards. Raise {}.",
                    f"{_MAX_SHARDS:,}",
                    Option("shard_size"),
                )
            self._new_temp_file().write(shard_formats.header(self._options, 0))
            self._new_temp_file()
            self._hasher.reset()
        shift = self._tokens - start
        self._temp_files[0].write(ids)
        self._hasher.update(ids)
        self._temp_files[1].write(array("q", [end + shift for end in ends]))
        self._tokens += len(ids) // self._options.width
        self._documents += len(ends)

    def _finish(self) -> None:
        options, (ids, index) = self._options, self._temp_files
        ids.seek(0)
        # The running hash covers only the IDs, so a shard with a header is hashed again.
        has_header = ids.write(shard_formats.header(options, self._tokens)) > 0
        if options.format == "megatron":
            ends, index = index, self._new_temp_file()
            shard_formats.write_megatron_index(index, ends, self._documents, options)
        path, index_path = self._paths()
        # The index comes first, so that a shard is never seen without one.
        listed = _move_into_place(index, index_path)
        self.shards.append(
            Shard(
                **vars(
                    _move_into_place(ids, path, None if has_header else self._hasher.hexdigest())
                ),
                split=self._split,
                tokens=self._tokens,
                documents=self._documents,
                index=listed,
            )
        )
        self._discard_temp_files()
        self._tokens = self._documents = 0

    def _paths(self) -> list[str]:
        endings = shard_formats.extensions(self._options.format)
        return [f"{self._stem}_{len(self.shards):05}{ending}" for ending in endings]

    def _new_temp_file(self) -> BinaryIO:
        self._temp_files.append(open(self._checkpoint.temp_path(), "x+b"))  # noqa: SIM115
        return self._temp_files[-1]

    def _discard_temp_files(self) -> None:
        while self._temp_files:
            temp = self._temp_files.pop()
            with suppress(OSError):
                temp.close()
            with suppress(OSError):
                os.unlink(temp.name)

    @contextmanager
    def _naming_shard_in_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._paths()[0]) from error


def _move_into_place(temp: BinaryIO, path: str, digest: str | None = None) -> File:
    temp.close()
    file = File(os.path.basename(path), os.path.getsize(temp.name), digest or checksum(temp.name))
    os.replace(temp.name, path)
    return file
