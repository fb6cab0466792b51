"""Picks, from an input of any size, the tokens that are listed with their text."""

from dataclasses import replace

from tokcli import _native
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.metrics.aligned import MAX_LISTED_TOKENS, AlignedText
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment

ALL_TOKENS = range(1 << 62)
_MAX_EMPTY_DOCUMENTS = 1_000  # those with no token never use up the wanted range


class TooManyTokens(OptionError):
    """More tokens are wanted than can be listed. Its second line says how else to get them."""


class Excerpt:
    """Keeps every token of an input of up to `max_whole_bytes`, and the `wanted` of a larger one.

    The size is not known in advance, so segments are held until the input ends or is too large.
    Each document counts as one more byte, which bounds a run of empty ones too.
    """

    def __init__(self, bound: BoundTokenizer, wanted: range, max_whole_bytes: int) -> None:
        self.aligned_texts: list[AlignedText] = []
        self.is_large = False
        self._bound, self._wanted, self._bytes_left = bound, wanted, max_whole_bytes
        self._held: list[EncodedSegment] = []
        self._tokens_seen = 0  # in all segments so far
        self._tokens_passed = 0  # in those before the held ones
        self._into_document = (0, 0)  # the characters and bytes so far of an open document

    def add(self, segment: EncodedSegment) -> None:
        stats, wanted = segment.stats[0], self._wanted
        self._held.append(segment)
        self._bytes_left -= stats.bytes + stats.documents
        self.is_large = self._bytes_left < 0
        self._tokens_seen += stats.tokens
        if len(wanted) > MAX_LISTED_TOKENS and self._tokens_seen > wanted.start:
            if self._tokens_seen - wanted.start > MAX_LISTED_TOKENS:
                raise TooManyTokens(
                    "At most {} tokens are listed at once, and the input has more.\n"
                    "Choose some with {} and {}, or use Tokenizer.spans.",
                    f"{MAX_LISTED_TOKENS:,}",
                    Option("start"),
                    Option("rows"),
                )
            if stats.tokens:
                return  # aligning is slow, so it waits until the limit is known to hold
        if self.is_large:
            self.flush()

    def flush(self) -> None:
        """Aligns what is wanted of the held segments. Call it once more when the input ends."""
        wanted = self._wanted if self.is_large else ALL_TOKENS
        for segment in self._held:
            if self._tokens_passed < wanted.stop:
                if self._tokens_passed + segment.stats[0].tokens >= wanted.start:
                    self._keep(segment, wanted)
                self._advance(segment)
        self._held = []

    def _keep(self, segment: EncodedSegment, wanted: range) -> None:
        first, block, kept = self._tokens_passed, segment.block, self.aligned_texts
        for index, ids, open_start, open_end in segment.ids_by_document(0):
            count = len(ids) + sum(map(len, self._bound.special_affixes(open_start, open_end)))
            if first >= wanted.stop:
                return
            if count:
                is_wanted = first + count > wanted.start
            else:
                has_room = len(kept) < _MAX_EMPTY_DOCUMENTS
                is_wanted = has_room and first in wanted and bool(block.text(index))
            if is_wanted:
                aligned = AlignedText.of(
                    self._bound,
                    block.text(index),
                    origin=(first, *(self._into_document if open_start else (0, 0))),
                    wanted=wanted,
                    open_start=open_start,
                    open_end=open_end,
                )
                document = block.first_document + index
                if kept and kept[-1].document == document:
                    kept[-1] = kept[-1].followed_by(aligned)
                else:
                    label = str(block.location(index))
                    kept.append(replace(aligned, label=label, document=document))
            first += count

    def _advance(self, segment: EncodedSegment) -> None:
        stats = segment.stats[0]
        self._tokens_passed += stats.tokens
        if len(segment.indexes) == 1:
            chars, size = self._into_document if segment.open_start else (0, 0)
            self._into_document = chars + stats.chars, size + stats.bytes
        else:
            text = segment.block.text(segment.indexes[-1])
            self._into_document = _native.find_words(text)[1], len(text)
