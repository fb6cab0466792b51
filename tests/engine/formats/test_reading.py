"""What each reader makes of a valid file."""

import json
import random

import pytest
import tokenizers

import tokcli
from tests import real
from tests.engine.formats import samples
from tests.engine.formats.samples import added, dump, folder, tokenizer_json
from tests.oracles import texts
from tests.oracles.libraries import sentence_piece
from tokcli.engine import formats
from tokcli.engine.errors import TokcliError
from tokcli.engine.formats.tokenizer_json.scores import parse_score
from tokcli.engine.loading.resolve import resolve

OLDER_BPE = {
    "vocab.json": dump({"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4, "<|endoftext|>": 5}),
    "merges.txt": "#version: 0.2\na b\nĠ ab\n".encode(),
}
VOCAB_TXT = b"[UNK]\n[CLS]\n[SEP]\nab\n##c\n"


@pytest.mark.parametrize(
    "tokens",
    [
        [added(70, "<x>"), added(9, "<y>")],
        [added(0, "<x>"), added(1, "ab"), added(2, "<y>")],
        [added(3, ""), added(4, "<x>"), added(5, "<x>", lstrip=True), added(6, "<y>")],
    ],
    ids=["stated IDs are ignored", "a token of the model", "empty and repeated"],
)
def test_added_tokens_are_numbered_as_tokenizers_does(tokens):
    data = dump(tokenizer_json(added_tokens=tokens))
    stock = tokenizers.Tokenizer.from_buffer(data).get_added_tokens_decoder()
    ours = {token.id: (token.text, token.lstrip) for token in formats.read(data).added}
    assert ours == {id: (token.content, token.lstrip) for id, token in stock.items()}


def test_a_repeated_merge_ranks_where_it_stands_last(tmp_path):
    vocab = {"a": 0, "b": 1, "c": 2, "ab": 3, "bc": 4}
    data = dump(tokenizer_json(model={"vocab": vocab, "merges": ["a b", "b c", "a b"]}))
    ours = tokcli.load(folder(tmp_path, {"tokenizer.json": data}))
    assert ours.encode("abc") == tokenizers.Tokenizer.from_buffer(data).encode("abc").ids == [0, 4]


def test_scores_are_read_to_the_last_bit_as_tokenizers_does():
    draw = random.Random(1)
    spellings = [f"{-draw.expovariate(0.1):.{draw.randint(1, 25)}{f}}" for f in "ef" * 1000]
    entries = ",".join(f'["{index}", {text}]' for index, text in enumerate(spellings))
    stock = tokenizers.Tokenizer.from_str(
        '{"model": {"type": "Unigram", "vocab": [' + entries + "]}}"
    )
    scores = [score for _, score in json.loads(stock.to_str())["model"]["vocab"]]
    assert list(map(parse_score, spellings)) == scores != list(map(float, spellings))


def test_roles_of_a_lone_file():
    spec = formats.read(dump(samples.unigram_json()))
    assert spec.roles == {"bos": 3, "pad": 3, "unk": 0}


@pytest.mark.parametrize(
    ("files", "split"),
    [
        ({"tokenizer.json": dump(tokenizer_json()), "chat_template.jinja": b"a\nb\n"}, None),
        ({"tekken.json": dump(samples.tekken())}, None),
        ({"tokenizer.model": samples.rank_file()}, "gpt2"),
        ({"vocab.txt": VOCAB_TXT, "tokenizer_config.json": dump({"do_lower_case": False})}, None),
        (OLDER_BPE, None),
    ],
    ids=["tokenizer.json", "tekken", "ranks", "vocab.txt", "vocab.json"],
)
def test_crlf_and_a_byte_order_mark_change_nothing(tmp_path, files, split):
    saved = {name: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") for name, data in files.items()}
    clean, windows = folder(tmp_path / "a", files), folder(tmp_path / "b", saved)
    assert resolve(windows, split=split).read() == resolve(clean, split=split).read()


def test_a_template_has_plain_line_ends_as_transformers_reads_it():
    files = {"chat_template.jinja": b"a\rb\r\nc\n"}
    spec = formats.read(samples.dump(samples.tokenizer_json()), companions=files)
    assert spec.chat_templates == {"default": "a\nb\nc\n"}


def test_a_known_rank_file_is_recognised_with_crlf():
    data = real.tokenizer_file("p50k_base").read_bytes()
    assert formats.read(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")) == formats.read(data)


@pytest.mark.parametrize(
    "data",
    [
        b"YQ== 0\nYg== 1\nYWI= 3\n",
        b"YQ== 0\nYg== 1\nYWI= 3",
        b"YQ== 0\nYWI= 3\nYg== 1\n",
        b"YQ== 0\n\nYg==  1\nYWI=\t3 \n",
        b"YQ== 0\nYg== 1\nYWI= 3\n= 4\n",
        b"YQ== 0\nYh== 01\nYWI= 3\n",
    ],
    ids=["usual", "no last line end", "unsorted", "spaced", "empty token", "loose digits"],
)
def test_every_layout_of_a_rank_file_gives_the_same_tokens(data):
    assert formats.read(data, split="gpt2").model.tokens == (b"a", b"b", None, b"ab")


def test_an_unknown_rank_file_needs_a_split(tmp_path):
    path = folder(tmp_path, {"mine": samples.rank_file()}) / "mine"
    with pytest.raises(TokcliError, match=r"split=gpt2\|.* or pattern=REGEX"):
        tokcli.load(path)
    assert tokcli.load(path, split="gpt2").encode("abc ab") == [257, 32, 256]
    assert tokcli.load(path, pattern="..").encode("abcd") == [256, 99, 100]
    with pytest.raises(TokcliError, match="Choose from gpt2"):
        tokcli.load(path, split="gtp2")


def test_a_file_with_its_own_split_refuses_another():
    with pytest.raises(TokcliError, match="Leave out split and pattern"):
        formats.read(dump(tokenizer_json()), split="gpt2")


def test_tekken_shifts_ranks_and_uses_only_the_default_size(tmp_path):
    tokenizer = tokcli.load(folder(tmp_path, {"tekken.json": samples.tekken()}))
    assert tokenizer.encode("abc", add_special=True) == [1, 256 + 3, 99 + 3]
    assert tokenizer.special_tokens == {"<unk>": 0, "<s>": 1, "<SPECIAL_2>": 2}


@pytest.mark.parametrize("model_type", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "options",
    [
        {"byte_fallback": True, "normalization_rule_name": "identity"},
        {"user_defined_symbols": ["<s2>", "he", "①"], "control_symbols": ["[INST]"]},
        {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
        {"treat_whitespace_as_suffix": True, "unk_surface": "?"},
        {"split_by_whitespace": False, "normalization_rule_name": "nmt_nfkc_cf"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_sentencepiece_options(tmp_path, model_type, options):
    folder(tmp_path, {"m.model": samples.piece_model(model_type=model_type, **options)})
    ours, stock = tokcli.load(tmp_path), sentence_piece(tmp_path / "m.model")
    for text in ["the ① other<s2> one  of the ", *list(texts.awkward())[:400]]:
        ids = stock.encode(text)
        assert ours.encode(text, allow_special=True) == ids, ascii(text)
        assert ours.decode(ids) == stock.decode(ids), ascii(text)


def test_gguf_reads_no_tensors(tmp_path):
    path = tmp_path / "model"
    with path.open("wb") as file:
        file.write(samples.gguf())
        file.truncate(8 << 30)  # sparse
    assert sum(map(len, resolve(path).identity)) < 5000
    tokenizer = tokcli.load(path)
    assert tokenizer.encode("ba", add_special=True) == [4, 3]  # llama-bpe: BOS, ignore_merges
    assert tokenizer.spec.chat_templates == {"default": "{{ messages }}"}
    path.write_bytes(samples.gguf(pre="gpt-2"))
    assert tokcli.load(path).encode("ba", add_special=True) == [1, 0]


@pytest.mark.parametrize("name", ["vocab.json", "merges.txt", ""])
def test_either_file_of_a_pair_finds_the_other(tmp_path, name):
    assert tokcli.load(folder(tmp_path, OLDER_BPE) / name).encode("ab ab") == [3, 4]


@pytest.mark.parametrize(
    ("files", "ids"),
    [
        ({"vocab.txt": VOCAB_TXT}, [3, 4]),
        ({"vocab.txt": VOCAB_TXT + b"Ab\n"}, [5, 4]),
        ({"vocab.txt": VOCAB_TXT, "tokenizer_config.json": {"do_lower_case": False}}, [0]),
    ],
    ids=["no capitals", "capitals", "the config decides"],
)
def test_whether_vocab_txt_lowercases(tmp_path, files, ids):
    assert tokcli.load(folder(tmp_path, files) / "vocab.txt").encode("Abc") == ids


def test_a_folder_gives_roles_tokens_and_templates(tmp_path):
    config = {
        "bos_token": None,
        "eos_token": {"content": "<end>"},
        "added_tokens_decoder": {"7": {"content": "<end>", "special": True}},
        "chat_template": [{"name": "default", "template": "old"}, {"name": "rag", "template": "r"}],
    }
    files = {
        "tokenizer.json": tokenizer_json(),
        "tokenizer_config.json": config,
        "special_tokens_map.json": {"pad_token": "<s>"},
        "chat_template.jinja": b"new",
        "additional_chat_templates/tool_use.jinja": b"tools",
    }
    tokenizer = tokcli.load(folder(tmp_path, files))
    assert tokenizer.roles == {"eos": 7, "pad": 3}
    assert tokenizer.encode("ab<end>", allow_special=True) == [2, 7]
    assert tokenizer.spec.chat_templates == {"default": "new", "rag": "r", "tool_use": "tools"}
    assert tokcli.load(tmp_path / "tokenizer.json").roles == {"bos": 3}


def test_a_folder_says_what_goes_around_sentencepiece_text(tmp_path):
    config = {"add_bos_token": False, "add_eos_token": True}
    folder(tmp_path, {"tokenizer.model": samples.piece_model(), "tokenizer_config.json": config})
    assert tokcli.load(tmp_path).encode("", add_special=True) == [2]
    assert tokcli.load(tmp_path / "tokenizer.model").encode("", add_special=True) == [1]
