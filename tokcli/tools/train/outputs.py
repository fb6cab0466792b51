"""Checks where the tokenizer or the counts will be saved, before the corpus is read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tokcli.engine.conversion.targets import target_of
from tokcli.engine.documents.listing import find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import total_size
from tokcli.engine.errors import Option, OptionError, TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.util.filenames import RANK_COMPANION
from tokcli.engine.util.files import is_folder
from tokcli.tools.common.destinations import check_not_tokenizer, check_output
from tokcli.tools.train.formats import check_format

DEFAULT_OUTPUT = "tokenizer.json"
MAX_RERUN_BYTES = 200_000_000  # more would be a long wait for a likely refusal
_START_BYTES = 1 << 16
_TOKENIZER_KEYS = (b'"added_tokens"', b'"vocab"')  # one of which comes early in a tokenizer.json


@dataclass(frozen=True)
class Destination:
    path: str  # a file or a folder
    must_match: bool  # the file is there, and may not be changed


def check_tokenizer_output(
    output: str | None,
    force: bool,
    corpus: Sequence[str],
    inputs: InputOptions,
    config: TrainConfig,
) -> Destination:
    """Only the default name needs `force` to be replaced. `corpus` may be counts files."""
    if output in ("", "-"):
        example = Option("output", DEFAULT_OUTPUT)
        raise OptionError(
            "{} names the file or folder to save in, as in {}.", Option("output"), example
        )
    inputs = inputs.as_data_set()
    must_match = output is None and os.path.lexists(DEFAULT_OUTPUT) and not force
    if must_match and not (os.path.isfile(DEFAULT_OUTPUT) and _can_rerun(corpus, inputs)):
        raise exists_error(DEFAULT_OUTPUT)
    path = output or DEFAULT_OUTPUT
    if config.like:
        check_not_tokenizer(config.like.name, [path])
    check_format(path, config)
    if is_folder(path):
        check_output("output", os.path.join(path, DEFAULT_OUTPUT), makes_folders=True)
    else:
        reads = [*corpus, *map(os.fsdecode, config.eval)]
        check_output("output", path, reads, inputs)
        if target_of(path) == "tiktoken":
            check_output("output", path + RANK_COMPANION, reads, inputs)
    return Destination(path, must_match)


def warn_if_no_tokenizer(path: str, observer: Observer) -> None:
    """A file that `output` names is always replaced. This leaves time to stop a likely slip."""
    if target_of(path) != "hf" or not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    with open(path, "rb") as file:
        start = file.read(_START_BYTES).lstrip()
    if path.lower().endswith(".json") and not start.startswith((b"{", b"[")):
        return  # it is no data file either, so it is taken for a damaged earlier output
    if start and not any(key in start for key in _TOKENIZER_KEYS):
        observer.warning(f"{path} exists and is no tokenizer. It will be replaced.")


def exists_error(path: str, detail: str = "") -> OptionError:
    return OptionError(
        "./{} exists{}. Replace it with {}, or use {}.",
        path,
        detail,
        Option("force", True),
        Option("output", metavar="NAME"),
    )


def _can_rerun(corpus: Sequence[str], inputs: InputOptions) -> bool:
    """Whether a refusal after the training would cost little. A pipe would be gone by then."""
    is_stored = all(
        path != "-" and (os.path.isfile(path) or os.path.isdir(path)) for path in corpus
    )
    if not is_stored or inputs.items is not None:
        return False  # decided before listing, which reads the start of each source
    try:
        size = total_size(find_sources(inputs.replace(paths=corpus), SILENT))
    except TokcliError:
        return False
    return size is not None and size <= MAX_RERUN_BYTES


def check_counts_output(path: str, corpus: Iterable[str]) -> None:
    """Even a new file must lie outside the corpus, or the next part would list it as input."""
    if os.path.basename(path) in ("", "-") or os.path.isdir(path):
        example = Option("save_counts", "counts/0.counts")
        raise OptionError("{} names a file, as in {}.", Option("save_counts"), example)
    real = os.path.join(os.path.realpath(path), "")
    for source in corpus:
        if real.startswith(os.path.join(os.path.realpath(source), "")):
            raise TokcliError(f"{path} would be part of the corpus {source}. Save it elsewhere.")
    check_output("save_counts", path, makes_folders=True)
