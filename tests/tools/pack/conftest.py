import pytest

from tests import data_sets, real
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.observer import Observer
from tokcli.tools.pack.job import Job
from tokcli.tools.pack.options import choose_options
from tokcli.tools.pack.packer import Packer


class Packing(Observer):
    """Packs in this process, in the current folder, and keeps what is said."""

    def __init__(self):
        self.said = []
        self.notice = self.warning = self.said.append

    def __call__(
        self,
        path,
        folder="out",
        *,
        tokenizer="r50k_base",
        reading=None,
        part=None,
        force=False,
        threads=1,
        **flags,
    ):
        loaded, inputs = (
            real.tokenizer(tokenizer),
            InputOptions([path], **reading or {}).as_data_set(),
        )
        options = choose_options(loaded, inputs, **flags)
        packer = Packer(loaded, inputs, options, f"{folder}/x", threads)
        return Job(packer, force=force, observer=self).run(part)


@pytest.fixture
def pack(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Packing()


@pytest.fixture
def documents(tmp_path):
    """Those of the folder `data`."""
    return data_sets.mixed_folder(tmp_path / "data")
