"""The tokenizer classes of transformers 5.27, by their names without "Tokenizer".

A class takes only the vocabulary from a folder, and builds the pipeline in its own code. The
downstream suite compares every entry with that code.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from tokcli.engine import spec as s
from tokcli.engine.formats.classes import layouts
from tokcli.engine.formats.classes.recipe import (
    BERT_NORMALIZER,
    CHARMAP,
    UNCASED_NORMALIZER,
    If,
    Recipe,
    Source,
)
from tokcli.engine.formats.classes.settings import CLEAN_UP_BPE
from tokcli.engine.spec.patterns import PATTERNS

GENERIC = "TokenizersBackend"


def _regex(text: str) -> s.Pattern:
    return s.Pattern(text, "tokenizers")


def _literal(text: str) -> s.Pattern:
    return s.Pattern(text, "literal")


def _tokens(**texts: str | None) -> dict[str, object]:
    return {f"{role}_token": text for role, text in texts.items()}


def _like(base: Recipe, defaults: dict[str, object] | None = None, **changes: Any) -> Recipe:
    return replace(base, defaults={**base.defaults, **(defaults or {})}, **changes)


# Special tokens
_END = "<|endoftext|>"
_ANGLED = _tokens(bos="<s>", eos="</s>", unk="<unk>")
_FAIRSEQ = _ANGLED | _tokens(sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_BRACKETED = _tokens(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_DEBERTA = _BRACKETED | _tokens(bos="[CLS]", eos="[SEP]")
_ALBERT = _DEBERTA | _tokens(unk="<unk>", pad="<pad>")
_XLNET = _FAIRSEQ | _tokens(sep="<sep>", cls="<cls>")
_T5 = _tokens(eos="</s>", unk="<unk>", pad="<pad>")
_GEMMA = _tokens(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")
_ENTITIES = _tokens(entity_1="<ent>", entity_2="<ent2>", entity_unk="[UNK]", entity_pad="[PAD]")
_ENTITIES |= _tokens(entity_mask="[MASK]", entity_mask2="[MASK2]")

# Templates
_AS_BERT = "cls A sep", "cls A sep B:1 sep:1"
_AS_ROBERTA = "cls A sep", "cls A sep sep B sep"
_AS_XLM_R = "bos A eos", "bos A eos eos B eos"
_AS_T5 = "A eos", "A eos B eos"

# Steps
_NFC = s.UnicodeForm("nfc")
_QUOTES = s.Replace(_literal("``"), '"'), s.Replace(_literal("''"), '"')
_NO_ACCENTS = s.UnicodeForm("nfkd"), s.StripAccents()
_LOWERCASE = If("do_lower_case", (s.Lowercase(),))
_ALBERT_FOLDING = If("keep_accents", (), _NO_ACCENTS), _LOWERCASE, CHARMAP
_TRIM = s.Strip(left=False)
_RUNS_TO_SPACE = s.Replace(_regex(" {2,}"), " ")
_RUNS_TO_MARK = s.Replace(_regex(" {2,}"), s.SPACE_MARK)
_MAP_AND_SQUEEZE = If("charmap", (CHARMAP, _RUNS_TO_SPACE))
_WITHOUT_MAP = s.Replace(_regex(r"\s{2,}|[\n\r\t]"), " "), _NFC, _TRIM
_MARK_SPACES = s.Replace(_literal(" "), s.SPACE_MARK)
_UNMARK = s.Replace(_literal(s.SPACE_MARK), " "), s.ByteFallback(), s.Fuse()
_STRIP_SPACE = s.StripDecoder(" ", 1)
_WORDS = s.WhitespaceSplit()
_METASPACE = If("add_prefix_space", (s.Metaspace(),), (s.Metaspace(prepend="never"),))
_BYTES = If("add_prefix_space", (s.ByteLevel(True),), (s.ByteLevel(),))
_UNSPLIT_BYTES = If("add_prefix_space", (s.ByteLevel(True, False),), (s.ByteLevel(False, False),))
_MARKS_IN_WORDS = PATTERNS["qwen"].replace(r"\p{L}+", r"[\p{L}\p{M}]+")
_QWEN3_5_SPLIT = _MARKS_IN_WORDS.replace(r"[^\s\p{L}\p{N}]", r"[^\s\p{L}\p{M}\p{N}]")
_CLIP_SPLIT = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|"
_CLIP_SPLIT += r"[^\s\p{L}\p{N}]+"


def _unsplit_metaspace(scheme: Any) -> If:
    never = s.Metaspace(prepend="never", split=False)
    return If("add_prefix_space", (scheme,), (never,))


_FIRST = s.Metaspace(prepend="first", split=False)

# The families
_BERT = Recipe(
    reads="vocab.txt",
    model=s.WordPiece((), None),
    finds_unk=True,
    normalizers=(BERT_NORMALIZER,),
    pre_tokenizers=(s.BertSplit(),),
    decoders=(s.WordPieceDecoder(),),
    defaults=_BRACKETED | {"do_lower_case": True, "tokenize_chinese_chars": True},
    template=_AS_BERT,
)
_BYTE_LEVEL = Recipe(
    reads="vocab.json",
    model=s.MergeBpe((), ()),
    pre_tokenizers=(_BYTES,),
    decoders=(s.ByteLevelDecoder(),),
)
_GPT2 = _like(_BYTE_LEVEL, _tokens(bos=_END, eos=_END, unk=_END))
_ROBERTA = _like(_BYTE_LEVEL, _FAIRSEQ, template=_AS_ROBERTA)
_QWEN2 = _like(
    _GPT2,
    _tokens(bos=None, pad=_END),
    normalizers=(_NFC,),
    pre_tokenizers=(s.Split(_regex(PATTERNS["qwen"])), _UNSPLIT_BYTES),
    adds_again="all",
)
_WORD_ENDS = Recipe(
    reads="vocab.json",
    model=s.MergeBpe((), (), end_of_word="</w>"),
    finds_unk=True,
    normalizers=(s.BertNormalizer(),),
    pre_tokenizers=(s.BertSplit(),),
    decoders=(s.EndOfWordDecoder(),),
    defaults=_tokens(unk="<unk>"),
)
_BYTE_FALLBACK = Recipe(
    model=s.MergeBpe((), (), fuse_unk=True, byte_fallback=True),
    finds_unk=True,
    normalizers=(_MARK_SPACES,),
    decoders=_UNMARK,
)
_LLAMA = _like(
    _BYTE_FALLBACK,
    _ANGLED | {"add_prefix_space": True},
    finds_unk=False,
    normalizers=(),
    pre_tokenizers=(_unsplit_metaspace(If("legacy", (s.Metaspace(split=False),), (_FIRST,))),),
    decoders=(*_UNMARK, If("add_prefix_space", (_STRIP_SPACE,))),
)
_PIECE_BPE = Recipe(
    model=s.MergeBpe((), (), fuse_unk=True),
    finds_unk=True,
    normalizers=(_MAP_AND_SQUEEZE,),
    pre_tokenizers=(s.Metaspace(),),
    decoders=(s.MetaspaceDecoder(),),
)


def _unigram(
    unk: int, defaults: dict[str, object], *steps: Any, always: bool = False, **more: Any
) -> Recipe:
    """`steps` are normalizers, then any split at whitespace. `always` ignores add_prefix_space."""
    normalizers = tuple(step for step in steps if step != _WORDS)
    unmark = If("add_prefix_space", (s.MetaspaceDecoder(),), (s.MetaspaceDecoder(prepend="never"),))
    recipe = Recipe(
        model=s.Unigram((), (), unk),
        normalizers=normalizers,
        pre_tokenizers=(*steps[len(normalizers) :], s.Metaspace() if always else _METASPACE),
        decoders=(s.MetaspaceDecoder() if always else unmark,),
        defaults=defaults | {"add_prefix_space": True},
    )
    return replace(recipe, **more)


_SENTINELS = _unigram(
    2, _T5 | {"extra_ids": 100}, CHARMAP, _WORDS, always=True, extend=layouts.t5_tokens
)
_MBART = _unigram(
    3,
    _FAIRSEQ | {"usual_lang": "en_XX"},
    *(CHARMAP, _TRIM, _RUNS_TO_MARK, _WORDS),
    always=True,
    stripping_mask=True,
    template=layouts.language_last,
    arrange=partial(layouts.fairseq, languages=layouts.MBART_LANGUAGES),
    extend=partial(layouts.with_tokens, layouts.MBART_LANGUAGES),
)
_AS_FILE = Recipe()

# Names in one key share a recipe.
_RECIPES = {
    f"{GENERIC} Parakeet": _AS_FILE,
    "FNet": _like(_AS_FILE, _ALBERT),
    "Esmc": Recipe(template=("cls A eos", ""), defaults=_tokens(cls="<cls>", eos="<eos>")),
    # WordPiece
    "Bert ConvBert DistilBert Electra LayoutLM LayoutLMv2 Lxmert MobileBert SqueezeBert": _BERT,
    "DPRContextEncoder DPRQuestionEncoder DPRReader": _like(
        _BERT, normalizers=(UNCASED_NORMALIZER,)
    ),
    "Funnel": _like(_BERT, _XLNET, template=("cls A sep", "cls:2 A sep B:1 sep:1")),
    "MPNet": _like(
        _BERT, _FAIRSEQ | _tokens(unk="[UNK]"), template=_AS_ROBERTA, stripping_mask=True
    ),
    "Splinter": _like(
        _BERT,
        _tokens(question="[QUESTION]"),
        template=("cls A sep", "cls A question . sep B:1 sep:1"),
    ),
    # Byte-level BPE
    "GPT2 CodeGen": _GPT2,
    "GPTNeoX": _like(
        _GPT2, _tokens(pad="<|padding|>"), normalizers=(_NFC,), template_rule="discards"
    ),
    "Whisper": _like(_GPT2, template=layouts.whisper_template),
    "Roberta Bart LED Longformer Mvp": _ROBERTA,
    "Luke": _like(_ROBERTA, _ENTITIES | {CLEAN_UP_BPE: True}),
    "LayoutLMv3": _like(_ROBERTA, {"add_prefix_space": True}),
    "MarkupLM": _like(_ROBERTA, template=("cls A sep", "cls A sep B sep"), stripping_mask=True),
    "Blenderbot": _like(_ROBERTA, {"add_prefix_space": True}, template=None, stripping_mask=True),
    "Deberta": _like(_ROBERTA, _DEBERTA),
    "Qwen2": _QWEN2,
    "Qwen3_5": _like(
        _QWEN2,
        adds_again="",
        pre_tokenizers=(s.Split(_regex(_QWEN3_5_SPLIT)), _UNSPLIT_BYTES),
    ),
    "Cohere": _like(
        _BYTE_LEVEL,
        _tokens(bos="<BOS_TOKEN>", eos="<|END_OF_TURN_TOKEN|>", unk="<UNK>", pad="<PAD>")
        | _tokens(sep="<SEP>", cls="<CLS>", mask="<MASK_TOKEN>"),
        normalizers=(_NFC,),
        pre_tokenizers=(s.Digits(individual=True), _BYTES),
        adds_again="extra",
    ),
    "Nougat": _like(
        _BYTE_LEVEL,
        _ANGLED | _tokens(pad="<pad>"),
        normalizers=(s.UnicodeForm("nfkc"),),
        pre_tokenizers=(
            s.Split(_literal("SPL1T-TH1S-Pl3A5E"), "removed"),
            s.Digits(individual=True),
            s.Split(_literal("\n")),
            s.ByteLevel(),
        ),
        template=("bos A eos", "A B:1"),
    ),
    # BPE that marks the end of each word
    "OpenAIGPT": _WORD_ENDS,
    "Herbert": _like(
        _WORD_ENDS,
        _FAIRSEQ | _tokens(bos=None, eos=None),
        normalizers=(s.BertNormalizer(strip_accents=False, lowercase=False),),
        template=_AS_BERT,
    ),
    "CLIP": _like(
        _WORD_ENDS,
        _tokens(bos="<|startoftext|>", eos=_END, unk=_END, pad=_END),
        normalizers=(_NFC, s.Replace(_regex(r"\s+"), " "), s.Lowercase()),
        pre_tokenizers=(s.Split(_regex(_CLIP_SPLIT), "removed", invert=True), s.ByteLevel()),
        decoders=(s.ByteLevelDecoder(),),
        template=_AS_XLM_R,
    ),
    # BPE from a SentencePiece model
    "Llama": _LLAMA,
    "CodeLlama": _like(
        _LLAMA,
        _tokens(prefix="▁<PRE>", middle="▁<MID>", suffix="▁<SUF>", eot="▁<EOT>", fill="<FILL_ME>")
        | {"add_bos_token": True},
        finds_unk=True,
        pre_tokenizers=(_unsplit_metaspace(_FIRST),),
        decoders=(*_UNMARK, _STRIP_SPACE),
        template_rule="discards",
    ),
    "Gemma": _like(_BYTE_FALLBACK, _GEMMA),
    "Siglip2": _like(_BYTE_FALLBACK, _GEMMA, normalizers=(s.Lowercase(), _MARK_SPACES)),
    "Ergo": _like(
        _BYTE_FALLBACK,
        _GEMMA | _tokens(eos="<ctrl100>", mask=None),
        template_rule="discards",
    ),
    "Tipsv2": _like(
        _BYTE_FALLBACK,
        _tokens(unk="<unk>", pad="<pad>") | {"do_lower_case": True},
        finds_unk=False,
        normalizers=(_LOWERCASE, CHARMAP),
        pre_tokenizers=(_WORDS, s.Metaspace()),
        decoders=(s.MetaspaceDecoder(), s.ByteFallback(), s.Fuse()),
    ),
    "Reformer": _like(_PIECE_BPE, _tokens(eos="</s>", unk="<unk>"), adds_again="extra"),
    "Nllb": _like(
        _PIECE_BPE,
        _FAIRSEQ | {"usual_lang": "eng_Latn"},
        stripping_mask=True,
        template=layouts.language_first,
        arrange=layouts.nllb,
    ),
    "SeamlessM4T": _like(
        _PIECE_BPE,
        _FAIRSEQ | _tokens(mask=None),
        normalizers=(
            s.Replace(_regex(r"[\n\r\t]"), " "),
            If("charmap", (CHARMAP,), (s.UnicodeForm("nfkc"),)),
            _TRIM,
            s.Replace(_regex(" +▁"), s.SPACE_MARK),
            s.Replace(_regex("^▁+$"), ""),
            _RUNS_TO_MARK,
        ),
        pre_tokenizers=(s.Metaspace(prepend="first"),),
        template=layouts.seamless_template,
    ),
    # Unigram
    "T5": _like(_SENTINELS, template=_AS_T5, arrange=layouts.t5),
    "VideoPrism": _like(_SENTINELS, arrange=layouts.t5),
    "Lasr": _like(_SENTINELS, model=s.Unigram((), (), 3), template=_AS_T5),
    "Udop": _unigram(
        2,
        _T5 | _tokens(sep="</s>"),
        *(CHARMAP, _TRIM, _RUNS_TO_MARK, _WORDS),
        always=True,
        finds_unk=True,
        template=_AS_T5,
    ),
    "Albert": _unigram(
        1,
        _ALBERT | {"do_lower_case": True},
        *_QUOTES,
        *_ALBERT_FOLDING,
        _WORDS,
        template=_AS_BERT,
        template_rule="yields",
    ),
    "RemBert": _unigram(
        2,
        _ALBERT | {"keep_accents": True},
        *(*_QUOTES, _RUNS_TO_SPACE, *_ALBERT_FOLDING),
        template=_AS_BERT,
        template_rule="needs_json",
        adds_again="extra",
    ),
    "XLNet": _unigram(
        0,
        _XLNET | {"unk_id": 0},
        *(*_QUOTES, *_NO_ACCENTS, _LOWERCASE, CHARMAP, _WORDS),
        always=True,
        stripping_mask=True,
        template=("A sep cls", "A sep B:1 sep:1 cls:2"),
    ),
    "BigBird": _unigram(
        100,
        _ALBERT | _ANGLED,
        *(s.Replace(_regex(r" +\z"), ""), _RUNS_TO_MARK),
        finds_unk=True,
        stripping_mask=True,
        template=_AS_BERT,
    ),
    "DebertaV2": _unigram(
        1,
        _DEBERTA | {"unk_id": 1},
        *(_LOWERCASE, If("charmap", (CHARMAP, _TRIM, _RUNS_TO_SPACE), _WITHOUT_MAP)),
        always=True,
        finds_unk=True,
        pre_tokenizers=(
            If("split_by_punct", (s.Punctuation(),)),
            If("add_prefix_space", (s.Metaspace(),), (s.Metaspace(prepend="first"),)),
        ),
        template=_AS_BERT,
    ),
    "Pegasus": _unigram(
        2,
        _T5 | {"mask_token": "<mask_2>", "mask_token_sent": "<mask_1>", "offset": 103},
        *(If("charmap", (CHARMAP,), (s.Replace(_regex(r"\n"), " "),)), _RUNS_TO_SPACE),
        always=True,
        finds_unk=True,
        template=("A eos", "A B eos"),
        arrange=layouts.pegasus,
        extend=layouts.pegasus_tokens,
    ),
    "XLMRoberta": _unigram(
        3, _FAIRSEQ, CHARMAP, _WORDS, template=_AS_XLM_R, arrange=layouts.fairseq
    ),
    "LayoutXLM": _unigram(
        3,
        _FAIRSEQ,
        *(CHARMAP, _TRIM, _RUNS_TO_MARK),
        stripping_mask=True,
        template=_AS_ROBERTA,
        arrange=layouts.fairseq,
    ),
    "Camembert": _unigram(
        0,
        _FAIRSEQ,
        *(CHARMAP, _WORDS),
        finds_unk=True,
        stripping_mask=True,
        template=_AS_XLM_R,
        arrange=layouts.camembert,
    ),
    "Barthez": _unigram(
        3,
        _FAIRSEQ,
        If("charmap", (CHARMAP, _TRIM, _RUNS_TO_MARK), _WITHOUT_MAP),
        stripping_mask=True,
    ),
    "MBart": _MBART,
    "MBart50": _like(
        _MBART,
        _tokens(bos=None),
        normalizers=(CHARMAP, _TRIM, _RUNS_TO_SPACE),
        pre_tokenizers=(s.Metaspace(),),
        template=layouts.language_first,
        arrange=partial(layouts.fairseq, languages=layouts.MBART50_LANGUAGES),
        extend=partial(layouts.with_tokens, layouts.MBART50_LANGUAGES),
    ),
    "XGLM": _unigram(
        3,
        _FAIRSEQ | _tokens(mask=None),
        *(CHARMAP, _RUNS_TO_SPACE),
        template=("eos A", "eos A eos eos B"),
        extend=partial(layouts.with_tokens, " ".join(f"<madeupword{n}>" for n in range(7))),
    ),
}
RECIPES = {name: recipe for names, recipe in _RECIPES.items() for name in names.split()}
# Without a tokenizer.json, these load an empty vocabulary or convert it in their own way.
NEEDS_JSON: dict[str, Source] = {
    "Ergo": "SentencePiece",
    "Esmc": "vocab.txt",
    "Qwen3_5": "vocab.json",
    "SeamlessM4T": "SentencePiece",
    "XGLM": "SentencePiece",
}

# The classes that split text with Python code or with other packages, such as MeCab or Moses, by
# the file that they read. Some have their vocabulary in their code.
_UNMATCHED: dict[Source | None, str] = {
    "vocab.txt": """
        BertJapanese BertTokenizerLegacy Bertweet CpmAnt Esm GPTNeoXJapanese Phobert RoCBert
        RoFormer Tapas
    """,
    "vocab.json": """
        BioGpt BlenderbotSmall Clvp CTRL FastSpeech2Conformer Flaubert M2M100 Marian Mgpstr
        Pop2Piano Speech2Text Vits Wav2Vec2CTC Wav2Vec2PhonemeCTC XLM
    """,
    "SentencePiece": "Bartpho BertGeneration Cpm GPTSw3 MLuke PLBart Siglip SpeechT5",
    None: "ByT5 Canine Dia FSMT MyT5 Perceiver ProphetNet Rag",
}
UNMATCHED = {name: source for source, names in _UNMATCHED.items() for name in names.split()}
