"""Below `render/`, the code knows no flags: a message names an `Option` instead."""

import ast
import re
import sys
from pathlib import Path

import pytest

import tokcli
from tokcli.engine.errors import install_command

PACKAGE = Path(tokcli.__file__).parent
FLAG = re.compile(r"(?<![\w-])(--[a-z][a-z-]+|-[to](?![\w-]))")
# Stored files and JSON reports of the first release spell some flags, and must go on doing so.
STORED = "# a stored spelling"


def modules(*folders):
    paths = sorted(path for folder in folders for path in (PACKAGE / folder).rglob("*.py"))
    assert paths
    return [(path.relative_to(PACKAGE), path.read_text(encoding="utf-8")) for path in paths]


def flags_in(source):
    """Programs other than tokcli, such as `ray start --head`, are quoted in backticks."""
    for number, line in enumerate(source.splitlines(), 1):
        if STORED not in line and FLAG.search(re.sub(r"`(ray|git|hf|pip|python) [^`]*`", "", line)):
            yield number


def unsafe_templates_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in (
            "Message",
            "OptionError",
        ):
            template, *values = node.args
            is_starred = any(isinstance(value, ast.Starred) for value in values)
            is_literal = isinstance(template, ast.Constant)
            if not (is_literal and (is_starred or template.value.count("{}") == len(values))):
                yield node.lineno


def test_no_flag_is_named_below_render():
    found = [f"{path}:{n}" for path, source in modules("engine", "tools") for n in flags_in(source)]
    assert found == []


def test_each_template_is_a_literal_with_a_place_for_each_value():
    found = [
        f"{path}:{number}"
        for path, source in modules("")
        if path != Path("engine/errors.py")
        for number in unsafe_templates_in(source)
    ]
    assert found == []


@pytest.mark.parametrize(
    ("check", "source"),
    [
        (flags_in, 'raise TokcliError("Add --skip-bad.")'),
        (flags_in, '"""Give -t."""'),
        (unsafe_templates_in, 'Message(f"{path}: {{}}", error)'),
        (unsafe_templates_in, 'OptionError("{} needs {}.", option)'),
    ],
)
def test_the_checks_can_fail(check, source):
    assert list(check(source)) == [1]


def test_the_advice_for_an_extra_names_this_python(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my project/.venv/bin/python")
    assert install_command("code") == "'/my project/.venv/bin/python' -m pip install 'tokcli[code]'"
    assert [path for path, source in modules("") if "tokcli[" in source] == [
        Path("engine/errors.py")
    ]
