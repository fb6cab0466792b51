"""From a model's name to its prices, and to its tokenizer or one that stands in for it."""

from __future__ import annotations

from tokcli.engine.errors import CheckFailed, Message, Option, OptionError, TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.pricing import find_pricing, is_proxy_tokenizer, known_tokenizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.engine.pricing import Pricing
    from tokcli.engine.tokenizer import Tokenizer
    from tokcli.tools.count.options import Task

STAND_IN = "o200k_base"


def chosen_pricing(task: Task, *, needs_window: bool = True) -> Pricing | None:
    """From `model` and the cost options. It refuses what is too little to price or check by."""
    choice = task.choice
    pricing = find_pricing(
        choice.model, **task.options.costs, needs_window=needs_window, observer=task.observer
    )
    if task.budget.max_cost is not None and not (pricing and pricing.has_price):
        may_use_own = task.options.chat and task.options.by != "model" and choice.model is None
        own = Message(" {} prices each request as its own model.", Option("by", "model"))
        raise OptionError(
            "{} needs a price. Give {}, or a known {}.{}",
            Option("max_cost"),
            Option("price_in", metavar="USD"),
            Option("model"),
            own if may_use_own else "",
        )
    if pricing and choice.name and not (pricing.has_price or pricing.context):
        raise OptionError("Nothing is known of {}. Check its name.", Option("model", choice.model))
    return pricing


def chosen_tokenizer(task: Task, pricing: Pricing | None) -> Tokenizer:
    """The one that was named, or else that of `model`, or else the default."""
    choice = task.choice
    if choice.ref is None and pricing and pricing.model:
        if task.options.chat:
            from tokcli.tools.chat.model import estimating_tokenizer

            estimating = estimating_tokenizer(pricing.model)
            if estimating and not known_tokenizer(pricing):
                return choice.replace(ref=estimating).load(task.observer)
        if pricing.listing or registry.private_maker(pricing.model):
            return own_or_stand_in(task, pricing.model, known_tokenizer(pricing))
        return choice.load(task.observer)  # an unlisted name can only be a tokenizer's
    is_check = task.is_check or bool(pricing and pricing.context)
    return choice.load(task.observer, allow_builtin=not is_check)


def own_or_stand_in(task: Task, model: str, own: str | None) -> Tokenizer:
    """Loads `own`, the model's tokenizer. Many on the hub are gated, so one may be out of reach."""
    if own is not None:
        try:
            return task.choice.replace(ref=own).load(task.observer)
        except TokcliError as error:
            if isinstance(error, CheckFailed) or registry.encoding_for(own):
                raise
            warn_of_stand_in(task, model, error)
    elif (relative := registry.relative(model)) and not task.options.chat:
        closer = Option("tokenizer", relative)
        task.observer.notice(Message("{} counts with the tokenizer of its family.", closer))
    return task.choice.replace(ref=STAND_IN).load(task.observer)


def warn_of_stand_in(task: Task, model: str, error: TokcliError) -> None:
    why = Message.of(error).first_line()
    task.observer.warning(Message("{} is estimated from {}: {}", model, STAND_IN, why))


def stand_in_note(pricing: Pricing | None, tokenizer: Tokenizer) -> str | None:
    """Why counts by `tokenizer` are only estimates for the priced model, if they are."""
    if not (pricing and is_proxy_tokenizer(pricing, tokenizer.name)):
        return None
    return f"{tokenizer.name} stands in for the tokenizer of {pricing.model or 'the model'}"
