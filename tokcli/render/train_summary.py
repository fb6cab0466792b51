"""The summary that `train` ends with."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tokcli.engine.training.recipe import Recipe
from tokcli.engine.training.summary import Summary
from tokcli.render.escapes import visible

_NAMES = {
    "wordpiece": "WordPiece",
    "unigram": "Unigram",
    "word": "a word tokenizer",
    "char": "a character tokenizer",
}
_SINGULAR = {"merges": "merge", "words": "word", "characters": "character"}
_LONGEST_SHOWN = 24
_SPECIALS_SHOWN = 8
_BAR = 10


def token_text(token: bytes) -> str:
    """A token for a terminal, with its spaces showing, and cut short if it is long."""
    text = visible(token.decode(errors="surrogateescape")).replace(" ", "·")
    return text if len(text) <= _LONGEST_SHOWN else text[: _LONGEST_SHOWN - 1] + "…"


def size_text(size: int) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"


def bar(share: float, width: int, style: str = "accent") -> Text:
    halves = round(share * width * 2)
    return Text("━" * (halves // 2) + "╸" * (halves % 2), style)


def plain_table(*headers: str, right: Sequence[int] = ()) -> Table:
    table = Table(box=None, header_style="muted", pad_edge=False, padding=(0, 1))
    for index, header in enumerate(headers):
        table.add_column(header, justify="right" if index in right else "left", overflow="fold")
    return table


def summary_view(
    summary: Summary,
    examples: tuple[list[bytes], list[bytes]],
    recipe: Recipe,
    path: str,
    seconds: float,
) -> RenderableType:
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="muted", no_wrap=True)
    facts.add_column(overflow="fold")
    documents = f"{summary.documents:,} document{'s' * (summary.documents != 1)}"
    facts.add_row("Corpus", f"{size_text(summary.bytes)} in {documents}")
    if summary.threshold > 1:
        facts.add_row("Threshold", f"pieces seen under {summary.threshold} times were dropped")
    parts = " + ".join(
        f"{count:,} {_SINGULAR.get(part, part) if count == 1 else part}"
        for part, count in summary.parts.items()
    )
    size = (f"{summary.vocab_size:,} tokens", "title")
    facts.add_row("Vocabulary", Text.assemble(size, (f" = {parts}", "muted")))
    if summary.special_tokens:
        facts.add_row("Special", _specials(summary))
    facts.add_row("Split", visible(summary.split) + ", with superwords" * recipe.superwords)
    for label, tokens in zip(("First learned", "Last learned"), examples, strict=True):
        if tokens:
            facts.add_row(label, _one_line(tokens))
    if summary.bytes_per_token:
        ratio = (f"{summary.bytes_per_token:.2f} bytes per token", "title")
        facts.add_row("Compression", Text.assemble(ratio, (" on the corpus", "muted")))
    verdict = Text.assemble(("no", "warning"), ": ", "; ".join(summary.losses))
    facts.add_row("Lossless", Text("yes", "good") if summary.lossless else verdict)
    facts.add_row("Saved to", Text(visible(path), "accent"))

    name = _NAMES.get(summary.algo, "byte-level BPE" if recipe.uses_bytes else "character BPE")
    name += f" by {recipe.merge_score}" * (summary.algo == "wordpiece")
    title = Text.assemble((f"Trained {name}", "title"), (f" in {seconds:.2f} s", "muted"))
    blocks = [facts, _sources(summary, recipe)] if summary.sources else [facts]
    return Group(title, *(Padding(block, (1, 0, 0, 2), expand=False) for block in blocks))


def _specials(summary: Summary) -> Text:
    entries = []
    for token, id in list(summary.special_tokens.items())[:_SPECIALS_SHOWN]:
        roles = "/".join(role for role, own in summary.roles.items() if own == id)
        entries.append(Text.assemble(visible(token), (f" {id} {roles}".rstrip(), "muted")))
    if (more := len(summary.special_tokens) - _SPECIALS_SHOWN) > 0:
        entries.append(Text(f"and {more:,} more", "muted"))
    return Text(", ").join(entries)


def _one_line(tokens: list[bytes]) -> Text:
    """As many tokens as fit beside their label in 80 columns."""
    line = Text()
    for token in map(token_text, tokens):
        if line and line.cell_len + Text(token).cell_len > 60:
            break
        line.append("  " * bool(line)).append(token, "accent")
    return line


def _sources(summary: Summary, recipe: Recipe) -> Table:
    share = "Of merges" if recipe.fair else "Of mix"
    table = plain_table("Source", "Size", "Of text", share, "", "Bytes/token", right=(1, 2, 3, 5))
    largest = max(source.share for source in summary.sources) or 1
    for source in summary.sources:
        table.add_row(
            visible(source.name),
            size_text(source.bytes),
            f"{source.bytes / summary.bytes:.1%}",
            f"{source.share:.1%}",
            bar(source.share / largest, _BAR),
            f"{source.bytes_per_token:.2f}" if source.bytes_per_token else "",
        )
    return table
