import pytest

from tokcli.cli.config import overriding_setting
from tokcli.cli.options import OneTokenizer
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.tools.common import choice


class Notices(Observer, list):
    def notice(self, message):
        self.append(message)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(choice, "load", lambda ref, expect, **_: (ref, expect))


def choose_tokenizer(ref, observer=SILENT, allow_builtin=True, **flags):
    """What these flags would load, and the fingerprint that it would have to have."""
    return OneTokenizer(ref, **flags).load(observer, allow_builtin=allow_builtin)


def test_the_default_chain(tmp_path, monkeypatch):
    notices = Notices()

    def chosen(ref=None, **options):
        return choose_tokenizer(ref, observer=notices, **options)[0]

    assert chosen() == "builtin"
    (tmp_path / "tokenizer.json").touch()
    assert chosen() == "tokenizer.json"
    assert overriding_setting() is None
    (tmp_path / "pyproject.toml").write_text('[tool.tokcli]\ntokenizer = "bert"')
    assert chosen() == "bert"
    (tmp_path / "tokcli.toml").write_text('tokenizer = "t5"')
    assert chosen() == "t5"
    assert overriding_setting() == str(tmp_path / "tokcli.toml")
    monkeypatch.setenv("TOKCLI_TOKENIZER", "qwen")
    assert chosen() == "qwen"
    assert overriding_setting() == "TOKCLI_TOKENIZER"
    assert chosen(model="gpt-4o") == "gpt-4o"
    assert chosen("gpt2", model="gpt-4o") == "gpt2"
    assert ["builtin" in notices[0], "tokenizer.json" in notices[1], len(notices)] == [1, 1, 2]


def test_a_gate_never_falls_back_to_builtin():
    with pytest.raises(TokcliError, match="Give -t"):
        choose_tokenizer(None, allow_builtin=False)


def test_a_setting_pins_a_whole_repository(tmp_path, monkeypatch):
    (tmp_path / "tokcli.toml").write_bytes(
        b'\xef\xbb\xbftokenizer = "mine.json"\r\nexpect = "tk1:a"\r\n'
    )
    (tmp_path / "mine.json").touch()
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "pyproject.toml").write_text('[project]\ndependencies = ["tokcli"]')
    monkeypatch.chdir(tmp_path / "sub")
    assert choose_tokenizer(None) == ("../mine.json", "tk1:a")
    assert choose_tokenizer(None, expect="tk1:b") == ("../mine.json", "tk1:b")
    assert choose_tokenizer("gpt2") == ("gpt2", None)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("tokenizer = gpt2", "not TOML.*line 1"),
        ('tokeniser = "gpt2"', "'tokeniser' is no setting"),
        ("expect = 1", "expect must be a string"),
        ("tool.tokcli = 1", "must be a table"),
    ],
)
def test_a_bad_setting(tmp_path, text, fault):
    (tmp_path / "tokcli.toml").write_text(text)
    with pytest.raises(TokcliError, match=f"tokcli.toml.*{fault}"):
        choose_tokenizer(None)
