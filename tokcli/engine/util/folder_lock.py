"""Makes runs that write to the same folder take turns, where the file system has locks."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

if sys.platform != "win32":
    import fcntl

_MAX_WAIT_SECONDS = 10


@contextmanager
def folder_lock(
    folder: str | os.PathLike[str],
    *,
    shared: bool = False,
    on_wait: Callable[[], None] | None = None,
) -> Iterator[bool]:
    """Holds `folder`, and tells whether another run held it first.

    With `on_wait` to tell the user, it waits as long as it takes. A silent wait has a limit, since
    the caller may hold the folder itself, as in `flock out/ tokcli …`.
    """
    has_waited, deadline = False, time.monotonic() + _MAX_WAIT_SECONDS
    with ExitStack() as stack:
        if sys.platform != "win32":
            with suppress(OSError):  # a file system without locks
                stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
                kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
                while on_wait or time.monotonic() < deadline:
                    with suppress(BlockingIOError):
                        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
                        # Closing would not unlock it, if a forked child has it open too.
                        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)
                        break
                    if on_wait and not has_waited:
                        on_wait()
                    has_waited = True
                    time.sleep(0.02)
        yield has_waited
