"""Reads and writes files with MNE, nibabel and scipy, for peers_test.go.

peers.py FOLDER prints what the peers find in each file of FOLDER, as JSON by the
file's name. With --write, the peers first add files of their own.
"""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import mne
import nibabel as nib
import numpy as np
import scipy.io
import scipy.sparse
from nibabel.affines import from_matvec


def describe_recording(path: Path) -> dict[str, Any]:
    if path.stem == "epochs":
        recording = mne.read_epochs_eeglab(path)
        data = np.hstack(list(recording.get_data()))
        found: dict[str, Any] = {"epoch_start": recording.tmin}
    else:
        recording = mne.io.read_raw(path, preload=True)
        data = recording.get_data()
        events = recording.annotations
        found = {"onsets": events.onset.tolist(), "texts": events.description.tolist()}
    # MNE gives volts for voltages, and takes every channel of an EEGLAB file for one.
    scale = [1 if name == "Trigger" and path.suffix != ".set" else 1e6 for name in recording.ch_names]
    start = recording.info["meas_date"]
    return found | {
        "values": (data.T * scale).tolist(),
        "names": recording.ch_names,
        "rate": recording.info["sfreq"],
        "start": start and start.isoformat(),
        "place": np.nan_to_num(recording.info["chs"][0]["loc"][:3]).tolist(),
    }


def describe_image(path: Path) -> dict[str, Any]:
    image: Any = nib.load(path)
    values = image.get_fdata().reshape(np.prod(image.shape[:3]), -1, order="F")
    step = image.header.get_zooms()[3]
    per_second = 1000 if image.header.get_xyzt_units()[1] == "msec" else 1
    return {"values": values.tolist(), "affine": image.affine[:3].tolist(), "rate": per_second / float(step)}


def describe_mat(path: Path) -> dict[str, Any]:
    variables = scipy.io.loadmat(path, simplify_cells=True)
    values = variables["cleaned"]
    names = variables.get("channel_names", [])
    return {
        "values": (values.toarray() if scipy.sparse.issparse(values) else values).astype(float).tolist(),
        "names": [str(name).strip() for name in names],
        "rate": variables.get("sample_rate", 0),
    }


def write_files(folder: Path) -> None:
    rng = np.random.default_rng(0)
    info = mne.create_info(["Fp1", "Cz", "EOG"], 200.0, ["eeg", "eeg", "eog"])
    raw = mne.io.RawArray(3e-5 * rng.standard_normal((3, 800)), info)
    raw.set_meas_date(datetime(2019, 5, 6, 7, 8, 9, tzinfo=UTC))
    raw.set_annotations(mne.Annotations([0.5, 2.25], [0, 1], ["tone", "BAD_blink"]))
    raw.export(folder / "peer.edf")
    raw.export(folder / "peer.bdf")

    x = rng.integers(0, 4, (7, 3))
    names = ["one", "Zwölf", "3"]
    versions: list[tuple[str, Any, dict[str, Any]]] = [
        ("v4", x * 0.1, {"format": "4"}),
        ("v4_sparse", scipy.sparse.csc_matrix(x * 0.1), {"format": "4"}),
        ("v5_uint64", x.astype("u8"), {}),
        ("v7_single", x.astype("f4") / 3, {"do_compression": True}),
        ("v7_logical", scipy.sparse.csc_matrix(x > 1), {"do_compression": True}),
    ]
    for name, values, options in versions:
        labels = np.array(names, dtype=object if "7" in name else str)
        scipy.io.savemat(folder / f"peer_{name}.mat", {"cleaned": values, "channel_names": labels, "sample_rate": 9.5}, **options)

    turn = np.linalg.qr(rng.standard_normal((3, 3)))[0]
    affine = from_matvec(turn * [2, 2.5, 3], [-40, 11, 7])
    kinds: list[tuple[str, Any, str, str]] = [
        ("1.nii.gz", nib.Nifti1Image, "<", "i2"),
        ("1_big.nii", nib.Nifti1Image, ">", "f4"),
        ("1_pair.hdr", nib.Nifti1Pair, "<", "u1"),
        ("2.nii", nib.Nifti2Image, "<", "f8"),
        ("2_big.hdr", nib.Nifti2Pair, ">", "i4"),
    ]
    for name, kind, order, dtype in kinds:
        image = kind(rng.normal(500, 50, (4, 3, 2, 5)), None, kind.header_class(endianness=order))
        image.set_data_dtype(dtype)
        image.set_qform(affine, code=1)
        image.set_sform(affine, code=0 if "big" in name else 2)
        image.header.set_xyzt_units("mm", "sec")
        image.header["pixdim"][4] = 2.5
        nib.save(image, folder / f"peer_{name}")


def main() -> None:
    mne.set_log_level("ERROR")
    folder = Path(sys.argv[1])
    if "--write" in sys.argv:
        write_files(folder)
    readers = {
        **dict.fromkeys([".edf", ".bdf", ".vhdr", ".set"], describe_recording),
        **dict.fromkeys([".nii", ".gz", ".hdr"], describe_image),
        ".mat": describe_mat,
    }
    json.dump({path.name: readers[path.suffix](path) for path in folder.iterdir() if path.suffix in readers}, sys.stdout)


if __name__ == "__main__":
    main()
