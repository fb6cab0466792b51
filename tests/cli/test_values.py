"""The values of flags. `count` takes the quick route, and `chunk` goes through Typer."""

import pytest

from tokcli.cli.app import COMMANDS
from tokcli.cli.commands import load_command

ROUTES = pytest.mark.parametrize("command", ["count", "chunk"])


@pytest.mark.parametrize("name", COMMANDS)
def test_every_count_takes_a_size(name):
    for parameter in load_command(name).parameters.values():
        if parameter.type is int and parameter.flag.metavar != "ID":
            assert parameter.read("0.002k") == 2, parameter.name


def test_the_sizes_of_train(cli, tmp_path):
    (tmp_path / "a.txt").write_text("low lower lowest newest widest " * 9)
    report = cli("train", "a.txt", "--vocab-size", "0.262k", "--sweep", "0.26k,261", "--json").json
    assert report["vocab_size"] == 262


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("count --max many", "--max takes a whole number such as 8, 500 or 32k, not 'many'."),
        ("chunk --max 1.5", "--max takes a whole number such as 8, 500 or 32k, not '1.5'."),
        ("chunk --max 0", "--max must be at least 1, not 0."),
        ("count --max-cost $5", "--max-cost takes a number such as 0.5, not '$5'."),
        ("inspect --nbest 1M", "--nbest must be from 1 to "),
        ("info --id 464,206", "--id takes one ID, such as 464, not '464,206'."),
        ("compare --algo bpe --vocab 300,500", "--vocab takes one size, not '300,500'."),
        ("train --sweep 4,000", "--sweep takes sizes with commas"),
        ("train --algo sentencepiece", "--split sentencepiece"),
    ],
)
def test_a_bad_value_gets_a_plain_sentence(cli, arguments, message):
    assert message in cli(*arguments.split()).error()


@ROUTES
def test_the_last_value_wins_with_a_warning(cli, command):
    start = command, "-t", "builtin", "--text", "one two three", "-q"
    result = cli(*start, "--max", "1", "--max=4k")
    assert result.out == cli(*start, "--max", "4000").out
    assert result.err == "warning: --max takes one value, so the last is used: '4k', not '1'.\n"


@ROUTES
def test_equal_values_get_no_warning(cli, command):
    result = cli(command, "-t", "builtin", "-t", "builtin", "--max", "4000", "--max=4k", input="a")
    assert result.out and "warning" not in result.err
