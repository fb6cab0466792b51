"""Any flags in any order give a result or an error, and the two parsers read them alike."""

import contextlib
import json
import os
import random
from pathlib import Path

import pytest

from tests.oracles import pipelines
from tokcli.cli import app, quick
from tokcli.cli.commands import load_command
from tokcli.engine.errors import TokcliError
from tokcli.render.common.tokens import cells

TIMES = int(os.environ.get("TOKCLI_TEST_FUZZ", "1"))
NUMBERS = ["0", "1", "2", "7", "300", "4k", "-1", "1.5", "1e30", "nan", "inf", "300,500", "²", ""]
TEXTS = {
    "--algo": ["bpe", "char,word", "all", ",", "shortest"],
    "--model": ["gpt-4o", "claude-sonnet-4-5", ""],
    "--relative-to": ["a", "b.txt", "in/a.txt", ""],
    "--html": ["page.html"],
    "--tokenizer": ["builtin", "random.json"],
}
OTHER_TEXTS = ["", "text", "a", "*.txt", "\n", "utf-16", "gpt2"]
INPUTS = [
    "in",
    "in/a.txt",
    "in/b.txt",
    "in/empty.txt",
    "records.jsonl",
    "a text",
    " ",
    "🦜\u202e\n",
]


def drawn_flags(draw, name, count):
    parameters = [one for one in load_command(name).parameters.values() if one.flag.names]
    for one in draw.sample(parameters, count):
        if one.type is bool:
            yield draw.choice(one.flag.names[0].split("/"))
        elif one.name not in ("--output", "--color", "--threads"):
            others = TEXTS.get(one.name, OTHER_TEXTS) if one.type is str else NUMBERS
            yield from (draw.choice(one.flag.names), draw.choice(one.choices or others))


@pytest.mark.parametrize("seed", range(2 * TIMES))
@pytest.mark.parametrize("name", ["inspect", "compare"])
def test_any_flags_of_a_view(show, name, seed):
    draw = random.Random(seed)
    Path("in").mkdir()
    for file, words in ("a", 400), ("b", 20), ("empty", 0):
        Path(f"in/{file}.txt").write_bytes(pipelines.text(draw, words).encode() if words else b"")
    Path("records.jsonl").write_text('{"text": "one two"}\n{"text": ""}\n')
    Path("random.json").write_text(json.dumps(pipelines.document(draw)))
    for _ in range(25):
        flags = list(drawn_flags(draw, name, draw.randint(1, 4)))
        inputs = draw.sample(INPUTS, draw.randint(1, 2))
        arguments = [name, "--offline", "-t", draw.choice(TEXTS["--tokenizer"]), *inputs, *flags]
        print(arguments)
        with contextlib.suppress(TokcliError):
            printed = show(*arguments, columns=60)
            if "--json" in flags or ("json" in flags and "--input-format" not in flags):
                json.loads(printed, parse_constant=pytest.fail)
            elif not {"--format", "-f"} & set(flags):
                assert max(map(cells, printed.split("\n"))) <= 60, printed


@pytest.mark.parametrize("name", quick.COMMANDS)
def test_the_quick_route_sorts_arguments_as_typer_does(name):
    command, typer = load_command(name), app.typer_command(name)
    loose = ["--", "-", "a", "-5", "-qt", "-tgpt2", "--text=", "--text=-x", "--json=1", "-t=x"]
    compared = 0
    for draw in map(random.Random, range(100 * TIMES)):
        words = [*drawn_flags(draw, name, draw.randint(0, 4))]
        for word in draw.choices(loose, k=draw.randint(0, 2)):
            words.insert(draw.randint(0, len(words)), word)
        with contextlib.suppress(quick._Unsure):
            given = quick._parse(command, iter(words))
            collected = app.given_texts(typer.make_context(name, list(words)).params)
            for key, parameter in command.parameters.items():
                default = parameter.default if parameter.type is bool else []
                theirs = collected.get(key, default)
                assert given.get(key, default) == (list(theirs) if default == [] else theirs), words
            compared += 1
    assert compared > 30
