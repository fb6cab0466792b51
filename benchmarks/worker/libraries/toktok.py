"""toktok bundles its vocabularies, and keeps all but counting behind a private function."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import toktok

from benchmarks.worker.documents import batches
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True
    decodes_lists = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        return toktok._encoding(Path(file).stem)

    def encode_file(self, path: str) -> Iterable[Any]:
        for batch in batches(path):
            ids, _ = self.native.encode_batch(batch, self.threads)
            yield np.frombuffer(ids, "<u4")

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode_ordinary
