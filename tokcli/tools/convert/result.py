"""What `convert` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from tokcli.engine.conversion.targets import Target
from tokcli.engine.conversion.verify import CheckCounts, Mismatch
from tokcli.engine.documents.skipped import SkippedFiles, skipped_dict
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.common.results import stored_message


@dataclass(frozen=True, kw_only=True, repr=False)
class ConvertResult:
    """A tokenizer in its new format, and how it compares with the old one.

    Attributes:
        source: The tokenizer that was converted.
        tokenizer: The new one, as read back from the new format.
        to: That format: "hf", "tiktoken", "sentencepiece" or "gguf".
        paths: The files or the folder that were written. There are none after a refusal.
        checks: For each check, its `name`, its number of `texts`, and how many `agreed`.
        first_difference: A short `text` that differs, with its tokens `before` and `after`.
        reasons: Why the conversion is not exact, with the most important first.
        notes: Differences that leave it exact.
        exceptions: For GGUF, the rare texts that llama.cpp gives other IDs even if it is `exact`.
        skipped_files: What was left out of folders: the number and size of the files, by reason.

    >>> import tokcli
    >>> result = tokcli.convert("gpt2", "gpt2.tiktoken")
    >>> result.exact, result.paths
    (True, ('gpt2.tiktoken', 'gpt2.tiktoken.json'))
    >>> [check.name for check in result.checks]
    ['built-in samples', 'vocabulary', 'special tokens']
    """

    source: Tokenizer
    tokenizer: Tokenizer
    to: Target
    paths: tuple[str, ...]
    checks: tuple[CheckCounts, ...]
    first_difference: Mismatch | None
    reasons: tuple[str, ...]
    notes: tuple[str, ...]
    skipped_files: tuple[SkippedFiles, ...] = ()
    exceptions: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        """Whether the format holds all that the tokenizer needs, and every text agreed."""
        return not self.reasons

    @property
    def path(self) -> str | None:
        """What to give `load`, if anything was written."""
        return self.paths[0] if self.paths else None

    @property
    def texts(self) -> int:
        """The number of texts in all checks."""
        return sum(check.texts for check in self.checks)

    @property
    def agreed(self) -> int:
        """On how many of them the two tokenizers agreed."""
        return sum(check.agreed for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON report."""
        return {
            "from": self.source.name,
            "to": self.to,
            "path": self.path,
            "fingerprint": self.tokenizer.fingerprint,
            "exact": self.exact,
            "texts": self.texts,
            "agreed": self.agreed,
            "checks": [asdict(check) for check in self.checks],
            "first_difference": self.first_difference and self.first_difference.to_dict(),
            "reasons": list(map(stored_message, self.reasons)),
            "notes": list(map(stored_message, self.notes)),
            "exceptions": list(self.exceptions),
            "skipped_files": skipped_dict(self.skipped_files),
        }

    def __repr__(self) -> str:
        exact = "exact" if self.exact else "not exact"
        if self.exact and self.exceptions:
            exact += " but for rare texts"
        return f"<ConvertResult {self.source.name} to {self.to}: {exact}, path={self.path!r}>"
