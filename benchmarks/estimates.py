"""Fits the rules of `tokcli/data/request_rules.toml` to real bills, and measures their errors.

    python -m benchmarks.estimates          # prints the errors, and fails if a constant differs
    python -m benchmarks.estimates --write  # writes the constants

It reads `requests/` and `ntrex/` in the tests' data, and Gemma's vocabulary as the tests do.
"""

from __future__ import annotations

import argparse
import copy
import hashlib
import json
import re
import statistics
import sys
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

import tokcli
from tests import real
from tokcli.tools.chat.estimates.estimate import estimate, tally_request
from tokcli.tools.chat.estimates.rules import RULES_FILE, build_rule, lineage, rule_for
from tokcli.tools.chat.estimates.text import OTHER_SCRIPT, SCRIPTS, TextMeter
from tokcli.tools.chat.input.conversation import Conversation, read_conversation, text_of

APIS = ("openai-chat", "openai-responses", "anthropic", "gemini")
FOLDS = 12
Tables = dict[str, dict[str, Any]]  # by a table's dotted name

_LANGUAGES = {
    **{"arabic": "arb fas", "bengali": "ben", "cyrillic": "rus ukr", "devanagari": "hin"},
    **{"ethiopic": "amh", "hangul": "kor", "hebrew": "heb", "myanmar": "mya", "tamil": "tam"},
    **{"telugu": "tel", "thai": "tha", "han": "cmn jpn"},
}
_CODE = ("*.py", "*.cpp", "*.h", "*.md")  # in llama.cpp's source


@dataclass(frozen=True)
class Bill:
    api: str
    conversation: Conversation
    rule: str
    billed: int
    fold: int


def read_bills() -> list[Bill]:
    """Requests that open with the same words of the user share a fold, whatever their model."""
    bills = []
    for api in APIS:
        for line in (real.requests() / f"{api}.jsonl").read_text(encoding="utf-8").splitlines():
            record = json.loads(line)
            conversation, rule = read_conversation(record), rule_for(record["model"])
            assert rule is not None, record["model"]
            said = (text_of(one) for one in conversation.messages if one["role"] == "user")
            fold = hashlib.sha256(next(said, "").encode()).digest()[0] % FOLDS
            bills.append(Bill(api, conversation, rule.name, record["billed"], fold))
    return bills


def least_deviations(amounts: np.ndarray, targets: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The weights, none negative, with the least sum of errors, each divided by its scale.

    Unlike squares, this follows the typical bill and passes over the odd one.
    """
    amounts, targets = amounts / scales[:, None], targets / scales
    is_free = amounts.any(axis=0)
    while True:
        weights, trust = np.zeros(amounts.shape[1]), np.ones(len(targets))
        for _ in range(100):  # iteratively reweighted least squares
            rows = amounts[:, is_free] * trust[:, None]
            # The ridge shares a weight equally among features that always come together.
            gram = np.einsum("ri,rj->ij", rows, rows) + 1e-6 * np.eye(rows.shape[1])
            weights[is_free] = np.linalg.solve(gram, np.einsum("ri,r->i", rows, targets * trust))
            trust = np.maximum(abs(targets - amounts @ weights), 1e-3) ** -0.5
        if weights.min() >= 0:
            return weights
        is_free[weights.argmin()] = False


def fit_bills(file: dict[str, Any], bills: Sequence[Bill]) -> Tables:
    """Fits each bill, and what each turn of a conversation adds to the last.

    The difference shows the cost of a call apart from that of the tools. An error is divided by
    the root of its bill, so that short and long requests both count.
    """
    keys = [(name, one) for name, rule in file["rules"].items() for one in rule.get("fitted", ())]
    known = [(bill, row) for bill in bills if (row := _equation(file, keys, bill)) is not None]
    rows, sizes = [row for _, row in known], [bill.billed for bill, _ in known]
    for (first, before), (second, after) in pairwise(known):
        earlier, later = first.conversation, second.conversation
        is_next_turn = later.messages[: len(earlier.messages)] == earlier.messages
        if is_next_turn and first.rule == second.rule and second.billed > first.billed:
            rows.append(after - before)
            sizes.append(second.billed - first.billed)
    equations = np.array(rows)
    weights = least_deviations(equations[:, :-1], equations[:, -1], np.sqrt(sizes))
    tables: Tables = defaultdict(dict)
    for (name, feature), weight in zip(keys, weights, strict=True):
        tables[f"rules.{name}.fitted"][feature] = _rounded(weight)
    return tables


def _equation(file: dict[str, Any], keys: list[tuple[str, str]], bill: Bill) -> np.ndarray | None:
    """The amount for each weight in `keys`, and then what the given weights leave of the bill."""
    rule = build_rule(file, bill.rule)
    tally = tally_request(bill.conversation, real.tokenizer(rule.tokenizer), rule)
    # Anthropic's tool search is mostly offered and not used, which shows what offering it costs.
    if any(not part.type.startswith("tool_search_tool") for part in tally.uncounted):
        return None
    owners: dict[str, str | None] = {}
    for name in lineage(file, bill.rule):
        owners |= dict.fromkeys(file["rules"][name].get("given", ()))
        owners |= dict.fromkeys(file["rules"][name].get("fitted", ()), name)
    equation = np.array([*(0.0 for _ in keys), bill.billed])
    for row in (*tally.rows, *tally.extras.values()):
        for feature, amount in (*row.content.items(), *row.overhead.items()):
            if owner := owners.get(feature):
                equation[keys.index((owner, feature))] += amount
            else:
                equation[-1] -= amount * rule.weights[feature].usual
    return equation


def fit_text() -> Tables:
    """What the bills say little about, from public tokenizers: code, and other scripts."""
    count = real.tokenizer("o200k_base").count
    gemma = tokcli.load(real.gguf("gemma-4")).count
    features = ("text", "joined_digit", "joined_symbol", "joined_line_end")
    samples = list(_english_and_code())
    amounts = [[_amounts(text, count)[feature] for feature in features] for text in samples]
    targets = np.array([gemma(text) for text in samples], dtype=float)
    weights = least_deviations(np.array(amounts), targets, targets)
    tables = {"rules.gemini.gemma": dict(zip(features, map(_rounded, weights), strict=True))}
    # Gemma's is Gemini's own tokenizer. cl100k only resembles Claude's, so its range is wider.
    guides = {"cl100k": (real.tokenizer("cl100k_base").count, 0.35), "gemma": (gemma, 0.1)}
    for guide, (other, margin) in guides.items():
        ratios = {
            script: [other(text) / count(text) for text in map(_ntrex, _LANGUAGES[script].split())]
            for script in SCRIPTS
        }
        ratios[OTHER_SCRIPT] = [ratio for found in ratios.values() for ratio in found]
        tables[f"scripts.{guide}"] = {
            script: [
                _rounded(min(found) / (1 + margin) ** (2 if margin > 0.1 else 1)),
                _rounded(statistics.median(found)),
                _rounded(max(found) * (1 + margin)),
            ]
            for script, found in ratios.items()
        }
    return tables


def _ntrex(language: str) -> str:
    return real.data(f"ntrex/{language}.txt").read_text(encoding="utf-8")


def _english_and_code() -> Iterator[str]:
    english = _ntrex("eng").splitlines()
    yield from (" ".join(english[at : at + 20]) for at in range(0, len(english), 20))
    for pattern in _CODE:
        for path in sorted(real.llama_cpp_source().rglob(pattern))[:40]:
            if len(text := path.read_text(encoding="utf-8")[:6000]) > 500:
                yield text


def _amounts(text: str, count: Callable[[str], int]) -> dict[str, float]:
    amounts: defaultdict[str, float] = defaultdict(float)
    TextMeter(count).add(amounts, text)
    return amounts


def _rounded(weight: float) -> float:
    rounded = round(float(weight), 2 if weight < 2 else 1)
    return int(rounded) if rounded.is_integer() else rounded


def with_tables(file: dict[str, Any], tables: Tables) -> dict[str, Any]:
    file = copy.deepcopy(file)
    for name, values in tables.items():
        table = file
        for key in name.split("."):
            table = table[key]
        table.update(values)
    return file


def written(text: str, tables: Tables) -> str:
    """The data file with these tables' lines replaced."""
    for name, values in tables.items():
        lines = "".join(f"{key} = {value}\n" for key, value in values.items())
        text = re.sub(rf"(?m)^(\[{re.escape(name)}\]\n)(\w+ = .*\n)*", rf"\g<1>{lines}", text)
    return text


def errors(judged: Sequence[tuple[dict[str, Any], Bill]]) -> Iterator[str]:
    """A row for each API, over the bills that have nothing uncounted."""
    yield "| API | Requests | Wholly counted | Median error | 90th percentile | Within the range |"
    yield "|---|--:|--:|--:|--:|--:|"
    for api in APIS:
        found, within = [], 0
        own = [(file, bill) for file, bill in judged if bill.api == api]
        for file, bill in own:
            rule = build_rule(file, bill.rule)
            one = estimate(bill.conversation, real.tokenizer(rule.tokenizer), rule)
            if not one.uncounted:
                found.append(abs(one.tokens / bill.billed - 1))
                within += one.low <= bill.billed <= one.high <= 2 * one.low
        median, tail = np.percentile(found, [50, 90])
        counts = f"{len(own)} | {len(found)}"
        yield f"| {api} | {counts} | {median:.1%} | {tail:.1%} | {within / len(found):.0%} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--write", action="store_true", help="write the constants")
    arguments = parser.parse_args()
    text = RULES_FILE.read_text(encoding="utf-8")
    bills, tables = read_bills(), fit_text()
    file = with_tables(tomllib.loads(text), tables)
    fitted = written(text, tables | fit_bills(file, bills))

    judged = []
    for fold in range(FOLDS):
        blind = with_tables(file, fit_bills(file, [one for one in bills if one.fold != fold]))
        judged += [(blind, bill) for bill in bills if bill.fold == fold]
    print("\n".join(errors(judged)))
    if arguments.write:
        RULES_FILE.write_text(fitted, encoding="utf-8")
    elif fitted != text:
        print(f"{RULES_FILE} has other constants. Renew them with --write.", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
