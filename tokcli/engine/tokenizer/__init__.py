"""The tokenizer that commands and Python callers run, and `load`, which makes one."""

from __future__ import annotations

import os

from tokcli.engine.errors import CheckFailed, Message, NoLongerRead, TokcliError
from tokcli.engine.loading import image_cache
from tokcli.engine.loading.resolve import resolve
from tokcli.engine.observer import SILENT, Advisory, Observer
from tokcli.engine.runtime.base import BaseTokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, Literal

    import numpy as np
    from numpy.typing import NDArray

    from tokcli._native import AllowSpecial
    from tokcli.engine.ids.padding import Side
    from tokcli.engine.loading.local import TokenizerFiles
    from tokcli.engine.spec import Spec
    from tokcli.engine.tokenizer.encoding import Encoding


class Tokenizer(BaseTokenizer):
    """Turns text into IDs and back. Get one from `load` or `train`.

    It is immutable, pickles, and is safe across threads and forks.

    Attributes:
        name: What it was loaded as.
        fingerprint: A hash of all that decides its IDs, for `expect`.
        model: "bpe", "unigram", "wordpiece" or "word".
        vocab_size: The number of tokens, added ones included. `len` gives it too.
        max_id: The highest ID. IDs may have gaps.

    >>> import tokcli
    >>> tokenizer = tokcli.load("gpt2")
    >>> tokenizer.model, tokenizer.vocab_size
    ('bpe', 50257)
    >>> tokenizer.decode(tokenizer.encode("Hello"))
    'Hello'
    """

    def encoding(
        self,
        text: str | bytes,
        pair: str | bytes | None = None,
        *,
        add_special: bool = False,
        allow_special: AllowSpecial = False,
        max_length: int | str | None = None,
        truncation: Literal["longest_first", "only_first", "only_second"] = "longest_first",
        truncate_side: Side = "right",
        pad: bool = False,
        pad_id: int | None = None,
        pad_side: Side = "right",
    ) -> Encoding:
        """Encode a text or a pair to an `Encoding`, with offsets, type IDs, masks and word IDs.

        The other keywords are those of `encode_batch`.

        Args:
            pair: A second text, such as the passage that goes with a question.
            truncation: Which text of a pair loses tokens to `max_length`, as in `tokenizers`.

        Raises:
            TokcliError: There is no token to pad with, or `max_length` is too short.

        >>> import tokcli
        >>> encoding = tokcli.load("bert").encoding("A fox", max_length=3, pad=True)
        >>> encoding.ids, encoding.offsets, encoding.attention_mask
        ([1037, 4419, 0], [(0, 1), (2, 5), (0, 0)], [1, 1, 0])
        """
        texts = [self.engine.align(text, allow_special)]
        template, pair_template = self._metadata["templates"]
        if pair is not None:
            texts.append(self.engine.align(pair, allow_special))
            template = pair_template
        is_fitted = max_length is not None or pad or pad_id is not None
        if not is_fitted and truncate_side == pad_side == "right" and truncation == "longest_first":
            kind: type[Encoding] = self._once("_encoding_class", _import_encoding)
            return kind(self, template, texts, add_special)
        from tokcli.engine.tokenizer.fitting import fit_encoding

        return fit_encoding(
            self,
            template,
            texts,
            add_special=add_special,
            max_length=max_length,
            truncation=truncation,
            truncate_side=truncate_side,
            pad=pad,
            pad_id=pad_id,
            pad_side=pad_side,
        )

    def truncate(
        self,
        text: str,
        max_length: int | str,
        side: Side = "right",
        *,
        add_special: bool = False,
        allow_special: AllowSpecial = False,
    ) -> str:
        """Cut `text` at its right or left `side`, so that it encodes to at most `max_length` IDs.

        The result is a slice of `text`, so no character is split, and nothing is normalized. It
        fits when `encode` is given the same `add_special` and `allow_special`.

        >>> import tokcli
        >>> tokenizer = tokcli.load("gpt2")
        >>> tokenizer.truncate("The quick brown fox", 2)
        'The quick'
        >>> tokenizer.truncate("The quick brown fox", 2, side="left")
        ' brown fox'
        """
        from tokcli.engine.tokenizer.fitting import truncate_text

        return truncate_text(self, text, max_length, side, add_special, allow_special)

    def encode_batch(
        self,
        texts: Iterable[str | bytes],
        *,
        add_special: bool = False,
        allow_special: AllowSpecial = False,
        max_length: int | str | None = None,
        pad: bool = False,
        pad_id: int | None = None,
        truncate_side: Side = "right",
        pad_side: Side = "right",
        threads: int | None = None,
    ) -> list[list[int]]:
        """Encode many texts as `encode` does, on several threads.

        Args:
            max_length: Truncate each list to this many IDs. What `add_special` adds is kept.
            pad: Fill each list up to `max_length`, or to the longest if there is no maximum.
            pad_id: Pad with this ID, in place of the tokenizer's PAD token.
            truncate_side: The end that loses IDs: "right" or "left".
            pad_side: The end that is filled. Generating from a batch needs "left".
            threads: How many to use. The default is one for each core.

        Raises:
            TokcliError: There is no token to pad with, or `max_length` is too short.

        >>> import tokcli
        >>> tokcli.load("bert").encode_batch(["a", "a fox"], add_special=True, pad=True)
        [[101, 1037, 102, 0], [101, 1037, 4419, 102]]
        """
        from tokcli.engine.ids.batch import encode_batch

        return encode_batch(
            self,
            texts,
            add_special=add_special,
            allow_special=allow_special,
            max_length=max_length,
            truncate_side=truncate_side,
            pad=pad,
            pad_id=pad_id,
            pad_side=pad_side,
            threads=threads,
        )

    def encode_flat(
        self,
        texts: Iterable[str | bytes],
        *,
        add_special: bool = False,
        allow_special: AllowSpecial = False,
        threads: int | None = None,
    ) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
        """Encode many texts to two NumPy arrays: all their IDs, and where each text's IDs end.

        It is quicker than `encode_batch`, since it makes no Python object for an ID.

        >>> import tokcli
        >>> tokcli.load("gpt2").encode_flat(["The quick", "", " fox"])
        (array([  464,  2068, 21831], dtype=uint32), array([2, 2, 3]))
        """
        from tokcli.engine.ids.batch import encode_texts
        from tokcli.engine.ids.to_numpy import flatten

        prefix, suffix = self.frame(add_special)
        return flatten(encode_texts(self.engine, texts, allow_special, prefix, suffix, threads))

    def encode_file(
        self,
        path: str | os.PathLike[str],
        *,
        threads: int | None = None,
        add_special: bool = False,
        allow_special: AllowSpecial = False,
    ) -> NDArray[np.uint32]:
        """Encode a UTF-8 file, which may be compressed, to one flat NumPy array.

        The IDs are those of `encode` for the whole text, which is never held in memory.

        Raises:
            TokcliError: The file is missing, damaged or not UTF-8.

        >>> import tokcli
        >>> tokcli.load("gpt2").encode_file("sample_corpora/toy.txt")[:3]
        array([9319, 1877, 1877], dtype=uint32)
        """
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write tokenizer.json, or a folder for transformers if the name has no extension.

        A name that ends in .tiktoken, .model or .gguf gives that format. A change of format is
        verified as `convert` verifies it. A folder keeps the settings of the one it came from.

        Raises:
            TokcliError: That format would change an ID.

        >>> import tokcli
        >>> tokcli.load("gpt2").save("gpt2.tiktoken")
        >>> tokcli.load("gpt2.tiktoken").encode("The")
        [464]
        """
        from tokcli.engine.conversion.convert import save
        from tokcli.engine.tokenizer.inheritance import with_its_settings

        tokenizer, source = with_its_settings(self, path, SILENT)
        save(tokenizer, path, source)

    def __reduce__(self) -> tuple[Any, ...]:
        import pickle

        pickled = self._once("_pickled", lambda: pickle.dumps(self.spec))
        provenance = {name: vars(self).get(name) for name in ("_origin", "_source")}
        return _unpickle, (self.name, pickled), provenance


def _import_encoding() -> type[Encoding]:
    """Importing it at the top would slow a start, and in each call a short text."""
    from tokcli.engine.tokenizer.encoding import Encoding

    return Encoding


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
    """Load a tokenizer. What has to be fetched or compiled is cached for later calls.

    Args:
        ref: A file, a model folder, a hub ID, a name such as "gpt2" or "gpt-4o", or "builtin".
        split: For a rank file that tokcli does not know, the name of its split, such as "o200k".
        pattern: The same as a regular expression.
        expect: The fingerprint that the tokenizer must have.
        offline: Never use the network.
        observer: Hears of downloads and warnings.

    Raises:
        TokcliError: It cannot be found or read, or it has another fingerprint.

    >>> import tokcli
    >>> tokcli.load("gpt2").encode("The quick brown fox")
    [464, 2068, 7586, 21831]
    """
    files = resolve(ref, split=split, pattern=pattern, offline=offline, observer=observer)
    try:
        engine = image_cache.engine_for(files.identity, files.read)
    except TokcliError as error:
        raise _refusal(error, files, expect) from None
    tokenizer = Tokenizer(files.name, engine, files.read)
    vars(tokenizer)["_origin"] = files.origin
    vars(tokenizer)["_read_uncorrected"] = files.read_uncorrected
    for warning in tokenizer._metadata["warnings"]:
        observer.warning(f"{files.name}: {warning}")
    for advisory in tokenizer._metadata["advisories"]:
        observer.warning(Advisory(f"{files.name}: {advisory}"))
    for notice in tokenizer._metadata["notices"]:
        observer.notice(f"{files.name}: {notice}")
    check_fingerprint(tokenizer, expect)
    return tokenizer


def _refusal(error: TokcliError, files: TokenizerFiles, expect: str | None) -> TokcliError:
    """`error`, with the reading that stored IDs need if it is a correction that refuses `files`."""
    from tokcli.engine.runtime.readings import correction

    if (old := files.read_uncorrected()) is None:
        return error
    refusal = NoLongerRead(Message.of(error))
    refusal.name, refusal.uncorrected_spec = files.name, old
    if expect is None:
        return refusal
    if corrected := correction(refusal, expect):
        return CheckFailed(
            Message("{} is {}.\n{}", expect, corrected, Message.of(error).first_line())
        )
    return error


def check_fingerprint(tokenizer: Tokenizer, expect: str | None) -> None:
    if expect is not None and expect != tokenizer.fingerprint:
        from tokcli.engine.runtime.readings import correction

        if corrected := correction(tokenizer, expect):
            raise CheckFailed(
                f"{expect} is {corrected}.\n"
                f"Pin {tokenizer.fingerprint} instead, and encode again what was stored before."
            )
        raise CheckFailed(
            f"{tokenizer.name} is {tokenizer.fingerprint}, and {expect} was expected.\n"
            "Name the right tokenizer, or pin the new fingerprint if the change is meant."
        )
