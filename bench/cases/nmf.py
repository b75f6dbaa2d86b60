"""NMF: each loss on dense and sparse data, the online solver, apply and nmf_rank."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import io, sparse
from sklearn.decomposition import NMF, MiniBatchNMF
from sklearn.metrics import normalized_mutual_info_score

from harness import Array, Bench, Quality, Row, case
from harness.timing import Timed

type Matrix = Any  # An array, or a SciPy sparse one.
type Factors = tuple[Array, Array]  # The sources, and the mixing transposed.

SKLEARN: dict[str, dict[str, str]] = {"frobenius": {}, "kl": {"beta_loss": "kullback-leibler", "solver": "mu"}}
TARGETS = {"frobenius": 2, "kl": 5}
ROUNDING = 1e-5  # Both sides work in float32, so at one optimum their losses differ by this much.


def faces(b: Bench) -> Array:
    return np.ascontiguousarray(io.loadmat(b.data("nmf/CBCL_Face.mat"))["M"].T)


def leukaemia(b: Bench) -> Array:
    return np.loadtxt(b.data("nmf/ALL_AML_data.txt"))


def reuters(b: Bench) -> Matrix:
    return sparse.csr_array(io.mmread(b.data("nmf/reuters21578.mtx.gz")))


def mutations(b: Bench) -> Array:
    return np.asarray(io.loadmat(b.data("nmf/breast21_SBS96.mat"))["originalGenomes"])


def counts(genes: int, samples: int, programmes: int, b: Bench) -> Array:
    """Overdispersed counts of genes whose levels differ widely, in samples that mix a few programmes."""
    levels = b.rng.lognormal(2, 1, (genes, 1)) * b.rng.gamma(0.7, size=(genes, programmes))
    means = levels @ b.rng.dirichlet(np.full(programmes, 0.4), samples).T
    return b.rng.poisson(means * b.rng.gamma(20, 1 / 20, means.shape)).astype(np.float32)


def expression(genes: int, samples: int, programmes: int, b: Bench) -> Array:
    return np.log1p(counts(genes, samples, programmes, b))


def planted(rows: int, cols: int, k: int, b: Bench) -> Array:
    """Uniform factors and little noise. Their parts are much alike, so every solver is slow to finish."""
    return b.rng.random((rows, k)) @ b.rng.random((k, cols)) + 0.1 * b.rng.random((rows, cols))


def documents(rows: int, words: int, topics: int, b: Bench) -> Matrix:
    """Documents of about 100 words, each from a few topics whose words follow Zipf's law."""
    weights = b.rng.gamma(0.2, size=(topics, words)) / np.arange(10, words + 10)
    lengths = b.rng.poisson(100 * b.rng.dirichlet(np.full(topics, 0.1), rows)).T
    row = np.concatenate([np.repeat(np.arange(rows), n) for n in lengths])
    col = np.concatenate([b.rng.choice(words, n.sum(), p=w / w.sum()) for n, w in zip(lengths, weights, strict=True)])
    return sparse.csr_array((np.ones(len(row)), (row.astype(np.int32), col.astype(np.int32))), shape=(rows, words))


def saved(b: Bench, x: Matrix) -> Path:
    if not sparse.issparse(x):
        return b.save(x)
    io.mmwrite(b.folder / "input.mtx", x)
    return b.folder / "input.mtx"


def factors(b: Bench, job: Timed[Any]) -> Factors:
    return b.daemon.matrix(job.value, "sources"), b.daemon.matrix(job.value, "mixing").T


def misfit(loss: str, x: Matrix, model: Factors) -> float:
    """The relative error, or the divergence for each unit of the data's total."""
    w, h = (f.astype(np.float64) for f in model)
    x = x.astype(np.float64)
    if loss == "frobenius":
        return float(np.sqrt(1 + (np.sum(w.T @ w * (h @ h.T)) - 2 * np.sum(x @ h.T * w)) / (x * x).sum()))
    if sparse.issparse(x):
        cells = x.tocoo()
        values, fitted = cells.data, np.einsum("ij,ij->i", w[cells.row], h.T[cells.col])
    else:
        values, fitted = x[x > 0], (w @ h)[x > 0]
    return float((values @ np.log(values / np.maximum(fitted, 1e-12)) + w.sum(0) @ h.sum(1)) / values.sum() - 1)


def compare(loss: str, x: Matrix, ours: Factors, theirs: Factors) -> Quality:
    return Quality("Error" if loss == "frobenius" else "KL", misfit(loss, x, ours), misfit(loss, x, theirs), slack=ROUNDING)


def fit(model: NMF, x: Matrix) -> Factors:
    return model.fit_transform(x), model.components_


def rcppml(b: Bench, file: Path, rows: int, k: int) -> Timed[Factors]:
    setup = f'library(Matrix); x <- as(readMM("{file}"), "CsparseMatrix"); invisible(loadNamespace("RcppML"))'
    run = b.r(setup, f"m <- RcppML::nmf(x, {k}, verbose = FALSE, seed = {b.seed()}); rbind(m$w, t(m$h * m$d))")
    return Timed(run.seconds, run.memory, (run.value[:rows], run.value[rows:].T))


def topic_agreement(b: Bench, ours: Factors, theirs: Factors) -> Quality:
    """Give each document its heaviest topic, with topics at unit length, and compare with Reuters' labels."""
    labels = io.loadmat(b.data("nmf/Reuters21578.mat"))["gnd"].ravel()
    scores = [normalized_mutual_info_score(labels, (w * np.linalg.norm(h, axis=1)).argmax(1)) for w, h in (ours, theirs)]
    return Quality("Mutual information", scores[0], scores[1], higher_is_better=True)


def whole_fit(make: Callable[[Bench], Matrix], k: int, loss: str, target: float, b: Bench) -> Iterator[Row]:
    x = make(b)
    file, single = saved(b, x), x.astype(np.float32)
    ours = b.job("nmf", b.upload(file), components=k, loss=loss)
    peers = {"scikit-learn": b.peer(lambda: fit(NMF(k, random_state=0, **SKLEARN[loss]), single))}
    if sparse.issparse(x) and loss == "frobenius":
        peers["RcppML"] = rcppml(b, file, x.shape[0], k)
    model = factors(b, ours)
    for name, theirs in peers.items():
        yield Row(name, ours, theirs, target, compare(loss, x, model, theirs.value))
    if make is reuters:
        theirs = peers["scikit-learn"]
        yield Row("scikit-learn", ours, theirs, 0, topic_agreement(b, model, theirs.value), "topics", memory_limit=300e6)


INPUTS: list[tuple[str, Callable[[Bench], Matrix], int, list[str]]] = [
    ("faces", faces, 49, ["frobenius", "kl"]),
    ("leukaemia 5000x38", leukaemia, 3, ["frobenius", "kl"]),
    ("expression 20000x100", partial(expression, 20_000, 100, 8), 8, ["frobenius"]),
    ("expression 15000x600", partial(expression, 15_000, 600, 30), 20, ["frobenius"]),
    ("expression 300x12000", lambda b: expression(12_000, 300, 12, b).T.copy(), 15, ["frobenius"]),
    ("planted 20000x200", partial(planted, 20_000, 200, 10), 10, ["frobenius", "kl"]),
    ("counts 20000x60", partial(counts, 20_000, 60, 5), 5, ["frobenius", "kl"]),
    ("counts 8000x300", partial(counts, 8000, 300, 20), 15, ["frobenius", "kl"]),
    ("Reuters", reuters, 20, ["frobenius", "kl"]),
    ("documents 20000x5000", partial(documents, 20_000, 5000, 15), 10, ["frobenius", "kl"]),
]
for _name, _make, _k, _losses in INPUTS:
    for _loss in _losses:
        case(f"nmf {_loss} {_name}")(partial(whole_fit, _make, _k, _loss, TARGETS[_loss]))

# On these the service's own overhead is most of the time, so they only have to be as good.
case("nmf small frobenius 200x20")(partial(whole_fit, partial(expression, 200, 20, 4), 4, "frobenius", 0))
case("nmf small kl mutations 96x21")(partial(whole_fit, mutations, 4, "kl", 0))
case("nmf large frobenius 60000x1500", long=True)(partial(whole_fit, partial(expression, 60_000, 1500, 30), 30, "frobenius", 2))
case("nmf large kl documents", long=True)(partial(whole_fit, partial(documents, 100_000, 30_000, 30), 30, "kl", 5))


def weighted_rules(x: Array, k: int, weigh: Callable[[Array], Array]) -> Array:
    """Take 200 steps of Lee and Seung's rules under weights that may follow the model, and return it. No peer has these."""
    rng, size = np.random.default_rng(0), np.sqrt(np.median(x) / k)
    w, h = (rng.uniform(0, 2 * size, shape).astype(np.float32) for shape in ((len(x), k), (k, x.shape[1])))
    for _ in range(200):
        weights = weigh(model := w @ h)
        w *= (weights * x) @ h.T / ((weights * model) @ h.T + 1e-12)
        weights = weigh(model := w @ h)
        h *= w.T @ (weights * x) / (w.T @ (weights * model) + 1e-12)
    return np.asarray(w @ h)


def recovery(k: int, damage: str, b: Bench) -> Iterator[Row]:
    clean = b.rng.gamma(1, size=(4000, k)) @ b.rng.gamma(1, size=(k, 200))
    x, hit = (clean * b.rng.gamma(400, 1 / 400, clean.shape)).astype(np.float32), b.rng.random(clean.shape)
    if damage == "l1":
        x += (hit < 0.05) * b.rng.uniform(10, 30, x.shape) * clean.mean()
        ours = b.job("nmf", b.upload(x), components=k, loss="l1")
        theirs = b.peer(lambda: weighted_rules(x, k, lambda model: 1 / np.maximum(abs(x - model), 0.01)))
    else:
        seen = (hit > 0.3).astype(np.float32)
        ours = b.job("nmf", b.upload(np.where(seen, x, np.nan)), components=k)
        theirs = b.peer(lambda: weighted_rules(x, k, lambda _: seen))
    off = [float(np.linalg.norm(m - clean) / np.linalg.norm(clean)) for m in (np.matmul(*factors(b, ours)), theirs.value)]
    yield Row("weighted rules in NumPy", ours, theirs, 2, Quality("Off the clean matrix", off[0], off[1]))


for _k in 5, 20:
    for _damage in "l1", "missing":
        case(f"nmf {_damage} 4000x200 rank {_k}")(partial(recovery, _k, _damage))


@case("nmf online 50000x400")
def online(b: Bench) -> Iterator[Row]:
    """The data are 80 MB as float32, and the daemon may use 64 MiB."""
    x, k = expression(50_000, 400, 10, b), 10
    b.daemon = b.start("--memory-limit=64MiB")
    ours = b.job("nmf", b.upload(x), components=k, solver="online")
    theirs = b.peer(lambda: fit(MiniBatchNMF(k, random_state=0), x))
    yield Row("scikit-learn MiniBatchNMF", ours, theirs, 2, compare("frobenius", x, factors(b, ours), theirs.value))


def apply(make: Callable[[Bench], Matrix], k: int, loss: str, b: Bench) -> Iterator[Row]:
    """Both sides code the data with icad's model."""
    x = make(b)
    dataset, single = b.upload(saved(b, x)), x.astype(np.float32)
    job = b.daemon.run("nmf", dataset, components=k, loss=loss)
    ours, model = b.job("apply", dataset, model_job_id=job["id"]), NMF(k, **SKLEARN[loss])
    model.components_ = b.daemon.matrix(job, "mixing").T.astype(np.float32, order="C")
    theirs = b.peer(lambda: (model.transform(single), model.components_))
    yield Row(
        "scikit-learn transform", ours, theirs, 2 if theirs.seconds > 0.2 else 0, compare(loss, x, factors(b, ours), theirs.value)
    )


for _name, _make, _k in ("faces", faces, 49), ("Reuters", reuters, 20):
    for _loss in SKLEARN:
        case(f"nmf apply {_loss} {_name}")(partial(apply, _make, _k, _loss))


def rank(make: Callable[[Bench], Matrix], ranks: list[int], runs: int, loss: str, b: Bench) -> Iterator[Row]:
    """The peer only makes the consensus's runs. icad also clusters them, and fits five times with cells held out."""
    x = make(b)
    single = x.astype(np.float32)
    ours = b.job("nmf_rank", b.upload(saved(b, x)), ranks=ranks, runs=runs, loss=loss)
    models = [NMF(k, init="random", random_state=run, **SKLEARN[loss]) for k in ranks for run in range(runs)]
    theirs = b.peer(lambda: [fit(model, single) for model in models])
    best = b.daemon.matrix(ours.value, "sources", rank=ranks[-1]), b.daemon.matrix(ours.value, "mixing", rank=ranks[-1]).T
    quality = compare(loss, x, best, min(theirs.value[-runs:], key=partial(misfit, loss, x)))
    yield Row(f"{len(models)} scikit-learn fits", ours, theirs, 2, quality)


case("nmf_rank kl leukaemia")(partial(rank, leukaemia, [2, 3, 4, 5], 20, "kl"))
case("nmf_rank frobenius 5000x100")(partial(rank, partial(expression, 5000, 100, 6), [3, 6, 9], 20, "frobenius"))
case("nmf_rank kl documents 3000x2000")(partial(rank, partial(documents, 3000, 2000, 6), [4, 8], 5, "kl"))


@case("nmf two cores 30000x600")
def two_cores(b: Bench) -> Iterator[Row]:
    file, times = b.save(expression(30_000, 600, 30, b)), []
    for cores in 2, 1:
        b.daemon = b.start(cores=cores)
        times.append(b.job("nmf", b.upload(file), components=30))
    yield Row("one core", times[0], times[1], 1.7)
