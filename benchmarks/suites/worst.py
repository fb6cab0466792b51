"""Texts that are one endless pre-token, on which an encoder may take quadratic time. Ours only."""

import random
import string
from collections.abc import Iterator
from dataclasses import replace

from benchmarks.cache import cache_folder, write_whole
from benchmarks.contest import Contender, Contest
from benchmarks.corpora import MB, Corpus
from benchmarks.environments import OURS
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell

_ALPHABETS = {
    "one letter": "a",
    "spaces": " ",
    "random letters": string.ascii_lowercase,
    "unspaced CJK": "".join(map(chr, range(0x4E00, 0xA000))),
}


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary in settings.vocabularies():
        contenders: list[Contender] = []
        for kind in _ALPHABETS:
            baseline = None
            for megabytes in (1, 10):
                cell = Cell(settings.runner, vocabulary, _text(kind, megabytes), threads=1)
                cell.warm_up()
                timed = cell.contender(OURS, "encoding.encode_file")
                contenders.append(replace(timed, name=cell.corpus.name, baseline=baseline))
                baseline = cell.corpus.name
        yield Contest(
            f"worst: tokcli with {vocabulary.name}, 1 thread",
            {"vocab": vocabulary.name, "threads": 1},
            contenders,
            check=lambda reference, digest: None,  # each row has a text of its own
            remark="The baseline is 1 MB of the same: 10x is linear, and 100x quadratic.",
        )


def _text(kind: str, megabytes: int) -> Corpus:
    path = cache_folder("worst") / f"{kind.replace(' ', '-')}.{megabytes}mb.txt"
    if not path.exists():
        alphabet = _ALPHABETS[kind]
        length = megabytes * MB // len(alphabet[0].encode())
        write_whole(path, "".join(random.Random(0).choices(alphabet, k=length)).encode())
    return Corpus(f"{kind}, {megabytes} MB", path, path.stem)
