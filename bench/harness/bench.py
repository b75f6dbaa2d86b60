"""The list of cases, and what each is given to work with."""

import os
import shutil
import sys
import tempfile
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from harness.daemon import Array, Daemon, Json, binary
from harness.table import Row
from harness.timing import Timed, measure, measure_process


class SkipError(Exception):
    """Raised by a case that cannot run here, with the reason."""


class Bench:
    """One case's random numbers, empty folder and fresh daemon."""

    def __init__(self, rng: np.random.Generator, folder: Path, cleanup: ExitStack) -> None:
        self.rng = rng
        self.folder = folder
        self._cleanup = cleanup

    @cached_property
    def daemon(self) -> Daemon:
        return self.start()

    def start(self, *flags: str, cores: int | None = None) -> Daemon:
        """Start another daemon. Assign it to `daemon` to have the methods below use it."""
        daemon = Daemon(Path(tempfile.mkdtemp(dir=self.folder)), *flags, cores=cores)
        self._cleanup.callback(daemon.stop)
        return daemon

    def seed(self) -> int:
        return int(self.rng.integers(2**31))

    def data(self, name: str) -> Path:
        """Find one of the public recordings."""
        if not (root := os.environ.get("ICAD_TEST_DATA")):
            raise SkipError(f"set ICAD_TEST_DATA to the folder that holds {name}")
        return Path(root).resolve() / name

    def save(self, array: Array, name: str = "input.npy") -> Path:
        np.save(self.folder / name, array)
        return self.folder / name

    def upload(self, source: Array | Path, **options: object) -> str:
        """Store an array or a file, untimed, and return the dataset's id."""
        return str(self.daemon.upload(source if isinstance(source, Path) else self.save(source), **options)["id"])

    def icad[T](self, work: Callable[[], T]) -> Timed[T]:
        """Time any calls to the daemon, with the daemon's peak memory."""
        return measure(work, self.daemon.process.pid)

    def job(self, kind: str, dataset: str | list[str], **params: object) -> Timed[Json]:
        """Time a whole job, from submission to success."""
        return self.icad(lambda: self.daemon.run(kind, dataset, **params))

    def reading(self, file: Path, **options: object) -> Timed[Json]:
        """Time an upload, storing included."""
        return self.icad(lambda: self.daemon.upload(file, **options))

    def writing(self, path: str, name: str) -> Timed[Path]:
        """Time a download into a file of this name."""
        return self.icad(lambda: self.daemon.download(path, self.folder / name))

    def cli(self, *args: str | Path) -> Timed[str]:
        """Time `icad ARGS` as a whole process, in the case's folder."""
        return measure_process([binary(), *args], self.folder)

    def peer[T](self, fit: Callable[[], T]) -> Timed[T]:
        """Time a peer's call in this process. Its memory leaves out the input and the interpreter."""
        with warnings.catch_warnings(action="ignore"):
            return measure(fit)

    def python(self, script: str, *args: str | Path) -> Timed[str]:
        """Time a Python script as a whole process, imports included, in the case's folder."""
        return measure_process([sys.executable, "-c", script, *args], self.folder)

    def r(self, setup: str, fit: str, **inputs: Array) -> Timed[Array]:
        """Time the R expression `fit` alone, after `setup`. The inputs are R matrices, and fit's value is one."""
        if not shutil.which("Rscript"):
            raise SkipError("needs Rscript on PATH")
        script = [setup]
        for name, array in inputs.items():
            array.astype(np.float64).T.tofile(self.folder / f"{name}.bin")
            script.insert(0, f'{name} <- matrix(readBin("{name}.bin", "double", {array.size}), {len(array)})')
        script += [
            f"seconds <- system.time(value <- {{ {fit} }})[['elapsed']]",
            "value <- as.matrix(value)",
            'writeBin(c(seconds, nrow(value), as.double(value)), "value.bin")',
        ]
        (self.folder / "peer.R").write_text("\n".join(script))
        process = measure_process(["Rscript", "peer.R"], self.folder, repeats=1)
        answer = np.fromfile(self.folder / "value.bin")
        return Timed(float(answer[0]), process.memory, answer[2:].reshape((int(answer[1]), -1), order="F"))


type Run = Callable[[Bench], Iterable[Row]]


@dataclass(frozen=True)
class Case:
    name: str
    run: Run
    long: bool


CASES: list[Case] = []


def case(name: str, *, long: bool = False) -> Callable[[Run], Run]:
    """Register a function that yields rows. A long case runs only with --long."""

    def register(run: Run) -> Run:
        CASES.append(Case(name, lambda b: (replace(row, work=f"{name} {row.work}".strip()) for row in run(b)), long))
        return run

    return register


@contextmanager
def bench_for(chosen: Case, seed: int) -> Iterator[Bench]:
    """A case's data depend on the seed and its name, and not on which other cases run."""
    with tempfile.TemporaryDirectory(prefix="icad-bench-") as folder, ExitStack() as cleanup:
        yield Bench(np.random.default_rng([seed, zlib.crc32(chosen.name.encode())]), Path(folder), cleanup)
