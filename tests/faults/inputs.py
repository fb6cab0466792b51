"""One small, sound input of each kind that the table's commands read."""

import io
import json
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

LINES = [f"Line {number}: the café sells {number} quick brown foxes.\n" for number in range(9)]
TEXT = "".join(LINES)
_TURNS = [{"role": ("user", "assistant")[at % 2], "content": LINES[at]} for at in range(4)]
_USAGE = {"prompt_tokens": 20, "completion_tokens": 5}


def _json_lines(record):
    return ((json.dumps(record) + "\n") * 3).encode()


def _written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def _arrow(file):
    with pa.ipc.new_file(file, pa.schema({"text": pa.string()})) as writer:
        writer.write(pa.table({"text": LINES}))


def _tar(file):
    member = tarfile.TarInfo("a.txt")
    member.size = len(TEXT.encode())
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(member, io.BytesIO(TEXT.encode()))


def _zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.txt", TEXT)


# By the ending of the file's name.
INPUTS = {
    "txt": TEXT.encode(),
    "long.txt": "".join(f"{at} {LINES[at % 9]}" for at in range(400)).encode(),
    "ids.txt": " ".join(map(str, range(40, 280))).encode() + b"\n",
    "chat.txt": json.dumps([{"role": "user", "content": TEXT}], ensure_ascii=False).encode(),
    "chat.jsonl": _json_lines({"messages": _TURNS}),
    "usage.jsonl": _json_lines({"model": "gpt-4o", "usage": _USAGE}),
    "md": f"# One\n\n{TEXT}\n## Two\n\n{TEXT}".encode(),
    "py": b"def one():\n    return 1\n\n\n" * 5,
    "csv": "".join(["id,text\n", *(f"{at},{line}" for at, line in enumerate(LINES))]).encode(),
    "array.json": json.dumps([{"text": line} for line in LINES]).encode(),
    "parquet": _written(lambda file: pq.write_table(pa.table({"text": LINES}), file)),
    "arrow": _written(_arrow),
    "tar": _written(_tar),
    "zip": _written(_zip),
    "list": b"model/corpus.txt\n",
}
