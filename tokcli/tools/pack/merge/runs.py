"""Writes one unit's documents of one split into the checkpoint, as runs that are sorted by key."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from tokcli.engine.util.threads import thread_count
from tokcli.tools.pack.checkpoint import Checkpoint, Runs
from tokcli.tools.pack.draws import draws
from tokcli.tools.pack.manifest import Options, Split
from tokcli.tools.pack.merge.gather import Spans, reordered
from tokcli.tools.pack.temp_file import TempFile

RUN_TOKENS = 16_000_000
RUN_DOCUMENTS = 500_000
# An index has a row of three int64s for each document. Its start and length count tokens.
KEY, START, LENGTH = range(3)
INDEX_ROW_BYTES = 24


class _Run(NamedTuple):
    """Its offsets count tokens from the start of the file."""

    parts: list[bytes]  # the IDs from `start` to `stop`
    start: int
    stop: int
    bounds: np.ndarray  # of the documents that end in it
    first_document: int


class RunWriter:
    """A context manager with the `add` of `ShardWriter`. On exit, `runs` lists what it wrote.

    Without `shuffle` nothing is sorted, and the documents make one run in input order.
    """

    def __init__(
        self, checkpoint: Checkpoint, options: Options, split: Split, unit: int, threads: int | None
    ) -> None:
        self.runs: list[Runs] = []
        self._options, self._threads = options, threads
        self._split: Split = split
        self._seed = f"shuffle {options.shuffle_seed} {unit} {split}"
        self._files = ExitStack()
        self._ids, self._index = (
            self._files.enter_context(TempFile(checkpoint.create_temp, path))
            for path in checkpoint.run_paths(unit, split)
        )
        self._sorter = self._files.enter_context(ThreadPoolExecutor(1))
        self._writing: Future[None] | None = None
        self._sizes: list[int] = []  # the documents of each run
        self._parts: list[bytes] = []  # the IDs that are not written yet
        self._ends: list[np.ndarray] = []  # of the documents that are not indexed yet
        self._tokens = self._written_tokens = self._indexed_tokens = 0
        self._documents = self._indexed_documents = 0

    def __enter__(self) -> RunWriter:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._files:
            if failure is None and self._documents:
                self._end_run()
                self._wait()
                sizes = self._sizes if self._options.shuffle else [self._documents]
                files = self._ids.finish(), self._index.finish()
                self.runs.append(Runs(self._split, self._indexed_tokens, sizes, *files))

    def add(self, ids: bytes, ends: Sequence[int]) -> None:
        self._parts.append(ids)
        self._ends.append(np.asarray(ends, np.int64) + self._tokens)
        self._tokens += len(ids) // self._options.width
        self._documents += len(ends)
        if (
            not self._options.shuffle
            or self._tokens - self._written_tokens >= RUN_TOKENS
            or self._documents - self._indexed_documents >= RUN_DOCUMENTS
        ):
            self._end_run()

    def _end_run(self) -> None:
        """Another thread sorts and writes the run, while the next one is being encoded."""
        bounds = np.concatenate([[self._indexed_tokens], *self._ends])
        run = _Run(self._parts, self._written_tokens, self._tokens, bounds, self._indexed_documents)
        self._parts, self._ends = [], []
        self._written_tokens, self._indexed_tokens = self._tokens, int(bounds[-1])
        self._indexed_documents = self._documents
        self._wait()
        if self._options.shuffle and thread_count(self._threads) > 1:
            self._writing = self._sorter.submit(self._write, run)
        else:
            self._write(run)

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write(self, run: _Run) -> None:
        documents = Spans(run.bounds[:-1], np.diff(run.bounds))
        keys, pieces = np.zeros(len(documents), np.int64), iter(run.parts)
        if self._options.shuffle and len(documents):
            keys = (draws(self._seed, run.first_document, len(keys)) >> np.uint64(1)).view(np.int64)
            order = np.argsort(keys)
            keys, documents = keys[order], documents[order]
            spans = _move_into_order(documents, run)
            pieces = reordered(run.parts, spans, self._options.width, self._threads)
            self._sizes.append(len(keys))
        for piece in pieces:
            self._ids.write(piece)
        self._index.write(np.column_stack([keys, documents.starts, documents.lengths]).tobytes())


def _move_into_order(documents: Spans, run: _Run) -> Spans:
    """Gives the documents new starts, and returns the spans of the run's parts to write for that.

    A document may be longer than a run. So the rest of one that is partly written comes first, and
    the start of one that has not ended comes last, which keeps each in one piece.
    """
    moves, last_end = documents.starts >= run.start, run.bounds[-1]
    moved = documents[moves]
    first = last_end - moved.lengths.sum()
    documents.starts[moves] = first + np.cumsum(moved.lengths) - moved.lengths
    return Spans(
        np.concatenate([[run.start], moved.starts, [last_end]]) - run.start,
        np.concatenate([[first - run.start], moved.lengths, [run.stop - last_end]]),
    )
