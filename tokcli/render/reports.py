"""What `inspect` and `compare` give to scripts and documents: JSON, CSV and Markdown."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import regex

from tokcli.engine.tools.compare import Comparison, Result
from tokcli.engine.tools.compare_vocabularies import Overlap
from tokcli.engine.tools.explain import Explainer, Explanation
from tokcli.engine.tools.measure_passage import Cluster, Passage, Token, as_bytes
from tokcli.engine.tools.measure_summary import Inspection
from tokcli.render import comparison as views
from tokcli.render.escapes import visible
from tokcli.render.inspection import code_point, whole_words
from tokcli.render.summary import TOP, histogram_label

Record = dict[str, object]

_FORMULA_STARTS = ("=", "+", "-", "@")
_MARKDOWN_SYNTAX = regex.compile(r"[\\`*\[\]<>|&~$@#:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\.")


def readable(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def token_record(token: Token, passage: Passage) -> Record:
    return {
        "index": token.number,
        "id": token.id,
        "text": readable(token.data),
        "start": token.start,
        "end": token.end,
        "kind": token.kind,
        "bytes": passage.bytes_of(token).hex(),
        "document": passage.document,
    }


def _cluster_record(key: str, cluster: Cluster, passage: Passage) -> Record:
    return {
        key: readable(as_bytes(cluster.text)),
        "start": cluster.start,
        "end": cluster.start + len(cluster.text),
        "document": passage.document,
        "pieces": [readable(token.data) for token in cluster.tokens],
        "ids": [token.id for token in cluster.tokens],
    }


def inspection_report(
    inspection: Inspection, *, words: bool, characters: bool, summary: bool
) -> Record:
    tokenizer, passages = inspection.encoding.tokenizer, inspection.passages
    report: Record = {
        "tokenizer": tokenizer.name,
        "fingerprint": tokenizer.fingerprint,
        "unit": "chars",
        "tokens": [
            token_record(token, passage) for passage in passages for token in passage.tokens
        ],
        "complete": inspection.is_complete,
        "stats": inspection.stats.report()
        | {
            "whole_word_share": inspection.whole_word_share,
            "byte_tokens": inspection.byte_tokens,
            "byte_fallback_rate": inspection.byte_rate,
        },
    }
    if words:
        report["words"] = [_cluster_record("word", w, p) for p in passages for w in whole_words(p)]
    if characters:
        report["characters"] = [
            _cluster_record("character", one, passage)
            | {"code_point": code_point(one.text), "utf8": list(as_bytes(one.text))}
            for passage in passages
            for one in passage.characters()
        ]
    if summary:
        report["summary"] = {
            "histogram": {histogram_label(n): count for n, count in inspection.histogram.items()},
            "commonest_tokens": [
                {"id": id, "text": tokenizer.vocabulary.text(id), "count": count}
                for id, count in inspection.used.most_common(TOP)
            ],
            "costliest_words": [word._asdict() for word in inspection.costliest(TOP)],
            "most_split_words": [word._asdict() for word in inspection.most_split(TOP)],
            "distinct_tokens": len(inspection.used),
            "vocabulary_share": inspection.vocabulary_share,
        }
    return report


def _with_text(value: object) -> object:
    if isinstance(value, dict):
        return {key: _with_text(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_text(item) for item in value]
    return readable(value) if isinstance(value, bytes) else value


def explanation_report(explainer: Explainer, explanation: Explanation, n_best: int) -> object:
    pieces = [
        {"text": piece.text, "ids": [token.id for token in piece.tokens], "added": piece.is_added}
        | ({"note": reason} if isinstance(reason, str) else asdict(reason))
        for piece in explanation.pieces
        for reason in [explainer.reason(piece, n_best)]
    ]
    report = {
        "document": explanation.passage.document,
        "normalized": [{"step": step, "text": text} for step, text in explanation.normalized],
        "pre_tokens": [piece.text for piece in explanation.pre_tokens],
        "pieces": pieces,
    }
    return _with_text(report)


def result_record(result: Result) -> Record:
    record: Record = {"tokenizer": result.tokenizer.name, "input": result.input}
    record |= result.stats.report() | {"drift": result.drift, "best": result.best}
    if result.premium is not None:
        record |= {"premium": result.premium, "fits": result.fits}
    if result.pricing:
        record["cost"] = None if result.cost is None else float(result.cost)
        record |= {"context_share": result.context_share, "estimate": result.is_estimate}
    return record


def overlap_record(overlap: Overlap) -> Record:
    names = {"first": overlap.first.name, "second": overlap.second.name}
    counts = ("shared", "same_ids", "only_first", "only_second")
    return names | {name: getattr(overlap, name) for name in counts}


def comparison_report(comparison: Comparison) -> Record:
    difference = comparison.difference
    return {
        "results": [result_record(result) for group in comparison.results for result in group],
        "totals": [result_record(result) for result in comparison.totals],
        "same": difference is None,
        "first_difference": difference
        and {"input": difference.place, "token": difference.token, "ids": difference.ids},
        **(comparison.pricing.describe() if comparison.pricing else {}),
    }


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula starts with an apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, str):
            return "'" * value.lstrip().startswith(_FORMULA_STARTS) + visible(value)
        return str(value).lower() if isinstance(value, bool) else value

    page = io.StringIO()
    writer = csv.writer(page, lineterminator="\n")
    writer.writerows([*(records[:1]), *(map(cell, record.values()) for record in records)])
    return page.getvalue()


def _markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", visible(text))


def markdown_table(records: Sequence[Mapping[str, object]], names: int) -> str:
    """The first `names` columns hold the user's text, and the others figures."""
    header = [title.replace("_", " ").capitalize() for title in records[0]]
    rule = [":--"] * names + ["--:"] * (len(header) - names)
    rows = (
        [_markdown(str(value)) if n < names else str(value) for n, value in enumerate(row.values())]
        for row in records
    )
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, rule, *rows))


def comparison_markdown(comparison: Comparison) -> str:
    records = [
        {"Input": result.input, "Tokenizer": result.tokenizer.name}
        | {"Tokens": f"{result.stats.tokens:,}"}
        | views.columns(comparison, result, which)
        | {"Note": views.verdict(result, group)}
        for group in views.groups(comparison)
        for which, result in enumerate(group)
    ]
    notes = "".join(f"\n{_markdown(note)}\n" for note in views.notes(comparison))
    return markdown_table(records, 2) + notes
