import json
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError
from decimal import Decimal
from pathlib import Path

import pytest

import tokcli
from tests import real
from tokcli.tools.common.results import ErrorWithResult

CONVERSATION = json.dumps([{"role": "user", "content": "Hello there"}])


def words(count):
    return " word" * count


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, capfd):
    """Runs beside `p`, with files of 10, 30 and 20 tokens, and checks that nothing is printed."""
    real.data("openai")
    (tmp_path / "p/deep").mkdir(parents=True)
    for name, size in {"a.txt": 10, "b.md": 30, "deep/c.txt": 20}.items():
        (tmp_path / "p" / name).write_text(words(size))
    (tmp_path / "c.jsonl").write_text(f"{CONVERSATION}\n" * 2)
    monkeypatch.chdir(tmp_path)
    yield
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("p", {}),
        ("p", {"by": "extension", "sort": True}),
        ("p", {"depth": 1, "price_in": 2.5, "price_out": 10, "output_tokens": 5}),
        ("p", {"by": "document", "lines": True, "top": 2, "context": 25}),
        ("p", {"max": 19, "max_total": 5, "max_cost": 0.001, "price_in": 1000}),
        ("p", {"model": "claude-sonnet-4-5", "price_in": 3, "context": 99, "top": 1}),
        ("p", {"baseline": "base.json", "max_growth": "5%", "by": "folder"}),
        ("c.jsonl", {"chat": True, "template": "chatml", "add_generation_prompt": True, "max": 5}),
    ],
)
def test_to_dict_is_the_commands_json(cli, path, options):
    tokcli.count(Path("p"), "r50k", save_baseline=Path("base.json"))
    Path("p/a.txt").write_text(words(15))
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
    ]
    ran = cli("count", path, "-t", "r50k", "--json", *flags)
    result = tokcli.count(Path(path), "r50k", **options)
    assert repr(result.to_dict()) == repr(json.loads(ran.data))
    assert ran.code == (0 if result.passed else 1)


def test_the_result_is_frozen_and_pickles():
    result = tokcli.count(iter(["a", words(3)]), "r50k", max=1, price_in=1)
    for value, name in ((result, "rows"), (result.rows[0], "tokens"), (result.violations[0], "x")):
        with pytest.raises(FrozenInstanceError):
            setattr(value, name, 1)
        with pytest.raises(FrozenInstanceError):
            delattr(value, name)
    result.to_dict()["files"].clear()
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert len(result.to_dict()["files"]) == 1
    assert repr(result) == "CountResult(total=4, documents=2, passed=False)"


def test_a_string_is_text_and_a_path_is_a_file(prices):
    assert tokcli.count("p/a.txt", "r50k").total == tokcli.load("r50k").count("p/a.txt")
    assert tokcli.count(Path("p/a.txt"), tokcli.load("r50k")).total == 10
    assert tokcli.count(words(4), model="gpt-4o").cost > 0


def test_paths_may_appear_while_an_iterable_is_read():
    def items():
        return iter([words(1), Path("p/deep"), words(2), Path("p/a.txt"), words(3)])

    result = tokcli.count(items(), "r50k", max=15, save_baseline="unsaved.json")
    assert [(row.name, row.tokens, row.documents) for row in result.files] == [
        ("<texts>", 6, 3),
        ("p/deep/c.txt", 20, 1),
        ("p/a.txt", 10, 1),
    ]
    assert [row.name for row in result.violations[0].rows] == ["p/deep/c.txt"]
    assert result.saved_baseline is None and not Path("unsaved.json").exists()
    saved = tokcli.count(items(), "r50k", save_baseline="p/deep/base.json").saved_baseline
    again = tokcli.count(items(), "r50k", baseline=saved, max_growth=0)
    assert again.passed and again.total == again.total_row.baseline == 36


def test_conversations_may_be_strings_and_paths():
    each = tokcli.count(CONVERSATION, "o200k", chat=True).total
    result = tokcli.count(iter([CONVERSATION] * 2 + [Path("c.jsonl")]), "o200k", chat=True)
    assert (result.total, result.documents) == (4 * each, 4) and result.estimate


def test_an_empty_iterable_is_empty_but_passes_no_limit():
    result = tokcli.count([], "r50k", price_in=1)
    assert (result.total, result.files, result.cost) == (0, (), 0)
    with pytest.raises(tokcli.TokcliError, match="no document"):
        tokcli.count([], "r50k", max=5)


def test_a_million_strings_are_counted_in_flat_memory():
    program = """if True:
        import resource, tokcli
        for number in 250_000, 1_000_000:
            texts = (f"This is the text with the number {n}." for n in range(number))
            result = tokcli.count(texts, "r50k", max=1, by="document", top=2, price_in=1, threads=1)
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        assert result.documents == result.violations[0].count == number and len(result.rows) == 2
    """
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    for_a_quarter, for_all = map(int, ran.stdout.split())
    assert for_all < 1.3 * for_a_quarter


def test_a_violation_is_part_of_the_result():
    result = tokcli.count(Path("p"), "r50k", max=19, price_in=Decimal(1000), max_cost=0.05)
    assert [(one.check, one.limit, one.unit, one.count) for one in result.violations] == [
        ("max", "max=19", "document", 2),
        ("max_cost", "max_cost=0.05", "total", 1),
    ]
    assert result.cost == Decimal("0.06") and not result.passed


def test_an_unreadable_file_raises_with_the_counts_of_the_others():
    Path("p/bad.txt").write_bytes(b"caf\xe9")
    with pytest.raises(ErrorWithResult, match=r'bad\.txt is not UTF-8(.|\n)*charset="') as caught:
        tokcli.count(Path("p"), "r50k")
    result = caught.value.result
    assert (result.total, len(result.errors), result.passed) == (60, 1, False)


def test_a_baseline_that_cannot_be_saved_raises_with_the_counts():
    with pytest.raises(ErrorWithResult, match="not saved") as caught:
        tokcli.count(Path("p"), "r50k", save_baseline="missing/base.json")
    assert caught.value.result.total == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max": -1}, "max must be at least 0"),
        ({"top": 0}, "top must be at least 1"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"by": "line"}, "by is one of"),
        ({"by": "file", "depth": 1}, 'depth goes with by="folder"'),
        ({"max_cost": 1}, "max_cost needs a price. Give price_in=USD"),
        ({"max_growth": 5}, "max_growth needs baseline=FILE"),
        ({"max_growth": 0.05, "baseline": "base.json"}, "max_growth is a share"),
        ({"baseline": "none.json"}, "Make it with save_baseline"),
        ({"baseline": "base.json", "lines": True}, "this run has lines=True"),
        ({"template": "chatml"}, "template needs chat=True"),
        ({"chat": True, "add_special": True}, "Drop add_special"),
        ({"model": "gtp"}, 'Nothing is known of model="gtp"'),
        ({"tokenizer": None}, "There is no tokenizer"),
    ],
)
def test_errors_name_keywords(options, message):
    tokcli.count("a", "r50k", save_baseline="base.json")
    with pytest.raises(tokcli.TokcliError, match=message) as caught:
        tokcli.count("a", **{"tokenizer": "r50k", **options})
    assert "--" not in str(caught.value)


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="'most'"):
        tokcli.count("a", "r50k", most=5)
