"""The patterns that only llama.cpp's pre-tokenizers use, in the dialect of `tokenizers`."""

# DeepSeek LLM lists its cased letters one range at a time.
_CASED = (
    "A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    "\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1\u03a3-"
    "\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd\u1c90-"
    "\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d\u1f20-"
    "\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4\u1fb6-\u1fbc"
    "\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec\u1ff2-\u1ff4\u1ff6-"
    "\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128\u212a-\u212d\u212f-"
    "\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b\u2c7e-\u2ce4\u2ceb-"
    "\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787\ua78b-\ua78e\uab70-"
    "\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a\U00010400-\U0001044f\U000104b0-"
    "\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2\U00010cc0-\U00010cf2\U000118a0-"
    "\U000118df\U0001e900-\U0001e943"
)
_HAN = (
    "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef"
    "\U0002f800-\U0002fa1f"
)
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_WORD = rf"{_LEAD}\p{{L}}+"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_LINE_END = rf"{_SYMBOLS}[\r\n]*|{_SPACES}"
_PATH_END = rf"{_SYMBOLS}[\r\n/]*|{_SPACES}"

# llama.cpp knows the case of A to Z alone, so that any other letter counts as both cases.
_UPPER = r"[\p{L}\p{M}&&[^a-z]]"
_LOWER = r"[\p{L}\p{M}&&[^A-Z]]"
_CASED_WORD = f"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*"
# Where its pattern has \p{Lu} or \p{Ll}, it takes any letter.
_CASELESS_WORD = rf"{_LEAD}[\p{{L}}\p{{M}}]+{_CONTRACTION}?"

DIGIT = r"\p{N}"
DIGITS = r"\p{N}+"
THREE_DIGITS = r"\p{N}{1,3}"
THREE_ASCII_DIGITS = "[0-9][0-9][0-9]"
# 1234567 is 1, 234 and 567.
THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"
ASCII_THOUSANDS = "[0-9]{3}(?=(?:[0-9]{3})*(?![0-9]))"
NEWLINES = r"\n+"

HAN_AND_KANA = "[\u4e00-\u9fa5\u3040-\u30ff]+"
EAST_ASIAN = "[\u4e00-\u9fa5\u0800-\u4e00\uac00-\ud7ff]+"
AFMOE_SCRIPTS = (
    "[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff\u3400-\u4dbf"
    "\u4e00-\ufaff\uff65-\uff9f]+"
)
YOUTU_SCRIPTS = (
    "[\uac00-\ud7a3\u3131-\u318e]+"
    "|[\u2014\u2018\u2019\u201c\u201d\u2026\u3001-\u303f\ufe30-\ufe4f\uff01\uff0c\uff1a\uff1b]+"
    f"|[\u3105-\u312f]+|{HAN_AND_KANA}"
)

ASCII_CASED_O200K = rf"(?:{_CASED_WORD}){_CONTRACTION}?|{THREE_DIGITS}|{_PATH_END}"
ASCII_CASED_TEKKEN = rf"{_CASED_WORD}|{DIGIT}|{_PATH_END}"
BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
CHAMELEON = (
    "<sentinel:[0-9]+>",
    "IMGIMG[A-I]{1,4}Z",
    r"[\t\n]|    |  ",
    DIGIT,
    r"[\p{P}!-/:-@\[-`{-~]",
)
DEEPSEEK_CODER = (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", EAST_ASIAN, DIGIT)
DEEPSEEK_LLM = (
    r"[\r\n]",
    rf"\s?[{_CASED}]+",
    r"\s?" + "[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3000-\u3002]+",
    r"\s+$",
    EAST_ASIAN,
    DIGITS,
)
_DEEPSEEK_WORDS = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"
DEEPSEEK_V3 = rf"{_DEEPSEEK_WORDS}| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}"
DEFAULT_PUNCTUATION = r"[\p{P}$+<=>^~|]+"
EXAONE_MOE = (
    rf"{_CONTRACTION}|{_LEAD}\p{{L}}\p{{M}}*(?: ?\p{{L}}\p{{M}}*)*|{DIGIT}"
    rf"|{_SYMBOLS}[\r\n/]?|{_SPACES}"
)
FALCON_PUNCTUATION = r"[\p{P}$+<=>^~|`]+"
FLINT = rf"{_CASELESS_WORD}| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}"
JAIS_2 = "|".join(
    [
        rf"{_CONTRACTION}|{_WORD}|{THREE_DIGITS}|{_SYMBOLS}[\r\n]*|\s*[\r\n]+",
        *(rf"\s{{{2**power}}}(?!\S)" for power in range(9, -1, -1)),
        r"\s",
    ]
)
K2_HORIZON = (
    rf"{_CONTRACTION}|{_LEAD}[\p{{L}}\p{{M}}\x{{200C}}\x{{200D}}]+|{THREE_DIGITS}|{_LINE_END}"
)
KIMI_K2 = rf"[{_HAN}]+|{_LEAD}[\p{{L}}&&[^{_HAN}]]+{_CONTRACTION}?|{THREE_DIGITS}|{_LINE_END}"
MINICPM5 = rf"{_CONTRACTION}|{_WORD}|{DIGITS}|{_LINE_END}"
QWEN35 = (
    rf"{_CONTRACTION}|{_LEAD}[\p{{L}}\p{{M}}]+|{DIGIT}"
    rf"| ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_SPACES}"
)
SEED_CODER = rf"{_CONTRACTION}|{_WORD}|{DIGIT}|{_SYMBOLS}|{_SPACES}"
SOPRANO = r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"
SPARK = rf"{_DEEPSEEK_WORDS}| ?[\p{{P}}\p{{S}}]+|[\r\n]|\s+(?!\S)|\s+"
TEKKEN_THOUSANDS = rf"{_CASED_WORD}|{THOUSANDS}|{_PATH_END}"
TINY_AYA = rf"{_CASELESS_WORD}|{THREE_DIGITS}|{_PATH_END}"
UFAKZEKA = rf"{_WORD}|{DIGIT}|{_LINE_END}"
YOUTU = rf"{_CASELESS_WORD}|{DIGIT}|{_PATH_END}"
ZONOS = rf"{THREE_DIGITS}| ?[^\s\p{{L}}\p{{N}}]{{2,}}[\r\n/]*| +(?!\S)"
