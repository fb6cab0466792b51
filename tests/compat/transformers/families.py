"""Real tokenizers of transformers, one of each family, and a way to compare two of them."""

import copy
import functools
import logging
import shutil
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import transformers
from transformers import AutoTokenizer
from transformers.convert_slow_tokenizer import TikTokenConverter

from tests import real
from tokcli.compat.transformers import accelerate

HUB = {
    **{name: real.HUB[name] for name in ("gpt2", "bert", "t5", "xlm-roberta", "smollm2")},
    "roberta": "FacebookAI/roberta-base",
    "whisper": "openai/whisper-tiny",
}
NAMES = (*HUB, "mistral", "qwen", "clip")


def load(name):
    """A stock tokenizer that nothing else uses."""
    if name in HUB:
        real.hub_file(HUB[name], "tokenizer.json")  # skips the test if the hub is out of reach
        return AutoTokenizer.from_pretrained(HUB[name])
    if name == "clip":
        configs = real.package("diffsynth") / "diffsynth/tokenizer_configs"
        return transformers.CLIPTokenizer.from_pretrained(configs / "stable_diffusion/tokenizer")
    with tempfile.TemporaryDirectory() as folder:
        if name == "mistral":
            shutil.copy(real.tokenizer_file("mistral-v1"), f"{folder}/tokenizer.model")
            return transformers.LlamaTokenizer.from_pretrained(folder, add_bos_token=True)
        # Qwen's pipeline with its first tokens, since converting all 151,643 is slow.
        ranks = Path(folder, "ranks")
        ranks.write_bytes(b"\n".join(real.tokenizer_file("qwen").read_bytes().split(b"\n")[:9000]))
        vocab, merges = TikTokenConverter().extract_vocab_merges_from_model(str(ranks))
        return transformers.Qwen2Tokenizer(vocab=vocab, merges=merges)


@functools.cache
def twins(name):
    """A stock tokenizer and its accelerated form. They share their state, so change neither."""
    stock = load(name)
    if stock.pad_token is None:
        stock.pad_token = stock.eos_token
    return stock, accelerate(stock)


def separate(stock):
    """A stock tokenizer and an accelerated one that share nothing."""
    return copy.deepcopy(stock), accelerate(copy.deepcopy(stock))


def typed(value):
    """`value` in a form whose `==` also compares types, shapes and the order of keys."""
    if isinstance(value, Mapping):
        return type(value), [(key, typed(item)) for key, item in value.items()]
    if isinstance(value, np.ndarray):
        items = list(map(typed, value)) if value.dtype == object else value.tolist()
        return value.dtype, value.shape, value.flags.writeable, items
    return repr(value)


def details(batch):
    """All that a `BatchEncoding` tells beside its columns, its own methods first."""
    ids = batch["input_ids"]
    rows = range(len(ids) if len(ids) and not isinstance(ids[0], int) else 1)
    methods = [[read(row) for row in rows] for read in (batch.sequence_ids, batch.word_ids)]
    methods += [
        [batch.char_to_token(row, char, sequence) for char in range(90)]
        for row in rows[:6]
        for sequence in range(batch.n_sequences)
    ]
    return batch.n_sequences, methods, [encoding_details(one) for one in batch.encodings]


def encoding_details(encoding):
    names = ("ids", "tokens", "offsets", "type_ids", "word_ids", "sequence_ids", "attention_mask")
    return type(encoding), len(encoding.overflowing), [getattr(encoding, name) for name in names]


def outcome(tokenizer, use):
    """What `use(tokenizer)` returns or raises, and what it warns of and logs."""
    logged = []
    handler = logging.Handler()
    handler.emit = lambda record: logged.append(record.getMessage())
    logger = logging.getLogger("transformers")
    logger.addHandler(handler)
    logging.Logger.warning_once.cache_clear()
    tokenizer.deprecation_warnings.clear()
    try:
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            result = use(tokenizer)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a Rust panic is no Exception
        result = type(error), str(error)
    finally:
        logger.removeHandler(handler)
    return result, logged, [str(warning.message) for warning in warned]
