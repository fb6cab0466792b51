"""Shards of Parquet, whose rows have the columns that transformers and TRL train on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from tokcli.engine.errors import Option, OptionError, install_command
from tokcli.tools.pack.checkpoint import Checkpoint
from tokcli.tools.pack.manifest import LOSS_BIT, Options
from tokcli.tools.pack.shards import Target, TargetWriter

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise OptionError(
        "{} needs pyarrow: {}", Option("format", "parquet"), install_command("parquet")
    ) from None

NO_LOSS = -100  # the label that PyTorch's cross-entropy ignores
_GROUP_TOKENS = 1 << 20


class Rows(NamedTuple):
    """Some rows of a shard. Both kinds of ends are token offsets."""

    ids: np.ndarray
    row_ends: np.ndarray
    labels: np.ndarray | None = None
    conversation_ends: np.ndarray | None = None


class ParquetWriter(TargetWriter):
    """A shard ends with the row that reaches its target's size."""

    def __init__(self, checkpoint: Checkpoint, options: Options, targets: Iterable[Target]) -> None:
        super().__init__(checkpoint, options, targets)
        self.loss_tokens = 0
        # What is not written yet. The ends count from the start of the IDs.
        self._ids = bytearray()
        self._ends = self._row_ends = np.empty(0, np.int64)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        with self._files:
            if failure is not None:
                return
            if (held := len(self._ids) // 4) > self._row_ends.max(initial=0):
                self._row_ends = np.append(self._row_ends, held)
            self._write_groups(is_last=True)
            self._documents += len(self._ends)  # empty ones, after the last row
            if self._target:
                self._finish(self._target)

    def add(self, ids: bytes, ends: np.ndarray, row_ends: np.ndarray) -> None:
        """Appends u32 IDs, with the token offsets at which documents and rows end among them."""
        held = len(self._ids) // 4
        self._ids += ids
        self._ends = np.append(self._ends, ends + held)
        self._row_ends = np.append(self._row_ends, row_ends + held)
        self._write_groups(is_last=False)

    def _write_groups(self, *, is_last: bool) -> None:
        while len(self._row_ends):
            if self._target and self._tokens >= self._target.size:
                self._finish(self._target)
            target = self._target or self._open()
            last = int(self._row_ends.searchsorted(min(_GROUP_TOKENS, target.size - self._tokens)))
            if last == len(self._row_ends) and not is_last:
                return
            self._write_group(int(self._row_ends[min(last, len(self._row_ends) - 1)]))

    def _write_group(self, tokens: int) -> None:
        ids = np.frombuffer(self._ids[: 4 * tokens], np.int32)
        del self._ids[: 4 * tokens]
        ends, self._ends = _divided(self._ends, tokens)
        row_ends, self._row_ends = _divided(self._row_ends, tokens)
        if self._options.chat:
            has_loss, ids = ids < 0, ids & np.int32(LOSS_BIT - 1)
            self.loss_tokens += int(has_loss.sum())
            columns = [
                _lists(ids, row_ends),
                _lists(np.where(has_loss, ids, np.int32(NO_LOSS)), row_ends),
                _lists(np.diff(ends, prepend=0), ends.searchsorted(row_ends, "right")),
            ]
        else:
            columns = [_lists(ids, row_ends)]
        with self._file.naming_errors():
            self._writer.write_table(pa.table(columns, schema=self._writer.schema))
        self._tokens += tokens
        self._documents += len(ends)
        self._rows += len(row_ends)

    def _open(self) -> Target:
        self._target = target = next(self._targets)
        self._file = self._temp_file(target.path)
        names = ("input_ids", "labels", "seq_lengths") if self._options.chat else ("input_ids",)
        self._writer = pq.ParquetWriter(
            self._file.raw(),
            pa.schema((name, pa.list_(pa.int32())) for name in names),
            compression="zstd",
            use_dictionary=False,
            write_statistics=False,
        )
        # Left open, it would write its footer when it is collected, and print the error.
        self._files.callback(self._abandon)
        return target

    def _abandon(self) -> None:
        self._writer.is_open = False
        with suppress(OSError):
            self._writer.writer.close()

    def _finish(self, target: Target) -> None:
        with self._file.naming_errors():
            self._writer.close()
        self._close_shard(target, self._file)


def read_rows(path: str, batch_rows: int) -> Iterator[Rows]:
    with open(path, "rb") as file:
        # Reading ahead uses threads, and one that needs Python while it exits aborts the process.
        parquet = pq.ParquetFile(file, pre_buffer=False)
        for batch in parquet.iter_batches(batch_rows, use_threads=False):
            (ids, row_ends), *chat = map(_values_and_ends, batch.columns)
            rows = Rows(ids, row_ends)
            if chat:
                (labels, _), (lengths, _) = chat
                rows = rows._replace(labels=labels, conversation_ends=np.cumsum(lengths))
            yield rows


def _values_and_ends(lists: Any) -> tuple[np.ndarray, np.ndarray]:
    """The reverse of `_lists`. Read from buffers, since `to_numpy` imports pandas too."""
    offsets, values = (
        np.frombuffer(one.buffers()[1], np.int32, len(one), 4 * one.offset)
        for one in (lists.offsets, lists.values)
    )
    return values[offsets[0] : offsets[-1]], offsets[1:].astype(np.int64) - offsets[0]


def _divided(ends: np.ndarray, tokens: int) -> tuple[np.ndarray, np.ndarray]:
    """The ends within the first `tokens`, and the others counted from there."""
    count = ends.searchsorted(tokens, "right")
    return ends[:count], ends[count:] - tokens


def _lists(values: np.ndarray, ends: np.ndarray) -> Any:
    """Made from buffers, since `pa.array` imports pandas, which takes a third of a second."""
    offsets = np.append(0, ends).astype(np.int32)
    items = pa.py_buffer(values.astype(np.int32, copy=False))
    child = pa.Array.from_buffers(pa.int32(), len(values), [None, items])
    kind, buffers = pa.list_(pa.int32()), [None, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(kind, len(ends), buffers, children=[child])
