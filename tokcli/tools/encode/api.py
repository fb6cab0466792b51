"""The work of `tokcli encode`. Its public forms in Python are the methods of `Tokenizer`."""

from __future__ import annotations

import os

from tokcli.engine.documents.raw_blocks import BLOCK_SIZE
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import Call, Message, Option, OptionError
from tokcli.engine.ids.encode import encode_blocks
from tokcli.engine.ids.writers import BINARY_FORMATS, choose_writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from contextlib import AbstractContextManager
    from typing import BinaryIO

    from tokcli.engine.documents.blocks import Block
    from tokcli.engine.documents.options import InputOptions
    from tokcli.engine.ids.padding import Side
    from tokcli.engine.observer import Observer
    from tokcli.engine.runtime.encoding import EncodedBlock, Sampling, Unit
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.common.choice import TokenizerChoice

MAX_PADDED_IDS = 1 << 23  # in a block, even if each of its bytes is an empty line
DEFAULT_SAMPLING = 0.1  # both the dropout of BPE and the alpha of Unigram
_SEEDS = 1 << 63


def encode(
    inputs: InputOptions,
    choice: TokenizerChoice,
    open_output: Callable[[], AbstractContextManager[BinaryIO]],
    *,
    format: str,
    add_special: bool,
    allow_special: bool,
    offsets: Unit | None,
    max_length: int | None,
    pad: bool,
    pad_id: int | None,
    truncate_side: Side | None,
    pad_side: Side | None,
    sample: bool,
    seed: int | None,
    dropout: float | None,
    alpha: float | None,
    threads: int | None,
    observer: Observer,
) -> None:
    """Writes the IDs of every document. The output is opened only once all else is in order."""
    if pad and not (max_length and max_length <= MAX_PADDED_IDS):
        limit = f"{MAX_PADDED_IDS:,}"
        raise OptionError(
            "{} needs a {}, of at most {}.", Option("pad"), Option("max_length"), limit
        )
    if truncate_side and max_length is None:
        raise OptionError("{} needs {}.", Option("truncate_side"), Option("max_length"))
    if pad_side and not pad:
        raise OptionError("{} needs {}.", Option("pad_side"), Option("pad", True))
    _check_sampling(sample, seed, dropout, alpha)
    padded_to = max_length if pad else None
    block_size = min(BLOCK_SIZE, max(MAX_PADDED_IDS // (padded_to or 1), 1))
    documents = Documents(inputs, threads=threads, observer=observer, block_size=block_size)
    tokenizer = choice.load(observer)
    writer = choose_writer(format, tokenizer, offsets=offsets, padded_to=padded_to)
    prefix, suffix = tokenizer.frame(add_special)
    fitter = None
    if max_length is not None or pad_id is not None:
        from tokcli.engine.ids.padding import PadTruncate, choose_pad_id

        pad_id = choose_pad_id(tokenizer, pad, pad_id)
        if max_length is not None:
            sides = truncate_side or "right", pad_side or "right"
            fitter = PadTruncate(max_length, prefix, suffix, pad_id, *sides)

    def render(_: Block, encoding: EncodedBlock) -> tuple[EncodedBlock, Iterable[bytes]]:
        return encoding, () if fitter else writer.render(encoding)

    results = encode_blocks(
        tokenizer.engine,
        documents,
        render,
        allow_special=allow_special,
        prefix=prefix,
        suffix=() if fitter else suffix,
        whole=pad and format == "json",
        offsets=offsets,
        sampling=_sampling(tokenizer, seed, dropout, alpha) if sample else None,
    )
    with open_output() as file:
        writer.start(file)
        for encoding, rendered in results:
            if fitter:  # truncating a long document needs its blocks in order
                encoding = fitter.fit(encoding)
                rendered = writer.render(encoding)
            writer.write(encoding, rendered)
        writer.finish()
    if format in BINARY_FORMATS and documents.count > 1 and not (pad or prefix or suffix):
        observer.notice(
            Message(
                "{} does not mark where each of the {} documents ends. {} does.",
                Option("format", format),
                f"{documents.count:,}",
                Call("pack"),
            )
        )


def _check_sampling(
    sample: bool, seed: int | None, dropout: float | None, alpha: float | None
) -> None:
    if not sample and (seed, dropout, alpha) != (None, None, None):
        names = map(Option, ("seed", "dropout", "alpha", "sample"))
        raise OptionError("{}, {} and {} need {}.", *names)
    if dropout is not None and not 0 <= dropout <= 1:
        raise OptionError("{} is a chance from 0 to 1, not {}.", Option("dropout"), dropout)
    if alpha is not None and not 0 <= alpha < float("inf"):
        raise OptionError("{} is a number from 0 up, not {}.", Option("alpha"), alpha)


def _sampling(
    tokenizer: Tokenizer, seed: int | None, dropout: float | None, alpha: float | None
) -> Sampling:
    name, model = tokenizer.name, tokenizer.model
    if model not in ("bpe", "unigram"):
        raise OptionError(
            "{} needs a BPE or Unigram model, and {} is {}.", Option("sample"), name, model
        )
    values = {"dropout": dropout, "alpha": alpha}
    own, other = ("dropout", "alpha") if model == "bpe" else ("alpha", "dropout")
    if values[other] is not None:
        raise OptionError(
            "{} is a {} model, which takes {}, not {}.", name, model, Option(own), Option(other)
        )
    if seed is None:
        seed = int.from_bytes(os.urandom(8))
    strength = values[own]
    # Document `i` is drawn with `seed + i`. Multiplying moves neighbouring seeds apart, so that
    # the seeds 1 and 2 share no draws.
    return DEFAULT_SAMPLING if strength is None else strength, seed * 0x9E3779B97F4A7C15 % _SEEDS
