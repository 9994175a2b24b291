"""The cost of the hooks on a cluster whose pods keep changing.

The pods are objects with a status. No kubelet runs them, and the scheduler leaves them alone.
"""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks.lab import Lab, cores, mebibytes, wait_until_idle
from benchmarks.pods import injected_pod
from benchmarks.report import at_most, within
from meshhooks.protocol.objects import Json
from meshhooks.sidecars.pod import OPT_LABEL
from tests.builders import injector_config, injector_webhooks, manifest

CHANGES_A_SECOND, LONE_JOBS = 10, 8
# The kubelet's cycle and the hook's interval are both about a second, and drift apart in about five
# minutes. Fewer Jobs would all meet the same phase, and so the same wait.
LONE_JOBS_OVER_EVERY_PHASE = 40
WARM_UP_SECONDS = 50  # to use up the spare runs that a quiet hook has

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
    absent = injector_webhooks("default")  # no istiod answers, and the pods have their proxy
    absent["webhooks"] = [{**each, "failurePolicy": "Ignore"} for each in absent["webhooks"]]
    injector = lab.kube.create(absent)

    def measure(seconds: float, env: Json | None = None, **own: object) -> tuple[float, float]:
        wait_until_idle()
        with lab.runtime("refresh_proxies", env=env, proxies=own) as runtime, _churn(lab, pods):
            time.sleep(5 if env else WARM_UP_SECONDS)  # with no interval there are no spare runs
            return cores(runtime, seconds), mebibytes(runtime)

    used, memory = measure(60)
    used_before, memory_before = measure(15, _GO_DEFAULTS, **_NO_INTERVAL)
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
    wait_until_idle()
    with lab.runtime("stop_sidecars") as runtime:
        undisturbed = lab.single(LONE_JOBS)
        with _churn(lab, pods):
            time.sleep(WARM_UP_SECONDS)
            usual = cores(runtime, 30), lab.single(LONE_JOBS)
        with _churn(lab, pods, _relabel):
            time.sleep(WARM_UP_SECONDS)
            worst = cores(runtime, 30), lab.single(LONE_JOBS_OVER_EVERY_PHASE)
        memory = (mebibytes(runtime) - empty) * 1024 / len(pods)

    work = f"stop_sidecars, {len(pods):,} running Job pods, {CHANGES_A_SECOND} changes a second"
    for how, (used, lone) in (("pods come and go", usual), ("each wakes the hook", worst)):
        verdict = "met" if used <= 0.3 else "missed"
        yield f"| {work}: {how} | {used:.2f} cores | | | 0.30 cores: {verdict} |"
        yield at_most(
            "A lone Job among them", lone, "with no changes", undisturbed, undisturbed + 1, "s"
        )
    yield f"| The peak memory for each pod | {memory:.0f} KiB | | | |"


def _create(lab: Lab, homes: list[str], numbers: range) -> list[Json]:
    def create(number: int) -> Json:
        pod = injected_pod(number, number % 100, homes[number % len(homes)])
        del pod["metadata"]["uid"], pod["spec"]["nodeName"]
        pod["spec"]["schedulerName"] = "none"
        lab.kube.patch(lab.kube.create(pod), {"status": pod["status"]}, "status")
        return pod

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(create, numbers))


def _replace(lab: Lab, pod: Json) -> Iterator[None]:
    """Restart a pod's proxy, delete the pod and start it again. Each yield follows one change."""
    proxy = pod["status"]["containerStatuses"][-1]
    proxy["restartCount"] += 1
    proxy["containerID"] = f"containerd://{time.time_ns():064}"
    lab.kube.patch(pod, {"status": pod["status"]}, "status")
    yield
    lab.kube.delete(pod)
    yield
    lab.kube.create(pod)
    yield
    lab.kube.patch(pod, {"status": pod["status"]}, "status")
    yield


def _relabel(lab: Lab, pod: Json) -> Iterator[None]:
    """Change a label that stop_sidecars reads, and change it back."""
    for value in ("false", None):
        lab.kube.patch(pod, {"metadata": {"labels": {OPT_LABEL: value}}})
        yield


@contextmanager
def _churn(
    lab: Lab, pods: list[Json], changes: Callable[[Lab, Json], Iterator[None]] = _replace
) -> Iterator[None]:
    """Take one pod after another through its changes."""
    done = threading.Event()

    def change() -> None:
        due = time.monotonic()
        for pod in itertools.cycle(pods):
            for _ in changes(lab, pod):
                due += 1 / CHANGES_A_SECOND
                time.sleep(max(0, due - time.monotonic()))
            if done.is_set():
                return

    with ThreadPoolExecutor(1) as pool:
        changing = pool.submit(change)
        try:
            yield
        finally:
            done.set()
            changing.result()
