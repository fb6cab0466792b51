"""Runs llama.cpp's converter on a model whose tokenizer it would not recognise.

    python -m tokcli.compat.llama_cpp llama.cpp/convert_hf_to_gguf.py MODEL_FOLDER [ITS FLAGS]

The converter knows byte-level tokenizers only by a hash, and takes most models' tokenizer.model for
BPE. Here it is told the exact pre-tokenizer, or that the model is Unigram. It does all the rest.
"""

from __future__ import annotations

import argparse
import logging
import runpy
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import tokcli
from tokcli.engine.conversion.llama_cpp_support import llama_cpp_support
from tokcli.render.common.flags import with_flags


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "python -m tokcli.compat.llama_cpp",
        description="Run llama.cpp's converter on a model whose tokenizer it would not recognise.",
    )
    parser.add_argument("--pre", metavar="NAME", help="use this pre-tokenizer, exact or not")
    parser.add_argument("script", type=Path, help="the path of convert_hf_to_gguf.py")
    parser.add_argument("rest", nargs=argparse.REMAINDER, help="the model's folder, and its flags")
    given = parser.parse_args(arguments)
    sys.path[:0] = [str(given.script.parent), str(given.script.parent / "gguf-py")]
    sys.argv = [str(given.script), *given.rest]
    try:
        _patch(_text_model(given.script), given.pre)
        runpy.run_path(str(given.script), run_name="__main__")
    except tokcli.TokcliError as error:
        parser.exit(2, f"error: {with_flags(error)}\n")


def _text_model(script: Path) -> Any:
    """The converter's class that reads a tokenizer."""
    if not (script.is_file() and (script.parent / "conversion" / "base.py").is_file()):
        raise tokcli.TokcliError(
            f"{script} is no converter with a folder `conversion` beside it. "
            "Name convert_hf_to_gguf.py in a recent checkout of llama.cpp."
        )
    return import_module("conversion.base").TextModel


def _patch(text_model: Any, forced: str | None) -> None:
    by_hash, set_pieces = text_model.get_vocab_base_pre, text_model._set_vocab_sentencepiece

    def pre_tokenizer(model: Any, loaded: object) -> str:
        if not forced and (known := _recognised(by_hash, model, loaded)):
            return known
        tokenizer = tokcli.load(model.dir_model)
        name = forced or _exact_name(tokenizer)
        if tokenizer.model == "bpe":  # llama.cpp would guess these from the name
            model.gguf_writer.add_add_bos_token(bool(tokenizer.prefix_ids))
            model.gguf_writer.add_add_eos_token(bool(tokenizer.suffix_ids))
        return name

    def set_pieces_and_kind(model: Any, *arguments: Any, **keywords: Any) -> None:
        tokenizer = tokcli.load(model.dir_model)
        set_pieces(model, *arguments, **keywords)
        if not forced:
            _exact_name(tokenizer)
        if tokenizer.model == "unigram":
            model.gguf_writer.add_tokenizer_model("t5")  # llama.cpp's name for any Unigram

    text_model.get_vocab_base_pre = pre_tokenizer
    text_model._set_vocab_sentencepiece = set_pieces_and_kind


def _recognised(by_hash: Callable[[Any, object], str], model: Any, loaded: object) -> str | None:
    """The name that the converter finds by itself. Its complaint about finding none is muted."""
    logging.disable(logging.WARNING)
    try:
        return by_hash(model, loaded)
    except NotImplementedError:
        return None
    finally:
        logging.disable(logging.NOTSET)


def _exact_name(tokenizer: tokcli.Tokenizer) -> str:
    support = llama_cpp_support(tokenizer)
    if support.pre_tokenizer is None:
        nearest = f" --pre {support.nearest} converts it anyway." if support.nearest else ""
        raise tokcli.TokcliError(
            f"{with_flags(support.reason)}\nNo pre-tokenizer of llama.cpp is exact.{nearest}"
        )
    return support.pre_tokenizer


if __name__ == "__main__":
    main()
