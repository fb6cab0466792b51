"""The sources of a corpus: which they are, what each weighs, and what it is judged by."""

from __future__ import annotations

import os
from collections.abc import Sequence

from tokcli._native import Pretokens
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source, find_sources, total_size
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counter import count_source

_SMALL_BLOCK = 1 << 17


def open_corpus(
    inputs: InputOptions, config: TrainConfig, threads: int | None, observer: Observer
) -> dict[str, Documents]:
    """Each argument is a source; but if one folder is all there is, each thing in it is."""
    config.splitting.pipeline()  # a bad pattern is reported before anything is read
    inputs = inputs.as_data_set()
    if not config.keeps_sources_apart:
        return {"": Documents(inputs, threads=threads, observer=observer)}
    inputs = inputs.replace(paths=_arguments(inputs, config))
    files = find_sources(inputs, observer)
    # A file belongs to the nearest argument, so a folder's file can have a weight of its own.
    owners = {os.path.abspath(path): os.path.normpath(path) for path in inputs.paths}
    groups: dict[str, dict[str, Source]] = {}
    for file in files:
        path = place = os.path.abspath(file.path or "-")
        while place not in owners and (parent := os.path.dirname(place)) != place:
            place = parent
        name = owners.get(place, file.name)
        if len(owners) == 1 and place != path:
            name = os.path.normpath(
                os.path.join(name, os.path.relpath(path, place).split(os.sep)[0])
            )
        groups.setdefault(name, {})[path] = file
    if len(groups) < 2 or (config.mix and len(owners) < 2):
        raise TokcliError(
            "--mix, --balance and --fair weigh sources against each other, and there is one. "
            "Give a file or a folder for each."
        )
    return {
        name: Documents(inputs, sources=list(group.values()), threads=threads, observer=observer)
        for name, group in groups.items()
    }


def _arguments(inputs: InputOptions, config: TrainConfig) -> list[str]:
    """The corpus's paths and those of `--mix`, each once."""
    paths = {os.path.realpath(path): os.fspath(path) for path in (*inputs.paths, *config.mix)}
    return list(paths.values())


def _open_eval(
    inputs: InputOptions,
    config: TrainConfig,
    threads: int | None = None,
    observer: Observer = SILENT,
) -> Documents:
    """The `--eval` files, read as the corpus is, except that only record files have a field."""
    inputs = inputs.as_data_set().replace(paths=config.eval, text=None, glob=None)
    inputs = inputs.replace(field=None, default_field=inputs.field or inputs.default_field)
    documents = Documents(inputs, threads=threads, observer=observer)
    if not any(file.size for file in documents.sources) or total_size(documents.sources) is None:
        raise TokcliError(f"--eval {inputs.paths[0]} is empty or a pipe. Give a file of text.")
    return documents


def open_eval(
    inputs: InputOptions, config: TrainConfig, threads: int | None, observer: Observer
) -> Documents | None:
    """The text that the result is measured on: `--eval`, or for a sweep without it, the corpus."""
    if config.eval:
        documents = _open_eval(inputs, config, threads, observer)
    elif config.sweep:
        corpus = inputs.as_data_set().replace(paths=_arguments(inputs, config))
        documents = Documents(corpus, threads=threads)
        if total_size(documents.sources) is None:
            raise TokcliError(
                "--sweep cannot read a pipe twice. Name a text to judge by in --eval."
            )
        observer.warning(
            "Without --eval the sweep is judged on the corpus itself, which flatters large sizes."
        )
    else:
        return None
    if config.memory is not None:
        documents.threads, documents.block_size = 1, _SMALL_BLOCK
    return documents


def count_dev_sets(
    names: Sequence[str], inputs: InputOptions, config: TrainConfig, observer: Observer
) -> dict[str, tuple[Pretokens, float]]:
    """Under `--fair`, each source's `--eval` text and how much that says."""
    if not config.fair:
        return {}
    dev_texts = _open_eval(inputs, config)
    paired = _pair_up(names, dev_texts.sources)
    texts = {name: Documents(dev_texts.inputs, sources=[file]) for name, file in paired.items()}
    counted = {name: count_source(name, text, config.splitting) for name, text in texts.items()}
    lines = {
        sum(1 for _, data in text for line in data.splitlines() if line.strip())
        for text in texts.values()
    }
    if len(lines) == 1:
        return {name: (source.pretokens, 1.0) for name, source in counted.items()}
    observer.warning(
        "The --eval texts differ in their number of lines, so they are not taken as translations "
        "of each other. They are compared by tokens per byte, which depends on the script."
    )
    return {name: (source.pretokens, max(1, source.bytes)) for name, source in counted.items()}


def _pair_up(names: Sequence[str], files: Sequence[Source]) -> dict[str, Source]:
    """Pairs `train/de.txt` with `dev/de.txt`, or with `de.dev.txt`, or with `dev.de`."""

    def parts(path: str) -> set[str]:
        return set(os.path.basename(path).replace("_", ".").replace("-", ".").split("."))

    paired = {}
    for name in names:
        own = parts(name).difference(*(parts(other) for other in names if other != name))
        found = [file for file in files if own & parts(file.name)]
        exact = [file for file in found if parts(file.name) == parts(name)]
        if len(exact or found) != 1:
            raise TokcliError(
                f"--fair needs one --eval text for {name}, and finds {len(found)}. "
                "Name each like its source, as in train/de.txt and dev/de.txt."
            )
        paired[name] = (exact or found)[0]
    return paired
