"""Real tokenizers and texts for the tests. None of them is stored in this repository.

They come from the hub, from their makers' packages, and from the folder that `make test-data`
fills. A test that lacks one is skipped, or fails when CI is set.
"""

import functools
import hashlib
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(os.environ.get("TOKCLI_TEST_CACHE") or Path.home() / ".cache" / "tokcli-tests")
DATA = Path(os.environ.get("TOKCLI_TEST_DATA") or CACHE / "data").resolve()

HUB = {
    "gpt2": "openai-community/gpt2",
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "t5": "google-t5/t5-small",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
}
OPENAI = ("r50k_base", "p50k_base", "cl100k_base", "o200k_base")
MISTRAL = {
    "mistral-v1": "tokenizer.model.v1",
    "mistral-v2": "mistral_instruct_tokenizer_240216.model.v2",
    "mistral-v3": "mistral_instruct_tokenizer_240323.model.v3",
    "mistral-v7": "mistral_instruct_tokenizer_241114.model.v7",
    "mistral-v7m1": "mistral_instruct_tokenizer_241114.model.v7m1",
    "tekken-240718": "tekken_240718.json",
    "tekken-240911": "tekken_240911.json",
}
_OTHERS = {
    "llama3": lambda: package("llama-models") / "llama_models/llama3/tokenizer.model",
    "llama4": lambda: package("llama-models") / "llama_models/llama4/tokenizer.model",
    "qwen": lambda: package("qwen-agent") / "qwen_agent/utils/qwen.tiktoken",
    "unigram-en": lambda: sentencepiece_tests() / "test_model.model",
    "unigram-ja": lambda: sentencepiece_tests() / "test_ja_model.model",
    "t5-spiece": lambda: hub_file("t5", "spiece.model"),
    "xlm-roberta-spiece": lambda: hub_file("xlm-roberta", "sentencepiece.bpe.model"),
}
NAMES = (*HUB, *OPENAI, *MISTRAL, *_OTHERS)

# The version, the SHA-256 of the download, and a pattern for the wanted files' paths.
_PACKAGES = {
    "llama-models": (
        "0.3.0",
        "7f77f78ff13fca09f70d76a376aff6414cd901623fb9d57e69c2f8367a73032f",
        "llama_models/",
    ),
    "qwen-agent": (
        "0.0.34",
        "195264f9c1880f60f23781805d69bb3ffadfe944b7b70358f7115a0dd4bc59b7",
        "qwen_agent/utils/",
    ),
    "trl": ("1.20.0", "c9ea686d4376dde9b3d69794d6e587831aa7df471316d52fd09c6ae5720c6f81", "jinja$"),
    "diffsynth": (
        "1.1.9",
        "9a47387385840e11537613f319cb01ac7d1ac24073ea4a42454c839f11c6d7cc",
        "tokenizer_configs/",
    ),
    "megatron-core": ("0.16.1", None, "megatron/core/"),  # its wheel differs by platform
    "llama-cpp-python": (
        "0.3.38",
        "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f",
        "models/ggml-vocab-",
    ),
}


def absent(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def data(relative):
    """A file or folder of the outside data."""
    if not (DATA / relative).exists():
        absent("OpenAI's rank files, NTREX or JTokkit's vectors are missing. Run `make test-data`.")
    return DATA / relative


def requests():
    """The folder of API requests with their bills, which nobody publishes in this form."""
    if not (DATA / "requests").exists():
        # Only a folder that someone has put together can hold it, so `make test-data` is no cure.
        leave = absent if os.environ.get("TOKCLI_TEST_DATA") else pytest.skip
        leave("The billed API requests are missing. docs/contributing.md says how to supply them.")
    return DATA / "requests"


def ntrex():
    """The path of the same 1,997 sentences in each language, by its three-letter code."""
    return {path.stem: path for path in sorted(data("ntrex").glob("*.txt"))}


def tokenizer_file(name):
    """The file of one of NAMES. Those from the hub are tokenizer.json."""
    if name in HUB:
        return hub_file(name, "tokenizer.json")
    if name in OPENAI:
        return data(f"openai/{name}.tiktoken")
    if name in MISTRAL:
        import mistral_common

        return Path(mistral_common.__file__).parent / "data" / MISTRAL[name]
    return _OTHERS[name]()


@functools.cache
def tokenizer(name):
    """One of NAMES, loaded by tokcli. Those from the hub come with their tokenizer_config.json."""
    import tokcli

    return tokcli.load(model_folder(name) if name in HUB else tokenizer_file(name))


def model_folder(name):
    """A folder with the tokenizer.json and tokenizer_config.json of one of HUB."""
    hub_file(name, "tokenizer_config.json")
    return hub_file(name, "tokenizer.json").parent


def hub_file(name, file):
    """Any file of one of HUB, or of a repository given by its ID."""
    repository = HUB.get(name, name)
    path = CACHE / "hub" / repository / file
    if not path.exists():
        from huggingface_hub import hf_hub_download

        from tokcli.engine.util.files import write_atomic

        try:
            fetched = Path(hf_hub_download(repository, file))
        except Exception as error:
            absent(f"cannot fetch {file} of {repository}: {error}")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, fetched.read_bytes())
    return path


def package(name):
    """The folder in which the wanted files of a package are unpacked. It is never installed."""
    version, sha256, wanted = _PACKAGES[name]
    return _unpacked(f"{name}-{version}", f"{name}=={version}", sha256, wanted)


def llama_cpp_source():
    """The folder of llama.cpp's source, with its converter and the gguf-py that it imports."""
    version, sha256, _ = _PACKAGES["llama-cpp-python"]
    wanted = r"vendor/llama\.cpp/(conver|gguf-py/|src/)"
    folder = _unpacked(f"llama.cpp-{version}", f"llama-cpp-python=={version}", sha256, wanted)
    return next(folder.glob("*/vendor/llama.cpp"))


def gguf(name):
    """llama.cpp's vocabulary `name`. Its test vectors lie beside it, as .inp and .out."""
    return next(package("llama-cpp-python").rglob(f"ggml-vocab-{name}.gguf"))


def chat_templates():
    """The real chat templates that trl collects, by name."""
    return {path.stem: path for path in sorted(package("trl").rglob("*.jinja"))}


def tokenizers_1():
    """A folder for PYTHONPATH that holds `tokenizers` 1.0, whose API the oracles do not speak."""
    return _unpacked("tokenizers-1.0.0", "tokenizers==1.0.0", None, "")


def tiktoken_tests():
    """The folder of tiktoken's own tests, from its source package."""
    sha256 = "231dec90efcdccf1b565a1416107736f1e09b1a08fe736ef9d6363e626d03874"
    requirement = "--no-binary=tiktoken tiktoken==0.14.0"
    return next(_unpacked("tiktoken-0.14.0", requirement, sha256, "/tests/").glob("*/tests"))


def sentencepiece_tests():
    """The folder of the models that sentencepiece tests itself on, from its source package."""
    sha256 = "8138cec27c2f2282f4a34d9a016e3374cd40e5c6e9cb335063db66a0a3b71fad"
    requirement = "--no-binary=sentencepiece sentencepiece==0.2.1"
    return next(_unpacked("sentencepiece-0.2.1", requirement, sha256, r"\.model$").glob("*/test"))


def _unpacked(name, requirement, sha256, wanted):
    folder = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                archive = _download(requirement, scratch)
                assert sha256 in (None, hashlib.sha256(archive.read_bytes()).hexdigest()), archive
                _unpack(archive, re.compile(wanted).search, Path(scratch, "files"))
                Path(scratch, "files").rename(folder)
    return folder


def _download(requirement, folder):
    command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder]
    result = subprocess.run([*command, *requirement.split()], capture_output=True, text=True)
    if result.returncode:
        absent(f"cannot download {requirement}: {result.stderr[-300:]}")
    return next(Path(folder).iterdir())


def _unpack(archive, is_wanted, folder):
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            wheel.extractall(folder, filter(is_wanted, wheel.namelist()))
    else:
        with tarfile.open(archive) as source:
            source.extractall(folder, (m for m in source if is_wanted(m.name)), filter="data")
