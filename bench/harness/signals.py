"""Inputs and scores for separation cases. They share no code with icad."""

import numpy as np
from scipy import stats

from harness.bench import Bench
from harness.daemon import Array
from harness.table import Quality


def mixture(b: Bench, channels: int, samples: int, sources: int | None = None) -> tuple[Array, Array]:
    """Return float32 samples × channels and their mixing matrix.

    Two sources in three are Laplace and the rest uniform. The mixing's condition number of 30
    is one that peers can whiten in float32. With fewer sources than channels there is a little noise.
    """
    k = sources or channels
    signals = np.empty((k, samples), np.float32)
    for i in range(k):
        signals[i] = b.rng.uniform(-(3**0.5), 3**0.5, samples) if i % 3 == 2 else b.rng.laplace(0, 0.5**0.5, samples)
    left, right = (np.linalg.qr(b.rng.normal(size=(rows, k)))[0] for rows in (channels, k))
    mixing = left * np.geomspace(30, 1, k) @ right
    x = signals.T @ mixing.T.astype(np.float32)
    if k < channels:
        x += 0.05 * b.rng.standard_normal(x.shape, np.float32)
    return x, mixing


def over_falling_noise(b: Bench, channels: int, samples: int, sources: int) -> tuple[Array, Array]:
    """Add noise whose spectrum falls slowly from just under the weakest source."""
    x, mixing = mixture(b, channels, samples, sources)
    deviations = (0.7 * np.arange(1, channels + 1) ** -0.25).astype(np.float32)
    return x + deviations * b.rng.standard_normal(x.shape, np.float32), mixing


def real_eeg(b: Bench) -> Array:
    """EEGLAB's tutorial recording: 30,504 samples × 32 channels at 128 Hz."""
    return np.fromfile(b.data("eeg/eeglab_data.fdt"), "<f4").reshape(-1, 32)


def amari(unmixing: Array, mixing: Array) -> float:
    p = np.abs(unmixing @ mixing)
    p /= np.linalg.norm(p, axis=1, keepdims=True)
    spread = sum((p.sum(axis) / p.max(axis) - 1).sum() for axis in (0, 1))
    return float(spread / (2 * len(p) * (len(p) - 1)))


def mutual_information_reduction(unmixing: Array, x: Array) -> float:
    """In bits a sample, for a square unmixing matrix."""
    x, unmixing = x.astype(np.float64), unmixing.astype(np.float64)
    before, after = (stats.differential_entropy(y, axis=0, method="vasicek").sum() for y in (x, x @ unmixing.T))
    return float((before - after + np.linalg.slogdet(unmixing)[1]) / np.log(2))


def separation(ours: Array, theirs: Array, x: Array, mixing: Array | None) -> Quality:
    """Score two unmixing matrices: against the truth if there is one, and else on the data."""
    if mixing is not None:
        return Quality("Amari ×100", 100 * amari(ours, mixing), 100 * amari(theirs, mixing), slack=0.1)
    scores = mutual_information_reduction(ours, x), mutual_information_reduction(theirs, x)
    # One method's local optima on this kind of data lie about 0.05 bits apart.
    return Quality("MIR, bits", *scores, higher_is_better=True, slack=0.001)
