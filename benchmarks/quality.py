"""The figures of docs/training.md: how well each way of training does on held-out text.

Run `python -m benchmarks.quality NTREX_FOLDER`, a folder with one file of NTREX-128 for each
language, named as in eng.txt. Nothing here is timed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import tokcli
from benchmarks.corpora import CORPORA, find_corpus

SETTINGS = {
    "default": {},
    "--split gpt2": {"split": "gpt2"},
    "--superwords": {"superwords": True},
    "--split sentencepiece --byte-fallback": {"split": "sentencepiece", "byte_fallback": True},
    "--algo unigram": {"algo": "unigram"},
}
# Of NTREX's 1,997 lines: those to train on, those for --eval, and those to test on.
TRAIN, DEV, TEST = slice(0, 1200), slice(1200, 1600), slice(1600, None)


def compression() -> None:
    print("Held-out bytes per token at 32,000 tokens:", *CORPORA)
    corpora = [find_corpus(name) for name in CORPORA]
    for name, settings in SETTINGS.items():
        figures = []
        for corpus in corpora:
            tokens = tokcli.train([corpus.train()], **settings).encode_file(corpus.heldout())
            figures.append(f"{corpus.heldout().stat().st_size / len(tokens):.3f}")
        print(f"  {name:40}", *figures)


def wordpiece_scores() -> None:
    print("Held-out tokens per word or punctuation mark, at 8,000 tokens on 3 MB of en:")
    corpus = find_corpus("en")
    text = corpus.shortened(3).path
    words = len(tokcli.train([text], algo="word").encode_file(corpus.heldout()))
    for score in ("gain", "ratio", "frequency"):
        tokenizer = tokcli.train([text], vocab=8000, algo="wordpiece", score=score)
        print(f"  {score:10} {len(tokenizer.encode_file(corpus.heldout())) / words:.2f}")


def fairness(ntrex: Path, scratch: Path) -> None:
    """English is topped up from the en corpus until it is 90% of the text."""
    lines = {path.stem: path.read_bytes().splitlines(True) for path in sorted(ntrex.glob("*.txt"))}
    texts = {code: b"".join(own[TRAIN]) for code, own in lines.items()}
    missing = 9 * sum(map(len, texts.values())) - 10 * len(texts["eng"])
    texts["eng"] += find_corpus("en").shortened(missing / 1e6).path.read_bytes()
    for folder in ("train", "dev"):
        (scratch / folder).mkdir()
    for code, text in texts.items():
        (scratch / "train" / f"{code}.txt").write_bytes(text)
        (scratch / "dev" / f"{code}.txt").write_bytes(b"".join(lines[code][DEV]))

    share = len(texts["eng"]) / sum(map(len, texts.values()))
    print(
        f"Tokens per held-out sentence in {len(lines)} languages, trained on {share:.0%} English:"
    )
    mixes = {
        "natural": {},
        "--balance 0.3": {"balance": 0.3},
        "--fair": {"fair": True, "eval": [scratch / "dev"]},
    }
    for name, settings in mixes.items():
        tokenizer = tokcli.train([scratch / "train"], **settings)
        costs = {
            code: tokenizer.count(b"".join(own[TEST])) / len(own[TEST])
            for code, own in lines.items()
        }
        best, worst = min(costs, key=costs.get), max(costs, key=costs.get)
        named = (f"{code} {costs[code]:.1f}" for code in (best, worst, "eng"))
        gap, mean = costs[worst] / costs[best], sum(costs.values()) / len(costs)
        print(f"  {name:14} gap {gap:.2f}, mean {mean:.1f}; best, worst, English:", *named)


def main() -> None:
    if len(sys.argv) != 2 or not Path(sys.argv[1], "eng.txt").exists():
        sys.exit(__doc__)
    with TemporaryDirectory() as scratch:
        fairness(Path(sys.argv[1]), Path(scratch))
    wordpiece_scores()
    compression()


if __name__ == "__main__":
    main()
