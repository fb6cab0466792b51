"""How `tokcli train` ends: it saves, and reports. What only some runs show is imported late."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING

from tokcli.cli.config import LOCAL_FILE, overriding_setting
from tokcli.engine.training.summary import examples, summarize
from tokcli.tools.chat.templates import BuiltIn, save_with_template

if TYPE_CHECKING:
    from tokcli.engine.documents.reader import Documents
    from tokcli.engine.metrics import Stats
    from tokcli.engine.observer import Observer
    from tokcli.engine.training.evaluation import SweepRow
    from tokcli.engine.training.trainer import TrainResult


def save(
    result: TrainResult, template: BuiltIn | None, target: str | None, observer: Observer
) -> None:
    save_with_template(result.spec, template, target or LOCAL_FILE, observer)
    if target is None and (setting := overriding_setting()):
        observer.warning(
            f"{setting} names another tokenizer, so this one is not the default. "
            f"Use it with -t {LOCAL_FILE}."
        )


class Report:
    def __init__(self, result: TrainResult, path: str, seconds: float) -> None:
        self._result, self._path, self._seconds = result, path, seconds
        self._summary = summarize(result)
        self._texts: dict[str, Stats] = {}
        self._sizes: list[SweepRow] = []

    def evaluate(self, documents: Documents, dimension: int) -> None:
        from tokcli.engine.training import evaluation

        if self._result.config.eval:
            self._texts = evaluation.evaluate(self._result.spec, documents)
        if self._result.config.sweep:
            self._sizes = evaluation.sweep(self._result.specs.values(), documents, dimension)

    def as_json(self) -> dict[str, object]:
        from tokcli.engine.spec.fingerprint import fingerprint

        trace = self._result.trace
        optional = {
            "trace": trace and trace.as_json(),
            "eval": [{"path": path, **stats.report()} for path, stats in self._texts.items()],
            "sweep": [
                {"vocab_size": row.vocab_size, "embedding_parameters": row.embedding_parameters}
                | row.stats.report()
                for row in self._sizes
            ],
        }
        return {
            "path": self._path,
            "fingerprint": fingerprint(self._result.spec),
            "seconds": round(self._seconds, 3),
            **asdict(self._summary),
            **{key: value for key, value in optional.items() if value},
        }

    def drawings(self) -> list[object]:
        from tokcli.render.common.layout import Drawing
        from tokcli.render.train.summary import summary_view

        result, summary, config = self._result, self._summary, self._result.config
        views = [
            partial(summary_view, summary, examples(result), config, self._path, self._seconds)
        ]
        if result.trace:
            from tokcli.render.train.trace import trace_view

            merges = summary.composition.get("merges", 0)
            views.insert(0, partial(trace_view, result.trace, config, merges))
        if self._texts or self._sizes:
            from tokcli.render.train.sweep import eval_view, sweep_view

            views += [partial(eval_view, self._texts)] * bool(self._texts)
            views += [partial(sweep_view, self._sizes, bool(config.eval))] * bool(self._sizes)
        return list(map(Drawing, views))
