"""How `builtin` was made: 32,000 tokens, default settings, on the three corpora.

`python -m benchmarks.builtin` trains it again and compares. It writes nothing, since the IDs of
`builtin` are promised, and newer Debian packages give other corpora.
"""

import tokcli
from benchmarks.corpora import CORPORA, find_corpus

if __name__ == "__main__":
    trained = tokcli.train([find_corpus(name).path for name in CORPORA], vocab=32_000)
    print(f"trained  {trained.fingerprint}\nbuiltin  {tokcli.load('builtin').fingerprint}")
