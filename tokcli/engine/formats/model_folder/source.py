"""What a new folder inherits from the one that its tokenizer came from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tokcli.engine.errors import Message, TokcliError
from tokcli.engine.formats.hf_folder import companion
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.model_folder.config_ids import renumbered
from tokcli.engine.spec import Spec


@dataclass(frozen=True, kw_only=True)
class Source:
    """The tokenizer that a new one was made from. One that was just trained has an empty source.

    Attributes:
        name: What to call it in an error.
        spec: The tokenizer as it was loaded.
        files: Its tokenizer.json, and the files of its folder that hold settings, by name.
        folder: That folder's real path, if it is a local one.
        new_ids: The new ID of each token that is left, if any were renumbered or dropped.
        new_names: The new text of each token that was renamed, by its old one.
        chat_stops: The IDs that end a reply, if the tokenizer was given a chat template.
    """

    name: str = ""
    spec: Spec | None = None
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    folder: str | None = None
    new_ids: Mapping[int, int] | None = field(default=None, repr=False)
    new_names: Mapping[str, str] = field(default_factory=dict)
    chat_stops: tuple[int, ...] = ()

    def json(self, file: str) -> dict[str, Any]:
        """One of `files`, which is empty if it is absent."""
        try:
            return companion(self.files, file).values
        except Malformed as error:
            raise TokcliError(Message("{}: {}", self.name, error)) from None

    def new_id(self, id: int) -> int | None:
        """None for a token that was dropped."""
        return id if self.new_ids is None else self.new_ids.get(id)

    def updated(self, config: Mapping[str, Any], rows: int | None = None) -> dict[str, Any]:
        """`config` with the new IDs and names. `rows` is the old height of the model's matrix."""
        updated: dict[str, Any] = self.renamed(dict(config))
        return updated if self.new_ids is None else renumbered(updated, self.new_id, rows)

    def renamed(self, value: Any, key: str = "") -> Any:
        """A JSON value with the new name wherever a string or a key is an old one."""
        if not self.new_names:
            return value
        if isinstance(value, dict):
            return {self.renamed(name): self.renamed(part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [self.renamed(part) for part in value]
        if isinstance(value, str) and key == "chat_template":
            return renamed_in_text(value, self.new_names)
        return self.new_names.get(value, value)

    def has_tokens_of(self, spec: Spec) -> bool:
        """Whether `spec`, which was made from this source, still has exactly its tokens."""

        def ids(one: Spec) -> set[int]:
            return {*range(len(one.model.tokens)), *(token.id for token in one.added)}

        is_changed = self.new_ids is not None or self.new_names
        return self.spec is not None and not is_changed and ids(self.spec) == ids(spec)

    def changed_roles(self, spec: Spec) -> dict[str, int | None]:
        """The roles that `spec` gives to another token than the source did, or to none.

        With a new chat template EOS and PAD always count, since the configs may name others.
        """
        before = self.spec.roles if self.spec else {}
        kept = {role: self.new_id(id) for role, id in before.items()}
        return {
            role: spec.roles.get(role)
            for role in (*before, *spec.roles)
            if spec.roles.get(role) != kept.get(role)
            or (self.chat_stops and role in ("eos", "pad"))
        }


NO_SOURCE = Source()


def renamed_in_text(text: str, new_names: Mapping[str, str]) -> str:
    old_names = "|".join(map(re.escape, sorted(new_names, key=len, reverse=True)))
    return re.sub(old_names, lambda match: new_names[match[0]], text) if new_names else text
