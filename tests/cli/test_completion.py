"""Tab in real interactive shells, set up as the manual says."""

import os

import pytest

from tests.command import SCRIPT
from tests.screens import Terminal, program

SHELLS = {"bash": ["--norc", "--noprofile"], "zsh": ["-f"]}
COMPLETED = {
    "encode -t xlm-r": "encode -t xlm-roberta",
    "encode -t my-to": "encode -t my-tokenizer.json",
    "encode -t fold": "encode -t folder/",
    "encode --model smol": "encode --model smollm2",
    "count --model claude-3-haik": "count --model claude-3-haiku",
    "chat --template chatm": "chat --template chatml",
    "chat --template my-te": "chat --template my-template.jinja",
    "train --chat-template mis": "train --chat-template mistral",
    "count my-to": "count my-tokenizer.json",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_names_and_paths(tmp_path, shell):
    (tmp_path / "folder").mkdir()
    for name in "my-tokenizer.json", "my-template.jinja", "bert-mine.json":
        (tmp_path / name).touch()
    path = f"PATH={os.path.dirname(SCRIPT)}:{os.environ['PATH']}"
    settings = {"executable": program(shell), "env": [path, f"HOME={tmp_path}"]}
    with Terminal(tmp_path, *SHELLS[shell], **settings) as terminal:
        start = "autoload -Uz compinit; compinit -u; " if shell == "zsh" else ""
        terminal.type(start + 'eval "$(tokcli --show-completion)"; echo ready=$?\n')
        terminal.wait_for("ready=0")
        for typed, completed in COMPLETED.items():
            terminal.type(f"tokcli {typed}\t")
            terminal.wait_for(f"tokcli {completed}")
            terminal.press("C-u")
        terminal.type("tokcli encode -t bert-\t\t")
        terminal.wait_for("bert-cased", "bert-mine.json")
