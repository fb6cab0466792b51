"""The way in for every command that reads documents."""

from __future__ import annotations

from tokcli.engine.documents.blocks import Block
from tokcli.engine.documents.byte_reader import reuse_buffers
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE, RawBlockReader
from tokcli.engine.documents.sources import find_sources, total_size
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.util.threads import ordered_map, thread_count

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import TypeVar

    from tokcli.engine.documents.blocks import Location
    from tokcli.engine.documents.byte_reader import BadInput
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.documents.raw_blocks import LastCut, RawBlock
    from tokcli.engine.documents.sources import Source

    Result = TypeVar("Result")

# A native call cannot be interrupted, so the main thread never takes more than this.
_MAX_INLINE_BYTES = 3 * BLOCK_SIZE


class Documents:
    """The documents of `inputs`, or of the given `sources` read as `inputs` says.

    A bad file or record raises `BadInput`, unless `inputs.skip_bad` is set or `on_error` is given.
    That hears of each source's first fault while reading goes on, and must then disregard the
    source, of which some text may have come through.

    `edges` says whether a lone source, a range of a long document, starts and ends at a cut in it.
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
        edges: tuple[bool, bool] = (False, False),
    ) -> None:
        self.inputs = inputs
        self.sources = find_sources(inputs, observer) if sources is None else sources
        self.threads = thread_count(threads)
        self.observer = observer
        self.block_size = block_size
        self.count = 0  # of documents so far
        self.skipped = 0  # bad records and files so far
        self.first_skipped: str | None = None  # its fault, in one line
        self._edges = edges
        self._on_error = on_error
        self._listed_here = sources is None
        self._faulty: set[Source] = set()

    def map(
        self, work: Callable[[Block], Result], last_cut: LastCut | None, stage: str | None = None
    ) -> Iterator[tuple[Block, Result]]:
        """Runs `work` on each block in the pool, and gives the results in order.

        `last_cut(data)` gives the last offset at which a long document may be cut, or 0. Without
        it, documents stay whole. `stage` names the progress bar, if one is wanted.
        """

        def run(batch: RawBlock) -> tuple[Block, Result]:
            block = Block(batch, self.inputs)
            return block, work(block)

        def inline(batch: RawBlock) -> bool:
            return batch.early or (self.threads == 1 and batch.size <= _MAX_INLINE_BYTES)

        reuse_buffers()
        self.count = self.skipped = 0
        may_lack_lines = self.inputs.lines and not self.inputs.raw
        batches = RawBlockReader(self.sources, self.inputs, last_cut, self.block_size, self._edges)
        if stage:
            self.observer.begin(stage, total_size(self.sources), "B")
        try:
            for block, result in ordered_map(run, batches, self.threads, inline):
                self._settle_faults(block)
                if may_lack_lines and b"\n" not in block.data and b"\r" in block.data[:-1]:
                    self.observer.notice("A lone CR ends no line, unless --newlines lf is given.")
                may_lack_lines = False
                block.first_document = self.count - block.open_start
                self.count = block.first_document + len(block)
                if stage:
                    self.observer.advance(block.progress)
                yield block, result
        finally:
            if stage:
                self.observer.end()
        self._conclude()

    def blocks(self, last_cut: LastCut | None, stage: str | None = None) -> Iterator[Block]:
        return (block for block, _ in self.map(len, last_cut, stage))

    def __iter__(self) -> Iterator[tuple[Location, bytes]]:
        """Each document whole, for commands that show what they read."""
        for block in self.blocks(None):
            for index, text in enumerate(block.texts()):
                yield block.place(index), text

    def _settle_faults(self, block: Block) -> None:
        if not block.fault_count:
            return
        if self.inputs.skip_bad:
            self.skipped += block.fault_count
            if self.first_skipped is None:
                self.first_skipped = str(next(block.faults())[1]).partition("\n")[0]
            return
        for source, fault in block.faults():
            if self._on_error is None:
                raise fault
            if source not in self._faulty:
                self._faulty.add(source)
                self._on_error(source, fault)

    def _conclude(self) -> None:
        inputs = self.inputs
        first = self.first_skipped
        if self.skipped and not self.count and self._listed_here:
            raise TokcliError(f"Nothing is left after --skip-bad. The first fault:\n{first}")
        warn_of_skipped(self.observer, self.skipped, first)
        if not self._listed_here or self._faulty:
            return
        if not self.count and (
            folders := set(inputs.paths) - {s.path or "-" for s in self.sources}
        ):
            raise TokcliError(f"{min(folders)} holds no document: its files are empty.")
        if inputs.separator and "\\" in inputs.separator and self.count <= len(self.sources):
            self.observer.notice(
                f"--separator {inputs.separator} cut nothing. It is taken literally: "
                "for a line end, write $'\\n' in the shell."
            )


def warn_of_skipped(observer: Observer, count: int, first: str | None) -> None:
    if count:
        what = "record or file" if count == 1 else "records or files"
        observer.warning(f"Skipped {count:,} bad {what}. The first: {first}")
