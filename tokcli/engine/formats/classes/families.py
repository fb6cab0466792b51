"""The special tokens, steps and recipes that several classes share."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from tokcli.engine import spec as s
from tokcli.engine.formats.classes import layouts
from tokcli.engine.formats.classes.recipe import (
    BERT_NORMALIZER,
    CHARMAP,
    If,
    Recipe,
)
from tokcli.engine.spec.patterns import PATTERNS


def regex(text: str) -> s.Pattern:
    return s.Pattern(text, "tokenizers")


def literal(text: str) -> s.Pattern:
    return s.Pattern(text, "literal")


def named(**texts: str | None) -> dict[str, object]:
    return {f"{role}_token": text for role, text in texts.items()}


def like(base: Recipe, defaults: dict[str, object] | None = None, **changes: Any) -> Recipe:
    return replace(base, defaults={**base.defaults, **(defaults or {})}, **changes)


# Special tokens
END = "<|endoftext|>"
ANGLED = named(bos="<s>", eos="</s>", unk="<unk>")
FAIRSEQ = ANGLED | named(sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_BRACKETED = named(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
DEBERTA = _BRACKETED | named(bos="[CLS]", eos="[SEP]")
ALBERT = DEBERTA | named(unk="<unk>", pad="<pad>")
XLNET = FAIRSEQ | named(sep="<sep>", cls="<cls>")
T5 = named(eos="</s>", unk="<unk>", pad="<pad>")
GEMMA = named(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")
ENTITIES = named(entity_1="<ent>", entity_2="<ent2>", entity_unk="[UNK]", entity_pad="[PAD]")
ENTITIES |= named(entity_mask="[MASK]", entity_mask2="[MASK2]")

# Templates
AS_BERT = "cls A sep", "cls A sep B:1 sep:1"
AS_ROBERTA = "cls A sep", "cls A sep sep B sep"
AS_XLM_R = "bos A eos", "bos A eos eos B eos"
AS_T5 = "A eos", "A eos B eos"
BARE = "A", "A B:1"

# Steps
NFC = s.UnicodeForm("nfc")
QUOTES = s.Replace(literal("``"), '"'), s.Replace(literal("''"), '"')
NO_ACCENTS = s.UnicodeForm("nfkd"), s.StripAccents()
LOWERCASE = If("do_lower_case", (s.Lowercase(),))
ALBERT_FOLDING = If("keep_accents", (), NO_ACCENTS), LOWERCASE, CHARMAP
TRIM = s.Strip(left=False)
RUNS_TO_SPACE = s.Replace(regex(" {2,}"), " ")
RUNS_TO_MARK = s.Replace(regex(" {2,}"), s.SPACE_MARK)
_MAP_AND_SQUEEZE = If("charmap", (CHARMAP, RUNS_TO_SPACE))
WITHOUT_MAP = s.Replace(regex(r"\s{2,}|[\n\r\t]"), " "), NFC, TRIM
UNMARK = s.UNMARK_SPACES, s.ByteFallback(), s.Fuse()
STRIP_SPACE = s.StripDecoder(" ", 1)
WORDS = s.WhitespaceSplit()
_METASPACE = If("add_prefix_space", (s.Metaspace(),), (s.Metaspace(prepend="never"),))
BYTES = If("add_prefix_space", (s.ByteLevel(True),), (s.ByteLevel(),))
UNSPLIT_BYTES = If("add_prefix_space", (s.ByteLevel(True, False),), (s.ByteLevel(False, False),))
_MARKS_IN_WORDS = PATTERNS["qwen"].replace(r"\p{L}+", r"[\p{L}\p{M}]+")
QWEN3_5_SPLIT = _MARKS_IN_WORDS.replace(r"[^\s\p{L}\p{N}]", r"[^\s\p{L}\p{M}\p{N}]")
CLIP_SPLIT = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|"
CLIP_SPLIT += r"[^\s\p{L}\p{N}]+"


def unsplit_metaspace(scheme: Any) -> If:
    never = s.Metaspace(prepend="never", split=False)
    return If("add_prefix_space", (scheme,), (never,))


FIRST = s.Metaspace(prepend="first", split=False)

# The families
BERT = Recipe(
    reads="vocab.txt",
    model=s.WordPiece((), None),
    finds_unk=True,
    normalizers=(BERT_NORMALIZER,),
    pre_tokenizers=(s.BertSplit(),),
    decoders=(s.WordPieceDecoder(),),
    defaults=_BRACKETED | {"do_lower_case": True, "tokenize_chinese_chars": True},
    template=AS_BERT,
)
BYTE_LEVEL = Recipe(
    reads="vocab.json",
    model=s.MergeBpe((), ()),
    pre_tokenizers=(BYTES,),
    decoders=(s.ByteLevelDecoder(),),
)
GPT2 = like(BYTE_LEVEL, named(bos=END, eos=END, unk=END))
ROBERTA = like(BYTE_LEVEL, FAIRSEQ, template=AS_ROBERTA)
QWEN2 = like(
    GPT2,
    named(bos=None, pad=END),
    normalizers=(NFC,),
    pre_tokenizers=(s.Split(regex(PATTERNS["qwen"])), UNSPLIT_BYTES),
    adds_again="all",
)
WORD_ENDS = Recipe(
    reads="vocab.json",
    model=s.MergeBpe((), (), end_of_word="</w>"),
    finds_unk=True,
    normalizers=(s.BertNormalizer(),),
    pre_tokenizers=(s.BertSplit(),),
    decoders=(s.EndOfWordDecoder(),),
    defaults=named(unk="<unk>"),
)
BYTE_FALLBACK = Recipe(
    model=s.MergeBpe((), (), fuse_unk=True, byte_fallback=True),
    finds_unk=True,
    normalizers=(s.MARK_SPACES,),
    decoders=UNMARK,
)
LLAMA = like(
    BYTE_FALLBACK,
    ANGLED | {"add_prefix_space": True},
    finds_unk=False,
    normalizers=(),
    pre_tokenizers=(unsplit_metaspace(If("legacy", (s.Metaspace(split=False),), (FIRST,))),),
    decoders=(*UNMARK, If("add_prefix_space", (STRIP_SPACE,))),
)
PIECE_BPE = Recipe(
    model=s.MergeBpe((), (), fuse_unk=True),
    finds_unk=True,
    normalizers=(_MAP_AND_SQUEEZE,),
    pre_tokenizers=(s.Metaspace(),),
    decoders=(s.MetaspaceDecoder(),),
)


def unigram(
    unk: int, defaults: dict[str, object], *steps: Any, always: bool = False, **more: Any
) -> Recipe:
    """`steps` are normalizers, then any split at whitespace. `always` ignores add_prefix_space."""
    normalizers = tuple(step for step in steps if step != WORDS)
    unmark = If("add_prefix_space", (s.MetaspaceDecoder(),), (s.MetaspaceDecoder(prepend="never"),))
    recipe = Recipe(
        model=s.Unigram((), (), unk),
        normalizers=normalizers,
        pre_tokenizers=(*steps[len(normalizers) :], s.Metaspace() if always else _METASPACE),
        decoders=(s.MetaspaceDecoder() if always else unmark,),
        defaults=defaults | {"add_prefix_space": True},
    )
    return replace(recipe, **more)


SENTINELS = unigram(
    2, T5 | {"extra_ids": 100}, CHARMAP, WORDS, always=True, extend=layouts.t5_tokens
)
MBART = unigram(
    3,
    FAIRSEQ | {"usual_lang": "en_XX"},
    *(CHARMAP, TRIM, RUNS_TO_MARK, WORDS),
    always=True,
    stripping_mask=True,
    template=layouts.language_last,
    arrange=partial(layouts.fairseq, languages=layouts.MBART_LANGUAGES),
    extend=partial(layouts.with_tokens, layouts.MBART_LANGUAGES),
)
AS_FILE = Recipe()
