import inspect
import subprocess
import sys
from importlib import import_module

import pytest

from tests import real
from tokcli.cli import app, quick

# Each of these costs a large part of Python's own start, or several times it.
SLOW = {"collections", "dataclasses", "enum", "json", "numpy", "pathlib", "re", "rich", "threading"}
SLOW |= {"tokcli.engine.spec", "tomllib", "tqdm", "typer", "typing"}
CHOICES = {"vocab": "300", "algo": "word", "split": "gpt2", "alphabet": "chars"}


def plain_forms():
    for name, (flags, formats) in quick.ROUTES.items():
        yield [name]
        yield [name, "a", "-", "--json", "b"]
        yield from ([name, "--format", format] for format in formats)
        for flag, (_, parameter, takes_value) in flags.items():
            value = {"format": formats[1], "threads": "3", **CHOICES}.get(parameter, "-value")
            yield [name, flag, *[value] * takes_value]


def described(value):
    hidden = ("observer", "format_given")
    if not hasattr(value, "__dict__"):
        return value
    return {name: described(item) for name, item in vars(value).items() if name not in hidden}


@pytest.mark.parametrize("arguments", list(plain_forms()), ids=" ".join)
def test_both_routes_start_the_same_job(monkeypatch, arguments):
    name, calls = arguments[0], []
    module = import_module(f"tokcli.cli.jobs.{name}")
    signature = inspect.signature(getattr(module, name))

    def record(*values, **keywords):
        bound = signature.bind(*values, **keywords)
        bound.apply_defaults()
        calls.append({name: described(value) for name, value in bound.arguments.items()})

    monkeypatch.setattr(module, name, record)
    quick.recognise(arguments)()
    assert app.run(arguments) == 0
    assert len(calls) == 2 and calls[0] == calls[1]


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--help",
        "train --vocab many",
        "encode -h",
        "encode -t",
        "encode -f xml",
        "encode --threads 0",
        "encode -t a -t b",
        "encode -- -t",
        "encode --json -f ids",
    ],
)
def test_anything_else_is_left_to_typer(arguments):
    assert quick.recognise(arguments.split()) is None


@pytest.mark.parametrize("by_name", [False, True])
@pytest.mark.parametrize(
    ("name", "given", "printed"),
    [("encode", "The", "464\n"), ("decode", "464", "The"), ("count", "The", "1\n")],
)
def test_what_a_warm_start_imports(tmp_path, by_name, name, given, printed):
    path = real.tokenizer_file("r50k_base")
    program = (
        "import sys; before = set(sys.modules); from tokcli.__main__ import main; main();"
        "print(*set(sys.modules) - before, file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, name, "-t", "r50k_base" if by_name else path]
    for _ in "cold", "warm":
        result = subprocess.run(command, input=given, capture_output=True, text=True, cwd=tmp_path)
        assert result.stdout == printed, result.stderr
    assert SLOW & set(result.stderr.split()) == set()
