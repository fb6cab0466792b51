"""Readers that turn one packaged file into plain texts, with blank lines between paragraphs."""

import gzip
import html
import re
import struct
import tarfile
from collections.abc import Iterator
from pathlib import Path

_INVISIBLE = re.compile(r"<(head|script|style)\b.*?</\1>|<!--.*?-->", re.S | re.I)
_PREFORMATTED = re.compile(r"(<pre\b.*?</pre>)", re.S | re.I)
_BLOCK_TAG = re.compile(r"</?(?:p|div|h[1-6]|li|d[dt]|t[dhr]|br|table|[uod]l)\b[^>]*>", re.I)
_TAG = re.compile(r"<[^>]*>")
# Not \s: no-break and ideographic spaces belong to the text.
_LAYOUT_SPACE = re.compile(r"[ \t\r\n]+")
_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_KERNEL_CORE = re.compile(r"[^/]+/(?:block|crypto|fs|kernel|lib|mm|net)/.*\.[ch]")
_NETWORK_DRIVERS = re.compile(r"[^/]+/drivers/net/.*\.[ch]")


def plain(path: Path) -> Iterator[str]:
    yield _valid_text(path.read_bytes())


def web_page(path: Path) -> Iterator[str]:
    """The visible text of an HTML page. Only preformatted blocks keep their layout."""
    page = _INVISIBLE.sub("", _valid_text(path.read_bytes()))
    paragraphs = []
    for index, part in enumerate(_PREFORMATTED.split(page)):
        if index % 2:
            paragraphs.append(_TAG.sub("", part))
        else:
            blocks = (_TAG.sub("", block) for block in _BLOCK_TAG.split(part))
            paragraphs += (_LAYOUT_SPACE.sub(" ", block).strip() for block in blocks)
    yield html.unescape("\n\n".join(filter(None, paragraphs)))


def dictionary(path: Path) -> Iterator[str]:
    yield _valid_text(gzip.decompress(path.read_bytes()))


def fortunes(path: Path) -> Iterator[str]:
    if path.suffix != ".dat":  # the binary index beside each file of sayings
        yield _TERMINAL_COLOUR.sub("", _valid_text(path.read_bytes())).replace("\n%\n", "\n\n")


def translations(path: Path) -> Iterator[str]:
    """The translated messages of a gettext catalogue, less its header entry."""
    catalogue = path.read_bytes()
    order = "<" if catalogue.startswith(b"\xde\x12\x04\x95") else ">"
    count, _, table = struct.unpack_from(f"{order}3I", catalogue, 8)
    entries = struct.iter_unpack(f"{order}2I", catalogue[table + 8 : table + 8 * count])
    messages = b"\n\n".join(catalogue[start : start + length] for length, start in entries)
    # NUL parts plural forms, and a tilde marks a menu's shortcut key.
    yield _valid_text(messages.replace(b"\0", b"\n").replace(b"~", b""))


def kernel_core(path: Path) -> Iterator[str]:
    """The kernel's core C files. Drivers are left out: they are mostly generated tables."""
    return _archived(path, _KERNEL_CORE)


def network_drivers(path: Path) -> Iterator[str]:
    return _archived(path, _NETWORK_DRIVERS)


def _archived(path: Path, names: re.Pattern[str]) -> Iterator[str]:
    with tarfile.open(path, "r|xz") as archive:
        for member in archive:
            wanted = member.isfile() and names.fullmatch(member.name)
            if wanted and (source := archive.extractfile(member)):
                yield _valid_text(source.read())


def _valid_text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="ignore").replace("\r\n", "\n").replace("\0", "")
