"""Time one command: `python stopwatch.py REPORT CPUS TIMEOUT COMMAND...`.

A child's peak memory, as Linux reports it, starts at its parent's. So commands are started from
this small process, and not from the benchmark, which may have held a whole corpus.
"""

import os
import signal
import sys
import time


def main(report: str, cpus: str, timeout: str, *command: str) -> None:
    if cpus:
        os.sched_setaffinity(0, map(int, cpus.split(",")))
    started = time.perf_counter()
    try:
        child = os.posix_spawn(command[0], command, os.environ)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")

    def give_up(*_: object) -> None:
        os.kill(child, signal.SIGKILL)
        sys.exit(f"still running after {timeout} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(int(timeout))
    _, status, usage = os.wait4(child, 0)
    seconds = time.perf_counter() - started
    signal.alarm(0)
    with open(report, "w") as file:
        print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
