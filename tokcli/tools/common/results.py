"""What the results of all public functions have in common."""

from __future__ import annotations

from tokcli.engine.errors import Call, Message, Option, TokcliError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    from tokcli.engine.tokenizer import Tokenizer

    class Result(Protocol):
        def to_dict(self) -> dict[str, Any]:
            """The JSON that the command prints, as `json.loads` would read it back."""


class ErrorWithResult(TokcliError):
    """A job failed, and still has a `result` to show, such as the counts of the readable files.

    The command prints that report before the error.

    >>> import tokcli
    >>> try:
    ...     tokcli.convert("bert", "bert.tiktoken")
    ... except tokcli.ErrorWithResult as error:
    ...     print(error.result.exact)
    False
    """

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


def identity(tokenizer: Tokenizer) -> dict[str, Any]:
    """The keys by which a result says which tokenizer it is about."""
    return {"tokenizer": tokenizer.name, "fingerprint": tokenizer.fingerprint}


def stored_message(message: str) -> str:
    """A message for a JSON report or a stored file, which name an option by its flag."""
    return Message.of(message).respelled(_as_flag)


def _as_flag(part: Option | Call) -> str:
    value = (part.metavar or part.value) if isinstance(part, Option) else None
    flag = ("--no-" if value is False else "--") + part.name.replace("_", "-")  # a stored spelling
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"
