"""Our engine for the pipeline that a stock backend runs, up to its post-processor."""

from __future__ import annotations

import json
import os
import re
from array import array
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any

from tokenizers import models

from tokcli import TokcliError, Tokenizer
from tokcli.compat.transformers.changes import step_state
from tokcli.compat.transformers.snapshot import Snapshot
from tokcli.compat.transformers.unsupported import Unsupported
from tokcli.engine.formats import validation
from tokcli.engine.formats.json_fields import parse_json
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.tokenizer_json.reader import read_tokenizer_json
from tokcli.engine.loading import image_cache
from tokcli.engine.spec import Spec

# The stock regex engine lets `(?i)` match "ß" with "ss", and ours does not. English contractions,
# which are all that the well-known patterns match in either case, have no such character.
_IGNORES_CASE = re.compile(r"\(\?[a-z]*i")
_CONTRACTIONS = re.compile(r"\(\?i:(?:'?(?:[sdmt]|\[sdmt\]|ll|ve|re)(?:\||(?=\))))+\)")
# The decoders that our engine runs from tables.
_TABLE_DECODERS = {
    "ByteLevel",
    "Metaspace",
    "WordPiece",
    "Replace",
    "ByteFallback",
    "Fuse",
    "Strip",
}
# Up to this many texts are encoded one by one, which saves setting up a batch.
_FEW_TEXTS = 4
# What `tokenizers` takes for "no" in TOKENIZERS_PARALLELISM.
_NO = ("", "off", "false", "f", "no", "n", "0")


class Pipeline:
    """Encodes and decodes as `backend` does now, or raises `Unsupported`."""

    def __init__(self, backend: Any) -> None:
        model = backend.model
        if getattr(model, "dropout", None) or getattr(model, "alpha", None):
            raise Unsupported("a model that samples, as with BPE dropout")
        self.normalizers = steps_of(step_state(backend.normalizer))
        self.pre_tokenizers = steps_of(step_state(backend.pre_tokenizer))
        decoders = steps_of(step_state(backend.decoder))
        for step in self.normalizers + self.pre_tokenizers + decoders:
            if _IGNORES_CASE.search(
                _CONTRACTIONS.sub("", step.get("pattern", {}).get("Regex", ""))
            ):
                raise Unsupported("a pattern that ignores case")
        self._decodes = all(step["type"] in _TABLE_DECODERS for step in decoders)
        self._is_unigram = type(model) is models.Unigram
        self.snapshot = Snapshot(backend)
        try:
            engine = image_cache.engine_for([b"exact scores", self.snapshot.source], self._read)
        except (Malformed, TokcliError) as error:
            raise Unsupported(f"a pipeline that tokcli refuses: {error}") from None
        self.tokenizer = Tokenizer("transformers", engine, self._read)
        # The backend's JSON lists one token for each ID, and silently leaves out any other.
        if not self._is_unigram and self.tokenizer.vocab_size != backend.get_vocab_size(True):
            raise Unsupported("two tokens with one ID")

    def _read(self) -> Spec:
        # The scores are parsed exactly, since the backend holds what it printed. The usual reader
        # rounds them as `tokenizers` does when it loads a file.
        spec = read_tokenizer_json(parse_json(self.snapshot.source))
        validation.validate(spec)
        if [token.id for token in spec.added] != list(self.snapshot.added):
            raise Unsupported("added tokens whose IDs do not follow the model's")
        return spec

    def encode(self, texts: Sequence[str]) -> tuple[array[int], list[int]]:
        """The IDs of all texts, and where each text's end."""
        encoded = list(map(str.encode, texts))  # refuses a lone surrogate, as stock does
        if len(encoded) > _FEW_TEXTS:
            flat, flat_ends = self.tokenizer.encode_flat(
                encoded, allow_special=True, threads=thread_count()
            )
            return array("I", flat.tobytes()), flat_ends.tolist()
        ids, ends = array("I"), []
        for text in encoded:
            ids.fromlist(self.tokenizer.encode(text, allow_special=True))
            ends.append(len(ids))
        return ids, ends

    def decode(self, ids: list[int], skip_special: bool) -> str:
        if not self._decodes:
            raise Unsupported("a rare decoder")
        if self._decoded_otherwise and not self._decoded_otherwise.isdisjoint(ids):
            raise Unsupported("an added token that tokcli decodes otherwise")
        try:
            return self.tokenizer.decode_bytes(ids, skip_special=skip_special).decode()
        except (TokcliError, TypeError):
            raise Unsupported("an ID that is not in the vocabulary") from None
        except UnicodeDecodeError:
            raise Unsupported("IDs that end inside a character") from None

    @cached_property
    def _decoded_otherwise(self) -> frozenset[int]:
        """Such as "počet", which the stock ByteLevel decoder garbles."""

        def differs(id: int, token: Any) -> bool:
            # Stock skips by spelling, so it keeps a special token that normalizing has changed.
            is_skipped = id in self.snapshot.special and stock.id_to_token(id) == token.content
            ours = self.tokenizer.decode([id])
            return bool(is_skipped != token.special or stock.decode([id], False) != ours)

        with self.snapshot.borrow() as stock:
            return frozenset(id for id, token in self.snapshot.added.items() if differs(id, token))

    @cached_property
    def id_to_token(self) -> Callable[[int], Any]:
        """Spells a token as a stock encoding does, and remembers it."""

        @cache
        def spell(id: int) -> Any:
            with self.snapshot.borrow() as stock:
                return stock.id_to_token(id)

        return spell

    @cached_property
    def spelled_as_text(self) -> frozenset[int]:
        """The IDs whose token, in a stock encoding, is the text that it matched."""
        ids = {id for id, token in self.snapshot.added.items() if token.lstrip or token.rstrip}
        if self._is_unigram and self.tokenizer.unk_id is not None:
            ids.add(self.tokenizer.unk_id)
        return frozenset(ids)


def steps_of(state: bytes | None) -> list[dict[str, Any]]:
    """The steps of a component, from its JSON, with every `Sequence` flattened."""

    def flatten(step: dict[str, Any]) -> list[dict[str, Any]]:
        if step["type"] != "Sequence":
            return [step]
        (children,) = (value for key, value in step.items() if key != "type")
        return [leaf for child in children for leaf in flatten(child)]

    return flatten(json.loads(state)) if state else []


def thread_count() -> int | None:
    """As many as the stock backend would use. None is one for each core."""
    if os.environ.get("TOKENIZERS_PARALLELISM", "true").lower() in _NO:
        return 1
    stated = os.environ.get("RAYON_NUM_THREADS", "")
    return int(stated) or None if stated.isdecimal() else None
