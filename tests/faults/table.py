"""Every command on a bad day: the exit code that each fault must end in.

`-` marks a fault that the command cannot meet, and K a process that is killed. A test beside this
file brings about each row. Whatever fails must say why in two lines, and leave `out/` as it was.
A run in a process of its own must also leave no thread and no child process behind.
"""

from typing import NamedTuple

import pytest

TABLE = """
                     train enc dec insp comp count chunk chat conv ext trim pack info embed play
missing input            2   2   2    2    2     2     2    2    2   2    2    2    -     2    2
empty input              2   0   0    0    0     0     0    2    2   2    2    0    -     2    0
cut input                2   2   2    2    2     2     2    2    2   2    2    2    -     2    2
unreadable input         2   2   2    2    2     2     2    2    2   2    2    2    -     2    2
wrong kind of input      2   2   2    2    2     2     2    2    2   2    2    2    -     2    2
shrinking input          2   2   2    2    2     2     2    2    2   2    2    2    -     2    2

missing tokenizer        -   2   2    2    2     2     2    2    2   2    2    2    2     2    2
empty tokenizer          -   2   2    2    2     2     2    2    2   2    2    2    2     2    2
cut tokenizer            -   2   2    2    2     2     2    2    2   2    2    2    2     2    2
unreadable tokenizer     -   2   2    2    2     2     2    2    2   2    2    2    2     2    2
wrong kind of tokenizer  -   2   2    2    2     2     2    2    2   2    2    2    2     2    2
no network               -   2   2    2    2     2     2    2    2   2    2    2    2     2    2

closed pipe            141 141 141  141  141   141   141  141  141 141  141  141  141   141    -
full stdout              2   2   2    2    2     2     2    2    2   2    2    2    2     2    -
full disk                2   2   2    2    2     2     2    2    2   2    2    2    2     2    -
read-only output         2   2   2    2    2     2     2    2    2   2    2    2    2     2    -
output is an input       2   2   2    2    2     2     2    2    2   2    2    -    2     2    -
ctrl-c                 130 130 130  130  130   130   130  130  130 130  130  130  130   130  130
sigterm                143 143 143  143  143   143   143  143  143 143  143  143  143   143  143
sighup                 129 129 129  129  129   129   129  129  129 129  129  129  129   129    -
killed while writing     K   K   K    K    K     K     K    K    K   K    K    K    K     K    -

slow reader              0   0   0    0    0     0     0    0    0   0    0    0    0     0    -
hostile file name        0   0   0    0    0     0     0    0    0   0    0    0    0     0    -
read-only cache          0   0   0    0    0     0     0    0    0   0    0    0    0     0    0
damaged cache            0   0   0    0    0     0     0    0    0   0    0    0    0     0    0
crowded cold cache       0   0   0    0    0     0     0    0    0   0    0    0    0     0    0
c locale                 0   0   0    0    0     0     0    0    0   0    0    0    0     0    0
"""

# In the order of the columns. Each line ends with the name of what it writes in `out/`.
COMMANDS = {
    "train": "{input} --vocab 280 -o {out}.json",
    "encode": "-t {tokenizer} {input} -o {out}",
    "decode": "-t {tokenizer} {input} -o {out}",
    "inspect": "-t {tokenizer} {input} -o {out}",
    "compare": "-t {tokenizer} {input} -o {out}",
    "count": "-t {tokenizer} {input} --json -o {out}",
    "chunk": "-t {tokenizer} {input} --max 20 -o {out}",
    "chat": "-t {tokenizer} {input} --template chatml -o {out}",
    "convert": "-t {tokenizer} --check {input} -o {out}.json",
    "extend": "-t {tokenizer} --corpus {input} --new 5 -o {out}.json",
    "trim": "-t {tokenizer} --corpus {input} -o {out}.json",
    "pack": "-t {tokenizer} {input} -o {out}",
    "info": "-t {tokenizer} -o {out}",
    "embed": "-t {tokenizer} {input} --weights {weights} -o {out}.npy",
    "play": "-t {tokenizer} {input}",
}

# The ending of a command's input, where that is not plain text. See inputs.py.
_ENDINGS = {"decode": "ids.txt", "chat": "chat.txt"}

# Other work of the same commands: its input's ending, the exit code if that is empty, its flags.
# It meets the faults in `_MODE_FAULTS`, and ends as its command does.
_MODES = """
train --like         txt          2  {input} --like {tokenizer} -o {out}.json
train --phrases      txt          2  {input} --phrases --vocab 280 -o {out}.json
train --html         txt          2  {input} --vocab 280 --trace --html {out}.html -o {out}.json
inspect --html       txt          0  -t {tokenizer} {input} --html {out}.html
compare --html       txt          0  -t {tokenizer} {input} --html {out}.html
compare --algo       long.txt     2  {input} --algo bpe,unigram -o {out}
compare --metrics    txt          0  -t {tokenizer} {input} --metrics -o {out}
count --chat         chat.jsonl   2  -t {tokenizer} {input} --chat --template chatml --json -o {out}
count --usage        usage.jsonl  2  {input} --usage --json -o {out}
count --budgets      txt          0  -t {tokenizer} --budgets --json -o {out}
count jsonl          txt          0  -t {tokenizer} {input} --lines --format jsonl -o {out}
chat --trim          chat.jsonl   2  -t {tokenizer} {input} --template chatml {trim} -o {out}
chunk markdown       md           0  -t {tokenizer} {input} --max 40 --syntax markdown -o {out}
chunk code           py           0  -t {tokenizer} {input} --max 40 --syntax auto -o {out}
pack --chat          chat.jsonl   2  -t {tokenizer} {input} --chat --template chatml -o {out}
pack --shuffle       txt          2  -t {tokenizer} {input} --lines --shuffle -o {out}
pack nanogpt         txt          0  -t {tokenizer} {input} --format nanogpt -o {out}
convert gguf         txt          2  -t {tokenizer} --check {input} -o {out}.gguf
extend --weights     txt          2  -t {tokenizer} --corpus {input} --new 5 {model} -o {out}
trim --weights       txt          2  -t {tokenizer} --corpus {input} {model} -o {out}
info --untrained     txt          -  -t {tokenizer} {model} --untrained -o {out}
encode csv           csv          0  -t {tokenizer} {input} --field text -o {out}
encode json          array.json   0  -t {tokenizer} {input} --field text -o {out}
encode parquet       parquet      2  -t {tokenizer} {input} --field text -o {out}
encode arrow         arrow        2  -t {tokenizer} {input} --field text -o {out}
encode tar           tar          0  -t {tokenizer} {input} -o {out}
encode zip           zip          0  -t {tokenizer} {input} -o {out}
encode --files-from  list         2  -t {tokenizer} --files-from {input} -o {out}
"""
SHORTHANDS = {"model": "--weights model", "trim": "--max 150 --trim oldest"}
_MODE_FAULTS = (
    *("missing input", "empty input", "cut input", "wrong kind of input", "cut tokenizer"),
    *("output is an input", "hostile file name", "full disk", "sighup", "slow reader"),
)


class Job(NamedTuple):
    command: str
    flags: str
    ending: str
    if_empty: str | None = None


JOBS = {name: Job(name, flags, _ENDINGS.get(name, "txt")) for name, flags in COMMANDS.items()}
for line in _MODES.strip().splitlines():
    command, mode, ending, if_empty, flags = line.split(maxsplit=4)
    JOBS[f"{command} {mode}"] = Job(command, flags, ending, if_empty)


def _rows():
    for line in filter(None, TABLE.splitlines()[2:]):
        fault, *codes = line.rsplit(maxsplit=len(COMMANDS))
        cells = dict(zip(COMMANDS, codes, strict=True))
        for name, job in JOBS.items():
            if name not in COMMANDS and fault in _MODE_FAULTS:
                cells[name] = _mode_cell(job, fault, cells[job.command])
        yield (
            fault,
            {name: int(cell.replace("K", "-1")) for name, cell in cells.items() if cell != "-"},
        )


def _mode_cell(job, fault, of_command):
    if fault == "empty input":
        return job.if_empty
    if fault == "slow reader" and job.command in ("encode", "convert", "extend", "trim"):
        return "-"  # they print as their command does
    if fault == "output is an input" and "{model}" in job.flags:
        return "-"  # the output is a new folder
    if fault == "cut tokenizer" and "--budgets" in job.flags:
        return "-"  # it still writes its report, which lists each budget's errors
    role = fault.split()[-1]
    lacks_it = role in ("input", "tokenizer") and f"{{{role}}}" not in job.flags
    return "-" if lacks_it else of_command


ROWS = dict(_rows())


def row(fault):
    """Runs a test once for each cell of that row, with its `run`."""
    cells = ROWS[fault]
    return pytest.mark.parametrize("run", cells.items(), ids=list(cells), indirect=True)
