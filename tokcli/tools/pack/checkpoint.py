"""The folder of an unfinished job: temporary files, and each finished unit's record and runs."""

from __future__ import annotations

import errno
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import BinaryIO

from tokcli import _native
from tokcli.engine.distributed.units import Unit
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.files import read_limited
from tokcli.engine.util.format_header import NewerFormat
from tokcli.engine.util.versioned_json import Count, digest, read_versioned
from tokcli.tools.common.results import stored_message
from tokcli.tools.pack import manifest
from tokcli.tools.pack.manifest import (
    MAX_MANIFEST_BYTES,
    Change,
    Changed,
    File,
    Options,
    Shard,
    Split,
    stored,
)
from tokcli.tools.pack.temp_file import TempFile

FORMAT = "tokcli-pack-receipt"
VERSION = 1
SUFFIX = ".unfinished"
TEMP_SUFFIX = ".partial"
_UNIT_TEMP_SUFFIX = ".unit" + TEMP_SUFFIX
_RECORD_NAME = re.compile(r"([0-9]{6})\.receipt")
_RUN_NAME = re.compile(r"[0-9]{6}-(train|val)\.(ids|index)")


@dataclass(frozen=True)
class Runs:
    """A unit's documents of one split, which wait in the checkpoint to be merged."""

    split: Split
    tokens: Count
    sizes: list[Count]  # the documents of each run
    ids: File
    index: File


@dataclass(frozen=True, kw_only=True)
class UnitRecord:
    """Says that a unit is finished, from which input, and into which shards."""

    format: str = FORMAT
    version: int = VERSION
    fingerprint: str
    options: Options
    stamp: str
    shards: list[Shard]
    skipped: Count
    first_skipped: str | None
    unknown: Count
    dropped: Count
    detects_records: bool = False  # False only from 0.1.0, which went by a file's name alone
    runs: list[Runs] = field(default_factory=list)  # in place of shards
    changes: dict[Change, Changed] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # of the chat template

    @property
    def run_files(self) -> list[File]:
        return [file for runs in self.runs for file in (runs.ids, runs.index)]


def stamp(unit: Unit, release: str | None = None) -> str:
    """A digest that changes whenever the unit's input may have. For a pipe or texts, always."""
    # Another version may end a unit elsewhere, and its shards would then overlap or leave a gap.
    values: list[object] = [release or _native.__version__, unit.number, unit.span]
    for source in unit.sources:
        if (version := source.version()) is None:
            return os.urandom(16).hex()
        values.append((source.name, source.size, version))
    return digest(values)


def is_present(file: File, folder: str, *, may_grow: bool = False) -> bool:
    path = os.path.join(folder, file.path)
    size = os.path.getsize(path) if os.path.isfile(path) else -1
    return size >= file.bytes if may_grow else size == file.bytes


class Checkpoint:
    """The folder PREFIX.unfinished. All the parts of a job use it at once."""

    def __init__(self, prefix: str) -> None:
        self.folder = prefix + SUFFIX

    def numbers(self) -> set[int]:
        """The units that have a unit record."""
        return {int(match[1]) for match in map(_RECORD_NAME.fullmatch, self._names()) if match}

    def read(self, number: int) -> UnitRecord | None:
        """A unit's record, or None if it is missing or damaged. The unit is then packed again."""
        path, what = self._path(number), "a unit record of tokcli pack"
        try:
            data = read_limited(path, MAX_MANIFEST_BYTES) or b""
            record = read_versioned(
                data, UnitRecord, path=path, format=FORMAT, version=VERSION, what=what
            )
        except NewerFormat:
            raise
        except (FileNotFoundError, TokcliError):
            return None
        fields = json.loads(data)
        return record if fields.pop("xxh128", None) == digest(fields) else None

    def write(self, number: int, record: UnitRecord) -> None:
        fields = stored(record)
        if record.first_skipped:
            fields["first_skipped"] = stored_message(record.first_skipped)
        if record.warnings:
            fields["warnings"] = list(map(stored_message, record.warnings))
        self.write_atomic(
            self._path(number), json.dumps(fields | {"xxh128": digest(fields)}).encode()
        )

    def write_atomic(self, path: str, data: bytes) -> None:
        with TempFile(self.create_temp, path) as file:
            file.write(data)
            file.finish()

    def create_temp(self, suffix: str = TEMP_SUFFIX) -> BinaryIO:
        """A new file. It lies in this folder, so that a kill leaves none beside the shards."""
        return open(os.path.join(self.folder, os.urandom(8).hex() + suffix), "x+b")

    def run_paths(self, unit: int, split: Split) -> list[str]:
        """Where a unit's runs of a split have their IDs, and their index."""
        return [os.path.join(self.folder, f"{unit:06}-{split}.{end}") for end in ("ids", "index")]

    def path_of(self, file: File) -> str:
        return os.path.join(self.folder, file.path)

    def remove_record(self, number: int) -> None:
        remove(self._path(number))

    def remove_temp_files(self, suffix: str = TEMP_SUFFIX) -> None:
        for name in self._names():
            if name.endswith(suffix):
                remove(os.path.join(self.folder, name))

    def stop_duplicates(self) -> None:
        """Once all units have records, keeps any other run from replacing their files."""
        self.remove_temp_files(_UNIT_TEMP_SUFFIX)

    def remove(self) -> None:
        """Deletes the job's files, and the folder unless it holds others."""
        with suppress(OSError):
            for number in self.numbers():
                self.remove_record(number)
            for name in filter(_RUN_NAME.fullmatch, self._names()):
                remove(os.path.join(self.folder, name))
            self.remove_temp_files()
            os.rmdir(self.folder)

    def remove_unless_begun(self) -> None:
        """A job that fails in its first unit leaves nothing that would block another."""
        if not self.numbers():
            self.remove()

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.folder)
        except FileNotFoundError:
            return []

    def _path(self, number: int) -> str:
        return os.path.join(self.folder, f"{number:06}.receipt")


class UnitCheckpoint(Checkpoint):
    """The checkpoint as one unit writes through it, which another run may be packing too.

    The slower run must replace no file once the shards are being joined or merged. So it looks
    for the unit's record after creating each temporary file, and `stop_duplicates` deletes the
    files that it created before there was one. Either way it gets a FileNotFoundError. This
    needs no lock, which a shared file system may lack.
    """

    def __init__(self, prefix: str, unit: int) -> None:
        super().__init__(prefix)
        # In this order, since the manifest is written before the records are deleted.
        self._signs_of_end = self._path(unit), prefix + manifest.SUFFIX

    def create_temp(self, suffix: str = _UNIT_TEMP_SUFFIX) -> BinaryIO:
        file = super().create_temp(suffix)
        if any(map(os.path.exists, self._signs_of_end)):
            file.close()
            remove(file.name)
            raise FileNotFoundError(errno.ENOENT, "Another run has written it")
        return file


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
