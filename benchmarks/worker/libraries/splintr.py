"""splintr returns a batch's IDs as one buffer."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import splintr

from benchmarks.worker.documents import batches
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True
    decodes_lists = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        return splintr.from_json(file)

    def encode_file(self, path: str) -> Iterable[Any]:
        for batch in batches(path):
            ids, _ = self.native.encode_batch_flat(batch)
            yield np.frombuffer(ids, "<u4")

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode_raw
