"""Refuses an output whose name asks for a format that the new tokenizer could not have."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from typing import Any

from tokcli.engine.conversion.targets import TITLES, target_of
from tokcli.engine.documents.options import InputOptions
from tokcli.engine.documents.sources import COMPRESSED
from tokcli.engine.errors import Message, Option, OptionError
from tokcli.engine.observer import SILENT
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.util.files import is_folder
from tokcli.tools.train.learner import from_corpus

# The endings of names that promise a format which `train` does not write.
_UNWRITTEN = {
    (".spm",): "a SentencePiece model under that name",
    ("vocab.txt", ".vocab"): "a list of tokens",
    ("merges.txt", ".bpe"): "a list of merges",
    COMPRESSED: "a compressed file",
}
_OWN_PATTERN = ("superwords", "phrases", "isolate_newlines")
_DECIDE_THE_SPLIT = ("like", "pattern", "textbook", "end_of_word", "digits", *_OWN_PATTERN)
_NORMALIZING = ("normalize", "lowercase")
_SENTENCE = "In 2024, the other one said that it was there."


def check_format(path: str, config: TrainConfig) -> None:
    if is_folder(path):
        return
    for endings, what in _UNWRITTEN.items():
        if path.lower().endswith(endings):
            raise OptionError(
                "{} asks for {}, which training cannot write.\n"
                "End the name in .json, .model, .tiktoken or .gguf, or name a folder.",
                Option("output", path),
                what,
            )
    if (target := target_of(path)) == "hf":
        return
    if config.like:
        _rehearse(path, config)
        return
    if target == "tiktoken":
        what, (add, drop) = "tiktoken's format", _for_tiktoken(config)
    elif target == "sentencepiece":
        what, (add, drop) = "SentencePiece's format", _for_sentencepiece(config)
    else:
        import_module("tokcli.engine.formats.gguf.writer")  # which fails now if it lacks its extra
        what, (add, drop) = "GGUF", _for_llama_cpp(config)
    if config.algo == "shortest":
        raise OptionError(
            "{} asks for {}, which cannot hold a tokenizer of {}.\n"
            "End the name in .json, or name a folder.{}",
            Option("output", path),
            what,
            Option("algo", "shortest"),
            Message(" For tiktoken, train with {} instead.", Option("phrases", True))
            if target == "tiktoken"
            else "",
        )
    drop = [name for name in drop if getattr(config, name)]
    changes = []
    if add:
        changes.append(Message("use {}", Message.joined(" ", add)))
    if drop:
        changes.append(Message("drop {}", Message.joined(", ", list(map(Option, drop)))))
    if changes:
        raise OptionError(
            "{} asks for {}, which cannot hold this tokenizer.\n"
            "Either {}, or end the name in .json.",
            Option("output", path),
            what,
            Message.joined(" and ", changes),
        )
    if config.digits or config.special_at:
        _rehearse(path, config)


def with_usable_advice(reason: str, config: TrainConfig) -> str:
    """Rewrites the "Train with X." that ends a converter's reason, if X alone would not help.

    Beside `like` or `phrases`, for example, X is refused, so the advice must say to drop those.
    """
    obstacles = [Option(name) for name in _DECIDE_THE_SPLIT if getattr(config, name)]
    if config.algo == "shortest":
        obstacles.append(Option("algo", "shortest"))
    *cause, last = [part for part in Message.of(reason).parts if part not in ("", ".")]
    if not (obstacles and isinstance(last, Option) and "Train " in str(cause[-1])):
        return reason
    cause[-1] = str(cause[-1]).rpartition("Train ")[0]
    return Message(
        "{}Train BPE with {}, and without {}.",
        Message.joined("", cause),
        Option("split", "sentencepiece" if last.value == "sentencepiece" else "gpt2"),
        Message.joined(" or ", obstacles),
    )


def _rehearse(path: str, config: TrainConfig) -> None:
    """Trains on one sentence and converts that, for pipelines that no list of settings covers."""
    from tokcli.engine.conversion.convert import convert  # slow to import

    alone: dict[str, Any] = {"mix": {}, "balance": None, "fair": False, "eval": (), "sweep": ()}
    small = replace(config, **alone, memory=None, trace=False, min_count=1)
    spec = from_corpus(InputOptions(text=_SENTENCE), small, 1, SILENT)().spec
    conversion = convert(Tokenizer.from_spec(spec), path)
    if conversion.exact:
        return
    if not config.like and config.digits:
        raise OptionError(
            "{} asks for {}, which cannot cut numbers as {} does with this split.\n"
            "Drop that, or end the name in .json.",
            Option("output", path),
            TITLES[conversion.target],
            Option("digits", config.digits),
        )
    raise OptionError(
        "{} asks for {}, which cannot hold this tokenizer. {}\n"
        "End the name in .json, or name a folder.",
        Option("output", path),
        TITLES[conversion.target],
        with_usable_advice(conversion.reasons[0], config),
    )


def _for_tiktoken(config: TrainConfig) -> tuple[list[Option], list[str]]:
    """The settings to add and those to drop, for byte-level BPE over text that is left as it is."""
    add = []
    if config.algo != "bpe" and not config.uses_bytes:
        add.append(Option("algo", "bpe"))
    if config.alphabet == "chars":
        add.append(Option("alphabet", "bytes"))
    if config.split in ("whitespace", "bert", "sentencepiece"):
        add.append(Option("split", "o200k"))
    return add, ["textbook", "score", "byte_fallback", "coverage", "end_of_word", *_NORMALIZING]


def _for_sentencepiece(config: TrainConfig) -> tuple[list[Option], list[str]]:
    """Likewise, for BPE or Unigram over the raw stream of characters."""
    add = []
    # SentencePiece gives one unknown token for a run of them, and these models give one for each.
    if config.algo in ("wordpiece", "word") or (config.algo == "char" and not config.byte_fallback):
        add.append(Option("algo", "bpe"))
    if config.split != "sentencepiece":
        add.append(Option("split", "sentencepiece"))
    if config.alphabet == "bytes":
        add.append(Option("alphabet", "chars"))
    return add, ["textbook", "score", "pattern", *_OWN_PATTERN, "end_of_word", *_NORMALIZING]


def _for_llama_cpp(config: TrainConfig) -> tuple[list[Option], list[str]]:
    """Likewise, for a split that llama.cpp has, or its two models from SentencePiece."""
    if config.algo == "bpe" and config.uses_bytes:
        add, drop = _for_tiktoken(config)
        if config.splitting.split not in ("gpt2", "cl100k", "llama3", "qwen", None):
            add = [Option("split", "gpt2")]
        return add, [*drop, *_OWN_PATTERN]
    add, drop = _for_sentencepiece(config)
    # Its BPE needs byte fallback, and its Unigram has none.
    if config.uses_byte_fallback == (config.algo == "unigram"):
        add.append(Option("byte_fallback", config.algo != "unigram"))
    return add, drop
