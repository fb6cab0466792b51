"""Decodes IDs to text, whole or as a stream.

The native engine joins each token's text as it reads in the middle of a document. Many decoders
treat the first or the last token differently, as by dropping a leading space. That is done here.
"""

from __future__ import annotations

from tokcli import _native
from tokcli.engine.util.buffers import u32_bytes, u32_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Literal

    from typing_extensions import Buffer

    from tokcli.engine.spec import Spec

_MARK_EACH_BYTE = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")


class DecoderConfig:
    """How one tokenizer decodes. `build_decode_tables` gives the keyword arguments.

    Args:
        streams: False for a chain of decoders that no table can express. Python then runs the chain
            on each whole document.
        first: If given, the first token loses a leading space, or has the text that this table
            gives for its ID.
        first_repeats: While the text is still empty, the next token counts as the first too.
        last: As `first`, for the last token and a trailing space.
        strip: A character, and how many of it to remove from the start.
        broken: What gets one U+FFFD in invalid UTF-8: each broken character, each of its bytes, or
            each byte of the whole run of byte tokens.
    """

    def __init__(
        self,
        engine: _native.Engine,
        spec: Callable[[], Spec],
        *,
        streams: bool = True,
        first: dict[int, bytes] | None = None,
        first_repeats: bool = False,
        last: dict[int, bytes] | None = None,
        strip: tuple[bytes, int] = (b"", 0),
        broken: Literal["characters", "bytes", "runs"] = "characters",
    ) -> None:
        self.engine, self.streams, self.strip = engine, streams, strip
        self.first, self.first_repeats, self.last = first, first_repeats, last
        self._spec, self._broken = spec, broken
        self._pieces: list[str | None] = []

    def to_bytes(self, ids: Buffer, skip_special: bool) -> bytes:
        stream = DecodeStream(self, skip_special)
        return stream.feed(ids) + stream.finish()

    def to_text(self, ids: Buffer, skip_special: bool) -> str:
        """Marks broken characters with as many U+FFFD as the model's own library does."""
        data = self.to_bytes(ids, skip_special)
        try:
            if self.streams:
                return data.decode()
        except UnicodeDecodeError:
            if self._broken == "characters":
                return data.decode(errors="replace")
            if self._broken == "bytes":
                return data.decode(errors="surrogateescape").translate(_MARK_EACH_BYTE)
        return self.run_chain(u32_view(ids), skip_special, lossy=True)

    def run_chain(self, ids: Sequence[int], skip_special: bool, *, lossy: bool) -> str:
        from tokcli.engine.compiler import decoders

        spec = self._spec()
        self._pieces = self._pieces or decoders.decoder_inputs(spec)
        skipped = {token.id for token in spec.added if token.special and skip_special}
        tokens = [self._pieces[id] or "" for id in ids if id not in skipped]
        return decoders.run_chain(spec.decoders, tokens, lossy=lossy)


class DecodeStream:
    """Gives the same bytes however a document's IDs are divided among calls of `feed`."""

    def __init__(self, config: DecoderConfig, skip_special: bool) -> None:
        self._config, self._skip_special = config, skip_special
        self._start_document()

    @property
    def only_joins(self) -> bool:
        """Whether a document's ends read like its middle, so that `Engine.gather` decodes it."""
        config = self._config
        plain_ends = config.first is None and config.last is None and not config.strip[1]
        return config.streams and plain_ends

    def _start_document(self) -> None:
        self._position = 1
        self._at_start = self._config.first is not None
        self._to_strip = self._config.strip[1]
        self._held: list[int] = []

    def feed(self, ids: Buffer, /) -> bytes:
        """The bytes of `ids`. A token that may be the last is held back, if that one differs."""
        ids, config = u32_view(ids), self._config
        position = self._position
        self._position += len(ids)
        if not config.streams:
            self._gather(ids, position)  # to report an unknown ID
            self._held += ids
            return b""
        head, start, end = b"", 0, len(ids)
        while self._at_start and start < end:
            text = self._gather(ids[start : start + 1], position + start)
            if not self._is_skipped(ids[start]):
                head = (config.first or {}).get(ids[start], text.removeprefix(b" "))
                self._at_start = config.first_repeats and not head
            start += 1
        if config.last is not None:
            while end and self._is_skipped(ids[end - 1]):
                end -= 1
            if end:  # this token may be the last, and the one held so far is not
                end -= 1
                self._gather(ids[end : end + 1], position + end)
                head, self._held = b"".join(map(self._text, self._held)), [ids[end]]
        return self._stripped(head + self._gather(ids[start:end], position + start))

    def finish(self) -> bytes:
        """Ends the document. The next call of `feed` starts another."""
        config, text = self._config, b""
        if not config.streams:
            whole = config.run_chain(self._held, self._skip_special, lossy=False)
            text = whole.encode(errors="surrogateescape")
        elif self._held and config.last is not None:
            usual = self._text(self._held[0]).removesuffix(b" ")
            text = self._stripped(config.last.get(self._held[0], usual))
        self._start_document()
        return text

    def _gather(self, ids: Buffer, position: int) -> bytes:
        return self._config.engine.gather(ids, position, self._skip_special)

    def _text(self, id: int) -> bytes:
        return self._gather(u32_bytes([id]), 0)

    def _is_skipped(self, id: int) -> bool:
        return self._skip_special and self._config.engine.is_skipped(id)

    def _stripped(self, text: bytes) -> bytes:
        while self._to_strip and text:
            if text.startswith(self._config.strip[0]):
                text, self._to_strip = text[1:], self._to_strip - 1
            else:
                self._to_strip = 0
        return text
