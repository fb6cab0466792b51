"""The structure of Markdown: CommonMark's blocks, GitHub's tables, and front matter."""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import chain, pairwise

from tokcli.tools.chunk.boundaries import last_boundary
from tokcli.tools.chunk.markdown_blocks import Blocks, Heading, parse_blocks
from tokcli.tools.chunk.structure import Span, Structure, heading_text, visible_end

# YAML or TOML. Without a key after any comments, the first mark is a thematic break.
_FRONT_MATTER = re.compile(
    r"""(---|\+\+\+)[ \t]*\n(?=(?:#.*+\n|\n)*+(?:[\w"'$.-]++[\w -]*+[:=]|\[))"""
    r"(?:.*+\n)*?(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
# What follows a heading, past the markers of quotes and lists: up to 20 characters of a word.
_FIRST_WORD = re.compile(r"(?:[\s>]|(?:[-+*]|\d{1,9}[.)])(?=[ \t]+\S))*+(\S{1,20})")
_NEVER_CUT = ("fence", "table_open")
_OF_LINES = (*_NEVER_CUT, "code_block", "html_block", "front_matter")
_GAPS = ("\n\n", "\n\r\n")
_FIRST_BLOCK_RANK = 7  # after the six levels of headings


class Markdown(Structure):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._blocks = blocks = _blocks(self.text.replace("\r", "").removeprefix("\ufeff"))
        lines = array("I", chain([0], map(re.Match.end, re.finditer("\n", self.text)), [len(text)]))
        self._starts = array("I", map(lines.__getitem__, blocks.first_lines))
        self._ends = array("I", map(lines.__getitem__, blocks.end_lines))
        self._heading_starts = array("I", (self._starts[one.block] for one in blocks.headings))
        self._paths = list(_paths(blocks.headings))
        # The lower, the better it is to cut before a block.
        self._ranks = bytearray(_FIRST_BLOCK_RANK + level for level in blocks.levels)
        for heading in blocks.headings:
            if not blocks.levels[heading.block]:
                self._ranks[heading.block] = heading.depth

    def spans(self) -> Iterator[Span]:
        """A fence or a table counts more than the heading above it, and that more than the rest."""
        text, starts, ends = self.text, self._starts, self._ends
        for type, start, end in zip(self._blocks.types, starts, ends, strict=True):
            if type in _NEVER_CUT:
                yield start, visible_end(text, start, end)
                yield start, end
        for heading in reversed(self._blocks.headings):  # of a run, the last counts most
            if word := _FIRST_WORD.match(text, ends[heading.block]):
                yield starts[heading.block], word.start(1) + 1
                yield starts[heading.block], word.end()
        blocks = zip(starts, ends, strict=True)
        sections = pairwise(chain(self._heading_starts, [len(text)]))
        for start, end in chain(blocks, sections):
            yield start, visible_end(text, start, end)

    def cuts(self, floor: int, low: int, high: int) -> Iterator[int]:
        starts, ranks = self._starts, self._ranks
        first, stop = bisect_left(starts, low), bisect_right(starts, high)
        for index in sorted(range(first, stop), key=lambda at: (ranks[at], -at)):
            yield starts[index]
        # No block starts here, so the one that holds `high` is too long for any chunk.
        if stop:
            start = starts[stop - 1]
            if self._blocks.types[stop - 1] in _OF_LINES:
                line_starts = list(self.line_starts(max(low, start + 1), high))
                yield from (at for at in line_starts if self.text.endswith(_GAPS, 0, at))
                yield from self.line_starts(floor + 1, high)
            floor = max(floor, start)
        if floor < high:
            yield last_boundary(self.text, floor, high)

    def headings(self, at: int) -> tuple[str, ...]:
        index = bisect_right(self._heading_starts, at)
        return self._paths[index - 1] if index else ()


def _blocks(text: str) -> Blocks:
    blocks = Blocks()
    if matter := _FRONT_MATTER.match(text):
        newlines = matter[0].count("\n")
        blocks.add("front_matter", 0, 0, newlines + 1)
        text = "\n" * newlines + text[matter.end() :]
    parse_blocks(text, blocks)
    return blocks


def _paths(headings: list[Heading]) -> Iterator[tuple[str, ...]]:
    """For each heading, its own text after those of the sections that hold it."""
    path: list[tuple[int, str]] = []
    for heading in headings:
        path = [outer for outer in path if outer[0] < heading.depth]
        path.append((heading.depth, heading_text(heading.title)))
        yield tuple(title for _, title in path)
