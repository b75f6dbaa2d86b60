"""Rows of results, their verdicts, and the table."""

import math
import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from statistics import fmean
from typing import Any

from threadpoolctl import threadpool_info

from harness.daemon import binary
from harness.timing import Timed


@dataclass(frozen=True)
class Quality:
    """A score for each side. icad's may be worse by `slack`, a share of the peer's."""

    name: str
    icad: float
    peer: float
    higher_is_better: bool = False
    slack: float = 0.0

    def holds(self) -> bool:
        lead = self.icad - self.peer if self.higher_is_better else self.peer - self.icad
        return lead >= -self.slack * abs(self.peer)


@dataclass(frozen=True)
class Row:
    """One comparison. `peer` may be a number of seconds: a stated baseline."""

    against: str
    icad: Timed[Any]
    peer: Timed[Any] | float
    target: float
    """The least ratio of the peer's time to icad's, or 0 in a row that is about quality alone."""
    quality: Quality | None = None
    work: str = ""
    """Follows the case's name, to tell its rows apart."""
    memory_limit: float | None = None

    def peer_seconds(self) -> float:
        return self.peer.seconds if isinstance(self.peer, Timed) else self.peer

    def ratio(self) -> float:
        return self.peer_seconds() / self.icad.seconds

    def shortfalls(self) -> list[str]:
        checks = {
            "speed": self.ratio() >= self.target,
            "quality": self.quality is None or self.quality.holds(),
            "memory": self.memory_limit is None or self.icad.memory <= self.memory_limit,
        }
        return [name for name, met in checks.items() if not met]


def mean_of(rows: Sequence[Row]) -> Row:
    """Merge repeats of one comparison."""

    def mean(sides: list[Timed[Any]]) -> Timed[None]:
        return Timed(fmean(side.seconds for side in sides), max(side.memory for side in sides), None)

    scores = [row.quality for row in rows if row.quality]
    return replace(
        rows[0],
        icad=mean([row.icad for row in rows]),
        peer=mean([row.peer if isinstance(row.peer, Timed) else Timed(row.peer, 0, None) for row in rows]),
        quality=replace(scores[0], icad=fmean(q.icad for q in scores), peer=fmean(q.peer for q in scores)) if scores else None,
    )


HEADINGS = ["Work", "Against", "icad", "Peer", "Ratio", "Target", "Quality (icad / peer)", "Peak MB", "Misses"]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def cells(row: Row) -> list[str]:
    peaks = [side.memory for side in (row.icad, row.peer) if isinstance(side, Timed)]
    return [
        row.work,
        row.against,
        duration(row.icad.seconds),
        duration(row.peer_seconds()) if row.peer else "",
        f"{row.ratio():.{1 if row.ratio() >= 3 else 2}f}×" if row.target else "",
        f"{row.target:g}×" if row.target else "",
        f"{row.quality.name} {row.quality.icad:.4g} / {row.quality.peer:.4g}" if row.quality else "",
        " / ".join(f"{peak / 1e6:.0f}" for peak in peaks) if row.icad.memory else "",
        ", ".join(row.shortfalls()),
    ]


def render(rows: list[Row], *, markdown: bool) -> str:
    """List the rows, first the one that stands worst against its target."""
    lines = [HEADINGS] + [
        cells(row) for row in sorted(rows, key=lambda row: row.ratio() / row.target if row.target else math.inf)
    ]
    if markdown:
        lines.insert(1, ["---"] * len(HEADINGS))
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    icad = subprocess.run([binary(), "version"], capture_output=True, text=True, check=True).stdout.strip()
    peers = [f"{name} {metadata.version(name)}" for name in ("numpy", "scikit-learn", "python-picard", "mne", "pandas")]
    blas = {f"{p['internal_api']} {p['version']} ({p.get('architecture')})" for p in threadpool_info() if p["user_api"] == "blas"}
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {model[1] if model else os.uname().machine}. {', '.join([icad, *peers, *sorted(blas)])}."
