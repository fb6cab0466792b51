"""What the table says of a class: how it builds a tokenizer around a vocabulary."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from typing import Any, Literal

from tokcli.engine import spec as s
from tokcli.engine.formats.classes.settings import Settings
from tokcli.engine.spec.value import Value

# "config" is for a class that has its vocabulary in its code, as ByT5's has.
Source = Literal["vocab.json", "vocab.txt", "SentencePiece", "config"]
Pieces = list[tuple[str, float]]

# These stand for steps that take their options from the folder.
CHARMAP = s.Precompiled(b"")
BERT_NORMALIZER, UNCASED_NORMALIZER = "bert", "bert, whatever do_lower_case says"


class If(Value):
    """Steps that depend on a setting. "charmap" is whether the vocabulary has a character map."""

    setting: str
    then: tuple[Any, ...]
    otherwise: tuple[Any, ...] = ()


class Recipe(Value, kw_only=True):
    """One of transformers' classes.

    Attributes:
        reads: The files that it takes a vocabulary from, if there is no tokenizer.json.
        model: A model with no tokens. With None, the class runs the pipeline that the file has.
        finds_unk: The unknown token is looked up by its text. Otherwise it is that of `model`.
        defaults: The settings, special tokens among them, that hold where the folder gives none.
        template: What goes around one text and around two, as in "cls A sep B:1 sep:1", where 1
            is a type ID. With None, `add_bos_token` and `add_eos_token` decide.
        template_rule: "yields" if those settings and a tokenizer.json's template come first,
            "needs_json" if the template is lost without that file, and "discards" if even that
            file's template is ignored.
        adds_again: Which special tokens it adds a second time, which overrides how they are listed.
        stripping_mask: The mask token takes the whitespace before it.
        arrange: Moves or adds to a SentencePiece model's pieces.
        in_python: For a class that is written in Python, makes its pipeline from the main file.
        extend: Gives the special tokens without a role, from those that the files name.
    """

    reads: Source = "SentencePiece"
    model: s.MergeBpe | s.Unigram | s.WordPiece | None = None
    finds_unk: bool = False
    normalizers: tuple[Any, ...] = ()
    pre_tokenizers: tuple[Any, ...] = ()
    decoders: tuple[Any, ...] = ()
    defaults: Mapping[str, object] = field(default_factory=dict)
    template: tuple[str, str] | Callable[[Settings], tuple[str, str]] | None = None
    template_rule: Literal["", "yields", "needs_json", "discards"] = ""
    adds_again: Literal["", "extra", "all"] = ""
    stripping_mask: bool = False
    arrange: Callable[[Pieces, Settings], Pieces] | None = None
    in_python: Callable[[bytes, Settings], s.Spec] | None = None
    extend: Callable[[list[s.AddedToken], Settings], list[s.AddedToken]] | None = None


def chosen_steps(steps: Sequence[Any], settings: Settings, charmap: bytes) -> Iterator[Any]:
    for step in steps:
        if isinstance(step, If):
            holds = bool(charmap) if step.setting == "charmap" else settings.flag(step.setting)
            yield from chosen_steps(step.then if holds else step.otherwise, settings, charmap)
        elif step in (BERT_NORMALIZER, UNCASED_NORMALIZER):
            lowercase = step == UNCASED_NORMALIZER or settings.flag("do_lower_case")
            strip_accents = settings.stated.get("strip_accents")
            yield s.BertNormalizer(
                pad_chinese=settings.flag("tokenize_chinese_chars"),
                strip_accents=lowercase if strip_accents is None else bool(strip_accents),
                lowercase=lowercase,
            )
        elif step != CHARMAP:
            yield step
        elif charmap:
            yield s.Precompiled(charmap)
