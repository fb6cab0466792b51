"""A tokenizer as one immutable value: a closed set of typed steps.

Every format reads to a `Spec` and writes from one, and every trainer returns one. Text passes
through it in the order of its fields. Unless a step says otherwise, it means what the step of
the same name means in `tokenizers`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field
from enum import IntEnum
from typing import Literal

from tokcli.engine.spec.value import Value

Dialect = Literal["literal", "tokenizers", "tiktoken"]
Behavior = Literal["isolated", "removed", "contiguous", "merged_with_previous", "merged_with_next"]
PrependScheme = Literal["always", "first", "never"]
Template = tuple[tuple[int | str, int], ...]

ROLES = ("bos", "eos", "pad", "unk", "mask", "cls", "sep")
SPACE_MARK = "▁"


class Pattern(Value):
    r"""Text to look for. It carries its dialect, since libraries read `\p{N}{1,3}+` differently."""

    text: str
    dialect: Dialect


# Normalizers


class UnicodeForm(Value):
    form: Literal["nfc", "nfd", "nfkc", "nfkd"]


class Lowercase(Value):
    pass


class Strip(Value):
    left: bool = True
    right: bool = True


class StripAccents(Value):
    pass


class Nmt(Value):
    pass


class BertNormalizer(Value):
    clean_text: bool = True
    pad_chinese: bool = True
    strip_accents: bool = True
    lowercase: bool = True


class Replace(Value):
    """Both a normalizer and a decoder."""

    pattern: Pattern
    content: str


class Prepend(Value):
    text: str


class Precompiled(Value):
    """SentencePiece's character map as `tokenizers` applies it, one grapheme at a time."""

    charmap: bytes


class ByteLevelNormalizer(Value):
    pass


class SentencePieceNormalizer(Value):
    """The normalizer of `sentencepiece` itself. It leaves user-defined pieces as they are."""

    charmap: bytes = b""
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    whitespace_as_suffix: bool = False


Normalizer = (
    UnicodeForm
    | Lowercase
    | Strip
    | StripAccents
    | Nmt
    | BertNormalizer
    | Replace
    | Prepend
    | Precompiled
    | ByteLevelNormalizer
    | SentencePieceNormalizer
)


# Pre-tokenizers


class Split(Value):
    """Splits at a pattern. tiktoken keeps only the matches, which is "removed" with `invert`."""

    pattern: Pattern
    behavior: Behavior = "isolated"
    invert: bool = False


class ByteLevel(Value):
    """Maps each byte to a printable character, after GPT-2's split if `use_regex`."""

    add_prefix_space: bool = False
    use_regex: bool = True


class Metaspace(Value):
    """Only version 2.0 of tokenizer.json has the last two options. There this step is first."""

    replacement: str = SPACE_MARK
    prepend: PrependScheme = "always"
    split: bool = True
    # Whitespace of any kind is dropped, and each word after the first gets the mark.
    any_whitespace: bool = False
    # "first" is the text before any added token, even if normalizers removed its first character.
    first_segment: bool = False


class BertSplit(Value):
    pass


class Whitespace(Value):
    """Runs of word characters, and runs of other characters that are not whitespace."""


class WhitespaceSplit(Value):
    pass


class Punctuation(Value):
    behavior: Behavior = "isolated"


class Digits(Value):
    individual: bool = False


class Delimiter(Value):
    character: str


class FixedLength(Value):
    length: int


class UnicodeScripts(Value):
    pass


PreTokenizer = (
    Split
    | ByteLevel
    | Metaspace
    | BertSplit
    | Whitespace
    | WhitespaceSplit
    | Punctuation
    | Digits
    | Delimiter
    | FixedLength
    | UnicodeScripts
)


# Models. `tokens[id]` is a piece: the vocabulary's own spelling, such as "Ġare", or None.


class Kind(IntEnum):
    """What a SentencePiece piece is for, numbered as in its files and in GGUF."""

    NORMAL = 1
    UNKNOWN = 2
    CONTROL = 3
    USER_DEFINED = 4
    UNUSED = 5
    BYTE = 6


class MergeBpe(Value):
    """Merges the adjacent pair of IDs that comes first in `merges`, until none is left."""

    tokens: tuple[str | None, ...]
    merges: tuple[tuple[int, int], ...]
    unk: int | None = None
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    continuing_prefix: str = ""
    end_of_word: str = ""


class RankBpe(Value):
    """tiktoken's BPE. A pre-token that is in the vocabulary stays whole.

    In any other, the adjacent pair whose joined bytes have the lowest ID merges first.
    """

    tokens: tuple[bytes | None, ...]  # no two are equal


class ScoreBpe(Value):
    """SentencePiece's BPE: the adjacent pair whose joined piece scores best merges first.

    Pieces of the kind BYTE give byte fallback.
    """

    tokens: tuple[str, ...]
    scores: tuple[float, ...]
    kinds: tuple[Kind, ...]


class Unigram(Value):
    """The segmentation with the best total score, as `tokenizers` finds it."""

    tokens: tuple[str, ...]
    scores: tuple[float, ...]
    unk: int | None = None
    byte_fallback: bool = False


class PieceUnigram(Value):
    """Unigram as `sentencepiece` runs it, with 32-bit sums. Each word is segmented alone."""

    tokens: tuple[str, ...]
    scores: tuple[float, ...]
    kinds: tuple[Kind, ...]


class WordPiece(Value):
    tokens: tuple[str | None, ...]
    unk: int | None
    continuing_prefix: str = "##"
    max_word_chars: int = 100


class WordLevel(Value):
    tokens: tuple[str | None, ...]
    unk: int | None


Model = MergeBpe | RankBpe | ScoreBpe | Unigram | PieceUnigram | WordPiece | WordLevel


class AddedToken(Value):
    """A token that is found before the model runs. Its ID may also be one of the model's."""

    id: int
    text: str
    special: bool = True
    normalized: bool = False
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    # Whether it is matched in text. `sentencepiece`, for one, never matches its control tokens.
    typeable: bool = True
    # The search goes on as in `tokenizers` 1.0: after the whitespace that `rstrip` took, and from
    # inside a match that `single_word` refused. In 0.23 it goes on from the match's end.
    rescans: bool = False


class PostProcessor(Value):
    """The IDs that `add_special` puts around a document.

    `pair` is the template for two texts, as (ID or "A" or "B", type ID). Without one, each
    text has the prefix and the suffix, and the second has the type ID 1.
    """

    prefix: tuple[int, ...] = ()
    suffix: tuple[int, ...] = ()
    pair: Template = ()
    # Of the prefix's IDs, a single text and the suffix's IDs, unless all are 0. XLNet's CLS has 2.
    type_ids: tuple[int, ...] = ()

    def single_template(self) -> Template:
        plain = self._around("A", 0)
        if len(self.type_ids) != len(plain):
            return plain
        return tuple(zip((part for part, _ in plain), self.type_ids, strict=True))

    def pair_template(self) -> Template:
        return self.pair or self._around("A", 0) + self._around("B", 1)

    def renumbered(self, new_id: Callable[[int], int]) -> PostProcessor:
        prefix, suffix = tuple(map(new_id, self.prefix)), tuple(map(new_id, self.suffix))
        pair = tuple((p if isinstance(p, str) else new_id(p), type_id) for p, type_id in self.pair)
        return PostProcessor(prefix, suffix, pair, self.type_ids)

    def _around(self, text: str, type_id: int) -> Template:
        parts: tuple[int | str, ...] = (*self.prefix, text, *self.suffix)
        return tuple((part, type_id) for part in parts)


# Decoders. With none, tokens are joined by spaces; `RankBpe` tokens are bytes and need none.


class ByteLevelDecoder(Value):
    pass


class MetaspaceDecoder(Value):
    replacement: str = SPACE_MARK
    prepend: PrependScheme = "always"


class WordPieceDecoder(Value):
    prefix: str = "##"
    cleanup: bool = True


class EndOfWordDecoder(Value):
    suffix: str = "</w>"


class CtcDecoder(Value):
    pad: str = "<pad>"
    word_delimiter: str = "|"
    cleanup: bool = True


class ByteFallback(Value):
    pass


class Fuse(Value):
    pass


class StripDecoder(Value):
    character: str = " "
    start: int = 0
    stop: int = 0


class SentencePieceDecoder(Value):
    """The whole decoder of `sentencepiece`, whose flags are those of its normalizer."""

    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    unk_surface: str = " ⁇ "


Decoder = (
    ByteLevelDecoder
    | MetaspaceDecoder
    | WordPieceDecoder
    | EndOfWordDecoder
    | CtcDecoder
    | ByteFallback
    | Fuse
    | StripDecoder
    | Replace
    | SentencePieceDecoder
)


class Spec(Value, kw_only=True):
    added: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer, ...] = ()
    model: Model
    post: PostProcessor = PostProcessor()
    decoders: tuple[Decoder, ...] = ()

    # These sit beside the pipeline, and are no part of the fingerprint.
    roles: Mapping[str, int] = field(default_factory=dict)
    chat_templates: Mapping[str, str] = field(default_factory=dict)  # the usual one is "default"
    format: str = ""  # what it was read from, such as "tokenizer.json"
    # What whoever loads it is told about its files, each time.
    warnings: tuple[str, ...] = ()
    advisories: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()


# The steps by which SentencePiece's models spell a space, and read it back.
MARK_SPACES = Replace(Pattern(" ", "literal"), SPACE_MARK)
UNMARK_SPACES = Replace(Pattern(SPACE_MARK, "literal"), " ")
