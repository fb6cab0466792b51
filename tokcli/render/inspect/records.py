"""What `inspect` gives to scripts."""

from dataclasses import asdict

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup
from tokcli.engine.util.buffers import as_bytes
from tokcli.render.inspect.sections import code_point, whole_words
from tokcli.render.inspect.summary import TOP, histogram_label
from tokcli.tools.common.results import identity
from tokcli.tools.inspect.explain import Explainer, Explanation
from tokcli.tools.inspect.inspection import Inspection

Record = dict[str, object]


def readable(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def token_record(token: Token, passage: AlignedText) -> Record:
    return {
        "index": token.number,
        "id": token.id,
        "text": readable(token.data),
        "start": token.start,
        "end": token.end,
        "kind": token.kind,
        "hex": passage.bytes_of(token).hex(),
        "document": passage.document,
    }


def _cluster_record(key: str, cluster: TokenGroup, passage: AlignedText) -> Record:
    return {
        key: readable(as_bytes(cluster.text)),
        "start": cluster.start,
        "end": cluster.start + len(cluster.text),
        "document": passage.document,
        "tokens": [readable(token.data) for token in cluster.tokens],
        "ids": [token.id for token in cluster.tokens],
    }


def inspection_report(
    inspection: Inspection, *, words: bool, characters: bool, summary: bool
) -> Record:
    tokenizer, passages = inspection.encoder.tokenizer, inspection.passages
    report: Record = {
        **identity(tokenizer),
        "unit": "chars",
        "tokens": [
            token_record(token, passage) for passage in passages for token in passage.tokens
        ],
        "complete": inspection.is_complete,
        "stats": inspection.stats.report()
        | {
            "whole_word_share": inspection.whole_word_share,
            "byte_tokens": inspection.byte_tokens,
            "byte_fallback_share": inspection.byte_fallback_share,
        },
    }
    if words:
        report["words"] = [_cluster_record("word", w, p) for p in passages for w in whole_words(p)]
    if characters:
        report["characters"] = [
            _cluster_record("character", one, passage)
            | {"code_point": code_point(one.text), "hex": as_bytes(one.text).hex()}
            for passage in passages
            for one in passage.characters()
        ]
    if summary:
        report["summary"] = {
            "histogram": {histogram_label(n): count for n, count in inspection.histogram.items()},
            "commonest_tokens": [
                {"id": id, "text": tokenizer.vocabulary.text(id), "occurrences": count}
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
