"""tokcli, through its public API and its command alone."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

import tokcli
from benchmarks.worker.libraries import Library


class Adapter(Library):
    def open(self, file: str, split: dict[str, str]) -> Any:
        return tokcli.load(file)

    def encode_file(self, path: str) -> Iterable[Any]:
        return [self.native.encode_file(path, threads=self.threads)]

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode

    def decode(self, ids: Any) -> bytes:
        return self.native.decode_bytes(ids)

    def counter(self) -> Callable[[str], int]:
        return self.native.count

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        return partial(self.native.encode_batch, threads=self.threads)

    def flat_encoder(self) -> Callable[[list[str]], Any]:
        return partial(self.native.encode_flat, threads=self.threads)

    def aligner(self) -> Callable[[str], tuple[Any, Any]]:
        encode = self.native.encoding

        def align(text: str) -> tuple[Any, Any]:
            encoding = encode(text)
            return encoding.ids_array, encoding.offsets_array

        return align

    def stepper(self) -> Callable[[int], str | None]:
        return self.native.decode_stream().step

    def encode_records(self, path: str) -> Iterable[Any]:
        """No function keeps the IDs of records, so the command writes them to a file."""
        from tokcli.__main__ import main

        output = f"{path}.{os.getpid()}.u32"
        flags = ["--field", "text", "--format", "u32", "--threads", str(self.threads)]
        sys.argv = ["tokcli", "encode", "-t", self.file, path, *flags, "-o", output]
        if main():
            raise RuntimeError("the command failed")
        ids = np.memmap(output, "<u4")
        os.unlink(output)
        return [ids]
