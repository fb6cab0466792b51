"""`trim` reads its corpus twice."""

import os
import tempfile
from pathlib import Path

import pytest

import tokcli
from tests.oracles.texts import ROOT
from tokcli.tools.trim import corpus

PROSE = ROOT / "sample_corpora" / "prose.txt"


@pytest.fixture
def tokenizer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(corpus, "_MAX_BYTES_IN_MEMORY", 1)
    return tokcli.train([PROSE], 300)


def test_only_what_is_no_file_needs_a_copy(tokenizer, monkeypatch):
    text = PROSE.read_text()
    copied = tokcli.trim(tokenizer, "a.json", texts=iter([text]))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "w+b"))  # noqa: SIM115
    assert tokcli.trim(tokenizer, "b.json", corpus=PROSE).costs == copied.costs
    with pytest.raises(tokcli.TokcliError, match=r"No space left(?s:.*)TMPDIR"):
        tokcli.trim(tokenizer, "c.json", texts=["short"])
    assert not Path("c.json").exists()


def test_the_copy_has_a_limit(tokenizer, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_SPOOL_BYTES", 1000)
    with pytest.raises(tokcli.TokcliError, match="Give it as files"):
        tokcli.trim(tokenizer, "a.json", texts=["word " * 300])


def test_a_file_that_changes_between_the_readings_is_refused(tokenizer):
    class Changing(tokcli.Observer):
        def end(self):
            os.utime("corpus.txt", (0, 0))

    Path("corpus.txt").write_text("some words")
    with pytest.raises(tokcli.TokcliError, match="changed while"):
        tokcli.trim(tokenizer, "a.json", corpus="corpus.txt", observer=Changing())
