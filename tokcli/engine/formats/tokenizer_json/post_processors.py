"""The post-processors of tokenizer.json, which all come down to a template."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from tokcli.engine.formats.json_fields import Fields
from tokcli.engine.formats.limits import MAX_STEPS, Malformed, check_count, check_id
from tokcli.engine.formats.tokenizer_json.components import read_steps
from tokcli.engine.spec import PostProcessor, Template


def bert_post(cls: int, sep: int) -> PostProcessor:
    return PostProcessor((cls,), (sep,), ((cls, 0), ("A", 0), (sep, 0), ("B", 1), (sep, 1)))


def roberta_post(cls: int, sep: int) -> PostProcessor:
    parts: tuple[int | str, ...] = (cls, "A", sep, sep, "B", sep)
    return PostProcessor((cls,), (sep,), tuple((part, 0) for part in parts))


def _special_id(step: Fields, key: str) -> int:
    pair = step.get(key, list)
    if len(pair) != 2:
        raise step.wrong(key, "a token and its ID")
    return check_id(pair[1], step.path(key))


def _template(step: Fields, key: str) -> Template:
    parts: list[tuple[int | str, int]] = []
    for item in step.children(key):
        if "Sequence" in item:
            text = item.child("Sequence")
            parts.append((text.choice("id", ("A", "B")), text.count("type_id")))
        elif "seq" in item:  # this and "ids" are the forms of version 2.0
            parts.append((item.choice("seq", ("A", "B")), item.count("type_id", 0)))
        elif "ids" in item:
            ids = [check_id(id, item.path("ids")) for id in item.get("ids", list)]
            parts += [(id, item.count("type_id", 0)) for id in ids]
        else:
            token = item.child("SpecialToken")
            entry = step.child("special_tokens").child(token.get("id", str))
            ids = [check_id(id, entry.path("ids")) for id in entry.get("ids", list)]
            parts += [(id, token.count("type_id")) for id in ids]
        check_count(len(parts), MAX_STEPS, f"IDs in {step.path(key)}")
    return tuple(parts)


def _templates(step: Fields) -> PostProcessor:
    template = _template(step, "single")
    single, type_ids = [part for part, _ in template], tuple(type_id for _, type_id in template)
    if [part for part in single if isinstance(part, str)] != ["A"]:
        raise Malformed(f"{step.path('single')} must hold sequence A once, and no other.")
    ids = tuple(part for part in single if isinstance(part, int))
    position = single.index("A")
    post = PostProcessor(ids[:position], ids[position:], type_ids=type_ids if any(type_ids) else ())
    pair = _template(step, "pair")
    return post if pair == post.pair_template() else replace(post, pair=pair)


_READERS: dict[str, Callable[[Fields], PostProcessor]] = {
    "ByteLevel": lambda _: PostProcessor(),  # it only trims the library's offsets
    "BertProcessing": lambda f: bert_post(_special_id(f, "cls"), _special_id(f, "sep")),
    "RobertaProcessing": lambda f: roberta_post(_special_id(f, "cls"), _special_id(f, "sep")),
    "TemplateProcessing": _templates,
}


def read_post(file: Fields) -> PostProcessor:
    steps = [p for p in read_steps(file, "post_processor", _READERS) if p != PostProcessor()]
    if len(steps) > 1:
        raise Malformed("post_processor adds tokens in several steps. Join them in one template.")
    return steps[0] if steps else PostProcessor()


def write_post(post: PostProcessor, texts: Mapping[int, str]) -> dict[str, Any] | None:
    if post == PostProcessor():
        return None
    single, pair = post.single_template(), post.pair_template()
    names = {id: texts.get(id, f"<{id}>") for id, _ in single + pair if isinstance(id, int)}

    def to_json(template: Template) -> list[dict[str, Any]]:
        return [
            {"Sequence": {"id": part, "type_id": type_id}}
            if isinstance(part, str)
            else {"SpecialToken": {"id": names[part], "type_id": type_id}}
            for part, type_id in template
        ]

    return {
        "type": "TemplateProcessing",
        "single": to_json(single),
        "pair": to_json(pair),
        "special_tokens": {
            name: {"id": name, "ids": [id], "tokens": [name]} for id, name in names.items()
        },
    }
