"""How a new tokenizer encodes its own corpus, worked out from the counts alone."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from tokcli._native import Pretokens
from tokcli.engine.training.counting.counts import total_length
from tokcli.engine.training.counting.sample import NO_LIMIT
from tokcli.engine.training.trainer import TrainResult
from tokcli.engine.training.trainers.bpe import MergeList
from tokcli.engine.training.trainers.encoder import pretoken_encoder

RARE_BELOW = 5  # uses

_ID_BYTES = 4
_ESTIMATE_BYTES = 2 << 20
# With more, the merge loop's own counts are used, since encoding would add a fifth to the time.
_MAX_REENCODED_PRETOKENS = 100_000


@dataclass(frozen=True)
class Usage:
    """How much the corpus uses the tokens of a vocabulary.

    Attributes:
        tokens: Each source's length in tokens, or 0 where that is unknown.
        rare: The tokens with fewer than `RARE_BELOW` uses, added ones aside, or None if unknown.
        is_rare_estimate: That number comes from the counts of the merges, and may be a few off.
    """

    tokens: list[int]
    rare: int | None = None
    is_rare_estimate: bool = False


def corpus_usage(result: TrainResult) -> Usage:
    config, sources = result.config, result.counts.sources
    if config.splitting.phrases:
        samples = [source.lines for source in sources if source.lines is not None]
        if any(sample.limit != NO_LIMIT for sample in samples):
            return Usage(_estimated_tokens(result))
        return _by_encoding(result, [sample.pretokens for sample in samples])
    if result.counts.threshold > 1:
        return Usage([0] * len(sources))
    pretokens = sources[0].pretokens
    if result.merges and _is_as_merged(result) and len(pretokens) > _MAX_REENCODED_PRETOKENS:
        rare = _rare_by_merges(result.merges, pretokens)
        return Usage([result.merges.corpus_tokens], rare, is_rare_estimate=True)
    return _by_encoding(result, [source.pretokens for source in sources])


def _is_as_merged(result: TrainResult) -> bool:
    """Whether the merge loop ended with the corpus as the finished tokenizer encodes it."""
    config = result.config
    if config.algo != "bpe" or len(result.counts.sources) > 1:
        return False
    dropped_a_merge = config.superwords and config.specials.trailing
    has_other_tokens = config.uses_byte_fallback or config.sweep or result.required
    # With `like`, it may have learned from shorter pre-tokens.
    return not (dropped_a_merge or has_other_tokens or config.like or config.word_end)


def _estimated_tokens(result: TrainResult) -> list[int]:
    """Each source's length in tokens, going by a small sample of its lines."""
    encode, tokens = pretoken_encoder(result.spec.model, result.config), []
    for source in result.counts.sources:
        assert source.lines is not None
        lines = source.lines.within(_ESTIMATE_BYTES).weighted(1)
        ids = total_length(encode(lines)) // _ID_BYTES
        tokens.append(round(source.bytes * ids / max(1, total_length(lines))))
    return tokens


def _by_encoding(result: TrainResult, sources: list[Pretokens]) -> Usage:
    model = result.spec.model
    encode = pretoken_encoder(model, result.config)
    uses: Counter[int] = Counter()
    tokens = []
    for encoded in map(encode, sources):
        tokens.append(total_length(encoded) // _ID_BYTES)
        uses.update(encoded.id_counts())
    added = {token.id for token in result.spec.added}
    ordinary = (id for id, token in enumerate(model.tokens) if token and id not in added)
    return Usage(tokens, sum(uses[id] < RARE_BELOW for id in ordinary))


def _rare_by_merges(merges: MergeList, pretokens: Pretokens) -> int:
    """A token's uses are the count of the merge that made it, less those of merges that took it.

    That is exact but for a token merged with itself: "aaa" counts twice for the pair, and gives one
    "aa". Only such a merge can leave a balance below zero, which is not taken for a rare token.
    """
    symbols: Counter[bytes] = Counter()
    for character, count, _ in pretokens.characters():
        data = character.encode()
        for symbol in (bytes([byte]) for byte in data) if merges.config.uses_bytes else [data]:
            symbols[symbol] += count
    uses = [0, *(symbols[symbol] for symbol in merges.alphabet.symbols), *merges.counts]
    for (left, right), count in zip(merges.pairs, merges.counts, strict=True):
        uses[left] -= count
        uses[right] -= count
    return sum(0 <= count < RARE_BELOW for count in uses[1:])
