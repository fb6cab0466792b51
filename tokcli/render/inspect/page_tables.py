"""The tokens, words and characters of `inspect`, as the tables of a page."""

from collections.abc import Iterable, Mapping, Sequence
from unicodedata import name as unicode_name

from rich.text import Text

from tokcli.engine.metrics.aligned import Token
from tokcli.render.common.html import Chip, PageCell, Row, Span, Table, page_chip
from tokcli.render.common.token_text import abridged
from tokcli.render.common.tokens import hex_bytes, shown
from tokcli.render.inspect import sections
from tokcli.tools.inspect.result import InspectResult
from tokcli.tools.inspect.words import characters_with_new_tokens, joined_words

_MAX_HEX_BYTES = 24


def number_span(tokens: Sequence[Token]) -> Span:
    """This page links by tokens' numbers, which run on through all documents."""
    return Span(0, tokens[0].number, tokens[-1].number + 1)


def cut(tokens: Iterable[Token], colors: Mapping[int, int]) -> list[Chip]:
    """The vocabulary's tokens, such as `##able`, each on the colour that it has in the text."""
    return [
        page_chip(one.data, colors[one.number], "normal" if one.kind == "byte" else one.kind)
        for one in tokens
    ]


def id_text(tokens: Iterable[Token]) -> Text:
    return Text(" ".join(str(token.id) for token in tokens), "accent")


def _row(cells: Sequence[PageCell], tokens: Sequence[Token]) -> Row:
    return Row(cells, number_span(tokens) if tokens else None)


def token_table(result: InspectResult, window: range, colors: Mapping[int, int]) -> Table:
    rows = []
    for aligned in result.aligned_texts:
        for group in aligned.token_groups():
            for token in (token for token in group.tokens if token.number in window):
                note = sections.token_note(token, group)
                if len(group.tokens) > 1:
                    note.append("part of ", "muted").append(shown(abridged(group.text).strip()))
                cells: list[PageCell] = [
                    Text(str(token.number), "muted"),
                    cut([token], colors),
                    id_text([token]),
                    Text(f"{token.start}:{token.end}", "muted"),
                    Text(hex_bytes(aligned.bytes_of(token), _MAX_HEX_BYTES), "muted code"),
                    note,
                ]
                rows.append(_row(cells, [token]))
    return Table(("#", "Token", "ID", "Span", "Bytes", "Note"), "><>><<", rows)


def word_table(result: InspectResult, window: range, colors: Mapping[int, int]) -> Table:
    rows = [
        _row(
            [
                shown(abridged(word.text)),
                Text(str(len(word.tokens)), "title" if len(word.tokens) > 1 else "muted"),
                cut(word.tokens, colors),
                id_text(word.tokens),
            ],
            word.tokens,
        )
        for aligned in result.aligned_texts
        for word in joined_words(aligned)
        if sections.in_window(word, window, result)
    ]
    return Table(sections.WORD_HEADER, "<><<", rows)


def character_table(result: InspectResult, window: range, colors: Mapping[int, int]) -> Table:
    rows = []
    for aligned in result.aligned_texts:
        for one, new in characters_with_new_tokens(aligned):
            if sections.in_window(one, window, result):
                chips = cut(new, colors)
                if len(new) < len(one.tokens):
                    chips.insert(0, Chip("muted", [(sections.CONTINUED, "")]))
                cells: list[PageCell] = [
                    *sections.character_cells(one.text),
                    chips or Text("none", "muted"),
                    id_text(new),
                    Text(unicode_name(one.text, "").lower(), "muted"),
                ]
                rows.append(_row(cells, one.tokens))
    return Table(sections.CHARACTER_HEADER, "<<<<<<<", rows)
