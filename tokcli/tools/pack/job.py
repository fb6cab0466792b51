"""Runs a job: finds the units that are left, packs them, and writes the manifest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import cast

from tokcli.engine.distributed.units import Part, Unit, list_numbers, plan_units, require_files
from tokcli.engine.documents.listing import Listing, find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import warn_of_skipped
from tokcli.engine.documents.sources import (
    JSON_LINES,
    PARQUET,
    TEXTS,
    Source,
    exact_bytes,
    total_size,
)
from tokcli.engine.documents.summary import summarize_input
from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.encoding import Losses
from tokcli.engine.runtime.readings import correction
from tokcli.engine.util.format_header import NewerFormat
from tokcli.tools.common.destinations import check_output
from tokcli.tools.pack import checkpoint, manifest
from tokcli.tools.pack.checkpoint import Checkpoint, UnitRecord, is_present, remove, stamp
from tokcli.tools.pack.manifest import SHARD_ENDING, Input, Manifest, Options, Shard, read_manifest
from tokcli.tools.pack.options import difference
from tokcli.tools.pack.packer import Packer
from tokcli.tools.pack.result import PackResult


class Job:
    """With `force`, it replaces what another job has left under the same prefix."""

    def __init__(self, packer: Packer, *, force: bool = False, observer: Observer = SILENT) -> None:
        self._packer = packer
        self._options = options = packer.options
        self._force = force
        self._corrections: dict[str, str | None] = {}
        self._observer = observer
        self._folder, self._name = os.path.split(os.path.abspath(packer.prefix))
        self._checkpoint = Checkpoint(packer.prefix)
        self._manifest_path = packer.prefix + manifest.SUFFIX
        self._sources = _list_sources(packer.inputs, observer, self._is_own)
        self._inputs = [Input(s.name.replace(os.sep, "/"), s.size) for s in self._sources]
        # Megatron needs a document in one shard, and the validation draw needs it in one unit.
        may_cut = options.format != "megatron" and not options.val_fraction
        self._units = plan_units(
            self._sources, packer.inputs, options.unit_size, cut_documents=may_cut
        )

    def run(self, part: Part | None = None, ray: str | None = None) -> PackResult:
        if part or ray:
            require_files(self._sources)
        units = part.of(self._units, self._observer) if part else self._units
        # Read the records before the manifest: the last part writes that, and then deletes them.
        records = self._reusable_records(units)
        if not (self._force and units) and (finished := self._finished()):
            self._checkpoint.remove()
            return self._result(finished.shards, finished.skipped)
        left = [unit for unit in units if unit.number not in records]
        if left:
            check_output("output", self._manifest_path, makes_folders=True)
            if not part:  # otherwise another part may be writing them
                self._checkpoint.remove_temp_files()
            try:
                records |= self._pack(left, ray)
            except BaseException:
                if not part and not self._checkpoint.numbers():
                    self._checkpoint.remove()
                raise
        self._warn(list(records.values()))
        result = self._join(records, alone=part is None)
        return replace(result, packed_units=len(left), bytes_read=sum(unit.size for unit in left))

    def _result(self, shards: Sequence[Shard], skipped: int, waiting: int = 0) -> PackResult:
        return PackResult(
            manifest=None if waiting else self._manifest_path,
            tokenizer=self._packer.tokenizer.name,
            fingerprint=self._packer.tokenizer.fingerprint,
            options=self._options,
            shards=tuple(shards),
            skipped=skipped,
            units=len(self._units),
            waiting_units=waiting,
            skipped_files=self._sources.skipped_files,
            input=summarize_input(self._sources, self._packer.inputs),
        )

    def _is_own(self, name: str) -> bool:
        """Output that lies among the inputs must not become input when the job resumes."""
        if self._name not in name:
            return False
        path = os.path.abspath(name)
        ending = path.removeprefix(os.path.join(self._folder, self._name))
        return ending != path and bool(
            ending == manifest.SUFFIX
            or ending.startswith(checkpoint.SUFFIX + os.sep)
            or SHARD_ENDING.match(ending)
        )

    def _finished(self) -> Manifest | None:
        """The manifest, if it shows that this job is done. One of another job is refused."""
        try:
            written = os.stat(self._manifest_path).st_mtime_ns
        except FileNotFoundError:
            return None
        found = read_manifest(self._manifest_path)
        if change := self._change(found.fingerprint, found.options):
            self._refuse(Message("{} was packed with {}.", self._manifest_path, change))
        elif found.inputs != self._inputs:
            odd = set(found.inputs) ^ set(self._inputs)
            which = min(input.path for input in odd) if odd else "their order"
            self._refuse(f"{self._manifest_path} was packed from other inputs: {which} differs.")
        elif changed := [s.name for s in self._sources if s.changed_since(written)]:
            self._refuse(f"{changed[0]} may have changed since {self._manifest_path} was packed.")
        elif found.skipped_files is None and (name := self._once_read_as_text(self._sources)):
            self._refuse(f"{self._manifest_path} holds {name} as plain text, not as its records.")
        elif all(is_present(file, self._folder) for file in found.files):
            return found
        else:
            self._observer.warning("Some shards are missing or cut short, so all are packed again.")
        return None

    def _once_read_as_text(self, sources: Iterable[Source]) -> str | None:
        """The first file of records that 0.1.0 took for plain text, since its name hid them."""
        if self._options.field is not None:
            return None
        hidden = (one for one in sources if one.extension not in (*JSON_LINES, PARQUET))
        return next((one.name for one in hidden if one.field), None)

    def _change(self, fingerprint: str, options: Options) -> str | None:
        """The first way in which an earlier job differs from this one."""
        if fingerprint != (own := self._packer.tokenizer.fingerprint):
            if fingerprint not in self._corrections:  # every unit of the job bears the same
                self._corrections[fingerprint] = correction(self._packer.tokenizer, fingerprint)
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

    def _reusable_records(self, units: Sequence[Unit]) -> dict[int, UnitRecord]:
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
            old = replace(record.options, skip_bad=self._options.skip_bad)
            if change := self._change(record.fingerprint, old):
                self._refuse(
                    Message("The job in {} was begun with {}.", self._checkpoint.folder, change)
                )
            elif number in own and self._is_current(record, own[number]):
                kept[number] = record
            elif number in own:
                stale += 1
        if stale:
            noun = "unit" if stale == 1 else "units"
            self._observer.warning(
                f"{stale:,} finished work {noun} must be packed again: "
                "the inputs, the shards, the options or the version of tokcli changed."
            )
        if kept:
            self._observer.notice(f"Resuming: {len(kept):,} of {len(units):,} work units are done.")
        return kept

    def _is_current(self, record: UnitRecord, unit: Unit) -> bool:
        # A unit that had nothing to skip is the same with and without `skip_bad`.
        options = record.options
        if not record.skipped:
            options = replace(options, skip_bad=self._options.skip_bad)
        files = (file for shard in record.shards for file in (shard, shard.index))
        return (
            not self._change(record.fingerprint, options)
            and record.stamp == stamp(unit)
            and (record.detects_records or not self._once_read_as_text(unit.sources))
            and all(is_present(file, self._folder) for file in files)
        )

    def _invalidate(self, units: Sequence[Unit]) -> None:
        """Deletes the manifest and these units' records before their shards are replaced.

        A crash then leaves nothing that lists a half-replaced set of shards.
        """
        os.makedirs(self._checkpoint.folder, exist_ok=True)
        remove(self._manifest_path)
        for unit in units:
            self._checkpoint.remove_record(unit.number)

    def _pack(self, units: Sequence[Unit], ray: str | None) -> dict[int, UnitRecord]:
        observer, packer = self._observer, self._packer
        size = None if total_size(self._sources) is None else sum(unit.size for unit in units)
        try:
            if ray is None:
                self._invalidate(units)
                observer.begin("Packing", size, "B")
                return {unit.number: packer.pack(unit, observer) for unit in units}

            from tokcli.engine.distributed.ray_backend import connect  # slow to import

            threads, records = packer.threads or 1, {}
            packer = replace(packer, prefix=os.path.abspath(packer.prefix), threads=threads)
            with connect(ray, threads) as cluster:
                self._invalidate(units)
                observer.begin("Packing", size, "B")
                for unit, record in cluster.map(Packer.pack, packer, units):
                    records[unit.number] = record
                    observer.advance(unit.size)
            return dict(sorted(records.items()))
        finally:
            observer.end()

    def _warn(self, records: Sequence[UnitRecord]) -> None:
        first = next((r.first_skipped for r in records if r.first_skipped), None)
        warn_of_skipped(self._observer, sum(r.skipped for r in records), first)
        unknown, dropped = sum(r.unknown for r in records), sum(r.dropped for r in records)
        Losses(unknown, dropped).warn(self._observer)

    def _join(self, own: dict[int, UnitRecord], *, alone: bool) -> PackResult:
        """Writes the manifest, if every unit has a current record.

        So the last part to end writes it. Parts that end together write the same bytes.
        """
        done = self._checkpoint.numbers()
        waiting = [unit.number for unit in self._units if unit.number not in done]
        records = []
        for unit in () if waiting else self._units:
            record = own.get(unit.number) or self._checkpoint.read(unit.number)
            # The stamp of a pipe or of texts never matches, so trust what this run has just packed.
            is_pipe = unit.number in own and not all(map(_is_file, unit.sources))
            if record and (is_pipe or self._is_current(record, unit)):
                records.append(record)
            else:
                waiting.append(unit.number)
        if not waiting:
            written = self._write_manifest(records)
            return self._result(written.shards, written.skipped)
        if alone:
            raise TokcliError(
                f"{self._units[waiting[0]].sources[0].name} or its shards changed during the job, "
                "or a machine wrote elsewhere.\nRun the same command again, on shared storage."
            )
        if finished := self._finished():  # another part has just joined them all
            return self._result(finished.shards, finished.skipped)
        if done.issuperset(waiting):
            self._observer.warning(
                f"Work units {list_numbers(waiting, len(waiting))} were packed from other inputs "
                "or options. Run their parts again: unit U belongs to part U modulo N."
            )
        shards = [shard for record in own.values() for shard in record.shards]
        return self._result(shards, sum(record.skipped for record in own.values()), len(waiting))

    def _write_manifest(self, records: Sequence[UnitRecord]) -> Manifest:
        shards = sorted((s for record in records for s in record.shards), key=lambda s: s.path)
        if not shards:
            self._checkpoint.remove()
            where = "in the inputs"
            if self._options.skip_bad:
                where = Message("left after {}", Option("skip_bad", True))
            raise OptionError("There is nothing to pack: no document is {}.", where)
        written = Manifest(
            tokenizer=self._packer.tokenizer.name,
            fingerprint=self._packer.tokenizer.fingerprint,
            options=self._options,
            tokens=sum(shard.tokens for shard in shards),
            documents=sum(shard.documents for shard in shards),
            skipped=sum(record.skipped for record in records),
            skipped_files={
                one.reason: manifest.SkippedCount(
                    one.files, one.bytes, one.first.replace(os.sep, "/")
                )
                for one in self._sources.skipped_files
            },
            inputs=self._inputs,
            shards=shards,
        )
        splits = {shard.split for shard in shards}
        if self._options.val_fraction and len(splits) == 1:
            self._observer.warning(
                Message(
                    "{} drew {} document of {}. It draws whole documents: see {} and {}.",
                    Option("val_fraction"),
                    "no" if "train" in splits else "every",
                    f"{written.documents:,}",
                    Option("lines", True),
                    Option("separator"),
                )
            )
        self._remove_leftovers({file.path for file in written.files})
        try:
            self._checkpoint.write_atomic(self._manifest_path, written.to_bytes())
        except FileNotFoundError:  # another part has written it, and removed the checkpoint
            if not os.path.exists(self._manifest_path):
                raise
        self._checkpoint.remove()
        return written

    def _remove_leftovers(self, listed: set[str]) -> None:
        """Deletes an earlier job's shards, which a trainer that globs the folder would read."""
        for name in set(os.listdir(self._folder)) - listed:
            if name.startswith(self._name) and SHARD_ENDING.match(name, len(self._name)):
                remove(os.path.join(self._folder, name))


def _list_sources(
    inputs: InputOptions, observer: Observer, is_own: Callable[[str], bool]
) -> Listing:
    """The files, and then one source for a caller's texts.

    `find_sources` would take the first text at once. Here none is taken until it is packed, so a
    caller whose job is refused can pass the same iterator again, with `force`, and lose nothing.
    """
    sources = Listing()
    if inputs.items is None or inputs.names_files:
        sources = find_sources(inputs.replace(items=None), observer, is_output=is_own)
    if inputs.items:
        texts = map(exact_bytes, cast("Iterable[str | bytes]", inputs.items))
        sources.append(Source(TEXTS, field=inputs.field, texts=texts))
    return sources


def _is_file(source: Source) -> bool:
    return source.path is not None and source.size is not None
