"""Runs the installed `tokcli` command, as a user does. The `cli` fixture gives a `Command`."""

import contextlib
import json
import os
import pty
import subprocess
import sys
import termios
from dataclasses import dataclass
from pathlib import Path

SCRIPT = str(Path(sys.executable).with_name("tokcli"))
PATIENCE = 120  # seconds, after which a test has hung
_NOT_INHERITED = ("NO_COLOR", "FORCE_COLOR", "COLORTERM", "COLUMNS", "LINES")
_NOT_INHERITED += ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")


@dataclass
class Result:
    code: int
    data: bytes
    err: str

    @property
    def out(self):
        """The text on stdout, of a command that must have succeeded."""
        assert self.code == 0, self.err
        return self.data.decode()

    @property
    def json(self):
        return json.loads(self.out)

    def error(self, code=2):
        """The message of a command that must have failed as the manual says."""
        assert self.code == code, self.err
        label = "error: " if code == 2 else "failed: "
        assert label in self.err and "Traceback" not in self.err and "a bug" not in self.err
        message = self.err[self.err.index(label) + len(label) :]
        assert len(message.splitlines()) <= 2, message
        return message


class Command:
    def __init__(self, folder, script=SCRIPT):
        self.folder, self.script = folder, script

    def __call__(self, *arguments, input=b"", **settings):
        data = input.encode() if isinstance(input, str) else input
        with self.start(*arguments, **settings) as process:
            out, err = process.communicate(data, PATIENCE)
        return Result(process.returncode, out or b"", (err or b"").decode())

    @contextlib.contextmanager
    def start(self, *arguments, env=None, **settings):
        """The running process, with pipes unless `settings` for `Popen` say otherwise."""
        inherited = {key: value for key, value in os.environ.items() if key not in _NOT_INHERITED}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(
            [self.script, *map(str, arguments)],
            env=inherited | {"TERM": "xterm-256color"} | (env or {}),
            **{"cwd": self.folder, **pipes, **settings},
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def terminal(self, *arguments, columns=80, reply=None, **settings):
        """With stdout and stderr on one real terminal, whose bytes are both `data` and `err`.

        With `reply`, a cue and keys, it is stdin too, and the keys are typed once the cue shows.
        A signal may stand in place of the keys.
        """
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, columns))
        streams = {"stdin": theirs if reply else subprocess.DEVNULL}
        streams |= {"stdout": theirs, "stderr": theirs}
        with self.start(*arguments, **streams | settings) as process:
            os.close(theirs)
            shown = b""
            with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as screen:
                while chunk := screen.read(1 << 16):
                    shown += chunk
                    if reply and reply[0] in shown:
                        if isinstance(reply[1], bytes):
                            os.write(ours, reply[1])
                        else:
                            process.send_signal(reply[1])
                        reply = None
            code = process.wait(PATIENCE)
        shown = shown.replace(b"\r\n", b"\n")
        return Result(code, shown, shown.decode(errors="replace"))
