"""Bayesian factor models on planted data. The samplers' peers are textbook Gibbs samplers, vectorised in NumPy.

Those are told the true rank and take as many sweeps as icad, which must also find the rank, align its draws and judge its chains.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.special import expit
from sklearn.decomposition import NMF, FactorAnalysis
from sklearn.model_selection import cross_val_score

from harness import Array, Bench, Quality, Row, case

BOUND, RANK = 10, 5

type Chain = Callable[[np.random.Generator, Array], Iterator[tuple[Array, Array]]]


def planted(b: Bench, model: str, rows: int, cols: int) -> tuple[Array, Array]:
    """Return data and the means under their noise."""
    if model == "gaussian":
        sources = b.rng.normal(size=(rows, RANK)) * (b.rng.random((rows, RANK)) < 0.4)
        mean = sources @ b.rng.normal(size=(RANK, cols))
        return mean + 0.5 * b.rng.normal(size=mean.shape), mean
    mean = b.rng.gamma(0.6, 8, size=(rows, RANK)) @ b.rng.gamma(0.6, 1, size=(RANK, cols))
    return b.rng.poisson(mean).astype(float), mean


def error(ours: Array, theirs: Array, mean: Array) -> Quality:
    def of(estimate: Array) -> float:
        return float(100 * np.linalg.norm(estimate - mean) / np.linalg.norm(mean))

    return Quality("error in the planted means, %", of(ours), of(theirs), slack=0.02)


def gaussian_chain(rng: np.random.Generator, x: Array) -> Iterator[tuple[Array, Array]]:
    rows, cols = x.shape
    s, y = np.zeros((RANK, rows)), np.linalg.svd(x, full_matrices=False)[2][:RANK] * np.sqrt(cols)
    chance, centre, variance, noise = np.full(RANK, 0.5), np.zeros(RANK), np.ones(RANK), x.var()
    while True:
        pulls, gram = y @ x.T / noise, y @ y.T / noise
        for c in range(RANK):
            spread = 1 / (gram[c, c] + 1 / variance[c])
            mean = spread * (pulls[c] - gram[c] @ s + gram[c, c] * s[c] + centre[c] / variance[c])
            odds = (
                np.log(chance[c] / (1 - chance[c]))
                + (np.log(spread / variance[c]) + mean**2 / spread - centre[c] ** 2 / variance[c]) / 2
            )
            s[c] = (rng.random(rows) < expit(odds)) * (mean + np.sqrt(spread) * rng.normal(size=rows))
        covariance = np.linalg.inv(np.eye(RANK) + s @ s.T / noise)
        y = covariance @ (s @ x) / noise + np.linalg.cholesky(covariance) @ rng.normal(size=y.shape)
        noise = np.square(x - s.T @ y).sum() / rng.chisquare(x.size)
        on, total = np.count_nonzero(s, axis=1), s.sum(axis=1)
        chance = rng.beta(1 + on, 1 + rows - on)
        variance = (0.01 + np.square(s).sum(axis=1) - total**2 / (on + 0.1)) / rng.chisquare(1 + on)
        centre = rng.normal(total / (on + 0.1), np.sqrt(variance / (on + 0.1)))
        yield s.T, y


def poisson_chain(rng: np.random.Generator, x: Array) -> Iterator[tuple[Array, Array]]:
    shape, counts = 0.6, x.astype(int)
    s, y = (rng.gamma(1, size=(n, RANK)) for n in x.shape)
    while True:
        rates = s[:, None] * y
        split = rng.multinomial(counts, rates / rates.sum(axis=2, keepdims=True))
        s = rng.gamma(shape + split.sum(axis=1), 1 / (1 / 8 + y.sum(axis=0)))
        y = rng.gamma(shape + split.sum(axis=0), 1 / (1 + s.sum(axis=0)))
        yield s, y.T


def sample(chain: Chain, x: Array, seed: int, chains: int, burn_in: int, draws: int) -> Array:
    """Average the reconstruction over every tenth draw, which needs no alignment."""
    total, count = np.zeros_like(x), 0
    for rng in np.random.default_rng(seed).spawn(chains):
        for sweep, (s, y) in zip(range(-burn_in, draws), chain(rng, x), strict=False):
            if sweep >= 0 and sweep % 10 == 0:
                total, count = total + s @ y, count + 1
    return total / count


def gibbs(model: str, shape: tuple[int, int], b: Bench) -> Iterator[Row]:
    x, mean = planted(b, model, *shape)
    ours = b.job("factor", b.upload(x), model=model, components=BOUND)
    effort = [ours.value["params"][name] for name in ("chains", "burn_in", "draws")]
    theirs = b.peer(partial(sample, gaussian_chain if model == "gaussian" else poisson_chain, x, b.seed(), *effort))
    yield Row("Gibbs in NumPy", ours, theirs, 2, error(b.daemon.matrix(ours.value, "reconstruction"), theirs.value, mean))


def factor_analysis(x: Array) -> Array:
    """Choose the rank by cross-validation, as scikit-learn's manual does."""
    model = max((FactorAnalysis(k, random_state=0) for k in range(1, BOUND + 1)), key=lambda m: cross_val_score(m, x).mean())
    return np.asarray(model.fit_transform(x) @ model.components_ + model.mean_)


def nmf_at_each_rank(x: Array) -> Array:
    """Fit every rank, as a choice among them needs, and return the true one's reconstruction."""
    models = [NMF(k, beta_loss="kullback-leibler", solver="mu", init="nndsvda", random_state=0) for k in range(1, BOUND + 1)]
    return np.asarray([model.fit_transform(x) @ model.components_ for model in models][RANK - 1])


def variational(model: str, shape: tuple[int, int], b: Bench) -> Iterator[Row]:
    x, mean = planted(b, model, *shape)
    ours = b.job("factor", b.upload(x), model=model, components=BOUND, inference="variational")
    name, fit = ("FactorAnalysis", factor_analysis) if model == "gaussian" else ("NMF", nmf_at_each_rank)
    theirs = b.peer(partial(fit, x))
    yield Row(
        f"scikit-learn {name}, ranks 1 to {BOUND}",
        ours,
        theirs,
        2,
        error(b.daemon.matrix(ours.value, "reconstruction"), theirs.value, mean),
    )


for _run, _model, _shape in (
    (gibbs, "gaussian", (1000, 40)),
    (gibbs, "poisson", (200, 40)),
    (variational, "gaussian", (5000, 60)),
    (variational, "poisson", (2000, 96)),
):
    case(f"factor {_model} {_run.__name__} {_shape[0]}x{_shape[1]}")(partial(_run, _model, _shape))
