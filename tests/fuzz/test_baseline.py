"""A damaged baseline gives a report or a `TokcliError`."""

import json
from contextlib import suppress

import pytest

from tests.mutations import damaged_bytes, damaged_json
from tokcli.engine.errors import TokcliError
from tokcli.engine.tokenizer import load
from tokcli.render.count.reports import markdown
from tokcli.tools.count.api import count


@pytest.fixture
def counting(tmp_path):
    """Counts two files against `base.json`, which it has saved."""
    tokenizer, path = load("builtin"), tmp_path / "base.json"
    files = [tmp_path / name for name in ("a.txt", "caf\udce9.txt")]
    for file in files:
        file.write_text("One line.\nAnother.")
    options = {"lines": True, "add_special": True}
    count(files, tokenizer, save_baseline=path, **options)
    return path, lambda: count(files, tokenizer, baseline=path, max_growth="5%", **options)


def test_baselines(counting):
    path, run = counting
    assert all(row.baseline == row.tokens > 0 for row in run().files)

    saved = path.read_bytes()
    nested = json.loads(saved)
    nested["flags"]["--set"] = {"a": 1}
    shapes = [*damaged_json(json.loads(saved), 200), *damaged_json(nested, 200)]
    for data in (*(json.dumps(one).encode() for one in shapes), *damaged_bytes(saved, 200)):
        path.write_bytes(data)
        with suppress(TokcliError):
            assert markdown(run())


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"fingerprint": ...}, " at fingerprint: Field required"),
        ({"tokenizer": 5}, " at tokenizer: Input should be a valid string"),
        ({"flags": []}, " at flags: Input should be a valid dictionary"),
        ({"files": {"a.txt": None}}, " at files.a.txt: Input should be a valid integer"),
        ({"files": {"a.txt": -1}}, ": a count of tokens is out of range"),
        ({"version": "1"}, ": its version is no whole number from 1"),
    ],
)
def test_the_error_says_what_is_damaged(counting, change, reason):
    path, run = counting
    fields = json.loads(path.read_text()) | change
    path.write_text(json.dumps({key: value for key, value in fields.items() if value is not ...}))
    with pytest.raises(TokcliError) as caught:
        run()
    assert str(caught.value) == f"{path} is damaged{reason}."
