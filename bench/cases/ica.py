"""FastICA, Picard, Infomax and the default method."""

from collections.abc import Callable, Iterator
from functools import partial

import mne
import numpy as np
from picard import picard
from sklearn.decomposition import FastICA

from harness import Array, Bench, Json, Row, Timed, case
from harness.signals import mixture, over_falling_noise, real_eeg, separation
from harness.table import mean_of

FASTICA_TOLERANCE = 1e-4  # scikit-learn's default
PICARD_TOLERANCE = 1e-5  # icad's default, which is looser than python-picard's


class Problem:
    """A recording in the daemon, with its truth if that is known."""

    def __init__(self, b: Bench, x: Array, mixing: Array | None) -> None:
        self.b, self.x, self.mixing = b, x, mixing
        self.k = x.shape[1] if mixing is None else mixing.shape[1]
        self.dataset = b.upload(x, rows="samples")
        self.seed = b.seed()

    def fit(self, **params: object) -> Timed[Json]:
        return self.b.job("ica", self.dataset, components=self.k, seed=self.seed, **params)

    def row(self, against: str, ours: Timed[Json], theirs: Timed[Array], target: float) -> Row:
        quality = separation(self.b.daemon.matrix(ours.value, "unmixing"), theirs.value, self.x, self.mixing)
        return Row(against, ours, theirs, target, quality, memory_limit=1.5 * 4 * self.x.size + 100e6)

    def sklearn(self, dtype: type[np.floating], **options: object) -> Timed[Array]:
        x = self.x.astype(dtype)
        return self.b.peer(lambda: FastICA(self.k, random_state=self.seed, **options).fit(x).components_)

    def sklearn_fastest(self) -> Timed[Array]:
        samples, channels = self.x.shape
        return self.sklearn(np.float32, whiten_solver="eigh" if samples > channels else "svd")


def fastica(p: Problem) -> Iterator[Row]:
    ours = p.fit(algorithm="fastica", tolerance=FASTICA_TOLERANCE)
    yield p.row("scikit-learn, defaults", ours, p.sklearn(np.float64), 15)
    yield p.row("scikit-learn, float32 eigh", ours, p.sklearn_fastest(), 5)


def fastica_at_an_edge(p: Problem) -> Iterator[Row]:
    ours = p.fit(algorithm="fastica", tolerance=FASTICA_TOLERANCE)
    yield p.row("scikit-learn, float32", ours, p.sklearn_fastest(), 2)


def fastica_against_r(p: Problem) -> Iterator[Row]:
    fit = f'f <- fastICA(x, {p.k}, method = "C", tol = {FASTICA_TOLERANCE}); t(f$K %*% f$W)'
    ours = p.fit(algorithm="fastica", tolerance=FASTICA_TOLERANCE)
    yield p.row("R fastICA, in C", ours, p.b.r("library(fastICA)", fit, x=p.x), 5)


def deflation(p: Problem) -> Iterator[Row]:
    ours = p.fit(algorithm="fastica", deflation=True, tolerance=FASTICA_TOLERANCE)
    yield p.row("scikit-learn, float32 eigh", ours, p.sklearn(np.float32, whiten_solver="eigh", algorithm="deflation"), 5)


def picard_o(p: Problem) -> Iterator[Row]:
    x = np.ascontiguousarray(p.x.T, np.float64)

    def fit() -> Array:
        whitening, rotation, _ = picard(x, n_components=p.k, tol=PICARD_TOLERANCE, random_state=p.seed)
        return np.asarray(rotation @ whitening)

    yield p.row("python-picard", p.fit(algorithm="picard", tolerance=PICARD_TOLERANCE), p.b.peer(fit), 25)


def infomax(p: Problem) -> Iterator[Row]:
    x = p.x.astype(np.float64)

    def fit() -> Array:
        centred = x - x.mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(x))
        whitening = (axes / np.sqrt(variances)).T
        unmixing = mne.preprocessing.infomax(centred @ whitening.T, extended=True, rng=p.seed, verbose=False)
        return np.asarray(unmixing @ whitening)

    yield p.row("MNE, extended", p.fit(algorithm="infomax"), p.b.peer(fit), 10)


def default(p: Problem) -> Iterator[Row]:
    yield p.row("scikit-learn FastICA, defaults", p.fit(), p.sklearn(np.float64), 3 if p.mixing is None else 2)


def gradient(p: Problem) -> Iterator[Row]:
    """No peer has this method; scikit-learn's FastICA optimises the same contrast."""
    yield p.row("scikit-learn FastICA, defaults", p.fit(algorithm="orthogonal_gradient"), p.sklearn(np.float64), 2)


type Method = Callable[[Problem], Iterator[Row]]


def on_mixture(method: Method, shape: tuple[int, ...], b: Bench) -> Iterator[Row]:
    return method(Problem(b, *mixture(b, *shape)))


def on_eeg(method: Method, starts: int, b: Bench) -> Iterator[Row]:
    """On real data the number of iterations varies fivefold with the start, so take the mean of several."""
    for rows in zip(*(method(Problem(b, real_eeg(b), None)) for _ in range(starts)), strict=True):
        yield mean_of(rows)


def add(name: str, method: Method, *shapes: tuple[int, ...], long: bool = False) -> None:
    """Each shape is channels, samples and, if fewer, sources."""
    for shape in shapes:
        label = f"ica {name} {shape[0]}x{shape[1]}" + "".join(f" to {k}" for k in shape[2:])
        case(label, long=long)(partial(on_mixture, method, shape))


for _name, _method, _starts in ("fastica", fastica, 6), ("picard", picard_o, 2), ("infomax", infomax, 1), ("default", default, 4):
    case(f"ica {_name} EEG 32x30504")(partial(on_eeg, _method, _starts))
add("fastica", fastica, (64, 300_000), (128, 200_000), (37, 100_003))
add("fastica", fastica_at_an_edge, (2, 4_000_000), (8, 2_000_000), (306, 60_000), (900, 20_000, 40))
add("fastica", fastica_at_an_edge, (5000, 1000, 10), (20_000, 300, 10))
add("fastica", fastica_at_an_edge, (256, 300_000), (64, 3_000_000), long=True)
add("fastica", fastica_against_r, (24, 80_000))
add("fastica deflation", deflation, (19, 70_001))
add("picard", picard_o, (64, 300_000), (19, 70_001))
add("picard", picard_o, (128, 200_000), long=True)
add("infomax", infomax, (19, 70_001))
add("default", default, (64, 300_000), (4, 2_000_000))
add("orthogonal_gradient", gradient, (37, 100_003))


@case("ica fastica 900x20000 to 40, over a falling noise floor")
def fastica_over_falling_noise(b: Bench) -> Iterator[Row]:
    return fastica_at_an_edge(Problem(b, *over_falling_noise(b, 900, 20_000, 40)))


SKLEARN_SCRIPT = """
import sys, numpy as np
from sklearn.decomposition import FastICA
model = FastICA(whiten_solver="eigh", random_state=0)
np.save("sources.npy", model.fit_transform(np.load(sys.argv[1])))
np.save("unmixing.npy", model.components_)
"""


def file_to_sources(shape: tuple[int, int], b: Bench) -> Iterator[Row]:
    x, mixing = mixture(b, *shape)
    file = b.save(x)
    ours = b.cli("separate", file, "-o", "out", "--set", f"algorithm=fastica;tolerance={FASTICA_TOLERANCE}")
    theirs = b.python(SKLEARN_SCRIPT, file)
    unmixings = np.load(b.folder / "out/model.npz")["unmixing"], np.load(b.folder / "unmixing.npy")
    yield Row("scikit-learn script, float32 eigh", ours, theirs, 2, separation(*unmixings, x, mixing))


for _shape in (4, 2000), (64, 300_000):
    case(f"cli fastica {_shape[0]}x{_shape[1]}")(partial(file_to_sources, _shape))
