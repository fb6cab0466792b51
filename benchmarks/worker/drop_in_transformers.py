"""The timed calls of a tokenizer of transformers."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.util import find_spec
from typing import Any

from benchmarks.worker.digests import digest_texts
from benchmarks.worker.documents import BATCH_SIZE, batched, short_strings
from benchmarks.worker.timing import WARM_UP_LINE, Fields, time_calls

Call = Callable[[Any, Any], Any]

_FITTED = {"truncation": True, "max_length": 512, "padding": True}
_WINDOWS = {"max_length": 384, "stride": 128, "return_overflowing_tokens": True}
_QUESTION = "What does this passage say?"

BATCH_CALLS: dict[str, Call] = {
    "batch": lambda tokenizer, texts: tokenizer(texts),
    "padded": lambda tokenizer, texts: tokenizer(texts, **_FITTED),
    "numpy": lambda tokenizer, texts: tokenizer(texts, **_FITTED, return_tensors="np"),
    "offsets": lambda tokenizer, texts: tokenizer(texts, return_offsets_mapping=True),
    "overflowing-pairs": lambda tokenizer, texts: tokenizer(
        [_QUESTION] * len(texts), texts, truncation="only_second", **_WINDOWS
    ),
}
if find_spec("torch"):
    BATCH_CALLS["pytorch"] = lambda tokenizer, texts: tokenizer(
        texts, **_FITTED, return_tensors="pt"
    )
SHORT_CALLS: dict[str, Call] = {
    "one-call": lambda tokenizer, text: tokenizer(text),
    "one-encode": lambda tokenizer, text: tokenizer.encode(text),
    "one-decode": lambda tokenizer, ids: tokenizer.decode(ids),
}


def call(model: str, accelerated: bool, method: str, path: str, total: int, size: int) -> Fields:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    warm_up: Any = WARM_UP_LINE
    inputs: list[Any] = short_strings(path, total, size)
    if method in BATCH_CALLS:
        warm_up, inputs = [warm_up], list(batched(inputs, BATCH_SIZE))
    elif method == "one-decode":
        warm_up, *inputs = tokenizer([warm_up, *inputs])["input_ids"]
    if accelerated:
        from tokcli.compat.transformers import accelerate

        tokenizer = accelerate(tokenizer)
    run = partial((BATCH_CALLS | SHORT_CALLS)[method], tokenizer)
    return time_calls(run, warm_up, inputs, lambda answers: digest_texts(map(_spelled, answers)))


def _spelled(answer: Any) -> str:
    if isinstance(answer, Mapping):
        return "".join(key + _spelled(column) for key, column in answer.items())
    return f"{answer.dtype}{answer.tolist()}" if hasattr(answer, "dtype") else repr(answer)
