"""A folder gives AutoTokenizer's IDs and text, or is refused by the name of its class."""

import ast
import json
import re
import shutil
from random import Random

import numpy
import pytest
import transformers
from transformers import AutoTokenizer
from transformers.models.auto import tokenization_auto

import tokcli
from tests import real
from tests.downstream import class_folders as folders
from tokcli.engine.conversion.samples import sample_texts
from tokcli.engine.formats.classes import model_types, table
from tokcli.engine.formats.classes.choice import choose, full_name

CLASSES = sorted(
    {
        *(name for name in dir(transformers) if name.endswith(("Tokenizer", "TokenizerLegacy"))),
        *(
            name.removesuffix("Fast")
            for name in tokenization_auto.TOKENIZER_MAPPING_NAMES.values()
            if name
        ),
    }
    - {"AutoTokenizer", "PreTrainedTokenizer", "BasicTokenizer", "WordpieceTokenizer"}
    - {"CharacterTokenizer", "MecabTokenizer", "MistralCommonBackend"}
)
# The first 93 samples are the languages and the edge cases. The rest mix those cases.
TEXTS = [*sample_texts()[:93], "``Yes,'' it 's , isn't it ?", "a<br>b <br> c", "<extra_id_0>"]
MIXES = sample_texts()[93:]
# These take words with their boxes or tags, so only their pipeline can be given a text.
NO_PLAIN_TEXT = ("LayoutLMv2", "LayoutLMv3", "LayoutXLM", "MarkupLM", "Udop")
REQUIRED = {
    "MarkupLMTokenizer": {"tags_dict": {}},
    "WhisperTokenizer": {"language": "Mandarin", "task": "transcribe"},
    "Wav2Vec2CTCTokenizer": {"do_lower_case": False},
    "NllbTokenizer": {"additional_special_tokens": ["eng_Latn", "fra_Latn"]},
}


def listed(text, special=False, **options):
    flags = dict.fromkeys(("lstrip", "rstrip", "single_word", "normalized"), False)
    return {"content": text, "special": special} | flags | options


SETTINGS = {
    "defaults": {},
    "flipped": {
        "tokenizer_config.json": {
            **dict.fromkeys(("add_bos_token", "add_eos_token", "legacy", "keep_accents"), True),
            **dict.fromkeys(("clean_up_tokenization_spaces", "split_by_punct"), True),
            **dict.fromkeys(("add_prefix_space", "do_lower_case", "tokenize_chinese_chars"), False),
            "pad_token": "<new_pad>",
            "image_token": "<image>",
        }
    },
    "listed": {
        "tokenizer_config.json": {
            "add_prefix_space": True,
            "do_lower_case": True,
            "strip_accents": False,
            "extra_special_tokens": ["<tool>", "eng_Latn"],
            "added_tokens_decoder": {
                "2000": listed("Kubernetes", normalized=True),
                "2005": listed("<turn>", special=True, rstrip=True),
            },
        }
    },
    "older": {
        "special_tokens_map.json": {"pad_token": listed("<new_pad>", lstrip=True)},
        "added_tokens.json": {"Kubernetes": 900, "<turn>": 901},
    },
}


class Heard(tokcli.Observer):
    def __init__(self):
        self.warnings = []

    def warning(self, message):
        self.warnings.append(message)


def auto_ids(theirs, texts, special):
    """With `special`, special tokens are both added and read from the texts."""
    options = {"add_special_tokens": special, "split_special_tokens": not special}
    if type(theirs).__name__ == "LukeTokenizer":  # it fails on a batch with these options
        return [theirs(text, **options)["input_ids"] for text in texts]
    if type(theirs).__name__.startswith(NO_PLAIN_TEXT):
        theirs.backend_tokenizer.encode_special_tokens = not special
        encodings = theirs.backend_tokenizer.encode_batch(texts, add_special_tokens=special)
        return [encoding.ids for encoding in encodings]
    if theirs.is_fast:
        return theirs(texts, **options)["input_ids"]
    return [theirs.encode(text, **options) for text in texts]


def auto_texts(theirs, rows):
    """The classes of speech models also drop repeats, padding or timestamps. tokcli does not."""
    if type(theirs).__name__.startswith(("Lasr", "Parakeet", "Whisper")):
        return [transformers.TokenizersBackend._decode(theirs, ids) for ids in rows]
    if type(theirs).__name__.startswith("Wav2Vec2"):
        tokens = ("".join(theirs.convert_ids_to_tokens(ids)) for ids in rows)
        return [text.replace(theirs.word_delimiter_token, " ") for text in tokens]
    return [theirs.decode(numpy.array(ids, int)) for ids in rows]  # it is slow to check a list


def texts_for(theirs):
    # With a text after <FILL_ME>, Code Llama's class writes a prompt for infilling instead.
    added = [text for text in theirs.get_added_vocab() if text != "<FILL_ME>"]
    named = [*added[:8], *added[-8:], *folders.SPECIALS]
    # Each tokenizer gets mixes of its own, so that a family of classes is tried on many.
    texts = TEXTS + Random(f"{type(theirs).__name__} {len(theirs)}").sample(MIXES, 30)
    if getattr(theirs, "split_by_punct", False) and not theirs.add_prefix_space:
        # The manual lists this difference, which is in the first word after a removed character.
        texts = [text for text in texts if text[:1].isprintable()]
    texts = [*texts, *(form.format(text) for text in named for form in ("a {} b", "{0}x{0}"))]
    if type(theirs).__name__ == "ByT5Tokenizer":  # it adds no second EOS, as the manual says
        texts = [text for text in texts if not text.endswith(theirs.eos_token)]
    return list(dict.fromkeys(texts))


def assert_exact(ours, theirs):
    assert ours.vocab_size >= len(theirs)  # it counts a repeated piece twice
    assert ours.max_id == max(theirs.get_vocab().values())
    texts = texts_for(theirs)
    controls = ours.special_tokens.items()
    ordinary = [token.text for token in ours.spec.added if not token.special]
    for text, expected in zip(texts, auto_ids(theirs, texts, False), strict=True):
        # Unigram finds "<s>" among its pieces even so. In tokcli, text never gives it unasked.
        if any(token in text and id in expected for token, id in controls):
            continue
        # Told to split special tokens, a class in Python splits the other added tokens too.
        if theirs.is_fast or not any(token in text for token in ordinary):
            assert ours.encode(text) == expected, text

    rows = auto_ids(theirs, texts, True)
    for text, expected, decoded in zip(texts, rows, auto_texts(theirs, rows), strict=True):
        assert ours.encode(text, add_special=True, allow_special=True) == expected, text
        if theirs.is_fast:
            assert ours.decode(expected) == decoded, text
        else:  # each class in Python has its own way with the spaces around tokens
            assert "".join(ours.decode(expected).split()) == "".join(decoded.split()), text


def class_folder(path, name, more):
    config = {"tokenizer_class": name} | more.get("tokenizer_config.json", {})
    config |= REQUIRED.get(name, {})
    files = folders.vocabulary_files(tokenization_auto.tokenizer_class_from_name(name))
    return folders.write(path, files | more | {"tokenizer_config.json": config})


def is_matched(name):
    return name.removesuffix("Tokenizer") in table.RECIPES.keys() - table.NEEDS_JSON.keys()


MATCHED = list(filter(is_matched, CLASSES))
# Some names, such as ElectraTokenizer, are only another name for a class.
DISTINCT = [n for n in MATCHED if tokenization_auto.tokenizer_class_from_name(n).__name__ == n]
OLDER = [f"{name}Tokenizer" for name in ("Bert", "GPT2", "Qwen2", "Llama", "T5", "XLMRoberta")]
OLDER += ["BertGenerationTokenizer", "ByT5Tokenizer", "Wav2Vec2CTCTokenizer"]


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, "defaults") for name in MATCHED]
    + [(name, key) for name in DISTINCT for key in ("flipped", "listed")]
    + [(name, "older") for name in OLDER],
)
def test_a_class_in_the_table_is_exact(name, settings, tmp_path):
    folder = class_folder(tmp_path, name, SETTINGS[settings])
    assert_exact(tokcli.load(folder), AutoTokenizer.from_pretrained(folder))


@pytest.mark.parametrize("name", [name for name in CLASSES if not is_matched(name)])
def test_every_other_class_is_refused_by_name(name, tmp_path):
    assert name.removesuffix("Tokenizer") in {*table.UNMATCHED, *table.RECIPES}
    cls = tokenization_auto.tokenizer_class_from_name(name)
    # A class whose package is not installed is a stand-in with no attributes.
    files = folders.vocabulary_files(cls) if "vocab_files_names" in dir(cls) else {}
    folders.write(tmp_path, files | {"config.json": {"tokenizer_class": name}})
    with pytest.raises(tokcli.TokcliError, match=f"its class, {name},"):
        tokcli.load(tmp_path)


# RemBERT's class loses its template when it reads a .model, and has it again with the saved file.
@pytest.mark.parametrize("name", [name for name in DISTINCT if name != "RemBertTokenizer"])
def test_what_a_class_saves_is_exact_and_silent(name, tmp_path):
    source = AutoTokenizer.from_pretrained(class_folder(tmp_path / "source", name, {}))
    source.save_pretrained(tmp_path / "saved")
    heard = Heard()
    ours = tokcli.load(tmp_path / "saved", observer=heard)
    assert heard.warnings == []
    assert_exact(ours, AutoTokenizer.from_pretrained(tmp_path / "saved"))


def test_the_model_types_are_those_of_transformers():
    assert {
        model_type: name.removesuffix("Fast").removesuffix("Tokenizer")
        for model_type, name in tokenization_auto.TOKENIZER_MAPPING_NAMES.items()
        if name
    } == model_types.CLASS_OF_TYPE
    assert (
        model_types.OVERRIDING_TYPES == tokenization_auto.MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS
    )


@pytest.mark.parametrize("model_type", ["", "gpt2", "llama", "mistral", "qwen2", "phi3", "t5"])
@pytest.mark.parametrize("holder", ["tokenizer_config.json", "config.json"])
def test_the_class_is_the_one_that_autotokenizer_takes(model_type, holder, tmp_path, monkeypatch):
    for name in ("", "LlamaTokenizerFast", "GPT2Tokenizer", "PreTrainedTokenizerFast"):
        files = {"config.json": {"model_type": model_type} if model_type else {}}
        files.setdefault(holder, {}).update({"tokenizer_class": name} if name else {})
        folder = folders.write(tmp_path / f"as{name}", files)
        taken = classmethod(lambda cls, *_, **__: cls.__name__)
        monkeypatch.setattr(transformers.PreTrainedTokenizerBase, "from_pretrained", taken)
        ours = choose({path.name: path.read_bytes() for path in folder.iterdir()})
        assert full_name(ours.name or table.GENERIC) == AutoTokenizer.from_pretrained(folder), name


@pytest.mark.parametrize("source", ["GPT2", "Qwen2", "Bert", "Llama", "T5", "Albert"])
def test_a_tokenizer_json_runs_under_any_class_and_warns_just_if_ids_differ(source, tmp_path):
    saved = AutoTokenizer.from_pretrained(class_folder(tmp_path, f"{source}Tokenizer", {}))
    saved.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    alone = tokcli.load(tmp_path / "tokenizer.json")
    for short, recipe in table.RECIPES.items():
        if type(recipe.model) is not type(alone.spec.model) or short.startswith(NO_PLAIN_TEXT):
            continue
        if (name := full_name(short)) not in DISTINCT and short != table.GENERIC:
            continue
        folders.write(tmp_path, {"tokenizer_config.json": config | {"tokenizer_class": name}})
        heard = Heard()
        ours = tokcli.load(tmp_path, observer=heard)
        assert ours.spec.pre_tokenizers == alone.spec.pre_tokenizers
        try:
            theirs = AutoTokenizer.from_pretrained(tmp_path)
        except (ValueError, TypeError):  # the class cannot load this vocabulary at all
            continue
        texts = texts_for(theirs)
        rows = [ours.encode(text, add_special=True, allow_special=True) for text in texts]
        differs = rows != auto_ids(theirs, texts, True)
        assert differs == bool(heard.warnings), (name, heard.warnings)


CONFIGS = ("config.json", "tokenizer_config.json")
BPE = ("vocab.json", "merges.txt")
WHISPER = (*BPE, "added_tokens.json", "special_tokens_map.json")


def copied(folder, repository, files):
    for file in files:
        shutil.copy(real.hub_file(repository, file), folder)
    return folder


@pytest.mark.parametrize(
    ("repository", "files"),
    [
        ("t5", ["spiece.model"]),
        ("google/flan-t5-small", ["spiece.model", "special_tokens_map.json"]),
        ("xlm-roberta", ["sentencepiece.bpe.model"]),
        ("FacebookAI/roberta-base", BPE),
        ("openai/whisper-tiny", WHISPER),
        ("openai/whisper-tiny", ["tokenizer.json"]),
        ("sentence-transformers/all-mpnet-base-v2", ["vocab.txt"]),
        ("smollm2", BPE),
        ("facebook/wav2vec2-base-960h", ["vocab.json", "special_tokens_map.json"]),
    ],
)
def test_real_folders_are_exact_and_silent(repository, files, tmp_path):
    folder, heard = copied(tmp_path, repository, [*CONFIGS, *files]), Heard()
    assert_exact(tokcli.load(folder, observer=heard), AutoTokenizer.from_pretrained(folder))
    assert heard.warnings == []


@pytest.mark.parametrize("repository", ["smollm2", "google/flan-t5-small"])
def test_real_folders_whose_class_changes_ids_warn_and_show_a_text(repository, tmp_path):
    folder, heard = copied(tmp_path, repository, [*CONFIGS, "tokenizer.json"]), Heard()
    ours, theirs = tokcli.load(folder, observer=heard), AutoTokenizer.from_pretrained(folder)
    text = ast.literal_eval(re.search("such as ('.*')", heard.warnings[0])[1])
    assert ours.encode(text, add_special=True) != theirs.encode(text)


@pytest.mark.parametrize("model_type", ["mistral", "llama"])
def test_a_config_that_asks_for_mistrals_regex_warns_if_it_gets_it(model_type, tmp_path):
    whole = json.loads(real.tokenizer_file("gpt2").read_bytes())
    whole["model"]["vocab"] |= {f"unused{id}": id for id in range(50_257, 100_001)}
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "fix_mistral_regex": True}
    files = {"tokenizer_config.json": config, "config.json": {"model_type": model_type}}
    folder, heard = folders.write(tmp_path, files | {"tokenizer.json": whole}), Heard()
    ours, theirs = tokcli.load(folder, observer=heard), AutoTokenizer.from_pretrained(folder)
    differs = ours.encode("In 2024") != theirs.encode("In 2024")
    assert differs == bool(heard.warnings) == (model_type == "mistral")


@pytest.mark.parametrize("model_type", ["llama", "mistral"])
@pytest.mark.parametrize("settings", [{"add_prefix_space": False}, {"legacy": False}])
def test_mistrals_model_is_exact(model_type, settings, tmp_path):
    config = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True} | settings
    files = {"tokenizer_config.json": config, "config.json": {"model_type": model_type}}
    files["tokenizer.model"] = real.tokenizer_file("mistral-v3").read_bytes()
    folder = folders.write(tmp_path, files)
    assert_exact(tokcli.load(folder), AutoTokenizer.from_pretrained(folder))


@pytest.mark.parametrize("name", ["stable_diffusion/tokenizer", "cog/tokenizer"])
def test_the_folders_of_diffusion_models_are_exact(name):
    folder = real.package("diffsynth") / "diffsynth/tokenizer_configs" / name
    assert_exact(tokcli.load(folder), AutoTokenizer.from_pretrained(folder))
