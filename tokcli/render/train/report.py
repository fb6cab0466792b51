"""Puts together the views that a run of `train` ends with."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from rich.text import Text

from tokcli.render.common.layout import Drawing, Screen
from tokcli.render.train.summary import counts_view, summary_view
from tokcli.tools.train.result import CountsReport, TrainReport


def drawings(report: TrainReport | CountsReport) -> list[Drawing]:
    """The views that most runs lack are imported late, since they bring slow imports along."""
    if isinstance(report, CountsReport):
        return [Drawing(partial(counts_view, report))]
    views: list[Callable[[Screen], Iterable[Text]]] = []
    if report.trace:
        from tokcli.render.train.trace import trace_view

        views.append(partial(trace_view, report, report.trace))
    views.append(partial(summary_view, report))
    if report.eval_stats:
        from tokcli.render.train.sweep import eval_view

        views.append(partial(eval_view, dict(report.eval_stats)))
    if report.sweep_rows:
        from tokcli.render.train.sweep import sweep_view

        views.append(partial(sweep_view, report.sweep_rows, bool(report.config.eval)))
    return list(map(Drawing, views))
