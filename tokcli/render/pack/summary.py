"""The summary that `pack` ends with.

It is drawn without rich, whose import takes as long as packing 10 MB does.
"""

from collections.abc import Iterator

from tokcli.render.common.inputs import input_facts
from tokcli.render.common.numbers import counted, percent, size_text
from tokcli.render.common.table import fact_sheet, pad_columns
from tokcli.tools.pack.manifest import SourceShare
from tokcli.tools.pack.result import PackResult

Fact = tuple[str, str, str]  # a label, a value and its style

_SPLITS = {"train": "Training", "val": "Validation"}
_CHANGES = {
    "no-loss": ("Dropped", "with no reply to learn from"),
    "overlong": ("Dropped", "longer than a row"),
    "truncated": ("Cut", "longer than a row"),
    "truncated-no-loss": ("Dropped", "with no reply before the cut"),
}


def summary(result: PackResult, colored: bool) -> str:
    title, note = _heading(result)
    return fact_sheet(title, note, [*_contents(result), _status(result)], colored)


def _heading(result: PackResult) -> tuple[str, str]:
    if result.verified:
        return "Verified", ""
    if not (result.packed_units or result.wrote_manifest):
        return "Already packed" if result.shards else "Nothing to pack in this part", ""
    size, duration = result.bytes_read, f"in {result.seconds:.1f} s"
    if not size:
        return "Packed", duration
    return f"Packed {size_text(size)}", f"{duration}, {size_text(size / result.seconds)}/s"


def _contents(result: PackResult) -> Iterator[Fact]:
    for label, value in input_facts(result.input, result.skipped_files):
        yield label, value, ""
    options = result.options
    noun = "conversation" if options.chat else "document"
    for split, label in _SPLITS.items():
        if shards := [shard for shard in result.shards if shard.split == split]:
            tokens = counted(sum(shard.tokens for shard in shards), "token")
            ended = sum(shard.documents for shard in shards)
            documents = counted(ended, noun) if ended else "part of a document"
            size = size_text(sum(shard.bytes for shard in shards))
            yield label, f"{tokens} of {documents}", "title"
            yield "", f"{size} in {counted(len(shards), 'shard')}", "muted"
    if options.shuffle:
        yield "Order", f"shuffled, with seed {options.shuffle_seed}", ""
    yield from _mix(result)
    yield from _rows(result)
    ends = ("BOS", options.bos_id, result.bos_token), ("EOS", options.eos_id, result.eos_token)
    used = [f"{role} {id} {text or ''}".rstrip() for role, id, text in ends if id is not None]
    yield "Format", ", ".join([options.format, options.dtype, *used]), ""
    yield "Tokenizer", result.tokenizer, ""
    yield "Fingerprint", result.fingerprint, ""


def _mix(result: PackResult) -> Iterator[Fact]:
    if not result.options.mix:
        for source in result.sources:
            yield "Used", f"{_use(source)} of the input", ""
        return
    total = sum(source.tokens for source in result.sources) or 1
    rows = [
        (percent(one.tokens / total), f"{one.tokens:,}", _use(one), one.path)
        for one in result.sources
    ]
    for number, (share, tokens, use, path) in enumerate(pad_columns(rows, ">>><")):
        yield "" if number else "Mix", f"{share}  {tokens} tokens, from {use} of {path}", ""


def _use(source: SourceShare) -> str:
    if source.epochs is None:
        return "the start"
    return f"{source.epochs:,.2f} epochs" if source.epochs > 1 else percent(source.epochs)


def _rows(result: PackResult) -> Iterator[Fact]:
    if result.rows and result.options.seq_len:
        rows = f"{result.rows:,} of up to {counted(result.options.seq_len, 'token')}"
        yield "Rows", f"{rows}, {percent(result.fill)} full", ""
    elif result.rows:
        yield "Rows", f"{result.rows:,}", ""
    if chats := result.conversations:
        share = percent(chats.loss_tokens / result.tokens)
        yield "Loss", f"on {share} of the tokens, {chats.loss_tokens:,} in all", ""
        for change, changed in chats.changes.items():
            label, reason = _CHANGES[change]
            yield label, f"{counted(changed.count, 'conversation')} {reason}", "warning"


def _status(result: PackResult) -> Fact:
    if result.verified:
        count = sum(len(shard.files) for shard in result.shards)
        return "Checksums", f"all {count:,} files match" if count > 1 else "it matches", "good"
    if result.manifest:
        return "Manifest", result.manifest, "accent"
    left = f"{result.waiting_units:,} of {counted(result.units, 'work unit')}"
    return "Manifest", f"waits for {left}; the last part writes it", ""
