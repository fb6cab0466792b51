"""The native engine, with the calls and the errors of tiktoken's own core.

The engine sees only the text between special tokens. They are found here, because each call may
allow other ones, and because tiktoken lets them have any ID, even one that a rank has.
"""

from __future__ import annotations

import marshal

from tokcli import TokcliError
from tokcli._native import Codec, Decoder, Engine, to_utf8
from tokcli.compat.tiktoken._lazy import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence, Set
    from typing import SupportsIndex

_ID_LIMIT = 1 << 32


class _ByteCodec(Codec):
    """Decodes lists natively. A rank file's tokens are only joined."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._attach(engine, (), ())

    def _decoder(self) -> Decoder:
        return Decoder(self.engine)


class CoreBpe:
    def __init__(self, engine: Engine, special: dict[str, int], pattern: Callable[[], str]) -> None:
        self.engine = engine
        self.special = special
        self.pattern = pattern
        # Usually "<|". A text without it holds no special token, and most texts are such.
        self.special_prefix = _common_prefix(special)
        self._codec = _ByteCodec(engine)
        self._decoded: dict[int, bytes] = {}

    @cached_property
    def ranks(self) -> dict[bytes, int]:
        """Read from the image, unless they were given."""
        vocabulary = marshal.loads(marshal.loads(self.engine.metadata)["vocabulary"])
        tokens = map(self.engine.model_token, range(vocabulary["model_size"]))
        return {token: id for id, token in enumerate(tokens) if token}

    @cached_property
    def sorted_tokens(self) -> list[bytes]:
        return sorted(self.ranks)

    @cached_property
    def _bytes_by_id(self) -> dict[int, bytes]:
        special = {id: text.encode() for text, id in self.special.items()}
        return special | dict(zip(self.ranks.values(), self.ranks, strict=True))

    def encode_ordinary(self, text: str) -> list[int]:
        data = str.encode(text)  # this refuses bytes and surrogates, as tiktoken's core does
        try:
            return self.engine.encode(data, False)
        except TokcliError as error:
            raise _unencodable(error) from None

    def encode(self, text: str, allowed_special: Set[str]) -> list[int]:
        if self.is_ordinary(text, allowed_special):
            return self.encode_ordinary(text)
        ids = []
        for segment, special_id in self.segments(text, allowed_special):
            ids += self.encode_ordinary(segment)
            if special_id is not None:
                ids.append(special_id)
        return ids

    def encode_ordinary_batch(self, texts: list[str], threads: int | None) -> list[list[int]]:
        from tokcli.engine.ids.batch import encode_texts
        from tokcli.engine.runtime.encoding import EncodedBlock

        blocks = encode_texts(self.engine, texts, False, (), (), threads)
        try:
            return EncodedBlock.to_lists(blocks)
        except TokcliError as error:
            raise _unencodable(error) from None

    def encode_to_buffer(self, text: str, allowed_special: Set[str]) -> bytes:
        if not self.is_ordinary(text, allowed_special):
            return _packed(self.encode(text, allowed_special))
        try:
            return self.engine.encode_block(str.encode(text)).ids
        except TokcliError as error:
            raise _unencodable(error) from None

    def is_ordinary(self, text: str, allowed: Set[str]) -> bool:
        if not isinstance(allowed, (set, frozenset)):
            raise TypeError(f'allowed_special is "all" or a set, not {allowed!r:.60}')
        return not allowed or self.special_prefix not in text

    def segments(self, text: str, allowed: Set[str]) -> Iterator[tuple[str, int | None]]:
        """Each run of ordinary text, and the ID of the special token after it, if there is one."""
        done = 0
        for start, found in self.find_special(text):
            if start < done or allowed.isdisjoint(found):
                continue
            if len(found) > 1:
                raise ValueError(
                    f"The special tokens {found[0]!r} and {found[1]!r} both start at character "
                    f"{start:,}, and tiktoken's choice between them is arbitrary. Rename one."
                )
            yield text[done:start], self.special[found[0]]
            done = start + len(found[0])
        yield text[done:], None

    def find_special(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Each offset at which special tokens start, in order, with those tokens."""
        starts = sorted(at for lead in self._special_leads for at in _occurrences(lead, text))
        for start in starts:
            room = len(text) - start
            tried = (text[start : start + size] for size in self._special_sizes if size <= room)
            if found := [token for token in tried if token in self.special]:
                yield start, found

    @cached_property
    def _special_leads(self) -> set[str]:
        return {token[: len(self.special_prefix) or 1] for token in self.special}

    @cached_property
    def _special_sizes(self) -> list[int]:
        return sorted(set(map(len, self.special)))

    def encode_single_token(self, piece: bytes) -> int:
        if not isinstance(piece, bytes):
            raise TypeError(f"a token is a string or bytes, not {type(piece).__name__}")
        id = self.ranks.get(piece, self.special.get(piece.decode(errors="surrogateescape")))
        if id is None:
            raise KeyError(piece)
        return id

    def decode_bytes(self, tokens: Sequence[int]) -> bytes:
        ids = tokens if type(tokens) is list else _listed(tokens)
        return self._gather(ids)

    def _gather(self, ids: list[int]) -> bytes:
        try:
            return self._codec.decode_bytes(ids)
        except TokcliError:  # a bad ID, or a special token's that the image has no room for
            return self._look_up(ids)

    def _look_up(self, ids: Iterable[SupportsIndex]) -> bytes:
        from operator import index

        numbers = list(map(index, ids))
        if not all(0 <= id < _ID_LIMIT for id in numbers):
            raise OverflowError(f"an ID is from 0 to {_ID_LIMIT - 1:,}")
        try:
            return b"".join(map(self._bytes_by_id.__getitem__, numbers))
        except KeyError as error:
            raise KeyError(f"Invalid token for decoding: {error}") from None

    def decode_single_token_bytes(self, token: int) -> bytes:
        if type(token) is not int or token not in self._decoded:
            data = self._gather([token])
            return self._decoded.setdefault(int(token), data)
        return self._decoded[token]


class IncompleteBpe(CoreBpe):
    """For ranks that lack some single bytes, on which tiktoken panics if one stays unmerged.

    The engine merges only what has an ID, so those bytes get hidden IDs above the ranks.
    """

    def encode_ordinary(self, text: str) -> list[int]:
        ids = super().encode_ordinary(text)
        if (highest := max(ids, default=0)) > self._highest_rank:
            raise ValueError(f"The byte {self.engine.model_token(highest)!r} has no rank.")
        return ids

    def encode_ordinary_batch(self, texts: list[str], threads: int | None) -> list[list[int]]:
        return [self.encode_ordinary(to_utf8(text).decode()) for text in texts]

    def encode_to_buffer(self, text: str, allowed_special: Set[str]) -> bytes:
        return _packed(self.encode(text, allowed_special))

    @cached_property
    def _highest_rank(self) -> int:
        return max(self.ranks.values())

    def _gather(self, ids: list[int]) -> bytes:
        return self._look_up(ids)


def _unencodable(error: TokcliError) -> ValueError:
    return ValueError(f"Cannot encode this text: {error}")


def _packed(ids: list[int]) -> bytes:
    from array import array

    return array("I", ids).tobytes()


def _occurrences(part: str, text: str) -> Iterator[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield at


def _listed(tokens: Sequence[int]) -> list[int]:
    if isinstance(tokens, str | dict) or not hasattr(tokens, "__getitem__"):
        raise TypeError(f"tokens are a sequence of integers, not {type(tokens).__name__}")
    return tokens.tolist() if hasattr(tokens, "tolist") else list(tokens)


def _common_prefix(tokens: dict[str, int]) -> str:
    prefix, last = min(tokens, default=""), max(tokens, default="")
    while not last.startswith(prefix):
        prefix = prefix[:-1]
    return prefix
