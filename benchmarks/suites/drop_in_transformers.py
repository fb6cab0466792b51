"""A tokenizer of transformers, with and without `accelerate`. Each answer must be the stock one."""

from collections.abc import Iterator
from itertools import product

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.corpora import Corpus
from benchmarks.environments import OURS
from benchmarks.settings import Settings
from benchmarks.suites.cell import conditions
from benchmarks.worker.documents import CALL_BYTES
from benchmarks.worker.transformers_calls import BATCH_CALLS, BATCH_SIZE, SHORT_CALLS, TEXT_BYTES

MODELS = {
    "gpt2": "openai-community/gpt2",
    "bert": "google-bert/bert-base-uncased",
    "xlm-r": "FacebookAI/xlm-roberta-base",
}
MAX_BYTES = 4 * BATCH_SIZE * TEXT_BYTES
MAX_SHORT_CALLS = 20_000


def contests(settings: Settings) -> Iterator[Contest]:
    names = [name for name in settings.vocabulary_names or MODELS if name in MODELS]
    for name, corpus in product(names, settings.corpora()):
        size = min(MAX_BYTES, corpus.path.stat().st_size)
        for call, threads in product(BATCH_CALLS, settings.threads):
            yield _contest(settings, name, corpus, call, size, threads)
        count = max(1, min(MAX_SHORT_CALLS, size // CALL_BYTES))
        for call in SHORT_CALLS:
            yield _contest(settings, name, corpus, call, count * CALL_BYTES, 1, count)


def _contest(
    settings: Settings,
    name: str,
    corpus: Corpus,
    call: str,
    size: int,
    threads: int,
    count: int | None = None,
) -> Contest:
    def contender(library: str) -> Contender:
        """Both run in our environment, so that they have the same transformers."""

        def run() -> Sample:
            finished = settings.runner.worker(
                OURS,
                "transformers_calls.time_calls",
                threads,
                model=MODELS[name],
                accelerated=library == OURS,
                call=call,
                path=corpus.path,
                size=size,
            )
            return Sample(**finished.answer())

        return Contender(library, run, is_peer=library != OURS, input_bytes=size)

    labels = {"vocab": name, "corpus": corpus.name, "bytes": size, "threads": threads}
    return Contest(
        f"transformers, {call}: {name}, {conditions(corpus, size, threads)}",
        labels | {"call": call},
        [contender(OURS), contender("transformers")],
        calls=count,
    )
