"""The report of `tokcli extend`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from rich.text import Text

from tokcli.engine.conversion.samples import NAMED_SAMPLES
from tokcli.render.common.escapes import visible
from tokcli.render.common.flags import with_flags
from tokcli.render.common.layout import (
    Cell,
    Screen,
    bar,
    fact,
    fitting_row,
    heading,
    more,
    name_list,
    remark,
    table,
    title,
)
from tokcli.render.common.model_files import other_files
from tokcli.render.common.numbers import counted, percent, ratio
from tokcli.render.common.token_text import flow
from tokcli.render.common.tokens import chip, shown
from tokcli.render.convert import saved, token_line
from tokcli.tools.extend.result import FINE_TUNE_NOTE, ExtendResult, Saving

_SHOWN_TOKENS = 12
_SHOWN_LOST = 4
_BAR = 24
_VERDICTS = {
    "never_produced": "never produces",
    "matched_differently": "gives other IDs around",
    "unrecognised": "may not recognise this tokenizer",
}
_SPLIT_IS_THE_LIMIT = (
    "The split is the limit: it cuts words apart before any token is looked for, so more "
    "tokens will hardly help. For a real gain, make a new tokenizer with `tokcli train`."
)


def report(result: ExtendResult, screen: Screen) -> Iterator[Text]:
    old, new = result.source, result.tokenizer
    yield from title(old, screen)
    parts = f" = {old.vocab_size:,} old + {new.vocab_size - old.vocab_size:,} new"
    size = Text.assemble((counted(new.vocab_size, "token"), "title"), (parts, "muted"))
    yield from fact("Vocabulary", size, screen)
    yield from fact("Learned", _learned(result, screen.indented()), screen)
    added = {one.id: counted(len(one.old_ids), "token") for one in result.tokens[result.learned :]}
    renamed = {one.id: visible(one.old) for one in result.renamed}
    yield from fact("Added", _listed(result, added, screen.indented()), screen)
    yield from fact("Renamed", _listed(result, renamed, screen.indented()), screen)
    if result.reserved:
        yield from fact(
            "Reserved", f"{counted(len(result.reserved), 'token')}, for --pad-to", screen
        )
    present = name_list(result.already_present, shown, screen.indented())
    yield from fact("Already there", present, screen)
    for saving in result.savings:
        yield from _saving(saving, screen)
    if result.split_is_the_limit:
        yield Text()
        yield from remark(_SPLIT_IS_THE_LIMIT, screen, "warning")
    yield from _chat(result, screen)
    yield from _side_effects(result, screen)
    yield from _loaders(result, screen)
    if resized := result.weights:
        start = "as the mean of its old tokens" if resized.init == "mean" else "at random"
        yield from heading("Weights", screen)
        yield from fact("Tensors", visible(", ".join(resized.tensors)), screen)
        yield from fact("Rows", f"{resized.rows_before:,} → {resized.rows_after:,}", screen)
        yield from fact("New rows", f"each starts {start}" if result.tokens else "", screen)
        yield from other_files(resized.carried, resized.left_out, screen)
        for note in (FINE_TUNE_NOTE, *resized.old_text) if result.tokens else resized.old_text:
            yield from remark(with_flags(note), screen, "warning")
    yield Text()
    yield from saved(result.tokenizer, result.paths, screen)
    if resized and result.chat:
        yield from fact("Next", "`tokcli pack --chat` makes the rows to fine-tune it on", screen)
    elif not resized and (result.tokens or result.reserved):
        yield from fact("Next", "--weights gives a model a row for each new ID", screen)


def _chip(result: ExtendResult, id: int, index: int) -> Text:
    vocabulary = result.tokenizer.vocabulary
    return chip(vocabulary.bytes(id), index, vocabulary.kind(id))


def _learned(result: ExtendResult, screen: Screen) -> Iterator[Text]:
    if not result.requested:
        return
    learned = result.tokens[: result.learned]
    script = f" in {result.script}" if result.script else ""
    yield from remark(counted(len(learned), "token") + script, screen, "")
    if whole := [token.id for token in learned if token.kind == "normal"]:
        sampled = enumerate(whole[:: max(1, len(whole) // _SHOWN_TOKENS)])
        yield fitting_row((_chip(result, id, index) for index, id in sampled), screen.width)
    if len(learned) < result.requested:
        fewer = (
            f"That is fewer than the {result.requested:,} asked for: nothing else recurs enough."
        )
        yield from remark(fewer, screen, "warning")


def _listed(result: ExtendResult, before: dict[int, str], screen: Screen) -> Iterator[Text]:
    """Tokens with their IDs, and what each was `before`."""
    rows: list[list[Cell]] = [
        [_chip(result, id, index), Text(str(id), "accent"), Text(f"was {before[id]}", "muted")]
        for index, id in enumerate(islice(before, _SHOWN_TOKENS))
    ]
    yield from table(rows, "<><", screen)
    if len(before) > _SHOWN_TOKENS:
        yield from remark(more(len(before) - _SHOWN_TOKENS, "--json"), screen)


def _chat(result: ExtendResult, screen: Screen) -> Iterator[Text]:
    if (chat := result.chat) is None:
        return
    yield from heading("Chat", screen)
    yield from fact("Template", visible(chat.template), screen)
    for label, ids in (("Markers", chat.markers), ("Stops at", chat.stops), ("PAD", [chat.pad])):
        chips = [_chip(result, id, index) for index, id in enumerate(ids)]
        yield from fact(label, flow(chips, replace(screen.indented(), color=True), " "), screen)


def _saving(saving: Saving, screen: Screen) -> Iterator[Text]:
    before, after = saving.before, saving.after
    share = percent(abs(saving.saved) / (before.tokens or 1))
    note = f"{abs(saving.saved):,} tokens {'saved' if saving.saved >= 0 else 'more'}, {share}"
    yield from heading(saving.name.capitalize(), screen, note)
    counts = {"Before": before.tokens, "After": after.tokens, "Floor of the split": saving.floor}
    unknown = [f"{count.unknown:,}" if before.unknown else "" for count in (before, after)]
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


def _side_effects(result: ExtendResult, screen: Screen) -> Iterator[Text]:
    changes = result.changed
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


def _loaders(result: ExtendResult, screen: Screen) -> Iterator[Text]:
    if result.loaders:
        yield from heading("Other loaders", screen, "where they differ from tokcli")
    beside = screen.indented()
    for problem in result.loaders:
        condition = f"{problem.condition}, " if problem.condition else ""
        verdict = Text(condition + _VERDICTS[problem.kind], "warning")
        chips = [_chip(result, id, index) for index, id in enumerate(problem.ids[:_SHOWN_LOST])]
        if len(problem.ids) > _SHOWN_LOST:
            chips.append(Text(f"and {len(problem.ids) - _SHOWN_LOST:,} more", "muted"))
        lines = [
            *flow([*verdict.split(" "), *chips], replace(beside, color=True), " "),
            *remark(visible(problem.reason), beside),
        ]
        if problem.remedy:
            lines += remark(with_flags(problem.remedy), beside, "")
        yield from fact(problem.loader, lines, screen)
