"""What a model folder says beside its tokenizer: roles, more added tokens and chat templates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.errors import Message
from tokcli.engine.formats.json_fields import Fields, check_strings, parse_json, short_repr, text_of
from tokcli.engine.formats.limits import Malformed, check_id
from tokcli.engine.formats.tokenizer_json.reader import added_token
from tokcli.engine.formats.vocab_tables import ids_by_token
from tokcli.engine.util.filenames import CONFIG, MORE_TEMPLATES, TEMPLATE


def companion(files: Mapping[str, bytes], name: str) -> Fields:
    """A JSON file of the folder, which is empty if it is absent."""
    try:
        return Fields(parse_json(files[name]).values if name in files else {}, name)
    except Malformed as error:
        raise Malformed(Message("{}: {}", name, error)) from None


def apply_companions(spec: s.Spec, files: Mapping[str, bytes]) -> s.Spec:
    config = companion(files, CONFIG)
    role_texts = _role_texts(companion(files, "special_tokens_map.json")) | _role_texts(config)
    vocab = ids_by_token(spec.model) | {token.text: token.id for token in spec.added}
    added = {token.text: token for token in spec.added}
    taken = {id for id, token in enumerate(spec.model.tokens) if token is not None}
    taken.update(vocab.values())
    for token in listed_tokens(config, files, set(role_texts.values())):
        if not token.text or (token.text in added and spec.format == "tokenizer.json"):
            continue
        if vocab.get(token.text) != token.id and (token.text in vocab or token.id in taken):
            raise Malformed(
                f"its folder gives {short_repr(token.text)} the ID {token.id}, "
                "and the file does not. Pass the file alone to go by its own IDs."
            )
        added.setdefault(token.text, token)
        vocab[token.text] = token.id
        taken.add(token.id)

    roles = dict(spec.roles)
    for role, text in role_texts.items():
        if text in vocab:
            roles[role] = vocab[text]
        else:
            roles.pop(role, None)
    return replace(
        spec,
        added=tuple(sorted(added.values(), key=lambda token: token.id)),
        post=spec.post if spec.format == "tokenizer.json" else _post(spec.post, config, roles),
        roles={role: roles[role] for role in s.ROLES if role in roles},
        chat_templates={**spec.chat_templates, **chat_templates(files)},
    )


def _role_texts(config: Fields) -> dict[str, str | None]:
    """A role that is set to null is one that the model does not have."""
    texts: dict[str, str | None] = {}
    for role in s.ROLES:
        key = f"{role}_token"
        if isinstance(config.values.get(key), dict):
            texts[role] = config.child(key).get("content", str)
        elif key in config.values:
            texts[role] = config.get(key, str, "") or None
    return texts


def listed_tokens(
    config: Fields, files: Mapping[str, bytes], special: set[str | None]
) -> Iterator[s.AddedToken]:
    listed = config.child("added_tokens_decoder", {})
    for key in listed.values:
        id = check_id(int(key) if key.isdecimal() and len(key) < 10 else key, listed.where)
        yield added_token(listed.child(key), id)
    if not listed.values:
        older = companion(files, "added_tokens.json")
        check_strings(older.values, older.where)
        more = config.get("additional_special_tokens", list, [])
        special = special | {text for text in more if isinstance(text, str)}
        for text in older.values:
            marked = text in special
            yield s.AddedToken(older.token_id(text), text, special=marked, normalized=not marked)


def _post(post: s.PostProcessor, config: Fields, roles: Mapping[str, int]) -> s.PostProcessor:
    def end(role: str, usual: tuple[int, ...]) -> tuple[int, ...]:
        key = f"add_{role}_token"
        if key not in config or role not in roles:
            return usual
        return (roles[role],) if config.get(key, bool) else ()

    ends = end("bos", post.prefix), end("eos", post.suffix)
    return post if ends == (post.prefix, post.suffix) else s.PostProcessor(*ends)


def chat_templates(files: Mapping[str, bytes]) -> dict[str, str]:
    templates, in_files = {}, {}
    for holder in (companion(files, "chat_template.json"), companion(files, CONFIG)):
        if isinstance(holder.values.get("chat_template"), list):
            for entry in holder.children("chat_template"):
                templates[entry.get("name", str)] = entry.get("template", str)
        elif "chat_template" in holder:
            templates["default"] = holder.get("chat_template", str)
    for file, data in files.items():
        if file == TEMPLATE or file.startswith(f"{MORE_TEMPLATES}/"):
            name = "default" if file == TEMPLATE else file.partition("/")[2].removesuffix(".jinja")
            try:
                in_files[name] = text_of(data).replace("\r\n", "\n").replace("\r", "\n")
            except Malformed as error:
                raise Malformed(Message("{}: {}", file, error)) from None
    if in_files:  # transformers then ignores the config's, so a chat with tools must not pick this
        templates.pop("tool_use", None)
    return templates | in_files
