import json

import pytest

import tokcli
from tests.caps import capped
from tests.tools.chat.conversations import TURNS, WEATHER
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT
from tokcli.tools.chat.input import json_stream
from tokcli.tools.chat.input.files import Reader, conversation_sources
from tokcli.tools.chat.templating import read_tools_file

REQUEST = {"messages": TURNS, "note": ["😀", -1.5e-9, None, True]}
LINE, PAGE = json.dumps(REQUEST), json.dumps(REQUEST, indent=0)


def read(text, prompt_format=None, **flags):
    inputs = InputOptions(text=text, **flags)
    reader = Reader(inputs, SILENT, prompt_format)
    found = reader.map(conversation_sources(inputs, SILENT), lambda one: one.messages)
    return {str(location).removeprefix("<text>"): messages for location, messages in found}


@pytest.mark.parametrize("step", [1, 7, 1 << 14])
def test_values_are_the_same_in_fragments_of_any_size(monkeypatch, step):
    monkeypatch.setattr(json_stream, "_STEP", step)
    assert read(f"\n {PAGE}\n") == read(json.dumps(TURNS)) == {"": TURNS}
    assert read(f"{LINE}\r\n\n\ufeff{PAGE}") == {", line 1": TURNS, ", line 3": TURNS}
    assert read(f"[\n\n{PAGE} ,{LINE}]") == {", conversation 1": TURNS, ", conversation 2": TURNS}
    assert read(f'{LINE[:40]}\n{{"a\n{LINE}', skip_bad=True) == {", line 3": TURNS}
    with pytest.raises(TokcliError, match=f"line 2: .* at line 2, column {len(LINE) + 1}"):
        read(f"{LINE}\n{LINE[:-1]} x}}")


@pytest.mark.parametrize("rest", ["", ",", ",]", f" {LINE}]", ",{"])
def test_a_broken_array_is_not_skipped_as_one_conversation(rest):
    with pytest.raises(TokcliError, match="Mend the array"):
        read(f"[{LINE}{rest}", skip_bad=True)


def test_each_line_may_be_a_prompt():
    assert len(read("[INST] a [/INST] b</s>\n[INST] c [/INST]\n", "mistral", lines=True)) == 2


def test_a_tools_file_holds_a_list_or_a_request(tmp_path):
    path = tmp_path / "tools.json"
    for value in ([WEATHER], {"tools": [WEATHER]}):
        path.write_text(json.dumps(value), encoding="utf-8-sig")
        assert read_tools_file(path) == [WEATHER]
    for text, message in [("null", "list of tools"), ("{}", "list of"), (" " * (9 << 20), "8 MiB")]:
        path.write_text(text)
        with pytest.raises(TokcliError, match=message):
            read_tools_file(path)


@pytest.mark.parametrize(
    ("start", "unit", "times", "flags", "message"),
    [
        ('{"messages": "', "a", 33 << 20, (), "over 32 MiB"),
        ('{"messages": "', "a", 33 << 20, ("--lines",), "over 32 MiB"),
        ("", "[", 1 << 20, (), "nested too deeply"),
        ("", "[INST]a[/INST] ", 60_000, ("--from", "mistral"), "over 50,000 messages"),
        ("", "[AVAILABLE_TOOLS][/AVAILABLE_TOOLS][INST]", 50_000, ("--from", "mistral"), "not a"),
    ],
    ids=["value", "line", "depth", "messages", "special-tokens"],
)
def test_a_limit_is_met_quickly(cli, start, unit, times, flags, message):
    result = cli(
        "chat", "-f", "messages", *flags, input=start + unit * times, **capped(megabytes=400)
    )
    assert message in result.error()


@pytest.mark.parametrize("item", [{"speaker": "user", "text": "Hi"}, {}])
def test_an_item_with_no_role_is_no_empty_message(item):
    with pytest.raises(TokcliError, match='message 1 has no "role"'):
        read(json.dumps({"data": [item]}), field="data")


def test_a_field_may_hold_a_list_of_conversations():
    wrapped = json.dumps({"data": [REQUEST, TURNS[:1]], "tools": [WEATHER]})
    assert read(wrapped, field="data") == {", conversation 1": TURNS, ", conversation 2": TURNS[:1]}
    with pytest.raises(TokcliError, match='line 1: the field "data" holds 2 conversations'):
        read(wrapped, field="data", input_format="jsonl")
    alone = json.dumps({"data": [REQUEST], "tools": [WEATHER]})
    result = tokcli.chat(alone, "builtin", field="data", max=1, trim="oldest")
    assert result.request == REQUEST | {"messages": TURNS[2:], "tools": [WEATHER]}


@pytest.mark.parametrize("data", [b"caf\xe9", b"\x89PNG\r\n\x1a\n\0\0"])
def test_advice_names_raw_only_where_there_is_one(tmp_path, data):
    (path := tmp_path / "a").write_bytes(data)
    for read, has_raw in (
        (lambda: tokcli.count(path, "builtin"), True),
        (lambda: tokcli.count(path, "builtin", chat=True), False),
        (lambda: tokcli.chat(path, "builtin"), False),
        (lambda: list(tokcli.chunk(path, "builtin", max=9)), False),
    ):
        with pytest.raises(TokcliError, match=r"not (UTF-8|text)") as caught:
            read()
        assert ("raw=True" in str(caught.value)) == has_raw


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull"),
        ("prompt,completion\nHi,Hello\n".encode("utf-16"), "is UTF-16"),
    ],
)
def test_a_file_that_is_not_text_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(TokcliError, match=message):
        tokcli.chat(tmp_path / name, "builtin")


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("a.csv", "prompt,completion\nHi,Hello\n", "csv"),
        ("a.json", f"[{PAGE}]", "json"),
    ],
)
def test_the_summary_of_pack_names_the_format_and_no_field(tmp_path, name, text, format):
    (tmp_path / name).write_text(text, encoding="utf-16")
    options = {"chat": True, "charset": "utf-16", "output": tmp_path / "out/x"}
    summary = tokcli.pack(tmp_path / name, "builtin", **options).to_dict()["input"]
    assert (summary["formats"], summary["field"]) == ({format: 1}, None)
