"""Puts today's output into the examples that are stale: `python -m tests.docs [PAGE]...`.

If a stale example has a gap, its output is printed instead, since only its writer knows what to
leave out. Every "…" counts as a gap, although tokcli also prints that character itself.
"""

import sys
import tempfile
from pathlib import Path

from tests.docs.pages import GAP, PAGES, ROOT, blocks, examples, fresh_checkout, run


def refresh(page, folder):
    text = (ROOT / page).read_text(encoding="utf-8")
    for console in (block for language, block in blocks(page) if language == "console"):
        fresh = ""
        for example in examples(console):
            _, printed = run(example.command, folder)
            has_gaps = GAP in example.shown
            if not example.matches(printed):
                print(f"{page}: {'MEND' if has_gaps else 'renewed'}: {example.command}\n{printed}")
            keep = has_gaps or example.matches(printed)
            fresh += f"$ {example.command}\n{example.shown if keep else printed}"
        text = text.replace(f"```console\n{console}```", f"```console\n{fresh}```")
    (ROOT / page).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for page in sys.argv[1:] or PAGES:
        with tempfile.TemporaryDirectory() as scratch:
            refresh(page, fresh_checkout(Path(scratch)))
