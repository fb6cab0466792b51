"""Every public name has a docstring, with an example that runs."""

import doctest
import inspect

import pytest

import tokcli
from tests import real
from tests.docs.pages import fresh_checkout


def public_objects():
    for name in tokcli.__all__:
        if name != "__version__":
            yield pytest.param(getattr(tokcli, name), id=name)
    for name, member in inspect.getmembers(tokcli.Tokenizer):
        if not name.startswith("_"):
            yield pytest.param(member, id=f"Tokenizer.{name}")


@pytest.mark.parametrize("thing", public_objects())
def test_its_example_prints_what_is_shown(thing, tmp_path, monkeypatch):
    test = doctest.DocTestParser().get_doctest(thing.__doc__ or "", {}, "example", None, 0)
    assert any(example.want for example in test.examples)
    for name in real.HUB:
        if f'"{name}"' in thing.__doc__:
            real.model_folder(name)
    monkeypatch.chdir(fresh_checkout(tmp_path))
    report = []
    doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test, out=report.append)
    assert not report, "".join(report)
