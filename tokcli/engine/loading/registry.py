"""The names that stand for a tokenizer, such as "gpt2" and "gpt-4o"."""

from __future__ import annotations

from tokcli.engine.errors import Call, Message, Option
from tokcli.engine.util.filenames import RANK_FILES

# Each encoding's rank file. Two differ from another only in their special tokens.
ENCODINGS = {name: name for name in RANK_FILES} | {
    "p50k_edit": "p50k_base",
    "o200k_harmony": "o200k_base",
}

_OPENAI_MODELS = {
    "o200k_base": "o200k gpt-5 gpt-4.5 gpt-4.1 gpt-4o chatgpt-4o o1 o3 o4-mini",
    "o200k_harmony": "gpt-oss",
    "cl100k_base": "cl100k gpt-4 gpt-3.5 gpt-3.5-turbo gpt-35-turbo davinci-002 babbage-002 "
    "text-embedding-3-small text-embedding-3-large text-embedding-ada-002",
    "p50k_base": "p50k text-davinci-003 text-davinci-002 code-davinci-002 code-davinci-001 "
    "code-cushman-002 code-cushman-001 davinci-codex cushman-codex",
    "p50k_edit": "text-davinci-edit-001 code-davinci-edit-001",
    "r50k_base": "r50k davinci curie babbage ada text-davinci-001 text-curie-001 "
    "text-babbage-001 text-ada-001",
}
MODELS = {model: name for name, models in _OPENAI_MODELS.items() for model in models.split()}
# These also come with a size or a date after them, as in gpt-4o-mini-2024-07-18.
_FAMILIES = ("gpt-", "chatgpt-", "o1", "o3", "o4")

REPOSITORIES = {
    "gpt2": "openai-community/gpt2",
    "gpt-2": "openai-community/gpt2",
    "llama2": "meta-llama/Llama-2-7b-chat-hf",
    "llama3": "meta-llama/Llama-3.1-8B-Instruct",
    "llama4": "meta-llama/Llama-4-Scout-17B-16E-Instruct",
    "mistral": "mistralai/Mistral-7B-Instruct-v0.3",
    "mistral-nemo": "mistralai/Mistral-Nemo-Instruct-2407",
    "qwen": "Qwen/Qwen3-8B",
    "qwen2.5": "Qwen/Qwen2.5-7B-Instruct",
    "qwen3": "Qwen/Qwen3-8B",
    "deepseek": "deepseek-ai/DeepSeek-V3",
    "gemma2": "google/gemma-2-9b-it",
    "gemma3": "google/gemma-3-4b-it",
    "phi4": "microsoft/phi-4",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "bert": "google-bert/bert-base-uncased",
    "bert-cased": "google-bert/bert-base-cased",
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/xlm-roberta-base",
    "t5": "google-t5/t5-small",
}

_PRIVATE = {"claude": "Anthropic", "gemini": "Google"}


def encoding_for(name: str) -> str | None:
    """The OpenAI encoding that an encoding's or a model's name stands for."""
    name = name.lower()
    if name.startswith("ft:"):  # ft:gpt-4o:company:suffix:id
        name = name.split(":")[1]
    if name in ENCODINGS:
        return name
    if name.startswith("gpt-5."):
        return MODELS["gpt-5"]
    while name not in MODELS and name.startswith(_FAMILIES) and "/" not in name and "-" in name:
        name = name.rpartition("-")[0]
    return MODELS.get(name)


def private_maker(name: str) -> str | None:
    """Who makes this model, if they do not publish its tokenizer."""
    model = name.lower().removeprefix("anthropic/").removeprefix("google/")
    if "/" in model:
        return None
    return next((maker for start, maker in _PRIVATE.items() if model.startswith(start)), None)


def suggestion(name: str) -> str:
    """A sentence that offers the nearest known name. It may be a `Message`."""
    from difflib import get_close_matches

    known = ["builtin", *ENCODINGS, *MODELS, *REPOSITORIES, *REPOSITORIES.values()]
    near = get_close_matches(name if "/" in name else name.lower(), known, 1, 0.7)
    if near and near[0] != name:
        return f"Did you mean {near[0]}?"
    return Message("{} shows the known names.", Call("info", Option("list", "names")))
