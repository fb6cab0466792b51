"""What a tokenizer is: its steps, sizes, scripts and faults, and the entries of its vocabulary."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tokcli.engine import names
from tokcli.engine import spec as s
from tokcli.engine.errors import TokcliError
from tokcli.engine.patterns import PATTERNS, pattern_name
from tokcli.engine.resolve import encoding_path, repository_path
from tokcli.engine.scripts import script_of
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.tools.faults import Fault, find_faults
from tokcli.engine.tools.steps import describe_model, describe_step

DTYPE_BITS = {"float32": 32, "float16": 16, "bfloat16": 16, "float8": 8, "int8": 8, "int4": 4}


@dataclass(frozen=True)
class Entry:
    id: int
    text: str
    piece: str
    kind: str


@dataclass(frozen=True)
class Merge:
    rank: int
    left: str
    right: str
    id: int
    text: str


@dataclass(frozen=True)
class Name:
    name: str
    source: str
    cached: bool


@dataclass(frozen=True)
class EmbeddingTable:
    rows: int
    dim: int
    dtype: str
    parameters: int
    bytes: int


@dataclass(frozen=True)
class Description:
    name: str
    format: str
    fingerprint: str
    model: str
    algorithm: str
    vocab_size: int
    base_size: int
    added_size: int
    max_id: int
    pipeline: dict[str, list[str]]
    patterns: list[str]
    special_tokens: dict[str, int]
    roles: dict[str, int]
    chat_templates: list[str]
    scripts: dict[str, int]  # how many tokens have their first letter in each
    faults: list[Fault]
    embedding: EmbeddingTable | None


def describe(tokenizer: Tokenizer, dim: int | None = None, dtype: str = "float16") -> Description:
    spec = tokenizer.spec
    added = len({token.id for token in spec.added})
    around = [
        *map(tokenizer.vocabulary.text, tokenizer.prefix_ids),
        "…",
        *map(tokenizer.vocabulary.text, tokenizer.suffix_ids),
    ]
    ranks = isinstance(spec.model, s.RankBpe)
    return Description(
        name=tokenizer.name,
        format=spec.format,
        fingerprint=tokenizer.fingerprint,
        model=tokenizer.model,
        algorithm=describe_model(spec.model),
        vocab_size=tokenizer.vocab_size,
        base_size=tokenizer.vocab_size - added,
        added_size=added,
        max_id=tokenizer.max_id,
        pipeline={
            "normalize": list(map(describe_step, spec.normalizers)),
            "split": list(map(describe_step, spec.splitters)),
            "add_special": [" ".join(around)] if len(around) > 1 else [],
            "decode": list(map(describe_step, spec.decoders))
            or ["join the bytes" if ranks else "join with spaces"],
        },
        patterns=list(_patterns(spec)),
        special_tokens=dict(tokenizer.special_tokens),
        roles=dict(tokenizer.roles),
        chat_templates=list(spec.chat_templates),
        scripts=_scripts(tokenizer),
        faults=find_faults(tokenizer),
        embedding=None if dim is None else _embedding(tokenizer.max_id + 1, dim, dtype),
    )


def _embedding(rows: int, dim: int, dtype: str) -> EmbeddingTable:
    """A table has a row for each ID up to the highest, used or not."""
    return EmbeddingTable(rows, dim, dtype, rows * dim, -(-rows * dim * DTYPE_BITS[dtype] // 8))


def _patterns(spec: s.Spec) -> Iterator[str]:
    for step in spec.splitters:
        if isinstance(step, s.ByteLevel) and step.use_regex:
            yield PATTERNS["gpt2"]
        elif isinstance(step, s.Split) and step.pattern.dialect != "literal":
            yield PATTERNS.get(pattern_name(step.pattern) or "", step.pattern.text)


def _scripts(tokenizer: Tokenizer) -> dict[str, int]:
    added = {token.id for token in tokenizer.spec.added}
    vocabulary = tokenizer.vocabulary
    ordinary = (id for id in vocabulary if id not in added)
    texts = (vocabulary.bytes(id) for id in ordinary)
    letters = Counter(next(filter(str.isalpha, text.decode(errors="ignore")), "") for text in texts)
    del letters[""]
    counts: Counter[str] = Counter()
    for character, count in letters.items():
        counts[script_of(character)] += count
    return dict(counts.most_common())


def entries(tokenizer: Tokenizer, ids: Iterable[int] | None = None) -> list[Entry]:
    """The whole vocabulary, or the given IDs."""
    vocabulary = tokenizer.vocabulary
    known = list(vocabulary)
    wanted = known if ids is None else list(ids)
    if unknown := sorted(set(wanted).difference(known)):
        raise TokcliError(
            f"{unknown[0]} is not an ID of {tokenizer.name}, which has {len(known):,} "
            f"from {known[0]} to {known[-1]}."
        )
    return [
        Entry(id, vocabulary.text(id), vocabulary.piece(id), vocabulary.kind(id)) for id in wanted
    ]


def search(tokenizer: Tokenizer, text: str) -> list[Entry]:
    """The entries whose text holds `text`, in any case unless it has a capital.

    A spelling such as `Ġfox` finds the entries that start so.
    """
    vocabulary = tokenizer.vocabulary
    fold = str.lower if text == text.lower() else str
    found = {id for id in vocabulary if text in fold(vocabulary.text(id))}
    if text.startswith(("Ġ", "Ċ", s.SPACE_MARK, "<0x")):
        found.update(id for id in vocabulary if vocabulary.piece(id).startswith(text))
    return entries(tokenizer, sorted(found))


def merges(tokenizer: Tokenizer) -> list[Merge]:
    if tokenizer.model != "bpe":
        raise TokcliError(
            f"{tokenizer.name} is a {tokenizer.model} model, which has no merges. Try --list vocab."
        )
    text = tokenizer.vocabulary.text
    return [
        Merge(rank, text(left), text(right), id, text(id))
        for rank, (left, right, id) in enumerate(tokenizer.engine.merges())
    ]


def known_names() -> list[Name]:
    from tokcli.engine.download import tiktoken_path

    def has(encoding: str) -> bool:
        paths = encoding_path(encoding), tiktoken_path(names.ENCODINGS[encoding])
        return any(map(os.path.exists, paths))

    return [
        Name("builtin", "tokcli", True),
        *(Name(name, name, has(name)) for name in names.ENCODINGS),
        *(Name(name, encoding, has(encoding)) for name, encoding in names.MODELS.items()),
        *(
            Name(name, f"hf:{repository}", os.path.isdir(repository_path(repository)))
            for name, repository in names.REPOSITORIES.items()
        ),
    ]
