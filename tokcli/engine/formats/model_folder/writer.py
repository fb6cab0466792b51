"""Makes the files of a folder that transformers loads, and saves them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tokcli.engine.errors import TokcliError
from tokcli.engine.formats import classes
from tokcli.engine.formats.model_folder.destination import Destination
from tokcli.engine.formats.model_folder.model_config import generation_config
from tokcli.engine.formats.model_folder.piece_model import PieceModel
from tokcli.engine.formats.model_folder.settings import stored_settings, tokenizer_config
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.tokenizer_json.writer import as_written, dump_tokenizer_json
from tokcli.engine.observer import Observer
from tokcli.engine.spec import Spec
from tokcli.engine.util.file_sets import write_together
from tokcli.engine.util.filenames import (
    CONFIG,
    GENERATION_CONFIG,
    ID_MAP,
    MODEL_CONFIG,
    MORE_TEMPLATES,
    PIECE_MODEL,
    TEMPLATE,
)


def folder_files(spec: Spec, source: Source, piece_model: PieceModel) -> dict[str, bytes]:
    """The content of every file that a folder holds for `spec`, by name."""
    files = {
        "tokenizer.json": dump_tokenizer_json(spec, stored_settings(spec, source)),
        CONFIG: dump_json(piece_model.settings(spec) | tokenizer_config(spec, source)),
        **_template_files(spec.chat_templates),
    }
    if piece_model.data:
        files[PIECE_MODEL] = piece_model.data
    # A vocabulary that was learned anew shares only its special tokens with the source.
    if source.new_ids is not None and len(source.new_ids) >= len(spec.model.tokens):
        files[ID_MAP] = dump_id_map(sorted(source.new_ids, key=source.new_ids.__getitem__))
    if (generation := source.json(GENERATION_CONFIG)) or source.chat_stops:
        files[GENERATION_CONFIG] = dump_json(generation_config(generation, spec, source))
    return files


def save_folder(
    spec: Spec, folder: Path, source: Source, piece_model: PieceModel, observer: Observer
) -> None:
    files, destination = folder_files(spec, source, piece_model), Destination(folder, spec, source)
    files = {name: data for name, data in files.items() if not destination.keeps(name)}
    files[CONFIG] = dump_json(destination.settings(json.loads(files[CONFIG])))
    replace_files(destination, files, observer)
    if destination.model_config:
        files[MODEL_CONFIG] = (folder / MODEL_CONFIG).read_bytes()
    warn_of_loaders(spec, str(folder), files, piece_model, observer)


def replace_files(destination: Destination, files: Mapping[str, bytes], observer: Observer) -> None:
    """Writes `files` over what is there, and tells what was backed up and what no longer fits."""
    for path in (destination.folder / name for name in files):
        if path.is_fifo():  # writing to it would wait for a reader
            raise TokcliError(f"{path} is a pipe. Remove it, or name another folder.")
    copies = destination.back_up(files)
    write_files(destination.folder, files)
    if copies:
        names = ", ".join(copies)
        observer.notice(f"What {destination.folder} held before is kept there as {names}.")
    for warning in destination.warnings(files):
        observer.warning(warning)


def warn_of_loaders(
    spec: Spec, folder: str, files: Mapping[str, bytes], piece_model: PieceModel, observer: Observer
) -> None:
    """Says which loaders will give other IDs for a `folder` that holds `files`."""
    if piece_model.remark:
        (observer.notice if piece_model.data else observer.warning)(piece_model.remark)
    if MODEL_CONFIG in files and (problem := classes.disagreement(files, as_written(spec))):
        observer.warning(
            f"{problem}\nKeep the IDs of its tokenizer.json with "
            f"PreTrainedTokenizerFast.from_pretrained({folder!r})."
        )


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """A link is replaced, since other folders may share its target, as in the hub's cache."""
    paths = {folder / name: data for name, data in files.items()}
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    # Without a config, it is a rank file's companion, trim's map of IDs, or the only file.
    guard = CONFIG if CONFIG in files else min(files, key=lambda name: not name.endswith(".json"))
    write_together(paths, folder / guard, follow_link=False)


def dump_json(values: Mapping[str, Any]) -> bytes:
    return (json.dumps(values, indent=2) + "\n").encode()


def dump_id_map(old_ids: Sequence[int]) -> bytes:
    return (json.dumps(old_ids) + "\n").encode()


def _template_files(templates: Mapping[str, str]) -> dict[str, bytes]:
    files = {}
    for name, template in templates.items():
        if not name.replace("-", "_").replace(".", "_").isidentifier():
            raise TokcliError(f"The chat template {name!r} cannot be a file name. Rename it.")
        file = TEMPLATE if name == "default" else f"{MORE_TEMPLATES}/{name}.jinja"
        files[file] = template.encode()
    return files
