"""A damaged baseline gives a report or a `TokcliError`."""

import json
from contextlib import suppress

from tests.mutations import damaged_bytes, damaged_json
from tokcli.engine.documents.sources import Source
from tokcli.engine.errors import TokcliError
from tokcli.engine.tokenizer import load
from tokcli.render.count import reports as count_reports
from tokcli.tools.count.baseline import compare, read_baseline, save_baseline
from tokcli.tools.count.budget import Budget, Growth
from tokcli.tools.count.counter import CountResult, FileCounts


def test_baselines(tmp_path):
    path, flags = tmp_path / "base.json", {"--lines": True, "--set": {"a": 1}}
    tally = FileCounts([Source(name, name) for name in ("a.txt", "caf\udce9.txt")])
    for source in tally.files:
        tally.add(source, [5], None)
    report = CountResult(tally, load("builtin"))
    save_baseline(path, report, flags)
    assert compare(report, read_baseline(path, report.tokenizer, flags))
    assert [row.before for row in report.files] == [5, 5]

    saved = path.read_bytes()
    shapes = (json.dumps(one).encode() for one in damaged_json(json.loads(saved), 200))
    for data in (*shapes, *damaged_bytes(saved, 200)):
        path.write_bytes(data)
        with suppress(TokcliError):
            compare(report, read_baseline(path, report.tokenizer, flags))
            report.breaches = list(Budget(growth=Growth("5%")).breaches(report, []))
            assert count_reports.markdown(report)
