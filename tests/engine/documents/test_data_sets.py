"""Folders that `datasets` wrote or lays out, read as it reads them."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tokcli import Observer, TokcliError
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents

CARD = """---
license: mit
configs:
- config_name: en
  default: {default}
  data_files:
  - split: train
    path: ["en/b-*.jsonl", "./en/a-?.jsonl"]
  - split: test
    path: en/held.jsonl
- config_name: fr
  data_dir: fr
---
# A card
"""
CONFIGS = ["en/a-1.jsonl", "en/b-1.jsonl", "en/held.jsonl", "fr/train.jsonl", "fr/dev.jsonl"]
LAYOUTS = {
    "pushed": [
        f"data/{split}-0000{n}-of-00002.parquet"
        for split in ("train", "test", "train_extra")
        for n in (0, 1)
    ],
    "names": ["c4-train.00.jsonl", "my_val2.jsonl", "testing.jsonl", "constraints.jsonl"],
    "folders": ["train/test.jsonl", "train/deep/b.jsonl", "x/eval-1/c.jsonl", "dev.jsonl"],
    "plain": ["a.jsonl", "pretrain.jsonl", "Test.jsonl"],
    "card": CONFIGS,
}
# One process writes the folders and reads them back, since `datasets` is slow to import.
ORACLE = """
import json, os, sys
import datasets

def rows(name):
    return datasets.Dataset.from_dict({"text": [f"{name} {n}" for n in range(4)]})

found = {}
for layout, names in json.loads(sys.argv[1]).items():
    for name in names:
        path = os.path.join(layout, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        (rows(name).to_parquet if name.endswith("parquet") else rows(name).to_json)(path)
    found[layout] = datasets.load_dataset("./" + layout)
found["card"] |= {"fr/" + k: v for k, v in datasets.load_dataset("./card", "fr").items()}
rows("one").save_to_disk("saved", num_shards=2)
datasets.load_from_disk("saved").map(lambda row: row)
found["saved"] = {"train": datasets.load_from_disk("saved")}
datasets.DatasetDict({k: rows(k) for k in ("train", "train_more", "test")}).save_to_disk("dict")
found["dict"] = datasets.load_from_disk("dict")
print(json.dumps({k: {s: list(d["text"]) for s, d in v.items()} for k, v in found.items()}))
"""


class Said(Observer):
    def __init__(self):
        self.warnings, self.notices = [], []
        self.warning, self.notice = self.warnings.append, self.notices.append


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("data_sets")
    for layout in LAYOUTS:
        (root / layout).mkdir()
        card = CARD.format(default="true") if layout == "card" else "# A card\n"
        (root / layout / "README.md").write_text(card)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HOME": str(root / "hf")}
    command = [sys.executable, "-c", ORACLE, json.dumps(LAYOUTS)]
    return root, json.loads(subprocess.check_output(command, cwd=root, env=os.environ | offline))


def read(path, said=None, **flags):
    documents = Documents(InputOptions([path], **flags).as_data_set(), observer=said or Said())
    texts = [text.decode() for _, text in documents]
    return texts, {one.reason: one.files for one in documents.skipped_files}


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        is_records = name.endswith(".jsonl")
        (folder / name).write_text(json.dumps({"text": name}) + "\n" if is_records else name)
    return folder


@pytest.mark.parametrize("layout", [*LAYOUTS, "saved", "dict"])
def test_each_split_has_the_documents_that_datasets_loads(written, layout):
    root, loaded = written
    if layout == "plain":
        assert sorted(read(root / layout)[0]) == sorted(loaded[layout]["train"])
    else:
        assert read(root / layout)[0] == loaded[layout]["train"]
    for split, texts in loaded[layout].items():
        assert read(root / layout, data_split=split)[0] == texts


@pytest.mark.parametrize("layout", ["pushed", "card", "dict"])
@pytest.mark.parametrize("format", ["gztar", "zip"])
def test_an_archive_of_the_folder_is_the_same_data_set(written, tmp_path, layout, format):
    root, loaded = written
    archive = shutil.make_archive(str(tmp_path / "set"), format, root, layout)
    assert read(archive)[0] == read(tmp_path)[0] == loaded[layout]["train"]


def test_what_is_left_out_is_counted_and_said(written):
    root, said = written[0], Said()
    assert read(root / "names", said)[1] == {"metadata": 1, "other-split": 2, "no-split": 1}
    assert "not validation, test" in said.warnings[0] and "constraints.jsonl" in said.warnings[1]
    assert read(root / "saved")[1] == {"metadata": 3}  # one is the cache that `map` left
    assert read(root / "card", said)[1] == {"metadata": 1, "other-split": 1, "other-config": 2}
    assert "config en, and not fr" in said.warnings[2]


def test_several_splits_and_all(written):
    root, loaded = written
    names = loaded["names"]
    assert read(root / "names", data_split="test+dev")[0] == names["test"] + names["validation"]
    assert len(read(root / "names", data_split="all")[0]) == 16
    with pytest.raises(TokcliError, match=r'no split "tset"\. It has train, validation, test'):
        read(root / "names", data_split="tset")


def test_configs_are_never_mixed_in_silence(tmp_path):
    lay_out(tmp_path, *CONFIGS)
    (tmp_path / "README.md").write_text(CARD.format(default="false"))
    with pytest.raises(TokcliError, match=r'no default: en, fr.\n.*data_split="en/train"'):
        read(tmp_path)
    with pytest.raises(TokcliError, match="no default"):
        read(tmp_path, glob="*.jsonl")  # the card still counts
    assert read(tmp_path, glob="fr/")[0] == read(tmp_path / "fr")[0] == ["fr/train.jsonl"]
    with pytest.raises(TokcliError, match=r'no config "de"\. It has en, fr'):
        read(tmp_path, data_split="de/train")
    lay_out(tmp_path, "notes.txt")
    with pytest.raises(TokcliError, match="no default"):
        read(tmp_path)


def test_the_configs_of_a_data_set_further_down_are_said(tmp_path):
    said = Said()
    lay_out(tmp_path, "a.jsonl", "inner/en/b-1.jsonl", "inner/fr/a.jsonl")
    (tmp_path / "inner/README.md").write_text(CARD.format(default="true"))
    assert len(read(tmp_path, said)[0]) == 3 and "read together: en, fr" in said.warnings[0]


@pytest.mark.parametrize("configs", ["[", "[{data_files: a}]", "[{config_name: a, data_files: 5}]"])
def test_a_card_that_is_not_valid(tmp_path, configs):
    lay_out(tmp_path, "train.jsonl")
    (tmp_path / "README.md").write_text(f"---\nconfigs: {configs}\n---\n")
    with pytest.raises(TokcliError, match=r"README\.md are not valid"):
        read(tmp_path)
    assert read(tmp_path, data_split="all")[0] == ["train.jsonl"]


def test_metadata_is_no_document_among_records(tmp_path):
    lay_out(tmp_path, "a.jsonl", "license.jsonl", "LICENSE", "README_zh.md", "_SUCCESS", "a.sha256")
    expected = ["a.jsonl", "license.jsonl"], {"metadata": 4}
    assert read(tmp_path) == read(tmp_path, field="text") == expected


def test_text_and_records_together_are_read_whole(tmp_path):
    names, said = ["README.md", "notes.txt", "test.jsonl", "train.jsonl"], Said()
    assert read(lay_out(tmp_path, *names), said) == (names, {})
    assert "read whole, with all its splits" in said.warnings[0]
    with pytest.raises(TokcliError, match=r"no splits, since .*notes\.txt is not records"):
        read(tmp_path, data_split="test")


@pytest.mark.parametrize(
    "names", [["test.txt", "train.txt"], ["dev.jsonl", "other.jsonl", "test.jsonl"]]
)
def test_without_records_or_a_train_split_a_folder_is_read_whole(tmp_path, names):
    assert read(lay_out(tmp_path, *names)) == (names, {})


def test_detection_can_be_switched_off(tmp_path):
    lay_out(tmp_path, "README.md", "test.jsonl", "train.jsonl")
    assert len(read(tmp_path, input_format="text")[0]) == len(read(tmp_path, raw=True)[0]) == 3


def test_a_shard_of_one_record_is_records_only_among_records(tmp_path):
    lay_out(tmp_path, "README.md", "train-0.jsonl")
    for name in "train-1.json", "test.json":
        (tmp_path / name).write_text('{"text": "one"}\n')
    assert read(tmp_path) == (["train-0.jsonl", "one"], {"metadata": 1, "other-split": 1})
    lay_out(tmp_path, "z.txt")
    assert read(tmp_path)[0].count('{"text": "one"}\n') == 2


def test_a_split_of_columnar_files_needs_a_field_where_there_is_no_default(written):
    with pytest.raises(TokcliError, match="add field="):
        Documents(InputOptions([written[0] / "pushed"], data_split="test"))
