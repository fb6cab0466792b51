"""Packs one unit. This is all that a Ray task does."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from tokcli.engine.distributed.units import Unit
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.pack.batches import TextBatches
from tokcli.tools.pack.checkpoint import Checkpoint, UnitCheckpoint, UnitRecord, stamp
from tokcli.tools.pack.manifest import SPLITS, Options, Split
from tokcli.tools.pack.options import serves
from tokcli.tools.pack.shards import ShardWriter, unit_targets

if TYPE_CHECKING:
    from tokcli.tools.chat.templating import Templating
    from tokcli.tools.pack.conversations import ConversationBatches
    from tokcli.tools.pack.merge.runs import RunWriter


@dataclass(frozen=True)
class Packer:
    """What every unit of a job is packed with. A plain job imports neither NumPy nor chat."""

    tokenizer: Tokenizer
    inputs: InputOptions
    options: Options
    prefix: str
    threads: int | None
    templating: Templating | None = None

    def pack(self, unit: Unit, observer: Observer = SILENT) -> UnitRecord:
        """Writes the unit's files and its record, unless a duplicate of this run is faster."""
        checkpoint = UnitCheckpoint(self.prefix, unit.number)
        try:
            return self._pack(unit, checkpoint, observer)
        except FileNotFoundError:
            if (record := checkpoint.read(unit.number)) is None:
                raise
        if record.fingerprint == self.tokenizer.fingerprint and serves(record, self.options):
            return record
        checkpoint.remove_record(unit.number)  # this run may have replaced the files that it lists
        raise OptionError(
            "A job with other options is writing to {} too. Stop one, or give it another {}.",
            *(self.prefix, Option("output")),
        )

    def _pack(self, unit: Unit, checkpoint: Checkpoint, observer: Observer) -> UnitRecord:
        options = self.options
        input_stamp = stamp(unit)  # taken first, so that a change during the read is noticed
        batches, tokens = self._batches(unit, observer), 0
        with ExitStack() as stack:
            writers: dict[Split, ShardWriter | RunWriter] = {
                split: stack.enter_context(self._writer(checkpoint, split, unit.number))
                for split in SPLITS
            }
            for batch in batches:
                tokens += len(batch.ids) // options.width
                is_enough = options.read_limit is not None and tokens > options.read_limit
                if options.val_fraction:
                    from tokcli.tools.pack.val_split import divide

                    for split, share in divide(batch, options, unit.number).items():
                        writers[split].add(*share)
                else:
                    is_open = batch.open_end and not is_enough
                    writers["train"].add(batch.ids, batch.ends[:-1] if is_open else batch.ends)
                if is_enough:
                    break
        written: dict[str, Any] = {"shards": [], "runs": []}
        for writer in writers.values():
            if isinstance(writer, ShardWriter):
                written["shards"] += writer.shards
            else:
                written["runs"] += writer.runs
        # No unit depends on the weights, and all of them in each record would be quadratic.
        first_weight = options.mix and dict(islice(options.mix.items(), 1))
        record = UnitRecord(
            fingerprint=self.tokenizer.fingerprint,
            options=replace(options, mix=first_weight),
            stamp=input_stamp,
            detects_records=True,
            **written,
            **batches.report(),
        )
        checkpoint.write(unit.number, record)
        return record

    def _batches(self, unit: Unit, observer: Observer) -> TextBatches | ConversationBatches:
        common = unit, self.tokenizer, self.inputs, self.options, self.threads, observer
        if self.templating is None:
            return TextBatches(*common)
        from tokcli.tools.pack.conversations import ConversationBatches

        return ConversationBatches(self.templating, *common)

    def _writer(self, checkpoint: Checkpoint, split: Split, unit: int) -> Any:
        if self.options.is_merged:
            from tokcli.tools.pack.merge.runs import RunWriter

            return RunWriter(checkpoint, self.options, split, unit, self.threads)
        targets = unit_targets(self.prefix, self.options, split, unit)
        return ShardWriter(checkpoint, self.options, targets)
