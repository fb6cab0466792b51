"""The flags that say how conversations are rendered."""

from tokcli.cli.flags import Annotated, FlagGroup, panel
from tokcli.engine.errors import TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

chat_flag = panel("Conversations")

_TEMPLATE = (
    "Use this chat template: chatml, llama2, llama3, mistral, gemma, harmony, "
    "a Jinja file, or one that the model has by name."
)


class ChatFlags(FlagGroup):
    template: Annotated[str | None, chat_flag("--template", _TEMPLATE, "NAME|FILE")]
    add_generation_prompt: Annotated[
        bool,
        chat_flag(
            "--add-generation-prompt",
            "End the prompt with the header of the assistant's next reply.",
        ),
    ] = False
    tools: Annotated[
        str | None,
        chat_flag("--tools", "A JSON file of tools, for conversations that have none.", "FILE"),
    ]
    set: Annotated[
        list[str] | None,
        chat_flag("--set", "Set a variable of the chat template. Repeatable.", "NAME=VALUE"),
    ]

    def keywords(self) -> "dict[str, Any]":
        """These flags as the keywords of `chat`, `count` and `Templating.of`."""
        return {
            "template": self.template,
            "add_generation_prompt": self.add_generation_prompt,
            "tools": self.tools,
            "set": self.variables(),
        }

    def variables(self) -> dict[str, object]:
        """What `--set` gives. A value is JSON if it parses as that, and otherwise a string."""
        return dict(map(_variable, self.set or ()))


def _variable(setting: str) -> tuple[str, object]:
    from tokcli.tools.chat.input.conversation import RESERVED_VARIABLES, parsed_json

    name, equals, value = setting.partition("=")
    if not (equals and name.isidentifier()) or name in RESERVED_VARIABLES:
        raise TokcliError(f"--set takes a variable, as in enable_thinking=false; not {setting}.")
    return name, parsed_json({"True": "true", "False": "false"}.get(value, value))
