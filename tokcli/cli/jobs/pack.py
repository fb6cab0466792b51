"""`tokcli pack`, once its flags are parsed."""

import os
import sys
import time
from collections.abc import Sequence
from typing import cast

from tokcli.cli.options import (
    OneTokenizer,
)
from tokcli.cli.output import Output
from tokcli.engine.distributed.units import UNIT_SIZE
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.render.common.progress import wants_color
from tokcli.render.pack import packed_view, verified_view
from tokcli.tools.common.amounts import parse_amount, parse_part
from tokcli.tools.pack.job import Job
from tokcli.tools.pack.manifest import ShardFormat, Options, Shard
from tokcli.tools.pack.options import SHARD_SIZE, choose_options
from tokcli.tools.pack.packer import Packer


def pack(
    inputs: InputOptions,
    choice: OneTokenizer,
    output: Output,
    *,
    bos: bool | int = False,
    eos: bool | int = True,
    allow_special: bool = False,
    shard_size: str | None = None,
    unit_size: str | None = None,
    val_fraction: float = 0.0,
    seed: int = 0,
    force: bool = False,
    part: str | None = None,
    ray: str | None = None,
    as_json: bool = False,
) -> None:
    started = time.perf_counter()
    prefix, chosen_part, inputs = _prefix(output.path), parse_part(part), inputs.as_data_set()
    output.path = None  # -o is the shards'; the summary goes to stdout
    tokenizer = choice.load(output.observer, allow_builtin=False)
    options = choose_options(
        tokenizer,
        inputs,
        "bin" if output.format == "json" else cast(ShardFormat, output.format),
        bos=bos,
        eos=eos,
        allow_special=allow_special,
        shard_size=parse_amount("shard_size", shard_size, SHARD_SIZE),
        unit_size=parse_amount("unit_size", unit_size, UNIT_SIZE),
        val_fraction=val_fraction,
        seed=seed,
    )
    packer = Packer(tokenizer, inputs, options, prefix, output.threads)
    job = Job(packer, force=force, observer=output.observer)
    outcome = job.run(chosen_part, ray)
    seconds = time.perf_counter() - started
    if as_json or output.format == "json":
        manifest = job.manifest_path if outcome.manifest else None
        output.write_json(
            {
                **_report(manifest, tokenizer.name, tokenizer.fingerprint, options, outcome.shards),
                "units": outcome.units,
                "packed_units": outcome.packed,
                "waiting_units": outcome.waiting,
                "seconds": round(seconds, 3),
            }
        )
    else:
        color = wants_color(output.color, sys.stdout)
        output.write(packed_view(outcome, packer, job.manifest_path, seconds, color))


def verify(path: str, choice: OneTokenizer, output: Output, *, as_json: bool) -> None:
    from tokcli.tools.pack import reader as reading

    named = choice.ref or choice.model
    expected = choice.load(output.observer).fingerprint if named else choice.expect
    found = reading.verify(path, expected, output.observer)
    if as_json or output.format == "json":
        output.write_json(
            _report(path, found.tokenizer, found.fingerprint, found.options, found.shards)
        )
    else:
        output.write(verified_view(found, wants_color(output.color, sys.stdout)))


def _prefix(path: str | None) -> str:
    if path is None:
        raise TokcliError("pack writes files. Say how their names start, as in -o shards/web.")
    if os.path.basename(path) in ("", os.curdir, os.pardir):
        example = os.path.join(path, "data")
        raise TokcliError(f"-o is the start of the files' names, not a folder. Try -o {example}.")
    return path


def _report(
    manifest: str | None,
    tokenizer: str,
    fingerprint: str,
    options: Options,
    shards: Sequence[Shard],
) -> dict[str, object]:
    return {
        "manifest": manifest,
        "tokenizer": tokenizer,
        "fingerprint": fingerprint,
        "dtype": options.dtype,
        "shards": len(shards),
        "documents": sum(shard.documents for shard in shards),
        "tokens": sum(shard.tokens for shard in shards),
    }
