"""The summary that `train --save-counts` ends with."""

from rich.console import RenderableType
from rich.filesize import decimal
from rich.text import Text

from tokcli.engine.training.counts import Counts
from tokcli.engine.training.counts_file import Origin
from tokcli.render.escapes import visible


def counted_view(counts: Counts, pieces: int, origin: Origin, path: str) -> RenderableType:
    part = f" in part {origin.part}/{origin.parts}" * (origin.parts > 1)
    return Text.assemble(
        ("✓ ", "good"),
        (f"Counted {decimal(counts.bytes)}{part}", "title"),
        (f", with {pieces:,} distinct pieces\n  Saved as ", "muted"),
        (visible(path), "accent"),
        (f". Learn from {'all parts' if part else 'it'} with tokcli train --counts.", "muted"),
    )
