"""The `tokcli` command: the quick route if it applies, else Typer."""

import gc
import os
import sys

from tokcli.cli import exits, quick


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
    sys.exit(main())
