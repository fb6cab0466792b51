"""Which tokens two vocabularies share, and whether under the same IDs."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import chain, combinations, islice

from tokcli.engine import spec as steps
from tokcli.engine.tokenizer import Tokenizer

_EXAMPLES = 12


@dataclass(frozen=True)
class Overlap:
    first: Tokenizer
    second: Tokenizer
    shared: int
    same_ids: int
    only_first: int
    only_second: int
    first_examples: list[bytes]
    second_examples: list[bytes]
    moved_examples: list[tuple[bytes, int, int]]


def overlaps(tokenizers: list[Tokenizer]) -> list[Overlap]:
    tables = [(tokenizer, _meanings(tokenizer)) for tokenizer in tokenizers]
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
                moved[:_EXAMPLES],
            )
        )
    return found


def _examples(tokens: list[bytes]) -> list[bytes]:
    """Words say more than the bytes and placeholders that vocabularies start with."""
    words = (token for token in tokens if len(token) > 2 and token.strip().isalpha())
    return list(dict.fromkeys(chain(islice(words, _EXAMPLES), tokens[:_EXAMPLES])))[:_EXAMPLES]


def _meanings(tokenizer: Tokenizer) -> dict[tuple[bytes, int], int]:
    """IDs by the text that they stand for, so that `Ġthe`, `▁the` and BERT's `the` are one token.

    The number tells apart tokens of one text, such as `A` and its fallback `<0x41>`.
    """
    vocabulary, model = tokenizer.vocabulary, tokenizer.spec.model
    prefix = model.continuing_prefix.encode() if isinstance(model, steps.WordPiece) else b""
    meanings: dict[tuple[bytes, int], int] = {}
    kinds = {id: vocabulary.kind(id) for id in vocabulary}
    for id in sorted(kinds, key=lambda id: kinds[id] == "byte" and not vocabulary.is_byte_level):
        data, twin = vocabulary.bytes(id), 0
        if prefix and kinds[id] == "normal":
            data = data.removeprefix(prefix) if data.startswith(prefix) else b" " + data
        while (data, twin) in meanings:
            twin += 1
        meanings[data, twin] = id
    return meanings
