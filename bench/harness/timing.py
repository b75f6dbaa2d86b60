"""The clock and the memory gauge, which are the same for icad and its peers."""

import gc
import re
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

MOST_REPEATS = 5
REPEAT_SECONDS = 1.5


@dataclass(frozen=True)
class Timed[T]:
    """What a piece of work took and gave. Memory is peak resident bytes, or 0 if unknown."""

    seconds: float
    memory: int
    value: T


def fastest[T](attempt: Callable[[], Timed[T]], repeats: int = MOST_REPEATS) -> Timed[T]:
    """Repeat short work and keep its best time, with the memory of its first run."""
    gc.collect()
    time.sleep(0.2)  # BLAS threads spin for a while after their last call.
    started = time.monotonic()
    runs = [attempt()]
    while len(runs) < repeats and time.monotonic() - started < REPEAT_SECONDS:
        runs.append(attempt())
    return replace(runs[-1], seconds=min(run.seconds for run in runs), memory=runs[0].memory)


def resident(pid: int | str, field: str) -> int:
    match = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 if match else 0


def measure[T](work: Callable[[], T], pid: int | None = None, repeats: int = MOST_REPEATS) -> Timed[T]:
    """Time a call. Memory is the whole peak of process pid, or else what the call adds to this one."""
    process = pid or "self"

    def attempt() -> Timed[T]:
        Path(f"/proc/{process}/clear_refs").write_text("5")  # Resets the peak.
        before = 0 if pid else resident(process, "VmRSS")
        started = time.perf_counter()
        value = work()
        return Timed(time.perf_counter() - started, resident(process, "VmHWM") - before, value)

    return fastest(attempt, repeats)


# A child inherits its parent's peak memory, so a small process has to stand between them.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {usage.ru_maxrss * 1024}", end="")
sys.exit(status != 0)
"""


def measure_process(argv: Sequence[str | Path], folder: Path, repeats: int = MOST_REPEATS) -> Timed[str]:
    """Time a whole process. The value is what it printed."""

    def attempt() -> Timed[str]:
        launch = [sys.executable, "-S", "-c", LAUNCHER, *map(str, argv)]
        done = subprocess.run(launch, cwd=folder, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{argv[0]} failed: {done.stderr[-2000:]}")
        output, _, figures = done.stdout.rpartition("\n")
        seconds, memory = figures.split()
        return Timed(float(seconds), int(memory), output)

    return fastest(attempt, repeats)
