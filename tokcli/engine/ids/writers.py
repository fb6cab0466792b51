"""The formats of `encode`. A worker renders each block, and the main thread writes it."""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import BinaryIO

    from tokcli.engine.ids.encode import EncodedBlock
    from tokcli.engine.tokenizer import Tokenizer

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

    def render(self, encoded: EncodedBlock) -> Iterable[bytes]:
        return [_native.narrow_ids(encoded.ids) if self.width == 2 else encoded.ids]

    def write(self, encoded: EncodedBlock, rendered: Iterable[bytes]) -> None:
        self.file.writelines(rendered)
        self.file.flush()

    def finish(self) -> None:
        """Completes the file, after the last block."""


class NpyWriter(Writer):
    """One flat array, or a row for each document if they are padded to `row_length`."""

    def __init__(self, width: int, row_length: int | None) -> None:
        super().__init__(width)
        self._row_length = row_length

    def start(self, file: BinaryIO) -> None:
        if not file.seekable():
            raise TokcliError("--format npy needs a regular file. For a pipe, use u16 or u32.")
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
        self.marks = head, separator, tail
        self._mid_list = False  # the open document has shown an ID

    def render(self, encoded: EncodedBlock) -> Iterable[bytes]:
        block = encoded.block
        ids, ends = encoded.ids, encoded.ends
        return [_native.print_ids(ids, ends, self.marks, block.open_start, block.open_end)]

    def write(self, encoded: EncodedBlock, rendered: Iterable[bytes]) -> None:
        if ends := memoryview(encoded.ends).cast("I"):
            if self._mid_list and ends[0]:
                self.file.write(self.marks[1])
            shown = ends[-1] > ends[-2] if len(ends) > 1 else self._mid_list or ends[0] > 0
            self._mid_list = shown and encoded.block.open_end
        super().write(encoded, rendered)


class _Labels(dict[int, bytes]):
    """Each token as a JSON string, made when it is first met."""

    def __init__(self, label: Callable[[int], str]) -> None:
        from json import JSONEncoder

        self._label = label
        self._quote = JSONEncoder(ensure_ascii=False).encode
        self._escape = JSONEncoder().encode

    def __missing__(self, token: int) -> bytes:
        quoted = self._quote(self._label(token))
        # Beyond what JSON demands, escape whatever a terminal would obey or hide.
        if not quoted.isprintable():
            quoted = "".join(c if c.isprintable() else self._escape(c)[1:-1] for c in quoted)
        self[token] = label = quoted.encode()
        return label

    def join(self, ids: memoryview) -> bytes:
        return b", ".join(map(self.__getitem__, ids))


class LabelWriter(TextWriter):
    """A JSON array of strings for each document."""

    def __init__(self, label: Callable[[int], str]) -> None:
        super().__init__(b"[", b", ", b"]\n")
        self._labels = _Labels(label)

    def render(self, encoded: EncodedBlock) -> Iterable[bytes]:
        head, _, tail = self.marks
        ids = memoryview(encoded.ids).cast("I")
        for index, (start, end) in enumerate(encoded.bounds()):
            if index or not encoded.block.open_start:
                yield head
            yield from _in_stretches(ids[start:end], self._labels.join)
            if index + 1 < len(encoded.block) or not encoded.block.open_end:
                yield tail


class DetailWriter(TextWriter):
    """JSON with offsets or an attention mask. Documents come whole, and are rendered as written."""

    def __init__(self, tokenizer: Tokenizer, unit: str | None) -> None:
        super().__init__(_json_head(tokenizer), b", ", b"]")
        self._unit = unit
        self._labels = _Labels(lambda token: tokenizer.vocabulary.text(token))

    def render(self, encoded: EncodedBlock) -> Iterator[bytes]:
        all_ids = memoryview(encoded.ids).cast("I")
        for index, (start, end) in enumerate(encoded.bounds()):
            ids = all_ids[start:end]
            yield _native.print_ids(ids.tobytes(), _one_end(len(ids)), self.marks)
            if encoded.offsets is not None:
                yield b', "tokens": ['
                yield from _in_stretches(ids, self._labels.join)
                # Tokens that stand for no text, such as padding, have the span (0, 0).
                spans = encoded.offsets[index].ljust(8 * len(ids), b"\0")
                yield b'], "offsets": ['
                yield from _in_stretches(memoryview(spans).cast("Q"), _join_spans)
                yield f'], "unit": "{self._unit}"'.encode()
            if encoded.unpadded is not None:
                real = encoded.unpadded[index]
                mask = b"1, " * real + b"0, " * (len(ids) - real)
                yield b', "attention_mask": [' + mask[:-2] + b"]"
            yield b"}\n"


def _one_end(count: int) -> bytes:
    from array import array

    return array("I", [count]).tobytes()


def _join_spans(spans: memoryview) -> bytes:
    return (b"[%d, %d], " * len(spans))[:-2] % tuple(spans.cast("B").cast("I"))


def _in_stretches(items: memoryview, join: Callable[[memoryview], bytes]) -> Iterator[bytes]:
    for start in range(0, len(items), _TOKENS_AT_ONCE):
        yield b", " * (start > 0) + join(items[start : start + _TOKENS_AT_ONCE])


def _json_head(tokenizer: Tokenizer) -> bytes:
    return f'{{"tokenizer": "{tokenizer.fingerprint}", "ids": ['.encode()


def choose_writer(
    format: str, tokenizer: Tokenizer, *, offsets: str | None = None, padded_to: int | None = None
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
        case "u16":
            check_fits_u16(tokenizer)
            return Writer(2)
        case "u32":
            return Writer(4)
    raise ValueError(f"unknown format {format!r}")


def check_fits_u16(tokenizer: Tokenizer) -> None:
    if tokenizer.max_id > MAX_U16:
        raise TokcliError(
            f"The IDs of {tokenizer.name} go up to {tokenizer.max_id:,}, "
            "which does not fit in 16 bits. Use --format u32."
        )
