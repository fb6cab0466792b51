"""Libraries that use tiktoken give the same results after `install`, and really run on ours."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests import real

USERS = ["langchain", "langchain_tokens", "llama_index", "llama_index_tokens", "chonkie"]
USERS += ["chonkie_recursive", "mistral"]


@pytest.fixture(scope="module")
def results(tmp_path_factory, openai_names):
    """What tiktoken_users.py gives with each library. The session's cache has the rank files."""
    path = tmp_path_factory.mktemp("texts") / "text.txt"
    news = [real.ntrex()[code].read_text(encoding="utf-8")[:6000] for code in ("eng", "cmn", "hin")]
    path.write_text("\n\n".join(news), encoding="utf-8")
    script = Path(__file__).with_name("tiktoken_users.py")
    return {
        library: json.loads(subprocess.check_output([sys.executable, "-P", script, library, path]))
        for library in ("stock", "ours")
    }


@pytest.mark.parametrize("user", USERS)
def test_the_same_results(results, user):
    stock, ours = results["stock"][user], results["ours"][user]
    assert len(ours["result"]) > 20
    assert ours["result"] == stock["result"]
    assert stock["calls"] == 0 < ours["calls"]
