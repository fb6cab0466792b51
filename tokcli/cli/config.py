"""Which tokenizer a command uses when `-t` does not say."""

from __future__ import annotations

import os

from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.util.files import read_limited

LOCAL_FILE = "tokenizer.json"
_KEYS = ("tokenizer", "expect")
_MAX_FILE_BYTES = 1 << 20


def default_tokenizer(
    expect: str | None, allow_builtin: bool, observer: Observer
) -> tuple[str, str | None]:
    """The tokenizer to load, and the fingerprint that it must have.

    The project's fingerprint pins the project's tokenizer, not one that a variable names instead.
    """
    if named := os.environ.get("TOKCLI_TOKENIZER"):
        return named, expect
    _, setting = project_setting()
    if expect is None:
        expect = setting.get("expect")
    if "tokenizer" in setting:
        return setting["tokenizer"], expect
    if os.path.exists(LOCAL_FILE):
        observer.notice(f"Using ./{LOCAL_FILE}; -t chooses another tokenizer.")
        return LOCAL_FILE, expect
    if not allow_builtin:
        raise TokcliError(
            "This needs the model's own tokenizer. Give -t, such as -t gpt-4o, "
            'or set tokenizer = "…" in tokcli.toml.'
        )
    observer.notice("Using the builtin tokenizer; -t chooses another, such as -t gpt-4o.")
    return "builtin", expect


def overriding_setting() -> str | None:
    """What keeps ./tokenizer.json from being the default: a variable's or a file's name."""
    origin, ref = "TOKCLI_TOKENIZER", os.environ.get("TOKCLI_TOKENIZER")
    if not ref:
        origin, setting = project_setting()
        ref = setting.get("tokenizer")
    return origin if ref and os.path.realpath(ref) != os.path.realpath(LOCAL_FILE) else None


def project_setting() -> tuple[str, dict[str, str]]:
    """The nearest settings file at or above the working folder, and what it sets."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        raise TokcliError("The working folder has been deleted. Change to another.") from None
    while True:
        for name in ("tokcli.toml", "pyproject.toml"):
            path = os.path.join(folder, name)
            if os.path.isfile(path) and (setting := _read(path)) is not None:
                return path, setting
        if folder == os.path.dirname(folder):
            return "", {}
        folder = os.path.dirname(folder)


def _read(path: str) -> dict[str, str] | None:
    shared = path.endswith("pyproject.toml")
    if (data := read_limited(path, _MAX_FILE_BYTES)) is None:
        raise TokcliError(
            f"{path} is over {_MAX_FILE_BYTES >> 20} MiB, the limit for settings. Give -t."
        )
    if shared and b"tokcli" not in data:
        return None
    import tomllib

    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise TokcliError(f"{path} is not TOML in UTF-8: {error}. Fix it, or give -t.") from None
    tools = table.get("tool")
    if isinstance(tools, dict) and "tokcli" in tools:
        table = tools["tokcli"]
    elif shared:
        return None
    if not isinstance(table, dict):
        raise TokcliError(f"{path}: tool.tokcli must be a table, as in [tool.tokcli].")
    for key, value in table.items():
        if key not in _KEYS:
            raise TokcliError(f"{path}: {key!r} is no setting. There are {' and '.join(_KEYS)}.")
        if not isinstance(value, str) or not value or "\0" in value:
            raise TokcliError(f"{path}: {key} must be a string that is not empty and has no NUL.")
    if "tokenizer" in table:
        table["tokenizer"] = _anchored(table["tokenizer"], os.path.dirname(path))
    return table


def _anchored(ref: str, folder: str) -> str:
    """A path in a setting starts at the setting's own folder."""
    path = os.path.join(folder, ref)
    return os.path.relpath(path) if os.path.exists(path) else ref
