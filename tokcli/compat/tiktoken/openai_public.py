"""OpenAI's published encodings. After `install`, this is `tiktoken_ext.openai_public`."""

from __future__ import annotations

import marshal
import os

from tokcli.compat.tiktoken import load
from tokcli.compat.tiktoken._bpe import CoreBpe
from tokcli.compat.tiktoken.core import Encoding
from tokcli.engine.loading.image_cache import engine_for
from tokcli.engine.util.filenames import RANK_FILES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from tokcli.engine.spec import Spec

    Constructor = Callable[[], dict[str, Any]]

PLUGIN_NAME = "tiktoken_ext.openai_public"

ENDOFTEXT = "<|endoftext|>"
ENDOFPROMPT = "<|endofprompt|>"
FIM_PREFIX, FIM_MIDDLE, FIM_SUFFIX = "<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>"

# Each rank file's name in tiktoken's cache: the SHA-1 of its address. `hashlib` is slow to import.
_CACHE_NAMES = {
    "r50k_base": "0ea1e91bbb3a60f729a8dc8f777fd2fc07cd8df4",
    "p50k_base": "ec7223a39ce59f226a68acc30dc1af2788490e15",
    "cl100k_base": "9b5ad71b2ce5302211f9c61530b329a4922fc6a4",
    "o200k_base": "fb374d419588a4632f3f557e76b4b70aebbca790",
}
# tiktoken makes gpt2 from these two files, with their SHA-256. They hold the ranks of r50k_base.
_GPT2 = "https://openaipublic.blob.core.windows.net/gpt-2/encodings/main"
_GPT2_FILES = {
    f"{_GPT2}/vocab.bpe": "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
    f"{_GPT2}/encoder.json": "196139668be63f3b5d6574427317ae82f612a97c5d1cdaf36ed2256dbf636783",
}


class PublicEncoding:
    """Calling it gives the arguments of `Encoding`, as a plugin's constructor does."""

    def __init__(self, name: str, rank_file: str, split: str, size: int | None = None) -> None:
        self.__name__ = name
        self._rank_file = rank_file
        self._split = split
        self._size = size

    def __call__(self) -> dict[str, Any]:
        arguments = self.open()._arguments()
        return arguments | {"explicit_n_vocab": self._size} if self._size else arguments

    def open(self) -> Encoding:
        """Maps the compiled image. The pinned hash stands for the file, which is not even read."""
        identity = f"tiktoken {self.__name__} {RANK_FILES[self._rank_file]}"
        engine = engine_for([identity.encode()], self._read)
        folder = load._chosen_cache()
        if folder and not os.path.exists(os.path.join(folder, _CACHE_NAMES[self._rank_file])):
            self._fill_cache()
        metadata = marshal.loads(engine.metadata)
        bpe = CoreBpe(engine, metadata["special_tokens"], self.pattern)
        return Encoding._from_core(self.__name__, bpe, metadata["max_id"])

    def pattern(self) -> str:
        from tokcli.engine.spec.patterns import tiktoken_spelling

        return tiktoken_spelling(self._split)

    def _fill_cache(self) -> None:
        """People load an encoding once to fill a cache that they then take to another machine."""
        from contextlib import suppress

        with suppress(OSError):  # the image is enough to go on with
            self._rank_data()

    def _read(self) -> Spec:
        from tokcli.engine.formats.tiktoken.reader import read_rank_file

        name = self._rank_file if self.__name__ == "gpt2" else self.__name__
        return read_rank_file(self._rank_data(), name=name)

    def _rank_data(self) -> bytes:
        from tokcli.engine.loading.openai import PUBLISHED

        if self.__name__ == "gpt2" and all(map(load._is_cached, _GPT2_FILES)):
            (merges, merges_hash), (vocab, vocab_hash) = _GPT2_FILES.items()
            ranks = load.data_gym_to_mergeable_bpe_ranks(merges, vocab, merges_hash, vocab_hash)
            return load._rank_lines(ranks)
        address = f"{PUBLISHED}/{self._rank_file}.tiktoken"
        return load.read_file_cached(address, RANK_FILES[self._rank_file])


gpt2 = PublicEncoding("gpt2", "r50k_base", "gpt2", 50257)
r50k_base = PublicEncoding("r50k_base", "r50k_base", "gpt2", 50257)
p50k_base = PublicEncoding("p50k_base", "p50k_base", "gpt2", 50281)
p50k_edit = PublicEncoding("p50k_edit", "p50k_base", "gpt2")
cl100k_base = PublicEncoding("cl100k_base", "cl100k_base", "cl100k")
o200k_base = PublicEncoding("o200k_base", "o200k_base", "o200k")
o200k_harmony = PublicEncoding("o200k_harmony", "o200k_base", "o200k")

ENCODING_CONSTRUCTORS: dict[str, Constructor] = {
    one.__name__: one
    for one in (gpt2, r50k_base, p50k_base, p50k_edit, cl100k_base, o200k_base, o200k_harmony)
}


def __getattr__(name: str) -> str:
    if name != "r50k_pat_str":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return r50k_base.pattern()
