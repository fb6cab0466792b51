"""What a stock post-processor puts around the texts, and how it trims their offsets."""

from __future__ import annotations

from array import array
from typing import Any, NamedTuple

from tokcli.compat.transformers.changes import step_state
from tokcli.compat.transformers.pipeline import steps_of
from tokcli.compat.transformers.snapshot import copy_step
from tokcli.compat.transformers.unsupported import Unsupported


class Part(NamedTuple):
    """One of the texts, or the special tokens between them."""

    sequence: int | None  # 0 for the first text, 1 for its pair
    ids: array[int]  # the special tokens
    tokens: list[str]
    type_id: int
    overflow_type_id: int  # in a window after the first, which most processors do not retype


class Template(NamedTuple):
    parts: tuple[Part, ...]
    added: int  # the number of special tokens
    affixes: tuple[list[int], list[int]]  # the IDs before and after the first text


class PostProcessor:
    """A copy of a stock post-processor, with its templates.

    Attributes:
        templates: By whether there is a pair, and whether special tokens are added.
        trims: Whether offsets leave out a token's spaces.
        keeps_prefix_space: Whether the first token keeps a single space all the same.
    """

    def __init__(self, stock: Any) -> None:
        self.state = step_state(stock)
        self.stock = copy_step("post_processor", stock)
        steps = steps_of(self.state)
        trimming = [step for step in steps if step.get("trim_offsets")]
        if len(trimming) > 1 or any(step["type"] != "ByteLevel" for step in steps[:-1]):
            raise Unsupported("a post-processor of several steps")
        self.trims = bool(trimming)
        self.keeps_prefix_space = self.trims and trimming[0]["add_prefix_space"]
        last = steps[-1] if steps else {"type": "ByteLevel"}
        self.templates = {
            (is_pair, add_special): _template(last, is_pair, add_special)
            for is_pair in (False, True)
            for add_special in (False, True)
        }


def _template(step: dict[str, Any], is_pair: bool, add_special: bool) -> Template:
    parts = _parts(step, is_pair, add_special)
    texts = [part for part in parts if part.sequence is not None]
    if [part.sequence for part in texts] != ([0, 1] if is_pair else [0]):
        raise Unsupported("a post-processor that repeats or reorders the texts")
    if not add_special:
        parts = texts
    at = parts.index(texts[0])
    prefix, suffix = ([id for part in side for id in part.ids] for side in (parts[:at], parts[at:]))
    return Template(tuple(parts), len(prefix) + len(suffix), (prefix, suffix))


def _parts(step: dict[str, Any], is_pair: bool, add_special: bool) -> list[Part]:
    def text(sequence: int, type_id: int, overflow_type_id: int) -> Part:
        return Part(sequence, array("I"), [], type_id, overflow_type_id)

    def special(key: str, type_id: int = 0) -> Part:
        token, id = step[key]
        return Part(None, array("I", [id]), [token], type_id, type_id)

    def from_template(item: dict[str, Any]) -> Part:
        ((kind, fields),) = item.items()
        type_id = fields["type_id"]
        if kind == "Sequence":
            sequence = "AB".index(fields["id"])
            return text(sequence, type_id, sequence)
        entry = step["special_tokens"][fields["id"]]
        return Part(None, array("I", entry["ids"]), entry["tokens"], type_id, type_id)

    match step["type"]:
        case "TemplateProcessing":
            return list(map(from_template, step["pair" if is_pair else "single"]))
        case "BertProcessing":
            first = [special("cls"), text(0, 0, 0), special("sep")]
            second = [text(1, 1, 1), special("sep", 1)]
        case "RobertaProcessing":
            first = [special("cls"), text(0, 0, 0), special("sep")]
            second = [special("sep"), text(1, 0, 0 if add_special else 1), special("sep")]
        case _:
            first, second = [text(0, 0, 0)], [text(1, 1, 1)]
    return first + second if is_pair else first
