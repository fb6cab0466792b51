"""GPT-2's map from bytes to printable characters, in which a space is `Ġ`."""

from codecs import charmap_decode

_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_SHIFTED = [byte for byte in range(256) if byte not in _PRINTABLE]

# In code point order, which is the order of IDs in a trained vocabulary.
BYTE_OF = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + index): byte for index, byte in enumerate(_SHIFTED)
}
_TO_BYTE_LEVEL = "".join(sorted(BYTE_OF, key=BYTE_OF.__getitem__))
_FROM_BYTE_LEVEL = dict.fromkeys(_SHIFTED, 0xFFFD) | {
    ord(char): byte for char, byte in BYTE_OF.items()
}


def to_byte_level(data: bytes) -> str:
    return charmap_decode(data, "strict", _TO_BYTE_LEVEL)[0]


def from_byte_level(token: str) -> bytes | None:
    """Undoes `to_byte_level`. It gives None if a character of `token` stands for no byte."""
    try:
        return token.translate(_FROM_BYTE_LEVEL).encode("latin-1")
    except UnicodeEncodeError:
        return None
