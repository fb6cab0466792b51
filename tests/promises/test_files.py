"""Files that the releases wrote open whole, and mean what they meant."""

import hashlib
import json
import shlex
import shutil

import pytest
import sentencepiece
import tokenizers

import tokcli
from tests.command import Command
from tests.promises.files import (
    EXPECTED,
    FILES,
    ID_FILES,
    LAYOUTS,
    MERGED,
    PROBE,
    RECIPES,
    TOKENIZERS,
    behaviour,
)
from tests.promises.interface import shape

BEHAVIOUR = json.loads(EXPECTED.read_bytes())
TEXT = (FILES / "text.txt").read_bytes().decode()


@pytest.fixture
def cli(tmp_path):
    return Command(shutil.copytree(FILES, tmp_path, dirs_exist_ok=True))


def ids_of(name, key):
    return [int(id) for id in BEHAVIOUR[name][key].split()]


def test_builtin_keeps_its_ids():
    """Written out here, so that recording the promises afresh cannot change them."""
    builtin = tokcli.load("builtin")
    assert builtin.fingerprint == "tk1:8f5d74a97a4a04f1931323605cb82a2d"
    assert builtin.encode("The quick brown fox") == [793, 8824, 15423, 28277]
    assert behaviour(builtin) == BEHAVIOUR["builtin"]
    entries = repr([builtin.decode_bytes([id]) for id in range(builtin.vocab_size)])
    assert hashlib.sha256(entries.encode()).hexdigest()[:16] == "b10491f7b3a425f5"


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_tokenizer_keeps_its_ids(name):
    assert behaviour(tokcli.load(FILES / name)) == BEHAVIOUR[name]


@pytest.mark.parametrize("name", [name for name in TOKENIZERS if name.endswith(".json")])
def test_the_expected_ids_are_those_of_tokenizers(name):
    stock = tokenizers.Tokenizer.from_file(str(FILES / name))
    assert stock.encode(PROBE).ids == ids_of(name, "ids_with_specials")


def test_the_expected_ids_are_those_of_sentencepiece():
    stock = sentencepiece.SentencePieceProcessor(str(FILES / "pieces.model"))
    assert stock.encode(PROBE) == ids_of("pieces.model", "ids")


@pytest.mark.parametrize(
    ("name", "marker"), [("folder", "<|im_end|>"), ("chat.json", "<|eot_id|>")]
)
def test_a_saved_chat_template_is_found(cli, name, marker):
    result = cli("chat", "-t", name, "--user", "Hi", "--format", "text")
    assert f"Hi{marker}" in result.out
    assert not result.err  # a notice would say that a built-in template stood in


@pytest.mark.parametrize("name", ID_FILES)
def test_ids_are_read_and_written_as_before(cli, name):
    kind = name.removeprefix("ids.").replace("txt", "ids")
    assert cli("decode", "-t", "bpe.json", name, "--format", kind).out == TEXT

    (cli.folder / name).unlink()
    assert cli(*shlex.split(RECIPES[name])).code == 0
    now, before = (cli.folder / name).read_bytes(), (FILES / name).read_bytes()
    if kind == "json":
        assert json.loads(before).items() <= json.loads(now).items()
    else:
        assert now == before


@pytest.mark.parametrize("layout", LAYOUTS)
def test_shards_are_read_and_written_as_before(cli, layout):
    manifest = f"packed/{layout}.manifest.json"
    assert cli("decode", "-t", "bpe.json", manifest, "--skip-special", "--lines").out == TEXT

    shutil.rmtree(cli.folder / "packed")
    assert cli(*shlex.split(RECIPES[manifest])).code == 0
    now, before = (
        {path.name: path.read_bytes() for path in folder.glob(f"packed/{layout}_*")}
        for folder in (cli.folder, FILES)
    )
    assert len(before) >= 4 and now == before
    now, before = (json.loads((folder / manifest).read_bytes()) for folder in (cli.folder, FILES))
    assert set(shape(before)) <= set(shape(now))


@pytest.mark.parametrize("manifest", MERGED)
def test_merged_shards_are_written_as_before(cli, manifest):
    assert cli("pack", "--verify", manifest).code == 0
    shutil.rmtree(cli.folder / "packed")
    assert cli(*shlex.split(RECIPES[manifest])).code == 0
    now, before = (json.loads((folder / manifest).read_bytes()) for folder in (cli.folder, FILES))
    assert [one["xxh128"] for one in now["shards"]] == [one["xxh128"] for one in before["shards"]]
    assert set(shape(before)) <= set(shape(now))


def test_packed_conversations_are_read_as_before(cli):
    text = cli("decode", "-t", "folder", "packed/chat.manifest.json", "--skip-special").out
    assert text == "user\nName a colour.\nassistant\nBlue.\nuser\nAdd.\n\n2 and 2\nassistant\n4\n"


def test_packed_rows_are_read_as_before(cli):
    manifest = "packed/rows.manifest.json"
    assert cli("decode", "-t", "bpe.json", manifest, "--skip-special", "--lines").out == TEXT


@pytest.mark.parametrize(
    ("flags", "name"), [("text.counts", "bpe.json"), ("phrases.counts --phrases", "phrases.json")]
)
def test_counts_give_the_tokenizer_that_their_text_gave(cli, flags, name):
    report = cli("train", "--counts", *flags.split(), "--vocab", 420, "--json").json
    assert report["fingerprint"] == BEHAVIOUR[name]["fingerprint"]


def test_a_baseline_still_guards_its_file(cli):
    check = shlex.split("count -t bpe.json text.txt --baseline baseline.json --max-growth 0")
    assert cli(*check).code == 0
    (cli.folder / "text.txt").write_text(TEXT + "!", "utf-8")
    assert "text.txt" in cli(*check).error(code=1)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("ranks.tiktoken.json", "info -t ranks.tiktoken"),
        ("text.counts", "train --counts text.counts"),
        ("baseline.json", "count -t bpe.json text.txt --baseline baseline.json"),
        ("packed/bin.manifest.json", "decode -t bpe.json packed/bin.manifest.json"),
        ("packed/bin.manifest.json", "pack --verify packed/bin.manifest.json"),
    ],
)
def test_a_newer_version_is_refused_by_name(cli, name, command):
    stored = (FILES / name).read_bytes()
    assert b'"version": 1,' in stored
    (cli.folder / name).write_bytes(stored.replace(b'"version": 1,', b'"version": 73,'))
    message = cli(*shlex.split(command)).error()
    assert name in message and "version 73" in message and "Upgrade tokcli" in message
