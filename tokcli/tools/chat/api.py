"""`chat`, and the checks and loading that it shares with the command."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, Literal, Unpack

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Option, OptionError, check_choice, check_range, check_size
from tokcli.engine.loading import registry
from tokcli.engine.observer import SILENT, Observer
from tokcli.tools.chat.input.files import Reader, conversation_sources
from tokcli.tools.chat.input.python_values import json_text
from tokcli.tools.chat.model import ChatModel, estimating_tokenizer
from tokcli.tools.chat.result import ChatResult
from tokcli.tools.chat.stream import Budget, ChatStream, NamedModel
from tokcli.tools.chat.templates import BUILT_IN, NAMES
from tokcli.tools.chat.templating import TemplateLike, Templating, ToolsLike
from tokcli.tools.common.arguments import check_keywords, source_inputs, tokenizer_choices
from tokcli.tools.common.choice import TokenizerChoices
from tokcli.tools.common.keywords import InputFormat, LoadKeywords, TokenizerLike, TokenizersLike

MessagesLike = Sequence[Any] | Mapping[str, Any] | str | bytes | os.PathLike[str]


class ChatKeywords(LoadKeywords, total=False):
    """The shared keywords that apply to conversations."""

    lines: bool
    field: str | None
    input_format: InputFormat
    skip_bad: bool
    charset: str | None
    newlines: Literal["keep", "lf"]
    glob: str | Sequence[str] | None
    hidden: bool
    no_ignore: bool
    data_split: str | None
    files_from: str | os.PathLike[str] | None


def chat(
    messages: MessagesLike | None = None,
    tokenizer: TokenizerLike | TokenizersLike | None = None,
    *,
    template: TemplateLike | None = None,
    tools: ToolsLike | None = None,
    set: Mapping[str, Any] | None = None,
    add_generation_prompt: bool = False,
    allow_special: bool | Collection[str] = False,
    max: int | str | None = None,
    trim: Literal["oldest"] | None = None,
    uncounted: Literal["error", "warn"] = "error",
    from_: str | None = None,
    system: str | None = None,
    user: str | None = None,
    assistant: str | None = None,
    model: str | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    **options: Unpack[ChatKeywords],
) -> ChatResult:
    """Apply a model's chat template to one conversation, and encode the prompt.

    Text in a message is no special token, unless `allow_special` says so. The template runs in a
    sandbox, whose process later calls reuse. Any number of threads may call this at once.

    Args:
        messages: A list of messages, a request to OpenAI, Anthropic or Gemini, or a record such as
            ShareGPT's or Alpaca's. Any sequence serves as a list, and a pydantic model or a
            dataclass as a dict. It may also be a string of JSON, or a path object to a file. It is
            never changed.
        tokenizer: A `Tokenizer`, anything that `load` takes, or a list of those.
        template: A Jinja file, one of the model's named templates, or "chatml", "llama2",
            "llama3", "mistral", "gemma" or "harmony". The default is the model's own.
        tools: A list of tools, or a JSON file of them, for a conversation that has none.
        set: Variables for the template, such as `{"enable_thinking": False}`.
        add_generation_prompt: End with the header of the next reply.
        allow_special: Let text in a message, such as "<tool_call>", be the template's token of that
            spelling. It may also be a set of those that are allowed.
        max: A budget in tokens. The result's `over_max` says whether the prompt exceeds it.
        trim: "oldest" drops the oldest turns until the prompt fits `max`, an estimate by its
            `high`. The system prompt and the last turn stay, even if they do not fit. The result's
            `request` is what is left, and `dropped` says what went.
        uncounted: What it is, under `max`, when a part's tokens cannot be known, as for an image
            at a URL: "error" or "warn".
        from_: `messages` is a prompt that was rendered in this built-in format.
        system, user, assistant: A conversation, in place of `messages`.
        model: Use this model's tokenizer, if `tokenizer` is not given.
        threads: As in the other functions. One conversation is rendered on one core.
        observer: Hears warnings, as when the template leaves out the tools.
        options: How a file is read, such as `field`, and the keywords of `load`.

    Returns:
        The prompt, its IDs and assistant mask, and the tokens of each message. The prompt
        formats of closed models are not public, so for those there are only estimated counts.

    Raises:
        TokcliError: `messages` is not exactly one valid conversation, the tokenizer has no
            template, the template refuses the messages, or `max` cannot be checked.

    >>> import tokcli
    >>> messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    >>> result = tokcli.chat(messages, "smollm2", add_generation_prompt=True)
    >>> print(result.text.strip())
    <|im_start|>system
    Be brief.<|im_end|>
    <|im_start|>user
    Hi<|im_end|>
    <|im_start|>assistant
    >>> result.tokens, result.ids[:3]
    (18, (1, 9690, 198))
    """
    check_keywords("chat", options, ChatKeywords.__optional_keys__)
    if messages is None and (system, user, assistant) == (None, None, None):
        raise OptionError(
            "There is no conversation. Give {} or {}.", Option("messages"), Option("user")
        )
    stream = open_stream(
        _inputs(messages, from_, options),
        tokenizer_choices(tokenizer, options, model),
        Templating.of(
            template=template,
            add_generation_prompt=add_generation_prompt,
            tools=tools,
            set=set,
            allow_special=allow_special,
        ),
        max=max,
        trim=trim,
        uncounted=uncounted,
        from_=from_,
        system=system,
        user=user,
        assistant=assistant,
        threads=threads,
        observer=observer,
    )
    result, *others = islice(stream.results(), 2)
    if others:
        raise OptionError(
            "{} holds more than one conversation: the second is at {}. Give one in each call.",
            Option("messages"),
            others[0].location,
        )
    stream.finish()
    return result


def open_stream(
    inputs: InputOptions,
    tokenizers: TokenizerChoices | None,
    templating: Templating,
    *,
    max: int | str | None,
    trim: Literal["oldest"] | None,
    uncounted: Literal["error", "warn"],
    from_: str | None,
    system: str | None,
    user: str | None,
    assistant: str | None,
    threads: int | None,
    observer: Observer,
) -> ChatStream:
    """Checks the options of `chat`, lists the input, and loads the tokenizers and templates.

    With no `tokenizers`, the conversations are only read.
    """
    max = check_size("max", max, 0)
    check_range("threads", threads, 1)
    check_choice("trim", trim, ("oldest",))
    check_choice("uncounted", uncounted, ("error", "warn"))
    if trim is not None and max is None:
        raise OptionError("{} needs {}.", Option("trim"), Option("max", metavar="N"))
    contents = {"system": system, "user": user, "assistant": assistant}
    messages = [
        {"role": role, "content": text} for role, text in contents.items() if text is not None
    ]
    if messages:
        if inputs.is_given or from_:
            raise OptionError(
                "{}, {} and {} make a conversation. Drop them, or the input.",
                *map(Option, contents),
            )
        inputs = inputs.replace(text=json_text(messages, "messages"), charset=None)
    if from_ is not None and from_ not in BUILT_IN:
        raise OptionError("{} is no built-in format. There are {}.", Option("from_", from_), NAMES)
    if inputs.field is not None and (messages or from_):
        other = Option("from_") if from_ else Option(messages[0]["role"])
        raise OptionError("{} is for records, and not for {}. Drop it.", Option("field"), other)
    sources = conversation_sources(inputs.replace(must_be_complete=max is not None), observer)
    models = []
    if tokenizers is not None:
        models = _models(tokenizers, templating, observer, allow_builtin=max is None)
    budget = Budget(max, trims=trim is not None, allows_uncounted=uncounted == "warn")
    reader = Reader(inputs, observer, from_, templating.tools, threads=threads)
    return ChatStream(reader, sources, models, budget)


def _models(
    tokenizers: TokenizerChoices, templating: Templating, observer: Observer, *, allow_builtin: bool
) -> list[NamedModel]:
    """A closed model such as Claude has no public tokenizer, and is estimated from another."""
    model, proxy = tokenizers.shared.model, None
    if model and not (tokenizers.refs or templating.template or registry.is_known(model)):
        proxy = estimating_tokenizer(model)
    if proxy:
        tokenizers = TokenizerChoices([proxy], tokenizers.shared)
    return [
        NamedModel(
            model if model and proxy else tokenizer.name,
            ChatModel(tokenizer, templating, observer, model),
            partial(ChatModel, tokenizer, templating, SILENT, model),
        )
        for tokenizer in tokenizers.load(observer, allow_builtin=allow_builtin)
    ]


def _inputs(
    messages: MessagesLike | None, from_: str | None, options: Mapping[str, Any]
) -> InputOptions:
    """Python values go through JSON, so that one reader serves them and files."""
    if isinstance(messages, bytes | os.PathLike):
        return source_inputs(messages, options)
    options = {**options, "charset": None}  # what follows is text already
    if messages is None:
        return source_inputs("", options).replace(text=None)
    if isinstance(messages, str):
        return source_inputs(messages, options)
    if from_ is not None:
        raise OptionError(
            "{} reads a rendered prompt, so {} must be a string or a path object.",
            Option("from_", from_),
            Option("messages"),
        )
    # Unescaped, a lone surrogate becomes U+FFFD, as in any Python string.
    return source_inputs(json_text(messages, "messages", ensure_ascii=False), options)
