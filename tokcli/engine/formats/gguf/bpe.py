"""Reads the GGUF models that have merges: `gpt2`, `gemma4` and `whitespace`."""

from __future__ import annotations

from dataclasses import replace

from tokcli.engine import spec as s
from tokcli.engine.errors import Message, Option
from tokcli.engine.formats.gguf.pre_tokenizers import PRE_TOKENIZERS, PreTokenizer
from tokcli.engine.formats.gguf.vocabulary import GgufVocabulary
from tokcli.engine.formats.json_fields import check_strings, short_repr
from tokcli.engine.formats.limits import Malformed, refuse_pattern
from tokcli.engine.formats.vocab_tables import merge_ids
from tokcli.engine.spec.patterns import PATTERNS, split_by

# Release 0.1.0 put BOS and EOS around a text for these names, which llama.cpp does not.
_WRAPPED_NAMES = ("roberta-bpe", "jina-v1-en", "jina-v2-code")
# The names that it knew. A pattern given for one of them replaces the splits and nothing else.
_FIRST_NAMES = """
    gpt-2 phi-2 mpt olmo jais trillion granite-docling gigachat mellum exaone4 roberta-bpe
    jina-v1-en jina-v2-code jina-es jina-de jina-v2-es jina-v2-de a.x-4.0 llama3 llama-v3
    llama-bpe falcon3 falcon-h1 midm-2.0 jina-v5-nano lfm2 dbrx smaug-bpe chatglm-bpe glm4 glm5
    qwen2 deepseek-r1-qwen stablelm2 hunyuan megrez solar-open grok-2 qwen35 gpt-4o llama4
    minimax-m2 tekken pixtral starcoder refact command-r smollm codeshell exaone minerva-7b falcon
    bloom poro-chat gpt3-finnish viking deepseek-coder deepseek-llm deepseek-v3 hunyuan-dense
"""
_DEFAULT_WARNING = (
    "it names no pre-tokenizer of its own, so llama.cpp's default is used. "
    "The model's tokenizer.json may give other IDs."
)
_NAME_OF_PATTERN = {PATTERNS["llama3"]: "llama3", PATTERNS["tekken"]: "tekken"}


def read_bpe(file: GgufVocabulary, pattern: str | None) -> s.Spec:
    name = "gemma4" if file.model == "gemma4" else file.fields.get("pre", str, "") or "default"
    pre = _named(name) if pattern is None else _with_pattern(file, name, pattern)
    normalizers, splits = pre.normalizers, pre.splits
    if file.model == "whitespace":
        splits = (s.WhitespaceSplit(), *splits)
        if file.fields.get("normalizer.lowercase", bool, name != "whitespace"):
            # llama.cpp lowercases each character to one character.
            normalizers = (s.Replace(s.Pattern("İ", "literal"), "i"), s.Lowercase(), *normalizers)
    if _marks_first_word(file, pre):
        splits = (s.Metaspace(prepend="first", split=False), *splits)

    model = s.MergeBpe(tuple(file.tokens), _merges(file, name), ignore_merges=pre.ignore_merges)
    if pre.alphabet == "bytes":
        splits = (*splits, s.ByteLevel(use_regex=False))
    else:
        # Without byte tokens, llama.cpp drops a character that the vocabulary lacks.
        falls_back = pre.alphabet == "characters"
        has_unk = "<0x00>" in file.ids or not falls_back or not file.corrected
        unk = file.roles.get("unk") if has_unk else None
        model = replace(model, unk=unk, byte_fallback=falls_back)

    wraps = name in _WRAPPED_NAMES and not file.corrected
    post = file.post(bos=pre.adds_bos or pre.forces_bos or wraps, eos=wraps)
    if pre.forces_bos and file.corrected and "bos" in file.roles:
        post = replace(post, prefix=(file.roles["bos"],))
    return s.Spec(
        normalizers=normalizers,
        pre_tokenizers=splits,
        model=model,
        post=post,
        decoders=_decoders(file, pre),
        warnings=(_DEFAULT_WARNING,) if name == "default" and pattern is None else (),
    )


def _named(name: str) -> PreTokenizer:
    if name in PRE_TOKENIZERS:
        return PRE_TOKENIZERS[name]
    raise Malformed(
        Message(
            "it has the unknown pre-tokenizer {}. "
            "Use the model's tokenizer.json, or give {} or {}.",
            short_repr(name),
            Option("split"),
            Option("pattern"),
        )
    )


def _with_pattern(file: GgufVocabulary, name: str, pattern: str) -> PreTokenizer:
    """Llama 3's and Tekken's patterns bring their names' other rules, such as `ignore_merges`."""
    if file.model != "gpt2":
        refuse_pattern(pattern)
    pre = PreTokenizer(())
    if name in _FIRST_NAMES.split():
        pre = PRE_TOKENIZERS[name]
    elif file.corrected:
        pre = PRE_TOKENIZERS.get(name, pre)
        if pre.alphabet != "bytes":
            refuse_pattern(pattern)
        pre = PRE_TOKENIZERS.get(_NAME_OF_PATTERN.get(pattern, ""), pre)
    return replace(pre, splits=(split_by(pattern),))


def _marks_first_word(file: GgufVocabulary, pre: PreTokenizer) -> bool:
    if not file.corrected:
        return False
    schemes = ("never", "first") if pre.alphabet == "characters" else ("never",)
    return bool(file.fields.choice("metaspace.prepend_scheme", schemes, "never") == "first")


def _merges(file: GgufVocabulary, name: str) -> tuple[tuple[int, int], ...]:
    if name == "kimi-k2" and "merges" not in file.fields:
        return ()
    merges = file.fields.get("merges", list)
    if file.corrected:
        check_strings(merges, file.fields.path("merges"))
        merges = list(dict.fromkeys(merges))  # of a repeated merge, llama.cpp keeps the first
    return merge_ids(merges, file.ids)


def _decoders(file: GgufVocabulary, pre: PreTokenizer) -> tuple[s.Decoder, ...]:
    if pre.alphabet == "bytes":
        return (s.ByteLevelDecoder(),)
    if pre.alphabet == "characters or unk":
        return (s.Fuse(),)
    steps = (s.UNMARK_SPACES, s.ByteFallback(), s.Fuse())
    return (*steps, s.StripDecoder(start=1)) if _marks_first_word(file, pre) else steps
