"""Reads a folder's main file by its class, or refuses the class by name."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.formats import hf_folder, vocab_files
from tokcli.engine.formats.classes.build import build, build_python_class
from tokcli.engine.formats.classes.choice import Choice, choose, full_name
from tokcli.engine.formats.classes.evidence import has_same_ids
from tokcli.engine.formats.classes.recipe import Recipe, Source
from tokcli.engine.formats.classes.settings import Settings
from tokcli.engine.formats.classes.table import GENERIC, NEEDS_JSON, RECIPES, UNMATCHED
from tokcli.engine.formats.classes.with_json import check_tokenizer_json, with_named_tokens
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.util.filenames import CONFIG, MERGES, MODEL_CONFIG, PIECE_MODEL


def refusal(files: Mapping[str, bytes], source: Source | None = None) -> Malformed | None:
    """The error for a folder with no tokenizer.json, if its class cannot be matched."""
    choice = choose(files)
    if not choice.name or (choice.name in RECIPES and choice.name not in NEEDS_JSON):
        return None
    if not choice.declared and source not in (None, (UNMATCHED | NEEDS_JSON).get(choice.name)):
        return None  # config.json is of a model that reads other files
    if choice.name in NEEDS_JSON:
        return Malformed(
            f"tokcli can match its class, {full_name(choice.name)}, only with a tokenizer.json.\n"
            "Fetch that file from the model's repository."
        )
    advice = "Use transformers for this model"
    if source == "SentencePiece":
        advice += ", or give the .model file itself for SentencePiece's own IDs"
    elif choice.name not in UNMATCHED:
        advice += ", or add its tokenizer.json"
    return Malformed(f"{_problem(choice)}.\n{advice}.")


def _problem(choice: Choice) -> str:
    problem = "is not one that tokcli knows"
    if choice.name in UNMATCHED or choice.has_own_code:
        problem = "splits text with code that tokcli cannot run"
    return f"its class, {full_name(choice.name)}, {problem}"


def needs_no_vocabulary(files: Mapping[str, bytes]) -> bool:
    """Whether the folder's class has its vocabulary in its code."""
    recipe = RECIPES.get(choose(files).name)
    return recipe is not None and recipe.reads == "config"


def read_folder(
    source: Source | None,
    name: str,
    data: bytes,
    files: Mapping[str, bytes],
    read_plainly: Callable[[], s.Spec],
) -> s.Spec:
    """Reads a folder whose main file `name` holds `data`. `read_plainly` applies no class."""
    if source is None:
        spec = read_plainly()
        return check_tokenizer_json(spec, files) if spec.format == "tokenizer.json" else spec
    spec = _read_by_class(source, name, data, files, read_plainly)
    try:
        hf_folder.companion(files, MODEL_CONFIG)
    except Malformed:
        warning = f"its {MODEL_CONFIG} is damaged, so any class that it names is not applied."
        return replace(spec, warnings=(*spec.warnings, warning))
    return spec


def _read_by_class(
    source: Source,
    name: str,
    data: bytes,
    files: Mapping[str, bytes],
    read_plainly: Callable[[], s.Spec],
) -> s.Spec:
    choice = choose(files)
    if error := refusal(files, source):
        if choice.name not in RECIPES and choice.name not in UNMATCHED:
            # Such a class, like Baichuan's, often does no more than run the file.
            with suppress(Malformed):
                warning = f"{_problem(choice)}, so the file is read without it. Its IDs may differ."
                return replace(read_plainly(), warnings=(warning,))
        raise error
    recipe = _recipe(choice, source, name, files)
    if recipe is None:
        return _without_class(read_plainly(), files, choice)

    settings = Settings(files, recipe.defaults)
    if recipe.in_python:
        spec = build_python_class(recipe, data, settings)
    else:
        spec = build(recipe, _read_vocabulary(source, data, files), settings)
    with suppress(Malformed):
        plain = read_plainly()
        if has_same_ids(plain, spec):  # then its fingerprint, which users store, stays
            kept = (role for role in plain.roles if not settings.denies(role))
            roles = {role: spec.roles.get(role, plain.roles[role]) for role in kept}
            return replace(plain, decoders=spec.decoders, roles=roles, notices=())
    return replace(spec, chat_templates=hf_folder.chat_templates(files))


def _recipe(choice: Choice, source: Source, name: str, files: Mapping[str, bytes]) -> Recipe | None:
    """The recipe of the chosen class, or else of the declared one, that reads the file `name`."""
    names = [choice.name, choice.declared]
    if name != PIECE_MODEL:  # which is all that the generic class looks for
        names = [one for one in names if one != GENERIC]
    if not choice.declared and "add_bos_token" in hf_folder.companion(files, CONFIG):
        names.append("GPT2")  # the one class for vocab.json that had this setting
    lacks_merges = source == "vocab.json" and MERGES not in files
    for recipe in filter(None, map(RECIPES.get, names)):
        if recipe.reads == source and (recipe.in_python or not lacks_merges):
            return recipe
    return None


def _read_vocabulary(source: Source, data: bytes, files: Mapping[str, bytes]) -> s.Spec:
    if source == "SentencePiece":
        from tokcli.engine.formats.sentencepiece.reader import read_sentencepiece

        return read_sentencepiece(data)
    if source == "vocab.json":
        return vocab_files.read_bare_bpe(data, files[MERGES])
    return vocab_files.read_bare_wordpiece(data)


def _without_class(spec: s.Spec, files: Mapping[str, bytes], choice: Choice) -> s.Spec:
    """For files that AutoTokenizer cannot load, since their folder names no class for them."""
    spec = with_named_tokens(spec, files)
    if choice.name in ("", GENERIC):
        return spec
    warning = f"its class, {full_name(choice.name)}, does not read a {spec.format}, and is ignored."
    return replace(spec, warnings=(warning,))
