"""At each step that touches its folder, a job is killed, or a duplicate of it overtakes it."""

import json
import os
import shutil
import threading
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

import tokcli
from tests.command import PATIENCE
from tests.data_sets import contents
from tests.storage import web_server
from tokcli.engine.observer import Observer
from tokcli.tools.chat import workers

OUT = Path("out")
JOBS = {
    "bin": {},
    "megatron": {"format": "megatron", "val_fraction": 0.3},
    "llmc": {"format": "llmc"},
    "nanogpt": {"format": "nanogpt", "val_fraction": 0.3},
    "shuffled": {"shuffle": True, "shard_size": 90},
    "mixed": {"mix": {"b.jsonl": 3}, "max_tokens": 200, "seq_len": 32},
    "chat": {"chat": True, "template": "chatml", "seq_len": 200, "shuffle": True},
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Two units, which for llm.c are too short and are joined."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tokcli.tools.pack.llmc.MIN_SHARD_TOKENS", 500)
    for name in "ab":
        texts = [f"Text {number} of {name}, in a few words." for number in range(6)]
        records = ({"text": text, "prompt": text, "completion": "Yes."} for text in texts)
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))


def pack(name, folder="out", **keywords):
    job = {"unit_size": 700, "threads": 1} | JOBS[name] | keywords
    output = folder if job.get("format") == "nanogpt" else f"{folder}/x"
    return tokcli.pack(["a.jsonl", "b.jsonl"], tokcli.load("builtin"), output=output, **job)


def undisturbed(name):
    assert pack(name, "whole").units == 2
    return contents(Path("whole"))


@contextmanager
def before_each_step(action):
    """Calls `action(step)` before this thread lists or changes anything in `out`."""
    steps, is_acting = count(), False

    def watched(function):
        def call(path, *arguments, **keywords):
            nonlocal is_acting
            if not is_acting and Path(os.path.abspath(path)).is_relative_to(OUT.absolute()):
                is_acting = True
                action(next(steps))
                is_acting = False
            return function(path, *arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("listdir", "makedirs", "replace", "rmdir", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        yield


def states_of(run):
    """Copies of `out` as a kill would have left it, at each step of `run` that has changed it."""
    states = {}

    def copy(step):
        state = tuple(sorted((str(path), path.stat().st_ino) for path in OUT.rglob("*")))
        if state and state not in states:
            states[state] = shutil.copytree(OUT, f"state{step}")

    with before_each_step(copy):
        run()
    assert len(states) > 8
    return list(states.values())


@pytest.mark.parametrize("name", JOBS)
def test_a_kill_at_any_step_and_a_rerun_give_the_same_bytes(name):
    whole = undisturbed(name)
    for state in states_of(lambda: pack(name)):
        pack(name, state)
        assert contents(Path(state)) == whole, state


@pytest.mark.parametrize(("old", "new"), [("bin", "llmc"), ("llmc", "shuffled")])
def test_a_kill_while_one_job_replaces_another_leaves_no_mixture(old, new):
    pack(old)
    replaced, whole = contents(OUT), undisturbed(new)
    for state in states_of(lambda: pack(new, force=True)):
        again = shutil.copytree(state, f"{state}-old")
        for name, folder, expected in ((new, state, whole), (old, again, replaced)):
            for part in ("1/2", "0/2"):
                pack(name, folder, part=part, force=True)
            assert contents(Path(folder)) == expected, folder


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("name", JOBS)
def test_a_part_that_is_requeued_after_the_end_changes_nothing(name, force):
    pack(name, part="0/2", force=force)
    manifest = pack(name, part="1/2", force=force).manifest
    before = {path: path.stat().st_mtime_ns for path in OUT.iterdir()}
    for part in ("0/2", "1/2", "2/3"):
        result = pack(name, part=part, force=force)
        assert (result.manifest, result.packed_units) == (manifest, 0)
    assert {path: path.stat().st_mtime_ns for path in OUT.iterdir()} == before


@pytest.mark.parametrize("is_last", [False, True])
@pytest.mark.parametrize("name", ["llmc", "nanogpt", "mixed"])
def test_a_part_that_its_duplicate_overtakes_at_any_step_leaves_the_job_whole(name, is_last):
    whole = undisturbed(name)
    for chosen in count():
        shutil.rmtree(OUT, ignore_errors=True)
        ended = []

        def overtake(step, chosen=chosen, ended=ended):
            if step == chosen:
                ended += [pack(name, part=part, force=True) for part in ("0/2", "1/2")]

        if is_last:
            pack(name, part="1/2")
        with before_each_step(overtake):
            result = pack(name, part="0/2", force=True)
        if not ended:
            break
        assert result.manifest and contents(OUT) == whole, chosen
    assert chosen > 8


def test_a_duplicate_never_replaces_a_shard_that_is_being_joined():
    """It stalls before each of its steps, while the others get as far as the manifest."""
    whole = undisturbed("llmc")

    class Killed(BaseException):
        pass

    def end_but_for_the_manifest(replace):
        def stop_at_manifest(source, target):
            if target.endswith(".manifest.json"):
                raise Killed
            replace(source, target)

        with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
            patch.setattr(os, "replace", stop_at_manifest)
            pack("llmc", part="1/2")
            pack("llmc", part="0/2")

    shard = "x_train_000000_00000.bin"
    for chosen in range(8):
        shutil.rmtree(OUT, ignore_errors=True)

        def interfere(step, chosen=chosen):
            if step == chosen:
                end_but_for_the_manifest(os.replace)
            if step >= chosen:
                assert (OUT / shard).read_bytes() == whole[shard], (chosen, step)

        with before_each_step(interfere):
            pack("llmc", part="0/2")
        assert contents(OUT) == whole


def test_a_url_with_no_time_is_known_by_its_etag():
    with web_server() as server:
        server.files["a.jsonl"] = data = Path("a.jsonl").read_bytes()
        url, job = f"{server.url}/files/a.jsonl", {"output": "out/x", "unit_size": 400}
        for part, units in (("0/2", 1), ("1/2", 1), ("0/2", 0)):
            result = tokcli.pack(url, "builtin", part=part, force=True, **job)
            assert result.packed_units == units
        assert result.manifest and tokcli.pack(url, "builtin", **job).packed_units == 0
        server.files["a.jsonl"] = data.replace(b"few", b"new")
        with pytest.raises(tokcli.TokcliError, match=r"other inputs: .*a\.jsonl differs"):
            tokcli.pack(url, "builtin", **job)


def test_forced_parts_repair_a_damaged_shard():
    whole = undisturbed("bin")
    pack("bin")
    shard = OUT / "x_train_000001_00000.bin"
    shard.write_bytes(shard.read_bytes()[::-1])
    assert pack("bin", part="0/2", force=True).manifest is None
    assert pack("bin", part="1/2", force=True).manifest and contents(OUT) == whole


@pytest.mark.parametrize("second", ["bin", "megatron"])
def test_a_second_run_waits_for_the_first(second):
    whole, is_waiting, outcome = undisturbed("bin"), threading.Event(), []

    class Waits(Observer):
        def notice(self, message):
            if message.startswith("Waiting for another run"):
                is_waiting.set()

    def run_second():
        try:
            outcome.append(pack(second, observer=Waits()).packed_units)
        except tokcli.TokcliError as error:
            outcome.append(str(error))

    class StartsSecond(Observer):
        def begin(self, *_):
            thread.start()
            assert is_waiting.wait(PATIENCE)

    thread = threading.Thread(target=run_second)
    pack("bin", observer=StartsSecond())
    thread.join()
    assert outcome == [0] if second == "bin" else 'was packed with format="bin"' in outcome[0]
    assert contents(OUT) == whole


def test_parts_of_two_jobs_on_one_unit_end_in_an_error_and_keep_no_record_of_it():
    class StartsOther(Observer):
        def begin(self, *_):
            pack("bin", part="0/2", eos=False)

    with pytest.raises(tokcli.TokcliError, match="other options is writing to out/x too"):
        pack("bin", part="0/2", observer=StartsOther())
    assert contents(OUT / "x.unfinished") == {}


@pytest.mark.parametrize("part", [None, "0/1"])
def test_another_format_in_nanogpt_s_place_removes_its_files(part):
    pack("nanogpt")
    tokcli.pack("a.jsonl", "builtin", output="out/nanogpt", force=True, part=part)
    assert all(name.startswith("nanogpt") for name in contents(OUT))
    (OUT / "train.bin").write_text("mine")
    tokcli.pack("b.jsonl", "builtin", output="out/nanogpt", force=True, part=part)
    assert (OUT / "train.bin").read_text() == "mine"


def test_a_ctrl_c_while_a_unit_s_workers_are_stopped_ends_the_job(monkeypatch):
    def interrupted(children):
        stop(children)
        raise KeyboardInterrupt

    stop = workers._stop
    monkeypatch.setattr(workers, "_stop", interrupted)
    monkeypatch.setattr("tokcli.tools.chat.input.files.INLINE_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        pack("chat", threads=2)


def test_a_finished_chat_job_with_a_damaged_shard_is_an_error():
    shard = OUT / pack("chat").shards[0].path
    shard.write_bytes(shard.read_bytes()[::-1])
    with pytest.raises(tokcli.TokcliError, match="does not match its checksum"):
        pack("chat")
