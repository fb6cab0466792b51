"""What the user selected, resolved once and handed to every suite."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

from benchmarks.corpora import Corpus, find_corpus
from benchmarks.environments import OURS
from benchmarks.processes import Runner
from benchmarks.vocabularies import VOCABULARIES, Vocabulary


@dataclass(frozen=True)
class Settings:
    corpus_names: list[str]
    megabytes: float | None
    vocabulary_names: list[str]
    peers: list[str]
    checkouts: list[str]
    """At most one other tokcli, named as a library."""
    case_names: list[str]
    threads: list[int]
    runner: Runner

    def corpora(self) -> Iterator[Corpus]:
        for corpus in map(find_corpus, self.corpus_names):
            yield corpus.shortened(self.megabytes) if self.megabytes else corpus

    def vocabularies(self, default: Iterable[str] = VOCABULARIES) -> Iterator[Vocabulary]:
        return (VOCABULARIES[name]() for name in self.vocabulary_names or default)

    def cells(self, default: Iterable[str] = VOCABULARIES) -> Iterable[tuple[Vocabulary, Corpus]]:
        return product(self.vocabularies(default), self.corpora())

    def libraries(self, able: Iterable[str]) -> list[str]:
        """tokcli, another checkout's, then the selected peers among those able to do the work."""
        return [OURS, *self.checkouts, *(library for library in able if library in self.peers)]

    def cases(self, offered: Iterable[str]) -> list[str]:
        return [name for name in offered if name in self.case_names or not self.case_names]
