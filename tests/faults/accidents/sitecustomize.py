"""Python runs this first when its folder is on PYTHONPATH. It times accidents exactly."""

import atexit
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


def hang_up_on_naming(event, arguments):
    is_naming = event in ("os.link", "os.rename")
    if is_naming and os.path.abspath(arguments[1]).startswith(os.environ["HANG_UP"]):
        os.kill(os.getpid(), signal.SIGHUP)


if "HANG_UP" in os.environ:
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # in case the tests run under `nohup`
    sys.addaudithook(hang_up_on_naming)


def list_threads(path):
    """Python does not wait for a daemon thread, which may then crash as Python shuts down."""
    threading = sys.modules.get("threading")
    if threading and (others := threading.enumerate()[1:]):
        with open(path, "w") as file:
            file.write(repr(others))


if "THREADS" in os.environ:
    atexit.register(list_threads, os.environ.pop("THREADS"))  # the first, so it runs last
