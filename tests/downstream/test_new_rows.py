"""What `extend` says of old text is what the resized model does."""

import torch
from transformers import AutoModelForCausalLM

import tokcli
from tests import real


def test_random_rows_harm_old_text_and_mean_rows_hardly_do(tmp_path):
    real.hub_file("smollm2", "config.json")
    weights, old = real.hub_file("smollm2", "model.safetensors").parent, real.tokenizer("smollm2")
    ids = torch.tensor([old.encode(real.ntrex()["eng"].read_text()[:500])])
    shares, likeliest = {}, {}
    for init in ("mean", "random"):
        result = tokcli.extend(
            old, tmp_path / init, corpus=real.ntrex()["tam"], new=500, weights=weights, init=init
        )
        assert "Old text is affected" in result.weights.old_text[0]
        model = AutoModelForCausalLM.from_pretrained(result.path, dtype=torch.float32)
        with torch.no_grad():
            probabilities = model(ids).logits.softmax(-1)
        shares[init] = probabilities[..., old.vocab_size :].sum(-1).mean()
        likeliest[init] = probabilities.argmax(-1).max()
    assert 0 < 10 * shares["mean"] < shares["random"]
    assert likeliest["mean"] < old.vocab_size <= likeliest["random"]
