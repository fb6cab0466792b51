"""The flags that commands share, each declared once, and the decorator that expands them.

    @command(formats=("table", "json"))
    def count(inputs: Inputs, tokenizer: TokenizerChoice, output: Output, top: Top = None) -> None:

A parameter whose type is a key of `GROUPS` becomes that group's flags, and receives one value.
"""

import inspect
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any, Literal, get_type_hints

from typer import Argument, Option

from tokcli.cli.settings import Costs, Output, Specials, TokenizerChoice, TokenizerChoices
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError

Function = Callable[..., Any]
_KEYWORD = inspect.Parameter.KEYWORD_ONLY


def panel(title: str) -> Function:
    """Gives `flag(names, help, metavar, **settings)`, which declares an option in that panel."""

    def flag(names: str, help: str, metavar: str | None = None, **settings: Any) -> Any:
        settings.setdefault("show_default", False)
        return Option(*names.split(), help=help, metavar=metavar, rich_help_panel=title, **settings)

    return flag


tokenizer_flag = panel("Tokenizer")
input_flag = panel("Input")
special_flag = panel("Special tokens")
cost_flag = panel("Cost")
output_flag = panel("Output")
machines_flag = panel("Many machines")

# How `train` and `pack` outgrow one process.
PartFlag = Annotated[
    str | None, machines_flag("--part", "Do one part of the job. I counts from 0.", "I/N")
]
RayFlag = Annotated[
    str | None, machines_flag("--ray", "Run on this Ray cluster, or on local.", "ADDRESS")
]
UnitSizeFlag = Annotated[
    str | None, machines_flag("--unit-size", "Bytes of input in a work unit. Default: 1G.", "SIZE")
]

_REF = "A file, model folder, hub ID, or name such as gpt2 or gpt-4o."
_SPLIT = "A rank file's split: gpt2, cl100k, o200k, llama3, qwen, tekken or none."


def _tokenizer(
    ref: Annotated[str | None, tokenizer_flag("--tokenizer -t", _REF, "REF")] = None,
    model: Annotated[
        str | None, tokenizer_flag("--model", "Use this model's tokenizer.", "NAME")
    ] = None,
    split: Annotated[str | None, tokenizer_flag("--split", _SPLIT, "NAME")] = None,
    pattern: Annotated[
        str | None, tokenizer_flag("--pattern", "A rank file's split, as a pattern.", "REGEX")
    ] = None,
    expect: Annotated[
        str | None,
        tokenizer_flag("--expect", "Exit 1 unless it has this fingerprint.", "FINGERPRINT"),
    ] = None,
    offline: Annotated[bool, tokenizer_flag("--offline", "Never use the network.")] = False,
) -> TokenizerChoice:
    return TokenizerChoice(
        ref, model=model, split=split, pattern=pattern, expect=expect, offline=offline
    )


def _tokenizers(ref: list[str] | None, **shared: Any) -> TokenizerChoices:
    return TokenizerChoices(ref or (), _tokenizer(**shared))


def _inputs(
    paths: Annotated[
        list[str] | None,
        Argument(
            help="Files or folders. None, or -, is stdin.", metavar="[PATH]...", show_default=False
        ),
    ] = None,
    text: Annotated[str | None, input_flag("--text", "Read this text itself.", "TEXT")] = None,
    lines: Annotated[bool, input_flag("--lines", "Each line is a document.")] = False,
    separator: Annotated[
        str | None, input_flag("--separator", "Cut documents at this marker.", "TEXT")
    ] = None,
    field: Annotated[
        str | None, input_flag("--field", "Read this field of JSON Lines or Parquet.", "NAME")
    ] = None,
    skip_bad: Annotated[bool, input_flag("--skip-bad", "Skip bad records and files.")] = False,
    charset: Annotated[
        str | None, input_flag("--charset", "The input's character set, if not UTF-8.", "NAME")
    ] = None,
    raw: Annotated[bool, input_flag("--raw", "Take any bytes, exactly.")] = False,
    newlines: Annotated[
        Literal["keep", "lf"], input_flag("--newlines", "lf turns CRLF and CR into LF.", "keep|lf")
    ] = "keep",
    globs: Annotated[
        list[str] | None,
        input_flag("--glob", "In folders, only these files; ! excludes. Repeatable.", "GLOB"),
    ] = None,
    hidden: Annotated[bool, input_flag("--hidden", "In folders, hidden files too.")] = False,
    no_ignore: Annotated[bool, input_flag("--no-ignore", "In folders, ignored files too.")] = False,
) -> InputOptions:
    return InputOptions(**locals())


def _specials(
    allow_special: Annotated[
        bool, special_flag("--allow-special", "Let text such as <|endoftext|> be a control token.")
    ] = False,
    add_special: Annotated[
        bool, special_flag("--add-special", "Add the model's own BOS, EOS, CLS or SEP.")
    ] = False,
) -> Specials:
    return Specials(allow_special=allow_special, add_special=add_special)


def _costs(
    price_in: Annotated[
        float | None, cost_flag("--price-in", "The price of a million input tokens.", "USD")
    ] = None,
    price_out: Annotated[
        float | None, cost_flag("--price-out", "The price of a million output tokens.", "USD")
    ] = None,
    context: Annotated[
        int | None, cost_flag("--context", "The context window, in tokens.", "N", min=1)
    ] = None,
    output_tokens: Annotated[
        int, cost_flag("--output-tokens", "Reserve and price a reply to each document.", "N", min=0)
    ] = 0,
) -> Costs:
    return Costs(**locals())


def _output(
    format: str | None = None,  # declared by `command`, from its `formats`
    json: Annotated[bool, output_flag("--json", "The same as --format json.")] = False,
    path: Annotated[
        str | None, output_flag("--output -o", "Write to this file, whole or not at all.", "FILE")
    ] = None,
    color: Annotated[
        Literal["auto", "always", "never"],
        output_flag("--color", "auto (default), always or never.", "WHEN"),
    ] = "auto",
    quiet: Annotated[bool, output_flag("--quiet -q", "No notices and no progress.")] = False,
    threads: Annotated[
        int | None,
        output_flag("--threads", "Threads to use. Default: one for each core.", "N", min=1),
    ] = None,
) -> Output:
    if json and format not in (None, "json"):
        raise TokcliError(f"--json and --format {format} disagree. Give one of them.")
    chosen = "json" if json else format or ""
    return Output(path, format=chosen, color=color, quiet=quiet, threads=threads)


GROUPS: dict[type, Function] = {
    TokenizerChoice: _tokenizer,
    TokenizerChoices: _tokenizers,
    InputOptions: _inputs,
    Specials: _specials,
    Costs: _costs,
    Output: _output,
}


def _parameters(function: Function) -> dict[str, inspect.Parameter]:
    hints = get_type_hints(function, include_extras=True)
    return {
        name: parameter.replace(kind=_KEYWORD, annotation=hints[name])
        for name, parameter in inspect.signature(function).parameters.items()
    }


def _group_flags(group: type, formats: Sequence[str]) -> dict[str, inspect.Parameter]:
    flags = _parameters(_tokenizer if group is TokenizerChoices else GROUPS[group])
    if group is TokenizerChoices:
        repeatable = tokenizer_flag("--tokenizer -t", f"{_REF} Repeatable.", "REF")
        flags["ref"] = flags["ref"].replace(annotation=Annotated[list[str] | None, repeatable])
    if group is Output:
        if "json" not in formats:
            del flags["json"]
        if formats:
            listed = ", ".join([f"{formats[0]} (default)", *formats[1:]])
            choice: Any = Literal[tuple(formats)] | None
            declared = Annotated[choice, output_flag("--format -f", f"{listed}.", "NAME")]
            flags["format"] = flags["format"].replace(annotation=declared)
        else:
            del flags["format"]
    return flags


def command(
    *, formats: Sequence[str] = (), without: Collection[str] = (), dashed_arguments: bool = False
) -> Callable[[Function], Function]:
    """Expands the groups in a command's signature.

    `formats` are the choices of `--format`, the default first. `without` names the groups'
    parameters to leave out. A command's own parameter replaces a group's of the same name, and
    both then get its value. `dashed_arguments` lets an argument start with a dash.
    """

    def expand(function: Function) -> Function:
        declared = _parameters(function)
        groups = {name: p.annotation for name, p in declared.items() if p.annotation in [*GROUPS]}
        own = {name: parameter for name, parameter in declared.items() if name not in groups}
        members = {name: _group_flags(group, formats) for name, group in groups.items()}
        flags: dict[str, inspect.Parameter] = {}
        for name in declared:
            for key, flag in (members[name] if name in groups else {name: own[name]}).items():
                if key in own or key not in without:
                    flags[key] = own.get(key, flag)

        def run(**values: Any) -> Any:
            settings = {
                name: GROUPS[group](**{key: values[key] for key in members[name] if key in values})
                for name, group in groups.items()
            }
            given = {groups[name]: setting for name, setting in settings.items()}
            if output := given.get(Output):
                output.format = output.format or next(iter(formats), "")
                inputs = given.get(InputOptions) or InputOptions(values.get("paths"))
                refs = values["ref"] or () if TokenizerChoices in given else [values.get("ref")]
                output.spare([*inputs.arguments, *refs], inputs)
            return function(**{name: values[name] for name in own}, **settings)

        run.__name__, run.__doc__ = function.__name__, function.__doc__
        run.__annotations__ = {name: flag.annotation for name, flag in flags.items()}
        vars(run).update(
            __signature__=inspect.Signature(list(flags.values())),
            context_settings={"ignore_unknown_options": dashed_arguments},
        )
        return run

    return expand
