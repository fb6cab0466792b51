"""What an argument names: a file, a pipe, a URL, a folder, or an archive of some kind."""

from __future__ import annotations

import os

from tokcli.engine.documents.sources import BadInput, Source, local_source
from tokcli.engine.documents.streams import compression_of, first_bytes, peek
from tokcli.engine.documents.urls import Url, location
from tokcli.engine.errors import Option, OptionError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.documents.options import InputOptions

_TAR_HEADER = 512
# Office documents, e-books and Java's archives are zip files that start with one of these members.
_DOCUMENT_MEMBERS = tuple(
    b"[Content_Types] _rels/ docProps/ word/ xl/ ppt/ mimetype META-INF/".split()
)


def named_source(path: str, inputs: InputOptions) -> Source:
    """The file or pipe that an argument names. Unless it is raw, its content shows compression."""
    path = location(path)
    if isinstance(path, Url):
        source = at_url(path, inputs)
        if not isinstance(source, Source):
            raise BadInput(f"{path} cannot be read: Is a directory.")
        source = source.copy()
    else:
        source = local_source(path)
    if inputs.raw:
        return source
    if source.store or source.is_pipe:
        source.may_be_compressed = True
    else:
        start = first_bytes(path, _TAR_HEADER) or b""
        source.compression = compression_of(start) or source.compression
    return source


def at_url(url: Url, inputs: InputOptions) -> Source | dict[str, Source]:
    """The file at `url`, or the files of a folder or a glob by their relative paths."""
    if inputs.offline and not url.startswith("file://"):
        raise OptionError(
            "{} is a URL, and {} was given. Drop it, or download the input first.",
            str(url),
            Option("offline", True),
        )
    from tokcli.engine.documents.remote import find

    return find(url)


def is_folder(place: str | Source, inputs: InputOptions) -> bool:
    """Whether `list_folder` can list this argument, or this file of another folder.

    That is so for a folder, for a folder or a glob at a URL, and for an archive unless it is raw.
    """
    if isinstance(place, Source):
        return not inputs.raw and archive_kind(place) is not None
    if isinstance(place, Url):
        if not isinstance(at_url(place, inputs), Source):
            return True
    elif place != "-" and os.path.isdir(place):
        return True
    return not inputs.raw and _names_archive(place, inputs)


def _names_archive(path: str, inputs: InputOptions) -> bool:
    """Whether an argument that is no folder is an archive. A terminal is not waited for."""
    if path == "-":
        if os.isatty(0):
            return False
    elif os.path.isfile(path):
        start = first_bytes(path, _TAR_HEADER) or b""
        if b"\0" not in start and not compression_of(start):  # the usual case, kept short
            return False
    elif not (isinstance(path, Url) or os.path.exists(path)):
        return False
    return archive_kind(named_source(path, inputs)) is not None


def archive_kind(source: Source) -> str | None:
    """Which archive the source is, if any: "tar" or "zip"."""
    try:
        start = peek(source, _TAR_HEADER)
        if b"\0" not in start:
            return None
        start = peek(source, _TAR_HEADER, wait=True)
    except BadInput:
        return None  # reading it reports the cause, in its turn
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        is_document = source.extension or start[30:].startswith(_DOCUMENT_MEMBERS)
        return "zip" if source.extension == ".zip" or not is_document else None
    has_signature = start[257:265] in (b"ustar\x0000", b"ustar  \0")
    return "tar" if has_signature or source.extension in (".tar", ".tgz") else None
