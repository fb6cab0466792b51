"""A folder is read by its class. tests/downstream compares each class with transformers itself."""

import json

import pytest

import tokcli
from tests import real
from tests.engine.formats import samples
from tests.engine.formats.samples import folder
from tokcli.engine.formats import classes
from tokcli.engine.loading.resolve import resolve
from tokcli.engine.spec.fingerprint import fingerprint

CONFIG = "tokenizer_config.json"
JAPANESE = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nが\nか\n".encode()


class Heard(tokcli.Observer):
    def __init__(self):
        self.warnings, self.notices = [], []
        self.warning, self.notice = self.warnings.append, self.notices.append


def hub_files(name, *files):
    return {file: real.hub_file(name, file).read_bytes() for file in files}


def hello(path):
    return tokcli.load(path).encode("Hello World", add_special=True)


@pytest.mark.parametrize("named", [{}, {"config.json": {"model_type": "opt"}}])
def test_opt_starts_with_its_bos_and_ends_with_nothing(named, tmp_path):
    files = hub_files("FacebookAI/roberta-base", "vocab.json", "merges.txt")
    config = {"add_bos_token": True, "bos_token": "</s>", "eos_token": "</s>", "unk_token": "</s>"}
    assert hello(folder(tmp_path, files | named | {CONFIG: config})) == [2, 31414, 623]
    assert resolve(tmp_path).read_uncorrected().post.suffix == (2,)


def test_mistral_without_a_prefix_space(tmp_path):
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True, "add_prefix_space": False}
    model = real.tokenizer_file("mistral-v1").read_bytes()
    assert hello(folder(tmp_path, {"tokenizer.model": model, CONFIG: config})) == [1, 16230, 3304]


def test_t5_has_its_sentinels(tmp_path):
    t5 = tokcli.load(folder(tmp_path, hub_files("t5", "spiece.model", "config.json")))
    assert t5.encode("Hi</s><extra_id_0>", allow_special=True) == [2018, 1, 32099]
    assert t5.vocab_size == 32_100


def test_pegasus_shifts_every_id(tmp_path):
    files = hub_files("t5", "spiece.model") | {"config.json": {"model_type": "pegasus"}}
    assert tokcli.load(folder(tmp_path, files)).encode("Hi", add_special=True) == [2018 + 103, 1]


def test_clip_encodes_and_decodes_from_its_files_and_from_tokenizer_json(tmp_path):
    files = real.package("diffsynth") / "diffsynth/tokenizer_configs/stable_diffusion/tokenizer"
    clip = tokcli.load(files)
    clip.save(tmp_path / "tokenizer.json")
    for tokenizer in (clip, tokcli.load(tmp_path / "tokenizer.json")):
        assert tokenizer.encode("A red  boat") == [320, 736, 4440]
        assert tokenizer.decode([320, 736, 4440]) == "a red boat"
        assert tokenizer.decode(tokenizer.encode("café 日本")) == "café 日本"


def test_a_fairseq_model_needs_a_class_that_shifts_it(tmp_path):
    files = {"sentencepiece.bpe.model": samples.piece_model()}
    with pytest.raises(tokcli.TokcliError, match="whose IDs such models shift"):
        tokcli.load(folder(tmp_path, files | {CONFIG: {}}))
    own = tokcli.load(tmp_path / "sentencepiece.bpe.model").encode("the")
    folder(tmp_path, {"config.json": {"model_type": "xlm-roberta"}})
    assert tokcli.load(tmp_path).encode("the") == [id + 1 for id in own]
    assert resolve(tmp_path).read_uncorrected() is None


def test_special_tokens_that_only_the_config_names_get_ids(tmp_path):
    config = {"eos_token": "ab", "pad_token": "<pad>", "additional_special_tokens": ["<tool>"]}
    files = {"tokenizer.json": samples.tokenizer_json(), CONFIG: config}
    tokenizer = tokcli.load(folder(tmp_path, files))
    assert tokenizer.special_tokens == {"ab": 2, "<s>": 3, "<pad>": 4, "<tool>": 5}
    assert tokenizer.roles["pad"] == 4


@pytest.mark.parametrize(
    ("name", "files"),
    [("gpt2", ["vocab.json", "merges.txt"]), ("bert", ["vocab.txt"])]
    + [(name, ["tokenizer.json"]) for name in ("gpt2", "bert", "t5", "smollm2")],
)
def test_an_exact_folder_keeps_its_fingerprint_in_silence(name, files, tmp_path):
    heard = Heard()
    folder(tmp_path, hub_files(name, *files, CONFIG, "config.json"))
    tokenizer = tokcli.load(tmp_path, observer=heard)
    assert tokenizer.fingerprint == fingerprint(resolve(tmp_path).read_uncorrected())
    assert heard.warnings == heard.notices == []


def test_a_swapped_pipeline_runs_as_it_is_and_warns_on_warm_starts_too(cli, tmp_path):
    folder(tmp_path / "flan", hub_files("google/flan-t5-small", "tokenizer.json", CONFIG))
    for _ in range(2):
        result = cli("encode", "-t", "flan", "--add-special", input="Hi\n")
        assert result.out.split() == ["2018", "3", "1"]
        assert "T5Tokenizer" in result.err
        assert r"'Hi\n'" in result.err


@pytest.mark.parametrize("name", ["BertJapaneseTokenizer", "T5Tokenizer"])
def test_a_tokenizer_json_is_never_refused_for_its_class(name, tmp_path):
    heard = Heard()
    files = {"tokenizer.json": samples.tokenizer_json(), CONFIG: {"tokenizer_class": name}}
    assert tokcli.load(folder(tmp_path, files), observer=heard).encode("ab") == [2]
    assert name in heard.warnings[0]


def test_a_class_that_drops_ignore_merges_is_found_out(tmp_path):
    whole = json.loads(real.tokenizer_file("gpt2").read_bytes())
    whole["model"]["ignore_merges"] = True
    configs = {"config.json": b'{"model_type": "gpt2"}'}
    spec = tokcli.load(folder(tmp_path, {"one.json": whole}) / "one.json").spec
    assert classes.auto_class(configs, spec) == "GPT2Tokenizer"
    assert classes.disagreement(configs, spec) is None
    whole["model"]["vocab"]["ĠKubernetes"] = 50257
    spec = tokcli.load(folder(tmp_path, {"two.json": whole}) / "two.json").spec
    assert "' Kubernetes'" in classes.disagreement(configs, spec)


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("BertJapaneseTokenizer", {"vocab.txt": JAPANESE}),
        ("MarianTokenizer", {"vocab.json": {"a": 0}}),
        ("ByT5Tokenizer", {}),
        ("NewTokenizer", {"vocab.txt": JAPANESE}),
    ],
)
@pytest.mark.parametrize("holder", [CONFIG, "config.json"])
def test_a_class_that_cannot_be_matched_is_refused_by_name(name, files, holder, tmp_path):
    with pytest.raises(tokcli.TokcliError, match=f"its class, {name},.*\nUse transformers"):
        tokcli.load(folder(tmp_path, files | {holder: {"tokenizer_class": name}}))


def test_a_folders_own_code_is_refused_and_its_model_still_loads(tmp_path):
    config = {"auto_map": {"AutoTokenizer": ["tokenization_own.OwnTokenizer", None]}}
    folder(tmp_path, {"tokenizer.model": samples.piece_model(), CONFIG: config})
    with pytest.raises(tokcli.TokcliError, match=r"(?s)OwnTokenizer.*the \.model file itself"):
        tokcli.load(tmp_path)
    alone = tokcli.load(tmp_path / "tokenizer.model")
    assert fingerprint(resolve(tmp_path).read_uncorrected()) == alone.fingerprint


@pytest.mark.parametrize(
    "content",
    [
        *(b"", b"{", b"[1]", b"\xff", b'{"model_type": ["bert"], "tokenizer_class": 7}'),
        *(b'{"model_type": "%b"}' % name for name in (b"llama", b"wav2vec2", b"t5", b"qwen3_5")),
        None,
    ],
)
def test_a_damaged_or_foreign_config_json_changes_nothing(content, tmp_path):
    before = tokcli.load(folder(tmp_path, {"vocab.txt": JAPANESE})).fingerprint
    if content is None:
        (tmp_path / "config.json").mkdir()
    else:
        folder(tmp_path, {"config.json": content})
    assert tokcli.load(tmp_path).fingerprint == before


def test_the_guess_for_a_lone_vocab_txt_gets_a_notice_each_time(tmp_path):
    folder(tmp_path, {"vocab.txt": JAPANESE})
    heard = Heard()
    for _ in range(2):
        assert tokcli.load(tmp_path / "vocab.txt", observer=heard).encode("が") == [6]
    assert ["taken as uncased" in notice for notice in heard.notices] == [True, True]
    folder(tmp_path, {CONFIG: {"do_lower_case": False}})
    assert tokcli.load(tmp_path / "vocab.txt", observer=heard).encode("が") == [5]
    assert len(heard.notices) == 2
