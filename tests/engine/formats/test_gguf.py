"""GGUF files, read as llama.cpp and Ollama run them."""

import base64
import json
import re
import zlib
from pathlib import Path

import pytest

import tokcli
from tests import real
from tests.engine.formats.gguf_samples import TEXT, crossing, write
from tokcli.engine.conversion.llama_cpp import as_llama_cpp_runs
from tokcli.engine.formats.gguf.metadata import read_metadata
from tokcli.engine.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from tokcli.engine.formats.gguf.reader import from_metadata
from tokcli.engine.loading.resolve import resolve
from tokcli.engine.spec.fingerprint import fingerprint
from tokcli.engine.spec.patterns import PATTERNS

# By name, the CRC-32 of the IDs that `TEXT` has in the llama.cpp of llama-cpp-python 0.3.38.
_STORED = json.loads(Path(__file__).with_name("llama_cpp_ids.json").read_text())
CHECKSUMS = {name: crc for crc, names in _STORED.items() for name in names.split()}


@pytest.fixture
def load(tmp_path):
    return lambda metadata, **options: tokcli.load(write(tmp_path / "m.gguf", metadata), **options)


def checksum(ids):
    return f"{zlib.crc32(str(ids).encode()):08x}"


def test_the_names_are_those_of_llama_cpps_source():
    source = (real.llama_cpp_source() / "src/llama-vocab.cpp").read_text()
    names = set(re.findall(r'tokenizer_pre\s*==\s*"([^"]+)"', source))
    assert PRE_TOKENIZERS.keys() == names == CHECKSUMS.keys()


@pytest.mark.parametrize("name", PRE_TOKENIZERS)
def test_each_name_gives_llama_cpps_ids(load, name):
    alphabet = "bytes" if PRE_TOKENIZERS[name].alphabet == "bytes" else "chars"
    model = "whitespace" if name == "whitespace" else "gpt2"
    tokenizer = as_llama_cpp_runs(load(crossing(alphabet) | {"pre": name, "model": model}))
    ids = tokenizer.encode(TEXT, add_special=True, allow_special=True)
    assert checksum(ids) == CHECKSUMS[name]


@pytest.mark.parametrize(("name", "pattern"), [("kimi-k2", PATTERNS["llama3"]), ("", None)])
def test_llama_3_under_another_name_keeps_its_rules(name, pattern):
    """With its split given, or with no name, as in Ollama's early files."""
    metadata = read_metadata(str(real.gguf("llama-bpe"))) | {"tokenizer.ggml.pre": name}
    tokenizer = tokcli.Tokenizer.from_spec(from_metadata(metadata, pattern))
    assert tokenizer.encode(" Việt Nam", add_special=True) == [128000, 101798, 31074]


@pytest.mark.parametrize("name", [None, "default"])
def test_a_file_without_a_real_name_gets_the_default_and_a_warning(cli, tmp_path, name):
    blob = write(tmp_path / f"sha256-{'0a' * 32}", crossing() | {"pre": name}).name
    done = cli("encode", "-t", blob, "--add-special", "--allow-special", input=TEXT)
    ids = list(map(int, done.out.split()))
    assert checksum(ids) == CHECKSUMS["default"] and "llama.cpp's default" in done.err


@pytest.mark.parametrize(("architecture", "name"), [("gptoss", "gpt-4o"), ("mistral3", "tekken")])
def test_ollamas_default_gives_way_to_the_architecture(load, architecture, name):
    ollama = load(crossing() | {"pre": "default", "general.architecture": architecture})
    assert ollama.fingerprint == load(crossing() | {"pre": name}).fingerprint


def test_gemma_4_as_ollama_writes_it():
    metadata = read_metadata(str(real.gguf("gemma-4")))
    scores = [float(id) for id in range(len(metadata["tokenizer.ggml.tokens"]))]
    changes = {"model": "llama", "pre": "gemma4", "add_bos_token": False, "scores": scores}
    metadata |= {f"tokenizer.ggml.{key}": value for key, value in changes.items()}
    tokenizer = tokcli.Tokenizer.from_spec(from_metadata(metadata))
    assert tokenizer.encode(" Internationalization", add_special=True) == [2, 5785, 1854]


def test_ollamas_character_map_is_base64(load):
    charmap = real.tokenizer("t5-spiece").spec.normalizers[0].charmap
    unigram = {"model": "t5", "tokens": ["<pad>", "</s>", "<unk>", "f", "i"]}
    unigram["precompiled_charsmap"] = list(base64.b64encode(charmap).decode())
    assert load(unigram).encode("ﬁ") == [3, 4]


@pytest.mark.parametrize(
    ("changes", "options", "released"),
    [
        ({"pre": "roberta-bpe"}, {}, "tk1:e921cd475e2567d76416f83d906cee45"),
        ({"pre": "jina-v2-de"}, {}, "tk1:b71ba56d1f3b9cb11782a1ee35e1414f"),
        ({"pre": "kimi-k2"}, {"split": "llama3"}, "tk1:0da8785ee3bad44f9c883fe608c29960"),
        ({"model": "gemma4", "add_bos_token": False}, {}, "tk1:63ad83189144855f5466aa3990903785"),
        ({"model": "llama", "pre": "gemma4"}, {}, "tk1:b95d34ca5e7dbbd830b2c951e8c259b9"),
    ],
)
def test_a_corrected_file_still_has_its_released_reading(tmp_path, changes, options, released):
    files = resolve(write(tmp_path / "m.gguf", crossing() | changes), **options)
    assert fingerprint(files.read_uncorrected()) == released != fingerprint(files.read())


@pytest.mark.parametrize("name", ["deepseek-coder", "deepseek-llm"])
def test_added_letters_decode_as_letters(name):
    text = "für schön, Ángel ÷ Àú"
    tokenizer = tokcli.load(real.gguf(name))
    assert tokenizer.decode_bytes(tokenizer.encode(text)) == text.encode()


def test_rwkv_takes_the_longest_token(load):
    tokens = [repr(bytes([byte]))[2:-1] for byte in range(256)] + ["ab", "abcd", r"\n\xc3\xa9"]
    tokenizer = load({"model": "rwkv", "tokens": tokens})
    assert tokenizer.encode("abc abcd\né\\") == [256, 99, 32, 257, 258, 92]
    assert tokenizer.decode([257, 258, 92]) == "abcd\né\\"


@pytest.mark.parametrize("model", ["plamo2", "plamo3", "hybriddna"])
def test_other_models_are_refused_by_name(load, model):
    with pytest.raises(tokcli.TokcliError, match=f"cannot run.*'{model}'"):
        load(crossing() | {"model": model})


def test_shards_load_by_any_of_them_or_their_folder(tmp_path):
    first = write(tmp_path / "m-00001-of-00002.gguf", crossing() | {"pre": "qwen2"})
    second = write(tmp_path / "m-00002-of-00002.gguf", {"split.no": 1})
    write(tmp_path / "mmproj-F16.gguf", {"general.architecture": "clip"})
    assert len({tokcli.load(path).fingerprint for path in (first, second, tmp_path)}) == 1
    first.unlink()
    with pytest.raises(tokcli.TokcliError, match="only the first holds the tokenizer"):
        tokcli.load(second)
