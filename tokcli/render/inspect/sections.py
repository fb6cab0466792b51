"""The sections of `inspect`."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from unicodedata import name as unicode_name

from rich.text import Text

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup
from tokcli.engine.util.buffers import as_bytes
from tokcli.render.common.layout import Cell, Screen, heading, pad, remark, table, title
from tokcli.render.common.numbers import percent, ratio
from tokcli.render.common.token_text import abridged, colored_text, token_chip, token_chips
from tokcli.render.common.tokens import cells, hex_bytes, name_text, shown
from tokcli.tools.inspect.reading import Inspection

NO_WORDS = "Most letters are in a script without spaces, so words are not a fair measure."
_MAX_HEX_BYTES = 13


def text_section(
    inspection: Inspection, aligned_texts: Sequence[AlignedText], screen: Screen
) -> Iterator[Text]:
    yield from title(inspection.bound.tokenizer, screen)
    yield Text()
    if not inspection.stats.bytes and not inspection.aligned_texts:
        yield Text("The text is empty.", "muted")
    for aligned in aligned_texts:
        if inspection.stats.documents > 1 and aligned.label != aligned.text:
            yield name_text(aligned.label, screen.width, "muted")
        yield from colored_text(aligned, screen)


def token_table(
    aligned_texts: Sequence[AlignedText], window: range, screen: Screen
) -> Iterator[Text]:
    most = _MAX_HEX_BYTES * screen.width // 78
    rows: list[list[Cell]] = []
    for aligned in aligned_texts:
        for group in aligned.token_groups():
            spelt = [Text(hex_bytes(aligned.bytes_of(t), most), "muted") for t in group.tokens]
            rows += (
                [
                    Text(str(token.number), "muted"),
                    token_chip(token, screen.color),
                    Text(str(token.id), "accent"),
                    Text(f"{token.start}:{token.end}", "muted"),
                    data,
                    _note(token, group),
                ]
                for token, data in zip(group.tokens, _bracketed(spelt, group), strict=True)
                if token.number in window
            )
    if rows:
        yield from heading("Tokens", screen)
        yield from table(rows, "><>><<", screen, ("#", "Token", "ID", "Span", "Bytes", ""))


def _bracketed(spelt: list[Text], group: TokenGroup) -> list[Text]:
    """Ties together the tokens that share some text, and shows that text once."""
    if len(spelt) < 2:
        return spelt
    width, brackets = max(map(cells, spelt)), "╮" + "│" * (len(spelt) - 2) + "╯"
    tied = [pad(one, width + 1).append(b, "muted") for one, b in zip(spelt, brackets, strict=True)]
    tied[0].append(" " + shown(abridged(group.text)))
    return tied


def _note(token: Token, group: TokenGroup) -> Text:
    is_alone = len(group.tokens) == 1
    note = Text()
    if token.kind != "normal" and (token.kind != "byte" or is_alone):
        note.append(f"{token.kind} ", "bad" if token.kind == "unknown" else "muted")
    source = as_bytes(group.text).strip()
    own = (token.data.strip(), token.data.removeprefix(b"##").removesuffix(b"</w>"))
    if is_alone and group.text and source not in own:
        note.append("for ", "muted").append(shown(abridged(group.text)))
    return note


def _in_window(group: TokenGroup, window: range, whole: bool) -> bool:
    return group.tokens[0].number in window if group.tokens else whole


def whole_words(aligned: AlignedText) -> Iterator[TokenGroup]:
    """A word at an open end may go on beyond it."""
    end = aligned.start + len(aligned.text)
    for word in aligned.words():
        cut_before = aligned.open_start and word.start == aligned.start
        if not cut_before and not (aligned.open_end and word.start + len(word.text) == end):
            yield word


def word_table(inspection: Inspection, window: range, screen: Screen) -> Iterator[Text]:
    whole = window.start == 0 and window.stop >= inspection.stats.tokens
    words = (word for aligned in inspection.aligned_texts for word in whole_words(aligned))
    rows: list[list[Cell]] = [
        [
            shown(abridged(word.text)),
            Text(str(len(word.tokens)), "title" if len(word.tokens) > 1 else "muted"),
            token_chips(word.tokens, screen.color),
            Text(" ".join(str(token.id) for token in word.tokens), "accent"),
        ]
        for word in words
        if _in_window(word, window, whole)
    ]
    yield from heading("Words", screen, "by Unicode word boundaries")
    yield from table(rows, "<><<", screen, ("Word", "Tokens", "Cut", "IDs"))


def code_point(character: str) -> int | None:
    """None for a byte that is not UTF-8."""
    return None if 0xDC80 <= ord(character) < 0xDD00 else ord(character)


def byte_table(inspection: Inspection, window: range, screen: Screen) -> Iterator[Text]:
    whole = window.start == 0 and window.stop >= inspection.stats.tokens
    rows: list[list[Cell]] = []
    for aligned in inspection.aligned_texts:
        for one in (one for one in aligned.characters() if _in_window(one, window, whole)):
            data, code = as_bytes(one.text), code_point(one.text)
            rows.append(
                [
                    shown(one.text),
                    Text("not UTF-8" if code is None else f"U+{code:04X}", "muted"),
                    " ".join(map(str, data)),
                    Text(data.hex(" "), "muted"),
                    token_chips(one.tokens, screen.color) or Text("none", "muted"),
                    Text(" ".join(str(token.id) for token in one.tokens), "accent"),
                    Text(unicode_name(one.text, "").lower() * (screen.width > 100), "muted"),
                ]
            )
    yield from heading("Characters", screen)
    header = ("Char", "Code", "UTF-8", "Hex", "Cut", "IDs", "Name")
    yield from table(rows, "<<<<<<<", screen, header)


def more_rows(inspection: Inspection, window: range, screen: Screen) -> Iterator[Text]:
    total = inspection.stats.tokens
    stop = min(window.stop, total)
    if window.start > 0 or stop < total:
        onward = f"--start {stop} goes on, " * (stop < total)
        sentence = f"Tokens {window.start:,} to {stop - 1:,} of {total:,}. {onward}"
        yield from remark(sentence + "--rows N or --all shows more.", screen)


def figures(inspection: Inspection) -> list[list[tuple[str, str]]]:
    """Three columns of a value and its name: counts, ratios and shares."""
    stats = inspection.stats
    sizes = {"token": stats.tokens, "word": stats.words, "character": stats.chars}
    counts = [
        (f"{n:,}", noun + "s" * (n != 1)) for noun, n in (sizes | {"byte": stats.bytes}).items()
    ]
    ratios = [
        (ratio(stats.tokens_per_word), "tokens per word")
        if stats.has_words
        else (ratio(stats.tokens_per_char), "tokens per character"),
        (ratio(stats.chars_per_token), "characters per token"),
        (ratio(stats.bytes_per_token), "bytes per token"),
        (f"{stats.documents:,}", "documents") if stats.documents > 1 else ("", ""),
    ]
    shares = [
        (percent(inspection.whole_word_share), "words kept whole"),
        (percent(stats.unknown_share), "unknown tokens"),
        (percent(inspection.byte_fallback_share), "byte fallback"),
        ("✓", "lossless") if stats.lossless else ("✗", "lossy"),
    ]
    return [counts, ratios, shares]


def figure_style(inspection: Inspection, name: str) -> str:
    is_bad = name == "lossy" or (name == "unknown tokens" and inspection.stats.unknown)
    return "bad" if is_bad else "good" if name == "lossless" else "title"


def figure_grid(inspection: Inspection, screen: Screen) -> Iterator[Text]:
    """The columns stand side by side as far as there is room."""
    blocks = []
    for column in figures(inspection):
        pairs = [(Text(value, figure_style(inspection, name)), name) for value, name in column]
        blocks.append(list(table([pair for pair in pairs if pair[0]], "><", screen, gap=1)))
    while blocks:
        widths = [max(map(cells, block)) for block in blocks]
        count = max(n for n in range(len(blocks)) if sum(widths[: n + 1]) + 2 * n <= screen.width)
        gap = min((screen.width - sum(widths[: count + 1])) // (count or 1), 6)
        rows: list[Sequence[Cell]] = list(zip_longest(*blocks[: count + 1], fillvalue=Text()))
        yield from table(rows, "<" * (count + 1), screen, gap=gap)
        del blocks[: count + 1]


def statistics(inspection: Inspection, screen: Screen) -> Iterator[Text]:
    yield from heading("Statistics", screen)
    yield from figure_grid(inspection, screen)
    if not inspection.stats.has_words:
        yield from remark(NO_WORDS, screen)
