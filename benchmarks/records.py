"""A text file in the other forms that corpora come in."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

DOCUMENT_CHARACTERS = 4000  # about a web page
_ROW_GROUP = 1000


def as_json_lines(text: Path, path: Path) -> Path:
    with path.open("w", encoding="utf-8") as output:
        for record in _records(text):
            print(json.dumps(record, ensure_ascii=False), file=output)
    return path


def as_parquet(text: Path, path: Path) -> Path:
    """With pyarrow's default compression, which is Snappy."""
    import pyarrow.parquet

    table = pyarrow.Table.from_pylist(list(_records(text)))
    pyarrow.parquet.write_table(table, path, row_group_size=_ROW_GROUP)
    return path


def as_zst(text: Path, path: Path) -> Path:
    import pyarrow

    with pyarrow.CompressedOutputStream(str(path), "zstd") as output:
        output.write(text.read_bytes())
    return path


def as_json_lines_zst(text: Path, path: Path) -> Path:
    return as_zst(as_json_lines(text, path.with_suffix("")), path)


def _records(text: Path) -> Iterator[dict[str, str]]:
    with text.open(encoding="utf-8", newline="") as source:
        for number, document in enumerate(iter(partial(source.read, DOCUMENT_CHARACTERS), "")):
            yield {"id": str(number), "text": document}
