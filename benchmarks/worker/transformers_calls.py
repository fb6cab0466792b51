"""The timed calls of a tokenizer of transformers."""

import time
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import Any

from benchmarks.worker.digests import digest_text
from benchmarks.worker.documents import CALL_BYTES, short_strings
from benchmarks.worker.memory import peak_bytes

TEXT_BYTES = 2048
BATCH_SIZE = 1000  # as in `datasets.map`

Call = Callable[[Any, Any], Any]

_FITTED = {"truncation": True, "max_length": 512, "padding": True}
_WINDOWS = {"max_length": 384, "stride": 128, "return_overflowing_tokens": True}
_WARM_UP_LINE = "One line, so that lazy set-up is over before the clock starts."
_QUESTION = "What does this passage say?"

BATCH_CALLS: dict[str, Call] = {
    "batch": lambda tokenizer, texts: tokenizer(texts),
    "padded": lambda tokenizer, texts: tokenizer(texts, **_FITTED),
    "numpy": lambda tokenizer, texts: tokenizer(texts, **_FITTED, return_tensors="np"),
    "offsets": lambda tokenizer, texts: tokenizer(texts, return_offsets_mapping=True),
    "pairs with overflow": lambda tokenizer, texts: tokenizer(
        [_QUESTION] * len(texts), texts, truncation="only_second", **_WINDOWS
    ),
}
if find_spec("torch"):
    BATCH_CALLS["pytorch"] = lambda tokenizer, texts: tokenizer(
        texts, **_FITTED, return_tensors="pt"
    )
SHORT_CALLS: dict[str, Call] = {
    "one call": lambda tokenizer, text: tokenizer(text),
    "one encode": lambda tokenizer, text: tokenizer.encode(text),
    "one decode": lambda tokenizer, ids: tokenizer.decode(ids),
}


def time_calls(model: str, accelerated: bool, call: str, path: str, size: int) -> dict[str, Any]:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    items = _batches(path, size) if call in BATCH_CALLS else short_strings(path, size // CALL_BYTES)
    warm_up: Any = [_WARM_UP_LINE] * 8 if call in BATCH_CALLS else _WARM_UP_LINE
    if call == "one decode":
        warm_up, *items = tokenizer([warm_up, *items])["input_ids"]
    if accelerated:
        from tokcli.compat.transformers import accelerate

        tokenizer = accelerate(tokenizer)
    run = (BATCH_CALLS | SHORT_CALLS)[call]
    run(tokenizer, warm_up)
    started = time.perf_counter()
    for item in items:
        run(tokenizer, item)
    cost = {"seconds": time.perf_counter() - started, "peak_bytes": peak_bytes()}
    # A second pass, since keeping the results would time the garbage collector too.
    return cost | {"digest": digest_text("".join(_spelled(run(tokenizer, item)) for item in items))}


def _batches(path: str, size: int) -> list[Any]:
    with open(path, "rb") as file:
        data = file.read(size)
    starts = range(0, len(data), TEXT_BYTES)
    texts = [data[start : start + TEXT_BYTES].decode(errors="ignore") for start in starts]
    return [texts[start : start + BATCH_SIZE] for start in range(0, len(texts), BATCH_SIZE)]


def _spelled(answer: Any) -> str:
    if isinstance(answer, Mapping):
        return "".join(key + _spelled(column) for key, column in answer.items())
    return f"{answer.dtype}{answer.tolist()}" if hasattr(answer, "dtype") else repr(answer)
