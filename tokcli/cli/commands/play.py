"""`tokcli play`."""

import os
import sys
from functools import partial

from tokcli.cli.chat_options import ChatFlags
from tokcli.cli.flags import Annotated, argument, command
from tokcli.cli.options import (
    Costs,
    Inputs,
    SeveralTokenizers,
    Specials,
    tokenizer_flag,
)
from tokcli.cli.output import Output
from tokcli.cli.text_arguments import texts_and_paths
from tokcli.engine.documents.texts import one_text
from tokcli.engine.errors import TokcliError
from tokcli.engine.loading import registry
from tokcli.engine.observer import Observer
from tokcli.engine.pricing import find_pricing, own_tokenizer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.render.common.progress import wants_color
from tokcli.render.play.settings import Settings
from tokcli.tools.chat.templating import Templating
from tokcli.tools.common.choice import TokenizerChoice
from tokcli.tools.common.named_inputs import named_documents

MAX_TEXT_BYTES = 100_000  # the editor is slow on more
_NOT_FOR_ONE_TEXT = ("lines", "separator", "field", "input_format", "skip_bad", "raw", "newlines")
_NOT_FOR_ONE_FILE = ("glob", "hidden", "no_ignore", "data_split", "files_from")


@command(
    without=(*_NOT_FOR_ONE_TEXT, *_NOT_FOR_ONE_FILE, "path", "threads"),
    common="--tokenizer --model",
    reworded=[tokenizer_flag("--model", "Use this model's tokenizer, prices and context window.")],
)
def play(
    tokenizers: SeveralTokenizers,
    inputs: Inputs,
    specials: Specials,
    chat: ChatFlags,
    costs: Costs,
    output: Output,
    paths: Annotated[
        list[str] | None,
        argument("A text or a file to start with.", "[TEXT|FILE]"),
    ] = None,
) -> None:
    """Type or paste, and watch the tokens change. Select one to see why it is there.

    $ tokcli play --model gpt-4o
    $ tokcli play -t gpt2 -t bert -t t5 "How many r's are in strawberry?"
    """
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        raise TokcliError(
            "play needs a terminal, for both its keys and its screen.\n"
            "In a pipe or a script, use tokcli inspect or tokcli compare."
        )
    text = ""
    if inputs.paths or inputs.text:
        text = one_text(
            named_documents(texts_and_paths(inputs), 1, output.observer), MAX_TEXT_BYTES
        ).decode()
    shared = tokenizers.shared
    pricing = find_pricing(shared.model, **vars(costs), observer=output.observer)
    if pricing and pricing.model and not tokenizers.refs:
        tokenizers.refs = [own_tokenizer(pricing) or pricing.model]
    chat_keywords = chat.keywords()
    chat_keywords["tools"] = Templating.of(**chat_keywords).tools  # read the file only once
    loaded = tokenizers.load(output.observer)
    from tokcli.render.play.app import Play  # Textual is slow to import

    settings = Settings(
        load=partial(_load, shared),
        names=[*registry.REPOSITORIES, *registry.known_names()],  # the open models first
        chat=chat_keywords,
        pricing=pricing,
        allow_special=specials.allow_special,
        add_special=specials.add_special,
        color=wants_color(output.color, sys.stdout),
    )
    app = Play(loaded, text, settings)
    app.run()
    sys.exit(app.return_code or 0)


def _load(shared: TokenizerChoice, name: str, observer: Observer) -> Tokenizer:
    """Loads a name that is typed later. It gets `--split` or `--pattern` only if it needs one."""
    choice = shared.replace(ref=os.path.expanduser(name), expect=None)
    try:
        return choice.replace(split=None, pattern=None).load(observer)
    except TokcliError:
        if (shared.split, shared.pattern) == (None, None):
            raise
        return choice.load(observer)
