"""Draws saved results: `python -m benchmarks.chart results.json > docs/pictures/speed.svg`."""

import json
import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from pathlib import Path

from benchmarks.environments import OURS
from benchmarks.results import Record

_COLORS = {"en": "#0072b2", "code": "#e69f00", "multi": "#009e73"}  # apart for the colour-blind
_OTHER = "#555"  # another corpus, or none
_LANES = {"en": -5, "multi": 5}  # so that equal ratios do not hide each other
_TICKS = (0.25, 0.5, 1, 2, 3, 5, 10, 20, 50)
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 940, 470, 915, 72, 24


def draw(results: list[Record]) -> Iterator[str]:
    """A row for each suite, case and vocabulary that has a peer, and a dot for each contest."""
    rows: dict[str, list[Record]] = defaultdict(list)
    for result in results:
        if result["fastest_peer"]:
            words = (result[key] for key in ("suite", "case", "vocab") if key in result)
            rows[", ".join(words)].append(result)
    bottom = _TOP + _ROW * len(rows)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {bottom + 34}" '
        'font-family="sans-serif" font-size="13">'
        '<rect width="100%" height="100%" rx="8" fill="#fff"/>'
    )
    yield _text(20, 28, "Speed over the fastest peer", 'font-size="17" font-weight="bold"')
    yield from _legend()
    yield f'<path d="M{_LEFT} {_TOP}H{_x(1)}V{bottom}H{_LEFT}z" fill="#fbe9e7"/>'
    yield _text(_LEFT + 4, _TOP - 6, "behind", 'fill="#b3261e"')
    for tick in _TICKS:
        color = "#444" if tick == 1 else "#e2e2e2"
        yield f'<path d="M{_x(tick)} {_TOP}V{bottom}" stroke="{color}"/>'
        yield _text(_x(tick), bottom + 19, f"{tick}×", 'text-anchor="middle" fill="#555"')
    for index, (name, cells) in enumerate(rows.items()):
        yield from _row(name, cells, _TOP + _ROW * (index + 0.5))
    yield "</svg>"


def _row(name: str, cells: list[Record], middle: float) -> Iterator[str]:
    peers = ", ".join(dict.fromkeys(cell["fastest_peer"] for cell in cells))
    yield f'<path d="M20 {middle + _ROW / 2}H{_RIGHT}" stroke="#eee"/>'
    yield _text(20, middle + 4, name)
    yield _text(_LEFT - 12, middle + 4, peers, 'text-anchor="end" fill="#777"')
    for cell in cells:
        ours, corpus = next(row for row in cell["rows"] if row["name"] == OURS), cell.get("corpus")
        if "failure" in ours:
            yield _text(_LEFT + 4, middle + 4, "failed", 'fill="#b3261e"')
        else:
            x, y = _x(ours["speed_vs_fastest_peer"]), middle + _LANES.get(corpus, 0)
            yield _dot(x, y, _COLORS.get(corpus, _OTHER), cell["threads"])


def _legend() -> Iterator[str]:
    entries = [(name, color, 1) for name, color in (_COLORS | {"other": _OTHER}).items()]
    for index, (name, color, threads) in enumerate([*entries, ("two threads", _OTHER, 2)]):
        x = _RIGHT - 355 + 68 * index
        yield _dot(x, 24, color, threads) + _text(x + 10, 28, name)


def _x(ratio: float) -> float:
    least, most = _TICKS[0], _TICKS[-1]
    share = math.log(min(max(ratio, least), most) / least, most / least)
    return round(_LEFT + share * (_RIGHT - _LEFT), 1)


def _dot(x: float, y: float, color: str, threads: int) -> str:
    fill = color if threads == 1 else "none"
    return f'<circle cx="{x}" cy="{y}" r="3.8" fill="{fill}" stroke="{color}" stroke-width="1.6"/>'


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}" {attributes}>{escape(words)}</text>'


if __name__ == "__main__":
    reports = [json.loads(Path(file).read_bytes()) for file in sys.argv[1:]]
    print(*draw([result for report in reports for result in report["results"]]), sep="\n")
