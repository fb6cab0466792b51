"""BPE and WordPiece: drives the native merge loop, and makes a model of its merges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import product

from tokcli import _native
from tokcli.engine import spec
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.spec import word_end
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.mixing import Corpus
from tokcli.engine.training.trainers.alphabet import Alphabet, fixed_tokens
from tokcli.engine.training.trainers.merge_loop import MergeLoop, Rules
from tokcli.engine.util.byte_level import from_byte_level, to_byte_level

_STEP = 2048  # merges between reports of progress
_HEX_DIGITS = "0123456789abcdefABCDEF"

# Makes the first merges of a loop one at a time, in order to record them.
Tracer = Callable[["MergeList", MergeLoop, Corpus], None]


class MergeList:
    """A vocabulary that grows by merges. Any prefix of the merges gives a smaller vocabulary."""

    def __init__(self, alphabet: Alphabet, config: TrainConfig) -> None:
        self.alphabet = alphabet
        self.config = config
        self.tokens = [b"", *alphabet.symbols]  # by ID, where 0 means no token
        self.pairs: list[tuple[int, int]] = []
        self.counts: list[int] = []
        self.chosen_by: list[int] = []  # for each merge, the index of the fair source that chose it
        self.corpus_tokens = 0  # after the last merge

    def grow(
        self,
        corpus: Corpus,
        merges: int,
        observer: Observer,
        *,
        tracer: Tracer | None = None,
        stage: str = "Merging",
        likely_count: int = 0,
    ) -> None:
        """Adds up to `merges`. If there are some already, the corpus must hold IDs, not text."""
        config = self.config
        observer.begin(stage, merges, "merges")
        if corpus.threshold > 1:  # the pairs that a sample has once would take the most memory
            likely_count = max(likely_count, 2 * corpus.threshold * corpus.scale)
        rules = Rules(
            score=config.merge_score,
            merges=merges,
            min_count=corpus.min_count(config),
            max_length=config.token_length_limit,
            prefix=config.continuing_prefix,
            reserved=_reserved(config),
            exhaustive=tracer is not None,
            likely_count=likely_count,
        )
        loop = self._start_loop(corpus, rules)
        if tracer is not None:
            tracer(self, loop, corpus)
        while made := self.step(loop, _STEP):
            observer.advance(made)
        self.corpus_tokens = loop.tokens
        observer.end()

    def model(self, merges: int, fixed: Sequence[str] | None = None) -> spec.Model:
        """The model of the first `merges`, with the `fixed` tokens in front."""
        config = self.config
        fixed = fixed_tokens(config) if fixed is None else fixed
        own = self.tokens[1 : 1 + len(self.alphabet.symbols) + merges]
        tokens = (*fixed, *map(to_byte_level if config.uses_bytes else bytes.decode, own))
        unk = None if config.uses_bytes else config.specials.roles.get("unk")
        if config.algo == "wordpiece":
            return spec.WordPiece(tokens, unk, config.continuing_prefix)
        shift = len(fixed) - 1  # from this list's IDs to the model's
        return spec.MergeBpe(
            tokens,
            tuple([(left + shift, right + shift) for left, right in self.pairs[:merges]]),
            unk=unk,
            fuse_unk=unk is not None and config.split == "sentencepiece",  # as that library does
            byte_fallback=config.uses_byte_fallback,
            continuing_prefix=config.continuing_prefix,
            end_of_word=word_end.SUFFIX if config.textbook else config.word_end,
        )

    def step(self, loop: MergeLoop, limit: int) -> int:
        """Makes up to `limit` merges, and returns how many."""
        made, tokens, skip = loop.step(limit), self.tokens, len(self.config.continuing_prefix)
        for left, right, count, _, source_index in made:
            tokens.append(tokens[left] + tokens[right][skip:])
            self.pairs.append((left, right))
            self.counts.append(count)
            self.chosen_by.append(source_index)
        return len(made)

    def _start_loop(self, corpus: Corpus, rules: Rules) -> MergeLoop:
        if self.config.textbook:
            from tokcli.engine.training.trainers.textbook import TextbookMerges  # rarely needed

            counts = dict(corpus.pretokens.most_common(len(corpus.pretokens)))
            words = ((self.alphabet.to_symbols(word), counts[word]) for word in corpus.first_seen)
            return TextbookMerges(words, self.tokens, rules)
        uses_bytes = self.config.uses_bytes
        try:
            return _native.Merges(
                [source.pretokens for source in corpus.fair_sources] or [corpus.pretokens],
                [source.dev_set for source in corpus.fair_sources],
                None if self.pairs else self.alphabet.base_ids,
                [(token, len(token) if uses_bytes else 1) for token in self.tokens],
                rules,
            )
        except TokcliError as error:
            if "too many pre-tokens" not in str(error):
                raise
            raise OptionError("{} Set {}.", error, Option("memory")) from None


def _reserved(config: TrainConfig) -> list[bytes]:
    """The spellings that mean something else, so that no merge may make them."""
    if config.uses_bytes:
        return [data for data in map(from_byte_level, config.specials.all) if data]
    # The ByteFallback decoder reads all of these as bytes.
    digits = product(_HEX_DIGITS + "+", _HEX_DIGITS) if config.uses_byte_fallback else ()
    tokens = (*config.specials.all, *(f"<0x{high}{low}>" for high, low in digits))
    return [token.encode() for token in tokens]
