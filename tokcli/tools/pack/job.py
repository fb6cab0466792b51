"""Runs a job: finds the units that are left, packs them, and writes the manifest."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from tokcli.engine.distributed.units import Part, Unit, require_files
from tokcli.engine.documents.sources import total_size
from tokcli.engine.errors import TokcliError, list_first
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.util.folder_lock import folder_lock
from tokcli.tools.common.destinations import check_output
from tokcli.tools.pack import outcome
from tokcli.tools.pack.checkpoint import UnitRecord
from tokcli.tools.pack.finish import check_copied_files, finish
from tokcli.tools.pack.output import OutputFiles
from tokcli.tools.pack.packer import Packer
from tokcli.tools.pack.plan import Plan
from tokcli.tools.pack.result import PackResult
from tokcli.tools.pack.resume import EarlierRuns

if TYPE_CHECKING:
    from tokcli.engine.distributed.ray_backend import Cluster


class Job:
    """With `force`, it replaces what another job has left under the same prefix."""

    def __init__(self, packer: Packer, *, force: bool = False, observer: Observer = SILENT) -> None:
        self._packer = packer
        self._options = packer.options
        self._force = force
        self._observer = observer
        self._output = output = OutputFiles(packer.prefix, packer.options.format)
        self._checkpoint, self._manifest_path = output.checkpoint, output.manifest_path
        self._plan = Plan(packer.inputs, packer.options, observer, output.is_own)
        self._earlier = EarlierRuns(packer, self._plan, output, force=force, observer=observer)
        self._sources, self._units = self._plan.listing, self._plan.units
        self._own: Sequence[Unit] = self._units  # those that this run is to pack
        self._packed: dict[int, Unit] = {}  # by this run

    def run(self, part: Part | None = None, ray: str | None = None) -> PackResult:
        if part or ray:
            require_files(self._sources)
        if part:
            self._own = part.of(self._units, self._observer)
        result = None
        while result is None:
            result = self._attempt(ray, alone=part is None)
        size = 0 if self._options.read_limit else sum(u.size for u in self._packed.values())
        return replace(result, packed_units=len(self._packed), bytes_read=size)

    def _attempt(self, ray: str | None, *, alone: bool) -> PackResult | None:
        """Returns None if the job's files must be read again, as when another run changed them."""
        checkpoint, earlier = self._checkpoint, self._earlier
        seen = self._output.manifest_version()

        def has_new_manifest() -> bool:
            return self._output.manifest_version() not in (seen, None)

        # `force` packs a finished job again, but not in a part, which would leave it unfinished.
        finished = earlier.finished(by_checksums=self._force and not alone)
        if finished and not (self._force and alone):
            if os.path.isdir(checkpoint.folder):
                self._output.clean_up(finished)
            return outcome.of_finished_job(self._packer, self._plan, finished, self._observer)
        recorded = checkpoint.numbers()
        records = earlier.reusable_records(self._own)
        left = [unit for unit in self._own if unit.number not in records]
        check_output("output", self._manifest_path, makes_folders=True)
        earlier.check_no_foreign_files()
        try:
            with ExitStack() as claim:
                with self._cluster(ray if left else None) as cluster:
                    os.makedirs(checkpoint.folder, exist_ok=True)
                    lock = folder_lock(
                        checkpoint.folder, shared=not alone, on_wait=self._say_waiting
                    )
                    if claim.enter_context(lock) or has_new_manifest():
                        return None
                    if alone:
                        claim.callback(checkpoint.remove_unless_begun)
                        checkpoint.remove_temp_files()
                    stale = recorded.intersection(unit.number for unit in left)
                    earlier.invalidate(stale, manifest=seen is not None)
                    self._pack(left, records, cluster, alone=alone)
                return self._join(records, alone=alone)
        except (OSError, TokcliError):
            # Another part may have ended the job, and removed the files that this one was using.
            if alone or not has_new_manifest():
                raise
            return None

    def _cluster(self, address: str | None) -> AbstractContextManager[Cluster | None]:
        if address is None:
            return nullcontext()
        from tokcli.engine.distributed.ray_backend import connect  # slow to import

        return connect(address, self._packer.threads or 1)

    def _say_waiting(self) -> None:
        self._observer.notice(f"Waiting for another run, which writes to {self._packer.prefix}.")

    def _pack(
        self,
        left: Sequence[Unit],
        records: dict[int, UnitRecord],
        cluster: Cluster | None,
        *,
        alone: bool,
    ) -> None:
        """Packs the units that are `left`, and adds their records."""
        observer, packer = self._observer, self._packer
        size = None if total_size(self._sources) is None else sum(unit.size for unit in left)
        if cluster:
            remote = replace(packer, prefix=os.path.abspath(packer.prefix), threads=cluster.threads)
            results = cluster.map(Packer.pack, remote, left)
        else:
            # A job that runs alone can stop at `max_tokens`, since it knows what each unit gave.
            units = self._plan.needed(records) if alone else left
            results = ((u, packer.pack(u, observer)) for u in units if u.number not in records)
        observer.begin("Packing", size, "B")
        try:
            for unit, record in results:
                records[unit.number], self._packed[unit.number] = record, unit
                if cluster:
                    observer.advance(unit.size)
        finally:
            observer.end()
        outcome.warn_of_units([records[number] for number in sorted(records)], observer)

    def _join(self, own: Mapping[int, UnitRecord], *, alone: bool) -> PackResult | None:
        """Ends the job if every unit has a current record.

        So the last part writes the manifest. Parts that end together write the same bytes.
        """
        done = self._checkpoint.numbers()
        waiting = [unit for unit in self._units if unit.number not in done]
        if alone or not waiting:
            records, waiting = self._current_records(own)
            if not waiting:
                return self._finish(records, alone=alone)
        if alone:
            raise TokcliError(
                f"{waiting[0].sources[0].name} or its shards changed during the job, "
                "or a machine wrote elsewhere.\nRun the same command again, on shared storage."
            )
        if self._output.manifest_version():  # another part has just joined them all
            return None
        if done.issuperset(numbers := [unit.number for unit in waiting]):
            if all(map(self._earlier.is_of_first_release, waiting)):  # so their parts have ended
                self._own = waiting
                return None
            self._observer.warning(
                f"Work units {list_first(numbers, 8)} were packed from other inputs "
                "or options, or by another version of tokcli.\n"
                "Run their parts again: unit U belongs to part U modulo N."
            )
        return outcome.of_part(self._packer, self._plan, own.values(), len(waiting))

    def _current_records(
        self, own: Mapping[int, UnitRecord]
    ) -> tuple[dict[int, UnitRecord], list[Unit]]:
        """The records of the units that the job needs, and the units that lack one."""
        records: dict[int, UnitRecord] = {}
        lacking = []
        for unit in self._plan.needed(records):
            record = own.get(unit.number) or self._checkpoint.read(unit.number)
            # The stamp of a pipe or of texts never matches, so trust what was just packed.
            is_pipe = unit.number in own and not all(one.is_file for one in unit.sources)
            if record and (is_pipe or self._earlier.is_current(record, unit)):
                records[unit.number] = record
            else:
                lacking.append(unit)
        return records, lacking

    def _finish(self, records: Mapping[int, UnitRecord], *, alone: bool) -> PackResult:
        self._checkpoint.stop_duplicates()
        trusted = self._packed if alone else ()  # no duplicate can have touched those
        check_copied_files(self._packer, records, trusted)
        written = finish(self._packer, self._plan, records, self._observer)
        self._checkpoint.write_atomic(self._manifest_path, written.to_bytes())
        self._output.clean_up(written)
        result = outcome.of_finished_job(self._packer, self._plan, written, self._observer)
        return replace(result, wrote_manifest=True)
