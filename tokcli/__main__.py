"""The `tokcli` command: the quick route if it applies, else Typer."""

import sys

from tokcli.cli import exits, quick


def main() -> int:
    return exits.run(lambda: _dispatch(sys.argv[1:]))


def _dispatch(arguments: list[str]) -> int:
    if job := quick.recognise(arguments):
        job()
        return 0
    from tokcli.cli import app

    return app.run(arguments)


if __name__ == "__main__":
    sys.exit(main())
