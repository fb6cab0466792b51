import hashlib
from dataclasses import fields, replace
from typing import get_args

import pytest

from tests import real
from tokcli.engine import spec as steps
from tokcli.engine.spec.fingerprint import _FORMAT, fingerprint

SPEC = steps.Spec(
    added=(steps.AddedToken(3, "<s>", lstrip=True),),
    normalizers=(steps.UnicodeForm("nfc"),),
    pre_tokenizers=(steps.ByteLevel(),),
    model=steps.MergeBpe(("a", "é", "aé"), ((0, 1),)),
    post=steps.PostProcessor(prefix=(3,)),
)


def test_it_is_the_documented_serialisation():
    serialised = (
        rb'{"added":[{"id":3,"lstrip":true,"text":"<s>","type":"added"}],'
        rb'"model":{"merges":[[0,1]],"tokens":["a","\u00e9","a\u00e9"],"type":"merge_bpe"},'
        rb'"normalizers":[{"form":"nfc","type":"unicode"}],"prefix":[3],'
        rb'"splitters":[{"type":"byte_level"}]}'
    )
    assert fingerprint(SPEC) == "tk1:" + hashlib.sha256(serialised).hexdigest()[:32]


def test_the_tokens_of_a_rank_file_are_in_hex():
    serialised = rb'{"model":{"tokens":["00ff",null,"","6162"],"type":"rank_bpe"}}'
    spec = steps.Spec(model=steps.RankBpe((b"\0\xff", None, b"", b"ab")))
    assert fingerprint(spec) == "tk1:" + hashlib.sha256(serialised).hexdigest()[:32]


def test_it_covers_every_option_of_every_step():
    kinds = [*get_args(steps.Normalizer | steps.PreTokenizer | steps.Model), steps.AddedToken]
    for kind in kinds:
        assert set(_FORMAT[kind][1]) == {field.name for field in fields(kind)}, kind


def test_what_decides_no_id_is_left_out():
    beside = {"roles": {"bos": 3}, "chat_templates": {"default": "x"}, "format": "other"}
    assert fingerprint(replace(SPEC, decoders=(steps.Fuse(),), **beside)) == fingerprint(SPEC)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gpt2", "tk1:7165c22a28370f1c6ecc7b3930f00a39"),
        ("cl100k_base", "tk1:0e7bbc7b7e09f6aeac52979c58670ed3"),
        ("o200k_base", "tk1:61b0a95e721ffaf9febd43247b683aa0"),
        ("bert", "tk1:0ceb6ce69841bdae5e3c02bd5cb54132"),
        ("t5", "tk1:2ab33f33ffd450be8b7d8dee78ebc824"),
        ("mistral-v1", "tk1:85f8462aa65f651cf13d41bbcb378fca"),
        ("unigram-en", "tk1:3486d60839a48978203e32119716818b"),
    ],
)
def test_golden(name, expected):
    assert real.tokenizer(name).fingerprint == expected
