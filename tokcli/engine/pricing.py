"""What a request costs, and how much of a model's context window it fills."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from tokcli.engine.errors import TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.observer import SILENT, Observer

if TYPE_CHECKING:
    from genai_prices.types import CalcPrice, ModelPrice, PriceCalculation

MILLION = 1_000_000
_MAX_AMOUNT = 10**9  # of a price, or of a reply


@dataclass(frozen=True)
class Listing:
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


@dataclass(frozen=True)
class Pricing:
    """Prices are in USD per million tokens. Those that are set override the listing's."""

    model: str | None = None
    listing: Listing | None = None
    price_in: Decimal | None = None
    price_out: Decimal | None = None
    context: int | None = None
    output_tokens: int = 0

    @property
    def has_price(self) -> bool:
        return self.price_in is not None or bool(self.listing and self.listing.has_price("input"))

    def cost(self, tokens: int) -> Decimal:
        """Of one request, with its reserved output. A long one may fall in a dearer tier."""
        reading = writing = fees = Decimal(0)
        if self.listing:
            quote = _quote(self.listing.prices, tokens, self.output_tokens)
            reading, writing = quote["input_price"], quote["output_price"]
            fees = quote["total_price"] - reading - writing
        if self.price_in is not None:
            reading = self.price_in * tokens / MILLION
        if self.price_out is not None:
            writing = self.price_out * self.output_tokens / MILLION
        return reading + writing + fees

    def context_share(self, tokens: int) -> float | None:
        """Of one request, with its reserved output. Above 1, it does not fit."""
        return (tokens + self.output_tokens) / self.context if self.context else None

    @property
    def source(self) -> str:
        """Where the prices come from, such as `gpt-4o at openai, by genai-prices 0.4.0`."""
        given = {"in": self.price_in, "out": self.price_out}
        parts = [f"${price:f} a million {way}" for way, price in given.items() if price is not None]
        if self.listing and self.has_price:
            from genai_prices import __version__

            hours = " in its dearest hours" * self.listing.is_peak
            listed = f"{self.listing.entry} at {self.listing.provider}{hours}"
            parts.append(f"{listed}, by genai-prices {__version__}")
        return "; ".join(parts)

    def describe(self) -> Mapping[str, Any]:
        """For a JSON report."""
        return {
            "model": self.model,
            "prices": self.source or None,
            "context": self.context,
            "output_tokens": self.output_tokens,
        }


def optional_pricing(model: str | None, observer: Observer, **given: Any) -> Pricing | None:
    """`find_pricing`, or None if neither a model nor any figure is given."""
    if model is None and not any(
        value is not None
        for value in {**given, "output_tokens": given["output_tokens"] or None}.values()
    ):
        return None
    return find_pricing(model, **given, observer=observer)


def find_pricing(
    model: str | None,
    *,
    price_in: float | None = None,
    price_out: float | None = None,
    context: int | None = None,
    output_tokens: int = 0,
    observer: Observer = SILENT,
) -> Pricing:
    """What is known of `model`, under the overrides. A warning asks for whatever is missing."""
    listing = None if model is None else find_listing(model)
    pricing = Pricing(
        model,
        listing,
        None if price_in is None else amount(price_in, "--price-in"),
        None if price_out is None else amount(price_out, "--price-out"),
        context or (listing.context if listing else None),
        output_tokens,
    )
    if price_out is not None and not pricing.has_price:
        raise TokcliError("--price-out needs --price-in, or a --model whose price is known.")
    prices_output = price_out is not None or (listing and listing.has_price("output"))
    if output_tokens and pricing.has_price and not prices_output:
        raise TokcliError("--output-tokens have no price. Add --price-out USD, per million.")
    if model is None and price_in is None and context is None:
        raise TokcliError("--output-tokens needs --model, --price-in or --context.")
    if output_tokens > _MAX_AMOUNT:
        raise TokcliError(f"--output-tokens is at most {_MAX_AMOUNT:,}.")
    if pricing.context and output_tokens > pricing.context:
        raise TokcliError(
            f"--output-tokens {output_tokens} alone overruns the context window of "
            f"{pricing.context:,} tokens. Reserve fewer, or give another --context."
        )
    lacking = {"token price": "--price-in USD"} if not pricing.has_price else {}
    lacking |= {} if pricing.context else {"context window": "--context N"}
    if model is not None and lacking:
        observer.warning(
            f"genai-prices has no {' or '.join(lacking)} for {model}. "
            f"Give {' and '.join(lacking.values())}."
        )
    return pricing


def amount(dollars: float, flag: str) -> Decimal:
    """The decimal that the user typed, so that sums of cents are exact."""
    if not 0 <= dollars <= _MAX_AMOUNT:
        raise TokcliError(
            f"{flag} is a sum in US dollars, from 0 up to a billion, and not {dollars}."
        )
    return Decimal(repr(dollars)).normalize()


def find_listing(model: str) -> Listing | None:
    """`model` may start with its provider, as in `groq:llama-3.1-8b-instant` or `openai/gpt-4o`."""
    from genai_prices import Usage, calc_price

    guesses: list[tuple[str | None, str]] = [(None, model)]
    guesses += [model.partition(mark)[::2] for mark in ":/" if mark in model]
    if registry.encoding_for(model):
        guesses.append(("openai", model))
    for provider, name in guesses:
        try:
            quote = calc_price(Usage(input_tokens=0), name, provider_id=provider)
        except LookupError:
            continue
        return _listing(name, quote)
    return None


def _listing(name: str, quote: PriceCalculation) -> Listing:
    """With today's prices at their dearest, so that a budget does not hang on the time of day."""
    model, now = quote.model, datetime.now(UTC)
    hourly = [model.get_prices(now.replace(hour=hour)) for hour in range(24)]
    dearest = max(hourly, key=lambda prices: _quote(prices, 1, 1)["total_price"])
    varies = any(prices != dearest for prices in hourly)
    return Listing(quote.provider.id, name, model.id, model.context_window, dearest, varies)


def own_tokenizer(pricing: Pricing) -> str | None:
    """The REF of the model's tokenizer. A model that is sold but not known here is an error."""
    listing = pricing.listing
    if listing is None:
        return pricing.model
    name = _without_maker(listing.model)
    is_known = registry.encoding_for(name) or registry.private_maker(name)
    if is_known or "/" in name or name.lower() in registry.REPOSITORIES:
        return name
    raise TokcliError(
        f"tokcli knows the price of {pricing.model}, but not its tokenizer. "
        "Name its hub ID or a stand-in with -t, such as -t o200k_base."
    )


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
