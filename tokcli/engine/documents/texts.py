"""Documents as texts, for the commands that show or cut what they read."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError


def one_text(documents: Documents, max_bytes: int) -> bytes:
    """The only document. Reading stops as soon as there is a second, or over `max_bytes`."""
    text = b""
    for block in documents.blocks(last_character_start):
        text += b"".join(block.texts())
        if documents.count > 1:
            second = block.location(len(block) - 1)
            raise TokcliError(
                f"One text is wanted, and there are more at {second!s:.60}. "
                "Give one file, or put the words in quotes."
            )
        if len(text) > max_bytes:
            raise TokcliError(
                f"{documents.sources[0].name:.60} is over the limit of {max_bytes:,} bytes. "
                "Give a part of it."
            )
    return text


def document_fragments(documents: Documents) -> Iterator[tuple[Location, Iterator[str]]]:
    """Each document as a stream of text, however long it is. The current progress bar advances."""

    def fragments() -> Iterator[tuple[Location, str]]:
        location = None
        for block in documents.blocks(last_character_start):
            for index, data in enumerate(block.texts()):
                if location is None or index or not block.open_start:
                    location = block.location(index)
                yield location, data.decode()
            documents.observer.advance(block.progress)

    for location, group in groupby(fragments(), key=lambda pair: pair[0]):
        yield location, (text for _, text in group)


def last_character_start(data: memoryview) -> int:
    """The last offset at which a cut splits neither a UTF-8 character nor a CRLF."""
    last = max(len(data) - 1, 0)
    start = next((at for at in range(last, max(last - 4, 0), -1) if data[at] & 0xC0 != 0x80), last)
    return start - 1 if start and bytes(data[start - 1 : start + 1]) == b"\r\n" else start
