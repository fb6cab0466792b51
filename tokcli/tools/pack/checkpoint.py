"""The folder of an unfinished job: drafts, and a receipt for each finished unit."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass

from tokcli import _native
from tokcli.engine.distributed.units import Unit
from tokcli.engine.errors import TokcliError
from tokcli.engine.util.format_header import NewerFormat
from tokcli.engine.util.versioned_json import Count, digest, read_versioned
from tokcli.tools.pack.manifest import MAX_MANIFEST_BYTES, File, Options, Shard

FORMAT = "tokcli-pack-receipt"
VERSION = 1
SUFFIX = ".unfinished"
DRAFT = ".partial"
_RECEIPT = re.compile(r"([0-9]{6})\.receipt")


@dataclass(frozen=True, kw_only=True)
class UnitRecord:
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


def stamp(unit: Unit) -> str:
    """Changes whenever the unit's input may have. A pipe is never the same twice."""
    # Another version may end a unit elsewhere, and its shards would then overlap or leave a gap.
    facts: list[object] = [_native.__version__, unit.number, unit.span]
    for source in unit.sources:
        if source.path is None or source.size is None:
            return os.urandom(16).hex()
        facts.append((source.name, source.size, os.stat(source.path).st_mtime_ns))
    return digest(facts)


def is_present(file: File, folder: str) -> bool:
    path = os.path.join(folder, file.path)
    return os.path.isfile(path) and os.path.getsize(path) == file.bytes


class Checkpoint:
    """Any number of processes may use it at once, each for units of its own."""

    def __init__(self, prefix: str) -> None:
        self.folder = prefix + SUFFIX

    def numbers(self) -> set[int]:
        """The units that have a receipt."""
        return {int(match[1]) for match in map(_RECEIPT.fullmatch, self._names()) if match}

    def read(self, number: int) -> UnitRecord | None:
        """None also for a damaged receipt, whose unit is then packed again."""
        path, what = self._path(number), "a receipt of tokcli pack"
        try:
            with open(path, "rb") as file:
                data = file.read(min(os.path.getsize(path), MAX_MANIFEST_BYTES))
            receipt = read_versioned(
                data, UnitRecord, path=path, format=FORMAT, version=VERSION, what=what
            )
        except NewerFormat:
            raise
        except (FileNotFoundError, TokcliError):
            return None
        fields = json.loads(data)
        return receipt if fields.pop("xxh128", None) == digest(fields) else None

    def write(self, number: int, receipt: UnitRecord) -> None:
        fields = asdict(receipt)
        self.publish(self._path(number), json.dumps(fields | {"xxh128": digest(fields)}).encode())

    def publish(self, path: str, data: bytes) -> None:
        """Writes a file whole. A kill leaves its draft here, and not beside the shards."""
        draft = self.draft_path()
        try:
            with open(draft, "xb") as file:
                file.write(data)
            os.replace(draft, path)
        except OSError as error:
            remove(draft)
            raise OSError(error.errno, error.strerror, path) from error

    def draft_path(self) -> str:
        # A task that Ray has given up for lost may still be writing, so no two share a name.
        return os.path.join(self.folder, os.urandom(8).hex() + DRAFT)

    def withdraw(self, number: int) -> None:
        remove(self._path(number))

    def remove_drafts(self) -> None:
        for name in self._names():
            if name.endswith(DRAFT):
                remove(os.path.join(self.folder, name))

    def remove(self) -> None:
        """A file that someone else has put in the folder stays."""
        with suppress(OSError):
            for number in self.numbers():
                self.withdraw(number)
            self.remove_drafts()
            os.rmdir(self.folder)

    def _names(self) -> list[str]:
        try:
            return os.listdir(self.folder)
        except FileNotFoundError:
            return []

    def _path(self, number: int) -> str:
        return os.path.join(self.folder, f"{number:06}.receipt")


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
