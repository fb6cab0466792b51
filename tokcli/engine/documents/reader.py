"""The way in for every command that reads documents."""

from __future__ import annotations

from tokcli.engine.documents.block_reader import RawBlockReader
from tokcli.engine.documents.blocks import Block
from tokcli.engine.documents.listing import Listing, find_sources
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.sources import total_size
from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.util.buffers import reuse_buffers
from tokcli.engine.util.threads import ordered_map, thread_count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    from tokcli.engine.documents.blocks import Location
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.raw_blocks import LastCut, RawBlock
    from tokcli.engine.documents.skipped import SkippedFiles
    from tokcli.engine.documents.sources import BadInput, Source

    Result = TypeVar("Result")

# A native call cannot be interrupted, so the main thread never takes more than this.
_MAX_INLINE_BYTES = 3 * BLOCK_SIZE
_START_BYTES = 400  # enough for 100 characters
_LONE_RETURN = Message("A lone CR ends no line, unless {} is given.", Option("newlines", "lf"))


class Documents:
    """The documents of `inputs`, or of the given `sources` read as `inputs` says.

    A bad file or record raises `BadInput`, unless `inputs.skip_bad` is set or `on_error` is given.
    `on_error` is called with the first error of each source, and reading continues. Some text of
    that source may already have been given, so the caller must then discard it.

    `open_start` and `open_end` are for one source that is a range of a long document. They say that
    the range starts, or ends, inside the document.
    """

    def __init__(
        self,
        inputs: InputOptions,
        *,
        sources: list[Source] | None = None,
        threads: int | None = None,
        observer: Observer = SILENT,
        on_error: Callable[[Source, BadInput], None] | None = None,
        block_size: int = BLOCK_SIZE,
        open_start: bool = False,
        open_end: bool = False,
    ) -> None:
        self.inputs = inputs
        listed = find_sources(inputs, observer) if sources is None else sources
        self.sources = listed if isinstance(listed, Listing) else Listing(listed)
        self.threads = thread_count(threads)
        self.observer = observer
        self.block_size = block_size
        self.count = 0  # of documents so far
        self.skipped = 0  # bad records and files so far
        self.first_skipped: str | None = None  # its error, in one line
        self._open_start, self._open_end = open_start, open_end
        self._on_error = on_error
        self._listed_here = sources is None
        self._failed: set[Source] = set()

    @property
    def skipped_files(self) -> tuple[SkippedFiles, ...]:
        """What the listing left out. Ask after reading, since a lazy input is listed by then."""
        return self.sources.skipped_files

    def map(
        self, work: Callable[[Block], Result], last_cut: LastCut | None, stage: str | None = None
    ) -> Iterator[tuple[Block, Result]]:
        """Runs `work` on each block in the pool, and gives the results in order.

        `last_cut(data)` gives the last offset at which a long document may be cut, or 0. Without
        it, documents stay whole. `stage` names the progress bar, if one is wanted.
        """

        def run(raw: RawBlock) -> tuple[Block, Result]:
            block = Block(raw, self.inputs)
            return block, work(block)

        def inline(raw: RawBlock) -> bool:
            return raw.is_early or (self.threads == 1 and raw.size <= _MAX_INLINE_BYTES)

        reuse_buffers()
        self.count = self.skipped = 0
        is_start_kept = False
        may_lack_lines = self.inputs.lines and not self.inputs.raw
        raw_blocks = RawBlockReader(
            self.sources, self.inputs, last_cut, self.block_size, self._open_start, self._open_end
        )
        caller_reads = self.inputs.items is not None
        results = ordered_map(run, raw_blocks, self.threads, inline, caller_reads=caller_reads)
        if stage:
            self.observer.begin(stage, total_size(self.sources), "B")
        try:
            for block, result in results:
                for notice in block.notices:
                    self.observer.notice(notice)
                self._handle_errors(block)
                if may_lack_lines and b"\n" not in block.data and b"\r" in block.data[:-1]:
                    self.observer.notice(_LONE_RETURN)
                may_lack_lines = False
                is_start_kept = is_start_kept or _keep_start(block)
                block.first_document = self.count - 1 if block.open_start else self.count
                self.count = block.first_document + len(block)
                if stage:
                    self.observer.advance(block.progress)
                yield block, result
        finally:
            if stage:
                self.observer.end()
        self._check_totals()

    def blocks(self, last_cut: LastCut | None, stage: str | None = None) -> Iterator[Block]:
        return (block for block, _ in self.map(len, last_cut, stage))

    def __iter__(self) -> Iterator[tuple[Location, bytes]]:
        """Each document whole, for commands that show what they read."""
        for block in self.blocks(None):
            for index, text in enumerate(block.texts()):
                yield block.location(index), text

    def _handle_errors(self, block: Block) -> None:
        if not block.error_count:
            return
        if self.inputs.skip_bad:
            self.skipped += block.error_count
            if self.first_skipped is None:
                self.first_skipped = Message.of(next(block.errors())[1]).first_line()
            return
        for source, error in block.errors():
            if self._on_error is None:
                raise error
            if source not in self._failed:
                self._failed.add(source)
                self._on_error(source, error)

    def _check_totals(self) -> None:
        inputs = self.inputs
        first = self.first_skipped
        if self.skipped and not self.count and self._listed_here:
            raise OptionError(
                "Nothing is left after {}. The first error:\n{}", Option("skip_bad", True), first
            )
        warn_of_skipped(self.observer, self.skipped, first)
        if not self._listed_here or self._failed:
            return
        if not self.count:
            folders = set(inputs.paths) - {source.path or "-" for source in self.sources}
            if folders:
                raise TokcliError(f"{min(folders)} holds no document: its files are empty.")
        if inputs.separator and "\\" in inputs.separator and self.count <= len(self.sources):
            self.observer.notice(
                Message(
                    "{} cut nothing. It is taken literally: "
                    "for a line end, write $'\\n' in the shell.",
                    Option("separator", inputs.separator),
                )
            )


def _keep_start(block: Block) -> bool:
    """Notes on its source how the block's first text starts, if the block has any text."""
    for index in range(len(block)):
        start, end = block.spans[2 * index : 2 * index + 2]
        if end > start:
            source = block.location(index).source
            if not source.start and source.first_text is None:
                source.first_text = bytes(block.data[start : min(end, start + _START_BYTES)])
            return True
    return False


def warn_of_skipped(observer: Observer, count: int, first: str | None) -> None:
    if count:
        what = "record or file" if count == 1 else "records or files"
        observer.warning(Message("Skipped {} bad {}. The first: {}", f"{count:,}", what, first))
