import errno
import fcntl
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tokcli.engine.util import files, scratch
from tokcli.engine.util.folder_lock import folder_lock
from tokcli.engine.util.scratch import ScratchFolder

HOLDER = """
import sys
from tokcli.engine.util.scratch import ScratchFolder
with ScratchFolder(sys.argv[1]) as folder:
    open(folder + "/data", "w").close()
    print(folder, flush=True)
    input()
"""


def use(parent):
    with ScratchFolder(parent) as folder:
        Path(folder, "a").mkdir()
        Path(folder, "a", "b").write_text("text")
        return Path(folder, "a", "b").read_text()


@pytest.fixture
def holder(tmp_path):
    """A process that holds a scratch folder in `tmp_path`, and its file there."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as process:
        yield process, Path(process.stdout.readline().strip(), "data")
        process.kill()


def test_a_folder_stays_while_its_owner_lives_and_no_longer(tmp_path, holder):
    process, data = holder
    use(tmp_path)
    assert data.exists()
    process.kill(), process.wait()
    use(tmp_path)
    assert os.listdir(tmp_path) == []


def test_the_folder_of_another_machine_must_also_be_old(tmp_path, holder, monkeypatch):
    process, data = holder
    process.kill(), process.wait()
    monkeypatch.setattr(scratch, "_own_prefix", lambda: ".tokcli-other-")
    use(tmp_path)
    assert data.exists()
    os.utime(data.parent.parent, (0, 0))
    use(tmp_path)
    assert os.listdir(tmp_path) == []


def test_without_locks_no_folder_is_taken_for_abandoned(tmp_path, holder, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", refuse)
    assert use(tmp_path) == "text"
    assert holder[1].exists() and len(os.listdir(tmp_path)) == 1


def test_a_link_with_such_a_name_is_not_followed(tmp_path):
    (tmp_path / "kept" / "files").mkdir(parents=True)
    (tmp_path / f"{scratch._own_prefix()}0.partial").symlink_to("kept")
    use(tmp_path)
    assert os.listdir(tmp_path / "kept") == ["files"]


def test_runs_that_start_together_leave_each_other_alone(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(use, [tmp_path] * 400)) == {"text"}
    use(tmp_path)
    assert os.listdir(tmp_path) == []


def test_a_lock_file_cannot_be_claimed_just_before_it_is_deleted(tmp_path, monkeypatch):
    """A run that claimed it would go on without a lock, and the next would delete its work."""
    unlink, claims = os.unlink, []

    def claim_first(path):
        if os.path.basename(path) == "lock":
            claims.append(scratch._claim(os.path.dirname(path), is_new=True))
        unlink(path)

    monkeypatch.setattr(os, "unlink", claim_first)
    use(tmp_path)
    assert claims == [None] and os.listdir(tmp_path) == []


def test_a_folder_that_the_caller_has_locked_is_not_awaited_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr("tokcli.engine.util.folder_lock._MAX_WAIT_SECONDS", 0.05)
    with folder_lock(tmp_path):
        other = os.open(tmp_path, os.O_RDONLY)
        with folder_lock(tmp_path), pytest.raises(BlockingIOError):
            fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.close(other)


def test_a_file_is_atomic_where_none_can_be_unnamed(tmp_path, holder, monkeypatch):
    holder[0].kill(), holder[0].wait()
    monkeypatch.setattr(files, "_open_unnamed", lambda folder: None)
    path = tmp_path / "out"
    files.write_atomic(path, b"first")
    path.chmod(0o640)
    with pytest.raises(KeyboardInterrupt), files.AtomicFile(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"first"
    files.write_atomic(path, b"second")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"second", 0o640)
    assert os.listdir(tmp_path) == ["out"]
