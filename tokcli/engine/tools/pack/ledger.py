"""The folder of an unfinished job: drafts, and a receipt for each finished unit."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass

from tokcli import _native
from tokcli.engine.files import write_whole
from tokcli.engine.streams.units import Unit
from tokcli.engine.tools.pack.manifest import File, Options, Shard

SUFFIX = ".unfinished"
_RECEIPT = ".receipt"


@dataclass(frozen=True)
class Receipt:
    options: Options
    stamp: str
    shards: list[Shard]
    skipped: int
    first_skipped: str | None
    unknown: int
    dropped: int


def stamp(unit: Unit) -> str:
    """Changes whenever the unit's input does. A pipe is never the same twice."""
    facts: list[object] = [_native.__version__, unit.span]
    for source in unit.sources:
        if source.path is None or source.size is None:
            return os.urandom(16).hex()
        facts.append((source.name, source.size, os.stat(source.path).st_mtime_ns))
    return _native.digest([ascii(facts).encode()])


def is_present(file: File, folder: str) -> bool:
    path = os.path.join(folder, file.path)
    return os.path.isfile(path) and os.path.getsize(path) == file.bytes


class Ledger:
    """Any number of processes may use it at once, each for units of its own."""

    def __init__(self, prefix: str) -> None:
        self.folder = prefix + SUFFIX

    def numbers(self) -> set[int]:
        """The units that have a receipt."""
        try:
            names = os.listdir(self.folder)
        except FileNotFoundError:
            return set()
        return {int(name.removesuffix(_RECEIPT)) for name in names if name.endswith(_RECEIPT)}

    def read(self, number: int) -> Receipt | None:
        """None also for a receipt that cannot be understood, whose unit is then packed again."""
        try:
            with open(self._path(number), "rb") as file:
                fields = json.load(file)
            shards = [
                Shard(**shard | {"index": File(**shard["index"])}) for shard in fields["shards"]
            ]
            return Receipt(**fields | {"options": Options(**fields["options"]), "shards": shards})
        except (FileNotFoundError, ValueError, TypeError, KeyError):
            return None

    def write(self, number: int, receipt: Receipt) -> None:
        self.write_file(self._path(number), json.dumps(asdict(receipt)).encode())

    def write_file(self, path: str, data: bytes) -> None:
        """Its draft lies in this folder, so that a kill leaves nothing beside the shards."""
        draft = os.path.join(self.folder, os.urandom(8).hex())
        try:
            write_whole(draft, data)
            os.replace(draft, path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, path) from error

    def withdraw(self, number: int) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._path(number))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, number: int) -> str:
        return os.path.join(self.folder, f"{number:06}{_RECEIPT}")
