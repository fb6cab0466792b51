"""Reads a text column of Arrow's two formats: the stream, and the file that is also Feather."""

from __future__ import annotations

import mmap
from collections.abc import Iterator

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import RawBlock
from tokcli.engine.documents.records.columns import TextColumn, arrow_errors
from tokcli.engine.documents.sources import Source, shrank
from tokcli.engine.documents.streams import open_source, peek

_FILE_SIGNATURE = b"ARROW1"


def read_rows(source: Source, inputs: InputOptions, size: int) -> Iterator[RawBlock]:
    """Blocks of about `size` bytes.

    pyarrow reads a batch whole, and a writer may put a whole table in one. So a local file is
    mapped, and the pages that were touched are given back after each block.
    """
    import pyarrow as pa  # `columns` has said what to install, if it is missing

    is_file = peek(source, len(_FILE_SIGNATURE), wait=True) == _FILE_SIGNATURE
    unreported = source.size or 0
    with arrow_errors(source), open_source(source, seekable=is_file) as stored:
        mapped = None
        if source.is_local_file:
            mapped = mmap.mmap(stored.fileno(), 0, access=mmap.ACCESS_READ)
        file = stored if mapped is None else pa.BufferReader(pa.py_buffer(mapped))

        def has_more() -> bool:
            return bool(stored.peek(1)) if mapped is None else file.tell() < len(mapped)

        row = 0
        while True:
            reader = pa.ipc.open_file(file) if is_file else pa.ipc.open_stream(file)
            column = TextColumn(source, reader.schema, inputs, size, row)
            batches = map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader
            for batch in batches:
                column.validate(batch)
                for block in column.blocks(batch):
                    block.progress = min(block.size, unreported)
                    unreported -= block.progress
                    if mapped is not None and hasattr(mmap, "MADV_DONTNEED"):
                        mapped.madvise(mmap.MADV_DONTNEED)
                    yield block
                    # Touching a page past the file's end would kill the process.
                    if mapped is not None and mapped.size() < len(mapped):
                        raise shrank(source.name)
                del batch  # before the next one is read
            if is_file or not has_more():  # `cat` joins streams
                return
            row = column.row
