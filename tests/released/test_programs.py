"""What a script got from the release, it gets from today's code."""

import csv
import json
import shlex
import subprocess
import sys

import pytest

from tests.promises import environment, interface

_PRICES = "--price-in 2 --price-out 8 --context 9000 --output-tokens 5"
_TWO = "compare -t bpe.json -t unigram.json"
_CHAT = "chat -t folder --system Brief --user Hi --assistant Hello"
SAME_BYTES = [
    *(
        f"encode -t bpe.json samples -f {name}"
        for name in ("ids", "tokens", "pieces", "u16", "u32")
    ),
    "encode -t wordpiece.json text.txt --lines --add-special --max-length 9 --pad",
    "encode -t unigram.json text.txt --sample --seed 3",
    "encode -t bpe.json text.txt --sample --seed 3 --dropout 0.3",
    "encode -t bpe.json text.txt --separator . --newlines lf",
    "encode -t bpe.json ids.u16 --raw",
    "encode -t bpe.json talks.jsonl --field prompt --skip-bad",
    "decode -t bpe.json ids.npy -f npy",
    "decode -t folder '[1, 40, 2]' --skip-special",
    "count -t bpe.json text.txt",
    "count -t bpe.json samples",
    "count -t bpe.json samples --by extension --sort",
    "count -t bpe.json samples --glob '*.txt' --glob '!languages/*' --top 2",
    "chunk -t bpe.json samples/prose.txt --max 99 --head",
    "chunk -t bpe.json samples/prose.txt --max 99 --tail",
    f"{_CHAT} -f text",
    f"{_CHAT} -f ids --add-generation-prompt",
    *(f"{_CHAT} -f text --template {name}" for name in ("llama2", "llama3", "gemma")),
    "info -t bpe.json --list vocab",
    "info -t bpe.json --list merges",
    "count -t bpe.json text.txt --max 1",
    "count -t bpe.json text.txt --max-total 9999",
]
REFUSED = [
    "encode -t bpe.json missing.txt",
    "encode -t missing.json text.txt",
    "decode -t bpe.json 99999",
    f"encode -t bpe.json text.txt --expect tk1:{'0' * 32}",
]
SAME_VALUES = [
    "train samples --vocab 900 --trace --max-merges 9 --eval other.txt -o new.json",
    "train samples/languages --vocab 900 --balance 0.3 -o new.json",
    "train text.txt --mix other.txt=3 --vocab 400 -o new.json",
    "train samples/languages --vocab 900 --fair --eval samples/languages -o new.json",
    "train samples --sweep 600,900 --eval other.txt -o new.json",
    *(f"train samples --vocab 1500 --algo {algo} -o new.json" for algo in ("wordpiece", "unigram")),
    "encode -t wordpiece.json other.txt --lines --offsets chars --max-length 9 --pad",
    *(
        f"inspect -t {name}.json 'the größe 世界' --words --bytes --explain --summary"
        for name in ("bpe", "wordpiece", "unigram", "raw-stream")
    ),
    f"{_TWO} text.txt other.txt --relative-to text.txt --shared {_PRICES}",
    f"{_TWO} text.txt --same",
    f"count -t bpe.json samples --by folder {_PRICES}",
    "count -t bpe.json text.txt --lines --by document --max 50",
    "count -t bpe.json text.txt other.txt --baseline baseline.json",
    "chunk -t bpe.json samples --max 64 --overlap 8",
    "chunk -t wordpiece.json samples/prose.txt --max 40 --add-special --offsets bytes",
    _CHAT,
    f"{_CHAT} -t bpe.json --template chatml",
    "pack -t bpe.json samples --val-fraction 0.3 --seed 2 -o new/web",
    "pack --verify packed/megatron.manifest.json",
    *(f"info -t {name} --dim 8" for name in ("folder", "wordpiece.json", "pieces.model")),
    "info -t bpe.json --search he",
    "convert -t bpe.json -o new.tiktoken --check samples",
    "extend -t bpe.json --add gene --corpus other.txt --new 9 --weights weights -o new/",
    "embed -t bpe.json --weights weights 'a map' --neighbors 2 --similarity --positions rope",
]
SAME_COLUMNS = [
    f"{_TWO} text.txt other.txt",
    f"{_TWO} text.txt other.txt --relative-to text.txt {_PRICES}",
    f"{_TWO} --shared",
]
# Timings differ from run to run, and the wording of messages is not promised.
_FREE = {"seconds", "message"}

PROGRAM = """
import pickle, tokcli
tok = tokcli.load("folder")
text = open("other.txt", encoding="utf-8").read() + "<|im_end|>"
ids = tok.encode(text, add_special=True, allow_special=True)
print(ids, tok.count(text), tok.decode(ids), tok.decode(ids, skip_special=True))
print(tok.decode_bytes(ids), [tuple(span) for span in tok.spans(text)])
print([list(one) for one in tok.encode_batch(text.splitlines())], list(tok.encode_file("text.txt")))
print(tok.name, tok.fingerprint, tok.model, tok.vocab_size, tok.max_id)
print(tok.special_tokens, tok.roles)
print(pickle.loads(pickle.dumps(tok)).encode(text))
trained = tokcli.train(["text.txt"], vocab=300, algo="wordpiece", lowercase=True)
trained.save("saved.json")
print(trained.fingerprint, tokcli.load("saved.json").fingerprint)
try:
    tok.decode([99999])
except tokcli.TokcliError:
    print("refused")
"""


def changes(before, now, path=""):
    """Where `now` has lost or changed a value. It may have more keys."""
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before.keys() - _FREE:
            yield from changes(before[key], now.get(key, "no such key"), f"{path}.{key}")
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for place, pair in enumerate(zip(before, now, strict=True)):
            yield from changes(*pair, f"{path}[{place}]")
    elif before != now:
        yield f"{path} was {before!r}, and is {now!r}"


def both(old, new, command):
    before, now = (one(*shlex.split(command)) for one in (old, new))
    assert now.code == before.code, now.err
    return before.data, now.data


@pytest.mark.parametrize("command", SAME_BYTES)
def test_plain_output(old, new, command):
    before, now = both(old, new, command)
    assert before and now == before


@pytest.mark.parametrize("command", REFUSED)
def test_a_refusal(old, new, command):
    before, now = (one(*shlex.split(command)) for one in (old, new))
    assert before.code and (now.code, now.data) == (before.code, before.data)


@pytest.mark.parametrize("command", SAME_VALUES)
def test_json(old, new, command):
    outputs = both(old, new, f"{command} --json")
    before, now = ([*map(json.loads, data.splitlines())] for data in outputs)
    assert before and list(changes(before, now)) == []


@pytest.mark.parametrize("command", SAME_COLUMNS)
def test_csv(old, new, command):
    outputs = both(old, new, f"{command} --format csv")
    before, now = (list(csv.reader(data.decode().splitlines())) for data in outputs)
    assert before and [row[: len(before[0])] for row in now] == before


def test_python(release, old, new):
    before = subprocess.check_output([release / "python", "-c", PROGRAM], cwd=old.folder)
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=new.folder) == before


def test_the_record_has_the_variables_that_the_release_obeyed(release, tmp_path):
    obeyed = {f"environment: {fact}" for fact in environment.effects(tmp_path, release / "tokcli")}
    recorded = {fact for fact in interface.promised() if fact.startswith("environment: ")}
    assert obeyed == {fact for fact in recorded if "TOKCLI_HUB_TIMEOUT" not in fact}
