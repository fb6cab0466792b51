"""Tells, in about two microseconds, whether a `tokenizers.Tokenizer` has changed.

It cannot be subclassed, and its components can be replaced or edited in place through any
reference. So every call compares the state of the small components. The vocabulary and a
SentencePiece character map are too large for that, and are compared by identity.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import wraps
from operator import attrgetter
from typing import Any

from tokenizers import Tokenizer, models, normalizers

from tokcli.compat.transformers.unsupported import Unsupported

_EDITS = "_tokcli_edits"
_EDITING_METHODS = (
    "add_tokens",
    "add_special_tokens",
    "train",
    "train_from_iterator",
    "__setstate__",
)
_MODEL_SETTINGS = {
    models.BPE: attrgetter(
        "dropout",
        "unk_token",
        "continuing_subword_prefix",
        "end_of_word_suffix",
        "fuse_unk",
        "byte_fallback",
        "ignore_merges",
    ),
    models.Unigram: attrgetter("alpha", "nbest_size"),
    models.WordPiece: attrgetter(
        "unk_token", "continuing_subword_prefix", "max_input_chars_per_word"
    ),
    models.WordLevel: attrgetter("unk_token"),
}
_Head = ctypes.c_char * (2 * ctypes.sizeof(ctypes.c_void_p))


def count_edits(backend: Any) -> None:
    """Wraps the methods that edit the vocabulary, on this instance alone. Pickle ignores them."""

    def counted(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def edit(*args: Any, **kwargs: Any) -> Any:
            try:
                return method(*args, **kwargs)
            finally:
                vars(backend)[_EDITS] += 1

        return edit

    if _EDITS not in vars(backend):
        vars(backend)[_EDITS] = 0
        for name in _EDITING_METHODS:
            setattr(backend, name, counted(getattr(backend, name)))


def pipeline_state(backend: Any) -> tuple[Any, ...]:
    """A value that changes with all that decides the backend's tokens, but its post-processor.

    Whoever keeps it must also keep the backend, its model and its normalizer, or a new one could
    take the address of the old.
    """
    normalizer = backend.normalizer
    if type(normalizer) is normalizers.Sequence:
        normalizing = [_normalizer_state(normalizer[at]) for at in range(len(normalizer))]
    else:
        normalizing = _normalizer_state(normalizer)
    return (
        id(backend),
        model_state(backend),
        normalizing,
        step_state(backend.pre_tokenizer),
        step_state(backend.decoder),
    )


def model_state(backend: Any) -> tuple[Any, ...]:
    """The part of `pipeline_state` that covers the model and the added tokens."""
    model = backend.model
    return vars(backend).get(_EDITS), _identity(model), _MODEL_SETTINGS[type(model)](model)


def step_state(step: Any) -> bytes | None:
    """The JSON of a component."""
    try:
        return None if step is None else step.__getstate__()
    except Exception:  # `tokenizers` raises no narrower type
        raise Unsupported("a component written in Python") from None


def _normalizer_state(step: Any) -> Any:
    return _identity(step) if type(step) is normalizers.Precompiled else step_state(step)


def _identity(component: Any) -> bytes:
    """The first two words of a component's Python object, which point to what it wraps.

    Each read of `backend.model` gives a new object, so `is` cannot compare them.
    """
    return _Head.from_address(id(component) + object.__basicsize__).raw


def can_see_changes() -> bool:
    """Whether `_identity` tells components apart in this build of `tokenizers`."""
    first, second = backends = [Tokenizer(models.BPE()) for _ in range(2)]
    for backend in backends:
        backend.normalizer = normalizers.NFC()
    return all(
        _identity(read(first)) == _identity(read(first)) != _identity(read(second))
        for read in (attrgetter("model"), attrgetter("normalizer"))
    )
