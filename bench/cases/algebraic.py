"""JADE, SOBI, AMUSE and noisy ICA."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import signal
from sklearn.decomposition import FactorAnalysis, FastICA

from harness import Array, Bench, Quality, Row, case
from harness.signals import amari, mixture, real_eeg, separation

LAGS = {"sobi": 100, "sobi12": 12}


def against_r(b: Bench, method: str, x: Array, mixing: Array | None) -> Iterator[Row]:
    params: dict[str, object] = {"algorithm": method}
    fit, target = {"jade": ("JADE(x, maxiter = 1000)$W", 10), "amuse": ("AMUSE(x)$W", 2)}.get(method, ("", 10))
    if lags := LAGS.get(method):
        params = {"algorithm": "sobi", "lags": list(range(1, lags + 1))}
        fit = f"SOBI(x, k = {lags}, maxiter = 1000)$W"
    ours = b.job("ica", b.upload(x), components=x.shape[1], **params)
    theirs = b.r("library(JADE)", fit, x=x)
    quality = separation(b.daemon.matrix(ours.value, "unmixing"), theirs.value, x, mixing)
    yield Row("R JADE", ours, theirs, target, quality)


def coloured(b: Bench, channels: int, samples: int) -> tuple[Array, Array]:
    """Gaussian first-order autoregressive sources, each with its own coefficient."""
    coefficients = np.linspace(-0.8, 0.9, channels)
    sources = [signal.lfilter([np.sqrt(1 - a * a)], [1, -a], b.rng.normal(size=samples)) for a in coefficients]
    mixing = b.rng.normal(size=(channels, channels))
    return np.column_stack(sources) @ mixing.T, mixing


def on_eeg(method: str, b: Bench) -> Iterator[Row]:
    return against_r(b, method, real_eeg(b), None)


def on_mixture(method: str, shape: tuple[int, int], b: Bench) -> Iterator[Row]:
    return against_r(b, method, *(mixture if method == "jade" else coloured)(b, *shape))


for _method in "jade", "sobi", "sobi12", "amuse":
    case(f"ica {_method} EEG 32x30504")(partial(on_eeg, _method))
    for _shape in (4, 50_000), (19, 70_001):
        case(f"ica {_method} {_shape[0]}x{_shape[1]}")(partial(on_mixture, _method, _shape))
    case(f"ica {_method} 64x50000", long=True)(partial(on_mixture, _method, (64, 50_000)))


def noisy(params: dict[str, str], b: Bench) -> Iterator[Row]:
    """No peer has these methods. The nearest is a noise model by factor analysis, turned by FastICA."""
    channels, samples, k = 24, 50_000, 8
    clean, mixing = mixture(b, channels, samples, k)
    x = clean + 0.7 * b.rng.standard_normal(clean.shape)

    def fit() -> Array:
        factors = FactorAnalysis(k, random_state=0).fit(x)
        rotation = FastICA(k, random_state=0).fit(factors.transform(x))
        to_factors = factors.transform(np.eye(channels) + factors.mean_).T
        return np.asarray(rotation.components_ @ to_factors)

    ours, theirs = b.job("ica", b.upload(x), components=k, **params), b.peer(fit)
    scores = (100 * amari(unmixing, mixing) for unmixing in (b.daemon.matrix(ours.value, "unmixing"), theirs.value))
    yield Row("scikit-learn FactorAnalysis, FastICA", ours, theirs, 2, Quality("Amari ×100", next(scores), next(scores)))


for _inference in "mode", "saem":
    case(f"ica probabilistic {_inference} 24x50000 to 8")(partial(noisy, {"algorithm": "probabilistic", "inference": _inference}))
case("ica gaussian_moments 24x50000 to 8")(partial(noisy, {"algorithm": "gaussian_moments"}))
