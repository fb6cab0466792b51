"""Any pattern is refused, or splits as its own library does, whole or in parts."""

import random

from tokenizers import Regex, pre_tokenizers

from tests.mutations import damaged_bytes
from tests.oracles.pipelines import REGEXES
from tokcli import TokcliError
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.spec import Pattern, Split
from tokcli.engine.spec.patterns import PATTERNS

SEEDS = [
    *REGEXES,
    *PATTERNS.values(),
    r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{P}]?[\w&&[^\d]]+|[[:punct:]]{2,}?",
    r"(?i)\b(the|ab)\b|(?<!\d)\d++(?=\.)|(a)\2|\x41\Z|(?m:^.$)",
]
TEXTS = [
    "The ab's  AB aaa b\n\n 1234.5 --x_y/(z) p{L} |?*+ \t\r\n",
    "é e\u0301 世界の ½ \xa0🦜!! I'LL \0\x7f\\ [a]~^$\nA\n",
]


def check(pattern):
    ours = build_pipeline(pre_tokenizers=[Split(Pattern(pattern, "tokenizers"))])

    def pieces(data):
        return [piece for piece, *_ in ours.pre_tokenize(data, False)]

    try:
        stock = pre_tokenizers.Split(Regex(pattern), "isolated")
    except Exception:
        stock = None
    for text in TEXTS:
        data = text.encode()
        if stock:
            assert pieces(data) == [p.encode() for p, _ in stock.pre_tokenize_str(text)], pattern
        cut = ours.last_cut(data[: random.Random(pattern).randrange(len(data))], False)
        assert pieces(data[:cut]) + pieces(data[cut:]) == pieces(data), pattern


def patterns():
    for seed in SEEDS:
        for damaged in damaged_bytes(seed.encode(), 3 + len(seed) // 10):
            yield damaged.decode(errors="ignore")


def test_a_damaged_pattern():
    outcomes = set()
    for pattern in patterns():
        try:
            outcomes.add(check(pattern))
        except TokcliError as error:
            assert str(error).isprintable()
            outcomes.add("refused")
    assert outcomes == {None, "refused"}
