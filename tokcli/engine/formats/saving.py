"""Saves a tokenizer as one file, or as a folder that transformers loads."""

from __future__ import annotations

import json
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.json_fields import parse_json
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json, token_texts
from tokcli.engine.observer import Observer
from tokcli.engine.spec import ROLES, Spec
from tokcli.engine.util.filenames import COMPANIONS, CONFIG, MORE_TEMPLATES, TEMPLATE
from tokcli.engine.util.files import AtomicFile, is_folder, write_atomic

# Settings of an earlier tokenizer_config.json that are about the model, not its vocabulary.
_KEPT_SETTINGS = ("model_max_length", "padding_side", "truncation_side", "processor_class")


def save(spec: Spec, path: str | os.PathLike[str], observer: Observer) -> None:
    if is_folder(path):
        _save_folder(spec, Path(path), observer)
    else:
        write_atomic(path, dump_tokenizer_json(spec))


def _save_folder(spec: Spec, folder: Path, observer: Observer) -> None:
    files = {"tokenizer.json": dump_tokenizer_json(spec), CONFIG: _config(spec, folder / CONFIG)}
    for name, template in spec.chat_templates.items():
        if not name.replace("-", "_").replace(".", "_").isidentifier():
            raise TokcliError(f"The chat template {name!r} cannot be a file name. Rename it.")
        file = TEMPLATE if name == "default" else f"{MORE_TEMPLATES}/{name}.jinja"
        files[file] = template.encode()

    with ExitStack() as temporary_files:
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            temporary_files.enter_context(AtomicFile(folder / name)).write(data)

    stale = [name for name in COMPANIONS if name not in files and (folder / name).exists()]
    if stale:
        observer.warning(
            f"{folder} still holds an earlier tokenizer's {', '.join(stale)}, which may apply "
            "to this one. Remove what does not belong."
        )
    if (folder / "config.json").exists():
        observer.warning(
            f"{folder} holds a config.json, so AutoTokenizer may swap in that model's pipeline. "
            f"Keep this one with PreTrainedTokenizerFast.from_pretrained({str(folder)!r})."
        )


def _config(spec: Spec, earlier: Path) -> bytes:
    roles = dict(spec.roles)
    if "eos" in roles:
        roles.setdefault("pad", roles["eos"])
    texts = token_texts(spec)
    config: dict[str, Any] = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "clean_up_tokenization_spaces": False,
        **{f"{role}_token": texts[roles[role]] for role in ROLES if role in roles},
    }
    try:
        settings = parse_json(earlier.read_bytes()).values
    except (FileNotFoundError, Malformed):
        settings = {}
    config |= {key: settings[key] for key in _KEPT_SETTINGS if key in settings}
    return (json.dumps(config, indent=2) + "\n").encode()
