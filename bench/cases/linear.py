"""Whitening, filtered fits, and putting a model to new data."""

from collections.abc import Iterator
from functools import partial

import mne
import numpy as np
from scipy import signal
from sklearn.decomposition import PCA, FastICA

from harness import Array, Bench, Row, case
from harness.signals import mixture, separation
from harness.table import Quality

RATE = 500.0


def budget(x: Array) -> float:
    return 1.5 * 4 * x.size + 100e6


def whiteness(ours: Array, theirs: Array, x: Array) -> Quality:
    """How many digits of the whitened covariance are those of the identity, up to the seven that float32 data have."""
    centred = x - x.mean(axis=0, dtype=np.float64)

    def digits(whitening: Array) -> float:
        z = centred @ whitening.T
        covariance = z.T @ z
        error = covariance / covariance.diagonal().mean() - np.eye(len(covariance))
        return float(min(7, -np.log10(np.abs(error).max())))

    return Quality("digits white", digits(ours), digits(theirs), higher_is_better=True)


def whiten(shape: tuple[int, ...], b: Bench) -> Iterator[Row]:
    x, mixing = mixture(b, *shape)
    k = mixing.shape[1]
    ours = b.job("whiten", b.upload(x, rows="samples"), components=k)
    whitening = b.daemon.matrix(ours.value, "whitening")

    def fit(data: Array) -> Array:
        pca = PCA(k, whiten=True, random_state=0).fit(data)
        return np.asarray(pca.components_ / np.sqrt(pca.explained_variance_)[:, None])

    for dtype in "float64", "float32":
        theirs = b.peer(partial(fit, x.astype(dtype)))
        quality = whiteness(whitening, theirs.value, x)
        yield Row(f"scikit-learn PCA, {dtype}", ours, theirs, 2, quality, memory_limit=budget(x))


for _shape in (64, 300_000), (4, 4_000_000), (306, 60_000), (900, 20_000, 40), (5000, 1000, 10):
    case(f"whiten {_shape[0]}x{_shape[1]}" + "".join(f" to {k}" for k in _shape[2:]))(partial(whiten, _shape))


@case("ica highpass 64x300000")
def highpass(b: Bench) -> Iterator[Row]:
    x, mixing = mixture(b, 64, 300_000)
    ours = b.job("ica", b.upload(x, sample_rate=RATE), algorithm="fastica", tolerance=1e-4, highpass_hz=1)

    def fit() -> Array:
        filtered = signal.sosfiltfilt(signal.butter(4, 1, "highpass", fs=RATE, output="sos"), x, axis=0)
        return np.asarray(FastICA(whiten_solver="eigh", random_state=0).fit(filtered.astype(np.float32)).components_)

    theirs = b.peer(fit)
    quality = separation(b.daemon.matrix(ours.value, "unmixing"), theirs.value, x, mixing)
    yield Row("SciPy, then scikit-learn float32", ours, theirs, 5, quality, memory_limit=budget(x))


@case("apply 64x300000")
def apply(b: Bench) -> Iterator[Row]:
    """From a stored recording and model to the cleaned recording in a file."""
    x, _ = mixture(b, 64, 300_000)
    start = x[:20_000]
    model = b.daemon.run("ica", b.upload(start), algorithm="fastica")
    dataset = b.upload(x)

    def clean() -> None:
        job = b.daemon.run("apply", dataset, model_job_id=model["id"])
        b.daemon.download(f"/v1/jobs/{job['id']}/matrices/cleaned?exclude=0,1&format=npy", b.folder / "ours.npy")

    info = mne.create_info(64, RATE, "eeg")
    raw = mne.io.RawArray(x.T, info, verbose=False)
    ica = mne.preprocessing.ICA(random_state=0, verbose=False)
    ica.fit(mne.io.RawArray(start.T, info, verbose=False), verbose="error")

    def clean_in_mne() -> None:
        np.save(b.folder / "theirs.npy", ica.apply(raw.copy(), exclude=[0, 1], verbose="error").get_data())

    yield Row("MNE ICA.apply", b.icad(clean), b.peer(clean_in_mne), 2, memory_limit=budget(x))
