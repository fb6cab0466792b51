"""The tokenizer that commands and Python callers run."""

from __future__ import annotations

import marshal

from tokcli import _native
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.engine.loading import image_cache
from tokcli.engine.loading.resolve import resolve
from tokcli.engine.observer import SILENT, Observer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable
    from typing import Any, Literal

    import numpy as np
    from numpy.typing import NDArray

    from tokcli.engine.runtime.decode_stream import DecoderConfig, DecodeStream
    from tokcli.engine.runtime.span import Span
    from tokcli.engine.runtime.vocabulary import Vocabulary
    from tokcli.engine.spec import Spec


class Tokenizer:
    """Turns text into IDs and back. It is immutable, pickles, and is safe across threads and forks.

    `add_special` adds the model's own BOS, EOS, CLS or SEP. Special tokens in the text are
    ordinary text, unless `allow_special` is given.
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
    _facts: dict[str, Any]
    _read: Callable[[], Spec]

    def __init__(self, name: str, engine: _native.Engine, read: Callable[[], Spec]) -> None:
        facts = marshal.loads(engine.metadata)
        public = {key: facts[key] for key in facts.keys() & Tokenizer.__annotations__.keys()}
        vars(self).update(public, name=name, engine=engine, _facts=facts, _read=read)

    @classmethod
    def from_spec(cls, spec: Spec, name: str = "tokenizer") -> Tokenizer:
        from tokcli.engine.compiler.image import compile_image

        return cls(name, _native.Engine(compile_image(spec)), lambda: spec)

    @property
    def special_tokens(self) -> dict[str, int]:
        return dict(self._facts["special_tokens"])

    @property
    def roles(self) -> dict[str, int]:
        """The IDs of "bos", "eos", "pad" and the like, for the roles that are filled."""
        return dict(self._facts["roles"])

    @property
    def spec(self) -> Spec:
        """The whole definition. A warm start does not read it, so the first use takes a moment."""
        spec: Spec = self._once("_spec", self._read)
        return spec

    @property
    def vocabulary(self) -> Vocabulary:
        from tokcli.engine.runtime.vocabulary import Vocabulary

        vocabulary: Vocabulary = self._once("_vocabulary", lambda: Vocabulary(self.spec))
        return vocabulary

    def encode(
        self, text: str | bytes, *, add_special: bool = False, allow_special: bool = False
    ) -> list[int]:
        ids = self.engine.encode(text, allow_special)
        return [*self.prefix_ids, *ids, *self.suffix_ids] if add_special else ids

    def encode_batch(
        self,
        texts: Iterable[str | bytes],
        *,
        add_special: bool = False,
        allow_special: bool = False,
        max_length: int | None = None,
        pad: bool = False,
        threads: int | None = None,
    ) -> list[list[int]]:
        """`pad` fills each list to `max_length`, or to the longest if there is no maximum."""
        from tokcli.engine.tokenizer.batch import encode_batch

        return encode_batch(self, texts, add_special, allow_special, max_length, pad, threads)

    def encode_file(
        self,
        path: str | os.PathLike[str],
        *,
        threads: int | None = None,
        add_special: bool = False,
        allow_special: bool = False,
    ) -> NDArray[np.uint32]:
        from tokcli.engine.ids.to_numpy import encode_to_array

        prefix, suffix = self.frame(add_special)
        return encode_to_array(
            self.engine,
            path,
            threads=threads,
            allow_special=allow_special,
            prefix=prefix,
            suffix=suffix,
        )

    def count(
        self, text: str | bytes, *, add_special: bool = False, allow_special: bool = False
    ) -> int:
        framing = len(self.prefix_ids) + len(self.suffix_ids) if add_special else 0
        return self.engine.count(text, allow_special) + framing

    def spans(
        self,
        text: str | bytes,
        *,
        unit: Literal["chars", "bytes"] = "chars",
        add_special: bool = False,
        allow_special: bool = False,
    ) -> list[Span]:
        """Tokens that share a character share its span. Spans in bytes never overlap.

        What `add_special` adds has the span (0, 0), as in `tokenizers`.
        """
        from tokcli.engine.runtime.span import Span

        if unit not in ("chars", "bytes"):
            raise TokcliError(f"Spans count 'chars' or 'bytes', not {unit!r}.")
        data = text.encode() if isinstance(text, str) else text
        encoded, packed = self.engine.spans(data, unit, allow_special=allow_special)
        bounds = memoryview(packed).cast("I")
        prefix, suffix = self.frame(add_special)
        places = [
            *((id, 0, 0) for id in prefix),
            *zip(memoryview(encoded.ids).cast("I"), bounds[::2], bounds[1::2], strict=True),
            *((id, 0, 0) for id in suffix),
        ]
        texts = {id: self.vocabulary.text(id) for id in {place[0] for place in places}}
        return [Span(id, texts[id], start, end) for id, start, end in places]

    def decode(self, ids: Iterable[int], *, skip_special: bool = False) -> str:
        """Bytes that make no whole character become U+FFFD; `decode_bytes` keeps them."""
        from tokcli.engine.tokenizer.batch import pack_ids

        return self._decoding().to_text(pack_ids(ids), skip_special)

    def decode_bytes(self, ids: Iterable[int], *, skip_special: bool = False) -> bytes:
        from tokcli.engine.tokenizer.batch import pack_ids

        return self._decoding().to_bytes(pack_ids(ids), skip_special)

    def stream_decoder(self, *, skip_special: bool = False) -> DecodeStream:
        from tokcli.engine.runtime.decode_stream import DecodeStream

        return DecodeStream(self._decoding(), skip_special)

    def frame(self, add_special: bool) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """The IDs that go before and after a document."""
        return (self.prefix_ids, self.suffix_ids) if add_special else ((), ())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes tokenizer.json, or a folder for transformers if the name has no extension.

        A name that ends in .tiktoken or .model gives that format. A change of format is proven
        as `tokcli convert` proves it, and is an error if it would change an ID.
        """
        from tokcli.engine.conversion.convert import save

        save(self, path)

    def _decoding(self) -> DecoderConfig:
        def make() -> DecoderConfig:
            from tokcli.engine.runtime.decode_stream import DecoderConfig

            return DecoderConfig(
                self.engine, lambda: self.spec, **marshal.loads(self._facts["decoding"])
            )

        decoding: DecoderConfig = self._once("_decoding_made", make)
        return decoding

    def _once(self, key: str, make: Callable[[], Any]) -> Any:
        """Like `functools.cached_property`, whose import and lock a warm start and a fork avoid."""
        return vars(self)[key] if key in vars(self) else vars(self).setdefault(key, make())

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a tokenizer cannot be changed")

    def __delattr__(self, name: str) -> None:
        raise AttributeError("a tokenizer cannot be changed")

    def __reduce__(self) -> tuple[Any, ...]:
        import pickle

        return _unpickle, (self.name, self._once("_pickled", lambda: pickle.dumps(self.spec)))

    def __repr__(self) -> str:
        return (
            f"<Tokenizer {self.name}: {self.model}, {self.vocab_size:,} tokens, {self.fingerprint}>"
        )


def _unpickle(name: str, pickled: bytes) -> Tokenizer:
    import pickle

    def read() -> Spec:
        spec: Spec = pickle.loads(pickled)
        return spec

    return Tokenizer(name, image_cache.engine_for([pickled], read), read)


def load(
    ref: str | os.PathLike[str],
    *,
    split: str | None = None,
    pattern: str | None = None,
    expect: str | None = None,
    offline: bool = False,
    observer: Observer = SILENT,
) -> Tokenizer:
    """Loads a file, a model folder, a hub ID, a name such as "gpt2", or "builtin".

    A rank file that tokcli does not know needs its `split` or `pattern`. With `expect`, any
    other fingerprint is an error.
    """
    files = resolve(ref, split=split, pattern=pattern, offline=offline, observer=observer)
    tokenizer = Tokenizer(
        files.name, image_cache.engine_for(files.identity, files.read), files.read
    )
    if expect is not None and expect != tokenizer.fingerprint:
        raise CheckFailed(
            f"{files.name} is {tokenizer.fingerprint}, and {expect} was expected.\n"
            "Name the right tokenizer, or pin the new fingerprint if the change is meant."
        )
    return tokenizer
