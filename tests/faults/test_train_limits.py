"""Long lists of special and required tokens take time in proportion to their length."""

import pytest

from tests.caps import capped
from tests.training import PROSE


@pytest.mark.parametrize(
    "flags",
    ["--algo word --reserve 30000", "--algo unigram --digits 3 --reserve 30000"],
)
def test_many_spare_tokens(cli, tmp_path, flags):
    words = (
        f"{number:x}".translate(str.maketrans("0123456789", "ghijklmnop"))
        for number in range(30_000)
    )
    (tmp_path / "a.txt").write_text(" ".join(words))
    result = cli(
        "train", "a.txt", "--vocab", 35_000, "--json", *flags.split(), **capped(seconds=12)
    )
    assert result.json["vocab_size"] == 35_000


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--reserve", 10**15], "100,000"), (["--require", "ab" * 10_000], "at most 512 bytes")],
    ids=["reserve", "require"],
)
def test_too_much_is_refused_quickly(cli, flags, cause):
    assert cause in cli("train", PROSE, *flags, **capped(seconds=3)).error()
