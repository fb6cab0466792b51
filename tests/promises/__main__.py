"""Records new promises in tests/stored: `python -m tests.promises`.

It only adds. With --afresh it forgets the old ones first, which breaks them for users.
"""

import argparse
import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import tokcli
from tests.command import Command
from tests.promises import interface
from tests.promises.files import EXPECTED, FILES, RECIPES, TOKENIZERS, behaviour

SAMPLES = Path(__file__).parents[2] / "sample_corpora"
TEXTS = {"text.txt": "languages/eng.txt", "other.txt": "languages/deu.txt"}


def record_files():
    FILES.mkdir(exist_ok=True)
    for name, sample in TEXTS.items():
        if not (FILES / name).exists():
            shutil.copyfile(SAMPLES / sample, FILES / name)
    for name, command in RECIPES.items():
        if not (FILES / name).exists():
            result = Command(FILES)(*shlex.split(command))
            assert result.code == 0, f"tokcli {command}: {result.err}"

    refs = {"builtin": "builtin"} | {name: FILES / name for name in TOKENIZERS}
    expected = {name: behaviour(tokcli.load(ref)) for name, ref in refs.items()}
    if EXPECTED.exists():
        expected |= json.loads(EXPECTED.read_bytes())
    EXPECTED.write_text(json.dumps(expected, indent=1, ensure_ascii=False) + "\n", "utf-8")


def record_interface(scratch):
    facts = interface.promised() if interface.SNAPSHOT.exists() else set()
    for topic in interface.TOPICS:
        facts |= interface.facts(topic, scratch / topic)
    interface.SNAPSHOT.write_text("".join(f"{fact}\n" for fact in sorted(facts)), "utf-8")


def main():
    parser = argparse.ArgumentParser("python -m tests.promises", description=__doc__)
    parser.add_argument("--afresh", action="store_true")
    if parser.parse_args().afresh:
        shutil.rmtree(FILES, ignore_errors=True)
        EXPECTED.unlink(missing_ok=True)
        interface.SNAPSHOT.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["TOKCLI_CACHE"] = os.path.join(scratch, "cache")
        record_files()
        record_interface(Path(scratch))


if __name__ == "__main__":
    main()
