"""Reads a text column of a Parquet file as buffers, without making a Python string of any row."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from tokcli.engine.documents.byte_reader import BadInput
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import MAX_UNCUT_BYTES, RawBlock, SourceRange
from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import Message, Option, TokcliError

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError:
    raise TokcliError("Reading Parquet needs pyarrow: pip install 'tokcli[parquet]'") from None

_ROWS_AT_ONCE = 1024


def read_rows(source: Source, inputs: InputOptions, size: int) -> Iterator[RawBlock]:
    """Blocks of about `size` bytes."""
    if source.compressed:
        raise BadInput(f"{source.name}: Parquet compresses itself. Decompress the file first.")
    try:
        with pq.ParquetFile(source.path, buffer_size=size, pre_buffer=False) as file:
            names = _field_path(source, file.schema_arrow)
            groups, first, count = _row_groups(source, file.metadata)
            row, reported = first, 0
            for rows in file.iter_batches(
                _ROWS_AT_ONCE, groups, columns=[".".join(names)], use_threads=False
            ):
                for block in _blocks(source, _column(rows, names, inputs), row, size):
                    row += len(block.row_ends or ())
                    block.progress = (source.size or 0) * (row - first) // count - reported
                    reported += block.progress
                    yield block
    except (OSError, pa.ArrowException) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise BadInput(f"{source.name} cannot be read as Parquet: {reason}.") from error


def _row_groups(source: Source, metadata: Any) -> tuple[list[int], int, int]:
    """The groups of a range, their first row, and their rows. Adjacent ranges tile the file.

    A group belongs to the range where it would start if all rows were equally long.
    """
    whole = os.path.getsize(source.path or "")
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    starts = [0, *accumulate(sizes)]
    offsets = [whole * row // max(1, starts[-1]) for row in starts[:-1]]
    first = bisect_left(offsets, source.start)
    last = bisect_left(offsets, source.start + (source.size or 0))
    return list(range(first, last)), starts[first], starts[last] - starts[first]


def _field_path(source: Source, schema: Any) -> list[str]:
    """The names that lead to the field, which must hold text."""
    columns = dict(_leaves(schema, ()))
    for names, kind in columns.items():
        if ".".join(names) == source.field:
            if not _holds_text(kind):
                raise BadInput(f'{source.name}: the field "{source.field}" is {kind}, not text.')
            return list(names)
    problem = f'no field "{source.field}"'
    if not source.field:
        problem = Message("Parquet needs {}", Option("field", metavar="NAME"))
    listed = ", ".join(map(".".join, columns))
    raise BadInput(Message("{}: {}; the file has: {}.", source.name, problem, listed))


def _leaves(fields: Any, above: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _leaves(field.type, (*above, field.name))
        else:
            yield (*above, field.name), field.type


def _holds_text(kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return str(kind).removeprefix("large_").removesuffix("_view") in ("string", "binary")


def _column(rows: Any, names: list[str], inputs: InputOptions) -> Any:
    column = rows.column(names[0])
    for name in names[1:]:
        column = column.flatten()[column.type.get_field_index(name)]
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type not in (pa.string(), pa.binary()):
        column = column.cast(pa.large_binary())
    if inputs.newlines == "lf":
        import pyarrow.compute as pc

        column = pc.replace_substring(pc.replace_substring(column, "\r\n", "\n"), "\r", "\n")
    return column


def _blocks(source: Source, column: Any, row: int, size: int) -> Iterator[RawBlock]:
    _, offsets, text = column.buffers()
    width = np.int64 if column.type == pa.large_binary() else np.int32
    bounds = np.frombuffer(offsets, width)[column.offset :][: len(column) + 1].astype(np.int64)
    first = 0
    while first < len(column):
        start = int(bounds[first])
        last = max(first + 1, int(np.searchsorted(bounds, start + size, "right")) - 1)
        length = int(bounds[last]) - start
        if length > MAX_UNCUT_BYTES:
            raise BadInput(
                f"{source.name}, row {row + first + 1}: "
                f"a record is limited to {MAX_UNCUT_BYTES >> 20} MiB. Split it."
            )
        block = RawBlock()
        data = text.slice(start, length).to_pybytes() if length else b""
        block.add(SourceRange(source, length, 0, row + first, 0), data)
        block.row_ends = (bounds[first + 1 : last + 1] - start).tolist()
        if column.null_count:
            nulls = column[first:last].is_null().to_numpy(zero_copy_only=False)
            block.null_rows = np.flatnonzero(nulls).tolist()
        yield block
        first = last
