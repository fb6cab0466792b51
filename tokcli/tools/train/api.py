"""Training from start to end."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypedDict, Unpack

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.config import (
    DEFAULT_VOCAB,
    Algorithm,
    AlphabetName,
    Form,
    Path,
    Score,
    TrainConfig,
)
from tokcli.engine.training.corpus import count_dev_sets, open_corpus
from tokcli.engine.training.counting.counter import count
from tokcli.engine.training.splitting import SplitName
from tokcli.engine.training.trainer import TrainResult, learn


class Settings(TypedDict, total=False):
    """The flags of `tokcli train` that shape the tokenizer. `memory` is in bytes."""

    algo: Algorithm
    score: Score
    split: SplitName
    pattern: str
    alphabet: AlphabetName
    byte_fallback: bool
    coverage: float
    end_of_word: str
    normalize: Form
    lowercase: bool
    special: Sequence[str]
    default_special: bool
    max_merges: int
    min_count: int
    max_token_length: int
    memory: int
    mix: Mapping[Path, float]
    balance: float
    fair: bool
    eval: Sequence[Path]
    superwords: bool


def train(
    paths: Path | Iterable[Path],
    vocab: int = DEFAULT_VOCAB,
    *,
    lines: bool = False,
    field: str | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    **settings: Unpack[Settings],
) -> Tokenizer:
    """Learns a tokenizer from files and folders, as `tokcli train` does. It writes nothing."""
    config = TrainConfig(vocab=vocab, **settings)
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not paths and not config.mix:
        raise TokcliError("There is nothing to train on. Give a list of files or folders.")
    if config.eval and not config.fair:
        raise TokcliError("eval is what fair=True judges by. Add that, or drop it.")
    result = read(InputOptions(paths, lines=lines, field=field), config, threads, observer)()
    return Tokenizer.from_spec(result.spec)


def read(
    inputs: InputOptions, config: TrainConfig, threads: int | None, observer: Observer
) -> Callable[[], TrainResult]:
    """Counts the corpus, and returns the call that learns from it."""
    corpus = open_corpus(inputs, config, threads, observer)
    if config.score == "ratio":
        observer.notice(
            "--score ratio favours rare pairs: expect about twice the tokens that gain gives."
        )
    dev_sets = count_dev_sets(list(corpus), inputs, config, observer)
    counts = count(corpus, config, observer)
    return partial(learn, counts, config, observer, dev_sets)
