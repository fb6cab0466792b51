"""Decides what a job keeps of the work that earlier runs left under its prefix."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence

from tokcli.engine.distributed.units import Unit
from tokcli.engine.documents.detect import settle
from tokcli.engine.documents.sources import JSON_LINES, PARQUET, Source
from tokcli.engine.errors import Message, Option, OptionError, TokcliError, counted
from tokcli.engine.observer import Observer
from tokcli.engine.runtime.readings import correction
from tokcli.engine.util.format_header import NewerFormat
from tokcli.tools.pack.checkpoint import UnitRecord, is_present, remove, stamp
from tokcli.tools.pack.llmc import joins_shards
from tokcli.tools.pack.manifest import (
    NANOGPT_FILES,
    Manifest,
    Options,
    ShardFormat,
    SourceShare,
    read_manifest,
)
from tokcli.tools.pack.options import as_amended, difference, serves
from tokcli.tools.pack.output import OutputFiles
from tokcli.tools.pack.packer import Packer
from tokcli.tools.pack.plan import MixSource, Plan
from tokcli.tools.pack.verification import file_error, totals_error

_FIRST_RELEASE = "0.1.0"


class EarlierRuns:
    """The work of another job is refused, or with `force` passed over."""

    def __init__(
        self, packer: Packer, plan: Plan, output: OutputFiles, *, force: bool, observer: Observer
    ) -> None:
        self._tokenizer, self._options = packer.tokenizer, packer.options
        self._inputs, self._plan, self._sources = packer.inputs, plan, plan.listing
        self._output, self._checkpoint = output, output.checkpoint
        self._folder, self._manifest_path = output.folder, output.manifest_path
        self._force, self._observer = force, observer
        self._corrections: dict[str, str | None] = {}
        self._formats: set[ShardFormat] = set()  # of the manifest and the records that were read

    def finished(self, *, by_checksums: bool = False) -> Manifest | None:
        """The manifest, if it shows that this job is done. One of another job is refused."""
        try:
            written = os.stat(self._manifest_path).st_mtime_ns
            found = read_manifest(self._manifest_path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except TokcliError as error:
            self._refuse(Message("{}", error))
            return None
        self._formats.add(found.options.format)
        if reason := totals_error(found, self._manifest_path) or self._other_job(found, written):
            self._refuse(reason)
        elif not all(is_present(file, self._folder) for file in found.files):
            self._observer.warning("Some shards are missing or cut short, so all are packed again.")
        elif by_checksums and any(file_error(file, self._folder) for file in found.files):
            self._observer.warning("Some shards are damaged, so all are packed again.")
        else:
            return found
        return None

    def _other_job(self, found: Manifest, written: int) -> str | None:
        """Why a manifest from the time `written` is not this job's."""
        path = self._manifest_path
        if change := self._change(found.fingerprint, found.options):
            return Message("{} was packed with {}.", path, change)
        if found.inputs != self._plan.inputs:
            odd = set(found.inputs) ^ set(self._plan.inputs)
            which = min(input.path for input in odd) if odd else "their order"
            return f"{path} was packed from other inputs: {which} differs."
        if self._options.mix and _paths(found.sources or ()) != _paths(self._plan.sources):
            return f"{path} was mixed from other sources of the same files."
        dated = (
            s for s, input in zip(self._sources, found.inputs, strict=True) if not input.version
        )
        if changed := next((s for s in dated if s.changed_since(written)), None):
            return f"{changed.name} may have changed since {path} was packed."
        if found.skipped_files is None and (name := self._once_read_as_text(self._sources)):
            return f"{path} holds {name} as plain text, not as its records."
        return None

    def reusable_records(self, units: Sequence[Unit]) -> dict[int, UnitRecord]:
        """The records of those `units` that need not be packed again."""
        kept, stale, done = {}, 0, self._checkpoint.numbers()
        own = {unit.number: unit for unit in units}
        # One record of another part is enough to tell whether it has the same options.
        for number in (*sorted(done & own.keys()), *sorted(done - own.keys())[:1]):
            try:
                record = self._checkpoint.read(number)
            except NewerFormat:
                if not self._force:
                    raise
                continue
            if record is None:
                continue
            self._formats.add(record.options.format)
            old = as_amended(record.options, self._options)
            if change := self._change(record.fingerprint, old):
                self._refuse(
                    Message("The job in {} was begun with {}.", self._checkpoint.folder, change)
                )
            elif number in own and self.is_current(record, own[number]):
                kept[number] = record
            elif number in own:
                stale += 1
        if stale:
            self._observer.warning(
                f"{counted(stale, 'finished work unit')} must be packed again: "
                "the inputs, the shards, the options or the version of tokcli changed."
            )
        if kept:
            self._observer.notice(f"Resuming: {len(kept):,} of {len(units):,} work units are done.")
        return kept

    def is_current(self, record: UnitRecord, unit: Unit) -> bool:
        files = (file for shard in record.shards for file in shard.files)
        may_grow = joins_shards(self._options)
        return (
            record.fingerprint == self._tokenizer.fingerprint
            and serves(record, self._options)
            and self._has_same_input(record, unit)
            and all(is_present(file, self._folder, may_grow=may_grow) for file in files)
            and all(is_present(file, self._checkpoint.folder) for file in record.run_files)
        )

    def _has_same_input(self, record: UnitRecord, unit: Unit) -> bool:
        if record.detects_records:
            return record.stamp == stamp(unit)
        # The first release may have cut a long text elsewhere, but read the rest in the same way.
        return (
            record.stamp == stamp(unit, _FIRST_RELEASE)
            and not unit.cuts_text(self._inputs)
            and not self._once_read_as_text(unit.sources)
            and not (record.skipped and self._once_unreadable(unit.sources))
        )

    def is_of_first_release(self, unit: Unit) -> bool:
        """Whether that release packed the unit for this job, from today's input."""
        record = self._checkpoint.read(unit.number)
        return (
            record is not None
            and not record.detects_records
            and not self._change(record.fingerprint, record.options)
            and record.stamp == stamp(unit, _FIRST_RELEASE)
        )

    def invalidate(self, units: Iterable[int], *, manifest: bool) -> None:
        """Deletes the manifest and these units' records, before any shard is replaced.

        A crash then leaves nothing that lists a half-replaced set of shards.
        """
        if "nanogpt" in self._formats and self._options.format != "nanogpt":
            # Once their manifest is gone, they would be taken for another program's files.
            self._output.remove_nanogpt_files()
        if manifest:
            remove(self._manifest_path)
        for number in units:
            self._checkpoint.remove_record(number)

    def check_no_foreign_files(self) -> None:
        """nanoGPT's own scripts write files of the same names, with no manifest."""
        if self._options.format != "nanogpt":
            return
        paths = [os.path.join(os.path.dirname(self._manifest_path), n) for n in NANOGPT_FILES]
        found = list(filter(os.path.lexists, paths))
        if found and not any(map(os.path.exists, (self._checkpoint.folder, self._manifest_path))):
            self._refuse(f"{found[0]} exists, and no manifest lists it.")

    def _once_read_as_text(self, sources: Iterable[Source]) -> str | None:
        """The first file of records that 0.1.0 took for plain text, since its name hid them."""
        if self._options.field is not None or self._options.is_merged:
            return None
        hidden = (one for one in sources if one.extension not in (*JSON_LINES, PARQUET))
        return next((one.name for one in _settled(hidden) if one.field), None)

    def _once_unreadable(self, sources: Iterable[Source]) -> bool:
        """Whether 0.1.0 may have skipped good records, such as those of a CSV file, as bad."""
        exact = (None, self._inputs.field, self._inputs.default_field)
        return any(
            one.format not in ("text", "jsonl") or one.field not in exact
            for one in _settled(sources)
        )

    def _change(self, fingerprint: str, options: Options) -> str | None:
        """The first way in which an earlier job differs from this one."""
        if fingerprint != (own := self._tokenizer.fingerprint):
            if fingerprint not in self._corrections:  # every unit of the job bears the same
                self._corrections[fingerprint] = correction(self._tokenizer, fingerprint)
            return self._corrections[fingerprint] or f"the tokenizer {fingerprint}, not {own}"
        return difference(options, self._options)

    def _refuse(self, reason: str) -> None:
        if not self._force:
            raise OptionError(
                "{}\nReplace it with {}, or use another {}.",
                reason,
                Option("force", True),
                Option("output"),
            )


def _settled(sources: Iterable[Source]) -> Iterator[Source]:
    """Each source with its final format, which most small files get only when they are read."""
    for source in sources:
        settle(source)
        yield source


def _paths(sources: Iterable[MixSource | SourceShare]) -> list[str]:
    return [source.path for source in sources]
