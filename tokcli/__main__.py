"""The `tokcli` command: the quick route if it applies, else Typer."""

import atexit
import gc
import os
import sys

from tokcli.cli import exits, quick
from tokcli.engine.util.threads import stop_workers


def program() -> None:
    """Runs `main` as a whole process, and exits with its code.

    After an error or a signal, a thread may still be learning, downloading or reading a pipe. It
    cannot be stopped, and it can crash if Python shuts down around it. The process then ends once
    the other exit handlers have run, without that shutdown.
    """
    code = 1

    @atexit.register  # before all others, so that it runs after them
    def exit_with_threads() -> None:
        threading = sys.modules.get("threading")
        if threading and threading.active_count() > 1:
            try:
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
            finally:
                os._exit(code)

    atexit.unregister(stop_workers)
    try:
        code = main()
    except SystemExit as exit:
        if not isinstance(exit.code, int | None):
            raise
        code = exit.code or 0
    sys.exit(code)


def main() -> int:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # In the bare C locale Python has garbled the arguments, and would garble file names.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # pyarrow's own allocator keeps freed pages of Parquet, which may be hundreds of MB each.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(50_000)  # imports and vocabularies make many objects, and few cycles
    code = exits.run(lambda: _dispatch(sys.argv[1:]))
    gc.freeze()  # skips the collection at exit
    return code


def _dispatch(arguments: list[str]) -> int:
    if quick.run(arguments):
        return 0
    from tokcli.cli import app

    return app.run(arguments)


if __name__ == "__main__":
    program()
