"""The figures that describe a new tokenizer and its corpus."""

from __future__ import annotations

from dataclasses import dataclass

from tokcli.engine.compiler.image import compile_encoder
from tokcli.engine.metrics.vocabulary import VocabularyStats, vocabulary_stats
from tokcli.engine.training.mixing import shares
from tokcli.engine.training.trainer import TrainResult, vocab_size
from tokcli.engine.training.trainers.alphabet import fixed_composition
from tokcli.engine.training.usage import corpus_usage
from tokcli.engine.util.byte_level import from_byte_level

_EXAMPLES = 12
_KINDS = {"unigram": "learned", "shortest": "learned", "word": "words"}


@dataclass(frozen=True)
class SourceSummary:
    path: str
    bytes: int
    share: float  # of the mix by bytes; under fair training, of the merges
    bytes_per_token: float | None


@dataclass(frozen=True)
class Summary:
    """Its fields are keys of the command's JSON."""

    algo: str
    alphabet: str | None
    split: str | None  # None with `pattern` or `like`
    pattern: str | None
    like: str | None
    vocab_size: int
    composition: dict[str, int]  # the kinds of token that add up to the size
    special_tokens: dict[str, int]
    roles: dict[str, int]
    bytes: int
    documents: int
    threshold: int
    # On the corpus. It is unknown if the memory limit left only a sample of that.
    bytes_per_token: float | None
    lossless: bool
    losses: tuple[str, ...]
    sources: tuple[SourceSummary, ...]
    vocabulary_stats: VocabularyStats
    # Those that the corpus uses under five times. It is unknown if only part of that was kept.
    rare_tokens: int | None
    rare_tokens_estimated: bool


def summarize(result: TrainResult) -> Summary:
    config, counts = result.config, result.counts
    usage = corpus_usage(result)
    tokens = usage.tokens
    sources = zip(counts.sources, _shares(result), tokens, strict=True)
    alphabet = "bytes" if config.spells_bytes else "chars"
    return Summary(
        algo=config.algo,
        alphabet=None if config.algo == "word" else alphabet,
        split=config.splitting.split,
        pattern=config.pattern,
        like=config.like.name if config.like else None,
        vocab_size=vocab_size(result.spec),
        composition=_composition(result),
        special_tokens={token.text: token.id for token in result.spec.added},
        roles=dict(result.spec.roles),
        bytes=counts.bytes,
        documents=counts.documents,
        threshold=counts.threshold,
        bytes_per_token=counts.bytes / sum(tokens) if all(tokens) else None,
        lossless=not config.losses,
        losses=tuple(config.losses),
        sources=tuple(
            SourceSummary(source.name, source.bytes, share, source.bytes / own if own else None)
            for source, share, own in sources
            if source.name
        ),
        vocabulary_stats=vocabulary_stats(result.spec, compile_encoder(result.spec)),
        rare_tokens=usage.rare,
        rare_tokens_estimated=usage.is_rare_estimate,
    )


def examples(result: TrainResult) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
    """The first and the last tokens that were learned."""
    parts = _composition(result)
    count = parts.get("merges", 0) + parts.get("learned", 0) + parts.get("words", 0)
    unlearned = {*result.config.specials.all, *result.required}
    tokens = [token for token in result.spec.model.tokens if token not in unlearned]
    own = tokens[len(tokens) - count :]
    if result.config.algo == "shortest":  # which puts them first, however rare they are
        own = [token for token in own if token not in result.config.required_pieces]

    def as_bytes(token: object) -> bytes:
        if result.config.spells_bytes:
            return from_byte_level(str(token)) or b""
        return str(token).encode()

    last = own[_EXAMPLES:][-_EXAMPLES:]
    return tuple(map(as_bytes, own[:_EXAMPLES])), tuple(map(as_bytes, last))


def _composition(result: TrainResult) -> dict[str, int]:
    config = result.config
    parts = fixed_composition(config)
    rest = vocab_size(result.spec) - sum(parts.values()) - len(result.required)
    parts = {kind: count for kind, count in parts.items() if count}
    symbols = len(result.merges.alphabet.symbols) if result.merges else rest
    kind = _KINDS.get(config.algo, "characters")
    parts |= {"bytes" if config.spells_bytes else kind: symbols, "merges": rest - symbols}
    parts["required"] = len(result.required)
    return {part: count for part, count in parts.items() if count}


def _shares(result: TrainResult) -> list[float]:
    if not (result.config.fair and result.merges):
        return shares(result.counts, result.config)
    chosen = result.merges.chosen_by[: _composition(result).get("merges", 0)]
    return [chosen.count(i) / max(1, len(chosen)) for i in range(len(result.counts.sources))]
