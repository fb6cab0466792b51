"""Saves tokenizer.json, or a folder with all that its loaders need."""

from __future__ import annotations

import os

from tokcli.engine.formats import saving
from tokcli.engine.formats.model_folder.piece_model import (
    NO_PIECE_MODEL,
    PieceModel,
    is_sentencepiece_style,
)
from tokcli.engine.formats.model_folder.source import NO_SOURCE, Source
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.spec import Spec
from tokcli.engine.util.files import is_folder


def save_json(
    spec: Spec,
    path: str | os.PathLike[str],
    observer: Observer = SILENT,
    source: Source = NO_SOURCE,
) -> None:
    saving.save(spec, path, observer, source, piece_model_for(spec, path))


def piece_model_for(spec: Spec, path: str | os.PathLike[str]) -> PieceModel:
    if not (is_folder(path) and is_sentencepiece_style(spec)):
        return NO_PIECE_MODEL
    from tokcli.engine.conversion.piece_model import piece_model  # protobuf is slow to import

    return piece_model(spec)
