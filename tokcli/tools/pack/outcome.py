"""What a run tells its caller: warnings, advice, and the result."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import groupby

from tokcli.engine.documents.reader import warn_of_skipped
from tokcli.engine.documents.summary import summarize_input
from tokcli.engine.errors import Message, TokcliError
from tokcli.engine.observer import Observer
from tokcli.engine.runtime.encoding import Losses
from tokcli.tools.pack import advice
from tokcli.tools.pack.checkpoint import UnitRecord
from tokcli.tools.pack.manifest import SUFFIX, Manifest, Shard
from tokcli.tools.pack.packer import Packer
from tokcli.tools.pack.plan import Plan
from tokcli.tools.pack.result import PackResult
from tokcli.tools.pack.verification import REPAIR_ADVICE, file_error

_MAX_TEMPLATE_WARNINGS = 8
_MAX_SHOWN_TOKENS = 4096


def warn_of_units(records: Collection[UnitRecord], observer: Observer) -> None:
    first = next((r.first_skipped for r in records if r.first_skipped), None)
    warn_of_skipped(observer, sum(r.skipped for r in records), first)
    Losses(sum(r.unknown for r in records), sum(r.dropped for r in records)).warn(observer)
    distinct = dict.fromkeys(warning for record in records for warning in record.warnings)
    for warning in list(distinct)[:_MAX_TEMPLATE_WARNINGS]:
        observer.warning(warning)


def of_finished_job(
    packer: Packer, plan: Plan, written: Manifest, observer: Observer
) -> PackResult:
    for notice in advice.notices_after(written, packer.tokenizer):
        observer.notice(notice)
    for warning in advice.warnings_after(written, os.path.dirname(packer.prefix)):
        observer.warning(warning)
    return replace(
        _result(packer, plan, written.shards, written.skipped),
        manifest=packer.prefix + SUFFIX,
        sources=tuple(written.sources or ()),
        conversations=written.conversations,
        first_row=_first_row(packer, written.shards[0]) if written.conversations else (),
    )


def of_part(
    packer: Packer, plan: Plan, records: Collection[UnitRecord], waiting: int
) -> PackResult:
    shards = (shard for record in records for shard in record.shards)
    result = _result(packer, plan, shards, sum(record.skipped for record in records))
    return replace(result, waiting_units=waiting)


def _result(packer: Packer, plan: Plan, shards: Iterable[Shard], skipped: int) -> PackResult:
    tokenizer, options = packer.tokenizer, packer.options
    ids = (options.bos_id, options.eos_id)
    bos, eos = (None if id is None else tokenizer.vocabulary.text(id) for id in ids)
    return PackResult(
        manifest=None,
        tokenizer=tokenizer.name,
        fingerprint=tokenizer.fingerprint,
        options=options,
        shards=tuple(shards),
        skipped=skipped,
        units=len(plan.units),
        skipped_files=plan.listing.skipped_files,
        input=summarize_input(plan.listing, packer.inputs, chat=options.chat),
        bos_token=bos,
        eos_token=eos,
    )


def _first_row(packer: Packer, shard: Shard) -> tuple[tuple[str, bool], ...]:
    """The spans of a shard's first row as text, each with whether it carries loss."""
    from tokcli.tools.pack.parquet import NO_LOSS, read_rows  # pyarrow is optional

    folder = os.path.dirname(packer.prefix)
    if error := file_error(shard, folder):
        raise TokcliError(Message("{}. {}", error, REPAIR_ADVICE))
    row = next(read_rows(os.path.join(folder, shard.path), 1))
    assert row.labels is not None
    ids, labels = (column[:_MAX_SHOWN_TOKENS].tolist() for column in (row.ids, row.labels))
    stream = packer.tokenizer.decode_stream()
    return tuple(
        ("".join(stream.step(id) for id, _ in span), has_loss)
        for has_loss, span in groupby(zip(ids, labels, strict=True), lambda t: t[1] != NO_LOSS)
    )
