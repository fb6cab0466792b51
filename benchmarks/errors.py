"""The one failure that the benchmark reports instead of crashing on."""


class BenchmarkError(Exception):
    """Something could not be fetched, installed or run. The message is one line for the user."""


def last_line(output: str) -> str:
    """The line of a failed program's output that most likely says why it failed."""
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return lines[-1] if lines else "no message"
