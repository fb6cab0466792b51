"""tokcli, through its public API alone."""

from collections.abc import Callable, Iterable
from typing import Any

import tokcli
from benchmarks.worker.libraries import Library


class Adapter(Library):
    def open(self, file: str, split: dict[str, str]) -> Any:
        return tokcli.load(file)

    def encode_file(self, path: str) -> Iterable[Any]:
        return [self.native.encode_file(path, threads=self.threads)]

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode

    def decode(self, ids: Any) -> bytes:
        return self.native.decode_bytes(ids)
