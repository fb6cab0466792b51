"""The text that each token stands for, whatever its vocabulary's spelling."""

from __future__ import annotations

from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.spec import RankBpe


def token_bytes(tokenizer: BaseTokenizer) -> dict[int, bytes]:
    """By ID, each token as it reads in mid-text: BERT's `the` is " the". No added tokens."""
    if isinstance(model := tokenizer.spec.model, RankBpe):
        return {id: token for id, token in enumerate(model.tokens) if token}
    added = {token.id for token in tokenizer.spec.added}
    return {id: tokenizer.token_bytes(id) for id in tokenizer.vocabulary if id not in added}
