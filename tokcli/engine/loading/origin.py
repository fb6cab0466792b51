"""Reads the settings that a saved folder inherits from the one that its tokenizer came from."""

from __future__ import annotations

import os
from dataclasses import replace

from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.json_fields import parse_json
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.model_folder.source import Source
from tokcli.engine.formats.tokenizer_json.writer import token_texts
from tokcli.engine.loading.local import Origin, from_path, read_file
from tokcli.engine.loading.model_folders import HubFolder, LocalFolder
from tokcli.engine.loading.resolve import hub_ref
from tokcli.engine.observer import Observer
from tokcli.engine.spec import Spec
from tokcli.engine.util.filenames import (
    COMPANIONS_AND_MODEL_CONFIG,
    GENERATION_CONFIG,
    TOKENIZER_FILES,
)


def read_source(name: str, spec: Spec, origin: Origin | None, observer: Observer) -> Source:
    """A single file inherits from its folder only if it has a usual name, like vocab.txt."""
    if origin is None:
        return Source(name=name, spec=spec if spec.format else None)
    folder, main = os.path.split(origin.path)
    files = dict(origin.companions)
    if spec.format == "tokenizer.json" and os.path.isfile(origin.path):
        files["tokenizer.json"] = read_file(origin.path)
    if not (origin.is_folder or main in TOKENIZER_FILES):
        return Source(name=name, spec=spec, files=files)

    beside = LocalFolder(folder)
    for file in (*COMPANIONS_AND_MODEL_CONFIG, GENERATION_CONFIG):
        if file not in files and (path := beside.file(file)):
            files |= _if_readable(file, path, observer)
    if not origin.is_folder:
        spec = _as_its_folder_has_it(spec, folder)
    if origin.is_remote and GENERATION_CONFIG not in files and "eos" in spec.roles:
        files |= _generation_config(name, origin.offline, observer)
    return Source(name=name, spec=spec, files=files, folder=os.path.realpath(folder))


def _if_readable(file: str, path: str, observer: Observer) -> dict[str, bytes]:
    """The tokenizer loads without this file, so a damaged one does not stop it being saved."""
    try:
        data = read_file(path)
        if file.endswith(".json"):
            parse_json(data)
    except (TokcliError, Malformed):
        observer.warning(f"{path} is damaged or unreadable, so its settings are not carried over.")
        return {}
    return {file: data}


def _as_its_folder_has_it(spec: Spec, folder: str) -> Spec:
    """A file that is loaded alone has no chat template, and its roles are guesses."""
    try:
        whole = from_path(folder, folder, None, None).read()
    except TokcliError:
        return spec
    ours, theirs = token_texts(spec), token_texts(whole)
    roles = {role: id for role, id in whole.roles.items() if ours.get(id) == theirs.get(id)}
    templates = whole.chat_templates or spec.chat_templates
    return replace(spec, roles=roles or spec.roles, chat_templates=templates)


def _generation_config(name: str, offline: bool, observer: Observer) -> dict[str, bytes]:
    """Loading has no use for this file, so it is fetched only now."""
    from tokcli.engine.loading.hub import Repository  # huggingface_hub is slow to import

    remote = Repository(name, hub_ref(name), offline=True)
    if remote.is_unknown(GENERATION_CONFIG) and not offline:
        remote = Repository(name, hub_ref(name), offline=False, is_cached=True)
    folder = HubFolder(remote, observer)
    try:
        if path := folder.file(GENERATION_CONFIG):
            return _if_readable(GENERATION_CONFIG, path, observer)
        obstacle = remote.obstacle if folder.is_unknown(GENERATION_CONFIG) else None
    except TokcliError:  # the repository is gone or closed, and its tokenizer is cached
        obstacle = "the hub refuses it"
    if obstacle:
        observer.notice(f"Any {GENERATION_CONFIG} of {name} is left out, since {obstacle}.")
    return {}
