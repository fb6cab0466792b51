"""Streams the IDs of a source through a tokenizer's decoder."""

from __future__ import annotations

from tokcli.engine.documents.byte_reader import BadInput, ByteReader, reuse_buffers
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.errors import TokcliError
from tokcli.engine.ids.readers import read_ids
from tokcli.engine.observer import SILENT, Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from tokcli.engine.documents.sources import Source
    from tokcli.engine.tokenizer import Tokenizer


def decode_source(
    tokenizer: Tokenizer,
    source: Source,
    format: str = "ids",
    *,
    charset: str | None = None,
    ending: bytes = b"",
    skip_special: bool = False,
    observer: Observer = SILENT,
    block_size: int = BLOCK_SIZE,
) -> Iterator[bytes]:
    """The text, a stretch at a time, with `ending` after each document."""
    reuse_buffers()
    chunks = ByteReader(source, block_size)
    is_text = format in ("ids", "json")
    data = chunks.text(InputOptions(charset=charset, newlines="lf")) if is_text else chunks.exact()
    decoder = tokenizer.stream_decoder(skip_special=skip_special)
    engine, at_once = tokenizer.engine, decoder.only_joins
    document, reported, decoding = 1, 0, False
    try:
        for ids, ends in read_ids(data, format, tokenizer.fingerprint):
            texts: list[bytes] = []
            start, decoding = 0, True
            for end in ends:
                texts += decoder.feed(ids[4 * start : 4 * end]), decoder.finish(), ending
                start, document = end, document + 1
                if at_once and isinstance(ends, memoryview):
                    try:
                        texts.append(engine.gather_documents(ids, ends, ending, skip_special))
                    except TokcliError:
                        at_once = False  # one at a time, to find the document at fault
                    else:
                        start, document = ends[-1], document + len(ends) - 1
                        break
            texts.append(decoder.feed(ids[4 * start :]))
            observer.advance(chunks.consumed - reported)
            reported, decoding = chunks.consumed, False
            yield b"".join(filter(None, texts))
    except BadInput:
        raise
    except TokcliError as error:
        where = f"document {document}: " if decoding and document > 1 else ""
        raise TokcliError(f"{source.name}: {where}{error}") from error
