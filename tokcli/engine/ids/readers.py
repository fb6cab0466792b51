"""Reads the IDs that `encode` writes, and those that people paste."""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.errors import Call, Option, OptionError, TokcliError
from tokcli.engine.util.buffers import u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from tokcli.engine.ids.binary import IdBlock

FORMATS = ("ids", "json", "u16", "u32", "npy")


def read_ids(
    chunks: Iterator[bytes],
    format: str,
    fingerprint: str,
    accepts: Callable[[str], bool] | None = None,
) -> Iterator[IdBlock]:
    """Text may be IDs or JSON, whichever `format` says. The caller adds the source to errors.

    A record may bear `fingerprint`, or another that the caller `accepts`. The blocks of such a
    record have that other as their attribute `fingerprint`.
    """
    if format == "npy":
        from tokcli.engine.ids.read_npy import read_npy

        return read_npy(chunks)
    if format in ("u16", "u32"):
        from tokcli.engine.ids.binary import read_binary

        return read_binary(chunks, 2 if format == "u16" else 4)
    return _with_advice(_read_text(chunks, fingerprint, accepts))


def _with_advice(blocks: Iterator[IdBlock]) -> Iterator[IdBlock]:
    """The native parser knows no options, so the likely remedies are added to its error here."""
    try:
        yield from blocks
    except TokcliError as error:
        start, is_first, _ = str(error).partition(" at position 1 is not an ID")
        if is_first and start.partition(": ")[2].lstrip('"')[:1].isalpha():
            raise OptionError(
                "{}\nThis looks like text or tokens. Give the IDs that {} makes by default.",
                str(error),
                Call("encode"),
            ) from None
        if "this is not a list of IDs" not in str(error):
            raise
        raise OptionError(
            "{}; binary needs {}, u32 or npy, and UTF-16 needs {}.",
            str(error).removesuffix("."),
            Option("format", "u16"),
            Option("charset"),
        ) from None


def _read_text(
    chunks: Iterator[bytes], fingerprint: str, accepts: Callable[[str], bool] | None
) -> Iterator[IdBlock]:
    parser = _native.IdParser()
    started = False
    for chunk in chunks:
        if not started and (start := chunk.lstrip()):
            started = True
            if start.startswith(b"{"):
                from tokcli.engine.ids.read_json import JsonIdReader

                yield from JsonIdReader(fingerprint, accepts).read(start, chunks)
                return
        yield _id_block(parser.feed(chunk))
    yield _id_block(parser.finish())


def _id_block(parsed: tuple[bytes, bytes]) -> IdBlock:
    return parsed[0], u32_view(parsed[1])
