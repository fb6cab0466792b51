"""The text that each token stands for, whatever its vocabulary's spelling."""

from __future__ import annotations

from tokcli.engine.runtime.base import BaseTokenizer
from tokcli.engine.runtime.id_buffer import to_id_buffer
from tokcli.engine.spec import RankBpe


def token_bytes(tokenizer: BaseTokenizer) -> dict[int, bytes]:
    """By ID, each token as it reads in mid-text: BERT's `the` is " the". No added tokens."""
    if isinstance(model := tokenizer.spec.model, RankBpe):
        return {id: token for id, token in enumerate(model.tokens) if token}
    added = {token.id for token in tokenizer.spec.added}
    ids = (id for id in tokenizer.vocabulary if id not in added)
    if tokenizer.vocabulary.is_byte_level or tokenizer.model in ("bpe", "unigram"):
        return {id: tokenizer.vocabulary.bytes(id) for id in ids}
    return {id: tokenizer.engine.gather(to_id_buffer([id])) for id in ids}
