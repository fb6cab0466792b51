"""Rank files in model folders, against stock tiktoken."""

import base64
import shutil

import pytest
import tiktoken
from tokenizers import Tokenizer

import tokcli
from tests import real
from tests.engine.formats.samples import dump, folder
from tokcli.engine.errors import TokcliError

# As Moonshot publishes it.
KIMI_PATTERN = "|".join(
    [
        r"[\p{Han}]+",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*"
        r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+"
        r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*",
        r"\s*[\r\n]+",
        r"\s+(?!\S)",
        r"\s+",
    ]
)
TEXT = "我用iPhone手机's 日本語のテキスト々 2〇24年 ⺀⺀, 中文HTTPServer "
TEXT += "don'T }\n/// doc\r\n  𠀀é 한국어漢字 "
KIMI_CLASS = {
    "tokenizer_class": "TikTokenTokenizer",
    "auto_map": {"AutoTokenizer": ["tokenization_kimi.TikTokenTokenizer", None]},
}


def listed(names, first, plain=()):
    return {
        str(id): {"content": text, "special": text not in plain, "normalized": False}
        for id, text in enumerate(names, first)
        if text
    }


@pytest.fixture(scope="module")
def ranks():
    """Every pair of neighbouring bytes is a token, so a cut in another place changes the IDs."""
    data = TEXT.encode()
    pairs = sorted({data[at : at + 2] for at in range(len(data) - 1)})
    across = [pair for pair in pairs if pair[1] & 0xC0 != 0x80]  # these merge first
    tokens = dict.fromkeys([*(bytes([byte]) for byte in range(256)), *across, *pairs])
    return {token: rank for rank, token in enumerate(tokens)}


def kimi_folder(path, ranks, **settings):
    names = ["[BOS]", "[EOS]", "<|im_end|>", None, "<think>", *[None] * 249, "[UNK]", "[PAD]"]
    config = {
        "added_tokens_decoder": listed(names, len(ranks), plain=["<think>"]),
        **{f"{role}_token": f"[{role.upper()}]" for role in ("bos", "eos", "unk", "pad")},
        **settings,
    }
    lines = b"".join(b"%b %d\n" % (base64.b64encode(token), id) for token, id in ranks.items())
    special = {text or f"<|reserved_token_{id}|>": id for id, text in enumerate(names, len(ranks))}
    folder(path, {"tiktoken.model": lines, "tokenizer_config.json": dump(config)})
    return tiktoken.Encoding(
        "kimi", pat_str=KIMI_PATTERN, mergeable_ranks=ranks, special_tokens=special
    )


@pytest.mark.parametrize("file", ["", "tiktoken.model"])
def test_kimi_gives_the_ids_of_tiktoken(tmp_path, ranks, file):
    theirs = kimi_folder(tmp_path, ranks, **KIMI_CLASS)
    ours = tokcli.load(tmp_path / file)
    text = f"[BOS]{TEXT}<think><|reserved_token_{len(ranks) + 3}|><|im_end|>"
    assert ours.encode(text, add_special=True) == theirs.encode(text, disallowed_special=())
    assert ours.encode(text, allow_special=True) == theirs.encode(text, allowed_special="all")
    assert ours.encode(TEXT) != tokcli.load(tmp_path, split="o200k").encode(TEXT)
    assert ours.vocab_size == theirs.n_vocab
    assert ours.roles["pad"] == theirs.max_token_value


def test_kimi_s_pattern_on_real_text_and_in_tokenizer_json(tmp_path):
    lines = real.tokenizer_file("r50k_base").read_bytes().split()
    ranks = dict(zip(map(base64.b64decode, lines[::2]), map(int, lines[1::2]), strict=True))
    theirs = kimi_folder(tmp_path, dict(list(ranks.items())[:30_000]), **KIMI_CLASS)
    text = TEXT + "".join(path.read_text()[:8000] for path in real.data("ntrex").glob("*.txt"))
    ours = tokcli.load(tmp_path)
    assert len(text) > 100_000 and ours.encode(text) == theirs.encode(text)
    ours.save(tmp_path / "converted.json")
    converted = Tokenizer.from_file(str(tmp_path / "converted.json"))
    assert converted.encode(text).ids == theirs.encode(text)


def test_other_code_of_the_same_class_name_is_not_taken_for_kimi(tmp_path, ranks):
    code = {"AutoTokenizer": ["tokenization_kimia.TikTokenTokenizer", None]}
    kimi_folder(tmp_path, ranks, **KIMI_CLASS | {"auto_map": code})
    with pytest.raises(TokcliError, match="holds no split pattern"):
        tokcli.load(tmp_path)


def test_llama_3_0_names_the_special_tokens_of_a_known_file(tmp_path):
    reserved = [f"<|reserved_special_token_{index}|>" for index in range(251)]
    names = ["<|begin_of_text|>", "<|end_of_text|>", *reserved[:4], "<|start_header_id|>"]
    names += ["<|end_header_id|>", reserved[4], "<|eot_id|>", *reserved[5:]]
    config = {
        "added_tokens_decoder": listed(names, 128000),
        "bos_token": "<|begin_of_text|>",
        "eos_token": "<|eot_id|>",
        "tokenizer_class": "PreTrainedTokenizerFast",
    }
    folder(tmp_path, {"tokenizer_config.json": dump(config)})
    shutil.copy(real.tokenizer_file("llama3"), tmp_path / "tokenizer.model")
    llama = tokcli.load(tmp_path)
    assert llama.special_tokens == {text: id for id, text in enumerate(names, 128000)}
    assert llama.roles == {"bos": 128000, "eos": 128009}
    assert llama.encode("Hello World", add_special=True) == [128000, 9906, 4435]


@pytest.mark.parametrize("file", ["tokenizer_config.json", "added_tokens.json"])
def test_a_folder_may_rename_one_token_and_move_another(tmp_path, file):
    names = {"<tool>": 100258, "<|endofprompt|>": 100300}
    decoder = {str(id): {"content": text, "special": True} for text, id in names.items()}
    is_config = file == "tokenizer_config.json"
    folder(tmp_path, {file: dump({"added_tokens_decoder": decoder} if is_config else names)})
    shutil.copy(real.tokenizer_file("cl100k_base"), tmp_path / "cl100k.tiktoken")
    tokenizer = tokcli.load(tmp_path)
    ids = tokenizer.encode("<tool><|endofprompt|><|fim_middle|>", allow_special=True)
    assert ids == [100258, 100300, 100259]
    assert len(tokenizer.encode("<|fim_prefix|>", allow_special=True)) > 1
