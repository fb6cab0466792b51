"""What every reader refuses."""

from tokcli.engine.errors import TokcliError

ID_LIMIT = 2_000_000


class Malformed(TokcliError):
    """A fault in a file. Whoever knows the file's name puts it in front."""


def check_id(value: object, where: str) -> int:
    if type(value) is not int or not 0 <= value < ID_LIMIT:
        raise Malformed(f"{where} must be an ID from 0 to {ID_LIMIT - 1:,}, not {value!r:.40}.")
    return value


def check_size(count: int) -> None:
    if not 0 < count <= ID_LIMIT:
        raise Malformed(f"it has {count:,} tokens, and tokcli takes 1 to {ID_LIMIT:,}.")
