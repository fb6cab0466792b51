"""The viewing commands refuse input past a limit quickly, and are quick on odd input."""

from unittest.mock import Mock

import pytest

import tokcli
from tests.caps import MB, capped
from tests.models import make_model
from tests.oracles.texts import ROOT
from tokcli.cli.pages import note_long_drawing

SIZE = 260


@pytest.fixture(autouse=True)
def model(tmp_path):
    make_model(tmp_path / "model", SIZE)
    tokcli.train([ROOT / "sample_corpora" / "toy.txt"], SIZE).save(
        tmp_path / "model/tokenizer.json"
    )


@pytest.mark.parametrize(
    ("command", "data", "message"),
    [
        ("inspect big --all", b"a b " * MB, "At most 2,000,000 tokens"),
        ("compare big --all", b"a b " * MB, "at most 500,000 tokens"),
        ("extend --add-file big -o x.json", b"a\n" * 100_001, "the limit is 100,000"),
        ("extend --add-file big -o x.json", b"a" * 1001, "over 1,000 bytes"),
        ("extend --add-file /dev/zero -o x.json", b"", "limit of 16,000,000 bytes"),
        ("embed /dev/zero", b"", "limit of 4,000,000 bytes"),
        ("embed big --json", b"a b " * 100_000, "262,144 fit in JSON"),
        ("embed big --neighbors 1", b"a b " * 1000, "1,024 are compared"),
        ("embed --text a --weights big.json", b"", "over 64 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(cli, tmp_path, command, data, message):
    (tmp_path / "big").write_bytes(data)
    with (tmp_path / "big.json").open("wb") as sparse:
        sparse.truncate(2000 * MB)
    result = cli(*command.split(), "-t", "model", **capped(), env={"OPENBLAS_NUM_THREADS": "1"})
    assert message in result.error()


def test_a_token_or_a_gap_that_covers_megabytes_is_shown_in_short(cli, tmp_path):
    tokcli.train([ROOT / "sample_corpora" / "toy.txt"], 60, algo="wordpiece").save(
        tmp_path / "w.json"
    )
    (tmp_path / "big").write_text("a" * 2 * MB + "\t" * 2 * MB + "b")
    screen = cli("inspect", "-t", "w.json", "big", "--html", "page.html", **capped()).out
    assert "a…a" in screen and "→…→" in screen
    assert len(screen) < 10_000 and (tmp_path / "page.html").stat().st_size < 50_000


@pytest.mark.parametrize(("tokens", "is_noted"), [(100_000, False), (100_001, True)])
def test_a_long_drawing_gets_a_notice(tokens, is_noted):
    for format, page, draws in [("table", None, True), ("json", "p", True), ("json", None, False)]:
        output = Mock(format=format)
        note_long_drawing(tokens, page, output)
        assert output.observer.notice.called == (is_noted and draws)
