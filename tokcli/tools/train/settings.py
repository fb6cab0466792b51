"""Turns the keywords that shape a tokenizer into a valid `TrainConfig`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from tokcli.engine.errors import Option, OptionError, check_size
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.sizes import parse_size
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.config import (
    DEFAULT_VOCAB,
    Algorithm,
    AlphabetName,
    Form,
    Path,
    Score,
    Side,
    TrainConfig,
)
from tokcli.engine.training.special_tokens import parse_specials
from tokcli.engine.training.splitting import SplitName
from tokcli.engine.training.validation import validate
from tokcli.tools.common.arguments import as_list
from tokcli.tools.common.mix import parse_mix

if TYPE_CHECKING:
    from tokcli.engine.training.like import Like
    from tokcli.tools.chat.templates import BuiltIn


class Settings(TypedDict, total=False):
    """The keywords that shape a tokenizer. `tokcli.train` documents them."""

    algo: Algorithm | None
    like: Path | Tokenizer | None
    offline: bool
    score: Score | None
    split: SplitName | None
    pattern: str | None
    alphabet: AlphabetName | None
    byte_fallback: bool | None
    coverage: float | None
    end_of_word: str | None
    normalize: Form | None
    lowercase: bool
    digits: Literal[1, 3] | None
    require: str | Iterable[str] | None
    require_file: Path | Iterable[Path] | None
    special: str | Iterable[str] | None
    special_file: Path | Iterable[Path] | None
    reserve: int | str | None
    special_at: Side | None
    default_special: bool
    add_bos: bool | None
    add_eos: bool | None
    max_merges: int | str | None
    min_count: int
    max_token_length: int | None
    memory: int | str | None
    mix: Mapping[Any, float] | str | Iterable[str] | None
    balance: float | None
    fair: bool
    eval: Path | Iterable[Path] | None
    superwords: bool
    phrases: bool
    isolate_newlines: bool
    textbook: bool


def make_config(
    vocab: int | str | None,
    settings: Mapping[str, Any],
    *,
    chat_template: Path | None = None,
    sweep: str | Iterable[int] | None = None,
    trace: bool = False,
    charset: str | None = None,
    observer: Observer = SILENT,
) -> tuple[TrainConfig, BuiltIn | None]:
    """The config, and the chat template to save with the tokenizer.

    Without `vocab`, the size is the largest of `sweep`, or that of `like`, or else the default.
    What few runs need is slow to import, and so is imported where it is used.
    """
    fields = {name: value for name, value in settings.items() if value is not None}
    for name in ("special", "require"):
        fields[name] = as_list(fields.get(name))
        if files := list(map(os.fspath, as_list(fields.pop(f"{name}_file", None)))):
            from tokcli.tools.common.token_files import read_tokens

            fields[name] = [*fields[name], *read_tokens(files, charset, observer)]
    like, offline = None, fields.pop("offline", False)
    if "like" in fields:
        from tokcli.tools.train.like import load_like, settings_like

        like = load_like(fields["like"], offline, observer)
        fields = settings_like(like, fields)
    template = _find_template(chat_template, fields["special"], like, observer)
    if template:
        fields["special"] = template.after(fields["special"])
    if "memory" in fields:
        from tokcli.tools.common.amounts import parse_amount

        fields["memory"] = parse_amount("memory", fields["memory"], 0)
    fields["eval"] = as_list(fields.get("eval"))
    fields["mix"] = parse_mix(fields.get("mix"))
    fields["max_merges"] = check_size("max_merges", fields.get("max_merges"))
    fields["reserve"] = check_size("reserve", fields.get("reserve", 0))
    sizes, vocab = _parse_sweep(sweep), check_size("vocab", vocab)
    if vocab is None:
        vocab = max(sizes, default=like.size if like else DEFAULT_VOCAB)
    for_chat = chat_template is not None
    config = TrainConfig(vocab=vocab, sweep=sizes, trace=trace, for_chat=for_chat, **fields)
    validate(config)
    return config, template


def _find_template(
    name: Path | None, special: Sequence[str], like: Like | None, observer: Observer
) -> BuiltIn | None:
    inherited = like.spec.chat_templates.get("default") if like else None
    if name is None and inherited is None:
        return None
    from tokcli.tools.chat.template_file import GivenTemplate, template_for_training

    if name is None:
        return GivenTemplate("its own", (), str(inherited))
    given = parse_specials(special, like.specials if like else None)
    return template_for_training(os.fspath(name), given.tokens, given.roles, observer)


def _parse_sweep(sweep: str | Iterable[int] | None) -> tuple[int, ...]:
    """Here a comma separates sizes, so the 000 of "4,000" is refused."""
    if not isinstance(sweep, str):
        return tuple(sorted({check_size("sweep", size) for size in as_list(sweep)}))
    sizes = {parse_size(text) or 0 for text in sweep.split(",")}
    if min(sizes) < 1 or re.search(r"(^|,)\s*0\d", sweep):
        raise OptionError(
            "{} takes sizes with commas, as in 4000,8000,16000 or 4k,8k; not {}.",
            Option("sweep"),
            sweep,
        )
    return tuple(sorted(sizes))
