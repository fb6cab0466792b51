"""The one failure that the benchmark reports instead of crashing on."""

import re

_EXCEPTION = re.compile(r"[\w.]*(Error|Exception): ")


class BenchmarkError(Exception):
    """Something could not be fetched, installed or run. The message is one line for the user."""


def likely_reason(output: str) -> str:
    """The line of a failed program's output that most likely says why it failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    exceptions = [line for line in lines if _EXCEPTION.match(line)]
    return (exceptions or lines or ["no message"])[-1]
