"""The report of `tokcli extend`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from rich.text import Text

from tokcli.engine.tools.convert.samples import PASSAGES
from tokcli.engine.tools.extend.extension import Extension, Saving
from tokcli.engine.tools.extend.resize import Resized
from tokcli.render.convert import cut_line
from tokcli.render.escapes import visible
from tokcli.render.tables import Cell, Screen, bar, counted, heading, percent, ratio, remark, table
from tokcli.render.tokens import cells, chip, shown

_SHOWN_TOKENS = 12
_BAR = 24
_FINE_TUNE = "The model has never seen the new tokens, so it needs fine-tuning before use."


def as_json(extension: Extension, resized: Resized | None) -> dict[str, object]:
    new, words = extension.tokenizer, extension.tokenizer.vocabulary
    return {
        "fingerprint": new.fingerprint,
        "written": extension.conversion.paths,
        "vocab_size_before": extension.source.vocab_size,
        "vocab_size": new.vocab_size,
        "requested": extension.wanted,
        "learned": extension.learned,
        "script": extension.script,
        "tokens": [
            {"id": id, "text": words.text(id), "kind": words.kind(id), "parts": parts}
            for id, parts in extension.parts.items()
        ],
        "already_present": extension.present,
        "savings": [asdict(saving) | {"saved": saving.saved} for saving in extension.savings],
        "split_is_the_limit": any(saving.split_is_the_limit for saving in extension.savings),
        "changed": asdict(extension.changes),
        "weights": resized and asdict(resized) | {"note": _FINE_TUNE},
    }


def report(extension: Extension, resized: Resized | None, screen: Screen) -> Iterator[Text]:
    old, new = extension.source, extension.tokenizer
    sizes = f"{old.vocab_size:,} → {new.vocab_size:,} tokens"
    yield from heading(visible(old.name), screen, sizes)
    yield from _new_tokens(extension, screen)
    for saving in extension.savings:
        yield from _saving(saving, screen)
    if any(saving.split_is_the_limit for saving in extension.savings):
        yield Text()
        yield from remark(
            "The split is the limit: it cuts words apart before any token is looked for, so more "
            "tokens will hardly help. For a real gain, make a new tokenizer with `tokcli train`.",
            screen,
            "warning",
        )
    yield from _changes(extension, screen)
    if resized:
        rows = f"{resized.rows_before:,} → {resized.rows_after:,} rows"
        start = "as the mean of its old pieces" if resized.init == "mean" else "at random"
        yield from heading("Weights", screen, rows)
        names = visible(", ".join(resized.tensors))
        yield from remark(f"In {names}, each new token starts {start}.", screen, "")
    yield Text()
    wrote = " " + visible(" and ".join(extension.conversion.paths))
    yield from remark(Text.assemble(("Wrote", "good"), wrote), screen)
    if resized:
        yield from remark(_FINE_TUNE, screen, "warning")
    elif extension.parts:
        yield from remark("A model needs a row for each new ID: --weights adds them.", screen)


def _new_tokens(extension: Extension, screen: Screen) -> Iterator[Text]:
    words, ids = extension.tokenizer.vocabulary, list(extension.parts)
    learned, named = ids[: extension.learned], ids[extension.learned :]
    if extension.wanted:
        script = f" in {extension.script}" if extension.script else ""
        yield from remark(f"Learned {counted(len(learned), 'token')}{script}.", screen, "")
        line = Text()
        whole = [id for id in learned if words.kind(id) == "normal"]
        for index, id in enumerate(whole[:: max(1, len(whole) // _SHOWN_TOKENS)]):
            if cells(longer := line + chip(words.bytes(id), index)) <= screen.width:
                line = longer + " "
        yield line[:-1]
    if len(learned) < extension.wanted:
        fewer = (
            f"That is fewer than the {extension.wanted:,} asked for: nothing else recurs enough."
        )
        yield from remark(fewer, screen, "warning")
    rows: list[list[Cell]] = [
        [
            chip(words.bytes(id), index, words.kind(id)),
            str(id),
            Text(f"was {counted(len(extension.parts[id]), 'token')}", "muted"),
        ]
        for index, id in enumerate(named[:_SHOWN_TOKENS])
    ]
    yield from table(rows, "<><", screen)
    if len(named) > _SHOWN_TOKENS:
        yield from remark(f"… and {len(named) - _SHOWN_TOKENS:,} more, which --json lists.", screen)
    if present := extension.present:
        listed = ", ".join(map(shown, present[:_SHOWN_TOKENS]))
        yield from remark(
            f"Already there: {listed}{', …' * (len(present) > _SHOWN_TOKENS)}", screen
        )


def _saving(saving: Saving, screen: Screen) -> Iterator[Text]:
    before, after = saving.before, saving.after
    share = percent(abs(saving.saved) / (before.tokens or 1))
    note = f"{abs(saving.saved):,} tokens {'saved' if saving.saved >= 0 else 'more'}, {share}"
    yield from heading(saving.name.capitalize(), screen, note)
    counts = {"before": before.tokens, "after": after.tokens, "floor of the split": saving.floor}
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
    yield from table(rows, "<>>><", screen, ("", "tokens", "per word", "unknown", ""))


def _changes(extension: Extension, screen: Screen) -> Iterator[Text]:
    changes = extension.changes
    yield from heading("What else splits differently", screen)
    which = f": {', '.join(changes.samples)}" if changes.samples else ""
    samples = f"{len(changes.samples) or 'None'} of {len(PASSAGES)} built-in samples{which}."
    entries = f"{changes.entries:,}" if changes.entries else "None"
    yield from remark(f"{samples} {entries} of the old tokens' own texts.", screen, "")
    rows: list[list[Cell]] = [
        [cut_line(change.source, screen), Text("→", "muted"), cut_line(change.converted, screen)]
        for change in changes.examples
    ]
    yield from table(rows, "<<<", screen)
