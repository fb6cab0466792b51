"""The report of `tokcli extend`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from rich.text import Text

from tokcli.engine.conversion.samples import NAMED_SAMPLES
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import (
    Cell,
    Screen,
    bar,
    fact,
    fitting_row,
    heading,
    more,
    remark,
    table,
    title,
)
from tokcli.render.common.numbers import counted, percent, ratio
from tokcli.render.common.tokens import chip, shown
from tokcli.render.convert import saved, token_line
from tokcli.tools.extend.api import Extension, Saving
from tokcli.tools.extend.resize import ResizedWeights

_SHOWN_TOKENS = 12
_BAR = 24
_FINE_TUNE = "The model has never seen the new tokens, so it needs fine-tuning before use."
_SPLIT_IS_THE_LIMIT = (
    "The split is the limit: it cuts words apart before any token is looked for, so more "
    "tokens will hardly help. For a real gain, make a new tokenizer with `tokcli train`."
)


def as_json(extension: Extension, resized: ResizedWeights | None) -> dict[str, object]:
    new, vocabulary = extension.tokenizer, extension.tokenizer.vocabulary
    return {
        "from": extension.source.name,
        "path": extension.conversion.paths[0],
        "fingerprint": new.fingerprint,
        "vocab_size_before": extension.source.vocab_size,
        "vocab_size": new.vocab_size,
        "requested": extension.wanted,
        "learned": extension.learned,
        "script": extension.script,
        "tokens": [
            {"id": id, "text": vocabulary.text(id), "kind": vocabulary.kind(id), "old_ids": parts}
            for id, parts in extension.old_ids.items()
        ],
        "already_present": extension.present,
        "savings": [asdict(saving) | {"saved": saving.saved} for saving in extension.savings],
        "split_is_the_limit": any(saving.split_is_the_limit for saving in extension.savings),
        "changed": asdict(extension.changes),
        **({"weights": asdict(resized) | {"note": _FINE_TUNE}} if resized else {}),
    }


def report(extension: Extension, resized: ResizedWeights | None, screen: Screen) -> Iterator[Text]:
    old, new = extension.source, extension.tokenizer
    yield from title(old, screen)
    parts = f" = {old.vocab_size:,} old + {new.vocab_size - old.vocab_size:,} new"
    size = Text.assemble((counted(new.vocab_size, "token"), "title"), (parts, "muted"))
    yield from fact("Vocabulary", size, screen)
    yield from fact("Learned", _learned(extension, screen.indented()), screen)
    yield from fact("Added", _added(extension, screen.indented()), screen)
    yield from fact("Already there", _present(extension.present, screen.indented()), screen)
    for saving in extension.savings:
        yield from _saving(saving, screen)
    if any(saving.split_is_the_limit for saving in extension.savings):
        yield Text()
        yield from remark(_SPLIT_IS_THE_LIMIT, screen, "warning")
    yield from _changes(extension, screen)
    if resized:
        start = "as the mean of its old tokens" if resized.init == "mean" else "at random"
        yield from heading("Weights", screen)
        yield from fact("Tensors", visible(", ".join(resized.tensors)), screen)
        yield from fact("Rows", f"{resized.rows_before:,} → {resized.rows_after:,}", screen)
        yield from fact("New rows", f"each starts {start}", screen)
        yield from remark(_FINE_TUNE, screen, "warning")
    yield Text()
    yield from saved(extension.conversion, screen)
    if extension.old_ids and not resized:
        yield from fact("Next", "--weights gives a model a row for each new ID", screen)


def _chip(extension: Extension, id: int, index: int) -> Text:
    vocabulary = extension.tokenizer.vocabulary
    return chip(vocabulary.bytes(id), index, vocabulary.kind(id))


def _learned(extension: Extension, screen: Screen) -> Iterator[Text]:
    if not extension.wanted:
        return
    ids = list(extension.old_ids)[: extension.learned]
    script = f" in {extension.script}" if extension.script else ""
    yield from remark(counted(len(ids), "token") + script, screen, "")
    if whole := [id for id in ids if extension.tokenizer.vocabulary.kind(id) == "normal"]:
        spread = enumerate(whole[:: max(1, len(whole) // _SHOWN_TOKENS)])
        yield fitting_row((_chip(extension, id, index) for index, id in spread), screen.width)
    if len(ids) < extension.wanted:
        fewer = (
            f"That is fewer than the {extension.wanted:,} asked for: nothing else recurs enough."
        )
        yield from remark(fewer, screen, "warning")


def _added(extension: Extension, screen: Screen) -> Iterator[Text]:
    ids = list(extension.old_ids)[extension.learned :]
    rows: list[list[Cell]] = [
        [
            _chip(extension, id, index),
            Text(str(id), "accent"),
            Text(f"was {counted(len(extension.old_ids[id]), 'token')}", "muted"),
        ]
        for index, id in enumerate(ids[:_SHOWN_TOKENS])
    ]
    yield from table(rows, "<><", screen)
    if len(ids) > _SHOWN_TOKENS:
        yield from remark(more(len(ids) - _SHOWN_TOKENS, "--json"), screen)


def _present(texts: list[str], screen: Screen) -> Iterator[Text]:
    if texts:
        yield from remark(", ".join(map(shown, texts[:_SHOWN_TOKENS])), screen, "")
    if len(texts) > _SHOWN_TOKENS:
        yield from remark(more(len(texts) - _SHOWN_TOKENS, "--json"), screen)


def _saving(saving: Saving, screen: Screen) -> Iterator[Text]:
    before, after = saving.before, saving.after
    share = percent(abs(saving.saved) / (before.tokens or 1))
    note = f"{abs(saving.saved):,} tokens {'saved' if saving.saved >= 0 else 'more'}, {share}"
    yield from heading(saving.name.capitalize(), screen, note)
    counts = {"Before": before.tokens, "After": after.tokens, "Floor of the split": saving.floor}
    unknown = [f"{cost.unknown:,}" if before.unknown else "" for cost in (before, after)]
    rows: list[list[Cell]] = [
        [
            label,
            f"{count:,}",
            ratio(count / saving.words) if saving.words else "",
            unknowns,
            bar(count / max(counts.values()), _BAR, style),
        ]
        for (label, count), unknowns, style in zip(
            counts.items(), (*unknown, ""), ("series.1", "series.2", "muted"), strict=True
        )
    ]
    yield from table(rows, "<>>><", screen, ("", "Tokens", "Per word", "Unknown", ""))


def _changes(extension: Extension, screen: Screen) -> Iterator[Text]:
    changes = extension.changes
    yield from heading("Side effects", screen, "other text that is now cut differently")
    which = f": {', '.join(changes.samples)}" if changes.samples else ""
    samples = f"{len(changes.samples) or 'none'} of {len(NAMED_SAMPLES)} built-in ones{which}"
    yield from fact("Samples", samples, screen)
    yield from fact("Old tokens", f"{changes.tokens:,}" if changes.tokens else "none", screen)
    rows: list[list[Cell]] = [
        [token_line(change.before, screen), Text("→", "muted"), token_line(change.after, screen)]
        for change in changes.examples
    ]
    yield from fact("", table(rows, "<<<", screen.indented()), screen)
