"""A stock backend as it was at one moment, for work that is done later or on the side."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tokenizers import AddedToken, Tokenizer, models

from tokcli.compat.transformers.changes import STEPS, model_state
from tokcli.compat.transformers.unsupported import Unsupported


def copy_step(name: str, step: Any) -> Any:
    """Copies a component inside an empty tokenizer, since some cannot be pickled alone."""
    holder = Tokenizer(models.BPE())
    setattr(holder, name, step)
    return getattr(Tokenizer.from_str(holder.to_str()), name)


class Snapshot:
    """Makes private copies of `backend`. They share its model, so each costs a few milliseconds.

    Attributes:
        source: The tokenizer.json of a copy. It has no post-processor, truncation or padding.
        added: The added tokens, by ID.
        special: The IDs that the backend takes for special.
    """

    def __init__(self, backend: Any) -> None:
        self._backend, self._model_state = backend, model_state(backend)
        self._model, self._model_is_shared = backend.model, True
        self._steps = [copy_step(name, getattr(backend, name)) for name in STEPS]
        self.added: dict[int, Any] = dict(sorted(backend.get_added_tokens_decoder().items()))
        # A token that is added again as an ordinary one stays special, though its flag is off.
        self.special = frozenset(
            id
            for id, token in self.added.items()
            if token.special or backend.decode([id], True) != backend.decode([id], False)
        )
        copy = self._copy()
        self._idle = [copy]
        self.source: bytes = copy.to_str().encode()
        for id, token in self.added.items():
            if copy.token_to_id(token.content) != id:
                raise Unsupported("added tokens whose IDs do not follow the model's")
            if token.normalized and copy.id_to_token(id) != backend.id_to_token(id):
                raise Unsupported("added tokens that were normalized by an earlier normalizer")

    @contextmanager
    def borrow(
        self,
        *,
        post_processor: Any = None,
        truncation: dict[str, Any] | None = None,
        padding: dict[str, Any] | None = None,
        split_special: bool = False,
    ) -> Iterator[Any]:
        """A copy with these settings, for one thread. No lock is held, so a fork is safe."""
        if self._model_is_shared and model_state(self._backend) != self._model_state:
            self._model, self._idle = self._read_model(), []
            self._model_is_shared = False
        idle = self._idle
        try:
            copy = idle.pop()
        except IndexError:
            copy = self._copy()
        copy.post_processor, copy.encode_special_tokens = post_processor, split_special
        copy.no_truncation()
        copy.no_padding()
        if truncation:
            copy.enable_truncation(**truncation)
        if padding:
            copy.enable_padding(**padding)
        yield copy
        idle.append(copy)

    def _copy(self) -> Any:
        copy = Tokenizer(self._model)
        copy.normalizer, copy.pre_tokenizer, copy.decoder = self._steps
        tokens = []
        for id, token in self.added.items():
            if id in self.special and not token.special:
                tokens.append(AddedToken(token.content, special=True))
            tokens.append(token)
        copy.add_tokens(tokens)
        return copy

    def _read_model(self) -> Any:
        if type(self._model) is not models.Unigram:
            return Tokenizer.from_buffer(self.source).model
        # The library's own parser may change the last bit of a score, which decides near-ties.
        model = json.loads(self.source)["model"]
        vocab = [(token, score) for token, score in model["vocab"]]
        return models.Unigram(vocab, model["unk_id"], model["byte_fallback"])
