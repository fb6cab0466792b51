"""The budgets in a project's settings."""

import json
import os
from pathlib import Path

import pytest

import tokcli
from tokcli.cli import app
from tokcli.engine.errors import CheckFailed

SETTINGS = """
tokenizer = "r50k"

[[budget]]
glob = "prompts/**/*.md"
max = 25
max_total = "1k"

[[budget]]
name = "rows"
glob = ["data/*.jsonl", "!skip.jsonl"]
field = "text"
tokenizer = "o200k"
price_in = 1000
max_cost = 0.01
"""


@pytest.fixture(autouse=True)
def files(project):
    rows = '{"text": " word word"}\n' * 3
    project({"prompts/a.md": 10, "prompts/deep/b.md": 30, "prompts/c.txt": 99, "README.md": 99})
    project({"data/a.jsonl": rows, "data/skip.jsonl": "{", "tokcli.toml": SETTINGS})


def budget(project, lines):
    project({"tokcli.toml": f'tokenizer = "r50k"\n[[budget]]\n{lines}\n'})


@pytest.mark.parametrize("folder", [".", "prompts/deep", "data"])
def test_the_report_is_the_same_from_any_folder(project, folder, heard):
    project({"data/tokcli.toml": 'tokenizer = "cl100k"'})
    os.chdir(folder)
    result = tokcli.count(budgets=True, observer=heard)
    prompts, rows = result.budgets
    assert [(row.name, row.tokens) for row in result.files] == [
        ("prompts/a.md", 10),
        ("prompts/deep/b.md", 30),
        ("data/a.jsonl", 6),
    ]
    assert (result.passed, prompts.passed, rows.passed) == (False, False, True)
    assert [(one.limit, one.rows[0].name) for one in result.violations] == [
        ("max = 25", "prompts/deep/b.md")
    ]
    assert (rows.name, rows.tokenizer.name, float(rows.cost)) == ("rows", "o200k", 0.006)
    assert prompts.tokenizer.name == "r50k" and heard.notices == heard.warnings == []


def test_the_settings_may_be_named_and_be_in_pyproject(project):
    os.remove("tokcli.toml")
    table = '[tool.tokcli]\ntokenizer = "r50k"\n[[tool.tokcli.budget]]\nglob = "*.md"\nmax = 99'
    project({"pyproject.toml": table})
    os.chdir("..")
    assert tokcli.count(budgets="repo/pyproject.toml").total == 139
    assert tokcli.count(budgets=Path("repo/data")).passed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "There is no budget"),
        ("budget = []", "double brackets"),
        ('[budget]\nglob = "*"\nmax = 1', "double brackets"),
        ('[[budgets]]\nglob = "*"\nmax = 1', "'budgets' is no setting"),
        ('[tool.tokcli]\n[[budget]]\nglob = "*"\nmax = 1', r"write \[\[tool.tokcli.budget"),
        ('[[budget]]\nglob = "*"\nmax = 1\nmax-total = 1', "budget 1: .* Did you mean max_total"),
        ('[[budget]]\nglob = "*"', "sets no limit"),
        ("[[budget]]\nmax = 1", "has no glob"),
        ('[[budget]]\nglob = ["!a"]\nmax = 1', "chooses no file"),
        ("[[budget]]\nglob = [1]\nmax = 1", "glob must be"),
        ('[[budget]]\nglob = "*"\nmax = true', "max must be a whole number"),
        ('[[budget]]\nglob = "*"\nmax = "many"', "max takes a whole number"),
        ('[[budget]]\nglob = "*.md"\nmax = 1', "no tokenizer"),
        ('[[budget]]\nglob = "*.md"\nmax_cost = 1\ntokenizer = "r50k"', "price_in = USD"),
        ('[[budget]]\nglob = ["*.md", "promts/*"]\nmax = 1', r"No file .* matches promts/\*"),
    ],
)
def test_settings_that_check_nothing_never_pass(project, text, message):
    project({"tokcli.toml": text})
    with pytest.raises(tokcli.TokcliError, match=message):
        tokcli.count(budgets=True)


def test_two_files_of_budgets_are_refused(project):
    project({"pyproject.toml": '[[tool.tokcli.budget]]\nglob = "*"\nmax = 1'})
    with pytest.raises(tokcli.TokcliError, match="both have budgets"):
        tokcli.count(budgets=True)


@pytest.mark.parametrize("options", [{"max": 5}, {"lines": True}, {"source": "text"}])
def test_an_option_that_would_be_ignored_is_refused(options):
    with pytest.raises(tokcli.TokcliError, match="budgets=True takes its"):
        tokcli.count(budgets=True, **options)


def test_a_broken_budget_does_not_stop_the_others(project):
    project({"tokcli.toml": SETTINGS.replace("prompts/**", "gone/**")})
    with pytest.raises(tokcli.ErrorWithResult, match="gone") as caught:
        tokcli.count(budgets=True)
    assert [one.passed for one in caught.value.result.budgets] == [False, True]


def test_only_skipped_files_that_match_are_mentioned(project, heard):
    project({".gitignore": "made/\nlocal.md", ".github/p.md": 7, "made/x.txt": 1})
    project({"prompts/local.md": 500, "prompts/made/y.md": 500})
    budget(project, 'glob = ".github/*.md"\nmax = 7')
    assert tokcli.count(budgets=True, observer=heard).total == 7 and heard.notices == []
    budget(project, 'glob = "prompts/**/*.md"\nmax = 30')
    assert tokcli.count(budgets=True, observer=heard).total == 40
    assert heard.notices == ["prompts/**/*.md: Skipped 2 git-ignored (see no_ignore = true)."]


def test_the_paths_of_a_budget_start_at_the_settings(project):
    tokcli.count(Path("prompts"), "r50k", save_baseline="tokens.json")
    project({"prompts/a.md": 12, "t.jinja": "{{ messages[0].content }}"})
    project({"chats/a.json": json.dumps([{"role": "user", "content": " word" * 4}])})
    chats = '[[budget]]\nglob = "chats"\nchat = true\ntemplate = "t.jinja"\nmax = 4'
    budget(project, f'glob = "prompts"\nbaseline = "tokens.json"\nmax_growth = "5%"\n{chats}')
    os.chdir("data")
    grown, chat = tokcli.count(budgets=True).budgets
    assert [row.name for one in grown.violations for row in one.rows] == ["prompts/a.md"]
    assert chat.total == 4 and chat.passed


def report(format):
    with pytest.raises(CheckFailed, match=r"md: 1 document is over max = 25: prompts/deep/b\.md"):
        app.run(["count", "--budgets", "-f", format, "-o", "report"])
    return Path("report").read_text()


def test_each_format():
    os.chdir("prompts")
    assert [line.split() for line in report("table").splitlines()[1:4]] == [
        ["over", "max", "30", "25", "120.0%", "2", "prompts/**/*.md"],
        ["ok", "max_total", "40", "1,000", "4.0%", "2", "prompts/**/*.md"],
        ["ok", "max_cost", "$0.006", "$0.01", "60.0%", "1", "rows"],
    ]
    assert "| `prompts/**/*.md` | ❌ over | `max` | 30 | 25 |" in report("markdown")
    assert report("github").startswith("::error file=prompts/deep/b.md,")
    whole = json.loads(report("json"))
    assert whole == tokcli.count(budgets=True).to_dict() and whole["passed"] is False
    assert list(map(json.loads, report("jsonl").splitlines())) == whole["budgets"]
    assert whole["budgets"][0]["limits"] == {"max": 25, "max_total": 1000}


@pytest.mark.parametrize("setting", ['baseline = "folder"', 'chat = true\ntemplate = "folder"'])
def test_a_file_that_cannot_be_read_stops_only_its_own_budget(project, setting):
    table = '[[budget]]\nglob = "a.txt"\nmax = 9\n'
    settings = f'tokenizer = "r50k"\n{table}{setting}\n{table}'
    project({"a.txt": 3, "folder/b": 1, "tokcli.toml": settings})
    with pytest.raises(tokcli.TokcliError, match="folder: Is a directory") as caught:
        tokcli.count(budgets=True)
    assert [one.total for one in caught.value.result.budgets] == [0, 3]
