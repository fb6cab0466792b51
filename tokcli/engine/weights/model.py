"""Finds the tensors of a model that have a row for each token or position."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.formats.json_fields import Fields, parse_json, short_repr
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.loading.model_folders import ModelFolder
from tokcli.engine.tokenizer import Tokenizer, load
from tokcli.engine.util.filenames import MODEL_CONFIG
from tokcli.engine.util.files import read_limited
from tokcli.engine.weights.tensors import SafetensorsFile, Tensor, read_safetensors

SINGLE_FILE = "model.safetensors"
INDEX_FILE = "model.safetensors.index.json"
MAX_JSON_BYTES = 64 << 20
_MAX_JSON_DEPTH = 100  # `json.dumps` recurses, and must be able to write a copy

_INPUTS = (
    "shared|wte|embed_tokens|word_embeddings|embed_in|tok_embeddings|token_embedding|embeddings?"
)
_TOKENS = re.compile(rf"(^|\.)({_INPUTS})(\.weight)?$")
_OUTPUTS = re.compile(r"(^|\.)(lm_head|embed_out|output|decoder|vocab_projector)\.(weight|bias)$")
_HEAD = re.compile(r"(^|\.)(lm_head|embed_out)\.weight$")
_POSITIONS = re.compile(r"(^|\.)(wpe|position_embeddings?|embed_positions)(\.weight)?$")
_IN_A_LAYER = re.compile(r"\.\d+\.")
# Tensors by token with a number in their name: the extra heads of DeepSeek and Medusa, and
# embeddings for a single layer.
_NUMBERED_HEADS = re.compile(r"(^|[._])(heads?|embeds?|embeddings?)(\.\d+)*\.(weight|bias)$")
# These models keep two rows before that of the first position.
_POSITION_OFFSET_MODELS = ("roberta", "xlm-roberta", "camembert", "mpnet", "bart", "mbart", "opt")
# Matrices are padded to a round size, but not by more than this.
_MAX_PADDING_SHARE, _MAX_PADDING_ROWS = 0.05, 128
_COMPARED_TOKENS = 200


class ModelWeights:
    """A model's safetensors files and configuration, and its token embeddings among them.

    Args:
        folder: Its files. Asking for one may download it.
        main: The name of the one safetensors file, or of the index of several shards.
        tensor_name: The name of the embedding matrix, or None to look for the usual names.
        home: Where the model's own tokenizer may be, as `load` takes it.
    """

    def __init__(
        self,
        name: str,
        folder: ModelFolder,
        main: str,
        tensor_name: str | None,
        home: str | None,
    ) -> None:
        self.name, self.folder, self.file, self.home = name, folder, folder.file, home
        self._shard = cache(self._read_shard)
        self.index = self._json(main).values if main.endswith(".json") else {}
        self._weight_map: dict[str, str]
        if main.endswith(".json"):
            self._weight_map = self.index.get("weight_map", {})
            if not self._weight_map or not isinstance(self._weight_map, dict):
                raise TokcliError(f"{name}: {main} has no weight_map. Name the weights themselves.")
            for file_name in self._weight_map.values():
                if not isinstance(file_name, str) or os.path.basename(file_name) != file_name:
                    raise TokcliError(
                        f"{name}: {main} names {short_repr(file_name)}, which is no file name."
                    )
        else:
            self._weight_map = dict.fromkeys(self._shard(main).tensors, main)
        self.embeddings = self._embeddings(tensor_name)

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.read_config(MODEL_CONFIG)

    def read_config(self, name: str) -> dict[str, Any]:
        """One of its JSON files, which is empty if it is absent."""
        return self._json(name).values if self.file(name) or self._is_lost(name) else {}

    def shards(self) -> list[SafetensorsFile]:
        for name in self._weight_map:
            self._tensor(name)
        return [self._shard(name) for name in sorted(set(self._weight_map.values()))]

    def positions(self) -> tuple[Tensor, int] | None:
        """The learned positions, and the row of the first."""
        for tensor in map(self._tensor, self._named(_POSITIONS)):
            if tensor.shape[1:] == self.embeddings.shape[1:]:
                has_offset = self.config.get("model_type") in _POSITION_OFFSET_MODELS
                return tensor, 2 if has_offset else 0
        return None

    def is_per_token(self, tensor: Tensor) -> bool:
        """Whether `tensor` has a row for each token: an input or output matrix, or its bias.

        The shape alone does not tell, since a hidden size may equal the vocabulary's.
        """
        rows, width = self.embeddings.shape
        if rows not in tensor.shape or _POSITIONS.search(tensor.name):
            return False
        if tensor == self.embeddings or _TOKENS.search(tensor.name):
            return True
        if _IN_A_LAYER.search(tensor.name):
            return rows != width and bool(_NUMBERED_HEADS.search(tensor.name))
        return rows != width or bool(_OUTPUTS.search(tensor.name))

    def check_fit(self, tokenizer: Tokenizer, offline: bool, *, reads_only: bool = False) -> None:
        """Refuses another model's tokenizer, whose IDs would silently pick the wrong rows.

        Special tokens that the model runs without may lie past the matrix, as a small Gemma 3's
        image token does. For a job that `reads_only` some rows, any added token may.
        """
        rows, needed = self.embeddings.shape[0], tokenizer.max_id + 1
        if reads_only:
            spare = {token.id for token in tokenizer.spec.added}
        else:
            in_use = (id for role, id in tokenizer.roles.items() if role != "mask")
            spare = set(tokenizer.special_tokens.values()).difference(in_use)
        if spare.issuperset(range(rows, needed)):
            needed = min(needed, rows)
        misfit = f"{tokenizer.name} does not fit {self.name}"
        advice = Message("Give the model's own tokenizer with {}.", Option("tokenizer"))
        if needed > rows or rows - needed > max(_MAX_PADDING_ROWS, _MAX_PADDING_SHARE * rows):
            sizes = f"it has {needed:,} IDs, and the matrix {rows:,} rows"
            raise OptionError("{}: {}. {}", misfit, sizes, advice)
        if (own := self.own_tokenizer(offline)) and own.fingerprint != tokenizer.fingerprint:
            shared = min(needed, own.max_id + 1)
            ours, theirs = tokenizer.vocabulary, own.vocabulary
            for id in range(0, shared, max(1, shared // _COMPARED_TOKENS)):
                ordinary = id in ours and id in theirs and ours.kind(id) == "normal"
                if ordinary and ours.bytes(id) != theirs.bytes(id):
                    texts = f"{ours.text(id)!r} to it, and {theirs.text(id)!r} to the model"
                    raise OptionError("{}: ID {} is {}. {}", misfit, id, texts, advice)

    def check_resizable(self) -> None:
        """Refuses a damaged shard, and an output matrix or a `vocab_size` of another size."""
        rows = self.embeddings.shape[0]
        sizes = {f"vocab_size in {MODEL_CONFIG}": self.config.get("vocab_size") or rows}
        for shard in self.shards():
            heads = (tensor for name, tensor in shard.tensors.items() if _HEAD.search(name))
            sizes |= {head.name: head.shape for head in heads if rows not in head.shape}
        for name, size in sizes.items():
            if size != rows:
                raise TokcliError(
                    f"{self.name} does not hold together: {self.embeddings.name} has {rows:,} "
                    f"rows, and {name} is {size!r:.40}. Check that its files are of one model."
                )

    def check_renumberable(self) -> None:
        """Refuses a model such as Gemma 3n, whose tables of tokens differ slightly in height."""
        rows = self.embeddings.shape[0]
        for shard in self.shards():
            for name, tensor in shard.tensors.items():
                is_near = 0 < abs(rows - max(tensor.shape, default=0)) < _MAX_PADDING_SHARE * rows
                is_table = _TOKENS.search(name) or _OUTPUTS.search(name) or "embed_tokens" in name
                if is_near and is_table and not _IN_A_LAYER.search(name):
                    raise TokcliError(
                        f"{self.name} cannot be renumbered: {self.embeddings.name} has {rows:,} "
                        f"rows, and {name}, which also seems to go by token, is {tensor.shape}."
                    )

    def with_own_template(self, tokenizer: Tokenizer) -> Tokenizer:
        """`tokenizer`, with this model's chat templates if it has none."""
        own = None if tokenizer.spec.chat_templates else self.own_tokenizer(offline=True)
        if own is None or not (templates := own.spec.chat_templates):
            return tokenizer
        return tokenizer.from_spec(
            replace(tokenizer.spec, chat_templates=templates), tokenizer.name
        )

    def own_tokenizer(self, offline: bool) -> Tokenizer | None:
        try:
            return load(self.home, offline=offline) if self.home else None
        except TokcliError:
            return None  # weights often come without one

    def _embeddings(self, tensor_name: str | None) -> Tensor:
        if tensor_name:
            names = [tensor_name] if tensor_name in self._weight_map else []
        elif len(self._weight_map) == 1:
            names = list(self._weight_map)
        else:
            names = self._named(_TOKENS)
        for tensor in map(self._tensor, names):
            if len(tensor.shape) == 2 and tensor.nbytes:
                tensor.rows([0])  # refuses one that is quantized
                return tensor
        outer = [name for name in self._weight_map if not _IN_A_LAYER.search(name)]
        raise OptionError(
            "{} has no matrix {}.\nChoose one with {}: {}",
            self.name,
            tensor_name or "that is named like token embeddings",
            Option("tensor"),
            ", ".join(outer[:6]),
        )

    def _named(self, pattern: re.Pattern[str]) -> list[str]:
        """The names that match. A text model's come first, and an encoder's before a decoder's."""
        found = filter(pattern.search, self._weight_map)
        return sorted(found, key=lambda name: ("vision" in name, "decoder" in name, len(name)))

    def _tensor(self, name: str) -> Tensor:
        shard = self._shard(self._weight_map[name])
        if name not in shard.tensors:
            raise TokcliError(f"{self.name}: {shard.name} lacks {name}, which the index lists.")
        return shard.tensors[name]

    def _is_lost(self, name: str) -> bool:
        """Whether the hub failed, so that it is unknown if the model has this file."""
        return self.folder.has_failed and self.folder.is_unknown(name)

    def _path(self, name: str) -> str:
        if (path := self.file(name)) is None:
            if self._is_lost(name):
                raise TokcliError(
                    f"The hub failed before any {name} of {self.name} was fetched.\n"
                    "Nothing was written. Try again later."
                )
            raise TokcliError(
                f"{self.name} lacks {name}, or that is no plain file. Fetch it again."
            )
        return path

    def _read_shard(self, name: str) -> SafetensorsFile:
        return read_safetensors(self._path(name))

    def _json(self, name: str) -> Fields:
        path = self._path(name)
        try:
            if (data := read_limited(path, MAX_JSON_BYTES)) is None:
                raise Malformed(
                    f"it is over {MAX_JSON_BYTES >> 20} MiB, the limit for such a file."
                )
            found = parse_json(data)
            level: list[Any] = [found.values]
            for _ in range(_MAX_JSON_DEPTH):
                inner = (one.values() if isinstance(one, dict) else one for one in level)
                level = [one for values in inner for one in values if isinstance(one, dict | list)]
            if level:
                raise Malformed(f"it is nested over {_MAX_JSON_DEPTH} levels deep, past the limit.")
            return found
        except Malformed as error:
            raise TokcliError(Message("{}: {}: {}", self.name, name, error)) from None
