"""Random tokenizer.json files, built from every component of `tokenizers`."""

import base64
import functools
import json
from itertools import pairwise

from tokenizers import Tokenizer as Stock

from tests import real
from tokcli.engine.spec.patterns import PATTERNS

PARTS = [
    *["a", "b", "ab", "ba", "the", "The", "AB", "aaaa", "n't", "'s", "do not", "1", "23", "4567"],
    *[" ", " ", " ", " ", "  ", "\n", "\r\n", "\t", "\xa0", "\u3000", "\u200b", "\x00", "\x0b"],
    *[".", ",", "-", "!?", "/", "_", "#", "##", "|", "▁", "Ġ", "</w>", "<0x41>", "\ufffd"],
    *["é", "e\u0301", "\u0323\u0301", "İ", "ß", "Σ", "ﬁ", "½", "Ａ", "ｶﾞ", "㍿", "´"],
    *["世界", "の", "ー", "한", "\u1112\u1161", "да", "क्षि", "🦜", "👩‍👧", "🇯🇵"],
    *["<s>", "</s>", "[MASK]", "<unk>", "zq", "x y"],
]
ADDED = ["<s>", "</s>", "[MASK]", "zq", "x y", "\n", "  ", "\xa0", "\u200b"]
BEHAVIORS = ["Isolated", "Removed", "Contiguous", "MergedWithPrevious", "MergedWithNext"]
REGEXES = [
    *[r"\s+", r" {2,}", r"\d", r"\p{N}{1,3}+", r"[a-z]+", r"\p{L}+|\p{P}", r"a|ab", r"(?i:the)"],
    *[
        r"\s+$",
        r"^\s",
        r"(?<=a)b",
        r"a(?=b)",
        r"b*",
        r"[\r\n]",
        r"[一-龥]+",
        r" ?\p{L}+|\s+(?!\S)|\s+",
    ],
]


def text(draw, most=14):
    return "".join(draw.choices(PARTS, k=draw.randint(0, most)))


@functools.cache
def _charmap():
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    model = ModelProto.FromString(real.tokenizer_file("unigram-en").read_bytes())
    return base64.b64encode(model.normalizer_spec.precompiled_charsmap).decode()


def _flags(draw, *names):
    return {name: draw.random() < 0.5 for name in names}


def _pattern(draw, regexes=REGEXES):
    if draw.random() < 0.4:
        return {"String": draw.choice([" ", "a", "ab", "▁", ".", "  "])}
    return {"Regex": draw.choice(regexes)}


def _metaspace(draw):
    scheme = draw.choice(["always", "first", "never"])
    return {"replacement": draw.choice("▁▁_"), "prepend_scheme": scheme} | _flags(draw, "split")


def _byte_level(draw):
    return _flags(draw, "add_prefix_space", "trim_offsets", "use_regex")


def _replace(draw):
    # `tokenizers` itself panics on some empty matches here.
    pattern = _pattern(draw, [regex for regex in REGEXES if regex != "b*"])
    return {"pattern": pattern, "content": draw.choice(["", " ", "▁", "xy"])}


NORMALIZERS = {
    **dict.fromkeys(
        ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt", "ByteLevel"]
    ),
    "Strip": lambda draw: _flags(draw, "strip_left", "strip_right"),
    "BertNormalizer": lambda draw: (
        _flags(draw, "clean_text", "handle_chinese_chars", "lowercase")
        | {"strip_accents": draw.choice([None, True, False])}
    ),
    "Replace": _replace,
    "Prepend": lambda draw: {"prepend": draw.choice(["▁", " ", "ab"])},
    "Precompiled": lambda draw: {"precompiled_charsmap": _charmap()},
}
PRE_TOKENIZERS = {
    **dict.fromkeys(["BertPreTokenizer", "Whitespace", "WhitespaceSplit", "UnicodeScripts"]),
    "ByteLevel": _byte_level,
    "Metaspace": _metaspace,
    "Split": lambda draw: {
        "pattern": _pattern(draw, [*REGEXES, *PATTERNS.values()]),
        "behavior": draw.choice(["Isolated", *BEHAVIORS]),
        **_flags(draw, "invert"),
    },
    "Punctuation": lambda draw: {"behavior": draw.choice(BEHAVIORS)},
    "Digits": lambda draw: _flags(draw, "individual_digits"),
    "CharDelimiterSplit": lambda draw: {"delimiter": draw.choice(" a世")},
    "FixedLength": lambda draw: {"length": draw.randint(1, 5)},
}
DECODERS = {
    **dict.fromkeys(["ByteFallback", "Fuse"]),
    "ByteLevel": _byte_level,
    "Metaspace": _metaspace,
    "WordPiece": lambda draw: {"prefix": "##"} | _flags(draw, "cleanup"),
    "BPEDecoder": lambda draw: {"suffix": "</w>"},
    "CTC": lambda draw: {"pad_token": "<s>", "word_delimiter_token": "|"} | _flags(draw, "cleanup"),
    "Strip": lambda draw: {"content": draw.choice(" a"), "start": draw.randint(0, 2), "stop": 0},
    "Replace": _replace,
}


def _chain(draw, components, key):
    names = draw.choices(list(components), k=draw.choice([0, 1, 1, 2, 2, 3]))
    steps = [{"type": name} | (components[name] or (lambda _: {}))(draw) for name in names]
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def _words(draw, document):
    """Pre-tokens as the model of this pipeline will see them."""
    bare = {"model": {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "?"}}
    stock = Stock.from_str(json.dumps(document | bare))
    words = []
    for _ in range(40):
        sample = text(draw)
        sample = stock.normalizer.normalize_str(sample) if stock.normalizer else sample
        step = stock.pre_tokenizer
        words += [word for word, _ in step.pre_tokenize_str(sample)] if step else [sample]
    return [word for word in words if word] or ["a"]


def _substrings(draw, words, count):
    for word in draw.choices(words, k=count):
        start = draw.randrange(len(word))
        yield word[start : start + draw.randint(1, 4)]


def _byte_tokens(draw):
    return [f"<0x{byte:02X}>" for byte in range(draw.choice([0, 200, 256, 256]))]


def _numbered(tokens):
    return {token: id for id, token in enumerate(dict.fromkeys(tokens))}


def _bpe(draw, words):
    prefix, suffix = draw.choice([("", "")] * 4 + [("##", ""), ("", "</w>"), ("##", "</w>")])
    rows = [[prefix + one if at else one for at, one in enumerate(word)] for word in words]
    rows = [[*row[:-1], row[-1] + suffix] for row in rows]
    known = [symbol for symbol in sorted({s for row in rows for s in row}) if draw.random() < 0.95]
    merges = []
    for row in draw.choices(rows, k=150):
        if pairs := [pair for pair in pairwise(row) if pair[0] in known and pair[1] in known]:
            left, right = draw.choice(pairs)
            at = list(pairwise(row)).index((left, right))
            row[at : at + 2] = [left + right[len(prefix) :]]
            known.append(row[at])
            merges.append([left, right])
    if draw.random() < 0.3:
        draw.shuffle(merges)
    return {
        "type": "BPE",
        "vocab": _numbered(["<unk>", *_byte_tokens(draw), *known, *draw.choices(words, k=10)]),
        "merges": merges,
        "unk_token": draw.choice(["<unk>", "<unk>", None]),
        "continuing_subword_prefix": prefix or None,
        "end_of_word_suffix": suffix or None,
        "ignore_merges": draw.random() < 0.2,
    } | _flags(draw, "fuse_unk", "byte_fallback")


def _unigram(draw, words):
    tokens = _numbered(["<unk>", *_byte_tokens(draw), *_substrings(draw, words, 400)])
    vocab = [[token, -draw.randint(1, 60) / 10] for token in tokens]
    return {"type": "Unigram", "vocab": vocab, "unk_id": 0} | _flags(draw, "byte_fallback")


def _wordpiece(draw, words):
    prefix = draw.choice(["##", "##", ""])
    pieces = [draw.choice(["", prefix]) + piece for piece in _substrings(draw, words, 600)]
    return {
        "type": "WordPiece",
        "vocab": _numbered(["<unk>", *pieces]),
        "unk_token": "<unk>",
        "continuing_subword_prefix": prefix,
        "max_input_chars_per_word": draw.choice([5, 100]),
    }


def _word_level(draw, words):
    return {"type": "WordLevel", "vocab": _numbered(["<unk>", *words]), "unk_token": "<unk>"}


def _post_processor(draw):
    ends = {"cls": ["<s>", 0], "sep": ["</s>", 0]}
    slot = {"SpecialToken": {"id": "<s>", "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    template = {
        "type": "TemplateProcessing",
        "single": draw.choice([[slot, first], [first, slot, slot]]),
        "pair": [first, second],
        "special_tokens": {"<s>": {"id": "<s>", "ids": [0], "tokens": ["<s>"]}},
    }
    byte_level = {"type": "ByteLevel"} | _byte_level(draw)
    roberta = {"type": "RobertaProcessing"} | _flags(draw, "trim_offsets", "add_prefix_space")
    sequence = {"type": "Sequence", "processors": [byte_level, template]}
    bert = {"type": "BertProcessing"}
    return draw.choice([None, template, byte_level, sequence, bert | ends, roberta | ends])


def decoder(draw):
    return _chain(draw, DECODERS, "decoders")


def document(draw):
    """One tokenizer.json, as a dict."""
    steps = {
        "version": "1.0",
        "normalizer": _chain(draw, NORMALIZERS, "normalizers"),
        "pre_tokenizer": _chain(draw, PRE_TOKENIZERS, "pretokenizers"),
    }
    model = draw.choice([_bpe, _bpe, _bpe, _unigram, _wordpiece, _word_level])
    flags = ("special", "normalized", "single_word", "lstrip", "rstrip")
    added = [
        {"id": 9000 + index, "content": content} | {flag: draw.random() < 0.35 for flag in flags}
        for index, content in enumerate(draw.sample(ADDED, 3))
    ]
    return steps | {
        "model": model(draw, _words(draw, steps)),
        "added_tokens": added[: draw.randint(0, 3)],
        "post_processor": _post_processor(draw),
        "decoder": decoder(draw),
    }
