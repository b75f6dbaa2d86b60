"""The laboratory formats: reading and writing, and the whole job from file to cleaned file."""

import json
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import mne
import nibabel as nib
import numpy as np
import scipy.io

from cases.formats import storing
from harness import Bench, Row, Timed, case
from harness.daemon import Array, Json
from harness.signals import mixture
from harness.table import Quality

RATE = 500
CHANNELS = 64
# Ten minutes of EEG, and a run of fMRI.
SAMPLES = 300_000
GRID, VOLUMES = (64, 64, 36), 200
# Ten times the size may take this much longer, which allows for caches that no longer hold it.
TENFOLD = 15


def eeg(b: Bench, samples: int = SAMPLES) -> Array:
    return 10 * b.rng.standard_normal((samples, CHANNELS), np.float32)


def as_raw(x: Array) -> Any:
    names = [f"E{j}" for j in range(x.shape[1])]
    return mne.io.RawArray(1e-6 * x.T.astype(np.float64), mne.create_info(names, RATE, "eeg"), verbose="ERROR")


def save_edf(b: Bench, x: Array, extension: str) -> list[Path]:
    path = b.folder / f"input.{extension}"
    as_raw(x).export(path, overwrite=True, verbose="ERROR")
    return [path]


def save_brainvision(b: Bench, x: Array) -> list[Path]:
    lines = ["Brain Vision Data Exchange Header File Version 1.0", "[Common Infos]", "DataFile=input.eeg"]
    lines += ["DataFormat=BINARY", "DataOrientation=MULTIPLEXED", f"NumberOfChannels={CHANNELS}"]
    lines += [f"SamplingInterval={1e6 / RATE}", "[Binary Infos]", "BinaryFormat=INT_16", "[Channel Infos]"]
    lines += [f"Ch{j + 1}=E{j},,0.1,uV" for j in range(CHANNELS)]
    (b.folder / "input.vhdr").write_text("\n".join(lines))
    (10 * x).astype("<i2").tofile(b.folder / "input.eeg")
    return [b.folder / "input.vhdr", b.folder / "input.eeg"]


def eeglab_fields(x: Array, data: object) -> Json:
    sizes = {"nbchan": x.shape[1], "pnts": len(x), "trials": 1, "srate": float(RATE), "xmin": 0.0}
    return {"EEG": sizes | {"chanlocs": np.empty(0), "event": np.empty(0), "data": data}}


def save_eeglab(b: Bench, x: Array) -> list[Path]:
    scipy.io.savemat(b.folder / "input.set", eeglab_fields(x, "input.fdt"), appendmat=False)
    x.tofile(b.folder / "input.fdt")
    return [b.folder / "input.set", b.folder / "input.fdt"]


def save_mat(b: Bench, x: Array, *, compressed: bool) -> list[Path]:
    scipy.io.savemat(b.folder / "input.mat", {"x": x.astype(np.float64) * 1.1}, do_compression=compressed)
    return [b.folder / "input.mat"]


def image(b: Bench, volumes: int = VOLUMES) -> Any:
    return nib.Nifti1Image(np.asfortranarray(b.rng.integers(900, 1100, (*GRID, volumes), np.int16)), np.eye(4))


def save_image(b: Bench, name: str, volumes: int = VOLUMES) -> list[Path]:
    nib.save(image(b, volumes), b.folder / name)
    return [b.folder / name]


def reading(b: Bench, files: list[Path]) -> Timed[Json]:
    """Time the upload of one recording, storing included."""
    if len(files) == 1:
        return b.reading(files[0])
    boundary = b.rng.bytes(16).hex()
    body = b.folder / "multipart"
    with body.open("wb") as out:
        for file in files:
            out.write(f'--{boundary}\r\nContent-Disposition: form-data; name="file"; filename="{file.name}"\r\n\r\n'.encode())
            out.writelines([file.read_bytes(), b"\r\n"])
        out.write(f"--{boundary}--\r\n".encode())
    headers = {"Content-Type": f"multipart/form-data; boundary={boundary}", "Content-Length": str(body.stat().st_size)}

    def upload() -> Json:
        with body.open("rb") as content:
            pieces = iter(lambda: content.read(1 << 20), b"")
            request = urllib.request.Request(f"http://127.0.0.1:{b.daemon.port}/v1/datasets", pieces, headers)
            dataset: Json = json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))
        return dataset

    return b.icad(upload)


def mne_reads(path: Path) -> object:
    return mne.io.read_raw(path, preload=True, verbose="ERROR")


def nibabel_reads(path: Path) -> object:
    loaded: Any = nib.load(path, mmap=False)
    return loaded.get_fdata()


def values(loaded: Any) -> Array:
    """Take the matrix from what MNE, SciPy or nibabel loaded."""
    if isinstance(loaded, mne.io.BaseRaw):
        return np.asarray(loaded.get_data())
    return np.asarray(loaded["x"] if isinstance(loaded, dict) else loaded)


# For each format: how to make a file of so many tenths of the usual size, the peer, and how it reads.
READERS: dict[str, tuple[Callable[[Bench, int], list[Path]], str, Callable[[Path], object]]] = {
    "edf": (lambda b, n: save_edf(b, eeg(b, n * SAMPLES // 10), "edf"), "MNE", mne_reads),
    "bdf": (lambda b, n: save_edf(b, eeg(b, n * SAMPLES // 10), "bdf"), "MNE", mne_reads),
    "brainvision": (lambda b, n: save_brainvision(b, eeg(b, n * SAMPLES // 10)), "MNE", mne_reads),
    "eeglab": (lambda b, n: save_eeglab(b, eeg(b, n * SAMPLES // 10)), "MNE", mne_reads),
    "mat 6": (lambda b, n: save_mat(b, eeg(b, n * SAMPLES // 10), compressed=False), "scipy", scipy.io.loadmat),
    "mat 7": (lambda b, n: save_mat(b, eeg(b, n * SAMPLES // 10), compressed=True), "scipy", scipy.io.loadmat),
    "nii": (lambda b, n: save_image(b, "input.nii", n * VOLUMES // 10), "nibabel", nibabel_reads),
    "nii.gz": (lambda b, n: save_image(b, "input.nii.gz", n * VOLUMES // 10), "nibabel", nibabel_reads),
}


def add_reader(name: str) -> None:
    make, peer, peer_reads = READERS[name]

    @case(f"lab read {name}")
    def against_peer(b: Bench) -> Iterator[Row]:
        files = make(b, 10)
        ours = reading(b, files)
        yield Row(peer, ours, b.peer(lambda: peer_reads(files[0])), 1)
        yield Row(f"{peer}, storing", ours, b.peer(storing(files, lambda: values(peer_reads(files[0])))), 1)

    @case(f"lab read {name} at ten times the size", long=True)
    def tenfold(b: Bench) -> Iterator[Row]:
        usual = reading(b, make(b, 10))
        large = reading(b, make(b, 100))
        yield Row(f"{TENFOLD} × the usual size", large, TENFOLD * usual.seconds, 1, memory_limit=2 * usual.memory)


for reader in READERS:
    add_reader(reader)


def writing(b: Bench, dataset: str, extension: str) -> Timed[Path]:
    return b.writing(f"/v1/datasets/{dataset}/data?format={extension}", f"ours.{extension}")


@case(f"lab write {CHANNELS}x{SAMPLES}")
def write_recordings(b: Bench) -> Iterator[Row]:
    x = eeg(b)
    dataset, raw, wide = b.upload(x, sample_rate=RATE), as_raw(x), x.astype(np.float64)
    folder = b.folder
    peers: list[tuple[str, str, Callable[[], object]]] = [
        ("edf", "MNE", lambda: raw.export(folder / "theirs.edf", overwrite=True, verbose="ERROR")),
        ("bdf", "MNE", lambda: raw.export(folder / "theirs.bdf", overwrite=True, verbose="ERROR")),
        ("mat", "scipy", lambda: scipy.io.savemat(folder / "theirs.mat", {"x": wide})),
        # MNE exports these two through other packages, which do at least this much with its data.
        ("set", "scipy", lambda: scipy.io.savemat(folder / "theirs.set", eeglab_fields(x, microvolts(raw)), False)),
        ("vhdr", "numpy", lambda: microvolts(raw).ravel(order="F").tofile(folder / "theirs.eeg")),
    ]
    for extension, peer, peer_writes in peers:
        yield Row(peer, writing(b, dataset, extension), b.peer(peer_writes), 1, work=extension)


def microvolts(raw: Any) -> Array:
    return np.asarray(raw.get_data(units="uV"), np.float32)


@case("lab write nii")
def write_image(b: Bench) -> Iterator[Row]:
    (path,) = save_image(b, "input.nii")
    result = nib.Nifti1Image(np.asarray(nibabel_reads(path)), np.eye(4), dtype=np.float32)
    yield Row("nibabel", writing(b, b.upload(path), "nii"), b.peer(lambda: nib.save(result, b.folder / "theirs.nii")), 1)


CLEAN_WITH_MNE = """
import sys, mne
mne.set_log_level("ERROR")
raw = mne.io.read_raw(sys.argv[1], preload=True)
raw.set_channel_types({name: "eog" for name in raw.ch_names if "EOG" in name})
filtered = raw.copy().filter(1, None)
ica = mne.preprocessing.ICA(random_state=0).fit(filtered)
ica.exclude = ica.find_bads_eog(filtered)[0]
ica.apply(raw).export("theirs.edf", overwrite=True)
"""


def clean(b: Bench, path: Path, blinks: Callable[[Any], float]) -> Row:
    """Time both sides. `blinks` gives the percentage of the blink that is left in a recording."""
    ours = b.cli("separate", path, "--set", "highpass_hz=1", "--exclude", "suggested", "-o", "out")
    theirs = b.python(CLEAN_WITH_MNE, path)
    left = [blinks(mne_reads(cleaned)) for cleaned in (b.folder / "out" / f"cleaned{path.suffix}", b.folder / "theirs.edf")]
    return Row(
        "MNE", ours, theirs, 5, Quality("blink removed, %", 100 - left[0], 100 - left[1], higher_is_better=True, slack=0.03)
    )


@case("lab cli file to cleaned file, EEGLAB tutorial")
def clean_tutorial(b: Bench) -> Iterator[Row]:
    path = b.data("eeg/eeglab_data.set")

    def forehead(raw: Any) -> Array:
        return np.asarray(mne.filter.filter_data(raw.get_data("FPz", units="uV")[0], 128, 1, None, verbose="ERROR"))

    before = forehead(mne_reads(path))
    peaks = before > 100  # MNE's EDF file is longer, because it pads the last second.
    yield clean(b, path, lambda raw: float(100 * abs(forehead(raw)[: len(peaks)][peaks].mean()) / before[peaks].mean()))


@case(f"lab cli file to cleaned file, EDF {CHANNELS}x{SAMPLES}")
def clean_edf(b: Bench) -> Iterator[Row]:
    x, _ = mixture(b, CHANNELS, SAMPLES)
    blink = np.convolve(b.rng.random(SAMPLES) < 0.25 / RATE, 150 * np.hanning(RATE // 4), "same")
    pattern = np.geomspace(1, 0.02, CHANNELS)
    # The blink takes the place of one source, so that there are no more sources than channels.
    axes = np.linalg.svd(np.cov(x[::10].T))[0]
    raw = as_raw(x @ axes[:, :-1] @ axes[:, :-1].T + np.outer(blink, pattern))
    raw.rename_channels({"E0": "EOG"}).export(b.folder / "input.edf", verbose="ERROR")

    def left(cleaned: Any) -> float:
        return float(100 * abs(np.polyfit(blink, cleaned.get_data("E1", units="uV")[0], 1)[0]) / pattern[1])

    yield clean(b, b.folder / "input.edf", left)
