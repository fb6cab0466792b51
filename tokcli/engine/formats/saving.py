"""Saves a tokenizer as one file, or as a folder that transformers loads."""

from __future__ import annotations

import os
from pathlib import Path

from tokcli.engine.formats.model_folder.piece_model import NO_PIECE_MODEL, PieceModel
from tokcli.engine.formats.model_folder.source import NO_SOURCE, Source
from tokcli.engine.formats.model_folder.writer import save_folder
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.observer import Observer
from tokcli.engine.spec import Spec
from tokcli.engine.util.files import is_folder, write_atomic


def save(
    spec: Spec,
    path: str | os.PathLike[str],
    observer: Observer,
    source: Source = NO_SOURCE,
    piece_model: PieceModel = NO_PIECE_MODEL,
) -> None:
    """A folder inherits the settings of `source`."""
    if is_folder(path):
        save_folder(spec, Path(path), source, piece_model, observer)
    else:
        write_atomic(path, dump_tokenizer_json(spec))
