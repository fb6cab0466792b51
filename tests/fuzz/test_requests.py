"""Damaged API requests, images, usage and budgets give a sound result or a `TokcliError`."""

import base64
import json
from contextlib import suppress
from pathlib import Path

import pytest

import tokcli
from tests.mutations import damaged_bytes, damaged_json
from tests.tools.chat.requests.estimating import HI, count, image, user
from tests.tools.chat.requests.test_shapes import APIS, SAMPLES
from tests.tools.count import test_usage
from tokcli import TokcliError
from tokcli.render.common.export import to_json

SCHEMA = {
    "properties": {"a": {"$ref": "#/$defs/A"}, "b": {"anyOf": [{"$ref": "#/$defs/A/items"}]}},
    "required": ["a"],
    "$defs": {"A": {"items": {"enum": [1], "default": 1}, "additionalProperties": {"$ref": "#"}}},
}
BUDGETS = b"""tokenizer = "builtin"
[[budget]]
glob = ["*.txt", "!b.txt"]
max = "4k"
max_cost = 0.5
price_in = 2
baseline = "base.json"
max_growth = "5%"
[[budget]]
name = "logs"
glob = "*.jsonl"
chat = true
set = { a = [1] }
context = 900
by = "model"
"""


def check_estimates(request):
    for model in ("gpt-5", "claude-opus-4-8", "gemini-2.5-pro"):
        with suppress(TokcliError):
            found = count(request, model)
            assert found.low <= found.tokens <= found.high


@pytest.mark.parametrize("api", APIS)
def test_every_member_of_the_sdks_unions(api):
    model, key, hi = APIS[api]
    samples = [(place, value) for name, place, value in SAMPLES if name == api]
    for start in range(0, len(samples), 8):
        some = samples[start : start + 8]
        request = {
            "model": model,
            key: [hi, *(value for place, value in some if place == "item")],
            "tools": [value for place, value in some if place == "tool"],
        }
        for damaged in damaged_json(request, 12):
            check_estimates(damaged)


def test_schemas():
    for schema in damaged_json(SCHEMA, 150):
        tools, format = [{"name": "f", "parameters": schema}], {"json_schema": {"schema": schema}}
        check_estimates({"messages": [HI], "tools": tools, "response_format": format})


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP"])
def test_images(format):
    for data in damaged_bytes(base64.b64decode(image(40, 30, format)), 60):
        source = {"data": base64.b64encode(data).decode()}
        check_estimates([user({"type": "image", "source": source})])


@pytest.mark.usefixtures("prices")
@pytest.mark.parametrize(
    ("model", "shape"),
    [
        ("gpt-5", "CHAT"),
        ("gpt-5", "RESPONSES"),
        ("claude-sonnet-4-5", "ANTHROPIC"),
        ("gemini-2.5-flash", "GEMINI_SDK"),
        ("deepseek-chat", "DEEPSEEK"),
    ],
)
def test_recorded_usage(model, shape):
    record = {"model": model, "service_tier": "priority", "usage": getattr(test_usage, shape)}
    for damaged in damaged_json({"response": record}, 60):
        with suppress(TokcliError):
            result = tokcli.count(json.dumps(damaged), usage=True)
            assert to_json(result.to_dict()) and min(result.total, result.cost or 0) >= 0


def test_budgets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("One line.")
    Path("a.jsonl").write_text(json.dumps([HI]))
    tokcli.count(Path("a.txt"), "builtin", save_baseline="base.json")
    Path("tokcli.toml").write_bytes(BUDGETS)
    assert tokcli.count(budgets=True, offline=True).passed
    for data in damaged_bytes(BUDGETS, 150):
        Path("tokcli.toml").write_bytes(data)
        with suppress(TokcliError):
            assert to_json(tokcli.count(budgets=True, offline=True).to_dict())
