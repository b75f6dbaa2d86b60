"""How well the default method separates, beside scikit-learn's FastICA and python-picard."""

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from warnings import catch_warnings

import mne
import numpy as np
from picard import picard
from sklearn.decomposition import FastICA

from harness import Array, Bench, Quality, Row, Timed, case
from harness.signals import amari, mutual_information_reduction, real_eeg

type Density = Callable[[np.random.Generator, int], Array]


def gaussians(weights: list[float], means: list[float], *deviations: float) -> Density:
    def draw(rng: np.random.Generator, n: int) -> Array:
        part = rng.choice(len(weights), n, p=np.divide(weights, sum(weights)))
        return np.asarray(rng.normal(np.take(means, part), np.resize(deviations, len(means))[part]))

    return draw


BACH_JORDAN: list[Density] = [
    lambda rng, n: rng.standard_t(3, n),
    lambda rng, n: rng.laplace(size=n),
    lambda rng, n: rng.uniform(size=n),
    lambda rng, n: rng.standard_t(5, n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.laplace(rng.choice([-1, 1], n), 0.5 / 2**0.5),
    *(gaussians([1, 1], [-0.5, 0.5], deviation) for deviation in (0.15, 0.4, 0.5)),
    gaussians([1, 3], [-0.5, 0.5], 0.15),
    *(gaussians([1, 2], [-0.7, 0.5], deviation) for deviation in (0.4, 0.5)),
    gaussians([1, 2, 2, 1], [-1, -0.33, 0.33, 1], 0.16),
    *(gaussians([1, 2, 2, 1], [-outer, -0.2, 0.2, outer], 0.2, 0.3, 0.3, 0.2) for outer in (1, 0.7)),
    gaussians([1, 1, 2, 1], [-1, 0.3, -0.3, 1.1], 0.2),
    gaussians([1, 3, 2, 0.5], [-1, -0.2, 0.3, 1], 0.2, 0.3, 0.2, 0.2),
    gaussians([1, 2, 2, 1], [-0.8, -0.2, 0.2, 0.5], 0.22, 0.3, 0.3, 0.2),
]

# No constant of the method was chosen with these in view.
UNSEEN: list[Density] = [
    lambda rng, n: rng.chisquare(3, n),
    lambda rng, n: rng.beta(0.7, 1.5, n),
    lambda rng, n: rng.beta(2, 6, n),
    lambda rng, n: rng.weibull(1.5, n),
    lambda rng, n: rng.wald(1, 3, n),
    lambda rng, n: rng.vonmises(0, 1, n),
    lambda rng, n: rng.pareto(6, n),
    lambda rng, n: rng.standard_t(7, n),
    lambda rng, n: np.abs(rng.normal(size=n)),
    lambda rng, n: rng.poisson(2, n) + 0.3 * rng.normal(size=n),
    gaussians([9, 1], [0, 0], 1, 4),
    gaussians([3, 1, 1], [0, 2.5, -1.5], 0.6, 1, 0.3),
]


def by_icad(b: Bench, x: Array, **params: object) -> Timed[Array]:
    dataset = b.upload(x, rows="samples")
    started = perf_counter()
    job = b.daemon.run("ica", dataset, **params)
    return Timed(perf_counter() - started, 0, b.daemon.matrix(job, "unmixing"))


def by_peer(fit: Callable[[Array, int], Array], x: Array, seed: int) -> Timed[Array]:
    started = perf_counter()
    with catch_warnings(action="ignore"):
        unmixing = fit(x, seed)
    return Timed(perf_counter() - started, 0, unmixing)


def by_fastica(x: Array, seed: int) -> Array:
    return np.asarray(FastICA(random_state=seed).fit(x).components_)


def by_picard(x: Array, seed: int) -> Array:
    whitening, rotation, _ = picard(x.T, tol=1e-5, random_state=seed)
    return np.asarray(rotation @ whitening)


def mean(fits: list[Timed[float]]) -> Timed[float]:
    return Timed(float(np.mean([fit.seconds for fit in fits])), 0, float(np.mean([fit.value for fit in fits])))


def on_densities(densities: list[Density], plan: tuple[int, int, int], share: float, b: Bench) -> Iterator[Row]:
    """The default's mean Amari index must be at most this share of the better peer's."""
    k, samples, repeats = plan
    errors: dict[str, list[Timed[float]]] = {"icad": [], "scikit-learn FastICA": [], "python-picard": []}
    for _ in range(repeats):
        sources = np.stack([densities[i](b.rng, samples) for i in b.rng.integers(len(densities), size=k)], axis=1)
        mixing = b.rng.normal(size=(k, k))
        x = (sources - sources.mean(axis=0)) / sources.std(axis=0) @ mixing.T
        fits = by_icad(b, x, components=k), by_peer(by_fastica, x, b.seed()), by_peer(by_picard, x, b.seed())
        for scores, fit in zip(errors.values(), fits, strict=True):
            scores.append(Timed(fit.seconds, 0, 100 * amari(fit.value, mixing)))
    ours = mean(errors.pop("icad"))
    name, best = min(((name, mean(scores)) for name, scores in errors.items()), key=lambda peer: peer[1].value)
    label = f"Amari ×100 (ratio {ours.value / best.value:.2f}, target {share})"
    yield Row(name, ours, best, 0, Quality(label, ours.value, best.value, slack=share - 1), work=f"mean of {repeats}")


for _plan, _share in ((2, 1000, 500), 0.4), ((4, 4000, 300), 0.4), ((8, 10_000, 300), 0.4), ((16, 20_000, 20), 0.6):
    case(f"accuracy Bach-Jordan {_plan[0]}x{_plan[1]}")(partial(on_densities, BACH_JORDAN, _plan, _share))
for _plan in (4, 4000, 150), (8, 10_000, 40):
    case(f"accuracy unseen densities {_plan[0]}x{_plan[1]}")(partial(on_densities, UNSEEN, _plan, 0.45))


@case("accuracy EEG")
def on_eeg(b: Bench) -> Iterator[Row]:
    def scored(fit: Timed[Array], x: Array) -> Timed[float]:
        return Timed(fit.seconds, 0, mutual_information_reduction(fit.value, x))

    raw = real_eeg(b)
    whole = scored(by_icad(b, raw, components=32), raw)
    quality = Quality("MIR, bits", whole.value, 51.03, higher_is_better=True)
    yield Row("AMICA, published", whole, 0, 0, quality, work="unfiltered")

    halves = np.split(mne.filter.filter_data(raw.T.astype(np.float64), 128, 1, None, verbose=False).T, 2)
    splits = [(halves[0], halves[1]), (halves[1], halves[0])] * 2
    ours = mean([scored(by_icad(b, fit, components=32, seed=b.seed()), held) for fit, held in splits])
    theirs = mean([scored(by_peer(by_picard, fit, b.seed()), held) for fit, held in splits])
    label = f"MIR, bits (lead {ours.value - theirs.value:.2f}, target 0.15)"
    quality = Quality(label, ours.value, theirs.value, higher_is_better=True, slack=-0.15 / theirs.value)
    yield Row("python-picard", ours, theirs, 0, quality, work="high-passed, on the other half")
