"""The tokenizers that are named, directly or by a model, and the prices of each."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from tokcli.engine.errors import Option, OptionError
from tokcli.engine.loading import registry
from tokcli.engine.observer import Observer
from tokcli.engine.pricing import Pricing, find_pricing, own_tokenizer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.common.choice import TokenizerChoices


def find_pricings(
    models: Sequence[str], costs: Mapping[str, Any], observer: Observer
) -> tuple[Pricing | None, list[Pricing]]:
    """The pricing of tokenizers in general, and, if there are several models, that of each.

    One model prices every tokenizer. Several price only their own, and leave the others to `costs`.
    """
    if len(models) < 2:
        return find_pricing(next(iter(models), None), **costs, observer=observer), []
    own = [one for model in models if (one := find_pricing(model, **costs, observer=observer))]
    if costs["price_in"] is not None:
        return find_pricing(None, **costs, observer=observer), own
    if costs["context"] is not None:
        return Pricing(context=costs["context"], output_tokens=costs["output_tokens"]), own
    return None, own


def load_named(
    choices: TokenizerChoices, pricings: Sequence[Pricing], observer: Observer
) -> list[Tokenizer]:
    """Those of `choices`, then the tokenizer of each pricing's model, under the model's name."""
    refs = [*choices.refs, *map(_own_tokenizer, pricings)]
    loaded = TokenizerChoices(refs, choices.shared).load(observer)
    for index, pricing in enumerate(pricings, len(choices.refs)):
        loaded[index] = _renamed(loaded[index], str(pricing.model))
    return loaded


def _own_tokenizer(pricing: Pricing) -> str:
    with suppress(OptionError):  # its remedy would not work among several models
        if (name := own_tokenizer(pricing)) and not registry.private_maker(name):
            return name
    raise OptionError(
        "Each of several models is counted by its own tokenizer, and that of {} is not known.\n"
        "Estimate it in a run of its own, with {} and another tokenizer, such as {}.",
        pricing.model,
        Option("model", pricing.model),
        Option("tokenizer", "o200k_base"),
    )


def _renamed(tokenizer: Tokenizer, name: str) -> Tokenizer:
    return Tokenizer(name, tokenizer.engine, lambda: tokenizer.spec)
