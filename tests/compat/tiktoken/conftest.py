import subprocess
import sys

import pytest

from tests.command import PATIENCE


@pytest.fixture(autouse=True)
def needs_the_rank_files(openai_names):
    """Both libraries find them in the session's tiktoken cache."""


@pytest.fixture
def python(tmp_path):
    """Runs a program in a process of its own, since `install` cannot be undone."""

    def run(program, *options):
        command = [sys.executable, *options, "-c", program]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    return run
