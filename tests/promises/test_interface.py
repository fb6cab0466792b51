"""All that scripts rely on may grow, and nothing of it may change or go."""

import re
from pathlib import Path

import pytest

import tokcli
from tests.promises import interface
from tokcli.cli.app import COMMANDS


@pytest.mark.parametrize("topic", interface.TOPICS)
def test_every_promise_holds(topic, tmp_path):
    promised = {fact for fact in interface.promised() if fact.startswith(f"{topic}: ")}
    assert promised
    broken = sorted(promised - interface.facts(topic, tmp_path))
    assert not broken, "Users rely on these, which no longer hold:\n" + "\n".join(broken)


def test_every_command_with_a_report_is_covered():
    covered = {command.split()[0] for command in interface.REPORTS.values()}
    assert covered == set(COMMANDS) - {"decode", "play"}


def test_every_variable_of_ours_is_covered():
    source = "".join(path.read_text() for path in Path(tokcli.__file__).parent.rglob("*.py"))
    recorded = re.findall(r"environment: (TOKCLI_\w+)", "\n".join(interface.promised()))
    assert set(re.findall(r'"(TOKCLI_[A-Z_]+)"', source)) == set(recorded)


@pytest.mark.parametrize(
    ("later", "holds"),
    [
        ({"files": [{"path": "a", "tokens": 2.5, "new": 1}], "newer": None}, True),
        ({"files": [{"path": "a"}]}, False),
        ({"files": [{"path": "a", "tokens": "1"}]}, False),
        ({"files": [{"path": "a", "tokens": None}]}, False),
        ({"files": {"path": "a", "tokens": 1}}, False),
    ],
)
def test_a_report_may_only_gain_keys(later, holds):
    earlier = {"files": [{"path": "a", "tokens": 1}]}
    assert (set(interface.shape(earlier)) <= set(interface.shape(later))) == holds
