"""What a request costs, and how much of a model's context window it fills.

`count` imports this on its warm path, so `decimal` is imported only once there is a price.
"""

from __future__ import annotations

from tokcli.engine.errors import Message, Option, OptionError, check_size
from tokcli.engine.loading import registry
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.util.frozen import Frozen

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from decimal import Decimal
    from typing import Any

    from genai_prices import Usage
    from genai_prices.types import CalcPrice, ModelPrice, PriceCalculation

MILLION = 1_000_000
_MAX_AMOUNT = 10**9  # of a price, or of a reply

# These models keep a part of their window for the reply, and refuse a longer input. genai-prices
# lists only the whole window. The first pattern that matches the start of a name counts. The
# figures up to GPT-5.5 are from Microsoft's table of Azure OpenAI models, and the later ones from
# LiteLLM's list of models.
_INPUT_LIMITS = {
    r"gpt-5(\.\d+)?-chat": 128_000,
    r"gpt-5(\.[123])?(-|$)|gpt-5\.4-(mini|nano)|gpt-5\.6-cyber": 272_000,
    r"gpt-5\.[456](-|$)|gpt-6": 922_000,
}
# The providers of models that genai-prices finds only when it is told where to look.
_PROVIDERS = {"computer-use": "openai", "codex-": "openai", "anthropic.": "aws", "amazon.": "aws"}


class Listing(Frozen):
    """A model in the data that genai-prices bundles."""

    provider: str
    model: str  # as it was asked for
    entry: str  # the one that it matched
    context: int | None
    prices: ModelPrice
    is_peak: bool  # other hours of the day are cheaper

    def has_price(self, of: str) -> bool:
        """Of "input" or "output" tokens. Speech is sold by other units, and no price means free."""
        return getattr(self.prices, f"{of}_mtok") is not None or self.prices == type(self.prices)()


def _quote(prices: ModelPrice, input_tokens: int, output_tokens: int) -> CalcPrice:
    from genai_prices import Usage

    return prices.calc_price(Usage(input_tokens=input_tokens, output_tokens=output_tokens))


class Pricing(Frozen):
    """Prices are in USD per million tokens. Those that are set override the listing's."""

    model: str | None = None
    listing: Listing | None = None
    price_in: Decimal | None = None
    price_out: Decimal | None = None
    context: int | None = None
    input_limit: int | None = None  # if the model takes less input than its window holds
    output_tokens: int = 0

    @property
    def has_price(self) -> bool:
        return self.price_in is not None or bool(self.listing and self.listing.has_price("input"))

    @property
    def has_output_price(self) -> bool:
        return self.price_out is not None or bool(self.listing and self.listing.has_price("output"))

    def cost(self, tokens: int) -> Decimal:
        """Of one request, with its reserved output. A long one may fall in a dearer tier."""
        quote = _quote(self.listing.prices, tokens, self.output_tokens) if self.listing else None
        return self._total(quote, tokens, self.output_tokens)

    def usage_cost(self, usage: Usage) -> Decimal | None:
        """Of one recorded request, with its discounts for caching. None if a price is lacking."""
        if not self.has_price or (usage.output_tokens and not self.has_output_price):
            return None
        quote = self.listing.prices.calc_price(usage) if self.listing else None
        return self._total(quote, int(usage.input_tokens), int(usage.output_tokens))

    def _total(self, quote: CalcPrice | None, input_tokens: int, output_tokens: int) -> Decimal:
        """The listing's quote, with the prices that are set in place of its own."""
        from decimal import Decimal

        reading = writing = fees = Decimal(0)
        if quote:
            reading, writing = quote["input_price"], quote["output_price"]
            fees = quote["total_price"] - reading - writing
        if self.price_in is not None:
            reading = self.price_in * input_tokens / MILLION
        if self.price_out is not None:
            writing = self.price_out * output_tokens / MILLION
        return reading + writing + fees

    def context_share(self, tokens: int) -> float | None:
        """Of one request, with its reserved output. Above 1, it does not fit."""
        if not self.context:
            return None
        share = (tokens + self.output_tokens) / self.context
        return max(share, tokens / self.input_limit) if self.input_limit else share

    @property
    def window(self) -> int | None:
        """What a request's share is mostly of: the input limit, or else the context window."""
        is_input_stricter = self.input_limit and self.input_limit == self.max_input
        return self.input_limit if is_input_stricter else self.context

    @property
    def max_input(self) -> int | None:
        """The most tokens that a request may have, beside its reserved output."""
        if not self.context:
            return None
        return min(self.context - self.output_tokens, self.input_limit or self.context)

    @property
    def source(self) -> str:
        """Where the prices come from, such as `gpt-4o at openai, by genai-prices 0.4.0`."""
        given = {"in": self.price_in, "out": self.price_out}
        parts = [f"${price:f} a million {way}" for way, price in given.items() if price is not None]
        if self.listing and self.has_price:
            from genai_prices import __version__

            hours = " in its dearest hours" if self.listing.is_peak else ""
            listed = f"{self.listing.entry} at {self.listing.provider}{hours}"
            parts.append(f"{listed}, by genai-prices {__version__}")
        return "; ".join(parts)

    def describe(self) -> Mapping[str, Any]:
        """For a JSON report."""
        return {
            "model": self.model,
            "prices": self.source or None,
            "context": self.context,
            "input_limit": self.input_limit,
            "output_tokens": self.output_tokens,
        }


def find_pricing(
    model: str | None,
    *,
    price_in: float | Decimal | None = None,
    price_out: float | Decimal | None = None,
    context: int | str | None = None,
    output_tokens: int | str = 0,
    needs_window: bool = True,
    observer: Observer = SILENT,
) -> Pricing | None:
    """What is known of `model`, under the overrides, or None if no argument asks for a pricing.

    A warning asks for whatever is missing.
    """
    context = check_size("context", context, 1)
    output_tokens = check_size("output_tokens", output_tokens, 0)
    if (model, price_in, price_out, context, output_tokens) == (None, None, None, None, 0):
        return None
    listing = None if model is None else find_listing(model)
    input_limit = None
    if context is None and listing:
        context, input_limit = listing.context, _input_limit(listing)
    pricing = Pricing(
        model=model,
        listing=listing,
        price_in=exact_dollars("price_in", price_in),
        price_out=exact_dollars("price_out", price_out),
        context=context or input_limit,
        input_limit=input_limit,
        output_tokens=output_tokens,
    )
    _validate(pricing)
    missing = {}
    if not pricing.has_price:
        missing["token price"] = Option("price_in", metavar="USD")
    if needs_window and not pricing.context:
        missing["context window"] = Option("context", metavar="N")
    if model is not None and missing:
        what, remedy = " or ".join(missing), Message.joined(" and ", missing.values())
        observer.warning(Message("genai-prices has no {} for {}. Give {}.", what, model, remedy))
    return pricing


def _input_limit(listing: Listing) -> int | None:
    import re

    name = listing.model.lower().removeprefix("openai/")
    limits = (limit for pattern, limit in _INPUT_LIMITS.items() if re.match(pattern, name))
    limit = next(limits, None)
    return limit if limit and limit < (listing.context or limit + 1) else None


def _validate(pricing: Pricing) -> None:
    reserved = pricing.output_tokens
    if pricing.price_out is not None and not pricing.has_price:
        names = map(Option, ("price_out", "price_in", "model"))
        raise OptionError("{} needs {}, or a {} whose price is known.", *names)
    if reserved and pricing.has_price and not pricing.has_output_price:
        raise OptionError(
            "{} have no price. Add {}, per million.",
            Option("output_tokens"),
            Option("price_out", metavar="USD"),
        )
    if pricing.model is None and pricing.price_in is None and pricing.context is None:
        names = map(Option, ("output_tokens", "model", "price_in", "context"))
        raise OptionError("{} needs {}, {} or {}.", *names)
    if reserved > _MAX_AMOUNT:
        raise OptionError("{} is at most {}.", Option("output_tokens"), f"{_MAX_AMOUNT:,}")
    if pricing.context and reserved > pricing.context:
        raise OptionError(
            "{} alone overruns the context window of {} tokens. Reserve fewer, or give another {}.",
            Option("output_tokens", reserved),
            f"{pricing.context:,}",
            Option("context"),
        )


def exact_dollars(option: str, dollars: float | Decimal | None) -> Decimal | None:
    """The decimal that the user wrote for `option`, so that sums of cents are exact."""
    if dollars is None:
        return None
    from decimal import Decimal

    if not 0 <= float(dollars) <= _MAX_AMOUNT:
        raise OptionError(
            "{} is a sum in US dollars, from 0 up to a billion, and not {}.",
            Option(option),
            dollars,
        )
    return Decimal(str(dollars)).normalize()


def find_listing(model: str, tier: Mapping[str, str] | None = None) -> Listing | None:
    """`model` may start with its provider, as in `groq:llama-3.1-8b-instant` or `openai/gpt-4o`.

    `tier`, such as `{"service_tier": "priority"}`, chooses other prices where the model has them.
    """
    from genai_prices import Usage, calc_price

    model = model.removeprefix("models/")  # as Gemini's API names them
    guesses: list[tuple[str | None, str]] = [(None, model)]
    guesses += [model.partition(mark)[::2] for mark in ":/" if mark in model]
    if registry.encoding_for(model):
        guesses.append(("openai", model))
    guesses += [(provider, model) for part, provider in _PROVIDERS.items() if part in model]
    for provider, name in guesses:
        try:
            quote = calc_price(Usage(input_tokens=0), name, provider_id=provider)
        except LookupError:
            continue
        return _listing(name, quote, tier)
    return None


def _listing(name: str, quote: PriceCalculation, tier: Mapping[str, str] | None) -> Listing:
    """With today's prices at their dearest, so that a budget holds at any time of day."""
    from datetime import UTC, datetime

    model, now = quote.model, datetime.now(UTC)
    if not any(model is own for own in quote.provider.models):  # a reseller has no maker's tiers
        tier = None
    hourly = [model.get_prices(now.replace(hour=hour), tier) for hour in range(24)]
    dearest = max(hourly, key=lambda prices: _quote(prices, 1, 1)["total_price"])
    varies = any(prices != dearest for prices in hourly)
    return Listing(
        provider=quote.provider.id,
        model=name,
        entry=model.id,
        context=model.context_window,
        prices=dearest,
        is_peak=varies,
    )


def own_tokenizer(pricing: Pricing) -> str | None:
    """The name of the model's tokenizer. It is an error if only the model's price is known."""
    if pricing.model is None or pricing.listing is None:
        return pricing.model
    name = pricing.listing.model
    if known := known_tokenizer(pricing):
        return known
    if registry.private_maker(name) or "/" in name:
        return name
    raise OptionError(
        "tokcli knows the price of {}, but not its tokenizer. "
        "Name its hub ID or a stand-in with {}, such as {}.",
        pricing.model,
        Option("tokenizer"),
        Option("tokenizer", "o200k_base"),
    )


def known_tokenizer(pricing: Pricing) -> str | None:
    """The model's tokenizer, if its name is one that `load` knows, or is a known maker's hub ID.

    `google/gemma-3-4b-it` is a hub ID. `x-ai/grok-4` is only a provider and a model.
    """
    if pricing.model is None:
        return None
    name = _without_maker(pricing.listing.model if pricing.listing else pricing.model)
    if registry.encoding_for(name) or name.lower() in registry.REPOSITORIES:
        return name
    makers = {repository.partition("/")[0].lower() for repository in registry.REPOSITORIES.values()}
    for id in pricing.model, name:
        owner, slash, _ = id.partition("/")
        if slash and owner.lower() in makers and not registry.private_maker(id):
            return id
    return None


def is_proxy_tokenizer(pricing: Pricing, ref: str) -> bool:
    """Whether counts by the tokenizer `ref` are only an estimate for the priced model."""
    if pricing.model is None:
        return ref == "builtin"

    def identity(name: str) -> str:
        name = _without_maker(name)
        return registry.encoding_for(name) or registry.REPOSITORIES.get(name.lower(), name).lower()

    own = {pricing.model, pricing.listing.model if pricing.listing else pricing.model}
    return identity(ref) not in map(identity, own)


def _without_maker(name: str) -> str:
    """Resellers list `openai/gpt-4o`, which is no hub ID."""
    bare = name.removeprefix("openai/")
    return bare if registry.encoding_for(bare) else name
