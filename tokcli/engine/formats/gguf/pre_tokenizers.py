"""GGUF names a BPE model's pre-tokenizer. This is what llama.cpp does for each name."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from tokcli.engine import spec as s
from tokcli.engine.formats.gguf import patterns as p
from tokcli.engine.spec.patterns import PATTERNS, split_by
from tokcli.engine.spec.value import Value


class PreTokenizer(Value):
    """All that a name stands for.

    Attributes:
        alphabet: What merges start from: bytes, or characters with byte tokens or the unknown
            token for those that the vocabulary lacks.
        approximation: What llama.cpp runs in place of `splits`, which are then the maker's.
        difference: How that, or an older build, departs from `splits`, as the end of a sentence.
        adds_bos: Whether BOS comes first where the file does not say.
        forces_bos: Whether it does so even where the file says no.
    """

    splits: tuple[s.PreTokenizer, ...]
    normalizers: tuple[s.Normalizer, ...] = ()
    alphabet: Literal["bytes", "characters", "characters or unk"] = "bytes"
    approximation: tuple[s.PreTokenizer, ...] = ()
    difference: str = ""
    ignore_merges: bool = False
    adds_bos: bool = False
    forces_bos: bool = False


def _chain(*steps: str | s.PreTokenizer) -> PreTokenizer:
    return PreTokenizer(tuple(split_by(step) if isinstance(step, str) else step for step in steps))


def _whole_tokens(pre_tokenizer: PreTokenizer, *, bos: bool = False) -> PreTokenizer:
    return replace(pre_tokenizer, ignore_merges=True, adds_bos=bos)


def _by_ascii_case(name: str, known: PreTokenizer) -> PreTokenizer:
    """The maker's pattern, where llama.cpp runs that of `known`."""
    difference = f"cuts ÉCOLE after the É, and {_CUTS_MARKS}"
    maker = (split_by(PATTERNS[name]),)
    return replace(known, splits=maker, approximation=known.splits, difference=difference)


def _deepseek(patterns: tuple[str, ...]) -> PreTokenizer:
    """In llama.cpp, no range of characters matches whitespace outside ASCII."""
    narrowed = (text.replace("]+", r"&&\S]+") if text.endswith("]+") else text for text in patterns)
    return replace(
        _chain(*patterns),
        approximation=_chain(*narrowed).splits,
        difference="cuts elsewhere around wide spaces, such as U+3000",
    )


_GPT2 = PATTERNS["gpt2"]
_LLAMA3 = _chain(PATTERNS["llama3"])
_CUTS_MARKS = "in some builds cuts Hindi and Thai at each vowel sign"
_CUTS_TILDES = "in some builds does not take ~ for a symbol"
_GPT4O = replace(_chain(p.ASCII_CASED_O200K), difference=_CUTS_MARKS)
_TEKKEN = _whole_tokens(_chain(p.ASCII_CASED_TEKKEN), bos=True)
_LINES = PreTokenizer((split_by(p.NEWLINES),), (s.MARK_SPACES,), "characters")
_AFTER_THOUSANDS = split_by(p.THOUSANDS, "merged_with_previous")
_MARK_LINES = s.Replace(s.Pattern(r"(?<![^\n])(?=[^\n▁])", "tokenizers"), s.SPACE_MARK)

# Of the names that mean the same, the first is the one to write: the most builds know it.
_TABLE = {
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling gigachat mellum exaone4 a.x-4.0 "
    "modern-bert roberta-bpe jina-v1-en jina-es jina-de jina-v2-es jina-v2-de jina-v2-code": (
        _chain(_GPT2)
    ),
    "smollm starcoder refact command-r codeshell exaone minerva-7b mellum2": _chain(p.DIGIT, _GPT2),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2": (
        _whole_tokens(_LLAMA3, bos=True)
    ),
    "glm4 glm5": _whole_tokens(_LLAMA3),
    "dbrx smaug-bpe chatglm-bpe": _LLAMA3,
    "qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez solar-open grok-2 kormo f2llmv2 domyn-edge "
    "bailingmoe bailingmoe2 llada-moe": _chain(PATTERNS["qwen"]),
    "qwen35": _chain(p.QWEN35),
    "gpt-4o llama4 minimax-m2": _by_ascii_case("o200k", _GPT4O),
    "kanana2 talkie": _GPT4O,
    "inkling2 granite-embed-multi-97m": _whole_tokens(_GPT4O),
    "tekken pixtral": _by_ascii_case("tekken", _TEKKEN),
    "tekken-num3": _whole_tokens(_chain(p.TEKKEN_THOUSANDS), bos=True),
    "nemotron-3.5-embed": replace(
        _TEKKEN,
        normalizers=tuple(s.Replace(s.Pattern(f"{c}\u200c", "literal"), c) for c in "[<"),
    ),
    "default": _chain(p.DEFAULT_PUNCTUATION, _GPT2, p.DIGITS, p.THREE_ASCII_DIGITS),
    "falcon": _chain(p.FALCON_PUNCTUATION, _GPT2, p.THREE_ASCII_DIGITS),
    "bloom poro-chat gpt3-finnish": _chain(p.BLOOM),
    "viking": _chain(p.BLOOM, p.DIGIT),
    "deepseek-coder": _deepseek(p.DEEPSEEK_CODER),
    "deepseek-llm": _deepseek(p.DEEPSEEK_LLM),
    "deepseek-v3 hunyuan-dense hy_v4 joyai-llm": (
        replace(_chain(p.THREE_DIGITS, p.HAN_AND_KANA, p.DEEPSEEK_V3), difference=_CUTS_TILDES)
    ),
    "afmoe": replace(
        _chain(_AFTER_THOUSANDS, p.AFMOE_SCRIPTS, p.DEEPSEEK_V3), difference=_CUTS_TILDES
    ),
    "chameleon": replace(_chain(*p.CHAMELEON, _GPT2), adds_bos=True),
    "exaone-moe": _chain(p.EXAONE_MOE),
    "flint": _chain(p.THREE_DIGITS, p.HAN_AND_KANA, p.FLINT),
    "jais-2": _chain(p.JAIS_2),
    "k2-horizon": _chain(p.K2_HORIZON),
    "kimi-k2": _chain(p.KIMI_K2),
    "laguna": _chain(p.NEWLINES, PATTERNS["qwen"]),
    "minicpm5": _whole_tokens(_chain(p.THREE_DIGITS, p.MINICPM5)),
    "seed-coder": _chain(p.SEED_CODER),
    "spark2_5": _chain(p.THREE_DIGITS, p.HAN_AND_KANA, p.SPARK, p.DIGIT),
    "superbpe": _chain(p.DIGITS, split_by(p.ASCII_THOUSANDS, "merged_with_next")),
    "tiny_aya cohere2moe": _chain(_AFTER_THOUSANDS, p.TINY_AYA),
    "ufakzeka": _chain(p.UFAKZEKA),
    "youtu": _whole_tokens(_chain(p.YOUTU_SCRIPTS, p.YOUTU)),
    "zonos3": _chain(p.ZONOS),
    "gemma4 granite-embed-multi-311m": replace(_LINES, forces_bos=True),
    "sarvam-moe domyn-small": _LINES,
    "mmbert": PreTokenizer(
        (*_LINES.splits, s.Metaspace(prepend="never")), (s.MARK_SPACES, _MARK_LINES), "characters"
    ),
    "soprano": PreTokenizer(
        (split_by(p.DIGIT), split_by(p.SOPRANO)),
        (s.Lowercase(), s.Replace(s.Pattern(r"\s+", "tokenizers"), " ")),
        "characters or unk",
    ),
    "whitespace": replace(_chain(r"\S+"), alphabet="characters"),
}

PRE_TOKENIZERS = {name: meaning for names, meaning in _TABLE.items() for name in names.split()}
