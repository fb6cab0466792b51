"""The part of a tokenizer that needs only its image: encoding and decoding one text.

`Tokenizer` adds what needs the layers between the two: batches, files and saving.
"""

from __future__ import annotations

import marshal

from tokcli import _native
from tokcli.engine.errors import check_choice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Literal, Self

    from tokcli.engine.runtime.decode_stream import DecoderConfig, DecodeStream
    from tokcli.engine.runtime.span import Span
    from tokcli.engine.runtime.vocabulary import Vocabulary
    from tokcli.engine.spec import Spec


class BaseTokenizer:
    """A native engine, with the metadata of its image. `read` gives the `Spec` on demand."""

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

    def encode(
        self, text: str | bytes, *, add_special: bool = False, allow_special: bool = False
    ) -> list[int]:
        """Encode `text` as token IDs.

        Args:
            text: A string, or bytes, which need not be UTF-8.
            add_special: Add the model's own BOS, EOS, CLS or SEP.
            allow_special: Read text such as "<|endoftext|>" as that special token.

        Raises:
            TokcliError: The text needs an unknown token, and the tokenizer has none.

        >>> import tokcli
        >>> tokcli.load("gpt2").encode("The quick brown fox")
        [464, 2068, 7586, 21831]
        """
        ids = self.engine.encode(text, allow_special)
        return [*self.prefix_ids, *ids, *self.suffix_ids] if add_special else ids

    def count(
        self, text: str | bytes, *, add_special: bool = False, allow_special: bool = False
    ) -> int:
        """Count the IDs that `encode` would give for the same arguments, without listing them.

        >>> import tokcli
        >>> tokcli.load("gpt2").count("The quick brown fox")
        4
        """
        num_special_tokens = len(self.prefix_ids) + len(self.suffix_ids) if add_special else 0
        return self.engine.count(text, allow_special) + num_special_tokens

    def spans(
        self,
        text: str | bytes,
        *,
        unit: Literal["chars", "bytes"] = "chars",
        add_special: bool = False,
        allow_special: bool = False,
    ) -> list[Span]:
        """Encode `text` as `encode` does, and give each token with its place in the text.

        Args:
            unit: What the offsets count. Tokens that share a character share its span, while spans
                in bytes never overlap. What `add_special` adds has (0, 0), as in `tokenizers`.

        >>> import tokcli
        >>> tokcli.load("gpt2").spans("a fox")
        [Span(id=64, text='a', start=0, end=1), Span(id=21831, text=' fox', start=1, end=5)]
        """
        from tokcli.engine.runtime.encoding import encode_with_offsets
        from tokcli.engine.runtime.span import Span

        check_choice("unit", str(unit), ("chars", "bytes"))
        data = text.encode() if isinstance(text, str) else text
        prefix, suffix = self.frame(add_special)
        encoding = encode_with_offsets(
            self.engine, data, unit, allow_special=allow_special, prefix=prefix, suffix=suffix
        )
        ids, offsets, vocabulary = encoding.ids, encoding.offsets, self.vocabulary
        texts = {id: vocabulary.text(id) for id in set(ids)}
        return [
            Span(id, texts[id], start, end)
            for id, start, end in zip(ids, offsets[::2], offsets[1::2], strict=True)
        ]

    def decode(self, ids: Iterable[int], *, skip_special: bool = False) -> str:
        """Decode IDs to text. Bytes that make no whole character become U+FFFD.

        Args:
            ids: Any flat sequence of integers, or a NumPy array.
            skip_special: Leave out special tokens.

        Raises:
            TokcliError: An ID is not in the vocabulary.

        >>> import tokcli
        >>> tokcli.load("gpt2").decode([464, 2068, 7586, 21831])
        'The quick brown fox'
        """
        from tokcli.engine.runtime.id_buffer import to_id_buffer

        return self._decoder_config().to_text(to_id_buffer(ids), skip_special)

    def decode_bytes(self, ids: Iterable[int], *, skip_special: bool = False) -> bytes:
        r"""Decode IDs as `decode` does, but to the exact bytes, even for part of a character.

        >>> import tokcli
        >>> tokcli.load("gpt2").decode_bytes([8582])
        b'\xf0\x9f'
        """
        from tokcli.engine.runtime.id_buffer import to_id_buffer

        return self._decoder_config().to_bytes(to_id_buffer(ids), skip_special)

    def stream_decoder(self, *, skip_special: bool = False) -> DecodeStream:
        """Start decoding IDs that come a few at a time, in buffers of 32-bit integers.

        >>> import array, tokcli
        >>> stream = tokcli.load("gpt2").stream_decoder()
        >>> stream.feed(array.array("I", [464, 2068])) + stream.finish()
        b'The quick'
        """
        from tokcli.engine.runtime.decode_stream import DecodeStream

        return DecodeStream(self._decoder_config(), skip_special)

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

    def _decoder_config(self) -> DecoderConfig:
        def make() -> DecoderConfig:
            from tokcli.engine.runtime.decode_stream import DecoderConfig

            settings = marshal.loads(self._metadata["decoding"])
            return DecoderConfig(self.engine, lambda: self.spec, **settings)

        config: DecoderConfig = self._once("_decoder", make)
        return config

    def _once(self, key: str, make: Callable[[], Any]) -> Any:
        """Caches `make()`. `functools.cached_property` is slow to import, and holds a lock."""
        return vars(self)[key] if key in vars(self) else vars(self).setdefault(key, make())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a tokenizer cannot be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("a tokenizer cannot be changed")

    def __repr__(self) -> str:
        return (
            f"<Tokenizer {self.name}: {self.model}, {self.vocab_size:,} tokens, {self.fingerprint}>"
        )
