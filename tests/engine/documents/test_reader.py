import bz2
import gzip
import json
import lzma
import pickle
import random
import sys
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xopen import xopen

from tokcli import Observer, TokcliError
from tokcli.engine.documents import block_reader
from tokcli.engine.documents.line_counts import LineCounts
from tokcli.engine.documents.listing import find_sources
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.documents.sources import Source

SIZES = [1, 7, 1 << 20]


class Messages(Observer):
    def __init__(self):
        self.said, self.total, self.done = [], None, 0
        self.notice = self.warning = self.said.append

    def begin(self, stage, total, unit):
        self.total = total

    def advance(self, amount):
        self.done += amount


def before_last_space(data):
    return max(bytes(data).rfind(b" "), 0)


def joined(documents, last_cut=before_last_space):
    """The documents, put together again from their blocks."""
    texts, is_open = [], False
    for block in documents.blocks(last_cut, "Reading"):
        assert block.open_start == is_open
        assert block.first_document == len(texts) - is_open
        fragments = block.texts()
        if is_open:
            texts[-1] += fragments.pop(0)
        texts += fragments
        is_open = block.open_end
    assert not is_open
    return texts


@pytest.fixture
def read(tmp_path):
    def read(data, name="in.txt", size=1 << 20, observer=None, **flags):
        (tmp_path / name).write_bytes(data)
        inputs = InputOptions([tmp_path / name], **flags)
        return joined(Documents(inputs, block_size=size, observer=observer or Observer()))

    return read


def split_as_promised(data, flags):
    if not flags:
        return [data]
    *records, last = data.split(flags.get("separator", "\n").encode())
    if "lines" in flags:
        records = [record.removesuffix(b"\r") for record in records]
    return [*records, last] if last else records


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.text(" \n\ra<>é🦜", max_size=40), min_size=1, max_size=4),
    st.sampled_from([{}, {"lines": True}, *({"separator": s} for s in ("\n\n", "< >", " ", "é"))]),
    st.integers(1, 50),
    st.integers(1, 3),
    st.sampled_from([None, before_last_space]),
    st.sampled_from([None, 1]),
)
def test_blocks_join_to_the_documents(texts, flags, size, threads, last_cut, sized):
    sources = [Source(f"{index}", data=text.encode()) for index, text in enumerate(texts)]
    for source in sources:
        source.size = sized and source.size
    documents = Documents(InputOptions(**flags), sources=sources, block_size=size, threads=threads)
    expected = [text for source in sources for text in split_as_promised(source.data, flags)]
    assert joined(documents, last_cut) == expected


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("data", "flags", "expected"),
    [
        (b"", {}, [b""]),
        (b"", {"lines": True}, []),
        (b" one\r\ntwo \n", {}, [b" one\r\ntwo \n"]),
        (b"a\r\n\r\nb\rc", {"lines": True}, [b"a", b"", b"b\rc"]),
        (b"a\r\n\r\nb\rc\r", {"newlines": "lf"}, [b"a\n\nb\nc\n"]),
        (b"\xef\xbb\xbfa \xef\xbb\xbf", {}, [b"a \xef\xbb\xbf"]),
        (b"\xef\xbb\xbfa \xff", {"raw": True}, [b"\xef\xbb\xbfa \xff"]),
        ("é 🦜\nb".encode("utf-16"), {"charset": "utf-16", "lines": True}, ["é 🦜".encode(), b"b"]),
        ("\ufeffé".encode("utf-16-be"), {"charset": "utf-16-be"}, ["é".encode()]),
        (b"caf\xe9 \x80", {"charset": "cp1252"}, ["café €".encode()]),
        (b'\xef\xbb\xbf{"t":"a"}\r\n\r\n \n\xef\xbb\xbf{"t":""}', {"field": "t"}, [b"a", b""]),
        (rb'{"t": "\u00e9\ud83e\udd9c\r\n"}', {"field": "t"}, ["é🦜\r\n".encode()]),
        (rb'{"t": "a\r\nb\r"}', {"field": "t", "newlines": "lf"}, [b"a\nb\n"]),
        (b'{"t": "first", "x": {"t": "inner"}, "t": "last"}', {"field": "t"}, [b"last"]),
        (b'{"x": NaN, "t": "\\"NaN", "y": [-Infinity]}', {"field": "t"}, [b'"NaN']),
        (b'{"a": 1, "a.b": "x"}\n{"a.b": "y", "a": {}}', {"field": "a.b"}, [b"x", b"y"]),
        (b'{"m": [{"c": "a"}, {"c": "b"}, 3]}\n{"m.1.c": "d"}', {"field": "m.1.c"}, [b"b", b"d"]),
    ],
)
def test_files_as_people_save_them(read, data, flags, expected, size):
    assert read(data, size=size, **flags) == expected


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        (b"one two caf\xe9 x", {}, r"in.txt is not UTF-8 at offset 11\.\n.*charset=.*raw=True"),
        (b"\xef\xbb\xbfa b \xff", {}, "offset 7"),
        (b"a b \xf0\x9f", {}, "offset 4"),
        (b"\xef\xbb", {}, "offset 0"),
        (b"a\nb\nc \xff\n", {"lines": True}, "in.txt, line 3 is not UTF-8 at offset 6"),
        (b"a|b\xff", {"separator": "|"}, "in.txt, document 2 is not UTF-8 at offset 3"),
        (b"abc \x81", {"charset": "cp1252"}, r"in.txt is not cp1252 \(offset 4\)"),
        (b'{"body": "a", "id": 1}', {"field": "text"}, "line 1: no field .*has: body, id"),
        (b'{"a": {"b": "x"}}', {"field": "a.c"}, '"a" has: b'),
        (b'{"a": {"b": "x"}}', {"field": "a"}, '"a" is not text; "a" has: b'),
        (b'{"a": "x"}', {"field": "a.b"}, 'no field "a.b"; "a" is text'),
        (b'{"a": "x"}\r{"a": "y"}', {"field": "a"}, "lone CR need newlines=.lf"),
        (b'{"a": "x"} {"a": "y"}', {"field": "a"}, "trailing characters"),
        (b'{\n  "a": "x"\n}', {"field": "a"}, "line 1: not one JSON record on one line"),
        (rb'{"a": "\ud800"}', {"field": "a"}, "line 1: .*a lone surrogate"),
        (b'[\n  {"b": "x"}\n]', {"field": "a"}, "record 1: no field"),
        (b"[" * 5000, {"field": "0"}, "not one JSON record"),
    ],
)
def test_errors_name_their_location(read, data, flags, message, size):
    with pytest.raises(TokcliError, match=message):
        read(data, size=size, **flags)


@pytest.mark.parametrize("size", [50, 1 << 20])
@pytest.mark.parametrize("bad", [b'{"text": "cut', b'{"text": null}', b'{"id": 1}', b"7", b"\xff"])
def test_row_11_of_1000(read, bad, size):
    rows = [b'{"text": "row %d"}' % number for number in range(1000)]
    data = b"\n".join([*rows[:10], bad, *rows[11:]])
    with pytest.raises(TokcliError, match=r"in\.txt, line 11\b"):
        read(data, size=size, field="text")
    observer = Messages()
    kept = read(data, size=size, field="text", skip_bad=True, observer=observer)
    assert kept == [b"row %d" % number for number in range(1000) if number != 10]
    [warning] = observer.said
    assert "Skipped 1 bad" in warning and "line 11" in warning


def test_skipping_everything_is_an_error(read):
    with pytest.raises(TokcliError, match=r"Nothing is left(?s:.*)has: body"):
        read(b'{"body": "a"}\n' * 3, field="text", skip_bad=True)


@pytest.mark.parametrize("size", SIZES)
def test_a_skipped_file_leaves_nothing_behind(tmp_path, size):
    for name, data in {"a": b"one two", "b": b"good start " * 5 + b"\xff", "c": b"x y"}.items():
        (tmp_path / name).write_bytes(data)
    documents = Documents(InputOptions([tmp_path], skip_bad=True), block_size=size)
    assert (joined(documents), documents.skipped) == ([b"one two", b"x y"], 1)


@pytest.mark.parametrize("size", SIZES)
def test_a_caller_can_read_on_after_an_error(tmp_path, size):
    (tmp_path / "a").write_bytes(b"x y \xff z \xff z")
    (tmp_path / "b.gz").write_bytes(gzip.compress(b"some words " * 9)[:-9])
    (tmp_path / "c").write_bytes(b"the last")
    failed = []
    documents = Documents(
        InputOptions([tmp_path]),
        block_size=size,
        on_error=lambda source, _: failed.append(source.name),
    )
    assert joined(documents)[-1] == b"the last"
    assert failed == [str(tmp_path / "a"), str(tmp_path / "b.gz")]


@pytest.mark.parametrize("extension", ["gz", "zst", "bz2", "xz"])
def test_compressed_files(read, tmp_path, extension):
    text = json.dumps([random.Random(n).random() for n in range(2000)]).encode()
    with xopen(tmp_path / f"whole.{extension}", "wb", threads=0) as file:
        file.write(text)
    archive, observer = (tmp_path / f"whole.{extension}").read_bytes(), Messages()
    assert read(archive * 2, f"in.{extension.upper()}", 999, observer) == [text * 2]
    assert observer.done == observer.total == 2 * len(archive)
    for damaged in archive[: len(archive) // 2], archive[:-1], text, b"":
        with pytest.raises(TokcliError, match="damaged or cut short"):
            read(damaged, f"in.{extension}")


def test_gzip_is_read_without_isal(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "isal.isal_zlib", None)
    assert read(gzip.compress(b"text"), "in.gz") == [b"text"]


@pytest.mark.parametrize("size", SIZES)
def test_a_bad_text_does_not_take_the_later_ones_with_it(size):
    inputs = InputOptions(items=iter(["one", b"a long bad text \xff", "two"]), skip_bad=True)
    documents = Documents(inputs, block_size=size)
    assert joined(documents) == [b"one", b"two"]
    assert documents.skipped == 1


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, lzma.compress])
def test_compression_is_never_guessed(read, compress):
    assert read(compress(b"x"), raw=True) == [compress(b"x")]


@pytest.mark.parametrize("size", SIZES)
def test_documents_know_their_place(tmp_path, size):
    (tmp_path / "a.jsonl").write_text('{"text": "x"}\n\n{"text": "y"}\n')
    (tmp_path / "b.txt").write_text("plain")
    (tmp_path / "c.ndjson.gz").write_bytes(gzip.compress(b'{"text": "z"}'))
    found = [
        (str(place).removeprefix(f"{tmp_path}/"), place.offset, text)
        for place, text in Documents(InputOptions([tmp_path]).as_data_set(), block_size=size)
    ]
    assert found == [
        ("a.jsonl, line 1", 0, b"x"),
        ("a.jsonl, line 3", 15, b"y"),
        ("b.txt", 0, b"plain"),
        ("c.ndjson.gz, line 1", 0, b"z"),
    ]


def test_small_files_share_a_block(tmp_path):
    for name, text in {"a": "1\n2\n", "b": "", "c": "3"}.items():
        (tmp_path / name).write_text(text)
    [block] = Documents(InputOptions([tmp_path], lines=True)).blocks(None)
    owners = [(source.name[-1], start, stop) for source, start, stop in block.by_source()]
    assert owners == [("a", 0, 2), ("b", 2, 2), ("c", 2, 3)]
    assert block.text(2) == b"3"


@pytest.mark.parametrize("step", [1, 5, 64])
def test_ranges_tile_a_file(tmp_path, step):
    lines = [b"word " * (number % 7) for number in range(30)] + [b"last"]
    (tmp_path / "in").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    inputs = InputOptions([tmp_path / "in"], lines=True)
    [source] = find_sources(inputs)
    source.line_counts = LineCounts("keep")
    bounds = pairwise(range(0, source.size + step, step))
    ranges = pickle.loads(pickle.dumps([source.lines_between(*pair) for pair in bounds]))
    found = [(str(place), text) for place, text in Documents(inputs, sources=ranges)]
    assert found == [(f"{source.name}, line {n}", line) for n, line in enumerate(lines, 1)]


def test_a_file_that_shrinks(tmp_path):
    (tmp_path / "in").write_text("word " * 100)
    documents = Documents(InputOptions([tmp_path / "in"]))
    (tmp_path / "in").write_text("word")
    with pytest.raises(TokcliError, match="shrank"):
        joined(documents)


@pytest.mark.parametrize("flags", [{}, {"lines": True}, {"field": "text"}])
def test_the_limit_is_reached_in_linear_time(monkeypatch, flags):
    monkeypatch.setattr(block_reader, "MAX_UNCUT_BYTES", 1 << 20)
    scanned = []

    def no_cut(data):
        scanned.append(len(data))
        return 0

    source = Source("long", data=b"a" * (3 << 20), field=flags.get("field"))
    with pytest.raises(TokcliError, match=r"long, offset 0: .* limited to 1 MiB"):
        joined(Documents(InputOptions(**flags), sources=[source], block_size=100), no_cut)
    assert sum(scanned) < 1.1 * (1 << 20)


def test_a_separator_with_escapes_that_cuts_nothing_is_noticed(read):
    observer = Messages()
    assert read(b"a\n\nb", separator=r"\n\n", observer=observer) == [b"a\n\nb"]
    assert "literally" in observer.said[0]


@pytest.mark.parametrize(("data", "notices"), [(b"a\rb\r", 1), (b"a\r\nb\rc", 0), (b"a\r", 0)])
def test_lines_that_end_in_cr_alone_are_noticed(read, data, notices):
    observer = Messages()
    read(data, lines=True, observer=observer)
    assert sum('newlines="lf"' in notice for notice in observer.said) == notices
