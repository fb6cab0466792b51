"""The pre-tokens that required texts become, which the model must then keep whole."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tokcli import _native
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.errors import Message, Option, TokcliError
from tokcli.engine.spec import SPACE_MARK, AddedToken

_SHOWN = 5
_BYTE_TOKEN = re.compile(rb"<0x[0-9a-fA-F+][0-9a-fA-F]>")
_SPACES = (b" ", SPACE_MARK.encode(), "Ġ".encode())


def required_pretokens(
    texts: Sequence[str], pipeline: _native.Pipeline, specials: Sequence[str], byte_fallback: bool
) -> dict[bytes, str]:
    """Each pre-token with its text. Refuses texts that no vocabulary could give as one token."""
    found: dict[bytes, str] = {}
    problems = []
    matcher = build_pipeline([AddedToken(id, text) for id, text in enumerate(specials)])
    mark = _leading_mark(pipeline)
    for text in texts:
        parts = _parts(text, pipeline, mark)
        held = [id for _, id, _, _ in matcher.pre_tokenize(text.encode(), True) if id is not None]
        if held:
            problems.append(f"{text!r:.60} holds the special token {specials[held[0]]!r}")
        elif len(parts) != 1:
            shown = " ".join(f"{part.decode(errors='replace')!r:.24}" for part in parts[:6])
            result = f"is split into {shown}" if parts else "is dropped by the split"
            problems.append(f"{text!r:.60} {result}")
        elif byte_fallback and _BYTE_TOKEN.fullmatch(parts[0]):
            problems.append(f"{text!r} is spelt like a byte's token")
        else:
            found.setdefault(parts[0], text)
    if problems:
        raise TokcliError(Message.joined("\n", _refusal(problems)))
    return found


def _leading_mark(pipeline: _native.Pipeline) -> bytes:
    """The space or the space mark that the pipeline puts before a text, if it does."""
    start = b"".join(part for part, *_ in pipeline.pre_tokenize(b"a", False))
    return next((space for space in _SPACES if start.startswith(space)), b"")


def _parts(text: str, pipeline: _native.Pipeline, mark: bytes) -> list[bytes]:
    """Where a text gains a space, that stands for its own. Digits stay bare, as in a number."""
    has_space = bool(mark) and text[0] in (" ", SPACE_MARK)
    data = (text[1:] if has_space else text).encode()
    parts = [part for part, *_ in pipeline.pre_tokenize(data, False)] if data else [mark]
    return parts[1:] if not has_space and len(parts) > 1 and parts[0] == mark else parts


def _refusal(problems: Sequence[str]) -> Iterator[str]:
    count = "A required token" if len(problems) == 1 else f"{len(problems):,} required tokens"
    yield f"{count} could never be produced:"
    yield from (f"  {problem}" for problem in problems[:_SHOWN])
    if len(problems) > _SHOWN:
        yield f"  and {len(problems) - _SHOWN:,} more"
    yield Message(
        "No token crosses a split. Require the parts, split in another way, or make it a {} token.",
        Option("special"),
    )
