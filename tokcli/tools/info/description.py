"""What a tokenizer is: its steps, sizes, scripts and faults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from tokcli.engine import spec as s
from tokcli.engine.metrics.scripts import script_of
from tokcli.engine.spec.describe import describe_model, describe_step
from tokcli.engine.spec.patterns import PATTERNS, pattern_name
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.info.diagnostics import Diagnostic, diagnose


@dataclass(frozen=True)
class Description:
    tokenizer: str
    format: str
    fingerprint: str
    model: str
    description: str
    vocab_size: int
    base_size: int
    added_size: int
    max_id: int
    pipeline: dict[str, list[str]]
    patterns: list[str]
    special_tokens: dict[str, int]
    roles: dict[str, int]
    chat_templates: list[str]
    scripts: dict[str, int]  # how many tokens have their first letter in each
    faults: list[Diagnostic]


def describe(tokenizer: Tokenizer) -> Description:
    spec = tokenizer.spec
    added = len({token.id for token in spec.added})
    around = [
        *map(tokenizer.vocabulary.text, tokenizer.prefix_ids),
        "…",
        *map(tokenizer.vocabulary.text, tokenizer.suffix_ids),
    ]
    ranks = isinstance(spec.model, s.RankBpe)
    return Description(
        tokenizer=tokenizer.name,
        format=spec.format,
        fingerprint=tokenizer.fingerprint,
        model=tokenizer.model,
        description=describe_model(spec.model),
        vocab_size=tokenizer.vocab_size,
        base_size=tokenizer.vocab_size - added,
        added_size=added,
        max_id=tokenizer.max_id,
        pipeline={
            "normalize": list(map(describe_step, spec.normalizers)),
            "split": list(map(describe_step, spec.pre_tokenizers)),
            "add_special": [" ".join(around)] if len(around) > 1 else [],
            "decode": list(map(describe_step, spec.decoders))
            or ["join the bytes" if ranks else "join with spaces"],
        },
        patterns=list(_patterns(spec)),
        special_tokens=dict(tokenizer.special_tokens),
        roles=dict(tokenizer.roles),
        chat_templates=list(spec.chat_templates),
        scripts=_scripts(tokenizer),
        faults=diagnose(tokenizer),
    )


def _patterns(spec: s.Spec) -> Iterator[str]:
    for step in spec.pre_tokenizers:
        if isinstance(step, s.ByteLevel) and step.use_regex:
            yield PATTERNS["gpt2"]
        elif isinstance(step, s.Split) and step.pattern.dialect != "literal":
            yield PATTERNS.get(pattern_name(step.pattern) or "", step.pattern.text)


def _scripts(tokenizer: Tokenizer) -> dict[str, int]:
    added = {token.id for token in tokenizer.spec.added}
    vocabulary = tokenizer.vocabulary
    ordinary = (id for id in vocabulary if id not in added)
    texts = (vocabulary.bytes(id) for id in ordinary)
    letters = Counter(next(filter(str.isalpha, text.decode(errors="ignore")), "") for text in texts)
    del letters[""]
    counts: Counter[str] = Counter()
    for character, count in letters.items():
        counts[script_of(character)] += count
    return dict(counts.most_common())
