"""The `tokcli` command: the quick route if it applies, else Typer."""

import os
import sys

from tokcli.cli import exits, quick


def main() -> int:
    if sys.getfilesystemencoding() == "ascii" and "utf8" not in sys._xoptions:
        # In the bare C locale Python has garbled the arguments, and would garble file names.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    return exits.run(lambda: _dispatch(sys.argv[1:]))


def _dispatch(arguments: list[str]) -> int:
    if job := quick.recognise(arguments):
        job()
        return 0
    from tokcli.cli import app

    return app.run(arguments)


if __name__ == "__main__":
    sys.exit(main())
