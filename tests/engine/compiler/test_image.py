"""What the compiler makes of a model's tokens."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokcli import TokcliError, Tokenizer, _native
from tokcli.engine import spec as steps
from tokcli.engine.util.byte_level import BYTE_OF, from_byte_level


@given(st.lists(st.none() | st.text(st.sampled_from([*BYTE_OF, *" \xadń中🦜\ud800"]), max_size=4)))
def test_many_byte_level_tokens_are_mapped_as_one_is(tokens):
    expected = [from_byte_level(token or "") or b"" for token in tokens]
    assert _native.from_byte_level(tokens) == expected


def test_of_equal_pieces_the_last_one_counts():
    model = steps.Unigram(("?", "a", "b", "a"), (0.0, -1.0, -1.0, -2.0), unk=0)
    tokenizer = Tokenizer.from_spec(steps.Spec(model=model))
    assert tokenizer.encode("ab") == [3, 2]
    assert [tokenizer.id_to_token(id) for id in (1, 3)] == ["a", "a"]


def test_a_token_with_two_ranks_is_refused():
    with pytest.raises(TokcliError, match="ID 0 is in the vocabulary twice"):
        Tokenizer.from_spec(steps.Spec(model=steps.RankBpe((b"a", b"b", b"a"))))
