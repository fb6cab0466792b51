"""`tokcli train` with --part, --ray, --save-counts or --counts."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from tokcli.cli.amounts import parse_amount, parse_part
from tokcli.cli.settings import Output
from tokcli.engine.errors import TokcliError
from tokcli.engine.streams.inputs import Inputs
from tokcli.engine.streams.units import UNIT_SIZE
from tokcli.engine.training.counts import Counts
from tokcli.engine.training.counts_file import Origin, read_headers, write_counts
from tokcli.engine.training.joining import fitted, learn_from, read_files
from tokcli.engine.training.learning import Learned
from tokcli.engine.training.recipe import Recipe
from tokcli.engine.training.sources import open_corpus
from tokcli.engine.training.spreading import count_units


@dataclass(frozen=True)
class Spread:
    """A training run, with its flags for many machines."""

    inputs: Inputs
    recipe: Recipe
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
        if self.counts and self.recipe.sweep and not self.recipe.eval:
            raise TokcliError("--sweep needs a text to judge by, and counts hold none. Add --eval.")

    def save(self, output: Output, target: str | None) -> None:
        path = self.save_counts or ""
        if target is not None:
            raise TokcliError("--save-counts writes no tokenizer. Drop -o, or give it to --counts.")
        _check_writable(path, self.inputs)
        if self.recipe.memory is not None:
            output.observer.warning("--memory applies when learning. To count in less, add parts.")
        counts, origin = self._count(output)
        write_counts(path, counts, origin)
        if output.format == "json":
            pieces = sum(len(source.pieces) for source in counts.sources)
            report = {"path": path, "part": origin.part, "parts": origin.parts, "pieces": pieces}
            output.write_json(report | {"bytes": counts.bytes, "documents": counts.documents})
        else:
            from tokcli.render.pack import counted_view
            from tokcli.render.tables import Drawing

            output.show(Drawing(partial(counted_view, counts, origin, path)))

    def learn(self, output: Output) -> Learned:
        observer = output.observer
        if self.counts:
            files = read_headers([*_listed(self.counts)])
            recipe = fitted(self.recipe, files, observer)
            return learn_from(read_files(files, observer), self.inputs, recipe, observer)
        return learn_from([self._count(output)[0]], self.inputs, self.recipe, observer)

    def _count(self, output: Output) -> tuple[Counts, Origin]:
        inputs, recipe = self.inputs, self.recipe
        part, size = parse_part(self.part), parse_amount("--unit-size", self.unit_size, UNIT_SIZE)
        recipe.cutting.pipeline()  # a bad pattern is reported before anything is read
        corpus = open_corpus(inputs, recipe, output.threads, output.observer)
        return count_units(
            corpus, recipe.cutting, size, part, self.ray, output.threads, output.observer
        )


def _listed(paths: Sequence[str]) -> Iterator[str]:
    """A folder stands for its files, but for hidden ones such as the draft of a killed job."""
    for path in paths:
        if not os.path.isdir(path):
            yield path
        elif names := sorted(name for name in os.listdir(path) if not name.startswith(".")):
            yield from (os.path.join(path, name) for name in names)
        else:
            raise TokcliError(f"{path} holds no counts file.")


def _check_writable(path: str, inputs: Inputs) -> None:
    """Whatever would stop the saving is refused before the long part."""
    if os.path.basename(path) in ("", "-") or os.path.isdir(path):
        raise TokcliError("--save-counts names a file, as in --save-counts counts/0.counts.")
    real = os.path.realpath(path)
    for source in inputs.paths:
        if os.path.commonpath([real, os.path.realpath(source)]) == os.path.realpath(source):
            raise TokcliError(f"{path} would be part of the corpus {source}. Save it elsewhere.")
    folder = os.path.dirname(real)
    os.makedirs(folder, exist_ok=True)
    if not os.access(folder, os.W_OK | os.X_OK):
        raise TokcliError(f"Cannot write {path}: {folder} is no writable folder.")
