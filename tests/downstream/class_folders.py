"""Small vocabularies in each of the layouts that transformers' tokenizer classes read."""

import functools
import io
import json

import sentencepiece
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

from tests import real

# Every class finds its usual special tokens in these vocabularies, in fairseq's order.
SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]
WHISPER = ["<|startoftranscript|>", "<|en|>", "<|zh|>", "<|translate|>", "<|transcribe|>"]
WHISPER += ["<|notimestamps|>", "<|endoftext|>"]


@functools.cache
def corpus():
    paths = real.ntrex()
    lines = [
        line for code in ("eng", "fra", "rus") for line in paths[code].open().readlines()[:150]
    ]
    return [*lines, *["a  1 in  2024, 1234567\n\n  `` '' 日本語が नमस्ते (x)"] * 20]


@functools.cache
def sentencepiece_model(kind, byte_fallback=False, t5_order=False):
    options = {"control_symbols": ["[CLS]", "[SEP]"], "user_defined_symbols": ["[MASK]", "<br>"]}
    if byte_fallback:
        options |= {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    if t5_order:
        options |= {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus()),
        model_writer=model,
        model_type=kind,
        vocab_size=900,
        byte_fallback=byte_fallback,
        minloglevel=2,
        num_threads=1,
        **options,
    )
    return model.getvalue()


@functools.cache
def bpe_files(word_ends=False, byte_level=True):
    tokenizer = Tokenizer(models.BPE())
    steps = [pre_tokenizers.BertPreTokenizer()] if word_ends else []
    options = {"end_of_word_suffix": "</w>"} if word_ends else {}
    if byte_level:
        steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    specials = [*SPECIALS, *WHISPER, "<|startoftext|>"]
    trainer = trainers.BpeTrainer(
        vocab_size=900, special_tokens=specials, show_progress=False, **options
    )
    tokenizer.train_from_iterator(corpus(), trainer)
    model = json.loads(tokenizer.to_str())["model"]
    merges = "#version: 0.2\n" + "".join(f"{left} {right}\n" for left, right in model["merges"])
    return {"vocab.json": json.dumps(model["vocab"]), "merges.txt": merges}


@functools.cache
def wordpiece_vocabulary():
    tokenizer = Tokenizer(models.WordPiece())
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=False)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    trainer = trainers.WordPieceTrainer(
        vocab_size=900, special_tokens=SPECIALS, show_progress=False
    )
    tokenizer.train_from_iterator(corpus(), trainer)
    vocab = tokenizer.get_vocab()
    return "".join(f"{token}\n" for token in sorted(vocab, key=vocab.get))


def vocabulary_files(cls):
    """The files that the class says it reads, other than tokenizer.json."""
    name = cls.__name__.removesuffix("Tokenizer")
    wanted = set(cls.vocab_files_names.values())
    if name == "Qwen3_5" or {"vocab.json", "merges.txt"} <= wanted:
        word_ends = name in ("CLIP", "Herbert", "OpenAIGPT")
        return bpe_files(word_ends, byte_level=name == "CLIP" or not word_ends)
    if name == "Esm":
        return {"vocab.txt": "\n".join(["<cls>", "<eos>", *SPECIALS, *"LAGVSERTaeh.-", "<null_1>"])}
    if name in ("Mgpstr", "Wav2Vec2CTC"):
        tokens = [*SPECIALS, "[GO]", "th", *"|'abcdefghijklmnoprstuyéHET12"]
        return {"vocab.json": {token: id for id, token in enumerate(tokens)}}
    if "vocab.txt" in wanted:
        return {"vocab.txt": wordpiece_vocabulary()}
    if "vocab.json" in wanted:
        return {"vocab.json": bpe_files()["vocab.json"]}
    file = next((file for file in wanted if file.endswith(".model")), "tokenizer.model")
    if file != "tokenizer.model":
        kind = "bpe" if getattr(getattr(cls, "model", None), "__name__", "") == "BPE" else "unigram"
        t5_order = name in ("T5", "Pegasus", "Udop", "VideoPrism")
        return {file: sentencepiece_model(kind, t5_order=t5_order)}
    if name == "XGLM":
        return {file: sentencepiece_model("unigram")}
    return {file: sentencepiece_model("bpe", True)} if cls.vocab_files_names else {}


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        content = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
