"""The Rust extension. IDs, ends and spans cross as native-endian u32 buffers."""

from collections.abc import Callable, Sequence
from typing import Literal, Self, final

from typing_extensions import Buffer

__version__: str

# Running a tokenizer

def digest(parts: Sequence[Buffer]) -> str:
    """A fast 128-bit hash in hex, for cache keys."""

def compile_image(
    pipeline: str,
    model: object,
    decode_table: Sequence[bytes | None],
    special: Sequence[int],
    metadata: bytes,
) -> bytes: ...

@final
class Pipeline:
    """The steps before the model: added tokens, normalizers and splitters."""

    def __new__(cls, plan: str) -> Self: ...
    def last_cut(self, data: Buffer, allow_special: bool) -> int:
        """The last offset where cutting a document changes no piece, or 0 if none is proven."""

    def normalize(self, data: Buffer) -> bytes: ...
    def pre_tokenize(
        self, data: Buffer, allow_special: bool
    ) -> list[tuple[bytes, int | None, int, int]]:
        """What the model is given: (text, added token's ID or None, start, end) in bytes."""

@final
class Encoded:
    @property
    def ids(self) -> bytes: ...
    @property
    def ends(self) -> bytes:
        """For each document, the number of IDs up to its end."""

    @property
    def unknown(self) -> int:
        """How often the model gave its unknown token."""

    @property
    def dropped(self) -> int:
        """How many bytes the tokenizer had no token for."""

@final
class Engine:
    """A compiled tokenizer. It is immutable, and releases the GIL for all but short texts."""

    def __new__(cls, image: bytes | str) -> Self:
        """Opens an image, or maps the file of one."""

    @property
    def metadata(self) -> bytes: ...
    @property
    def pipeline(self) -> Pipeline: ...
    def last_cut(self, data: Buffer, allow_special: bool) -> int:
        """The last offset where cutting a document changes no ID, or 0 if none is proven."""

    def encode(self, text: str | bytes, allow_special: bool) -> list[int]: ...
    def count(self, text: str | bytes, allow_special: bool) -> int: ...
    def encode_block(
        self,
        data: Buffer,
        documents: Buffer | None = None,
        *,
        open_start: bool = False,
        open_end: bool = False,
        allow_special: bool = False,
        prefix: Sequence[int] = ...,
        suffix: Sequence[int] = ...,
        sample: tuple[float, int] | None = None,
    ) -> Encoded:
        """Encodes the (start, end) `documents` of `data`, or all of it as one.

        `open_start` says that the first document began before a `last_cut`, and `open_end` that
        the last goes on after one; `prefix` and `suffix` go only on ends that are not open.
        `sample` is (dropout or smoothing, seed); document `i` is drawn with `seed + i`.
        """

    def spans(
        self,
        data: Buffer,
        unit: Literal["chars", "bytes"],
        *,
        open_start: bool = False,
        open_end: bool = False,
        allow_special: bool = False,
        sample: tuple[float, int] | None = None,
    ) -> tuple[Encoded, bytes]:
        """Encodes one document, and gives each token's (start, end) in it."""

    def gather(self, ids: Buffer, position: int = 0, skip_special: bool = False) -> bytes:
        """Joins what each token reads as mid-text. An error counts `ids[0]` as `position`."""

    def gather_documents(
        self, ids: Buffer, bounds: Buffer, ending: bytes, skip_special: bool
    ) -> bytes:
        """`gather` for the IDs between neighbouring `bounds`, with `ending` after each."""

    def is_skipped(self, id: int) -> bool:
        """Whether `skip_special` leaves this token out."""

    def merges(self) -> list[tuple[int, int, int]]:
        """The (left, right, joined) IDs of a BPE model, in the order in which they apply."""

    def unreachable(self) -> list[int]:
        """The tokens that the model does not give for their own text."""

# Words

def find_words(data: Buffer, documents: Buffer | None = None) -> tuple[bytes, int, int, int]:
    """Each word's (start, end), then the characters, letters, and letters of unspaced scripts."""

def word_costs(
    engine: Engine,
    data: Buffer,
    documents: Buffer,
    words: Buffer,
    ids: Buffer,
    ends: Buffer,
    *,
    open_start: bool,
    open_end: bool,
    allow_special: bool,
) -> tuple[bytes, int]:
    """How many of the unframed `ids` lie in each word, and how many words are one known token."""

@final
class WordCounts:
    """Counts words of several tokens in bounded memory, and lists them as (word, cost, count)."""

    def add(self, data: Buffer, words: Buffer, costs: Buffer) -> None: ...
    def costliest(self, limit: int) -> list[tuple[bytes, int, int]]: ...
    def most_split(self, limit: int) -> list[tuple[bytes, int, int]]:
        """By the tokens that would be saved if the word were one."""

# Streams

def walk(
    folder: str, hidden: bool, ignore_files: bool, globs: Sequence[str]
) -> tuple[list[tuple[str, int, bool]], list[int]]:
    """Files as (path, size, binary), and how many were hidden, ignored, unmatched, special."""

def complete_records(data: bytes, delimiter: bytes) -> tuple[int, int]:
    """How many delimiters `data` holds, and where the last one ends."""

def find_documents(
    data: bytes,
    ends: Sequence[int],
    *,
    delimiter: bytes | None,
    lines: bool,
    field: str | None,
    crlf_to_lf: bool,
    raw: bool,
    open_start: bool,
    open_end: bool,
) -> tuple[bytes | None, bytes, bytes, list[tuple[list[int], str | None]]]:
    """Cuts the parts of `data`, which end at `ends`, into documents.

    It gives the text of the JSON fields, if any; each document's (start, end) in that text, or
    else in `data`; its origin as (part, record in the part, offset in the part); and the origin of
    each bad record with its fault, where None is a byte that is not UTF-8.
    """

def print_ids(
    ids: bytes,
    ends: bytes,
    delimiters: tuple[bytes, bytes, bytes],
    open_start: bool = False,
    open_end: bool = False,
) -> bytes:
    """Decimal IDs. `delimiters` go before a document, between IDs (1 or 2 bytes), and after it."""

def narrow_ids(ids: bytes) -> bytes:
    """IDs as little-endian u16. One that does not fit is an error."""

def widen_ids(ids: bytes) -> bytes: ...

@final
class IdParser:
    """Reads IDs from text, into (IDs, how many of them come before each end of a document)."""

    def feed(self, text: bytes) -> tuple[bytes, bytes]: ...
    def finish(self) -> tuple[bytes, bytes]: ...

def exit_when_out_of_memory(message: str, code: int) -> None:
    """Has a failed allocation in Rust print `message` and exit, instead of aborting."""

def silence_panics() -> None:
    """Stops Rust from printing a panic, which Python receives as an exception anyway."""

# Training

def return_memory() -> None:
    """Gives freed memory back to the system, between stages that run on different threads."""

@final
class Pretokens:
    """Distinct pieces with their counts. It is immutable, and pickles.

    As bytes it is a run of records, sorted by piece: the count as a little-endian u64, the
    length as a u32, and the piece.
    """

    def __new__(cls, chunks: Sequence[bytes]) -> Self: ...
    def __len__(self) -> int: ...
    def __getnewargs__(self) -> tuple[list[bytes]]: ...
    def to_bytes(self) -> bytes: ...
    def write(self, path: str) -> None:
        """Writes `to_bytes()` without holding it."""

    def histogram(self) -> dict[int, tuple[int, int]]:
        """For each count, from the lowest: how many pieces have it, and their total length."""

    def most_common(self, limit: int) -> list[tuple[bytes, int]]: ...
    def characters(self) -> list[tuple[str, int, bool]]:
        """Each character, its count, and whether it is ever part of a longer piece."""

    def encoded(self, encode: Callable[[bytes, bytes], tuple[bytes, bytes]]) -> Pretokens:
        """Each piece as its u32 IDs, where `encode(data, documents)` gives (ids, ends)."""

@final
class PretokenCounts:
    """A table that any number of threads count pieces into."""

    def __new__(cls) -> Self: ...
    def count(
        self, pipeline: Pipeline, data: Buffer, documents: Buffer, open_start: bool, open_end: bool
    ) -> int:
        """Counts a block, with special tokens as boundaries. Returns the bytes of its documents."""

    def split(self, pipeline: Pipeline, pretokens: Pretokens) -> None:
        """Counts the parts that `pipeline` cuts `pieces` into."""

    def add(self, pretokens: Pretokens, factor: int) -> None: ...
    @property
    def size(self) -> int:
        """The memory that the table takes, and that writing it would."""

    def take(self) -> Pretokens:
        """Empties the table."""

@final
class SortedRuns:
    """Joins files of sorted records, and yields chunks of those whose sum reaches `min_count`."""

    def __new__(cls, paths: Sequence[str], min_count: int) -> Self: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> bytes: ...

@final
class Merges:
    """The merge loop. A candidate is (left ID, right ID, count, score, index of its corpus)."""

    def __new__(
        cls,
        corpora: Sequence[Pretokens],
        dev_sets: Sequence[tuple[Pretokens, float]],
        base_ids: Sequence[int] | dict[str, tuple[int, ...]] | None,
        alphabet: Sequence[tuple[bytes, int]],
        rules: object,
    ) -> Self:
        """`alphabet` gives each first ID's spelling and length; ID 0 stands for no token.

        `base_ids` gives each byte's ID; or each character's when first in a piece, in its middle,
        last and alone; or is None for pieces that are IDs. With `dev_sets`, each merge is chosen by
        the corpus whose judge has the most tokens for its size. `rules` is a `merges.Rules`.
        """

    def step(self, limit: int) -> list[tuple[int, int, int, float, int]]:
        """Makes up to `limit` merges, and none only at the end."""

    def top_candidates(self, limit: int) -> tuple[list[tuple[int, int, int, float, int]], int]:
        """The best candidates for the next merge, and how many tie for first place."""

    @property
    def tokens(self) -> int:
        """The length of the corpora as they are now cut."""

@final
class Lattice:
    """All cuts of all pieces into Unigram tokens. Scores and counts cross as f64 buffers."""

    def __new__(cls, pretokens: Pretokens, tokens: Sequence[str]) -> Self: ...
    def expect(self, scores: bytes) -> tuple[bytes, float]:
        """Each token's expected count, and the log-likelihood, for scores from -20 to 0."""

    def alternatives(self, scores: bytes) -> bytes:
        """For each token, the best score of its text without it."""

    def retain(self, keep: bytes) -> None:
        """Drops the tokens whose byte is 0. Characters must stay."""
