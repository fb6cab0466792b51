"""Reads a NumPy array of IDs as a stream. Each row of a matrix is a document."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib import format as npy_format

from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.ids.binary import whole_numbers

if TYPE_CHECKING:
    from tokcli.engine.ids.binary import IdBlock

_MAX_HEADER_BYTES = 1 << 14


def read_npy(chunks: Iterator[bytes]) -> Iterator[IdBlock]:
    start = b""
    while len(start) < _MAX_HEADER_BYTES and (chunk := next(chunks, None)) is not None:
        start += chunk
    file = io.BytesIO(start)
    try:
        is_first_version = npy_format.read_magic(file) == (1, 0)
        with warnings.catch_warnings(action="ignore"):  # the header is parsed as Python
            shape, by_column, kind = (
                npy_format.read_array_header_1_0(file)
                if is_first_version
                else npy_format.read_array_header_2_0(file)
            )
    except Exception:  # NumPy lets all kinds through
        raise OptionError("this is not a NumPy file. Check {}.", Option("format")) from None
    if kind.kind not in "iu" or len(shape) not in (1, 2) or (by_column and len(shape) == 2):
        order = ", stored by column" if by_column else ""
        raise TokcliError(
            f"IDs are a list or rows of integers, not {kind} of shape {shape}{order}."
        )

    done, row, total = 0, max(shape[-1], 1), math.prod(shape)
    for data in whole_numbers(chain([file.read()], chunks), kind.itemsize):
        numbers = np.frombuffer(data, kind)
        ids = numbers.astype(np.uint32)
        if (wrong := np.flatnonzero(ids != numbers)).size:
            position = (done + int(wrong[0])) % row + 1
            raise TokcliError(f"{numbers[wrong[0]]} at position {position} is not an ID.")
        yield ids.tobytes(), range(row - done % row, len(ids) + 1, row)
        done += len(ids)
    if done != total:
        raise TokcliError(f"it holds {done:,} IDs, and its header says {total:,}. Get it again.")
