"""Writes the shards of a job from the runs of all its units."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from tokcli._native import return_memory
from tokcli.engine.errors import Option, OptionError
from tokcli.engine.observer import Observer
from tokcli.engine.util.threads import ordered_map, thread_count
from tokcli.tools.pack.checkpoint import Checkpoint, Runs, UnitRecord
from tokcli.tools.pack.manifest import MAX_ROW_TOKENS, SPLITS, Options, Shard, SourceShare, Split
from tokcli.tools.pack.merge.best_fit import best_fit
from tokcli.tools.pack.merge.gather import RunFiles, Spans
from tokcli.tools.pack.merge.mixing import Stream, windows
from tokcli.tools.pack.merge.order import Index
from tokcli.tools.pack.plan import MixSource
from tokcli.tools.pack.shards import ANY_SIZE, ShardWriter, Target, merged_targets

MAX_EPOCHS = 10_000


class Merger:
    """After `run`, the attributes describe what was written.

    Attributes:
        sources: What each source gave to the training split.
        lengths: How many conversations have each length.
    """

    def __init__(
        self,
        prefix: str,
        options: Options,
        sources: Sequence[MixSource],
        records: Mapping[int, UnitRecord],
        threads: int | None,
        observer: Observer,
    ) -> None:
        self.shards: list[Shard] = []
        self.sources: list[SourceShare] = []
        self.lengths: Counter[int] = Counter()
        self.loss_tokens = 0
        self._prefix, self._options = prefix, options
        self._checkpoint, self._observer = Checkpoint(prefix), observer
        self._sources, self._records, self._threads = sources, records, threads
        self._runs = [runs for record in records.values() for runs in record.runs]
        files = [(self._checkpoint.path_of(runs.ids), runs.tokens) for runs in self._runs]
        self._files = RunFiles(files, options.width, threads)

    def run(self) -> None:
        return_memory()  # the encoding threads' heaps still hold the room of their runs
        options = self._options
        train = self._train_streams()
        val = self._stream([runs for runs in self._runs if runs.split == "val"])
        total = val.quota + sum(stream.quota for stream in train)
        self._observer.begin("Shuffling" if options.shuffle else "Writing", total, "tokens")
        if total > 1 and self._validates_on_tail():
            cut = total - min(max(1, round(total * options.val_fraction)), total - 1)
            targets = [self._nanogpt("train", cut), self._nanogpt("val", ANY_SIZE)]
            self._write_flat(self._windows([self._stream(self._runs)]), targets)
            return
        write = self._write_parquet if options.format == "parquet" else self._write_flat
        for split, streams in zip(SPLITS, (train, [val]), strict=True):
            write(self._windows(streams), self._targets(split))
        if options.mix or options.max_tokens:
            self.sources = list(map(self._share, self._sources, train))

    def _windows(self, streams: Sequence[Stream]) -> Iterator[Spans]:
        """Another thread orders the next windows while the IDs of one are copied."""
        is_alone = thread_count(self._threads) == 1
        return ordered_map(lambda one: one, windows(streams, self._options), 1, lambda _: is_alone)

    def _train_streams(self) -> list[Stream]:
        options = self._options
        runs = [[one for one in self._runs_of(s) if one.split == "train"] for s in self._sources]
        sizes = [sum(one.tokens for one in of_source) for of_source in runs]
        if not options.mix:
            return [self._stream(runs[0], min(sizes[0], options.max_tokens or sizes[0]))]
        quotas = [source.quota(options.max_tokens or sum(sizes)) for source in self._sources]
        for source, size, quota in zip(self._sources, sizes, quotas, strict=True):
            if not size:
                raise OptionError("{} has no tokens to train on. Leave it out.", source.name)
            if quota > MAX_EPOCHS * size:
                raise OptionError(
                    "{} would be repeated over {} times, which is the limit. "
                    "Lower its weight in {}, or {}.",
                    *(source.name, f"{MAX_EPOCHS:,}", Option("mix"), Option("max_tokens")),
                )
        return list(map(self._stream, runs, quotas))

    def _runs_of(self, source: MixSource) -> Iterator[Runs]:
        for unit in source.units:
            if unit.number in self._records:
                yield from self._records[unit.number].runs

    def _stream(self, runs: Sequence[Runs], quota: int | None = None) -> Stream:
        path_of, base_of = self._checkpoint.path_of, self._files.base_of
        indexes = [Index(path_of(one.index), base_of[path_of(one.ids)], one.sizes) for one in runs]
        size = sum(one.tokens for one in runs)
        return Stream(indexes, size, size if quota is None else quota)

    def _share(self, source: MixSource, stream: Stream) -> SourceShare:
        is_read_whole = self._options.read_limit is None or stream.size <= stream.quota
        return SourceShare(
            path=source.path,
            weight=source.weight,
            input_tokens=stream.size if is_read_whole else None,
            wanted_tokens=stream.quota,
            tokens=stream.tokens,
            documents=stream.documents,
            is_cut=stream.is_cut,
        )

    def _validates_on_tail(self) -> bool:
        """nanoGPT needs both files, and the draw leaves one empty if the input is one long text."""
        options = self._options
        return (
            options.format == "nanogpt"
            and options.val_fraction > 0
            and not (options.mix or options.max_tokens)
            and len({runs.split for runs in self._runs}) == 1
        )

    def _targets(self, split: Split) -> Iterable[Target]:
        if self._options.format == "nanogpt":
            return [self._nanogpt(split, ANY_SIZE)]
        return merged_targets(self._prefix, self._options, split)

    def _nanogpt(self, split: Split, size: int) -> Target:
        return Target(os.path.join(os.path.dirname(self._prefix), f"{split}.bin"), split, size)

    def _write_flat(self, windows: Iterable[Spans], targets: Iterable[Target]) -> None:
        with ShardWriter(self._checkpoint, self._options, targets) as writer:
            for window in windows:
                for ids, (ends,) in self._pieces(window, np.cumsum(window.lengths)):
                    writer.add(ids, ends)
        self.shards += writer.shards

    def _write_parquet(self, windows: Iterable[Spans], targets: Iterable[Target]) -> None:
        from tokcli.tools.pack.parquet import ParquetWriter  # pyarrow is optional

        tokens = 0
        with ParquetWriter(self._checkpoint, self._options, targets) as writer:
            for window in windows:
                window, row_ends = self._in_rows(window, tokens)
                for ids, ends in self._pieces(window, np.cumsum(window.lengths), row_ends):
                    writer.add(ids, *ends)
                tokens += int(window.lengths.sum())
                if self._options.chat:
                    self.lengths.update(window.lengths.tolist())
        self.shards += writer.shards
        self.loss_tokens += writer.loss_tokens

    def _in_rows(self, window: Spans, tokens_before: int) -> tuple[Spans, np.ndarray]:
        """The window's documents in the order of their rows, and where those end."""
        size = self._options.seq_len
        if size is None:
            if (longest := window.lengths.max()) > MAX_ROW_TOKENS:
                raise OptionError(
                    "A document has {} tokens, and a row holds at most {}. Give {}.",
                    *(f"{longest:,}", f"{MAX_ROW_TOKENS:,}", Option("seq_len", metavar="N")),
                )
            return window, np.cumsum(window.lengths)
        if not self._options.chat:
            return window, np.arange(size - tokens_before % size, window.lengths.sum() + 1, size)
        rows = best_fit(window.lengths.tolist(), size)
        window = window[np.fromiter(chain.from_iterable(rows), np.int64)]
        return window, np.cumsum(window.lengths)[np.cumsum(list(map(len, rows))) - 1]

    def _pieces(self, window: Spans, *ends: np.ndarray) -> Iterator[tuple[bytes, list[np.ndarray]]]:
        """The window's IDs in pieces, each with those of every array of `ends` that lie in it."""
        start, left = 0, list(ends)
        for ids in self._files.read(window) if window.lengths.any() else [b""]:
            stop = start + len(ids) // self._options.width
            counts = [one.searchsorted(stop, "right") for one in left]
            yield ids, [one[:count] - start for one, count in zip(left, counts, strict=True)]
            left = [one[count:] for one, count in zip(left, counts, strict=True)]
            self._observer.advance(stop - start)
            start = stop
