"""Runs tree-sitter, and keeps from it the texts that would crash it or take quadratic time."""

from __future__ import annotations

import re
from functools import cache
from importlib import import_module

from tokcli.engine.errors import TokcliError, install_command
from tokcli.tools.chunk.languages import LANGUAGES
from tokcli.tools.chunk.structure import DoesNotParse

_MISSING_EXTRA = f"Chunking code needs the code extra: {install_command('code')}"
try:
    from tree_sitter import Language, Node, Parser, Query, QueryCursor
except ImportError:
    raise TokcliError(_MISSING_EXTRA) from None

# Python's scanner keeps two bytes for each level and one for each open string, of up to 255, in a
# buffer of 1,024 bytes, and writes past its end. Python itself allows 100 levels.
_MAX_INDENTS = 380
_INDENT = re.compile(rb"\n((?:[ \t\f\r]++|\\\r?\n)++)")

# The lexer reads ahead again from each of a run of comments, or of comments that are never closed.
_READ_BYTES = 4096
_MAX_READS_PER_BYTE = 20
_SPARE_BYTES = 100_000_000

# From each token that has no name, such as a bracket, a query looks ahead for a sibling with one.
_MAX_STRAY_TOKENS = 20_000

_WIDE_SPACE = re.compile(r"[^\S\x00-\x7f]|\ufeff")
_NOT_ASCII = re.compile(r"[^\x01-\x7f]")


def parse(text: str, language: str) -> tuple[Node, dict[str, list[Node]]]:
    """The root, and the nodes that are a "function", a "type", a "preamble" or an "error".

    Their offsets count characters.

    Raises:
        DoesNotParse: The parser would crash, or its time would not be linear.
    """
    grammar, query = _grammar(language)
    source = _as_ascii(text)
    if language == "python" and len(set(_INDENT.findall(source))) > _MAX_INDENTS:
        raise DoesNotParse("has too many levels of indentation to parse as python")
    bytes_left = _MAX_READS_PER_BYTE * len(source) + _SPARE_BYTES

    def read(at: int, _point: object) -> bytes:
        nonlocal bytes_left
        bytes_left -= _READ_BYTES
        return source[at : at + _READ_BYTES] if bytes_left >= 0 else b""

    root = Parser(grammar).parse(read).root_node
    if bytes_left < 0 or _has_too_many_stray_tokens(root):
        raise DoesNotParse(f"would take too long to parse as {language}")
    return root, QueryCursor(query).captures(root)


def _has_too_many_stray_tokens(root: Node) -> bool:
    nodes = [root] if root.has_error else []
    while nodes:
        node = nodes.pop()
        if node.is_error and node.child_count - node.named_child_count > _MAX_STRAY_TOKENS:
            return True
        nodes += (child for child in node.named_children if child.has_error)
    return False


@cache
def _grammar(name: str) -> tuple[Language, Query]:
    language = LANGUAGES[name]
    module, function = language.grammar.split()
    try:
        grammar = Language(getattr(import_module(module), function)())
    except ImportError:
        raise TokcliError(_MISSING_EXTRA) from None
    kinds = {
        "function": language.functions,
        "type": language.types,
        "preamble": language.preambles,
        "error": "ERROR",
    }
    patterns = (f"({type}) @{kind}" for kind, types in kinds.items() for type in types.split())
    return grammar, Query(grammar, " ".join(patterns))


def _as_ascii(text: str) -> bytes:
    """One byte for each character, so that the tree's offsets count characters.

    Outside strings and comments, a character that is not ASCII is a space or part of a name.
    """
    if not text.isascii() or "\0" in text:
        text = _NOT_ASCII.sub("z", _WIDE_SPACE.sub(" ", text))
    return text.encode()
