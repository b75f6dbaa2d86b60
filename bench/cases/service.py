"""The service's own costs, against stated baselines."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from harness import Bench, Row, Timed, case
from harness.signals import mixture, separation


@case("service tiny job 3x200")
def tiny_job(b: Bench) -> Iterator[Row]:
    dataset = b.upload(mixture(b, 3, 200)[0])
    seconds = []
    for seed in range(40):
        started = time.perf_counter()
        b.daemon.matrix(b.daemon.run("ica", dataset, seed=seed), "unmixing")
        seconds.append(time.perf_counter() - started)
    yield Row("30 ms", Timed(float(np.median(seconds)), 0, None), 0.030, 1, work="to result, median")


@case("service 1000 small jobs from 50 clients")
def throughput(b: Bench) -> Iterator[Row]:
    dataset = b.upload(mixture(b, 3, 200)[0])
    with ThreadPoolExecutor(50) as clients:
        ours = b.icad(lambda: list(clients.map(lambda seed: b.daemon.run("ica", dataset, seed=seed), range(1000))))
    yield Row("200 a second", ours, 1000 / 200, 1)


@case("service status call under full load")
def status_latency(b: Bench) -> Iterator[Row]:
    dataset = b.upload(mixture(b, 64, 200_000)[0])
    jobs = [b.daemon.submit("ica", dataset, {"algorithm": "picard", "seed": seed}) for seed in range(200)]
    seconds = []
    for _ in range(400):
        time.sleep(0.005)
        started = time.perf_counter()
        reply = b.daemon.request("GET", f"/v1/jobs/{jobs[-1]['id']}")
        seconds.append(time.perf_counter() - started)
        if b'"succeeded"' in reply:
            raise RuntimeError("the load ended before the measurement did")
    yield Row("25 ms", Timed(float(np.percentile(seconds, 99)), 0, None), 0.025, 1, work="99th percentile")


@case("service two cores, default ICA 64x300000")
def scaling(b: Bench) -> Iterator[Row]:
    x, _ = mixture(b, 64, 300_000)
    timings = []
    for cores in 2, 1:
        b.daemon = b.start(cores=cores)
        timings.append(b.job("ica", b.upload(x)))
    yield Row("icad on one core", timings[0], timings[1], 1.7)


@case("service 64x1000000 in a budget below its float64 size")
def small_budget(b: Bench) -> Iterator[Row]:
    x, mixing = mixture(b, 64, 1_000_000)
    file, budget = b.save(x), int(0.9 * 8 * x.size)
    timings, unmixings = [], []
    for flags in [f"--memory-limit={budget}"], []:
        b.daemon = b.start(*flags)
        timings.append(b.job("ica", b.upload(file), algorithm="fastica"))
        unmixings.append(b.daemon.matrix(timings[-1].value, "unmixing"))
    quality = separation(unmixings[0], unmixings[1], x, mixing)
    yield Row("icad with no budget", timings[0], timings[1], 0.5, quality, memory_limit=budget)
