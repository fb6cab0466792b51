"""Small GGUF files, written by llama.cpp's own package, and a text that tells splits apart."""

import functools
import tempfile
from pathlib import Path

import gguf

import tokcli
from tokcli.engine.formats.gguf.metadata import read_metadata
from tokcli.engine.spec.byte_fallback import BYTE_TOKENS

TEXT = (
    "She'd say DON'T, toString or HTMLParser; ÉCOLE ПриветМир Việt Nam'ın a1234567 (1234) 12٣٤567\n"
    "रेलगाड़ी पहुँच গেল รถไฟมาถึง می\u200cخواهم 火车abc到达。ターミナルに、기차는ㄅㄆ！ 🦜👩\u200d👩\n"
    'def f(x):\r\n\treturn x.y+`z`~a/\n/b ./\n\n  # "€5"     \n \n     done [\u200cx <\u200cy\n'
    "IMGIMGABZ <sentinel:12> İ_x  one two\u00a0three" + " " * 21 + "end <mask>.\n  "
)


def write(path, metadata):
    """Keys without a dot are under `tokenizer.ggml`, and a value of None leaves its key out."""
    full = {key if "." in key else f"tokenizer.ggml.{key}": v for key, v in metadata.items()}
    writer = gguf.GGUFWriter(path, full.pop("general.architecture", "llama"))
    for key, value in full.items():
        if type(value) is int:
            writer.add_uint32(key, value)
        elif value is not None:
            writer.add_key_value(key, value, gguf.GGUFValueType.get_type(value))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def tokenizer_of(path):
    """A file's keys under `tokenizer.ggml`, as `write` takes them."""
    metadata = read_metadata(str(path)).items()
    prefix = "tokenizer.ggml."
    return {key.removeprefix(prefix): value for key, value in metadata if key.startswith(prefix)}


@functools.cache
def crossing(alphabet="bytes"):
    """BPE that was trained on `TEXT` unsplit, so that its tokens cross wherever a split may cut.

    No merges make its token "end", which only `ignore_merges` gives.
    """
    text = TEXT if alphabet == "bytes" else f"{TEXT} {TEXT.lower()}".replace(" ", "▁")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "text").write_bytes(text.replace("end", "").replace("<mask>", "").encode())
        settings = {"split": "none", "alphabet": alphabet, "min_count": 1, "max_token_length": 6}
        model = tokcli.train(Path(folder, "text"), vocab=900, **settings).spec.model
    merges = [f"{model.tokens[left]} {model.tokens[right]}" for left, right in model.merges]
    tokens = [token for token in model.tokens if token not in ("<|endoftext|>", "<unk>")]
    tokens += ["end", "Ġend"] if alphabet == "bytes" else BYTE_TOKENS
    return {
        "model": "gpt2",
        "tokens": ["<s>", "<unk>", "<mask>", *tokens],
        "token_type": [3, 2, 3] + [1] * len(tokens),
        "merges": merges,
        "bos_token_id": 0,
        "eos_token_id": 0,
        "unknown_token_id": 1,
    }
