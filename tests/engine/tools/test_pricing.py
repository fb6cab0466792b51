from decimal import Decimal

import pytest
from genai_prices import Usage, calc_price

from tokcli.engine.errors import TokcliError
from tokcli.engine.tools.pricing import find_pricing, is_stand_in, own_tokenizer


def test_a_tiered_price_is_genai_prices_own():
    pricing = find_pricing("claude-sonnet-4-5", output_tokens=100)
    for tokens in (1000, 300_000):
        usage = Usage(input_tokens=tokens, output_tokens=100)
        assert pricing.cost(tokens) == calc_price(usage, "claude-sonnet-4-5").total_price
    assert pricing.cost(300_000) > 3 * pricing.cost(100_000)


def test_an_override_replaces_one_price_and_keeps_the_other():
    reply = calc_price(Usage(output_tokens=1000), "gpt-4o").total_price
    pricing = find_pricing("gpt-4o", price_in=10, output_tokens=1000, context=100_000)
    assert pricing.cost(65_000) == Decimal("0.65") + reply
    assert pricing.context_share(65_000) == 0.66


@pytest.mark.parametrize("name", ["gpt-4o", "openai/gpt-4o", "openai:gpt-4o", "GPT-4o-2024-08-06"])
def test_a_model_may_name_its_provider(name):
    pricing = find_pricing(name)
    assert pricing.context == 128_000
    assert not is_stand_in(pricing, own_tokenizer(pricing))
    assert not is_stand_in(pricing, "o200k_base") and is_stand_in(pricing, "gpt2")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"price_in": -1.0}, "from 0 up"),
        ({"price_in": float("nan")}, "from 0 up"),
        ({"price_out": 1.0}, "needs --price-in"),
        ({"price_in": 1.0, "output_tokens": 5}, "Add --price-out"),
        ({"output_tokens": 5}, "needs --model"),
        ({"context": 4, "output_tokens": 5}, "alone overruns"),
    ],
)
def test_flags_that_make_no_price(flags, message):
    with pytest.raises(TokcliError, match=message):
        find_pricing(None, **flags)
