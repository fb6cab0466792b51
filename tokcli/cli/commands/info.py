"""`tokcli info`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Annotated, Any, Literal

from typer import Argument

from tokcli.cli.options import command, panel
from tokcli.cli.settings import Output, TokenizerChoice
from tokcli.engine.errors import TokcliError
from tokcli.engine.tools import info as tool
from tokcli.render import info as view
from tokcli.render.progress import wants_color

lookup_flag = panel("Look up")
table_flag = panel("Embedding table")


@command(formats=("table", "json"), without=("threads",))
def info(
    tokenizer: TokenizerChoice,
    output: Output,
    named: Annotated[
        str | None, Argument(help="The same as -t.", metavar="[REF]", show_default=False)
    ] = None,
    listing: Annotated[
        Literal["vocab", "merges", "special", "names"] | None,
        lookup_flag("--list", "vocab, merges, special, or the names that -t knows.", "WHAT"),
    ] = None,
    search: Annotated[
        str | None, lookup_flag("--search", "The tokens that hold this text.", "TEXT")
    ] = None,
    ids: Annotated[
        list[int] | None, lookup_flag("--id", "The token with this ID. Repeatable.", "N")
    ] = None,
    dim: Annotated[
        int | None, table_flag("--dim", "Size an embedding table this wide.", "N", min=1, max=2**31)
    ] = None,
    dtype: Annotated[
        str | None,
        table_flag("--dtype", f"{', '.join(tool.DTYPE_BITS)}; float16 by default.", "TYPE"),
    ] = None,
) -> None:
    """Show what a tokenizer is, its vocabulary and its faults.

    $ tokcli info -t gpt2
    $ tokcli info -t gpt2 --search token
    $ tokcli info -t gpt2 --list merges | head
    $ tokcli info -t llama3 --dim 4096 --dtype bfloat16
    $ tokcli info --list names
    """
    asked = {"--list": listing, "--search": search, "--id": ids or None, "--dim": dim}
    if len(given := [flag for flag, value in asked.items() if value is not None]) > 1:
        raise TokcliError(f"{' and '.join(given)} ask for different things. Give one of them.")
    if dtype is not None and (dim is None or dtype not in tool.DTYPE_BITS):
        raise TokcliError(f"--dtype goes with --dim, and is one of {', '.join(tool.DTYPE_BITS)}.")
    if named is not None:
        if tokenizer.ref is not None:
            raise TokcliError(f"Both -t and {named!r} name a tokenizer. Give one of them.")
        tokenizer.ref = named

    if listing == "names":
        names = tool.known_names()
        if output.format == "json":
            return output.write_json({"names": list(map(asdict, names))})
        return output.show(view.name_table(names))
    loaded = tokenizer.load(output.observer)
    if listing == "merges":
        return _rows(output, "merges", tool.merges(loaded), view.merge_lines)
    if search is not None:
        found = tool.search(loaded, search)
        if not found:
            output.observer.notice(f"No token of {loaded.name} holds {search!r}.")
        return _rows(output, "tokens", found, view.entry_lines)
    if listing or ids:
        wanted = (
            sorted(set(loaded.special_tokens.values())) if listing == "special" else ids or None
        )
        return _rows(output, "tokens", tool.entries(loaded, wanted), view.entry_lines)

    about = tool.describe(loaded, dim, dtype or "float16")
    if output.format == "json":
        return output.write_json(asdict(about))
    return output.show(*view.card(about))


def _rows(output: Output, key: str, rows: Sequence[Any], draw: Callable[[Any, bool], str]) -> None:
    if output.format == "json":
        output.write_json({key: list(map(vars, rows))})
    else:
        colored = output.color == "always" if output.path else wants_color(output.color, sys.stdout)
        output.write(draw(rows, colored))
