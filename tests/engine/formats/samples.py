"""Small files of each format, made here."""

import base64
import io
import json
import struct
from pathlib import Path

import sentencepiece

PROSE = Path(__file__).parents[3] / "sample_corpora" / "prose.txt"
RANKS = [bytes([byte]) for byte in range(256)] + [b"ab", b"abc"]


def dump(value):
    return json.dumps(value, indent=1).encode()


def added(id, content, **flags):
    usual = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": id, "content": content, **usual, "special": True, **flags}


def tokenizer_json(**parts):
    model = {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}
    return {"version": "1.0", "added_tokens": [added(3, "<s>")], "model": model, **parts}


def split(pattern):
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}


def every_step():
    """A tokenizer.json with each step of `tokenizers`, as that library writes it."""
    from tokenizers import Regex, Tokenizer, models, processors
    from tokenizers import decoders as d
    from tokenizers import normalizers as n
    from tokenizers import pre_tokenizers as p

    stock = Tokenizer(models.BPE({"a": 0, "b": 1, "ab": 2, "?": 3}, [("a", "b")], unk_token="?"))
    stock.add_special_tokens(["<s>", "</s>"])
    stock.normalizer = n.Sequence(
        [
            *(n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Lowercase(), n.Strip(False, True), n.Nmt()),
            *(n.StripAccents(), n.BertNormalizer(True, False, False, True), n.Prepend("▁")),
            *(n.Replace(Regex(" +"), " "), n.Replace("x", "y"), n.ByteLevel()),
        ]
    )
    stock.pre_tokenizer = p.Sequence(
        [
            *(p.Split(Regex("a+"), "merged_with_next", True), p.ByteLevel(True, use_regex=False)),
            *(
                p.Metaspace("_", "first", False),
                p.BertPreTokenizer(),
                p.Whitespace(),
                p.Digits(True),
            ),
            *(p.WhitespaceSplit(), p.Punctuation("contiguous"), p.CharDelimiterSplit("-")),
            *(p.FixedLength(3), p.UnicodeScripts()),
        ]
    )
    stock.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", [("<s>", 4), ("</s>", 5)]
    )
    stock.decoder = d.Sequence(
        [
            *(
                d.ByteLevel(),
                d.Metaspace("_", "never"),
                d.WordPiece("@@", False),
                d.BPEDecoder("$"),
            ),
            *(d.CTC("p", "/", False), d.ByteFallback(), d.Fuse(), d.Strip("_", 1, 2)),
            d.Replace("a", "b"),
        ]
    )
    return json.loads(stock.to_str())


def unigram_json():
    return tokenizer_json(
        model={"unk_id": 0, "vocab": [["<unk>", 0.0], ["a", -1.5], ["b", -2]]},
        post_processor={"type": "BertProcessing", "cls": ["<s>", 3], "sep": ["<s>", 3]},
        padding={"pad_token": "<s>"},
    )


def wordpiece_json():
    model = {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9}
    return tokenizer_json(model={**model, "vocab": {"?": 0, "a": 1, "##b": 2}})


def rank_file():
    return b"".join(b"%b %d\n" % (base64.b64encode(token), i) for i, token in enumerate(RANKS))


def tekken(tokens=RANKS):
    config = {"pattern": r"\S+|\s+", "default_num_special_tokens": 3, "version": "v11"}
    return {
        "config": {**config, "default_vocab_size": len(tokens) + 2},
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode()}
            for rank, token in enumerate(tokens)
        ],
        "special_tokens": [{"rank": 0, "token_str": "<unk>"}, {"rank": 1, "token_str": "<s>"}],
    }


def piece_model(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(PROSE.read_text(encoding="utf-8").splitlines()[:200]),
        model_writer=model,
        **{"vocab_size": 500, "hard_vocab_limit": False, "minloglevel": 2, **options},
    )
    return model.getvalue()


def gguf(**changes):
    def kind(value):
        return {str: 8, list: 9, int: 5, float: 6, bool: 7}[type(value)]

    def pack(value):
        if isinstance(value, str):
            return struct.pack("<Q", len(value.encode())) + value.encode()
        if isinstance(value, list):
            return struct.pack("<IQ", kind(value[0]), len(value)) + b"".join(map(pack, value))
        return struct.pack({5: "<i", 6: "<f", 7: "?"}[kind(value)], value)

    fields = {"model": "gpt2", "pre": "llama-bpe", "tokens": ["a", "b", "ab", "ba", "<s>"]}
    fields |= {"token_type": [1, 1, 1, 1, 3], "merges": ["a b"], "bos_token_id": 4, **changes}
    entries = {f"tokenizer.ggml.{key}": value for key, value in fields.items()}
    entries["tokenizer.chat_template"] = "{{ messages }}"
    body = b"".join(pack(k) + struct.pack("<I", kind(v)) + pack(v) for k, v in entries.items())
    return b"GGUF" + struct.pack("<IQQ", 3, 0, len(entries)) + body


def folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content if isinstance(content, bytes) else dump(content))
    return path
