"""`tokcli.compat.tiktoken` beside tiktoken: the same program, with only the import changed."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.corpora import Corpus
from benchmarks.environments import OURS, python_of
from benchmarks.processes import Runner
from benchmarks.settings import Settings
from benchmarks.worker.digests import digest_ids
from tokcli.engine.loading.openai import PUBLISHED, tiktoken_cache_path
from tokcli.engine.util.filenames import RANK_FILES

TEXT_BYTES = 2048
MAX_TEXTS = 10_000
_MODULES = {OURS: "tokcli.compat.tiktoken", "tiktoken": "tiktoken"}
_METHODS = ("encode", "encode_batch", "decode")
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
        loads = {library: partial(_load, runner, library, name, cache) for library in libraries}
        for load in loads.values():
            load()  # this compiles the image, and each library's bytecode
        yield Contest(
            f"drop-in-tiktoken: import, get_encoding and one line, {name}",
            {"vocab": vocabulary.name, "threads": 1},
            [Contender(library, load, is_peer=library != OURS) for library, load in loads.items()],
        )
        for corpus in settings.corpora():
            for method in _METHODS:
                yield _calls(runner, libraries, name, cache, corpus, method)


def _cache_with(ranks: Path, scratch: Path) -> str:
    """A cache of tiktoken's that holds the rank file, so that neither library fetches it."""
    folder = scratch / "tiktoken-cache"
    folder.mkdir(exist_ok=True)
    shutil.copy(ranks, folder / Path(tiktoken_cache_path(f"{PUBLISHED}/{ranks.name}")).name)
    return str(folder)


def _load(runner: Runner, library: str, name: str, cache: str) -> Sample:
    command = [python_of(library), "-c", _LOAD_SCRIPT.format(module=_MODULES[library]), name]
    done = runner.command(command, 1, environment={"TIKTOKEN_CACHE_DIR": cache})
    seconds, *ids = done.stdout.read_text().split()
    return Sample(float(seconds), done.peak_bytes, digest_ids([list(map(int, ids))]))


def _calls(
    runner: Runner, libraries: list[str], name: str, cache: str, corpus: Corpus, method: str
) -> Contest:
    count = max(1, min(MAX_TEXTS, corpus.path.stat().st_size // TEXT_BYTES))
    task = {"name": name, "cache": cache, "method": method}
    task |= {"path": corpus.path, "count": count, "size": TEXT_BYTES}

    def run(library: str) -> Sample:
        done = runner.worker(library, "drop_in_tiktoken.call", 1, module=_MODULES[library], **task)
        return Sample(**done.answer())

    size = count * TEXT_BYTES
    return Contest(
        f"drop-in-tiktoken: {method}, {name}, {count:,} texts of 2 KB from {corpus.name}",
        {"vocab": name, "corpus": corpus.name, "bytes": size, "threads": 1, "method": method},
        [
            Contender(library, partial(run, library), is_peer=library != OURS, input_bytes=size)
            for library in libraries
        ],
        calls=count,
    )
