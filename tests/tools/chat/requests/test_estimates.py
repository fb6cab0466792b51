import json
import statistics
import tomllib

import pytest

import tokcli
from benchmarks import estimates as fitting
from tests import real
from tests.tools.chat.conversations import say
from tests.tools.chat.requests.estimating import HI, PROSE, count, image, listed, user
from tokcli.engine.observer import SILENT
from tokcli.tools.chat.estimates.estimate import estimate
from tokcli.tools.chat.estimates.rules import RULES_FILE, named_rule, rule_for
from tokcli.tools.chat.input.conversation import read_conversation
from tokcli.tools.chat.model import ChatModel
from tokcli.tools.chat.templating import Templating

MODELS = ("gpt-4o", "gpt-5", "claude-sonnet-4-5", "claude-opus-5", "gemini-2.5-pro")
FILE = tomllib.loads(RULES_FILE.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def bills():
    return fitting.read_bills()


@pytest.mark.parametrize(
    ("api", "target"),
    [("openai-chat", 0.02), ("openai-responses", 0.1), ("anthropic", 0.1), ("gemini", 0.1)],
)
def test_real_bills(bills, api, target):
    counts = [(count(one.conversation.record), one.billed) for one in bills if one.api == api]
    whole = [(found, billed) for found, billed in counts if not found.uncounted]
    assert len(whole) > len(counts) / 2
    assert statistics.median(abs(found.tokens / billed - 1) for found, billed in whole) <= target
    within = [found.low <= billed <= found.high <= 2 * found.low for found, billed in whole]
    assert statistics.mean(within) >= 0.9


def test_the_constants_are_those_that_the_bills_give(bills):
    for name, fitted in fitting.fit_bills(FILE, bills).items():
        assert FILE["rules"][name.split(".")[1]]["fitted"] == pytest.approx(fitted, 0.02, 0.11)


def test_every_rule_that_serves_a_model_weighs_every_feature(bills):
    some = [one.conversation for one in bills[::9]]
    some.append(read_conversation(say("user", "Ωμέγα, привет, 你好 😀")))
    for name in ("other", *(name for name, rule in FILE["rules"].items() if "models" in rule)):
        rule = named_rule(name)
        for conversation in some:
            found = estimate(conversation, real.tokenizer(rule.tokenizer), rule)
            assert 0 <= found.low <= found.tokens <= found.high


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        ("openai/gpt-4o-2024-08-06", "gpt-4o"),
        ("ft:gpt-4o-mini-2024-07-18:acme::9a", "gpt-4o-mini"),
        ("azure/gpt-35-turbo", "gpt-4"),
        ("GPT-4-Turbo", "gpt-4"),
        ("openai:o3-mini", "o-series"),
        ("gpt-5.4-2026-03-05", "gpt-5-4"),
        ("gpt-5.4-mini", "gpt-5-mini"),
        ("gpt-7", "gpt-newer"),
        ("claude-3-5-haiku-latest", "claude-3"),
        ("claude-sonnet-4-20250514", "claude-4"),
        ("claude-sonnet-4-5@20250929", "claude-4-5"),
        ("bedrock/eu.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-4-5"),
        ("anthropic/claude-opus-4.6", "claude-4-6"),
        ("claude-opus-4-8[1m]", "claude-4-8"),
        ("claude-opus-9", "claude-newer"),
        ("projects/p/locations/l/publishers/google/models/gemini-2.0-flash-001", "gemini-2"),
        ("gemini-flash-latest", "gemini-newer"),
        *((name, None) for name in ("openai/gpt-oss-20b", "gpt2", "o200k_base", "AIDC/Marco-o1")),
    ],
)
def test_names(model, rule):
    assert getattr(rule_for(model), "name", None) == rule


@pytest.mark.parametrize(("name", "billed"), [("o200k_base", 101), ("cl100k_base", 105)])
def test_the_bills_that_openai_publishes_for_a_function(name, billed):
    location = {"type": "string", "description": "The city and state, e.g. San Francisco, CA"}
    unit = {"type": "string", "description": "The unit of temperature to return"}
    properties = {"location": location, "unit": unit | {"enum": ["celsius", "fahrenheit"]}}
    function = {
        "name": "get_current_weather",
        "description": "Get the current weather in a given location",
        "parameters": {"type": "object", "properties": properties, "required": ["location"]},
    }
    system = "You are a helpful assistant that can answer to questions about the weather."
    messages = say("system", system, "user", "What's the weather like in San Francisco?")
    assert tokcli.chat(messages, real.tokenizer(name), tools=[function]).tokens == billed


def test_openais_published_overhead_for_a_message_and_a_name():
    assert count([HI | {"name": "ada"}], "gpt-4o").tokens == (3 + 1) + 1 + (1 + 1) + 3


def test_a_chosen_tokenizer_keeps_its_meaning(openai_names):
    def tokens(tokenizer, recorded, model=None):
        conversation = read_conversation(with_tool({}) | {"model": recorded})
        chosen = ChatModel(tokcli.load(tokenizer), Templating(), SILENT, model)
        return chosen.count(conversation).tokens

    gpt_4o, gpt_5 = tokens("gpt-4o", "gpt-4o"), tokens("gpt-5", "gpt-5")
    assert tokens("gpt-4o", "gpt-5") == tokens("o200k_base", "claude-opus-5") == gpt_4o
    assert tokens("o200k_base", "gpt-5") == gpt_5 > gpt_4o + 50
    assert tokens("o200k_base", "gpt-5", "claude-opus-5") > gpt_5 + 100


def with_tool(schema):
    return {"messages": [HI], "tools": [{"name": "book", "parameters": schema}]}


@pytest.mark.parametrize("model", MODELS)
def test_a_schema_under_defs_counts_as_one_in_place(model):
    trip = {"type": "object", "properties": {"notes": {"type": "string", "description": PROSE}}}
    referred = {"properties": {"trip": {"$ref": "#/$defs/Trip"}}, "$defs": {"Trip": trip}}
    in_place = count(with_tool({"properties": {"trip": trip}}), model).tokens
    assert in_place > 360
    assert count(with_tool(referred), model).tokens == pytest.approx(in_place, rel=0.05)


@pytest.mark.parametrize("model", ["gpt-4o", "gemini-2.5-pro"])
def test_references_that_never_end_are_counted_all_the_same(model):
    def pair(name):
        return {"properties": {side: {"$ref": f"#/$defs/{name}"} for side in "ab"}}

    doubling = pair(0) | {"$defs": {str(level): pair(level + 1) for level in range(200)}}
    for schema in ({"items": {"$ref": "#"}}, pair("x") | {"$defs": {"x": pair("x")}}):
        found = count(with_tool(schema), model)
        assert 20 < found.tokens < 1000 and not found.uncounted
    # The limit is for the whole request, and for a target under any spelling.
    tools = [{"name": f"f{number}", "parameters": doubling} for number in range(20)]
    spellings = {f"p{n}": {"$ref": f"#/$defs/{'0' * (n % 8)}0"} for n in range(2000)}
    aliased = {"properties": spellings, "$defs": [{"description": PROSE * 10}]}
    for request in ({"messages": [HI], "tools": tools}, with_tool(aliased)):
        found = count(request, model)
        assert found.tokens < 500_000 and listed(found) == [("schema reference", "the tools")]


@pytest.mark.parametrize(
    ("reference", "is_found"),
    [("#/$defs/Page%5Bint%5D/anyOf/0", True), ("#page", False), ("page.json", False)],
)
def test_a_reference_is_followed_or_listed(reference, is_found):
    definitions = {"Page[int]": {"anyOf": [{"$anchor": "page", "description": PROSE}]}}
    schema = {"properties": {"page": {"$ref": reference}}, "$defs": definitions}
    found = count(with_tool(schema), "gpt-4o")
    assert (found.tokens > 360, not found.uncounted) == (is_found, is_found)


@pytest.mark.parametrize(
    ("model", "place"),
    [
        ("gpt-4o", lambda format: {"response_format": {"json_schema": format}}),
        ("gpt-5", lambda format: {"text": {"format": format}}),
        ("claude-sonnet-4-5", lambda format: {"output_config": {"format": format}}),
        ("claude-sonnet-4-5", lambda format: {"output_format": format}),
    ],
)
def test_an_output_schema_is_counted(model, place):
    format = {"schema": {"properties": {"required": {"description": PROSE}}}}
    assert 360 < count({"messages": [HI]} | place(format), model).tokens < 600


@pytest.mark.parametrize(
    ("model", "is_kept"), [("claude-sonnet-4-5", False), ("claude-opus-4-6", True)]
)
def test_thinking_is_counted_in_a_tool_loop_and_later_only_if_the_model_keeps_it(model, is_kept):
    def added(*later):
        thought, call = {"type": "thinking", "thinking": PROSE}, {"type": "tool_use", "name": "f"}
        with_it, without = (
            count([HI, {"role": "assistant", "content": blocks}, *later], model).tokens
            for blocks in ([thought, call], [call])
        )
        return with_it - without

    result = user({"type": "tool_result", "content": "1"})
    assert added(result) > 360
    assert added(result, *say("assistant", "One.", "user", "Why?")) == added(result) * is_kept


def test_encrypted_reasoning_is_listed_only_where_it_is_billed():
    items = [HI, {"type": "reasoning", "encrypted_content": "gA"}, *say("assistant", "Yes?")]
    billed = [("encrypted reasoning", "message 2")]
    later = {"input": [*items, HI]}
    assert listed(count({"input": items}, "gpt-5")) == billed
    assert listed(count(later, "gpt-5")) == []
    assert listed(count(later, "gpt-5.6")) == billed
    assert listed(count(later | {"reasoning": {"context": "all_turns"}}, "gpt-5.5")) == billed


@pytest.mark.parametrize(
    ("model", "load"),
    [
        ("claude-sonnet-4-5", user({"type": "tool_reference", "tool_name": "book"})),
        ("gpt-5.4", {"type": "additional_tools", "tools": [{"type": "function", "name": "book"}]}),
    ],
)
def test_a_deferred_tool_costs_once_it_is_loaded(model, load):
    tools = [{"name": "book", "description": PROSE, "defer_loading": True}]
    before, after = (count({"messages": one, "tools": tools}, model) for one in ([HI], [HI, load]))
    assert 360 < after.tokens - before.tokens < 550 and not after.uncounted


def test_a_compaction_replaces_what_came_before():
    summary = {"role": "assistant", "content": [{"type": "compaction", "content": "A ferry."}]}
    request = {"system": "Be brief.", "messages": [*say("user", PROSE), summary, HI]}
    assert 15 < count(request, "claude-opus-4-6").tokens < 30


@pytest.mark.parametrize(
    ("model", "size", "detail", "tokens"),
    [  # the first five are the examples that OpenAI gives with its rules
        ("gpt-4o", (1024, 1024), "high", 765),
        ("gpt-4o", (2048, 4096), "auto", 1105),
        ("gpt-4o", (2048, 4096), "low", 85),
        ("gpt-4.1-mini", (1024, 1024), "auto", 1659),  # 1,024 patches
        ("gpt-4.1-mini", (1800, 2400), "auto", 2353),  # 1,452
        ("gpt-5.5", (1920, 1080), "auto", 2448),
        ("claude-haiku-4-5", (1000, 1000), None, 1296),
        ("claude-opus-5", (1920, 1080), None, 2691),
        ("gemini-2.0-flash", (384, 384), None, 258),
        ("gemini-2.0-flash", (960, 540), None, 6 * 258),
        ("gemini-3-pro-preview", (960, 540), None, 1120),
    ],
)
def test_images(model, size, detail, tokens):
    url = {"url": f"data:image/png;base64,{image(*size)}", "detail": detail}
    found = count([user("Hi", {"type": "image_url", "image_url": url})], model)
    assert found.tokens - count([HI], model).tokens == tokens and not found.uncounted


@pytest.mark.parametrize("format", ["JPEG", "GIF", "WEBP"])
def test_an_image_in_each_format_and_shape(format):
    data = image(280, 560, format)
    url_safe = data.replace("/", "_").replace("+", "-").rstrip("=")
    requests = (
        [user("Hi", {"type": "image", "source": {"type": "base64", "data": data}})],
        {"contents": [["Hi", {"inlineData": {"mimeType": "image/x", "data": url_safe}}]]},
    )
    plain = count([HI], "claude-haiku-4-5").tokens
    assert {count(one, "claude-haiku-4-5").tokens - plain for one in requests} == {10 * 20}


@pytest.mark.parametrize("model", MODELS)
def test_an_image_of_unknown_size_is_listed(model):
    whole = image(50, 50, "JPEG")
    for data in ("", "<redacted>", "AAAA" * 9, "é", whole[:8], whole[:40]):
        url = f"data:image/jpeg;base64,{data}" if data else "https://example.com/a.png"
        found = count([user({"type": "input_image", "image_url": url})], model)
        assert listed(found) == [("image", "message 1")]


def test_under_a_template_the_count_is_exact_and_an_image_is_listed():
    conversation = read_conversation(
        [user("Hi", {"type": "image", "source": {"data": image(9, 9)}})]
    )
    model = ChatModel(tokcli.load("builtin"), Templating("chatml"), SILENT, "claude-opus-5")
    for found in (model.count(conversation), model.break_down(conversation)):
        assert (
            found.low == found.tokens == found.high == model.count(read_conversation([HI])).tokens
        )
        assert listed(found) == [("image", "message 1")]


def test_geminis_range_holds_gemmas_count_in_every_language():
    gemma = tokcli.load(real.gguf("gemma-4"))
    texts = [path.read_text(encoding="utf-8")[-6000:] for path in real.data("ntrex").glob("*.txt")]
    rows = [{"id": 7919 * number, "share": number / 7} for number in range(99)]
    for text in (*texts, json.dumps(rows, indent=2), RULES_FILE.read_text(encoding="utf-8")):
        found = count(say("user", text), "gemini-2.5-pro")
        assert found.low <= gemma.count(text) + 1 <= found.high <= 2 * found.low, text[:40]


def test_the_range_widens_for_what_no_bill_covers():
    def width(model, text=PROSE):
        found = count(say("user", text), model)
        return found.high / found.low

    for text in ("Паром уходит на рассвете. " * 50, "Feri berangkat saat fajar. " * 50):
        assert width("claude-sonnet-4-5", text) > 1.2 * width("claude-sonnet-4-5")
        assert width("gpt-4o", text) < 1.05  # its tokenizer is public
    for known, unknown in (
        ("claude-opus-5", "claude-opus-9"),
        ("gpt-5", "gpt-9"),
        ("o3", "grok-4"),
    ):
        assert width(unknown) > 1.1 * width(known)


@pytest.mark.parametrize(
    "model",
    [
        *MODELS,
        *("gpt-4.1", "gpt-5.6", "gpt-9", "gpt-chat-latest", "gemini-3.5-flash", "gemini-9-pro"),
        *("claude-3-5-haiku", "claude-3-sonnet", "claude-3-5-sonnet", "claude-3-opus"),
        *("claude-opus-4-1", "claude-opus-4-7", "claude-sonnet-5", "claude-opus-9"),
    ],
)
def test_the_range_of_an_ordinary_request_is_within_a_factor_of_two(model):
    news = real.data("ntrex/eng.txt").read_text(encoding="utf-8")[:3000]
    tools = {"messages": [HI], "tools": [{"type": "function", "function": {"name": "get_time"}}]}
    forced = tools | {"tool_choice": "required"}
    for request in ([HI], say("user", news), tools, forced):
        found = count(request, model)
        assert found.high <= 2 * found.low, request


def test_the_schema_of_a_maps_values_is_counted_for_gemini():
    def tokens(values):
        schema = {"type": "object", "additionalProperties": values}
        tool = {"functionDeclarations": [{"name": "f", "parametersJsonSchema": schema}]}
        return count({"contents": "Hi", "tools": [tool]}, "gemini-2.5-pro").tokens

    assert tokens({"type": "string", "description": PROSE}) > tokens(False) + 300
    assert tokens(False) == tokens(True)


def test_citations_are_listed_since_their_instructions_are_not_published():
    def found(enabled):
        source = {"type": "text", "data": PROSE}
        document = {"type": "document", "source": source, "citations": {"enabled": enabled}}
        return count([user(document)], "claude-sonnet-4-5")

    assert (listed(found(True)), listed(found(False))) == ([("server tool", "message 1")], [])
    assert found(True).tokens == found(False).tokens > 300


CALL = {"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}


@pytest.mark.parametrize(
    "reply",
    [
        {"tool_calls": [CALL], "reasoning_details": [{"type": "reasoning.encrypted"}]},
        {"tool_calls": [CALL], "thinking_blocks": [{"type": "thinking", "thinking": PROSE}]},
        {"tool_calls": [CALL | {"extra_content": {"google": {"thought_signature": "abc"}}}]},
    ],
)
def test_a_gateways_reasoning_is_listed_where_it_is_billed(reply):
    messages = [HI, {"role": "assistant", **reply}, {"role": "tool", "content": "Done"}]
    assert listed(count(messages, "gpt-5")) == [("encrypted reasoning", "message 2")]
    assert listed(count([*messages, HI], "gpt-5")) == []


def test_what_a_gateway_adds_to_the_prompt_is_listed():
    for fields in ({"data_sources": [{}]}, {"extra_body": {"plugins": [{"id": "web"}]}}):
        found = count({"messages": [HI], **fields}, "gpt-4o")
        assert listed(found) == [("server tool", "the request")]


def test_instructions_need_no_input_and_geminis_roles_may_be_capitals():
    for given in ({}, {"input": []}):
        assert count({"model": "gpt-5", "instructions": PROSE, **given}).tokens > 300
    contents = [{"role": role, "parts": [{"text": "Hi"}]} for role in ("USER", "MODEL")]
    messages = read_conversation({"contents": contents}).messages
    assert [message["role"] for message in messages] == ["user", "assistant"]


def test_chat_warns_of_a_budget_within_the_range(openai_names):
    class Heard(tokcli.Observer):
        def warning(self, message):
            warnings.append(message)

    found, warnings = count(say("user", PROSE), "claude-opus-5"), []
    for limit in (found.tokens - 1, found.high, found.tokens):
        assert not warnings
        tokcli.chat(say("user", PROSE), model="claude-opus-5", max=limit, observer=Heard())
    assert len(warnings) == 1 and f"up to {found.high} tokens" in warnings[0]
