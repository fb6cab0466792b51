"""A new tokenizer's special tokens, and their roles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tokcli.engine.errors import Option, OptionError
from tokcli.engine.spec import ROLES, PostProcessor

_DEFAULTS = {"eos": "<|endoftext|>", "unk": "<unk>"}
_BERT_DEFAULTS = {"pad": "[PAD]", "unk": "[UNK]", "cls": "[CLS]", "sep": "[SEP]", "mask": "[MASK]"}


@dataclass(frozen=True)
class SpecialTokens:
    tokens: tuple[str, ...]  # in the order of their IDs, from 0
    roles: Mapping[str, int]

    @property
    def post(self) -> PostProcessor:
        """CLS or BOS before a document, and SEP or EOS after it."""
        prefix, suffix = self._first_of("cls", "bos"), self._first_of("sep", "eos")
        if "sep" not in self.roles:
            return PostProcessor(prefix, suffix)
        first: list[int | str] = [*prefix, "A", *suffix]
        pair = (*((part, 0) for part in first), ("B", 1), (self.roles["sep"], 1))
        return PostProcessor(prefix, suffix, pair)

    def _first_of(self, *roles: str) -> tuple[int, ...]:
        return tuple(self.roles[role] for role in roles if role in self.roles)[:1]


def choose_specials(
    given: Sequence[str], *, like_bert: bool, defaults: bool, needs_unknown: bool
) -> SpecialTokens:
    """Those given as TOKEN or ROLE=TOKEN, and then the defaults whose role is still free."""
    ids: dict[str, int] = {}
    roles: dict[str, int] = {}
    for role, token in map(_parse, given):
        id = ids.setdefault(token, len(ids))
        if role and roles.setdefault(role, id) != id:
            raise OptionError(
                "{} gives two tokens the role {}. Give it to one.", Option("special"), role
            )
    for role, token in (_BERT_DEFAULTS if like_bert else _DEFAULTS).items():
        if role not in roles and (needs_unknown if role == "unk" else defaults):
            roles[role] = ids.setdefault(token, len(ids))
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
