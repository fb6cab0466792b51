"""The split patterns of real models, which mostly run as automata, against `tokenizers`."""

import json

import pytest
from tokenizers import Tokenizer as Stock

from tests.oracles import texts
from tokcli.engine import spec as s
from tokcli.engine.compiler.image import compile_image
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokcli.engine.formats.tokenizer_json.components import write_steps
from tokcli.engine.spec.patterns import KIMI, SUPERWORDS, pattern_name, phrase_pattern, split_by

_FIRST_NAMES = {meaning.splits: name for name, meaning in reversed(PRE_TOKENIZERS.items())}
CHAINS = {name: splits for splits, name in _FIRST_NAMES.items()} | {
    "superwords": (split_by(SUPERWORDS),),
    "phrases": (split_by(phrase_pattern(isolate_digits=False, isolate_newlines=False)),),
    "kimi": (split_by(KIMI),),
    "smollm2": (s.Digits(individual=True), *PRE_TOKENIZERS["gpt-2"].splits),
}


@pytest.fixture(scope="module")
def samples():
    short = [*texts.news(), *texts.code(), *texts.awkward()]
    return [*short[::10], "".join(short[::3])]


def check_chain(chain, samples):
    model = {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}
    file = {"model": model, "pre_tokenizer": write_steps("pre_tokenizer", chain)}
    stock = Stock.from_str(json.dumps(file)).pre_tokenizer
    ours = build_pipeline(pre_tokenizers=chain)
    for text in samples:
        found = [pretoken.decode() for pretoken, *_ in ours.pre_tokenize(text.encode(), False)]
        assert found == [pretoken for pretoken, _ in stock.pre_tokenize_str(text)]


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_splits_as_tokenizers_does(name, samples):
    check_chain(CHAINS[name], samples)


@pytest.mark.parametrize("head", [r" ?\p{L}+|\p{N}{1,510}|\S", r"(?<=\d)\p{L}|\s*\n|\S+"])
def test_the_regex_engine_takes_a_run_of_over_a_million_spaces(head, samples):
    runs = ["a b  c \u3000\td\n \n  e  ", " ", " " * 1_100_000 + "a"]
    check_chain((split_by(rf"{head}|\s+(?!\S)|\s+"),), [*samples[:-1], *runs])


def test_nearly_every_chain_has_a_scanner_or_one_automaton():
    def is_fast(chain):
        if len(chain) == 1 and pattern_name(chain[0].pattern):
            return True
        image = compile_image(s.Spec(pre_tokenizers=chain, model=s.WordLevel(("?",), 0)))
        return b'"automaton.0"' in image and b'"automaton.1"' not in image

    # JAIS 2 counts up to 512 spaces, which takes too many states.
    assert [name for name, chain in CHAINS.items() if not is_fast(chain)] == ["jais-2"]
