"""The summaries that `pack` and `train --save-counts` end with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.filesize import decimal
from rich.text import Text

from tokcli.render.escapes import visible
from tokcli.render.tables import Screen, counted, heading, table

if TYPE_CHECKING:
    from tokcli.engine.tools.pack.job import Outcome
    from tokcli.engine.tools.pack.manifest import Manifest, Options, Shard
    from tokcli.engine.tools.pack.packing import Packer
    from tokcli.engine.training.counts import Counts
    from tokcli.engine.training.counts_file import Origin

_LABEL_WIDTH = 13


def packed_view(
    outcome: Outcome, packer: Packer, path: str, seconds: float, screen: Screen
) -> Iterator[Text]:
    if not outcome.packed:
        title, note = "Already packed" if outcome.shards else "Nothing to pack in this part", ""
    elif outcome.bytes:
        title = f"Packed {decimal(outcome.bytes)}"
        note = f"in {seconds:.1f} s, {decimal(int(outcome.bytes / seconds))}/s"
    else:
        title, note = "Packed", f"in {seconds:.1f} s"
    yield from heading(title, screen, note)
    yield from _contents(outcome.shards, packer.options, packer.tokenizer.name, screen)
    if outcome.manifest:
        yield _fact("Manifest", path, "accent")
    else:
        left = f"{outcome.waiting:,} of {counted(outcome.units, 'work unit')}"
        yield _fact("Manifest", f"waits for {left}; the last part writes it")


def verified_view(manifest: Manifest, screen: Screen) -> Iterator[Text]:
    yield from heading("Verified", screen)
    yield from _contents(manifest.shards, manifest.options, manifest.tokenizer, screen)
    yield _fact("Checksums", f"all {len(manifest.files):,} files match", "good")


def counted_view(counts: Counts, origin: Origin, path: str, screen: Screen) -> Iterator[Text]:
    part = f"part {origin.part}/{origin.parts}" if origin.parts > 1 else ""
    yield from heading("Counted", screen, part)
    yield _fact("Corpus", f"{decimal(counts.bytes)} in {counted(counts.documents, 'document')}")
    yield _fact("Pieces", f"{sum(len(source.pieces) for source in counts.sources):,} distinct")
    yield _fact("Saved to", path, "accent")
    yield _fact("Next", f"tokcli train --counts, with {'every part' if part else 'this file'}")


def _contents(
    shards: Sequence[Shard], options: Options, tokenizer: str, screen: Screen
) -> Iterator[Text]:
    rows = []
    for split in sorted({shard.split for shard in shards}):
        own = [shard for shard in shards if shard.split == split]
        counts = len(own), sum(s.documents for s in own), sum(s.tokens for s in own)
        size = decimal(sum(shard.bytes for shard in own))
        rows.append([split.ljust(_LABEL_WIDTH - 2), *(f"{count:,}" for count in counts), size])
    if rows:
        yield from table(rows, "<>>>>", screen, ("Split", "Shards", "Documents", "Tokens", "Size"))
        yield Text()
    markers = {"BOS": options.bos_id, "EOS": options.eos_id}
    used = [f"{role} {id}" for role, id in markers.items() if id is not None]
    yield _fact("Format", ", ".join([options.format, options.dtype, *used]))
    yield _fact("Tokenizer", tokenizer)
    yield _fact("Fingerprint", options.fingerprint)


def _fact(label: str, value: str, style: str = "") -> Text:
    """Never clipped, since it may be copied."""
    return Text.assemble((label.ljust(_LABEL_WIDTH), "muted"), (visible(value), style))
