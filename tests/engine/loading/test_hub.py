"""Subfolders, addresses and bad days of a hub on loopback."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha1
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

import tokcli
from tests.engine.formats.samples import added, dump, rank_file, tokenizer_json
from tokcli.engine.errors import TokcliError
from tokcli.engine.loading import hub
from tokcli.engine.loading.hub_ref import HubRef
from tokcli.engine.loading.resolve import repository_path
from tokcli.engine.util.filenames import FETCHED_LIST, HUB_FILES

TOKENIZER = dump(tokenizer_json())
VOCAB = b"[UNK]\n[CLS]\n[SEP]\n[PAD]\n[MASK]\na\nA\n"
CASED = {"vocab.txt": VOCAB, "tokenizer_config.json": {"do_lower_case": False}}
PAGE = "https://huggingface.co/maker/model"
FAULTS = {
    429: "limits requests",
    500: "HTTP 500",
    503: "HTTP 503",
    "silence": "sent nothing for 1 s",
    "hang-up": "cannot be reached",
}


class Warnings(tokcli.Observer, list):
    warning = list.append


@pytest.fixture
def impatient(monkeypatch):
    """The client's own timeouts are as on a machine with a mirror, and ours is short."""
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 300)
    monkeypatch.setattr(hub, "_RETRY_SECONDS", (0, 0))
    return lambda: monkeypatch.setenv("TOKCLI_HUB_TIMEOUT", "1")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (PAGE, "maker/model"),
        (f"{PAGE}/?library=transformers#usage", "maker/model"),
        (f"{PAGE}.git", "maker/model"),
        (f"{PAGE}/tree/main", "maker/model"),
        (f"{PAGE}/tree/v2/text/tokenizer/", "maker/model/text/tokenizer@v2"),
        (f"{PAGE}/tree/refs%2Fpr%2F3/sub", "maker/model/sub@refs/pr/3"),
        (f"{PAGE}/tree/refs/pr/3/sub", "maker/model/sub@refs/pr/3"),
        (f"{PAGE}/discussions/3/files", "maker/model@refs/pr/3"),
        (f"{PAGE}/discussions", "maker/model"),
        (f"{PAGE}/commit/abc123", "maker/model@abc123"),
        (f"{PAGE}/blob/main/tokenizer.json", "maker/model"),
        (f"{PAGE}/blob/main/sub/tokenizer_config.json", "maker/model/sub"),
        (f"{PAGE}/blob/main/README.md", "maker/model"),
        (f"{PAGE}/resolve/v2/spiece.model?download=true", "maker/model/spiece.model@v2"),
        (f"{PAGE}/raw/main/my%20tokenizer.json", "maker/model/my tokenizer.json"),
        ("https://huggingface.co/gpt2/resolve/main/tokenizer.json", "gpt2"),
        ("http://www.huggingface.co/maker/model", "maker/model"),
        ("hf.co/maker/model", "maker/model"),
        ("hf://maker/model", "maker/model"),
        ("hf://models/maker/model@v2/sub/tokenizer.json", "maker/model/sub@v2"),
        ("hf://maker/model@refs/pr/3/sub", "maker/model/sub@refs/pr/3"),
        ("hf:maker/model/sub/@v2", "maker/model/sub@v2"),
        ("maker/model@refs/pr/3/sub", "maker/model/sub@refs/pr/3"),
        ("maker/model@feature/x", "maker/model@feature/x"),
    ],
)
def test_what_an_address_means(written, meant):
    assert str(HubRef.parse(written)) == meant


@pytest.mark.parametrize(
    "ref",
    [
        "maker/model/tokenizer@v2",
        "hf:maker/model/tokenizer@v2",
        "hf://maker/model@v2/tokenizer",
        f"{PAGE}/tree/v2/tokenizer",
        f"{PAGE}/resolve/v2/tokenizer/vocab.txt?download=true",
        "{endpoint}/maker/model/tree/v2/tokenizer",
    ],
)
def test_a_subfolder_is_fetched_once_with_its_own_config(server, ref):
    ref = ref.format(endpoint=server.address)
    server.publish({"tokenizer.json": TOKENIZER}, "maker/model/resolve/v2")
    server.publish(CASED, "maker/model/resolve/v2/tokenizer")
    assert tokcli.load(ref).encode("A a") == [6, 5]
    server.asked.clear()
    assert tokcli.load(ref).encode("A a") == [6, 5]
    assert not server.asked


def test_a_subfolder_after_the_revision(server):
    server.publish(CASED, "maker/model/resolve/v2/tokenizer")
    server.refusal = 404, "RevisionNotFound"

    def knows_v2(method, path):
        server.refusal = 404, "EntryNotFound" if "/v2/" in path else "RevisionNotFound"

    server.fault = knows_v2
    assert tokcli.load("maker/model@v2/tokenizer").encode("A") == [6]


@pytest.mark.parametrize(
    ("ref", "reason"),
    [
        ("https://huggingface.co/datasets/maker/texts", "not in a model's repository"),
        (f"{PAGE}/blob/main/model-Q4.gguf", "GGUF, which is not fetched"),
        (f"{PAGE}/tree/main/..%2F..", "no path on the hub"),
        ("https://example.org/maker/model", "only the Hugging Face hub's addresses"),
        ("models/small/tokenizer", r"no tokenizer file or folder .* Check the path\.$"),
        ("maker/model/tokenizer.json", r"no tokenizer file or folder .* Check the path\.$"),
        ("my models/small/tokenizer", r"no tokenizer file or folder .* Check the path\.$"),
    ],
)
def test_what_is_refused_without_asking(server, tmp_path, monkeypatch, ref, reason):
    monkeypatch.chdir(tmp_path)
    os.mkdir("models")
    with pytest.raises(TokcliError, match=reason):
        tokcli.load(ref)
    assert not server.asked


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("refusal", [(401, "RepoNotFound"), (404, "EntryNotFound")])
def test_a_path_whose_first_folder_is_mistyped_is_still_called_a_path(server, offline, refusal):
    server.refusal = refusal
    with pytest.raises(TokcliError, match=r"^There is no .* 'modles/small/tok'. Check the path"):
        tokcli.load("modles/small/tok", offline=offline)


def test_the_copy_is_a_plain_folder_of_all_that_is_read(server):
    templates = "additional_chat_templates"
    files = {
        **CASED,
        "config.json": {},
        "chat_template.jinja": b"A",
        f"{templates}/rag.jinja": b"B",
    }
    server.publish({**files, "model.safetensors": b""})
    listing = [{"type": "file", "path": f"{templates}/rag.jinja", "size": 1, "oid": "0"}]
    server.publish({templates: listing}, "api/models/maker/model/tree/main")
    assert tokcli.load("maker/model").spec.chat_templates == {"default": "A", "rag": "B"}
    copy = Path(repository_path("maker/model"))
    held = {str(path.relative_to(copy)) for path in copy.rglob("*") if path.is_file()}
    assert held == {*files, FETCHED_LIST}
    assert {path.rpartition("/")[2] for path in server.asked} >= set(HUB_FILES)


def test_the_files_that_go_with_a_vocabulary_are_fetched(server, tmp_path):
    pair = {"encoder.json": {"a": 0, "b": 1, "ab": 2, "Ġ": 3}, "vocab.bpe": b"a b\n"}
    server.publish(pair, "maker/pair/resolve/main")
    assert tokcli.load("maker/pair").encode("ab") == [2]

    (tmp_path / "ranks").write_bytes(rank_file())
    tokcli.load(tmp_path / "ranks", split="gpt2").save(tmp_path / "mine.tiktoken")
    server.publish({path.name: path.read_bytes() for path in tmp_path.glob("mine.*")})
    assert tokcli.load("hf:maker/model/mine.tiktoken").encode("abc") == [257]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failing_hub_gives_the_cached_files_or_its_reason(server, empty_cache, impatient, fault):
    server.publish(CASED)
    tokcli.load("maker/model")
    shutil.rmtree(empty_cache)
    impatient()
    server.fault = lambda method, path: fault
    warnings = Warnings()
    assert tokcli.load("maker/model", observer=warnings).encode("A") == [6]
    (warning,) = warnings
    assert warning.startswith("Using the cached files") and FAULTS[fault] in warning
    assert "may differ" not in warning
    with pytest.raises(TokcliError, match=f"^maker/other is not cached, and .*{FAULTS[fault]}"):
        tokcli.load("maker/other")


def test_one_failure_is_tried_again(server, impatient):
    server.publish(CASED)
    faults = iter([503])
    server.fault = lambda method, path: next(faults, None)
    assert tokcli.load("maker/model").encode("A") == [6]


def test_a_new_commit_that_stalls_leaves_the_old_one_in_use(server, empty_cache, impatient):
    server.publish(CASED)
    tokcli.load("maker/model")
    shutil.rmtree(empty_cache)
    impatient()
    server.history = "second"
    server.publish({"vocab.txt": VOCAB + b"b\n"})
    server.fault = lambda method, path: "stall"
    for offline in (False, True):
        warnings = Warnings()
        assert tokcli.load("maker/model", offline=offline, observer=warnings).vocab_size == 7
        assert len(warnings) == (0 if offline else 1)


def test_what_a_killed_download_left_goes_with_the_next(server, tmp_path):
    server.publish({"tokenizer.json": TOKENIZER})
    blobs = tmp_path / "hub/models--maker--model/blobs"
    blobs.mkdir(parents=True)
    dead, live = (blobs / f"{sha1(TOKENIZER).hexdigest()}.{run}.incomplete" for run in "ab")
    dead.touch(), live.touch()
    os.utime(dead, (time.time() - 5,) * 2), os.utime(live, (2**33, 2**33))
    tokcli.load("maker/model")
    assert list(blobs.glob("*.incomplete")) == [live]


def test_reading_a_cached_file_spares_a_download_of_it_that_may_be_live(server, tmp_path):
    server.publish({"tokenizer.json": TOKENIZER})
    repository = hub.Repository("it", "maker/model", offline=False)
    blob = os.path.realpath(repository.get("tokenizer.json"))
    for run, idle_seconds in (("dead", 86_400), ("live", 5)):
        open(f"{blob}.{run}.incomplete", "w").close()
        os.utime(f"{blob}.{run}.incomplete", (time.time() - idle_seconds,) * 2)
    repository.get("tokenizer.json")
    assert [path.suffixes[0] for path in tmp_path.rglob("*.incomplete")] == [".live"]


def test_a_slow_body_is_no_stall_for_its_run_or_one_that_waits_for_it(server, monkeypatch):
    monkeypatch.setenv("TOKCLI_HUB_TIMEOUT", "2")
    server.publish({"tokenizer.json": TOKENIZER + b" " * (48 << 15)})  # 48 parts of 0.05 s
    server.fault = lambda method, path: "trickle"
    with ThreadPoolExecutor(2) as pool:
        assert [one.encode("ab") for one in pool.map(tokcli.load, ["maker/model"] * 2)] == [[2]] * 2


@pytest.mark.parametrize("fault", [429, "stall"])
def test_half_a_download_is_an_error_and_then_a_warning(server, cli, fault):
    """Without its config this vocabulary would be taken for uncased."""
    server.publish(CASED)
    server.fault = lambda method, path: fault if path.endswith("tokenizer_config.json") else None
    arguments = "encode", "-t", "maker/model", "--text", "A"
    env = {"TOKCLI_HUB_TIMEOUT": "2", "HF_HUB_ETAG_TIMEOUT": "1500000000"}
    first = cli(*arguments, env=env)
    assert "maker/model is not cached" in first.error() and first.err.count("\n") == 1
    assert "Any tokenizer_config.json" in cli(*arguments, "--offline").err
    assert not os.path.exists(repository_path("maker/model"))


def test_a_cached_vocabulary_may_not_be_the_tokenizer(server):
    server.publish(CASED | {"tokenizer.json": TOKENIZER})
    for file in CASED:
        hf_hub_download("maker/model", file)
    warnings = Warnings()
    tokcli.load("maker/model", offline=True, observer=warnings)
    assert "tokenizer.json" in warnings[0] and "IDs may differ" in warnings[0]


def copy_of_0_1_0(files):
    copy = Path(repository_path("maker/model"))
    copy.mkdir(parents=True)
    for name, content in files.items():
        (copy / name).write_bytes(content)
    return copy


def test_an_older_copy_is_completed_and_keeps_its_files(server):
    copy = copy_of_0_1_0({"vocab.txt": VOCAB})
    server.publish({"tokenizer.json": TOKENIZER, "vocab.txt": b"[UNK]\n", "config.json": {}})
    warnings = Warnings()
    assert tokcli.load("maker/model", offline=True, observer=warnings).vocab_size == 7
    assert "without any config.json" in warnings.pop() and not server.asked

    server.fault = lambda method, path: 503
    assert tokcli.load("maker/model", observer=warnings).vocab_size == 7
    assert "HTTP 503" in warnings.pop()

    server.fault = lambda method, path: None
    assert tokcli.load("maker/model", observer=warnings).vocab_size == 7
    assert sorted(os.listdir(copy)) == [FETCHED_LIST, "config.json", "vocab.txt"]
    server.asked.clear()
    tokcli.load("maker/model", observer=warnings)
    assert not server.asked and not warnings


@pytest.mark.parametrize("fault", [503, 401])
def test_an_older_tokenizer_json_does_not_ask_a_failing_hub_twice(server, fault):
    copy_of_0_1_0({"tokenizer.json": dump(tokenizer_json(added_tokens=[added(3, "<s>")]))})
    server.fault = lambda method, path: fault
    warnings = Warnings()
    assert tokcli.load("maker/model", observer=warnings).encode("ab") == [2]
    assert server.asked
    server.asked.clear()
    tokcli.load("maker/model", observer=warnings)
    assert not server.asked and not warnings


def test_a_bad_timeout_is_named(server, monkeypatch):
    monkeypatch.setenv("TOKCLI_HUB_TIMEOUT", "soon")
    with pytest.raises(TokcliError, match="TOKCLI_HUB_TIMEOUT is a number of seconds"):
        tokcli.load("maker/model")


@pytest.mark.parametrize("has_older_copy", [False, True])
def test_a_repository_that_is_now_refused_still_decodes_old_ids(server, cli, has_older_copy):
    vocab = b"[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nab\nba\n"
    if has_older_copy:
        copy_of_0_1_0({"vocab.txt": vocab})
    server.publish(
        {"vocab.txt": vocab, "config.json": {"tokenizer_class": "BertJapaneseTokenizer"}}
    )
    with pytest.raises(TokcliError, match="BertJapaneseTokenizer") as refusal:
        tokcli.load("maker/model")
    assert "damaged" not in str(refusal.value)
    stored = '{"tokenizer": "tk1:5c484ccc4225f42e1316206d25bdfba2", "ids": [5, 6]}'  # by 0.1.0
    assert cli("decode", "-t", "maker/model", input=stored).out == "ab ba"


def test_a_repository_whose_class_needs_no_vocabulary_loads_and_is_kept(server):
    server.publish({"config.json": {"tokenizer_class": "ByT5Tokenizer"}})
    assert tokcli.load("maker/model").encode("a") == [ord("a") + 3]
    assert tokcli.load("maker/model", offline=True).vocab_size == 384
    shutil.rmtree(repository_path("maker/model"))  # which leaves the client's own cache
    assert tokcli.load("maker/model", offline=True).vocab_size == 384
