"""`train --trace`: the learning, step by step."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tokcli.engine.training.recipe import Recipe
from tokcli.engine.training.summary import Summary
from tokcli.engine.training.trace import Candidate, MergeStep, Round, Trace
from tokcli.render.escapes import visible
from tokcli.render.train_summary import bar, plain_table, token_text

_RULES = {
    "frequency": "Each step merges the pair that occurs most often.",
    "gain": "Each step merges the pair with the highest gain: count × log(P(ab) / (P(a) P(b))).",
    "ratio": "Each step merges the pair with the highest ratio: count / (count(a) × count(b)).",
}
_RECENT_MERGES = 8
_LONGEST_WORD = 16  # tokens


def trace_view(trace: Trace, recipe: Recipe, summary: Summary) -> RenderableType:
    if recipe.algo == "unigram":
        return Group(*_rounds(trace.rounds))
    return Group(*_merges(trace.steps, recipe, summary.parts.get("merges", 0)))


def _indented(view: RenderableType) -> Padding:
    return Padding(view, (0, 0, 0, 2), expand=False)


def _count(count: float) -> str:
    return f"{count:,.0f}" if count == int(count) or count >= 100 else f"{count:.2f}"


def _score(score: float) -> str:
    return f"{score:,.0f}" if abs(score) >= 1000 else f"{score:.4g}"


def _pair(candidate: Candidate) -> str:
    return f"{token_text(candidate.left)} + {token_text(candidate.right)}"


def _merges(steps: list[MergeStep], recipe: Recipe, total: int) -> Iterator[RenderableType]:
    steps, scored = steps[:total], recipe.merge_score != "frequency"
    yield Text(_RULES[recipe.merge_score])
    yield Text("A tie goes to the pair whose tokens have the lowest IDs.", "muted")
    if recipe.end_of_word:
        marker = visible(recipe.end_of_word)
        yield Text(
            f"{marker} is fused to each word's last character, as in tokenizer.json. Textbooks "
            f"keep it as a separate symbol and spend merges on it, so their steps differ.",
            "muted",
        )
    for number, step in enumerate(steps, 1):
        yield Text()
        yield _heading(number, step)
        sides = Table.grid(padding=(0, 4))
        sides.add_row(_candidates(step, scored), _words(step))
        yield _indented(sides)
        yield _indented(_so_far(steps[:number]))
    if steps:
        yield Text("\nMerge table", "title")
        yield _indented(_merge_table(steps, scored))
    if total > len(steps):
        yield Text(f"\nThese are the first {len(steps)} of {total:,} merges.", "warning")
    yield Text()


def _heading(number: int, step: MergeStep) -> Text:
    heading = Text.assemble((f"Step {number}", "title"), f"  {_pair(step.candidates[0])} → ")
    heading.append(token_text(step.token), "accent")
    if step.tied > 1:
        heading.append(f"  a tie of {step.tied:,} pairs", "warning")
    if step.source:
        heading.append(f"  chosen by {visible(step.source)}", "muted")
    return heading


def _candidates(step: MergeStep, scored: bool) -> Table:
    table = plain_table("Pair", "Count", *["Score"] * scored, "", right=(1, 1 + scored))
    table.columns[0].min_width = 14
    table.columns[-1].min_width = 8
    best = step.candidates[0].score
    for place, candidate in enumerate(step.candidates):
        style = "accent" if place == 0 else "warning" if place < step.tied else "muted"
        mark = "▸" if place == 0 else "=" if place < step.tied else " "
        table.add_row(
            Text(f"{mark} {_pair(candidate)}", "" if style == "muted" else style),
            _count(candidate.count),
            *[_score(candidate.score)] * scored,
            bar(max(0, candidate.score / best) if best > 0 else 0, 8, style),
        )
    return table


def _words(step: MergeStep) -> Table:
    table = plain_table("Count", "Word", right=(0,))
    for word, count in step.words:
        first = max(0, word.index(step.token) - _LONGEST_WORD // 2) if step.token in word else 0
        first *= len(word) > _LONGEST_WORD
        tokens = [
            Text(f"[{token_text(token)}]", "accent")
            if token == step.token
            else Text(token_text(token))
            for token in word[first : first + _LONGEST_WORD]
        ]
        cut = [Text("…", "muted")]
        tokens = cut * (first > 0) + tokens + cut * (first + _LONGEST_WORD < len(word))
        table.add_row(_count(count), Text(" ").join(tokens))
    return table


def _so_far(steps: list[MergeStep]) -> Text:
    recent = "  ".join(token_text(step.token) for step in steps[-_RECENT_MERGES:])
    return Text(f"Merges so far: {'… ' * (len(steps) > _RECENT_MERGES)}{recent}", "muted")


def _merge_table(steps: list[MergeStep], scored: bool) -> Table:
    table = plain_table("Step", "Pair", "Token", "Count", *["Score"] * scored, right=(0, 3, 4))
    for number, step in enumerate(steps, 1):
        winner, token = step.candidates[0], Text(token_text(step.token), "accent")
        scores = [_score(winner.score)] * scored
        table.add_row(str(number), _pair(winner), token, _count(winner.count), *scores)
    return table


def _rounds(rounds: list[Round]) -> Iterator[RenderableType]:
    yield Text("Each round fits the tokens' probabilities by EM, then prunes those missed least.")
    yield Text("A token's loss is the log-likelihood that the corpus loses without it.\n", "muted")
    headers = "Round", "Size", "Log-likelihood", "Pruned", "Among them, with their loss"
    table = plain_table(*headers, right=(0, 1, 2, 3))
    for column in table.columns[:4]:
        column.no_wrap = True
    for number, one in enumerate(rounds, 1):
        examples = [
            Text.assemble(
                (token_text(token), "accent"), (f"\xa0{_score(round(loss, 2) + 0)}", "muted")
            )
            for token, loss in one.examples
        ]
        examples += [Text(f"(a tie of {one.tied:,} at the cut)", "warning")] * bool(one.tied)
        likelihood, pruned = f"{one.likelihood:,.1f}", f"{one.pruned:,}"
        table.add_row(str(number), f"{one.size:,}", likelihood, pruned, Text("  ").join(examples))
    yield _indented(table)
    if len(rounds) == 1:
        yield Text("\nThe seed vocabulary fits already. Lower --vocab to see pruning.", "warning")
    yield Text()
