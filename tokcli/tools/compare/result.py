"""What `compare` returns."""

from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from tokcli.engine.documents.skipped import SkippedFiles, skipped_dict
from tokcli.engine.errors import counted
from tokcli.engine.metrics.aligned import AlignedText
from tokcli.engine.metrics.stats import Stats, divide
from tokcli.engine.pricing import Pricing
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.common.results import identity
from tokcli.tools.compare.metrics import Metrics
from tokcli.tools.compare.vocabularies import Overlap

HELD_OUT = "held-out text"  # the name of the one input that trained tokenizers are measured on


@dataclass(frozen=True)
class Measurement:
    """One tokenizer on one input.

    Attributes:
        input: The input's name: a path, or a text itself.
        drift: The change in tokens from the first tokenizer, as a share of that one's tokens.
        best: It is lossless, and no other lossless tokenizer needs fewer tokens.
        premium: Its tokens for each one that the `relative_to` input takes.
        is_priced: A model, a price or a context window was given, for any of the tokenizers.
        cost: In US dollars, with each document as one request, if the price is known.
        context_share: The share of the context window that the largest document takes.
        is_estimate: The tokenizer is not the priced model's own.
        pricing: The model, prices and context window that this tokenizer is priced by.
        vocab_used: Under `metrics`, how many distinct IDs it gave.
    """

    tokenizer: Tokenizer
    input: str
    stats: Stats
    drift: float | None
    best: bool
    premium: float | None = None
    is_priced: bool = False
    cost: Decimal | None = None
    context_share: float | None = None
    is_estimate: bool = False
    pricing: Pricing | None = field(default=None, repr=False)
    vocab_used: int | None = None

    @property
    def fits(self) -> float | None:
        """The inverse of `premium`: how much of the reference's content as many tokens hold."""
        return divide(1, self.premium or 0)

    def to_dict(self) -> dict[str, Any]:
        record = identity(self.tokenizer) | {"input": self.input} | self.stats.to_dict()
        record |= {"drift": self.drift, "best": self.best}
        if self.premium is not None:
            record |= {"premium": self.premium, "fits": self.fits}
        if self.is_priced:
            record["cost"] = None if self.cost is None else float(self.cost)
            record |= {"context_share": self.context_share, "estimate": self.is_estimate}
            pricing = self.pricing or Pricing()
            record |= {"model": pricing.model, "context": pricing.context}
        record["vocab_size"] = size = self.tokenizer.vocab_size
        if self.vocab_used is not None:
            record |= {"vocab_used": self.vocab_used, "vocab_use": self.vocab_used / size}
        return record


@dataclass(frozen=True)
class Difference:
    """The first token at which the tokenizers give different IDs.

    Attributes:
        location: Its document, such as `a.txt, line 3`.
        index: Its index in that document.
        ids: Each tokenizer's ID there, or None if its IDs have ended.
        aligned_texts: Each tokenizer's tokens around it.
        number: Its `Token.number` in those.
    """

    location: str
    index: int
    ids: tuple[int | None, ...]
    aligned_texts: tuple[AlignedText, ...] = field(repr=False)
    number: int = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"input": self.location, "index": self.index, "ids": list(self.ids)}


class AlignedDocument(NamedTuple):
    """One document, as each tokenizer cuts it. `open_end` marks a text that is only its start."""

    location: str
    aligned_texts: tuple[AlignedText, ...]

    def to_dict(self) -> dict[str, Any]:
        first = self.aligned_texts[0]
        return {
            "input": self.location,
            "text": first.text,
            "complete": not first.open_end,
            "tokens": [[token.text for token in one.tokens] for one in self.aligned_texts],
            "ids": [[token.id for token in one.tokens] for one in self.aligned_texts],
        }


class Excerpt(NamedTuple):
    """The documents whose cuts are shown, and whether they are all of the input."""

    documents: tuple[AlignedDocument, ...] = ()
    is_whole: bool = True


@dataclass(frozen=True)
class Training:
    """What `algo` trained, and on what.

    Attributes:
        tokenizers: One for each algorithm, and named after it. None is saved.
        vocab: The size that each was asked for. It may have reached a smaller one.
        inputs: The names of the corpus's files or texts.
        trained_bytes, held_out_bytes: How the corpus's text was divided.
    """

    tokenizers: tuple[Tokenizer, ...]
    vocab: int
    inputs: tuple[str, ...] = field(repr=False)
    trained_bytes: int
    held_out_bytes: int

    def to_dict(self) -> dict[str, Any]:
        return {
            "algorithms": [tokenizer.name for tokenizer in self.tokenizers],
            "vocab": self.vocab,
            "inputs": len(self.inputs),
            "trained_bytes": self.trained_bytes,
            "held_out_bytes": self.held_out_bytes,
        }


@dataclass(frozen=True, repr=False)
class CompareResult:
    """Several tokenizers side by side. If no text was given, only `overlaps` is filled in.

    Attributes:
        tokenizers: In the order given, which is that of every tuple with an item for each.
        by_input: For each input, each tokenizer's `Measurement`. `results` has them in one tuple.
        totals: Each tokenizer's `Measurement` of all inputs together.
        first_difference: Where the IDs first differ, or None if they never do.
        aligned_documents: The tokens themselves, for up to 8 documents of 600 bytes in all, or for
            more under `all`. Of a longer input, they are the start of the first few inputs.
        is_aligned_whole: Whether `aligned_documents` holds all of the input.
        page_excerpt: Those two for the command line's web page, which has room for more.
        reference: The name of the input that `relative_to` chose.
        pricing: The prices and the context window, if any were given. Each of several models has
            its own instead, in `models` and in its `Measurement`.
        models: The pricing of each model, if there are several.
        training: Under `algo`, the trained tokenizers, which are the last of `tokenizers`.
        overlaps: Under `shared`, what each pair of vocabularies has in common.
        metrics: Under `metrics`, each tokenizer's vocabulary use, Gini coefficient and number cuts.
        checks_same: Whether `same` was asked for.
        shows_ids, shows_all: Whether `ids` was, and `all`.
        skipped_files: What was left out of folders: the number and size of the files, by reason.

    >>> import tokcli
    >>> result = tokcli.compare("Hello world", ["gpt2", "bert"])
    >>> result
    <CompareResult: gpt2, bert on 1 input>
    >>> result.same, result.first_difference.ids
    (False, (15496, 7592))
    >>> [total.stats.lossless for total in result.totals]
    [True, False]
    """

    tokenizers: tuple[Tokenizer, ...]
    by_input: tuple[tuple[Measurement, ...], ...] = ()
    totals: tuple[Measurement, ...] = ()
    first_difference: Difference | None = None
    aligned_documents: tuple[AlignedDocument, ...] = ()
    reference: str | None = None
    pricing: Pricing | None = None
    overlaps: tuple[Overlap, ...] = ()
    checks_same: bool = False
    is_aligned_whole: bool = True
    skipped_files: tuple[SkippedFiles, ...] = ()
    models: tuple[Pricing, ...] = ()
    training: Training | None = None
    shows_ids: bool = False
    shows_all: bool = False
    page_excerpt: Excerpt = field(default_factory=Excerpt)
    metrics: tuple[Metrics, ...] = ()

    def __repr__(self) -> str:
        names = ", ".join(tokenizer.name for tokenizer in self.tokenizers)
        return f"<CompareResult: {names} on {counted(len(self.by_input), 'input')}>"

    @property
    def results(self) -> tuple[Measurement, ...]:
        """Every `Measurement`, input by input."""
        return tuple(measurement for row in self.by_input for measurement in row)

    @property
    def same(self) -> bool | None:
        """Whether all tokenizers gave the same IDs. None if no text was given."""
        return self.first_difference is None if self.by_input else None

    def records(self) -> list[dict[str, Any]]:
        """The rows of the CSV table. Each repeats its tokenizer's metrics, but for its own use."""
        if not self.by_input:
            return [overlap.to_dict() for overlap in self.overlaps]
        metrics = [one.to_dict() for one in self.metrics] or [{}] * len(self.tokenizers)
        return [
            record | {key: value for key, value in shared.items() if key not in record}
            for row in self.by_input
            for record, shared in zip(map(Measurement.to_dict, row), metrics, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """What `tokcli compare` prints as JSON."""
        report: dict[str, Any] = {"results": [one.to_dict() for one in self.results]}
        if self.by_input:
            difference = self.first_difference
            report["totals"] = [total.to_dict() for total in self.totals]
            report["same"] = self.same
            report["first_difference"] = difference.to_dict() if difference else None
            if self.pricing:
                report |= self.pricing.describe()
            if self.models:
                report["models"] = [dict(pricing.describe()) for pricing in self.models]
            if self.training:
                report["training"] = self.training.to_dict()
            if self.metrics:
                report["metrics"] = [one.to_dict() for one in self.metrics]
            if self.shows_ids or self.shows_all:
                report["cuts"] = [document.to_dict() for document in self.aligned_documents]
                report["cuts_complete"] = self.is_aligned_whole
        if self.overlaps:
            report["shared"] = [overlap.to_dict() for overlap in self.overlaps]
        return report | {"skipped_files": skipped_dict(self.skipped_files)}
