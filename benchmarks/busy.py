"""The cost of the hooks on a cluster whose pods keep changing.

The pods are objects with a status. No kubelet runs them, and the scheduler leaves them alone.
"""

import itertools
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.lab import Lab, cores, mebibytes, wait_until_idle
from benchmarks.pods import injected_pod
from benchmarks.report import at_most, within
from meshhooks.protocol.objects import Json
from tests.builders import injector_config, injector_webhooks, manifest

CHANGES_A_SECOND, LONE_JOBS = 10, 10

_NO_INTERVAL = {"minIntervalSeconds": 0}
_GO_DEFAULTS = {"GOGC": "100", "KUBE_FEATURE_WatchListClient": "false"}


def busy(folder: Path) -> Iterator[str]:
    lab = Lab(folder)
    homes = [lab.namespace({"istio-injection": "enabled"}) for _ in range(10)]
    with lab.runtime("refresh_proxies") as runtime:
        empty = mebibytes(runtime)
    pods = _create(lab, homes, range(3000))
    yield from _proxies(lab, pods, homes, empty)
    pods += _create(lab, homes, range(3000, 5000))
    yield from _sidecars(lab, pods, empty)
    for home in homes:
        lab.kube.empty(home, ["Pod"])


def _proxies(lab: Lab, pods: list[Json], homes: list[str], empty: float) -> Iterator[str]:
    lab.kube.create(manifest("v1", "Namespace", None, "istio-system"))
    lab.kube.create(injector_config("default", "2"))
    injector = lab.kube.create(injector_webhooks("default"))

    def measure(seconds: float, env: Json | None = None, **own: object) -> tuple[float, float]:
        wait_until_idle()
        with lab.runtime("refresh_proxies", env=env, proxies=own) as runtime, _churn(lab, pods):
            return cores(runtime, seconds), mebibytes(runtime)

    used, memory = measure(60)
    used_before, memory_before = measure(30, _GO_DEFAULTS, **_NO_INTERVAL)
    used_narrow, memory_narrow = measure(30, namespaces={"include": homes[:1]})
    lab.kube.delete(injector)

    work = f"refresh_proxies, {len(pods):,} pods, {CHANGES_A_SECOND} changes a second"
    untuned = "with no interval and Go's defaults"
    yield at_most(work, used, untuned, used_before, 0.12, "cores")
    for_a_pod = [(each - empty) * 1024 / len(pods) for each in (memory, memory_before)]
    yield at_most("The peak memory for each pod", for_a_pod[0], untuned, for_a_pod[1], 220, "KiB")
    yield within("Watching a tenth of them", used_narrow, "all", used, None, "cores")
    yield within("Watching a tenth of them", memory_narrow, "all", memory, None, "MiB")
    yield f"| The runtime with none | {empty:.0f} MiB | | | |"


def _sidecars(lab: Lab, pods: list[Json], empty: float) -> Iterator[str]:
    def measure(env: Json | None = None, **own: object) -> tuple[float, float, float]:
        wait_until_idle()
        with lab.runtime("stop_sidecars", env=env, sidecars=own) as runtime, _churn(lab, pods):
            return cores(runtime, 30), lab.single(LONE_JOBS), mebibytes(runtime)

    used, lone, memory = measure()
    used_before, lone_before, memory_before = measure(_GO_DEFAULTS, **_NO_INTERVAL)

    work = f"stop_sidecars, {len(pods):,} running Job pods, {CHANGES_A_SECOND} changes a second"
    untuned = "with no interval and Go's defaults"
    yield at_most(work, used, untuned, used_before, 0.3, "cores")
    yield at_most("A lone Job among them", lone, untuned, lone_before, lone_before + 1, "s")
    for_a_pod = [(each - empty) * 1024 / len(pods) for each in (memory, memory_before)]
    yield at_most("The peak memory for each pod", for_a_pod[0], untuned, for_a_pod[1], 220, "KiB")


def _create(lab: Lab, homes: list[str], numbers: range) -> list[Json]:
    def create(number: int) -> Json:
        pod = injected_pod(number, number % 100, homes[number % len(homes)])
        del pod["metadata"]["uid"], pod["spec"]["nodeName"]
        pod["spec"]["schedulerName"] = "none"
        lab.kube.patch(lab.kube.create(pod), {"status": pod["status"]}, "status")
        return pod

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(create, numbers))


@contextmanager
def _churn(lab: Lab, pods: list[Json]) -> Iterator[None]:
    """Restart one proxy after another, which both hooks see. Yields when spare runs are used up."""
    done = threading.Event()

    def change() -> None:
        began = time.monotonic()
        for count, pod in enumerate(itertools.cycle(pods)):
            if done.wait(began + count / CHANGES_A_SECOND - time.monotonic()):
                return
            statuses = pod["status"]["containerStatuses"]
            statuses[-1]["restartCount"] += 1
            statuses[-1]["containerID"] = f"containerd://{time.time_ns():064}"
            lab.kube.patch(pod, {"status": {"containerStatuses": statuses}}, "status")

    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(change)
        try:
            time.sleep(20)
            yield
        finally:
            done.set()
            changing.result()
