"""The component browser and the report, against stated limits."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness import Bench, Json, Row, SkipError, Timed, case
from harness.timing import measure

CAP = (
    "Fp1 AF7 AF3 F1 F3 F5 F7 FT7 FC5 FC3 FC1 C1 C3 C5 T7 TP7 CP5 CP3 CP1 P1 P3 P5 P7 P9 PO7 PO3 O1 Iz Oz POz Pz CPz "
    "Fpz Fp2 AF8 AF4 AFz Fz F2 F4 F6 F8 FT8 FC6 FC4 FC2 FCz Cz C2 C4 C6 T8 TP8 CP6 CP4 CP2 P2 P4 P6 P8 P10 PO8 PO4 O2"
)


def fitted_eeg(b: Bench, channels: int, rate: int, seconds: int) -> Json:
    """Fit a recording whose channels have the names that scalp maps need, in BrainVision format."""
    names = CAP.split()[:: 64 // channels]
    mixing = b.rng.standard_normal((channels, channels), dtype=np.float32)
    with (b.folder / "eeg.eeg").open("wb") as data:
        for _ in range(seconds // 60):
            data.write((b.rng.laplace(size=(60 * rate, channels)).astype(np.float32) @ mixing).tobytes())
    header = [
        "Brain Vision Data Exchange Header File Version 1.0",
        "[Common Infos]\nDataFile=eeg.eeg\nDataFormat=BINARY\nDataOrientation=MULTIPLEXED",
        f"NumberOfChannels={channels}\nSamplingInterval={1e6 / rate}",
        "[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]",
        *(f"Ch{i + 1}={name},,1,uV" for i, name in enumerate(names)),
    ]
    (b.folder / "eeg.vhdr").write_text("\n".join(header))
    url = f"http://127.0.0.1:{b.daemon.port}/v1/datasets"
    curl = ["curl", "--silent", "--fail-with-body", url, "-F", "file=@eeg.vhdr", "-F", "file=@eeg.eeg"]
    dataset = json.loads(subprocess.run(curl, cwd=b.folder, capture_output=True, check=True).stdout)
    return b.daemon.run("ica", dataset["id"], algorithm="fastica", components=channels)


@case("web one hour, 64 components, 500 Hz")
def component_browser(b: Bench) -> Iterator[Row]:
    if not shutil.which("chromium"):
        raise SkipError("needs chromium on PATH")
    driver = b.folder / "browser"
    subprocess.run(["go", "build", "-o", driver, "./browser"], cwd=Path(__file__).parents[1], check=True)
    page = f"http://127.0.0.1:{b.daemon.port}/#/jobs/{fitted_eeg(b, 64, 500, 3600)['id']}"
    seconds = json.loads(subprocess.run([driver, page], stdout=subprocess.PIPE, check=True).stdout)
    yield Row("2 s", Timed(seconds["usable"], 0, None), 2.0, 1, work="to a fully drawn page")
    yield Row("200 ms", Timed(max(seconds["pans"]), 0, None), 0.2, 1, work="pan, at the slowest zoom")
    yield Row("2 s", Timed(seconds["overview"], 0, None), 2.0, 1, work="first wide zoom")


@case("web report, 32 components, 4 minutes")
def report(b: Bench) -> Iterator[Row]:
    job = fitted_eeg(b, 32, 128, 240)
    # Once only, because the command line always meets a cold cache.
    ours = measure(lambda: b.daemon.request("GET", f"/v1/jobs/{job['id']}/report"), b.daemon.process.pid, repeats=1)
    yield Row("150 ms", ours, 0.150, 1)
