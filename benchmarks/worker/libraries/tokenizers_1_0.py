"""`tokenizers` 1.0 keeps IDs in native objects, which NumPy can read without a list."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import tokenizers

from benchmarks.worker.documents import batches
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True
    decodes_lists = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        return tokenizers.Tokenizer.from_file(file).compile()

    def encode_file(self, path: str) -> Iterable[Any]:
        for batch in batches(path):
            yield from self.native.encode_batch(batch, add_special_tokens=False)

    def as_array(self, part: Any) -> Any:
        return np.from_dlpack(part.ids_dlpack)

    def encoder(self) -> Callable[[str], Any]:
        encode = self.native.encode
        return lambda text: encode(text, add_special_tokens=False).ids

    def counter(self) -> Callable[[str], int]:
        encode = self.native.encode
        return lambda text: len(encode(text, add_special_tokens=False))

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        encode = self.native.encode_batch
        return lambda texts: [one.ids for one in encode(texts, add_special_tokens=False)]

    def stepper(self) -> Callable[[int], str | None]:
        return self.native.decode_stream().step
