"""A whole job: what is left to do, who does it, and the manifest once all is done."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tokcli.engine.distributed.units import Part, Unit, list_numbers, plan_units, require_files
from tokcli.engine.documents.reader import warn_of_skipped
from tokcli.engine.documents.sources import Source, find_sources, total_size
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.encoding import Losses
from tokcli.engine.util.format_header import NewerFormat
from tokcli.tools.pack import checkpoint, manifest
from tokcli.tools.pack.checkpoint import Checkpoint, UnitRecord, is_present, remove, stamp
from tokcli.tools.pack.manifest import SHARD_ENDING, Input, Manifest, Options, Shard, read_manifest
from tokcli.tools.pack.options import difference
from tokcli.tools.pack.packer import Packer


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest | None  # None while other parts are unfinished
    shards: list[Shard]  # the manifest's, or else this part's
    units: int
    packed: int = 0  # units, by this run
    bytes: int = 0  # that this run read
    waiting: int = 0  # units that are left to other parts


class Job:
    """With `force`, it replaces what another job has left under the same prefix."""

    def __init__(self, packer: Packer, *, force: bool = False, observer: Observer = SILENT) -> None:
        self._packer = packer
        self._options = options = packer.options
        self._force = force
        self._observer = observer
        self._folder, self._name = os.path.split(os.path.abspath(packer.prefix))
        self._checkpoint = Checkpoint(packer.prefix)
        self.manifest_path = packer.prefix + manifest.SUFFIX
        self._sources = [s for s in find_sources(packer.inputs, observer) if not self._is_own(s)]
        self._inputs = [Input(s.name.replace(os.sep, "/"), s.size) for s in self._sources]
        # Megatron keeps a document in one shard, and so does a draw for validation in one split.
        may_cut = options.format != "megatron" and not options.val_fraction
        self._units = plan_units(
            self._sources, packer.inputs, options.unit_size, cut_documents=may_cut
        )

    def run(self, part: Part | None = None, ray: str | None = None) -> Outcome:
        if part or ray:
            require_files(self._sources)
        units = part.of(self._units, self._observer) if part else self._units
        records = self._reusable_records(
            units
        )  # first, since the last part may be joining them just now
        if not (self._force and units) and (finished := self._finished()):
            self._checkpoint.remove()
            return Outcome(finished, finished.shards, len(self._units))
        left = [unit for unit in units if unit.number not in records]
        if left:
            if not part:  # or they may be another part's
                self._checkpoint.remove_temp_files()
            try:
                records |= self._pack(left, ray)
            except BaseException:
                if not part and not self._checkpoint.numbers():
                    self._checkpoint.remove()
                raise
        self._warn(list(records.values()))
        outcome = self._join(records, alone=part is None)
        return replace(outcome, packed=len(left), bytes=sum(unit.size for unit in left))

    def _is_own(self, source: Source) -> bool:
        """Output that lies among the inputs must not become input when the job resumes."""
        path = os.path.abspath(source.path or "")
        ending = path.removeprefix(os.path.join(self._folder, self._name))
        return ending != path and bool(
            ending == manifest.SUFFIX
            or ending.startswith(checkpoint.SUFFIX + os.sep)
            or SHARD_ENDING.match(ending)
        )

    def _finished(self) -> Manifest | None:
        """The manifest, if this very job is done. Another job's is refused."""
        try:
            written = os.stat(self.manifest_path).st_mtime_ns
        except FileNotFoundError:
            return None
        found = read_manifest(self.manifest_path)
        if change := self._change(found.fingerprint, found.options):
            self._refuse(f"{self.manifest_path} was packed with {change}.")
        elif found.inputs != self._inputs:
            odd = set(found.inputs) ^ set(self._inputs)
            which = min(input.path for input in odd) if odd else "their order"
            self._refuse(f"{self.manifest_path} was packed from other inputs: {which} differs.")
        elif changed := [s.name for s in self._sources if _changed_since(s, written)]:
            self._refuse(f"{changed[0]} may have changed since {self.manifest_path} was packed.")
        elif all(is_present(file, self._folder) for file in found.files):
            return found
        else:
            self._observer.warning("Some shards are missing or cut short, so all are packed again.")
        return None

    def _change(self, fingerprint: str, options: Options) -> str | None:
        """The first way in which an earlier job differs from this one."""
        if fingerprint != (own := self._packer.tokenizer.fingerprint):
            return f"the tokenizer {fingerprint}, not {own}"
        return difference(options, self._options)

    def _refuse(self, reason: str) -> None:
        if not self._force:
            raise TokcliError(f"{reason}\nReplace it with --force, or use another -o.")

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
                self._refuse(f"The job in {self._checkpoint.folder} was begun with {change}.")
            elif number in own and self._is_current(record, own[number]):
                kept[number] = record
            else:
                stale += number in own
        if stale:
            self._observer.warning(
                f"{stale:,} finished work unit{'s' * (stale != 1)} must be packed again: "
                "the inputs, the shards, the options or the version of tokcli changed."
            )
        if kept:
            self._observer.notice(f"Resuming: {len(kept):,} of {len(units):,} work units are done.")
        return kept

    def _is_current(self, record: UnitRecord, unit: Unit) -> bool:
        # A unit that had nothing to skip is the same with and without --skip-bad.
        options = record.options
        if not record.skipped:
            options = replace(options, skip_bad=self._options.skip_bad)
        files = (file for shard in record.shards for file in (shard, shard.index))
        return (
            not self._change(record.fingerprint, options)
            and record.stamp == stamp(unit)
            and all(is_present(file, self._folder) for file in files)
        )

    def _invalidate(self, units: Sequence[Unit]) -> None:
        """Nothing may vouch for a shard while it is being replaced."""
        os.makedirs(self._checkpoint.folder, exist_ok=True)
        remove(self.manifest_path)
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

            from tokcli.engine.distributed.ray_backend import connect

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

    def _join(self, own: dict[int, UnitRecord], *, alone: bool) -> Outcome:
        """Whichever part ends last writes the manifest. If several do, they write the same."""
        done = self._checkpoint.numbers()
        waiting = [unit.number for unit in self._units if unit.number not in done]
        records = []
        for unit in () if waiting else self._units:
            record = own.get(unit.number) or self._checkpoint.read(unit.number)
            # A pipe cannot be read again, and was read just now.
            is_pipe = unit.number in own and not all(map(_is_file, unit.sources))
            if record and (is_pipe or self._is_current(record, unit)):
                records.append(record)
            else:
                waiting.append(unit.number)
        if not waiting:
            written = self._write_manifest(records)
            return Outcome(written, written.shards, len(self._units))
        if alone:
            raise TokcliError(
                f"{self._units[waiting[0]].sources[0].name} or its shards changed during the job, "
                "or a machine wrote elsewhere.\nRun the same command again, on shared storage."
            )
        if finished := self._finished():  # another part has just joined them all
            return Outcome(finished, finished.shards, len(self._units))
        if done.issuperset(waiting):
            self._observer.warning(
                f"Work units {list_numbers(waiting, len(waiting))} were packed from other inputs "
                "or options. Run their parts again: unit U belongs to part U modulo N."
            )
        shards = [shard for record in own.values() for shard in record.shards]
        return Outcome(None, shards, len(self._units), waiting=len(waiting))

    def _write_manifest(self, records: Sequence[UnitRecord]) -> Manifest:
        shards = sorted((s for record in records for s in record.shards), key=lambda s: s.path)
        if not shards:
            self._checkpoint.remove()
            left = "is left after --skip-bad" if self._options.skip_bad else "is in the inputs"
            raise TokcliError(f"There is nothing to pack: no document {left}.")
        written = Manifest(
            tokenizer=self._packer.tokenizer.name,
            fingerprint=self._packer.tokenizer.fingerprint,
            options=self._options,
            tokens=sum(shard.tokens for shard in shards),
            documents=sum(shard.documents for shard in shards),
            skipped=sum(record.skipped for record in records),
            inputs=self._inputs,
            shards=shards,
        )
        splits = {shard.split for shard in shards}
        if self._options.val_fraction and len(splits) == 1:
            self._observer.warning(
                f"--val-fraction drew {'no' if 'train' in splits else 'every'} document of "
                f"{written.documents:,}. It draws whole documents: see --lines and --separator."
            )
        self._remove_leftovers({file.path for file in written.files})
        try:
            self._checkpoint.write_atomic(self.manifest_path, written.to_bytes())
        except FileNotFoundError:  # another part has written it, and removed the checkpoint
            if not os.path.exists(self.manifest_path):
                raise
        self._checkpoint.remove()
        return written

    def _remove_leftovers(self, listed: set[str]) -> None:
        """A trainer that finds shards by a pattern must not meet those of an earlier job."""
        for name in set(os.listdir(self._folder)) - listed:
            if name.startswith(self._name) and SHARD_ENDING.match(name, len(self._name)):
                remove(os.path.join(self._folder, name))


def _is_file(source: Source) -> bool:
    return source.path is not None and source.size is not None


def _changed_since(source: Source, moment: int) -> bool:
    """A manifest holds no times, so that equal jobs give equal bytes. Its own time stands in."""
    return not _is_file(source) or os.stat(source.path or "").st_ctime_ns > moment
