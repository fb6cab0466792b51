"""Streams blocks of IDs through a tokenizer's decoder."""

from __future__ import annotations

from itertools import groupby

from tokcli.engine.documents.byte_reader import ByteReader
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.sources import BadInput
from tokcli.engine.errors import Message, NoLongerRead, TokcliError
from tokcli.engine.ids.readers import read_ids
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.readings import Readings
from tokcli.engine.util.buffers import reuse_buffers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tokcli.engine.documents.sources import Source
    from tokcli.engine.ids.binary import IdBlock
    from tokcli.engine.runtime.base import BaseTokenizer


def decode_blocks(
    tokenizer: BaseTokenizer,
    blocks: Iterable[IdBlock],
    *,
    ending: bytes = b"",
    skip_special: bool = False,
) -> Iterator[bytes]:
    """The text of each block, with `ending` after each document. An error names the document."""
    stream = tokenizer.stream_decoder(skip_special=skip_special)
    can_batch, document = stream.only_joins, 1
    for ids, ends in blocks:
        texts: list[bytes] = []
        start = 0
        try:
            for end in ends:
                texts += stream.feed(ids[4 * start : 4 * end]), stream.finish(), ending
                start, document = end, document + 1
                # The first document may have begun in an earlier block. The others are whole, so
                # one native call can decode them all.
                if can_batch and isinstance(ends, memoryview):
                    try:
                        rest = tokenizer.engine.gather_documents(ids, ends, ending, skip_special)
                    except TokcliError:
                        can_batch = False  # go one at a time, to find the bad document
                    else:
                        texts.append(rest)
                        start, document = ends[-1], document + len(ends) - 1
                        break
            texts.append(stream.feed(ids[4 * start :]))
        except TokcliError as error:
            if document == 1:
                raise
            raise TokcliError(Message("document {}: {}", document, error)) from error
        yield b"".join(filter(None, texts))
    if held_back := stream.finish():  # the blocks stop inside a document, as one shard may
        yield held_back


def decode_source(
    tokenizer: BaseTokenizer | Readings,
    source: Source,
    format: str = "ids",
    *,
    charset: str | None = None,
    ending: bytes = b"",
    skip_special: bool = False,
    observer: Observer = SILENT,
    block_size: int = BLOCK_SIZE,
) -> Iterator[bytes]:
    """`decode_blocks` for a file of IDs in `format`. An error names the file."""
    reuse_buffers()
    reader = ByteReader(source, block_size)
    if format in ("ids", "json"):
        chunks = reader.text(InputOptions(charset=charset, newlines="lf"))
    else:
        chunks = reader.exact()
    readings = Readings.of(tokenizer, observer)

    def accepts(fingerprint: str) -> bool:
        return readings.bearing(fingerprint, source.name) is not None

    try:
        blocks = read_ids(chunks, format, readings.fingerprint, accepts)
        for other, run in groupby(blocks, lambda block: getattr(block, "fingerprint", None)):
            chosen = (other and readings.bearing(other, source.name)) or readings.today()
            for text in decode_blocks(chosen, run, ending=ending, skip_special=skip_special):
                observer.advance(reader.progress())
                yield text
    except (BadInput, NoLongerRead):
        raise
    except TokcliError as error:
        raise TokcliError(Message("{}: {}", source.name, error)) from error
