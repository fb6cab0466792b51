"""Reads counts files, and checks that no part is missing and that they fit the settings."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tokcli.engine.errors import Message, Option, OptionError, TokcliError, list_first
from tokcli.engine.observer import Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts
from tokcli.engine.training.counting.counts_file import Header, Origin, read_counts, read_header
from tokcli.engine.training.splitting import Splitting
from tokcli.engine.training.validation import validate

_SHOWN = 12  # special tokens in an error


def list_files(paths: Sequence[str]) -> Iterator[str]:
    """A folder stands for its files, except hidden ones such as a killed job's temporary file."""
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
            raise OptionError(
                "{} was split differently from {}: {}.\nCount every part with the same flags.",
                path,
                first_path,
                change,
            )
        _add_part(jobs.setdefault(header.origin.corpus, {}), path, header.origin)
    for job in jobs.values():
        _refuse_gaps(job, among_others=len(jobs) > 1)
    return dict(files)


def adopt_splitting(
    config: TrainConfig, files: Mapping[str, Header], observer: Observer
) -> TrainConfig:
    """Fills in the splitting options that `config` leaves out with those of the files."""
    path, header = next(iter(files.items()))
    counted, asked = header.splitting, config.splitting
    if asked.phrases and not counted.phrases:
        option = Option("phrases", True) if config.phrases else Option("algo", config.algo)
        raise OptionError(
            "{} holds no sample of lines, which {} learns from. Count again with {}.",
            path,
            option,
            option,
        )
    if counted != asked:
        changes = {
            name: getattr(counted, name)
            for name in (
                "normalize",
                "lowercase",
                "digits",
                "superwords",
                "phrases",
                "isolate_newlines",
            )
            if not getattr(config, name)
        }
        if asked.phrases:  # `algo` may be what asks for them, and then it takes no `phrases`
            changes.pop("phrases", None)
        if config.split is None and config.pattern is None and not (config.like or counted.like):
            changes |= {"split": counted.split, "pattern": counted.pattern}
        config = replace(config, **changes)
        validate(config)
        if change := _difference(counted, config.splitting):
            raise OptionError(
                "{} was split differently from what is asked now: {}.\n"
                "Give the {}, {} and splitting flags that it was counted with.",
                path,
                change,
                Option("algo"),
                Option("special"),
            )
        change = _difference(counted, asked)
        observer.notice(Message("Splitting as {} does, where {}.", path, change))
    if config.keeps_sources_apart:
        names = {s.path.replace("/", os.sep) for header in files.values() for s in header.sources}
        if "" in names or len(names) < 2:
            raise OptionError(
                "{} does not keep its sources apart. Count with the same {}, {} or {}.",
                path,
                *map(Option, ("mix", "balance", "fair")),
            )
        if unknown := set(map(os.path.normpath, config.mix)) - names:
            raise OptionError(
                "{} is not a source of these counts, which has: {}.",
                Option("mix", min(unknown)),
                ", ".join(sorted(names)),
            )
    return config


def read_files(files: Mapping[str, Header], observer: Observer) -> Iterator[Counts]:
    observer.begin("Joining counts", len(files), "files")
    for path, header in files.items():
        yield read_counts(path, header)
        observer.advance(1)
    observer.end()


def _difference(counted: Splitting, wanted: Splitting) -> Message | None:
    """The first option that differs, as in "split is gpt2, not o200k"."""

    def shown(value: object) -> str:
        if isinstance(value, bool):
            return "on" if value else "off"
        if isinstance(value, tuple):
            more = f" and {len(value) - _SHOWN:,} more" if len(value) > _SHOWN else ""
            value = " ".join(value[:_SHOWN]) + more
        return str(value or "unset")

    if counted.like != wanted.like:
        if counted.like and wanted.like:
            return Message("{} names a tokenizer with other steps", Option("like"))
        return Message("{} is {}", Option("like"), "set" if counted.like else "unset")
    for name, was in vars(counted).items():
        if was != (now := getattr(wanted, name)):
            option = Option("special" if name == "special_tokens" else name)
            return Message("{} is {}, not {}", option, shown(was), shown(now))
    return None


def _add_part(job: dict[int, tuple[str, Origin]], path: str, origin: Origin) -> None:
    other_path, other = next(iter(job.values()), (path, origin))
    if (origin.parts, origin.division) != (other.parts, other.division):
        how: str = Message(
            "another {}, {}, input flag or version of tokcli", Option("unit_size"), Option("mix")
        )
        if origin.parts != other.parts:
            how = f"part {origin.part}/{origin.parts} and part {other.part}/{other.parts}"
        raise OptionError(
            "{} and {} are one corpus, split differently: {}.\n"
            "Count every part with the same flags.",
            path,
            other_path,
            how,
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
        listed = list_first(first, 8, total=count)
        which = f"Part {listed} is" if count == 1 else f"Parts {listed} are"
        hint = ", counted from files of the same names and sizes" if among_others else ""
        raise OptionError(
            "{} missing from the {} that {} belongs to.\nGive every part with {}{}.",
            which,
            f"{origin.parts:,}",
            path,
            Option("counts"),
            hint,
        )
