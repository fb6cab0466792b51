"""The names of the files that tokenizers come in. Both `loading` and `formats` go by them."""

# OpenAI's rank files, with their SHA-256.
RANK_FILES = {
    "r50k_base": "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
    "p50k_base": "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069",
    "cl100k_base": "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
    "o200k_base": "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d",
}

MAX_TOKENIZER_BYTES = 256 << 20
GGUF_MAGIC = b"GGUF"
# The first line of a config while the files beside it are being replaced.
UNFINISHED = b"tokcli has not finished writing this tokenizer. If it was stopped, run it again.\n"

CONFIG = "tokenizer_config.json"
MODEL_CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
ID_MAP = "id_map.json"  # the old ID of each token of a trimmed tokenizer
PIECE_MODEL = "tokenizer.model"
FAIRSEQ_MODEL = "sentencepiece.bpe.model"
MERGES = "merges.txt"
RANK_COMPANION = ".json"  # after a rank file's whole name
KIMI_RANKS = "tiktoken.model"
TEMPLATE = "chat_template.jinja"
MORE_TEMPLATES = "additional_chat_templates"
COMPANIONS = (
    CONFIG,
    "special_tokens_map.json",
    "added_tokens.json",
    TEMPLATE,
    "chat_template.json",
)
# All that is read beside a tokenizer. The model's own config may name the tokenizer's class.
COMPANIONS_AND_MODEL_CONFIG = (*COMPANIONS, MODEL_CONFIG)
# A folder's tokenizer is the first of these that it holds.
MAIN_FILES = (
    "tokenizer.json",
    "tekken.json",
    "tokenizer.model",
    "spiece.model",
    "spm.model",
    "qwen.tiktoken",
    "vocab.json",
    "vocab.txt",
    FAIRSEQ_MODEL,
    "sentencepiece.model",
    KIMI_RANKS,
)
# A vocabulary, and the merges that go with it.
PAIRS = {"vocab.json": MERGES, "encoder.json": "vocab.bpe"}
# Every file that some loader takes a part of a folder's tokenizer from.
TOKENIZER_FILES = (*MAIN_FILES, MERGES, "encoder.json", "vocab.bpe", *COMPANIONS)
TOKENIZER_EXTENSIONS = (".json", ".model", ".txt", ".tiktoken", ".gguf", ".bpe")

# The files that are asked of the hub. A cached copy of a repository stores these names in
# `FETCHED_LIST`, which tells a file that the repository lacks from one that was never asked for.
HUB_FILES = (*MAIN_FILES, "encoder.json", *PAIRS.values(), *COMPANIONS_AND_MODEL_CONFIG)
FETCHED_LIST = ".fetched"
