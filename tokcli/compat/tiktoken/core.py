"""`Encoding`, with the methods, attributes and error types that it has in tiktoken."""

from __future__ import annotations

from tokcli._native import to_utf8
from tokcli.compat.tiktoken._lazy import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Sequence, Set
    from typing import Any, ClassVar, Literal, NoReturn, Self

    import numpy as np
    from numpy.typing import NDArray

    from tokcli.compat.tiktoken._bpe import CoreBpe

    Allowed = Literal["all"] | Set[str]
    Disallowed = Literal["all"] | Collection[str]

ENCODINGS: dict[str, Encoding] = {}  # those that `get_encoding` has loaded
_NONE: frozenset[str] = frozenset()
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Encoding:
    """A byte-level BPE tokenizer. It is compiled once, and later found in tokcli's cache.

    Args:
        pat_str: The regular expression whose matches are encoded.
        mergeable_ranks: The ID of each token. Of two merges, that with the lower ID comes first.
        special_tokens: The ID of each special token.
        explicit_n_vocab: The number of tokens that there must be, with no gap in their IDs.

    Raises:
        ValueError: The pattern is not valid, or tokcli cannot run the encoding exactly.

    >>> from tokcli.compat import tiktoken
    >>> ranks = {b"a": 0, b"b": 1, b"ab": 2}
    >>> mine = tiktoken.Encoding("mine", pat_str="[ab]+", mergeable_ranks=ranks, special_tokens={})
    >>> mine.encode("abba")
    [2, 1, 0]
    """

    # `get_encoding`, for unpickling. The registry sets it, being the layer above.
    _get_registered: ClassVar[Callable[[str], Encoding]]

    def __init__(
        self,
        name: str,
        *,
        pat_str: str,
        mergeable_ranks: dict[bytes, int],
        special_tokens: dict[str, int],
        explicit_n_vocab: int | None = None,
    ) -> None:
        from tokcli.compat.tiktoken._custom import compile_bpe

        self.name = name
        self.max_token_value = max([max(mergeable_ranks.values()), *special_tokens.values()])
        size, highest = len(mergeable_ranks) + len(special_tokens), self.max_token_value
        if explicit_n_vocab and not explicit_n_vocab == size == highest + 1:
            raise AssertionError(
                f"explicit_n_vocab is {explicit_n_vocab:,}, "
                f"but there are {size:,} tokens with IDs up to {highest:,}."
            )
        self._pat_str = pat_str
        self._mergeable_ranks = mergeable_ranks
        self._special_tokens = special_tokens
        self._core_bpe = compile_bpe(pat_str, mergeable_ranks, special_tokens)

    @classmethod
    def _from_core(cls, name: str, bpe: CoreBpe, max_token_value: int) -> Self:
        """For an image that is compiled already. The pattern and the ranks are made when read."""
        encoding = cls.__new__(cls)
        encoding.name, encoding.max_token_value = name, max_token_value
        encoding._special_tokens, encoding._core_bpe = dict(bpe.special), bpe
        return encoding

    def encode(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> list[int]:
        """Encode `text` as token IDs. A lone surrogate counts as U+FFFD.

        Args:
            allowed_special: The special tokens to read from the text as such.
            disallowed_special: Those whose text is a ValueError; "all" means all but the allowed.
                The text of any other is ordinary text.
        """
        allowed = self._check_special(text, allowed_special, disallowed_special)
        try:
            return self._core_bpe.encode(text, allowed)
        except UnicodeEncodeError:
            return self._core_bpe.encode(to_utf8(text).decode(), allowed)

    def encode_ordinary(self, text: str) -> list[int]:
        """Encode `text`, in which special tokens are ordinary text."""
        try:
            return self._core_bpe.encode_ordinary(text)
        except UnicodeEncodeError:
            return self._core_bpe.encode_ordinary(to_utf8(text).decode())

    def encode_to_numpy(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> NDArray[np.uint32]:
        """`encode`, as a read-only array. A surrogate is a UnicodeEncodeError."""
        import numpy as np

        allowed = self._check_special(text, allowed_special, disallowed_special)
        return np.frombuffer(self._core_bpe.encode_to_buffer(text, allowed), np.uint32)

    def encode_batch(
        self,
        text: list[str],
        *,
        num_threads: int = 8,
        allowed_special: Allowed = _NONE,
        disallowed_special: Disallowed = "all",
    ) -> list[list[int]]:
        """`encode` for each text. Threads share the work, unless a special token may be in it."""
        threads = _check_threads(num_threads)
        texts, bpe = list(text), self._core_bpe
        allowed = self.special_tokens_set if allowed_special == "all" else allowed_special
        disallowed = disallowed_special if disallowed_special == "all" else set(disallowed_special)
        if _runs_natively(self.encode, texts) and all(
            bpe.is_ordinary(one, self._check_special(one, allowed, disallowed)) for one in texts
        ):
            return bpe.encode_ordinary_batch(texts, threads)
        return [
            self.encode(one, allowed_special=allowed, disallowed_special=disallowed)
            for one in texts
        ]

    def encode_ordinary_batch(self, text: list[str], *, num_threads: int = 8) -> list[list[int]]:
        """`encode_ordinary` for each text. Threads share the work."""
        threads = _check_threads(num_threads)
        texts = list(text)
        if _runs_natively(self.encode_ordinary, texts):
            return self._core_bpe.encode_ordinary_batch(texts, threads)
        return list(map(self.encode_ordinary, texts))

    def encode_with_unstable(
        self, text: str, *, allowed_special: Allowed = _NONE, disallowed_special: Disallowed = "all"
    ) -> tuple[list[int], list[list[int]]]:
        """The IDs that more text would not change, and the ways in which they could go on."""
        from tokcli.compat.tiktoken._unstable import encode_with_unstable

        allowed = self._check_special(text, allowed_special, disallowed_special)
        return encode_with_unstable(self._core_bpe, text, allowed)

    def encode_single_token(self, text_or_bytes: str | bytes) -> int:
        """The ID of a token, which may be special. Any other text is a KeyError."""
        return self._core_bpe.encode_single_token(_as_bytes(text_or_bytes))

    def decode(self, tokens: Sequence[int], errors: str = "replace") -> str:
        """Decode IDs to text, with `errors` as in `bytes.decode`. An unknown ID is a KeyError."""
        return self._core_bpe.decode_bytes(tokens).decode(errors=errors)

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        """Decode IDs to their exact bytes."""
        return self._core_bpe.decode_bytes(tokens)

    def decode_single_token_bytes(self, token: int) -> bytes:
        """The bytes of one token."""
        return self._core_bpe.decode_single_token_bytes(token)

    def decode_tokens_bytes(self, tokens: Sequence[int]) -> list[bytes]:
        """The bytes of each token."""
        return list(map(self.decode_single_token_bytes, tokens))

    def decode_with_offsets(self, tokens: Sequence[int]) -> tuple[str, list[int]]:
        """The text, which must be UTF-8, and the character in which each token starts."""
        parts = self.decode_tokens_bytes(tokens)
        offsets, begun = [], 0
        for part in parts:
            offsets.append(begun - 1 if part[0] in _CONTINUATION_BYTES else begun)
            begun += len(part.translate(None, _CONTINUATION_BYTES))
        return b"".join(parts).decode(), offsets

    def decode_batch(
        self, batch: Sequence[Sequence[int]], *, errors: str = "replace", num_threads: int = 8
    ) -> list[str]:
        """`decode` for each list of IDs."""
        _check_threads(num_threads)
        return [self.decode(tokens, errors=errors) for tokens in batch]

    def decode_bytes_batch(
        self, batch: Sequence[Sequence[int]], *, num_threads: int = 8
    ) -> list[bytes]:
        """`decode_bytes` for each list of IDs."""
        _check_threads(num_threads)
        return list(map(self.decode_bytes, batch))

    def token_byte_values(self) -> list[bytes]:
        """The bytes of every token that is not special, sorted."""
        return list(self._core_bpe.sorted_tokens)

    def is_special_token(self, token: int) -> bool:
        """Whether a special token has this ID."""
        if not isinstance(token, int):
            raise AssertionError(f"an ID is an int, not {type(token).__name__}")
        return token in self._special_token_values

    @property
    def eot_token(self) -> int:
        """The ID of `<|endoftext|>`."""
        return self._special_tokens["<|endoftext|>"]

    @property
    def n_vocab(self) -> int:
        """The highest ID plus one, which counts the gaps too."""
        return self.max_token_value + 1

    @cached_property
    def special_tokens_set(self) -> set[str]:
        """The texts of the special tokens."""
        return set(self._special_tokens)

    # These are private in tiktoken too, but other libraries use them.

    @cached_property
    def _pat_str(self) -> str:
        return self._core_bpe.pattern()

    @cached_property
    def _mergeable_ranks(self) -> dict[bytes, int]:
        return dict(self._core_bpe.ranks)

    @cached_property
    def _special_token_values(self) -> set[int]:
        return set(self._core_bpe.special.values())

    def _encode_bytes(self, text: bytes) -> list[int]:
        from tokcli.compat.tiktoken._unstable import encode_bytes

        return encode_bytes(self._core_bpe, text)

    def _encode_single_piece(self, text_or_bytes: str | bytes) -> list[int]:
        from tokcli.compat.tiktoken._unstable import encode_pretoken

        return encode_pretoken(_as_bytes(text_or_bytes), self._core_bpe.ranks)

    def _encode_only_native_bpe(self, text: str) -> list[int]:
        import regex

        pretokens = regex.findall(self._pat_str, text)
        return [id for pretoken in pretokens for id in self._encode_single_piece(pretoken)]

    def _check_special(self, text: str, allowed: Allowed, disallowed: Disallowed) -> Set[str]:
        """Refuses a text that holds what is disallowed, and gives the set of what is allowed."""
        if allowed == "all":
            allowed = self.special_tokens_set
        if disallowed == "all":
            if self._core_bpe.special_prefix in text:
                for _, found in self._core_bpe.find_special(text):
                    for token in self.special_tokens_set.intersection(found) - allowed:
                        raise_disallowed_special_token(token)
        elif disallowed and (held := [token for token in disallowed if token in text]):
            raise_disallowed_special_token(min(held, key=text.find))
        return allowed

    def _arguments(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "pat_str": self._pat_str,
            "mergeable_ranks": self._mergeable_ranks,
            "special_tokens": self._special_tokens,
        }

    def __getstate__(self) -> object:
        """The same state as tiktoken's: the name alone, if `get_encoding` gave this object."""
        return self.name if ENCODINGS.get(self.name) is self else self._arguments()

    def __setstate__(self, value: str | dict[str, Any]) -> None:
        if isinstance(value, str):
            vars(self).update(vars(Encoding._get_registered(value)))
        else:
            type(self).__init__(self, **value)

    def __repr__(self) -> str:
        return f"<Encoding {self.name!r}>"


def raise_disallowed_special_token(token: str) -> NoReturn:
    """Raise the ValueError for a text that holds `token`."""
    raise ValueError(
        f"The text holds the disallowed special token {token!r}.\n"
        f"Pass allowed_special={{{token!r}}} to encode it as that token, "
        "or disallowed_special=() to encode it as ordinary text."
    )


def _as_bytes(text: str | bytes) -> bytes:
    return text.encode() if isinstance(text, str) else text


def _check_threads(num_threads: float | None) -> int | None:
    """tiktoken also takes a fraction, such as `os.cpu_count() / 2`."""
    if num_threads is None:
        return None
    if num_threads <= 0:
        raise ValueError(f"num_threads must be above 0, not {num_threads}")
    return max(1, int(num_threads))


def _runs_natively(method: object, texts: list[str]) -> bool:
    """Whether a batch may bypass `method`, which a subclass may have overridden."""
    is_ours = getattr(method, "__func__", None) in (Encoding.encode, Encoding.encode_ordinary)
    return is_ours and all(isinstance(text, str) for text in texts)
