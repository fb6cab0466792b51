"""The Rust extension, whose source is in `native/src`.

IDs, ends and (start, end) spans are passed as buffers of native-endian u32s. A `Buffer` argument is
read in place if it is a `bytes` or a memoryview of one. Any other is copied first, since another
thread could write to it during the call.

A pre-token is a span of text that the pre-tokenizers hand to the model. A safe cut is an offset at
which a document can be divided without changing its IDs. `open_start` says that a text continues a
document from a safe cut, and `open_end` that the document continues after it.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, Self, SupportsIndex, TypeAlias, final

from _typeshed import SupportsRead, SupportsWrite
from typing_extensions import Buffer, disjoint_base

__version__: str

# For type checkers alone: every special token or none, or those with these texts.
AllowSpecial: TypeAlias = bool | Collection[str]

# Running a tokenizer

def digest(parts: Sequence[Buffer]) -> str:
    """A fast 128-bit hash in hex, for cache keys."""

def parse_ranks(data: bytes, max_tokens: int) -> tuple[bytes | None, ...] | None:
    """The token of each rank in a rank file, with None in the gaps.

    It gives None unless the file is as tiktoken writes it: rising ranks below `max_tokens`, single
    spaces, and a line feed after each line. Tokens may repeat.
    """

def from_byte_level(tokens: Sequence[str | None]) -> list[bytes]:
    """The bytes that each token spells in GPT-2's alphabet, or b"" if it is not in that."""

def hex_array(tokens: Sequence[bytes | None]) -> bytes:
    """A JSON array of the tokens in hex, such as `["6869",null]`."""

def repeated_tokens(tokens: Sequence[bytes | None]) -> list[int]:
    """The index of each token that a later one equals, unless it is empty."""

def compile_image(
    pipeline: str,
    model: object,
    decode_table: Sequence[bytes | None],
    special: Sequence[int],
    special_ids: dict[str, int],
    metadata: bytes,
) -> bytes:
    """Compiles a tokenizer into the image that `Engine` opens.

    `pipeline` is JSON, as for `Pipeline`. `decode_table` gives the bytes that each ID decodes to in
    the middle of a text, or None for an unused ID. `special` lists the IDs that `skip_special`
    leaves out, and `special_ids` the texts that `allow_special` may name. `metadata` is stored as
    it is, for `Engine.metadata`.
    """

@final
class Pipeline:
    """The steps before the model: added tokens, normalizers and pre-tokenizers."""

    def __new__(cls, plan: str) -> Self: ...
    def last_cut(self, data: Buffer, allow_special: bool) -> int:
        """The last offset where a cut changes no pre-token, or 0 if none is proven."""

    def normalize(self, data: Buffer) -> bytes: ...
    def pre_tokenize(
        self, data: Buffer, allow_special: bool
    ) -> list[tuple[bytes, int | None, int, int]]:
        """Each pre-token or added token, as (text, added token's ID or None, start, end).

        The offsets are in the bytes of `data`.
        """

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
        """Opens an image, given as bytes or as the path of a file to map."""

    @property
    def metadata(self) -> bytes: ...
    @property
    def pipeline(self) -> Pipeline: ...
    def last_cut(self, data: Buffer, allow_special: AllowSpecial) -> int:
        """The last safe cut in `data`, or 0 if none is proven."""

    def pre_tokenize(
        self, data: Buffer, allow_special: AllowSpecial
    ) -> list[tuple[bytes, int | None, int, int]]:
        """As `Pipeline.pre_tokenize`."""

    def encode(self, text: str | bytes, allow_special: AllowSpecial) -> list[int]: ...
    def count(self, text: str | bytes, allow_special: AllowSpecial) -> int: ...
    def encode_group(
        self,
        group: TextGroup,
        allow_special: AllowSpecial,
        prefix: Sequence[int],
        suffix: Sequence[int],
    ) -> Encoded: ...
    def align(
        self, text: str | bytes, allow_special: AllowSpecial, *, whole_clusters: bool = False
    ) -> tuple[bytes, bytes, bytes]:
        """The IDs of `text`, their (start, end) in its characters, and their word IDs.

        The offsets are those of `tokenizers`, or with `whole_clusters` those of `spans`.
        """

    def encode_block(
        self,
        data: Buffer,
        documents: Buffer | None = None,
        *,
        open_start: bool = False,
        open_end: bool = False,
        allow_special: AllowSpecial = ...,
        prefix: Sequence[int] = ...,
        suffix: Sequence[int] = ...,
        sample: tuple[float, int] | None = None,
    ) -> Encoded:
        """Encodes the (start, end) `documents` of `data`, or all of it as one.

        `open_start` applies to the first document and `open_end` to the last. `prefix` and `suffix`
        are added to each document, except at an open end. `sample` is (BPE's dropout or Unigram's
        smoothing, seed), and document `i` is sampled with `seed + i`.
        """

    def spans(
        self,
        data: Buffer,
        unit: Literal["chars", "bytes"],
        *,
        open_start: bool = False,
        open_end: bool = False,
        allow_special: AllowSpecial = ...,
        sample: tuple[float, int] | None = None,
    ) -> tuple[Encoded, bytes]:
        """Encodes one document, and gives each token's (start, end) in it."""

    def gather(self, ids: Buffer, position: int = 0, skip_special: bool = False) -> bytes:
        """Decodes `ids` as the middle of a text: the caller corrects a document's ends.

        The error for an unknown ID numbers the IDs from `position`.
        """

    def gather_documents(
        self, ids: Buffer, bounds: Buffer, ending: bytes, skip_special: bool
    ) -> bytes:
        """`gather` for the IDs between neighbouring `bounds`, with `ending` after each."""

    def model_id(self, token: bytes) -> int | None:
        """Undoes `model_token`."""

    def model_token(self, id: int) -> bytes:
        """The bytes that the model matches for `id`. They are empty if it matches none."""

    def merges(self) -> list[tuple[int, int, int]]:
        """The (left, right, merged) IDs of a BPE model, in the order in which they apply."""

    def unreachable(self) -> list[int]:
        """The tokens that the model does not give for their own text."""

@disjoint_base
class Codec:
    """The base class of `Tokenizer`. `help` gives its methods' whole documentation.

    A subclass calls `_attach` once, with the IDs that `add_special` adds. It gives its `Decoder`
    from a method `_decoder`, which is called on first use.
    """

    def __new__(cls, *_args: object, **_keywords: object) -> Self: ...
    def _attach(self, engine: Engine, prefix: Sequence[int], suffix: Sequence[int]) -> None: ...
    def encode(
        self, text: str | bytes, *, add_special: bool = False, allow_special: AllowSpecial = False
    ) -> list[int]:
        """Encode `text` as a list of token IDs.

        `add_special` adds the model's own BOS, EOS, CLS or SEP. `allow_special` reads text such as
        "<|endoftext|>" as that special token: all of them if True, or only those in a set.
        """

    def count(
        self, text: str | bytes, *, add_special: bool = False, allow_special: AllowSpecial = False
    ) -> int:
        """Count the IDs that `encode` would give for the same arguments, without listing them."""

    def decode(self, ids: Iterable[SupportsIndex], *, skip_special: bool = False) -> str:
        """Decode IDs to a string. Bytes that make no whole character become U+FFFD."""

    def decode_bytes(self, ids: Iterable[SupportsIndex], *, skip_special: bool = False) -> bytes:
        """Decode IDs as `decode` does, but to the exact bytes, even for part of a character."""

@final
class TextGroup:
    """Texts taken from `source` until they hold `max_bytes`. Their UTF-8 is borrowed."""

    def __new__(cls, source: Iterator[str | bytes], max_bytes: int) -> Self: ...
    @property
    def is_full(self) -> bool:
        """False if `source` ran out first."""

def to_utf8(text: str | bytes) -> bytes:
    """A text as the engine reads it: a pair of surrogates is joined, and a lone one is U+FFFD."""

def split_ids(blocks: Sequence[tuple[Buffer, Buffer]]) -> list[list[int]]:
    """A list of IDs for each document of the blocks, which are IDs and their documents' ends."""

def list_pairs(pairs: Buffer) -> list[tuple[int, int]]: ...

@final
class Decoder:
    """How one tokenizer decodes. `build_decode_tables` gives the keyword arguments.

    Args:
        first: If given, the first token loses a leading space, or has the text that this table
            gives for its ID. The table is sorted (ID, start, end) entries, and the texts.
        first_repeats: While the text is still empty, the next token counts as the first too.
        last: As `first`, for the last token and a trailing space.
        strip: A byte, and how many of it to remove from the start.
        marks_bytes: Each byte of a broken character becomes a U+FFFD.
        byte_ids: The byte tokens. If a run of them is not all UTF-8, each becomes a U+FFFD.
        chain: Starts a `ChainStream`, for a chain of decoders that the others cannot express.
    """

    def __new__(
        cls,
        engine: Engine,
        *,
        first: tuple[bytes, bytes] | None = None,
        first_repeats: bool = False,
        last: tuple[bytes, bytes] | None = None,
        strip: tuple[int, int] = ...,
        marks_bytes: bool = False,
        byte_ids: Sequence[int] | None = None,
        chain: Callable[[bool], Any] | None = None,
    ) -> Self: ...

@final
class DecodeStream:
    """Decodes IDs as a model makes them. `Tokenizer.decode_stream` starts one."""

    def __new__(cls, decoder: Decoder, skip_special: bool) -> Self: ...
    def step(self, ids: SupportsIndex | Iterable[SupportsIndex]) -> str:
        """Take one ID or several, and return the text that no later ID can change."""

    def finish(self) -> str:
        """Return the text that was held back. The next `step` starts a new text."""

@final
class ByteStream:
    """Gives the same bytes however a document's IDs are divided among calls of `feed`."""

    def __new__(cls, decoder: Decoder, skip_special: bool) -> Self: ...
    @property
    def only_joins(self) -> bool:
        """Whether a document's ends read like its middle, so that `Engine.gather` decodes it."""

    def feed(self, ids: Buffer | Iterable[SupportsIndex], /) -> bytes:
        """Takes IDs as `decode` does, except that plain bytes hold packed u32s."""

    def finish(self) -> bytes:
        """Ends the document. The next call of `feed` starts another."""

# Words

def find_words(data: Buffer, documents: Buffer | None = None) -> tuple[bytes, int, int, int]:
    """Finds words by Unicode's rules.

    Returns their spans, and the numbers of characters, of letters, and of letters in scripts that
    put no spaces between words.
    """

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
    allow_special: AllowSpecial,
) -> tuple[bytes, int]:
    """The number of tokens in each word, and the number of words that are one known token.

    `ids` and `ends` come from `encode_block`, with no prefix or suffix.
    """

@final
class WordCounts:
    """Counts the words that take several tokens, in bounded memory.

    It lists them as (word, cost in tokens, count).
    """

    def add(self, data: Buffer, words: Buffer, costs: Buffer) -> None: ...
    def costliest(self, limit: int) -> list[tuple[bytes, int, int]]: ...
    def most_split(self, limit: int) -> list[tuple[bytes, int, int]]:
        """The words that would save the most tokens if each were a single token."""

# Streams

def walk_folder(
    folder: str, hidden: bool, ignore_files: bool, globs: Sequence[str]
) -> tuple[list[tuple[str, int, bool]], list[tuple[str, int, str]]]:
    """Lists a folder's files as (path, size, is binary), in sorted order.

    Also returns the entries that were left out, as (path, size, reason).
    """

@final
class PathRules:
    """The rules of `walk_folder`, for relative paths that are not on disk."""

    @staticmethod
    def globs(globs: Sequence[str]) -> PathRules: ...
    @staticmethod
    def ignore_file(lines: Sequence[str]) -> PathRules: ...
    def excludes(self, path: str, is_folder: bool) -> bool | None:
        """Whether the rules leave out this path, or None if they do not mention it."""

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
    """Divides `data`, whose sources end at the offsets `ends`, into documents.

    Returns:
        The joined text of the JSON fields, or None without `field`.
        Each document's span in that text, or else in `data`.
        Each document's origin: (source, record in the source, offset in the source).
        Each bad record's origin and error message, which is None for invalid UTF-8.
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
class JoinedBytes:
    """Buffers that are addressed as if they were joined, with no copy."""

    def __new__(cls, parts: Sequence[bytes]) -> JoinedBytes: ...
    def gather(self, starts: bytes, lengths: bytes) -> bytes:
        """Joins these ranges. Both arguments hold a u64 for each, in bytes."""

@final
class IdParser:
    """A streaming parser for IDs in text.

    Each call returns the new IDs and, for each document that ended, how many of them precede that.
    """

    def feed(self, text: bytes) -> tuple[bytes, bytes]: ...
    def finish(self) -> tuple[bytes, bytes]: ...

def exit_when_out_of_memory(message: str, code: int) -> None:
    """Makes a failed allocation in Rust print `message` and exit, instead of aborting."""

def silence_panics() -> None:
    """Stops Rust from printing a panic, which Python receives as an exception anyway."""

# Training

def return_memory() -> None:
    """Gives freed memory back to the system, between stages that run on different threads."""

def last_fragment_end(text: Buffer) -> int:
    """The last offset at which a long pre-token that starts with `text` is cut for sampling."""

@final
class Pretokens:
    """Distinct pre-tokens with their counts. It is immutable, and pickles.

    As bytes it is a sequence of records, sorted by pre-token: the count as a little-endian u64, the
    length as a u32, and the pre-token.
    """

    def __new__(cls, chunks: Sequence[bytes]) -> Self: ...
    def __len__(self) -> int: ...
    def __getnewargs__(self) -> tuple[list[bytes]]: ...
    def to_bytes(self) -> bytes: ...
    def write(self, file: SupportsWrite[bytes]) -> None:
        """Writes a run for `SortedRuns`. Pre-tokens of over 16 KB are cut into fragments."""

    def histogram(self) -> dict[int, tuple[int, int]]:
        """For each count, from the lowest: how many pre-tokens have it, and their total length."""

    def most_common(self, limit: int) -> list[tuple[bytes, int]]: ...
    def id_counts(self) -> dict[int, int]:
        """For the result of `encoded`: how often each ID occurs."""

    def characters(self) -> list[tuple[str, int, bool]]:
        """Each character, its count, and whether it is ever part of a longer pre-token."""

    def sample(self, limit: int, max_bytes: int) -> tuple[Pretokens, int]:
        """Those of lowest rank below `limit` that fit in `max_bytes`, and the limit of those."""

    def weighted(self, limit: int, factor: float) -> Pretokens:
        """Estimates `factor` times a corpus's counts from its sample below `limit`."""

    def thinned(self, threshold: int, as_words: bool) -> bytes:
        """The records of all that reach `threshold`, and of a weighted sample of the others."""

    def encoded(self, encode: Callable[[bytes, bytes], tuple[bytes, bytes]]) -> Pretokens:
        """Replaces each pre-token by its IDs. `encode(data, documents)` returns (ids, ends)."""

@final
class PretokenCounts:
    """A table in which any number of threads count pre-tokens."""

    def __new__(cls) -> Self: ...
    def count(
        self,
        pipeline: Pipeline,
        data: Buffer,
        documents: Buffer,
        open_start: bool,
        open_end: bool,
        limit: int | None = None,
    ) -> int:
        """Counts a block, with special tokens as boundaries. Returns the bytes of its documents.

        With a `limit`, long pre-tokens are cut, and only those of a lower rank are counted.
        """

    def split(self, pipeline: Pipeline, pretokens: Pretokens) -> None:
        """Splits `pretokens` further with `pipeline`, and counts the results."""

    def add(self, pretokens: Pretokens, factor: int) -> None: ...
    @property
    def size(self) -> int:
        """The bytes that the table takes, plus those that sorting it for a file would."""

    def take(self) -> Pretokens:
        """Returns the counts, and empties the table."""

@final
class SortedRuns:
    """Merges runs of sorted records, and yields their sums in chunks."""

    def __new__(cls, runs: Sequence[SupportsRead[bytes]]) -> Self: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> bytes: ...

@final
class Merges:
    """The merge loop that trains BPE and WordPiece.

    A candidate is (left ID, right ID, count, score, index of its corpus).
    """

    def __new__(
        cls,
        corpora: Sequence[Pretokens],
        dev_sets: Sequence[tuple[Pretokens, float]],
        base_ids: Sequence[int] | dict[str, tuple[int, ...]] | None,
        alphabet: Sequence[tuple[bytes, int]],
        rules: object,
    ) -> Self:
        """Counts the pairs of `corpora`.

        Args:
            dev_sets: For fair training, each corpus's dev set and its size. Each merge is then
                chosen by the corpus whose dev set has the most tokens for its size.
            base_ids: Each byte's ID; or each character's four IDs, for when it is first in a
                pre-token, in the middle, last and alone; or None if the pre-tokens are IDs.
            alphabet: The piece and length of each initial ID. ID 0 stands for no token.
            rules: The trainer's `Rules`.
        """

    def step(self, limit: int) -> list[tuple[int, int, int, float, int]]:
        """Makes up to `limit` merges. An empty list means that training is over."""

    def top_candidates(self, limit: int) -> tuple[list[tuple[int, int, int, float, int]], int]:
        """The best candidates for the next merge, and how many tie for first place."""

    @property
    def tokens(self) -> int:
        """The length of the corpora in tokens, after the merges so far."""

@final
class Lattice:
    """Every Unigram segmentation of every pre-token. Scores and counts are buffers of f64s."""

    def __new__(cls, pretokens: Pretokens, tokens: Sequence[str]) -> Self: ...
    def expect(self, scores: bytes) -> tuple[bytes, float]:
        """Each token's expected count, and the log-likelihood, for scores from -20 to 0."""

    def alternatives(self, scores: bytes) -> bytes:
        """For each token, the best score of its text without it."""

    def retain(self, keep: bytes) -> None:
        """Drops the tokens whose byte is 0. Characters must stay."""

@final
class ShortestPaths:
    """Cuts lines into the cheapest tokens. A call takes every `parts`-th line, from `part` on."""

    def __new__(cls, tokens: Sequence[str], costs: bytes, byte_cost: int) -> Self:
        """`tokens` hold all of ASCII, and `costs` are u16s. Other characters may go as bytes."""

    def measure(self, lines: Pretokens, part: int, parts: int) -> bytes:
        """Each token's uses and loss as u64s, and then those of the byte tokens together."""

    def count_pairs(self, lines: Pretokens, part: int, parts: int) -> None: ...
    def take_pairs(self, limit: int) -> list[tuple[int, int, int]]:
        """The commonest adjacent tokens that were counted, as (left, right, count)."""
