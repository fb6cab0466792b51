"""gigatoken maps the file and finds its own cuts."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gigatoken
import numpy as np

from benchmarks.worker.libraries import Library


class Adapter(Library):
    def open(self, file: str, split: dict[str, str]) -> Any:
        if file.endswith(".tiktoken"):
            return gigatoken.Tokenizer.from_tiktoken(file, split["scheme"]).backend
        if file.endswith(".model"):
            return gigatoken.Tokenizer.from_json(_without_special_tokens(file)).backend
        return gigatoken.Tokenizer(file).backend

    def encode_file(self, path: str) -> Iterable[Any]:
        return self.native.encode_files(path, parallel=self.threads > 1)

    def as_array(self, part: Any) -> Any:
        return np.asarray(part)

    def encoder(self) -> Callable[[str], Any]:
        return self.native.encode

    def list_encoder(self) -> Callable[[list[str]], list[Any]]:
        return partial(self.native.encode_batch_list, parallel=self.threads > 1)

    def flat_encoder(self) -> Callable[[list[str]], Any]:
        return partial(self.native.encode_batch, parallel=self.threads > 1)

    def flat_ids(self, answer: Any) -> Any:
        return answer.layout.content.data

    def decoder(self) -> Callable[[list[int]], str]:
        decode = self.native.decode
        return lambda ids: decode(ids).decode("utf-8", "replace")

    def encode_records(self, path: str) -> Iterable[Any]:
        is_parquet = path.endswith(".parquet")
        source = gigatoken.ParquetFileSource if is_parquet else gigatoken.JsonlFileSource
        return [self.flat_ids(self.native.encode_files(source([path]), parallel=self.threads > 1))]


def _without_special_tokens(model_file: str) -> str:
    """Its public loader would match `<s>` in the text, which sentencepiece does not."""
    from gigatoken._load.sentencepiece import sentencepiece_to_tokenizer_json

    with open(model_file, "rb") as model:
        converted = json.loads(sentencepiece_to_tokenizer_json(model.read()))
    return json.dumps(converted | {"added_tokens": []})
