"""Puts together the parts of an inspection that were asked for."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from tokcli.render.common.layout import Screen
from tokcli.render.inspect import records, sections
from tokcli.render.inspect.explain import explanation_view
from tokcli.render.inspect.summary import summary_view
from tokcli.tools.inspect.explain import Explainer, Explanation
from tokcli.tools.inspect.reading import Inspection


@dataclass(frozen=True)
class View:
    inspection: Inspection
    window: range
    is_large: bool  # then the screen shows only the window of its text
    words: bool
    characters: bool
    summary: bool
    explained: list[tuple[Explainer, Explanation]]
    nbest: int

    def lines(self, screen: Screen) -> Iterator[Text]:
        inspection, window = self.inspection, self.window
        aligned_texts = inspection.aligned_texts
        if self.is_large:
            aligned_texts = [part for aligned in aligned_texts if (part := aligned.within(window))]
        yield from sections.text_section(inspection, aligned_texts, screen)
        if self.words or self.characters or self.explained:
            yield from self.details(screen)
        else:
            yield from sections.token_table(inspection.aligned_texts, window, screen)
        yield from sections.more_rows(inspection, window, screen)
        yield from sections.statistics(inspection, screen)
        if self.summary and inspection.stats.tokens:
            yield from summary_view(inspection, screen)

    def details(self, screen: Screen) -> Iterator[Text]:
        if self.words:
            yield from sections.word_table(self.inspection, self.window, screen)
        if self.characters:
            yield from sections.byte_table(self.inspection, self.window, screen)
        for explainer, explanation in self.explained:
            yield from explanation_view(explainer, explanation, self.window, self.nbest, screen)

    def report(self) -> records.Record:
        report = records.inspection_report(
            self.inspection, words=self.words, characters=self.characters, summary=self.summary
        )
        if self.explained:
            report["explanations"] = [
                records.explanation_report(*pair, self.nbest) for pair in self.explained
            ]
        return report
