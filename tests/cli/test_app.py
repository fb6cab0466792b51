import re
from itertools import groupby

import pytest

import tokcli
from tokcli.cli.app import COMMANDS, typer_command
from tokcli.cli.commands import load_command
from tokcli.cli.help_order import COMMON, SHARED_PANELS, listed_flags


def test_version(cli):
    assert cli("--version").out == f"tokcli {tokcli.__version__}\n"


def test_help_lists_every_command(cli):
    page = cli().out
    assert re.findall(r"^│ ([a-z]+) ", page, re.MULTILINE)[: len(COMMANDS)] == list(COMMANDS)
    assert page == cli("--help").out and "\x1b" not in page


@pytest.mark.parametrize("command", [[], ["count"]])
def test_help_is_also_a_word(cli, command):
    assert cli("help", *command).out == cli(*command, "--help").out


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_examples_and_every_flag(cli, name):
    page = cli(name, "-h").out
    assert f"$ tokcli {name} " in page or f"| tokcli {name}" in page
    assert max(map(len, page.splitlines())) <= 80
    flags = [p for p in typer_command(name).params if p.opts[0].startswith("-") and not p.hidden]
    assert all(flag.help and flag.opts[0] in page for flag in flags)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_common_flags_come_first_and_shared_panels_keep_one_order(name):
    command = load_command(name)
    flags = [flag for flag in listed_flags(command).values() if flag.names]
    assert [flag.names[0] for flag in flags if flag.panel == COMMON] == command.common
    assert ("--vocab" if name == "train" else "--tokenizer") in command.common
    assert {flag.names[0] for flag in command.reworded} <= {flag.names[0] for flag in flags}
    panels = [panel for panel, _ in groupby(flag.panel for flag in flags)]
    shared = [panel for panel in SHARED_PANELS if panel in panels]
    assert panels[0] == COMMON and panels[-len(shared) :] == shared


def test_the_format_of_decode_is_that_of_its_input(cli):
    page = cli("decode", "--help").out
    panel = page[page.index("─ Input ") : page.index("─ Output ")]
    assert "--json " in panel and "--format " in panel


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["encod"], "Did you mean 'encode'"),
        (["tokenize", "Hi"], "Did you mean `tokcli encode`?"),
        (["detokenize"], "Did you mean `tokcli decode`?"),
        (["version"], "Did you mean `tokcli --version`?"),
        (["help", "encod"], "Did you mean 'encode'"),
        (["encode", "--formt", "x"], "--format"),
        (["encode", "--format", "xml"], "See tokcli encode --help"),
        (["encode", "--threads", "0"], "--threads"),
        (["encode", "-t"], "requires an argument"),
        (["encode", "--json", "--format", "u16"], "disagree"),
        (["decode", "--line"], "No such option: --line"),
    ],
)
def test_a_mistake_gets_two_lines(cli, arguments, message):
    assert message in cli(*arguments).error()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("en", "encode"), ("encode --off", "--offsets"), ("encode -f to", "tokens")],
)
def test_completion(cli, typed, offered):
    words = {"COMP_WORDS": f"tokcli {typed}", "COMP_CWORD": str(len(typed.split()))}
    assert offered in cli(env={"_TOKCLI_COMPLETE": "complete_bash", **words}).out.split()
