"""`tokenizers` 0.23, by the batch call that skips offsets."""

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
        return tokenizers.Tokenizer.from_file(file)

    def encode_file(self, path: str) -> Iterable[Any]:
        # Only the IDs are kept: its encodings for a whole corpus would fill gigabytes.
        for batch in batches(path, size=32 * self.threads):
            for encoding in self.native.encode_batch_fast(batch, add_special_tokens=False):
                yield np.array(encoding.ids, np.uint32)

    def encoder(self) -> Callable[[str], Any]:
        encode = self.native.encode
        return lambda text: encode(text, add_special_tokens=False).ids

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        encode = self.native.encode_batch_fast
        return lambda texts: [one.ids for one in encode(texts, add_special_tokens=False)]

    def aligner(self) -> Callable[[str], tuple[Any, Any]]:
        encode = self.native.encode

        def align(text: str) -> tuple[Any, Any]:
            encoding = encode(text, add_special_tokens=False)
            return encoding.ids, encoding.offsets

        return align
