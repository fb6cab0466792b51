"""The names of a record's fields: which one a user means, and how to list them."""

from __future__ import annotations

from tokcli.engine.documents.sources import BadInput, Source
from tokcli.engine.errors import Message, Option, list_first

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

_MAX_FIELDS = 12
_MAX_NAME_CHARS = 40


def matching_fields(wanted: str | None, names: Collection[str]) -> list[str]:
    """The names that equal `wanted`, or else those that do but for letter case and outer spaces."""
    if wanted is None:
        return []
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if name.strip().casefold() == wanted.casefold()]


def the_field(source: Source, names: Collection[str], wanted: str | None = None) -> str:
    """The one column of a table that `wanted` names, or else `source.field`."""
    wanted = wanted or source.field
    matches = matching_fields(wanted, names)
    if len(matches) == 1:
        return matches[0]
    problem = f'{"more than one" if matches else "no"} field "{wanted}"'
    if wanted is None:
        problem = Message("{} needs {}", source.format.title(), Option("field", metavar="NAME"))
    raise BadInput(Message("{}: {}; the file has: {}.", source.name, problem, list_fields(names)))


def list_fields(names: Collection[str]) -> str:
    """The first few names, on one line."""
    shown = (" ".join(name.split())[:_MAX_NAME_CHARS] for name in names if name.strip())
    return list_first(shown, _MAX_FIELDS) or "none"
