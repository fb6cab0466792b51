"""The lines on llama.cpp that `info` and `train` share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from tokcli.render.common.escapes import visible
from tokcli.render.common.flags import with_flags
from tokcli.render.common.layout import Screen, fact, remark

if TYPE_CHECKING:  # slow to import
    from tokcli.engine.conversion.llama_cpp_support import LlamaCppSupport


def llama_cpp_fact(support: LlamaCppSupport, screen: Screen) -> Iterator[Text]:
    if support.pre_tokenizer:
        verdict = Text.assemble("the pre-tokenizer ", (support.pre_tokenizer, "good"), " is exact")
        if support.exceptions:
            verdict.append(", but for rare texts")
    else:
        verdict = Text("no pre-tokenizer is exact", "warning")
    yield from fact("llama.cpp", verdict, screen)
    for note in filter(None, (support.reason, *support.exceptions, support.advice)):
        yield from fact("", remark(visible(with_flags(note)), screen.indented()), screen)
