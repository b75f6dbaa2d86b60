"""Order, reliability and sweep."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import signal
from sklearn.decomposition import PCA, FastICA

from harness import Array, Bench, Quality, Row, case
from harness.signals import mixture, real_eeg, separation

FASTICA_TOLERANCE = 1e-4  # scikit-learn's default


def order(shape: tuple[int, int, int], dependence: float, b: Bench) -> Iterator[Row]:
    channels, samples, k = shape
    white = b.rng.laplace(size=(samples, k)) @ b.rng.normal(size=(k, channels)) + b.rng.normal(size=(samples, channels))
    x = signal.lfilter([1], [1, -dependence], white, axis=0)
    dataset, theirs = b.upload(x), b.peer(lambda: int(PCA("mle").fit(x).n_components_))
    ours = b.job("order", dataset)
    errors = abs(ours.value["result"]["recommended"] - k), abs(theirs.value - k)
    yield Row('scikit-learn PCA("mle")', ours, theirs, 5, Quality("Order's error", *errors))
    plain = b.job("order", dataset, subsample=1)
    difference = abs(plain.value["result"]["estimates"]["laplace"] - theirs.value)
    yield Row('scikit-learn PCA("mle")', plain, theirs, 5, Quality("Off the peer's", difference, 0), work="plain")


for _shape in (64, 5000, 10), (64, 100_000, 10), (300, 20_000, 25):
    case(f"order {_shape[0]}x{_shape[1]}")(partial(order, _shape, 0))
    case(f"order dependent {_shape[0]}x{_shape[1]}")(partial(order, _shape, 0.9))


def sklearn_fits(x: Array, orders: list[int]) -> Array:
    """Fit once for each order, with a new seed each time, and return the last unmixing matrix."""
    return np.asarray([FastICA(k, random_state=seed).fit(x) for seed, k in enumerate(orders)][-1].components_)


def reliability(b: Bench, x: Array, mixing: Array | None) -> Iterator[Row]:
    k, dataset, exact = x.shape[1], b.upload(x), x.astype(np.float64)
    theirs = b.peer(lambda: sklearn_fits(exact, [k] * 20))
    for method in "icasso", "raicar", "split_half":
        ours = b.job("reliability", dataset, method=method, components=k, algorithm="fastica", tolerance=FASTICA_TOLERANCE)
        quality = separation(b.daemon.matrix(ours.value, "unmixing"), theirs.value, x, mixing)
        yield Row("20 scikit-learn FastICA fits", ours, theirs, 10, quality, work=method)


@case("reliability EEG 32x30504")
def reliability_on_eeg(b: Bench) -> Iterator[Row]:
    return reliability(b, real_eeg(b), None)


@case("reliability 19x70001")
def reliability_on_a_mixture(b: Bench) -> Iterator[Row]:
    return reliability(b, *mixture(b, 19, 70_001))


@case("sweep EEG 32x30504")
def sweep(b: Bench) -> Iterator[Row]:
    x, orders = real_eeg(b), [8, 14, 20, 26, 32]
    exact = x.astype(np.float64)
    ours = b.job("sweep", b.upload(x), orders=orders, algorithm="fastica", tolerance=FASTICA_TOLERANCE)
    theirs = b.peer(lambda: sklearn_fits(exact, orders))
    quality = separation(b.daemon.matrix(ours.value, "unmixing", order=32), theirs.value, x, None)
    yield Row("5 scikit-learn FastICA fits", ours, theirs, 5, quality)
