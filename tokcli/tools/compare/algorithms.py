"""Trains a tokenizer by each algorithm on the same text, and keeps the held-out text for later."""

import marshal
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from math import sqrt
from typing import IO, cast

from tokcli._native import PretokenCounts
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Call, Message, Option, OptionError, check_choice
from tokcli.engine.observer import Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.algorithm_names import algorithm_advice
from tokcli.engine.training.config import Algorithm, TrainConfig
from tokcli.engine.training.counting.counts import Counts, SourceCounts
from tokcli.engine.training.counting.sample import LineSampler
from tokcli.engine.training.splitting import Splitting
from tokcli.engine.training.trainer import learn
from tokcli.engine.training.validation import too_small
from tokcli.engine.util.temporary import needing_room
from tokcli.engine.util.threads import ordered_map
from tokcli.tools.common.arguments import as_list
from tokcli.tools.compare.held_out import divide_corpus
from tokcli.tools.compare.result import HELD_OUT, Training

_NOT_KEPT = "The held-out text could not be kept in a temporary file"
# The two extremes, and then the subword algorithms that lie between them.
_ALL = ("char", "word", "bpe", "wordpiece", "unigram")
# "all" leaves out "shortest": it is much slower, and its tokens span words, unlike the others'.
ALGORITHMS = (*_ALL, "shortest")
_DEFAULT_SIZES = (500, 1_000, 2_000, 4_000, 8_000, 16_000, 32_000)
_FEW_BYTES = 1_000  # of held-out text


def parse_algorithms(algo: str | Iterable[str] | None) -> list[Algorithm]:
    """Each once, from names, lists of names with commas, and "all"."""
    names: list[str] = []
    for value in as_list(algo):
        for name in (part.strip().lower() for part in str(value).split(",")):
            _check_algorithm(name)
            names += _ALL if name == "all" else [name]
    return cast(list[Algorithm], list(dict.fromkeys(names)))


def _check_algorithm(name: str) -> None:
    try:
        check_choice("algo", name, (*ALGORITHMS, "all"))
    except OptionError as error:
        if not (advice := algorithm_advice(name)):
            raise
        if advice not in map(algorithm_advice, ALGORITHMS):  # it names settings of training
            advice = Message("{} That is for {}.", advice, Call("train"))
        raise OptionError("{}\n{}", Message.of(error), advice) from None


def train_each(
    algorithms: Sequence[Algorithm], vocab: int | None, corpus: Documents, spool: IO[bytes]
) -> tuple[Training, Documents]:
    """Also gives the held-out text, which waits in the temporary file `spool`."""
    observer, held_out = corpus.observer, _HeldOut(spool)
    configs = [TrainConfig(algo=algo) for algo in algorithms]
    splittings = {config.splitting for config in configs}
    counts = _count(held_out.take_from(divide_corpus(corpus)), splittings, corpus.threads)
    some = counts[configs[0].splitting]
    _check_division(some.bytes, held_out.bytes, observer)
    size = vocab or _default_vocab(some)

    def train(config: TrainConfig) -> Tokenizer:
        return _train(replace(config, vocab=size), counts[config.splitting], corpus.threads)

    tokenizers = []
    observer.begin("Training", len(configs), "tokenizers")
    try:
        for tokenizer in ordered_map(train, configs, corpus.threads):
            tokenizers.append(tokenizer)
            observer.advance(1)
    finally:
        observer.end()
    unfilled = [one.name for one in tokenizers if one.vocab_size < size and one.name != "char"]
    if vocab and unfilled:
        observer.warning(
            Message(
                "The corpus is too small to fill the vocabulary of {}. Add text or lower {}.",
                ", ".join(unfilled),
                Option("vocab"),
            )
        )

    names = tuple(source.name for source in corpus.sources)
    training = Training(tuple(tokenizers), size, names, some.bytes, held_out.bytes)
    inputs = InputOptions(items=held_out, raw=corpus.inputs.raw)
    documents = Documents(inputs, threads=corpus.threads, observer=observer)
    documents.sources[0].name = HELD_OUT
    return training, documents


class _HeldOut:
    """The held-out passages, in a file, since a tenth of a corpus may not fit in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = self.bytes = 0

    def take_from(self, passages: Iterable[tuple[bytes, bool]]) -> Iterator[list[bytes]]:
        """Keeps those that are held out, and gives the others in batches of a block's size."""
        batch, size = [], 0
        for passage, is_held_out in passages:
            if is_held_out:
                with needing_room(_NOT_KEPT):
                    marshal.dump(passage, self._file)
                self._count += 1
                self.bytes += len(passage)
                continue
            batch.append(passage)
            size += len(passage)
            if size >= BLOCK_SIZE:
                yield batch
                batch, size = [], 0
        with needing_room(_NOT_KEPT):
            self._file.flush()
        yield batch

    def __iter__(self) -> Iterator[bytes]:
        self._file.seek(0)
        return (marshal.load(self._file) for _ in range(self._count))


def _count(
    batches: Iterable[list[bytes]], splittings: Iterable[Splitting], threads: int
) -> dict[Splitting, Counts]:
    """Counts under every splitting in one pass, as a pipe can be read only once."""
    tables = {one: (one.word_pipeline(), PretokenCounts()) for one in splittings}
    samplers = {one: (one.pipeline(), LineSampler()) for one in tables if one.phrases}

    def count(batch: list[bytes]) -> tuple[int, int]:
        data, ends = b"".join(batch), accumulate(map(len, batch), initial=0)
        spans = memoryview(array("I", [at for span in pairwise(ends) for at in span]))
        for pipeline, table in tables.values():
            table.count(pipeline, data, spans, False, False)
        for pipeline, sampler in samplers.values():
            sampler.count(pipeline, data, spans, False, False)
        return len(data), len(batch)

    size = passages = 0
    for length, number in ordered_map(count, batches, threads, caller_reads=True):
        size, passages = size + length, passages + number
        for _, sampler in samplers.values():
            sampler.shrink()
    lines = {one: sampler.take() for one, (_, sampler) in samplers.items()}
    return {
        one: Counts(one, (SourceCounts("", table.take(), size, passages, lines.get(one)),))
        for one, (_, table) in tables.items()
    }


def _check_division(trained: int, held_out: int, observer: Observer) -> None:
    if not 0 < held_out <= trained:
        raise OptionError(
            "{} needs text to train on and other text to hold out, and the input repeats itself.\n"
            "Give a corpus with more variety.",
            Option("algo"),
        )
    if held_out < _FEW_BYTES:
        observer.warning(f"Only {held_out} bytes are held out, so the figures are rough.")


def _default_vocab(counts: Counts) -> int:
    """Small enough for the corpus to fill, and large enough to hold any of the alphabets.

    Distinct words grow about as the square root of a text's length does (Heaps' law). WordPiece has
    two tokens for each character, and Unigram has one, and 256 bytes.
    """
    alphabet = 2 * len(counts.sources[0].pretokens.characters()) + 300
    fillable = [size for size in _DEFAULT_SIZES if size <= 8 * sqrt(counts.bytes)]
    sufficient = next((size for size in _DEFAULT_SIZES if size >= alphabet), alphabet)
    return max([sufficient, *fillable])


def _train(config: TrainConfig, counts: Counts, threads: int) -> Tokenizer:
    minimum = 256 + len(config.specials.tokens)
    if config.uses_bytes and config.vocab < minimum:
        problem = too_small(config.vocab, minimum, "the bytes and the special tokens")
    else:
        try:
            return Tokenizer.from_spec(learn(counts, config, threads=threads).spec, config.algo)
        except OptionError as error:  # its remedies are options that only `train` has
            problem = Message.of(error).first_line()
    raise OptionError("{}\nRaise {}, or leave out {}.", problem, Option("vocab"), config.algo)
