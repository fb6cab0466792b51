"""Saves tokenizer.json, or a folder with all that its loaders need."""

from __future__ import annotations

import os
from pathlib import Path

from tokcli.engine.formats.model_folder.piece_model import (
    NO_PIECE_MODEL,
    PieceModel,
    is_sentencepiece_style,
)
from tokcli.engine.formats.model_folder.source import NO_SOURCE, Source
from tokcli.engine.formats.model_folder.writer import save_folder
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.spec import Spec
from tokcli.engine.util.files import is_folder, write_atomic


def save_json(
    spec: Spec,
    path: str | os.PathLike[str],
    observer: Observer = SILENT,
    source: Source = NO_SOURCE,
) -> None:
    """A folder inherits the settings of `source`."""
    if is_folder(path):
        save_folder(spec, Path(path), source, piece_model_for(spec), observer)
    else:
        write_atomic(path, dump_tokenizer_json(spec))


def piece_model_for(spec: Spec) -> PieceModel:
    if not is_sentencepiece_style(spec):
        return NO_PIECE_MODEL
    from tokcli.engine.conversion.piece_model import piece_model  # protobuf is slow to import

    return piece_model(spec)
