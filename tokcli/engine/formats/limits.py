"""What every reader refuses. Each limit is far above what any real tokenizer needs."""

from tokcli.engine.errors import Message, Option, TokcliError

MAX_TOKENS = 2_000_000
MAX_LINES = 4 * MAX_TOKENS  # there can be more merges than tokens
MAX_ADDED_TOKENS = 500_000
MAX_STEPS = 1_000  # normalizers, decoders, or IDs in a post-processor's template
MAX_PRE_TOKENIZERS = 64  # each takes room on the stack
MAX_MARKER_STEPS = 6  # ByteLevel and Metaspace steps, each of which may double the text
MAX_INSERT_CHARS = 256  # characters that a step puts in at one place
MAX_TOKEN_CHARS = 4_096  # characters of a token that is tried at every offset of a text
MAX_SCORE = 1e20  # so that no sum of scores overflows


class Malformed(TokcliError):
    """An error in a file. The caller that knows the file's name puts it in front."""


def check_id(value: object, where: str) -> int:
    if type(value) is not int or not 0 <= value < MAX_TOKENS:
        raise Malformed(f"{where} must be an ID from 0 to {MAX_TOKENS - 1:,}, not {value!r:.40}.")
    return value


def check_size(count: int) -> None:
    if not 0 < count <= MAX_TOKENS:
        raise Malformed(f"it has {count:,} tokens, and tokcli takes 1 to {MAX_TOKENS:,}.")


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise Malformed(f"it has {count:,} {what}, and the limit is {limit:,}.")


def check_lines(data: bytes) -> None:
    check_count(max(data.count(b"\n"), data.count(b"\r")), MAX_LINES, "lines")


def refuse_pattern(pattern: str | None) -> None:
    if pattern is not None:
        options = Option("split"), Option("pattern")
        raise Malformed(Message("it says itself how text is split. Leave out {} and {}.", *options))
