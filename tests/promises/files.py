"""A small file of every kind that tokcli writes, and the command that made it."""

from pathlib import Path

STORED = Path(__file__).parents[1] / "stored"
FILES = STORED / "files"
EXPECTED = STORED / "expected.json"

# Each tokenizer is held to its IDs for this.
PROBE = (
    "The lighthouse keeper's gene map,  drawn in 1987:\r\n\tx = f(2048)\n\n"
    "Größe ﬁ да 世界 नमस्ते 🦜 <|endoftext|><|im_end|><tool> "
)

# Beside the files stand text.txt and other.txt, which are taken from sample_corpora.
_TRAIN = "train text.txt other.txt --vocab 420"
TOKENIZERS_0_1 = {
    "bpe.json": _TRAIN,
    "lowercase.json": f"{_TRAIN} --normalize nfkc --lowercase --split gpt2",
    "superwords.json": f"{_TRAIN} --superwords",
    "end-of-word.json": f"{_TRAIN} --end-of-word '</w>'",
    "raw-stream.json": f"{_TRAIN} --split sentencepiece --byte-fallback",
    "wordpiece.json": f"{_TRAIN} --algo wordpiece",
    "unigram.json": f"{_TRAIN} --algo unigram",
    "word.json": f"{_TRAIN} --algo word",
    "char.json": f"{_TRAIN} --algo char",
    "folder": f"{_TRAIN} --chat-template chatml --special 'pad=<|pad|>'",
    "chat.json": f"{_TRAIN} --chat-template llama3",
    "ranks.tiktoken": "convert -t bpe.json",
    "pieces.model": "convert -t raw-stream.json",
    "extended.json": "extend -t bpe.json --add gene --special '<tool>' --corpus other.txt --new 9",
}
TOKENIZERS = TOKENIZERS_0_1 | {
    "phrases.json": f"{_TRAIN} --phrases",
    "shortest.json": f"{_TRAIN} --algo shortest",
    "reserved.json": f"{_TRAIN} --digits 1 --isolate-newlines --reserve 2 --special-at end",
    "like.json": f"{_TRAIN} --like wordpiece.json",
    "trimmed": "trim -t folder --corpus other.txt --vocab 330",
    "vocabulary.gguf": "convert -t raw-stream.json",
}

_ENCODE = "encode -t bpe.json text.txt"
ID_FILES = {
    "ids.txt": _ENCODE,
    "ids.json": f"{_ENCODE} --json",
    "ids.u16": f"{_ENCODE} --format u16",
    "ids.u32": f"{_ENCODE} --format u32",
    "ids.npy": f"{_ENCODE} --format npy",
}
LAYOUTS = ("bin", "npy", "llmc", "megatron")
_PACK = "pack -t bpe.json text.txt --lines --shard-size 300"
MERGED = {
    "packed/mixed.manifest.json": "-t bpe.json --mix other.txt=2 --shuffle -o packed/mixed",
    "packed/nanogpt.manifest.json": "-t bpe.json --format nanogpt --val-fraction 0.3 -o packed",
}

# The name that shows that a file is there: the command, which runs in FILES.
RECIPES = {
    **{name: f"{command} -o {name}" for name, command in (TOKENIZERS | ID_FILES).items()},
    **{
        f"packed/{name}.manifest.json": f"{_PACK} --format {name} -o packed/{name}"
        for name in LAYOUTS
    },
    **{name: f"pack text.txt --lines {flags}" for name, flags in MERGED.items()},
    "packed/chat.manifest.json": "pack -t folder talks.jsonl --chat --seq-len 200 -o packed/chat",
    "text.counts": "train text.txt other.txt --save-counts text.counts",
    "phrases.counts": "train text.txt other.txt --phrases --save-counts phrases.counts",
    "packed/rows.manifest.json": f"{_PACK} --format parquet -o packed/rows",
    "baseline.json": "count -t bpe.json text.txt --save-baseline baseline.json",
}


def behaviour(tokenizer):
    """All that must stay as it is, in the terms of JSON."""
    ids = tokenizer.encode(PROBE, add_special=True, allow_special=True)
    return {
        "fingerprint": tokenizer.fingerprint,
        "vocab_size": tokenizer.vocab_size,
        "special_tokens": tokenizer.special_tokens,
        "roles": tokenizer.roles,
        "ids": _spaced(tokenizer.encode(PROBE)),
        "ids_with_specials": _spaced(ids),
        "decoded": tokenizer.decode(ids),
    }


def _spaced(ids):
    return " ".join(map(str, ids))
