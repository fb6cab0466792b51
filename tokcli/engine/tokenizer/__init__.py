"""The tokenizer that commands and Python callers run, and `load`, which makes one."""

from __future__ import annotations

from tokcli.engine.errors import CheckFailed, Message, NoLongerRead, TokcliError
from tokcli.engine.loading import image_cache
from tokcli.engine.loading.resolve import resolve
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.base import BaseTokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Iterable
    from typing import Any

    import numpy as np
    from numpy.typing import NDArray

    from tokcli.engine.loading.local import TokenizerFiles
    from tokcli.engine.spec import Spec


class Tokenizer(BaseTokenizer):
    """Turns text into IDs and back. Get one from `load` or `train`.

    It is immutable, pickles, and is safe across threads and forks.

    Attributes:
        name: What it was loaded as.
        fingerprint: A hash of all that decides its IDs, for `expect`.
        model: "bpe", "unigram", "wordpiece" or "word".
        vocab_size: The number of tokens, added ones included.
        max_id: The highest ID. IDs may have gaps.

    >>> import tokcli
    >>> tokenizer = tokcli.load("gpt2")
    >>> tokenizer.model, tokenizer.vocab_size
    ('bpe', 50257)
    >>> tokenizer.decode(tokenizer.encode("Hello"))
    'Hello'
    """

    def encode_batch(
        self,
        texts: Iterable[str | bytes],
        *,
        add_special: bool = False,
        allow_special: bool = False,
        max_length: int | str | None = None,
        pad: bool = False,
        pad_id: int | None = None,
        threads: int | None = None,
    ) -> list[list[int]]:
        """Encode many texts as `encode` does, on several threads.

        Args:
            max_length: Truncate each list to this many IDs. What `add_special` adds is kept.
            pad: Fill each list up to `max_length`, or to the longest if there is no maximum.
            pad_id: Pad with this ID, in place of the tokenizer's PAD token.
            threads: How many to use. The default is one for each core.

        Raises:
            TokcliError: There is no token to pad with, or `max_length` is too short.

        >>> import tokcli
        >>> tokcli.load("bert").encode_batch(["a", "a fox"], add_special=True, pad=True)
        [[101, 1037, 102, 0], [101, 1037, 4419, 102]]
        """
        from tokcli.engine.ids.batch import encode_batch

        return encode_batch(
            self, texts, add_special, allow_special, max_length, pad, pad_id, threads
        )

    def encode_file(
        self,
        path: str | os.PathLike[str],
        *,
        threads: int | None = None,
        add_special: bool = False,
        allow_special: bool = False,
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

        A name that ends in .tiktoken or .model gives that format. A change of format is verified as
        `convert` verifies it.

        Raises:
            TokcliError: That format would change an ID.

        >>> import tokcli
        >>> tokcli.load("gpt2").save("gpt2.tiktoken")
        >>> tokcli.load("gpt2.tiktoken").encode("The")
        [464]
        """
        from tokcli.engine.conversion.convert import save

        save(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        import pickle

        return _unpickle, (self.name, self._once("_pickled", lambda: pickle.dumps(self.spec)))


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
    vars(tokenizer)["_read_uncorrected"] = files.read_uncorrected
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
