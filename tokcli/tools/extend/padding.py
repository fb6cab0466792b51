"""Rounds a vocabulary's size up with reserved tokens."""

from __future__ import annotations

from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.formats.limits import MAX_ADDED_TOKENS
from tokcli.engine.training.special_tokens import SpecialTokens


def padded(spec: s.Spec, multiple: int, rows: int) -> tuple[s.Spec, tuple[int, ...]]:
    """Also gives the new IDs. Gaps are filled, and so are all `rows` of the model's matrix."""
    ids = {id for id, token in enumerate(spec.model.tokens) if token is not None}
    ids |= {token.id for token in spec.added}
    size = -(-max(rows, max(ids) + 1) // multiple) * multiple
    if (count := size - len(ids)) + len(spec.added) > MAX_ADDED_TOKENS:
        raise OptionError(
            "{} would fill {} unused IDs, and a tokenizer may have {} added tokens. Leave it out.",
            Option("pad_to", multiple),
            f"{count:,}",
            f"{MAX_ADDED_TOKENS:,}",
        )
    free = tuple(id for id in range(size) if id not in ids)
    taken = SpecialTokens(tuple(token.text for token in spec.added), {})
    added = (*spec.added, *map(s.AddedToken, free, taken.with_reserved(len(free)).reserved))
    return replace(spec, added=tuple(sorted(added, key=lambda token: token.id))), free
