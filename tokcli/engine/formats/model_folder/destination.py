"""What the folder that is written to already holds: an earlier tokenizer, and perhaps a model.

Nothing there is deleted. A file that is replaced is backed up first, unless training can make it
again. An old file that stays gets a warning, and the new config overrides its settings if it can.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from tokcli.engine.formats.json_fields import parse_json
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.model_folder.settings import GENERIC_CLASS, listed_tokens
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.tokenizer_json.writer import token_texts
from tokcli.engine.spec import ROLES, Spec
from tokcli.engine.util.filenames import (
    CONFIG,
    GENERATION_CONFIG,
    MAIN_FILES,
    MAX_TOKENIZER_BYTES,
    MODEL_CONFIG,
    MORE_TEMPLATES,
    PIECE_MODEL,
    TOKENIZER_FILES,
    UNFINISHED,
)
from tokcli.engine.util.files import holds, read_limited, write_atomic

# These are about the model, not its vocabulary, so they outlive the earlier tokenizer.
_MODEL_SETTINGS = ("model_max_length", "padding_side", "truncation_side", "processor_class")
# The only keys that `train` writes to a config, by which its folders are recognised.
_TRAINED_SETTINGS = (
    *("tokenizer_class", "clean_up_tokenization_spaces", "model_input_names"),
    *("add_prefix_space", "added_tokens_decoder"),
    *(f"{role}_token" for role in ROLES),
)
_OLDER_CONFIGS = ("special_tokens_map.json", "added_tokens.json")


class Destination:
    """A folder as it is before `spec` is written to it."""

    def __init__(self, folder: Path, spec: Spec, source: Source) -> None:
        self.folder, self._spec = folder, spec
        self.model_config = json_or_empty(folder / MODEL_CONFIG)
        self._config = json_or_empty(folder / CONFIG)
        self._held = _tokenizer_files(folder)
        if (self.folder / GENERATION_CONFIG).is_file() and not self._has_model:
            self._held.append(GENERATION_CONFIG)
        self._is_source = source.folder == os.path.realpath(folder)
        # The folder's own tokenizer is saved again, with no token more or less.
        self._is_resaved = self._is_source and source.has_tokens_of(spec)
        self._misfit = self._find_misfit()

    def settings(self, config: Mapping[str, Any]) -> dict[str, Any]:
        """`config`, with the model's settings kept and the earlier tokenizer's overridden."""
        kept = {key: self._config[key] for key in _MODEL_SETTINGS if key in self._config}
        settings = {**config, **kept}
        if self._has_model and "model_input_names" in self._config:
            settings["model_input_names"] = self._config["model_input_names"]
        if not self._is_resaved and any(name in self._held for name in _OLDER_CONFIGS):
            # With this key, transformers reads neither of those files.
            settings["added_tokens_decoder"] = listed_tokens(self._spec)
            settings = {f"{role}_token": None for role in ROLES} | settings
        return settings

    def back_up(self, files: Mapping[str, bytes]) -> list[str]:
        """Copies the files that `files` would replace to *.bak, and returns those names."""
        return [
            self._copy(name)
            for name, data in files.items()
            if (self.folder / name).is_file() and self._needs_backup(name)
            if not self._holds(name, data)
        ]

    def keeps(self, name: str) -> bool:
        """Whether the file of that name here stays, in place of the new one."""
        if name == PIECE_MODEL:  # it may be the very file that the tokenizer was read from
            return self._is_source and name in self._held
        return name == GENERATION_CONFIG and self._has_model

    def warnings(self, files: Mapping[str, bytes]) -> Iterator[str]:
        if self._is_resaved:
            return
        if stale := [name for name in self._held if name not in files]:
            yield (
                f"{self.folder} still holds an earlier tokenizer's {', '.join(stale)}, which a "
                "loader may use with this one, or in its place. Remove what does not belong."
            )
        if self._misfit and files.keys() & {"tokenizer.json", PIECE_MODEL}:
            yield (
                f"The model in {self.folder} does not fit this tokenizer: {self._misfit}. "
                "It needs new embeddings, or its own tokenizer back."
            )

    @property
    def _has_model(self) -> bool:
        return "model_type" in self.model_config or any(self.folder.glob("*.safetensors"))

    def _needs_backup(self, name: str) -> bool:
        """True unless `train` wrote the file, and no model in the folder depends on it."""
        if self._has_model or name not in ("tokenizer.json", CONFIG, PIECE_MODEL):
            return True
        is_generic = self._config.get("tokenizer_class") == GENERIC_CLASS
        is_trained = is_generic and set(self._config) <= {*_TRAINED_SETTINGS, *_MODEL_SETTINGS}
        if not (is_trained and "tokenizer.json" in self._held):
            return True
        return name == PIECE_MODEL and not _is_as_we_write_it(self.folder / name)

    def _holds(self, name: str, data: bytes) -> bool:
        """Whether the file says the same as `data`. JSON may be laid out otherwise."""
        if holds(self.folder / name, data):
            return True
        return name.endswith(".json") and json_or_empty(self.folder / name) == json.loads(data)

    def _find_misfit(self) -> str | None:
        if not self._has_model:
            return None
        texts = token_texts(self._spec)
        text_config = self.model_config.get("text_config")
        config = text_config if isinstance(text_config, dict) else self.model_config
        rows, needed = config.get("vocab_size"), max(texts, default=-1) + 1
        if isinstance(rows, int) and rows < needed:
            return f"it has {rows:,} rows for {needed:,} IDs"
        for id, text in self._earlier_tokens():
            if texts.get(id) != text:
                return f"it knows ID {id} as {text!r:.40}"
        return None

    def _earlier_tokens(self) -> Iterator[tuple[int, object]]:
        main = next((name for name in MAIN_FILES if name in self._held), None)
        if main == PIECE_MODEL and (pieces := _read_pieces(self.folder / main)):
            yield from enumerate(pieces.model.tokens)
        elif main == "vocab.txt":
            lines = (self.folder / "vocab.txt").read_bytes().splitlines()
            yield from enumerate(line.decode("utf-8-sig", "replace") for line in lines)
        if isinstance(model := json_or_empty(self.folder / "tokenizer.json").get("model"), dict):
            vocab = model.get("vocab")
        else:
            vocab = json_or_empty(self.folder / "vocab.json")
        if isinstance(vocab, dict):
            yield from ((id, text) for text, id in vocab.items() if isinstance(id, int))
        elif isinstance(vocab, list):  # Unigram's pairs of a token and its score
            yield from enumerate(pair[0] for pair in vocab if isinstance(pair, list) and pair)

    def _copy(self, name: str) -> str:
        names = (f"{name}.{number}.bak" if number else f"{name}.bak" for number in count())
        free = next(one for one in names if not os.path.lexists(self.folder / one))
        write_atomic(self.folder / free, (self.folder / name).read_bytes())
        return free


def json_or_empty(path: Path) -> dict[str, Any]:
    """A file's JSON object, which is empty if the file is absent or damaged."""
    if not path.is_file():
        return {}
    try:
        data = read_limited(path, MAX_TOKENIZER_BYTES) or b""
        return parse_json(data.removeprefix(UNFINISHED)).values
    except (OSError, Malformed):
        return {}


def _read_pieces(path: Path) -> Spec | None:
    """None if the file is no SentencePiece model."""
    from tokcli.engine.formats.sentencepiece.reader import read_sentencepiece  # slow to import

    try:
        return read_sentencepiece(read_limited(path, MAX_TOKENIZER_BYTES) or b"")
    except (OSError, Malformed):
        return None


def _is_as_we_write_it(path: Path) -> bool:
    """A model that `sentencepiece` trained holds more, such as the settings of its training."""
    from tokcli.engine.formats.sentencepiece.writer import dump_sentencepiece  # slow to import

    pieces = _read_pieces(path)
    return pieces is not None and dump_sentencepiece(pieces) == path.read_bytes()


def _tokenizer_files(folder: Path) -> list[str]:
    templates = sorted(folder.glob(f"{MORE_TEMPLATES}/*.jinja"))
    names = [name for name in TOKENIZER_FILES if (folder / name).is_file()]
    return [*names, *(f"{MORE_TEMPLATES}/{path.name}" for path in templates)]
