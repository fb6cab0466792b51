"""The native pipeline against the patterns that it stands for."""

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, normalizers, pre_tokenizers

from tokcli import TokcliError
from tokcli.engine import spec as steps
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.spec.patterns import PATTERNS

ASCII = [*"abZsST1 \n\r\t\x0b\x1c/.(\0'", "re", "lL", "ve", "23", "  ", " ", "'", "word", "\n  "]
OTHERS = [*"éſǅʰ中ก٣½\xa0\u2028\x85\u0301\u093e，🦜"]
TEXTS = st.one_of(
    st.lists(st.sampled_from(parts), min_size=size, max_size=150).map("".join)
    for parts, size in [(ASCII, 60), (ASCII * 5 + OTHERS, 60), (ASCII + OTHERS * 2, 0)]
)
EVERY_CHARACTER = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
ASSIGNED = [
    one for one in EVERY_CHARACTER if one < "\U00020100" or "\U000e0000" <= one < "\U000e0200"
]


def split(text, dialect="tokenizers"):
    return build_pipeline(pre_tokenizers=[steps.Split(steps.Pattern(text, dialect))])


def pretokens(pipeline, text):
    return [pretoken.decode() for pretoken, *_ in pipeline.pre_tokenize(text.encode(), False)]


@pytest.mark.parametrize("name", PATTERNS)
@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXTS)
def test_scanner_follows_its_pattern(name, text):
    assert pretokens(split(PATTERNS[name]), text) == regex.findall(PATTERNS[name], text)


@pytest.mark.parametrize("name", ["gpt2", "o200k"])
def test_scanner_classes_characters_as_the_stock_library_does(name):
    text = "".join(f"a{one}A{one}1" for one in ASSIGNED)
    stock = pre_tokenizers.Split(Regex(PATTERNS[name]), "isolated").pre_tokenize_str(text)
    assert pretokens(split(PATTERNS[name]), text) == [pretoken for pretoken, _ in stock]


@pytest.mark.parametrize(
    ("ours", "stock"),
    [
        (steps.BertSplit(), pre_tokenizers.BertPreTokenizer()),
        (steps.Whitespace(), pre_tokenizers.Whitespace()),
        (steps.Digits(), pre_tokenizers.Digits()),
        (steps.UnicodeScripts(), pre_tokenizers.UnicodeScripts()),
    ],
    ids=lambda step: type(step).__name__,
)
def test_pre_tokenizer_classes_characters_as_the_stock_library_does(ours, stock):
    text = "".join(f"{one}." if code % 2 else f"{one}{one}a" for code, one in enumerate(ASSIGNED))
    text += "".join(ASSIGNED)
    expected = [pretoken for pretoken, _ in stock.pre_tokenize_str(text)]
    assert set(pretokens(build_pipeline(pre_tokenizers=[ours]), text)) ^ set(expected) == set()


@pytest.mark.parametrize(
    ("ours", "stock"),
    [
        (steps.UnicodeForm("nfkc"), normalizers.NFKC()),
        (steps.UnicodeForm("nfd"), normalizers.NFD()),
        (steps.Lowercase(), normalizers.Lowercase()),
        (steps.StripAccents(), normalizers.StripAccents()),
        (steps.Nmt(), normalizers.Nmt()),
        (steps.BertNormalizer(), normalizers.BertNormalizer()),
    ],
    ids=lambda step: type(step).__name__,
)
def test_normalizer_maps_characters_as_the_stock_library_does(ours, stock):
    text = "".join(ASSIGNED) + "|".join(ASSIGNED)
    normalized = build_pipeline(normalizers=[ours]).normalize(text.encode()).decode()
    assert set(normalized.split("|")[2:]) ^ set(stock.normalize_str(text).split("|")[2:]) == set()
    assert normalized == stock.normalize_str(text)


@pytest.mark.parametrize("pattern", [PATTERNS["o200k"], r"\p{L}+|[^\p{L}\s]+|\s+"])
def test_an_invalid_byte_splits_like_punctuation(pattern):
    found = split(pattern).pre_tokenize(b"ab\xff\xe4\xb8!\x80 cd", False)
    assert [pretoken for pretoken, *_ in found][:2] == [b"ab", b"\xff\xe4\xb8!\x80"]


def test_a_pattern_means_what_its_dialect_says():
    assert pretokens(split(r"\p{N}{1,3}+", "tiktoken"), "2000") == ["200", "0"]
    assert pretokens(split(r"\p{N}{1,3}+", "tokenizers"), "2000") == ["2000"]


def test_a_bad_pattern_is_refused_before_any_text():
    with pytest.raises(TokcliError, match=r"\(a is not valid"):
        split("(a")


def test_a_search_may_pass_any_amount_of_text():
    found = pretokens(split(r"(?<=a)b"), "x" * 11_000_000 + "ab")
    assert [len(pretoken) for pretoken in found] == [11_000_001, 1]


SYNTAX = r"""
    \Z a\Z \z \A. \p{Word} \P{Word} [\p{Word}] \p{^Word} \p{Graph} \p{Print} \p{XDigit} \p{^L}
    [+--] [a-z--]+ [a~~b] [a&&b] [a-z&&[^b]] (?i)\p{Lu} (?i)\P{Lu} (?i)[\p{Lu}] (?#[)\w [(?m)]
    a{,2} a{2}? a{1,2}+ a(?i)b|c \W++(?!^) (?<!^)(?=A)
    (a*)* (a|b?c)+ (?<n>a)\k<n> \x41 \x{e9} \u00e9 \\pL -- ~
    a(?i)b|\s+(?!\S)|\s+ (?x)a#|\s+(?!\S)|\s+ (?i)ab|\s+(?!\S)|\s+
"""


@pytest.mark.parametrize("pattern", SYNTAX.split())
def test_syntax_means_what_it_means_in_the_stock_library(pattern):
    for text in ("aaa  Ab aB c \\pL m é ²½_-+,.~ --\u200d\u180e\t世 1f", "a\n\n", "a\n"):
        stock = pre_tokenizers.Split(Regex(pattern), "isolated").pre_tokenize_str(text)
        assert pretokens(split(pattern), text) == [pretoken for pretoken, _ in stock]


@pytest.mark.parametrize(
    "pattern", [r"\pL", r"[\PN]", r"\xC3\xA9", r"\U000000e9", "[a--b]", "(?s).", "(?P<n>a)"]
)
def test_syntax_that_the_stock_library_reads_its_own_way_is_refused(pattern):
    with pytest.raises(TokcliError, match="`tokenizers` refuses or reads unlike"):
        split(pattern)


@pytest.mark.parametrize(
    "pattern", [r"\G", r"a\K", r"(?<!a*+)b", r"(?<=\b\s*)b", r"(?:ab|a*?)*+", r"(?:a|(b\1)){2}"]
)
def test_what_engines_match_differently_is_refused(pattern):
    with pytest.raises(TokcliError, match="Write it another way"):
        split(pattern)


def test_a_general_pattern_takes_a_long_run_of_spaces():
    found = pretokens(split(r" ?\p{L}+|\s+(?!\S)|\s+"), " " * 2_000_000 + "x")
    assert [len(pretoken) for pretoken in found] == [1_999_999, 2]


@pytest.mark.parametrize(
    ("pattern", "text", "cut"),
    [
        (PATTERNS["gpt2"], "a\n\nb", 1),
        (PATTERNS["o200k"], "世界，你好", 6),
        (PATTERNS["o200k"], "aaaa", 0),
        (r"[a-z]+", "ab-cd", 3),
        (r"(?<=x)a|.", "xa b", 0),
        (r"<[^>]*>", "<a b c", 0),
    ],
)
def test_last_cut(pattern, text, cut):
    assert split(pattern).last_cut(text.encode(), False) == cut


POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"


@pytest.mark.parametrize(
    "pattern",
    [f"[[:{name}:]]" for name in POSIX.split()]
    + [
        r"[[:^alpha:]]",
        r"\w",
        r"\W",
        r"[\w]",
        r"[^\W]",
        r"[]\w]",
        r"\d",
        r"\h",
        r"\\w",
        r"(?m).",
        r".\b",
        r".\B",
    ],
)
def test_a_class_holds_what_it_holds_in_the_stock_library(pattern):
    text = "".join(ASSIGNED[:0x3400] + ASSIGNED[-600:])
    step = steps.Replace(steps.Pattern(pattern, "tokenizers"), "")
    ours = build_pipeline(normalizers=[step]).normalize(text.encode()).decode()
    stock = normalizers.Replace(Regex(pattern), "").normalize_str(text)
    assert sorted(set(ours) ^ set(stock)) == []


def test_a_token_that_strips_its_own_kind_keeps_its_spans_apart():
    pipeline = build_pipeline([steps.AddedToken(7, "\n", special=False, rstrip=True)])
    found = [
        pretoken[1:] for pretoken in pipeline.pre_tokenize(b"a" + b"\n" * 500_000 + b"b", False)
    ]
    assert found[:3] == [(None, 0, 1), (7, 1, 500_001), (7, 500_001, 500_001)]
    assert len(found) == 500_002
