"""The timed chunking task, and the untimed count of what it made."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.worker import libraries
from benchmarks.worker.timing import WARM_UP_LINE, Fields, cost_since


def cut(library: Fields, chunker: str, path: str, limit: int, saved: str) -> Fields:
    chunk = _chunker(chunker, libraries.load(**library), limit)
    text = Path(path).read_bytes().decode()
    chunk(WARM_UP_LINE * 200)
    started = time.perf_counter()
    chunks = chunk(text)
    cost = cost_since(started)
    Path(saved).write_text(json.dumps(chunks))
    return cost


def evaluate(library: Fields, limit: int, saved: str) -> Fields:
    encode = libraries.load(**library).encoder()
    chunks = json.loads(Path(saved).read_text())
    over = sum(len(encode(chunk)) > limit for chunk in chunks)
    return {"chunks": len(chunks), "over_the_limit": over / len(chunks)}


def _chunker(name: str, tokenizer: libraries.Library, limit: int) -> Callable[[str], list[str]]:
    if name == "tokcli":
        from tokcli.tools.chunk.chunker import Chunker

        ours = Chunker(tokenizer.native, limit)
        return lambda text: [chunk.text for chunk in ours.chunks([text])]
    if name == "semchunk":
        import semchunk

        theirs: Callable[[str], list[str]] = semchunk.chunkerify(tokenizer.native, limit)
        return theirs
    import chonkie

    kind = getattr(chonkie, f"{name.split()[1].capitalize()}Chunker")
    method = kind(tokenizer=tokenizer.native, chunk_size=limit)
    return lambda text: [chunk.text for chunk in method.chunk(text)]
