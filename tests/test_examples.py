"""The examples in the docstrings of internal code. test_public_names.py runs the others."""

import doctest
import importlib
from pathlib import Path

import pytest

import tokcli
from tests.test_public_names import check_examples, public_objects

PACKAGE = Path(tokcli.__file__).parent
MODULES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text("utf-8") and not path.is_relative_to(PACKAGE / "compat")
)
PUBLIC = {case.values[0].__doc__ for case in public_objects()}
EXAMPLES = [
    pytest.param(test, id=test.name)
    for module in MODULES
    for test in doctest.DocTestFinder().find(importlib.import_module(module))
    if test.examples and test.docstring not in PUBLIC
]


@pytest.mark.parametrize("test", EXAMPLES)
def test_an_example_prints_what_is_shown(test, tmp_path, monkeypatch):
    check_examples(test, tmp_path, monkeypatch)
