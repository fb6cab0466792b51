"""PyTorch's tensors are IDs like any others."""

import pytest
import torch

from tests import real
from tokcli import TokcliError

FOX = [464, 2068, 7586, 21831]


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32, torch.int64])
def test_tensors_decode_whole_and_in_a_stream(dtype):
    gpt2, column = real.tokenizer("gpt2"), torch.tensor([[id, 0] for id in FOX], dtype=dtype)[:, 0]
    assert gpt2.decode(column) == gpt2.decode(list(column)) == "The quick brown fox"
    stream = gpt2.decode_stream()
    assert (stream.step(column[0]), stream.step(column[1:3])) == ("The", " quick brown")
    assert gpt2.id_to_token(column[3]) == "Ġfox"


def test_tensors_that_are_not_ids():
    gpt2 = real.tokenizer("gpt2")
    with pytest.raises(TokcliError, match="ID -100 at position 2 is negative"):
        gpt2.decode(torch.tensor([464, -100]))
    with pytest.raises(TokcliError, match="one flat sequence"):
        gpt2.decode(torch.tensor([FOX]))
    with pytest.raises(TypeError):
        gpt2.decode(torch.tensor([464.0]))
