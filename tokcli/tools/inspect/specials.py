"""Finds text that spells a special token, but was read as ordinary text."""

from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.buffers import as_bytes


def spelled_special(tokenizer: Tokenizer, text: str) -> str | None:
    """The first special token that `allow_special` would find in `text`."""
    data = as_bytes(text)
    allowed = tokenizer.encode(data, allow_special=True)
    if allowed == tokenizer.encode(data):
        return None
    spellings = {id: spelling for spelling, id in tokenizer.special_tokens.items()}
    return next(
        (spellings[id] for id in allowed if id in spellings and spellings[id] in text), None
    )
