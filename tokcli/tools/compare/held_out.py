"""Divides a corpus into nine tenths to train on, and one tenth to hold out.

Documents are cut into passages, and a passage is held out if its hash is low. So the choice depends
on the text alone, and all copies of a passage fall on the same side.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import accumulate, chain

from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.texts import last_character_start
from tokcli.engine.errors import Option, OptionError

Fragment = tuple[bytes, bool]  # some of a document, and whether the document ends there

_SHARE = 0.1
_HASH_BYTES = 8
_MIN_CORPUS_BYTES = 200
# A corpus up to this size is seen whole first, since chance alone could hold out none of it.
_SMALL_CORPUS_BYTES = 4_000_000
# A passage ends at the first line end after 1/200 of the corpus, within these limits.
_PASSAGES, _MIN_PASSAGE_BYTES, _MAX_PASSAGE_BYTES = 200, 16, 500
_LONG_LINE = 10  # times that length, after which a passage ends inside a line


def divide_corpus(documents: Documents) -> Iterator[tuple[bytes, bool]]:
    """Each passage in order, and whether it is held out. The input is read once, as a stream."""
    fragments = _fragments(documents)
    start, size = [], 0
    for fragment in fragments:
        start.append(fragment)
        size += len(fragment[0])
        if size > _SMALL_CORPUS_BYTES:
            break
    if size < _MIN_CORPUS_BYTES:
        raise OptionError(
            "{} needs text to train on and to hold out, and {} too little.\n"
            "Give a corpus of at least {} bytes; a few pages or more show the differences.",
            Option("algo"),
            "1 byte is" if size == 1 else f"{size} bytes are",
            _MIN_CORPUS_BYTES,
        )
    length = min(max(size // _PASSAGES, _MIN_PASSAGE_BYTES), _MAX_PASSAGE_BYTES)
    max_hash = int(_SHARE * 256**_HASH_BYTES)
    if size <= _SMALL_CORPUS_BYTES:
        max_hash = _max_hash(_passages(start, length))
    for passage in _passages(chain(start, fragments), length):
        yield passage, _hash(passage) <= max_hash


def _fragments(documents: Documents) -> Iterator[Fragment]:
    for block in documents.blocks(last_character_start, "Counting"):
        last = len(block) - 1
        for index, text in enumerate(block.texts()):
            if text or block.open_start:
                yield text, index < last or not block.open_end


def _passages(fragments: Iterable[Fragment], length: int) -> Iterator[bytes]:
    """A cut is made only with all that decides it in view, so fragments' ends do not matter."""
    max_length, rest = _LONG_LINE * length, b""
    for text, is_last in fragments:
        if is_last and not rest and len(text) <= length:  # most lines and records
            yield text
            continue
        text, start = rest + text, 0
        while len(text) - start > (0 if is_last else max_length):
            end = _passage_end(text, start + length, start + max_length)
            yield text[start:end]
            start = end
        rest = text[start:]


def _passage_end(text: bytes, earliest: int, latest: int) -> int:
    """After a line, or else at the document's end, before a word, or between two characters."""
    if (at := text.find(b"\n", earliest, latest)) >= 0:
        while at < latest and text[at : at + 1] in (b"\n", b"\r"):
            at += 1
        return at
    if len(text) <= latest:
        return len(text)
    if (at := text.find(b" ", earliest, latest)) >= 0:
        return at
    return last_character_start(memoryview(text)[:latest])


def _hash(passage: bytes) -> int:
    return int.from_bytes(blake2b(passage.strip(), digest_size=_HASH_BYTES).digest())


def _max_hash(passages: Iterable[bytes]) -> int:
    """The limit that holds out nearest to a tenth of the bytes, and leaves both sides some."""
    sizes: Counter[int] = Counter()
    for passage in passages:
        if passage.strip():
            sizes[_hash(passage)] += len(passage)
    hashes, wanted = sorted(sizes)[:-1], _SHARE * sizes.total()
    held_out = dict(zip(hashes, accumulate(sizes[one] for one in hashes), strict=True))
    return min(hashes, key=lambda one: abs(held_out[one] - wanted), default=-1)
