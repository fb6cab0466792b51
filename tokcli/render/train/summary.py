"""The summaries that `train` ends with."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from rich.text import Text

from tokcli.engine.training.config import TrainConfig
from tokcli.engine.training.summary import Summary
from tokcli.engine.training.usage import RARE_BELOW
from tokcli.render.common.escapes import visible
from tokcli.render.common.inputs import input_facts
from tokcli.render.common.layout import (
    Cell,
    Screen,
    bar,
    fact,
    fitting_row,
    heading,
    remark,
    saved_to,
    table,
)
from tokcli.render.common.llama_cpp import llama_cpp_fact
from tokcli.render.common.numbers import counted, percent, ratio, size_text
from tokcli.render.common.tokens import chip, clip
from tokcli.render.common.vocabulary import tokens_that, vocabulary_facts
from tokcli.tools.train.result import CountsReport, TrainReport

_NAMES = {
    "unigram": "Unigram",
    "shortest": "a shortest-path vocabulary",
    "word": "a word tokenizer",
    "char": "a character tokenizer",
}
_SINGULAR = {"merges": "merge", "words": "word", "characters": "character"}
_ENDS_WITH_EOS = (
    "transformers will end every prompt with EOS. "
    "For a model that generates text, train with --no-add-eos."
)
_MAX_TOKEN_WIDTH = 24
_SPECIALS_SHOWN = 8
_BAR_WIDTH = 12


def short_names(paths: Sequence[str]) -> list[str]:
    """Without the folder that they share, since a table cuts the end of a long name."""
    folder = paths[0].rpartition(os.sep)[0] + os.sep
    if all(path.startswith(folder) for path in paths):
        paths = [path.removeprefix(folder) for path in paths]
    return list(map(visible, paths))


def algorithm_name(config: TrainConfig) -> str:
    if config.textbook:
        return "textbook BPE"
    if config.algo == "wordpiece":
        return f"WordPiece by {config.merge_score}"
    return _NAMES.get(config.algo, "byte-level BPE" if config.spells_bytes else "character BPE")


def summary_view(report: TrainReport, screen: Screen) -> Iterator[Text]:
    summary, config = report.summary, report.config
    name = algorithm_name(config)
    yield from heading(f"Trained {name}", screen, f"in {report.seconds:.2f} s")

    fields: dict[str, Cell] = dict(input_facts(report.input, report.skipped_files))
    fields |= _fields(summary, config)
    labels = ("First learned", "Last learned")
    labels = labels if "merges" in summary.composition else ("Commonest", "Rarest")
    for label, tokens in zip(labels, report.examples, strict=True):
        chips = (clip(chip(token, index), _MAX_TOKEN_WIDTH) for index, token in enumerate(tokens))
        fields[label] = fitting_row(chips, screen.indented().width)
    for label, value in fields.items():
        yield from fact(label, value, screen)
    yield from saved_to([report.path], screen)
    if report.ends_prompts_with_eos:
        yield from fact("Prompts", remark(_ENDS_WITH_EOS, screen.indented(), "warning"), screen)
    if report.llama_cpp:
        yield from llama_cpp_fact(report.llama_cpp, screen)
    if summary.sources:
        yield from _sources(summary, config, screen)


def counts_view(report: CountsReport, screen: Screen) -> Iterator[Text]:
    """For `--save-counts`."""
    part = f"part {report.part}/{report.parts}" if report.parts > 1 else ""
    files = "every part" if part else "this file"
    yield from heading("Counted", screen, part)
    for label, value in input_facts(report.input, report.skipped_files):
        yield from fact(label, value, screen)
    yield from fact("Corpus", _corpus(report), screen)
    yield from fact("Pre-tokens", f"{report.pretokens:,} distinct", screen)
    yield from saved_to([report.path], screen)
    yield from fact("Next", f"tokcli train --counts, with {files}", screen)


def _corpus(read: Summary | CountsReport) -> str:
    return f"{size_text(read.bytes)} in {counted(read.documents, 'document')}"


def _fields(summary: Summary, config: TrainConfig) -> dict[str, Cell]:
    parts = " + ".join(
        f"{count:,} {_SINGULAR.get(part, part) if count == 1 else part}"
        for part, count in summary.composition.items()
    )
    size = (counted(summary.vocab_size, "token"), "title")
    compression = (f"{ratio(summary.bytes_per_token)} bytes per token", "title")
    lossy = Text.assemble(("no", "warning"), ": ", "; ".join(summary.losses))
    threshold = f"pre-tokens seen fewer than {summary.threshold:,} times were dropped or sampled"
    split = visible(summary.split or summary.pattern or f"like {summary.like}")
    if config.digits:
        split += ", with single digits" if config.digits == 1 else ", with digits in threes"
    extras = {
        "superwords": config.superwords,
        "phrases": config.splitting.phrases,
        "line breaks kept apart": config.isolate_newlines,
    }
    if added := [name for name, is_on in extras.items() if is_on]:
        split = f"{split}, with {' and '.join(added)}"
    is_sampled = config.splitting.phrases and summary.rare_tokens is None
    where = " on a sample of the corpus" if is_sampled else " on the corpus"
    return {
        "Corpus": _corpus(summary),
        "Threshold": threshold if summary.threshold > 1 else "",
        "Split": split,
        "Vocabulary": Text.assemble(size, (f" = {parts}", "muted")),
        "Special": _specials(summary),
        "Compression": Text.assemble(compression, (where, "muted"))
        if summary.bytes_per_token
        else "",
        "Lossless": Text("yes", "good") if summary.lossless else lossy,
        **vocabulary_facts(summary.vocabulary_stats, summary.vocab_size, shows_zeros=False),
        "Rarely used": _rare(summary),
    }


def _rare(summary: Summary) -> Cell:
    if summary.rare_tokens is None:
        return Text("unknown, as only part of the corpus was kept", "muted")
    about = "about " if summary.rare_tokens_estimated and summary.rare_tokens else ""
    what = f"under {RARE_BELOW} times in the corpus"
    return Text(about) + tokens_that(
        summary.rare_tokens, summary.vocab_size, ("occurs", "occur"), what
    )


def _specials(summary: Summary) -> Text:
    entries = []
    for token, id in list(summary.special_tokens.items())[:_SPECIALS_SHOWN]:
        roles = "/".join(role for role, own in summary.roles.items() if own == id)
        note = f" {id}" if roles in token.lower() else f" {id} {roles}"
        entries.append(Text.assemble(chip(token, kind="special"), (note, "muted")))
    if (more := len(summary.special_tokens) - _SPECIALS_SHOWN) > 0:
        entries.append(Text(f"and {more:,} more", "muted"))
    return Text(", ").join(entries)


def _sources(summary: Summary, config: TrainConfig, screen: Screen) -> Iterator[Text]:
    names = short_names([source.path for source in summary.sources])
    largest = max(source.share for source in summary.sources) or 1
    rows: list[list[Cell]] = [
        [
            name,
            size_text(source.bytes),
            percent(source.bytes / summary.bytes),
            percent(source.share),
            bar(source.share / largest, _BAR_WIDTH),
            ratio(source.bytes_per_token),
        ]
        for name, source in zip(names, summary.sources, strict=True)
    ]
    share = "Of merges" if config.fair else "Of mix"
    yield from heading("Sources", screen)
    yield from table(
        rows, "<>>><>", screen, ("Source", "Size", "Of text", share, "", "Bytes/token")
    )
