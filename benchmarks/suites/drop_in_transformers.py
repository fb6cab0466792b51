"""A tokenizer of transformers, with and without `accelerate`. Each answer must be the stock one."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from benchmarks.contest import Contest
from benchmarks.environments import OURS
from benchmarks.settings import Settings
from benchmarks.suites.calls import Calls
from benchmarks.worker.drop_in_transformers import BATCH_CALLS, SHORT_CALLS

MODELS = {
    "gpt2": "openai-community/gpt2",
    "bert": "google-bert/bert-base-uncased",
    "xlm-r": "FacebookAI/xlm-roberta-base",
}
CASES = {method: Calls(method, 2048, 8, is_batch=True) for method in BATCH_CALLS}
CASES |= {method: Calls(method, 100, 2) for method in SHORT_CALLS}


def contests(settings: Settings) -> Iterator[Contest]:
    names = [name for name in settings.vocabulary_names or MODELS if name in MODELS]
    for name, corpus, case in product(names, settings.corpora(), settings.cases(CASES)):
        for threads in CASES[case].threads(settings):
            tasks = {
                library: partial(
                    settings.runner.worker,
                    OURS if library == "transformers" else library,  # so both have the same one
                    "drop_in_transformers.call",
                    threads,
                    model=MODELS[name],
                    accelerated=library != "transformers",
                    method=case,
                )
                for library in settings.libraries(["transformers"])
            }
            yield CASES[case].contest("drop-in-transformers", case, name, corpus, threads, tasks)
