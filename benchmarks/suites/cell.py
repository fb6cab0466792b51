"""What the encoding suites share: one vocabulary on one text, at one thread count."""

from contextlib import suppress
from dataclasses import dataclass

from benchmarks.agreement import IdCheck
from benchmarks.contest import Contender, Sample
from benchmarks.corpora import MB, Corpus
from benchmarks.environments import OURS, TOKCLI_SCRIPT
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
        """Run a task of `worker.encoding`, on the corpus unless `path` names another file."""
        loading = {
            "name": library,
            "file": self.vocabulary.files[library],
            "threads": self.threads,
            "split": self.vocabulary.split,
        }
        arguments = {"library": loading, "path": self.corpus.path} | arguments
        return self.runner.worker(library, f"encoding.{task}", self.threads, **arguments)

    def contender(self, library: str, task: str, **arguments: object) -> Contender:
        """A library that times itself, so that starting and loading are left out."""
        return Contender(
            library,
            lambda: Sample(**self.task(library, task, **arguments).answer()),
            is_peer=library != OURS,
            input_bytes=self.input_bytes,
        )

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
            lambda: self.first_able(libraries, "digest_by_document").answer(),
        )

    def warm_up(self) -> None:
        """Have the text in the page cache and our image compiled, so no first run pays for it."""
        self.corpus.path.read_bytes()
        command = [TOKCLI_SCRIPT, "encode", "-t", self.vocabulary.files[OURS]]
        with suppress(BenchmarkError):  # a timed run will fail the same way, and show it
            self.runner.command(command, 1, stdin="warm\n")


def conditions(corpus: Corpus, size: int, threads: int) -> str:
    return f"{corpus.name} ({size / MB:.1f} MB), {threads} thread{'s' if threads > 1 else ''}"
