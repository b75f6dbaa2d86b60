"""Readers and writers of text, NumPy, audio and omics files.

icad's reading is a whole upload: receiving the file, parsing it, and syncing both it and the matrix to disk.
A peer only loads the file into memory. For a binary file the disk decides that contest, so there a second row
has the peer keep what icad keeps: it copies the file, saves the matrix, and syncs both.
"""

import gzip
import json
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse

from harness.bench import Bench, case
from harness.daemon import Array
from harness.table import Quality, Row


def recording(b: Bench, samples: int, channels: int) -> Array:
    return np.asarray(b.rng.laplace(size=(samples, channels)) * 20)


def mismatch(ours: Array, theirs: Array, truth: Array) -> Quality:
    """The share of cells that are not exactly the true value."""
    return Quality("wrong cells", float(np.mean(ours != truth)), float(np.mean(theirs != truth)))


def stored(b: Bench, dataset: str) -> Array:
    return np.asarray(np.load(b.daemon.download(f"/v1/datasets/{dataset}/data?format=npy", b.folder / "stored.npy")))


def reading(b: Bench, file: Path, peer: str, load: Callable[[], Array], truth: Array, work: str = "", **options: object) -> Row:
    ours, theirs = b.reading(file, **options), b.peer(load)
    return Row(peer, ours, theirs, target=1, quality=mismatch(stored(b, ours.value["id"]), theirs.value, truth), work=work)


def storing(files: list[Path], load: Callable[[], Array]) -> Callable[[], Array]:
    """Add to a peer's load the storing that an upload includes."""

    def run() -> Array:
        matrix = load()
        with files[0].with_name("kept").open("wb") as kept:
            for file in files:
                with file.open("rb") as source:
                    shutil.copyfileobj(source, kept, 1 << 20)
            np.save(kept, matrix)
            kept.flush()
            os.fsync(kept.fileno())
        return matrix

    return run


def reading_binary(b: Bench, file: Path, peer: str, load: Callable[[], Array], truth: Array, **options: Any) -> Iterator[Row]:
    row = reading(b, file, peer, load, truth, **options)
    yield row
    yield replace(row, against=f"{peer}, storing", peer=b.peer(storing([file], load)))


def read_text(b: Bench, samples: int, channels: int, form: str) -> Row:
    file = b.folder / "input.csv"
    names = ",".join(f"E{j}" for j in range(channels))
    np.savetxt(file, recording(b, samples, channels), fmt=form, delimiter=",", header=names, comments="")
    truth = np.loadtxt(file, delimiter=",", skiprows=1)
    return reading(b, file, "pandas.read_csv", lambda: pd.read_csv(file).to_numpy(), truth, form)


@case("read csv 64x50000")
def csv(b: Bench) -> Iterator[Row]:
    for form in ("%.4f", "%.18e", "%d"):
        yield read_text(b, 50_000, 64, form)


@case("read csv 3x1000000")
def csv_narrow(b: Bench) -> Iterator[Row]:
    yield read_text(b, 1_000_000, 3, "%.6g")


@case("read csv 20000x100")
def csv_wide(b: Bench) -> Iterator[Row]:
    yield read_text(b, 100, 20_000, "%.3f")


@case("read csv 64x500000", long=True)
def csv_long(b: Bench) -> Iterator[Row]:
    yield read_text(b, 500_000, 64, "%.4f")


@case("read csv")
def csv_real(b: Bench) -> Iterator[Row]:
    forms: dict[str, dict[str, Any]] = {
        "openbci_v6.txt": {"comment": "%"},
        "muse_lsl.csv": {},
        "labchart.txt": {"sep": "\t", "names": range(11), "encoding": "latin-1"},
    }
    for name, form in forms.items():
        file = b.data(f"formats/text/{name}")
        theirs = b.peer(lambda: pd.read_csv(file, **form))  # noqa: B023 - it is called at once
        yield Row("pandas.read_csv", b.reading(file), theirs, target=1, work=name)


@case("read csv as Excel saves it 32x50000")
def csv_excel(b: Bench) -> Iterator[Row]:
    x, file = recording(b, 50_000, 32).round(2), b.folder / "input.csv"
    forms: dict[str, dict[str, Any]] = {
        "decimal commas": {"sep": ";", "decimal": ","},
        "UTF-16": {"sep": "\t", "encoding": "utf-16"},
    }
    for name, form in forms.items():
        pd.DataFrame(x).add_prefix("E").to_csv(file, index=False, lineterminator="\r\n", **form)
        yield reading(b, file, "pandas.read_csv", lambda: pd.read_csv(file, **form).to_numpy(), x, name)  # noqa: B023 - called at once


@case("read csv.gz 64x50000")
def csv_gzip(b: Bench) -> Iterator[Row]:
    x, file = recording(b, 50_000, 64).round(3), b.folder / "input.csv.gz"
    with gzip.open(file, "wb", compresslevel=3) as packed:
        np.savetxt(packed, x, fmt="%.3f", delimiter=",")
    yield reading(b, file, "pandas.read_csv", lambda: pd.read_csv(file, header=None).to_numpy(), x)


@case("read gct 100x20000")
def gct(b: Bench) -> Iterator[Row]:
    x, file = np.abs(recording(b, 20_000, 100)).round(2), b.folder / "input.gct"
    frame = pd.DataFrame(x, index=pd.Index([f"gene{i}" for i in range(len(x))], name="Name")).add_prefix("s")
    frame.insert(0, "Description", "na")
    file.write_text("#1.2\n20000\t100\n" + frame.to_csv(sep="\t"))
    yield reading(b, file, "pandas.read_csv", lambda: pd.read_csv(file, sep="\t", skiprows=2, index_col=[0, 1]).to_numpy(), x)


@case("read json 32x50000")
def json_rows(b: Bench) -> Iterator[Row]:
    x, file = recording(b, 50_000, 32), b.folder / "input.json"
    file.write_text(json.dumps(x.tolist()))
    yield reading(b, file, "pandas.read_json", lambda: pd.read_json(file).to_numpy(), x)


@case("read xlsx 16x10000")
def xlsx(b: Bench) -> Iterator[Row]:
    x, file = recording(b, 10_000, 16).round(4), b.folder / "input.xlsx"
    pd.DataFrame(x).add_prefix("E").to_excel(file, index=False)
    yield reading(b, file, "pandas.read_excel", lambda: pd.read_excel(file).to_numpy(), x)


def counts(b: Bench) -> scipy.sparse.coo_array:
    return scipy.sparse.random_array(
        (20_000, 5_000), density=0.03, rng=b.rng, data_sampler=lambda size: 1.0 + b.rng.poisson(2, size)
    )


@case("read mtx 20000x5000")
def matrix_market(b: Bench) -> Iterator[Row]:
    file = b.folder / "input.mtx"
    scipy.io.mmwrite(file, counts(b).tocsc())
    yield Row("scipy.io.mmread, tocsr", b.reading(file), b.peer(lambda: scipy.io.mmread(file).tocsr()), target=1)


@case("read sparse 20000x5000")
def sparse_binary(b: Bench) -> Iterator[Row]:
    x, npz, mat = counts(b), b.folder / "input.npz", b.folder / "input.mat"
    scipy.sparse.save_npz(npz, x.tocsr())
    yield Row("scipy.sparse.load_npz", b.reading(npz), b.peer(lambda: scipy.sparse.load_npz(npz)), target=1, work="npz")
    scipy.io.savemat(mat, {"x": x}, do_compression=True)
    yield Row("scipy.io.loadmat, tocsr", b.reading(mat), b.peer(lambda: scipy.io.loadmat(mat)["x"].tocsr()), target=1, work="mat")


@case("write sparse 20000x5000")
def sparse_writers(b: Bench) -> Iterator[Row]:
    file, out = b.folder / "input.npz", b.folder / "peer"
    scipy.sparse.save_npz(file, counts(b).tocsr(), compressed=False)
    dataset = b.upload(file)
    peers: dict[str, tuple[str, Callable[[Any], object]]] = {
        "mtx": ("scipy.io.mmwrite", lambda y: scipy.io.mmwrite(out, y)),
        "mat": ("scipy.io.savemat", lambda y: scipy.io.savemat(out, {"x": y})),
    }
    for name, (peer, write) in peers.items():
        ours = b.writing(f"/v1/datasets/{dataset}/data?format={name}", f"icad.{name}")
        yield Row(peer, ours, b.peer(lambda: write(scipy.sparse.load_npz(file))), target=1, work=name)  # noqa: B023 - called at once


@case("read npy 64x300000")
def npy(b: Bench) -> Iterator[Row]:
    x = recording(b, 300_000, 64).astype(np.float32)
    file = b.save(x)
    yield from reading_binary(b, file, "numpy.load", lambda: np.load(file), x)
    b.save(np.ascontiguousarray(x.T))
    yield from reading_binary(
        b, file, "numpy.load", lambda: np.ascontiguousarray(np.load(file).T), x, work="rows=channels", rows="channels"
    )


@case("read npz 64x100000")
def npz(b: Bench) -> Iterator[Row]:
    x, file = recording(b, 100_000, 64).astype(np.float32), b.folder / "input.npz"
    np.savez_compressed(file, data=x)
    yield from reading_binary(b, file, "numpy.load", lambda: np.load(file)["data"], x)


@case("read wav 4x3000000")
def wav(b: Bench) -> Iterator[Row]:
    codes, file = (recording(b, 3_000_000, 4) * 50).astype(np.int16), b.folder / "input.wav"
    scipy.io.wavfile.write(file, 48_000, codes)
    yield from reading_binary(
        b, file, "scipy.io.wavfile", lambda: scipy.io.wavfile.read(file)[1] / np.float32(32768), codes / 32768
    )


@case("write 32x50000")
def writers(b: Bench) -> Iterator[Row]:
    """Each peer loads the matrix from a file too, as the daemon does."""
    x, out = recording(b, 50_000, 32), b.folder / "peer"
    file = b.save(x)
    dataset = b.upload(file, sample_rate=8000)

    def write_wav(y: Array) -> None:
        scipy.io.wavfile.write(out, 8000, (y * (0.9 / np.abs(y).max())).astype(np.float32))

    peers: dict[str, tuple[str, Callable[[Array], object]]] = {
        "csv": ("pandas.to_csv", lambda y: pd.DataFrame(y).to_csv(out, index=False)),
        "tsv": ("pandas.to_csv", lambda y: pd.DataFrame(y).to_csv(out, sep="\t", index=False)),
        "json": ("pandas.to_json", lambda y: pd.DataFrame(y).to_json(out, orient="values", double_precision=15)),
        "mtx": ("scipy.io.mmwrite", lambda y: scipy.io.mmwrite(out, y)),
        "npy": ("numpy.save", lambda y: np.save(out, y)),
        "npz": ("numpy.savez", lambda y: np.savez(out, data=y)),
        "wav": ("scipy.io.wavfile", write_wav),
    }
    for name, (peer, write) in peers.items():
        ours = b.writing(f"/v1/datasets/{dataset}/data?format={name}", f"icad.{name}")
        yield Row(peer, ours, b.peer(lambda: write(np.load(file))), target=1, work=name)  # noqa: B023 - it is called at once
