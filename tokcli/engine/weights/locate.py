"""Finds a model's files, from a name for its weights or from the name of its tokenizer."""

from __future__ import annotations

import os
import re
from glob import escape, glob

from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.loading.hub_ref import is_address
from tokcli.engine.loading.model_folders import HubFolder, LocalFolder
from tokcli.engine.loading.resolve import hub_ref, is_offline, is_path
from tokcli.engine.observer import Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.filenames import MODEL_CONFIG
from tokcli.engine.weights.model import INDEX_FILE, SINGLE_FILE, ModelWeights
from tokcli.engine.weights.tensors import require_extra

_ADVICE = Message(
    "Name a safetensors file, a model folder or a hub ID, as in {}.",
    Option("weights", "distilbert/distilgpt2"),
)
_SHARD = re.compile(r"model(\.safetensors)?-\d+-of-\d+\.safetensors")
_FILE_ENDINGS = (".safetensors", ".json", ".bin", ".pt", ".pth", ".gguf")


def open_weights(ref: str, tensor: str | None, offline: bool, observer: Observer) -> ModelWeights:
    require_extra()
    path = os.path.expanduser(ref)
    if os.path.isdir(path):
        return ModelWeights(ref, LocalFolder(path), _main_file(path), tensor, path)
    if os.path.exists(path):
        folder, main = os.path.split(path)
        is_shard = bool(_SHARD.fullmatch(main))
        is_usual = is_shard or main in (SINGLE_FILE, INDEX_FILE)
        is_model = is_usual and os.path.isfile(os.path.join(folder, MODEL_CONFIG))
        files = LocalFolder(folder, is_whole=is_model)
        if is_shard and files.file(INDEX_FILE):
            main = INDEX_FILE  # one shard stands for them all
        return ModelWeights(ref, files, main, tensor, (folder or ".") if is_usual else None)
    if is_path(ref, _FILE_ENDINGS) and not is_address(ref):
        raise OptionError("There are no weights at {}. {}", repr(ref), _ADVICE)
    return _from_hub(ref, tensor, offline, observer)


def weights_of(tokenizer: Tokenizer) -> str:
    """The model that a tokenizer came with: the folder of its file, or its name on the hub."""
    name = tokenizer.name
    path = os.path.expanduser(name)
    if os.path.exists(path):
        folder = path if os.path.isdir(path) else os.path.dirname(path) or "."
        if glob(os.path.join(escape(folder), "*.safetensors")):
            return folder
    # One that was trained in this process was read from no format, and its name is no hub ID.
    elif name != "builtin" and not registry.encoding_for(name) and tokenizer.spec.format:
        return name
    raise OptionError("{} is a tokenizer alone, and vectors belong to a model.\n{}", name, _ADVICE)


def _main_file(folder: str) -> str:
    entries = os.listdir(folder)
    files = [name for name in entries if name.endswith(".safetensors")]
    if main := next((name for name in (SINGLE_FILE, INDEX_FILE) if name in entries), None):
        return main
    if len(files) == 1:
        return files[0]
    if files:
        raise TokcliError(
            f"{folder} holds several safetensors files and no {INDEX_FILE}. Name one."
        )
    raise OptionError(
        "{} holds no safetensors file, the one format that is read.\n{}", folder, _ADVICE
    )


def _from_hub(ref: str, tensor: str | None, offline: bool, observer: Observer) -> ModelWeights:
    from tokcli.engine.loading.hub import Repository  # huggingface_hub is slow to import

    remote = Repository(ref, hub_ref(ref), is_offline(offline))
    repository = str(remote.ref)
    folder = HubFolder(remote, observer)
    main = next((name for name in (SINGLE_FILE, INDEX_FILE) if folder.file(name)), None)
    if main is None:
        if remote.offline:
            raise TokcliError(
                f"The safetensors weights of {repository} are not cached, and {remote.obstacle}. "
                f"{remote.advice}"
            )
        raise OptionError("The safetensors weights of {} do not exist.\n{}", repository, _ADVICE)
    return ModelWeights(ref, folder, main, tensor, f"hf:{repository}")
