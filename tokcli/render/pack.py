"""The summary that `pack` ends with.

It is drawn without rich, whose import takes as long as packing 10 MB does.
"""

from collections.abc import Iterator

from tokcli.render.common.inputs import input_facts
from tokcli.render.common.numbers import counted, size_text
from tokcli.render.common.table import fact_sheet
from tokcli.tools.pack.result import PackResult

Fact = tuple[str, str, str]  # a label, a value and its style

_SPLITS = {"train": "Training", "val": "Validation"}


def summary(result: PackResult, colored: bool) -> str:
    title, note = _heading(result)
    return fact_sheet(title, note, [*_contents(result), _status(result)], colored)


def _heading(result: PackResult) -> tuple[str, str]:
    if result.verified:
        return "Verified", ""
    if not result.packed_units:
        return "Already packed" if result.shards else "Nothing to pack in this part", ""
    size, duration = result.bytes_read, f"in {result.seconds:.1f} s"
    if not size:
        return "Packed", duration
    return f"Packed {size_text(size)}", f"{duration}, {size_text(size / result.seconds)}/s"


def _contents(result: PackResult) -> Iterator[Fact]:
    for label, value in input_facts(result.input, result.skipped_files):
        yield label, value, ""
    for split, label in _SPLITS.items():
        if shards := [shard for shard in result.shards if shard.split == split]:
            tokens = counted(sum(shard.tokens for shard in shards), "token")
            documents = counted(sum(shard.documents for shard in shards), "document")
            size = size_text(sum(shard.bytes for shard in shards))
            yield label, f"{tokens} of {documents}", "title"
            yield "", f"{size} in {counted(len(shards), 'shard')}", "muted"
    options = result.options
    special_ids = {"BOS": options.bos_id, "EOS": options.eos_id}
    used = [f"{role} {id}" for role, id in special_ids.items() if id is not None]
    yield "Format", ", ".join([options.format, options.dtype, *used]), ""
    yield "Tokenizer", result.tokenizer, ""
    yield "Fingerprint", result.fingerprint, ""


def _status(result: PackResult) -> Fact:
    if result.verified:
        file_count = 2 * len(result.shards)  # each has an index
        return "Checksums", f"all {file_count:,} files match", "good"
    if result.manifest:
        return "Manifest", result.manifest, "accent"
    left = f"{result.waiting_units:,} of {counted(result.units, 'work unit')}"
    return "Manifest", f"waits for {left}; the last part writes it", ""
