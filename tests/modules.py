"""For tests that forbid an import, which would pass for ever once the module had another name."""

from importlib.util import find_spec


def existing(*names):
    """The set of these names, each of which must be that of a module."""
    assert [name for name in names if not find_spec(name)] == []
    return set(names)
