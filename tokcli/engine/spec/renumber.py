"""Gives a tokenizer's tokens other IDs, or drops some."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tokcli.engine import spec as s


def renumbered(spec: s.Spec, new_ids: Mapping[int, int]) -> s.Spec:
    """`new_ids` maps the old ID of each token that stays to its new one, in the new order."""
    return replace(
        spec,
        added=tuple(replace(token, id=new_ids[token.id]) for token in spec.added),
        model=_model(spec.model, new_ids),
        post=spec.post.renumbered(new_ids.__getitem__),
        roles={role: new_ids[id] for role, id in spec.roles.items()},
    )


def move_to_end(spec: s.Spec, moved: Sequence[int]) -> s.Spec:
    """Gives the special tokens `moved` the last IDs of a trained model, and closes the gap."""
    size, going, added = len(spec.model.tokens), set(moved), {token.id for token in spec.added}
    order = [*(id for id in range(size) if id not in going), *moved]
    order += sorted(id for id in added if id >= size)  # a PAD past the model's end stays last
    spec = renumbered(spec, {old: new for new, old in enumerate(order)})
    model = spec.model
    if isinstance(model, s.MergeBpe) and model.unk is None and going <= added:
        model = replace(model, tokens=model.tokens[: size - len(going)])  # as Llama 3's is
    return replace(spec, model=model, added=tuple(sorted(spec.added, key=lambda token: token.id)))


def _model(model: s.Model, new_ids: Mapping[int, int]) -> s.Model:
    ids = [id for id in new_ids if id < len(model.tokens)]
    columns = (name for name in ("tokens", "scores", "kinds") if hasattr(model, name))
    fields: dict[str, Any] = {
        name: tuple(map(getattr(model, name).__getitem__, ids)) for name in columns
    }
    if (unk := getattr(model, "unk", None)) is not None:
        fields["unk"] = new_ids[unk]
    if isinstance(model, s.MergeBpe):
        texts, start = set(fields["tokens"]), len(model.continuing_prefix)
        fields["merges"] = tuple(
            (new_ids[left], new_ids[right])
            for left, right in model.merges
            if left in new_ids and right in new_ids
            if f"{model.tokens[left]}{str(model.tokens[right])[start:]}" in texts
        )
    return replace(model, **fields)
