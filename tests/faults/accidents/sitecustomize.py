"""Python runs this first when its folder is on PYTHONPATH. It times accidents exactly."""

import os
import signal
import sys
from traceback import walk_stack

sys.dont_write_bytecode = True  # under RLIMIT_FSIZE, Python would keep a cut file

# Python ignores this signal. Now a write past RLIMIT_FSIZE ends the process as `kill -9` does.
if "KILL" in os.environ:
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def shrink_on_reading(event, arguments):
    """Listing opens a file too, to see what it is, and may not have taken its size by then."""
    if event == "open" and os.path.basename(str(arguments[0])) == os.environ["SHRINK"]:
        callers = {
            os.path.basename(call.f_code.co_filename) for call, _ in walk_stack(sys._getframe())
        }
        if callers & {"block_reader.py", "byte_reader.py"}:
            os.truncate(arguments[0], 10)


if "SHRINK" in os.environ:
    sys.addaudithook(shrink_on_reading)
