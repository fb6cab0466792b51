"""Lines that read the same in every report that has them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from tokcli.render.common.layout import Screen, fact, heading
from tokcli.render.common.numbers import size_text
from tokcli.render.common.tokens import name_text

if TYPE_CHECKING:
    from tokcli.engine.runtime.base import BaseTokenizer
    from tokcli.engine.weights.size import MatrixSize

_MODEL_NAMES = {"bpe": "BPE", "unigram": "Unigram", "wordpiece": "WordPiece", "word": "word-level"}


def subtitle(tokenizer: BaseTokenizer) -> str:
    return f"{_MODEL_NAMES[tokenizer.model]}, vocabulary of {tokenizer.vocab_size:,}"


def title(tokenizer: BaseTokenizer, screen: Screen) -> Iterator[Text]:
    """How a report on one tokenizer starts."""
    name = name_text(tokenizer.name, screen.width // 2, "title")
    return heading(name, screen, subtitle(tokenizer))


def embeddings(size: MatrixSize, screen: Screen) -> Iterator[Text]:
    shape = f"{size.rows:,} × {size.dim:,}"
    rest = f" in {size.dtype}, {size.parameters:,} parameters"
    yield from fact("Embeddings", Text.assemble((shape, "title"), rest), screen)
    binary = f" ({size.bytes / 2**20:,.1f}".removesuffix(".0") + " MiB)"  # as GPUs count
    memory = Text.assemble(size_text(size.bytes), (binary * (size.bytes >= 2**20), "muted"))
    yield from fact("Memory", memory, screen)


def more(count: int, where: str) -> Text:
    """Ends a list that is cut short, and names the flag that gives the rest."""
    return Text(f"… and {count:,} more: {where}", "muted")
