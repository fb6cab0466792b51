"""The first release, built from its commit and run beside today's code: `make test-released`."""

import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

import pytest

from tests import real
from tests.command import Command
from tests.models import make_model
from tests.promises.files import FILES

COMMIT = "d9733f9"  # release 0.1.0
ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "sample_corpora"


@pytest.fixture(scope="session")
def release():
    """The folder of the commands of an environment in which the release is installed."""
    environment = real.CACHE / f"release-{COMMIT}"
    commands = environment / "bin"
    if not (commands / "tokcli").exists():
        venv.create(environment, with_pip=True)
        with tempfile.TemporaryDirectory() as source:
            archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
            install = [
                commands / "python",
                "-m",
                "pip",
                "install",
                "-q",
                f"{source}[embed,parquet]",
            ]
            subprocess.run(install, check=True)
    return commands


@pytest.fixture
def old(release, tmp_path):
    """The release's command, in a folder with the stored files, the samples and a model."""
    return Command(_furnished(tmp_path / "old"), str(release / "tokcli"))


@pytest.fixture
def new(tmp_path):
    """Today's command, in a folder of its own with the same files."""
    return Command(_furnished(tmp_path / "new"))


def _furnished(folder):
    shutil.copytree(FILES, folder)
    shutil.copytree(SAMPLES, folder / "samples")
    make_model(folder / "weights", 420)
    return folder
