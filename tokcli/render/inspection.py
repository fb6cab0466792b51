"""The sections of `inspect`."""

from collections.abc import Iterator, Sequence
from unicodedata import name as unicode_name

from rich.text import Text

from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.tools.measure_passage import Cluster, Passage, Token, as_bytes
from tokcli.engine.tools.measure_summary import MOST_IN_HISTOGRAM, Inspection, WordCost
from tokcli.render.passages import colored_text, token_chip, token_chips
from tokcli.render.tables import (
    Cell,
    Screen,
    bar,
    counted,
    heading,
    percent,
    ratio,
    remark,
    table,
)
from tokcli.render.tokens import chip, clip, name_text, shown

TOP = 10  # rows in each list of the summary
MODEL_NAMES = {"bpe": "BPE", "unigram": "Unigram", "wordpiece": "WordPiece", "word": "word-level"}
NO_WORDS = "Most letters are in a script without spaces, so words are not a fair measure."
_MOST_BYTES = 11


def describe(tokenizer: Tokenizer) -> str:
    return f"{MODEL_NAMES[tokenizer.model]}, vocabulary of {tokenizer.vocab_size:,}"


def title(tokenizer: Tokenizer, screen: Screen) -> Iterator[Text]:
    name = name_text(tokenizer.name, screen.width // 2, "title")
    return heading(name, screen, describe(tokenizer))


def text_section(inspection: Inspection, screen: Screen) -> Iterator[Text]:
    yield from title(inspection.encoding.tokenizer, screen)
    if not inspection.stats.bytes and not inspection.passages:
        yield Text("The text is empty.", "muted")
    for passage in inspection.passages:
        if inspection.stats.documents > 1 and passage.label != passage.text:
            yield name_text(passage.label, screen.width, "muted")
        yield from colored_text(passage, screen)


def hex_bytes(data: bytes, most: int = _MOST_BYTES) -> str:
    return data.hex(" ") if len(data) <= most else data[: most - 1].hex(" ") + " …"


def token_table(passages: Sequence[Passage], window: range, screen: Screen) -> Iterator[Text]:
    rows: list[list[Cell]] = []
    for passage in passages:
        for cluster in passage.clusters():
            for place, token in enumerate(cluster.tokens):
                if token.number in window:
                    rows.append(_token_row(token, cluster, place, screen))
    if rows:
        yield from heading("Tokens", screen)
        yield from table(rows, "><>><<", screen, ("#", "Token", "ID", "Span", "Bytes", ""))


def _token_row(token: Token, cluster: Cluster, place: int, screen: Screen) -> list[Cell]:
    count, note = len(cluster.tokens), Text()
    if count > 1:
        note.append("╮ " if place == 0 else "╯ " if place == count - 1 else "│ ", "muted")
    if token.kind in ("special", "added", "unknown"):
        note.append(f"{token.kind} ", "bad" if token.kind == "unknown" else "muted")
    own = token.data.removeprefix(b"##").removesuffix(b"</w>").strip()
    if cluster.text and not place and (count > 1 or own != as_bytes(cluster.text).strip()):
        note.append("" if count > 1 else "for ", "muted").append(shown(cluster.text))
    elif count == 1 and token.kind == "byte":
        note.append("byte", "muted")
    return [
        Text(str(token.number), "muted"),
        token_chip(token, screen.color),
        Text(str(token.id), "accent"),
        Text(f"{token.start}:{token.end}", "muted"),
        Text(hex_bytes(token.data, _MOST_BYTES * screen.width // 78), "muted"),
        note,
    ]


def _in_window(cluster: Cluster, window: range, whole: bool) -> bool:
    return cluster.tokens[0].number in window if cluster.tokens else whole


def whole_words(passage: Passage) -> Iterator[Cluster]:
    """A word at an open end may go on beyond it."""
    end = passage.start + len(passage.text)
    for word in passage.words():
        cut_before = passage.open_start and word.start == passage.start
        if not cut_before and not (passage.open_end and word.start + len(word.text) == end):
            yield word


def word_table(inspection: Inspection, window: range, screen: Screen) -> Iterator[Text]:
    whole = window.start == 0 and window.stop >= inspection.stats.tokens
    words = (word for passage in inspection.passages for word in whole_words(passage))
    rows: list[list[Cell]] = [
        [
            shown(word.text),
            Text(str(len(word.tokens)), "title" if len(word.tokens) > 1 else "muted"),
            token_chips(word.tokens, screen.color),
            Text(" ".join(str(token.id) for token in word.tokens), "accent"),
        ]
        for word in words
        if _in_window(word, window, whole)
    ]
    yield from heading("Words", screen, "by Unicode word boundaries")
    yield from table(rows, "<><<", screen, ("Word", "Tokens", "Pieces", "IDs"))


def code_point(character: str) -> int | None:
    """None for a byte that is not UTF-8."""
    return None if 0xDC80 <= ord(character) < 0xDD00 else ord(character)


def byte_table(inspection: Inspection, window: range, screen: Screen) -> Iterator[Text]:
    whole = window.start == 0 and window.stop >= inspection.stats.tokens
    rows: list[list[Cell]] = []
    for passage in inspection.passages:
        for one in (one for one in passage.characters() if _in_window(one, window, whole)):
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
    header = ("Char", "Code", "UTF-8", "Hex", "Tokens", "IDs", "Name")
    yield from table(rows, "<<<<<<<", screen, header)


def more_rows(inspection: Inspection, window: range, screen: Screen) -> Iterator[Text]:
    total = inspection.stats.tokens
    stop = min(window.stop, total)
    if window.start > 0 or stop < total:
        onward = f"--from {stop} goes on, " * (stop < total)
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
        (percent(stats.unknown_rate), "unknown tokens"),
        (percent(inspection.byte_rate), "byte fallback"),
        ("yes" if stats.lossless else "no", "lossless"),
    ]
    return [counts, ratios, shares]


def statistics(inspection: Inspection, screen: Screen) -> Iterator[Text]:
    stats, columns = inspection.stats, figures(inspection)
    alarms = {"unknown tokens": stats.unknown, "lossless": not stats.lossless}
    lines = zip(*columns, strict=True) if screen.width >= 70 else zip(sum(columns, []))
    rows = [
        [
            cell
            for value, name in line
            for cell in (Text(value, "bad" if alarms.get(name) else "title"), name + "   ")
        ]
        for line in lines
        if any(value for value, _ in line)
    ]
    yield from heading("Statistics", screen)
    yield from table(rows, "><" * (len(rows[0]) // 2), screen, gap=1)
    if not stats.has_words:
        yield from remark(NO_WORDS, screen)


def histogram_label(tokens: int) -> str:
    return f"{tokens}+" if tokens == MOST_IN_HISTOGRAM else str(tokens)


def summary(inspection: Inspection, screen: Screen) -> Iterator[Text]:
    stats, tokenizer = inspection.stats, inspection.encoding.tokenizer
    room = max(min(screen.width - 40, 60), 4)
    if stats.has_words and (histogram := inspection.histogram):
        most = max(histogram.values())
        rows: list[list[Cell]] = [
            [
                histogram_label(n),
                f"{words:,}",
                percent(words / stats.words),
                bar(words / most, room),
            ]
            for n, words in histogram.items()
        ]
        yield from heading("Tokens per word", screen)
        yield from table(rows, ">>><", screen, ("Tokens", "Words", "Share", ""))
    commonest = inspection.used.most_common(TOP)
    rows = [
        [
            clip(chip(tokenizer.vocabulary.bytes(id), n, tokenizer.vocabulary.kind(id)), 20),
            Text(str(id), "accent"),
            f"{count:,}",
            percent(count / stats.tokens),
            bar(count / commonest[0][1], max(room - 12, 4), "series.2"),
        ]
        for n, (id, count) in enumerate(commonest)
    ]
    used = f"{percent(inspection.vocabulary_share)} of the vocabulary used"
    yield from heading("Commonest tokens", screen, f"{len(inspection.used):,} distinct, {used}")
    yield from table(rows, "<>>><", screen, ("Token", "ID", "Count", "Share", ""))
    if stats.has_words and (most_split := inspection.most_split(TOP)):
        yield from heading("Costliest words", screen, "in all, then in a single use")
        costliest = [word for word in inspection.costliest(TOP // 2)]
        rows = [*map(_cost_row, most_split), [""] * 4, *map(_cost_row, costliest)]
        yield from table(rows, ">>><", screen, ("Tokens", "Count", "In all", "Word"))


def _cost_row(cost: WordCost) -> list[Cell]:
    total = cost.tokens * cost.occurrences
    return [f"{cost.tokens:,}", f"{cost.occurrences:,}", f"{total:,}", shown(cost.word)]
