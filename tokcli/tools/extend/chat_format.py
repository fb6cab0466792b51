"""The tokens and roles that a base model needs to be fine-tuned with a chat template."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tokcli.engine import spec as s
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.formats.tokenizer_json.writer import token_texts
from tokcli.engine.observer import Observer
from tokcli.engine.training.special_tokens import parse_specials
from tokcli.tools.chat.template_file import template_for_training
from tokcli.tools.chat.templates import BuiltIn
from tokcli.tools.extend.result import ChatSetup

_NEW_PAD = "<|pad|>"
# Harmony and Llama 3.1 end a tool call with these, and not with their EOS.
_OTHER_ENDS = ("<|call|>", "<|eom_id|>")


@dataclass(frozen=True)
class ChatFormat:
    """Tokens are given by their text, since some have no ID yet."""

    template: BuiltIn
    markers: tuple[str, ...]
    roles: dict[str, str]
    stops: tuple[str, ...]

    def missing_from(self, spec: s.Spec) -> list[str]:
        known = {token.text for token in spec.added} | set(_role_texts(spec).values())
        return [text for text in (*self.markers, *self.roles.values()) if text not in known]

    def applied(self, spec: s.Spec) -> tuple[s.Spec, ChatSetup]:
        """`spec` has every token by now."""
        ids = {text: spec.roles[role] for role, text in _role_texts(spec).items()}
        ids |= {token.text: token.id for token in spec.added}
        roles = {**spec.roles, **{role: ids[text] for role, text in self.roles.items()}}
        setup = ChatSetup(
            template=self.template.name,
            markers=tuple(ids[text] for text in self.markers),
            eos=roles["eos"],
            pad=roles["pad"],
            stops=tuple(ids[text] for text in self.stops),
        )
        return replace(spec, roles=roles), setup


def chat_format(name: str, spec: s.Spec, special: Sequence[str], observer: Observer) -> ChatFormat:
    """`name` is a built-in template or a file. Roles that `special` gives win over its own."""
    old, given = _role_texts(spec), parse_specials(special)
    chosen = given.role_texts
    listed = [*given.tokens, *(token.text for token in spec.added)]
    # A base model's EOS ends no reply, unless the template writes it.
    settled = old.keys() - {"eos"} | chosen.keys()
    template = template_for_training(name, listed, settled, observer, folder_keyword=None)
    own = parse_specials(template.special_tokens)
    wanted = own.role_texts
    if spec.roles.get("bos") in spec.post.prefix:
        wanted.pop("bos", None)  # plain text goes on starting with the old one
    roles = old | wanted | chosen
    if "eos" not in roles:
        example = Option("special", metavar="'eos=</s>'")
        raise OptionError("A reply needs an EOS to end with. Add one, as in {}.", example)
    ends = (roles["eos"], wanted.get("eos"), *(end for end in _OTHER_ENDS if end in own.tokens))
    stops = tuple(dict.fromkeys(filter(None, ends)))

    # Collators leave PAD out of the loss, so a model would never learn a PAD that it should write.
    written = {*stops, *own.tokens, roles.get("bos") if "bos_token" in template.source else None}
    if "pad" not in chosen:
        free = (text for text in (old.get("pad"), old.get("eos")) if text and text not in written)
        roles["pad"] = next(free, _NEW_PAD)
    elif roles["pad"] in stops:
        observer.warning(
            "PAD is also the token that ends a reply, so a model may not learn to stop."
        )
    return ChatFormat(template, own.tokens, roles, stops)


def _role_texts(spec: s.Spec) -> dict[str, str]:
    texts = token_texts(spec)
    return {role: texts[id] for role, id in spec.roles.items()}
