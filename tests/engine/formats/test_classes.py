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
BPE = "vocab.json", "merges.txt"
STRIPS = {"content": "<mask>", "lstrip": True}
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


def test_a_default_token_of_the_class_is_numbered_before_the_configs_pad(tmp_path):
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    config = {"tokenizer_class": "GPT2Tokenizer", "pad_token": "<pad>"}
    files = {"tokenizer.json": samples.tokenizer_json(pre_tokenizer=byte_level), CONFIG: config}
    tokenizer = tokcli.load(folder(tmp_path, files))
    assert tokenizer.special_tokens == {"<s>": 3, "<|endoftext|>": 4, "<pad>": 5}
    assert 4 not in tokenizer.roles.values()  # the model has no row for it


@pytest.mark.parametrize(("more", "eos"), [({}, 2), ({"added_tokens_decoder": {}}, 3)])
def test_the_older_file_names_eos_unless_the_config_lists_its_tokens(more, eos, tmp_path):
    files = {"tokenizer.json": samples.tokenizer_json(), CONFIG: {"eos_token": "<s>"} | more}
    files["special_tokens_map.json"] = {"eos_token": "ab"}
    assert tokcli.load(folder(tmp_path, files)).roles["eos"] == eos


@pytest.mark.parametrize("main", ["tokenizer.json", "vocab.json"])
def test_the_older_file_can_also_take_a_role_away(main, tmp_path):
    files = {"tokenizer.json": samples.tokenizer_json()}
    if main == "vocab.json":
        files = {main: {"a": 0, "b": 1, "ab": 2, "<s>": 3}, "merges.txt": b"a b\n"}
    roles = dict.fromkeys(("bos_token", "eos_token", "pad_token", "unk_token"), "<s>")
    files[CONFIG] = {"tokenizer_class": "GPT2Tokenizer", **roles}
    files["special_tokens_map.json"] = {"pad_token": None}
    assert tokcli.load(folder(tmp_path, files)).roles == {"bos": 3, "eos": 3, "unk": 3}


def test_a_jinja_file_also_replaces_the_configs_template_for_tools(tmp_path):
    listed = [{"name": name, "template": "old"} for name in ("default", "tool_use")]
    files = {"tokenizer.json": samples.tokenizer_json(), CONFIG: {"chat_template": listed}}
    tokenizer = tokcli.load(folder(tmp_path, files | {"chat_template.jinja": b"new"}))
    assert tokenizer.spec.chat_templates == {"default": "new"}


@pytest.mark.parametrize(
    ("name", "files"),
    [("gpt2", BPE), ("smollm2", BPE), ("bert", ["vocab.txt"])]
    + [(name, ["tokenizer.json"]) for name in ("gpt2", "bert", "t5")],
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


def test_smollm2_warns_in_one_line_that_quiet_silences(cli):
    given = ("encode", "-t", real.model_folder("smollm2"), "--text", "a  1")
    (line,) = cli(*given).err.splitlines()
    assert line.startswith("warning: ") and "GPT2Tokenizer" in line
    assert cli(*given, "-q").err == ""


@pytest.mark.parametrize(("mask", "ids"), [("<mask>", [102, 1437, 50264]), (STRIPS, [102, 50264])])
def test_robertas_fingerprint_changes_only_where_its_mask_was_wrong(mask, ids, tmp_path):
    files = hub_files("FacebookAI/roberta-base", *BPE, "config.json")
    roberta = tokcli.load(folder(tmp_path, files | {CONFIG: {"mask_token": mask}}))
    old = tokcli.Tokenizer.from_spec(resolve(tmp_path).read_uncorrected(), "old")
    assert roberta.encode("a <mask>", allow_special=True) == ids
    was_exact = old.encode("a <mask>", allow_special=True) == ids
    assert (old.fingerprint == roberta.fingerprint) == was_exact == (mask == STRIPS)


def test_wav2vec2_spells_text_with_a_delimiter(tmp_path):
    files = hub_files("facebook/wav2vec2-base-960h", "vocab.json", "config.json")
    wav2vec2 = tokcli.load(folder(tmp_path, files))
    assert wav2vec2.encode("ALL IN?") == [7, 15, 15, 4, 10, 9, 3]
    assert wav2vec2.decode([7, 15, 15, 4, 10, 9]) == "ALL IN"


def test_a_vocab_json_of_several_languages_is_read_for_the_one_that_is_named(tmp_path):
    vocab = {"eng": {"<unk>": 0, "|": 1, "a": 2}, "fra": {"a": 0, "|": 1, "<unk>": 2}}
    config = {"tokenizer_class": "Wav2Vec2CTCTokenizer", "target_lang": "fra"}
    mms = tokcli.load(folder(tmp_path, {"vocab.json": vocab, CONFIG: config}))
    assert mms.encode("a b") == [0, 1, 2]


@pytest.mark.parametrize(
    "setting",
    [
        {"do_lower_case": True},
        {"added_tokens_decoder": {"2": {"content": "_", "single_word": True}}},
    ],
    ids=["do_lower_case", "single_word"],
)
def test_a_setting_that_cannot_be_matched_is_refused(setting, request, tmp_path):
    config = {"tokenizer_class": "Wav2Vec2CTCTokenizer"} | setting
    folder(tmp_path, {"vocab.json": {"<unk>": 0, "|": 1}, CONFIG: config})
    with pytest.raises(tokcli.TokcliError, match=f"cannot match .*{request.node.callspec.id}"):
        tokcli.load(tmp_path)


@pytest.mark.parametrize("holder", [CONFIG, "config.json"])
def test_byt5_needs_no_vocabulary_file(holder, tmp_path):
    byt5 = tokcli.load(folder(tmp_path, {holder: {"tokenizer_class": "ByT5Tokenizer"}}))
    ids = byt5.encode("é<extra_id_0>", add_special=True, allow_special=True)
    assert ids == [0xC3 + 3, 0xA9 + 3, 259, 1]
    assert byt5.vocab_size == 384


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
        ("CanineTokenizer", {}),
        ("NewTokenizer", {"vocab.json": {"a": 0}}),
    ],
)
@pytest.mark.parametrize("holder", [CONFIG, "config.json"])
def test_a_class_that_cannot_be_matched_is_refused_by_name(name, files, holder, tmp_path):
    with pytest.raises(tokcli.TokcliError, match=f"its class, {name},.*\nUse transformers"):
        tokcli.load(folder(tmp_path, files | {holder: {"tokenizer_class": name}}))


@pytest.mark.parametrize(
    "config",
    [
        {"auto_map": {"AutoTokenizer": ["tokenization_own.OwnTokenizer", None]}},
        {"tokenizer_class": "OwnTokenizer", "add_bos_token": False},
    ],
)
def test_a_model_under_an_unknown_class_loads_as_released_with_a_warning(config, cli, tmp_path):
    folder(tmp_path / "own", {"tokenizer.model": samples.piece_model(), CONFIG: config})
    released = fingerprint(resolve(tmp_path / "own").read_uncorrected())
    result = cli("encode", "-q", "-t", "own", "--expect", released, input="the")
    assert result.out.split()
    assert "warning" in result.err and "OwnTokenizer" in result.err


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


def test_a_damaged_config_json_that_may_name_the_class_gets_a_warning(tmp_path):
    files = {"spiece.model": samples.piece_model(), "config.json": b'{"model_type": "pegasus",}'}
    heard = Heard()
    tokcli.load(folder(tmp_path, files), observer=heard)
    assert ["config.json is damaged" in warning for warning in heard.warnings] == [True]


def test_a_flag_in_quotes_is_an_error(tmp_path):
    config = {"tokenizer_class": "BertTokenizer", "do_lower_case": "false"}
    with pytest.raises(tokcli.TokcliError, match="do_lower_case must be true or false"):
        tokcli.load(folder(tmp_path, {"vocab.txt": JAPANESE, CONFIG: config}))
