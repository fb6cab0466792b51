"""Trains the `builtin` tokenizer: 32,000 tokens, default settings, on the three corpora.

Run `python -m benchmarks.builtin`. The same Debian packages give the same file.
"""

import lzma
from pathlib import Path

import tokcli
from benchmarks.cache import write_whole
from benchmarks.corpora import RECIPES, find_corpus
from tokcli.engine.formats.json_writer import dumps

TARGET = Path(tokcli.__file__).parent / "data" / "builtin.json.xz"


def main() -> None:
    tokenizer = tokcli.train([find_corpus(name).path for name in RECIPES], vocab=32_000)
    write_whole(TARGET, lzma.compress(dumps(tokenizer.spec)))
    print(f"{TARGET}: {TARGET.stat().st_size:,} bytes, {tokenizer.fingerprint}")


if __name__ == "__main__":
    main()
