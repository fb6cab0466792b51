"""Downloads the tests' outside data from its makers: `make test-data`."""

import hashlib
import os
from pathlib import Path
from urllib.request import urlopen

from tests import real
from tokcli.engine.loading.openai import PUBLISHED
from tokcli.engine.util.filenames import RANK_FILES
from tokcli.engine.util.files import write_atomic

GITHUB = "https://raw.githubusercontent.com"
JTOKKIT = "knuddelsgmbh/jtokkit/07f26033794f75c1948adb743473ca805d1d54e4/lib/src/test/resources"
NTREX = "MicrosoftTranslator/NTREX/c9f006f2c132c932b83ccd7aaa6a35930dd9c370/NTREX-128"

LANGUAGES = (
    *("amh", "arb", "ben", "cmn", "deu", "eng", "fas", "fra", "heb", "hin", "ind", "jpn", "kor"),
    *("mya", "por", "rus", "spa", "swh", "tam", "tel", "tha", "tur", "ukr", "vie", "yor"),
)
_NTREX_NAMES = {"eng": "src.eng", "cmn": "ref.zho-CN", "swh": "ref.swa"}


def sources(openai=PUBLISHED, github=GITHUB):
    """The address of each file, by its path in the folder of test data."""
    addresses = {f"openai/{name}.tiktoken": f"{openai}/{name}.tiktoken" for name in real.OPENAI}
    for name in (*real.OPENAI, "p50k_edit"):
        file = f"{name}_encodings.csv"
        addresses[f"vectors/jtokkit/{file}"] = f"{github}/{JTOKKIT}/{file}"
    for language in LANGUAGES:
        name = _NTREX_NAMES.get(language, f"ref.{language}")
        addresses[f"ntrex/{language}.txt"] = f"{github}/{NTREX}/newstest2019-{name}.txt"
    return addresses


def fetch(folder, addresses):
    """Adds the missing files. A commit pins those from GitHub, and a hash pins OpenAI's."""
    for relative, address in addresses.items():
        path = Path(folder, relative)
        if path.exists():
            continue
        print(f"Fetching {address}")
        with urlopen(address, timeout=60) as response:
            content = response.read()
        if path.parent.name == "ntrex":
            content = content.replace(b"\r\n", b"\n")
        if path.stem in RANK_FILES and hashlib.sha256(content).hexdigest() != RANK_FILES[path.stem]:
            raise SystemExit(f"{address} is not the file that OpenAI published.")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, content)


if __name__ == "__main__":
    fetch(real.DATA, sources(os.environ.get("TOKCLI_ENCODINGS_URL") or PUBLISHED))
