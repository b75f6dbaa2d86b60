"""The fused pass that every iterative ICA method runs on."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness import Bench, Row, Timed, case


@case("kernel fused pass 64x300000")
def fused_pass(b: Bench) -> Iterator[Row]:
    """The peer's time is what the pass's two products would take at sgemm's rate on a large square matrix."""
    command = ["go", "test", "-run=^$", "-bench=FusedPass", "-benchtime=20x", "-count=5", "./internal/engine/ica"]
    output = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True).stdout
    ours = min(map(float, re.findall(r"([\d.]+) ns/op", output))) / 1e9
    side = 3072
    square = b.rng.standard_normal((side, side), np.float32)
    flops_a_second = 2 * side**3 / b.peer(lambda: square @ square).seconds
    yield Row(
        f"OpenBLAS sgemm, {flops_a_second / 1e9:.0f} GFLOP/s", Timed(ours, 0, None), 4 * 64**2 * 300_000 / flops_a_second, 0.85
    )
