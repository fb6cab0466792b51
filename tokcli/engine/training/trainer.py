"""From counts to a tokenizer, by the recipe's algorithm."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tokcli._native import Pretokens, return_memory
from tokcli.engine import spec
from tokcli.engine.errors import TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.spec import Model, Spec
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts
from tokcli.engine.training.mixing import Corpus, mixed
from tokcli.engine.training.trainers.alphabet import (
    BYTES,
    character_alphabet,
    covered_characters,
    free_slots,
)
from tokcli.engine.training.trainers.bpe import MergeList
from tokcli.engine.training.trainers.encoder import BYTE_LEVEL
from tokcli.engine.training.trainers.superbpe import learn_superwords
from tokcli.engine.training.trainers.word_char import learn_characters, learn_words

if TYPE_CHECKING:
    from tokcli.engine.training.trainers.trace import Trace


@dataclass(frozen=True)
class TrainResult:
    config: TrainConfig
    counts: Counts
    specs: Mapping[int, Spec]  # for `recipe.vocab` and each size of the sweep
    merges: MergeList | None  # it may go on past `recipe.vocab`, to the sweep's largest size
    trace: Trace | None

    @property
    def spec(self) -> Spec:
        return self.specs[self.config.vocab]


def learn(
    counts: Counts,
    config: TrainConfig,
    observer: Observer = SILENT,
    dev_sets: Mapping[str, tuple[Pretokens, float]] | None = None,
) -> TrainResult:
    """`judges` is what `sources.count_judges` gives, for `--fair`."""
    if counts.splitting != config.splitting:
        raise TokcliError("The counts were split in another way than these settings ask for.")
    corpus = mixed(counts, config, dev_sets or {})
    return_memory()
    trace = None
    if config.trace:
        from tokcli.engine.training.trainers.trace import Trace

        trace = Trace()
    sizes = sorted({config.vocab, *config.sweep})
    models: dict[int, Model] = {}
    merges = None
    if config.algo in ("bpe", "wordpiece") and not config.superwords:
        merges, models = _merge_once(corpus, config, sizes, observer, trace)
    for size in (size for size in sizes if size not in models):
        own_trace = trace if size == config.vocab else None
        if config.superwords:
            wanted = _merges_for(config, size, len(BYTES.symbols))
            grown = learn_superwords(corpus, config, wanted, observer, own_trace)
            models[size], merges = grown.model(wanted), grown if size == config.vocab else merges
        elif config.algo == "unigram":
            from tokcli.engine.training.trainers.unigram import (
                learn_unigram,  # NumPy is slow to import
            )

            models[size] = learn_unigram(corpus, config, size, observer, own_trace)
        else:
            baseline = learn_words if config.algo == "word" else learn_characters
            models[size] = baseline(corpus, config, size)
    return_memory()
    _warn_if_unfilled(len(models[sizes[-1]].tokens), config, merges, observer)
    specs = {size: _assemble(model, config) for size, model in models.items()}
    return TrainResult(config, counts, specs, merges, trace)


def _merges_for(config: TrainConfig, size: int, symbols: int) -> int:
    fitting = free_slots(config, size, symbols)
    return fitting if config.max_merges is None else min(fitting, config.max_merges)


def _merge_once(
    corpus: Corpus, config: TrainConfig, sizes: list[int], observer: Observer, trace: Trace | None
) -> tuple[MergeList, dict[int, Model]]:
    alphabet = BYTES
    if not config.uses_bytes:
        alphabet = character_alphabet(covered_characters(corpus.pretokens, config), config)
    wanted = {size: _merges_for(config, size, len(alphabet.symbols)) for size in sizes}
    merges = MergeList(alphabet, config)
    merges.grow(corpus, max(wanted.values()), observer, trace=trace)
    return merges, {size: merges.model(count) for size, count in wanted.items()}


def _warn_if_unfilled(
    size: int, config: TrainConfig, merges: MergeList | None, observer: Observer
) -> None:
    stopped_as_asked = merges is not None and len(merges.pairs) == config.max_merges
    if size >= config.max_size or stopped_as_asked or config.algo == "char":
        return
    limits = {"--min-count": config.min_count > 1, "--max-token-length": config.max_token_length}
    loosen = "".join(f", loosen {flag}" for flag, is_set in limits.items() if is_set)
    observer.warning(
        f"The corpus is too small to fill the vocabulary: it gave {size:,} of "
        f"{config.max_size:,} tokens. Add text{loosen} or lower --vocab."
    )


def _assemble(model: Model, config: TrainConfig) -> Spec:
    splitting = config.splitting
    pre_tokenizers = splitting.pre_tokenizers
    if config.uses_bytes:
        pre_tokenizers = (
            (spec.ByteLevel(),) if splitting.split == "gpt2" else (*pre_tokenizers, BYTE_LEVEL)
        )
    return Spec(
        added=splitting.added,
        normalizers=splitting.normalizers,
        pre_tokenizers=pre_tokenizers,
        model=model,
        post=config.specials.post,
        decoders=_decoders(config),
        roles=config.specials.roles,
    )


def _decoders(config: TrainConfig) -> tuple[spec.Decoder, ...]:
    if config.algo == "wordpiece":
        return (spec.WordPieceDecoder(),)
    if config.end_of_word:
        return (spec.EndOfWordDecoder(config.end_of_word),)
    if config.algo == "word" and config.splitting.drops_whitespace:
        return ()
    joining: tuple[spec.Decoder, ...] = (spec.Fuse(),)
    if config.uses_bytes:
        joining = (spec.ByteLevelDecoder(),)
    elif config.uses_byte_fallback:
        joining = (spec.ByteFallback(), spec.Fuse())
    if config.splitting.split != "sentencepiece":
        return joining
    spaces = spec.Replace(spec.Pattern(spec.SPACE_MARK, "literal"), " ")
    steps = (*joining, spaces) if config.uses_bytes else (spaces, *joining)
    return (*steps, spec.StripDecoder(" ", start=1))
