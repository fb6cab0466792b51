"""Reads the manual's pages, and runs their examples as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

from tests.command import PATIENCE

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
DOWNSTREAM = "docs/downstream.md"  # its recipes need PyTorch, so tests/downstream runs them
GAP = "…"  # in an example's output: any text within a line, or alone, any lines


class Example(NamedTuple):
    command: str
    shown: str

    def matches(self, printed):
        pattern = "".join(
            r"(?:.*\n)*?"
            if line.strip() == GAP
            else ".*".join(map(re.escape, line.split(GAP))) + "\n"
            for line in self.shown.splitlines()
        )
        return re.fullmatch(pattern, printed) is not None


def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def inline_tokens(page):
    return [child for token in tokens(page) for child in token.children or ()]


def blocks(page):
    """The language and text of each fenced block."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def examples(console):
    before, *parts = re.split(r"(?m)^\$ ", console)
    assert not before, f"A console block starts with a command, not with {before}"
    return [Example(*part.split("\n", 1)) for part in parts]


def fresh_checkout(folder):
    """As much of one as the examples read."""
    shutil.copytree(ROOT / "sample_corpora", folder / "sample_corpora")
    shutil.copy(ROOT / "README.md", folder)
    return folder


def run(command, folder):
    """The exit code and the screen of a shell command, without the spaces at its lines' ends."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    settings = {"PATH": path, "COLUMNS": "80", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"}
    settings["TRANSFORMERS_NO_ADVISORY_WARNINGS"] = "1"  # or it says that PyTorch is missing
    result = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=os.environ | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=PATIENCE,
    )
    lines = [line.rstrip() for line in result.stdout.decode().rstrip().splitlines()]
    return result.returncode, "".join(f"{line}\n" for line in lines)
