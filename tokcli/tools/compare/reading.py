"""Several tokenizers over several inputs: who needs the fewest tokens, and where they part."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property
from itertools import zip_longest

from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.metrics.aligned import AlignedText
from tokcli.engine.metrics.measure import BoundTokenizer, EncodedSegment, measure
from tokcli.engine.metrics.stats import Stats, divide
from tokcli.engine.pricing import Pricing, is_proxy_tokenizer
from tokcli.engine.tokenizer import Tokenizer, load

SHORT_TEXT = 600  # bytes in all, up to which the cuts are shown
MAX_SHORT_DOCUMENTS = 8
_FOLDER_FILES = ("tokenizer.json", "tokenizer.model", "tekken.json")
_FILE_ENDINGS = (".json", ".model", ".tiktoken", ".gguf", "vocab.txt")
_AROUND_DIFFERENCE = (4, 6)  # tokens before and after


@dataclass(frozen=True)
class Result:
    """One tokenizer on one input."""

    tokenizer: Tokenizer
    input: str
    stats: Stats
    drift: float | None  # from the first tokenizer, as a share of its tokens
    best: bool  # no lossless tokenizer needs fewer
    premium: float | None  # tokens for each one that the reference input takes
    pricing: Pricing | None
    sizes: Counter[int]  # how many documents have each number of tokens, if there is a pricing

    @cached_property
    def cost(self) -> Decimal | None:
        """Each document is one request."""
        if not (self.pricing and self.pricing.has_price):
            return None
        return sum((self.pricing.cost(size) * n for size, n in self.sizes.items()), Decimal(0))

    @property
    def context_share(self) -> float | None:
        """Of the largest document."""
        return self.pricing.context_share(max(self.sizes, default=0)) if self.pricing else None

    @property
    def is_estimate(self) -> bool:
        return self.pricing is not None and is_proxy_tokenizer(self.pricing, self.tokenizer.name)

    @property
    def fits(self) -> float | None:
        """The share of the reference's content that the same number of tokens holds."""
        return divide(1, self.premium or 0)


@dataclass(frozen=True)
class Difference:
    """The first place where the tokenizers give different IDs."""

    place: str
    token: int  # within its document
    at: int  # its number in the aligned_texts
    ids: list[int | None]  # None where a tokenizer's IDs have ended
    aligned_texts: list[AlignedText]


@dataclass
class _Count:
    """One tokenizer's count of one input."""

    stats: Stats = field(default_factory=Stats)
    sizes: Counter[int] = field(default_factory=Counter)
    carried: int = 0  # tokens of a document that goes on

    def __add__(self, other: _Count) -> _Count:
        return _Count(self.stats + other.stats, self.sizes + other.sizes)


class Comparison:
    def __init__(
        self,
        bound_tokenizers: Sequence[BoundTokenizer],
        documents: Documents,
        relative_to: str | None = None,
        pricing: Pricing | None = None,
    ) -> None:
        self.bound_tokenizers, self.pricing = bound_tokenizers, pricing
        self.reference = None if relative_to is None else _find(relative_to, documents.sources)
        self.difference: Difference | None = None
        self._short: list[tuple[str, bytes]] | None = []
        self._into_document = 0  # tokens that agreed, of a document that goes on
        counts = {source: [_Count() for _ in bound_tokenizers] for source in documents.sources}
        for segment, _ in measure(bound_tokenizers, documents, lambda _: None):
            for which, count in enumerate(counts[segment.source]):
                self._add(count, segment, which)
            self._keep_if_short(segment)
            self.difference = self.difference or self._first_difference(segment)
        reference = counts[self.reference] if self.reference else None
        if reference and not all(count.stats.tokens for count in reference):
            raise TokcliError(f"--relative-to {relative_to} has no tokens. Name another input.")
        # For each input, each tokenizer's result. What --skip-bad left out has none.
        self.results = [
            self._judge(source.name, row, reference)
            for source, row in counts.items()
            if row[0].stats.documents or not documents.skipped
        ]
        if not self.results:
            raise TokcliError("Nothing is left to compare after --skip-bad.")
        sums = [sum(column, _Count()) for column in zip(*counts.values(), strict=True)]
        self.totals = self._judge("total", sums, None)

    @cached_property
    def cuts(self) -> list[tuple[str, list[AlignedText]]]:
        """Each document's place and each tokenizer's cut of it, if the input is short."""
        return [
            (place, [AlignedText.of(bound, text) for bound in self.bound_tokenizers])
            for place, text in self._short or ()
            if text
        ]

    def _add(self, count: _Count, segment: EncodedSegment, which: int) -> None:
        count.stats += segment.stats[which]
        for _, ids, open_start, open_end in segment.ids_by_document(which) if self.pricing else ():
            frame = self.bound_tokenizers[which].special_affixes(open_start, open_end)
            count.carried += len(ids) + sum(map(len, frame))
            if not open_end:
                count.sizes[count.carried] += 1
                count.carried = 0

    def _judge(self, name: str, row: list[_Count], reference: list[_Count] | None) -> list[Result]:
        fewest = min((count.stats.tokens for count in row if count.stats.lossless), default=None)
        first = row[0].stats.tokens
        return [
            Result(
                bound.tokenizer,
                name,
                count.stats,
                drift=divide(count.stats.tokens - first, first),
                best=count.stats.lossless and count.stats.tokens == fewest,
                premium=count.stats.tokens / reference[which].stats.tokens if reference else None,
                pricing=self.pricing,
                sizes=count.sizes,
            )
            for which, (bound, count) in enumerate(zip(self.bound_tokenizers, row, strict=True))
        ]

    def _keep_if_short(self, segment: EncodedSegment) -> None:
        if self._short is None:
            return
        size = sum(len(text) for _, text in self._short) + segment.stats[0].bytes
        if size > SHORT_TEXT or len(self._short) + len(segment.indexes) > MAX_SHORT_DOCUMENTS:
            self._short = None
        else:
            block = segment.block
            self._short += [(str(block.location(n)), block.text(n)) for n in segment.indexes]

    def _first_difference(self, segment: EncodedSegment) -> Difference | None:
        streams = [segment.ids_by_document(which) for which in range(len(self.bound_tokenizers))]
        outputs = {
            (encoded.ids, encoded.ends, bound.special_affixes())
            for encoded, bound in zip(segment.encoded, self.bound_tokenizers, strict=True)
        }
        if len(outputs) == 1 and not segment.open_end:
            return None
        for versions in zip(*streams, strict=True):
            index, own, open_start, open_end = versions[0]
            frames = [
                bound.special_affixes(open_start, open_end) for bound in self.bound_tokenizers
            ]
            before = self._into_document if open_start else 0
            self._into_document = before + len(frames[0][0]) + len(own)
            if len(outputs) == 1:
                continue
            framed = (
                [*pre, *one[1], *post] for one, (pre, post) in zip(versions, frames, strict=True)
            )
            for at, ids in enumerate(zip_longest(*framed)):
                if len(set(ids)) > 1:
                    wanted = range(at - _AROUND_DIFFERENCE[0], at + _AROUND_DIFFERENCE[1])
                    text = segment.block.text(index)
                    aligned_texts = [
                        AlignedText.of(
                            each, text, wanted=wanted, open_start=open_start, open_end=open_end
                        )
                        for each in self.bound_tokenizers
                    ]
                    place = segment.block.location(index)
                    return Difference(str(place), before + at, at, list(ids), aligned_texts)
        return None


def names_tokenizer(argument: str) -> bool:
    """Whether an argument was surely meant for `-t`. It asks nothing of the network."""
    if os.path.isdir(argument):
        return any(os.path.exists(os.path.join(argument, name)) for name in _FOLDER_FILES)
    if os.path.isfile(argument):
        try:
            return argument.endswith(_FILE_ENDINGS) and bool(load(argument))
        except TokcliError:
            return False
    short = argument.partition("@")[0]
    known = short.lower() in ("builtin", *registry.REPOSITORIES) or registry.encoding_for(short)
    return bool(known) or short in registry.REPOSITORIES.values() or short.startswith("hf:")


def _find(name: str, sources: list[Source]) -> Source:
    """By its name, or else its file, or else its file's name with or without the extension."""

    def is_file(source: Source) -> bool:
        paths = (name, source.path or "")
        return all(map(os.path.exists, paths)) and os.path.samefile(*paths)

    def has_stem(source: Source) -> bool:
        base = os.path.basename(source.path or "")
        return name in (base, base.partition(".")[0])

    exact = [source for source in sources if source.name == name or is_file(source)]
    found = exact[:1] or list(filter(has_stem, sources))
    if len(found) == 1:
        return found[0]
    listed = ", ".join(source.name for source in (found or sources)[:4])
    fault = "matches several inputs" if found else "is not among the inputs"
    raise TokcliError(f"--relative-to {name} {fault}.\nName one of them, such as {listed}.")
