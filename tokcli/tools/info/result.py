"""What `tokcli.info` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.weights.size import MatrixSize
from tokcli.tools.common.results import identity
from tokcli.tools.info.description import Description
from tokcli.tools.info.listings import Entry, Merge, Name


@dataclass(frozen=True, kw_only=True, repr=False)
class InfoResult:
    """The answer to one question of `info`. What was not asked for is None.

    Attributes:
        tokenizer: The loaded tokenizer, unless the known names were listed.
        description: Its sizes, pipeline, special tokens, scripts and diagnostics.
        embeddings: With `dim`, the `rows`, `parameters` and `bytes` of an embedding matrix.
        tokens: The tokens listed or found, each with `id`, `text`, `piece` and `kind`.
        merges: The merges in the order in which they apply, each with `rank`, `left`, `right`, and
            the `id` and `text` of the token that it makes.
        names: The names that `load` knows, each with `name`, `source` and `cached`.

    >>> import tokcli
    >>> result = tokcli.info("gpt2", id=[464, 2068])
    >>> result
    InfoResult(tokenizer='gpt2', tokens=2)
    >>> result.tokens[1]
    Entry(id=2068, text=' quick', piece='Ġquick', kind='normal')
    """

    tokenizer: Tokenizer | None = None
    description: Description | None = None
    embeddings: MatrixSize | None = None
    tokens: tuple[Entry, ...] | None = None
    merges: tuple[Merge, ...] | None = None
    names: tuple[Name, ...] | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `tokcli info` prints as JSON."""
        report = identity(self.tokenizer) if self.tokenizer is not None else {}
        if self.description is not None:
            report = _description_dict(self.description, **report)
        if self.embeddings is not None:
            report["embeddings"] = asdict(self.embeddings)
        for key, rows in self._listings().items():
            report[key] = [dict(vars(row)) for row in rows]  # `asdict` is slow for 200,000 rows
        return report

    def _listings(self) -> dict[str, tuple[object, ...]]:
        listings = {"tokens": self.tokens, "merges": self.merges, "names": self.names}
        return {key: rows for key, rows in listings.items() if rows is not None}

    def __repr__(self) -> str:
        shown: dict[str, object] = {}
        if self.tokenizer is not None:
            shown["tokenizer"] = self.tokenizer.name
        if self.description is not None:
            shown["vocab_size"] = self.description.vocab_size
            shown["diagnostics"] = len(self.description.diagnostics)
        shown |= {key: len(rows) for key, rows in self._listings().items()}
        return f"InfoResult({', '.join(f'{key}={value!r}' for key, value in shown.items())})"


def _description_dict(description: Description, tokenizer: str, fingerprint: str) -> dict[str, Any]:
    return {
        "tokenizer": tokenizer,
        "format": description.format,
        "fingerprint": fingerprint,
        "model": description.model,
        "description": description.model_summary,
        "vocab_size": description.vocab_size,
        "base_size": description.base_size,
        "added_size": description.added_size,
        "max_id": description.max_id,
        "pipeline": {stage: list(steps) for stage, steps in description.pipeline.items()},
        "patterns": list(description.patterns),
        "special_tokens": dict(description.special_tokens),
        "roles": dict(description.roles),
        "chat_templates": list(description.chat_templates),
        "scripts": dict(description.scripts),
        "faults": [
            vars(diagnostic) | {"examples": list(diagnostic.examples)}
            for diagnostic in description.diagnostics
        ],
        "llama_cpp": description.llama_cpp.to_dict(),
    }
