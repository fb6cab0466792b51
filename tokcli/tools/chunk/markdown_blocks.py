"""Runs markdown-it's block rules, and leaves out the work that only rendering needs.

A full parse tries every rule on every line, and builds a rich token for each block. Here a line is
offered only to the rules that its first character can start, and a finished token is a row of
four columns. The rules themselves are the library's, and a test holds the result to a full parse's.
"""

from __future__ import annotations

import re
from array import array
from functools import cache
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.parser_block import RuleFuncBlockType
from markdown_it.ruler import Ruler
from markdown_it.rules_block import StateBlock

from tokcli.tools.chunk.structure import DoesNotParse

_MAX_NESTING = 100  # markdown-it recurses for each level, and skips what lies deeper
_MAX_VISITS_PER_LINE = 50  # some runs of quotes make it read all that follows for each line
_FIRST_CHARACTERS = {
    "fence": "`~",
    "blockquote": ">",
    "hr": "*-_",
    "list": "*+-0123456789",
    "reference": "[",
    "html_block": "<",
    "heading": "#",
}
_LINE = re.compile(r"^([ \t]*+).*+", re.MULTILINE)
_DELIMITER_ROW_STARTS = ("|", "-", ":")
_UNDERLINE = re.compile(r"\n[ \t>]*+(?:=++|-++)[ \t]*+$", re.MULTILINE)  # of a setext heading
_UNUSED = frozenset({"thead_open", "tbody_open", "tr_open", "th_open", "td_open"})


class Heading(NamedTuple):
    block: int  # its index among the blocks
    depth: int  # from 1 to 6
    title: str


class Blocks:
    """A document's blocks, each before those inside it, in columns, since there may be millions."""

    def __init__(self) -> None:
        self.types: list[str] = []
        self.levels = bytearray()  # how many blocks hold each
        self.first_lines = array("I")
        self.end_lines = array("I")  # the line after its last
        self.headings: list[Heading] = []

    def add(self, type: str, level: int, first_line: int = 0, end_line: int = 0) -> None:
        self.types.append(type)
        self.levels.append(level)
        self.first_lines.append(first_line)
        self.end_lines.append(end_line)


def parse_blocks(text: str, blocks: Blocks) -> None:
    """Adds the blocks of a text whose lines end in LF. A table's rows and cells are left out.

    Raises:
        DoesNotParse: The time would not be linear.
    """
    has_underlines = _UNDERLINE.search(text) is not None
    parser = _parser(has_underlines)
    state = _State(text, parser, blocks, has_underlines)
    parser.block.tokenize(state, 0, state.lineMax)
    state.finish(0)


class _Token:
    """What the rules set on a token. `map` is its first line, and the line after its last."""

    __slots__ = (
        *("attrs", "children", "content", "hidden", "info"),
        *("index", "map", "markup", "meta", "tag", "inline"),
    )
    content: str
    index: int
    inline: _Token | None  # a heading's text
    map: list[int]
    tag: str


class _State(StateBlock):
    _discarded = _Token()  # written to, and never read

    def __init__(self, text: str, parser: MarkdownIt, blocks: Blocks, has_underlines: bool) -> None:
        super().__init__("", parser, {}, [])
        self.src = text
        self._index_lines()
        self.has_underlines = has_underlines
        self.visits_left = _MAX_VISITS_PER_LINE * (self.lineMax + _MAX_NESTING)
        self._blocks = blocks
        self._unfinished: list[_Token] = []  # one for each level

    def _index_lines(self) -> None:
        """The library's tables of lines, as arrays. Its lists take five times the memory."""
        tables: list[Any] = [array("i") for _ in range(4)]
        starts, ends, indents, columns = tables
        size = len(self.src)
        for line in _LINE.finditer(self.src):
            if line.end(1) < size:  # spaces at the very end are no line
                starts.append(line.start())
                ends.append(line.end())
                indents.append(len(line[1]))
                columns.append(len(line[1].expandtabs(4)))
        self.lineMax = len(starts)
        for table, last in zip(tables, (size, size, 0, 0), strict=True):
            table.append(last)
        tables.append(array("i", [0]) * len(starts))
        self.bMarks, self.eMarks, self.tShift, self.sCount, self.bsCount = tables

    def push(self, ttype: str, tag: str, nesting: int) -> Any:
        level = self.level
        self.level += nesting
        if nesting < 0 or ttype in _UNUSED:
            return self._discarded
        if ttype == "inline":
            return self._unfinished[-1].inline or self._discarded
        self.finish(level)
        token = _Token()
        token.index, token.tag = len(self._blocks.types), tag
        token.inline = _Token() if ttype == "heading_open" else None
        self._unfinished.append(token)
        self._blocks.add(ttype, level)
        return token

    def finish(self, level: int) -> None:
        """Stores the tokens from a level on. A rule may write to one until the next one starts."""
        blocks = self._blocks
        while len(self._unfinished) > level:
            token = self._unfinished.pop()
            blocks.first_lines[token.index], blocks.end_lines[token.index] = token.map
            if token.inline:
                title = token.inline.content
                blocks.headings.append(Heading(token.index, int(token.tag[1]), title))

    def getLines(self, begin: int, end: int, indent: int, keepLastLF: bool) -> str:
        """Only the lines of a setext heading are needed. Code and HTML keep their last LF."""
        if keepLastLF or not self.has_underlines:
            return ""
        return super().getLines(begin, end, indent, keepLastLF)


class _Dispatcher(Ruler[RuleFuncBlockType]):
    """Gives each chain of `ruler` as one rule."""

    def __init__(self, ruler: Ruler[RuleFuncBlockType]) -> None:
        super().__init__()
        self._names = ruler.get_active_rules()
        name_of = dict(zip(ruler.getRules(""), self._names, strict=True))
        self._chains = {
            chain: [_dispatch({name_of[rule]: rule for rule in ruler.getRules(chain)})]
            for chain in ("", *self._names)
        }

    def getRules(self, chainName: str = "") -> list[RuleFuncBlockType]:
        return self._chains[chainName]

    def get_active_rules(self) -> list[str]:
        return self._names


def _dispatch(rules: dict[str, RuleFuncBlockType]) -> RuleFuncBlockType:
    table = rules.pop("table", None)  # the first rule, and the only one that the next line starts
    general = [rule for name, rule in rules.items() if name not in _FIRST_CHARACTERS]
    by_first = {
        first: [rule for name, rule in rules.items() if first in _FIRST_CHARACTERS.get(name, first)]
        for first in "".join(_FIRST_CHARACTERS.values())
    }

    def dispatch(state: Any, line: int, end: int, silent: bool) -> bool:
        state.visits_left -= 1
        if state.visits_left < 0:
            raise DoesNotParse("would take too long to parse as Markdown")
        text, starts, indents = state.src, state.bMarks, state.tShift
        if (
            table
            and text.startswith(_DELIMITER_ROW_STARTS, starts[line + 1] + indents[line + 1])
            and table(state, line, end, silent)
        ):
            return True
        at = starts[line] + indents[line]
        for rule in by_first.get(text[at : at + 1], general):
            if rule(state, line, end, silent):
                return True
        return False

    return dispatch


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url


@cache
def _parser(has_underlines: bool) -> MarkdownIt:
    parser = _Parser("commonmark", {"maxNesting": _MAX_NESTING, "inline_definitions": True})
    if not has_underlines:
        parser.disable("lheading")  # it would read each paragraph a second time
    parser.block.ruler = _Dispatcher(parser.enable("table").block.ruler)
    return parser
