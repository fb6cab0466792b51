"""Keeps our engine in step with one stock backend, and counts where its calls went."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from threading import RLock
from typing import Any

from tokcli.compat.transformers import changes
from tokcli.compat.transformers.offsets import OffsetFinder
from tokcli.compat.transformers.pipeline import Pipeline
from tokcli.compat.transformers.template import PostProcessor
from tokcli.compat.transformers.unsupported import Unsupported

# Compiling takes about as long as the stock backend needs for this many characters. After a change
# it waits for that much work, so that a loop which adds a token and encodes it stays quick.
_CHARACTERS_PER_COMPILE = 250_000
_CHARACTERS_PER_CALL = 100


@dataclass(frozen=True)
class Status:
    """Whether a tokenizer runs on tokcli's engine. It is true if it does.

    Attributes:
        reason: Why it does not, or None.
        fast_calls: How many calls the engine has answered.
        stock_calls: How many went to the stock backend, by the reason for each.
    """

    reason: str | None
    fast_calls: int = 0
    stock_calls: dict[str, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.reason is None


class _Compiled:
    """The pipeline for one state of a backend, or the reason that there is none."""

    def __init__(self, backend: Any, state: tuple[Any, ...]) -> None:
        self.state = state
        self.pipeline: Pipeline | None = None
        self.reason = ""
        try:
            self.pipeline = Pipeline(backend)
        except Unsupported as refusal:
            self.reason = str(refusal)


class Accelerator:
    """Threads share it. Each compiled part is replaced whole, and checked when it is read.

    Attributes:
        settings_lock: Held while the backend's truncation and padding are set, and until a stock
            call that needs them has ended.
    """

    def __init__(self) -> None:
        changes.watch()
        self.settings_lock = RLock()
        self.fast_calls = 0
        self.stock_calls: Counter[str] = Counter()
        self._seen: tuple[object, Any, tuple[Any, ...]] = None, None, ()
        self._compiled: _Compiled | None = None
        self._post: PostProcessor | None = None
        self._finder: tuple[Pipeline, OffsetFinder] | None = None
        self._waited = 0

    def pipeline(self, backend: Any, work: Any = None) -> Pipeline:
        """The pipeline that `backend` runs now. Without `work`, compiling is not put off.

        Args:
            work: The call's texts or IDs.
        """
        compiled, (edit, seen_backend, state) = self._compiled, self._seen
        if edit is not changes.last_edit() or seen_backend is not backend:
            edit, state = changes.last_edit(), changes.pipeline_state(backend)
            if compiled and compiled.state == state:
                state = compiled.state  # the same object is compared at once, even with a large map
            self._seen = edit, backend, state
        if compiled is None or compiled.state != state:
            if compiled and work is not None:  # a new copy took longer to make than this will
                sizes = (len(item) if isinstance(item, str) else 1 for item in work)
                self._waited += _CHARACTERS_PER_CALL + sum(sizes)
                if self._waited < _CHARACTERS_PER_COMPILE:
                    raise Unsupported("too little work since the tokenizer was changed")
            self._waited = 0
            compiled = self._compiled = _Compiled(backend, state)
        if compiled.pipeline is None:
            raise Unsupported(compiled.reason)
        return compiled.pipeline

    def post_processor(self, backend: Any) -> PostProcessor:
        """It is no part of the engine, since translation models replace it at every call."""
        post, stock = self._post, backend.post_processor
        if post is None or post.state != changes.step_state(stock):
            post = self._post = PostProcessor(stock)
        return post

    def offset_finder(self, pipeline: Pipeline) -> OffsetFinder:
        finder = self._finder
        if finder is None or finder[0] is not pipeline:
            finder = self._finder = pipeline, OffsetFinder(pipeline)
        return finder[1]

    def status(self, backend: Any) -> Status:
        reason = None
        try:
            self.pipeline(backend)
            self.post_processor(backend)
        except Unsupported as refusal:
            reason = str(refusal)
        return Status(reason, self.fast_calls, dict(self.stock_calls))
