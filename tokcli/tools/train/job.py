"""The whole of `tokcli train`: count, learn, save and report.

A short run is mostly start-up, so what only some runs need is imported when they need it, and what
the end needs is imported by one thread while another learns.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Unpack, cast

from tokcli.engine.conversion.targets import target_of
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import Option, OptionError, check_range
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.training.config import Path
from tokcli.engine.training.corpus import open_eval
from tokcli.engine.training.trainer import TrainResult
from tokcli.engine.util.threads import ordered_map
from tokcli.tools.common.arguments import as_list, check_keywords
from tokcli.tools.common.destinations import check_output
from tokcli.tools.train import learner
from tokcli.tools.train.outputs import check_tokenizer_output, warn_if_no_tokenizer
from tokcli.tools.train.settings import Settings, make_config

if TYPE_CHECKING:
    from tokcli.tools.train.result import CountsReport, TrainReport

DEFAULT_DIM = 4096


def run(
    inputs: InputOptions,
    vocab: int | None = None,
    *,
    output: Path | None = None,
    force: bool = False,
    chat_template: Path | None = None,
    trace: bool = False,
    sweep: str | Iterable[int] | None = None,
    dim: int | None = None,
    part: str | Sequence[int] | None = None,
    save_counts: Path | None = None,
    counts: Path | Iterable[Path] | None = None,
    ray: str | None = None,
    unit_size: int | str | None = None,
    threads: int | None = None,
    observer: Observer = SILENT,
    preload: Sequence[str] = (),
    **settings: Unpack[Settings],
) -> TrainReport | CountsReport:
    """Learns a tokenizer and saves it, or with `save_counts` only counts the corpus.

    Args:
        vocab: The default is the largest size of `sweep`, or else 32,000.
        output: The file or folder to save in. The default is ./tokenizer.json. A name that ends
            in .model or .tiktoken gives that format.
        force: Replace another ./tokenizer.json, or a `save_counts` file that holds no counts.
        trace: Record the first merges, or Unigram's rounds.
        sweep: Sizes to compare, on `eval` or else on the corpus.
        dim: The width of the embedding that `sweep` sizes.
        part: Count only this part of the corpus, as "3/64" or (3, 64).
        save_counts: The file to save the counts in.
        counts: Such files, or their folders, to learn from in place of `inputs`.
        ray: The address of a Ray cluster to count on, or "local".
        unit_size: The bytes of input in a work unit.
        preload: Modules that the caller needs afterwards, to be imported during the learning.

    The other keywords are those of `tokcli.train`, but `eval` needs no `fair`.
    """
    started = time.perf_counter()
    check_keywords("run", settings, Settings.__optional_keys__)
    config, template = make_config(
        vocab,
        settings,
        chat_template=chat_template,
        sweep=sweep,
        trace=trace,
        charset=inputs.charset,
        observer=observer,
    )
    if output is not None and target_of(output) == "sentencepiece":
        config = replace(config, for_sentencepiece=True)
    check_range("threads", threads, 1)
    check_range("dim", dim, 1)
    if dim is not None and not config.sweep:
        raise OptionError(
            "{} sizes the embedding in the table of {}. Add that, or drop it.",
            Option("dim"),
            Option("sweep"),
        )

    read_files = (settings.get("special_file"), settings.get("require_file"), chat_template)
    own = [os.fspath(path) for paths in read_files for path in as_list(paths)]
    for name, path in (("output", output), ("save_counts", save_counts)):
        if own and path and os.path.isfile(path):
            check_output(name, os.fspath(path), own)

    distributed, reads = None, inputs.arguments
    if any(option is not None for option in (part, save_counts, counts, ray, unit_size)):
        from tokcli.tools.train.distributed import DistributedJob

        distributed = DistributedJob(
            inputs=inputs,
            config=config,
            part=part,
            ray=ray,
            unit_size=unit_size,
            save_counts=_name(save_counts),
            counts=list(map(os.fspath, as_list(counts))),
            threads=threads,
            observer=observer,
        )
        if save_counts is not None:
            if output is not None:
                names = map(Option, ("save_counts", "output", "counts"))
                raise OptionError("{} writes no tokenizer. Drop {}, or give it to {}.", *names)
            return distributed.count_and_save(os.fspath(save_counts), force)
        reads = distributed.counts_files() or reads

    if config.mix and reads == ["-"] and not inputs.is_given:
        reads = []  # the sources of `mix` take the place of stdin
    reads = list(dict.fromkeys([*reads, *map(os.fsdecode, config.mix)]))
    destination = check_tokenizer_output(_name(output), force, reads, inputs, config)
    if output is not None:
        warn_if_no_tokenizer(destination.path, observer)
    eval_documents = open_eval(inputs, config, threads, observer)
    if distributed:
        learn = distributed.prepare()
    else:
        learn = learner.from_corpus(inputs, config, threads, observer)
    result = _on_another_thread(learn, ["tokcli.tools.train.report", *preload])

    from tokcli.tools.train.report import save_and_report

    return save_and_report(
        result,
        destination,
        inputs=inputs.as_data_set(),
        template=template,
        eval_documents=eval_documents,
        dim=dim or DEFAULT_DIM,
        started=started,
        observer=observer,
    )


def _name(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def _on_another_thread(learn: learner.Learner, modules: Sequence[str]) -> TrainResult:
    """There, Ctrl-C need not wait for a long native call. This thread imports `modules` meanwhile.

    The first task does nothing, so taking its result only starts the worker.
    """
    results = ordered_map(lambda task: task(), (lambda: None, learn), 1)
    next(results)
    for module in modules:
        import_module(module)
    (result,) = results
    return cast(TrainResult, result)
