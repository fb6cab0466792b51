"""Extended tokenizers, run by their stock libraries."""

import pytest

import tokcli
from tests import real
from tests.oracles import libraries, texts
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.reader import Documents
from tokcli.engine.errors import TokcliError
from tokcli.tools.extend.extension import ExtendOptions, build_extension
from tokcli.tools.extend.script_filter import Script, main_script

SAMPLES = texts.ROOT / "sample_corpora"


def lines(language):
    return real.ntrex()[language].read_text().splitlines()


def corpus(chosen):
    return Documents(InputOptions(text="\n".join(chosen), lines=True))


def extended(source, path, **options):
    extension = build_extension(source, str(path), ExtendOptions(**options))
    extension.conversion.write()
    load = libraries.sentence_piece if path.suffix == ".model" else libraries.hugging_face
    old, new = source.vocabulary, extension.result.tokenizer.vocabulary
    assert all(old.piece(id) == new.piece(id) for id in old)
    return extension.result, load(path)


def count(library, chosen):
    return sum(len(library.encode(line)) for line in chosen)


def test_tamil_halves_gpt2s_count_and_no_other_language_changes(tmp_path):
    tamil, old = lines("tam"), libraries.library("gpt2")
    options = {"corpus": corpus(tamil[:1500]), "new": 2000, "eval": corpus(tamil[1500:])}
    result, new = extended(real.tokenizer("gpt2"), tmp_path / "x.json", **options)
    before, after = count(old, tamil[1500:]), count(new, tamil[1500:])
    assert 2 * after <= before and 0 < result.learned < 2000
    held_out = result.savings[1]
    assert (held_out.before.tokens, held_out.after.tokens) == (before, after)
    assert held_out.split_is_the_limit and 6.5 < held_out.floor / held_out.words < 7.1
    assert (result.script, result.changed.samples) == ("Tamil", ("Tamil",))
    for language in real.ntrex().keys() - {"tam"}:
        text = "\n".join(lines(language)[: None if language == "eng" else 30])
        assert new.encode(text) == old.encode(text), language
    assert new.decode(new.encode(tamil[-1])) == tamil[-1]
    source = real.tokenizer("gpt2")
    for token in result.tokens:
        assert source.decode_bytes(token.old_ids) == result.tokenizer.decode_bytes([token.id])


@pytest.mark.parametrize(
    ("name", "language", "file"),
    [
        ("bert-cased", "rus", "x.json"),
        ("t5", "rus", "x.json"),
        ("t5-spiece", "rus", "x.model"),
        ("mistral-v1", "tam", "x.json"),
        ("mistral-v1", "tam", "x.model"),
        ("r50k_base", "jpn", "x.json"),
    ],
)
def test_each_family_continues_training(name, language, file, tmp_path):
    learned, rest = lines(language)[:400], lines(language)[1900:]
    options = {"corpus": corpus(learned), "new": 500}
    result, new = extended(real.tokenizer(name), tmp_path / file, **options)
    old = libraries.library(name)
    assert 450 <= result.learned <= 500 and not result.savings[0].split_is_the_limit
    assert count(new, rest) < 0.8 * count(old, rest)
    assert result.savings[0].after.tokens == count(new, learned)
    assert all(new.encode(line) == old.encode(line) for line in lines("eng")[:200])


def test_unknown_characters_become_known(tmp_path):
    options = {"corpus": corpus(lines("amh")[:300]), "new": 900}
    result, _ = extended(real.tokenizer("bert-cased"), tmp_path / "x.json", **options)
    saving = result.savings[0]
    assert saving.after.unknown < saving.before.unknown / 5


def test_gene_does_not_cut_general(tmp_path):
    words = ["gene", "počet", "COVID-19", "the", "火车站"]
    result, new = extended(real.tokenizer("gpt2"), tmp_path / "x.json", add=words)
    old = libraries.library("gpt2")
    for text in (" general", "general genes", "xCOVID-19"):
        assert new.encode(text) == old.encode(text)
    for text in (*words, " gene", " počet"):
        assert len(new.encode(text)) == 1 and new.decode(new.encode(text)) == text
    assert new.encode("火车站")[0] in new.encode("在火车站等")
    assert result.already_present == ("the",) and result.changed.tokens == 0


@pytest.mark.parametrize("name", ["bert", "t5", "mistral-v1"])
def test_other_models_match_a_whole_word_only(name, tmp_path):
    source = real.tokenizer(name)
    _, new = extended(source, tmp_path / "x.json", add=["Genera"])
    assert new.encode("Generally a general") == libraries.library(name).encode(
        "Generally a general"
    )
    if name != "bert":  # which has that word already
        assert source.max_id + 1 in new.encode("the Genera of plants")


def test_llama3_keeps_its_bos(tmp_path):
    options = {"add": ["tokcli"], "special": ["pad=<|my_pad|>"]}
    result, new = extended(real.tokenizer("llama3"), tmp_path / "x.json", **options)
    assert new.wrap("tokcli<|my_pad|>") == [128000, 128256, 128258]
    assert result.tokenizer.roles["pad"] == 128258


@pytest.mark.parametrize("algo", ["bpe", "wordpiece", "unigram"])
def test_extending_twice_keeps_the_first_additions(algo, tmp_path):
    base = tokcli.train([SAMPLES / "prose.txt"], 600, algo=algo)
    first, _ = extended(base, tmp_path / "1.json", add=["x-ray"], special=["<tool>"])
    code = Documents(InputOptions([SAMPLES / "code.txt"]))
    second, new = extended(first.tokenizer, tmp_path / "2.json", corpus=code, new=120, script="any")
    assert new.encode("x-ray<tool>") == [base.max_id + 1, base.max_id + 2]
    assert second.savings[0].saved > 0 and "code" in second.changed.samples


def test_a_rank_file_stays_one(tmp_path):
    base = tokcli.train([SAMPLES / "prose.txt"], 600)
    base.save(tmp_path / "a.tiktoken")
    options = ExtendOptions(
        corpus=Documents(InputOptions([SAMPLES / "languages" / "rus.txt"])), new=40
    )
    build_extension(
        tokcli.load(tmp_path / "a.tiktoken"), str(tmp_path / "b.tiktoken"), options
    ).conversion.write()
    merged = build_extension(base, str(tmp_path / "b.json"), options).result.tokenizer
    text = (SAMPLES / "languages" / "rus.txt").read_text()
    assert tokcli.load(tmp_path / "b.tiktoken").encode(text) == merged.encode(text)
    assert merged.count(text) < base.count(text)


def test_what_cannot_be_added_is_refused(tmp_path):
    base, path = tokcli.train([SAMPLES / "prose.txt"], 600), str(tmp_path / "x.json")
    for message, options in {
        "ordinary token": ExtendOptions(special=["e"]),
        "empty": ExtendOptions(add=[""]),
        "both": ExtendOptions(add=["<a>"], special=["<a>"]),
        "nothing new in Tamil": ExtendOptions(corpus=corpus(["zq zq"]), new=5, script="tamil"),
        "no Unicode script": ExtendOptions(corpus=corpus(["zq"]), new=5, script="klingon"),
        'script="any"': ExtendOptions(corpus=corpus(["12 12"]), new=5),
    }.items():
        with pytest.raises(TokcliError, match=message):
            build_extension(base, path, options)


def test_part_of_a_letter_marks_a_script_only_if_no_other_shares_it():
    tamil = Script("Tamil")
    assert tamil.is_implied_by(b" \xe0\xae") and tamil.is_implied_by(b"\x8d" + "க".encode())
    assert not any(map(tamil.is_implied_by, (b" \xe0", b"\xae\x95", b"\xe0\xa4", b"a")))
    assert main_script(dict.fromkeys("電車に着きまa", 1)).name == "Japanese"
