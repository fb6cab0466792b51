"""Vocabularies and merge lists, which several formats write alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tokcli.engine.formats.json_fields import check_strings, short_repr
from tokcli.engine.formats.limits import MAX_TOKENS, Malformed, check_id
from tokcli.engine.spec import Model, RankBpe


def tokens_by_id(vocab: Mapping[str, Any], where: str) -> tuple[str | None, ...]:
    check_strings(vocab, where)
    for token, id in vocab.items():
        if type(id) is not int or not 0 <= id < MAX_TOKENS:
            check_id(id, f"{short_repr(token)} in {where}")
    tokens: list[str | None] = [None] * (max(vocab.values(), default=-1) + 1)
    for token, id in vocab.items():
        if tokens[id] is not None:
            raise Malformed(
                f"{where} gives ID {id} to {short_repr(tokens[id])} and {short_repr(token)}."
            )
        tokens[id] = token
    return tuple(tokens)


def ids_by_token(model: Model) -> dict[str, int]:
    """A rank file's tokens are bytes, and no added token is looked up among them."""
    if isinstance(model, RankBpe):
        return {}
    return {token: id for id, token in enumerate(model.tokens) if token is not None}


def merge_ids(
    merges: Iterable[Any], vocab: Mapping[str, int], continuing_prefix: str = ""
) -> tuple[tuple[int, int], ...]:
    """Reads merges written as "a b" or ["a", "b"]. Of a repeated merge, the last one counts."""
    pairs = []
    skip = len(continuing_prefix)
    for number, merge in enumerate(merges, 1):
        parts: Sequence[str] = merge
        if type(merge) is str:
            if merge.startswith("#version"):
                continue
            parts = merge.split(" ")
        try:
            left, right = parts
            pairs.append((vocab[left], vocab[right]))
            vocab[left + right[skip:]]  # the merged token must exist too
        except KeyError as missing:
            raise Malformed(
                f"merge {number:,} needs {short_repr(missing.args[0])}, which the vocabulary "
                "lacks. The file is damaged, or the two come from different tokenizers."
            ) from None
        except (TypeError, ValueError):
            raise Malformed(
                f"merge {number:,} must be two tokens, not {short_repr(merge)}."
            ) from None
    return tuple(reversed(dict.fromkeys(reversed(pairs))))
