"""A damaged tokenizer is refused, or works throughout and gives the IDs of its own library."""

import base64
import json
import random
from contextlib import suppress

import pytest
import sentencepiece
import tiktoken
import tokenizers

from tests.engine.formats import samples
from tests.engine.formats.samples import dump, folder
from tests.mutations import damaged_bytes, damaged_json
from tests.oracles import pipelines
from tests.parts import in_parts
from tokcli import TokcliError, Tokenizer, _native
from tokcli.engine import spec as steps
from tokcli.engine.compiler.image import compile_image
from tokcli.engine.formats.tiktoken.writer import dump_rank_file
from tokcli.engine.formats.tokenizer_json.reader import JsonModel
from tokcli.engine.formats.tokenizer_json.writer import dump_tokenizer_json
from tokcli.engine.loading.resolve import resolve

TEXTS = [
    "",
    "ab ba<s>a b",
    " The  abc's 23\n\t</s>[MASK] x y zq",
    "é e\u0301ﬁ世界🦜\0Ａ " + "a" * 150,
]
UNIGRAM = samples.unigram_json() | {"padding": None}


def read(path, files):
    main = folder(path, files) / next(iter(files))
    return Tokenizer.from_spec(resolve(path if len(files) > 1 else main).read())


def use(tokenizer):
    """Takes a tokenizer through all its work, and gives the IDs of each text that it accepts."""
    results = {}
    for text in TEXTS:
        with suppress(TokcliError):  # it may lack an unknown token
            results[text] = tokenizer.encode(text, add_special=True, allow_special=True)
    for text, ids in results.items():
        spans = tokenizer.spans(text, add_special=True, allow_special=True)
        assert [span.id for span in spans] == ids
        assert all(0 <= span.start <= span.end <= len(text) for span in spans)
        tokenizer.decode(ids)
        tokenizer.decode_bytes(ids, skip_special=True)
    with suppress(TokcliError):
        data = "".join(TEXTS).encode() * 2 + b"\xff\xe4\xb8"
        whole = tokenizer.encode(data)
        assert in_parts(tokenizer.engine, data, False, random.Random(0))[0] == whole
    if isinstance(tokenizer.spec.model, JsonModel):
        with suppress(TokcliError):
            written = dump_tokenizer_json(tokenizer.spec)
            assert_same(results, hugging_face(written))
    return results


def assert_same(results, encode):
    for text, ids in results.items() if encode else ():
        assert encode(text) in (ids, None), text


def unless_it_fails(function):
    """A stock library has no answer where it raises, or panics."""

    def attempt(*arguments):
        try:
            return function(*arguments)
        except KeyboardInterrupt:
            raise
        except BaseException:
            return None

    return attempt


@unless_it_fails
def hugging_face(data):
    stock = tokenizers.Tokenizer.from_buffer(data)
    stock.no_truncation()
    stock.no_padding()
    if getattr(stock.model, "dropout", None):
        stock.model.dropout = None
    return unless_it_fails(lambda text: stock.encode(text).ids)


def check_tokenizer_json(path, data):
    assert_same(use(read(path, {"tokenizer.json": data})), hugging_face(data))


def check_sentencepiece(path, data):
    ours = read(path, {"m.model": data})
    results = {text: ours.encode(text) for text in use(ours)}
    with suppress(RuntimeError):
        stock = sentencepiece.SentencePieceProcessor(model_proto=data)
        assert_same(results, unless_it_fails(stock.encode))


def check_ranks(path, files):
    ours = read(path, files)
    lines = map(bytes.split, files["m.tiktoken"].splitlines())
    ranks = {base64.b64decode(line[0]): int(line[1]) for line in lines if line}
    pattern = ours.spec.pre_tokenizers[0].pattern.text
    stock = tiktoken.Encoding("m", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    results = {text: ours.encode(text) for text in use(ours)}
    assert_same(results, unless_it_fails(stock.encode))


def check_files(path, files):
    use(read(path, files))


def in_json(value, cases):
    yield from map(dump, damaged_json(value, cases))
    yield from damaged_bytes(json.dumps(value).encode(), cases // 4)


def in_one_file(files, cases):
    for name, content in files.items():
        damage = damaged_bytes if isinstance(content, bytes) else in_json
        yield from (files | {name: damaged} for damaged in damage(content, cases))


def random_pipelines(cases):
    for seed in range(10):
        yield from in_json(pipelines.document(random.Random(seed)), cases // 10)


def pieces(**options):
    return samples.piece_model(
        **{"vocab_size": 90, "normalization_rule_name": "identity"} | options
    )


def with_charmap(path):
    (path / "rules.tsv").write_text("FF21\t41\n65 301\tE9\nFB01\t66 69\n9\t20\n61 62\t\n")
    return pieces(normalization_rule_tsv=str(path / "rules.tsv"))


def precompiled(path, cases):
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    charmap = ModelProto.FromString(with_charmap(path)).normalizer_spec.precompiled_charsmap
    for damaged in damaged_bytes(charmap, cases):
        step = {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(damaged).decode()}
        token = samples.added(3, "ﬁＡ", normalized=True)
        yield dump(UNIGRAM | {"normalizer": step, "added_tokens": [token]})


def rank_files():
    spec = steps.Spec(
        added=(steps.AddedToken(258, "<s>"),),
        pre_tokenizers=(steps.Split(steps.Pattern(r"\S+|\s+", "tiktoken")),),
        model=steps.RankBpe(tuple(samples.RANKS)),
        post=steps.PostProcessor((258,)),
        roles={"bos": 258},
    )
    ranks, companion = dump_rank_file(spec, "m")
    return {"m.tiktoken": ranks, "m.tiktoken.json": json.loads(companion) | {"sha256": None}}


CONFIG = {
    "eos_token": {"content": "<x>"},
    "bos_token": "a",
    "add_eos_token": True,
    "do_lower_case": True,
    "added_tokens_decoder": {"9": {"content": "<x>", "special": True}},
    "chat_template": [{"name": "default", "template": "t"}],
}
WORDPIECE = {"vocab.txt": b"[UNK]\n[CLS]\n[SEP]\na\n##b\nab\n", "tokenizer_config.json": CONFIG}
GPT2 = {
    "vocab.json": {"<s>": 0, "a": 1, "</s>": 2, "b": 3, "Ġ": 4, "ab": 5, "Ġab": 6},
    "merges.txt": "#version: 0.2\na b\nĠ ab\n".encode(),
    "added_tokens.json": {"<x>": 7},
    "special_tokens_map.json": {"eos_token": "<x>", "pad_token": None},
}
SCORED = {"tokens": ["<unk>", "<s>", "</s>", "a", "b", "▁", "ab"], "merges": ["a b"]}
SCORED |= {"token_type": [2, 3, 3, 1, 4, 1, 1], "scores": [-1.0] * 7, "unknown_token_id": 0}


def gguf_files(cases):
    for model in ("gpt2", "llama", "t5", "bert", "gemma4"):
        data = samples.gguf(model=model, **SCORED)
        yield from ({"m.gguf": damaged} for damaged in damaged_bytes(data, cases))


# For each kind of file: its check, and its damaged copies.
KINDS = {
    "bpe": (check_tokenizer_json, lambda _: in_json(samples.every_step(), 80)),
    "unigram": (check_tokenizer_json, lambda _: in_json(UNIGRAM, 60)),
    "wordpiece": (check_tokenizer_json, lambda _: in_json(samples.wordpiece_json(), 60)),
    "pipelines": (check_tokenizer_json, lambda _: random_pipelines(40)),
    "charmap": (check_tokenizer_json, lambda path: precompiled(path, 40)),
    "piece unigram": (check_sentencepiece, lambda path: damaged_bytes(with_charmap(path), 60)),
    "piece bpe": (
        check_sentencepiece,
        lambda _: damaged_bytes(pieces(model_type="bpe", user_defined_symbols="zq"), 60),
    ),
    "ranks": (check_ranks, lambda _: in_one_file(rank_files(), 30)),
    "tekken": (
        check_files,
        lambda _: in_one_file({"tekken.json": samples.tekken([b"a", b"b", b"ab"])}, 60),
    ),
    "gguf": (check_files, lambda _: gguf_files(30)),
    "vocab.txt": (check_files, lambda _: in_one_file(WORDPIECE, 30)),
    "vocab.json": (check_files, lambda _: in_one_file(GPT2, 20)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file(tmp_path, kind):
    check, damaged = KINDS[kind]
    refusals, count = [], 0
    for case in damaged(tmp_path):
        count += 1
        try:
            check(tmp_path, case)
        except TokcliError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < count
    assert all(message.isprintable() and len(message) < 500 for message in refusals)


def test_a_damaged_image_is_never_opened():
    image = compile_image(steps.Spec(model=steps.WordLevel(("?", "a"), 0)))
    assert _native.Engine(image).encode("a", False) == [1]
    header = [image[:at] + bytes([image[at] ^ 1]) + image[at + 1 :] for at in range(16)]
    cut = [image[:length] for length in range(80)]
    for damaged in {*header, *cut, bytes(len(image)), *damaged_bytes(image, 2000)} - {image}:
        with pytest.raises(TokcliError, match="damaged"):
            _native.Engine(damaged)
