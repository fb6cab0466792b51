"""What a merge loop is given, and what it offers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

Merge = tuple[int, int, int, float, int]  # left, right, count, score, and the source that chose it


class MergeLoop(Protocol):
    """The native `Merges`, or `TextbookMerges`."""

    @property
    def tokens(self) -> int: ...
    def step(self, limit: int, /) -> list[Merge]: ...
    def top_candidates(self, limit: int, /) -> tuple[list[Merge], int]: ...


@dataclass(frozen=True)
class Rules:
    """The score and the limits of a merge loop. The native one reads these fields by name."""

    score: str
    merges: int
    min_count: int
    max_length: int
    prefix: str
    reserved: Sequence[bytes]
    exhaustive: bool
    likely_count: int = 0  # that the last merge will reach. It affects only speed and memory
