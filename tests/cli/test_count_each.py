import os

import pytest

TEXT = "नमस्ते दुनिया, यह एक परीक्षा है। " * 20
BOTH = "count", "-t", "r50k_base", "-t", "gpt-4o"

pytestmark = pytest.mark.usefixtures("openai_names")


@pytest.fixture(autouse=True)
def text(tmp_path):
    (tmp_path / "hin.txt").write_text(TEXT)


@pytest.mark.parametrize("source", ["hin.txt", "-"])
def test_json_holds_the_report_of_each(cli, source):
    alone = [cli("count", "-t", ref, source, "--json", input=TEXT).json for ref in BOTH[2::2]]
    assert cli(*BOTH, source, "--json", input=TEXT).json == alone
    assert alone[0]["total"] > 500 > alone[1]["total"] > 0


@pytest.mark.parametrize("format", ["table", "markdown", "github"])
def test_each_is_shown_and_held_to_the_budget(cli, format):
    result = cli(*BOTH, "hin.txt", "--max", "0.5k", "--format", format)
    assert result.error(1).startswith("r50k_base: 1 document is over --max 500")
    assert b"r50k_base" in result.data and b"gpt-4o" in result.data


def test_each_model_has_its_own_tokenizer_and_price(cli):
    alone = [
        cli("count", "--model", name, "hin.txt", "--json").json for name in ("gpt-4", "gpt-4o")
    ]
    assert cli("count", "--model", "gpt-4", "--model", "gpt-4o", "hin.txt", "--json").json == alone


def test_what_is_said_of_the_input_is_said_once(cli, tmp_path):
    (tmp_path / "picture.png").write_bytes(b"\x89PNG\0\0")
    assert cli(*BOTH, ".").err == cli(*BOTH[:3], ".").err != ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--save-baseline base.json", "one tokenizer"),
        ("--model gpt-4 --model gpt-4o", "both repeated"),
        ("pipe", "read only once"),
    ],
)
def test_what_has_no_meaning_is_refused(cli, tmp_path, flags, message):
    os.mkfifo(tmp_path / "pipe")
    assert message in cli(*BOTH, "hin.txt", *flags.split()).error()
    assert not (tmp_path / "base.json").exists()
