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

_WORK = {"encode": "Encode", "job": "Whole job", "calls": "Short calls", "decode": "Decode"}
_COLORS = {"en": "#0072b2", "code": "#e69f00", "multi": "#009e73"}  # apart for the colour-blind
_TICKS = (0.5, 1, 1.5, 2, 3, 4, 6, 8, 12)
_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 820, 290, 795, 72, 34


def draw(results: list[Record]) -> Iterator[str]:
    rows: dict[tuple[str, str], list[Record]] = defaultdict(list)
    for result in results:
        if result["fastest_peer"] and result.get("corpus") in _COLORS:
            work = _WORK.get(result["suite"], result["suite"].capitalize())
            name = f"{work}, {result['vocab']}" if "vocab" in result else work
            rows[name, result["fastest_peer"]].append(result)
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
    for index, ((name, peer), cells) in enumerate(rows.items()):
        middle = _TOP + _ROW * (index + 0.5)
        yield f'<path d="M20 {middle + _ROW / 2}H{_RIGHT}" stroke="#eee"/>'
        yield _text(20, middle + 4, name)
        yield _text(_LEFT - 12, middle + 4, peer, 'text-anchor="end" fill="#777"')
        for cell in cells:
            ours = next(row for row in cell["rows"] if row["name"] == OURS)
            lane = 9 * (list(_COLORS).index(cell["corpus"]) - 1)
            x = _x(ours["speed_vs_fastest_peer"])
            yield _dot(x, middle + lane, _COLORS[cell["corpus"]], cell["threads"])
    yield "</svg>"


def _legend() -> Iterator[str]:
    entries = [(name, color, 1) for name, color in _COLORS.items()]
    for index, (name, color, threads) in enumerate([*entries, ("two threads", "#555", 2)]):
        yield _dot(505 + 68 * index, 24, color, threads) + _text(515 + 68 * index, 28, name)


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
