"""What the real tokenizers are compared on. TOKCLI_TEST_FULL=1 takes all of it, not a sample."""

import os
import random
from pathlib import Path

from tests import real

FULL = bool(os.environ.get("TOKCLI_TEST_FULL"))
ROOT = Path(__file__).parents[2]

_PARTS = [
    *(" ", " ", "  ", "   ", "\t", "\n", "\n\n", "\r\n", "\r", " \n", "\x0b", "\x0c", "\x85"),
    *("\xa0", "\u2003", "\u2028", "\u3000", "\u200b", "\u200d", "\ufeff", "\u202e", "\xad"),
    *("\x00", "\x04", "\x1b", "\x1c", "\x7f", "\ufffd", "\ue000", "\U0010ffff"),
    *("a", "I", "the", "The", "HELLO", "camelCase", "snake_case", "unaffable", "x" * 120),
    *("'s", "'S", "'ll", "'RE", "n't", "’s", "'ſ", "'", '"', "`", "İ", "ß", "ǅ", "ΟΔΟΣ", "ﬁ"),
    *("0", "12", "2000", "1234567", "3.14", "٣٤", "²", "½", "Ⅷ", "１２", "㍿", "ｶﾞ"),
    *(
        ".",
        ",",
        "...",
        "......",
        "!?",
        "--",
        "=====",
        "/",
        "//",
        "\\",
        "$",
        "#",
        "##",
        "_",
        "<",
        ">",
    ),
    *("é", "e\u0301", "e\u0323\u0301", "\u0301", "\u0338", "한국어", "\u1112\u1161\u11ab"),
    *("世界", "日本語", "ですね", "да", "Привет", "שלום", "مرحبا", "नमस्ते", "தமிழ்", "ภาษาไทย", "𠀀"),
    *("🦜", "👩‍👩‍👧", "🇯🇵", "❤️", "▁", "▁▁", "Ġ", "Ċ", "<0x41>", "</w>", "⁇"),
    *("<s>", "</s>", "<unk>", "<pad>", "<mask>", "[CLS]", "[UNK]", "[INST]", "[REFERENCE_DOC_3]"),
    *("<|endoftext|>", "<|im_end|>", "<|eot_id|>", "<|eot|>", "<extra_id_1>", "<|", "|>"),
]


def news():
    """NTREX's sentences in 25 languages, alone and as paragraphs."""
    for path in real.ntrex().values():
        lines = path.read_bytes().decode().splitlines(keepends=True)
        yield from (line.rstrip("\r\n") for line in lines[:: 1 if FULL else 100])
        starts = range(0, len(lines), 20 if FULL else len(lines))
        yield from ("".join(lines[start : start + 20]) for start in starts)


def code():
    paths = [ROOT / "sample_corpora" / "code.txt"]
    if FULL:
        paths += sorted([*ROOT.glob("tokcli/**/*.py"), *ROOT.glob("native/src/**/*.rs")])
    for path in paths:
        text = path.read_bytes().decode()
        yield from (text[start : start + 5000] for start in range(0, len(text), 5000))


def awkward():
    draw = random.Random(3)
    yield ""
    yield from _PARTS
    for _ in range(20_000 if FULL else 1000):
        yield "".join(draw.choices(_PARTS, k=draw.randint(2, 12)))


KINDS = {"news": news, "code": code, "awkward": awkward}
