"""A text in memory to chunks of at most 512 tokens, on one thread."""

from collections.abc import Iterator
from typing import Any

from benchmarks.contest import Contender, Contest, Sample
from benchmarks.environments import OURS
from benchmarks.settings import Settings
from benchmarks.suites.cell import Cell

LIMIT = 512

_FAMILIES = ("o200k", "bert", "xlm-r-json")
_METHODS = {OURS: [""], "semchunk": [""], "chonkie": ["recursive", "sentence", "token"]}


def contests(settings: Settings) -> Iterator[Contest]:
    for vocabulary, corpus in settings.cells(_FAMILIES):
        stock = next(
            (one for one in ("tiktoken", "tokenizers-0.23") if one in vocabulary.files), None
        )
        if stock is None:  # neither peer takes a SentencePiece model
            continue
        cell = Cell(settings.runner, vocabulary, corpus, threads=1)
        cell.warm_up()
        contenders = [
            _contender(cell, library, method, stock)
            for library in settings.libraries(["semchunk", "chonkie"])
            for method in _METHODS.get(library, [])  # another checkout has its own internals
        ]
        remark = f"The limit is {LIMIT} tokens. {stock} counts each chunk again, on its own."
        yield Contest(cell.title("chunk"), cell.labels(), contenders, remark=remark)


def _contender(cell: Cell, library: str, method: str, stock: str) -> Contender:
    """The peers count with `stock`, the vocabulary's own library, which also checks the chunks."""
    name, saved = f"{library} {method}".strip(), cell.runner.scratch / "chunks.json"

    def work(interpreter: str, task: str, counter: str, **arguments: object) -> Any:
        loading = cell.vocabulary.loading(counter, 1)
        arguments |= {"library": loading, "limit": LIMIT, "saved": saved}
        return cell.runner.worker(interpreter, f"chunking.{task}", 1, **arguments).answer()

    counter = OURS if library == OURS else stock
    return Contender(
        name,
        lambda: Sample(**work(library, "cut", counter, chunker=name, path=cell.corpus.path)),
        library,
        input_bytes=cell.input_bytes,
        figures=lambda: work(stock, "evaluate", stock),
    )
