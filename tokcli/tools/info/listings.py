"""A tokenizer's entries and merges one by one, and the names that `load` knows."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass

from tokcli.engine import spec as s
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.loading.openai import tiktoken_path
from tokcli.engine.loading.resolve import encoding_path, repository_path
from tokcli.engine.tokenizer import Tokenizer


@dataclass(frozen=True)
class Entry:
    """A token: its decoded `text`, its spelling in the vocabulary, and a kind such as "normal"."""

    id: int
    text: str
    piece: str
    kind: str


@dataclass(frozen=True)
class Merge:
    """A BPE merge of `left` and `right` into the token `id`. Lower ranks apply first."""

    rank: int
    left: str
    right: str
    id: int
    text: str


@dataclass(frozen=True)
class Name:
    """A name that `load` knows, where it comes from, and whether it loads with no network."""

    name: str
    source: str
    cached: bool


def entries(tokenizer: Tokenizer, ids: Iterable[int] | None = None) -> tuple[Entry, ...]:
    """The whole vocabulary, or the given IDs."""
    vocabulary = tokenizer.vocabulary
    known = list(vocabulary)
    wanted = known if ids is None else list(ids)
    if unknown := sorted(set(wanted).difference(known)):
        raise TokcliError(
            f"{unknown[0]} is not an ID of {tokenizer.name}, which has {len(known):,} "
            f"from {known[0]} to {known[-1]}."
        )
    return tuple(
        Entry(id, vocabulary.text(id), vocabulary.piece(id), vocabulary.kind(id)) for id in wanted
    )


def search(tokenizer: Tokenizer, text: str) -> tuple[Entry, ...]:
    """The entries whose text holds `text`, in any case unless it has a capital.

    A spelling such as `Ġfox` also finds the entries whose piece starts with it.
    """
    vocabulary = tokenizer.vocabulary
    fold = str.lower if text == text.lower() else str
    found = {id for id in vocabulary if text in fold(vocabulary.text(id))}
    if text.startswith(("Ġ", "Ċ", s.SPACE_MARK, "<0x")):
        found.update(id for id in vocabulary if vocabulary.piece(id).startswith(text))
    return entries(tokenizer, sorted(found))


def merges(tokenizer: Tokenizer) -> tuple[Merge, ...]:
    if tokenizer.model != "bpe":
        raise OptionError(
            "{} is a {} model, which has no merges. Try {}.",
            tokenizer.name,
            tokenizer.model,
            Option("list", "vocab"),
        )
    text = tokenizer.vocabulary.text
    return tuple(
        Merge(rank, text(left), text(right), id, text(id))
        for rank, (left, right, id) in enumerate(tokenizer.engine.merges())
    )


def known_names() -> tuple[Name, ...]:
    def is_cached(encoding: str) -> bool:
        paths = encoding_path(encoding), tiktoken_path(registry.ENCODINGS[encoding])
        return any(map(os.path.exists, paths))

    return (
        Name("builtin", "tokcli", True),
        *(Name(name, name, is_cached(name)) for name in registry.ENCODINGS),
        *(Name(name, encoding, is_cached(encoding)) for name, encoding in registry.MODELS.items()),
        *(
            Name(name, f"hf:{repository}", os.path.isdir(repository_path(repository)))
            for name, repository in registry.REPOSITORIES.items()
        ),
    )
