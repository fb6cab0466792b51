"""The tokenizer classes of transformers 5.27, by their names without "Tokenizer".

A class takes only the vocabulary from a folder, and builds the pipeline in its own code. The
downstream suite compares every entry with that code.
"""

from __future__ import annotations

from functools import partial

from tokcli.engine import spec as s
from tokcli.engine.formats.classes import families as f
from tokcli.engine.formats.classes import layouts, python_classes
from tokcli.engine.formats.classes.families import (
    like,
    literal,
    named,
    regex,
    unigram,
    unsplit_metaspace,
)
from tokcli.engine.formats.classes.recipe import (
    CHARMAP,
    UNCASED_NORMALIZER,
    If,
    Recipe,
    Source,
)
from tokcli.engine.formats.classes.settings import CLEAN_UP_BPE

GENERIC = "TokenizersBackend"

# Names in one key share a recipe.
_RECIPES = {
    f"{GENERIC} Parakeet": f.AS_FILE,
    "FNet": like(f.AS_FILE, f.ALBERT),
    "Esmc": Recipe(template=("cls A eos", ""), defaults=named(cls="<cls>", eos="<eos>")),
    # WordPiece
    "Bert ConvBert DistilBert Electra LayoutLM LayoutLMv2 Lxmert MobileBert SqueezeBert": f.BERT,
    "DPRContextEncoder DPRQuestionEncoder DPRReader": like(
        f.BERT, normalizers=(UNCASED_NORMALIZER,)
    ),
    "Funnel": like(f.BERT, f.XLNET, template=("cls A sep", "cls:2 A sep B:1 sep:1")),
    "MPNet": like(
        f.BERT, f.FAIRSEQ | named(unk="[UNK]"), template=f.AS_ROBERTA, stripping_mask=True
    ),
    "Splinter": like(
        f.BERT,
        named(question="[QUESTION]"),
        template=("cls A sep", "cls A question . sep B:1 sep:1"),
    ),
    # Byte-level BPE
    "GPT2 CodeGen": f.GPT2,
    "GPTNeoX": like(
        f.GPT2, named(pad="<|padding|>"), normalizers=(f.NFC,), template_rule="discards"
    ),
    "Whisper": like(f.GPT2, template=layouts.whisper_template),
    "Roberta Bart LED Longformer Mvp": f.ROBERTA,
    "Luke": like(f.ROBERTA, f.ENTITIES | {CLEAN_UP_BPE: True}),
    "LayoutLMv3": like(f.ROBERTA, {"add_prefix_space": True}),
    "MarkupLM": like(f.ROBERTA, template=("cls A sep", "cls A sep B sep"), stripping_mask=True),
    "Blenderbot": like(f.ROBERTA, {"add_prefix_space": True}, template=None, stripping_mask=True),
    "Deberta": like(f.ROBERTA, f.DEBERTA),
    "Qwen2": f.QWEN2,
    "Qwen3_5": like(
        f.QWEN2,
        adds_again="",
        pre_tokenizers=(s.Split(regex(f.QWEN3_5_SPLIT)), f.UNSPLIT_BYTES),
    ),
    "Cohere": like(
        f.BYTE_LEVEL,
        named(bos="<BOS_TOKEN>", eos="<|END_OF_TURN_TOKEN|>", unk="<UNK>", pad="<PAD>")
        | named(sep="<SEP>", cls="<CLS>", mask="<MASK_TOKEN>"),
        normalizers=(f.NFC,),
        pre_tokenizers=(s.Digits(individual=True), f.BYTES),
        adds_again="extra",
    ),
    "Nougat": like(
        f.BYTE_LEVEL,
        f.ANGLED | named(pad="<pad>"),
        normalizers=(s.UnicodeForm("nfkc"),),
        pre_tokenizers=(
            s.Split(literal("SPL1T-TH1S-Pl3A5E"), "removed"),
            s.Digits(individual=True),
            s.Split(literal("\n")),
            s.ByteLevel(),
        ),
        template=("bos A eos", "A B:1"),
    ),
    # BPE that marks the end of each word
    "OpenAIGPT": f.WORD_ENDS,
    "Herbert": like(
        f.WORD_ENDS,
        f.FAIRSEQ | named(bos=None, eos=None),
        normalizers=(s.BertNormalizer(strip_accents=False, lowercase=False),),
        template=f.AS_BERT,
    ),
    "CLIP": like(
        f.WORD_ENDS,
        named(bos="<|startoftext|>", eos=f.END, unk=f.END, pad=f.END),
        normalizers=(f.NFC, s.Replace(regex(r"\s+"), " "), s.Lowercase()),
        pre_tokenizers=(s.Split(regex(f.CLIP_SPLIT), "removed", invert=True), s.ByteLevel()),
        decoders=(s.ByteLevelDecoder(),),
        template=f.AS_XLM_R,
    ),
    # BPE from a SentencePiece model
    "Llama": f.LLAMA,
    "CodeLlama": like(
        f.LLAMA,
        named(prefix="▁<PRE>", middle="▁<MID>", suffix="▁<SUF>", eot="▁<EOT>", fill="<FILL_ME>")
        | {"add_bos_token": True},
        finds_unk=True,
        pre_tokenizers=(unsplit_metaspace(f.FIRST),),
        decoders=(*f.UNMARK, f.STRIP_SPACE),
        template_rule="discards",
    ),
    "Gemma": like(f.BYTE_FALLBACK, f.GEMMA),
    "Siglip2": like(f.BYTE_FALLBACK, f.GEMMA, normalizers=(s.Lowercase(), s.MARK_SPACES)),
    "Ergo": like(
        f.BYTE_FALLBACK,
        f.GEMMA | named(eos="<ctrl100>", mask=None),
        template_rule="discards",
    ),
    "Tipsv2": like(
        f.BYTE_FALLBACK,
        named(unk="<unk>", pad="<pad>") | {"do_lower_case": True},
        finds_unk=False,
        normalizers=(f.LOWERCASE, CHARMAP),
        pre_tokenizers=(f.WORDS, s.Metaspace()),
        decoders=(s.MetaspaceDecoder(), s.ByteFallback(), s.Fuse()),
    ),
    "Reformer": like(f.PIECE_BPE, named(eos="</s>", unk="<unk>"), adds_again="extra"),
    "Nllb": like(
        f.PIECE_BPE,
        f.FAIRSEQ | {"usual_lang": "eng_Latn"},
        stripping_mask=True,
        template=layouts.language_first,
        arrange=layouts.nllb,
    ),
    "SeamlessM4T": like(
        f.PIECE_BPE,
        f.FAIRSEQ | named(mask=None),
        normalizers=(
            s.Replace(regex(r"[\n\r\t]"), " "),
            If("charmap", (CHARMAP,), (s.UnicodeForm("nfkc"),)),
            f.TRIM,
            s.Replace(regex(" +▁"), s.SPACE_MARK),
            s.Replace(regex("^▁+$"), ""),
            f.RUNS_TO_MARK,
        ),
        pre_tokenizers=(s.Metaspace(prepend="first"),),
        template=layouts.seamless_template,
    ),
    # Unigram
    "T5": like(f.SENTINELS, template=f.AS_T5, arrange=layouts.t5),
    "VideoPrism": like(f.SENTINELS, arrange=layouts.t5),
    "Lasr": like(f.SENTINELS, model=s.Unigram((), (), 3), template=f.AS_T5),
    "Udop": unigram(
        2,
        f.T5 | named(sep="</s>"),
        *(CHARMAP, f.TRIM, f.RUNS_TO_MARK, f.WORDS),
        always=True,
        finds_unk=True,
        template=f.AS_T5,
    ),
    "Albert": unigram(
        1,
        f.ALBERT | {"do_lower_case": True},
        *f.QUOTES,
        *f.ALBERT_FOLDING,
        f.WORDS,
        template=f.AS_BERT,
        template_rule="yields",
    ),
    "RemBert": unigram(
        2,
        f.ALBERT | {"keep_accents": True},
        *(*f.QUOTES, f.RUNS_TO_SPACE, *f.ALBERT_FOLDING),
        template=f.AS_BERT,
        template_rule="needs_json",
        adds_again="extra",
    ),
    "XLNet": unigram(
        0,
        f.XLNET | {"unk_id": 0},
        *(*f.QUOTES, *f.NO_ACCENTS, f.LOWERCASE, CHARMAP, f.WORDS),
        always=True,
        stripping_mask=True,
        template=("A sep cls", "A sep B:1 sep:1 cls:2"),
    ),
    "BigBird": unigram(
        100,
        f.ALBERT | f.ANGLED,
        *(s.Replace(regex(r" +\z"), ""), f.RUNS_TO_MARK),
        finds_unk=True,
        stripping_mask=True,
        template=f.AS_BERT,
    ),
    "DebertaV2": unigram(
        1,
        f.DEBERTA | {"unk_id": 1},
        *(f.LOWERCASE, If("charmap", (CHARMAP, f.TRIM, f.RUNS_TO_SPACE), f.WITHOUT_MAP)),
        always=True,
        finds_unk=True,
        pre_tokenizers=(
            If("split_by_punct", (s.Punctuation(),)),
            If("add_prefix_space", (s.Metaspace(),), (s.Metaspace(prepend="first"),)),
        ),
        template=f.AS_BERT,
    ),
    "Pegasus": unigram(
        2,
        f.T5 | {"mask_token": "<mask_2>", "mask_token_sent": "<mask_1>", "offset": 103},
        *(If("charmap", (CHARMAP,), (s.Replace(regex(r"\n"), " "),)), f.RUNS_TO_SPACE),
        always=True,
        finds_unk=True,
        template=("A eos", "A B eos"),
        arrange=layouts.pegasus,
        extend=layouts.pegasus_tokens,
    ),
    "XLMRoberta": unigram(
        3, f.FAIRSEQ, CHARMAP, f.WORDS, template=f.AS_XLM_R, arrange=layouts.fairseq
    ),
    "LayoutXLM": unigram(
        3,
        f.FAIRSEQ,
        *(CHARMAP, f.TRIM, f.RUNS_TO_MARK),
        stripping_mask=True,
        template=f.AS_ROBERTA,
        arrange=layouts.fairseq,
    ),
    "Camembert": unigram(
        0,
        f.FAIRSEQ,
        *(CHARMAP, f.WORDS),
        finds_unk=True,
        stripping_mask=True,
        template=f.AS_XLM_R,
        arrange=layouts.camembert,
    ),
    "Barthez": unigram(
        3,
        f.FAIRSEQ,
        If("charmap", (CHARMAP, f.TRIM, f.RUNS_TO_MARK), f.WITHOUT_MAP),
        stripping_mask=True,
    ),
    "MBart": f.MBART,
    "MBart50": like(
        f.MBART,
        named(bos=None),
        normalizers=(CHARMAP, f.TRIM, f.RUNS_TO_SPACE),
        pre_tokenizers=(s.Metaspace(),),
        template=layouts.language_first,
        arrange=partial(layouts.fairseq, languages=layouts.MBART50_LANGUAGES),
        extend=partial(layouts.with_tokens, layouts.MBART50_LANGUAGES),
    ),
    "XGLM": unigram(
        3,
        f.FAIRSEQ | named(mask=None),
        *(CHARMAP, f.RUNS_TO_SPACE),
        template=("eos A", "eos A eos eos B"),
        extend=partial(layouts.with_tokens, " ".join(f"<madeupword{n}>" for n in range(7))),
    ),
    # Written in Python
    "BertGeneration": Recipe(
        in_python=python_classes.sentencepiece,
        defaults=f.ANGLED | named(pad="<pad>", sep="<::::>"),
        template=f.BARE,
    ),
    "GPTSw3": Recipe(
        in_python=python_classes.gpt_sw3,
        defaults=f.ANGLED | named(eos=f.END, pad="<pad>"),
        template=f.BARE,
    ),
    "Esm": Recipe(
        reads="vocab.txt",
        in_python=python_classes.esm,
        defaults=named(unk="<unk>", cls="<cls>", pad="<pad>", mask="<mask>", eos="<eos>"),
        template=("cls A eos", "cls A eos B:1 eos:1"),
    ),
    "Wav2Vec2CTC": Recipe(
        reads="vocab.json",
        in_python=python_classes.wav2vec2,
        defaults=f.ANGLED | named(pad="<pad>", word_delimiter="|"),
        template=f.BARE,
    ),
    "Mgpstr": Recipe(
        reads="vocab.json",
        in_python=python_classes.characters,
        defaults=named(unk="[GO]", bos="[GO]", eos="[s]", pad="[GO]"),
        template=f.BARE,
    ),
    "ByT5": Recipe(
        reads="config",
        in_python=python_classes.byt5,
        defaults=f.T5 | {"extra_ids": 125},
        template=f.AS_T5,
        extend=layouts.t5_tokens,
    ),
    "Perceiver": Recipe(
        reads="config",
        in_python=python_classes.perceiver,
        defaults=f.DEBERTA | named(bos="[BOS]", eos="[EOS]", unk=None),
        template=f.AS_BERT,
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
        BertJapanese BertTokenizerLegacy Bertweet CpmAnt GPTNeoXJapanese Phobert RoCBert
        RoFormer Tapas
    """,
    "vocab.json": """
        BioGpt BlenderbotSmall Clvp CTRL FastSpeech2Conformer Flaubert M2M100 Marian Pop2Piano
        Speech2Text Vits Wav2Vec2PhonemeCTC XLM
    """,
    "SentencePiece": "Bartpho Cpm MLuke PLBart Siglip SpeechT5",
    None: "Canine Dia FSMT MyT5 ProphetNet Rag",
}
UNMATCHED = {name: source for source, names in _UNMATCHED.items() for name in names.split()}
