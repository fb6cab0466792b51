"""The output formats of `encode`. A worker renders each encoding, and the main thread writes it."""

from __future__ import annotations

from tokcli.engine.errors import Option, OptionError
from tokcli.engine.util.buffers import u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import BinaryIO

    from tokcli.engine.runtime.base import BaseTokenizer
    from tokcli.engine.runtime.encoding import EncodedBlock

FORMATS = ("ids", "tokens", "pieces", "json", "u16", "u32", "npy")
BINARY_FORMATS = ("u16", "u32", "npy")
MAX_U16 = 0xFFFF
_NPY_HEADER_SIZE = 128
_TOKENS_AT_ONCE = 1 << 16


class Writer:
    """Little-endian IDs of `width` bytes, with nothing between documents."""

    def __init__(self, width: int) -> None:
        self.width = width

    def start(self, file: BinaryIO) -> None:
        self.file = file

    def render(self, encoding: EncodedBlock) -> Iterable[bytes]:
        return [encoding.to_bytes(self.width)]

    def write(self, encoding: EncodedBlock, rendered: Iterable[bytes]) -> None:
        self.file.writelines(rendered)
        self.file.flush()

    def finish(self) -> None:
        """Completes the file, after the last encoding."""


class NpyWriter(Writer):
    """One flat array, or a row for each document if they are padded to `row_length`."""

    def __init__(self, width: int, row_length: int | None) -> None:
        super().__init__(width)
        self._row_length = row_length

    def start(self, file: BinaryIO) -> None:
        if not file.seekable():
            raise OptionError(
                "{} needs a regular file. For a pipe, use u16 or u32.", Option("format", "npy")
            )
        super().start(file)
        file.write(npy_header(self.width, (0,)))

    def finish(self) -> None:
        count, row = max(0, self.file.tell() - _NPY_HEADER_SIZE) // self.width, self._row_length
        self.file.seek(0)
        self.file.write(npy_header(self.width, (count // row, row) if row else (count,)))


def npy_header(width: int, shape: tuple[int, ...]) -> bytes:
    """Always 128 bytes, so that it can be written again once the shape is known."""
    fields = f"{{'descr': '<u{width}', 'fortran_order': False, 'shape': {shape}, }}"
    length = _NPY_HEADER_SIZE - 10
    return b"\x93NUMPY\1\0" + length.to_bytes(2, "little") + f"{fields:{length - 1}}\n".encode()


class TextWriter(Writer):
    """A line for each document: a head, the IDs with a separator between them, and a tail."""

    def __init__(self, head: bytes, separator: bytes, tail: bytes) -> None:
        self._head, self._separator, self._tail = head, separator, tail
        self._owes_separator = False  # a document is open, and some of its IDs are written

    def render(self, encoding: EncodedBlock) -> Iterable[bytes]:
        return [encoding.to_decimal(self._head, self._separator, self._tail)]

    def write(self, encoding: EncodedBlock, rendered: Iterable[bytes]) -> None:
        if ends := encoding.ends:
            if self._owes_separator and ends[0]:
                self.file.write(self._separator)
            has_ids = ends[-1] > ends[-2] if len(ends) > 1 else self._owes_separator or ends[0] > 0
            self._owes_separator = has_ids and encoding.open_end
        super().write(encoding, rendered)


class _Labels(dict[int, bytes]):
    """Each token as a JSON string, made when it is first met."""

    def __init__(self, label: Callable[[int], str]) -> None:
        # These are what `json` calls. Importing it would take longer than encoding a line does.
        from _json import encode_basestring, encode_basestring_ascii

        self._label = label
        self._quote, self._escape = encode_basestring, encode_basestring_ascii

    def __missing__(self, id: int) -> bytes:
        quoted = self._quote(self._label(id))
        # Beyond what JSON demands, escape whatever a terminal would obey or hide.
        if not quoted.isprintable():
            quoted = "".join(c if c.isprintable() else self._escape(c)[1:-1] for c in quoted)
        self[id] = label = quoted.encode()
        return label

    def join(self, ids: memoryview) -> bytes:
        return b", ".join(map(self.__getitem__, ids))


class LabelWriter(TextWriter):
    """A JSON array of strings for each document."""

    def __init__(self, label: Callable[[int], str]) -> None:
        super().__init__(b"[", b", ", b"]\n")
        self._labels = _Labels(label)

    def render(self, encoding: EncodedBlock) -> Iterable[bytes]:
        ids, last = encoding.ids, len(encoding.ends) - 1
        for index, (start, end) in enumerate(encoding.bounds()):
            if index or not encoding.open_start:
                yield self._head
            yield from _in_slices(ids[start:end], self._labels.join)
            if index < last or not encoding.open_end:
                yield self._tail


class DetailWriter(TextWriter):
    """JSON with offsets in `unit`, or with an attention mask. Documents must come whole."""

    def __init__(self, tokenizer: BaseTokenizer, unit: str | None) -> None:
        super().__init__(_json_head(tokenizer), b", ", b"]")
        self._unit = unit
        self._labels = _Labels(lambda id: tokenizer.vocabulary.text(id))

    def render(self, encoding: EncodedBlock) -> Iterator[bytes]:
        all_ids = encoding.ids
        all_pairs = encoding.offsets.cast("B").cast("Q")  # an item is a start and an end
        lists = encoding.to_decimal(self._head, self._separator, self._tail + b"\n").splitlines()
        for index, (start, end) in enumerate(encoding.bounds()):
            yield lists[index]
            if self._unit:
                yield b', "tokens": ['
                yield from _in_slices(all_ids[start:end], self._labels.join)
                yield b'], "offsets": ['
                yield from _in_slices(all_pairs[start:end], _join_pairs)
                yield f'], "unit": "{self._unit}"'.encode()
            if encoding.padding is not None:
                left, right = encoding.padding[index]
                mask = b"0, " * left + b"1, " * (end - start - left - right) + b"0, " * right
                yield b', "attention_mask": [' + mask[:-2] + b"]"
            yield b"}\n"


def _join_pairs(pairs: memoryview) -> bytes:
    return (b"[%d, %d], " * len(pairs))[:-2] % tuple(u32_view(pairs))


def _in_slices(items: memoryview, join: Callable[[memoryview], bytes]) -> Iterator[bytes]:
    """`join(items)` a slice at a time, so that a long document's text is never held whole."""
    for start in range(0, len(items), _TOKENS_AT_ONCE):
        if start:
            yield b", "
        yield join(items[start : start + _TOKENS_AT_ONCE])


def _json_head(tokenizer: BaseTokenizer) -> bytes:
    return f'{{"tokenizer": "{tokenizer.fingerprint}", "ids": ['.encode()


def choose_writer(
    format: str,
    tokenizer: BaseTokenizer,
    *,
    offsets: str | None = None,
    padded_to: int | None = None,
) -> Writer:
    match format:
        case "ids":
            return TextWriter(b"", b" ", b"\n")
        case "tokens":
            return LabelWriter(tokenizer.vocabulary.text)
        case "pieces":
            return LabelWriter(tokenizer.vocabulary.piece)
        case "json" if offsets or padded_to:
            return DetailWriter(tokenizer, offsets)
        case "json":
            return TextWriter(_json_head(tokenizer), b", ", b"]}\n")
        case "npy":
            return NpyWriter(2 if tokenizer.max_id <= MAX_U16 else 4, padded_to)
        case "u16" if tokenizer.max_id > MAX_U16:
            raise OptionError(
                "The IDs of {} go up to {}, which does not fit in 16 bits. Use {}.",
                tokenizer.name,
                f"{tokenizer.max_id:,}",
                Option("format", "u32"),
            )
        case "u16":
            return Writer(2)
        case "u32":
            return Writer(4)
    raise ValueError(f"unknown format {format!r}")
