"""One command, in a folder that holds all it needs and an earlier output that it must not lose."""

import contextlib
import ctypes
import os
from pathlib import Path

from tests.command import PATIENCE, Command, Result
from tests.faults.inputs import INPUTS
from tests.faults.table import JOBS, SHORTHANDS

ACCIDENTS = {"PYTHONPATH": str(Path(__file__).with_name("accidents"))}
_PR_CAPBSET_DROP, _CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH = 24, 1, 2


def obey_permissions():
    """A `preexec_fn` that takes from root the right to read and write every file."""
    if os.geteuid() == 0:
        for right in (_CAP_DAC_OVERRIDE, _CAP_DAC_READ_SEARCH):
            assert ctypes.CDLL(None).prctl(_PR_CAPBSET_DROP, right, 0, 0, 0) == 0


class Run:
    def __init__(self, name, code, folder, model, stem="a"):
        self.name, self.job = name, JOBS[name]
        self.command, self.code, self.folder = self.job.command, code, folder
        self.cli = Command(folder)
        self.input = folder / f"{stem}.{self.job.ending}"
        self.tokenizer = folder / f"{stem}.json"
        self.out = folder / "out"
        self.out.mkdir(parents=True)
        self.input.write_bytes(INPUTS[self.job.ending])
        self.tokenizer.write_bytes((model / "tokenizer.json").read_bytes())
        (folder / "model").symlink_to(model)
        if "--budgets" in self.job.flags:
            (folder / "tokcli.toml").write_text('[[budget]]\nglob = "*.txt"\nmax = 1000\n')
        self._names = {"input": self.input.name, "tokenizer": self.tokenizer.name}
        self._names |= {"weights": "model", "out": f"out/{stem}"}
        self.target = None if name == "play" else self.arguments()[-1]
        self.writes_one_file = self.command not in ("play", "pack") and "--weights" not in name
        if self.writes_one_file:
            # `train` warns before it replaces what is no tokenizer.
            earlier = self.tokenizer.read_bytes() + b"\n" if self.command == "train" else b"earlier"
            (folder / self.target).write_bytes(earlier)
        self._before = self.written()

    def arguments(self, *, to_stdout=False, **names):
        flags = self.job.flags.format_map({key: f"{{{key}}}" for key in self._names} | SHORTHANDS)
        words = [word.format(**self._names | names) for word in flags.split()]
        reports_on_files = self.command in ("train", "convert", "extend", "trim", "pack", "embed")
        drops_output = to_stdout and not reports_on_files and words[-2] == "-o"
        return [self.command, *(words[:-2] if drops_output else words)]

    def __call__(self, arguments=None, env=None, **settings):
        arguments = arguments or self.arguments()
        if self.command == "play":
            env = ACCIDENTS | (env or {}) | {"NO_COLOR": "1"}
            return self.cli.terminal(*arguments, reply=(b" tokens", b"\x11"), env=env, **settings)
        with self.start(arguments, env, **settings) as process:
            out, err = process.communicate(b"", PATIENCE)
        return Result(process.returncode, out or b"", (err or b"").decode())

    @contextlib.contextmanager
    def start(self, arguments, env=None, **settings):
        """The running process. Once it has ended, nothing that it started may be running."""
        env = ACCIDENTS | {"THREADS": str(self.folder / "threads")} | (env or {})
        with self.cli.start(*arguments, env=env, start_new_session=True, **settings) as process:
            yield process
        assert not (self.folder / "threads").exists(), (self.folder / "threads").read_text()
        if process.returncode >= 0:
            assert not _running_in_session(process.pid)

    def written(self):
        """All in `out/`, but for the folder from which `pack` resumes."""
        return {
            str(path.relative_to(self.out)): path.is_file() and path.read_bytes()
            for path in self.out.rglob("*")
            if ".unfinished" not in str(path) and (path.is_file() or self.command != "pack")
        }

    def check(self, result, *causes):
        """The run ended as the table says. If in an error, its message holds all `causes`."""
        assert result.code == self.code, result.err
        assert "Traceback" not in result.err and "panic" not in result.err
        if self.code == 2:
            message = result.error()
            assert all(cause in message for cause in causes), message
        elif self.code:
            assert result.err == ""
        if self.code:
            self.check_nothing_lost()

    def check_nothing_lost(self):
        assert self.written() == self._before


def _running_in_session(session):
    """Its processes, but for zombies, which have ended."""
    statuses = {path.name: process_status(path.name) for path in Path("/proc").glob("[0-9]*")}
    return [
        pid for pid, found in statuses.items() if found[3:4] == [str(session)] and found[0] != "Z"
    ]


def process_status(pid):
    """The fields of Linux's /proc/PID/stat from the state on, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []
