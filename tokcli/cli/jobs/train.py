"""`tokcli train`, once its flags are parsed."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any, cast

from tokcli.cli.config import LOCAL_FILE
from tokcli.cli.output import Output
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.training.config import DEFAULT_VOCAB, TrainConfig
from tokcli.engine.training.corpus import open_eval
from tokcli.engine.training.trainer import TrainResult
from tokcli.engine.util.threads import ordered_map
from tokcli.tools.common.destinations import check_output
from tokcli.tools.train import api

DEFAULT_DIMENSION = 4096
_SPREADING = ("part", "ray", "unit_size", "save_counts", "counts")


def train(
    inputs: InputOptions,
    output: Output,
    *,
    target: str | None = None,
    force: bool = False,
    dim: int | None = None,
    chat_template: str | None = None,
    **flags: Any,
) -> None:
    """`flags` are those that were given, by the names of a `TrainConfig`'s fields."""
    started = time.perf_counter()
    template = None
    if chat_template is not None:
        from tokcli.tools.chat.templates import built_in

        template = built_in(chat_template, "chat_template")
        flags["special"] = template.after(flags.get("special", ()))
    spreading = {name: flags.pop(name) for name in _SPREADING if name in flags}
    config, distributed = _config(**flags), None
    if dim is not None and not config.sweep:
        raise TokcliError(
            "--dim sizes the embedding in the table of --sweep. Add that, or drop it."
        )
    if spreading:
        from tokcli.cli.jobs.train_parts import DistributedOptions

        distributed = DistributedOptions(inputs, config, **spreading)
        if distributed.save_counts is not None:
            distributed.save(output, target, force)
            return
    path = _destination(target, force)
    read = distributed.files if distributed and distributed.counts else inputs.arguments
    reads = map(str, (*read, *config.mix, *config.eval))
    check_output("output", path, reads, inputs.as_data_set(), makes_folders=True)
    threads, observer = output.threads, output.observer
    dev_texts = open_eval(inputs, config, threads, observer)
    learn = distributed.read(output) if distributed else api.read(inputs, config, threads, observer)
    result = _on_another_thread(learn, output)

    from tokcli.cli.jobs.train_ending import Report, save

    save(result, template, target, observer)
    report = Report(result, path, time.perf_counter() - started)
    if dev_texts:
        report.evaluate(dev_texts, dim or DEFAULT_DIMENSION)
    if output.format == "json":
        output.write_json(report.as_json())
    else:
        output.show(*report.drawings())


def _on_another_thread(learn: Callable[[], TrainResult], output: Output) -> TrainResult:
    """There, Ctrl-C need not wait for a long native call. A spare core imports what follows."""
    modules = ["tokcli.cli.jobs.train_ending"]
    modules += ["tokcli.render.train.summary"] * (output.format != "json")
    tasks: list[Callable[[], object]] = [learn, *(partial(import_module, m) for m in modules)]
    try:
        result, *_ = ordered_map(lambda task: task(), tasks, output.threads)
    except BaseException:
        output.observer.hide_bars()
        raise
    return cast(TrainResult, result)


def _config(
    *,
    vocab: int | None = None,
    sweep: str | None = None,
    memory: str | None = None,
    mix: Sequence[str] = (),
    no_default_special: bool = False,
    **flags: Any,
) -> TrainConfig:
    sizes = _sizes(sweep)
    if memory is not None:
        from tokcli.tools.common.amounts import parse_amount

        flags["memory"] = parse_amount("memory", memory, 0)
    return TrainConfig(
        vocab=max(sizes, default=DEFAULT_VOCAB) if vocab is None else vocab,
        sweep=sizes,
        mix=_weights(mix),
        default_special=not no_default_special,
        **flags,
    )


def _destination(path: str | None, force: bool) -> str:
    """Where the tokenizer will go. Whatever would stop that is refused before the long part."""
    if path in ("", "-"):
        raise TokcliError("-o names the file or folder to save in, as in -o tokenizer.json.")
    if path is None and os.path.lexists(LOCAL_FILE) and not force:
        raise TokcliError(f"./{LOCAL_FILE} exists. Replace it with --force, or use -o NAME.")
    target = path or LOCAL_FILE
    place = os.path.realpath(target)
    if not (os.path.isdir(target) or target.endswith(("/", os.sep))):
        if os.path.exists(target) and not os.path.isfile(target):
            return target
        place = os.path.dirname(place)
    if not os.path.exists(place):
        from tokcli.engine.formats.saving import is_folder

        while is_folder(target) and not os.path.exists(place):  # it is made with its parents
            place = os.path.dirname(place)
    if not (os.path.isdir(place) and os.access(place, os.W_OK | os.X_OK)):
        raise TokcliError(f"Cannot write {target}: {place} is no writable folder. Use another -o.")
    return target


def _sizes(sweep: str | None) -> tuple[int, ...]:
    if sweep is None:
        return ()
    if not re.fullmatch(r"\s*[1-9]\d{0,9}(\s*,\s*[1-9]\d{0,9})*\s*", sweep):
        raise TokcliError(f"--sweep takes sizes with commas, as in 4000,8000,16000; not {sweep}.")
    return tuple(sorted(set(map(int, sweep.split(",")))))


def _weights(mix: Sequence[str]) -> dict[Any, float]:
    weights = {}
    for entry in mix:
        path, _, weight = entry.rpartition("=")
        if not path or not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE]-?\d+)?", weight):
            raise TokcliError(f"--mix takes PATH=WEIGHT, as in --mix de.txt=0.3; not {entry}.")
        if os.path.normpath(path) in weights:
            raise TokcliError(f"--mix names {path} twice. Give it one weight.")
        weights[os.path.normpath(path)] = float(weight)
    return weights
