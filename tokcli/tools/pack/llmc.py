"""Joins the shards that are too short for llm.c, whose loader needs a whole batch in each."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from tokcli.tools.pack.checkpoint import Checkpoint
from tokcli.tools.pack.manifest import SPLITS, Options, Shard, checksum
from tokcli.tools.pack.reader import flat_blocks
from tokcli.tools.pack.shard_formats import MAX_INT32, header
from tokcli.tools.pack.shards import ANY_SIZE, ShardWriter, Target

# Processes × batch size × sequence length + 1, as in llm.c's script for GPT-2 on eight GPUs.
MIN_SHARD_TOKENS = 8 * 64 * 1024 + 1


def joins_shards(options: Options) -> bool:
    return options.format == "llmc" and options.shard_size >= MIN_SHARD_TOKENS


def to_join(shards: Sequence[Shard], options: Options) -> set[Shard]:
    """Those of `shards` that `join_short` will copy."""
    groups = _groups(shards) if joins_shards(options) else ()
    return {shard for group in groups if len(group) > 1 for shard in group}


def shard_error(shard: Shard, folder: str, options: Options) -> str | None:
    """How a shard differs from its record, if it does. Others may have been joined to its end."""
    for file, start in zip(shard.files, (header(options, shard.tokens), b""), strict=True):
        path = os.path.join(folder, file.path)
        if checksum(path, file.bytes, start) != file.xxh128:
            return f"{path} does not match its checksum"
    return None


def join_short(
    shards: Sequence[Shard], folder: str, checkpoint: Checkpoint, options: Options
) -> list[Shard]:
    """`shards`, in the order of their names, with each short one joined to a neighbour.

    A joined shard replaces the first of its group, whose IDs and ends stay its start. Only as much
    of a shard is read as its record lists, so a join may be repeated after a kill, or run in two
    processes at once.
    """
    joined = []
    for first, *others in _groups(shards):
        if not others:
            joined.append(first)
            continue
        target = Target(os.path.join(folder, first.path), first.split, ANY_SIZE)
        with ShardWriter(checkpoint, options, [target]) as writer:
            for shard in (first, *others):
                for ids, ends in flat_blocks(shard, folder, options):
                    writer.add(ids, ends)
        joined += writer.shards
    return joined


def _groups(shards: Sequence[Shard]) -> Iterator[list[Shard]]:
    """A short shard goes with the next one, and short ones at the end with the one before."""
    for split in SPLITS:
        of_split = [shard for shard in shards if shard.split == split]
        group: list[Shard] = []
        held, left = 0, sum(shard.tokens for shard in of_split)
        for shard in of_split:
            if min(held, left) >= MIN_SHARD_TOKENS or held + shard.tokens > MAX_INT32:
                yield group
                group, held = [], 0
            group.append(shard)
            held += shard.tokens
            left -= shard.tokens
        if group:
            yield group
