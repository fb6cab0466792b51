"""Where the benchmark keeps what it downloads and builds, outside the checkout."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    """Return the named part of the cache, creating it if need be."""
    if chosen := os.environ.get("TOKCLI_BENCH_CACHE"):
        root = Path(chosen)
    else:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tokcli-bench"
    folder = root.absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_whole(path: Path, content: bytes) -> Path:
    """Write by rename, so that an interrupted run leaves nothing that looks finished."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    partial.write_bytes(content)
    return partial.replace(path)
