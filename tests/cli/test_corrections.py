"""Natural mistakes: each gets the advice that mends it, and loses nothing."""

import shlex

import pytest

import tokcli

CORPUS = "".join(f"low lower lowest {number}\n" for number in range(100))


@pytest.fixture(autouse=True)
def corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text(CORPUS)
    return tmp_path / "corpus.txt"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("train corpus.txt 300", "train corpus.txt --vocab 300"),
        ("train corpus.txt my.json", "train corpus.txt -o my.json"),
        ("encode corpus.txt ids.txt", "encode corpus.txt -o ids.txt"),
        ("train corpus.txt --special AA BB", "train corpus.txt --special AA --special BB"),
        ("compare --algo bpe char corpus.txt", "compare --algo bpe --algo char corpus.txt"),
        ("-t builtin encode corpus.txt", "encode -t builtin corpus.txt"),
        ("corpus.txt count", "count corpus.txt"),
    ],
)
def test_the_command_that_is_offered_works(cli, typed, meant):
    assert cli(*typed.split()).error().rstrip().endswith(f": tokcli {meant}")
    assert cli(*meant.split()).code == 0


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("encode corpus", "Did you mean corpus.txt?"),
        ("inspect corpus.tx", "Did you mean corpus.txt?"),
        ("inspect '-5 degrees'", "--text '-5 degrees'"),
        ("decode -t builtin corpus.txt", "looks like text"),
        ("inspect hi --html", "See tokcli inspect --help."),
        ("compare --algo sentencepiece corpus.txt", "--split sentencepiece"),
        ("compare -t gpt2,bert --offline hi", "its own -t"),
        ("compare -t bpe --offline hi", "--algo bpe"),
    ],
)
def test_an_error_says_what_to_do(cli, typed, advice):
    assert advice in cli(*shlex.split(typed)).error()


def test_text_is_not_offered_beside_another_input(cli):
    assert "--text" not in cli("encode", "absent.txt", "corpus.txt").error()


@pytest.mark.parametrize("command", ["inspect", "compare", "train"])
def test_a_page_never_replaces_a_text(cli, corpus, command):
    assert "is no page" in cli(command, "--html", "corpus.txt", input=CORPUS).error()
    assert corpus.read_text() == CORPUS


def test_a_page_replaces_an_empty_file_and_then_itself(cli, tmp_path):
    (tmp_path / "page").touch()
    for _ in range(2):
        assert cli("inspect", "hi", "--html", "page").code == 0
    assert (tmp_path / "page").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("typed", "warning"),
    [
        ("encode corpus.txt -o ids.npy", "--format npy?"),
        ("count corpus.txt -o counts.json", "--format json?"),
        ("compare corpus.txt -o table.csv", "--format csv?"),
        ("inspect corpus.txt -o page.html", "--html page.html"),
        ("train corpus.txt --special '<pad>,<eos>'", "is one token"),
        ("inspect hello world", "put it in quotes"),
        ("inspect 464 2068", "tokcli decode"),
    ],
)
def test_a_likely_slip_is_pointed_out(cli, typed, warning):
    result = cli(*shlex.split(typed))
    assert result.code == 0 and warning in result.err


@pytest.mark.parametrize(
    "typed",
    [
        "encode corpus.txt -f ids -o ids.json",
        "encode corpus.txt --offsets chars -o ids.json",
        "decode 464 -o text.json",
        "inspect 'a b' 'c d'",
    ],
)
def test_what_was_meant_gets_no_remark(cli, typed):
    result = cli(*shlex.split(typed), "-t", "builtin")
    assert (result.code, result.err) == (0, "")


def test_a_tokenizer_in_the_corpus_gets_a_warning(cli, corpus, tmp_path):
    tokcli.train(corpus, vocab=260).save(tmp_path / "my.json")
    assert "my.json is a tokenizer" in cli("train", "corpus.txt", "my.json").err


@pytest.mark.parametrize(
    ("command", "has_raw"),
    [
        ("encode", True),
        ("extend -o new.json --new 3 --corpus", False),
        ("trim -o new.json --corpus", False),
        ("convert -o new.json --check", False),
    ],
)
def test_only_a_command_with_raw_advises_it(cli, corpus, command, has_raw):
    corpus.write_bytes(b"caf\xe9")
    message = cli(*command.split(), corpus.name, "-t", "builtin").error()
    assert "--charset" in message and ("--raw" in message) == has_raw
