"""A folder's config files, merged as transformers merges them for a tokenizer's class.

A token of the wrong type counts as absent, so that a stray setting does not make a folder fail.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tokcli.engine.formats.hf_folder import companion, listed_tokens
from tokcli.engine.formats.json_fields import Fields
from tokcli.engine.formats.limits import Malformed
from tokcli.engine.formats.tokenizer_json.reader import added_token
from tokcli.engine.spec import AddedToken
from tokcli.engine.util.filenames import CONFIG

# The order in which those that the vocabulary lacks get their IDs.
ROLE_ORDER = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
CLEAN_UP_BPE = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
_OLD_LIST, _NEW_LIST = "additional_special_tokens", "extra_special_tokens"


class Settings:
    """What a class is called with: the folder's values over the class's `defaults`.

    Attributes:
        listed: The added tokens that the folder lists with IDs, in their order.
        lists_all: Whether tokenizer_config.json lists them. If so, the older files are ignored.
        extra: The special tokens without a role. If there are any, a class adds none of its own.
        older_extra: Those of the older key, which a class may extend or replace.
    """

    def __init__(self, files: Mapping[str, bytes], defaults: Mapping[str, object]) -> None:
        config = companion(files, CONFIG)
        stated = dict(config.values)
        if _OLD_LIST in stated and not stated.get(_NEW_LIST):
            stated[_NEW_LIST] = stated.pop(_OLD_LIST)
        self.lists_all = "added_tokens_decoder" in stated
        if not self.lists_all:
            older = companion(files, "special_tokens_map.json").values
            both = [stated.get(_NEW_LIST), older.get(_NEW_LIST)]
            stated |= older
            if all(isinstance(tokens, list) for tokens in both):
                stated[_NEW_LIST] = [token for tokens in both for token in tokens or ()]
        if isinstance(stated.get(_NEW_LIST), dict):
            self._more_named = stated.pop(_NEW_LIST)
        else:
            self._more_named = {}
        self.stated: dict[str, Any] = stated
        self._defaults = defaults
        self.extra = _tokens(stated[_NEW_LIST]) if _NEW_LIST in stated else None
        self.older_extra = _tokens(stated[_OLD_LIST]) if stated.get(_OLD_LIST) else None

        special = {self.text(f"{role}_token") for role in ROLE_ORDER if f"{role}_token" in stated}
        special.update(token.text for token in self.extra or ())
        listed = listed_tokens(config, {} if self.lists_all else files, special)
        self.listed = sorted(listed, key=lambda token: token.id)

    def flag(self, key: str) -> bool:
        value = self.stated.get(key)
        if isinstance(value, str):  # "false" would count as true
            raise Fields(self.stated, CONFIG).wrong(key, "true or false")
        return bool(self._defaults.get(key) if value is None else value)

    def number(self, key: str, limit: int) -> int:
        value = self.stated.get(key, self._defaults.get(key))
        if type(value) is not int or not 0 <= value <= limit:
            raise Fields(self.stated, CONFIG).wrong(key, f"a whole number up to {limit:,}")
        return value

    def token(self, key: str) -> AddedToken | None:
        """A token that is set to null is one that the model does not have."""
        return _token(self.stated.get(key, self._defaults.get(key)))

    def text(self, key: str) -> str | None:
        token = self.token(key)
        return token.text if token else None

    def denies(self, role: str) -> bool:
        """Whether the folder sets the role's token to null."""
        return self.stated.get(f"{role}_token", "") is None

    def named(self) -> Iterator[tuple[str, AddedToken]]:
        """The special tokens that have a key of their own, such as "pad_token" or "image_token"."""
        keys = [*(f"{role}_token" for role in ROLE_ORDER), *self._defaults, *self.stated]
        tokens = {key: self.token(key) for key in keys if key.endswith("_token")}
        tokens |= {key: _token(value) for key, value in self._more_named.items()}
        for key, token in tokens.items():
            if token:
                yield key, token


def special_tokens(texts: Iterable[str]) -> list[AddedToken]:
    return [AddedToken(0, text) for text in texts]


def _token(value: object) -> AddedToken | None:
    """A special token, which a config gives as its text or as an object with options."""
    entry = value if isinstance(value, dict) else {"content": value}
    try:
        token = added_token(Fields(entry | {"special": True}))
    except Malformed:
        return None
    return token if token.text else None


def _tokens(values: object) -> list[AddedToken]:
    return list(filter(None, map(_token, values))) if isinstance(values, list) else []
