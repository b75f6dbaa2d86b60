"""A running icad, and a client for it."""

import http.client
import io
import json
import math
import os
import socket
import subprocess
import threading
import time
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlencode

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Json = dict[str, Any]

CHUNK = 1 << 20


def binary() -> str:
    return os.environ["ICAD_BINARY"]


class Daemon:
    """`icad serve` as users run it: default settings, and a store that is synced to disk."""

    def __init__(self, folder: Path, *flags: str, cores: int | None = None) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        argv = [binary(), "serve", f"--listen=127.0.0.1:{self.port}", f"--data-dir={folder / 'data'}", *flags]
        if cores:
            argv = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores])), *argv]
        folder.mkdir(exist_ok=True)
        log = folder / "log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(argv, stderr=output)
        self._thread = threading.local()
        while self.process.poll() is None:
            try:
                self.request("GET", "/readyz")
                return
            except (OSError, RuntimeError):
                self._connection().close()
                time.sleep(0.01)
        raise RuntimeError(f"icad did not start: {log.read_text()}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def _connection(self) -> http.client.HTTPConnection:
        idle = time.monotonic() - getattr(self._thread, "last_used", -math.inf)
        self._thread.last_used = time.monotonic()
        if idle > 30:  # The daemon may have closed the old one while a slow peer ran.
            self._thread.connection = http.client.HTTPConnection("127.0.0.1", self.port, blocksize=CHUNK)
        connection: http.client.HTTPConnection = self._thread.connection
        return connection

    def open(self, method: str, path: str, body: bytes | IO[bytes] | None = None) -> http.client.HTTPResponse:
        """Send a request. A body of bytes is JSON, and a file is an upload."""
        headers = {}
        if isinstance(body, bytes):
            headers["Content-Type"] = "application/json"
        elif body is not None:
            headers["Content-Length"] = str(os.fstat(body.fileno()).st_size)
        connection = self._connection()
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        if reply.status >= http.HTTPStatus.BAD_REQUEST:
            raise RuntimeError(f"{method} {path}: {reply.status} {reply.read().decode()}")
        return reply

    def request(self, method: str, path: str, body: bytes | IO[bytes] | None = None) -> bytes:
        return self.open(method, path, body).read()

    def upload(self, file: Path, **options: object) -> Json:
        with file.open("rb") as body:
            dataset: Json = json.loads(self.request("POST", f"/v1/datasets?{urlencode(options)}", body))
        return dataset

    def download(self, path: str, file: Path) -> Path:
        reply = self.open("GET", path)
        buffer = memoryview(bytearray(CHUNK))
        with file.open("wb") as output:
            while size := reply.readinto(buffer):
                output.write(buffer[:size])
        return file

    def submit(self, kind: str, dataset: str | list[str], params: Json, wait: int = 0) -> Json:
        body = {"kind": kind, "dataset_id" if isinstance(dataset, str) else "dataset_ids": dataset, "params": params}
        job: Json = json.loads(self.request("POST", "/v1/jobs" + f"?wait={wait}" * bool(wait), json.dumps(body).encode()))
        return job

    def run(self, kind: str, dataset: str | list[str], **params: object) -> Json:
        """Submit a job, and return it once it has succeeded."""
        job = self.submit(kind, dataset, params, wait=30)
        while job["status"] in ("queued", "running"):
            job = json.loads(self.request("GET", f"/v1/jobs/{job['id']}?wait=30"))
        if job["status"] != "succeeded":
            raise RuntimeError(f"the {kind} job ended as {job['status']}: {job.get('error')}")
        return job

    def matrix(self, job: Json, name: str, **query: object) -> Array:
        path = f"/v1/jobs/{job['id']}/matrices/{name}?{urlencode({'format': 'npy', **query})}"
        return np.asarray(np.load(io.BytesIO(self.request("GET", path))))
