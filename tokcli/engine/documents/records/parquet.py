"""Reads a text column of a Parquet file, or of the row groups in a range of one."""

from __future__ import annotations

import io
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import RawBlock
from tokcli.engine.documents.records.columns import TextColumn, arrow_errors
from tokcli.engine.documents.sources import Source
from tokcli.engine.documents.streams import open_source


def read_rows(source: Source, inputs: InputOptions, size: int) -> Iterator[RawBlock]:
    """Blocks of about `size` bytes. pyarrow also holds the page that they come from."""
    import pyarrow.parquet as pq  # `columns` has said what to install, if it is missing

    # pyarrow reads a local file by itself, which saves a copy of each page.
    path = source.path if source.is_local_file else None
    with (
        arrow_errors(source),
        open_source(source, seekable=True) as stored,
        pq.ParquetFile(
            path or stored, buffer_size=size, pre_buffer=False, page_checksum_verification=True
        ) as file,
    ):
        groups, first, count = _row_groups(source, file.metadata, stored.seek(0, io.SEEK_END))
        column = TextColumn(source, file.schema_arrow, inputs, size, first)
        reported = 0
        for group in groups:
            # Short rows may come before long ones, so the group's average limits a batch too.
            max_rows = _rows_in(4 * size, file.metadata.row_group(group), column.path)
            rows = min(column.batch_rows, max_rows)
            columns = None if column.path is None else [column.path, *column.kept.values()]
            for batch in file.iter_batches(rows, [group], columns, use_threads=False):
                for block in column.blocks(batch):
                    block.progress = (source.size or 0) * (column.row - first) // count - reported
                    reported += block.progress
                    yield block
                file.reader.set_batch_size(min(column.batch_rows, max_rows))


def _rows_in(size: int, group: Any, path: str | None) -> int:
    """How many average rows of a group's column fit in `size` bytes, and at least one."""
    chunks = map(group.column, range(group.num_columns))
    read = (chunk for chunk in chunks if path in (None, chunk.path_in_schema))
    stored = sum(chunk.total_uncompressed_size for chunk in read)
    return max(1, int(size * group.num_rows // max(1, stored)))


def _row_groups(source: Source, metadata: Any, whole: int) -> tuple[range, int, int]:
    """The groups of a range, their first row, and their rows. Adjacent ranges tile the file.

    A group belongs to the range where it would start if all rows were equally long.
    """
    sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    starts = [0, *accumulate(sizes)]
    offsets = [whole * row // max(1, starts[-1]) for row in starts[:-1]]
    stop = whole if source.size is None or source.compressed else source.start + source.size
    first, last = bisect_left(offsets, source.start), bisect_left(offsets, stop)
    return range(first, last), starts[first], starts[last] - starts[first]
