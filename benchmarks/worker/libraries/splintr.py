"""splintr returns a batch's IDs as one buffer."""

from collections.abc import Callable, Iterable
from typing import Any

import splintr

from benchmarks.worker.documents import batches
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True
    decodes_lists = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        return splintr.from_json(file)

    def encode_file(self, path: str) -> Iterable[Any]:
        return map(self.flat_ids, map(self.flat_encoder(), batches(path)))

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode_raw

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        return self.native.encode_batch

    def flat_encoder(self) -> Callable[[list[str]], Any]:
        return self.native.encode_batch_flat

    def stepper(self) -> Callable[[int], str | None]:
        return self.native.streaming_decoder().add_token
