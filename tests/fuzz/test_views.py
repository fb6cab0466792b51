"""Whatever tokenizer loads, each view of it gives a result or an error, and stays on the screen."""

import contextlib
import json
import os
import random
from pathlib import Path

import pytest
import regex

from tests.oracles import libraries, pipelines
from tokcli import load
from tokcli.engine.conversion.dialects import to_dialect
from tokcli.engine.errors import TokcliError
from tokcli.engine.spec import Pattern
from tokcli.render.common.tokens import cells

TIMES = int(os.environ.get("TOKCLI_TEST_FUZZ", "1"))
LEARNING = ("--corpus", "corpus", "--new", 9, "--script", "any")
VIEWS = ("--words", "--bytes", "--explain", "--summary", "--add-special", "--allow-special")


@pytest.mark.parametrize("seed", range(3 * TIMES))
def test_random_pipelines(show, seed):
    draw = random.Random(seed)
    for name in ("a.json", "b.json"):
        Path(name).write_text(json.dumps(pipelines.document(draw)))
    Path("text").write_bytes((text := pipelines.text(draw, 30)).encode())
    Path("corpus").write_bytes(pipelines.text(draw, 400).encode())
    for command in (
        ("info", "a.json"),
        ("info", "a.json", "--list", draw.choice(["vocab", "merges"]), "--json"),
        ("inspect", "-t", "a.json", "text", *VIEWS, "--html", "page.html"),
        ("inspect", "-t", "a.json", "text", *VIEWS, "--json"),
        ("inspect", "-t", "a.json", "corpus", "--lines", "--start", 3, "--rows", 9),
        ("compare", "-t", "a.json", "-t", "b.json", "text", "--shared", "--same", "--html", "p"),
        ("convert", "-t", "a.json", "-o", draw.choice(["x.model", "x.tiktoken"]), "--lossy"),
        ("extend", "-t", "a.json", *LEARNING, "--add", "zebra", "-o", "x.json"),
    ):
        with contextlib.suppress(TokcliError):
            printed = show(*command, columns=60)
            if "--json" in command:
                assert json.loads(printed)
            else:
                assert max(map(cells, printed.split("\n"))) <= 60, printed
    if Path("x.json").exists():
        old, new = load("a.json").vocabulary, load("x.json")
        assert all(old.piece(id) == new.vocabulary.piece(id) for id in old)
        stock = libraries.hugging_face("x.json")
        assert stock.encode(text) == new.encode(text, allow_special=True)


def test_a_respelt_pattern_matches_what_it_did():
    """`regex` reads `{1,2}+`, `^` and `$` as tiktoken does, in a text without a last line end."""
    parts = [
        *"ab()[]|^$+*?.-",
        "{1,2}",
        "{2}+",
        "{1,2}+",
        "(?:",
        "[^",
        r"\]",
        r"\$",
        r"\p{L}",
        r"\x61",
    ]
    for draw in map(random.Random, range(2000 * TIMES)):
        pattern = "".join(draw.choices(parts, k=draw.randint(1, 7)))
        respelt = to_dialect(Pattern(pattern, "tiktoken"), "tokenizers")
        try:
            before = regex.compile(pattern, regex.V1)
        except regex.error:
            continue
        after = regex.compile(respelt.replace(r"\z", r"\Z"), regex.V1 | regex.MULTILINE)
        text = "aab$\n]^b\nbaaa"
        assert [m.span() for m in after.finditer(text)] == [
            m.span() for m in before.finditer(text)
        ], pattern
