"""Every public name has a docstring, with an example that runs, and every flag a keyword."""

import doctest
import inspect
import subprocess
import sys
import typing

import pytest

import tokcli
from tests import real
from tests.docs.pages import fresh_checkout, run
from tests.promises.interface import adapter_names, unpacked_keywords
from tokcli.cli.app import COMMANDS
from tokcli.cli.commands import load_command


def public_objects():
    for name in tokcli.__all__:
        if name != "__version__":
            yield pytest.param(getattr(tokcli, name), id=name)
    for name, member in inspect.getmembers(tokcli.Tokenizer):
        if not name.startswith("_"):
            yield pytest.param(member, id=f"Tokenizer.{name}")


@pytest.mark.parametrize("thing", list(public_objects()))
def test_its_example_prints_what_is_shown(thing, tmp_path, monkeypatch):
    test = doctest.DocTestParser().get_doctest(thing.__doc__ or "", {}, "example", None, 0)
    assert any(example.want for example in test.examples)
    check_examples(test, tmp_path, monkeypatch)


def check_examples(test, tmp_path, monkeypatch):
    for name in real.HUB:
        if f'"{name}"' in test.docstring:
            real.model_folder(name)
    monkeypatch.chdir(fresh_checkout(tmp_path))
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    runner.run(test, out=report.append)
    assert not report, "".join(report)


@pytest.mark.parametrize("package", sorted({name.rpartition(".")[0] for name in adapter_names()}))
def test_the_examples_of_an_adapter_print_what_is_shown(package, tmp_path, openai_names):
    """In another process, since an adapter may change what an import gives."""
    things = [thing for name, thing in adapter_names().items() if name.startswith(f"{package}.")]
    for thing in things:
        assert ">>>" in thing.__doc__ or not inspect.isfunction(thing), thing
        for name, member in vars(thing).items():
            assert name[0] == "_" or not inspect.isfunction(member) or member.__doc__, name
    real.model_folder("gpt2")
    exported = f">>> from {package} import *\n"
    (tmp_path / "examples").write_text("\n\n".join([exported, *map(inspect.getdoc, things)]))
    code, printed = run("python -m doctest -o ELLIPSIS examples", tmp_path)
    assert code == 0, printed


# These flags choose only how a report is shown, or are what the function's first arguments are.
NO_KEYWORD = {"json", "color", "quiet", "html", "format", "output", "text", "tokenizer"}


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"train", "encode", "decode", "play"}))
def test_each_flag_is_a_keyword_of_the_same_name(name):
    function, keywords = getattr(tokcli, name), set()
    for parameter in inspect.signature(function).parameters.values():
        is_group = parameter.kind is parameter.VAR_KEYWORD
        keywords.update(unpacked_keywords(function, parameter) if is_group else [parameter.name])
    flags = {
        parameter.flag.names[0].partition("/")[0][2:].replace("-", "_")
        for parameter in load_command(name).parameters.values()
        if parameter.flag.names
    }
    assert len(flags) > 5
    assert flags - NO_KEYWORD - {keyword.rstrip("_") for keyword in keywords} == set()


@pytest.mark.parametrize("name", [name for name in tokcli.__all__ if name[0].islower()])
def test_the_annotations_of_a_function_resolve(name):
    function = getattr(tokcli, name)
    assert set(typing.get_type_hints(function)) == {
        *inspect.signature(function).parameters,
        "return",
    }


def test_importing_the_package_loads_nothing_else():
    program = "import sys, tokcli; print(*(m for m in sys.modules if m.startswith('tokcli')))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "tokcli\n"
