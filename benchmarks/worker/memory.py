"""Peak resident memory, as the operating system counts it."""

import resource
import sys

MAXRSS_UNIT = 1 if sys.platform == "darwin" else 1024


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * MAXRSS_UNIT
