"""A stream's steps join to what the stock library decodes, and come as early as they can."""

import codecs
import json
import random
from itertools import product, takewhile

import pytest
from tokenizers import Tokenizer as Stock

from tests import real
from tests.oracles import pipelines
from tests.oracles.libraries import library
from tokcli import Tokenizer
from tokcli.engine import formats

FAMILIES = ["gpt2", "bert", "t5", "cl100k_base", "mistral-v1", "unigram-ja"]
PIECES = ["a", "▁a", "▁", " ", "", "##b", "b</w>", "</w>", "</", "w>", "|", "Ġ", "Ã", "©", "."]
PIECES += ["<0x20>", "<0x0A>", "<0xC3>", "<0xA9>", "<0xFF>", "▁<0x41>", "<s>"]

BYTES, FUSE = {"type": "ByteFallback"}, {"type": "Fuse"}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}


def replace(old, new):
    return {"type": "Replace", "pattern": {"String": old}, "content": new}


def strip(start, stop):
    return {"type": "Strip", "content": " ", "start": start, "stop": stop}


CHAINS = {
    "llama": [replace("▁", " "), BYTES, FUSE, strip(1, 0)],
    "gemma": [replace("▁", " "), BYTES, FUSE],
    "bytes, then metaspace": [BYTES, METASPACE],
    "end of word": [{"type": "BPEDecoder", "suffix": "</w>"}],
    "clip": [BYTE_LEVEL, replace("</w>", " ")],
    "ctc": [{"type": "CTC", "pad_token": "<s>", "word_delimiter_token": "|", "cleanup": True}],
}


def with_decoders(decoder):
    model = {"type": "WordLevel", "vocab": {p: i for i, p in enumerate(PIECES)}, "unk_token": "a"}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [{"id": len(PIECES) - 1, "content": "<s>", "special": True} | flags]
    source = json.dumps({"model": model, "added_tokens": added, "decoder": decoder})
    return Tokenizer.from_spec(formats.read(source.encode())), Stock.from_str(source)


def streamed(stream, ids, draw):
    """The text of `ids`, given one at a time and a few at a time."""
    text, start = "", 0
    while start < len(ids):
        size = draw.choice([None, None, 0, 1, 3])
        text += stream.step(ids[start] if size is None else ids[start : start + size])
        start += 1 if size is None else size
    return text + stream.finish()


@pytest.mark.parametrize("name", FAMILIES)
def test_any_ids_of_a_real_tokenizer(name):
    ours, stock, draw = real.tokenizer(name), library(name), random.Random(name)
    special = sorted(stock.special.values())
    ordinary = [id for id in range(min(len(ours), 30_000)) if id not in special]
    plain, skipping = ours.decode_stream(), ours.decode_stream(skip_special=True)
    for _ in range(500):
        ids = [draw.choice(draw.choice((ordinary, ordinary[:400]))) for _ in range(8)]
        assert streamed(plain, ids, draw) == stock.decode(ids), ids
        ids.insert(draw.choice([0, 4, 8]), draw.choice(special))
        assert streamed(plain, ids, draw) == ours.decode(ids), ids
        assert streamed(skipping, ids, draw) == ours.decode(ids, skip_special=True), ids


@pytest.mark.parametrize("name", FAMILIES)
def test_real_text_waits_only_for_the_end_of_a_character(name):
    tokenizer = real.tokenizer(name)
    ids, stream, text = tokenizer.encode("Hello world\n🦜 ok, 世界!"), tokenizer.decode_stream(), ""
    for count, id in enumerate(ids, 1):
        text += stream.step(id)
        whole_characters = codecs.getincrementaldecoder("utf-8")().decode
        assert text == whole_characters(tokenizer.decode_bytes(ids[:count]))
    assert stream.finish() == ""


@pytest.mark.parametrize("seed", range(150))
def test_any_chain_of_decoders(seed):
    draw = random.Random(seed)
    if seed < len(CHAINS):
        decoder = {"type": "Sequence", "decoders": [*CHAINS.values()][seed]}
    else:
        decoder = pipelines.decoder(draw)
    ours, stock = with_decoders(decoder)
    for skip in False, True:
        stream = ours.decode_stream(skip_special=skip)
        for _ in range(40):
            ids = [*draw.choices(range(len(PIECES)), k=draw.randint(0, 6)), draw.randrange(20)]
            expected = stock.decode(ids, skip_special_tokens=skip)
            assert ours.decode(ids, skip_special=skip) == expected, (decoder, ids)
            assert streamed(stream, ids, draw) == expected, (decoder, ids)


@pytest.mark.parametrize("chain", sorted(CHAINS.keys() - {"bytes, then metaspace"}))
def test_all_text_that_no_later_id_can_change_is_given(chain):
    ours, stock = with_decoders({"type": "Sequence", "decoders": CHAINS[chain]})
    draw, every_id = random.Random(chain), range(len(PIECES))
    endings = [[], *([id] for id in every_id), *map(list, product(every_id, repeat=2))]
    for _ in range(60):
        ids = draw.choices(every_id, k=3)
        futures = [stock.decode(ids + ending, skip_special_tokens=False) for ending in endings]
        columns = takewhile(lambda chars: len(set(chars)) == 1, zip(*futures, strict=False))
        assert ours.decode_stream().step(ids) == "".join(chars[0] for chars in columns), ids


def test_spaces_that_the_end_may_lose_are_held_back():
    ours, _ = with_decoders({"type": "Sequence", "decoders": [FUSE, strip(0, 1)]})
    stream = ours.decode_stream()
    assert [stream.step(PIECES.index(piece)) for piece in "a  a "] == ["a", "", " ", " a", ""]
    assert stream.finish() == ""
