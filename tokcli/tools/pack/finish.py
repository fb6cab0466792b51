"""From the records of all units to the final shards and their manifest."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any

from tokcli.engine.errors import Message, Option, OptionError, TokcliError, list_first
from tokcli.engine.observer import Observer
from tokcli.tools.pack import llmc
from tokcli.tools.pack.checkpoint import Checkpoint, Runs, UnitRecord
from tokcli.tools.pack.manifest import Change, Changed, Conversations, Manifest, Shard, SkippedCount
from tokcli.tools.pack.packer import Packer
from tokcli.tools.pack.plan import Plan
from tokcli.tools.pack.verification import file_error


def check_copied_files(
    packer: Packer, records: Mapping[int, UnitRecord], trusted: Container[int]
) -> None:
    """Checks the runs and the short shards that `finish` will copy, but for the `trusted` units'.

    Damage to one, as by a power cut, would otherwise end up in a shard with a valid checksum.
    """
    options, checkpoint = packer.options, Checkpoint(packer.prefix)
    joined = llmc.to_join(_shards_of(records), options)
    damaged: dict[int, str] = {}
    for number, record in records.items():
        errors = chain(
            (file_error(file, checkpoint.folder) for file in record.run_files),
            (
                llmc.shard_error(shard, os.path.dirname(packer.prefix), options)
                for shard in joined.intersection(record.shards)
            ),
        )
        if number not in trusted and (error := next(filter(None, errors), None)):
            damaged[number] = error
            checkpoint.remove_record(number)
    if damaged:
        raise TokcliError(
            f"{damaged[min(damaged)]}.\nRun the command again, or the parts that have these work "
            f"units: {list_first(sorted(damaged), 8)}."
        )


def finish(
    packer: Packer, plan: Plan, records: Mapping[int, UnitRecord], observer: Observer
) -> Manifest:
    """Merges the runs, or joins short shards, where the job needs it."""
    options, checkpoint = packer.options, Checkpoint(packer.prefix)
    shards = _shards_of(records)
    merged: dict[str, Any] = {}
    changes = _summed(record.changes for record in records.values())
    runs = [one for record in records.values() for one in record.runs]
    if runs:
        from tokcli.tools.pack.merge.merger import Merger  # NumPy is slow to import

        merger = Merger(packer.prefix, options, plan.sources, records, packer.threads, observer)
        try:
            merger.run()
        finally:
            observer.end()
        shards, merged["sources"] = merger.shards, merger.sources or None
        if merger.lengths:
            merged["conversations"] = _conversations(merger.lengths, merger.loss_tokens, changes)
    if not shards:
        checkpoint.remove()
        raise _nothing_to_pack(packer, changes, runs)
    if llmc.joins_shards(options):
        shards = llmc.join_short(shards, os.path.dirname(packer.prefix), checkpoint, options)
    return Manifest(
        tokenizer=packer.tokenizer.name,
        fingerprint=packer.tokenizer.fingerprint,
        options=options,
        tokens=sum(shard.tokens for shard in shards),
        documents=sum(shard.documents for shard in shards),
        skipped=sum(record.skipped for record in records.values()),
        skipped_files={
            one.reason: SkippedCount(one.files, one.bytes, one.first.replace(os.sep, "/"))
            for one in plan.listing.skipped_files
        },
        inputs=plan.inputs,
        shards=shards,
        **merged,
    )


def _shards_of(records: Mapping[int, UnitRecord]) -> list[Shard]:
    shards = (shard for record in records.values() for shard in record.shards)
    return sorted(shards, key=lambda shard: shard.path)


def _summed(of_units: Iterable[Mapping[Change, Changed]]) -> dict[Change, Changed]:
    total: dict[Change, Changed] = {}
    for changes in of_units:
        for change, changed in changes.items():
            earlier = total.get(change, Changed(0, changed.first))
            total[change] = Changed(earlier.count + changed.count, earlier.first)
    return dict(sorted(total.items()))


def _conversations(
    lengths: Counter[int], loss_tokens: int, changes: dict[Change, Changed]
) -> Conversations:
    ordered = sorted(lengths)
    up_to = list(accumulate(lengths[length] for length in ordered))
    by_bits: Counter[int] = Counter()
    for length, count in lengths.items():
        by_bits[(length - 1).bit_length()] += count
    return Conversations(
        loss_tokens=loss_tokens,
        shortest=ordered[0],
        median=ordered[bisect_right(up_to, (up_to[-1] - 1) // 2)],
        longest=ordered[-1],
        histogram=[(1 << bits, by_bits[bits]) for bits in range(min(by_bits), max(by_bits) + 1)],
        changes=changes,
    )


def _nothing_to_pack(
    packer: Packer, changes: Mapping[Change, Changed], runs: Sequence[Runs]
) -> OptionError:
    reason: str = "no document is in the inputs"
    if any(one.tokens for one in runs):
        reason = Message("the first document is longer than {}", Option("max_tokens"))
    elif runs:
        reason = "every document is empty"
    elif changes.keys() - {"no-loss"}:
        reason = Message("no conversation with a reply fits in {}", Option("seq_len"))
    elif changes:
        first = changes["no-loss"].first
        reason = f"no conversation has a reply to learn from. The first: {first}"
    elif packer.options.skip_bad:
        reason = Message("no document is left after {}", Option("skip_bad", True))
    return OptionError("There is nothing to pack: {}.", reason)
