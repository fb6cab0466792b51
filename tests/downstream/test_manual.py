"""docs/downstream.md is true: its recipes run, and its table has the versions that are here."""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path

import tokcli
from tests import real
from tests.docs.pages import DOWNSTREAM, ROOT, blocks, fresh_checkout, run
from tests.downstream import llama_cpp


def installed(tool):
    if tool == "llama.cpp":
        (record,) = Path(sys.prefix).glob("conda-meta/llama.cpp-*.json")
        return "build " + json.loads(record.read_text())["version"]
    if tool == "convert_hf_to_gguf.py":
        return "llama-cpp-python " + real.llama_cpp_source().parents[1].name.rpartition("-")[2]
    return version(tool).partition("+")[0]


def test_the_table_has_the_installed_versions():
    section = (ROOT / DOWNSTREAM).read_text().partition("## What was run")[2].partition("##")[0]
    _, *rows = re.findall(r"(?m)^\| (.+?) \| (.+?) \|", section)
    assert len(rows) > 5
    assert [(tool, installed(tool)) for tool, _ in rows] == rows


def test_the_recipes_run_in_order(tmp_path):
    folder, screens = fresh_checkout(tmp_path), []
    (folder / "llama.cpp").symlink_to(real.llama_cpp_source())
    for language, block in blocks(DOWNSTREAM):
        (folder / ".example").write_text(block)
        code, printed = run({"sh": "bash -e", "python": "python"}[language] + " .example", folder)
        assert code == 0, f"{block}\n{printed}"
        screens.append(printed)
    ids = json.dumps(tokcli.load(folder / "model").encode("The lowest tide"))
    assert sum(ids in screen for screen in screens) == 2
    llama = llama_cpp.generate(folder / "model.gguf", "The lowest", 40)
    assert llama.strip() == "The lowest tide uncovered the newest map."
