"""`tokcli play`."""

import sys

from tokcli.cli.flags import Annotated, argument, command
from tokcli.cli.options import (
    Inputs,
    SeveralTokenizers,
    Specials,
)
from tokcli.cli.output import Output
from tokcli.cli.text_arguments import texts_and_paths
from tokcli.engine.documents.texts import one_text
from tokcli.engine.errors import TokcliError
from tokcli.engine.metrics import BoundTokenizer
from tokcli.render.common.progress import wants_color
from tokcli.tools.common.named_inputs import named_documents

MAX_TEXT_BYTES = 100_000  # the editor is slow on more
_NOT_FOR_ONE_TEXT = ("lines", "separator", "field", "input_format", "skip_bad", "raw", "newlines")
_NOT_FOR_ONE_FILE = ("glob", "hidden", "no_ignore")


@command(without=(*_NOT_FOR_ONE_TEXT, *_NOT_FOR_ONE_FILE, "path", "threads"))
def play(
    tokenizers: SeveralTokenizers,
    inputs: Inputs,
    specials: Specials,
    output: Output,
    paths: Annotated[
        list[str] | None,
        argument("A text or a file to start with.", "[TEXT|FILE]"),
    ] = None,
) -> None:
    """Type or paste, and watch the tokens change. Select one to see why it is there.

    $ tokcli play -t gpt-4o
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
    loaded = tokenizers.load(output.observer)
    from tokcli.render.play import Play  # Textual is slow to import

    bound_tokenizers = [
        BoundTokenizer(tokenizer, specials.allow_special, specials.add_special)
        for tokenizer in loaded
    ]
    app = Play(bound_tokenizers, text, wants_color(output.color, sys.stdout))
    app.run()
    sys.exit(app.return_code or 0)
