"""The price of recorded usage. The expected sums are worked out here, from the tests' own list."""

import json
from decimal import Decimal
from pathlib import Path

import pytest

import tokcli
from tests import real
from tokcli.tools.chat.input.log_records import unwrap

pytestmark = pytest.mark.usefixtures("project", "prices")

CHAT = {
    "prompt_tokens": 1000,
    "prompt_tokens_details": {"cached_tokens": 600, "audio_tokens": None},
    "completion_tokens": 50,
    "completion_tokens_details": {"reasoning_tokens": 30},
}
RESPONSES = {
    "input_tokens": 1000,
    "input_tokens_details": {"cached_tokens": 600},
    "output_tokens": 50,
    "output_tokens_details": {"reasoning_tokens": 30},
}
ANTHROPIC = {
    "input_tokens": 300,
    "cache_read_input_tokens": 600,
    "cache_creation_input_tokens": 100,
    "output_tokens": 50,
}
GEMINI = {
    "promptTokenCount": 1000,
    "cachedContentTokenCount": 600,
    "candidatesTokenCount": 20,
    "thoughtsTokenCount": 30,
}
GEMINI_SDK = {
    "prompt_token_count": 1000,
    "cached_content_token_count": 600,
    "candidates_token_count": 20,
    "thoughts_token_count": 30,
    "prompt_tokens_details": None,
}
DEEPSEEK = CHAT | {"prompt_cache_hit_tokens": 600, "prompt_cache_miss_tokens": 400}
LITELLM = CHAT | {"cache_read_input_tokens": 600, "cache_creation_input_tokens": 100}
GPT_5 = 400 * 2 + 120 + 500  # in millionths of a dollar: new input, cached input, and output


def usage(*records, **options):
    Path("log.jsonl").write_text("".join(f"{json.dumps(record)}\n" for record in records))
    return tokcli.count(Path("log.jsonl"), usage=True, **options)


@pytest.mark.parametrize(
    ("record", "cost"),
    [
        ({"model": "gpt-5", "usage": CHAT}, GPT_5),
        ({"model": "gpt-5-2025-08-07", "output": [], "usage": RESPONSES}, GPT_5),
        ({"custom_id": "1", "response": {"body": {"model": "gpt-5", "usage": CHAT}}}, GPT_5),
        ({"request": {"model": "gpt-5", "input": "Hi"}, "response": {"usage": RESPONSES}}, GPT_5),
        ({"model": "claude-sonnet-4-5", "usage": ANTHROPIC}, 900 + 180 + 400 + 500),
        ({"message": {"model": "claude-sonnet-4-5", "usage": ANTHROPIC}}, 900 + 180 + 400 + 500),
        ({"model": "claude-sonnet-4-5", "usage": CHAT}, 1200 + 180 + 500),
        ({"model": "claude-sonnet-4-5", "usage": LITELLM}, 900 + 180 + 400 + 500),
        ({"modelVersion": "gemini-2.5-flash", "usageMetadata": GEMINI}, 2000 + 600 + 500),
        ({"model": "gemini-2.5-flash", "usage": GEMINI}, 2000 + 600 + 500),
        ({"model_version": "gemini-2.5-flash", "usage_metadata": GEMINI_SDK}, 2000 + 600 + 500),
        ({"model": "deepseek-chat", "usage": DEEPSEEK}, 2800 + 600 + 500),
    ],
)
def test_each_shape(record, cost):
    result = usage(record)
    assert (result.cost, result.total, result.tokenizer) == (Decimal(cost) / 10**6, 1000, None)
    recorded = result.to_dict()["usage"]
    assert (recorded["cache_read_tokens"], recorded["output_tokens"]) == (600, 50)


def test_an_array_of_responses_and_a_field():
    record = {"model": "gpt-5", "usage": CHAT}
    assert tokcli.count(json.dumps([record] * 3, indent=1), usage=True).total == 3000
    assert usage({"reply": record}, field="reply").total == 1000
    assert usage({"model": "gpt-5", "spent": CHAT}, field="spent").cost * 10**6 == GPT_5


def test_a_tier_is_that_of_each_request():
    sizes = 1000, 1000, 1001
    records = ({"input_tokens": size, "output_tokens": 0} for size in sizes)
    result = usage(*({"model": "claude-sonnet-4-5", "usage": one} for one in records))
    assert result.cost * 10**6 == 2000 * 3 + 1001 * 6


@pytest.mark.parametrize(
    ("asked", "served", "price", "warnings"),
    [
        ("auto", "priority", 4, 0),
        ("priority", None, 4, 0),
        ("priority", "default", 2, 0),
        ("fast", None, 2, 1),  # which the list lacks
    ],
)
def test_a_service_tier_has_its_own_prices(heard, asked, served, price, warnings):
    record = {
        "request": {"model": "gpt-5", "input": "Hi", "service_tier": asked},
        "response": {"service_tier": served, "usage": {"input_tokens": 7, "output_tokens": 0}},
    }
    assert usage(record, record, observer=heard).cost * 10**6 == 14 * price
    assert len(heard.warnings) == warnings
    counted = tokcli.count(Path("log.jsonl"), chat=True)
    assert counted.cost * 10**6 == counted.total * price


def test_geminis_spelling_of_a_tier_is_read():
    served = {"promptTokenCount": 7, "serviceTier": "flex"}
    assert unwrap({"usageMetadata": served}).tier == (("service_tier", "flex"),)
    assert unwrap({"contents": [], "serviceTier": "flex"}).tier == (("service_tier", "flex"),)


def test_given_prices_and_models(heard):
    record = {"model": "gpt-5", "usage": CHAT}
    assert usage(record, price_in=1).cost * 10**6 == 1000 + 500
    assert usage(record, model="gpt-4o-mini", observer=heard).cost * 10**6 == 400 + 300 + 500
    assert ["gpt-5 (1)" in warning for warning in heard.warnings] == [True]
    assert usage({"usage": CHAT}, price_in=1, price_out=2).cost * 10**6 == 1100


@pytest.mark.parametrize("model", ["house-model", None])
@pytest.mark.parametrize("prices_given", [{}, {"price_in": 1}])
def test_a_missing_price_passes_no_cost_limit(model, prices_given, heard):
    record = {"model": model, "usage": CHAT}
    assert usage(record, observer=heard, **prices_given).cost is None and heard.warnings
    with pytest.raises(tokcli.TokcliError, match="cannot be checked"):
        usage(record, max_cost=100, **prices_given)


@pytest.mark.parametrize(
    "bad",
    [
        {"error": "rate limit"},
        {"usage": {"tokens": 5}},
        {"usage": {"input_tokens": -5, "output_tokens": 1}},
        {"usage": {"input_tokens": "5", "output_tokens": 1}},
        {"usage": {"input_tokens": 10**400, "output_tokens": 1}},
        {"model": "gpt-5", "usage": CHAT | {"prompt_tokens": 5}},
        7,
    ],
)
def test_a_record_with_no_usable_usage(bad):
    good = {"model": "gpt-5", "usage": CHAT}
    with pytest.raises(tokcli.TokcliError, match=r"log\.jsonl, line 2"):
        usage(good, bad)
    result = usage(good, bad, skip_bad=True)
    assert (result.total, result.skipped) == (1000, 1)


@pytest.mark.parametrize("name", ["anthropic", "gemini", "openai-chat", "openai-responses"])
def test_the_input_of_real_logs_is_what_was_billed(name):
    path = real.requests() / f"{name}.jsonl"
    records = [json.loads(line) for line in path.read_text().splitlines()]
    billed = [one["billed"] + one["usage"].get("toolUsePromptTokenCount", 0) for one in records]
    assert [row.tokens for row in tokcli.count(path, usage=True, by="document").rows] == billed


def test_a_budget_does_not_pass_without_the_steps_that_are_billed_apart(heard):
    steps = [{"type": "compaction", "input_tokens": 180_000}, {"type": "message", **ANTHROPIC}]
    record = {"model": "claude-sonnet-4-5", "usage": ANTHROPIC | {"iterations": steps}}
    with pytest.raises(tokcli.ErrorWithResult, match="max_cost cannot be checked"):
        usage(record, max_cost=0.01)
    result = usage(record, max_cost=0.01, uncounted="warn", by="document", observer=heard)
    assert result.passed and "separately billed step (1)" in heard.warnings[0]
    assert [(part.type, part.where) for part in result.rows[0].parts] == [
        ("compaction", "iteration 1")
    ]
    record["usage"]["iterations"] = steps[1:]
    assert usage(record, max_cost=0.01).passed


def test_a_modality_that_is_no_string_is_a_bad_record():
    figures = GEMINI | {"promptTokensDetails": [{"modality": 1, "tokenCount": 1000}]}
    with pytest.raises(tokcli.TokcliError, match="line 1: its usage cannot be read"):
        usage({"model": "gemini-2.5-flash", "usage": figures})
