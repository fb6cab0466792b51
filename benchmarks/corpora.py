"""Build the en, code and multi corpora from Debian packages: `python -m benchmarks.corpora`.

The same package versions give the same bytes. `NAME.json` records both.
"""

import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from benchmarks import debian, extract
from benchmarks.cache import cache_folder, write_whole
from benchmarks.errors import BenchmarkError

MB = 1_000_000
DOCUMENT_BYTES = 16_000
SHUFFLE_SEED = b"tokcli"
_BLANK_LINES = re.compile(r"\n(?:[ \t]*\n)+")


@dataclass(frozen=True)
class Source:
    package: str
    files: str
    read: Callable[[Path], Iterable[str]]
    max_bytes: int | None = None


_HELP_LANGUAGES = "zh-cn zh-tw ja ko ru hi el km de vi tr fr es"
_MENU_LANGUAGES = "ar th he fa ta te bn uk"
_FORTUNES = "usr/share/games/fortunes/**/*"
_KERNEL = "usr/src/linux-source-*.tar.xz"

CORPORA: dict[str, list[Source]] = {
    "en": [
        Source("python3.11-doc", "**/*.html", extract.web_page),
        Source("linux-doc-6.1", "**/*.html", extract.web_page),
        Source("perl-doc", "**/*.pod", extract.plain),
        Source("postgresql-doc-15", "**/*.html", extract.web_page),
        Source("dict-gcide", "**/*.dict.dz", extract.dictionary),
        Source("dict-foldoc", "**/*.dict.dz", extract.dictionary),
        Source("fortunes", _FORTUNES, extract.fortunes),
    ],
    "code": [
        Source("libpython3.11-stdlib", "**/*.py", extract.plain),
        Source("libpython3.11-testsuite", "**/*.py", extract.plain),
        Source("golang-1.19-src", "**/*.go", extract.plain, 26 * MB),
        Source("rust-src", "**/*.rs", extract.plain, 26 * MB),
        Source("linux-source-6.1", _KERNEL, extract.kernel_core, 26 * MB),
    ],
    "multi": [
        *(
            Source(f"libreoffice-help-{language}", "**/*.html", extract.web_page, 3 * MB)
            for language in _HELP_LANGUAGES.split()
        ),
        *(
            Source(f"libreoffice-l10n-{language}", "**/*.mo", extract.translations)
            for language in _MENU_LANGUAGES.split()
        ),
        Source("debian-handbook", "**/*.html", extract.web_page, 6 * MB),
        *(
            Source(f"fortunes-{language}", _FORTUNES, extract.fortunes)
            for language in ("zh", "ru", "de", "es")
        ),
    ],
}

MIXED = "mixed"
_MIXED_BYTES, _MIXED_RUN_BYTES = 500 * MB, 10 * MB
# What fills `mixed` up after the three corpora, so that it repeats none of their text.
_FILLERS = {
    "more-code": [
        Source("linux-source-6.1", _KERNEL, extract.network_drivers, 100 * MB),
        Source("libboost1.74-dev", "**/*.hpp", extract.plain, 60 * MB),
    ],
    "more-prose": [
        Source("dict-wn", "**/*.dict.dz", extract.dictionary),
        Source("dict-freedict-deu-eng", "**/*.dict.dz", extract.dictionary, 35 * MB),
        Source("dict-freedict-jpn-eng", "**/*.dict.dz", extract.dictionary, 25 * MB),
    ],
}


@dataclass(frozen=True)
class Corpus:
    """A text file, and the slices of it that the suites use. Each is cut on first use."""

    name: str
    path: Path
    slice_prefix: str

    def train(self) -> Path:
        return self._slice("train", 0, self._train_end())

    def heldout(self) -> Path:
        return self._slice("heldout", self._train_end(), self.path.stat().st_size)

    def sample(self, megabytes: int) -> Path:
        """A part of the training share, so that the held-out share can evaluate it too."""
        return self._slice(f"{megabytes}mb", 0, min(megabytes * MB, self._train_end()))

    def shortened(self, megabytes: float) -> "Corpus":
        path = self._slice(f"first-{megabytes:g}mb", 0, int(megabytes * MB))
        return Corpus(self.name, path, path.stem)

    def _train_end(self) -> int:
        return self.path.stat().st_size * 9 // 10

    def _slice(self, kind: str, start: int, end: int) -> Path:
        target = cache_folder("corpora") / f"{self.slice_prefix}.{kind}.txt"
        if not target.exists() or target.stat().st_mtime < self.path.stat().st_mtime:
            text = self.path.read_bytes()
            write_whole(target, text[_line_start(text, start) : _line_start(text, end)])
        return target


def find_corpus(name_or_file: str) -> Corpus:
    """One of the standard corpora, built if it is missing, or the user's own file."""
    if name_or_file in (*CORPORA, MIXED):
        return Corpus(name_or_file, _built(name_or_file), name_or_file)
    path = Path(name_or_file).absolute()
    if not path.is_file() or not path.stat().st_size:
        raise BenchmarkError(f"{name_or_file} is neither {', '.join(CORPORA)} nor a file with text")
    with path.open("rb") as file:
        content_hash = hashlib.file_digest(file, "sha256").hexdigest()
    return Corpus(path.name, path, f"{path.stem}-{content_hash[:12]}")


def _built(name: str) -> Path:
    path = cache_folder("corpora") / f"{name}.txt"
    if path.exists():
        return path
    if name == MIXED:
        return write_whole(path, _mix())
    _build(name, (CORPORA | _FILLERS)[name], path)
    return path


def _mix() -> bytes:
    """Runs of 10 MB from each corpus and filler, shuffled, so the kind of text keeps changing."""
    runs = []
    for name in (*CORPORA, *_FILLERS):
        text = _built(name).read_bytes()
        starts = [_line_start(text, start) for start in range(0, len(text), _MIXED_RUN_BYTES)]
        runs += [text[start:end] for start, end in pairwise([*starts, len(text)])]
    mixed = b"".join(_shuffled(runs, SHUFFLE_SEED))
    return mixed[: _line_start(mixed, _MIXED_BYTES)]


def _build(name: str, sources: list[Source], path: Path) -> None:
    seen: set[str] = set()
    documents: list[bytes] = []
    packages = {}
    for source in sources:
        print(f"Building {name}: {source.package}", file=sys.stderr)
        with debian.unpacked(source.package) as (root, version):
            found = [document for text in _texts(source, root) for document in _cut(text, seen)]
        kept = _sample(found, source.max_bytes)
        documents += kept
        packages[source.package] = {"version": version, "bytes": sum(map(len, kept))}
    content = b"".join(_shuffled(documents, SHUFFLE_SEED))
    record = {
        "bytes": len(content),
        "sha256": hashlib.sha256(content).hexdigest(),
        "packages": packages,
    }
    write_whole(path.with_suffix(".json"), json.dumps(record, indent=2).encode() + b"\n")
    write_whole(path, content)


def _texts(source: Source, root: Path) -> Iterator[str]:
    for file in sorted(root.glob(source.files)):
        if file.is_file() and not file.is_symlink():
            yield from source.read(file)


def _cut(text: str, seen: set[str]) -> Iterator[bytes]:
    """Gather a text's unseen paragraphs into documents small enough to shuffle evenly."""
    document = bytearray()
    for block in _BLANK_LINES.split(text):
        paragraph = block.lstrip("\n").rstrip()
        if not paragraph or paragraph in seen:
            continue
        seen.add(paragraph)
        document += paragraph.encode() + b"\n\n"
        if len(document) >= DOCUMENT_BYTES:
            yield bytes(document)
            document.clear()
    if document:
        yield bytes(document)


def _sample(documents: list[bytes], max_bytes: int | None) -> list[bytes]:
    if max_bytes is None:
        return documents
    kept = []
    # Its own seed: with the final order's, every sampled document would land near the front.
    for document in _shuffled(documents, SHUFFLE_SEED + b" sample"):
        if len(document) <= max_bytes:
            kept.append(document)
            max_bytes -= len(document)
    return kept


def _shuffled(documents: list[bytes], seed: bytes) -> list[bytes]:
    # Sorting by hash gives one order on every Python version; random.shuffle does not promise to.
    return sorted(documents, key=lambda document: hashlib.sha256(seed + document).digest())


def _line_start(text: bytes, offset: int) -> int:
    """The first line start from `offset` on, so that no slice cuts a character."""
    if offset == 0:
        return 0
    return text.find(b"\n", offset - 1) + 1 or len(text)


if __name__ == "__main__":
    try:
        for corpus in map(find_corpus, sys.argv[1:] or CORPORA):
            print(corpus.path, corpus.train(), corpus.heldout(), corpus.sample(20), sep="\n")
    except BenchmarkError as error:
        sys.exit(str(error))
