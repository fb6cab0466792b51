"""The cost of a call: short strings, a few IDs, and batches of strings."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from benchmarks.agreement import IdCheck
from benchmarks.contest import Contender, Contest, Sample
from benchmarks.corpora import MB, Corpus
from benchmarks.environments import PEERS
from benchmarks.processes import Finished
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell, conditions


@dataclass(frozen=True)
class Calls:
    """Calls of one `method`, over the first `megabytes` of a corpus in inputs of `size`."""

    method: str
    size: int
    megabytes: int
    is_batch: bool = False
    peers: Iterable[str] = tuple(PEERS)

    def threads(self, settings: Settings) -> list[int]:
        return settings.threads if self.is_batch else [1]

    def contest(
        self,
        suite: str,
        case: str,
        vocabulary: str,
        corpus: Corpus,
        threads: int,
        tasks: dict[str, Callable[..., Finished]],
        unigram: bool = False,
    ) -> Contest:
        """Each library's task takes the keywords `path`, `total` and `size`."""
        total = min(self.megabytes * MB, corpus.path.stat().st_size)

        def run(library: str) -> Sample:
            return Sample(**tasks[library](path=corpus.path, total=total, size=self.size).answer())

        labels = {"vocab": vocabulary, "corpus": corpus.name, "bytes": total, "threads": threads}
        return Contest(
            f"{suite}, {case}: {vocabulary}, {conditions(corpus, total, threads)}",
            labels | {"case": case},
            [Contender(name, partial(run, name), name, input_bytes=total) for name in tasks],
            IdCheck(unigram),
        )


_FLAT = ("gigatoken", "fastokens", "toktok", "splintr")
# The number in a name counts the bytes of each string, or the IDs of each call to decode.
CASES = {
    "encode-20": Calls("encode", 20, 3),
    "encode-100": Calls("encode", 100, 5),
    "count-20": Calls("count", 20, 3),
    "count-100": Calls("count", 100, 5),
    "decode-1": Calls("decode", 1, 2),
    "decode-20": Calls("decode", 20, 5),
    "step": Calls("step", 1, 2, peers=("fastokens", "splintr", "tokenizers-1.0")),
    "offsets-100": Calls("offsets", 100, 2, peers=("toktok", "tokenizers-0.23")),
    "lists-100": Calls("lists", 100, 10, is_batch=True),
    "lists-2500": Calls("lists", 2500, 10, is_batch=True),
    "flat-100": Calls("flat", 100, 20, is_batch=True, peers=_FLAT),
    "flat-2500": Calls("flat", 2500, 20, is_batch=True, peers=_FLAT),
}


def contests(settings: Settings) -> Iterator[Contest]:
    for (vocabulary, corpus), case in product(settings.cells(["o200k"]), settings.cases(CASES)):
        calls = CASES[case]
        libraries = settings.libraries(peer for peer in calls.peers if peer in vocabulary.files)
        for threads in calls.threads(settings):
            cell = Cell(settings.runner, vocabulary, corpus, threads)
            cell.warm_up(libraries)
            tasks = {name: partial(cell.task, name, f"calls.{calls.method}") for name in libraries}
            unigram = vocabulary.unigram and calls.method not in ("decode", "step")
            yield calls.contest("calls", case, vocabulary.name, corpus, threads, tasks, unigram)
