"""Checks the arguments of `pack` that choose rows, an order, a mix or conversations."""

from __future__ import annotations

from importlib import import_module
from operator import index
from typing import Any, get_args

from tokcli.engine.documents.mix import NamedPaths, source_name, weight_errors
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Option, OptionError, check_choice
from tokcli.tools.common.amounts import parse_amount
from tokcli.tools.common.mix import MixLike, parse_mix
from tokcli.tools.pack.manifest import MAX_ROW_TOKENS, Overlong, ShardFormat


def choose_format(
    format: ShardFormat | None, *, chat: bool, seq_len: object, shard_size: object
) -> ShardFormat:
    check_choice("format", format, get_args(ShardFormat))
    needs_rows = chat or seq_len is not None
    format = format or ("parquet" if needs_rows else "bin")
    if chat and format != "parquet":
        raise OptionError(
            "{} has no place for the labels of {}. Use {}.",
            *(Option("format", format), Option("chat", True), Option("format", "parquet")),
        )
    if needs_rows and format != "parquet":
        raise OptionError(
            "{} has no rows: its loader cuts them. Drop {}, or use {}.",
            *(Option("format", format), Option("seq_len"), Option("format", "parquet")),
        )
    if format == "nanogpt" and shard_size is not None:
        raise OptionError("nanoGPT reads one file for each split. Drop {}.", Option("shard_size"))
    if format == "parquet":
        import_module("tokcli.tools.pack.parquet")  # without pyarrow, fail before the work
    return format


def merge_options(
    inputs: InputOptions,
    shuffle: bool,
    shuffle_seed: int | None,
    mix: MixLike | None,
    max_tokens: int | str | None,
    seq_len: int | str | None,
) -> tuple[InputOptions, dict[str, Any]]:
    """The input with the sources of `mix`, and these arguments as fields of `Options`."""
    if shuffle_seed is not None and not shuffle:
        raise OptionError("{} needs {}.", Option("shuffle_seed"), Option("shuffle", True))
    row_tokens = parse_amount("seq_len", seq_len, 0)
    if row_tokens > MAX_ROW_TOKENS:
        raise OptionError("{} is at most {}.", Option("seq_len"), f"{MAX_ROW_TOKENS:,}")
    given = parse_mix(mix)
    weights = {source_name(path): float(weight) for path, weight in given.items()}
    if error := next(weight_errors(weights), None):
        raise OptionError("{}", error)
    if len(NamedPaths(given).distinct) < len(given):
        raise OptionError("{} names a source twice. Give it one weight.", Option("mix"))
    if given:
        inputs = inputs.replace(paths=NamedPaths([*inputs.paths, *given]).distinct)
    return inputs, {
        "shuffle": bool(shuffle),
        "shuffle_seed": index(shuffle_seed or 0),
        "mix": weights or None,
        "max_tokens": parse_amount("max_tokens", max_tokens, 0) or None,
        "seq_len": row_tokens or None,
    }


def check_chat(
    inputs: InputOptions, chat: bool, overlong: Overlong, seq_len: object, *, adds_ends: bool
) -> None:
    """`adds_ends` says that BOS or EOS was chosen."""
    check_choice("overlong", overlong, get_args(Overlong))
    if overlong != "error" and (not chat or seq_len is None):
        raise OptionError(
            "{} needs {} and {}.", Option("overlong"), Option("chat", True), Option("seq_len")
        )
    if chat and (adds_ends or inputs.raw or inputs.separator):
        raise OptionError(
            "{} reads whole conversations, and the template places every special token. "
            "Drop {}, {}, {}, {}, {} and {}.",
            Option("chat", True),
            *(Option("bos", True), Option("eos", False)),
            *map(Option, ("bos_id", "eos_id", "raw", "separator")),
        )
