"""The summaries that `pack` ends with."""

from __future__ import annotations

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.filesize import decimal
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tokcli.engine.tools.pack.job import Outcome
from tokcli.engine.tools.pack.manifest import Manifest, Options, Shard
from tokcli.engine.tools.pack.packing import Packer
from tokcli.render.escapes import visible


def packed_view(outcome: Outcome, packer: Packer, path: str, seconds: float) -> RenderableType:
    speed = f" in {seconds:.1f} s, {decimal(int(outcome.bytes / seconds))}/s"
    if not outcome.packed:
        title = Text("Already packed" if outcome.manifest else "Nothing to pack in this part")
    else:
        read = (decimal(outcome.bytes), speed) if outcome.bytes else ("the input", "")
        title = Text.assemble(f"Packed {read[0]}", (read[1], "not bold muted"))
    last = ("Manifest", path)
    if outcome.manifest is None:
        left = f"{outcome.waiting:,} of {outcome.units:,} work units"
        last = ("Waiting", f"for {left}; the last part writes the manifest")
    return _view(title, outcome.shards, packer.options, packer.tokenizer.name, last)


def verified_view(manifest: Manifest, path: str) -> RenderableType:
    title = Text("Every shard matches its counts and checksum")
    return _view(title, manifest.shards, manifest.options, manifest.tokenizer, ("Manifest", path))


def _view(
    title: Text, shards: Sequence[Shard], options: Options, tokenizer: str, last: tuple[str, str]
) -> RenderableType:
    markers = {"BOS": options.bos_id, "EOS": options.eos_id}
    layout: list[str] = [options.format, options.dtype]
    layout += [f"{role} {id}" for role, id in markers.items() if id is not None]
    facts = Table.grid(padding=(0, 2))
    facts.add_column(style="muted", no_wrap=True)
    facts.add_column(overflow="fold")
    fingerprint = (visible(options.fingerprint), "muted")
    facts.add_row("Tokenizer", Text.assemble(visible(tokenizer), " ", fingerprint))
    facts.add_row("Format", ", ".join(layout))
    facts.add_row(last[0], Text(visible(last[1]), "accent"))
    title.style = "title"
    body = [_splits(shards), facts] if shards else [facts]
    return Group(
        Text.assemble(("✓ ", "good"), title),
        *(Padding(table, (1, 0, 0, 2), expand=False) for table in body),
    )


def _splits(shards: Sequence[Shard]) -> Table:
    table = Table(box=None, header_style="muted", pad_edge=False, padding=(0, 1))
    table.add_column("Split", min_width=9)
    for heading in ("Shards", "Documents", "Tokens", "Size"):
        table.add_column(heading, justify="right", overflow="fold")
    for split in sorted({shard.split for shard in shards}):
        own = [shard for shard in shards if shard.split == split]
        table.add_row(
            split,
            f"{len(own):,}",
            f"{sum(shard.documents for shard in own):,}",
            f"{sum(shard.tokens for shard in own):,}",
            decimal(sum(shard.bytes for shard in own)),
        )
    return table
