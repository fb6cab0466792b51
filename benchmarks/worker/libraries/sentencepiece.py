"""sentencepiece spreads a batch over its own threads."""

from collections.abc import Callable, Iterable
from typing import Any

import sentencepiece

from benchmarks.worker.documents import batches
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        return sentencepiece.SentencePieceProcessor(model_file=file, num_threads=self.threads)

    def encode_file(self, path: str) -> Iterable[Any]:
        for batch in batches(path):
            yield from self.native.encode_as_numpy(batch)

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        return self.native.encode
