"""Opens compressed files.

xopen would choose the same decompressors. But it imports all of them, and `subprocess`, which takes
several times as long as encoding a line. So it is only asked where the usual one is missing.
"""

from __future__ import annotations

import io
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import IO, Any

_GZIP_BUFFER_BYTES = 512 << 10


def open_compressed(file: IO[bytes], format: str) -> Any:
    """A binary file that reads `file` decompressed. `format` is "gz", "zst", "bz2" or "xz"."""
    try:
        return _OPENERS[format](file)
    except ImportError:
        from xopen import xopen

        return xopen(file, "rb", threads=0, format=format)


def _gzip(file: Any) -> Any:
    from isal.isal_zlib import _GzipReader  # what `isal.igzip` wraps, without its `argparse`

    reader: Any = _GzipReader(file, _GZIP_BUFFER_BYTES)
    return io.BufferedReader(reader)


def _zstd(file: IO[bytes]) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # Without this, a file that was compressed in long mode is refused.
    window = zstd.DecompressionParameter.window_log_max
    return zstd.open(file, options={window: window.bounds()[1]})


def _bzip2(file: IO[bytes]) -> Any:
    import bz2

    return bz2.open(file)


def _xz(file: IO[bytes]) -> Any:
    import lzma

    return lzma.open(file)


_OPENERS = {"gz": _gzip, "zst": _zstd, "bz2": _bzip2, "xz": _xz}
