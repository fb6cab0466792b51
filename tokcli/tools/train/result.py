"""What `job.run` returns."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from tokcli.engine.documents.skipped import SkippedFiles
from tokcli.engine.documents.summary import InputSummary, input_report
from tokcli.engine.spec import Spec
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.summary import Summary
from tokcli.engine.util.files import is_folder

if TYPE_CHECKING:  # only some runs need these, and they are slow to import
    from tokcli.engine.conversion.llama_cpp_support import LlamaCppSupport
    from tokcli.engine.metrics import Stats
    from tokcli.engine.training.evaluation import SweepRow
    from tokcli.engine.training.trainers.trace import Trace


@dataclass(frozen=True, kw_only=True)
class TrainReport:
    """A tokenizer that was learned and saved.

    Attributes:
        path: The file or folder that it was saved in.
        seconds: The time taken to count, learn and save.
        spec: The tokenizer itself.
        config: Its settings, with any that were taken from counts files.
        summary: Its composition, its corpus, and its compression of that.
        examples: The first and the last tokens that were learned.
        trace: Under `trace`, the first merges or Unigram's rounds.
        eval_stats: Each `eval` file's name and statistics.
        sweep_rows: Under `sweep`, the statistics of each size.
        skipped_files: What was left out of folders: the number and size of the files, by reason.
        input: How the input was read: its `formats`, `field`, `split` and `first_document`.
        llama_cpp: For a model folder, how llama.cpp runs the tokenizer.
    """

    path: str
    seconds: float
    spec: Spec = field(repr=False)
    config: TrainConfig = field(repr=False)
    summary: Summary = field(repr=False)
    examples: tuple[tuple[bytes, ...], tuple[bytes, ...]] = field(repr=False)
    trace: Trace | None = field(repr=False)
    eval_stats: tuple[tuple[str, Stats], ...] = field(repr=False)
    sweep_rows: tuple[SweepRow, ...] = field(repr=False)
    skipped_files: tuple[SkippedFiles, ...] = field(default=(), repr=False)
    input: InputSummary | None = field(default=None, repr=False)
    llama_cpp: LlamaCppSupport | None = field(default=None, repr=False)

    @property
    def ends_prompts_with_eos(self) -> bool:
        """Whether it is a folder for transformers that adds an EOS which nobody asked for."""
        adds_eos = self.spec.post.suffix == (self.spec.roles.get("eos"),)
        return adds_eos and self.config.add_eos is None and is_folder(self.path)

    def to_dict(self) -> dict[str, Any]:
        from tokcli.engine.spec.fingerprint import fingerprint  # the drawn report needs no hashlib

        report: dict[str, Any] = {
            "path": self.path,
            "fingerprint": fingerprint(self.spec),
            "seconds": round(self.seconds, 3),
            **asdict(self.summary),
            **input_report(self.input, self.skipped_files),
        }
        report["losses"], report["sources"] = list(report["losses"]), list(report["sources"])
        if trace := self.trace:
            steps = [asdict(step.brief()) for step in trace.steps]
            entries = {
                "trace": steps or list(map(asdict, trace.rounds)),
                "superword_trace": [asdict(step.brief()) for step in trace.superword_steps],
            }
            report |= {key: _as_json(listed) for key, listed in entries.items() if listed}
        if self.llama_cpp:
            report["llama_cpp"] = self.llama_cpp.to_dict()
        if self.eval_stats:
            report["eval"] = [{"path": path, **stats.to_dict()} for path, stats in self.eval_stats]
        if self.sweep_rows:
            report["sweep"] = [
                {"vocab_size": row.vocab_size, "embedding_parameters": row.embedding_parameters}
                | row.stats.to_dict()
                for row in self.sweep_rows
            ]
        return report


@dataclass(frozen=True, kw_only=True)
class CountsReport:
    """A counts file that was saved.

    Attributes:
        path: The file.
        part: Which part of the corpus it holds, from 0.
        parts: How many parts there are.
        pretokens: Its distinct pre-tokens, summed over its sources.
        bytes: The size of the text that was counted.
        documents: The documents that were counted.
        skipped_files: What was left out of folders: the number and size of the files, by reason.
        input: How the input was read: its `formats`, `field`, `split` and `first_document`.
    """

    path: str
    part: int
    parts: int
    pretokens: int
    bytes: int
    documents: int
    skipped_files: tuple[SkippedFiles, ...] = field(default=(), repr=False)
    input: InputSummary | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "part": self.part,
            "parts": self.parts,
            "pieces": self.pretokens,  # a stored spelling
            "bytes": self.bytes,
            "documents": self.documents,
            **input_report(self.input, self.skipped_files),
        }


def _as_json(value: object) -> object:
    """A trace's entries, with tokens as text and whole counts as integers."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)  # a count is a fraction only where sources are weighed
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else value
