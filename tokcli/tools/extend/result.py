"""What `extend` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any, Literal

from tokcli.engine.conversion.verify import Mismatch
from tokcli.engine.documents.skipped import SkippedFiles, skipped_dict
from tokcli.engine.runtime.vocabulary import TokenKind
from tokcli.engine.tokenizer import Tokenizer

Init = Literal["mean", "random"]

FINE_TUNE_NOTE = "The model has never seen the new tokens, so it needs fine-tuning before use."
_NEAR_FLOOR = 1.1  # times the floor
# Pre-tokens per word. Whole words and their punctuation give fewer, so above it words are split.
_HIGH_FLOOR = 1.8


@dataclass(frozen=True)
class ExtensionToken:
    """A new token. `old_ids` are the IDs that the old tokenizer gives its text."""

    id: int
    text: str
    kind: TokenKind
    old_ids: tuple[int, ...]


@dataclass(frozen=True)
class Renamed:
    id: int
    old: str
    new: str


@dataclass(frozen=True)
class ChatSetup:
    """A chat template's name or file, and the IDs of the tokens that go with it.

    Attributes:
        markers: The special tokens that it writes.
        stops: Those at which generation ends.
    """

    template: str
    markers: tuple[int, ...]
    eos: int
    pad: int
    stops: tuple[int, ...]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"markers": list(self.markers), "stops": list(self.stops)}


@dataclass(frozen=True)
class TokenCount:
    """The tokens of a text, and how many of them are the unknown token."""

    tokens: int
    unknown: int


@dataclass(frozen=True)
class Saving:
    """What the learned tokens save on one text.

    Attributes:
        name: "corpus" or "held-out text".
        floor: The number of pre-tokens. Each takes at least one token, whatever the vocabulary.
        words: The number of words, or None for a script that does not put spaces between them.
    """

    name: str
    before: TokenCount
    after: TokenCount
    floor: int
    words: int | None

    @property
    def saved(self) -> int:
        return self.before.tokens - self.after.tokens

    @property
    def split_is_the_limit(self) -> bool:
        """Whether pre-tokenization splits words, and more tokens would hardly help."""
        splits_words = self.words is not None and self.floor > _HIGH_FLOOR * self.words
        return splits_words and self.after.tokens <= _NEAR_FLOOR * self.floor


@dataclass(frozen=True)
class SideEffects:
    """Other text that now gets different IDs.

    Attributes:
        samples: The names of the built-in samples that do, such as "Tamil".
        tokens: The number of old tokens whose own text does.
        examples: The first few of those.
    """

    samples: tuple[str, ...]
    tokens: int
    examples: tuple[Mismatch, ...]


@dataclass(frozen=True)
class LoaderProblem:
    """A way in which a loader departs from the new tokenizer.json.

    Attributes:
        loader: "llama.cpp" or "AutoTokenizer".
        kind: Whether it never produces the `ids`, produces them in other places than tokcli does,
            or may refuse the whole tokenizer.
        remedy: What to do instead, if anything helps.
        condition: When it does so, unless that is always.
    """

    loader: str
    kind: Literal["never_produced", "matched_differently", "unrecognised"]
    ids: tuple[int, ...]
    reason: str
    remedy: str | None
    condition: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"ids": list(self.ids), "remedy": self.remedy and str(self.remedy)}


@dataclass(frozen=True)
class ResizedWeights:
    """The `tensors` that have a row for each token, and how their new rows were initialised.

    `old_text` says how the output changes on text without a new token, and is empty if it does not.
    """

    tensors: tuple[str, ...]
    rows_before: int
    rows_after: int
    init: Init
    old_text: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()  # the model's other files, which were copied as they are
    left_out: tuple[str, ...] = ()  # those that hold the old vocabulary or the old weights


@dataclass(frozen=True, kw_only=True, repr=False)
class ExtendResult:
    """An extended tokenizer, what it gained, and what else changed.

    Attributes:
        source: The tokenizer that was extended.
        tokenizer: The new one, as read back from the format that it was written in.
        paths: The files or the folder that were written.
        tokens: The new tokens in the order of their IDs, each with `id`, `text`, `kind` and
            `old_ids`. The learned ones come first.
        requested: How many were to be learned from the corpus.
        learned: How many were.
        script: The script that they were kept to, if any.
        already_present: The named tokens that the source already has.
        renamed: Each renamed token's `id`, and its `old` and `new` name.
        reserved: The IDs of the reserved tokens that `pad_to` added. They are not in `tokens`.
        chat: The `template` that was saved, with the IDs of its `markers`, `eos` and `pad`.
        savings: Token counts `before` and `after`, for the corpus and then for `eval`.
        changed: The built-in `samples`, and the number of old `tokens`, whose IDs changed.
        loaders: Where llama.cpp or AutoTokenizer will not use the new tokens as tokcli does.
        weights: The resized `tensors`, with `rows_before` and `rows_after`, if there was a model.
        skipped_files: What was left out of folders: the number and size of the files, by reason.

    >>> import tokcli
    >>> result = tokcli.extend("gpt2", "extended.json", add=["gene", "the"])
    >>> result.tokens
    (ExtensionToken(id=50257, text='gene', kind='normal', old_ids=(70, 1734)),)
    >>> result.already_present
    ('the',)
    """

    source: Tokenizer
    tokenizer: Tokenizer
    paths: tuple[str, ...]
    tokens: tuple[ExtensionToken, ...]
    requested: int
    learned: int
    script: str | None
    already_present: tuple[str, ...]
    savings: tuple[Saving, ...]
    changed: SideEffects
    loaders: tuple[LoaderProblem, ...] = ()
    renamed: tuple[Renamed, ...] = ()
    reserved: tuple[int, ...] = ()
    chat: ChatSetup | None = None
    weights: ResizedWeights | None = None
    skipped_files: tuple[SkippedFiles, ...] = ()

    @property
    def path(self) -> str:
        """What to give `load`."""
        return self.paths[0]

    @property
    def split_is_the_limit(self) -> bool:
        """Whether pre-tokenization leaves so little to gain that `train` would serve better."""
        return any(saving.split_is_the_limit for saving in self.savings)

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON report."""
        report: dict[str, Any] = {
            "from": self.source.name,
            "path": self.path,
            "fingerprint": self.tokenizer.fingerprint,
            "vocab_size_before": self.source.vocab_size,
            "vocab_size": self.tokenizer.vocab_size,
            "requested": self.requested,
            "learned": self.learned,
            "script": self.script,
            "tokens": [vars(token) | {"old_ids": list(token.old_ids)} for token in self.tokens],
            "already_present": list(self.already_present),
            "renamed": list(map(asdict, self.renamed)),
            "reserved": list(self.reserved),
            "savings": [asdict(saving) | {"saved": saving.saved} for saving in self.savings],
            "split_is_the_limit": self.split_is_the_limit,
            "skipped_files": skipped_dict(self.skipped_files),
            "changed": {
                "samples": list(self.changed.samples),
                "tokens": self.changed.tokens,
                "examples": [example.to_dict() for example in self.changed.examples],
            },
            "loaders": [problem.to_dict() for problem in self.loaders],
        }
        if self.chat:
            report["chat"] = self.chat.to_dict()
        if self.weights:
            report["weights"] = vars(self.weights) | {
                "tensors": list(self.weights.tensors),
                "old_text": list(map(str, self.weights.old_text)),
                "note": FINE_TUNE_NOTE,
                "carried": list(self.weights.carried),
                "left_out": list(self.weights.left_out),
            }
        return report

    def __repr__(self) -> str:
        sizes = f"{self.source.vocab_size:,} to {self.tokenizer.vocab_size:,} tokens"
        return f"<ExtendResult {self.source.name}: {sizes}, path={self.path!r}>"
