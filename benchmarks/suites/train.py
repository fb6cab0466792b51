"""Training 32,000 tokens, whole process, and how well the result compresses held-out text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.corpora import Corpus
from benchmarks.environments import PEERS, script_of
from benchmarks.processes import Runner, usable_cpus
from benchmarks.settings import Settings
from benchmarks.suites.cell import conditions

VOCABULARY_SIZE = 32_000


@dataclass(frozen=True)
class Algorithm:
    name: str
    our_flags: tuple[str, ...]
    peer_tasks: dict[str, str]
    """Each peer's function in `worker.training`."""
    text: Callable[[Corpus], Path] = Corpus.train
    remark: str | None = None

    def contests(self, settings: Settings) -> Iterator[Contest]:
        runner = settings.runner
        for corpus, threads in product(settings.corpora(), settings.threads):
            text = self.text(corpus)
            size = len(text.read_bytes())  # which also brings it into the page cache
            contenders = [
                Contender(
                    library,
                    partial(self._train, runner, library, text, threads),
                    library,
                    input_bytes=size,
                    figures=partial(_compression, runner, library, corpus.heldout()),
                )
                for library in settings.libraries(self.peer_tasks)
            ]
            yield Contest(
                f"train: {self.name}, {conditions(corpus, size, threads)}",
                {"corpus": corpus.name, "bytes": size, "threads": threads},
                contenders,
                remark=self.remark,
            )

    def _train(self, runner: Runner, library: str, text: Path, threads: int) -> Sample:
        output = _trained_file(runner, library)
        output.unlink(missing_ok=True)
        if library not in PEERS:
            flags = ["--vocab", str(VOCABULARY_SIZE), *self.our_flags, "--threads", str(threads)]
            done = runner.command(
                [script_of(library), "train", text, *flags, "-o", output], threads
            )
        else:
            task = f"training.{self.peer_tasks[library]}"
            done = runner.worker(
                library,
                task,
                threads,
                path=text,
                size=VOCABULARY_SIZE,
                output=output,
                threads=threads,
            )
        return Sample(done.seconds, done.peak_bytes)


_DROPS_WHITESPACE = "These drop whitespace, so bytes per token compare only within this table."

BYTE_BPE = Algorithm(
    "byte-level BPE",
    ("--split", "gpt2"),
    {"gigabpe": "gigabpe_bpe", "tokenizers-0.23": "tokenizers_bpe"},
    remark="The peers learn from lines; tokcli learns from whole documents.",
)
UNIGRAM_CASES = {
    "lossless": Algorithm(
        "Unigram",
        ("--algo", "unigram"),
        {"sentencepiece": "sentencepiece_lossless"},
        text=lambda corpus: corpus.sample(20),
    ),
    "defaults": Algorithm(
        "Unigram with each one's defaults",
        ("--algo", "unigram"),
        {"sentencepiece": "sentencepiece_unigram"},
        text=lambda corpus: corpus.sample(5),
        remark="sentencepiece normalizes and drops whitespace, which raises its bytes per token.",
    ),
}
WORDPIECE = Algorithm(
    "WordPiece",
    ("--algo", "wordpiece"),
    {"tokenizers-0.23": "tokenizers_wordpiece"},
    remark=_DROPS_WHITESPACE,
)
CHARACTER_BPE = Algorithm(
    "character BPE",
    ("--alphabet", "chars", "--split", "whitespace"),
    {"tokenizers-0.23": "tokenizers_chars"},
    remark=_DROPS_WHITESPACE,
)


def unigram_contests(settings: Settings) -> Iterator[Contest]:
    for case in settings.cases(UNIGRAM_CASES):
        for contest in UNIGRAM_CASES[case].contests(settings):
            yield replace(contest, labels=contest.labels | {"case": case})


def _trained_file(runner: Runner, library: str) -> Path:
    ending = "model" if library == "sentencepiece" else "json"
    return runner.scratch / f"{library.replace('/', '-')}.{ending}"


def _compression(runner: Runner, library: str, heldout: Path) -> dict[str, float]:
    """Counted by the stock reader of each file's format, so that tokcli does not score itself."""
    file = _trained_file(runner, library)
    reader = "sentencepiece" if file.suffix == ".model" else "tokenizers-0.23"
    threads = len(usable_cpus())
    loading = {"name": reader, "file": file, "threads": threads, "split": {}}
    done = runner.worker(reader, "encoding.encode_file", threads, library=loading, path=heldout)
    tokens = done.answer()["digest"]["length"]
    return {"heldout_bytes_per_token": heldout.stat().st_size / tokens} if tokens else {}
