"""Several tokenizers over several inputs: who needs the fewest tokens, and where they part."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from tokcli.engine import names
from tokcli.engine.errors import TokcliError
from tokcli.engine.streams.documents import Documents
from tokcli.engine.streams.sources import Source
from tokcli.engine.tokenizer import Tokenizer, load
from tokcli.engine.tools.measure import Encoding, Stats, Stretch, divide, measure
from tokcli.engine.tools.measure_passage import Passage

SHORT_TEXT = 600  # bytes in all, up to which the cuts are shown
MOST_SHORT_DOCUMENTS = 8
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

    @property
    def fits(self) -> float | None:
        """The share of the reference's content that the same number of tokens holds."""
        return divide(1, self.premium or 0)


@dataclass(frozen=True)
class Difference:
    """The first place where the tokenizers give different IDs."""

    place: str
    token: int  # within its document
    at: int  # its number in the passages
    ids: list[int | None]  # None where a tokenizer's IDs have ended
    passages: list[Passage]


class Comparison:
    def __init__(
        self, encodings: Sequence[Encoding], documents: Documents, relative_to: str | None = None
    ) -> None:
        self.encodings = encodings
        self.reference = None if relative_to is None else _find(relative_to, documents.sources)
        self.difference: Difference | None = None
        self._stats = {source: [Stats() for _ in encodings] for source in documents.sources}
        self._short: list[tuple[str, bytes]] | None = []
        self._into_document = 0  # tokens that agreed, of a document that goes on
        for stretch, _ in measure(encodings, documents, lambda _: None):
            totals = zip(self._stats[stretch.source], stretch.stats, strict=True)
            self._stats[stretch.source] = [total + more for total, more in totals]
            self._keep_if_short(stretch)
            self.difference = self.difference or self._first_difference(stretch)
        if self.reference and not all(stats.tokens for stats in self._stats[self.reference]):
            raise TokcliError(f"--relative-to {relative_to} has no tokens. Name another input.")

    @property
    def results(self) -> list[list[Result]]:
        """For each input, each tokenizer's result."""
        reference = self._stats[self.reference] if self.reference else None
        return [
            self._judge(source.name, stats, reference)
            for source, stats in self._stats.items()
            if source is self.reference or any(s.documents for s in stats) or not source.size
        ]

    @property
    def totals(self) -> list[Result]:
        sums = [sum(column, Stats()) for column in zip(*self._stats.values(), strict=True)]
        return self._judge("total", sums, None)

    @property
    def cuts(self) -> list[tuple[str, list[Passage]]]:
        """Each document's place and each tokenizer's cut of it, if the input is short."""
        return [
            (place, [Passage.of(encoding, text) for encoding in self.encodings])
            for place, text in self._short or ()
            if text
        ]

    def _judge(self, name: str, row: list[Stats], reference: list[Stats] | None) -> list[Result]:
        fewest = min((stats.tokens for stats in row if stats.lossless), default=None)
        return [
            Result(
                encoding.tokenizer,
                name,
                stats,
                drift=divide(stats.tokens - row[0].tokens, row[0].tokens),
                best=stats.lossless and stats.tokens == fewest,
                premium=stats.tokens / reference[which].tokens if reference else None,
            )
            for which, (encoding, stats) in enumerate(zip(self.encodings, row, strict=True))
        ]

    def _keep_if_short(self, stretch: Stretch) -> None:
        if self._short is None:
            return
        size = sum(len(text) for _, text in self._short) + stretch.stats[0].bytes
        if size > SHORT_TEXT or len(self._short) + len(stretch.indexes) > MOST_SHORT_DOCUMENTS:
            self._short = None
        else:
            block = stretch.block
            self._short += [(str(block.place(n)), block.text(n)) for n in stretch.indexes]

    def _first_difference(self, stretch: Stretch) -> Difference | None:
        streams = [stretch.each(which) for which in range(len(self.encodings))]
        outputs = {
            (encoded.ids, encoded.ends, encoding.frame(False, False))
            for encoded, encoding in zip(stretch.encoded, self.encodings, strict=True)
        }
        if len(outputs) == 1 and not stretch.open_end:
            return None
        for versions in zip(*streams, strict=True):
            index, own, open_start, open_end = versions[0]
            frames = [encoding.frame(open_start, open_end) for encoding in self.encodings]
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
                    text = stretch.block.text(index)
                    edges = {"open_start": open_start, "open_end": open_end}
                    passages = [
                        Passage.of(each, text, origin=(0, 0, 0), wanted=wanted, **edges)
                        for each in self.encodings
                    ]
                    place = stretch.block.place(index)
                    return Difference(str(place), before + at, at, list(ids), passages)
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
    known = short.lower() in ("builtin", *names.REPOSITORIES) or names.encoding_for(short)
    return bool(known) or short in names.REPOSITORIES.values() or short.startswith("hf:")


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
