"""icad's own methods on several kinds of source. It prints the table of docs/ica-methods.md."""

from collections.abc import Callable

import numpy as np
from scipy import signal

from cases.accuracy import BACH_JORDAN, by_icad
from harness import Array, Bench, Json, Row, case
from harness.signals import amari

SOURCES, SAMPLES, REPEATS = 6, 20_000, 20
NOISE_VARIANCE = 1 / 3

METHODS: dict[str, Json] = {
    "`adaptive`": {},
    "`picard`": {"algorithm": "picard"},
    "`picard`, not orthogonal": {"algorithm": "picard", "orthogonal": False},
    "`fastica`": {"algorithm": "fastica"},
    "`fastica`, deflation": {"algorithm": "fastica", "deflation": True},
    "`fastica`, cube": {"algorithm": "fastica", "nonlinearity": "cube"},
    "`infomax`": {"algorithm": "infomax"},
    "`infomax`, not extended": {"algorithm": "infomax", "extended": False},
    "`orthogonal_gradient`": {"algorithm": "orthogonal_gradient"},
    "`jade`": {"algorithm": "jade"},
    "`sobi`": {"algorithm": "sobi"},
    "`amuse`": {"algorithm": "amuse"},
    "`gaussian_moments`": {"algorithm": "gaussian_moments", "noise_variance": NOISE_VARIANCE},
    "`jade`, `bias_corrected`": {"algorithm": "jade", "whitening": "bias_corrected", "noise_variance": NOISE_VARIANCE},
    "`probabilistic`, `saem`": {"algorithm": "probabilistic", "inference": "saem", "noise_variance": NOISE_VARIANCE},
}

SHAPE = (SOURCES, SAMPLES)
KINDS: dict[str, Callable[[np.random.Generator], Array]] = {
    "Heavy tails": lambda rng: rng.laplace(size=SHAPE),
    "Light tails": lambda rng: rng.uniform(size=SHAPE),
    "Any shape": lambda rng: np.array([BACH_JORDAN[i](rng, SAMPLES) for i in rng.integers(18, size=SOURCES)]),
    "Gaussian, coloured": lambda rng: np.array(
        [signal.lfilter([1], [1, -pole], rng.normal(size=SAMPLES)) for pole in np.linspace(-0.6, 0.9, SOURCES)]
    ),
    "Noisy": lambda rng: rng.laplace(size=SHAPE),
}


@case("methods compared", long=True)
def compared(b: Bench) -> list[Row]:
    errors: dict[tuple[str, str], list[float]] = {}
    for kind, draw in list(KINDS.items()) * REPEATS:
        sources = draw(b.rng).T
        left, right = (np.linalg.qr(b.rng.normal(size=(SOURCES, SOURCES)))[0] for _ in range(2))
        mixing = left * np.linspace(3, 1, SOURCES) @ right
        x = sources / sources.std(axis=0) @ mixing.T
        if kind == "Noisy":
            x += b.rng.normal(0, NOISE_VARIANCE**0.5, x.shape)
        for name, params in METHODS.items():
            if kind == "Noisy" or "noise_variance" not in params:
                fit = by_icad(b, x, components=SOURCES, **params)
                errors.setdefault((name, kind), []).append(100 * amari(fit.value, mixing))
    lines = [["Method", *KINDS], ["---"] * (1 + len(KINDS))]
    for name in METHODS:
        lines.append([name, *(f"{np.mean(errors[name, kind]):.2f}" if (name, kind) in errors else "" for kind in KINDS)])
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n")
    return []
