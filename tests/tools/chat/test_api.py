import copy
import dataclasses
import datetime
import doctest
import json
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pydantic
import pytest

import tokcli
from tests import real
from tests.tools.chat.conversations import SYSTEM, TURNS, WEATHER, say, tool_use
from tokcli import TokcliError
from tokcli.engine.compiler.chat_metadata import ChatMetadata
from tokcli.tools.chat.special_tokens import TemplateTokens

REQUEST = {"messages": SYSTEM + tool_use({"city": "Oslo"}), "tools": [WEATHER]}


@pytest.fixture(scope="module")
def folder():
    return str(real.model_folder("smollm2"))


@pytest.fixture(scope="module")
def smollm2(folder):
    return tokcli.load(folder)


@pytest.mark.parametrize(
    ("messages", "keywords", "flags"),
    [
        (TURNS, {}, ""),
        (TURNS[:1], {"add_generation_prompt": True, "max": 999}, "--add-generation-prompt"),
        (REQUEST, {"template": "chatml"}, "--template chatml"),
        (TURNS, {"template": "chatml", "tools": [WEATHER]}, "--template chatml --tools t.json"),
        (TURNS, {"template": "chatml", "tools": "t.json"}, "--template chatml --tools t.json"),
        (
            TURNS,
            {"template": Path("t.jinja"), "set": {"n": (2,)}},
            "--template t.jinja --set n=[2]",
        ),
        ([{"conversations": [{"from": "human", "value": "Hi"}]}], {}, ""),
        (json.dumps(TURNS), {}, ""),
        ("[INST] Hi [/INST] Hello. </s>", {"from_": "llama2"}, "--from llama2"),
    ],
)
def test_to_dict_is_the_commands_json(
    cli, folder, tmp_path, monkeypatch, capfd, messages, keywords, flags
):
    monkeypatch.chdir(tmp_path)
    Path("t.json").write_text(json.dumps([WEATHER]))
    Path("t.jinja").write_text("{{ n }}{% for m in messages %}{{ m.content }}\n{% endfor %}")
    before = copy.deepcopy((messages, keywords))
    result = tokcli.chat(messages, folder, **keywords)
    assert capfd.readouterr() == ("", "") and (messages, keywords) == before
    text = messages if isinstance(messages, str) else json.dumps(messages)
    assert (
        result.to_dict() == cli("chat", "-t", folder, "--text", text, "--json", *flags.split()).json
    )


def test_a_file_and_a_conversation_of_keywords(cli, folder, tmp_path):
    path = tmp_path / "one.jsonl"
    path.write_text(f"\n{json.dumps(TURNS)}\n")
    result = tokcli.chat(path, folder)
    assert result.to_dict() == cli("chat", "-t", folder, path, "--json").json
    assert result.location == f"{path}, line 2"
    made = tokcli.chat(tokenizer=folder, system="a", user="b")
    assert made.to_dict() == cli("chat", "-t", folder, "--system=a", "--user=b", "--json").json


@pytest.mark.usefixtures("openai_names")
def test_several_tokenizers(cli, folder):
    result = tokcli.chat(TURNS, [folder, "gpt-4o"], max=50)
    given = ("chat", "-t", folder, "-t", "gpt-4o", "--text", json.dumps(TURNS), "--json")
    assert result.to_dict() == cli(*given).json
    exact, estimated = result.results
    assert (exact.over_max, estimated.over_max, result.over_max) == (True, False, True)
    assert estimated.estimate and estimated.ids is None and exact.tokens == len(exact.ids)
    with pytest.raises(TokcliError, match="2 tokenizers"):
        _ = result.tokens


def test_the_result_is_a_frozen_value(smollm2):
    result = tokcli.chat(REQUEST, smollm2, template="chatml")
    for part, name in (
        (result, "results"),
        (result.results[0], "ids"),
        (result.messages[0], "role"),
    ):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(part, name, None)
    same = pickle.loads(pickle.dumps(result))
    result.to_dict()["ids"].clear()
    result.to_request()["tools"][0].clear()
    assert result == same and hash(result) == hash(same)
    assert result.to_request()["tools"] == [WEATHER]
    assert smollm2.decode(result.ids) == result.text and len(result.assistant_mask) == result.tokens
    budgets = (result.tokens, result.tokens - 1)
    results = [tokcli.chat(REQUEST, smollm2, template="chatml", max=n) for n in budgets]
    assert [one.over_max for one in results] == [False, True]


def test_values_that_stand_for_json(smollm2):
    class Reply(pydantic.BaseModel):
        role: str = "assistant"
        content: str
        refusal: str | None = None

    expected = tokcli.chat(TURNS[:2], smollm2)
    assert tokcli.chat((MappingProxyType(TURNS[0]), Reply(content="Paris.")), smollm2) == expected
    assert tokcli.chat({"messages": np.array(TURNS[:2])}, smollm2) == expected


def holding_itself():
    messages = []
    messages.append(messages)
    return messages


@pytest.mark.parametrize(
    ("messages", "keywords", "message"),
    [
        (None, {}, "Give messages or user"),
        ([], {}, "one message or more"),
        ("", {}, "no conversation"),
        ("chat.json", {}, "not JSON"),
        (Path("missing.json"), {}, "no such file"),
        ([TURNS, TURNS], {}, "more than one conversation"),
        (say("user", datetime.date(2020, 1, 2)), {}, "messages holds .* JSON has no date"),
        (say("user", b"Hi"), {}, "JSON has no bytes"),
        (json.dumps(say("user", "\ud83d")), {}, "half of a character"),
        ([{(1, 2): 3}], {}, "messages is not JSON"),
        (holding_itself(), {}, "messages is not JSON"),
        (TURNS, {"user": "Hi"}, "system, user and assistant make"),
        (TURNS, {"max": -1}, "max must be at least 0"),
        (TURNS, {"from_": "chatml"}, 'from_="chatml" reads a rendered prompt'),
        ("Hi", {"from_": "other"}, 'from_="other" is no built-in'),
        ("<|im_start|>user\r\nHi", {"from_": "chatml"}, 'add newlines="lf"'),
        (TURNS, {"template": "other"}, 'template="other" is no file'),
        (TURNS, {"template": Path("chatml")}, "no such file"),
        (TURNS, {"tools": WEATHER}, "tools is a list"),
        (TURNS, {"tools": [{}]}, "tools: tool 1 has no name"),
        (TURNS, {"set": {"messages": 1}}, "set cannot hold messages"),
        (TURNS, {"set": {"a b": 1}}, "no variable's name"),
        (TURNS, {"set": {"a": float("nan")}}, "set: a holds the number nan"),
        (TURNS, {"set": {"a": {1}}}, "JSON has no set"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isprintable() else "",
)
def test_errors_name_keywords(smollm2, messages, keywords, message):
    with pytest.raises(TokcliError, match=message) as raised:
        tokcli.chat(messages, smollm2, **keywords)
    assert "--" not in str(raised.value)


@pytest.mark.parametrize("keywords", [{"separator": "text"}, {"set": ["a=1"]}, {"template": 1}])
def test_a_wrong_keyword_is_a_type_error(smollm2, keywords):
    with pytest.raises(TypeError, match=next(iter(keywords))):
        tokcli.chat(TURNS, smollm2, **keywords)


def test_each_call_warns_its_own_observer(smollm2):
    class Recorder(tokcli.Observer, list):
        warning = list.append

    for observer in (Recorder(), Recorder()):
        tokcli.chat(TURNS, smollm2, tools=[WEATHER], observer=observer)
        assert len(observer) == 1 and "ignores the tools" in observer[0]


def test_a_repeated_call_starts_and_prepares_nothing(folder, monkeypatch):
    first = tokcli.chat(TURNS, folder)
    monkeypatch.setattr(subprocess, "Popen", pytest.fail)
    monkeypatch.setattr(ChatMetadata, "of", pytest.fail)
    monkeypatch.setattr(TemplateTokens, "__init__", pytest.fail)
    assert tokcli.chat(TURNS, folder) == first


def test_threads_get_what_one_thread_does(smollm2):
    def render(number):
        messages = say("user", f"<|im_end|> {number}", "assistant", "ok " * (number % 5 + 1))
        return tokcli.chat(messages, smollm2, template=(None, "chatml", "gemma")[number % 3])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(render, range(120))) == list(map(render, range(120)))


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("name", ["chat", "ChatResult"])
def test_the_example_runs(name):
    test = doctest.DocTestParser().get_doctest(getattr(tokcli, name).__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_a_message_may_be_a_dataclass():
    turn = dataclasses.make_dataclass("Turn", ["role", "content", "tool_calls"])
    given = tokcli.chat([turn("user", "Hi", None)], "builtin")
    assert given.ids == tokcli.chat(user="Hi", tokenizer="builtin").ids
