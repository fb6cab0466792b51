"""Reads a flag's value when it is more than plain digits, and words what is wrong with one."""

from __future__ import annotations

from tokcli.engine.errors import TokcliError
from tokcli.engine.sizes import parse_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tokcli.cli.flags import Command, Parameter


def read_number(parameter: Parameter, text: str) -> float | None:
    """The number that `text` spells, in bounds or not."""
    if parameter.type is float:
        try:
            return float(text)
        except ValueError:
            return None
    if _is_id(parameter) and any(sign == "," or sign.isalpha() for sign in text):
        return None  # "464,206" is likelier two IDs than one
    return parse_size(text)


def bad_value(command: Command, parameter: Parameter, text: str) -> TokcliError:
    """The error for a `text` that `parameter` does not take."""
    advice = f"See tokcli {command.function.__name__} --help."
    name, low, high = parameter.name, parameter.flag.min, parameter.flag.max
    if parameter.choices:
        problem = f"{name} is one of {', '.join(parameter.choices)}, not {text!r}."
        others = [other.name for other in command.parameters.values() if text in other.choices]
        if others:
            advice = f"Did you mean {others[0]} {text}? {advice}"
    elif read_number(parameter, text) is None:
        problem = f"{name} takes {_expected(parameter)}, not {text!r}."
    elif high is None:
        problem = f"{name} must be at least {low:,}, not {text}."
    elif low is None:
        problem = f"{name} must be at most {high:,}, not {text}."
    else:
        problem = f"{name} must be from {low:,} to {high:,}, not {text}."
    return TokcliError(f"{problem}\n{advice}")


def _is_id(parameter: Parameter) -> bool:
    return parameter.flag.metavar == "ID"


def _expected(parameter: Parameter) -> str:
    if parameter.type is float:
        return "a number such as 0.5"
    return "one ID, such as 464" if _is_id(parameter) else "a whole number such as 8, 500 or 32k"
