"""The counts of one input by several tokenizers or models, each under its name."""

from collections.abc import Mapping

from tokcli.render.common.escapes import command_guard, visible
from tokcli.render.common.export import markdown_code
from tokcli.render.common.table import paint
from tokcli.render.count import reports
from tokcli.render.count import table as single
from tokcli.tools.count.result import CountResult


def table(results: Mapping[str, CountResult], *, terminal: bool, colored: bool) -> str:
    return "\n".join(
        command_guard(name)
        + paint(visible(name), "title", colored)
        + "\n"
        + single.table(result, terminal=terminal, colored=colored)
        for name, result in results.items()
    )


def markdown(results: Mapping[str, CountResult]) -> str:
    return "\n".join(
        f"### {markdown_code(name)}\n\n{reports.markdown(result)}"
        for name, result in results.items()
    )


def github(results: Mapping[str, CountResult]) -> str:
    return "".join(reports.github(result, f"{name}: ") for name, result in results.items())
