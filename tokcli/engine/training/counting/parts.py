"""The files of `--counts`: whether they make a whole, and fit what is asked now."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tokcli.engine.distributed.units import list_numbers
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts
from tokcli.engine.training.counting.counts_file import Header, Origin, read_counts, read_header
from tokcli.engine.training.splitting import Splitting


def list_files(paths: Sequence[str]) -> Iterator[str]:
    """A folder stands for its files, but for hidden ones such as the draft of a killed job."""
    for path in paths:
        if not os.path.isdir(path):
            yield path
        elif names := sorted(name for name in os.listdir(path) if not name.startswith(".")):
            yield from (os.path.join(path, name) for name in names)
        else:
            raise TokcliError(f"{path} holds no counts file.")


def read_headers(paths: Sequence[str]) -> dict[str, Header]:
    """Refuses parts that are missing, repeated, or split differently."""
    files = [(path, read_header(path)) for path in paths]
    first_path, first = files[0]
    jobs: dict[str, dict[int, tuple[str, Origin]]] = {}
    for path, header in files:
        if change := _difference(header.splitting, first.splitting):
            raise TokcliError(
                f"{path} was split differently from {first_path}: {change}.\n"
                "Count every part with the same flags."
            )
        _add_part(jobs.setdefault(header.origin.corpus, {}), path, header.origin)
    for job in jobs.values():
        _refuse_gaps(job, among_others=len(jobs) > 1)
    return dict(files)


def adopt_splitting(
    config: TrainConfig, files: Mapping[str, Header], observer: Observer
) -> TrainConfig:
    """`recipe` for these files. A splitting flag that was not given is taken from them."""
    path, header = next(iter(files.items()))
    counted, asked = header.splitting, config.splitting
    if counted != asked:
        changes = {
            name: getattr(counted, name)
            for name in ("normalize", "lowercase", "superwords")
            if not getattr(config, name)
        }
        if config.split is None and config.pattern is None:
            changes |= {"split": counted.split, "pattern": counted.pattern}
        config = replace(config, **changes)
        if change := _difference(counted, config.splitting):
            raise TokcliError(
                f"{path} was split differently from what is asked now: {change}.\n"
                "Give the --algo, --special and splitting flags that it was counted with."
            )
        observer.notice(f"Splitting as {path} does, where {_difference(counted, asked)}.")
    if config.keeps_sources_apart:
        names = {s.path.replace("/", os.sep) for header in files.values() for s in header.sources}
        if "" in names or len(names) < 2:
            raise TokcliError(
                f"{path} does not keep its sources apart. "
                "Count with the same --mix, --balance or --fair."
            )
        if unknown := set(map(os.path.normpath, config.mix)) - names:
            raise TokcliError(
                f"--mix {min(unknown)} is not a source of these counts, "
                f"which has: {', '.join(sorted(names))}."
            )
    return config


def read_files(files: Mapping[str, Header], observer: Observer) -> Iterator[Counts]:
    observer.begin("Joining counts", len(files), "files")
    for path, header in files.items():
        yield read_counts(path, header)
        observer.advance(1)
    observer.end()


def _difference(counted: Splitting, wanted: Splitting) -> str | None:
    """The first flag that differs, as in "--split gpt2, not o200k"."""

    def shown(value: object) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        return (" ".join(value) if isinstance(value, tuple) else str(value or "")) or "unset"

    for name, was in vars(counted).items():
        if was != (now := getattr(wanted, name)):
            flag = "--special" if name == "special_tokens" else f"--{name}"
            return f"{flag} is {shown(was)}, not {shown(now)}"
    return None


def _add_part(job: dict[int, tuple[str, Origin]], path: str, origin: Origin) -> None:
    other_path, other = next(iter(job.values()), (path, origin))
    if (origin.parts, origin.division) != (other.parts, other.division):
        how = "another --unit-size, --mix, input flag or version of tokcli"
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
        hint = ", counted from files of the same names and sizes" * among_others
        raise TokcliError(
            f"{which} missing from the {origin.parts:,} that {path} belongs to.\n"
            f"Give every part with --counts{hint}."
        )
