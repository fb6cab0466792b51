"""A kill at every moment at which a tokenizer's or a model's files change."""

import errno
import json
import os
import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import tokcli
from tests.faults.inputs import TEXT
from tokcli.engine.weights import writer

CHANGES = ("os.link", "os.rename")
KILLED = 9


def killed_at(step, job):
    """Runs `job` in a child that dies before its change number `step`. False if it finished."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of threads
        child = os.fork()
    if not child:
        steps = count()
        sys.addaudithook(
            lambda event, _: event in CHANGES and next(steps) == step and os._exit(KILLED)
        )
        try:
            job()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, KILLED)
    return code == KILLED


def contents(folder):
    """Without backups, of which a second run may make more. A folder has no bytes."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
        if path.suffix != ".bak"
    }


def fingerprint(path):
    try:
        return tokcli.load(path).fingerprint
    except tokcli.TokcliError as error:
        assert "only partly written" in str(error)
        return None


@pytest.fixture(scope="module")
def two(model):
    """Two tokenizers that differ in every file."""
    return [
        tokcli.train([model / "corpus.txt"], vocab=vocab, special=[f"eos={eos}"])
        for vocab, eos in ((270, "<a>"), (275, "<b>"))
    ]


@pytest.mark.parametrize("name", ["folder", "ranks.tiktoken"])
def test_a_killed_save_leaves_the_old_tokenizer_or_the_new_or_an_error(tmp_path, two, name):
    old, new = two
    path, seen = tmp_path / "out" / name, []
    for step in count():
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir()
        old.save(path)
        before = fingerprint(path)
        was_killed = killed_at(step, lambda: new.save(path))
        found = fingerprint(path)
        new.save(path)
        assert found in (before, None, fingerprint(path))
        seen.append((found, contents(path.parent)))
        if not was_killed:
            break
    assert len({found for found, _ in seen}) == 3
    assert all(after_rerun == seen[-1][1] for _, after_rerun in seen)


def test_transformers_refuses_such_a_folder_and_the_rerun_keeps_its_settings(tmp_path, two):
    old, new = two
    old.save(tmp_path)
    config = tmp_path / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_max_length": 77}))
    next(
        s for s in count() if killed_at(s, lambda: new.save(tmp_path)) and not fingerprint(tmp_path)
    )
    with pytest.raises(json.JSONDecodeError):  # which is how transformers reads it
        json.loads(config.read_text())
    new.save(tmp_path)
    assert json.loads(config.read_text())["model_max_length"] == 77


def test_ctrl_c_during_a_save_leaves_a_tokenizer_that_loads(tmp_path, two, monkeypatch):
    old, new = two
    replace = os.replace

    def interrupted(*paths):
        monkeypatch.setattr(os, "replace", replace)
        replace(*paths)
        raise KeyboardInterrupt

    old.save(tmp_path)
    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        new.save(tmp_path)
    assert fingerprint(tmp_path) == new.fingerprint


def test_two_saves_at_once_leave_one_whole_tokenizer(tmp_path, two):
    for number, tokenizer in enumerate(two):
        tokenizer.save(tmp_path / str(number))
    wholes = [contents(tmp_path / name) for name in "01"]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            list(pool.map(lambda tokenizer: tokenizer.save(tmp_path / "out"), two))
            assert contents(tmp_path / "out") in wholes


@pytest.mark.parametrize("exists", [False, True])
def test_the_next_run_removes_what_a_killed_copy_of_a_model_left(tmp_path, model, exists):
    out = tmp_path / "parent" / "out"

    def job():
        tokcli.extend(model, out, add="foxes", weights=model)

    job()
    whole, left = contents(out.parent), set()
    for step in count(0, 2):
        shutil.rmtree(out.parent)
        (out if exists else out.parent).mkdir(parents=True)
        if not killed_at(step, job):
            break
        assert not (out / "config.json").exists()
        if not any(out.glob("[!.]*")):
            left |= {path.suffix for path in out.parent.rglob("*")}
            job()
            assert contents(out.parent) == whole
    assert ".safetensors" in left


@pytest.mark.parametrize("exists", [False, True])
def test_a_refused_rerun_removes_what_a_kill_at_the_very_end_left(tmp_path, model, exists):
    def job():
        tokcli.extend(model, tmp_path / "out", add="foxes", weights=model)

    def die_when_whole(event, _):
        if event == "os.rmdir" and (tmp_path / "out/config.json").exists():
            os._exit(KILLED)

    if exists:
        (tmp_path / "out").mkdir()
    assert killed_at(None, lambda: (sys.addaudithook(die_when_whole), job()))
    assert any(tmp_path.rglob("*.partial"))
    with pytest.raises(tokcli.TokcliError, match="never overwritten"):
        job()
    assert not any(tmp_path.rglob("*.partial"))


def test_an_empty_folder_is_filled_and_not_replaced(tmp_path, model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tokcli.trim(model, ".", texts=[TEXT], weights=model)
    assert {"config.json", "model.safetensors", "id_map.json"} < set(os.listdir())


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_ctrl_c_while_an_empty_folder_is_filled_leaves_it_empty(tmp_path, model, monkeypatch, name):
    rename = os.rename

    def interrupted(old, new):
        rename(old, new)
        if new == tmp_path / name:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tokcli.extend(model, tmp_path, add="foxes", weights=model)
    assert os.listdir(tmp_path) == []


def test_the_slower_of_two_copies_is_refused(tmp_path, model, monkeypatch):
    write_files = writer.write_files

    def overtaken(*arguments):
        monkeypatch.setattr(writer, "write_files", write_files)
        tokcli.extend(model, tmp_path / "out", add="quicker", weights=model)
        write_files(*arguments)

    monkeypatch.setattr(writer, "write_files", overtaken)
    with pytest.raises(tokcli.TokcliError, match="never overwritten"):
        tokcli.extend(model, tmp_path / "out", add="slower", weights=model)
    assert tokcli.load(tmp_path / "out").count("quicker") == 1
    assert os.listdir(tmp_path) == ["out"]


def test_a_full_disk_is_reported_by_the_name_of_the_output(tmp_path, model, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(writer, "_write_shard", full)
    with pytest.raises(OSError, match="No space") as caught:
        tokcli.extend(model, tmp_path / "out", add="foxes", weights=model)
    assert caught.value.filename == f"{tmp_path}/out/" and os.listdir(tmp_path) == []


class Warnings(tokcli.Observer, list):
    warning = list.append


def test_a_broken_link_in_the_model_is_named(tmp_path, model):
    copy = shutil.copytree(model, tmp_path / "model")
    (copy / "modules.json").symlink_to("nowhere")
    tokcli.extend(copy, tmp_path / "out", add="foxes", weights=copy, observer=(heard := Warnings()))
    assert heard == [f"In {copy}, modules.json leads to no file, so the copy lacks it."]


def test_entries_after_added_tokens_bring_no_false_warning(tmp_path, model):
    tokcli.extend(model, tmp_path / "a", special="<last>", weights=model)
    first, heard = tmp_path / "a", Warnings()
    result = tokcli.extend(first, tmp_path / "b", add="zebra", weights=first, observer=heard)
    assert result.tokenizer.encode("<last>zebra", allow_special=True) == [280, 281] and not heard


def test_padding_does_not_fill_a_gap_of_any_size(tmp_path):
    file = {"model": {"type": "BPE", "vocab": {"a": 0, "b": 500_001}, "merges": []}}
    (tmp_path / "gap.json").write_text(json.dumps(file))
    with pytest.raises(tokcli.TokcliError, match="would fill 500,030 unused IDs"):
        tokcli.extend(tmp_path / "gap.json", tmp_path / "out.json", pad_to=64)
