"""The origin of each character of a text: the template, the tools or a message.

An origin is one character, and a text's origins are a string of the same length, so that slicing
and joining them costs no more than the text does. With "Hi" as the first message,

    "<|user|>Hi"    has the origins    "\\0" * 8 + "\\2\\2"
"""

import re

TEMPLATE, TOOLS = "\0", "\1"
_FIRST_MESSAGE = 2


def of_message(index: int) -> str:
    return chr(_FIRST_MESSAGE + index)


def runs(origins: str) -> list[tuple[str, int, int]]:
    """Each run of one origin that is not the template, with its start and end."""
    return [(run[1], *run.span()) for run in re.finditer(r"([^\0])\1*+", origins)]
