"""`--ray`, on real clusters. Ray is slow to start, so each test does as much as it can."""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import subprocess
import sys
import termios
from importlib.util import find_spec
from pathlib import Path

import pytest

import tokcli
from tests import data_sets, ray_cluster, real
from tests.command import PATIENCE
from tests.data_sets import contents, wait_for

if not Path("/proc/self/task").exists():
    pytest.skip("these tests look at processes through /proc", allow_module_level=True)

PACK = ("pack", "data", "-t", "r50k_base", "--unit-size", "2k", "--shard-size", "700")
TRAIN = ("train", "data", "--vocab", "600", "--json")

pytestmark = pytest.mark.usefixtures("openai_names")


@pytest.fixture(autouse=True)
def data(tmp_path):
    if not find_spec("ray"):
        real.absent("Ray is missing. Install it on a Python that it supports.")
    data_sets.mixed_folder(tmp_path / "data")


def descendants(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += map(int, listing.read_text().split())
    return found + [below for child in found for below in descendants(child)]


def command_line(pid):
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
    except OSError:
        return ""


def commands(pid):
    return {child: line for child in descendants(pid) if (line := command_line(child))}


def test_an_address_without_a_cluster_is_refused_and_replaces_nothing(cli, tmp_path):
    assert cli(*PACK, "-o", "out/x").out
    before = contents(tmp_path / "out")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        message = cli(*PACK, "-o", "out/x", "--force", "--ray", address).error()
        named = cli(*PACK, "-o", "out/x", "--force", "--ray", "auto", env={"RAY_ADDRESS": address})
    assert message.startswith(f"Nothing answers at {address}") and named.error() == message
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("change", ["renamed", "bypassed", "constant"])
def test_a_ray_that_the_patches_do_not_fit_is_not_started(tmp_path, monkeypatch, change):
    import ray

    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    if change == "renamed":
        monkeypatch.delattr(ray._private.node.Node, "start_api_server")
    elif change == "bypassed":
        monkeypatch.setattr(ray._private.node.Node, "start_head_processes", lambda _: None)
    else:
        monkeypatch.delattr(ray._private.ray_constants, "ENABLE_RAY_CLUSTER")
    before = dict(os.environ)
    with pytest.raises(tokcli.TokcliError, match=f"Ray {ray.__version__} was not started"):
        tokcli.pack(tmp_path / "data", "builtin", output=tmp_path / "out/x", ray="local")
    assert not (tmp_path / "out").exists() and dict(os.environ) == before


def test_losing_the_only_worker_mid_job_changes_no_byte(cli, tmp_path):
    assert cli(*PACK, "-o", "whole/x").out and cli(*TRAIN, "-o", "whole.json").out
    manifest = tmp_path / "out/x.manifest.json"
    with ray_cluster.started() as cluster:
        on_ray = ("--ray", cluster.address)
        assert cluster.address.startswith("127.0.0.1:")
        cluster.add_worker()
        with cli.start(*PACK, "-o", "ended/x", *on_ray, env=cluster.env) as ended:
            wait_for(lambda: any(tmp_path.glob("ended/*.bin")), ended)
            ended.terminate()
            assert ended.wait(PATIENCE) == 128 + signal.SIGTERM
        with cli.start(*PACK, "-o", "out/x", *on_ray, env=cluster.env) as packing:
            wait_for(lambda: len([*tmp_path.glob("out/*.bin")]) > 10, packing)
            cluster.kill_worker()
            assert packing.poll() is None and not manifest.exists()
            cluster.add_worker()
            assert packing.wait(PATIENCE) == 0, packing.stderr.read()
        assert contents(tmp_path / "out") == contents(tmp_path / "whole")

        # Once the bar has moved, the worker holds counts that exist nowhere else.
        command = (*TRAIN, "-o", "ray.json", "--unit-size", "1k", *on_ray)
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        with cli.start(*command, env=cluster.env, stderr=theirs) as training:
            os.close(theirs)
            shown = b""
            while not re.search(rb"Counting +[1-9]\d?%.*B/s.* left", shown):
                shown += os.read(ours, 1 << 12)
            cluster.kill_worker()
            assert training.poll() is None and not (tmp_path / "ray.json").exists()
            cluster.add_worker()
            with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as screen:
                while chunk := screen.read(1 << 12):
                    shown += chunk
            assert training.wait(PATIENCE) == 0, shown
        assert (tmp_path / "ray.json").read_bytes() == (tmp_path / "whole.json").read_bytes()


def test_local_stays_on_loopback_names_a_bad_record_and_leaves_nothing(cli, tmp_path):
    (tmp_path / "data/z.jsonl").write_bytes(data_sets.json_lines([*data_sets.texts(400), None]))
    seen = {}

    def is_packing():
        seen.update(commands(process.pid))
        return any(tmp_path.glob("out/*.bin"))

    with cli.start(*PACK, "-o", "out/x", "--ray", "local", env={"HOME": str(tmp_path)}) as process:
        wait_for(is_packing, process)
        assert process.wait(PATIENCE) == 2
        assert process.stderr.read().decode().startswith("error: data/z.jsonl, line 401: ")
    started = " ".join(seen.values())
    assert set(re.findall(r"--node[-_]ip[-_]address=(\S+)", started)) == {"127.0.0.1"}
    dashboard = "dashboard/dashboard.py"  # which would ask for cloud metadata
    assert Path(find_spec("ray").origin).parent.joinpath(dashboard).exists()
    assert dashboard not in started
    assert not (tmp_path / ".ray").exists()
    assert not [pid for pid, line in seen.items() if "gcs_server " in line and command_line(pid)]
    resumed = cli(*PACK, "-o", "out/x", "--skip-bad", "--json").json
    assert resumed["packed_units"] < resumed["units"]


LIBRARY_CALLER = """
import logging, os, signal
from concurrent.futures import ThreadPoolExecutor

import pytest, ray, tokcli
from tokcli.engine.distributed.ray_backend import connect

def pack(folder, ray, paths="data"):
    return tokcli.pack(paths, "r50k_base", output=f"{folder}/x", unit_size="40k", ray=ray)

def state():
    constants = ray._private.ray_constants
    return dict(os.environ), logging.getLogger("ray").level, constants.ENABLE_RAY_CLUSTER

received = []
signal.signal(signal.SIGTERM, lambda *_: received.append(True))
before = state()
pack("whole", None)
with ThreadPoolExecutor() as pool:
    pool.submit(pack, "thread", "local").result()
assert not ray.is_initialized() and state() == before
signal.raise_signal(signal.SIGTERM)

with connect("local", 1):  # as the caller's own session
    kept, during = ray.put("kept"), state()
    with pytest.raises(tokcli.TokcliError, match='session already. Give ray="auto"'):
        pack("refused", "local")
    with pytest.raises(tokcli.TokcliError, match="bad.jsonl, line 1"):
        pack("failed", "auto", ["bad.jsonl", "data"])
    pack("borrowed", "auto")
    for folder, address in (("merged", None), ("merged-on-ray", "auto")):
        job = {"output": f"{folder}/x", "unit_size": "40k", "shuffle": True, "ray": address}
        tokcli.pack("data", "r50k_base", mix="data/a.jsonl=2", val_fraction=0.1, **job)
        job |= {"output": f"{folder}/talks", "unit_size": 900, "chat": True, "seq_len": 200}
        tokcli.pack("talks.jsonl", "r50k_base", template="chatml", **job)
    assert ray.get(kept) == "kept" and state() == during
assert state() == before
signal.raise_signal(signal.SIGTERM)
assert received == [True, True]
"""


def test_a_library_caller_keeps_its_handler_its_settings_and_its_session(tmp_path):
    (tmp_path / "bad.jsonl").write_bytes(data_sets.json_lines([None]))
    talks = (json.dumps({"prompt": text, "completion": "Yes."}) for text in data_sets.texts(20))
    (tmp_path / "talks.jsonl").write_text("\n".join(talks))
    caller = subprocess.run(
        [sys.executable, "-c", LIBRARY_CALLER],
        cwd=tmp_path,
        env=os.environ | {"HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=2 * PATIENCE,
    )
    assert (caller.returncode, caller.stdout) == (0, ""), caller.stderr
    whole = contents(tmp_path / "whole")
    assert contents(tmp_path / "thread") == contents(tmp_path / "borrowed") == whole
    assert contents(tmp_path / "merged-on-ray") == contents(tmp_path / "merged")
    assert not (tmp_path / ".ray").exists() and not (tmp_path / "refused").exists()
