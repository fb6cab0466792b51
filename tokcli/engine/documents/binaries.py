"""Tells by its first bytes that a file is not text, and what it is instead."""

from __future__ import annotations

import codecs

from tokcli.engine.documents.sources import BadInput, Source
from tokcli.engine.errors import Message, Option

SNIFF_BYTES = 8000  # git's rule: a file is binary if this much of its start holds a zero byte

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_PDF = (b"%PDF-1.", b"%PDF-2.")
_SIGNATURES = {
    "parquet": (b"PAR1",),
    "arrow": (b"ARROW1", b"\xff\xff\xff\xff"),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
    "archive": (b"PK\x03\x04", b"PK\x05\x06", b"7z\xbc\xaf", b"Rar!\x1a"),
    "compressed": (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh9", b"\x04\x22\x4d\x18"),
    "document": (b"\xd0\xcf\x11\xe0",),
    "picture": (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\0", b"MM\0*", b"\0\0\1\0"),
    "media": (b"ID3", b"OggS", b"fLaC", b"RIFF", b"\x1a\x45\xdf\xa3"),
    "program": (b"\x7fELF", b"MZ\x90", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm"),
    "binary": (b"\x93NUMPY",),
    "database": (b"SQLite format 3",),
}
_ANY_SIGNATURE = (_LFS_POINTER, *_PDF, *(mark for marks in _SIGNATURES.values() for mark in marks))
# Office files are zip or OLE containers, which their names tell apart.
_OFFICE = {
    **dict.fromkeys((".doc", ".docx", ".odt", ".ppt", ".pptx", ".odp", ".epub"), "document"),
    **dict.fromkeys((".xls", ".xlsx", ".xlsm", ".ods"), "spreadsheet"),
}
_UNICODE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
DESCRIPTIONS = {
    "archive": "an archive",
    "arrow": "an Arrow file",
    "binary": "a binary file",
    "compressed": "a compressed file",
    "database": "an SQLite database",
    "document": "an office document",
    "lfs-pointer": "a Git LFS pointer",
    "media": "a sound or video file",
    "parquet": "a Parquet file",
    "pdf": "a PDF",
    "picture": "a picture",
    "program": "a compiled program",
    "spreadsheet": "a spreadsheet",
    "zeros": "full of zero bytes",
    **dict.fromkeys(_UNICODE, "UTF-16"),
    "utf-32": "UTF-32",
}
_EXPORTS = {
    "archive": "Unpack it",
    "compressed": "Decompress it",
    "database": "Export it as CSV",
    "document": "Save it as text",
    "pdf": "Extract its text, as with pdftotext",
    "spreadsheet": "Save it as CSV",
}


def binary_kind(start: bytes, extension: str = "") -> str | None:
    """A key of `DESCRIPTIONS`, or None for what may be text. A stray zero byte is still text."""
    start = start[:SNIFF_BYTES]
    if 0 not in start and not start.startswith(_ANY_SIGNATURE):
        return None
    if start.startswith(_LFS_POINTER):
        return "lfs-pointer" if b"\noid " in start[:200] else None
    if start.startswith(_PDF):
        return "pdf"
    is_utf8 = _is_utf8(start)
    if is_utf8 and 0 not in start:
        return None  # it only begins with the letters of a signature
    if start[8:12] == b"WEBP":
        return "picture"
    if start[4:8] == b"ftyp":
        return "picture" if start[8:12] in (b"avif", b"heic") else "media"
    if start[257:262] == b"ustar":
        return "archive"
    for kind, marks in _SIGNATURES.items():
        if start.startswith(marks):
            return _OFFICE.get(extension, kind) if kind in ("archive", "document") else kind
    if byte_order := _unmarked_utf16(start):
        return byte_order
    if not is_utf8:
        return "binary"
    return "zeros" if len(start) >= 8 and 2 * start.count(0) >= len(start) else None


def is_other_charset(kind: str | None) -> bool:
    """Whether a kind could be text in a character set that the user has named."""
    return kind in (*_UNICODE, "zeros", "binary")


def not_text(source: Source, kind: str, or_raw: str) -> BadInput:
    """The error for reading a source of this kind. `or_raw` ends the advice to skip it."""
    what = f"{source.name} is {DESCRIPTIONS[kind]}"
    if kind == "lfs-pointer":
        return BadInput(f"{what}, not the file itself. Fetch that with `git lfs pull`.")
    if kind in _UNICODE:
        return BadInput(Message("{}, not UTF-8. Add {}.", what, Option("charset", kind)))
    skip = Option("skip_bad", True)
    if kind in _EXPORTS:
        return BadInput(
            Message("{}, not text.\n{}, or skip it with {}.", what, _EXPORTS[kind], skip)
        )
    return BadInput(Message("{}, not text.\nSkip it with {}{}.", what, skip, or_raw))


def _is_utf8(start: bytes) -> bool:
    try:
        codecs.utf_8_decode(start, "strict", False)  # the last character may be cut off
    except UnicodeDecodeError:
        return False
    return True


def _unmarked_utf16(start: bytes) -> str | None:
    """In UTF-16, the zero bytes are the high halves of ASCII characters, and so all on one side."""
    if len(start) < 4:
        return None
    for name, high, low in (
        ("utf-16-le", start[1::2], start[::2]),
        ("utf-16-be", start[::2], start[1::2]),
    ):
        # The alphabets lie below U+2000, so their high halves are control characters.
        if high.count(0) > 8 * low.count(0) and sum(byte < 0x20 for byte in high) > 0.8 * len(high):
            return name if _is_writing(start[: len(start) & ~1].decode(name, "replace")) else None
    return None


def _is_writing(text: str) -> bool:
    """An array of small 16-bit numbers has zeros on one side too, but no words."""
    gaps = sum(map(text.count, " \t\r\n"))
    unprintable = sum(not letter.isprintable() and letter not in "\t\r\n" for letter in text)
    return 50 * unprintable <= len(text) <= 60 * (gaps + 1)
