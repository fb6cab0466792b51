"""`train --trace`: the learning, step by step."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from rich.text import Text

from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.trainers.trace import Candidate, MergeStep, Round, Trace
from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Cell, Screen, bar, fitting_row, heading, pad, remark, table
from tokcli.render.common.tokens import cells, chip, clip, shown

_RULES = {
    "frequency": "the pair that occurs most often",
    "gain": "the pair that gains most: count × log(P(ab) / P(a)P(b))",
    "ratio": "the pair with the best ratio: count / (count(a) × count(b))",
}
_LIT = 4  # the token colour of a merged pair
_BAR_WIDTH = 8
_LEFT_WIDTH = 36
_ROUND_FIGURES = 42  # the columns that a round's numbers take
_WORD_CONTEXT = 6  # tokens before the merged one


def trace_view(trace: Trace, config: TrainConfig, merges: int, screen: Screen) -> Iterator[Text]:
    """`merges` is how many the tokenizer has in all."""
    if config.algo == "unigram":
        yield from _rounds(trace.rounds, screen)
        return
    steps, scored = trace.steps[:merges], config.merge_score != "frequency"
    yield from remark(f"Each step merges {_RULES[config.merge_score]}.", screen, "")
    yield from remark("A tie goes to the pair whose tokens have the lowest IDs.", screen)
    if config.end_of_word:
        yield from remark(
            f"{visible(config.end_of_word)} is fused to each word's last character, as in "
            "tokenizer.json. Textbooks keep it as a separate symbol and spend merges on it, "
            "so their steps differ from these.",
            screen,
        )
    for number in range(1, len(steps) + 1):
        yield from _step(steps[:number], scored, screen)
    if steps:
        yield from _merge_table(steps, scored, screen)
    if merges > len(steps):
        yield Text()
        yield from remark(
            f"These are the first {len(steps)} of {merges:,} merges.", screen, "warning"
        )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"


def _pair(candidate: Candidate) -> str:
    return f"{shown(candidate.left)} + {shown(candidate.right)}"


def _step(so_far: list[MergeStep], scored: bool, screen: Screen) -> Iterator[Text]:
    step = so_far[-1]
    title = Text.assemble((f"Step {len(so_far)}", "title"), f"  {_pair(step.candidates[0])} → ")
    title.append(chip(step.token, _LIT))
    title.append(f"  a tie of {step.tied:,} pairs" * (step.tied > 1), "warning")
    yield from heading(title, screen, step.source and f"chosen by {visible(step.source)}")

    left = list(_candidates(step, scored, Screen(screen.width * 3 // 5, screen.color)))
    width = min(max(_LEFT_WIDTH, *map(cells, left)), screen.width * 3 // 5) + 2
    words: list[list[Cell]] = [
        [_number(count), _word(word, step.token, screen)] for word, count in step.words
    ]
    beside = Screen(screen.width - width, screen.color)
    for pairs, word in zip_longest(left, table(words, "><", beside, ("Count", "Word"))):
        yield Text.assemble(pad(pairs or "", width), word) if word else pairs

    label, made = "Merges so far: ", [shown(one.token) for one in so_far]
    while len(made) > 2 and cells(label + "  ".join(made)) > screen.width:
        made[:2] = ["…"]
    yield clip(Text(label + "  ".join(made), "muted"), screen.width)


def _candidates(step: MergeStep, scored: bool, screen: Screen) -> Iterator[Text]:
    rows: list[list[Cell]] = []
    best = step.candidates[0].score
    for place, candidate in enumerate(step.candidates):
        mark, style = ("=", "warning") if place < step.tied else (" ", "")
        mark, style = (mark, style) if place else ("▸", "accent")
        share = max(0, candidate.score / best) if best > 0 else 0
        rows.append(
            [
                Text(f"{mark} {_pair(candidate)}", style),
                _number(candidate.count),
                _number(candidate.score) * scored,
                bar(share, _BAR_WIDTH, style or "muted"),
            ]
        )
    return table(rows, "<>><", screen, ("  Pair", "Count", "Score", ""))


def _word(word: tuple[bytes, ...], merged: bytes, screen: Screen) -> Text:
    lit = chip(merged, _LIT) if screen.color else Text(f"[{shown(merged)}]")
    first = max(0, word.index(merged) - _WORD_CONTEXT) if merged in word else 0
    tokens = [lit if token == merged else Text(shown(token)) for token in word[first:]]
    return Text(" ").join([Text("…", "muted")] * (first > 0) + tokens)


def _merge_table(steps: list[MergeStep], scored: bool, screen: Screen) -> Iterator[Text]:
    rows: list[list[Cell]] = [
        [
            str(number),
            _pair(winner := step.candidates[0]),
            chip(step.token, _LIT),
            _number(winner.count),
            _number(winner.score) * scored,
        ]
        for number, step in enumerate(steps, 1)
    ]
    yield from heading("Merge table", screen)
    yield from table(rows, "><<>>", screen, ("Step", "Pair", "Token", "Count", "Score"))


def _rounds(rounds: list[Round], screen: Screen) -> Iterator[Text]:
    yield from remark("Each round fits the probabilities by EM, and then prunes.", screen, "")
    yield from remark(
        "A token's loss is the log-likelihood that the corpus would lose without it. "
        "Those with the lowest go.",
        screen,
    )
    rows: list[list[Cell]] = []
    for number, one in enumerate(rounds, 1):
        examples = [Text(f"tie of {one.tied:,}", "warning")] * bool(one.tied) + [
            Text.assemble(chip(token, index), (f" {_number(round(loss, 2) + 0)}", "muted"))
            for index, (token, loss) in enumerate(one.examples)
        ]
        counts = [f"{one.size:,}", f"{one.likelihood:,.1f}", f"{one.pruned:,}"]
        rows.append(
            [str(number), *counts, fitting_row(examples, screen.width - _ROUND_FIGURES, "  ")]
        )
    header = "Round", "Size", "Log-likelihood", "Pruned", "The closest calls, and their loss"
    yield from heading("Rounds", screen)
    yield from table(rows, ">>>><", screen, header)
    if len(rounds) == 1:
        yield Text()
        yield from remark("The seed fits already. Lower --vocab to see pruning.", screen, "warning")
