"""tiktoken releases the GIL, so a thread pool over documents uses every core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import tiktoken
from tiktoken.load import load_tiktoken_bpe

from benchmarks.worker.documents import documents
from benchmarks.worker.libraries import Library


class Adapter(Library):
    by_document = True
    decodes_lists = True

    def open(self, file: str, split: dict[str, str]) -> Any:
        ranks = load_tiktoken_bpe(file)
        return tiktoken.Encoding(
            file, pat_str=split["pattern"], mergeable_ranks=ranks, special_tokens={}
        )

    def encode_file(self, path: str) -> Iterable[Any]:
        encode = partial(self.native.encode_to_numpy, disallowed_special=())
        with ThreadPoolExecutor(self.threads) as pool:
            yield from pool.map(encode, documents(path))

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode_ordinary

    def decode(self, ids: Any) -> bytes:
        return self.native.decode_bytes(ids)
