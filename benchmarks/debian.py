"""The files of Debian packages, fetched and unpacked without installing them."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.cache import cache_folder
from benchmarks.errors import BenchmarkError, likely_reason


@contextmanager
def unpacked(package: str) -> Iterator[tuple[Path, str]]:
    """Yield a temporary folder that holds the package's files, and the package's version."""
    archive = _download(package)
    version = _run("dpkg-deb", "--field", str(archive), "Version").strip()
    with tempfile.TemporaryDirectory(dir=cache_folder("debs")) as folder:
        _run("dpkg", "-x", str(archive), folder)
        yield Path(folder), version


def _download(package: str) -> Path:
    folder = cache_folder("debs")
    pattern = f"{package}_*.deb"
    if not any(folder.glob(pattern)):
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            _run("apt-get", "download", package, folder=staging)
            for archive in Path(staging).glob(pattern):
                archive.replace(folder / archive.name)
    return max(folder.glob(pattern))


def _run(*command: str, folder: str | None = None) -> str:
    advice = "Building the corpora needs Debian 12 and `apt-get update`; or pass --corpus FILE."
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise BenchmarkError(f"{command[0]} is missing. {advice}") from None
    if done.returncode:
        raise BenchmarkError(f"{' '.join(command)}: {likely_reason(done.stderr)}. {advice}")
    return done.stdout
