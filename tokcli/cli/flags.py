"""How a command declares its flags: once, in the annotations of its function.

    @command(formats=("table", "json"))
    def count(
        inputs: Inputs,
        output: Output,
        top: Annotated[int | None, rows_flag("--top", "Only the N largest.", "N", min=1)] = None,
    ) -> None:

A parameter whose type is a `FlagGroup` stands for all of that group's flags. Typer (`app.py`) and
the quick route (`quick.py`) only sort the arguments by flag. Both then call the `run` of the
resulting `Command`, which reads the values, so that the two cannot disagree.
"""

from __future__ import annotations

from tokcli.engine.errors import OptionError
from tokcli.render.common.progress import say

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Sequence
    from typing import Annotated as Annotated
    from typing import Any, Protocol
    from typing import Literal as Literal

    # By parameter: a switch's state, or each text that was typed for a flag, in order.
    Given = dict[str, bool | list[str]]

    class FlagMaker(Protocol):
        def __call__(
            self,
            names: str,
            help: str,
            metavar: str | None = None,
            *,
            min: int | None = None,
            max: int | None = None,
        ) -> Flag: ...

else:
    # Importing `typing` takes longer than encoding a line does. At run time, a flag's annotation
    # only has to keep its arguments in `__args__`, and `tuple[...]` does that.
    Annotated = Literal = tuple

REQUIRED = object()


class Flag:
    """A flag, or with no `names` the command's arguments. A switch may be named `--x/--no-x`."""

    def __init__(
        self,
        names: Sequence[str],
        help: str,
        metavar: str | None = None,
        panel: str | None = None,
        min: int | None = None,
        max: int | None = None,
    ) -> None:
        self.names, self.help, self.metavar, self.panel = names, help, metavar, panel
        self.min, self.max = min, max


def panel(title: str) -> FlagMaker:
    """Gives a function that declares flags, such as "--output -o", in this panel of the help."""

    def flag(
        names: str,
        help: str,
        metavar: str | None = None,
        *,
        min: int | None = None,
        max: int | None = None,
    ) -> Flag:
        return Flag(names.split(), help, metavar, title, min, max)

    return flag


def argument(help: str, metavar: str) -> Flag:
    return Flag((), help, metavar)


class Parameter:
    """A flag, with the type and the default that its annotation gives it."""

    def __init__(self, annotation: Any, default: object) -> None:
        kind, flag = annotation.__args__
        self.flag: Flag = flag
        self.default = default
        self.repeats = False
        self._is_id = flag.metavar == "ID"
        leaves = [leaf for leaf in self._leaves(kind) if leaf is not type(None)]
        self.choices = [leaf for leaf in leaves if isinstance(leaf, str)]
        self.type: type = str if self.choices else leaves[0]

    @property
    def name(self) -> str:
        """What a message calls it."""
        return self.flag.names[0] if self.flag.names else str(self.flag.metavar)

    def read(self, text: str) -> object:
        """The value that `text` stands for, or None if the flag does not take it."""
        if self.type is str:
            return None if self.choices and text not in self.choices else text
        if text.isdecimal() and len(text) < 19:
            number = self.type(text)
        else:
            from tokcli.cli.values import lists_sizes, read_number

            if self.name == "--vocab" and lists_sizes(text):
                return None
            if (number := read_number(text, self.type, self._is_id)) is None:
                return None
        low, high = self.flag.min, self.flag.max
        is_outside = (low is not None and number < low) or (high is not None and number > high)
        return None if is_outside else number

    def problem(self, text: str) -> str:
        """The sentence for a `text` that `read` refuses."""
        if self.choices:
            return f"{self.name} is one of {', '.join(self.choices)}, not {text!r}."
        from tokcli.cli.values import lists_sizes, number_problem

        if self.name == "--vocab" and lists_sizes(text):
            return f"--vocab takes one size, not {text!r}. To compare sizes, use train --sweep."
        bounds = self.flag.min, self.flag.max
        return f"{self.name} {number_problem(text, self.type, self._is_id, *bounds)}"

    def _leaves(self, kind: Any) -> Iterator[Any]:
        """For `list[Literal["a", "b"]] | None`, these are "a", "b" and `NoneType`."""
        if getattr(kind, "__origin__", None) is list:
            self.repeats = True
        if not hasattr(kind, "__args__"):
            yield kind
        for inner in getattr(kind, "__args__", ()):
            yield from self._leaves(inner)


class FlagGroup:
    """Flags that several commands share, each declared as an annotated attribute.

    The group is built with one keyword for each. An attribute with no default defaults to None.
    """

    def __init__(self, **values: object) -> None:
        vars(self).update(values)

    @classmethod
    def parameters(cls, formats: Sequence[str]) -> dict[str, Parameter]:
        """The group's own flags, then those that it inherits. `formats` are the command's."""
        found: dict[str, Parameter] = {}
        for base in cls.__mro__:
            if issubclass(base, FlagGroup):
                for name, annotation in base.__annotations__.items():
                    found.setdefault(name, Parameter(annotation, vars(base).get(name)))
        return found

    def prepare(self, formats: Sequence[str], groups: Collection[FlagGroup]) -> None:
        """Called before the command runs, with all of its groups."""

    def paths_read(self) -> list[str | None]:
        """What these flags make the command read, and so what no output may replace."""
        return []


class Command:
    """A command's function, and all its flags. See `command`."""

    def __init__(
        self,
        function: Callable[..., None],
        formats: Sequence[str],
        without: Collection[str],
        dashed_arguments: bool,
        common: str,
        reworded: Collection[Flag],
    ) -> None:
        self.function, self.formats, self.dashed_arguments = function, formats, dashed_arguments
        self.common, self.reworded = common.split(), reworded
        self.parameters: dict[str, Parameter] = {}
        self._groups: dict[str, tuple[type[FlagGroup], list[str]]] = {}
        declared = {
            name: kind for name, kind in function.__annotations__.items() if name != "return"
        }
        defaults = _defaults(function)
        self.own = {
            name: Parameter(kind, defaults.get(name, REQUIRED))
            for name, kind in declared.items()
            if hasattr(kind, "__args__")
        }
        for name, kind in declared.items():
            if name in self.own:
                self.parameters[name] = self.own[name]
                continue
            members = {
                key: self.own.get(key, parameter)
                for key, parameter in kind.parameters(formats).items()
                if key in self.own or key not in without
            }
            self.parameters |= members
            self._groups[name] = kind, list(members)

    def run(self, given: Given) -> None:
        """Calls the function. What is not `given` takes its default."""
        values = self.values(given)
        groups = {
            name: group(**{key: values[key] for key in members})
            for name, (group, members) in self._groups.items()
        }
        for warning in self._overridden(given):  # only now, so that --color applies
            say("warning", warning)
        for group in groups.values():
            group.prepare(self.formats, groups.values())
        self.function(**{name: values[name] for name in self.own}, **groups)

    def values(self, given: Given) -> dict[str, Any]:
        """The value of every parameter. Of a flag that does not repeat, the last counts."""
        values = {name: parameter.default for name, parameter in self.parameters.items()}
        for name, texts in given.items():
            parameter = self.parameters[name]
            if isinstance(texts, bool):
                values[name] = texts
            elif parameter.repeats:
                values[name] = [self._value(parameter, text) for text in texts]
            else:
                values[name] = self._value(parameter, texts[-1])
        return values

    def _value(self, parameter: Parameter, text: str) -> object:
        if (value := parameter.read(text)) is not None:
            return value
        advice = f"See tokcli {self.function.__name__} --help."
        if others := [one.name for one in self.parameters.values() if text in one.choices]:
            advice = f"Did you mean {others[0]} {text}? {advice}"
        if parameter.name == "--algo":
            from tokcli.engine.training.algorithm_names import algorithm_advice

            advice = algorithm_advice(text) or advice
        raise OptionError("{}\n{}", parameter.problem(text), advice)

    def _overridden(self, given: Given) -> Iterator[str]:
        """A warning for each flag that takes one value, and was given different ones."""
        for name, texts in given.items():
            parameter = self.parameters[name]
            if isinstance(texts, bool) or parameter.repeats:
                continue
            *earlier, last = texts
            if lost := [text for text in earlier if parameter.read(text) != parameter.read(last)]:
                used = f"{last!r}, not {' or '.join(map(repr, dict.fromkeys(lost)))}"
                yield f"{parameter.name} takes one value, so the last is used: {used}."


def command(
    *,
    formats: Sequence[str] = (),
    without: Collection[str] = (),
    dashed_arguments: bool = False,
    common: str = "",
    reworded: Collection[Flag] = (),
) -> Callable[[Callable[..., None]], Command]:
    """Makes a `Command` of a function. Its docstring is the help.

    A parameter of the function's own replaces a group's flag of the same name, and both then get
    its value.

    Args:
        formats: The choices of `--format`, with the default first.
        without: The names of the groups' flags that this command does not have.
        dashed_arguments: An argument may start with a dash, as a negative number does.
        common: The flags that most users need, which the help lists first, in this order.
        reworded: Another help and panel for each group's flag that means something else here.
    """
    return lambda function: Command(function, formats, without, dashed_arguments, common, reworded)


def _defaults(function: Callable[..., None]) -> dict[str, object]:
    """What `inspect.signature` would say, which is slow to import."""
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    pairs = zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
    return dict(pairs) | (function.__kwdefaults__ or {})
