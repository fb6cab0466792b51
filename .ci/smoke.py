"""Installs a package of tokcli away from the checkout, and runs its main jobs there.

    python .ci/smoke.py dist/tokcli-*.whl

It takes whatever pip does: a wheel, the source package, or a git URL.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TEXT = "One line,\r\nand another: да 世界 🦜\n".encode()


def install(package: str, folder: Path) -> Path:
    """Gives the folder of the new environment's commands."""
    venv.create(folder, with_pip=True)
    commands = folder / ("Scripts" if sys.platform == "win32" else "bin")
    subprocess.run([commands / "python", "-m", "pip", "install", "--quiet", package], check=True)
    return commands


def exercise(commands: Path, folder: Path) -> None:
    def tokcli(arguments: str, input: bytes = b"") -> bytes:
        print("tokcli", arguments, flush=True)
        command = [commands / "tokcli", *arguments.split()]
        return subprocess.check_output(command, input=input, cwd=folder)

    shutil.copytree(ROOT / "sample_corpora", folder / "corpus")
    shutil.copytree(ROOT / "tests" / "stored" / "files", folder / "stored")

    tokcli("train corpus --vocab 2000")
    assert tokcli("decode", tokcli("encode", TEXT)) == TEXT
    tokcli("inspect corpus/toy.txt --explain --html page.html")
    tokcli("compare -t tokenizer.json -t builtin corpus/languages")
    tokcli("chat --template chatml --user Hello")
    tokcli("pack corpus -o shards/corpus")
    tokcli("pack --verify shards/corpus.manifest.json")

    # This system must give the IDs, and learn the tokenizer, that Linux on x86-64 did.
    expected = json.loads((ROOT / "tests" / "stored" / "expected.json").read_bytes())
    for kind in ("builtin", "stored/bpe.json"):
        fingerprint = expected[kind.removeprefix("stored/")]["fingerprint"]
        tokcli(f"info -t {kind} --expect {fingerprint}")
    ids = tokcli("encode -t stored/bpe.json stored/text.txt")
    assert ids == (folder / "stored" / "ids.txt").read_bytes()
    tokcli("train stored/text.txt stored/other.txt --vocab 420 -o again.json")
    tokcli(f"info -t again.json --expect {expected['bpe.json']['fingerprint']}")


if __name__ == "__main__":
    (package,) = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        exercise(install(package, Path(scratch, "venv")), Path(scratch))
    print(f"{package} works.")
