"""Each real tokenizer in its own library, behind one interface."""

import importlib
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace
from unittest import mock

import sentencepiece
import tiktoken
import tokenizers

from tests import real


@dataclass
class Library:
    encode: Callable
    decode: Callable
    wrap: Callable | None = None  # encodes with the model's own special tokens
    special: dict = field(default_factory=dict)
    processor: sentencepiece.SentencePieceProcessor | None = None  # of a Unigram `.model`


def library(name):
    if name in real.HUB:
        return hugging_face(real.tokenizer_file(name))
    if name in (*real.OPENAI, "p50k_edit", "o200k_harmony"):
        return _openai(name)
    if name.startswith("tekken"):
        return _tekken(real.tokenizer_file(name))
    if name.startswith("llama"):
        return _llama(name)
    return _qwen() if name == "qwen" else sentence_piece(real.tokenizer_file(name))


def hugging_face(path):
    stock = tokenizers.Tokenizer.from_file(str(path))
    stock.no_truncation()
    stock.no_padding()
    added = stock.get_added_tokens_decoder()
    return Library(
        lambda text: stock.encode(text, add_special_tokens=False).ids,
        lambda ids: stock.decode(ids, skip_special_tokens=False),
        lambda text: stock.encode(text).ids,
        {token.content: id for id, token in added.items() if token.special},
    )


def sentence_piece(path):
    from sentencepiece.sentencepiece_model_pb2 import ModelProto

    stock = sentencepiece.SentencePieceProcessor(model_file=str(path))
    unigram = ModelProto.FromString(path.read_bytes()).trainer_spec.model_type == 1
    ids = range(stock.vocab_size())
    return Library(
        stock.encode,
        stock.decode,
        special={
            stock.id_to_piece(i): i for i in ids if stock.is_control(i) or stock.is_unknown(i)
        },
        processor=stock if unigram else None,
    )


def _openai(name):
    real.data("openai")  # the session's tiktoken cache is made of these files
    stock = tiktoken.get_encoding(name)

    def encode(text):
        return stock.encode(text, allowed_special="all")

    special = {text: stock.encode_single_token(text) for text in stock.special_tokens_set}
    return Library(encode, stock.decode, encode, special)


def _tekken(path):
    from mistral_common.tokens.tokenizers.tekken import SpecialTokenPolicy, Tekkenizer

    stock = Tekkenizer.from_file(path)
    return Library(
        lambda text: stock.encode(text, bos=False, eos=False),
        lambda ids: stock.decode(ids, SpecialTokenPolicy.KEEP),
        lambda text: stock.encode(text, bos=True, eos=False),
        {stock.id_to_piece(id): id for id in stock.special_ids},
    )


def _llama(name):
    with mock.patch.object(sys, "path", [str(real.package("llama-models")), *sys.path]):
        module = importlib.import_module(f"llama_models.{name}.tokenizer")
    stock = module.Tokenizer(real.tokenizer_file(name))
    return Library(
        lambda text: stock.encode(text, bos=False, eos=False, allowed_special="all"),
        stock.decode,
        lambda text: stock.encode(text, bos=True, eos=False, allowed_special="all"),
        stock.special_tokens,
    )


def _qwen():
    # Its module imports the whole agent framework for a logger.
    with mock.patch.dict(sys.modules, {"qwen_agent.log": SimpleNamespace(logger=None)}):
        module = runpy.run_path(str(real.tokenizer_file("qwen").with_name("tokenization_qwen.py")))
    stock = module["QWenTokenizer"](str(real.tokenizer_file("qwen")))
    return Library(stock.encode, stock._decode, stock.encode, stock.special_tokens)
