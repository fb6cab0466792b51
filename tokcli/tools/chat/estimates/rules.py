"""Finds the rule for a model's name, in `data/request_rules.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from tokcli.engine.util.files import PACKAGE_FOLDER

RULES_FILE = Path(PACKAGE_FOLDER, "data", "request_rules.toml")
OTHER = "other"  # the rule for a model that no other rule knows

_MAKERS = re.compile(
    r"(?:^|[/:.]|^azure-|^databricks-)"
    r"((?:claude|gemini|(?:chat)?gpt|codex|computer-use|o\d)\b.*)"
)
_SUFFIXES = re.compile(r"(-v\d+(:\d+)?|[@:\[].*|-latest|-20\d\d-?\d\d-?\d\d)+$")


class Weight(NamedTuple):
    low: float
    usual: float
    high: float


@dataclass(frozen=True, eq=False)
class Rule:
    """The data file explains each field."""

    name: str
    provider: str
    tokenizer: str
    reason: str
    weights: Mapping[str, Weight]
    images: Mapping[str, Any]
    keeps_reasoning: bool
    counts_text_exactly: bool

    def weigh(self, amounts: Mapping[str, float]) -> Weight:
        """The tokens of these amounts of features: the low end, the estimate, and the high end."""
        low = usual = high = 0.0
        for feature, amount in amounts.items():
            weight = self.weights[feature]
            low += amount * weight.low
            usual += amount * weight.usual
            high += amount * weight.high
        return Weight(low, usual, high)


def plain_name(model: str) -> str:
    """A model's name without its reseller, region, date or fine-tuning suffix.

    >>> plain_name("us.anthropic.claude-sonnet-4-5-20250929-v1:0")
    'claude-sonnet-4-5'
    >>> plain_name("openrouter/anthropic/claude-opus-4.1"), plain_name("ft:gpt-4o:acme::1a")
    ('claude-opus-4-1', 'gpt-4o')
    """
    found = _MAKERS.search(model.strip().lower()[-200:])
    if found is None:
        return model
    name = _SUFFIXES.sub("", found[1])
    return name.replace(".", "-") if name.startswith("claude") else name


@lru_cache(maxsize=1024)
def rule_for(model: str) -> Rule | None:
    """The rule of a closed model of OpenAI, Anthropic or Google. None for any other name.

    >>> rule = rule_for("models/gemini-2.5-flash")
    >>> rule.provider, rule.tokenizer, rule_for("gpt-oss-20b")
    ('gemini', 'o200k_base', None)
    """
    name = plain_name(model)
    # A later rule is the more particular.
    for key, table in reversed(_file()["rules"].items()):
        if "models" in table and re.fullmatch(table["models"], name):
            return named_rule(key)
    return None


@cache
def named_rule(name: str) -> Rule:
    return build_rule(_file(), name)


@cache
def _file() -> dict[str, Any]:
    return tomllib.loads(RULES_FILE.read_text(encoding="utf-8"))


def lineage(file: Mapping[str, Any], name: str) -> list[str]:
    """The rules that this one is `like`, the most general first, and then itself."""
    parent = file["rules"][name].get("like")
    return [*(lineage(file, parent) if parent else ()), name]


def build_rule(file: Mapping[str, Any], name: str) -> Rule:
    fields: dict[str, Any] = {}
    usual: dict[str, float] = {}
    ends: dict[str, list[float]] = {}
    for table in (file["rules"][key] for key in lineage(file, name)):
        fields |= table
        usual |= table.get("given", {}) | table.get("gemma", {}) | table.get("fitted", {})
        ends |= table.get("range", {})
    margin, doubt = fields["margin"], fields.get("doubt", 0)
    weights = {}
    for feature, weight in usual.items():
        low, high = ends.get(
            feature, (weight - abs(weight) * margin, weight + abs(weight) * margin)
        )
        weights[feature] = Weight(min(low, weight), weight, max(high, weight))
    for script, ratios in file["scripts"].get(fields.get("scripts"), {}).items():
        weights[script] = Weight(*ratios)
    return Rule(
        name=name,
        provider=fields["provider"],
        tokenizer=fields["tokenizer"],
        reason=fields["reason"],
        weights={
            feature: Weight(low - abs(low) * doubt, weight, high + abs(high) * doubt)
            for feature, (low, weight, high) in weights.items()
        },
        images=fields.get("images", {}),
        keeps_reasoning=fields.get("keeps_reasoning", False),
        counts_text_exactly="scripts" not in fields,
    )
