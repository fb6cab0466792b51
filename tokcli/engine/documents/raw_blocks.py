"""About 1 MB of input as it was read, before it is checked and divided into documents."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tokcli.engine.documents.sources import BadInput, Source

    # The last offset at which a long document may be cut without changing the result, or 0.
    LastCut = Callable[[memoryview], int]

BLOCK_SIZE = 1 << 20
MAX_UNCUT_BYTES = 256 << 20  # of a record, of a document held whole, and of text with no safe cut
RECORD_LIMIT = f"a record is limited to {MAX_UNCUT_BYTES >> 20} MiB"
CUT_CONTEXT = 256  # bytes; more than the check of a safe cut looks at on either side


class SourceRange:
    """Consecutive bytes of one source: whole records, or a fragment of one document."""

    __slots__ = ("length", "mark_length", "offset", "record", "source")

    def __init__(
        self, source: Source, length: int, offset: int, record: int, mark_length: int
    ) -> None:
        self.source = source
        self.length = length
        self.offset = offset  # in the source's text as read
        self.record = record  # how many records of the source lie before it
        self.mark_length = mark_length  # of the source's byte-order mark, which `offset` leaves out


class RawBlock:
    """Source ranges whose bytes follow each other, not yet checked or cut into documents."""

    def __init__(self) -> None:
        self.ranges: list[SourceRange] = []
        self.buffers: list[bytes] = []  # for each range, bytes that start with its own
        self.size = 0
        self.progress = 0  # stored bytes that were read for it
        self.open_start = False
        self.open_end = False
        self.row_ends: list[int] | None = None  # in a table's one range, where each row ends
        self.bad_rows: dict[int, str] = {}  # what is wrong with a row, by its index
        self.line_numbers: list[int] | None = None  # where each row starts, in a table of text
        self.kept_rows: list[dict[str, object]] = []  # each row's columns that are kept, if any are
        self.notices: list[str] = []  # about sources whose format was found as they were read
        self.error: tuple[Source, BadInput] | None = None  # what ended the reading of a source
        self.is_early = False  # the input so far is under a block, too little to start threads

    def add(self, source_range: SourceRange, data: bytes) -> None:
        self.ranges.append(source_range)
        self.buffers.append(data)
        self.size += source_range.length

    def data(self) -> bytes:
        """The ranges' bytes. Unused ones may follow, which saves a copy."""
        if len(self.buffers) == 1:
            return self.buffers[0]
        pairs = zip(self.ranges, self.buffers, strict=True)
        return b"".join([buffer[: source_range.length] for source_range, buffer in pairs])
