"""Counts tokens for each file, and keeps what prices and limits need to know of documents."""

from __future__ import annotations

from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Message, Option
from tokcli.engine.ids.encode import encode_blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator

    from tokcli.engine.documents.blocks import Block, Location
    from tokcli.engine.documents.sources import BadInput, Source
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.count.options import Task

    Document = tuple[int, Location]  # its tokens, and where it is

MAX_OVERSIZED_DOCUMENTS = 10_000
_MAX_SNIFFED_BYTES = 4096


class FileCount:
    """The running count of one file."""

    __slots__ = ("documents", "histogram", "is_removed", "largest", "listed", "source", "tokens")

    def __init__(self, source: Source) -> None:
        self.source = source
        self.tokens = self.documents = self.largest = 0
        self.histogram: dict[int, int] = {}  # how many documents have each number of tokens
        self.listed: list[Document] = []
        self.is_removed = False


class FileCounts:
    """The running counts of `sources`, in memory that does not grow with their documents.

    Args:
        sources: This list may grow while it is read.
        histogram: Keep each file's histogram, from which costs and violations are worked out.
        oversized_above: Keep the first documents that have more tokens, in `oversized`.
        max_listed: Keep at least this many of each file's largest documents, in its `listed`.
    """

    def __init__(
        self,
        sources: list[Source],
        *,
        histogram: bool = False,
        oversized_above: int | None = None,
        max_listed: int = 0,
    ) -> None:
        self.sources = sources
        self.oversized: list[Document] = []
        self.errors: list[BadInput] = []
        self.skipped = 0  # bad records and files
        self.is_one_line = False
        self._keeps_histogram = histogram
        self._oversized_above = oversized_above
        self._max_listed = max_listed
        self._counts: dict[Source | None, FileCount] = {}

    def of(self, source: Source) -> FileCount:
        """Paths may divide an iterable's strings into several sources, which share one count."""
        key = source if source.texts is None else None
        if key not in self._counts:
            self._counts[key] = FileCount(source)
        return self._counts[key]

    def add(self, source: Source, sizes: list[int], locate: Callable[[int], Location]) -> None:
        """Adds whole documents. The one with `sizes[i]` tokens is at `locate(i)`."""
        file = self.of(source)
        if file.is_removed or not sizes:
            return
        largest = max(sizes)
        file.tokens += sum(sizes)
        file.documents += len(sizes)
        file.largest = max(file.largest, largest)
        if self._keeps_histogram:
            for size in sizes:
                file.histogram[size] = file.histogram.get(size, 0) + 1
        limit = self._oversized_above
        if limit is not None and largest > limit and len(self.oversized) < MAX_OVERSIZED_DOCUMENTS:
            self.oversized += ((size, locate(at)) for at, size in enumerate(sizes) if size > limit)
        if keep := self._max_listed:
            by_size = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
            file.listed += ((sizes[at], locate(at)) for at in sorted(by_size[:keep]))
            if len(file.listed) > 2 * keep:
                file.listed = sorted(file.listed, key=lambda document: -document[0])[:keep]

    def remove(self, source: Source, error: BadInput | None = None) -> None:
        """Leaves a file out, with whatever was counted of it. `error` is why it was unreadable."""
        if error is not None:
            self.errors.append(error)
        file = self.of(source)
        file.is_removed = True
        if file.documents:
            self.oversized = [one for one in self.oversized if self.of(one[1].source) is not file]

    def files(self) -> list[FileCount]:
        """The counts in the order of the input, without files whose records were all skipped."""
        return [
            file
            for file in dict.fromkeys(map(self.of, self.sources))
            if not file.is_removed and (file.documents or not self.skipped)
        ]


def read_sizes(
    task: Task,
    sources: list[Source],
    tokenizer: Tokenizer,
    on_error: Callable[[Source, BadInput], None],
    *,
    allow_special: bool | Collection[str] = False,
    add_special: bool = False,
) -> tuple[Documents, Iterator[tuple[Block, list[int]]]]:
    """The reader, and its blocks, each with the number of tokens of each of its texts."""
    threads, observer = task.options.threads, task.observer
    documents = Documents(
        task.inputs, sources=sources, threads=threads, observer=observer, on_error=on_error
    )
    prefix, suffix = tokenizer.frame(add_special)
    return documents, encode_blocks(
        tokenizer.engine,
        documents,
        lambda block, encoding: (block, [end - start for start, end in encoding.bounds()]),
        allow_special=allow_special,
        prefix=prefix,
        suffix=suffix,
        stage="Counting",
    )


def count_texts(
    counts: FileCounts,
    documents: Documents,
    blocks: Iterator[tuple[Block, list[int]]],
    on_document: Callable[[Document], None] | None,
) -> None:
    """Adds what `read_sizes` gives to `counts`."""
    carried = 0  # the tokens so far of a document that continues in the next block
    request = None  # the first file that looks like a chat request
    for block, sizes in blocks:
        if block.open_start and sizes:
            sizes[0] += carried
        carried = sizes.pop() if block.open_end and sizes else 0
        if on_document:
            for index, size in enumerate(sizes):
                on_document((size, block.location(index)))
        for source, start, stop in block.by_source():
            if request is None and start < stop and _may_be_json(source):
                file = counts.of(source)
                if not (file.documents or file.is_removed) and _looks_like_a_request(block, start):
                    request = source
            counts.add(source, sizes[start:stop], _locator(block, start))
        counts.is_one_line = documents.count == 1 and _is_one_line(block)
    counts.skipped = documents.skipped
    if request:
        documents.observer.notice(
            Message(
                "{} looks like a conversation, and is counted as JSON text. "
                "To count its messages as a model sees them, add {}.",
                request.name,
                Option("chat", True),
            )
        )


def _locator(block: Block, start: int) -> Callable[[int], Location]:
    return lambda index: block.location(start + index)


def _may_be_json(source: Source) -> bool:
    return not source.path or source.extension in (".json", ".jsonl", ".ndjson")


def _looks_like_a_request(block: Block, index: int) -> bool:
    head = block.text(index)[:_MAX_SNIFFED_BYTES].lstrip()
    keys = (b'"messages":', b'"conversations":', b'"role":')
    return head.startswith((b"{", b"[")) and any(key in head for key in keys)


def _is_one_line(block: Block) -> bool:
    if len(block) != 1 or block.open_start or len(block.data) > _MAX_SNIFFED_BYTES:
        return False
    return block.text(0).endswith(b"\n") and block.text(0).count(b"\n") == 1
