"""The summaries that `pack` ends with.

They have the look of `tables.heading` and `tables.fact`, but are drawn without rich, whose import
takes as long as packing 10 MB does.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tokcli.render.common.escapes import visible
from tokcli.render.common.numbers import counted, size_text

if TYPE_CHECKING:
    from tokcli.tools.pack.job import Outcome
    from tokcli.tools.pack.manifest import Manifest, Options, Shard
    from tokcli.tools.pack.packer import Packer

Fact = tuple[str, str, str]  # a label, a value and its style

_LABEL_WIDTH = 15
_USUAL_WIDTH, _MAX_WIDTH = 80, 140
_STYLES = {"title": 1, "muted": 2, "good": 32, "accent": 36}
_SPLITS = {"train": "Training", "val": "Validation"}


def packed_view(outcome: Outcome, packer: Packer, path: str, seconds: float, color: bool) -> str:
    if not outcome.packed:
        title, note = "Already packed" if outcome.shards else "Nothing to pack in this part", ""
    elif outcome.bytes:
        title = f"Packed {size_text(outcome.bytes)}"
        note = f"in {seconds:.1f} s, {size_text(outcome.bytes / seconds)}/s"
    else:
        title, note = "Packed", f"in {seconds:.1f} s"
    tokenizer = packer.tokenizer
    facts = [*_contents(outcome.shards, packer.options, tokenizer.name, tokenizer.fingerprint)]
    if outcome.manifest:
        facts.append(("Manifest", path, "accent"))
    else:
        left = f"{outcome.waiting:,} of {counted(outcome.units, 'work unit')}"
        facts.append(("Manifest", f"waits for {left}; the last part writes it", ""))
    return _drawn(title, note, facts, color)


def verified_view(manifest: Manifest, color: bool) -> str:
    facts = [
        *_contents(manifest.shards, manifest.options, manifest.tokenizer, manifest.fingerprint),
        ("Checksums", f"all {len(manifest.files):,} files match", "good"),
    ]
    return _drawn("Verified", "", facts, color)


def _contents(
    shards: Sequence[Shard], options: Options, tokenizer: str, fingerprint: str
) -> Iterator[Fact]:
    for split, label in _SPLITS.items():
        if own := [shard for shard in shards if shard.split == split]:
            tokens = counted(sum(shard.tokens for shard in own), "token")
            documents = counted(sum(shard.documents for shard in own), "document")
            size = size_text(sum(shard.bytes for shard in own))
            yield label, f"{tokens} of {documents}", "title"
            yield "", f"{size} in {counted(len(own), 'shard')}", "muted"
    markers = {"BOS": options.bos_id, "EOS": options.eos_id}
    used = [f"{role} {id}" for role, id in markers.items() if id is not None]
    yield "Format", ", ".join([options.format, options.dtype, *used]), ""
    yield "Tokenizer", tokenizer, ""
    yield "Fingerprint", fingerprint, ""


def _drawn(title: str, note: str, facts: Sequence[Fact], color: bool) -> str:
    """No value is clipped, since it may be copied."""

    def styled(text: str, style: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if color and style else text

    columns = os.isatty(1) and os.get_terminal_size(1).columns
    rest = f"  {note} " if note else " "
    rest = rest.ljust(min(columns or _USUAL_WIDTH, _MAX_WIDTH) - 2 - len(title), "─").rstrip()
    lines = [styled(title, "title") + styled(rest, "muted")]
    for label, value, style in facts:
        lines.append(styled(label.ljust(_LABEL_WIDTH), "muted") + styled(visible(value), style))
    return "\n" + "".join(f" {line}\n" for line in lines)
