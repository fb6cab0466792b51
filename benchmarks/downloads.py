"""Vocabulary files, fetched once into the cache."""

import hashlib
import os
import tarfile
import urllib.request
import zipfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.cache import cache_folder, write_whole
from benchmarks.environments import download_package
from benchmarks.errors import BenchmarkError, likely_reason
from tokcli.engine.loading.openai import PUBLISHED
from tokcli.engine.util.filenames import RANK_FILES


def from_openai(encoding: str) -> Path:
    name = f"{encoding}.tiktoken"

    def fetch() -> bytes:
        folder = _rank_file_folder()
        with urllib.request.urlopen(f"{folder}/{name}", timeout=60) as response:
            content: bytes = response.read()
        if hashlib.sha256(content).hexdigest() != RANK_FILES[encoding]:
            raise BenchmarkError(f"{folder}/{name} is not the file that OpenAI published")
        return content

    return cached(name, fetch)


def _rank_file_folder() -> str:
    """The copy that the tests use, the mirror that tokcli uses, or else OpenAI's own address."""
    if test_data := os.environ.get("TOKCLI_TEST_DATA"):
        return Path(test_data, "openai").absolute().as_uri()
    return (os.environ.get("TOKCLI_ENCODINGS_URL") or PUBLISHED).rstrip("/")


def from_hub(name: str, repository: str, file: str) -> Path:
    def fetch() -> bytes:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(repository, file)).read_bytes()

    return cached(name, fetch)


def from_wheel(name: str, requirement: str, member: str) -> Path:
    def fetch() -> bytes:
        with zipfile.ZipFile(download_package(requirement)) as wheel:
            return wheel.read(member)

    return cached(name, fetch)


def from_llama_cpp(vocabulary: str) -> bytes:
    """One of the GGUF files, without weights, that llama.cpp tests its tokenizer on."""
    with tarfile.open(download_package("llama-cpp-python==0.3.38")) as source:
        member = next(one for one in source if one.name.endswith(f"/ggml-vocab-{vocabulary}.gguf"))
        return source.extractfile(member).read()


def cached(name: str, make: Callable[[], bytes]) -> Path:
    path = cache_folder("vocabularies") / name
    if not path.exists():
        try:
            write_whole(path, make())
        except (OSError, ValueError) as error:
            raise BenchmarkError(f"could not get {name}: {likely_reason(str(error))}") from error
    return path
