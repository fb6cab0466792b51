"""toktok bundles its vocabularies, and keeps all but counting behind a private function."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import toktok

from benchmarks.worker.documents import batches
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True
    decodes_lists = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        return toktok._encoding(Path(file).stem)

    def encode_file(self, path: str) -> Iterable[Any]:
        return map(self.flat_ids, map(self.flat_encoder(), batches(path)))

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode_ordinary

    def counter(self) -> Callable[[str], int]:
        return self.native.count

    def flat_encoder(self) -> Callable[[list[str]], Any]:
        return partial(self.native.encode_batch, threads=self.threads)

    def decode(self, ids: Any) -> bytes:
        return self.native.decode_bytes(ids)

    def aligner(self) -> Callable[[str], tuple[Any, Any]]:
        encode = self.native.encode_with_offsets
        return lambda text: encode(text, "char")
