"""Seeded data sets, and what is needed to look at the shards that are made of them."""

import gzip
import json
import random
import time

import pyarrow as pa
import pyarrow.parquet as pq

from tests.command import PATIENCE

_WORDS = [
    "the",
    "of",
    "and",
    "token",
    "shard",
    "2024",
    "naïve",
    "日本語",
    "да",
    "🦜",
    "don't",
    "<|endoftext|>",
    ",",
    ".",
    "\n",
    "\n\n",
    "\t",
]


def texts(count, seed=0, longest=60):
    draw = random.Random(seed)

    def word():
        return draw.choice(_WORDS) if draw.random() < 0.8 else "".join(draw.choices("abcde", k=5))

    return [" ".join(word() for _ in range(draw.randrange(longest))) for _ in range(count)]


def json_lines(documents):
    return "".join(json.dumps({"text": text}) + "\n" for text in documents).encode()


def mixed_folder(folder):
    """Every kind of source. Gives the documents in the order in which they are read."""
    folder.mkdir()
    lines, zipped, rows = texts(600, 1), texts(100, 2), texts(500, 3)
    long_text, short_text = "".join(texts(1500, 4)), "A short file.\n"
    (folder / "a.jsonl").write_bytes(json_lines(lines))
    (folder / "b.jsonl.gz").write_bytes(gzip.compress(json_lines(zipped), mtime=0))
    pq.write_table(pa.table({"text": rows}), folder / "c.parquet", 40, compression="none")
    (folder / "d.txt").write_bytes(long_text.encode())
    (folder / "e.txt").write_bytes(short_text.encode())
    return [*lines, *zipped, *rows, long_text, short_text]


def contents(folder):
    """Everything in a folder by name, with None for a folder."""
    return {path.name: path.read_bytes() if path.is_file() else None for path in folder.iterdir()}


def wait_for(condition, process):
    """Returns while `process` still runs, as soon as `condition()` holds."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)
