"""What `inspect` gives to scripts."""

from dataclasses import asdict

from tokcli.engine.metrics.aligned import AlignedText, Token, TokenGroup
from tokcli.engine.util.buffers import as_bytes
from tokcli.render.inspect.sections import code_point, whole_words
from tokcli.render.inspect.summary import TOP, histogram_label
from tokcli.tools.common.results import identity
from tokcli.tools.inspect.explain import Explainer, Explanation
from tokcli.tools.inspect.reading import Inspection

Record = dict[str, object]


def readable(data: bytes) -> str:
    return data.decode(errors="backslashreplace")


def token_record(token: Token, aligned: AlignedText) -> Record:
    return {
        "index": token.number,
        "id": token.id,
        "text": readable(token.data),
        "start": token.start,
        "end": token.end,
        "kind": token.kind,
        "hex": aligned.bytes_of(token).hex(),
        "document": aligned.document,
    }


def _group_record(key: str, group: TokenGroup, aligned: AlignedText) -> Record:
    return {
        key: readable(as_bytes(group.text)),
        "start": group.start,
        "end": group.start + len(group.text),
        "document": aligned.document,
        "tokens": [readable(token.data) for token in group.tokens],
        "ids": [token.id for token in group.tokens],
    }


def inspection_report(
    inspection: Inspection, *, words: bool, characters: bool, summary: bool
) -> Record:
    tokenizer, aligned_texts = inspection.bound.tokenizer, inspection.aligned_texts
    report: Record = {
        **identity(tokenizer),
        "unit": "chars",
        "tokens": [
            token_record(token, aligned) for aligned in aligned_texts for token in aligned.tokens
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
        report["words"] = [
            _group_record("word", w, p) for p in aligned_texts for w in whole_words(p)
        ]
    if characters:
        report["characters"] = [
            _group_record("character", one, aligned)
            | {"code_point": code_point(one.text), "hex": as_bytes(one.text).hex()}
            for aligned in aligned_texts
            for one in aligned.characters()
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


def explanation_report(explainer: Explainer, explanation: Explanation, nbest: int) -> object:
    pretokens = [
        {
            "text": pretoken.text,
            "ids": [token.id for token in pretoken.tokens],
            "added": pretoken.is_added,
        }
        | ({"note": reason} if isinstance(reason, str) else asdict(reason))
        for pretoken in explanation.pretokens
        for reason in [explainer.reason(pretoken, nbest)]
    ]
    report = {
        "document": explanation.aligned.document,
        "normalized": [{"step": step, "text": text} for step, text in explanation.normalized],
        "pre_tokens": [pretoken.text for pretoken in explanation.split],
        "pieces": pretokens,
    }
    return _with_text(report)
