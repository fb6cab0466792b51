"""What the encoding suites share: one vocabulary on one text, at one thread count."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from benchmarks.agreement import IdCheck
from benchmarks.contest import Contender, Sample
from benchmarks.corpora import MB, Corpus
from benchmarks.environments import OURS, PEERS, script_of
from benchmarks.errors import BenchmarkError
from benchmarks.processes import Finished, Runner
from benchmarks.vocabularies import Vocabulary


@dataclass(frozen=True)
class Cell:
    runner: Runner
    vocabulary: Vocabulary
    corpus: Corpus
    threads: int

    @property
    def input_bytes(self) -> int:
        return self.corpus.path.stat().st_size

    def title(self, suite: str) -> str:
        setting = conditions(self.corpus, self.input_bytes, self.threads)
        return f"{suite}: {self.vocabulary.name}, {setting}"

    def labels(self) -> dict[str, str | int]:
        return {
            "vocab": self.vocabulary.name,
            "corpus": self.corpus.name,
            "bytes": self.input_bytes,
            "threads": self.threads,
        }

    def task(self, library: str, task: str, **arguments: object) -> Finished:
        """Run a task of `benchmarks.worker`, on the corpus unless `path` names another file."""
        loading = self.vocabulary.loading(library, self.threads)
        arguments = {"library": loading, "path": self.corpus.path} | arguments
        return self.runner.worker(library, task, self.threads, **arguments)

    def contender(self, library: str, task: str, **arguments: object) -> Contender:
        """A library that times itself, so that starting and loading are left out."""
        return Contender(
            library,
            lambda: Sample(**self.task(library, task, **arguments).answer()),
            library,
            input_bytes=self.input_bytes,
        )

    def on_one_thread(self, contender: Callable[["Cell"], Contender]) -> list[Contender]:
        """In a cell of several threads, tokcli on one, so that the two take turns."""
        if self.threads == 1:
            return []
        alone = contender(replace(self, threads=1))
        return [replace(alone, name=f"{OURS}, 1 thread", baseline=OURS)]

    def first_able(self, libraries: list[str], task: str, **arguments: object) -> Finished:
        """Run an untimed task with tokcli or, if it fails, the first peer that can."""
        failures = []
        for library in libraries:
            try:
                return self.task(library, task, **arguments)
            except BenchmarkError as error:
                failures.append(f"{library}: {error}")
        raise BenchmarkError("; ".join(failures))

    def id_check(self, libraries: list[str]) -> IdCheck:
        return IdCheck(
            self.vocabulary.unigram,
            lambda: self.first_able(libraries, "encoding.digest_by_document").answer(),
        )

    def warm_up(self, libraries: Iterable[str] = (OURS,)) -> None:
        """Have the text in the page cache and our images compiled, so no first run pays for it."""
        self.corpus.path.read_bytes()
        for library in set(libraries) - PEERS.keys():
            command = [script_of(library), "encode", "-t", self.vocabulary.file(library)]
            with suppress(BenchmarkError):  # a timed run will fail the same way, and show it
                self.runner.command(command, 1, stdin="warm\n")


def conditions(corpus: Corpus, size: int, threads: int) -> str:
    return f"{corpus.name} ({size / MB:.1f} MB), {threads} thread{'s' if threads > 1 else ''}"
