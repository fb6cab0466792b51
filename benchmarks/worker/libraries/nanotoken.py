"""nanotoken maps the file and finds its own cuts."""

from collections.abc import Callable, Iterable
from typing import Any

import nanotoken

from benchmarks.worker.libraries import Library


class Adapter(Library):
    def open(self, file: str, split: dict[str, str]) -> Any:
        return nanotoken.Tokenizer(file).backend

    def encode_file(self, path: str) -> Iterable[Any]:
        ids, _ = self.native.encode_files(path, add_special_tokens=False, parallel=self.threads > 1)
        return [ids]

    def encoder(self) -> Callable[[str], Any]:
        encode = self.native.encode
        return lambda text: encode(text, False)
