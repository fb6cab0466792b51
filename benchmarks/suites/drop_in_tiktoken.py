"""`tokcli.compat.tiktoken` beside tiktoken: the same program, with only the import changed."""

import shutil
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.environments import OURS, package_of, python_of
from benchmarks.processes import Runner
from benchmarks.settings import Settings
from benchmarks.suites.calls import Calls
from benchmarks.worker.digests import digest_ids
from tokcli.engine.loading.openai import PUBLISHED, tiktoken_cache_path
from tokcli.engine.util.filenames import RANK_FILES

_MODULES = {OURS: "tokcli.compat.tiktoken", "tiktoken": "tiktoken"}
_CALLS = {
    "encode-2048": Calls("encode", 2048, 20),
    "encode-batch-2048": Calls("encode_batch", 2048, 20, is_batch=True),
    "decode-2048": Calls("decode", 2048, 20),
}
CASES = ("get-encoding", *_CALLS)
# Not the usual worker, whose own imports would spare the libraries theirs.
_LOAD_SCRIPT = """
import sys, time
started = time.perf_counter()
import {module} as tiktoken
ids = tiktoken.get_encoding(sys.argv[1]).encode("How long does one line take?")
print(time.perf_counter() - started, *ids)
"""


def contests(settings: Settings) -> Iterator[Contest]:
    runner, libraries = settings.runner, settings.libraries(["tiktoken"])
    for vocabulary in settings.vocabularies(["o200k", "gpt2"]):
        ranks = vocabulary.files.get("tiktoken")
        if ranks is None or ranks.stem not in RANK_FILES:
            continue
        name, cache = ranks.stem, _cache_with(ranks, runner.scratch)
        if settings.cases(["get-encoding"]):
            loads = {library: partial(_load, runner, library, name, cache) for library in libraries}
            for load in loads.values():
                load()  # this compiles the image, and each library's bytecode
            yield Contest(
                f"drop-in-tiktoken, get-encoding: {vocabulary.name}, with the import and one line",
                {"vocab": vocabulary.name, "threads": 1, "case": "get-encoding"},
                [Contender(library, load, library) for library, load in loads.items()],
            )
        for corpus, case in product(settings.corpora(), settings.cases(_CALLS)):
            calls = _CALLS[case]
            for threads in calls.threads(settings):
                tasks = {
                    library: partial(
                        runner.worker,
                        library,
                        "drop_in_tiktoken.call",
                        threads,
                        module=_MODULES[package_of(library)],
                        name=name,
                        cache=cache,
                        method=calls.method,
                    )
                    for library in libraries
                }
                yield calls.contest(
                    "drop-in-tiktoken", case, vocabulary.name, corpus, threads, tasks
                )


def _cache_with(ranks: Path, scratch: Path) -> str:
    """A cache of tiktoken's that holds the rank file, so that neither library fetches it."""
    folder = scratch / "tiktoken-cache"
    folder.mkdir(exist_ok=True)
    shutil.copy(ranks, folder / Path(tiktoken_cache_path(f"{PUBLISHED}/{ranks.name}")).name)
    return str(folder)


def _load(runner: Runner, library: str, name: str, cache: str) -> Sample:
    script = _LOAD_SCRIPT.format(module=_MODULES[package_of(library)])
    command = [python_of(library), "-c", script, name]
    done = runner.command(command, 1, environment={"TIKTOKEN_CACHE_DIR": cache})
    seconds, *ids = done.stdout.read_text().split()
    return Sample(float(seconds), done.peak_bytes, digest_ids([list(map(int, ids))]))
