"""Decoded text on a terminal."""

from __future__ import annotations

import codecs

from tokcli.render.common.escapes import without_codes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator


def for_terminal(texts: Iterable[bytes]) -> Iterator[bytes]:
    """Escapes control codes and stray bytes, which a terminal would obey or garble.

    The last line is ended, so that the shell's prompt does not follow the last word.
    """
    last = "\n"
    for text in codecs.iterdecode(texts, "utf-8", "backslashreplace"):
        last = text
        yield without_codes(text.replace("\r\n", "\n"), keep="\n\t").encode()
    if not last.endswith("\n"):
        yield b"\n"
