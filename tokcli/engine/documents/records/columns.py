"""Takes a text column out of pyarrow's batches, without making a Python string of any row."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import MAX_UNCUT_BYTES, RECORD_LIMIT, RawBlock, SourceRange
from tokcli.engine.documents.records.arrow_rows import restored_rows
from tokcli.engine.documents.records.fields import matching_fields, the_field
from tokcli.engine.documents.sources import WHOLE_ROW, BadInput, Source
from tokcli.engine.errors import TokcliError, install_command, reason_of

try:
    import pyarrow as pa
except ImportError:
    raise TokcliError(
        f"Reading Parquet or Arrow needs pyarrow: {install_command('parquet')}"
    ) from None

MAX_BATCH_ROWS = 1024
_PLAIN_TEXT = (pa.string(), pa.binary(), pa.large_string(), pa.large_binary())


@contextmanager
def arrow_errors(source: Source) -> Iterator[None]:
    """Turns what pyarrow raises into `BadInput`."""
    try:
        yield
    except MemoryError:
        raise
    except (OSError, UnicodeDecodeError, pa.ArrowException) as error:  # a name may be damaged
        problem = f"{source.name} cannot be read as {source.format.title()}: {reason_of(error)}."
        raise BadInput(problem) from error


class TextColumn:
    """The field of `source` in a table with this schema, read from the row `row` on."""

    def __init__(
        self, source: Source, schema: Any, inputs: InputOptions, size: int, row: int = 0
    ) -> None:
        self.path: str | None = None  # None for whole rows
        if source.field != WHOLE_ROW:
            leaves = list(_leaves(schema, ()))
            paths = [".".join(names) for names, _ in leaves]
            self.path = the_field(source, paths)
            self.names, kind = leaves[paths.index(self.path)]
            if not _holds_text(kind):
                raise BadInput(f'{source.name}: the field "{source.field}" is {kind}, not text.')
        self.kept = dict(_kept_column(source, schema.names, path) for path in inputs.kept)
        self.row = row
        self.batch_rows = 1  # how many rows make about a block, going by the last ones
        self._source, self._inputs, self._size = source, inputs, size

    def validate(self, batch: Any) -> None:
        """Checks the offsets in a batch from an Arrow file, which pyarrow would follow anywhere.

        A column of plain text is left to `_column`, so that it is read once, a few rows at a time.
        """
        batch.validate()
        columns = batch.columns
        if self.path is not None:
            columns = list(map(batch.column, self.kept.values()))
            if (text := batch.column(self.names[0])).type not in _PLAIN_TEXT:
                columns.append(text)
        for column in columns:
            column.validate(full=True)

    def blocks(self, batch: Any) -> Iterator[RawBlock]:
        """The next rows, in blocks of about `size` bytes."""
        first = 0
        while first < len(batch):
            # Decoding a dictionary or changing line ends makes a copy, so take few rows at a time.
            rows = batch.slice(first, self.batch_rows)
            length = 0
            column = (
                _as_json(rows) if self.path is None else _column(rows, self.names, self._inputs)
            )
            kept = _rows_of(rows, self.kept)
            for block in _blocks(self._source, column, self.row, self._size):
                count = len(block.row_ends or ())
                block.kept_rows = list(islice(kept, count))
                length += block.size
                self.row += count
                yield block
            first += len(rows)
            fitting = self._size * len(rows) // max(1, length)
            self.batch_rows = max(1, min(fitting, 4 * self.batch_rows, MAX_BATCH_ROWS))


def _kept_column(source: Source, names: list[str], path: str) -> tuple[str, str]:
    """The column that holds a dotted path: as the path spells it, and as the table does."""
    wanted = path if matching_fields(path, names) else path.partition(".")[0] or path
    return wanted, the_field(source, names, wanted)


def _rows_of(rows: Any, names: dict[str, str]) -> Iterator[dict[str, object]]:
    """Times become text in pyarrow, since Python's own types lack nanoseconds."""
    columns = [rows.column(name) for name in names.values()]
    columns = [one.cast(pa.string()) if pa.types.is_temporal(one.type) else one for one in columns]
    cells = zip(*(column.to_pylist() for column in columns), strict=True)
    return (dict(zip(names, row, strict=True)) for row in cells)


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


def _as_json(rows: Any) -> Any:
    """Each row as a JSON object."""

    def as_text(value: object) -> str:
        """Bytes that are not UTF-8 become lone surrogates, which are refused where they matter."""
        return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)

    encode = json.JSONEncoder(default=as_text, check_circular=False).encode
    for index, field in enumerate(rows.schema):
        if pa.types.is_timestamp(field.type) and field.type.unit == "ns":  # as pandas writes them
            coarser = rows.column(index).cast(pa.timestamp("us", field.type.tz), safe=False)
            rows = rows.set_column(index, field.name, coarser)
    try:
        return pa.array(map(encode, restored_rows(rows)), pa.large_binary(), size=len(rows))
    except (OverflowError, ValueError) as error:  # such as a date that Python has no type for
        raise pa.ArrowInvalid(str(error)) from error


def _column(rows: Any, names: tuple[str, ...], inputs: InputOptions) -> Any:
    column = rows.column(names[0])
    for name in names[1:]:
        column = column.flatten()[column.type.get_field_index(name)]
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_narrow = column.type in (pa.string(), pa.binary())
    column = column.view(pa.binary()) if is_narrow else column.cast(pa.large_binary())
    column.validate(full=True)  # as bytes, since the workers check UTF-8 and can name the row
    if inputs.newlines == "lf":
        import pyarrow.compute as pc

        column = pc.replace_substring(pc.replace_substring(column, "\r\n", "\n"), "\r", "\n")
    return column


def _blocks(source: Source, column: Any, row: int, size: int) -> Iterator[RawBlock]:
    _, offsets, text = column.buffers()
    width = np.int64 if column.type == pa.large_binary() else np.int32
    bounds = np.frombuffer(offsets, width, column.offset + len(column) + 1)
    bounds = bounds[column.offset :].astype(np.int64)
    first = 0
    while first < len(column):
        start = int(bounds[first])
        last = max(first + 1, int(np.searchsorted(bounds, start + size, "right")) - 1)
        length = int(bounds[last]) - start
        if length > MAX_UNCUT_BYTES:
            raise BadInput(f"{source.name}, row {row + first + 1}: {RECORD_LIMIT}. Split it.")
        block = RawBlock()
        data = text.slice(start, length).to_pybytes() if length else b""
        block.add(SourceRange(source, length, 0, row + first, 0), data)
        block.row_ends = (bounds[first + 1 : last + 1] - start).tolist()
        if column.null_count:
            nulls = column[first:last].is_null().to_numpy(zero_copy_only=False)
            problem = f'the field "{source.field}" is null'
            block.bad_rows = dict.fromkeys(np.flatnonzero(nulls).tolist(), problem)
        yield block
        first = last
