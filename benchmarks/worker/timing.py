"""The clock around a task, which leaves out starting and loading."""

import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from benchmarks.worker.digests import Digest
from benchmarks.worker.memory import peak_bytes

Fields = dict[str, Any]

WARM_UP_LINE = "One line, so that lazy set-up is over before the clock starts.\n"


def cost_since(started: float) -> Fields:
    return {"seconds": time.perf_counter() - started, "peak_bytes": peak_bytes()}


def time_calls(
    call: Callable[[Any], Any],
    warm_up: Any,
    inputs: Sequence[Any],
    digest: Callable[[Iterable[Any]], Digest],
) -> Fields:
    call(warm_up)
    started = time.perf_counter()
    for one in inputs:
        call(one)
    cost = cost_since(started)
    # A second pass, since keeping the results would time the garbage collector too.
    return cost | {"calls": len(inputs), "digest": digest(map(call, inputs))}
