"""From the records of a data set to the IDs and assistant masks that a trainer takes.

    sources = conversation_sources(inputs, observer)
    encoder = ExampleEncoder(tokenizer, templating, inputs, threads=None, observer=observer)
    for unit in plan_units(sources, inputs, UNIT_SIZE, cut_documents=False):
        for examples in encoder.encode(unit.ranges()):
            ...

A conversation's IDs and mask depend on nothing but itself, so any division gives the same.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tokcli.engine.documents.blocks import Location
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.observer import Observer
from tokcli.engine.runtime.encoding import Losses
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.chat.breakdown import ids_and_mask
from tokcli.tools.chat.input.files import Reader
from tokcli.tools.chat.model import ChatModel
from tokcli.tools.chat.templating import Templating


@dataclass(frozen=True)
class Examples:
    """Some consecutive conversations, in input order. There is at least one."""

    ids: np.ndarray  # uint32, concatenated
    mask: np.ndarray  # bool, True where a token carries loss
    ends: np.ndarray  # int64, where each conversation ends
    locations: Sequence[Location]


class ExampleEncoder:
    """A conversation whose mask cannot be derived is a bad record."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        templating: Templating,
        inputs: InputOptions,
        *,
        threads: int | None,
        observer: Observer,
    ) -> None:
        formatter = ChatModel(tokenizer, templating, observer).formatter
        if formatter is None:
            raise OptionError(
                "{} has no chat template, so its prompts are not known. Give {}.",
                tokenizer.name,
                Option("template", metavar="FILE"),
            )
        self._formatter, self._templating = formatter, templating
        self._work = partial(ids_and_mask, formatter)
        self._reader = Reader(inputs, observer, tools=templating.tools, threads=threads)

    @property
    def losses(self) -> Losses:
        return self._formatter.findings.losses

    @property
    def skipped(self) -> int:
        """The bad records so far, under `skip_bad`. The caller warns of them, and of `losses`."""
        return self._reader.skipped

    @property
    def first_skipped(self) -> str | None:
        return self._reader.first_skipped

    @property
    def template_digest(self) -> str:
        """Changes whenever the template's source, the tools or the variables do."""
        sources = sorted(self._formatter.choice.sources.items())
        parts = sources, self._templating.tools, sorted(self._formatter.variables.items())
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()

    def encode(self, sources: Sequence[Source]) -> Iterator[Examples]:
        """Advances the observer by bytes, within a stage that the caller has begun."""
        for batch in self._reader.batches(sources, self._work):
            if not (done := list(batch)):
                continue
            locations, results = zip(*done, strict=True)
            ids, masks = zip(*results, strict=True)
            yield Examples(
                np.frombuffer(bytearray().join(ids), np.uint32),
                np.frombuffer(bytearray().join(masks), np.bool_),
                np.cumsum([len(mask) for mask in masks], dtype=np.int64),
                locations,
            )
        self._reader.stop_workers()
