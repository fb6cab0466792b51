"""Sorts a model's other files into those that a resized copy carries over, and the stale ones."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tokcli.engine.util.filenames import GENERATION_CONFIG, MODEL_CONFIG, TOKENIZER_FILES
from tokcli.engine.weights.model import ModelWeights

MODULES = "modules.json"  # sentence-transformers' list of a model's stages, each in a subfolder
SENTENCE_CONFIG = "config_sentence_transformers.json"
# What is asked for by name where the files cannot be listed.
_USUAL_FILES = (
    *(MODULES, "sentence_bert_config.json", SENTENCE_CONFIG),
    *("preprocessor_config.json", "processor_config.json", "video_preprocessor_config.json"),
    *("chat_template.json", "normalizer.json", "README.md", "LICENSE", "LICENSE.txt"),
    *("LICENSE.md", "NOTICE", "USE_POLICY.md"),
)
_MODULE_FILES = ("config.json", "model.safetensors", "pytorch_model.bin")
# chat_template.json is a processor's, and names no ID.
_VOCABULARIES = set(TOKENIZER_FILES) - {"chat_template.json"}
_VOCABULARY = re.compile(
    r".*\.(tiktoken|spm|vocab)|(tokenizer|sentencepiece|spiece|spm).*\.model(\.v\w+)?"
    r"|unigram\.json|dict(\.\w+)?\.txt|bpe\.codes"
)
# A whole model in another form, or an optimizer's state for one.
_WHOLE_MODEL = re.compile(
    r"(pytorch_|tf_|flax_|rust_|openvino_)?model([-._].*)?\.(bin|h5|msgpack|ot|pth?|safetensors)"
    r"(\.index(\.\w+)?\.json)?|openvino_.*\.(xml|bin)|(consolidated|optimizer)\..*"
    r"|.*\.(onnx|onnx_data|onnx\.data|gguf|ggml|tflite|mlmodel|nemo|llamafile)"
)
_TENSOR_ENDINGS = (".bin", ".pt", ".pth", ".ckpt", ".h5", ".npz", ".pb", ".safetensors")
_EXPORT_FOLDERS = ("onnx", "openvino", "coreml", "original")


@dataclass(frozen=True)
class OtherFiles:
    """Names are relative to the model's folder, and that of a subfolder ends in a slash.

    Attributes:
        carried: The path of each file to copy, by its name.
        stale: What holds the old vocabulary or the old weights.
        unreachable: What the model may have, but could not be fetched.
        broken: What is listed, but is not there.
    """

    carried: Mapping[str, str]
    stale: tuple[str, ...]
    unreachable: tuple[str, ...]
    broken: tuple[str, ...]
    is_listed: bool


def other_files(weights: ModelWeights, written: Collection[str]) -> OtherFiles:
    """Every file but those `written` anew. A stale file is never downloaded."""
    modules = _module_folders(weights)
    sizes = weights.folder.sizes()
    names = [*_usual_files(weights, modules)] if sizes is None else sorted(sizes)
    names = [name for name in names if name not in written]
    rows, width = weights.embeddings.shape

    stale: dict[str, str] = {}  # by the file's name: itself, or its folder
    for name in names:
        path = PurePosixPath(name)
        if any(map(path.is_relative_to, modules)):
            continue
        # A smaller file, such as an adapter or a second head, cannot hold the embeddings.
        is_large = path.suffix in _TENSOR_ENDINGS and (sizes or {}).get(name, 0) >= rows * width
        is_vocabulary = path.name in _VOCABULARIES or _VOCABULARY.fullmatch(path.name)
        is_export = path.parts[0] in _EXPORT_FOLDERS
        if is_large or is_vocabulary or is_export or _WHOLE_MODEL.fullmatch(path.name):
            stale[name] = name if len(path.parts) == 1 else f"{path.parent}/"
    folders = {one for one in stale.values() if one.endswith("/")}
    inside = tuple(folders)
    outermost = {one for one in stale.values() if not one[:-1].startswith(inside)}

    wanted = [name for name in names if name not in stale and not name.startswith(inside)]
    carried = {name: found for name in wanted if (found := weights.file(name))}
    missing = [name for name in wanted if name not in carried]
    unreachable = tuple(filter(weights.folder.is_unknown, missing))
    broken = tuple(name for name in missing if name in (sizes or ()) and name not in unreachable)
    return OtherFiles(carried, tuple(sorted(outermost)), unreachable, broken, sizes is not None)


def _usual_files(weights: ModelWeights, modules: list[str]) -> Iterator[str]:
    for folder in modules:
        yield from (f"{folder}/{name}" for name in _MODULE_FILES)
    yield from (*_USUAL_FILES, MODEL_CONFIG, GENERATION_CONFIG)
    classes = weights.config.get("auto_map")  # the model's own code, as "module.Class"
    for name in classes.values() if isinstance(classes, dict) else ():
        if isinstance(name, str) and (match := re.fullmatch(r"(\w+)\.\w+", name)):
            yield f"{match[1]}.py"


def _module_folders(weights: ModelWeights) -> list[str]:
    """The subfolders that modules.json names. One that leads out of the folder is none."""
    listed = None
    if path := weights.file(MODULES):
        with suppress(ValueError, RecursionError):  # it is copied as it is, even so
            listed = json.loads(Path(path).read_bytes())
    modules = listed if isinstance(listed, list) else []
    paths = [module.get("path") for module in modules if isinstance(module, dict)]
    is_subfolder = re.compile(r"\w[\w.-]*(/\w[\w.-]*)*").fullmatch
    return [path for path in paths if isinstance(path, str) and is_subfolder(path)]
