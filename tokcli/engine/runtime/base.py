"""The part of a tokenizer that needs only its image: encoding and decoding one text.

`Tokenizer` adds what needs the layers between the two: batches, files and saving.
"""

from __future__ import annotations

import marshal

from tokcli import _native
from tokcli.engine.errors import TokcliError, check_choice
from tokcli.engine.util.buffers import u32_bytes, u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal, Self, SupportsIndex

    from tokcli.engine.runtime.span import Span
    from tokcli.engine.runtime.vocabulary import Vocabulary
    from tokcli.engine.spec import Spec


class BaseTokenizer(_native.Codec):
    """A native engine, with the metadata of its image. `read` gives the `Spec` on demand.

    It inherits `encode`, `count`, `decode` and `decode_bytes`, which are written in Rust.
    """

    name: str
    fingerprint: str
    model: str  # "bpe", "unigram", "wordpiece" or "word"
    vocab_size: int  # added tokens included
    max_id: int
    unk_id: int | None
    prefix_ids: tuple[int, ...]  # what `add_special` puts around a text
    suffix_ids: tuple[int, ...]
    engine: _native.Engine
    _metadata: dict[str, Any]
    _read: Callable[[], Spec]

    def __init__(self, name: str, engine: _native.Engine, read: Callable[[], Spec]) -> None:
        metadata = marshal.loads(engine.metadata)
        self._attach(engine, metadata["prefix_ids"], metadata["suffix_ids"])
        public = {key: metadata[key] for key in metadata.keys() & BaseTokenizer.__annotations__}
        vars(self).update(public, name=name, engine=engine, _metadata=metadata, _read=read)

    @classmethod
    def from_spec(cls, spec: Spec, name: str = "tokenizer") -> Self:
        """Compile the `spec` of a tokenizer, without using the cache.

        >>> import tokcli
        >>> tokcli.Tokenizer.from_spec(tokcli.load("gpt2").spec).encode("The")
        [464]
        """
        from tokcli.engine.compiler.image import compile_image

        return cls(name, _native.Engine(compile_image(spec)), lambda: spec)

    @property
    def special_tokens(self) -> dict[str, int]:
        """The ID of each special token, by its text.

        >>> import tokcli
        >>> tokcli.load("gpt2").special_tokens
        {'<|endoftext|>': 50256}
        """
        return dict(self._metadata["special_tokens"])

    @property
    def roles(self) -> dict[str, int]:
        """The IDs of "bos", "eos", "pad", "unk", "mask", "cls" and "sep", where there is one.

        >>> import tokcli
        >>> tokcli.load("bert").roles["cls"]
        101
        """
        return dict(self._metadata["roles"])

    @property
    def spec(self) -> Spec:
        """The whole definition, whose form is internal. The first use parses the files.

        >>> import tokcli
        >>> tokcli.load("gpt2").spec.format
        'tokenizer.json'
        """
        spec: Spec = self._once("_spec", self._read)
        return spec

    @property
    def vocabulary(self) -> Vocabulary:
        """The tokens by ID, in a form that is internal.

        >>> import tokcli
        >>> tokcli.load("gpt2").vocabulary.piece(21831)
        'Ġfox'
        """

        def make() -> Vocabulary:
            from tokcli.engine.runtime.vocabulary import Vocabulary

            settings = marshal.loads(self._metadata["vocabulary"])
            return Vocabulary(self.engine, self.unk_id, **settings)

        vocabulary: Vocabulary = self._once("_vocabulary", make)
        return vocabulary

    def token_to_id(self, piece: str) -> int | None:
        """The ID of a token as the vocabulary spells it, or None if there is no such token.

        >>> import tokcli
        >>> tokcli.load("gpt2").token_to_id("Ġfox")
        21831
        """
        if not isinstance(piece, str):
            raise TypeError(f"a token must be a str, not {type(piece).__name__}")
        return self.vocabulary.id_of(piece)

    def id_to_token(self, id: SupportsIndex) -> str | None:
        """A token as the vocabulary spells it, or None if no token has that ID.

        >>> import tokcli
        >>> tokcli.load("gpt2").id_to_token(21831)
        'Ġfox'
        """
        try:
            return self.vocabulary.piece(_to_int(id))
        except KeyError:
            return None

    def token_bytes(self, id: SupportsIndex) -> bytes:
        """The bytes that a token stands for in the middle of a text. They may be half a character.

        Raises:
            TokcliError: No token has that ID.

        >>> import tokcli
        >>> tokcli.load("gpt2").token_bytes(21831)
        b' fox'
        """
        id, vocabulary = _to_int(id), self.vocabulary
        if id not in vocabulary:
            raise TokcliError(f"ID {id} is not in this tokenizer.")
        spells_spaces = vocabulary.is_byte_level or self.model in ("bpe", "unigram")
        if spells_spaces or vocabulary.is_added(id):
            return vocabulary.bytes(id)
        return self.engine.gather(u32_bytes([id]))

    def get_vocab(self) -> dict[str, int]:
        """The ID of every token, added ones included, by the vocabulary's spelling.

        >>> import tokcli
        >>> tokcli.load("bert").get_vocab()["##ing"]
        2075
        """
        return self.vocabulary.to_dict()

    def spans(
        self,
        text: str | bytes,
        *,
        unit: Literal["chars", "bytes"] = "chars",
        add_special: bool = False,
        allow_special: _native.AllowSpecial = False,
    ) -> list[Span]:
        """Encode `text` as `encode` does, and give each token with its place in the text.

        Args:
            unit: What the offsets count. Tokens that share a character share its span, while spans
                in bytes never overlap. What `add_special` adds has (0, 0), as in `tokenizers`.

        >>> import tokcli
        >>> tokcli.load("gpt2").spans("a fox")
        [Span(id=64, text='a', start=0, end=1), Span(id=21831, text=' fox', start=1, end=5)]
        """
        from tokcli.engine.runtime.span import Span

        check_choice("unit", str(unit), ("chars", "bytes"))
        if unit == "chars":
            found, places, _ = self.engine.align(text, allow_special, whole_clusters=True)
        else:
            encoded, places = self.engine.spans(
                _native.to_utf8(text), unit, allow_special=allow_special
            )
            found = encoded.ids
        prefix, suffix = self.frame(add_special)
        ids, vocabulary = [*prefix, *u32_view(found), *suffix], self.vocabulary
        offsets = u32_view(bytes(8 * len(prefix)) + places + bytes(8 * len(suffix)))
        texts = {id: vocabulary.text(id) for id in set(ids)}
        return [
            Span(id, texts[id], start, end)
            for id, start, end in zip(ids, offsets[::2], offsets[1::2], strict=True)
        ]

    def decode_stream(self, *, skip_special: bool = False) -> _native.DecodeStream:
        """Start decoding IDs that come one or a few at a time, as from a model that is generating.

        Each `step` gives the text that no later ID can change, and `finish` gives the rest. They
        join to exactly what `decode` gives.

        >>> import tokcli
        >>> stream = tokcli.load("t5").decode_stream()
        >>> stream.step(8774), stream.step([296, 55]), stream.finish()
        ('Hello', ' world!', '')
        """
        return _native.DecodeStream(self._decoder(), bool(skip_special))

    def stream_decoder(self, *, skip_special: bool = False) -> _native.ByteStream:
        """As `decode_stream`, for the exact bytes. Its `feed` also takes packed 32-bit integers.

        >>> import tokcli
        >>> stream = tokcli.load("gpt2").stream_decoder()
        >>> stream.feed([464, 2068]) + stream.finish()
        b'The quick'
        """
        return _native.ByteStream(self._decoder(), bool(skip_special))

    def frame(self, add_special: bool) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The IDs that `add_special` puts before and after a text.

        >>> import tokcli
        >>> tokcli.load("bert").frame(True)
        ((101,), (102,))
        """
        return (self.prefix_ids, self.suffix_ids) if add_special else ((), ())

    @property
    def _uncorrected_spec(self) -> Spec | None:
        """What release 0.1.0 made of the same files, if it was loaded from any."""
        read: Callable[[], Spec | None] | None = vars(self).get("_read_uncorrected")
        return read() if read else None

    def _decoder(self) -> _native.Decoder:
        def make() -> _native.Decoder:
            settings = marshal.loads(self._metadata["decoding"])
            if settings.pop("streams", True):
                return _native.Decoder(self.engine, **settings)
            from tokcli.engine.runtime.decode_chain import chain_starter

            return _native.Decoder(self.engine, chain=chain_starter(self.spec))

        decoder: _native.Decoder = self._once("_native_decoder", make)
        return decoder

    def _once(self, key: str, make: Callable[[], Any]) -> Any:
        """Caches `make()`. `functools.cached_property` is slow to import, and holds a lock."""
        known = self.__dict__
        return known[key] if key in known else known.setdefault(key, make())

    def __len__(self) -> int:
        return self.vocab_size

    def __bool__(self) -> bool:
        """True even with no tokens, which `__len__` alone would make false."""
        return True

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a tokenizer cannot be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("a tokenizer cannot be changed")

    def __repr__(self) -> str:
        return (
            f"<Tokenizer {self.name}: {self.model}, {self.vocab_size:,} tokens, {self.fingerprint}>"
        )


def _to_int(id: SupportsIndex) -> int:
    """`operator.index`, whose module would slow a start."""
    if not hasattr(id, "__index__"):
        raise TypeError(f"an ID must be an integer, not {type(id).__name__}")
    return id.__index__()
