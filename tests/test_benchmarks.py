"""The benchmark's method, and some suites on a small text. No peer runs, and no time is judged."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.agreement import IdCheck
from benchmarks.chart import draw
from benchmarks.contest import Contender, Contest, Sample, hold
from benchmarks.results import describe_contest
from benchmarks.suites import calls, formats
from benchmarks.worker.digests import digest_ids, digest_rows
from tests import real


def contest(answers, order):
    """Each library takes the seconds and gives the IDs in `answers`, and signs `order`."""

    def contender(name, seconds, ids):
        def run():
            order.append(name)
            return Sample(seconds, 0, digest_ids([ids]))

        return Contender(name, run, name)

    contenders = [contender(name, *answer) for name, answer in answers.items()]
    return Contest("", {"corpus": "en", "threads": 1}, contenders, IdCheck(unigram=False))


def outcome(answers):
    held = contest(answers, [])
    return describe_contest(held, hold(held, 3, lambda _: None))


def test_contenders_take_turns():
    order = []
    hold(contest({"tokcli": (1, [7]), "toktok": (1, [7])}, order), 3, lambda _: None)
    assert order == ["tokcli", "toktok", "toktok", "tokcli", "tokcli", "toktok"]


def test_the_ratio_is_to_the_fastest_peer_with_the_right_ids():
    result = outcome(
        {"tokcli": (2, [7]), "toktok": (1, [8]), "tiktoken": (9, [7]), "gigatoken": (3, [7])}
    )
    ours, wrong, *_ = result["rows"]
    assert (result["fastest_peer"], ours["speed_vs_fastest_peer"]) == ("gigatoken", 1.5)
    assert "differs" in wrong["failure"]


def test_rows_that_part_elsewhere_differ():
    assert digest_rows([[1, 2], [3]])["sha256"] != digest_rows([[1], [2, 3]])["sha256"]


def test_the_chart_has_a_row_for_each_case():
    result = outcome({"tokcli": (2, [7]), "toktok": (3, [7])}) | {"suite": "calls"}
    picture = ElementTree.fromstring("".join(draw([result | {"case": case} for case in "ab"])))
    words = list(picture.itertext())
    assert words[-4:] == ["calls, a", "toktok", "calls, b", "toktok"]


@pytest.mark.usefixtures("openai_names")
def test_each_case_of_calls_and_formats_runs(tmp_path):
    report = tmp_path / "report.json"
    flags = ["--peer", "none", "--runs", "1", "--threads", "1", "--mb", "0.1", "--json", report]
    command = ["-m", "benchmarks", "calls", "formats", "--corpus", real.ntrex()["rus"], *flags]
    environment = os.environ | {"TOKCLI_BENCH_CACHE": str(tmp_path)}
    subprocess.run(
        [sys.executable, *command], cwd=Path(__file__).parents[1], env=environment, check=True
    )
    results = json.loads(report.read_text())["results"]
    assert [result["case"] for result in results] == [*calls.CASES, *formats.CASES]
