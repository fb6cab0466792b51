"""A new tokenizer's special tokens, and their roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice

from tokcli.engine.errors import Option, OptionError
from tokcli.engine.spec import ROLES, PostProcessor

_DEFAULTS = {"eos": "<|endoftext|>", "unk": "<unk>"}
_BERT_DEFAULTS = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}
_CHAT_PADS = ("<|endoftext|>", "<|pad|>", "<pad>")
_RESERVED = "<|reserved_special_token_{}|>"  # as Llama 3 names them


@dataclass(frozen=True)
class SpecialTokens:
    tokens: tuple[str, ...]  # in the order of their IDs, from 0
    roles: Mapping[str, int]
    # A chat format's PAD, if none was given. It takes the last learned token's ID, and is no
    # boundary in counting, so the other IDs and the counts are the same with it as without it.
    trailing: tuple[str, ...] = ()
    # The spare tokens at the end of `tokens`. They are no boundaries in counting either, so saved
    # counts can be learned from with any number of them.
    reserved: tuple[str, ...] = ()

    @property
    def boundaries(self) -> tuple[str, ...]:
        return self.tokens[: len(self.tokens) - len(self.reserved)]

    def with_reserved(self, number: int) -> SpecialTokens:
        taken = set(self.all)
        free = (name for name in map(_RESERVED.format, count()) if name not in taken)
        reserved = tuple(islice(free, number))
        return replace(self, tokens=(*self.tokens, *reserved), reserved=(*self.reserved, *reserved))

    def with_pad_at_start(self) -> SpecialTokens:
        """The trailing PAD joins the others, and is still no boundary."""
        if not self.trailing:
            return self
        roles = {**self.roles, "pad": len(self.tokens)}
        return SpecialTokens(self.all, roles, reserved=self.trailing)

    @property
    def all(self) -> tuple[str, ...]:
        return (*self.tokens, *self.trailing)

    @property
    def role_texts(self) -> dict[str, str]:
        return {role: self.tokens[id] for role, id in self.roles.items()}

    def post(self, add_bos: bool = True, add_eos: bool = True) -> PostProcessor:
        """CLS or BOS before a document, and SEP or EOS after it."""
        prefix = self._first_of("cls", "bos") if add_bos else ()
        suffix = self._first_of("sep", "eos") if add_eos else ()
        if "sep" not in self.roles:
            return PostProcessor(prefix, suffix)
        first: list[int | str] = [*prefix, "A", self.roles["sep"]]
        second: list[int | str] = ["B", *suffix]
        pair = (*((part, 0) for part in first), *((part, 1) for part in second))
        return PostProcessor(prefix, suffix, pair)

    def _first_of(self, *roles: str) -> tuple[int, ...]:
        return tuple(self.roles[role] for role in roles if role in self.roles)[:1]


def parse_specials(given: Sequence[str], inherited: SpecialTokens | None = None) -> SpecialTokens:
    """Those given as TOKEN or ROLE=TOKEN.

    `inherited` tokens come first, and keep each role that is not given to another.
    """
    ids = {token: id for id, token in enumerate(inherited.tokens if inherited else ())}
    roles: dict[str, int] = {}
    for role, token in map(_parse, given):
        id = ids.setdefault(token, len(ids))
        if role and roles.setdefault(role, id) != id:
            raise OptionError(
                "{} gives two tokens the role {}. Give it to one.", Option("special"), role
            )
    return SpecialTokens(tuple(ids), {**inherited.roles, **roles} if inherited else roles)


def with_defaults(
    given: SpecialTokens, *, like_bert: bool, defaults: bool, needs_unknown: bool, for_chat: bool
) -> SpecialTokens:
    """Adds the default token of each role that is still free."""
    ids, roles = {token: id for id, token in enumerate(given.tokens)}, dict(given.roles)
    for role, token in (_BERT_DEFAULTS if like_bert else _DEFAULTS).items():
        if role not in roles and (needs_unknown if role == "unk" else defaults):
            roles[role] = ids.setdefault(token, len(ids))
    if for_chat and defaults and "pad" not in roles:
        # Padding is masked out of the loss, so a model whose PAD is its EOS never learns to stop.
        pad = next((text for text in _CHAT_PADS if ids.get(text) not in roles.values()), None)
        if pad in ids:
            roles["pad"] = ids[pad]
        elif pad:
            return SpecialTokens(tuple(ids), roles, (pad,))
    return SpecialTokens(tuple(ids), roles)


def _parse(argument: str) -> tuple[str | None, str]:
    role, equals, token = argument.partition("=")
    if not (equals and role.isascii() and role.isalpha()):
        role, token = "", argument
    elif role.lower() not in ROLES:
        raise OptionError(
            "{}: {} is no role. Use {}.", Option("special", argument), role, ", ".join(ROLES)
        )
    if not token:
        raise OptionError(
            "{} {} names no token. Try {}.",
            Option("special"),
            repr(argument),
            Option("special", metavar="'eos=</s>'"),
        )
    return role.lower() or None, token
