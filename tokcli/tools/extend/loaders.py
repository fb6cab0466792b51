"""Finds the loaders that will not use the new tokens as tokenizer.json says.

Some loaders take only the vocabulary from that file, and bring their own rules.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from tokcli.engine import spec as s
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.conversion.llama_cpp import is_byte_level_bpe, match_pre_tokenizer
from tokcli.engine.conversion.verify import try_encode
from tokcli.engine.errors import Message, Option
from tokcli.engine.formats import classes
from tokcli.engine.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokcli.engine.formats.model_folder.destination import json_or_empty
from tokcli.engine.formats.model_folder.piece_model import (
    is_like_xlm_roberta,
    is_sentencepiece_style,
)
from tokcli.engine.formats.model_folder.settings import GENERIC_CLASS
from tokcli.engine.formats.model_folder.writer import dump_json
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.filenames import CONFIG, MODEL_CONFIG
from tokcli.tools.extend.additions import ExtendedSpec
from tokcli.tools.extend.result import LoaderProblem

_LLAMA_CPP = "llama.cpp"
_PORTABLE = Message("{} adds a form that it does produce.", Option("portable", True))
_SAME_IDS = Message("{} adds a form that gets the same IDs there.", Option("portable", True))


def model_type_in(folder: str) -> str | None:
    """That of the config.json which `folder` already holds."""
    model_type = json_or_empty(Path(folder, MODEL_CONFIG)).get("model_type")
    return model_type if isinstance(model_type, str) else None


def loader_problems(
    old: Tokenizer, new: Tokenizer, extended: ExtendedSpec, model_type: str | None, learned: bool
) -> Iterator[LoaderProblem]:
    """`model_type` is that of the config.json beside the new tokenizer, if there is one.

    `learned` is whether any token came from a corpus, and so may turn up in any text.
    """
    added = [token for token in new.spec.added if token.id in extended.old_ids]
    if is_byte_level_bpe(new.spec):
        unmerged = _unmerged(new, extended.entries)
        yield from _auto_tokenizer(new, unmerged, model_type)
        yield from _byte_level(old, new, unmerged, added, learned)
    elif new.model == "wordpiece":
        yield from _wordpiece(new, added)
        if learned:
            yield _unrecognised("default")
    elif is_like_xlm_roberta(new.spec):
        reason = "Its converter leaves out the tokens that are added to a model like XLM-R."
        yield from _never_produced(new, added, reason)
    elif is_sentencepiece_style(new.spec):
        yield from _matched_differently(new, added)


def _unmerged(new: Tokenizer, entries: Collection[bytes]) -> tuple[int, ...]:
    """The IDs of the entries that only `ignore_merges` finds."""
    model = new.spec.model
    if not entries or not isinstance(model, s.MergeBpe):
        return ()
    by_merges = Tokenizer.from_spec(replace(new.spec, model=replace(model, ignore_merges=False)))
    encodings = ((try_encode(new, text), try_encode(by_merges, text)) for text in entries)
    return tuple(sorted({ids[0] for ids, merged in encodings if ids and ids != merged}))


def _auto_tokenizer(
    new: Tokenizer, unmerged: tuple[int, ...], model_type: str | None
) -> Iterator[LoaderProblem]:
    """Some models get their own class, whatever tokenizer_config.json names. Qwen's are such."""
    files = {
        CONFIG: dump_json({"tokenizer_class": GENERIC_CLASS}),
        MODEL_CONFIG: dump_json({"model_type": model_type or "qwen2"}),
    }
    loaded = classes.as_auto_tokenizer(files, new.spec) if unmerged else None
    if loaded and not getattr(loaded.model, "ignore_merges", False):
        yield LoaderProblem(
            "AutoTokenizer",
            "never_produced",
            unmerged,
            f"It builds a {model_type or 'qwen2 or qwen3_5'} model's own tokenizer class, "
            "which drops ignore_merges.",
            _PORTABLE,
            condition=None if model_type else "beside a Qwen config.json",
        )


def _byte_level(
    old: Tokenizer,
    new: Tokenizer,
    unmerged: tuple[int, ...],
    added: list[s.AddedToken],
    learned: bool,
) -> Iterator[LoaderProblem]:
    name = match_pre_tokenizer(old.spec).nearest if unmerged or learned else ""
    if unmerged and not PRE_TOKENIZERS[name].ignore_merges:
        reason = f"Its {name} pre-tokenizer drops ignore_merges."
        yield LoaderProblem(_LLAMA_CPP, "never_produced", unmerged, reason, _PORTABLE)
    yield from _matched_differently(new, added)
    if learned:
        yield _unrecognised(name)


def _wordpiece(new: Tokenizer, added: list[s.AddedToken]) -> Iterator[LoaderProblem]:
    """The converter makes each added word a piece, which is then sought in normalized text."""
    pipeline = build_pipeline((), new.spec.normalizers, new.spec.pre_tokenizers)
    words = (token for token in added if not token.special)
    splits = ((token, pipeline.pre_tokenize(token.text.encode(), False)) for token in words)
    found: list[s.AddedToken] = []
    lost: list[s.AddedToken] = []
    for token, split in splits:
        (found if [part[0] for part in split] == [token.text.encode()] else lost).append(token)
    reason = "It finds an added token only if that is one word, spelt as the normalizer leaves it."
    yield from _never_produced(new, lost, reason)
    yield from _matched_differently(new, found)


def _never_produced(
    new: Tokenizer, tokens: list[s.AddedToken], reason: str
) -> Iterator[LoaderProblem]:
    for is_word, ids in _ids_by_is_word(new, tokens).items():
        remedy = _PORTABLE if is_word else None
        yield LoaderProblem(_LLAMA_CPP, "never_produced", tuple(ids), reason, remedy)


def _matched_differently(new: Tokenizer, added: list[s.AddedToken]) -> Iterator[LoaderProblem]:
    # Whatever a token's flags, Metaspace marks the text after it by other rules than llama.cpp.
    steps = new.spec.pre_tokenizers
    marks_otherwise = any(isinstance(one, s.Metaspace) and one.prepend != "never" for one in steps)
    words = (token for token in added if not token.special)
    differing = [token for token in words if marks_otherwise or token.single_word or token.rstrip]
    by_is_word = _ids_by_is_word(new, differing)
    if differing and not marks_otherwise:  # then a phrase has a portable form too
        by_is_word = {True: [token.id for token in differing]}
    reason = "It has its own rules for spaces around an added token, and finds one inside words."
    for is_helped, ids in by_is_word.items():
        remedy = _SAME_IDS if is_helped else None
        yield LoaderProblem(_LLAMA_CPP, "matched_differently", tuple(ids), reason, remedy)


def _ids_by_is_word(new: Tokenizer, tokens: list[s.AddedToken]) -> dict[bool, list[int]]:
    """A word that the split leaves whole could be a piece of the model instead."""
    pipeline = build_pipeline((), new.spec.normalizers, new.spec.pre_tokenizers)
    groups: dict[bool, list[int]] = {}
    for token in tokens:
        is_whole = len(pipeline.pre_tokenize(token.text.encode(), False)) == 1
        groups.setdefault(token.single_word and is_whole, []).append(token.id)
    return groups


def _unrecognised(name: str) -> LoaderProblem:
    reason = "Its converter knows a tokenizer by the IDs of one text, which new tokens can change."
    remedy = f"If it stops, run it through `python -m tokcli.compat.llama_cpp --pre {name}`."
    return LoaderProblem(_LLAMA_CPP, "unrecognised", (), reason, remedy)
