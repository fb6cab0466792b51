"""The structure of source code, from tree-sitter's syntax tree."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from tokcli.tools.chunk.languages import likely_languages, may_have_function
from tokcli.tools.chunk.structure import DoesNotParse, Span, Structure, heading_text
from tokcli.tools.chunk.syntax_tree import parse

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_HEADINGS = 16
_MAX_LINE_CHARS = 2000  # the start of a longer line, as in minified code, is not searched for
_MAX_DEPTH = 64  # of a search from the root, which each chunk repeats
_MAX_GUESSES = 4
_TRIAL_CHARS = 16_000
_MAX_TRIAL_ERRORS = 8  # cutting sound code short makes a few
_CLOSERS = " \"\"\"#### ''' ` */"  # for a string or a comment that the trial cuts short

_DECORATOR = re.compile(r"^[ \t]*+(@|#\[)", re.MULTILINE)  # or Rust's attribute
_DIRECTIVE = re.compile(r"^# ?(?:include|define|ifn?def)\b", re.MULTILINE)
_BINDINGS = {  # the field that names a function which is given as a value
    "variable_declarator": "name",
    "public_field_definition": "name",
    "field_definition": "property",
    "pair": "key",
    "assignment_expression": "left",
}


class _Definition(NamedTuple):
    start: int
    end: int
    node: Node
    is_function: bool


class Code(Structure):
    """A grammar recovers from an error, so one does not cost a file its other definitions."""

    def __init__(self, text: str, language: str) -> None:
        super().__init__(text)
        self.language = language
        self._root, found = parse(self.text, language)
        self.is_sound = not self._root.has_error
        self._definitions = sorted(
            (
                _Definition(node.start_byte, node.end_byte, node, kind == "function")
                for kind in ("function", "type")
                for node in found.get(kind, ())
                # C's `struct point` is a definition only with its members.
                if kind == "function" or language != "c" or node.child_by_field_name("body")
            ),
            key=lambda one: (one.start, -one.end),
        )
        self._errors = [node.byte_range for node in found.get("error", ())]
        self._preambles = self._by_next_line(found.get("preamble", []))
        self._starts = list(self._outer_starts())
        self._names: dict[int, str | None] = {}

    def spans(self) -> Iterator[Span]:
        """Functions, then their decorators, their whole lines and their comments; then types."""
        pairs = list(zip(self._starts, self._definitions, strict=True))
        functions = [(start, one) for start, one in pairs if one.is_function]
        for _, one in functions:
            yield one.start, one.end
        for start, one in functions:
            if decorator := _DECORATOR.search(self.text, start, one.start):
                yield decorator.start(1), one.end
        for _, one in functions:
            yield self._line_start(one.start), one.end
        for _, one in functions:
            yield one.start, self._line_end(one.end)
        for start, one in functions:
            line = self._line_start(one.start)
            while line > start:  # the nearest first
                line = self._preambles[line]
                yield line, self._line_end(one.start)
        for start, one in pairs:
            if not one.is_function:
                yield self._line_start(one.start), self._line_end(one.end)
                yield start, self._line_end(one.start)

    def cuts(self, floor: int, low: int, high: int) -> Iterator[int]:
        within_lines = []
        for node in self._nodes_starting(low, high):
            start = self._line_start(node.start_byte)
            if self.text[start : node.start_byte].strip() or not self._starts_line(start):
                within_lines.append(node.start_byte)
            elif start not in self._preambles:
                yield start
        yield from self.line_starts(floor + 1, high)
        yield from within_lines

    def headings(self, at: int) -> tuple[str, ...]:
        """The names of the definitions that hold a character, or whose preamble does."""
        index = bisect_right(self._starts, at) - 1
        around = self._enclosing[index] if index >= 0 else ()
        names = (self._name(one) for one in around if at < self._definitions[one].end)
        return tuple(filter(None, names))

    def check(self) -> int | None:
        """The first line that the grammar could not read, if there is one.

        Macros and `#if` put errors in most real C, which count only if they cover half of it.

        Raises:
            DoesNotParse: There are errors, and no sound function to keep whole.
        """
        if self.is_sound:
            return None
        sound, unread = self.coverage()
        is_c = self.language == "c" and (self._definitions or _DIRECTIVE.search(self.text))
        if is_c and 2 * unread <= len(self.text):
            return None
        node = self._root
        while child := next((one for one in node.children if one.has_error), None):
            node = child
        line = self.text.count("\n", 0, node.start_byte) + 1
        if not sound:
            raise DoesNotParse(f"does not parse as {self.language} at its line {line:,}")
        return line

    def coverage(self) -> tuple[int, int]:
        """How many characters lie in functions with no error, and how many others in errors."""
        marks = bytearray(len(self.text))
        for start, end in _outermost(self._errors):
            marks[start:end] = b"e" * (end - start)
        functions = (one for one in self._definitions if one.is_function)
        sound = [(one.start, one.end) for one in functions if not one.node.has_error]
        for start, end in _outermost(sound):
            marks[start:end] = b"f" * (end - start)
        return marks.count(b"f"), marks.count(b"e")

    def _nodes_starting(self, low: int, high: int) -> Iterator[Node]:
        """The named nodes that start in a range: the shallowest first, and of those the last."""
        level = [self._root]
        for _ in range(_MAX_DEPTH):
            level = [child for node in level for child in _children_in(node, low, high)]
            if not level:
                return
            for node in reversed(level):
                if node.is_named and node.start_byte >= low:
                    yield node

    def _by_next_line(self, preambles: list[Node]) -> dict[int, int]:
        """The start of each preamble that begins its line, by the start of the line below it."""
        found = {}
        for start, end in (node.byte_range for node in preambles):
            line = self._line_start(start)
            if self._starts_line(line) and not self.text[line:start].strip():
                below = self._line_end(end - 1)
                if not self.text[end:below].strip():
                    found[below] = line
        return found

    def _outer_starts(self) -> Iterator[int]:
        """Each definition's start, with its line and its preamble if it is first on that line."""
        previous = -1
        for one in self._definitions:
            start = self._line_start(one.start)
            if start <= previous:
                start = one.start
            while start in self._preambles and self._preambles[start] > previous:
                start = self._preambles[start]
            previous = one.start
            yield start

    def _starts_line(self, at: int) -> bool:
        return not at or self.text[at - 1] == "\n"

    def _line_start(self, at: int) -> int:
        """The start of the line, or `at` itself far into a long line."""
        start = self.text.rfind("\n", max(at - _MAX_LINE_CHARS, 0), at) + 1
        return start if start or at <= _MAX_LINE_CHARS else at

    def _line_end(self, at: int) -> int:
        """The start of the next line, or `at` itself if that is far off."""
        end = self.text.find("\n", at, at + _MAX_LINE_CHARS) + 1
        return end or (len(self.text) if at + _MAX_LINE_CHARS >= len(self.text) else at)

    @cached_property
    def _enclosing(self) -> list[tuple[int, ...]]:
        """For each definition, the indexes of those around it, and its own."""
        found: list[tuple[int, ...]] = []
        stack: list[int] = []
        for index, one in enumerate(self._definitions):
            while stack and self._definitions[stack[-1]].end <= one.start:
                stack.pop()
            stack.append(index)
            found.append(tuple(stack[:_MAX_HEADINGS]))
        return found

    def _name(self, index: int) -> str | None:
        if index not in self._names:
            node = _name_node(self._definitions[index].node, self._root)
            self._names[index] = node and heading_text(self.text[node.start_byte : node.end_byte])
        return self._names[index]


def parse_any_language(text: str) -> Code:
    """The first parse with no error, of the likeliest few languages, or else the best of those.

    Raises:
        DoesNotParse: None of them finds a function.
    """
    tried = []
    for language in likely_languages(text)[:_MAX_GUESSES]:
        try:
            if _is_hopeless(text, language):
                continue
            code = Code(text, language)
        except DoesNotParse:
            continue
        if code.is_sound:
            return code
        tried.append(code)
    best = max(tried, key=lambda code: code.coverage()[0], default=None)
    # C's errors are for `check` to judge.
    if not best or (not best.coverage()[0] and best.language != "c"):
        raise DoesNotParse("does not parse in any known language")
    return best


def _is_hopeless(text: str, language: str) -> bool:
    """Whether a long text can have neither a function nor a parse with no error.

    Its start shows that, and parsing all of it would be slow, as recovering from errors is.
    """
    if len(text) < 2 * _TRIAL_CHARS or may_have_function(text, language):
        return False
    _, found = parse(text[:_TRIAL_CHARS] + _CLOSERS, language)
    return sum(node.end_byte < _TRIAL_CHARS for node in found.get("error", ())) > _MAX_TRIAL_ERRORS


def _children_in(node: Node, low: int, high: int) -> Iterator[Node]:
    """The children that reach into a range. A cursor skips the others without making them."""
    cursor = node.walk()
    has_child = cursor.goto_first_child_for_byte(low) is not None
    while has_child and (child := cursor.node) and child.start_byte <= high:
        yield child
        has_child = cursor.goto_next_sibling()


def _outermost(spans: list[Span]) -> Iterator[Span]:
    reached = 0
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > reached:
            yield start, end
            reached = end


def _name_node(node: Node, root: Node) -> Node | None:
    if node.type == "impl_item":
        return node.child_by_field_name("type")
    if declarator := node.child_by_field_name("declarator"):  # in C, around the name
        while inner := declarator.child_by_field_name("declarator") or (
            declarator.named_child(0) if declarator.type == "parenthesized_declarator" else None
        ):
            declarator = inner
        return declarator
    if name := node.child_by_field_name("name"):
        return name
    parent = root  # `node.parent` would descend to any depth
    for _ in range(_MAX_DEPTH):
        child = parent.child_with_descendant(node)
        if child is None or child == node:
            field = _BINDINGS.get(parent.type)
            return parent.child_by_field_name(field) if field else None
        parent = child
    return None
