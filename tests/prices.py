"""A price list of the tests' own, since the real one changes with each release."""

from copy import deepcopy
from decimal import Decimal

import pytest
from genai_prices import data_snapshot
from genai_prices.types import (
    ClauseRegex,
    ModelInfo,
    ModelPrice,
    PriceVariant,
    Provider,
    Tier,
    TieredPrices,
)


def model(name, reading, writing=10, context=None, priority=None, **others):
    prices = {"input_mtok": reading, "output_mtok": writing, **others}
    prices = {key: Decimal(p) if isinstance(p, int | str) else p for key, p in prices.items()}
    match = ClauseRegex(regex=rf"^{name}(-\d{{4}}.*)?$")
    info = ModelInfo(id=name, match=match, context_window=context, prices=ModelPrice(**prices))
    if priority:
        dearer = ModelPrice(input_mtok=Decimal(priority))
        info.price_variants = [PriceVariant(when={"service_tier": "priority"}, prices=dearer)]
    return info


MODELS = {
    "openai": [
        model("gpt-4", 30, context=8192),
        model("gpt-4o", "2.5", context=128_000),
        model("text-embedding-3-small", 1, None),
        model("tts-1", None, None, requests_kcount=15),
        model("gpt-4o-mini", 1, context=1000, cache_read_mtok="0.5"),
        model("gpt-5", 2, context=400_000, priority=4, cache_read_mtok="0.2"),
        model("gpt-5-pro", 100, context=400_000),
        model("gpt-oss-120b", 1, context=131_072),
    ],
    "anthropic": [
        model(
            "claude-sonnet-4-5",
            TieredPrices(Decimal(3), [Tier(1000, Decimal(6))]),
            context=200_000,
            cache_read_mtok="0.3",
            cache_write_mtok=4,
        )
    ],
    "google": [
        model("gemini-2.5-flash", 5, cache_read_mtok=1),
        model("gemma-3-4b-it", 1),
        model("gemma-free", None, None),
    ],
    "openrouter": [model("openai/gpt-4o", 3, context=128_000)],
    "deepseek": [model("deepseek-chat", 7, context=64_000, cache_read_mtok=1)],
}


@pytest.fixture
def prices():
    """The providers keep their real rules for matching names and reading usage."""
    real = {provider.id: provider for provider in data_snapshot.get_snapshot().providers}
    providers = [
        Provider(**vars(real[id]) | {"models": deepcopy(MODELS.get(id, []))})
        for id in (*MODELS, "aws")
    ]
    data_snapshot.set_custom_snapshot(data_snapshot.DataSnapshot(providers, False))
    yield
    data_snapshot.set_custom_snapshot(None)
