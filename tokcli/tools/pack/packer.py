"""Packs one unit. This is all that a Ray task does."""

from __future__ import annotations

from dataclasses import dataclass

from tokcli.engine.distributed.units import Unit, WithinUnit
from tokcli.engine.documents.blocks import Block
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.ids.encode import encode_blocks
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.runtime.encoding import NO_LOSSES, EncodedBlock
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.pack.checkpoint import Checkpoint, UnitRecord, stamp
from tokcli.tools.pack.manifest import Options
from tokcli.tools.pack.shards import ShardWriter


@dataclass(frozen=True)
class Packer:
    tokenizer: Tokenizer
    inputs: InputOptions
    options: Options
    prefix: str
    threads: int | None

    def pack(self, unit: Unit, observer: Observer = SILENT) -> UnitRecord:
        options, engine, checkpoint = self.options, self.tokenizer.engine, Checkpoint(self.prefix)
        input_stamp = stamp(unit)  # taken first, so that a change during the read is noticed

        def last_cut(data: memoryview) -> int:
            return engine.last_cut(data, options.allow_special)

        def narrowed(block: Block, encoding: EncodedBlock) -> tuple[Block, EncodedBlock, bytes]:
            return block, encoding, encoding.to_bytes(options.width)

        documents = unit.documents(self.inputs, last_cut, self.threads, WithinUnit(observer))
        blocks = encode_blocks(
            engine,
            documents,
            narrowed,
            allow_special=options.allow_special,
            prefix=() if options.bos_id is None else (options.bos_id,),
            suffix=() if options.eos_id is None else (options.eos_id,),
        )
        losses = NO_LOSSES
        with (
            ShardWriter(self.prefix, checkpoint, options, "train", unit.number) as train,
            ShardWriter(self.prefix, checkpoint, options, "val", unit.number) as val,
        ):
            for block, encoding, ids in blocks:
                losses += encoding.losses
                if not encoding.ends:
                    continue
                if options.val_fraction:
                    from tokcli.tools.pack.val_split import divide  # NumPy is slow to import

                    shares = divide(ids, block, encoding, options, unit.number)
                    train.add(*shares["train"])
                    val.add(*shares["val"])
                else:
                    ends = encoding.ends
                    train.add(ids, ends[:-1] if block.open_end else ends)
        record = UnitRecord(
            fingerprint=self.tokenizer.fingerprint,
            options=options,
            stamp=input_stamp,
            shards=train.shards + val.shards,
            skipped=documents.skipped,
            first_skipped=documents.first_skipped,
            unknown=losses.unknown,
            dropped=losses.dropped,
            detects_records=True,
        )
        checkpoint.write(unit.number, record)
        return record
