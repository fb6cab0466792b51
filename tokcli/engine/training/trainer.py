"""From counts to a tokenizer, by the configured algorithm."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING

from tokcli._native import PretokenCounts, return_memory
from tokcli.engine import spec
from tokcli.engine.compiler.pipeline import build_pipeline
from tokcli.engine.documents.listing import Listing
from tokcli.engine.errors import Message, Option, TokcliError
from tokcli.engine.observer import SILENT, Observer
from tokcli.engine.spec import Model, Spec, word_end
from tokcli.engine.spec.patterns import split_by
from tokcli.engine.spec.renumber import move_to_end
from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.counting.counts import Counts
from tokcli.engine.training.mixing import Corpus, DevSet, mix_sources
from tokcli.engine.training.trainers.alphabet import (
    BYTES,
    character_alphabet,
    covered_characters,
    free_slots,
)
from tokcli.engine.training.trainers.bpe import MergeList, Tracer
from tokcli.engine.training.trainers.encoder import BYTE_LEVEL
from tokcli.engine.training.trainers.phrases import learn_phrases
from tokcli.engine.training.trainers.required import with_inner_characters, with_required
from tokcli.engine.training.trainers.superbpe import learn_superwords
from tokcli.engine.training.trainers.word_char import learn_characters, learn_words

if TYPE_CHECKING:
    from tokcli.engine.training.trainers.trace import Trace

_INDENT = "▁+(?=▁[^▁])"


@dataclass(frozen=True)
class TrainResult:
    config: TrainConfig
    counts: Counts
    specs: Mapping[int, Spec]  # for `config.vocab` and each size of the sweep
    merges: MergeList | None  # it may continue past `config.vocab`, to the sweep's largest size
    trace: Trace | None
    listing: Listing | None = None  # the corpus's files, unless it came as counts
    required: frozenset[str] = frozenset()  # the tokens of `spec` that were not learned, but needed

    @property
    def spec(self) -> Spec:
        return self.specs[self.config.vocab]


def learn(
    counts: Counts,
    config: TrainConfig,
    observer: Observer = SILENT,
    dev_sets: Mapping[str, DevSet] | None = None,
    threads: int | None = None,
) -> TrainResult:
    """Learns a tokenizer of each size. Fair training needs a dev set for each source."""
    if counts.splitting != config.splitting:
        raise TokcliError("The counts were split in another way than these settings ask for.")
    corpus = mix_sources(_without_indents(counts), config, dev_sets or {})
    return_memory()
    trace, tracer = None, None
    if config.trace:
        from tokcli.engine.training.trainers.trace import Trace

        trace = Trace()
        tracer = trace.follow
    sizes = sorted({config.vocab, *config.sweep})
    models: dict[int, Model] = {}
    merges = None
    if config.algo in ("bpe", "wordpiece") and not config.has_two_stages:
        merges, models = _merge_once(corpus, config, sizes, observer, tracer)
    for size in (size for size in sizes if size not in models):
        is_traced = size == config.vocab
        if config.has_two_stages:
            wanted = _merges_for(config, size, len(BYTES.symbols))
            # The second stage starts at a share of the merges, which PAD must not shift.
            planned = _merges_for(config, size + len(config.specials.trailing), len(BYTES.symbols))
            learn_merges = learn_phrases if config.phrases else learn_superwords
            grown = learn_merges(corpus, config, planned, observer, tracer if is_traced else None)
            models[size] = grown.model(wanted)
            if size == config.vocab:
                merges = grown
        elif config.algo == "unigram":
            # NumPy is slow to import.
            from tokcli.engine.training.trainers.unigram import learn_unigram

            models[size] = learn_unigram(
                corpus, config, size, observer, trace if is_traced else None
            )
        elif config.algo == "shortest":
            from tokcli.engine.training.trainers.shortest import learn_shortest

            models[size] = learn_shortest(
                corpus, config, size, observer, trace if is_traced else None, threads
            )
        else:
            learn_model = learn_words if config.algo == "word" else learn_characters
            models[size] = learn_model(corpus, config, size)
    return_memory()
    finished = {size: with_required(model, config, size) for size, model in models.items()}
    models = {size: model for size, (model, _) in finished.items()}
    if config.for_sentencepiece:
        models = {size: with_inner_characters(model, config) for size, model in models.items()}
    specs = {size: _assemble(model, config) for size, model in models.items()}
    _warn_if_unfilled(vocab_size(specs[sizes[-1]]), config, merges, observer)
    return TrainResult(config, counts, specs, merges, trace, required=finished[config.vocab][1])


def _without_indents(counts: Counts) -> Counts:
    """SentencePiece learns a run of spaces apart from the next word, which keeps one of them."""
    if not ((borrowed := counts.splitting.borrowed) and borrowed.is_stream):
        return counts
    pipeline = build_pipeline(pre_tokenizers=[split_by(_INDENT)])
    sources = []
    for source in counts.sources:
        table = PretokenCounts()
        table.split(pipeline, source.pretokens)
        sources.append(replace(source, pretokens=table.take()))
    return replace(counts, sources=tuple(sources))


def vocab_size(trained: Spec) -> int:
    """A PAD with the last ID is the one token that its model does not hold."""
    return max([len(trained.model.tokens), *(token.id + 1 for token in trained.added)])


def _merges_for(config: TrainConfig, size: int, symbols: int) -> int:
    fitting = free_slots(config, size, symbols)
    return fitting if config.max_merges is None else min(fitting, config.max_merges)


def _merge_once(
    corpus: Corpus, config: TrainConfig, sizes: list[int], observer: Observer, tracer: Tracer | None
) -> tuple[MergeList, dict[int, Model]]:
    """Learns the merges of the largest size. Each smaller size takes a prefix of them."""
    alphabet = BYTES
    if not config.uses_bytes:
        alphabet = character_alphabet(covered_characters(corpus.pretokens, config), config)
    wanted = {size: _merges_for(config, size, len(alphabet.symbols)) for size in sizes}
    merges = MergeList(alphabet, config)
    merges.grow(corpus, max(wanted.values()), observer, tracer=tracer)
    return merges, {size: merges.model(number) for size, number in wanted.items()}


def _warn_if_unfilled(
    size: int, config: TrainConfig, merges: MergeList | None, observer: Observer
) -> None:
    stopped_as_asked = merges is not None and len(merges.pairs) == config.max_merges
    if size >= config.max_size or stopped_as_asked or config.algo == "char":
        return
    remedies = ["Add text"]
    if config.min_count > 1:
        remedies.append(Message("loosen {}", Option("min_count")))
    if config.max_token_length:
        remedies.append(Message("loosen {}", Option("max_token_length")))
    observer.warning(
        Message(
            "The corpus is too small to fill the vocabulary: it gave {} of {} tokens. "
            "{} or lower {}.",
            f"{size:,}",
            f"{config.max_size:,}",
            Message.joined(", ", remedies),
            Option("vocab"),
        )
    )


def _assemble(model: Model, config: TrainConfig) -> Spec:
    """Puts `model` into the pipeline that its corpus was split by."""
    splitting = config.splitting
    normalizers, pre_tokenizers = splitting.normalizers, splitting.pre_tokenizers
    if config.textbook:
        normalizers = (*normalizers, word_end.NORMALIZER)
    elif splitting.marks_spaces and config.digits == 1 and _is_subword(config):
        # No token joins a digit to anything, so the step can go, and SentencePiece can run it.
        pre_tokenizers = replace(splitting, digits=None).pre_tokenizers
    if config.uses_bytes and not splitting.borrowed:
        is_gpt2 = splitting.split == "gpt2" and not (splitting.isolate_newlines or config.digits)
        pre_tokenizers = (spec.ByteLevel(),) if is_gpt2 else (*pre_tokenizers, BYTE_LEVEL)
    if splitting.split == "llama3" and isinstance(model, spec.MergeBpe):
        model = replace(model, ignore_merges=config.uses_bytes and _splits_specials(config))
    added = tuple(map(spec.AddedToken, count(), config.specials.tokens))
    roles = dict(config.specials.roles)
    for text in config.specials.trailing:
        roles["pad"] = model.tokens.index(text) if text in model.tokens else len(model.tokens)
        added = (*added, spec.AddedToken(roles["pad"], text))
    assembled = Spec(
        added=added,
        normalizers=normalizers,
        pre_tokenizers=pre_tokenizers,
        model=model,
        post=config.post,
        decoders=_decoders(config),
        roles=roles,
    )
    if config.like:
        assembled = config.like.applied_to(assembled)
        if config.for_chat:
            assembled = replace(assembled, chat_templates={})
    if (leading := config.leading_specials) is None:
        return assembled
    return move_to_end(assembled, [t.id for t in added[leading:] if t.id < len(model.tokens)])


def _splits_specials(config: TrainConfig) -> bool:
    """If so, Llama 3's `ignore_merges` changes no ID. With it, llama.cpp's `llama-bpe` fits."""
    pipeline = build_pipeline(pre_tokenizers=config.splitting.pre_tokenizers)
    return all(len(pipeline.pre_tokenize(t.encode(), False)) > 1 for t in config.specials.tokens)


def _is_subword(config: TrainConfig) -> bool:
    return config.algo != "word" and not config.uses_bytes


def _decoders(config: TrainConfig) -> tuple[spec.Decoder, ...]:
    if config.algo == "wordpiece":
        return (spec.WordPieceDecoder(),)
    if config.word_end:
        return (spec.EndOfWordDecoder(config.word_end),)
    if config.algo == "word" and config.splitting.drops_whitespace:
        return ()
    joining: tuple[spec.Decoder, ...] = (spec.Fuse(),)
    if config.uses_bytes:
        joining = (spec.ByteLevelDecoder(),)
    elif config.uses_byte_fallback:
        joining = (spec.ByteFallback(), spec.Fuse())
    if config.splitting.split != "sentencepiece":
        return joining
    spaces = spec.UNMARK_SPACES
    steps = (*joining, spaces) if config.uses_bytes else (spaces, *joining)
    return (*steps, spec.StripDecoder(" ", start=1))
