"""`install` gives our package to whoever imports tiktoken, and plugins work as they do there."""

import re
import sys
from pathlib import Path

import pytest

import tokcli
from tests import real
from tests.modules import existing

INSTALL = "from tokcli.compat import tiktoken as ours; ours.install()\n"
# With -S there are no site-packages, and so no stock tiktoken.
OUR_PATH = f"import sys; sys.path.append({str(Path(tokcli.__file__).parents[1])!r})\n"

PLUGIN = """
import tiktoken
from tiktoken_ext.openai_public import ENDOFTEXT, r50k_base

def chat():
    special = {ENDOFTEXT: 50256, "<a>": 50257}
    return r50k_base() | {"name": "chat", "special_tokens": special, "explicit_n_vocab": 50258}

ENCODING_CONSTRUCTORS = {"chat": chat}
"""


def add_plugin(folder, source):
    (folder / "tiktoken_ext").mkdir()
    (folder / "tiktoken_ext" / "mine.py").write_text(source)


def test_the_tests_of_tiktoken_pass(python, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_MAX_EXAMPLES", "20")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    arguments = ["-q", "-p", "no:cacheprovider", str(real.tiktoken_tests())]
    stock = existing("tiktoken._tiktoken")
    report = python(
        INSTALL + f"import pytest, sys; assert pytest.main({arguments}) == 0\n"
        f"assert {stock}.isdisjoint(sys.modules)"
    )
    assert re.search(r"\b33 passed", report)


@pytest.mark.parametrize("options", [[], ["-S"]], ids=["beside tiktoken", "without it"])
def test_every_way_to_import_it(python, options):
    program = """
ours.install()
import importlib.metadata, importlib.util, tiktoken, tiktoken.core, tiktoken.load
import tiktoken_ext.openai_public
from tiktoken.model import MODEL_TO_ENCODING
from tiktoken.registry import ENCODINGS
assert tiktoken is ours and tiktoken.core.Encoding is ours.Encoding
assert tiktoken_ext.openai_public is ours.openai_public
assert importlib.util.find_spec("tiktoken") and importlib.util.find_spec("tiktoken.load")
assert importlib.metadata.version("tiktoken") == tiktoken.__version__ == "0.14.0"
assert tiktoken.get_encoding("gpt2") is ENCODINGS["gpt2"]
MODEL_TO_ENCODING["mine"] = "gpt2"
print(tiktoken.encoding_for_model("mine").encode("The"), len(tiktoken.list_encoding_names()))
"""
    assert python(OUR_PATH + INSTALL + program, "-W", "error", *options) == "[464] 7"


def test_after_the_stock_library_was_imported(python):
    program = """
import pickle, warnings, tiktoken as stock
pickled = pickle.dumps(stock.get_encoding("r50k_base"))
from tokcli.compat import tiktoken as ours
with warnings.catch_warnings(record=True) as caught:
    ours.install()
import tiktoken
assert tiktoken is ours and type(pickle.loads(pickled)) is ours.Encoding
print(stock.get_encoding("p50k_base").encode("The"), caught[0].message)
"""
    assert python(program).startswith("[464] tiktoken is imported already")


@pytest.mark.parametrize("options", [[], ["-S"]], ids=["beside tiktoken", "without it"])
def test_a_plugin(python, tmp_path, options):
    add_plugin(tmp_path, PLUGIN)
    program = 'print(ours.get_encoding("chat").encode("The<a>", allowed_special="all"))'
    assert python(OUR_PATH + INSTALL + program, *options) == "[464, 50257]"


@pytest.mark.parametrize("source", ["", "ENCODING_CONSTRUCTORS = {'gpt2': dict}"])
def test_a_bad_plugin_is_named(python, tmp_path, source):
    add_plugin(tmp_path, source)
    program = "try: ours.list_encoding_names()\nexcept ValueError as error: print(error)"
    assert "tiktoken_ext.mine" in python(INSTALL + program)


def test_a_warm_load_imports_nothing_slow(python):
    program = "before = set(sys.modules)\n" + INSTALL
    program += "ours.get_encoding('cl100k_base').encode('a'); print(*sys.modules.keys() - before)"
    *_, imported = (
        python("import os, importlib\n" + OUR_PATH + program, "-S").split() for _ in range(2)
    )
    others = {
        name for name in imported if not name.startswith(("tokcli", "tiktoken", "importlib.m"))
    }
    assert others - set(sys.builtin_module_names) == {"__future__"}
    assert existing("tokcli.engine.spec").isdisjoint(imported)
