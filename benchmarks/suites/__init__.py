"""The suites. To add one, write a function that yields contests, and name it here."""

from collections.abc import Callable, Iterator

from benchmarks.contest import Contest
from benchmarks.settings import Settings
from benchmarks.suites import (
    calls,
    chunk,
    decode,
    drop_in_tiktoken,
    drop_in_transformers,
    encode,
    job,
    pack,
    startup,
    train,
    worst,
)

SUITES: dict[str, Callable[[Settings], Iterator[Contest]]] = {
    "encode": encode.contests,
    "job": job.contests,
    "pack": pack.contests,
    "decode": decode.contests,
    "calls": calls.contests,
    "startup": startup.contests,
    "train": train.BYTE_BPE.contests,
    "train-unigram": train.UNIGRAM.contests,
    "train-wordpiece": train.WORDPIECE.contests,
    "train-chars": train.CHARACTER_BPE.contests,
    "chunk": chunk.contests,
    "worst": worst.contests,
    "drop-in-tiktoken": drop_in_tiktoken.contests,
    "drop-in-transformers": drop_in_transformers.contests,
}
