"""A unit's conversations as IDs, without those that teach nothing or do not fit in a row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tokcli.engine.distributed.units import Unit, WithinUnit
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.observer import Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.examples import ExampleEncoder, Examples
from tokcli.tools.chat.templating import Templating
from tokcli.tools.pack.batches import Batch
from tokcli.tools.pack.manifest import LOSS_BIT, MAX_ROW_TOKENS, Change, Changed, Options


class _KeepsWarnings(WithinUnit):
    """Keeps warnings for the unit's record, so that the job can give each one once."""

    def __init__(self, whole: Observer) -> None:
        super().__init__(whole)
        self.warnings: list[str] = []

    def warning(self, message: str) -> None:
        self.warnings.append(message)


class ConversationBatches:
    """Gives the batches of `TextBatches`, with `LOSS_BIT` set in each ID that carries loss."""

    def __init__(
        self,
        templating: Templating,
        unit: Unit,
        tokenizer: Tokenizer,
        inputs: InputOptions,
        options: Options,
        threads: int | None,
        observer: Observer,
    ) -> None:
        self._unit, self._options = unit, options
        self._observer = _KeepsWarnings(observer)
        self._encoder = ExampleEncoder(
            tokenizer, templating, inputs, threads=threads, observer=self._observer
        )
        self._changes: dict[Change, Changed] = {}

    def __iter__(self) -> Iterator[Batch]:
        first = 0
        for examples in self._encoder.encode(self._unit.ranges()):
            starts = np.append(0, examples.ends[:-1])
            kept = self._kept_lengths(examples, starts)
            ids = examples.ids | (examples.mask * np.uint32(LOSS_BIT))
            if kept.sum() < len(ids):
                stops = np.repeat(starts + kept, examples.ends - starts)
                ids = ids[np.arange(len(ids)) < stops]
            if ends := np.cumsum(kept[kept > 0]).tolist():
                yield Batch(ids.tobytes(), ends, first)
                first += len(ends)

    def report(self) -> dict[str, Any]:
        encoder = self._encoder
        return {
            "skipped": encoder.skipped,
            "first_skipped": encoder.first_skipped,
            "unknown": encoder.losses.unknown,
            "dropped": encoder.losses.dropped,
            "changes": self._changes,
            "warnings": self._observer.warnings,
        }

    def _kept_lengths(self, examples: Examples, starts: np.ndarray) -> np.ndarray:
        """How many tokens of each conversation are written: all, the first `seq_len`, or none."""
        lengths = examples.ends - starts
        size, overlong = self._options.seq_len or MAX_ROW_TOKENS, self._options.overlong
        # A model never predicts the first token, so that one's loss does not count.
        places = np.append(np.flatnonzero(examples.mask), len(examples.ids))
        before_loss = places[places[:-1].searchsorted(starts + 1)] - starts
        has_loss = before_loss < lengths
        is_long = has_loss & (lengths > size)
        if overlong == "error" and is_long.any():
            first = is_long.argmax()
            raise self._too_long(str(examples.locations[first]), lengths[first])
        is_cut = is_long & (before_loss < size) & (overlong == "truncate")
        self._note("no-loss", ~has_loss, examples)
        self._note("truncated", is_cut, examples)
        self._note(
            "overlong" if overlong == "drop" else "truncated-no-loss", is_long ^ is_cut, examples
        )
        kept: np.ndarray = np.where(has_loss & ~is_long, lengths, is_cut * size)
        return kept

    def _note(self, change: Change, chosen: np.ndarray, examples: Examples) -> None:
        if count := int(chosen.sum()):
            earlier = self._changes.get(change)
            earlier = earlier or Changed(0, str(examples.locations[int(chosen.argmax())]))
            self._changes[change] = Changed(earlier.count + count, earlier.first)

    def _too_long(self, location: str, tokens: int) -> OptionError:
        seq_len = self._options.seq_len
        limit = Option("seq_len", seq_len) if seq_len else f"the limit of {MAX_ROW_TOKENS:,}"
        return OptionError(
            "{}: this conversation has {} tokens, which is over {}.\n"
            "Give a {} that holds it, or add {} or {}.",
            *(location, f"{tokens:,}", limit, Option("seq_len")),
            *(Option("overlong", "drop"), Option("overlong", "truncate")),
        )
