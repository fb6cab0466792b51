"""One module for each command. It declares the flags, calls the tool, and prints the result."""

from tokcli.cli.flags import Command


def load_command(name: str) -> Command:
    """The command NAME is defined in NAME.py, which is imported only when it is asked for."""
    command: Command = getattr(__import__(f"{__name__}.{name}", fromlist=[name]), name)
    return command
