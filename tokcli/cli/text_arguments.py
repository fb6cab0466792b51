"""Tells texts from paths, for the commands whose arguments may be either."""

import os

import regex

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.urls import as_typed
from tokcli.tools.common.named_inputs import PathArgument, TextArgument

# No whitespace, and either a slash or an extension that starts with a letter: not `3.14`.
_LIKE_A_PATH = regex.compile(r"(?=\S*+\Z).*?(?:/|\.\p{L}[\p{L}\p{N}_]*+\Z)")


def is_text(argument: str) -> bool:
    """What looks like a path is one, so that a mistyped name is an error and not four tokens."""
    typed = as_typed(argument)
    return not (argument == "-" or os.path.lexists(argument) or _LIKE_A_PATH.match(typed))


def texts_and_paths(inputs: InputOptions) -> InputOptions:
    """The source to give a function: `inputs`, with each argument that names no file as a text."""
    if not any(map(is_text, inputs.paths)):
        return inputs
    return inputs.replace(paths=[], items=list(map(_item, inputs.paths)))


def unquoted_advice(arguments: list[str]) -> str | None:
    """What to say of several bare words, which are likelier one text, or IDs, than many texts."""
    if len(arguments) < 2 or not all(is_text(one) and one.split() == [one] for one in arguments):
        return None
    if all(one.strip("[],").isdecimal() for one in arguments):
        return "These numbers are read as text. If they are IDs, use tokcli decode."
    return f"These are {len(arguments):,} texts. For one text with its spaces, put it in quotes."


def _item(argument: str) -> TextArgument | PathArgument:
    return TextArgument(as_typed(argument)) if is_text(argument) else PathArgument(argument)
