"""Caps for a child process, so that a test of a limit fails where a refusal is not quick."""

import resource

MB = 1 << 20


def capped(*, megabytes=1000, seconds=10):
    """Settings for `cli(...)` or `Popen`: `cli("info", "-t", huge, **capped(seconds=5))`.

    The time is processor time, which a busy machine does not stretch.
    """

    def apply():
        resource.setrlimit(resource.RLIMIT_DATA, (megabytes * MB, megabytes * MB))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))

    return {"preexec_fn": apply}
