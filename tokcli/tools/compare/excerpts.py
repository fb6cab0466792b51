"""Keeps the text whose cuts are shown: all of a short input, and the start of a long one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.metrics.aligned import AlignedText
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment, shared_cut
from tokcli.tools.compare.result import AlignedDocument, Excerpt

_BYTES_AFTER = 4096  # of a long document, encoded to find the tokens that its start has in it


class Room(NamedTuple):
    """How much text a report has room for."""

    whole_bytes: int  # up to this much input in all is shown whole
    whole_documents: int
    # Of more, the first few inputs share this many bytes, in a few documents of each. Many
    # tokenizers take more lines, and so get half.
    bytes: int
    inputs: int
    documents: int


MAX_LISTED_TOKENS = 500_000  # drawing as many takes about a minute, and over a gigabyte
SCREEN = Room(whole_bytes=600, whole_documents=8, bytes=240, inputs=4, documents=3)
PAGE = Room(whole_bytes=12_000, whole_documents=100, bytes=8_000, inputs=32, documents=50)


@dataclass
class _Document:
    location: str
    fragments: list[bytes]
    open_end: bool


class Excerpts:
    """Takes the segments in order. With `keeps_all`, all that can be listed is kept."""

    def __init__(
        self, bound_tokenizers: Sequence[BoundTokenizer], room: Room, keeps_all: bool
    ) -> None:
        self._bound_tokenizers, self._room, self._keeps_all = bound_tokenizers, room, keeps_all
        self._by_source: dict[Source, list[_Document]] = {}
        self._bytes = self._count = self._tokens = 0

    @property
    def is_complete(self) -> bool:
        room = self._room
        is_short = self._bytes <= room.whole_bytes and self._count <= room.whole_documents
        return is_short or self._keeps_all

    def add(self, segment: EncodedSegment) -> None:
        self._bytes += segment.stats[0].bytes
        self._tokens += sum(stats.tokens for stats in segment.stats)
        if self._keeps_all and self._tokens > MAX_LISTED_TOKENS:
            raise OptionError(
                "{} shows at most {} tokens, of all tokenizers together, and the input has more.\n"
                "Drop it, or give a part of the input.",
                Option("all", True),
                f"{MAX_LISTED_TOKENS:,}",
            )
        source, block = segment.source, segment.block
        is_wanted = source in self._by_source or len(self._by_source) < self._room.inputs
        for index in segment.indexes:
            text = block.text(index)
            open_end = segment.open_end and index == segment.indexes[-1]
            if segment.open_start and index == segment.indexes[0]:
                if self.is_complete and (documents := self._by_source.get(source)):
                    documents[-1].fragments.append(text)
                    documents[-1].open_end = open_end
            elif text:
                self._count += 1
                has_room = is_wanted and len(self._by_source.get(source, ())) < self._room.documents
                if not (self.is_complete or has_room):
                    break
                document = _Document(str(block.location(index)), [text], open_end)
                self._by_source.setdefault(source, []).append(document)

    def align(self) -> Excerpt:
        groups = list(self._by_source.values())
        if self.is_complete:
            return Excerpt(tuple(self._whole(one) for group in groups for one in group), True)
        groups = groups[: self._room.inputs]
        starts = (one for group in groups for one in self._starts(group, len(groups)))
        return Excerpt(tuple(starts), False)

    def _whole(self, document: _Document) -> AlignedDocument:
        data = b"".join(document.fragments)
        aligned = tuple(
            AlignedText.of(bound, data, open_end=document.open_end)
            for bound in self._bound_tokenizers
        )
        return AlignedDocument(document.location, aligned)

    def _starts(self, documents: list[_Document], inputs: int) -> Iterator[AlignedDocument]:
        """One input's first documents, as far as its share of the room goes."""
        size = self._room.bytes if len(self._bound_tokenizers) <= 3 else self._room.bytes // 2
        room = share = max(size // inputs, self._room.bytes // self._room.inputs)
        for document in documents[: self._room.documents]:
            size = sum(map(len, document.fragments))
            yield self._whole(document) if size <= room else self._start(document, room)
            room -= size
            if room < min(share, SCREEN.bytes) // 2:
                return

    def _start(self, document: _Document, size: int) -> AlignedDocument:
        """About `size` bytes, with the tokens that they have in the whole document."""
        data, open_end = b"".join(document.fragments), document.open_end
        encoded = size + _BYTES_AFTER
        if len(data) > encoded:
            cut = shared_cut(self._bound_tokenizers, memoryview(data)[:encoded])
            if cut > size:
                data, open_end = data[:cut], True
        aligned_texts = [
            AlignedText.of(bound, data, wanted=range(encoded), open_end=open_end)
            for bound in self._bound_tokenizers
        ]
        end = _shared_end(aligned_texts, len(data[:size].decode(errors="replace")))
        return AlignedDocument(document.location, tuple(_before(end, one) for one in aligned_texts))


def _shared_end(aligned_texts: Sequence[AlignedText], limit: int) -> int:
    """A late offset up to `limit` where every tokenizer cuts, if possible at a word's end."""
    shared = set(range(limit // 2 + 1, limit + 1)).intersection(
        *({group.start for group in aligned.token_groups()} for aligned in aligned_texts)
    )
    text = aligned_texts[0].text
    return max(shared, key=lambda at: (text[at : at + 1].isspace(), at), default=limit)


def _before(end: int, aligned: AlignedText) -> AlignedText:
    groups = [group for group in aligned.token_groups() if group.start < end]
    tokens = tuple(token for group in groups for token in group.tokens)
    return replace(aligned, text=aligned.text[:end], tokens=tokens, open_end=True)
