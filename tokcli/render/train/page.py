"""`train --html`: the trace as a page to step through."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from rich.text import Text

from tokcli.engine.spec.word_end import MARKER
from tokcli.engine.training.trainers.trace import MergeStep, PathRound, Round, Snapshot, Trace, Word
from tokcli.render.common.escapes import visible
from tokcli.render.common.html import Bar, Chip, PageCell, Row, Table, page_chip
from tokcli.render.common.markup import render_page
from tokcli.render.common.numbers import counted, percent, size_text
from tokcli.render.train.summary import algorithm_name
from tokcli.render.train.trace import figure, omitted, rules
from tokcli.tools.train.result import TrainReport

# These keep the page small, whatever the corpus. The first step has room for all 256 bytes.
_FIRST_ALPHABET, _ALPHABET, _LEARNED = 256, 40, 24
_WORD_TOKENS, _TOKEN_CHARACTERS = 32, 48
_LIKELIEST_ROWS = 12


class Panel(NamedTuple):
    title: str
    note: str
    table: Table


class Tokens(NamedTuple):
    """A line of the vocabulary."""

    label: str
    chips: list[Chip]
    rest: str = ""  # says what is left out


class Step(NamedTuple):
    title: str
    merge: list[Chip]  # the pair and its token, or nothing
    note: str
    panels: list[Panel]
    size: str
    vocabulary: list[Tokens]


def trace_page(report: TrainReport, trace: Trace) -> str:
    summary = report.summary
    steps = _rounds(trace) if trace.rounds else _merges(report, trace)
    return render_page(
        "trace.html",
        scripts=["trace.js"],
        title=f"Training {algorithm_name(report.config)}",
        subtitle=f"{size_text(summary.bytes)} in {counted(summary.documents, 'document')}, "
        f"to a vocabulary of {counted(summary.vocab_size, 'token')}",
        rules=" ".join([*rules(report.config), omitted(report, trace)]).strip(),
        steps=list(steps),
    )


def _chip(token: bytes, style: str = "plain") -> Chip:
    """`style` is "plain", "new" or "gone"."""
    text = token.decode(errors="surrogateescape")
    if len(text) > _TOKEN_CHARACTERS:
        text = text[: _TOKEN_CHARACTERS - 1] + "…"
    runs = page_chip(text.removesuffix(MARKER)).runs
    if text.endswith(MARKER):  # as a mark it keeps its direction, in an Arabic word too
        runs = (*runs, (MARKER, "mark"))
    return Chip(style, runs)


def _word(tokens: Sequence[bytes], marked: Collection[int], style: str = "new") -> list[Chip]:
    """A long word is cut to the tokens around its first mark."""
    start = max(0, min(min(marked, default=0) - _WORD_TOKENS // 2, len(tokens) - _WORD_TOKENS))
    window = range(start, min(len(tokens), start + _WORD_TOKENS))
    chips = [_chip(tokens[at], style if at in marked else "plain") for at in window]
    ellipsis = Chip("muted", [("…", "")])
    if start > 0:
        chips.insert(0, ellipsis)
    if window.stop < len(tokens):
        chips.append(ellipsis)
    return chips


def _more(total: int, shown: int, which: str = "more") -> str:
    return f"and {total - shown:,} {which}" if total > shown else ""


def _merges(report: TrainReport, trace: Trace) -> Iterator[Step]:
    merges = report.summary.composition.get("merges", 0)
    unlearned, scored = report.summary.vocab_size - merges, report.config.merge_score != "frequency"
    specials = list(report.config.specials.all)
    alphabet, steps = trace.alphabet, trace.steps[:merges]

    panels = [_words(trace.words, None, "as they start")]
    if steps:
        panels.append(_pairs(steps[0], scored, "the marked pair is merged next"))
    special_chips = [page_chip(token, kind="special") for token in specials[:_LEARNED]]
    vocabulary = [
        Tokens("Special", special_chips, _more(len(specials), _LEARNED)),
        Tokens(
            "Alphabet",
            list(map(_chip, alphabet[:_FIRST_ALPHABET])),
            _more(len(alphabet), _FIRST_ALPHABET),
        ),
    ]
    yield Step("Start", [], "before any merge", panels, counted(unlearned, "token"), vocabulary)

    base = Tokens("Alphabet", list(map(_chip, alphabet)))
    if len(alphabet) > _ALPHABET:
        base = Tokens("Alphabet", [], f"{len(alphabet):,} symbols, as at the start")
    for earlier, stage in (((), steps), (trace.word_tokens, trace.superword_steps)):
        learned = list(earlier)
        for step in stage:
            winner, new = step.candidates[0], _chip(step.token, "new")
            learned.append(step.token)
            latest = [*map(_chip, learned[-_LEARNED:-1]), new]
            yield Step(
                f"Merge {len(learned):,}",
                [_chip(winner.left), _chip(winner.right), new],
                _merge_note(step, joins_words=bool(earlier)),
                [
                    _words(step.words, step.token, "after the merge"),
                    _pairs(step, scored, "before the merge"),
                ],
                counted(unlearned + len(learned), "token"),
                [base, Tokens("Learned", latest, _more(len(learned), _LEARNED, "before these"))],
            )


def _merge_note(step: MergeStep, joins_words: bool) -> str:
    notes = [f"count {figure(step.candidates[0].count)}"]
    if step.tied > 1:
        notes.append(f"in a tie of {step.tied:,} pairs")
    if step.source:
        notes.append(f"chosen by {visible(step.source)}")
    if joins_words:
        notes.append("now that merges may join words")
    return ", ".join(notes)


def _words(words: Sequence[Word], new: bytes | None, note: str) -> Panel:
    rows = [
        Row([figure(count), _word(word, [at for at, token in enumerate(word) if token == new])])
        for word, count in words
    ]
    return Panel("Words", note, Table(("Count", "Tokens"), "><", rows))


def _pairs(step: MergeStep, scored: bool, note: str) -> Panel:
    best, rows = step.candidates[0].score, []
    for rank, pair in enumerate(step.candidates):
        style = "plain" if rank else "new"
        share = max(0, pair.score / best) if best > 0 else 0
        cells: list[PageCell] = [
            [_chip(pair.left, style), _chip(pair.right, style)],
            figure(pair.count),
            figure(pair.score) if scored else "",
            Bar(share, "muted" if rank else "accent"),
            Text("tie", "warning") if rank < step.tied > 1 else "",
        ]
        rows.append(Row(cells))
    return Panel("Best pairs", note, Table(("Pair", "Count", "Score", "", ""), "<>><<", rows))


def _rounds(trace: Trace) -> Iterator[Step]:
    seed, *snapshots = trace.snapshots
    yield _round("Seed", "a BPE vocabulary of up to twice the size", seed, _likeliest(seed), 0)
    for number, (one, snapshot) in enumerate(zip(trace.rounds, snapshots, strict=True), 1):
        outcome = f"prunes {one.pruned:,} of {one.size:,}" if one.pruned else "the last fit"
        if isinstance(one, PathRound):
            outcome = f"adds {counted(one.added, 'pair')}" if one.added else outcome
            note = f"{outcome}, which leaves the text at {one.tokens:,.0f} tokens"
        else:
            note = f"{outcome}, at a log-likelihood of {one.likelihood:,.1f}"
        panel = _closest_calls(one) if one.pruned else _likeliest(snapshot)
        yield _round(f"Round {number}", note, snapshot, panel, one.pruned)


def _round(title: str, note: str, snapshot: Snapshot, panel: Panel, pruned: int) -> Step:
    rows = []
    for (word, count), before in zip(snapshot.words, snapshot.before, strict=True):
        was = _word(before, _differing(before, word), "gone") if before != word else ""
        rows.append(Row([figure(count), was, _word(word, _differing(word, before))]))
    words = Panel("Words", "in their likeliest cut", Table(("Count", "Was", "Tokens"), "><<", rows))
    kept = [_chip(token) for token, _ in snapshot.likeliest]
    gone = [_chip(token, "gone") for token in snapshot.pruned]
    vocabulary = [
        Tokens("Likeliest", kept, _more(snapshot.size, len(kept))),
        Tokens("Pruned", gone, _more(pruned, len(gone))),
    ]
    return Step(
        title, [], note, [words, panel], counted(snapshot.size, "learned token"), vocabulary
    )


def _differing(cut: Sequence[bytes], other: Sequence[bytes]) -> list[int]:
    """The indexes of the tokens that the other cut of the same word does not have there."""
    shared = set(zip(accumulate(map(len, other)), other, strict=True))
    own = zip(accumulate(map(len, cut)), cut, strict=True)
    return [index for index, token in enumerate(own) if token not in shared]


def _likeliest(snapshot: Snapshot) -> Panel:
    tokens = snapshot.likeliest[:_LIKELIEST_ROWS]
    rows = [
        Row([[_chip(token)], percent(probability), Bar(probability / tokens[0][1], "muted")])
        for token, probability in tokens
    ]
    return Panel("Likeliest tokens", "", Table(("Token", "Probability", ""), "<><", rows))


def _closest_calls(one: Round | PathRound) -> Panel:
    rows = [
        Row([[_chip(token, "gone")], figure(round(loss, 2) + 0)]) for token, loss in one.examples
    ]
    note = f"in a tie of {one.tied:,}" if one.tied else "the pruned tokens that cost most"
    return Panel("Closest calls", note, Table(("Token", "Loss"), "<>", rows))
