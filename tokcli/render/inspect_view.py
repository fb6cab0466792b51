"""Puts together the parts of an inspection that were asked for."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from tokcli.engine.tools.explain import Explainer, Explanation
from tokcli.engine.tools.measure_summary import Inspection
from tokcli.render import inspection as views
from tokcli.render import reports
from tokcli.render.explain import explanation_view
from tokcli.render.summary import summary_view
from tokcli.render.tables import Screen


@dataclass(frozen=True)
class View:
    inspection: Inspection
    window: range
    is_large: bool  # then the screen shows only the window of its text
    words: bool
    characters: bool
    summary: bool
    explained: list[tuple[Explainer, Explanation]]
    n_best: int

    def lines(self, screen: Screen) -> Iterator[Text]:
        inspection, window = self.inspection, self.window
        passages = inspection.passages
        if self.is_large:
            passages = [part for passage in passages if (part := passage.within(window))]
        yield from views.text_section(inspection, passages, screen)
        if self.words or self.characters or self.explained:
            yield from self.details(screen)
        else:
            yield from views.token_table(inspection.passages, window, screen)
        yield from views.more_rows(inspection, window, screen)
        yield from views.statistics(inspection, screen)
        if self.summary and inspection.stats.tokens:
            yield from summary_view(inspection, screen)

    def details(self, screen: Screen) -> Iterator[Text]:
        if self.words:
            yield from views.word_table(self.inspection, self.window, screen)
        if self.characters:
            yield from views.byte_table(self.inspection, self.window, screen)
        for explainer, explanation in self.explained:
            yield from explanation_view(explainer, explanation, self.window, self.n_best, screen)

    def report(self) -> reports.Record:
        report = reports.inspection_report(
            self.inspection, words=self.words, characters=self.characters, summary=self.summary
        )
        if self.explained:
            report["explanations"] = [
                reports.explanation_report(*pair, self.n_best) for pair in self.explained
            ]
        return report
