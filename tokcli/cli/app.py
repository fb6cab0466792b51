"""The Typer application. A command's module is imported only when that command is asked for."""

import inspect
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

from tokcli import _native
from tokcli.cli.commands import load_command
from tokcli.cli.completion import completer
from tokcli.cli.corrections import for_usage_error
from tokcli.cli.flags import REQUIRED, Command, Flag
from tokcli.cli.help_order import listed_flags
from tokcli.engine.errors import TokcliError

MAIN, BUDGETS, FILES, EXPLORE = "Commands", "Prompts and budgets", "Data and files", "Explore"

# Name: (panel, summary), in the order of --help. The command NAME is defined in commands/NAME.py.
COMMANDS = {
    "train": (MAIN, "Learn a tokenizer from a corpus."),
    "encode": (MAIN, "Turn text into token IDs."),
    "decode": (MAIN, "Turn token IDs back into text."),
    "inspect": (MAIN, "See how a text is cut into tokens, and why."),
    "compare": (MAIN, "Compare tokenizers over texts and languages."),
    "count": (BUDGETS, "Count tokens, price them, and hold them to a budget."),
    "chunk": (BUDGETS, "Cut text to fit a token limit."),
    "chat": (BUDGETS, "Apply a chat template, and see what it costs."),
    "convert": (FILES, "Change a tokenizer's format, and verify that its IDs stay."),
    "extend": (FILES, "Add tokens to a tokenizer, and rows to its model."),
    "trim": (FILES, "Drop the tokens that a corpus does not need, and their rows."),
    "pack": (FILES, "Turn a data set into training shards."),
    "info": (EXPLORE, "Show what a tokenizer is, its vocabulary and its diagnostics."),
    "embed": (EXPLORE, "Follow text to the vectors that a model sees."),
    "play": (EXPLORE, "Type, and watch the tokens change."),
}

_HELP = """Train, run, explain and compare tokenizers.

$ tokcli train corpus.txt --vocab 32000
$ tokcli encode corpus.txt | tokcli decode
$ tokcli inspect -t gpt2 "The quick brown fox"
$ tokcli compare -t gpt2 -t gpt-4o README.md
"""

# What people type for a command, and what they are told to run. Typer finds the misspellings.
_OTHER_WORDS = {
    "encode": "tokenize tokenise tokens ids",
    "decode": "detokenize detokenise untokenize",
    "train": "fit learn build",
    "inspect": "show view visualize visualise explain",
    "compare": "diff",
    "count": "cost price wc",
    "chunk": "split truncate",
    "convert": "export",
    "trim": "prune shrink",
    "info": "vocab describe",
    "info --list names": "list ls models tokenizers",
    "play": "repl interactive playground",
    "--version": "version",
    "--install-completion": "completion completions",
}


def _show_help(ctx: Any, usage: str, panels: dict[str, list[tuple[str, str, str]]]) -> None:
    """Adds the command's arguments and flags to `panels`, and prints the page."""
    from tokcli.render.common.help import print_help
    from tokcli.render.common.theme import make_console

    parameters = [parameter for parameter in ctx.command.get_params(ctx) if not parameter.hidden]
    for argument in (p for p in parameters if isinstance(p, TyperArgument)):
        name = argument.metavar or str(argument.name).upper()
        usage += f" {name}"
        panels.setdefault("Arguments", []).append((name, "", argument.help or ""))
    options = [parameter for parameter in parameters if isinstance(parameter, TyperOption)]
    for option in sorted(options, key=lambda option: not option.rich_help_panel):
        names = ", ".join(sorted(option.opts, key=len) + option.secondary_opts)
        value = "" if option.is_flag else option.metavar or "VALUE"
        text = option.help or ""
        panels.setdefault(option.rich_help_panel or "Options", []).append((names, value, text))
    print_help(make_console(), f"{ctx.command_path} {usage}", ctx.command.help, panels)


class _Command(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _show_help(ctx, "[OPTIONS]", {})


def typer_command(name: str) -> Any:
    """Hands a command's flags to Typer, as the signature of a function that runs the command."""
    command = load_command(name)

    def run(**values: Any) -> None:
        command.run(given_texts(values))

    parameters = [_typer_parameter(command, *listed) for listed in listed_flags(command).items()]
    run.__doc__ = command.function.__doc__
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    vars(run)["__signature__"] = inspect.Signature(parameters)
    single = typer.Typer(add_completion=False)
    settings = {"ignore_unknown_options": command.dashed_arguments}
    single.command(name, cls=_Command, context_settings=settings)(run)
    return typer.main.get_command(single)


def given_texts(collected: dict[str, Any]) -> dict[str, Any]:
    """What Typer collected, as `Command.run` takes it."""
    given = {name: value for name, value in collected.items() if value not in (None, ())}
    return {name: [value] if isinstance(value, str) else value for name, value in given.items()}


def _typer_parameter(command: Command, name: str, flag: Flag) -> inspect.Parameter:
    """Typer only collects the texts, every one of a repeated flag. `Command.run` reads them."""
    parameter = command.parameters[name]
    default = parameter.default
    kind: Any = bool
    if parameter.type is not bool:
        kind = list[str] if flag.names or parameter.repeats else str
        default = inspect.Parameter.empty if default is REQUIRED else None
    if default is None:
        kind = kind | None
    shared: dict[str, Any] = {"help": flag.help, "metavar": flag.metavar, "show_default": False}
    shared["autocompletion"] = completer(command, parameter)
    if flag.names:
        declared = typer.Option(*flag.names, rich_help_panel=flag.panel, **shared)
    else:
        declared = typer.Argument(**shared)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declared]
    )


class _LazyGroup(TyperGroup):
    """Lists commands from the table alone, and loads the one that is run."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str, str]]] = {}
        for name, (panel, summary) in COMMANDS.items():
            panels.setdefault(panel, []).append((name, "", summary))
        _show_help(ctx, "COMMAND [OPTIONS]", panels)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(typer_command(args[0]))
        for meant, words in _OTHER_WORDS.items():
            if args[0] not in COMMANDS and args[0] in words.split() and not ctx.resilient_parsing:
                ctx.fail(f"No such command {args[0]!r}. Did you mean `tokcli {meant}`?")
        return super().resolve_command(ctx, args)


app = typer.Typer(cls=_LazyGroup, context_settings={"help_option_names": ["--help", "-h"]})


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tokcli {_native.__version__}")
        raise typer.Exit


@app.callback(help=_HELP)
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    """Gives the exit code: 0, or that of a `typer.Exit`. Errors are left to `exits`."""
    if arguments[:1] in ([], ["help"]):
        arguments = [*(word for word in arguments[1:2] if word != "help"), "--help"]
    try:
        code = typer.main.get_command(app).main(
            arguments, prog_name="tokcli", standalone_mode=False
        )
    except typer.TyperException as error:
        message = " ".join(error.format_message().split())
        raise TokcliError(f"{message}\n{for_usage_error(arguments, COMMANDS, message)}") from error
    return code if isinstance(code, int) else 0
