"""An accelerated tokenizer gives the stock answers, and gives most of them from our engine."""

import json
import os
import random

import numpy as np
import pytest
from tokenizers import Tokenizer as Stock
from transformers import PreTrainedTokenizerFast

from tests.compat.transformers.calls import check_call, random_call
from tests.compat.transformers.families import NAMES, outcome, twins, typed
from tests.oracles import pipelines, texts
from tokcli.compat.transformers import accelerate, status

CALLS = 3000 if texts.FULL else 80
SEEDS = range(int(os.environ.get("TOKCLI_TEST_PIPELINES", "40")))
PROSE = "It's 12 o'clock,  and the naïve fox isn't “here”: 世界 привет.\nWait ! "


@pytest.fixture(scope="module")
def sentences():
    news = [text[:80] for text in texts.news()]
    return [*texts.awkward(), *news, *(PROSE[start:] for start in range(40)), *[PROSE] * 400]


@pytest.mark.parametrize("name", NAMES)
def test_random_calls(name, sentences, monkeypatch):
    stock, fast = twins(name)
    draw, before = random.Random(name), status(fast).fast_calls
    for _ in range(CALLS):
        monkeypatch.setattr(stock, "truncation_side", draw.choice(["left", "right"]))
        check_call(stock, fast, *random_call(draw, lambda: draw.choice(sentences)))
    assert status(fast).fast_calls - before > CALLS  # each is made twice, and many must fail


@pytest.mark.parametrize("name", NAMES)
def test_offsets_of_a_batch_in_every_script(name):
    stock, fast = twins(name)
    batch = [*texts.awkward(), *texts.news()][:: 1 if texts.FULL else 4]
    if name == "roberta":
        batch = [text for text in batch if "<mask>" not in text]
    before = status(fast).fast_calls
    found = fast(batch, return_offsets_mapping=True, verbose=False)
    assert status(fast).fast_calls == before + 1
    expected = stock(batch, return_offsets_mapping=True, verbose=False)
    for key in expected:
        for text, ours, theirs in zip(batch, found[key], expected[key], strict=True):
            assert ours == theirs, text


@pytest.mark.parametrize("name", NAMES)
def test_encode_tokenize_and_targets(name, sentences):
    stock, fast = twins(name)
    draw = random.Random(name)
    for _ in range(CALLS // 6):
        text, other = draw.sample(sentences, 2)

        def use(tokenizer, text=text, other=other):
            return (
                tokenizer.encode(text),
                typed(tokenizer.encode(text, other, max_length=12, return_tensors="np")),
                tokenizer.tokenize(text),
                tokenizer.tokenize(text, other, add_special_tokens=True),
                typed(tokenizer([text, other], text_target=[other, text], padding=True)),
                typed(tokenizer(text_target=text * 200)),  # longer than some models take
            )

        assert outcome(fast, use) == outcome(stock, use), (text, other)


@pytest.mark.parametrize("name", NAMES)
def test_decoding(name, sentences):
    stock, fast = twins(name)
    draw, before = random.Random(name), status(fast).fast_calls
    for _ in range(CALLS // 3):
        ids = stock.encode(" ".join(draw.sample(sentences, draw.choice([1, 9, 9]))), verbose=False)
        for _ in range(draw.choice([0, 0, 0, 1, 5])):
            ids.insert(draw.randrange(len(ids) + 1), draw.randrange(len(stock)))
        if draw.random() < 0.15:
            ids.append(draw.choice([len(stock) + 5, -100, 1 << 40, 2.0, True]))
        given = draw.choice([ids, ids, tuple(ids), np.array(ids), [ids, ids[1:]]])
        options = {
            "skip_special_tokens": draw.random() < 0.5,
            "clean_up_tokenization_spaces": draw.choice([None, True, False]),
        }

        def use(tokenizer, given=given, options=options):
            return tokenizer.decode(given, **options), tokenizer.batch_decode(given, **options)

        assert outcome(fast, use) == outcome(stock, use), (given, options)
    assert (status(fast).fast_calls > before) == (name != "clip")


@pytest.mark.parametrize("name", ["gpt2", "bert"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_one_sample_padded_to_a_length(name, side):
    options = {"padding": "max_length", "padding_side": side, "return_length": True}
    options |= {"return_special_tokens_mask": True, "return_token_type_ids": True}
    for arguments in (["A fox"], [["A fox"]], ["A fox", "ran"], [""]):
        for length in (0, 4, 12):
            check_call(*twins(name), arguments, options | {"max_length": length})


@pytest.mark.parametrize("seed", SEEDS)
def test_random_pipelines(seed):
    draw = random.Random(seed)
    backend = Stock.from_str(json.dumps(pipelines.document(draw)))
    stock = PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<unk>")
    stock.backend_tokenizer.post_processor = backend.post_processor
    fast = accelerate(stock)
    for _ in range(25):
        arguments, options = random_call(draw, lambda: pipelines.text(draw, 8))
        check_call(stock, fast, arguments, options)
        check_call(stock, fast, [pipelines.text(draw, 4)], {"return_offsets_mapping": True})
    ids, skip = draw.choices(range(len(stock)), k=80), draw.random() < 0.5
    assert fast.decode(ids, skip) == stock.decode(ids, skip)
    assert status(fast).fast_calls or "normalizes to" in status(fast).reason


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        (["half \ud83d a pair"], {}),
        ([["fine", "half \ud83d"]], {"return_offsets_mapping": True}),
        ([[]], {}),
        ([["a", None]], {}),
        ([b"bytes"], {}),
        ([7], {}),
        ([["a", "b"], "c"], {}),
        ([["a", "b"], ["c"]], {}),
        ([[("a", "b", "c")]], {}),
        (["a", ""], {}),
        (["a", b""], {}),
        ([["a"], [""]], {}),
        (["a b"], {"is_split_into_words": True}),
        ([[[], ["a"]]], {"is_split_into_words": True}),
        ([np.array(["a", "b"])], {}),
        ([[np.str_("a")]], {}),
        (["a"], {"add_special_tokens": 1}),
        (["a"], {"add_special_tokens": None}),
        (["a b c"], {"max_length": -1, "truncation": True}),
        (["a b c"], {"max_length": np.int64(4), "truncation": True}),
        (["a"], {"padding": True, "padding_side": "up"}),
        (["a"], {"return_tensors": "jax"}),
        (["a"], {"return_tensors": ""}),
        (["a"], {"unheard_of": 1}),
        ([["a", "a b"]], {"return_tensors": "np"}),
        ([["", ""]], {"return_tensors": "np", "add_special_tokens": False}),
    ],
    ids=ascii,
)
def test_odd_and_wrong_calls(arguments, options):
    check_call(*twins("bert"), arguments, options)


def test_chat_templates_and_assistant_masks():
    stock, fast = twins("smollm2")
    template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{% if m.role == 'assistant' %}"
        "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}"
        "{% else %}{{ m.content }}<|im_end|>{% endif %}\n{% endfor %}"
    )
    chat = [{"role": "user", "content": PROSE}, {"role": "assistant", "content": "Héllo 🦜"}]
    masks = {"chat_template": template, "return_assistant_tokens_mask": True}
    before = status(fast).fast_calls
    for chats, options in [
        (chat, {"add_generation_prompt": True}),
        (chat, masks),
        ([chat, chat[1:]], masks | {"padding": True, "return_tensors": "np"}),
        (chat, {"sanitize_control_tokens": True}),
    ]:
        ours, theirs = (one.apply_chat_template(chats, **options) for one in (fast, stock))
        assert typed(ours) == typed(theirs)
    assert status(fast).fast_calls >= before + 3
