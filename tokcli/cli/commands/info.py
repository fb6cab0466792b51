"""`tokcli info`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from typing import TypeVar

from tokcli.cli.flags import Annotated, Literal, argument, command, panel
from tokcli.cli.options import (
    OneTokenizer,
)
from tokcli.cli.output import Output
from tokcli.engine.errors import TokcliError
from tokcli.engine.weights.size import DTYPE_BITS, MatrixSize
from tokcli.render import info as view
from tokcli.render.common.layout import Drawing
from tokcli.render.common.progress import wants_color
from tokcli.tools.common.results import identity
from tokcli.tools.info import listings
from tokcli.tools.info.description import describe

lookup_flag = panel("Look up")
matrix_flag = panel("Embeddings")

Row = TypeVar("Row")


@command(formats=("table", "json"), without=("threads",))
def info(
    tokenizer: OneTokenizer,
    output: Output,
    named: Annotated[str | None, argument("The same as -t.", "[REF]")] = None,
    listing: Annotated[
        Literal["vocab", "merges", "special", "names"] | None,
        lookup_flag("--list", "vocab, merges, special, or the names that -t knows.", "WHAT"),
    ] = None,
    search: Annotated[
        str | None, lookup_flag("--search", "The tokens that hold this text.", "TEXT")
    ] = None,
    ids: Annotated[
        list[int] | None, lookup_flag("--id", "The token with this ID. Repeatable.", "ID")
    ] = None,
    dim: Annotated[
        int | None,
        matrix_flag("--dim", "Size an embedding matrix this wide.", "N", min=1, max=2**31),
    ] = None,
    dtype: Annotated[
        str | None,
        matrix_flag("--dtype", f"{', '.join(DTYPE_BITS)}. Default: float16.", "TYPE"),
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
    if dtype is not None and (dim is None or dtype not in DTYPE_BITS):
        raise TokcliError(f"--dtype goes with --dim, and is one of {', '.join(DTYPE_BITS)}.")
    if named is not None:
        if tokenizer.ref is not None:
            raise TokcliError(f"Both -t and {named!r} name a tokenizer. Give one of them.")
        tokenizer.ref = named
        output.check([named])

    if listing == "names":
        names = listings.known_names()
        if output.format == "json":
            return output.write_json({"names": list(map(asdict, names))})
        return output.show(Drawing(partial(view.known_names, names)))
    loaded = tokenizer.load(output.observer)

    def list_out(key: str, rows: Sequence[Row], draw: Callable[[Sequence[Row], bool], str]) -> None:
        if output.format == "json":
            return output.write_json(identity(loaded) | {key: list(map(vars, rows))})
        colored = output.color == "always" if output.path else wants_color(output.color, sys.stdout)
        return output.write(draw(rows, colored))

    if listing == "merges":
        return list_out("merges", listings.merges(loaded), view.merge_lines)
    if search is not None:
        found = listings.search(loaded, search)
        if not found:
            output.observer.notice(f"No token of {loaded.name} holds {search!r}.")
        return list_out("tokens", found, view.entry_lines)
    if listing or ids:
        wanted = (
            sorted(set(loaded.special_tokens.values())) if listing == "special" else ids or None
        )
        return list_out("tokens", listings.entries(loaded, wanted), view.entry_lines)

    about = describe(loaded)
    # A matrix has a row for each ID up to the highest, used or not.
    matrix = MatrixSize.of(loaded.max_id + 1, dim, dtype or "float16") if dim else None
    if output.format == "json":
        return output.write_json(asdict(about) | ({"embeddings": asdict(matrix)} if matrix else {}))
    return output.show(Drawing(partial(view.report, loaded, about, matrix)))
