"""What every reader refuses. Each limit is far above what any real tokenizer needs."""

from tokcli.engine.errors import TokcliError

ID_LIMIT = 2_000_000
LINE_LIMIT = 4 * ID_LIMIT  # there can be more merges than tokens
ADDED_LIMIT = 500_000
STEP_LIMIT = 1_000  # normalizers, decoders, or IDs in a post-processor's template
SPLITTER_LIMIT = 64  # each takes room on the stack
MARKER_LIMIT = 6  # ByteLevel and Metaspace steps, each of which may double the text
INSERT_LIMIT = 256  # characters that a step puts in at one place
TOKEN_LIMIT = 4_096  # characters of a token that is tried at every place of a text
SCORE_LIMIT = 1e20  # so that no sum of scores overflows


class Malformed(TokcliError):
    """A fault in a file. Whoever knows the file's name puts it in front."""


def check_id(value: object, where: str) -> int:
    if type(value) is not int or not 0 <= value < ID_LIMIT:
        raise Malformed(f"{where} must be an ID from 0 to {ID_LIMIT - 1:,}, not {value!r:.40}.")
    return value


def check_size(count: int) -> None:
    if not 0 < count <= ID_LIMIT:
        raise Malformed(f"it has {count:,} tokens, and tokcli takes 1 to {ID_LIMIT:,}.")


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Malformed(f"it has {count:,} {what}, and the limit is {limit:,}.")


def check_lines(data: bytes) -> None:
    check_count(max(data.count(b"\n"), data.count(b"\r")), LINE_LIMIT, "lines")


def refuse_pattern(pattern: str | None) -> None:
    if pattern is not None:
        raise Malformed("it says itself how text is split. Leave out --split and --pattern.")
