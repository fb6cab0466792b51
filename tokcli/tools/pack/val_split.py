"""Draws the documents of the validation split."""

from __future__ import annotations

import numpy as np
import xxhash

from tokcli.engine.documents.blocks import Block
from tokcli.engine.runtime.encoding import EncodedBlock
from tokcli.tools.pack.manifest import Options, Split


def divide(
    ids: bytes, block: Block, encoding: EncodedBlock, options: Options, unit: int
) -> dict[Split, tuple[bytes, list[int]]]:
    """Each split's share of a block's IDs and ends. Blocks must come in order, to be numbered."""
    lengths: np.ndarray = np.diff(
        np.frombuffer(encoding.ends, np.uint32).astype(np.int64), prepend=0
    )
    numbers = np.arange(block.first_document, block.first_document + len(lengths), dtype=np.uint64)
    held_out = _draws(f"{options.seed} {unit}", numbers) < options.val_fraction
    tokens = np.frombuffer(ids, f"<u{options.width}")

    def share(chosen: np.ndarray) -> tuple[bytes, list[int]]:
        ends: list[int] = np.cumsum(lengths[chosen]).tolist()
        if block.open_end and chosen[-1]:
            ends.pop()
        return tokens[np.repeat(chosen, lengths)].tobytes(), ends

    return {"train": share(~held_out), "val": share(held_out)}


def _draws(seed: str, numbers: np.ndarray) -> np.ndarray:
    """For each document number n, the nth output of SplitMix64, scaled to [0, 1).

    NumPy's generators are not used, since their streams may change between versions.
    """
    state = np.uint64(xxhash.xxh3_64_intdigest(seed.encode()))
    state = state + (numbers + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(factor)
    draws: np.ndarray = ((state ^ (state >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
    return draws
