"""From what was asked for to the options of a job, and what to say when two jobs differ."""

from __future__ import annotations

from tokcli.engine.distributed.units import UNIT_SIZE
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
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
    allow_special: bool = False,
    shard_size: int = SHARD_SIZE,
    unit_size: int = UNIT_SIZE,
    val_fraction: float = 0.0,
    seed: int = 0,
) -> Options:
    """`bos` and `eos` are an ID, or whether to use the tokenizer's own."""
    if not 0 <= val_fraction < 1:
        raise TokcliError(f"--val-fraction is a share below 1, such as 0.01; not {val_fraction}.")
    if format == "llmc" and shard_size > MAX_INT32:
        raise TokcliError(f"llm.c counts a shard's tokens up to {MAX_INT32:,}. Lower --shard-size.")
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
    )


def difference(old: Options, new: Options) -> str | None:
    """The first flag that differs, as in "--seed 1, not 2"."""
    for name, was in vars(old).items():
        if was != (now := getattr(new, name)):
            flag = "--" + name.replace("_", "-")
            if was is None or was is False:
                return f"no {flag}"
            return flag if was is True else f"{flag} {was}" + f", not {now}" * (now is not None)
    return None


def _special_id(tokenizer: Tokenizer, role: str, choice: bool | int) -> int | None:
    if choice is False:
        return None
    if choice is not True:
        if choice not in tokenizer.vocabulary:
            raise TokcliError(f"--{role}-id {choice} is not an ID of {tokenizer.name}.")
        return choice
    roles = tokenizer.roles
    if role in roles:
        return roles[role]
    alternatives = ("sep",) if role == "eos" else ("cls", "eos")
    other = next((other for other in alternatives if other in roles), None)
    example = f"{roles[other]} for its {other.upper()}" if other else "ID"
    raise TokcliError(
        f"{tokenizer.name} has no {role.upper()} token. Give --{role}-id {example}, "
        f"or {'add --no-eos' if role == 'eos' else 'drop --bos'}."
    )
