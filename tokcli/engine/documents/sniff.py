"""Tells records from prose and code, by the start of a text.

Ordinary text is turned away by looking at its bytes. Only then is a parser imported.
"""

from __future__ import annotations

import codecs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterator

_LEADING = b" \t\r\n" + codecs.BOM_UTF8
_SAMPLE_RECORDS = 20
_HEADER_LINES = 8  # a table whose name says nothing has its header among these
_MAX_TITLES = 3
_MAX_DEPTH = 8


class Records:
    """A format, and the fields that were seen in the first records."""

    def __init__(self, format: str, fields: Collection[str] = ()) -> None:
        self.format = format
        self.fields = fields


def may_be_records(start: bytes, field: str | None) -> bool:
    """False for nearly all prose and code, at the cost of a few microseconds."""
    start = start[:1024].lstrip(_LEADING)
    if start.startswith((b"{", b"[", b"sep=")):
        return True
    name = (field or "text").encode()
    lines = start.splitlines()[:_HEADER_LINES]
    titles = 0
    for line in lines:
        if not (cells := line.strip(b',;\t\r "')):
            continue
        if titles > _MAX_TITLES and not start.startswith(b'"'):  # a quoted one may span lines
            break
        titles += 1
        if cells == name:
            return True
        # A header has a separator between its names, with no space after it, and is no sentence.
        has_separator = 0x2C in cells or 0x09 in cells or 0x3B in cells  # , tab ;
        if not has_separator or cells.endswith(b".") or b", " in cells or b"; " in cells:
            continue
        if _may_be_header(line, lines, name):
            return True
    return False


def _may_be_header(line: bytes, lines: list[bytes], name: bytes) -> bool:
    """No indent or operator, and either the field's name, or few spaces and rows as wide below."""
    cells = line.strip(b',;\t\r "')
    if line.startswith(b" ") or cells.translate(None, b"{}<>=!") != cells:
        return False
    if name.lower() in cells.lower():
        return True
    separators = len(cells) - len(cells.translate(None, b",;\t"))
    if cells.count(b" ") > 2 * separators + 2:
        return False
    below = [row for row in lines[lines.index(line) + 1 :] if row.strip(b",;\t ")]
    del below[-1:]  # it may be cut off
    if b'"' in b"".join([line, *below[:1]]):
        return True  # a separator or a line end may lie inside quotes
    rows = below[:1] if b'"' in b"".join(below) else below
    widths = {separator: line.count(separator) for separator in b",;\t" if separator in line}
    return any(all(row.count(one) >= width for row in rows) for one, width in widths.items())


def sniff(
    start: bytes, field: str | None, hint: str | None, *, is_whole: bool, is_declared: bool
) -> Records | None:
    """The records that begin with `start`, or None.

    Args:
        start: The text's first bytes, or all of them if `is_whole`.
        field: The field that is wanted, if any.
        hint: The format that the file's name suggests.
        is_declared: The text is known to be records, and only their format is open.

    Raises:
        EOFError: More of the text is needed.
    """
    start = start.removeprefix(codecs.BOM_UTF8)
    text = start.lstrip(_LEADING)
    if not text and not is_whole:
        raise EOFError
    found = None
    if text.startswith(b"{"):
        found = _json_lines(text, field, is_whole, is_declared and hint not in ("csv", "tsv"))
    elif text.startswith(b"[") and not (field or "")[:1].isdigit():  # a number indexes each line
        found = _json_array(text, is_whole, is_declared or hint == "json")
    if found or (hint in ("json", "jsonl") and text.startswith((b"{", b"["))):
        return found
    if hint in ("csv", "tsv") or (is_declared and not text.startswith((b"{", b"["))):
        return _named_table(start, field, is_whole, is_sure=hint in ("csv", "tsv"))
    return _unnamed_table(start, field, is_whole) if may_be_records(start, field) else None


def _whole_lines(start: bytes, is_whole: bool) -> list[bytes]:
    lines = start.splitlines(keepends=True)
    return lines if is_whole or start.endswith(b"\n") else lines[:-1]


def _json_lines(
    text: bytes, field: str | None, is_whole: bool, is_declared: bool
) -> Records | None:
    """At least two lines start an object, and most lines are one."""
    if is_declared and (field is None or b'"%s"' % field.rpartition(".")[2].encode() in text):
        return Records("jsonl")
    lines = [line.strip(_LEADING) for line in _whole_lines(text, is_whole) if line.strip()]
    lines = lines[:_SAMPLE_RECORDS]
    if len(lines) < (1 if is_declared else 2) and not is_whole:
        raise EOFError
    openings = sum(line.startswith(b'{"') or line.startswith(b'{ "') for line in lines)
    if not is_declared and (openings < 2 or 2 * openings <= len(lines)):
        return None
    import json

    objects = []
    for line in lines:
        try:
            objects.append(json.loads(line.decode(errors="replace")))
        except (ValueError, RecursionError):
            continue
    if not is_declared and 2 * len(objects) < len(lines):
        return None
    return Records("jsonl", _fields(objects))


def _json_array(text: bytes, is_whole: bool, is_expected: bool) -> Records | None:
    """One array, whose first item is an object. Unless it is expected, all of it must be JSON."""
    inside = text[1:].lstrip()
    if not inside and not is_whole:
        raise EOFError
    if not inside.startswith((b"{", b"]") if is_expected else b"{"):
        return None
    from tokcli.engine.documents.records.json_array import JsonArray

    items: list[str] = []
    try:
        items.extend(JsonArray([text]))
    except (EOFError, ValueError) as error:
        # The end of a sample may fall inside a number or a word such as `null`.
        is_cut = isinstance(error, EOFError) or not is_whole
        if not items and not is_whole:
            raise EOFError from None
        if not items or not (is_cut or is_expected) or "follows its end" in str(error):
            return None
    import json

    sample = [item.encode("latin-1").decode(errors="replace") for item in items[:_SAMPLE_RECORDS]]
    return Records("json", _fields([json.loads(item, parse_int=str) for item in sample]))


def _fields(records: list[object]) -> Collection[str]:
    """The dotted paths of the records' values, each once."""

    def paths(value: object, above: tuple[str, ...]) -> Iterator[str]:
        if isinstance(value, dict) and len(above) < _MAX_DEPTH:
            for key, below in value.items():
                yield from paths(below, (*above, key))
        elif above:
            yield ".".join(above).encode(errors="replace").decode()

    return dict.fromkeys(path for record in records for path in paths(record, ()))


def _named_table(start: bytes, field: str | None, is_whole: bool, is_sure: bool) -> Records | None:
    """A header with the field is enough, and so is any header in a file named as a table."""
    from tokcli.engine.documents.records.csv_table import MAX_TITLE_LINES, find_header
    from tokcli.engine.documents.records.fields import matching_fields

    lines = _whole_lines(start, is_whole)
    header = find_header(lines, field)
    has_field = header is not None and bool(matching_fields(field, header.names))
    if not has_field and not is_whole and len(lines) < MAX_TITLE_LINES:
        raise EOFError
    if header and (has_field or is_sure):
        return Records("tsv" if header.separator == "\t" else "csv", header.names)
    return _unnamed_table(start, field, is_whole)


def _unnamed_table(start: bytes, field: str | None, is_whole: bool) -> Records | None:
    """A header of plain names, above rows that have as many cells."""
    from tokcli.engine.documents.records.csv_table import find_header
    from tokcli.engine.documents.records.fields import matching_fields

    lines = _whole_lines(start, is_whole)
    header = find_header(lines[:_HEADER_LINES], field or "text")
    if header is None or len(header.titles) > _MAX_TITLES or not all(map(_is_name, header.names)):
        return None
    names = header.names
    has_field = bool(matching_fields(field or "text", names))
    rows = header.rows_below(lines)
    if not is_whole:
        del rows[-1:]  # it may be cut off inside quotes
        if has_field and len(rows) < 2 + len(header.titles):
            raise EOFError
    if len(names) == 1:
        # A list of words may start with the word "text". Only quoted cells show it to be a table.
        is_table = has_field and not header.titles and _is_one_quoted_column(lines, len(rows))
    else:
        even = [row for row in rows if len(row) == len(names)]
        filled = sum(len(row) - row.count("") > 1 for row in even)
        if has_field:
            is_table = len(even) >= 0.8 * len(rows) and 2 * filled >= len(rows) > len(header.titles)
        else:
            is_table = filled == len(rows) > 1 and all(map(_is_label, names))
    return Records("tsv" if header.separator == "\t" else "csv", names) if is_table else None


def _is_one_quoted_column(lines: list[bytes], count: int) -> bool:
    """Some cell is quoted, and no comma lies outside quotes, in the first `count` rows."""
    from tokcli.engine.documents.records.csv_table import Header

    rows = Header(",", [], 1, []).rows_below(lines)[:count]
    return all(len(row) == 1 for row in rows) and any(set(row[0]) & set(",\n") for row in rows)


def _is_label(cell: str) -> bool:
    """A column's name is short, and no number."""
    return not cell[:1].isdigit() and len(cell) <= 64 and cell.count(" ") <= 4


def _is_name(cell: str) -> bool:
    """Prose has a space after a comma. Code has operators, quotes and open brackets."""
    return (
        not cell.startswith(" ")
        and cell.count("(") == cell.count(")")
        and cell.count("[") == cell.count("]")
        and not set(cell) & set('{}<>="!。，')
    )
