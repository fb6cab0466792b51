"""Works out a job's stored options, and says how those of two jobs differ."""

from __future__ import annotations

from tokcli.engine.distributed.units import UNIT_SIZE
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.runtime.allowed import Allowed
from tokcli.engine.tokenizer import Tokenizer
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
) -> Options:
    """`bos` and `eos` are an ID, or whether to use the tokenizer's own."""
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
    )


def difference(old: Options, new: Options) -> Message | None:
    """The first option that differs, as in "seed=1, not 2"."""
    for name, was in vars(old).items():
        now = getattr(new, name)
        if was == now:
            continue
        if was is None or was is False:
            return Message("no {}", Option(name))
        if was is True or now is None:
            return Message("{}", Option(name, was))
        return Message("{}, not {}", Option(name, was), now)
    return None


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
