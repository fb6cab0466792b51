import importlib.util
import subprocess
import sys

import pytest

from tests import real
from tokcli.cli import app, quick
from tokcli.cli.commands import load_command

# Each of these costs a large part of Python's own start, or several times it.
SLOW = {"collections", "dataclasses", "enum", "json", "numpy", "pathlib", "re", "rich", "threading"}
SLOW |= {"tokcli.engine.spec", "tomllib", "tqdm", "typer", "typing"}
JSON = {"json", "re", "enum", "collections"}  # the first imports the others
DECIMAL = {"decimal", "collections"}
NOT_FOR_COUNT = SLOW | {"csv", "datetime", "decimal", "genai_prices", "pydantic", "xxhash"}
NOT_FOR_COUNT |= {"tokcli.tools.chat"}
VALUES = {int: ["3", "007", "+4.0"], float: ["0.25", "2", "-1."], str: ["-value", "a=b", ""]}


def forms_of(parameter):
    """Each way to give one flag."""
    for spelling in parameter.flag.names:
        if parameter.type is bool:
            yield from ([switch] for switch in spelling.split("/"))
            continue
        for value in parameter.choices or VALUES[parameter.type]:
            yield [spelling, value]
            if spelling.startswith("--"):
                yield [f"{spelling}={value}"]
            elif value:
                yield [spelling + value]
            yield [spelling, value, spelling, (parameter.choices or ["5"])[0]]


@pytest.mark.parametrize("name", quick.COMMANDS)
def test_both_routes_parse_every_flag_alike(monkeypatch, name):
    command, calls = load_command(name), []
    monkeypatch.setattr(command, "run", lambda given: calls.append(command.values(given)))
    forms = [[], ["a", "-", "--json", "b"], ["a", "--", "-t", "--"]]
    forms += (form for parameter in command.parameters.values() for form in forms_of(parameter))
    typer_command = app.typer_command(name)
    for form in forms:
        assert quick.run([name, *form]), form
        typer_command.main(list(form), standalone_mode=False)
        by_quick_route, by_typer = calls[-2:]
        assert repr(by_quick_route) == repr(by_typer), form


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "--help",
        "encode -h",
        "encode -t",
        "encode --lines=yes",
        "encode -qt gpt2",
        "inspect text",
    ],
)
def test_anything_else_is_left_to_typer(arguments):
    assert not quick.run(arguments.split())


@pytest.mark.parametrize("module", sorted(NOT_FOR_COUNT))
def test_each_slow_module_exists(module):
    assert importlib.util.find_spec(module)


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


@pytest.mark.parametrize(
    ("flags", "needed"),
    [
        ("", set()),
        ("--max 1 --max-total 1", set()),
        ("--context 9 --output-tokens 2", set()),
        ("--by document --lines --top 1", set()),
        ("--by extension --sort --color always", set()),
        ("--depth 1 --add-special --allow-special --threads 2 -q", set()),
        ("--format github --max 1", set()),
        ("--format markdown --max 1", set()),
        ("--price-in 1 --price-out 2 --max-cost 0.5", DECIMAL),
        ("--json", JSON),
        ("--save-baseline new.json", JSON),
        ("--baseline base.json --max-growth 5%", JSON),
    ],
)
def test_count_imports_only_what_its_flags_need(cli, tmp_path, openai_names, flags, needed):
    (tmp_path / "a.txt").write_text("The fox")
    counting = ["count", "-t", "r50k_base", "a.txt"]
    assert cli(*counting, "--save-baseline", "base.json").out  # which also warms the cache
    program = (
        "import sys; before = set(sys.modules); from tokcli.__main__ import main; code = main();"
        "print(code, *set(sys.modules) - before, file=sys.stderr)"
    )
    command = [sys.executable, "-c", program, *counting, *flags.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    code, *imported = result.stderr.splitlines()[-1].split()
    assert code in ("0", "1"), result.stderr
    assert (NOT_FOR_COUNT - needed) & set(imported) == set()
