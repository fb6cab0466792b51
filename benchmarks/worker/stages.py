"""Where the command's time goes, and so how much of it no second thread can share."""

import cProfile
import pstats
import sys

from tokcli.__main__ import main

# What workers run at once, with the GIL released.
_PARALLEL = ("'encode_block'", "find_documents")


def serial_shares(arguments: list[str]) -> dict[str, float]:
    """Reading and writing are each done by one thread at a time, and so is all of Python."""
    sys.argv = ["tokcli", *arguments]
    with cProfile.Profile() as profile:
        if main():
            raise RuntimeError("the command failed")
    functions = pstats.Stats(profile).get_stats_profile().func_profiles
    seconds = {name: function.tottime for name, function in functions.items()}

    def share(*marks: str) -> float:
        chosen = (time for name, time in seconds.items() if any(mark in name for mark in marks))
        return sum(chosen) / sum(seconds.values())

    reading, writing = share("'read' of"), share("'write' of", "'writelines' of")
    rest = 1 - share(*_PARALLEL) - reading - writing
    return {"reading_share": reading, "writing_share": writing, "python_share": rest}
