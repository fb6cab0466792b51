"""A contest's outcome as plain data: what `--json` saves, and what the tables are drawn from."""

import os
import platform
import re
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.contest import Contest, Standing
from benchmarks.corpora import MB
from benchmarks.environments import OURS, PEERS
from benchmarks.processes import CAN_PIN

Record = dict[str, Any]


def describe_setup(runs: int) -> Record:
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "processor": _processor(),
        "cpus": os.cpu_count(),
        "pinned": CAN_PIN,
        "system": platform.platform(),
        "python": platform.python_version(),
        "tokcli": next((found.version for found in metadata.distributions(name=OURS)), None),
        "peers": {name: requirements[0] for name, requirements in PEERS.items()},
        "runs": runs,
    }


def describe_contest(contest: Contest, standings: list[Standing]) -> Record:
    finished = [standing for standing in standings if standing.samples]
    medians = {standing.contender.name: standing.median_seconds for standing in finished}
    peers = [standing.contender.name for standing in finished if standing.contender.is_peer]
    fastest_peer = min(peers, key=medians.__getitem__, default=None)

    def row(standing: Standing) -> Record:
        contender = standing.contender
        record: Record = {"name": contender.name, "peer": contender.is_peer}
        if standing.failure:
            return record | {"failure": standing.failure}
        median = standing.median_seconds
        record |= {
            "seconds": [sample.seconds for sample in standing.samples],
            "median_seconds": median,
            "peak_mb": max(sample.peak_bytes for sample in standing.samples) / MB,
            "remark": standing.remark,
            **standing.figures,
        }
        if contender.input_bytes:
            record["mb_per_second"] = contender.input_bytes / MB / median
        if contest.calls:
            record["microseconds_per_call"] = median / contest.calls * 1e6
        if fastest_peer:
            record["speed_vs_fastest_peer"] = medians[fastest_peer] / median
        if contender.baseline in medians:
            record["baseline"] = contender.baseline
            record["time_vs_baseline"] = median / medians[contender.baseline]
        return record

    return {
        **contest.labels,
        "title": contest.title,
        "remark": contest.remark,
        "fastest_peer": fastest_peer,
        "rows": [row(standing) for standing in standings],
    }


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return named[1] if named else platform.machine()
