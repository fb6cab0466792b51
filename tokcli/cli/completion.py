"""What Tab offers for a flag's value. Where nothing is offered, the shell completes paths."""

import glob
import os
from collections.abc import Callable, Iterable
from functools import partial

from tokcli.cli.flags import Command, Parameter
from tokcli.engine.loading import registry


def completer(command: Command, parameter: Parameter) -> Callable[[str], list[str]] | None:
    """A function from the start of a value to its completions, if the flag takes names."""
    names: Callable[[], Iterable[str]]
    takes_paths = False
    if parameter.choices:
        names = parameter.choices.copy
    elif parameter.flag.metavar == "REF":
        names, takes_paths = registry.known_names, True
    elif parameter.name == "--model":
        names = partial(_model_names, priced="price_in" in command.parameters)
    elif parameter.name in ("--template", "--chat-template", "--from"):
        names, takes_paths = _template_names, "FILE" in (parameter.flag.metavar or "")
    else:
        return None

    def complete(incomplete: str) -> list[str]:
        found = {name for name in names() if name.startswith(incomplete)}
        if found and takes_paths:  # the shell would now leave them out
            paths = glob.glob(glob.escape(incomplete) + "*")
            found.update(path + os.sep if os.path.isdir(path) else path for path in paths)
        return sorted(found)

    return complete


def _model_names(priced: bool) -> list[str]:
    names = [*registry.MODELS, *registry.REPOSITORIES]
    if priced:
        from genai_prices.data import providers

        names += (model.id for provider in providers for model in provider.models)
    return [name for name in names if " " not in name]


def _template_names() -> Iterable[str]:
    from tokcli.tools.chat.templates import BUILT_IN

    return BUILT_IN
