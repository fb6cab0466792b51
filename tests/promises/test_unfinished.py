"""Jobs that the first release left unfinished end with the bytes of an undisturbed run.

For each format, release 0.1.0 ran this in stored/unfinished, with the inputs' times set to TIME:

    tokcli pack data -t ../files/bpe.json --unit-size 700 -f FORMAT -o FORMAT/x --part I/2

Part 0 ended. Part 1 was killed in its second unit, between naming an index and naming its shard.
"""

import gzip
import json
import os
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import tokcli
from tests.data_sets import contents
from tests.promises.files import FILES, LAYOUTS, STORED
from tokcli.tools.pack.reader import decode_packed

TIME = 1_700_000_000


@pytest.fixture
def documents(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED / "unfinished", tmp_path, dirs_exist_ok=True))
    for path in Path("data").iterdir():
        os.utime(path, (TIME, TIME))
    lines = Path("data/a.jsonl").read_bytes()
    lines += gzip.decompress(Path("data/b.jsonl.gz").read_bytes())
    return [
        *(json.loads(line)["text"] for line in lines.splitlines()),
        *pq.read_table("data/c.parquet")["text"].to_pylist(),
        Path("data/d.txt").read_bytes().decode(),
    ]


@pytest.mark.parametrize("part", [None, "1/2"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_today_s_code_finishes_them(documents, layout, part):
    tokenizer, job = tokcli.load(FILES / "bpe.json"), {"format": layout, "unit_size": 700}
    result = tokcli.pack("data", tokenizer, output=f"{layout}/x", part=part, **job)
    # Four units are kept, of JSON Lines, gzip and Parquet. A range of a long text is not.
    assert result.units - result.packed_units == 4
    assert tokcli.pack(verify=result.manifest).documents == len(documents)
    text = b"".join(decode_packed(tokenizer, result.manifest, ending=b"\0", skip_special=True))
    assert text.decode().split("\0") == [*documents, ""]
    tokcli.pack("data", tokenizer, output="whole/x", **job)
    assert contents(Path(layout)) == contents(Path("whole"))
