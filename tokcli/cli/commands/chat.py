"""`tokcli chat`."""

from collections.abc import Iterable, Iterator

from tokcli.cli.chat_options import ChatFlags, chat_flag
from tokcli.cli.flags import Annotated, Literal, command
from tokcli.cli.options import UNCOUNTED_FLAG, Inputs, SeveralTokenizers, budget_flag, input_flag
from tokcli.cli.output import Output, output_flag
from tokcli.engine.errors import CheckFailed, TokcliError
from tokcli.render.common.escapes import without_codes
from tokcli.render.common.export import to_json
from tokcli.render.common.numbers import counted
from tokcli.tools.chat.api import open_stream
from tokcli.tools.chat.result import ChatResult
from tokcli.tools.chat.stream import NamedModel
from tokcli.tools.chat.templating import Templating


@command(
    formats=("table", "json", "text", "ids", "messages", "request"),
    without=("separator", "raw"),
    common="--tokenizer --system --user --assistant --add-generation-prompt --template "
    "--max --format --json",
    reworded=[
        output_flag(
            "--format",
            "Write a table (default), json, the prompt as text or ids, "
            "or the conversation as messages or as a request.",
        ),
        input_flag("--lines", "Read each line as a conversation."),
    ],
)
def chat(
    inputs: Inputs,
    tokenizers: SeveralTokenizers,
    chat_flags: ChatFlags,
    output: Output,
    system: Annotated[
        str | None, input_flag("--system", "Use this system message, in place of a file.", "TEXT")
    ] = None,
    user: Annotated[
        str | None,
        input_flag("--user", "Use this message from the user, in place of a file.", "TEXT"),
    ] = None,
    assistant: Annotated[
        str | None, input_flag("--assistant", "Add this reply from the assistant.", "TEXT")
    ] = None,
    field: Annotated[
        str | None,
        input_flag(
            "--field", "Read the conversation from this field or column of each record.", "NAME"
        ),
    ] = None,
    allow_special: Annotated[
        bool,
        chat_flag(
            "--allow-special", "Read text such as <|im_end|> in a message as that special token."
        ),
    ] = False,
    from_: Annotated[
        str | None,
        chat_flag(
            "--from",
            "Read the input as a prompt in this built-in template, such as llama3.",
            "NAME",
        ),
    ] = None,
    max_tokens: Annotated[
        int | None, budget_flag("--max", "Exit 1 if a prompt has more than N tokens.", "N", min=0)
    ] = None,
    trim: Annotated[
        Literal["oldest"] | None,
        budget_flag("--trim", "Drop the oldest turns until the prompt fits --max.", "oldest"),
    ] = None,
    uncounted: Annotated[Literal["error", "warn"], UNCOUNTED_FLAG] = "error",
) -> None:
    """Apply a model's chat template to messages, API requests or the records of a data set.

    $ tokcli chat -t smollm2 --system "Be brief." --user "Hi" --add-generation-prompt
    $ tokcli chat -t smollm2 train.jsonl --json  # with the assistant mask
    $ tokcli chat -t smollm2 -t gpt-4o request.json  # each one's overhead
    $ tokcli chat --model gpt-4o request.json --max 8k --trim oldest --format request
    $ tokcli chat --from llama3 prompt.txt -t smollm2 --format text
    """
    needs_tokenizer = output.format not in ("messages", "request") or max_tokens is not None
    stream = open_stream(
        inputs,
        tokenizers if needs_tokenizer else None,
        Templating.of(**chat_flags.keywords(), allow_special=allow_special),
        max=max_tokens,
        trim=trim,
        uncounted=uncounted,
        from_=from_,
        system=system,
        user=user,
        assistant=assistant,
        threads=output.threads,
        observer=output.observer,
    )
    if output.format in ("text", "ids"):
        _check_one_prompt(stream.models, output.format)

    over_max: list[tuple[str, int]] = []
    trimmed: list[tuple[int, int]] = []  # the turns and messages that each conversation lost

    def results() -> Iterator[ChatResult]:
        for result in stream.results(masked=output.format in ("table", "json")):
            over_max.extend(_over_max(result))
            if trim and (dropped := result.results[0].dropped) and dropped.turns:
                trimmed.append((dropped.turns, dropped.messages))
            yield result

    if output.format == "table":
        from tokcli.render.chat import chat_view  # imports rich

        output.observer.hide_bars()
        output.show_each(map(chat_view, results()))
    else:
        if output.format not in ("text", "ids"):
            lines = _json_lines(results(), output.format)
        elif max_tokens is None:
            lines = _prompt_lines(stream.bare_prompts(as_ids=output.format == "ids"), output)
        elif output.format == "ids":
            lines = _prompt_lines((" ".join(map(str, one.ids or ())) for one in results()), output)
        else:
            lines = _prompt_lines((one.text or "" for one in results()), output)
        output.write_each(lines, flush=stream.reads_a_pipe)
    if trimmed and output.format not in ("table", "json"):  # those two say it themselves
        from tokcli.render.chat import oldest_turns

        turns, messages = map(sum, zip(*trimmed, strict=True))
        output.observer.notice(
            f"Dropped {oldest_turns(turns)} ({counted(messages, 'message')}) "
            f"of {counted(len(trimmed), 'conversation')}."
        )
    # Without a budget, a request that is printed back loses nothing and has no figures.
    if needs_tokenizer or output.format == "messages":
        stream.finish()
    if over_max:
        from tokcli.render.chat import over_max_message

        is_estimate = all(one.model.estimate for one in stream.models)
        limit = f"--max {max_tokens}"
        if trim:
            limit += " with only the last turn left"
        if trim and is_estimate:
            limit += ", at the top of the range"
        raise CheckFailed(over_max_message(over_max, limit, is_estimate))


def _over_max(result: ChatResult) -> Iterator[tuple[str, int]]:
    """The name and the tokens of each prompt that is over the budget."""
    for prompt in result.results:
        if prompt.over_max:
            under = f" under {prompt.name}" if len(result.results) > 1 else ""
            yield result.location + under, prompt.high if prompt.dropped else prompt.tokens


def _check_one_prompt(models: list[NamedModel], format: str) -> None:
    if len(models) > 1:
        raise TokcliError(f"--format {format} is for one tokenizer. For several, use --json.")
    if reason := models[0].model.estimate:
        raise TokcliError(
            f"{reason}, so the prompt of {models[0].name} is unknown.\n"
            "Use --json for its estimate, or choose a format with --template."
        )


def _prompt_lines(prompts: Iterable[str], output: Output) -> Iterator[str]:
    for number, prompt in enumerate(prompts):
        if output.format == "ids":
            yield prompt + "\n"
        else:
            text = f"\n{prompt}" if number else prompt
            yield without_codes(text, keep="\n\t") if output.is_terminal else text


def _json_lines(results: Iterable[ChatResult], format: str) -> Iterator[str]:
    for result in results:
        if format == "messages":
            yield to_json(result.to_request()) + "\n"
        elif format == "request":
            yield _request_line(result)
        else:
            yield to_json(result.to_dict()) + "\n"


def _request_line(result: ChatResult) -> str:
    try:
        return to_json(result.request) + "\n"
    except ValueError:
        raise TokcliError(
            f"{result.location} holds NaN or an infinite number, which JSON does not allow."
        ) from None
