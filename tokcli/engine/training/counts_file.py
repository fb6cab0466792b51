"""The counts file: a line of JSON, then each source's pieces as `Pieces.to_bytes` gives them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import xxhash

from tokcli._native import Pieces
from tokcli.engine.errors import TokcliError
from tokcli.engine.files import WholeFile
from tokcli.engine.stored import read_stored
from tokcli.engine.streams.units import list_numbers
from tokcli.engine.training.counts import Counts, SourceCounts
from tokcli.engine.training.cutting import Cutting

FORMAT = "tokcli-counts"
VERSION = 1
_LONGEST_HEADER = 1 << 26


@dataclass(frozen=True)
class Origin:
    """Which part of which job a file holds."""

    corpus: str  # a digest of the files' names and sizes
    division: str  # a digest of how they were read, and divided into work units
    part: int
    parts: int


@dataclass(frozen=True)
class Section:
    name: str
    bytes: int  # of the text that was counted
    documents: int
    length: int  # of its pieces in this file
    xxh128: str


@dataclass(frozen=True, kw_only=True)
class Header:
    format: str = FORMAT
    version: int
    cutting: Cutting
    origin: Origin
    sources: list[Section]


def write_counts(path: str, counts: Counts, origin: Origin) -> None:
    bodies = [source.pieces.to_bytes() for source in counts.sources]
    sections = [
        Section(source.name, source.bytes, source.documents, len(body), _checksum(body))
        for source, body in zip(counts.sources, bodies, strict=True)
    ]
    header = Header(version=VERSION, cutting=counts.cutting, origin=origin, sources=sections)
    try:
        with WholeFile(path) as file:
            file.writelines([json.dumps(asdict(header)).encode() + b"\n", *bodies])
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from error


def read_header(path: str) -> Header:
    with open(path, "rb") as file:
        line = file.readline(_LONGEST_HEADER)
    return read_stored(
        line, Header, path=path, format=FORMAT, version=VERSION, what="a counts file"
    )


def read_counts(path: str, header: Header) -> Counts:
    damaged = TokcliError(f"{path} is damaged or cut short. Count that part again.")
    with open(path, "rb") as file:
        file.readline(_LONGEST_HEADER)
        data = file.read()
    sources, start = [], 0
    for section in header.sources:
        body, start = data[start : start + section.length], start + section.length
        if _checksum(body) != section.xxh128:
            raise damaged
        sources.append(SourceCounts(section.name, Pieces([body]), section.bytes, section.documents))
    if start != len(data):
        raise damaged
    return Counts(header.cutting, tuple(sources))


def read_headers(paths: Sequence[str]) -> dict[str, Header]:
    """Refuses parts that are missing, repeated, or split differently."""
    files = [(path, read_header(path)) for path in paths]
    first_path, first = files[0]
    jobs: dict[str, dict[int, tuple[str, Origin]]] = {}
    for path, header in files:
        if change := difference(header.cutting, first.cutting):
            raise TokcliError(
                f"{path} was split differently from {first_path}: {change}.\n"
                "Count every part with the same flags."
            )
        _add_part(jobs.setdefault(header.origin.corpus, {}), path, header.origin)
    for job in jobs.values():
        _refuse_gaps(job, among_others=len(jobs) > 1)
    return dict(files)


def difference(counted: Cutting, wanted: Cutting) -> str | None:
    """The first flag that differs, as in "--split gpt2, not o200k"."""

    def shown(value: object) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        return (" ".join(value) if isinstance(value, tuple) else str(value or "")) or "unset"

    for name, was in vars(counted).items():
        if was != (now := getattr(wanted, name)):
            flag = "--special" if name == "specials" else f"--{name}"
            return f"{flag} is {shown(was)}, not {shown(now)}"
    return None


def _add_part(job: dict[int, tuple[str, Origin]], path: str, origin: Origin) -> None:
    other_path, other = next(iter(job.values()), (path, origin))
    if (origin.parts, origin.division) != (other.parts, other.division):
        how = "another --unit-size, --mix or input flag"
        if origin.parts != other.parts:
            how = f"part {origin.part}/{origin.parts} and part {other.part}/{other.parts}"
        raise TokcliError(
            f"{path} and {other_path} are one corpus, split differently: {how}.\n"
            "Count every part with the same flags."
        )
    if origin.part in job:
        raise TokcliError(
            f"Part {origin.part}/{origin.parts} is repeated: {job[origin.part][0]} and {path}. "
            "Give each part once."
        )
    job[origin.part] = path, origin


def _refuse_gaps(job: Mapping[int, tuple[str, Origin]], *, among_others: bool) -> None:
    path, origin = next(iter(job.values()))
    if (count := origin.parts - len(job)) > 0:
        first = [part for part in range(min(origin.parts, len(job) + 8)) if part not in job]
        which = f"Part {first[0]} is" if count == 1 else f"Parts {list_numbers(first, count)} are"
        doubt = ", counted from files of the same names and sizes" * among_others
        raise TokcliError(
            f"{which} missing from the {origin.parts:,} that {path} belongs to.\n"
            f"Give every part with --counts{doubt}."
        )


def _checksum(body: bytes) -> str:
    return xxhash.xxh3_128_hexdigest(body)
