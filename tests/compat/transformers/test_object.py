"""The accelerated object is still the tokenizer that it was, whatever is done to it."""

import copy
import doctest
import json
import multiprocessing
import operator
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import transformers
from sentencepiece import SentencePieceNormalizer
from sentencepiece.sentencepiece_model_pb2 import NormalizerSpec
from tokenizers import AddedToken, Regex, decoders, models, normalizers, pre_tokenizers, processors
from tokenizers import Tokenizer as Stock

from tests import real
from tests.compat.transformers.calls import check_call
from tests.compat.transformers.families import details, encoding_details, separate, twins, typed
from tokcli.compat.transformers import accelerate, status, tokenizer
from tokcli.compat.transformers.details import Call
from tokcli.compat.transformers.offsets import OffsetFinder
from tokcli.engine.compiler import image

TEXT = "Hello  the Fox, počet <new> of <s> ﬁve [MASK] straße " * 6


def small(model=None):
    """A byte-level tokenizer that compiles at once."""
    backend = Stock(model or models.BPE())
    backend.normalizer = normalizers.Sequence([normalizers.BertNormalizer(lowercase=False)])
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(), decoders.ByteLevel()
    backend.train_from_iterator([TEXT] * 2)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token="<s>", eos_token="</s>", pad_token="<pad>"
    )


def answers(tokenizer):
    batch = tokenizer([TEXT, "the"], padding=True, return_offsets_mapping=True)
    plain = tokenizer(TEXT, split_special_tokens=True)["input_ids"]
    ids = tokenizer.encode(TEXT) * 2
    return (
        typed(batch),
        details(batch),
        plain,
        ids,
        [tokenizer.decode(ids, skip) for skip in (False, True)],
    )


def with_fewer_merges(backend):
    model = json.loads(backend.to_str())["model"]
    backend.model = models.BPE(model["vocab"], list(map(tuple, model["merges"][:5])))


def with_a_suffix(model):
    model.end_of_word_suffix = "e"
    model._clear_cache()  # or stock itself gives stale answers


def set_item(sequence, step):
    sequence[0] = step


CHANGES = {
    "add_tokens": lambda t, b: t.add_tokens(["<new>", "počet"]),
    "add_special_tokens": lambda t, b: t.add_special_tokens({"mask_token": "[MASK]"}),
    "a token of the model made special": lambda t, b: b.add_special_tokens(["the"]),
    "a special token added as a plain one": lambda t, b: b.add_tokens(
        [AddedToken("<s>", rstrip=True)]
    ),
    "a token's flags": lambda t, b: b.add_tokens([AddedToken("<s>", lstrip=True, special=True)]),
    "pad_token": lambda t, b: setattr(t, "pad_token", "</s>"),
    "padding_side": lambda t, b: setattr(t, "padding_side", "left"),
    "add_bos_token": lambda t, b: setattr(t, "add_bos_token", True),
    "model_input_names": lambda t, b: setattr(t, "model_input_names", ["token_type_ids"]),
    "normalizer": lambda t, b: setattr(b, "normalizer", normalizers.NFKC()),
    "normalizer, in place": lambda t, b: setattr(b.normalizer[0], "lowercase", True),
    "normalizer's item": lambda t, b: set_item(b.normalizer, normalizers.Lowercase()),
    "pre-tokenizer": lambda t, b: setattr(b, "pre_tokenizer", pre_tokenizers.Whitespace()),
    "pre-tokenizer, in place": lambda t, b: setattr(b.pre_tokenizer, "add_prefix_space", False),
    "post-processor": lambda t, b: setattr(b, "post_processor", processors.ByteLevel()),
    "decoder": lambda t, b: setattr(b, "decoder", decoders.WordPiece()),
    "model": lambda t, b: with_fewer_merges(b),
    "model, in place": lambda t, b: with_a_suffix(b.model),
    "backend": lambda t, b: setattr(
        t, "_tokenizer", Stock.from_str(b.to_str().replace("<s>", "of"))
    ),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_gives_no_stale_answer(change):
    stock, fast = separate(small())
    backends = stock.backend_tokenizer, fast.backend_tokenizer
    before = answers(stock)
    assert answers(fast) == before
    unread, expected = (one([TEXT, "the"], padding=True) for one in (fast, stock))

    change(stock, backends[0])
    change(fast, backends[1])
    assert answers(fast) == answers(stock) != before  # by the stock backend, until it is compiled
    calls = status(fast).fast_calls
    assert answers(fast) == answers(stock)
    assert status(fast).fast_calls > calls
    assert details(unread) == details(expected)


def test_training_the_backend_again_is_seen():
    stock = small()
    fast = accelerate(stock)
    unread, expected = fast(TEXT), stock(TEXT)
    stock.backend_tokenizer.train_from_iterator([TEXT[::-1]])
    stock.backend_tokenizer.model._clear_cache()
    assert fast.encode(TEXT) == stock.encode(TEXT) != expected["input_ids"]
    assert details(unread) == details(expected)


def test_another_character_map_is_seen():
    stock = copy.deepcopy(twins("t5")[0])
    backend = stock.backend_tokenizer
    backend.normalizer = normalizers.Sequence([backend.normalizer])
    fast = accelerate(stock)
    folding = SentencePieceNormalizer(rule_name="nmt_nfkc_cf").serialized_normalizer_spec()
    charmap = NormalizerSpec.FromString(folding).precompiled_charsmap
    before = fast.encode(TEXT)
    backend.normalizer[0] = normalizers.Precompiled(charmap)
    assert fast.encode(TEXT) == stock.encode(TEXT) != before


def test_a_change_to_another_tokenizer_costs_no_fast_call():
    fast, other = accelerate(small()), copy.deepcopy(twins("bert")[0])
    other.add_tokens(["<new>"])
    other.backend_tokenizer.normalizer.lowercase = False
    fast(TEXT)
    assert (status(fast).fast_calls, status(fast).stock_calls) == (1, {})


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "roberta"])
def test_words_and_characters_are_found_without_the_stock_backend(name, monkeypatch):
    stock, fast = twins(name)
    text = "A cafe\u0301,  in  the ﬁeld…\n\nof 世界"

    def look_up(tokenizer):
        found = []
        for batch in tokenizer(text), tokenizer([text, "a"], ["b", text], padding=True):
            found += batch.word_ids(), [batch.char_to_token(at) for at in range(40)]
        return found, tokenizer(text, return_offsets_mapping=True)

    expected = look_up(stock)
    monkeypatch.delattr(Call, "stock_encodings")
    monkeypatch.delattr(OffsetFinder, "_by_stock")
    before = status(fast).fast_calls
    assert look_up(fast) == expected
    assert status(fast).fast_calls == before + 3


def test_languages_change_without_compiling():
    vocab = [(token, -1.0) for token in ("<s>", "<pad>", "</s>", "<unk>", "▁", "a", "b")]
    stock, fast = separate(transformers.MBart50Tokenizer(vocab=vocab, tgt_lang="de_DE"))
    seen = []
    for language in ("en_XX", "fr_XX"):
        stock.src_lang = fast.src_lang = language
        ours, theirs = (one("a b", text_target="b a") for one in (fast, stock))
        assert (typed(ours), details(ours)) == (typed(theirs), details(theirs))
        seen.append(ours["input_ids"])
    assert seen[0] != seen[1]
    assert (status(fast).fast_calls, status(fast).stock_calls) == (4, {})


def test_compiling_after_a_change_waits_for_enough_work():
    _, fast = separate(small())
    fast.add_tokens(["<new>"])
    fast("short")
    fast([TEXT] * 1000)
    assert status(fast).fast_calls == 1
    assert [*status(fast).stock_calls.values()] == [1]


def test_a_copy_takes_the_engine_from_its_first_call():
    other = pickle.loads(pickle.dumps(accelerate(small())))
    other("short")
    assert (status(other).fast_calls, status(other).stock_calls) == (1, {})


def test_little_text_goes_to_stock_only_when_its_rows_need_laying_out(monkeypatch):
    monkeypatch.undo()
    fast = accelerate(small())
    fast("the", truncation=True, max_length=99, padding=True)
    fast("the", "the")
    fast([TEXT, "the"])
    assert (status(fast).fast_calls, status(fast).stock_calls) == (3, {})
    fast(["the", "the"])
    assert "so little text" in str(status(fast).stock_calls)


class Uppercase:
    def normalize(self, text):
        text.uppercase()


IGNORES_CASE = pre_tokenizers.Split(Regex("(?i)ss"), "isolated")
TWICE = processors.Sequence([processors.BertProcessing(("</s>", 1), ("<s>", 0))] * 2)
REFUSED = {
    "samples": lambda b: setattr(b.model, "dropout", 1.0),
    "in Python": lambda b: setattr(b, "normalizer", normalizers.Normalizer.custom(Uppercase())),
    "ignores case": lambda b: setattr(b, "pre_tokenizer", IGNORES_CASE),
    "tokcli refuses": lambda b: setattr(b, "normalizer", normalizers.Replace(Regex(r"\pL"), "")),
    "several steps": lambda b: setattr(b, "post_processor", TWICE),
}


@pytest.mark.parametrize("reason", REFUSED)
def test_what_we_cannot_run_goes_to_the_stock_backend(reason):
    stock = small()
    REFUSED[reason](stock.backend_tokenizer)
    fast = accelerate(stock)
    check_call(stock, fast, [TEXT], {})
    assert not status(fast)
    assert reason in status(fast).reason
    assert status(fast).stock_calls == {status(fast).reason: 2}


def test_two_tokens_with_one_id():
    stock = small()
    stock._tokenizer = Stock(models.WordLevel({"?": 0, "a": 1, "b": 1}, "?"))
    fast = accelerate(stock)
    assert fast(["a", "b"])["input_ids"] == [[1], [1]]
    assert status(fast).reason == "two tokens with one ID"


def test_unigram_near_ties_follow_the_scores_in_memory():
    draw = random.Random(0)
    vocab = [("<unk>", 0.0)]
    words = [chr(0x4E00 + 2 * at) + chr(0x4E01 + 2 * at) for at in range(300)]
    for word in words:
        first, second = -draw.random() * 9, -draw.random() * 9
        vocab += [(word[0], first), (word[1], second), (word, first + second)]
    backend = Stock(models.Unigram(vocab, 0))
    stock = transformers.PreTrainedTokenizerFast(tokenizer_object=Stock(models.BPE()))
    stock._tokenizer = backend  # the constructor would copy it through JSON
    fast, expected = accelerate(stock), stock(words)
    reloaded = Stock.from_str(backend.to_str())
    assert [reloaded.encode(word).ids for word in words] != expected["input_ids"]
    found = fast(words)
    assert (found, status(fast).fast_calls) == (expected, 1)
    stock.add_tokens(["later"])
    assert details(found) == details(expected)


def test_tokenizers_with_another_backend_are_returned_as_they_are():
    stock = transformers.ByT5Tokenizer()
    assert accelerate(stock) is stock
    assert "no backend from tokenizers" in status(stock).reason
    assert "did not come from accelerate" in status(small()).reason
    with pytest.raises(TypeError, match="takes a tokenizer of transformers, not str"):
        accelerate("gpt2")


def test_it_is_still_that_tokenizer():
    stock, fast = twins("bert")
    assert isinstance(fast, type(stock))
    assert (repr(fast), str(type(fast))) == (repr(stock), str(type(stock)))
    assert accelerate(fast) is fast
    for other in (pickle.loads(pickle.dumps(fast)), copy.deepcopy(fast), copy.copy(fast)):
        assert type(other) is type(fast)
        assert status(other)
        check_call(stock, other, [TEXT], {})
        assert status(other).fast_calls == 2


def test_a_deep_copy_is_independent():
    fast = accelerate(small())
    before = fast.encode(TEXT)
    other = copy.deepcopy(fast)
    other.add_tokens(["<new>"])
    assert fast.encode(TEXT) == before != other.encode(TEXT)


@pytest.mark.parametrize("name", ["bert", "small"])
def test_it_saves_the_same_bytes(name, tmp_path):
    saved = []
    for index, one in enumerate(separate(small() if name == "small" else twins(name)[0])):
        one(TEXT, truncation=True, max_length=16, padding="max_length")  # stock saves these too
        one.save_pretrained(tmp_path / str(index))
        saved.append({path.name: path.read_bytes() for path in (tmp_path / str(index)).iterdir()})
    assert saved[0] == saved[1]
    assert status(one.from_pretrained(tmp_path / "1"))


def test_the_second_time_compiles_nothing(monkeypatch):
    first = small()
    accelerate(first)
    second = copy.deepcopy(first)
    second(TEXT, truncation=True, max_length=9)
    second.add_bos_token = True
    monkeypatch.delattr(image, "compile_image")
    assert status(accelerate(second))


def test_a_result_is_a_stock_one():
    stock, fast = twins("bert")
    words = [["Hello", "unaffable"], ["foxes"]]

    def batches():
        return [one(words, is_split_into_words=True, padding=True) for one in (fast, stock)]

    for read in (
        lambda batch: [*map(encoding_details, pickle.loads(pickle.dumps(batch)).encodings)],
        lambda batch: [*map(encoding_details, copy.deepcopy(batch).encodings)],
        lambda batch: details(copy.copy(batch)),
        lambda batch: [one.ids for one in batch[1:] + batch.encodings],
        lambda batch: len(operator.add([], batch.encodings)),
        lambda batch: (batch.is_fast, isinstance(batch.encodings, list), len(batch.encodings)),
        lambda batch: (batch.char_to_token(0, 3), batch.token_to_chars(0, 3), batch[1].tokens),
        lambda batch: (batch.word_to_tokens(0, 1), batch.word_to_chars(1, 0), batch.word_ids(-1)),
        lambda batch: (batch[0].truncate(2), batch.tokens(0)),
    ):
        ours, theirs = map(read, batches())
        assert ours == theirs
    assert b"tokcli" not in pickle.dumps(batches()[0])
    ours, theirs = batches()
    words[0].clear()
    assert details(ours) == details(theirs)


def test_threads_with_different_settings():
    stock, fast = twins("bert")

    def call(tokenizer, length):
        options = {
            "max_length": length,
            "split_special_tokens": length % 2 == 0,
        }  # half go to stock
        batch = tokenizer([TEXT] * 3, truncation=True, padding="max_length", **options)
        return typed(batch), details(batch)

    lengths = list(range(8, 108))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(call, [fast] * len(lengths), lengths))
    assert found == [call(stock, length) for length in lengths]


def _in_child(_):
    fast = twins("bert")[1]
    before = status(fast).fast_calls
    batch = fast([TEXT] * 2000)
    return batch["input_ids"], fast(TEXT).word_ids(), status(fast).fast_calls - before


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_after_a_fork():
    expected, context = _in_child(None), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(_in_child(None)), daemon=True)
    with ThreadPoolExecutor(1) as other:  # a thread is inside a call, and the child lacks it
        lock = tokenizer._accelerator(twins("bert")[1]).settings_lock
        other.submit(lock.acquire).result()
        child.start()
        other.submit(lock.release).result()
    assert results.get(timeout=120) == expected
    child.join()


def test_the_examples_run():
    real.model_folder("gpt2")
    failed, attempted = doctest.testmod(tokenizer)
    assert attempted and not failed
