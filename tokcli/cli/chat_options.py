"""The flags that say how conversations are rendered, which `chat` and `count --chat` share."""

import json
from typing import Annotated, Any

from tokcli.cli.options import GROUPS, panel
from tokcli.engine.errors import TokcliError
from tokcli.tools.chat.input.conversation import BadConversation, Templating, check_values
from tokcli.tools.chat.input.files import read_tools_file

chat_flag = panel("Conversations")

_TEMPLATE = (
    "A Jinja file, one of the model's named ones, or chatml, llama2, llama3, mistral, gemma."
)
_RESERVED = ("messages", "tools", "add_generation_prompt")


def _templating(
    template: Annotated[str | None, chat_flag("--template", _TEMPLATE, "NAME|FILE")] = None,
    generation_prompt: Annotated[
        bool, chat_flag("--add-generation-prompt", "End with the header of the next reply.")
    ] = False,
    tools: Annotated[
        str | None,
        chat_flag("--tools", "A JSON list of tools, for conversations with none.", "FILE"),
    ] = None,
    variables: Annotated[
        list[str] | None,
        chat_flag("--set", "A variable of the template. Repeatable.", "NAME=VALUE"),
    ] = None,
) -> Templating:
    functions = [] if tools is None else read_tools_file(tools)
    return Templating(template, generation_prompt, dict(map(_variable, variables or ())), functions)


def _variable(setting: str) -> tuple[str, Any]:
    name, equals, value = setting.partition("=")
    if not (equals and name.isidentifier()) or name in _RESERVED:
        raise TokcliError(f"--set takes a variable, as in enable_thinking=false; not {setting}.")
    try:
        parsed = json.loads({"True": "true", "False": "false"}.get(value, value))
        check_values(parsed)
    except (ValueError, RecursionError, BadConversation):
        return name, value
    return name, parsed


GROUPS[Templating] = _templating
