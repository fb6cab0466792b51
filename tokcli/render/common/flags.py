"""Spells the options that the engine's messages name as the command line's flags."""

from tokcli.engine.errors import Call, Message, Option

_SHORT_FLAGS = {"tokenizer": "-t", "output": "-o"}


def with_flags(message: object) -> str:
    """The text of a message or an error, with `algo="bpe"` as `--algo bpe`."""
    return Message.of(message).respelled(_spell)


def _spell(part: Option | Call) -> str:
    if isinstance(part, Call):
        return "`" + " ".join(["tokcli", part.name, *map(_spell, part.options)]) + "`"
    name = part.name.rstrip("_").replace("_", "-")
    if part.value is False:
        return f"--no-{name}"
    flag = _SHORT_FLAGS.get(name, f"--{name}")
    value = part.metavar or part.value
    return flag if value is None or value is True else f"{flag} {value}"
