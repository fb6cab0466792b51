"""What every test shares: a cache of its own, and no setting of the user's."""

import os
from collections import Counter
from pathlib import Path

import pytest

from tests import real
from tests.command import Command
from tests.prices import prices as prices
from tests.screens import show as show
from tokcli.engine.loading.openai import tiktoken_path
from tokcli.engine.util.filenames import RANK_FILES


def pytest_terminal_summary(terminalreporter):
    """Says what was skipped, with one line for each reason. Each reason names its cure."""
    skipped = terminalreporter.stats.get("skipped", [])
    reasons = Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped)
    if reasons:
        terminalreporter.section("skipped", yellow=True)
    for reason, count in reasons.most_common():
        tests = "1 test was" if count == 1 else f"{count} tests were"
        terminalreporter.line(f"{tests} skipped: {reason}")


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """OpenAI's names resolve from a tiktoken cache made of the test data, never the network."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOKCLI_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path_factory.mktemp("tiktoken")))
        patch.setenv("TOKCLI_ENCODINGS_URL", tmp_path_factory.mktemp("no-encodings").as_uri())
        patch.setenv("TOKCLI_HUB_TIMEOUT", "120")  # a busy machine or a cold mirror is no failure
        for name in ("TOKCLI_TOKENIZER", "TOKCLI_DEBUG"):
            patch.delenv(name, raising=False)
        # The commands that tests start may have another home, and another working folder.
        if os.environ.get("TOKCLI_TEST_DATA"):
            patch.setenv("TOKCLI_TEST_DATA", str(real.DATA))
        for name in RANK_FILES:
            if (path := real.DATA / "openai" / f"{name}.tiktoken").exists():
                Path(tiktoken_path(name)).symlink_to(path)
        yield


@pytest.fixture(scope="session")
def openai_names():
    """For a test that names one of OpenAI's encodings. It skips without the test data."""
    real.data("openai")


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache that this test alone uses."""
    monkeypatch.setenv("TOKCLI_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in `tmp_path`: `cli("encode", input="text").out`."""
    return Command(tmp_path)
