"""`tokcli train` with --part, --ray, --save-counts or --counts."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from tokcli.cli.output import Output
from tokcli.engine.distributed.units import UNIT_SIZE
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.errors import TokcliError
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.corpus import open_corpus
from tokcli.engine.training.counting import parts
from tokcli.engine.training.counting.counts import Counts
from tokcli.engine.training.counting.counts_file import Origin, counts_bytes, is_replaceable
from tokcli.engine.training.counting.distributed import count_units
from tokcli.engine.training.joining import learn_from
from tokcli.engine.training.trainer import TrainResult
from tokcli.engine.util.files import AtomicFile
from tokcli.engine.util.threads import ordered_map
from tokcli.tools.common.amounts import parse_amount, parse_part


@dataclass(frozen=True)
class DistributedOptions:
    """A training run, with its flags for many machines."""

    inputs: InputOptions
    config: TrainConfig
    part: str | None = None
    ray: str | None = None
    unit_size: str | None = None
    save_counts: str | None = None
    counts: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.part is not None and self.save_counts is None:
            raise TokcliError("A part is too little to learn from. Add --save-counts FILE.")
        if self.counts and self.save_counts is not None:
            raise TokcliError("--save-counts counts a corpus, and --counts learns. Give one.")
        if self.counts and (self.inputs.paths or self.inputs.text is not None):
            raise TokcliError(
                "--counts takes the place of a corpus. Repeat it for each file, or name their "
                "folder.\nTo add more text, count that with --save-counts first."
            )
        if self.counts and self.ray is not None:
            raise TokcliError("--ray spreads the counting, which --counts has done. Drop it.")
        if self.counts and self.config.sweep and not self.config.eval:
            raise TokcliError("--sweep needs a text to judge by, and counts hold none. Add --eval.")

    @property
    def files(self) -> list[str]:
        """Those of `--counts`."""
        return list(parts.list_files(self.counts))

    def save(self, output: Output, target: str | None, force: bool) -> None:
        path = self.save_counts or ""
        if target is not None:
            raise TokcliError("--save-counts writes no tokenizer. Drop -o, or give it to --counts.")
        _check_writable(path, [*self.inputs.paths, *map(str, self.config.mix)])
        if not force and os.path.isfile(path) and not is_replaceable(path):
            raise TokcliError(f"{path} exists, and holds no counts. Replace it with --force.")
        if self.config.memory is not None:
            output.observer.warning("--memory applies when learning. To count in less, add parts.")
        counts, origin = self._count(output)
        # Sorting is a long native call, and on another thread Ctrl-C need not wait for it.
        (segments,) = ordered_map(partial(counts_bytes, origin=origin), [counts], 1)
        with AtomicFile(path) as file:
            file.writelines(segments)
        if output.format == "json":
            pretokens = sum(len(source.pretokens) for source in counts.sources)
            report = {"path": path, "part": origin.part, "parts": origin.parts, "pieces": pretokens}
            output.write_json(report | {"bytes": counts.bytes, "documents": counts.documents})
        else:
            from tokcli.render.common.layout import Drawing
            from tokcli.render.train.summary import counted_view

            output.show(Drawing(partial(counted_view, counts, origin, path)))

    def read(self, output: Output) -> Callable[[], TrainResult]:
        """Counts the corpus or checks the files, and returns the call that learns."""
        config, observer = self.config, output.observer
        if not self.counts:
            return partial(learn_from, [self._count(output)[0]], self.inputs, config, observer)
        headers = parts.read_headers(self.files)
        config = parts.adopt_splitting(config, headers, observer)
        partials = parts.read_files(headers, observer)
        return partial(learn_from, partials, self.inputs, config, observer)

    def _count(self, output: Output) -> tuple[Counts, Origin]:
        inputs, config = self.inputs, self.config
        part, size = parse_part(self.part), parse_amount("unit_size", self.unit_size, UNIT_SIZE)
        corpus = open_corpus(inputs, config, output.threads, output.observer)
        return count_units(
            corpus, config.splitting, size, part, self.ray, output.threads, output.observer
        )


def _check_writable(path: str, corpus: Sequence[str]) -> None:
    """Whatever would stop the saving is refused before the long part."""
    if os.path.basename(path) in ("", "-") or os.path.isdir(path):
        raise TokcliError("--save-counts names a file, as in --save-counts counts/0.counts.")
    real = os.path.realpath(path)
    for source in corpus:
        if os.path.join(real, "").startswith(os.path.join(os.path.realpath(source), "")):
            raise TokcliError(f"{path} would be part of the corpus {source}. Save it elsewhere.")
    folder = os.path.dirname(real)
    os.makedirs(folder, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise TokcliError(f"Cannot write {path}: {folder} is no writable folder.")
