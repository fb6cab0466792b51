"""Which tokens two vocabularies share, and whether under the same IDs."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain, combinations, islice
from typing import Any

from tokcli.engine import spec as steps
from tokcli.engine.tokenizer import Tokenizer

_MAX_EXAMPLES = 12


@dataclass(frozen=True)
class Overlap:
    """What two vocabularies have in common. Tokens are matched by the text that they stand for.

    Attributes:
        shared: How many tokens both have.
        same_ids: How many of those have the same ID in both.
        only_first, only_second: How many tokens one of them has alone.
        first_examples, second_examples: A few of those.
        moved_examples: A few shared tokens whose IDs differ, each with both IDs.
    """

    first: Tokenizer
    second: Tokenizer
    shared: int
    same_ids: int
    only_first: int
    only_second: int
    first_examples: tuple[bytes, ...]
    second_examples: tuple[bytes, ...]
    moved_examples: tuple[tuple[bytes, int, int], ...]

    def to_dict(self) -> dict[str, Any]:
        names = {"first": self.first.name, "second": self.second.name}
        counts = ("shared", "same_ids", "only_first", "only_second")
        return names | {name: getattr(self, name) for name in counts}


def overlaps(tokenizers: list[Tokenizer]) -> tuple[Overlap, ...]:
    """One for each pair."""
    tables = [(tokenizer, _ids_by_text(tokenizer)) for tokenizer in tokenizers]
    found = []
    for (first, ours), (second, theirs) in combinations(tables, 2):
        shared = [key for key in ours if key in theirs]
        moved = [(key[0], ours[key], theirs[key]) for key in shared if ours[key] != theirs[key]]
        only_first = [key[0] for key in ours if key not in theirs]
        only_second = [key[0] for key in theirs if key not in ours]
        found.append(
            Overlap(
                first,
                second,
                len(shared),
                len(shared) - len(moved),
                len(only_first),
                len(only_second),
                _examples(only_first),
                _examples(only_second),
                tuple(moved[:_MAX_EXAMPLES]),
            )
        )
    return tuple(found)


def _examples(tokens: list[bytes]) -> tuple[bytes, ...]:
    """Words come first, as they say more than the bytes and placeholders of the lowest IDs."""
    words = (token for token in tokens if len(token) > 2 and token.strip().isalpha())
    candidates = chain(islice(words, _MAX_EXAMPLES), tokens[:_MAX_EXAMPLES])
    return tuple(dict.fromkeys(candidates))[:_MAX_EXAMPLES]


def _ids_by_text(tokenizer: Tokenizer) -> dict[tuple[bytes, int], int]:
    """IDs by the text that they stand for, so that `Ġthe`, `▁the` and BERT's `the` are one token.

    The number in a key tells apart tokens of the same text, such as `A` and its fallback `<0x41>`.
    """
    vocabulary, model = tokenizer.vocabulary, tokenizer.spec.model
    prefix = model.continuing_prefix.encode() if isinstance(model, steps.WordPiece) else b""
    ids: dict[tuple[bytes, int], int] = {}
    kinds = {id: vocabulary.kind(id) for id in vocabulary}
    for id in sorted(kinds, key=lambda id: kinds[id] == "byte" and not vocabulary.is_byte_level):
        data, duplicate = vocabulary.bytes(id), 0
        if prefix and kinds[id] == "normal":
            data = data.removeprefix(prefix) if data.startswith(prefix) else b" " + data
        while (data, duplicate) in ids:
            duplicate += 1
        ids[data, duplicate] = id
    return ids
