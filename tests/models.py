"""Small safetensors models, written by the stock library."""

import json

import numpy as np
from safetensors.numpy import load_file, save_file

WIDTH = 16


def make_model(folder, rows, *, dtype=np.float32, tied=True, sharded=False, more=None, **config):
    """Gives the tensors. A layer's size happens to be that of the vocabulary."""
    draw = np.random.default_rng(0)
    shapes = {
        "model.embed_tokens.weight": (rows, WIDTH),
        "model.embed_positions.weight": (12, WIDTH),
        "model.layers.0.mlp.weight": (rows, WIDTH),
        **({} if tied else {"lm_head.weight": (rows, WIDTH), "final_logits_bias": (1, rows)}),
    }
    tensors = {name: draw.normal(size=shape).astype(dtype) for name, shape in shapes.items()}
    tensors |= {"model.steps": np.array(7), **(more or {})}
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"vocab_size": rows, **config}))
    if not sharded:
        save_file(tensors, folder / "model.safetensors", {"format": "pt"})
        return tensors
    places = {
        name: f"model-{at % 2 + 1:05}-of-00002.safetensors" for at, name in enumerate(tensors)
    }
    for shard in set(places.values()):
        save_file({n: t for n, t in tensors.items() if places[n] == shard}, folder / shard)
    size = sum(tensor.nbytes for tensor in tensors.values())
    index = {"metadata": {"total_size": size}, "weight_map": places}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return tensors


def read_model(folder):
    return {n: t for path in folder.glob("*.safetensors") for n, t in load_file(path).items()}
