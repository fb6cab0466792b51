"""Keeps the text whose cuts are shown: all of a short input, and the start of a long one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tokcli.engine.documents.sources import Source
from tokcli.engine.metrics.aligned import AlignedText
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment, shared_cut
from tokcli.tools.compare.result import AlignedDocument

# Up to this much input in all is shown whole.
MAX_ALIGNED_BYTES = 600
MAX_ALIGNED_DOCUMENTS = 8
# Of more, the first few inputs share this many bytes, in a few documents. Many tokenizers take
# more lines, and so get half.
_EXCERPT_BYTES, _EXCERPT_INPUTS, _EXCERPT_DOCUMENTS = 240, 4, 3
_ENCODED_BYTES = 4096  # of a long document, to find the tokens of its start


@dataclass
class _Document:
    location: str
    fragments: list[bytes]
    open_end: bool


class Excerpts:
    """Takes the segments in order. With `keeps_all`, no input is too long."""

    def __init__(self, bound_tokenizers: Sequence[BoundTokenizer], keeps_all: bool) -> None:
        self._bound_tokenizers, self._keeps_all = bound_tokenizers, keeps_all
        self._by_source: dict[Source, list[_Document]] = {}
        self._bytes = self._count = 0

    @property
    def is_complete(self) -> bool:
        is_short = self._bytes <= MAX_ALIGNED_BYTES and self._count <= MAX_ALIGNED_DOCUMENTS
        return is_short or self._keeps_all

    def add(self, segment: EncodedSegment) -> None:
        self._bytes += segment.stats[0].bytes
        source, block = segment.source, segment.block
        is_wanted = source in self._by_source or len(self._by_source) < _EXCERPT_INPUTS
        for index in segment.indexes:
            text = block.text(index)
            open_end = segment.open_end and index == segment.indexes[-1]
            if segment.open_start and index == segment.indexes[0]:
                if self._keeps_all and (documents := self._by_source.get(source)):
                    documents[-1].fragments.append(text)
                    documents[-1].open_end = open_end
            elif text:
                self._count += 1
                has_room = is_wanted and len(self._by_source.get(source, ())) < _EXCERPT_DOCUMENTS
                if not (self.is_complete or has_room):
                    break
                document = _Document(str(block.location(index)), [text], open_end)
                self._by_source.setdefault(source, []).append(document)

    def align(self) -> tuple[AlignedDocument, ...]:
        groups = list(self._by_source.values())
        if self.is_complete:
            return tuple(self._whole(document) for group in groups for document in group)
        groups = groups[:_EXCERPT_INPUTS]
        return tuple(one for group in groups for one in self._starts(group, len(groups)))

    def _whole(self, document: _Document) -> AlignedDocument:
        data = b"".join(document.fragments)
        aligned = tuple(AlignedText.of(bound, data) for bound in self._bound_tokenizers)
        return AlignedDocument(document.location, aligned)

    def _starts(self, documents: list[_Document], inputs: int) -> Iterator[AlignedDocument]:
        """One input's first documents, as far as its share of the room goes."""
        size = _EXCERPT_BYTES if len(self._bound_tokenizers) <= 3 else _EXCERPT_BYTES // 2
        room = share = max(size // inputs, _EXCERPT_BYTES // _EXCERPT_INPUTS)
        for document in documents[:_EXCERPT_DOCUMENTS]:
            size = len(document.fragments[0])
            yield self._whole(document) if size <= room else self._start(document, room)
            room -= size
            if room < share // 2:
                return

    def _start(self, document: _Document, size: int) -> AlignedDocument:
        """About `size` bytes, with the tokens that they have in the whole document."""
        data, open_end = document.fragments[0], document.open_end
        if len(data) > _ENCODED_BYTES:
            cut = shared_cut(self._bound_tokenizers, memoryview(data)[:_ENCODED_BYTES])
            if cut > size:
                data, open_end = data[:cut], True
        aligned_texts = [
            AlignedText.of(bound, data, wanted=range(_ENCODED_BYTES), open_end=open_end)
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
