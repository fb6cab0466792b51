"""A real terminal, and commands run in this process so that tokenizers are read only once."""

import functools
import shlex
import shutil
import subprocess
import time

import pytest

from tests import real
from tests.command import PATIENCE, SCRIPT
from tokcli.cli import app
from tokcli.engine import tokenizer
from tokcli.tools.common import choice

# Escape codes, markup, a bidirectional override, a script and a formula.
HOSTILE = (
    "=1+1 \x1b[31mred\x1b]0;title\x07 \x9b2J [bold]b[/bold] \u202eevil <script>alert(1)</script>"
)
OBEYED = ("\x1b[31mred", "\x1b]", "\x07", "\x9b", "\u202e")

_load = tokenizer.load


def program(name):
    return shutil.which(name) or real.absent(f"{name} is not on the PATH. Install it.")


@functools.cache
def named(name):
    """One of `real.NAMES`, under that name."""
    found = real.tokenizer(name)
    return tokenizer.Tokenizer(name, found.engine, lambda: found.spec)


@pytest.fixture
def show(monkeypatch, capfd, tmp_path):
    """`show("inspect", "-t", "gpt2", "text", columns=80)` gives what the command prints."""

    def load(ref, **settings):
        return named(ref) if ref in real.NAMES else _load(ref, **settings)

    def run(*arguments, columns=80):
        monkeypatch.setenv("COLUMNS", str(columns))
        capfd.readouterr()
        assert app.run([*map(str, arguments)]) == 0
        return capfd.readouterr().out

    monkeypatch.setattr(choice, "load", load)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.delenv("COLORTERM", raising=False)
    monkeypatch.chdir(tmp_path)
    return run


class Terminal:
    """One command in a tmux server of its own. Its exit code is shown when it ends."""

    def __init__(self, folder, *arguments, columns=100, lines=40, env=(), executable=SCRIPT):
        self._tmux = [program("tmux"), "-u", "-f", "/dev/null", "-S", "tmux"]
        self._folder = folder  # a socket's path must be short, so it is given from here
        command = shlex.join(["env", "-u", "COLUMNS", "-u", "NO_COLOR", *env, executable])
        command += f" {shlex.join(map(str, arguments))}; echo exit=$?; read line"
        size = ["-x", str(columns), "-y", str(lines)]
        self.run("new-session", "-d", *size, "sh", "-c", command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run("kill-server")

    def run(self, *words):
        command = [*self._tmux, *words]
        return subprocess.run(
            command, cwd=self._folder, capture_output=True, text=True, check=True
        ).stdout

    def press(self, *keys):
        self.run("send-keys", *keys)

    def type(self, text):
        self.run("send-keys", "-l", text)

    def paste(self, text):
        self.run("set-buffer", text)
        self.run("paste-buffer", "-p")

    def wait_for(self, *texts):
        deadline = time.monotonic() + PATIENCE / 2
        while True:
            screen = self.run("capture-pane", "-p")
            if all(text in screen for text in texts):
                return screen
            assert time.monotonic() < deadline, f"{texts} never appeared on:\n{screen}"
            time.sleep(0.1)
