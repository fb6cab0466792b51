"""A vocabulary that grows at its end, whatever its model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tokcli import _native
from tokcli.engine import spec as s
from tokcli.engine.compiler.pipeline import ends_in_byte_level
from tokcli.engine.spec.scores import UNREACHABLE_SCORE
from tokcli.engine.tokenizer import Tokenizer
from tokcli.engine.util.byte_level import from_byte_level, to_byte_level


@dataclass(frozen=True)
class NewToken:
    piece: bytes  # the model's piece; for a byte-level model, the bytes that it stands for
    old_ids: tuple[int, ...]  # what the old model encodes its text to
    pair: tuple[int, int] | None = None  # what a merge makes it from
    score: float = 0.0  # for Unigram


class VocabBuilder:
    """The model of `base`, and the new `tokens`, whose IDs follow all of its own."""

    def __init__(self, base: Tokenizer) -> None:
        self.base = base
        self.first_id = base.max_id + 1
        self.tokens: list[NewToken] = []
        self.last_merges: list[tuple[int, int]] = []  # they rank after each token's own `pair`
        model = base.spec.model
        self.is_byte_level = isinstance(model, s.RankBpe) or ends_in_byte_level(
            base.spec.pre_tokenizers
        )
        self.prefix: bytes = getattr(model, "continuing_prefix", "").encode()
        self.suffix: bytes = getattr(model, "end_of_word", "").encode()
        self._old = [self._piece(token) for token in model.tokens]
        self._old += [b""] * (self.first_id - len(self._old))

    @property
    def next_id(self) -> int:
        return self.first_id + len(self.tokens)

    def pieces(self) -> list[bytes]:
        """By ID. Where the model has no token, it is empty."""
        return [*self._old, *(token.piece for token in self.tokens)]

    def old_ids(self, id: int) -> tuple[int, ...]:
        return (id,) if id < self.first_id else self.tokens[id - self.first_id].old_ids

    def engine(self, merges_only: bool = False) -> _native.Engine:
        """The model as it is now, for pre-tokens: it neither normalizes nor splits."""
        model = self.model()
        if merges_only and isinstance(model, s.MergeBpe):
            model = replace(model, ignore_merges=False)
        bare = s.Spec(model=model)
        if self.is_byte_level and not isinstance(model, s.RankBpe):
            bare = replace(bare, pre_tokenizers=(s.ByteLevel(use_regex=False),))
        return Tokenizer.from_spec(bare).engine

    def model(self) -> s.Model:
        model = self.base.spec.model
        if not self.tokens and not self.last_merges:
            return model
        pieces = [token.piece for token in self.tokens]
        skipped = range(len(model.tokens), self.first_id)  # the IDs of added tokens, and gaps
        if isinstance(model, s.RankBpe):
            return s.RankBpe((*model.tokens, *[None] * len(skipped), *pieces))
        texts = list(map(to_byte_level if self.is_byte_level else bytes.decode, pieces))
        if isinstance(model, s.MergeBpe):
            pairs = (token.pair for token in self.tokens if token.pair)
            model = replace(model, merges=(*model.merges, *pairs, *self.last_merges))
        if isinstance(model, s.MergeBpe | s.WordPiece | s.WordLevel):
            return replace(model, tokens=(*model.tokens, *[None] * len(skipped), *texts))

        # These models number their tokens by position, so they must list the skipped IDs too.
        added = {token.id: token.text for token in self.base.spec.added}
        scores = [token.score for token in self.tokens]
        if isinstance(model, s.ScoreBpe):
            # Each new merge ranks below the last, by a step that 32 bits can still tell apart.
            lowest = min(model.scores)
            step = max(1.0, 2 * float(np.spacing(np.float32(abs(lowest)))))
            scores = [lowest - step * rank for rank in range(1, len(texts) + 1)]
        fields: dict[str, Any] = {
            "tokens": (*model.tokens, *(added.get(id, f"<gap {id}>") for id in skipped), *texts),
            "scores": (*model.scores, *[self.lowest_score] * len(skipped), *scores),
        }
        if not isinstance(model, s.Unigram):
            kinds = [s.Kind.CONTROL] * len(skipped) + [s.Kind.NORMAL] * len(texts)
            fields["kinds"] = (*model.kinds, *kinds)
        return replace(model, **fields)

    @property
    def lowest_score(self) -> float:
        """That of the rarest real piece. A lower one would change the unknown token's score."""
        scores: tuple[float, ...] = getattr(self.base.spec.model, "scores", ())
        return min((score for score in scores if score > UNREACHABLE_SCORE), default=0.0)

    def _piece(self, token: str | bytes | None) -> bytes:
        if not isinstance(token, str):
            return token or b""
        return (from_byte_level(token) or b"") if self.is_byte_level else token.encode()
