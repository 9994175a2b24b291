"""Figures from the test cluster with a real Istio: the ways to stop the real proxy."""

import os
import random
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.lab import Lab, wait_until_idle
from benchmarks.report import MissingProgramError, within
from tests.e2e.kube import eventually
from tests.e2e.workloads import Gate, status_of
from tests.mesh.pods import CLASSIC, INJECTED, SMALL_LIMIT, is_ready

_phases = random.Random(1)


def proxy(folder: Path) -> Iterator[str]:
    if "CLUSTER_DNS" not in os.environ:
        raise MissingProgramError("it needs `make bench-mesh`")
    lab = Lab(folder)
    for work, jobs, annotations, trials in (
        ("20 Jobs end together", 20, CLASSIC, 5),
        ("One Job whose proxy has a limit of 100m", 1, CLASSIC | SMALL_LIMIT, 10),
    ):
        seconds: dict[str, list[float]] = {"http": [], "exec": []}
        for method in (*seconds,) * trials:
            with lab.runtime("stop_sidecars", sidecars={"methods": [method]}):
                seconds[method].append(_until_the_proxies_end(lab, jobs, annotations))
        by_post, by_exec = map(statistics.mean, seconds.values())
        yield within(f"{work}, until each proxy has ended: POST", by_post, "exec", by_exec, None)


def _until_the_proxies_end(lab: Lab, jobs: int, annotations: dict[str, str]) -> float:
    kube, gate, ns = lab.kube, Gate(lab.folder), lab.namespace(INJECTED)
    for number in range(jobs):
        kube.create(gate.job(ns, f"job-{number}", annotations=annotations))
    gate.wait_for(kube, ns, jobs)
    eventually(lambda: all(map(is_ready, kube.all("Pod", ns))), 300)
    wait_until_idle()
    time.sleep(_phases.random())  # the kubelet looks once a second

    start = time.perf_counter()
    gate.open()
    while not all(
        "terminated" in status_of(pod, "istio-proxy")["state"] for pod in kube.all("Pod", ns)
    ):
        if time.perf_counter() - start > 300:
            raise TimeoutError("a proxy still runs after 5 minutes")
        time.sleep(0.1)
    seconds = time.perf_counter() - start
    kube.empty(ns, ["Job", "Pod"])
    return seconds
