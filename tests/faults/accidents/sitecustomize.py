"""Python runs this first when its folder is on PYTHONPATH. It times accidents exactly."""

import os
import signal
import sys

sys.dont_write_bytecode = True  # under RLIMIT_FSIZE, Python would keep a cut file

# Python ignores this signal. Now a write past RLIMIT_FSIZE ends the process as `kill -9` does.
if "KILL" in os.environ:
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def shrink_on_opening(event, arguments):
    if event == "open" and os.path.basename(str(arguments[0])) == os.environ["SHRINK"]:
        os.truncate(arguments[0], 10)


if "SHRINK" in os.environ:
    sys.addaudithook(shrink_on_opening)
