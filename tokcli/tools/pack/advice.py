"""What a user should know of a job before a long training run relies on its shards."""

from __future__ import annotations

import os
from collections.abc import Iterator

from tokcli.engine.documents.data_sets.splits import times_loaded
from tokcli.engine.errors import Message, Option, counted
from tokcli.engine.tokenizer import Tokenizer
from tokcli.tools.pack.llmc import MIN_SHARD_TOKENS, joins_shards
from tokcli.tools.pack.manifest import SPLITS, Change, Manifest, Options, SourceShare, Split

# What base models put between documents, where their chat models' EOS ends a turn.
_END_OF_TEXT = ("<|endoftext|>", "<|end_of_text|>", "<eos>")
_END_OF_TURN = ("<|im_end|>", "<|eot_id|>", "<|eot|>", "<end_of_turn>", "<|end|>", "<|return|>")
_NANOGPT_VOCABULARY = 50_304  # which its train.py assumes
_NANOGPT_BLOCK_SIZE = 1024  # its default
_TRL_MAX_LENGTH = 1024  # the default of SFTConfig
_SPLIT_NAMES = {"train": "training", "val": "validation"}
_CHANGES: dict[Change, str] = {
    "no-loss": "Dropped {} with no reply to learn from",
    "overlong": "Dropped {} that did not fit in a row",
    "truncated": "Cut {} to fit in a row",
    "truncated-no-loss": "Dropped {} whose first reply lies beyond the end of a row",
}


def notices_before(tokenizer: Tokenizer, options: Options, *, chose_eos: bool) -> Iterator[str]:
    """Where the tokens around a document are not those that the model was trained with."""
    if options.chat:
        return
    text, bos = tokenizer.vocabulary.text, tokenizer.roles.get("bos")
    if options.bos_id is None and bos in tokenizer.prefix_ids and bos != options.eos_id:
        yield Message(
            "{} starts a text with {}, and these documents will not. To add it, give {}.",
            *(tokenizer.name, text(bos), Option("bos", True)),
        )
    if not chose_eos and options.eos_id is not None and text(options.eos_id) in _END_OF_TURN:
        special = tokenizer.special_tokens
        other = next((name for name in _END_OF_TEXT if name in special), None)
        advice = Message("For another token, give {}.", Option("eos_id", metavar="ID"))
        if other:
            advice = Message("For {}, give {}.", other, Option("eos_id", special[other]))
        yield Message(
            "Each document will end in {}, which ends a turn of a chat. {}",
            *(text(options.eos_id), advice),
        )


def notices_after(manifest: Manifest, tokenizer: Tokenizer) -> Iterator[str]:
    options = manifest.options
    if options.format == "nanogpt" and tokenizer.max_id >= _NANOGPT_VOCABULARY:
        yield (
            f"nanoGPT assumes {_NANOGPT_VOCABULARY:,} tokens. Tell it of these "
            f'{tokenizer.max_id + 1:,} as "vocab_size" in a meta.pkl beside train.bin.'
        )
    if options.max_tokens and not options.mix and manifest.sources:
        (source,) = manifest.sources
        if source.wanted_tokens < options.max_tokens:
            yield Message(
                "The input has fewer tokens than {}, so all of it is used, once.",
                Option("max_tokens"),
            )
    longest = options.seq_len or (manifest.conversations.longest if manifest.conversations else 0)
    if longest > _TRL_MAX_LENGTH:
        harm = "no longer matches their seq_lengths" if options.chat else "drops the rest of each"
        yield (
            f"Give TRL max_length={longest} or None. "
            f"By default it cuts rows at {_TRL_MAX_LENGTH:,} tokens, which {harm}."
        )


def warnings_after(manifest: Manifest, folder: str) -> Iterator[str]:
    options = manifest.options
    tokens = {s: sum(one.tokens for one in manifest.shards if one.split == s) for s in SPLITS}
    splits = {shard.split for shard in manifest.shards}
    if options.val_fraction and len(splits) == 1:
        yield Message(
            "{} drew {} document of {}. It draws whole documents: see {} and {}.",
            Option("val_fraction"),
            "no" if "train" in splits else "every",
            f"{manifest.documents:,}",
            *(Option("lines", True), Option("separator")),
        )
    for source in manifest.sources or ():
        yield from _of_source(source, options)
    if manifest.conversations:
        for change, changed in manifest.conversations.changes.items():
            what = counted(changed.count, "conversation")
            yield f"{_CHANGES[change].format(what)}. The first: {changed.first}."
    if joins_shards(options):
        yield from _of_llmc(manifest, tokens)
    if options.format == "nanogpt":
        for shard in manifest.shards:
            if shard.tokens <= _NANOGPT_BLOCK_SIZE:
                yield (
                    f"{shard.path} is too short for nanoGPT's default block_size of "
                    f"{_NANOGPT_BLOCK_SIZE:,} tokens: it has {shard.tokens:,}."
                )
        if not options.val_fraction:
            yield Message(
                "There is no val.bin, which nanoGPT also reads. For one, add {} and {}.",
                *(Option("val_fraction", 0.005), Option("force", True)),
            )
        if os.path.exists(meta := os.path.join(folder, "meta.pkl")):
            yield f"nanoGPT takes its vocabulary from {meta}. Delete that if it is of other data."
    if options.format == "parquet" and any(times_loaded(one.path) > 1 for one in manifest.shards):
        yield Message(
            "The name in {} holds a split's, so `datasets` would load a shard of this folder "
            "twice, or into two splits. Choose a name without train, test, eval, dev or val.",
            Option("output"),
        )


def _of_source(source: SourceShare, options: Options) -> Iterator[str]:
    name = source.path or "The input"
    if source.epochs and source.epochs > 1:
        times = max(round(source.epochs, 2), 1.01)
        yield f"{name} is repeated to fill its share: it is used {times:,g} times."
    if source.is_cut:
        yield Message(
            "{} has long documents, so the last that is used was cut short. "
            "To use whole ones, make them shorter with {} or {}.",
            *(name, Option("lines", True), Option("separator")),
        )
    elif options.mix and not source.wanted_tokens:
        yield f"{name} gave nothing, since its share is less than one token."
    elif options.mix and source.tokens < 0.9 * source.wanted_tokens:
        yield (
            f"{name} gave {source.tokens:,} of the {source.wanted_tokens:,} tokens of its share, "
            "since its next conversation was too long for the rest."
        )


def _of_llmc(manifest: Manifest, tokens: dict[Split, int]) -> Iterator[str]:
    need = (
        f"llm.c needs processes × batch × length + 1, which is {MIN_SHARD_TOKENS:,} in its script"
    )
    short = [shard for shard in manifest.shards if shard.tokens < MIN_SHARD_TOKENS]
    for split in dict.fromkeys(shard.split for shard in short):
        if tokens[split] < MIN_SHARD_TOKENS:
            yield f"The {_SPLIT_NAMES[split]} split has only {tokens[split]:,} tokens. {need}."
        else:
            yield Message(
                "Some {} shards are short. {}. To join them, pack again with {} and no {}.",
                *(_SPLIT_NAMES[split], need, Option("force", True), Option("part")),
            )
