"""fastokens returns a batch's IDs as one buffer."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import fastokens
from fastokens._native import DecodeStream

from benchmarks.worker.documents import batches
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True
    decodes_lists = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        return fastokens.Tokenizer.from_file(file)

    def encode_file(self, path: str) -> Iterable[Any]:
        return map(self.flat_ids, map(self.flat_encoder(), batches(path)))

    def encoder(self) -> Callable[[str], Any]:
        encode = self.native.encode
        return lambda text: encode(text).ids

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        encode = self.native.encode_batch
        return lambda texts: [encoding.ids for encoding in encode(texts)]

    def flat_encoder(self) -> Callable[[list[str]], Any]:
        return self.native.encode_batch_flat

    def stepper(self) -> Callable[[int], str | None]:
        return partial(DecodeStream().step, self.native)
