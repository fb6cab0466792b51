"""What a prompt's tokens are for: each message's content and overhead, and the assistant mask."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from tokcli.tools.chat.assistant_mask import NoMask, Replies
from tokcli.tools.chat.formatter import Prompt, PromptFormatter
from tokcli.tools.chat.sandbox.taint_labels import TEMPLATE, TOOLS, of_message, runs
from tokcli.tools.chat.special_tokens import Tokens

GENERATION_PROMPT = "generation prompt"


@dataclass
class MessageTokens:
    """The tokens of one message, of the tools, or of the generation prompt."""

    role: str
    content: int = 0
    overhead: int = 0


@dataclass(frozen=True)
class MessageSpan:
    start: int
    end: int
    share: MessageTokens


@dataclass(frozen=True)
class Breakdown:
    """Without a `prompt`, it is an estimate for a model whose format is not public."""

    messages: list[MessageTokens]
    extras: list[MessageTokens]
    prompt: Prompt | None = None
    stretches: tuple[MessageSpan, ...] = ()  # they tile the text
    mask: list[int] | None = None

    @property
    def content(self) -> int:
        return sum(share.content for share in (*self.messages, *self.extras))

    @property
    def overhead(self) -> int:
        return sum(share.overhead for share in (*self.messages, *self.extras))

    @property
    def tokens(self) -> int:
        return self.content + self.overhead


def break_down(prompter: PromptFormatter, prompt: Prompt, *, masked: bool = True) -> Breakdown:
    try:
        replies = Replies(prompter, prompt).spans() if masked else None
    except NoMask as reason:
        prompter.warn_once("mask", f"no mask can be derived from {prompter.name}: {reason}.")
        replies = None
    messages = [MessageTokens(message["role"]) for message in prompt.conversation.messages]
    shares = {of_message(index): share for index, share in enumerate(messages)}
    shares |= {TOOLS: MessageTokens("tools"), TEMPLATE: MessageTokens(GENERATION_PROMPT)}
    ends = {of_message(index): end for index, (_, end) in (replies or {}).items()}
    found = runs(prompt.rendering.origins)
    stretches = _stretches(prompter, prompt, found, shares, ends)

    tokens = prompt.tokens
    is_content = bytearray(len(tokens.ids))
    for origin, start, end in found:  # a token that two share is the first one's
        first, stop = _touching(tokens, start, end)
        shares[origin].content += is_content.count(0, first, stop)
        is_content[first:stop] = b"\1" * (stop - first)
    firsts = [bisect_left(tokens.starts, stretch.start) for stretch in stretches]
    for stretch, span in zip(stretches, pairwise([*firsts, len(tokens.ids)]), strict=True):
        stretch.share.overhead += is_content.count(0, *span)
    extras = [
        shares[key] for key in (TOOLS, TEMPLATE) if shares[key].content or shares[key].overhead
    ]
    mask = None if replies is None else _mask(tokens, replies.values())
    return Breakdown(messages, extras, prompt, tuple(stretches), mask)


def _touching(tokens: Tokens, start: int, end: int) -> tuple[int, int]:
    """The range of the tokens that lie at least partly in this span of the text."""
    first = min(bisect_right(tokens.ends, start), bisect_left(tokens.starts, start))
    return first, bisect_left(tokens.starts, end) if start < end else first


def _mask(tokens: Tokens, replies: Iterable[tuple[int, int]]) -> list[int]:
    mask = [0] * len(tokens.ids)
    for reply in replies:
        first, stop = _touching(tokens, *reply)
        mask[first:stop] = [1] * (stop - first)
    return mask


def _stretches(
    prompter: PromptFormatter,
    prompt: Prompt,
    found: list[tuple[str, int, int]],
    shares: dict[str, MessageTokens],
    reply_ends: dict[str, int],
) -> list[MessageSpan]:
    """Protocol between two messages is the first one's, up to its end marker."""
    text = prompt.rendering.text
    found = found or [(of_message(0), 0, 0)]
    stretches, start = [], 0
    for (origin, _, end), (other, stop, _) in pairwise([*found, ("", len(text), 0)]):
        if origin == other:
            continue
        if not other and not prompter.generation_prompt:
            end = stop
        elif end <= reply_ends.get(origin, -1) <= stop:
            end = reply_ends[origin]
        else:
            end = _after_end_marker(prompt, end, stop)
        stretches.append(MessageSpan(start, end, shares[origin]))
        start = end
    if start < len(text):
        stretches.append(MessageSpan(start, len(text), shares[TEMPLATE]))
    return stretches


def _after_end_marker(prompt: Prompt, start: int, stop: int) -> int:
    index = bisect_left(prompt.markers, (start,))
    following = prompt.markers[index : index + 1]
    text = prompt.rendering.text
    if following and following[0][1] <= stop:
        start = following[0][1]
    elif (line_end := text.find("\n", start, stop)) >= 0:
        start = line_end
    return stop - len(text[start:stop].lstrip("\n"))
