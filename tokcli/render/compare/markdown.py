"""What `compare` gives to scripts and documents: JSON, CSV and Markdown."""

from tokcli.render.common.export import markdown_table, markdown_text
from tokcli.render.compare import sections
from tokcli.tools.common.results import identity
from tokcli.tools.compare.reading import Comparison, Result
from tokcli.tools.compare.vocabularies import Overlap

Record = dict[str, object]


def result_record(result: Result) -> Record:
    record: Record = identity(result.tokenizer) | {"input": result.input}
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
        and {"input": difference.place, "index": difference.token, "ids": difference.ids},
        **(comparison.pricing.describe() if comparison.pricing else {}),
    }


def comparison_markdown(comparison: Comparison) -> str:
    records = [
        {"Input": result.input, "Tokenizer": result.tokenizer.name}
        | {"Tokens": f"{result.stats.tokens:,}"}
        | sections.columns(comparison, result, which)
        | {"Note": sections.verdict(result, group)}
        for group in sections.groups(comparison)
        for which, result in enumerate(group)
    ]
    notes = "".join(f"\n{markdown_text(note)}\n" for note in sections.notes(comparison))
    return markdown_table(records, 2) + notes
