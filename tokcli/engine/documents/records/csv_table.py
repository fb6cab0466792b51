"""Reads a column of CSV or TSV, as spreadsheets and data libraries save them.

Bytes are parsed as Latin-1, which keeps them exactly. The workers check that a cell is UTF-8.
"""

from __future__ import annotations

import csv
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain, islice
from typing import Any

from tokcli.engine.documents.byte_reader import ByteReader
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import MAX_UNCUT_BYTES, RECORD_LIMIT, RawBlock, SourceRange
from tokcli.engine.documents.records.fields import matching_fields, the_field
from tokcli.engine.documents.sources import WHOLE_ROW, BadInput, Source
from tokcli.engine.errors import Message, Option

MAX_TITLE_LINES = 20
_SAMPLE_ROWS = 50
_MAX_BLOCK_ROWS = 1 << 15
_FENCE = "```"  # around a table that was copied from Markdown
_NO_SEPARATOR = "\uffff"  # not in Latin-1, so that a table of one column may hold bare commas


@dataclass(frozen=True)
class Header:
    """A table's separator, the names of its columns, and the rows around them."""

    separator: str
    names: list[str]
    line_count: int  # of the lines up to its end
    titles: list[list[str]]  # the rows above it that are not empty

    def rows_below(self, lines: list[bytes]) -> list[list[str]]:
        """The first rows that are not empty."""
        rows = _rows(lines[self.line_count :], self.separator)
        return list(islice(filter(_width, rows), _SAMPLE_ROWS))


def find_header(lines: list[bytes], field: str | None) -> Header | None:
    """The row that names `field` below nothing but titles, or else the first of the widest rows."""
    lines = lines[:MAX_TITLE_LINES]
    stated = b"".join(lines[:1]).strip(b'\r\n"').decode("latin-1")
    if stated[:4].lower() == "sep=" and len(stated) == 5:  # Excel's way to name the separator
        headers = list(_possible_headers([b"", *lines[1:]], stated[4]))
    else:
        headers = [header for separator in ",;\t" for header in _possible_headers(lines, separator)]
    named = [header for header in headers if matching_fields(field, header.names)]
    if not named:
        return max(headers, key=lambda header: _width(header.names), default=None)
    header = min(named, key=lambda header: (header.line_count, -len(header.names)))
    if len(header.names) == 1:
        return Header(_NO_SEPARATOR, header.names, header.line_count, header.titles)
    return header


def _possible_headers(lines: list[bytes], separator: str) -> Iterator[Header]:
    """The rows that have only titles above them. One column needs a gap below its title."""
    reader = _rows(lines, separator)
    above: list[list[str]] = []
    after_gap = False
    for row in reader:
        if _width(row):
            is_column = after_gap and len(row) == len(above) == 1 and _width(above[0]) == 1
            if is_column or all(_is_title(title, row) for title in above):
                names = [cell.encode("latin-1").decode(errors="replace") for cell in row]
                yield Header(separator, names, reader.line_num, above.copy())
            above.append(row)
        after_gap = not _width(row)


def _is_title(row: list[str], header: list[str]) -> bool:
    """A title is narrower than the header, or has the gaps that merged cells leave."""
    has_gaps = bool(row[0]) and row.count("") > header.count("")
    return _width(row) < _width(header) or has_gaps


def _width(row: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _rows(
    lines: Iterable[bytes],
    separator: str,
    *,
    strict: bool = False,
    quoted: bool = True,
    padded: bool = False,
) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_UNCUT_BYTES))
    texts = (line.decode("latin-1") for line in lines)
    return csv.reader(
        texts,
        delimiter=separator,
        strict=strict,
        skipinitialspace=padded,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )


class _Lines:
    """The lines of a source, each with its LF, CRLF or CR."""

    def __init__(self, source: Source, chunks: Iterator[bytes]) -> None:
        self._source = source
        self._chunks = chunks
        self.is_drained = False  # the line just given was the last that has been read

    def __iter__(self) -> Iterator[bytes]:
        held: list[bytes] = []
        length = 0
        for chunk in self._chunks:
            held.append(chunk)
            length += len(chunk)
            if b"\n" not in chunk and b"\r" not in chunk:
                if length > MAX_UNCUT_BYTES:
                    raise BadInput(f"{self._source.name}: {RECORD_LIMIT}. Split it.")
                continue
            lines = b"".join(held).splitlines(keepends=True)
            held = [] if lines[-1].endswith(b"\n") else [lines.pop()]  # an LF may follow a CR
            length = sum(map(len, held))
            self.is_drained = False
            yield from lines[:-1]
            self.is_drained = True
            yield from lines[-1:]
        yield from b"".join(held).splitlines(keepends=True)


def read_rows(source: Source, inputs: InputOptions, size: int) -> Iterator[RawBlock]:
    """Blocks of about `size` bytes. From a pipe, a block ends wherever the input pauses."""
    reader = ByteReader(source, size)
    source_lines = _Lines(source, reader.text(inputs))
    lines = iter(source_lines)
    header, first_lines = _read_header(source, lines)
    if header is None:
        return
    column = None
    if (source.field or "").startswith(WHOLE_ROW):
        header = _spelled_as(header, _sought(source))
    else:
        column = header.names.index(the_field(source, header.names))
    kept = {name: header.names.index(the_field(source, header.names, name)) for name in inputs.kept}
    kept_rows: list[dict[str, object]] = []
    cells: list[str] = []
    line_numbers: list[int] = []
    bad_rows: dict[int, str] = {}
    length = 0

    def take() -> RawBlock:
        nonlocal kept_rows, line_numbers, bad_rows, length
        block = RawBlock()
        block.add(SourceRange(source, length, 0, 0, 0), "".join(cells).encode("latin-1"))
        block.row_ends = list(accumulate(map(len, cells)))
        block.line_numbers, block.bad_rows = line_numbers, bad_rows
        block.kept_rows, kept_rows = kept_rows, []
        block.progress = reader.progress()
        line_numbers, bad_rows, length = [], {}, 0
        cells.clear()
        return block

    below = chain(first_lines[header.line_count :], lines)
    for number, cell, problem, row in _cells(below, header, column):
        if kept and cell is not None:
            try:
                kept_rows.append({name: _decoded(row, at) for name, at in kept.items()})
            except UnicodeDecodeError:
                kept_rows.append({})
                charset = Option("charset", "cp1252")
                problem = problem or Message("a kept cell is not UTF-8, and needs {}", charset)
        if problem:
            bad_rows[len(cells)] = problem
        if cell is not None:
            cells.append(cell)
            line_numbers.append(number)
            length += len(cell)
        is_paused = source.size is None and source_lines.is_drained
        if cells and (length >= size or len(cells) >= _MAX_BLOCK_ROWS or is_paused):
            yield take()
    if cells:
        yield take()


def _decoded(row: list[str], column: int) -> str | None:
    return row[column].encode("latin-1").decode() if column < len(row) else None


def _sought(source: Source) -> str | None:
    return (source.field or "").removeprefix(WHOLE_ROW) or None


def _spelled_as(header: Header, name: str | None) -> Header:
    """With this name for the column that it means, whatever the letter case."""
    meant = matching_fields(name, header.names)[:1]
    return replace(header, names=[name if name and one in meant else one for one in header.names])


def _read_header(source: Source, lines: Iterator[bytes]) -> tuple[Header | None, list[bytes]]:
    """Takes no line past the header, since a pipe may not have sent one."""
    header, taken, sought = None, [], _sought(source)
    for line in islice(lines, MAX_TITLE_LINES):
        taken.append(line)
        header = find_header(taken, sought)
        is_in_quotes = b"".join(taken).count(b'"') % 2
        is_found = header and (source.field == WHOLE_ROW or matching_fields(sought, header.names))
        if is_found and not is_in_quotes:
            break
    if header is None and any(line.strip() for line in lines):
        raise BadInput(f"{source.name} has no header in its first {MAX_TITLE_LINES} lines.")
    return header, taken


def _cells(
    lines: Iterator[bytes], header: Header, column: int | None
) -> Iterator[tuple[int, str | None, str | None, list[str]]]:
    """Each row's first line, its cell (None if the row is empty), what is wrong, and the row.

    With no `column`, the cell is a JSON object of all the row's cells that are not empty.
    """
    keys = [name.strip().encode().decode("latin-1") for name in header.names]
    width = len(header.names)
    last_line = b""

    def remembered() -> Iterator[bytes]:
        nonlocal last_line
        for last_line in lines:  # noqa: UP028
            yield last_line

    # A header such as "id, text" shows that the space belongs to the separator.
    padded = width > 1 and all(name.startswith(" ") for name in header.names[1:])
    is_fenced = any(title[0].startswith(_FENCE) for title in header.titles)
    rows = _rows(remembered(), header.separator, strict=True, padded=padded)
    while True:
        start = rows.line_num + 1
        number = header.line_count + start
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            # Plain TSV has no quoting, so a cell may start with a quotation: "No," she said.
            row = next(_rows([last_line], header.separator, quoted=False))
            if header.separator != "\t" or rows.line_num != start or len(row) != width:
                yield number, "", _quoting_problem(error, rows.line_num - start), row
                continue
        # In a table of one column, only a blank line is an empty row: an empty cell is "".
        if (
            not row
            or (width > 1 and not any(map(str.strip, row)))
            or (is_fenced and row == [_FENCE])
        ):
            yield number, None, None, row
        elif len(row) <= (column or 0) or any(row[width:]):
            yield number, "", f"the header has {width:,} cells, and this row has {len(row):,}", row
        elif column is None:
            filled = {key: cell for key, cell in zip(keys, row, strict=False) if cell}
            yield number, json.dumps(filled, ensure_ascii=False), None, row
        else:
            yield number, row[column], None, row


def _quoting_problem(error: csv.Error, more_lines: int) -> str:
    """It says how far the row reaches, since skipping it loses all of that."""
    problem = "a quoted cell is never closed"
    if "expected after" in str(error):
        problem = 'a quote inside a quoted cell is not written as ""'
    return f"{problem}, in a row of {more_lines + 1:,} lines" if more_lines else problem
