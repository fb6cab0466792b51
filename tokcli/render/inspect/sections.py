"""The sections of `inspect`."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from unicodedata import name as unicode_name

from rich.text import Text

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup, code_point
from tokcli.engine.util.buffers import as_bytes
from tokcli.render.common.layout import Cell, Screen, heading, pad, remark, table
from tokcli.render.common.numbers import percent, ratio
from tokcli.render.common.token_text import abridged, token_chip, token_chips
from tokcli.render.common.tokens import cells, hex_bytes, shown
from tokcli.tools.inspect.result import InspectResult
from tokcli.tools.inspect.words import characters_with_new_tokens, joined_words

NO_WORDS = "Most letters are in a script without spaces, so words are not a fair measure."
CONTINUED = "⋮"  # the token of the row above goes on
WORD_NOTE = "by Unicode word boundaries, unless a token crosses one"
WORD_HEADER = ("Word", "Tokens", "Cut", "IDs")
CHARACTER_HEADER = ("Char", "Code", "UTF-8", "Hex", "Cut", "IDs", "Name")
_MAX_HEX_BYTES = 13


def token_table(
    aligned_texts: Sequence[AlignedText], window: range, screen: Screen
) -> Iterator[Text]:
    max_bytes = _MAX_HEX_BYTES * screen.width // 78
    rows: list[list[Cell]] = []
    for aligned in aligned_texts:
        for group in aligned.token_groups():
            hex_cells = [
                Text(hex_bytes(aligned.bytes_of(t), max_bytes), "muted") for t in group.tokens
            ]
            rows += (
                [
                    Text(str(token.number), "muted"),
                    token_chip(token, screen.color),
                    Text(str(token.id), "accent"),
                    Text(f"{token.start}:{token.end}", "muted"),
                    data,
                    token_note(token, group),
                ]
                for token, data in zip(group.tokens, _bracketed(hex_cells, group), strict=True)
                if token.number in window
            )
    if rows:
        yield from heading("Tokens", screen)
        yield from table(rows, "><>><<", screen, ("#", "Token", "ID", "Span", "Bytes", ""))


def _bracketed(hex_cells: list[Text], group: TokenGroup) -> list[Text]:
    """Ties together the tokens that share some text, and shows that text once."""
    if len(hex_cells) < 2:
        return hex_cells
    width, brackets = max(map(cells, hex_cells)), "╮" + "│" * (len(hex_cells) - 2) + "╯"
    tied = [
        pad(one, width + 1).append(b, "muted") for one, b in zip(hex_cells, brackets, strict=True)
    ]
    tied[0].append(" " + shown(abridged(group.text)))
    return tied


def token_note(token: Token, group: TokenGroup) -> Text:
    is_alone = len(group.tokens) == 1
    note = Text()
    if token.kind != "normal" and (token.kind != "byte" or is_alone):
        note.append(f"{token.kind} ", "bad" if token.kind == "unknown" else "muted")
    source = as_bytes(group.text).strip()
    own = (token.data.strip(), token.data.removeprefix(b"##").removesuffix(b"</w>"))
    if is_alone and group.text and source not in own:
        note.append("for ", "muted").append(shown(abridged(group.text)))
    return note


def in_window(group: TokenGroup, window: range, result: InspectResult) -> bool:
    """A group with no token has no number, so it is shown only if every token is."""
    shows_all = window.start == 0 and window.stop >= result.stats.tokens
    return group.tokens[0].number in window if group.tokens else shows_all


def word_table(result: InspectResult, window: range, screen: Screen) -> Iterator[Text]:
    words = (word for aligned in result.aligned_texts for word in joined_words(aligned))
    rows: list[list[Cell]] = [
        [
            shown(abridged(word.text)),
            Text(str(len(word.tokens)), "title" if len(word.tokens) > 1 else "muted"),
            token_chips(word.tokens, screen.color),
            Text(" ".join(str(token.id) for token in word.tokens), "accent"),
        ]
        for word in words
        if in_window(word, window, result)
    ]
    yield from heading("Words", screen, WORD_NOTE)
    yield from table(rows, "<><<", screen, WORD_HEADER)


def byte_table(result: InspectResult, window: range, screen: Screen) -> Iterator[Text]:
    rows: list[list[Cell]] = []
    for aligned in result.aligned_texts:
        for one, new in characters_with_new_tokens(aligned):
            if not in_window(one, window, result):
                continue
            cut = [Text(CONTINUED, "muted")] if len(new) < len(one.tokens) else []
            cut += [token_chips(new, screen.color)] if new else []
            name = unicode_name(one.text, "").lower() if screen.width > 100 else ""
            rows.append(
                [
                    *character_cells(one.text),
                    Text(" ").join(cut) or Text("none", "muted"),
                    Text(" ".join(str(token.id) for token in new), "accent"),
                    Text(name, "muted"),
                ]
            )
    yield from heading("Characters", screen)
    yield from table(rows, "<<<<<<<", screen, CHARACTER_HEADER)


def character_cells(character: str) -> list[Cell]:
    """A character, its code point, and its bytes in decimal and in hex."""
    data, code = as_bytes(character), code_point(character)
    return [
        shown(character),
        Text("not UTF-8" if code is None else f"U+{code:04X}", "muted"),
        " ".join(map(str, data)),
        Text(data.hex(" "), "muted"),
    ]


def more_rows(result: InspectResult, window: range, screen: Screen) -> Iterator[Text]:
    for note in more_rows_notes(result, window):
        yield from remark(note, screen)


def more_rows_notes(result: InspectResult, window: range) -> Iterator[str]:
    total = result.stats.tokens
    stop = min(window.stop, total)
    if window.start > 0 or stop < total:
        onward = f"--start {stop} goes on, " if stop < total else ""
        sentence = f"Tokens {window.start:,} to {stop - 1:,} of {total:,}. {onward}"
        yield sentence + "--rows N or --all shows more."


def figures(result: InspectResult) -> list[list[tuple[str, str]]]:
    """Three columns of a value and its name: counts, ratios and shares."""
    stats = result.stats
    sizes = {
        "token": stats.tokens,
        "word": stats.words,
        "character": stats.chars,
        "byte": stats.bytes,
    }
    counts = [(f"{n:,}", noun if n == 1 else f"{noun}s") for noun, n in sizes.items()]
    ratios = [
        (ratio(stats.tokens_per_word), "tokens per word")
        if stats.has_words
        else (ratio(stats.tokens_per_char), "tokens per character"),
        (ratio(stats.chars_per_token), "characters per token"),
        (ratio(stats.bytes_per_token), "bytes per token"),
        (f"{stats.documents:,}", "documents") if stats.documents > 1 else ("", ""),
    ]
    shares = [
        (percent(result.whole_word_share), "words kept whole"),
        (percent(stats.unknown_share), "unknown tokens"),
        (percent(result.byte_fallback_share), "byte fallback"),
        ("✓", "lossless") if stats.lossless else ("✗", "lossy"),
    ]
    return [counts, ratios, shares]


def figure_style(result: InspectResult, name: str) -> str:
    if name == "lossy" or (name == "unknown tokens" and result.stats.unknown):
        return "bad"
    return "good" if name == "lossless" else "title"


def figure_grid(result: InspectResult, screen: Screen) -> Iterator[Text]:
    """The columns stand side by side as far as there is room."""
    blocks = []
    for column in figures(result):
        pairs = [(Text(value, figure_style(result, name)), name) for value, name in column]
        blocks.append(list(table([pair for pair in pairs if pair[0]], "><", screen, gap=1)))
    while blocks:
        widths = [max(map(cells, block)) for block in blocks]
        count = max(n for n in range(len(blocks)) if sum(widths[: n + 1]) + 2 * n <= screen.width)
        gap = min((screen.width - sum(widths[: count + 1])) // (count or 1), 6)
        rows: list[Sequence[Cell]] = list(zip_longest(*blocks[: count + 1], fillvalue=Text()))
        yield from table(rows, "<" * (count + 1), screen, gap=gap)
        del blocks[: count + 1]


def statistics(result: InspectResult, screen: Screen) -> Iterator[Text]:
    yield from heading("Statistics", screen)
    yield from figure_grid(result, screen)
    if not result.stats.has_words:
        yield from remark(NO_WORDS, screen)
