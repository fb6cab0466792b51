"""Counts the IDs of a corpus, and compares two tokenizers on it."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import NamedTuple

import numpy as np

from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.spool import MAX_SPOOL_BYTES
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.runtime.encoding import EncodedBlock, encode_documents
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.threads import ordered_map
from tokcli.tools.trim.result import Cost

_MAX_BYTES_IN_MEMORY = 64 << 20


class TextBlock(NamedTuple):
    """What encoding needs of a `Block`."""

    data: bytes
    spans: bytes
    open_start: bool
    open_end: bool

    def encode(self, tokenizer: Tokenizer) -> list[EncodedBlock]:
        """With special tokens read as text, as tokcli does, and as tokens, as transformers does."""
        return [
            encode_documents(
                tokenizer.engine,
                self.data,
                self.spans,
                open_start=self.open_start,
                open_end=self.open_end,
                allow_special=allow_special,
            )
            for allow_special in (False, True)
        ]


def text_blocks(documents: Documents, tokenizer: Tokenizer, stage: str) -> Iterator[TextBlock]:
    for block in documents.blocks(lambda data: tokenizer.engine.last_cut(data, True), stage):
        yield TextBlock(bytes(block.data), bytes(block.spans), block.open_start, block.open_end)


class Corpus:
    """A context that gives a corpus twice: to count it, and then to verify the result.

    Files are read again. A pipe or an iterable cannot be, so it is copied to a temporary file.
    """

    def __init__(self, documents: Documents, tokenizer: Tokenizer) -> None:
        self._documents, self._tokenizer = documents, tokenizer
        self._versions = self._current_versions()
        self._copy = SpooledTemporaryFile(_MAX_BYTES_IN_MEMORY)  # noqa: SIM115

    def __enter__(self) -> Corpus:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # closing tries again to write what did not fit
            self._copy.close()

    def first(self) -> Iterator[TextBlock]:
        is_copied = None in self._versions
        for block in text_blocks(self._documents, self._tokenizer, "Counting"):
            if is_copied:
                self._keep(block)
            yield block

    def again(self) -> Iterator[TextBlock]:
        if None in self._versions:
            end = self._copy.tell()
            self._copy.seek(0)
            while self._copy.tell() < end:
                yield pickle.load(self._copy)
            return
        first = self._documents  # its observer has heard all notices and warnings
        second = Documents(first.inputs, sources=first.sources, threads=first.threads)
        yield from text_blocks(second, self._tokenizer, "Verifying")
        if self._current_versions() != self._versions:
            raise TokcliError("The corpus changed while it was being read. Run again.")

    def _current_versions(self) -> list[object]:
        if self._documents.inputs.items is not None:
            return [None]
        return [source.version() for source in self._documents.sources]

    def _keep(self, block: TextBlock) -> None:
        problem = f"it is over {MAX_SPOOL_BYTES >> 30} GiB"
        try:
            pickle.dump(block, self._copy)
            self._copy.flush()
            if self._copy.tell() <= MAX_SPOOL_BYTES:
                return
        except OSError as error:
            problem = f"{error.strerror} in {gettempdir()}"
        raise TokcliError(
            f"The corpus needs a temporary copy to verify the result, which failed: {problem}.\n"
            "Give it as files, which need no copy, or set TMPDIR to a folder with more room."
        )


def count_ids(blocks: Iterable[TextBlock], tokenizer: Tokenizer, threads: int) -> Counter[int]:
    """How often the text uses each ID, in whichever reading of special tokens uses it more."""
    size = tokenizer.max_id + 1

    def count(block: TextBlock) -> np.ndarray:
        return np.stack([np.bincount(one.ids, minlength=size) for one in block.encode(tokenizer)])

    counted = ordered_map(count, blocks, threads, caller_reads=True)
    totals = sum(counted, np.zeros((2, size), np.int64)).max(0)
    if not totals.any():
        raise OptionError("{} holds no text.", Option("corpus"))
    return Counter({id: int(totals[id]) for id in np.flatnonzero(totals).tolist()})


def measure(
    name: str,
    blocks: Iterable[TextBlock],
    old: Tokenizer,
    new: Tokenizer,
    id_map: Sequence[int],
    threads: int,
) -> Cost:
    old_ids = np.array(id_map, np.uint32)

    def compare(block: TextBlock) -> list[int]:
        before, after = block.encode(old), block.encode(new)
        pairs = zip(before, after, strict=True)
        differs = any(not np.array_equal(a.ids, old_ids[np.asarray(b.ids)]) for a, b in pairs)
        plain = before[0], after[0]
        losses = (one.losses.unknown + one.losses.dropped for one in plain)
        return [differs, *map(len, plain), *losses]

    compared = ordered_map(compare, blocks, threads, caller_reads=True)
    differing, *counts = map(sum, zip([0] * 5, *compared, strict=True))
    return Cost(name, not differing, *counts)
