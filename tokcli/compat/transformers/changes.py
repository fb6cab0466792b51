"""Tells whether a `tokenizers.Tokenizer` has changed.

It cannot be subclassed, each read of a component gives a new object, and a component can be
replaced or edited through any reference. Comparing a vocabulary takes far longer than a call. So
`watch` wraps the methods that edit, in the library's own classes, and each leaves a new stamp.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

from tokcli.compat.transformers.unsupported import Unsupported

STEPS = ("normalizer", "pre_tokenizer", "decoder")


class _Stamps:
    """Each is an object that equals only itself, and is replaced after an edit."""

    anything = object()  # while it stays, no `pipeline_state` has changed
    # Backends may share a model, and an edit in place does not tell which of them it reaches.
    models = object()
    vocabularies: ClassVar[WeakKeyDictionary[Any, object]] = WeakKeyDictionary()  # by backend


def last_edit() -> object:
    """A value that changes with every `pipeline_state`. Read it before the state."""
    return _Stamps.anything


def pipeline_state(backend: Any) -> tuple[Any, ...]:
    """A value that changes with all that decides the backend's tokens, but its post-processor."""
    return backend, model_state(backend), [step_state(getattr(backend, name)) for name in STEPS]


def model_state(backend: Any) -> tuple[Any, ...]:
    """The part of `pipeline_state` that covers the model and the added tokens."""
    return _Stamps.models, _Stamps.vocabularies.get(backend)


def step_state(step: Any) -> bytes | None:
    """The JSON of a component."""
    try:
        return None if step is None else step.__getstate__()
    except Exception:  # `tokenizers` raises no narrower type
        raise Unsupported("a component written in Python") from None


@cache
def watch() -> None:
    """Starts stamping edits, for the rest of the process. The methods do what they did before."""
    _after(Tokenizer, "__setattr__", _stamp_attribute)
    for name in ("add_tokens", "add_special_tokens", "__setstate__"):
        _after(Tokenizer, name, _stamp_vocabulary)
    for name in ("train", "train_from_iterator"):
        _after(Tokenizer, name, _stamp_models)
    _after(models.Model, "__setattr__", _stamp_models)
    for kind in (normalizers.Normalizer, pre_tokenizers.PreTokenizer, decoders.Decoder):
        _after(kind, "__setattr__", _stamp)
    for sequence in (normalizers.Sequence, pre_tokenizers.Sequence):
        _after(sequence, "__setitem__", _stamp)


def _after(kind: type, name: str, stamp: Callable[..., None]) -> None:
    method = getattr(kind, name)

    @wraps(method)
    def edit(*args: Any, **keywords: Any) -> Any:
        try:
            return method(*args, **keywords)
        finally:  # an edit that fails may have been made in part
            stamp(*args)

    setattr(kind, name, edit)


def _stamp(*_: object) -> None:
    _Stamps.anything = object()


def _stamp_models(*_: object) -> None:
    _Stamps.models = object()
    _stamp()


def _stamp_vocabulary(backend: Any, *_: object) -> None:
    _Stamps.vocabularies[backend] = object()
    _stamp()


def _stamp_attribute(backend: Any, name: str, _: object) -> None:
    if name == "model":
        _stamp_vocabulary(backend)
    elif name in STEPS:
        _stamp()
