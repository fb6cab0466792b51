"""Fresh processes, held to a number of threads and measured by the operating system."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.environments import python_of
from benchmarks.errors import BenchmarkError, likely_reason
from benchmarks.worker.memory import MAXRSS_UNIT

CAN_PIN = hasattr(os, "sched_setaffinity")

_PACKAGE = Path(__file__).absolute().parent
_THREAD_VARIABLES = ("RAYON_NUM_THREADS", "OMP_NUM_THREADS", "FASTOKENS_BPE_THREADS")
# The checkout goes last on the path, so that its `tokcli` folder cannot shadow an installed one.
_START_WORKER = (
    f"import sys; sys.path.append({str(_PACKAGE.parent)!r}); "
    "from benchmarks.worker.dispatch import main; main()"
)


@dataclass(frozen=True)
class Finished:
    seconds: float
    peak_bytes: int
    stdout: Path

    def answer(self) -> Any:
        """What a worker's task returned."""
        return json.loads(self.stdout.read_bytes().splitlines()[-1])


@dataclass(frozen=True)
class Runner:
    scratch: Path
    timeout: int

    def command(
        self,
        arguments: Sequence[str | Path],
        threads: int,
        stdin: str = "",
        environment: Mapping[str, str] | None = None,
    ) -> Finished:
        """Run a program. Its output stays in a file until the next run."""
        report, stdout = self.scratch / "stopwatch", self.scratch / "stdout"
        cpus = ",".join(map(str, usable_cpus()[-threads:])) if CAN_PIN else ""
        stopwatch = [sys.executable, "-I", "-S", str(_PACKAGE / "stopwatch.py")]
        with stdout.open("wb") as output:
            done = subprocess.run(
                [*stopwatch, report, cpus, str(self.timeout), *arguments],
                input=stdin.encode(),
                stdout=output,
                stderr=subprocess.PIPE,
                cwd=self.scratch,
                env={**os.environ, **self._environment(threads), **(environment or {})},
                check=False,
            )
        reason = likely_reason(done.stderr.decode(errors="replace"))
        if done.returncode:
            raise BenchmarkError(reason)
        status, seconds, peak = report.read_text().split()
        if int(status):
            raise BenchmarkError(f"exit {status}: {reason}")
        return Finished(float(seconds), int(peak) * MAXRSS_UNIT, stdout)

    def worker(self, library: str, task: str, threads: int, /, **arguments: object) -> Finished:
        """Call `MODULE.FUNCTION` of `benchmarks.worker` in the library's own interpreter."""
        request = json.dumps(arguments, default=str)
        return self.command([python_of(library), "-c", _START_WORKER, task, request], threads)

    def _environment(self, threads: int) -> dict[str, str]:
        return dict.fromkeys(_THREAD_VARIABLES, str(threads)) | {
            "TOKENIZERS_PARALLELISM": str(threads > 1).lower(),
            "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle pool would compete for the same cores
            "TIKTOKEN_CACHE_DIR": "",  # or it copies each rank file that it reads
            "TOKCLI_CACHE": str(self.scratch / "tokcli-cache"),
            "PYTHONDONTWRITEBYTECODE": "",  # an editable install would be compiled at each start
        }


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if CAN_PIN else list(range(os.cpu_count() or 1))
