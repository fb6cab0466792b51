"""The options that say how conversations are rendered, which `chat` and `count` share."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tokcli.engine.documents.sources import MissingFile
from tokcli.engine.errors import Message, Option, OptionError, TokcliError
from tokcli.engine.runtime.allowed import Allowed
from tokcli.tools.chat.input.conversation import (
    RESERVED_VARIABLES,
    BadConversation,
    check_values,
    read_tools,
)
from tokcli.tools.chat.input.python_values import json_copy
from tokcli.tools.common.arguments import read_small_file

TemplateLike = str | os.PathLike[str]
ToolsLike = Sequence[Any] | str | os.PathLike[str]

MAX_TOOLS_BYTES = 8 << 20


@dataclass(frozen=True)
class Templating:
    """How conversations are rendered. `Templating()` stands for no option at all."""

    template: str | None = None
    generation_prompt: bool = False
    variables: Mapping[str, Any] = field(default_factory=dict)
    tools: list[dict[str, Any]] = field(default_factory=list)  # for conversations that have none
    allow_special: Allowed = False  # the template's tokens that a message's text may become

    @classmethod
    def of(
        cls,
        *,
        template: TemplateLike | None = None,
        add_generation_prompt: bool = False,
        tools: ToolsLike | None = None,
        set: Mapping[str, Any] | None = None,
        allow_special: bool | Collection[str] = False,
    ) -> Templating:
        """Checks and copies the public keywords. `tools` may be the path of a JSON file."""
        return cls(
            _template(template),
            bool(add_generation_prompt),
            _variables(set),
            _tools(tools),
            _allowed(allow_special),
        )


def choose_templating(
    chat: bool, *, allow_special: bool | Collection[str] = False, **keywords: Any
) -> Templating | None:
    """For a function that reads conversations only under `chat`. Without it, there is none."""
    if chat:
        return Templating.of(allow_special=allow_special, **keywords)
    if given := [
        Option(name) for name, value in keywords.items() if value not in (None, False, {})
    ]:
        verb = "needs" if len(given) == 1 else "need"
        raise OptionError("{} {} {}.", Message.joined(" and ", given), verb, Option("chat", True))
    return None


def read_tools_file(path: str) -> list[dict[str, Any]]:
    """The file holds a list of tools, or a request that has one."""
    data = read_small_file(path, MAX_TOOLS_BYTES, Option("tools"))
    try:
        match json.loads(data):
            case list(tools) | {"tools": list(tools)}:
                return read_tools(tools)
    except (ValueError, RecursionError) as error:
        raise TokcliError(f"{path} is not JSON in UTF-8: {error}.") from None
    except BadConversation as error:
        raise TokcliError(f"{path}: {error}") from None
    raise TokcliError(f'{path} must hold a list of tools, such as [{{"name": "weather"}}].')


def _template(template: TemplateLike | None) -> str | None:
    if template is None or isinstance(template, str):
        return template
    if not isinstance(template, os.PathLike):
        raise TypeError(f"template is a name or a path, not {type(template).__name__}")
    if not os.path.exists(template):  # a path object never means a built-in template
        raise MissingFile(os.fspath(template))
    return os.fspath(template)


def _allowed(allow_special: bool | Collection[str]) -> Allowed:
    if isinstance(allow_special, str):
        raise TypeError("allow_special is True, False or a collection of texts, and not one text")
    if isinstance(allow_special, Collection):
        return tuple(sorted(set(allow_special))) or False
    return bool(allow_special)


def _tools(tools: ToolsLike | None) -> list[dict[str, Any]]:
    if tools is None:
        return []
    if isinstance(tools, str | os.PathLike):
        return read_tools_file(os.fspath(tools))
    listed = json_copy(tools, "tools")
    if not isinstance(listed, list):
        raise OptionError('{} is a list of tools, such as [{"name": "weather"}].', Option("tools"))
    try:
        return read_tools(listed)
    except BadConversation as error:
        raise OptionError("{}: {}", Option("tools"), error) from None


def _variables(given: Mapping[str, Any] | None) -> dict[str, Any]:
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise TypeError(f"set maps names to values, and is not a {type(given).__name__}")
    for name in given:
        if not (isinstance(name, str) and name.isidentifier()):
            raise OptionError(
                "{} holds {}, which is no variable's name.", Option("set"), repr(name)
            )
        if name in RESERVED_VARIABLES:
            raise OptionError("{} cannot hold {}. Give it as an argument.", Option("set"), name)
    variables: dict[str, Any] = json_copy(given, "set")
    for name, value in variables.items():
        try:
            check_values(value)
        except BadConversation as error:
            raise OptionError("{}: {} {}", Option("set"), name, error) from None
    return variables
