"""A damaged settings file names a tokenizer, or is an error that names the file."""

import pytest

from tests.mutations import damaged_bytes
from tokcli import TokcliError
from tokcli.cli.config import default_tokenizer, overriding_setting
from tokcli.engine.observer import SILENT

SETTINGS = b'tokenizer = "a\\u0001/\\u00e9.json"  # ours\nexpect = "tk1:00"\n'
SAMPLES = {"tokcli.toml": SETTINGS, "pyproject.toml": b"[project]\n[tool.tokcli]\n" + SETTINGS}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for data in damaged_bytes(SAMPLES[name], 300):
        (tmp_path / name).write_bytes(data)
        try:
            ref, _ = default_tokenizer(None, True, SILENT)
            assert (ref == "builtin") == (overriding_setting() is None)
        except TokcliError as error:
            assert name in str(error)
