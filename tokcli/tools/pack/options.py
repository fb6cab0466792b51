"""Works out a job's stored options, and says how those of two jobs differ."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from tokcli.engine.distributed.units import UNIT_SIZE
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.ids.writers import MAX_U16
from tokcli.engine.runtime.allowed import Allowed
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.pack.checkpoint import UnitRecord
from tokcli.tools.pack.manifest import Options, ShardFormat
from tokcli.tools.pack.shard_formats import MAX_INT32, id_type

SHARD_SIZE = 100_000_000


def choose_options(
    tokenizer: Tokenizer,
    inputs: InputOptions,
    format: ShardFormat = "bin",
    *,
    bos: bool | int = False,
    eos: bool | int = True,
    allow_special: Allowed = False,
    shard_size: int = SHARD_SIZE,
    unit_size: int = UNIT_SIZE,
    val_fraction: float = 0.0,
    seed: int = 0,
    **merged: Any,
) -> Options:
    """`bos` and `eos` are an ID, or whether to use the tokenizer's own.

    `merged` holds the fields of `Options` that only a merged job has.
    """
    if not 0 <= val_fraction < 1:
        raise OptionError(
            "{} is a share below 1, such as 0.01; not {}.", Option("val_fraction"), val_fraction
        )
    if format == "llmc" and shard_size > MAX_INT32:
        raise OptionError(
            "llm.c counts a shard's tokens up to {}. Lower {}.",
            f"{MAX_INT32:,}",
            Option("shard_size"),
        )
    if format == "nanogpt" and tokenizer.max_id > MAX_U16:
        raise OptionError(
            "nanoGPT reads IDs of 16 bits, and those of {} go up to {}. "
            "Use a tokenizer of at most 65,536 tokens, or {} with a loader of 32 bits.",
            *(tokenizer.name, f"{tokenizer.max_id:,}", Option("format", "bin")),
        )
    return Options(
        format=format,
        dtype=id_type(format, tokenizer.max_id),
        bos_id=_special_id(tokenizer, "bos", bos),
        eos_id=_special_id(tokenizer, "eos", eos),
        allow_special=allow_special,
        shard_size=shard_size,
        unit_size=unit_size,
        val_fraction=val_fraction,
        seed=seed,
        field=inputs.field,
        lines=inputs.lines,
        separator=inputs.separator,
        charset=inputs.charset,
        raw=inputs.raw,
        newlines=inputs.newlines,
        skip_bad=inputs.skip_bad,
        input_format=inputs.input_format,
        **merged,
    )


def difference(old: Options, new: Options) -> Message | None:
    """The first option that differs, as in "seed=1, not 2"."""
    for name, was in vars(old).items():
        now = getattr(new, name)
        if was == now:
            continue
        if name == "template":
            names = map(Option, ("template", "tools", "set"))
            return Message("another chat template, or other {}, {} or {}", *names)
        if name == "mix" and was and now:
            return Message("other weights in {}", Option("mix"))
        if name == "mix" and was:
            return Message("{}", Option("mix"))
        if was is None or was is False:
            return Message("no {}", Option(name))
        if was is True or now is None:
            return Message("{}", Option(name, was))
        return Message("{}, not {}", Option(name, was), now)
    return None


def as_amended(old: Options, new: Options) -> Options:
    """`old` with those of the `new` options that an error may have asked the user to change.

    An unfinished job takes such a change without `force`.
    """
    names = ["skip_bad", "overlong"]
    if old.is_merged and new.is_merged and old.format == new.format:
        names += "mix", "max_tokens", "seq_len", "shard_size"
    return replace(old, **{name: getattr(new, name) for name in names})


def serves(record: UnitRecord, new: Options) -> bool:
    """Whether packing the unit again under the `new` options would give the same files."""
    old = record.options
    return (
        as_amended(old, new) == new
        and old.read_limit == new.read_limit
        and (old.seq_len == new.seq_len or not new.chat)
        # What is done with a bad or a long record matters only to a unit that has one.
        and (old.skip_bad == new.skip_bad or not record.skipped)
        and (old.overlong == new.overlong or record.changes.keys() <= {"no-loss"})
    )


def _special_id(tokenizer: Tokenizer, role: str, choice: bool | int) -> int | None:
    if choice is False:
        return None
    if choice is not True:
        if choice not in tokenizer.vocabulary:
            raise OptionError(
                "{} is not an ID of {}.", Option(f"{role}_id", choice), tokenizer.name
            )
        return choice
    roles = tokenizer.roles
    if role in roles:
        return roles[role]
    alternatives = ("sep",) if role == "eos" else ("cls", "eos")
    other = next((other for other in alternatives if other in roles), None)
    if other:
        example = Message("{} for its {}", Option(f"{role}_id", roles[other]), other.upper())
    else:
        example = Message("{}", Option(f"{role}_id", metavar="ID"))
    if role == "eos":
        without = Message("add {}", Option("eos", False))
    else:
        without = Message("drop {}", Option("bos", True))
    raise OptionError(
        "{} has no {} token. Give {}, or {}.", tokenizer.name, role.upper(), example, without
    )
