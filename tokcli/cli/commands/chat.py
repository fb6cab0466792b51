"""`tokcli chat`."""

import json
from collections.abc import Iterable, Iterator

from tokcli.cli.chat_options import ChatFlags, chat_flag
from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import (
    Inputs,
    SeveralTokenizers,
    input_flag,
)
from tokcli.cli.output import Output
from tokcli.engine.documents.blocks import Location
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.render import chat_reports
from tokcli.render.common.escapes import visible
from tokcli.render.common.export import to_json
from tokcli.render.count.figures import verdict
from tokcli.tools.chat.breakdown import Breakdown
from tokcli.tools.chat.input.conversation import Conversation
from tokcli.tools.chat.input.files import Reader, conversation_sources
from tokcli.tools.chat.model import ChatModel
from tokcli.tools.chat.templates import built_in
from tokcli.tools.chat.templating import Templating
from tokcli.tools.count.result import CountRow, Violation

Results = Iterable[tuple[Location, tuple[Conversation, list[Breakdown]]]]


@command(
    formats=("table", "json", "text", "ids", "messages"),
    without=("separator", "field", "raw", "threads"),
)
def chat(
    inputs: Inputs,
    tokenizers: SeveralTokenizers,
    chat_flags: ChatFlags,
    output: Output,
    system: Annotated[str | None, input_flag("--system", "A system message.", "TEXT")] = None,
    user: Annotated[str | None, input_flag("--user", "A user's message.", "TEXT")] = None,
    assistant: Annotated[str | None, input_flag("--assistant", "The reply.", "TEXT")] = None,
    prompt_format: Annotated[
        str | None, chat_flag("--from", "Read a prompt in this built-in format.", "NAME")
    ] = None,
    max_tokens: Annotated[
        int | None, panel("Budget")("--max", "Exit 1 if a prompt has more tokens.", "N", min=0)
    ] = None,
) -> None:
    """Apply a model's chat template to messages in the OpenAI, Anthropic or ShareGPT shape.

    $ tokcli chat -t smollm2 --system "Be brief." --user "Hi" --add-generation-prompt
    $ tokcli chat -t smollm2 train.jsonl --json  # text, IDs and the assistant mask
    $ tokcli chat -t smollm2 -t gpt-4o request.json  # each one's overhead
    $ tokcli chat --from llama3 prompt.txt -t smollm2 --format text
    """
    templating = Templating.of(**chat_flags.keywords())
    observer = output.observer
    spoken = {"system": system, "user": user, "assistant": assistant}
    if messages := [{"role": r, "content": text} for r, text in spoken.items() if text is not None]:
        if inputs.paths or inputs.text is not None or prompt_format:
            raise TokcliError(
                "--system, --user and --assistant make a conversation. Drop them, or the input."
            )
        inputs.text, inputs.charset = json.dumps(messages), None
    if prompt_format is not None:
        built_in(prompt_format, "from_")
    sources = conversation_sources(inputs, observer)
    models = []
    if output.format != "messages" or max_tokens is not None:
        loaded = tokenizers.load(observer, allow_builtin=max_tokens is None)
        models = [ChatModel(tokenizer, templating, observer) for tokenizer in loaded]
    if output.format in ("text", "ids"):
        _check_one_prompt(models, output.format)

    over: list[CountRow] = []
    masked = output.format in ("table", "json")

    def work(conversation: Conversation) -> tuple[Conversation, list[Breakdown]]:
        return conversation, [model.break_down(conversation, masked=masked) for model in models]

    def results() -> Results:
        location = None
        reader = Reader(inputs, observer, prompt_format, templating.tools)
        for location, (conversation, found) in reader.map(sources, work):
            for model, one in zip(models, found, strict=True):
                if max_tokens is not None and one.tokens > max_tokens:
                    under = f" under {model.tokenizer.name}" if len(models) > 1 else ""
                    over.append(
                        CountRow(name=f"{location}{under}", tokens=one.tokens, documents=1, largest=0)
                    )
            yield location, (conversation, found)
        if location is None:
            raise TokcliError("There is no conversation. Give a JSON file, or --user TEXT.")

    if output.format == "table":
        from tokcli.render.chat import chat_view

        output.observer.hide_bars()
        output.show_each(chat_view(location, models, found) for location, (_, found) in results())
    else:
        with output.open() as file:
            for text in _printed(results(), models, output):
                file.write(text.encode())
    for model in models:
        model.finish()
    if over:
        breach = Violation(
            check="max",
            limit=f"--max {max_tokens}",
            unit="prompt",  # type: ignore[arg-type]
            count=len(over),
            rows=tuple(over),
        )
        raise CheckFailed(verdict(breach, all(model.estimate for model in models)))


def _check_one_prompt(models: list[ChatModel], format: str) -> None:
    if len(models) > 1:
        raise TokcliError(f"--format {format} is for one tokenizer. For several, use --json.")
    if models[0].estimate:
        raise TokcliError(
            f"{models[0].estimate}, so the prompt of {models[0].tokenizer.name} is unknown.\n"
            "Use --json for its estimate, or choose a format with --template."
        )


def _printed(results: Results, models: list[ChatModel], output: Output) -> Iterator[str]:
    for number, (location, (conversation, found)) in enumerate(results):
        prompt = found[0].prompt if found else None
        if output.format == "text" and prompt:
            text = "\n" * bool(number) + prompt.rendering.text
            yield visible(text, keep="\n\t") if output.is_terminal else text
        elif output.format == "ids" and prompt:
            yield " ".join(map(str, prompt.tokens.ids)) + "\n"
        elif output.format == "messages":
            yield to_json(chat_reports.request(conversation)) + "\n"
        else:
            yield to_json(chat_reports.as_json(location, conversation, models, found)) + "\n"
