"""Counts tokens for each file, and keeps what budgets need to know of single documents."""

from __future__ import annotations

import os

from tokcli.engine.documents.reader import Documents
from tokcli.engine.ids.encode import encode_blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from decimal import Decimal

    from tokcli.engine.documents.blocks import Block, Location
    from tokcli.engine.documents.byte_reader import BadInput
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.sources import Source
    from tokcli.engine.observer import Observer
    from tokcli.engine.pricing import Pricing
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.count.budget import Violation

_MAX_NAMED_DOCUMENTS = 10_000
_GLANCE = 4096  # bytes of a document that are looked at for a hint


class Row:
    """The count of a document, a file, or a group of files."""

    __slots__ = ("before", "cost", "documents", "largest", "name", "place", "sizes", "tokens")

    def __init__(self, name: str, tokens: int = 0, place: Location | None = None) -> None:
        self.name = name
        self.place = place  # of a single document
        self.tokens = self.largest = tokens
        self.documents = int(place is not None)
        self.sizes = {tokens: 1} if place else {}  # how many documents have each count, if asked
        self.cost: Decimal | None = None
        self.before: int | None = None  # in the baseline

    def include(self, other: Row) -> None:
        self.tokens += other.tokens
        self.documents += other.documents
        self.largest = max(self.largest, other.largest)
        if other.cost is not None:
            self.cost = other.cost + (self.cost or 0)
        if other.before is not None:
            self.before = other.before + (self.before or 0)


class FileCounts:
    """Counts so far. It names the documents above `name_above` tokens.

    With `listed`, it also lists that many of each file's documents, the largest.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        sizes: bool = False,
        name_above: int | None = None,
        listed: int = 0,
    ) -> None:
        self.files = {source: Row(source.name) for source in sources}
        self.named: list[Row] = []
        self.faults: list[BadInput] = []
        self.request: Source | None = None  # the first that looks like a chat request
        self.counted_newline = False  # the whole input is one line and its line end
        self._keeps_sizes = sizes
        self._name_above = name_above
        self._most_listed = listed
        self._listed: dict[Source, list[Row]] = {}

    def add(self, source: Source, sizes: list[int], place: Callable[[int], Location]) -> None:
        """Takes the counts of whole documents. `place(i)` says where the one of `sizes[i]` is."""
        row = self.files.get(source)
        if row is None or not sizes:
            return
        largest = max(sizes)
        row.tokens += sum(sizes)
        row.documents += len(sizes)
        row.largest = max(row.largest, largest)
        if self._keeps_sizes:
            for size in sizes:
                row.sizes[size] = row.sizes.get(size, 0) + 1
        limit = self._name_above
        if limit is not None and largest > limit and len(self.named) < _MAX_NAMED_DOCUMENTS:
            places = ((size, place(index)) for index, size in enumerate(sizes) if size > limit)
            self.named += (Row(str(where), size, where) for size, where in places)
        if most := self._most_listed:
            indexes = sorted(sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)[:most])
            rows = self._listed.setdefault(source, [])
            rows += (Row(str(where := place(index)), sizes[index], where) for index in indexes)
            if len(rows) > 2 * most:
                rows[:] = largest_first(rows)[:most]

    def listed(self) -> list[Row]:
        return [row for source in self.files for row in self._listed.get(source, ())]

    def discard(self, source: Source, fault: BadInput) -> None:
        """Leaves out a file that could not be read to its end."""
        self.faults.append(fault)
        if self.files.pop(source).documents:
            self.named = [r for r in self.named if r.place and r.place.source is not source]

    def drop_empty(self) -> None:
        """Leaves out the files of which everything was skipped."""
        self.files = {source: row for source, row in self.files.items() if row.documents}

    def total(self) -> Row:
        total = Row("total")
        for row in self.files.values():
            total.include(row)
        return total


def count_texts(
    tally: FileCounts,
    tokenizer: Tokenizer,
    inputs: InputOptions,
    observer: Observer,
    *,
    threads: int | None = None,
    allow_special: bool = False,
    add_special: bool = False,
) -> None:
    """Counts the documents of the tally's sources. A bad file is discarded, and the rest go on."""
    documents = Documents(
        inputs,
        sources=list(tally.files),
        threads=threads,
        observer=observer,
        on_error=tally.discard,
    )
    prefix, suffix = tokenizer.frame(add_special)
    blocks = encode_blocks(
        tokenizer.engine,
        documents,
        lambda block, encoding: (block, [end - start for start, end in encoding.bounds()]),
        allow_special=allow_special,
        prefix=prefix,
        suffix=suffix,
        stage="Counting",
    )
    carried = 0  # of a document that goes on in the next block
    for block, sizes in blocks:
        if block.open_start and sizes:
            sizes[0] += carried
        carried = sizes.pop() if block.open_end and sizes else 0
        _add_block(tally, block, sizes)
        tally.counted_newline = documents.count == 1 and _is_one_line(block)
    if documents.skipped:
        tally.drop_empty()


def _add_block(tally: FileCounts, block: Block, sizes: list[int]) -> None:
    start = 0

    def place(index: int) -> Location:
        return block.location(start + index)

    for source, start, stop in block.by_source():
        is_new = start < stop and source in tally.files and not tally.files[source].documents
        if is_new and tally.request is None and _looks_like_a_request(source, block, start):
            tally.request = source
        tally.add(source, sizes[start:stop], place)


def _looks_like_a_request(source: Source, block: Block, index: int) -> bool:
    if source.path and source.extension not in (".json", ".jsonl", ".ndjson"):
        return False
    head = block.text(index)[:_GLANCE].lstrip()
    keys = (b'"messages":', b'"conversations":', b'"role":')
    return head.startswith((b"{", b"[")) and any(key in head for key in keys)


def _is_one_line(block: Block) -> bool:
    if len(block) != 1 or block.open_start or len(block.data) > _GLANCE:
        return False
    return block.text(0).endswith(b"\n") and block.text(0).count(b"\n") == 1


def largest_first(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -row.tokens)


def roll_up(files: Sequence[Row], by: str, depth: int | None = None) -> list[Row]:
    """Sums files by "extension", or by "folder", of which `depth` keeps only the first levels."""
    groups: dict[str, Row] = {}
    for file in files:
        if by == "extension":
            name = os.path.splitext(file.name)[1].lower() or "(none)"
        else:
            folder = os.path.dirname(os.path.normpath(file.name)) or os.curdir
            levels = folder.split(os.sep)
            kept = levels if depth is None else levels[: depth + (not levels[0])]
            name = os.sep.join(kept).rstrip(os.sep) + os.sep
        if name not in groups:
            groups[name] = Row(name)
        groups[name].include(file)
    return [groups[name] for name in sorted(groups)]


class CountResult:
    """What `count` found. `rows` are those to show; `unit` says what each one is."""

    def __init__(self, tally: FileCounts, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer
        self.files = self.rows = list(tally.files.values())
        self.total = tally.total()
        self.unit = "file"
        self.left_out = 0  # rows that --top hides
        self.estimate: str | None = None  # why the figures are not exact
        self.pricing: Pricing | None = None
        self.breaches: list[Violation] = []
