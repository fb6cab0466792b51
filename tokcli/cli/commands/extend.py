"""`tokcli extend`."""

from functools import partial

from tokcli.cli.flags import Annotated, command, panel
from tokcli.cli.options import (
    Inputs,
    OneTokenizer,
)
from tokcli.cli.output import Output, output_flag
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.texts import one_text
from tokcli.engine.errors import TokcliError
from tokcli.engine.weights.locate import open_weights
from tokcli.render import extend as view
from tokcli.render.common.layout import Drawing
from tokcli.tools.common.destinations import check_not_tokenizer, check_output
from tokcli.tools.extend import api as tool
from tokcli.tools.extend.resize import Init, check_folder, write_model

named_flag = panel("Tokens by name")
corpus_flag = panel("Tokens from a corpus")
model_flag = panel("Model")

Texts = list[str] | None
_MAX_NEW_TOKENS = 1_000_000
_MAX_LIST_BYTES = 16_000_000  # bytes


@command(formats=("table", "json"), without=("path", "text", "raw", "no_ignore"))
def extend(
    *,
    add: Annotated[Texts, named_flag("--add", "A word or phrase. Repeatable.", "TOKEN")] = None,
    special: Annotated[
        Texts, named_flag("--special", "A control token. Repeatable.", "[ROLE=]TOKEN")
    ] = None,
    add_file: Annotated[Texts, named_flag("--add-file", "An --add on each line.", "FILE")] = None,
    special_file: Annotated[
        Texts, named_flag("--special-file", "A --special on each line.", "FILE")
    ] = None,
    paths: Annotated[
        Texts, corpus_flag("--corpus", "Text to learn from. Repeatable.", "PATH")
    ] = None,
    new: Annotated[
        int | None, corpus_flag("--new", "Learn up to N tokens.", "N", min=1, max=_MAX_NEW_TOKENS)
    ] = None,
    script: Annotated[
        str | None,
        corpus_flag(
            "--script", "The script to learn, or any. Default: the corpus's main one.", "NAME"
        ),
    ] = None,
    min_count: Annotated[
        int | None,
        corpus_flag("--min-count", "Learn nothing that is rarer. Default: 2.", "N", min=1),
    ] = None,
    eval: Annotated[Texts, corpus_flag("--eval", "Held-out text. Repeatable.", "PATH")] = None,
    weights: Annotated[
        str | None, model_flag("--weights", "Also write this model, resized.", "MODEL")
    ] = None,
    init: Annotated[
        Init | None,
        model_flag("--init", "New rows: mean (default) of the old tokens, or random.", "HOW"),
    ] = None,
    seed: Annotated[int, model_flag("--seed", "For --init random. Default: 0.", "N", min=0)] = 0,
    tensor: Annotated[
        str | None, model_flag("--tensor", "The matrix, if its name is unusual.", "NAME")
    ] = None,
    tokenizer: OneTokenizer,
    inputs: Inputs,
    destination: Annotated[
        str, output_flag("--output -o", "A folder, or a .json, .model or .tiktoken file.", "PATH")
    ],
    lossy: Annotated[
        bool, output_flag("--lossy", "Write it even if that format changes IDs.")
    ] = False,
    output: Output,
) -> None:
    """Add tokens to a tokenizer, and keep every ID that it has.

    $ tokcli extend -t gpt2 --add CRISPR --special "pad=<|pad|>" -o extended.json
    $ tokcli extend -t gpt2 --corpus tamil.txt --new 2000 -o gpt2-tamil/
    $ tokcli extend -t gpt2 --add-file terms.txt --weights distilbert/distilgpt2 -o model/
    """
    read = [path for given in (add_file, special_file, paths, eval) for path in given or ()]
    check_output("output", destination, read, inputs.as_data_set(), makes_folders=True)
    if not (add or special or add_file or special_file or paths or new):
        raise TokcliError("There is nothing to add. Give --add, --special, or --corpus with --new.")
    if bool(paths) != bool(new):
        raise TokcliError("--corpus and --new go together, as in --corpus tamil.txt --new 2000.")
    if not paths and (script or min_count or eval):
        raise TokcliError("--script, --min-count and --eval need --corpus.")
    if weights is None and (init or tensor):
        raise TokcliError("--init and --tensor need --weights.")
    observer = output.observer

    def documents(paths: Texts) -> Documents | None:
        chosen = inputs.as_data_set().replace(paths=paths)
        return Documents(chosen, threads=output.threads, observer=observer) if paths else None

    options = tool.ExtendOptions(
        add=[*(add or ()), *_listed(add_file, inputs.charset)],
        special=[*(special or ()), *_listed(special_file, inputs.charset)],
        corpus=documents(paths),
        new=new or 0,
        script=script,
        min_count=min_count or tool.ExtendOptions.min_count,
        eval=documents(eval),
        lossy=lossy,
    )
    source, model, resized = tokenizer.load(observer), None, None
    check_not_tokenizer(source.name, [destination])
    if weights is not None:
        check_folder(destination)
        destination = destination.rstrip("/") + "/"
        model = open_weights(weights, tensor, tokenizer.offline, observer)
        model.check_fit(source, tokenizer.offline)
        model.check_resizable()
    extension = tool.extend(source, destination, options, observer)
    if model:
        resized = write_model(model, extension, init or "mean", seed, observer)
    else:
        extension.conversion.write(observer)
    if output.format == "json":
        output.write_json(view.as_json(extension, resized))
    else:
        output.show(Drawing(partial(view.report, extension, resized)))


def _listed(paths: Texts, charset: str | None) -> list[str]:
    """A token on each line. Spaces around it and empty lines do not count."""
    tokens = []
    for path in paths or ():
        data = one_text(
            Documents(InputOptions([path], charset=charset), threads=1), _MAX_LIST_BYTES
        )
        if b"\0" in data:
            raise TokcliError(f"{path} is UTF-16 or binary. Save it as UTF-8, or give --charset.")
        if not (found := [token for line in data.splitlines() if (token := line.decode().strip())]):
            raise TokcliError(f"{path} lists no token. Put one on each line.")
        tokens += found
    return tokens
