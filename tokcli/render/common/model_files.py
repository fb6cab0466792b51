"""What became of a model's other files, in the report of a command that copies the model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rich.text import Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.layout import Screen, fact, name_list, remark

_STALE = "stale copies of the old vocabulary or weights"


def other_files(carried: Sequence[str], left_out: Sequence[str], screen: Screen) -> Iterator[Text]:
    beside = screen.indented()
    yield from fact("Carried over", name_list(carried, visible, beside), screen)
    if left_out:
        lines = [*name_list(left_out, visible, beside), *remark(_STALE, beside)]
        yield from fact("Left out", lines, screen)
