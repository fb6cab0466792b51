"""The vocabulary comes from the image, and must say what the `Spec` says."""

import pytest

from tests import real
from tokcli import Tokenizer
from tokcli.engine import spec as s
from tokcli.engine.util.byte_level import to_byte_level

NORMAL, UNKNOWN, UNUSED = s.Kind.NORMAL, s.Kind.UNKNOWN, s.Kind.UNUSED
ODD = {
    "a gap, an empty piece and a repeated one": s.Spec(
        model=s.WordLevel(("?", None, "a", "", "a"), 0)
    ),
    "a piece outside the byte-level alphabet": s.Spec(
        pre_tokenizers=(s.ByteLevel(),), model=s.MergeBpe(("a", "Ġ", "Ġa", "a b", "中"), ((1, 0),))
    ),
    "added tokens over a piece and past a gap": s.Spec(
        added=(s.AddedToken(1, "<s>"), s.AddedToken(5, "é", special=False)),
        model=s.RankBpe((b"a", b"b", b"\xff")),
    ),
    "a character that has only a hidden ID": s.Spec(
        model=s.ScoreBpe(("?", "a", "ab", "aa"), (0, -1, -2, -3), (UNKNOWN, NORMAL, NORMAL, UNUSED))
    ),
}


def check_against_the_spec(tokenizer):
    spec, vocabulary = tokenizer.spec, tokenizer.vocabulary
    pieces = {
        id: token if isinstance(token, str) else to_byte_level(token)
        for id, token in enumerate(spec.model.tokens)
        if token is not None
    }
    pieces |= {token.id: token.text for token in spec.added}
    assert [(id, vocabulary.piece(id)) for id in vocabulary] == sorted(pieces.items())
    for id in {*range(-1, tokenizer.max_id + 3), 1 << 40} - pieces.keys():
        assert id not in vocabulary
        with pytest.raises(KeyError):
            vocabulary.piece(id)


@pytest.mark.parametrize("name", ["gpt2", "bert", "t5", "cl100k_base", "mistral-v3", "unigram-ja"])
def test_a_real_vocabulary(name):
    check_against_the_spec(real.tokenizer(name))


@pytest.mark.parametrize("case", ODD)
def test_pieces_that_the_model_cannot_match(case):
    check_against_the_spec(Tokenizer.from_spec(ODD[case]))


def test_no_spec_is_read():
    vocabulary = Tokenizer("mistral", real.tokenizer("mistral-v1").engine, pytest.fail).vocabulary
    byte, word = vocabulary.id_of("<0x0A>"), vocabulary.id_of("▁the")
    assert [vocabulary.kind(id) for id in (0, 1, byte, word)] == [
        "unknown",
        "special",
        "byte",
        "normal",
    ]
    assert (vocabulary.bytes(byte), vocabulary.text(word)) == (b"\n", " the")
