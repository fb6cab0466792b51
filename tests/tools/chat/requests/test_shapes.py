import base64
import json
import re
from pathlib import Path

import pytest

import tokcli
from tests.tools.chat.conversations import say
from tests.tools.chat.requests.estimating import HI, PROSE, count, listed, user
from tokcli.tools.chat.input.conversation import BadConversation, read_conversation, text_of
from tokcli.tools.chat.input.log_records import unwrap

_, *SAMPLES = map(
    json.loads, Path(__file__).with_name("sdk_samples.jsonl").read_text().splitlines()
)
APIS = {
    "openai-chat": ("gpt-5", "messages", HI),
    "openai-responses": ("gpt-5", "input", HI),
    "anthropic": ("claude-opus-4-8", "messages", HI),
    "gemini": ("gemini-3-pro-preview", "contents", {"parts": [{"text": "Hi"}]}),
}
# These say how to read or answer, and put nothing in the prompt.
SETTINGS = ('"configuration_update"', '"fallback"', '_metadata"', '"media_', '"thought')


@pytest.mark.parametrize("api", APIS)
def test_every_member_of_the_sdks_unions_is_counted_or_listed(api):
    model, key, hi = APIS[api]
    samples = [(place, value) for name, place, value in SAMPLES if name == api]
    assert len(samples) > 20
    lost = []
    for place, value in samples:
        added = {key: [hi, value]} if place == "item" else {key: [hi], "tools": [value]}
        text = json.dumps({"model": model} | added)
        assert "unknown" not in {part.kind for part in read_conversation(json.loads(text)).parts}
        short, long = (
            count(json.loads(text.replace("sample words", "sample" + " words" * times)))
            for times in (1, 50)
        )
        if re.search(r'(?<!id)": "some sample', text):
            is_counted = long.tokens > short.tokens + 40
        else:
            is_counted = short.tokens > count({"model": model, key: [hi]}).tokens
        if not (is_counted or short.uncounted or any(name in text for name in SETTINGS)):
            lost.append(value)
    assert not lost


@pytest.mark.parametrize(
    ("request_", "where", "name"),
    [
        ({"messages": [user("Hi", {"type": "hologram"})]}, "message 1", "hologram"),
        ({"messages": [user("Hi", {"toolUse": {}})]}, "message 1", "toolUse"),
        ({"messages": [HI, {"type": "note"}]}, "message 2", "note"),
        (
            {"messages": [HI, {"role": "assistant", "tool_calls": [{"type": "x"}]}]},
            "message 2",
            "x",
        ),
        ({"input": [HI, {"type": "teleport_call", "call_id": "a"}]}, "message 2", "teleport_call"),
        ({"input": [{"note": "a", "by": "b"}]}, "message 1", "note, by"),
        ({"messages": [HI], "tools": [{"type": "oracle\x1b"}]}, "tool 1", "oracle\\x1b"),
        ({"messages": [HI], "tools": [5]}, "tool 1", "int"),
        ({"contents": [{"parts": [{"smellData": {}}]}]}, "message 1", "smell_data"),
        ({"contents": "Hi", "tools": [{"crystalBall": {}}]}, "tool 1", "crystalBall"),
    ],
)
@pytest.mark.parametrize("model", ["gpt-4o", "claude-haiku-4-5", "gemini-2.5-pro"])
def test_what_is_unknown_is_listed(request_, where, name, model):
    found = count(request_, model)
    assert [part.to_dict() for part in found.uncounted] == [
        {"kind": "unknown", "type": name, "where": where}
    ]


@pytest.mark.parametrize(
    ("fields", "kind"),
    [
        ({"input": "Hi", "previous_response_id": "resp_1"}, "stored history"),
        ({"input": [HI], "conversation": "conv_1"}, "stored history"),
        ({"input": [HI], "conversation": {"id": "conv_1"}}, "stored history"),
        ({"prompt": {"id": "pmpt_1"}}, "stored history"),
        ({"contents": "Hi", "cachedContent": "cachedContents/1"}, "stored history"),
        ({"contents": "Hi", "config": {"cached_content": "cachedContents/1"}}, "stored history"),
        ({"messages": [HI], "thread": {"previous_message_id": "msg_1"}}, "stored history"),
        ({"messages": [HI], "resumption": {"type": "enabled", "token": "a"}}, "stored history"),
        ({"contents": "Hi", "config": {"continuation_token": "AAAA"}}, "stored history"),
        ({"messages": [HI], "container": {"skills": [{"skill_id": "pdf"}]}}, "server tool"),
        ({"messages": [HI], "compaction": {"instructions": "Be brief."}}, "server tool"),
        ({"messages": [HI], "mcp_servers": [{"name": "wiki"}]}, "server tool"),
        ({"messages": [HI], "web_search_options": {}}, "server tool"),
        ({"conversations": [{"from": "human", "value": "<image>"}], "image": "1.jpg"}, "image"),
    ],
)
def test_fields_that_add_to_the_prompt_are_listed(fields, kind):
    assert listed(count({"model": "gpt-4o"} | fields)) == [(kind, "the request")]


def test_one_tool_loop_reads_the_same_in_every_shape():
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    function, city, result = {"name": "weather"}, {"city": "Oslo"}, {"sky": "grey"}
    arguments, output = json.dumps(city), json.dumps(result)
    chat = {
        "messages": [
            *say("system", "Be brief.", "user", "Hi"),
            {
                "role": "assistant",
                "tool_calls": [{"function": function | {"arguments": arguments}}],
            },
            {"role": "tool", "content": output},
        ],
        "tools": [{"type": "function", "function": function | {"parameters": schema}}],
    }
    responses = {
        "instructions": "Be brief.",
        "input": [
            HI,
            {"type": "function_call", "name": "weather", "arguments": arguments},
            {"type": "function_call_output", "output": output},
        ],
        "tools": [{"type": "function", "name": "weather", "parameters": schema}],
    }
    anthropic = {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            HI,
            {"role": "assistant", "content": [{"type": "tool_use", "input": city} | function]},
            user({"type": "tool_result", "content": output}),
        ],
        "tools": [function | {"input_schema": schema}],
    }
    rest = {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Hi"}]},
            {"role": "model", "parts": [{"functionCall": function | {"args": city}}]},
            {"role": "user", "parts": [{"functionResponse": {"response": result}}]},
        ],
        "tools": [{"functionDeclarations": [function | {"parametersJsonSchema": schema}]}],
    }
    sdk = {
        "contents": [
            "Hi",
            {"function_call": function | {"args": city}},
            {"function_response": {"response": result}},
        ],
        "config": {
            "system_instruction": "Be brief.",
            "tools": [{"function_declarations": [function | {"parameters": schema}]}],
        },
    }
    requests = (chat, responses, anthropic, rest, sdk)
    shapes = [read_conversation(request).shape for request in requests]
    assert shapes == ["openai-chat", "openai-responses", "anthropic", "gemini", "gemini"]
    [prompt] = {tokcli.chat(request, "builtin", template="mistral").text for request in requests}
    assert all(word in prompt for word in ("Be brief.", "properties", "Oslo", "grey"))
    assert len({count(request, "claude-sonnet-4-5") for request in requests}) == 1


def test_refusals_and_documents_are_text():
    data = base64.b64encode(b"two").decode()
    messages = [
        user({"type": "document", "source": {"type": "text", "data": "one"}}),
        user({"type": "file", "file": {"file_data": f"data:text/plain;base64,{data}"}}),
        {"role": "assistant", "content": None, "refusal": "three"},
        {"role": "assistant", "content": [{"type": "refusal", "refusal": "four"}]},
    ]
    conversation = read_conversation(messages)
    assert list(map(text_of, conversation.messages)) == ["one", "two", "three", "four"]
    assert not conversation.uncounted


def test_a_servers_results_keep_their_place_in_the_reply():
    blocks = [
        {"type": "server_tool_use", "id": "a", "name": "bash", "input": {"command": "date"}},
        {"type": "bash_code_execution_tool_result", "content": {"stdout": "Monday"}},
        {"type": "text", "text": "It is Monday."},
    ]
    conversation = read_conversation([HI, {"role": "assistant", "content": blocks}])
    assert [one["role"] for one in conversation.messages[1:]] == ["assistant", "tool", "assistant"]
    assert conversation.items == [0, 1, 1, 1] and "Monday" in text_of(conversation.messages[2])


def test_reasoning_belongs_to_the_reply_after_it():
    reasoning = {"type": "reasoning", "summary": [{"text": "Hm."}], "encrypted_content": "gAAA"}
    items = [HI, reasoning, {"role": "assistant", "content": "Yes?"}, user({"type": "input_image"})]
    conversation = read_conversation({"instructions": "Be brief.", "input": items})
    assert conversation.items == [None, 0, 2, 3]
    assert conversation.messages[2]["reasoning_content"] == "Hm."
    assert listed(conversation) == [("encrypted reasoning", "message 2"), ("image", "message 4")]


REPLY = {"role": "assistant", "content": "Hello."}
BODY = {"messages": [HI]}
USAGE = {"usage": {"input_tokens": 8}}


@pytest.mark.parametrize(
    ("record", "path", "model"),
    [
        ({"model": "a", "request": BODY} | USAGE, ["request"], "a"),
        ({"model": "alias", "request": BODY | {"model": "a"}, "response": USAGE}, ["request"], "a"),
        ({"body": json.dumps(BODY | {"model": "a"}), "response": json.dumps(USAGE)}, ["body"], "a"),
        ({"params": BODY | {"model": "a"}, "result": {"message": USAGE}}, ["params"], "a"),
        (
            {"request": {"url": "/model/a%3A0/invoke", "body": BODY}, "response": {"body": USAGE}},
            ["request", "body"],
            "a:0",
        ),
        ({"url": "https://x/v1/models/a:generateContent?b", "body": BODY} | USAGE, ["body"], "a"),
        (
            {"modelId": "a", "input": {"inputBodyJson": BODY}, "output": {"outputBodyJson": USAGE}},
            ["input", "inputBodyJson"],
            "a",
        ),
        (BODY | {"model": "a", "params": {"temperature": 1}} | USAGE, [], "a"),
    ],
)
def test_log_records(record, path, model):
    conversation = read_conversation(record)
    assert (conversation.messages, conversation.model) == ([HI], model)
    assert conversation.path == (*path, "messages") and conversation.record is record
    assert unwrap(record).usage["usage"] == USAGE["usage"]


def test_the_model_that_answered_comes_before_the_name_of_a_deployment():
    record = {"url": "/openai/deployments/prod/chat", "body": BODY}
    assert read_conversation(record).model == "prod"
    assert read_conversation(record | {"response": USAGE | {"model": "gpt-4o"}}).model == "gpt-4o"


def test_only_a_data_set_needs_a_role_and_content_in_every_message():
    for message, kinds in (({"role": "assistant"}, []), ({"content": "Hi"}, ["unknown"])):
        found = count({"model": "gpt-4o", "messages": [HI, message]})
        assert [part.kind for part in found.uncounted] == kinds
        with pytest.raises(BadConversation, match="message 2 has no"):
            read_conversation([HI, message])


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [user("Hi", {"type": "image"}), REPLY]},
        {"messages": [HI, REPLY], "images": ["1.jpg"]},
    ],
)
def test_training_data_never_loses_an_image(record, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps(record) + "\n")
    with pytest.raises(tokcli.TokcliError, match=r"the image.* has no text"):
        tokcli.pack(
            tmp_path / "a.jsonl", "builtin", output=tmp_path / "out", chat=True, template="chatml"
        )


def test_a_bad_value_in_a_schema_names_its_field():
    with pytest.raises(BadConversation, match='"response_format" holds \\\\ud83d'):
        read_conversation(BODY | {"response_format": {"schema": "\ud83d"}})


CALL = {"name": "note", "arguments": {"text": PROSE}}
NOTE = {"name": "note", "description": PROSE}
OTHER = {"function": {"name": "other"}}


@pytest.mark.parametrize(
    "request_",
    [
        {"messages": [HI], "tools": [OTHER], "functions": [NOTE]},
        {"messages": [HI], "system": "Be brief.", "instructions": PROSE},
        {"messages": [{"role": "assistant", "function_call": {"name": "a"}, "tool_calls": [CALL]}]},
        {"conversations": [{"from": "gpt", "value": "Done.", "tool_calls": [CALL]}]},
        {"conversations": [{"from": "gpt", "value": "Done.", "reasoning_content": PROSE}]},
        {"contents": [{"parts": [{"text": "Hi", "speechMetadata": {"style": PROSE}}]}]},
        {"contents": [{"functionCall": {"name": "a", "partialArgs": [{"stringValue": PROSE}]}}]},
    ],
)
def test_no_field_hides_another(request_):
    assert count(request_, "gpt-4o").tokens > 360


def test_what_a_known_part_carries_beside_its_content_is_listed():
    bash = {"type": "bash_20250124", "name": "bash", "input_examples": [{"command": "ls"}]}
    found = count({"messages": [HI], "tools": [bash]}, "claude-haiku-4-5")
    assert [part.type for part in found.uncounted] == ["input_examples"]
    mixed = {"model": "gpt-4o", "messages": [HI, {"role": "assistant", "parts": [PROSE]}]}
    assert listed(count(mixed)) == [("unknown", "message 2")]


def test_a_template_gets_a_requests_documents(tmp_path):
    (path := tmp_path / "a.jinja").write_text("{{ documents[0].text }}{{ messages[0].content }}")
    request = {"model": "granite", "messages": [HI], "documents": [{"text": "Tides. "}]}
    assert tokcli.chat(request, "builtin", template=path).text == "Tides. Hi"


def test_a_models_name_has_a_limit():
    with pytest.raises(BadConversation, match="name is over 2,048 characters"):
        read_conversation({"model": "gpt-4o" + "-a" * 1100, "messages": [HI]})
