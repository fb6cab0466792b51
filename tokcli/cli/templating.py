"""The flags that say how conversations are rendered, which `chat` and `count --chat` share."""

import json
from typing import Annotated, Any

from tokcli.cli.options import GROUPS, panel
from tokcli.engine.errors import TokcliError
from tokcli.engine.tools.chat.conversation import BadConversation, Templating, read_tools
from tokcli.engine.tools.chat.reading import read_json_file

chat_flag = panel("Conversations")

_TEMPLATE = "A Jinja file, or chatml, llama2, llama3, mistral or gemma."
_RESERVED = ("messages", "tools", "add_generation_prompt")


def _templating(
    template: Annotated[str | None, chat_flag("--template", _TEMPLATE, "NAME|FILE")] = None,
    generation_prompt: Annotated[
        bool, chat_flag("--add-generation-prompt", "End with the header of the next reply.")
    ] = False,
    tools: Annotated[
        str | None, chat_flag("--tools", "JSON tools, for conversations with none.", "FILE")
    ] = None,
    variables: Annotated[
        list[str] | None, chat_flag("--set", "A variable of the template.", "NAME=VALUE")
    ] = None,
) -> Templating:
    try:
        functions = [] if tools is None else read_tools(read_json_file(tools))
    except BadConversation as fault:
        raise TokcliError(f"{tools}: {fault}") from None
    return Templating(template, generation_prompt, dict(map(_variable, variables or ())), functions)


def _variable(setting: str) -> tuple[str, Any]:
    name, equals, value = setting.partition("=")
    if not (equals and name.isidentifier()) or name in _RESERVED:
        raise TokcliError(f"--set takes a variable, as in enable_thinking=false; not {setting}.")
    try:
        return name, json.loads({"True": "true", "False": "false"}.get(value, value))
    except (ValueError, RecursionError):
        return name, value


GROUPS[Templating] = _templating
