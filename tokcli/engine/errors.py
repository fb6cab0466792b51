"""What the engine raises, and messages that name the caller's options.

One option has two spellings: the keyword `algo="bpe"` in Python, and a flag on the command line. So
a message holds an `Option` where it names one. It reads as Python, until the CLI respells it.

>>> print(OptionError("{} needs {}.", Option("score"), Option("algo", "wordpiece")))
score needs algo="wordpiece".
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any


class Option:
    """A keyword of a public function: alone, with a value, or with a `metavar` such as NAME."""

    def __init__(self, name: str, value: object = None, *, metavar: str | None = None) -> None:
        self.name = name
        self.value = value
        self.metavar = metavar

    def __str__(self) -> str:
        if self.metavar is not None:
            return f"{self.name}={self.metavar}"
        if self.value is None:
            return self.name
        if isinstance(self.value, str):
            return f'{self.name}="{self.value}"'
        return f"{self.name}={self.value}"


class Call:
    """A public function with some options, which on the command line is a command with flags."""

    def __init__(self, name: str, *options: Option) -> None:
        self.name = name
        self.options = options

    def __str__(self) -> str:
        return f"`tokcli.{self.name}({', '.join(['…', *map(str, self.options)])})`"


class Message(str):
    """A string that remembers where it names an `Option` or a `Call`.

    Each `{}` of `template` takes one of `values`. The template is always a literal, since users'
    text may hold braces. A value that is a message or an error keeps its options, which an
    f-string would lose: wrap an error as `Message("{}: {}", path, error)`.
    """

    parts: tuple[str | Option | Call, ...]

    def __new__(cls, template: str, *values: object) -> Message:
        first, *literals = template.split("{}")
        parts: list[str | Option | Call] = [first]
        for value, literal in zip(values, literals, strict=True):
            parts += (*_parts_of(value), literal)
        return _from_parts(parts)

    @staticmethod
    def of(value: object) -> Message:
        """A string, or the message of an error."""
        return _from_parts(_parts_of(value))

    @staticmethod
    def joined(separator: str, values: Iterable[object]) -> Message:
        parts = [part for value in values for part in (separator, *_parts_of(value))]
        return _from_parts(parts[1:])

    def first_line(self) -> Message:
        left = len(message_lines(self)[0])
        for index, part in enumerate(self.parts):
            if isinstance(part, str) and len(part) > left:
                return _from_parts([*self.parts[:index], part[:left]])
            left -= len(str(part))
        return self

    def respelled(self, spell: Callable[[Option | Call], str]) -> str:
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)

    def __reduce__(self) -> tuple[object, ...]:
        return _from_parts, (self.parts,)


def message_lines(message: str) -> list[str]:
    """Splits between sentences and before a list's indented items, but not in a name or a text."""
    first, *others = message.split("\n")
    lines = [first]
    for line in others:
        if lines[-1].endswith((".", "?", ":", ")")) or line[:1].isupper() or line[:2] == "  ":
            lines.append(line)
        else:
            lines[-1] += "\n" + line
    return lines


def _from_parts(parts: Iterable[str | Option | Call]) -> Message:
    parts = tuple(parts)
    message = str.__new__(Message, "".join(map(str, parts)))
    message.parts = parts
    return message


def _parts_of(value: object) -> tuple[str | Option | Call, ...]:
    if isinstance(value, TokcliError) and len(value.args) == 1:
        value = value.args[0]
    if isinstance(value, Message):
        return value.parts
    return (value if isinstance(value, Option | Call) else str(value),)


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def list_first(items: Iterable[object], limit: int = 6, *, total: int | None = None) -> str:
    """Such as "a, b and 3 more". Give the `total` if `items` are only the first ones."""
    names = list(map(str, items))
    more = (total or len(names)) - limit
    return ", ".join(names[:limit]) + (f" and {more:,} more" if more > 0 else "")


def reason_of(error: BaseException) -> str:
    """Another library's error, as part of a sentence."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def install_command(extra: str) -> str:
    """The shell command that adds an extra to this installation.

    It names this Python, since the `pip` on the PATH may belong to another environment. That one
    would look for tokcli on PyPI, where this project is not published.
    """
    import shlex
    import sys

    return shlex.join([sys.executable, "-m", "pip", "install", f"tokcli[{extra}]"])


class TokcliError(Exception):
    """An error that the user can act on. It says what is wrong, where, and what to do.

    >>> import tokcli
    >>> try:
    ...     tokcli.load("missing.json")
    ... except tokcli.TokcliError as error:
    ...     print(error)
    There is no tokenizer file or folder 'missing.json'. Check the path.
    """


class OptionError(TokcliError):
    """An error that names options. It takes the arguments of `Message`."""

    def __init__(self, template: str, *values: object) -> None:
        # Unpickling passes the finished message.
        super().__init__(template if isinstance(template, Message) else Message(template, *values))


class CheckFailed(TokcliError):
    """A check that the user asked for did not hold, such as the fingerprint in `expect`."""


class NoLongerRead(TokcliError):
    """Refuses a tokenizer that release 0.1.0 read, and so may have stored IDs with.

    Attributes:
        name: What it was loaded as.
        uncorrected_spec: Its `Spec` in that release.
    """

    name: str
    uncorrected_spec: Any


def check_range(name: str, value: float | None, low: float, high: float | None = None) -> None:
    """Refuses an option that is given, and lies outside these bounds."""
    if isinstance(value, str | bytes):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if value is not None and not (low <= value and (high is None or value <= high)):
        bounds = f"at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise OptionError("{} must be {}, not {}.", Option(name), bounds, value)


def check_size(
    name: str, value: int | str | None, low: int | None = None, high: int | None = None
) -> Any:
    """An option that counts tokens, as an int within these bounds, or None if it is not given.

    >>> check_size("max", "4k", 1)
    4000
    """
    if isinstance(value, str):
        from tokcli.engine.sizes import parse_size

        text, value = value, parse_size(value)
        if value is None:
            raise OptionError(
                "{} takes a whole number such as 8, 500 or 32k, not {}.", Option(name), repr(text)
            )
    elif hasattr(value, "__index__"):
        value = int(value)  # type: ignore[arg-type]  # NumPy's integers are not JSON
    if low is not None:
        check_range(name, value, low, high)
    return value


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Refuses an option that is given, and is none of `choices`."""
    if value is not None and value not in (choices := tuple(choices)):
        raise OptionError("{} is one of {}, not {}.", Option(name), ", ".join(choices), repr(value))
