"""The end of a run: saves the tokenizer, evaluates it, and builds the report."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING

from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.summary import summarize_input
from tokcli.engine.formats.model_folder.source import NO_SOURCE
from tokcli.engine.observer import Observer
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.summary import examples, summarize
from tokcli.engine.training.trainer import TrainResult
from tokcli.engine.util.files import is_folder
from tokcli.tools.chat.templates import BuiltIn
from tokcli.tools.train.formats import with_usable_advice
from tokcli.tools.train.outputs import Destination
from tokcli.tools.train.result import TrainReport
from tokcli.tools.train.saving import save

if TYPE_CHECKING:
    from tokcli.engine.metrics import Stats
    from tokcli.engine.training.evaluation import SweepRow


def save_and_report(
    result: TrainResult,
    destination: Destination,
    *,
    inputs: InputOptions,
    template: BuiltIn | None,
    eval_documents: Documents | None,
    dim: int,
    started: float,
    observer: Observer,
) -> TrainReport:
    """Saves first, so that a failed evaluation costs no tokenizer. `started` is a perf_counter."""
    config = result.config
    source = config.like.source_for(result.spec) if config.like else NO_SOURCE
    saved = save(result.spec, template, destination, source, observer)
    seconds = time.perf_counter() - started
    eval_stats: dict[str, Stats] = {}
    sweep_rows: list[SweepRow] = []
    if eval_documents is not None:
        from tokcli.engine.training import evaluation  # `regex` is slow to import

        if config.eval:
            eval_stats = evaluation.evaluate(result.spec, eval_documents)
        if config.sweep:
            sweep_rows = evaluation.sweep(result.specs.values(), eval_documents, dim)
    llama_cpp = None
    if is_folder(destination.path):
        from tokcli.engine.conversion.llama_cpp_support import llama_cpp_support  # slow to import

        llama_cpp = llama_cpp_support(Tokenizer.from_spec(saved))
        if llama_cpp.reason:
            llama_cpp = replace(llama_cpp, reason=with_usable_advice(llama_cpp.reason, config))
    return TrainReport(
        path=destination.path,
        seconds=seconds,
        spec=saved,
        config=config,
        summary=summarize(result),
        examples=examples(result),
        trace=result.trace,
        eval_stats=tuple(eval_stats.items()),
        sweep_rows=tuple(sweep_rows),
        input=summarize_input(result.listing, inputs) if result.listing else None,
        llama_cpp=llama_cpp,
        skipped_files=result.listing.skipped_files if result.listing else (),
    )
