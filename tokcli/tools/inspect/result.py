"""What `inspect` returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from tokcli.engine.documents.skipped import SkippedFiles, skipped_dict
from tokcli.engine.errors import counted
from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup, code_point
from tokcli.engine.metrics.stats import Stats, divide
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.buffers import as_bytes
from tokcli.tools.common.results import identity
from tokcli.tools.inspect.explanation import Explanation

View = Literal["text", "tokens", "stats"]
VIEWS: tuple[View, ...] = get_args(View)
LARGE_INPUT_BYTES = 4_000  # an input of more is always summarised
MAX_HISTOGRAM_TOKENS = 8  # the last bar is for this many tokens or more
TOP = 10  # rows in each list of the summary


class WordCost(NamedTuple):
    word: str
    tokens: int
    occurrences: int


@dataclass(frozen=True)
class Summary:
    """Figures over the whole input, however few of its tokens are listed.

    Attributes:
        histogram: At index n, how many words take n tokens. Index 8 is for 8 or more.
        token_counts: Each ID that occurs, with how often, the commonest first.
        costliest_words: The words that take the most tokens.
        most_split_words: The words for which a token of their own would save the most.
        whole_words: How many words are one token, other than the unknown token.
        byte_tokens: How many of the tokens are byte tokens.
    """

    histogram: tuple[int, ...]
    token_counts: tuple[tuple[int, int], ...] = field(repr=False)
    costliest_words: tuple[WordCost, ...]
    most_split_words: tuple[WordCost, ...]
    whole_words: int
    byte_tokens: int

    def labelled_histogram(self) -> dict[str, int]:
        """As in `{"1": 950, "2": 40, …, "8+": 1}`. It has "0" only if some word has no token."""
        return {
            f"{tokens}+" if tokens == MAX_HISTOGRAM_TOKENS else str(tokens): words
            for tokens, words in enumerate(self.histogram)
            if tokens or words
        }


@dataclass(frozen=True, repr=False)
class InspectResult:
    """How one tokenizer cuts an input.

    Attributes:
        tokenizer: The tokenizer that was used.
        stats: The counts of the whole input, and ratios such as `tokens_per_word`.
        summary: Its commonest tokens, its costliest words, and a histogram of tokens per word.
        aligned_texts: The listed documents, or fragments of them, each with its tokens.
            `tokens`, `ids`, `words` and `characters` run through them all.
        explanations: Under `explain`, one for each of `aligned_texts`.
        shows_words, shows_characters, shows_summary: Whether `to_dict()` has those parts.
        views: The parts that are drawn in a terminal.
        spelled_special: The first special token that the listed text spells, if it was read as
            ordinary text for want of `allow_special`.
        skipped_files: What was left out of folders: the number and size of the files, by reason.

    >>> import tokcli
    >>> result = tokcli.inspect("How many strawberries?", "gpt2")
    >>> result
    <InspectResult: 4 tokens by gpt2>
    >>> [(token.text, token.start, token.end) for token in result.tokens]
    [('How', 0, 3), (' many', 3, 8), (' strawberries', 8, 21), ('?', 21, 22)]
    >>> result.stats.bytes_per_token
    5.5
    """

    tokenizer: Tokenizer
    stats: Stats
    summary: Summary
    aligned_texts: tuple[AlignedText, ...]
    explanations: tuple[Explanation, ...] = ()
    shows_words: bool = False
    shows_characters: bool = False
    shows_summary: bool = False
    views: tuple[View, ...] = VIEWS
    spelled_special: str | None = None
    skipped_files: tuple[SkippedFiles, ...] = ()

    def __repr__(self) -> str:
        return f"<InspectResult: {counted(self.stats.tokens, 'token')} by {self.tokenizer.name}>"

    @property
    def tokens(self) -> tuple[Token, ...]:
        """The listed tokens, which are all of them if `is_complete`."""
        return tuple(token for aligned in self.aligned_texts for token in aligned.tokens)

    @property
    def ids(self) -> tuple[int, ...]:
        """Those of `tokens`."""
        return tuple(token.id for token in self.tokens)

    @property
    def words(self) -> tuple[TokenGroup, ...]:
        """Each listed word, by Unicode's word boundaries, with its tokens."""
        return tuple(word for aligned in self.aligned_texts for word in aligned.complete_words())

    @property
    def characters(self) -> tuple[TokenGroup, ...]:
        """Each listed character, with the tokens that its bytes fall in."""
        return tuple(one for aligned in self.aligned_texts for one in aligned.characters())

    @property
    def is_complete(self) -> bool:
        """Whether every token of the input is listed."""
        return sum(len(aligned.tokens) for aligned in self.aligned_texts) == self.stats.tokens

    @property
    def is_large(self) -> bool:
        """Whether the input has over 4,000 bytes, and so is summarised unasked."""
        return self.stats.bytes > LARGE_INPUT_BYTES

    @property
    def whole_word_share(self) -> float | None:
        """The share of words that are one known token. None for a script without spaces."""
        return divide(self.summary.whole_words, self.stats.words) if self.stats.has_words else None

    @property
    def byte_fallback_share(self) -> float | None:
        """The share of tokens that are byte tokens."""
        return divide(self.summary.byte_tokens, self.stats.tokens)

    @property
    def vocabulary_share(self) -> float:
        """The share of the vocabulary that occurs."""
        return len(self.summary.token_counts) / self.tokenizer.vocab_size

    def to_dict(self) -> dict[str, Any]:
        """What `tokcli inspect` prints as JSON."""
        texts = self.aligned_texts
        report: dict[str, Any] = {
            **identity(self.tokenizer),
            "unit": "chars",
            "tokens": [_token_record(one, aligned) for aligned in texts for one in aligned.tokens],
            "complete": self.is_complete,
            "skipped_files": skipped_dict(self.skipped_files),
            "stats": {
                **self.stats.to_dict(),
                "whole_word_share": self.whole_word_share,
                "byte_tokens": self.summary.byte_tokens,
                "byte_fallback_share": self.byte_fallback_share,
            },
        }
        if self.shows_words:
            report["words"] = [
                _group_record("word", word, aligned)
                for aligned in texts
                for word in aligned.complete_words()
            ]
        if self.shows_characters:
            report["characters"] = [
                _group_record("character", one, aligned)
                | {"code_point": code_point(one.text), "hex": as_bytes(one.text).hex()}
                for aligned in texts
                for one in aligned.characters()
            ]
        if self.shows_summary:
            report["summary"] = self._summary_record()
        if self.explanations:
            report["explanations"] = [explanation.to_dict() for explanation in self.explanations]
        return report

    def _summary_record(self) -> dict[str, Any]:
        summary, vocabulary = self.summary, self.tokenizer.vocabulary
        return {
            "histogram": summary.labelled_histogram(),
            "commonest_tokens": [
                {"id": id, "text": vocabulary.text(id), "occurrences": count}
                for id, count in summary.token_counts[:TOP]
            ],
            "costliest_words": [word._asdict() for word in summary.costliest_words],
            "most_split_words": [word._asdict() for word in summary.most_split_words],
            "distinct_tokens": len(summary.token_counts),
            "vocabulary_share": self.vocabulary_share,
        }


def _token_record(token: Token, aligned: AlignedText) -> dict[str, Any]:
    return {
        "index": token.number,
        "id": token.id,
        "text": token.text,
        "start": token.start,
        "end": token.end,
        "kind": token.kind,
        "hex": aligned.bytes_of(token).hex(),
        "document": aligned.document,
    }


def _group_record(key: str, group: TokenGroup, aligned: AlignedText) -> dict[str, Any]:
    return {
        key: as_bytes(group.text).decode(errors="backslashreplace"),
        "start": group.start,
        "end": group.start + len(group.text),
        "document": aligned.document,
        "tokens": [token.text for token in group.tokens],
        "ids": [token.id for token in group.tokens],
    }
