import re
import sys
import tracemalloc
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import tokcli
from benchmarks.worker.structure import score
from tests import real
from tests.tools.chunk.samples import SYNTAXES, options, sample
from tokcli import TokcliError
from tokcli.tools.chunk import code, syntax, syntax_tree
from tokcli.tools.chunk.code import parse_any_language
from tokcli.tools.chunk.markdown import Markdown
from tokcli.tools.chunk.markdown_blocks import Blocks, parse_blocks

LANGUAGES = [name for name in SYNTAXES if name != "markdown"]
BITS = [
    *("\n", "\n\n", "\r\n", "\r", "\f", "\u2028", "\ufeff", "\0", "\t", "    ", "世界", "🦜"),
    *("# H\n", "```\n", "> ", "- ", "1. ", "===\n", "---\n", "a|b\n", "-|-\n", "[a]: b\n", "<p>"),
    *("Some words. ", "def f():\n", "{", "}", "<|endoftext|>"),
]
seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


class Heard(tokcli.Observer):
    def __init__(self):
        self.notices = []

    def notice(self, message):
        self.notices.append(str(message))


def cut(source, limit, name="markdown", **keywords):
    keywords = options(name) | keywords
    return list(tokcli.chunk(source, real.tokenizer("gpt2"), max=limit, **keywords))


def texts(*arguments, **keywords):
    return [one.text for one in cut(*arguments, **keywords)]


def count(text):
    return real.tokenizer("gpt2").count(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("name", SYNTAXES)
def test_what_fits_is_whole_by_an_independent_parse(name, newline):
    text, heard = sample(name).replace("\n", newline), Heard()
    for limit in range(45, 150, 7):
        chunks = cut(text, limit, name, observer=heard)
        found = score(text, name, [(one.start, one.end) for one in chunks], count, limit)
        assert found["whole"] == found["fit"] >= 3
        assert found["joined"] == found["headings"] or limit < 60
        assert "".join(one.text for one in chunks) == text
    assert heard.notices == []


def test_the_checker_sees_the_faults_of_plain_text():
    text = sample("markdown")
    chunks = cut(text, 24, syntax="text")
    found = score(text, "markdown", [(one.start, one.end) for one in chunks], count, 24)
    assert found["whole"] < found["fit"] and found["joined"] < found["headings"]


@pytest.mark.parametrize("family", ["gpt2", "bert", "xlm-roberta"])
def test_chunks_keep_their_promises(family):
    tokenizer = real.tokenizer(family)

    @seeded
    @given(
        st.sampled_from(["markdown"] * 4 + LANGUAGES),
        st.lists(st.tuples(st.integers(0, 400), st.sampled_from(BITS)), max_size=12),
        st.integers(10, 70),
        st.sampled_from([{}, {}, {"overlap": 6}, {"head": True}, {"tail": True}]),
        st.booleans(),
        st.sampled_from(["chars", "bytes"]),
    )
    def check(name, insertions, limit, mode, special, unit):
        text = sample(name, 1)
        for at, bit in insertions:
            text = text[:at] + bit + text[at:]
        specials = {"add_special": special, "allow_special": special}
        keywords = options(name) | specials | mode
        chunks = list(tokcli.chunk(text, tokenizer, max=limit, offsets=unit, **keywords))
        whole = text.encode() if unit == "bytes" else text
        for one in chunks:
            assert one.tokens == tokenizer.count(one.text, **specials) <= limit
            assert whole[one.start : one.end] in (one.text, one.text.encode())
            start = len(whole[: one.start].decode()) if unit == "bytes" else one.start
            ends = [found.end() for found in re.finditer(r"\r\n?|\n", text)]
            assert one.start_line == 1 + sum(end <= start for end in ends)
        assert chunks[0].start == 0 or "tail" in mode
        assert chunks[-1].end == len(whole) or "head" in mode
        for before, after in pairwise(chunks):
            assert before.start < after.start <= before.end < after.end
            shared = whole[after.start : before.end]
            assert tokenizer.count(shared, allow_special=special) <= mode.get("overlap", 0)

    check()


@seeded
@given(
    st.lists(st.sampled_from([bit for bit in BITS if bit[0] not in "\r\0"]), max_size=40),
    st.integers(0, 1),
)
def test_the_blocks_are_those_of_a_full_parse(bits, copies):
    text = "".join(bits) + "\n" + sample("markdown", copies)
    parser = MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": 100})
    inner = ("inline", "thead_open", "tbody_open", "tr_open", "th_open", "td_open")
    tokens = parser.enable("table").parse(text)
    expected = [one for one in tokens if one.nesting >= 0 and one.type not in inner]
    parse_blocks(text, blocks := Blocks())
    rows = zip(blocks.types, blocks.levels, blocks.first_lines, blocks.end_lines, strict=True)
    assert list(rows) == [(one.type, one.level, *one.map) for one in expected]
    titles = [after.content for one, after in pairwise(tokens) if one.type == "heading_open"]
    assert [one.title for one in blocks.headings] == titles


def test_short_blocks_take_little_memory():
    text = "# Title\n\nSome words here.\n\n- a\n- b\n\n" * 500
    Markdown("a")  # builds the parser
    tracemalloc.start()
    Markdown(text)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40 * len(text)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_headings_and_lines(newline):
    words = "Six words are in this\f one\u2028.\n\n"
    text = f"\ufeff---\n# comment\ntitle: T\n---\n# A #\n\n## B\n{words}C\n--\n{words}# D\n{words}"
    chunks = cut(text.replace("\n", newline), 27)
    assert [(one.start_line, one.headings) for one in chunks] == [
        (1, ()),
        (5, ("A",)),
        (10, ("A", "C")),
        (14, ("D",)),
    ]


def test_a_fence_counts_more_than_its_heading_and_a_list_less():
    fence, items = "```\none two three\nfour five six\n```\n", "- one two\n- three four\n- five\n"
    first, second = cut("# Title\n" + fence, count(fence))
    assert (first.text, second.text, second.headings) == ("# Title\n", fence, ("Title",))
    assert texts("# Title\n" + items, count(items))[0].startswith("# Title\n- one two\n")
    assert texts("Words first.\n\n" + items, count(items)) == ["Words first.\n\n", items]


def test_a_section_that_fits_is_whole():
    second = "## B\n\nOne two three.\n\nFour five six.\n\n"
    assert second in texts("## A\n\nShort.\n\n" + second * 3, count(second) + 2)


@pytest.mark.parametrize(
    "text",
    [
        "| a | b |\n|---|---|\n" + "| one. Two | three |\n" * 30,
        "```\n" + "one. Two three\n" * 30 + "```\n",
        "- one. Two three\n" * 30,
    ],
)
def test_a_long_block_is_cut_between_its_lines(text):
    chunks = texts(text, 40)
    assert len(chunks) > 3 and all(one.endswith("\n") for one in chunks)


def test_a_long_paragraph_is_cut_between_sentences():
    assert all(one.endswith(". ") for one in texts("One two\nthree four five. " * 30, 40))


@pytest.mark.parametrize("name", LANGUAGES)
def test_code_is_cut_at_line_starts_and_above_its_comments(name):
    text = sample(name)
    start = text.rfind("\n", 0, text.index("Counts")) + 1
    end = text.rfind("\n", 0, text.index("label0")) + 1
    for limit in range(count(text[start:end]), 160, 9):
        chunks = texts(text, limit, name)
        assert sum(one.count("Counts") * ("weigh" in one) for one in chunks) >= 3
        assert all(one.count("Counts") == one.count("weigh") for one in chunks)
        assert all(one.endswith("\n") for one in chunks)
    expected = ("weigh1",) if name in ("go", "c") else ("Shelf1", "weigh1")
    assert expected in [one.headings for one in cut(text, count(text[start:end]), name)]


def test_a_function_with_no_room_for_its_indentation_is_still_whole():
    function = "def f(a):\n        return a + 1"
    text = f"class A:\n    x = 1\n    {function}\n    y = 2\n"
    assert function in texts(text, count(function), "python")


def test_a_function_is_named_by_what_it_is_assigned_to():
    text = "const outer = () => {\n" + "  step(1);\n" * 30 + "};\n"
    assert {one.headings for one in cut(text, 30, "javascript")} == {("outer",)}


def test_minified_code_keeps_its_functions():
    functions = [f"function f{n}(a){{return a+{n}}}" for n in range(300)]
    chunks = texts("".join(functions), 50, "javascript")
    assert all(one.startswith("function") and one.endswith("}") for one in chunks)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("javascript", "a=function(){" * 3000 + "}" * 3000),
        ("python", "x = 1" + "+1" * 5000),
        ("markdown", ">" * 5000 + " a"),
        ("markdown", "- " * 3000 + "a"),
    ],
    ids=["functions", "sum", "quotes", "lists"],
)
def test_deep_nesting(name, text):
    chunks = cut(text, 200, name)
    assert "".join(one.text for one in chunks) == text
    assert max(len(one.headings) for one in chunks) <= 16


def test_an_overlap_starts_a_line_and_gives_way_to_a_function():
    text = sample("go")
    chunks = cut(text, 70, "go", overlap=20)
    assert all(text[one.start - 1] == "\n" for one in chunks[1:])
    assert any(after.start < before.end for before, after in pairwise(chunks))
    for function in re.findall(r"^func.*?^}", text, re.M | re.S):
        assert any(function in one.text for one in chunks)


def test_head_and_tail_take_whole_functions():
    first, last = "def a():\n    return 1\n\n", "def b():\n    x = 2\n    return x\n"
    assert texts(first + last, count(last) + 7, "python", head=True) == [first]
    [tail] = cut(first + last, count(last) + 7, "python", tail=True)
    assert (tail.text.lstrip(), tail.headings) == (last, ("b",))


@pytest.mark.parametrize("keywords", [{"syntax": "auto"}, {}, options("python")])
def test_no_chunk_is_whitespace_alone(keywords):
    assert texts("One two three.\n", 4, **keywords) == ["One two ", "three.\n"]
    assert texts("One two three.\n", 4, syntax="text") == ["One two three.", "\n"]


@pytest.mark.parametrize(
    ("name", "text", "notice"),
    [
        ("python", "def broken(:\n  ((( words. More\n" * 9, "does not parse as python at its line"),
        ("c", "These are words; ) they are } not C. " * 20, "does not parse as c"),
        ("markdown", "> ```\nb\n" * 300, "would take too long"),
        ("python", "".join(" " * n + "if x:\n" for n in range(600)) + '  "a"', "too many levels"),
        ("python", "def f():\n    x = 1\n" + "    # One.\n" * 2000, "would take too long"),
        ("java", "/* One.\n" * 2000, "would take too long"),
        ("javascript", "(" * 21_000, "would take too long"),
    ],
    ids=["python", "c", "markdown", "indentation", "comments", "open comments", "brackets"],
)
def test_what_does_not_parse_is_text(name, text, notice, monkeypatch):
    monkeypatch.setattr(syntax_tree, "_SPARE_BYTES", 1_000_000)
    heard = Heard()
    chunks = cut(text, 50, name, observer=heard)
    assert [one.text for one in chunks] == texts(text, 50, syntax="auto")  # a string has no name
    assert {one.headings for one in chunks} == {()}
    [told] = heard.notices
    assert notice in told and "chunked as text" in told


@pytest.mark.parametrize(
    ("name", "error", "notices"), [("rust", "fn ) {\n", 1), ("c", "API int WEAK x y;\n", 0)]
)
def test_one_error_costs_no_other_function(name, error, notices):
    text, heard = sample(name) + error, Heard()
    assert not code.Code(text, name).is_sound
    assert any("weigh2" in one.headings for one in cut(text, 40, name, observer=heard))
    assert len(heard.notices) == notices


def test_a_header_of_declarations_is_valid_c():
    guard = "#ifdef __cplusplus\n{}\n#endif\n"
    text = guard.format('extern "C" {') + "API(int) weigh(int);\n" * 9 + guard.format("}")
    heard = Heard()
    assert not code.Code(text, "c").is_sound
    assert len(cut(text, 40, "c", observer=heard)) > 1 and heard.notices == []


def test_notices_are_summed_up():
    heard = Heard()
    cut(["def (:"] * 9, 50, "python", observer=heard)
    assert len(heard.notices) == 6 and "4 more" in heard.notices[-1]


def test_a_long_document_streams_as_text(monkeypatch):
    monkeypatch.setattr(syntax, "MAX_PARSED_BYTES", 1_000_000)
    read, heard = [], Heard()
    original = syntax._read

    def counted(fragments):
        held, is_whole = original(fragments)
        read.append(sum(map(len, held)))
        return held, is_whole

    monkeypatch.setattr(syntax, "_read", counted)
    text = "# A\n\nSome words.\n" * 200_000
    [tail] = cut(text, 9, tail=True, observer=heard)
    assert read[0] < len(text) and tail.headings == () and tail.start_line > 599_990
    assert heard.notices == ["<text> is over 1 MB, so it is chunked as text."]


@pytest.mark.parametrize("name", LANGUAGES)
def test_a_language_is_guessed(name):
    heard = Heard()
    assert cut(sample(name), 60, name, language=None, observer=heard) == cut(sample(name), 60, name)
    assert f"taken for {name}" in heard.notices[0]


def test_auto_goes_by_the_name(tmp_path):
    files = {"a.MD": "# T\nx", "b.tsx": "const f = (a: A) => <b>{a}</b>", "c.txt": "# T\nx"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    chunks = cut(tmp_path, 50, syntax="auto")
    assert {Path(one.input).name: one.to_dict()["headings"] for one in chunks} == {
        "a.MD": ["T"],
        "b.tsx": ["f"],
        "c.txt": [],
    }
    assert "headings" not in cut(tmp_path, 50, syntax="text")[0].to_dict()


def test_a_missing_grammar_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "tree_sitter_go", None)
    syntax_tree._grammar.cache_clear()
    with pytest.raises(TokcliError, match=r"tokcli\[code\]"):
        cut("package a", 9, "go")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"syntax": "html"}, "syntax is one of"),
        ({"syntax": "code", "language": "cobol"}, "language is one of"),
        ({"language": "go"}, 'language needs syntax="code"'),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(TokcliError, match=message):
        cut("a", 9, **keywords)


def test_a_guess_reads_little_of_a_text_that_is_not_code(monkeypatch):
    sizes, heard, parse = [], Heard(), code.parse
    monkeypatch.setattr(code, "parse", lambda *call: sizes.append(len(call[0])) or parse(*call))
    prose = "The tide came in, and we (all of us) left: it was late.\n" * 5000
    assert cut(prose, 500, "python", language=None, observer=heard)
    assert "does not parse in any known language" in heard.notices[0]
    assert sum(sizes) < len(prose) // 4


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("print(we left it late)\n" * 2000 + "\ndef f(x):\n    return x\n", "python"),
        ("We left: it was late;\n" * 2000 + "\nfunction f(x) /* y */ { x }\n", "javascript"),
        ("[" + '{"a": [1, 2]},\n' * 3000 + "]", "python"),
        ('"""' + "We left: it was late.\n" * 2000 + '"""\nx = 1\n', "python"),
    ],
    ids=["def", "function", "data", "docstring"],
)
def test_a_guess_finds_a_late_function_and_takes_sound_code_with_none(text, name):
    assert code.parse_any_language(text).language == name


@pytest.mark.parametrize("hashes", ["#", "##", "####"])
def test_a_long_raw_string_does_not_rule_rust_out(hashes):
    prose = "Tea, they say (and I agree), isn't bad; 3 cups a day: no more!\n" * 600
    text = f'pub const TEA: &str = r{hashes}"{prose}"{hashes};\npub struct Cup;\n'
    assert parse_any_language(text).language == "rust"
