"""Gives reserved tokens new names. Their IDs stay, and so do their rows in a model."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

from tokcli.engine import spec as s
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.formats.model_folder.source import renamed_in_text
from tokcli.engine.formats.tokenizer_json.writer import token_texts
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.extend.additions import check_named
from tokcli.tools.extend.result import Renamed

# Reserved entries of the model itself, such as BERT's `[unused0]`. `<0x41>` is a byte.
_PLACEHOLDER = re.compile(r"<(?!0x..>)\S+>|\[\S+\]|madeupword\d+")


def read_renames(arguments: Sequence[str], tokenizer: Tokenizer) -> tuple[Renamed, ...]:
    """Each argument is OLD=NEW, where either side may hold an equals sign of its own."""
    if not arguments:
        return ()
    spec = tokenizer.spec
    ids = {text: id for id, text in token_texts(spec).items()}
    ids |= {token.text: token.id for token in spec.added}
    in_merges = {id for merge in tokenizer.engine.merges() for id in merge}
    renames: dict[str, Renamed] = {}
    new_names: set[str] = set()
    for argument in dict.fromkeys(arguments):
        option = Option("rename", argument)
        old, new = _split(argument, ids)
        check_named([new])
        is_reserved = tokenizer.vocabulary.is_added(ids[old]) or _PLACEHOLDER.fullmatch(old)
        if not is_reserved or ids[old] in in_merges:
            raise OptionError(
                "{}: {} is an ordinary token, which text needs. Rename a special or reserved one.",
                option,
                repr(old),
            )
        if old in renames or new in new_names:
            raise OptionError("{} repeats a name that another {} has.", option, Option("rename"))
        renames[old] = Renamed(ids[old], old, new)
        new_names.add(new)
    for one in renames.values():
        is_taken = one.new in ids or tokenizer.token_to_id(one.new) is not None
        if is_taken and one.new not in renames:
            raise OptionError(
                "{}: {} is a token already. Choose another name.",
                Option("rename", f"{one.old}={one.new}"),
                repr(one.new),
            )
    return tuple(renames.values())


def _split(argument: str, tokens: Container[str]) -> tuple[str, str]:
    splits = [(argument[:at], argument[at + 1 :]) for at, one in enumerate(argument) if one == "="]
    if not splits:
        example = Option("rename", metavar="'[unused0]=[QUERY]'")
        raise OptionError("{} is not OLD=NEW, as in {}.", Option("rename", argument), example)
    for old, new in reversed(splits):
        if old in tokens:
            return old, new
    raise OptionError("{}: {} is no token.", Option("rename", argument), repr(splits[0][0]))


def with_new_names(spec: s.Spec, renames: Sequence[Renamed]) -> s.Spec:
    """An entry of the model becomes a special token, so that text can spell it."""
    names = {one.old: one.new for one in renames}
    added = [replace(token, text=names.get(token.text, token.text)) for token in spec.added]
    listed = {token.id for token in added}
    added += [s.AddedToken(one.id, one.new) for one in renames if one.id not in listed]
    tokens: Any = tuple(names.get(t, t) if isinstance(t, str) else t for t in spec.model.tokens)
    return replace(
        spec,
        added=tuple(sorted(added, key=lambda token: token.id)),
        model=replace(spec.model, tokens=tokens),
        chat_templates={
            name: renamed_in_text(template, names) for name, template in spec.chat_templates.items()
        },
    )
