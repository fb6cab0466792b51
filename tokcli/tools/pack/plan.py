"""Lists a job's input, and divides it into the sources of a mix and into work units."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import cast

from tokcli.engine.distributed.units import Unit, plan_units
from tokcli.engine.documents.listing import Listing, find_sources, warn_of_repeated_files
from tokcli.engine.documents.mix import NamedPaths
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import TEXTS, Source, exact_bytes
from tokcli.engine.documents.urls import is_url
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.observer import Observer
from tokcli.tools.pack.checkpoint import UnitRecord
from tokcli.tools.pack.manifest import Input, Options

_OTHER_FILES = "<other files>"  # those of a list or a wildcard, which lie under no argument


@dataclass(frozen=True)
class MixSource:
    """One source of a mix. A job without `mix` has one, which holds all its input."""

    name: str
    weight: float
    share: Fraction
    units: list[Unit]

    @property
    def path(self) -> str:
        """Its name in the manifest."""
        return self.name.replace(os.sep, "/")

    def quota(self, total: int) -> int:
        return int(self.share * total)


class Plan:
    """`is_own` tells the job's own files, which are no input."""

    def __init__(
        self,
        inputs: InputOptions,
        options: Options,
        observer: Observer,
        is_own: Callable[[str], bool],
    ) -> None:
        self._options = options
        self.listing = _listing(inputs, options, observer, is_own)
        self.inputs = list(map(_input, self.listing))
        groups: Mapping[str, Sequence[Source]] = {"": self.listing}
        if options.mix:
            groups = _groups(self.listing, NamedPaths(inputs.paths), options)
        weights = {name: (options.mix or {}).get(name, 1.0) for name in groups}
        total = sum(map(Fraction, weights.values()))
        # Megatron needs a document in one shard. A draw and a merge need it in one unit.
        may_cut = not (options.format == "megatron" or options.val_fraction or options.is_merged)
        self.units: list[Unit] = []
        self.sources: list[MixSource] = []
        for name, files in groups.items():
            units = plan_units(files, inputs, options.unit_size, cut_documents=may_cut)
            units = [replace(unit, number=len(self.units) + unit.number) for unit in units]
            self.units += units
            share = Fraction(weights[name]) / total
            self.sources.append(MixSource(name, weights[name], share, units))

    def needed(self, records: Mapping[int, UnitRecord]) -> Iterator[Unit]:
        """The units, but for those that `max_tokens` does not reach, going by the `records`.

        A unit's record may be added to them before the next unit is taken.
        """
        limit = self._options.read_limit
        for source in self.sources:
            tokens = 0
            for unit in source.units:
                if limit is not None and tokens > source.quota(limit):
                    break
                yield unit
                if record := records.get(unit.number):
                    tokens += sum(runs.tokens for runs in record.runs)


def _input(file: Source) -> Input:
    """A local file's time is left out, so that equal jobs give equal manifests."""
    version = file.version() if file.store and is_url(file.name) else None
    return Input(file.name.replace(os.sep, "/"), file.size, str(version) if version else None)


def _listing(
    inputs: InputOptions, options: Options, observer: Observer, is_own: Callable[[str], bool]
) -> Listing:
    """The files, and then one source for a caller's texts.

    `find_sources` would take the first text at once. Here none is taken until it is packed, so a
    caller whose job is refused can pass the same iterator again, with `force`, and lose nothing.
    """
    sources, files = Listing(), inputs.replace(items=None)
    if inputs.items is None or inputs.names_files:
        find: Callable[..., Listing] = find_sources
        if options.chat:
            from tokcli.tools.chat.input.files import conversation_sources  # slow to import

            find = conversation_sources
        sources = find(files, observer, is_output=is_own, warn_of_repeats=not options.mix)
        if options.mix:
            # A source inside another is listed by both. Only a link can still repeat a file.
            by_path = {os.path.abspath(file.path or "-"): file for file in sources}
            sources = sources.with_sources(by_path.values())
            warn_of_repeated_files(sources, observer)
    if inputs.items:
        texts = map(exact_bytes, cast("Iterable[str | bytes]", inputs.items))
        sources.append(Source(TEXTS, field=inputs.field, texts=texts))
    return sources


def _groups(files: Listing, paths: NamedPaths, options: Options) -> dict[str, list[Source]]:
    groups: dict[str, list[Source]] = {}
    for file in files:
        name = TEXTS if file.texts is not None else paths.nearest(file) or _OTHER_FILES
        groups.setdefault(name, []).append(file)
    for name in options.mix or ():
        if name not in groups:
            raise OptionError(
                "{} names {}, which has no file of its own. Name a file or a folder.",
                Option("mix"),
                name,
            )
    if len(groups) == 1 and options.max_tokens is None:
        raise OptionError(
            "{} weighs sources against each other, and there is one. "
            "Give a file or a folder for each, or {} to repeat this one.",
            Option("mix"),
            Option("max_tokens"),
        )
    return groups
