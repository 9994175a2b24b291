"""Figures from the test cluster.

Each controller runs on loopback with a service account, as it would in a pod.
"""

import itertools
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.report import MissingProgramError, clean_python, faster, within
from meshhooks import testing
from meshhooks.cli import rights
from meshhooks.cluster import streams
from meshhooks.engine.settings import merged
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.objects import Json
from tests.builders import NOW, ROOT, entry, gateway, manifest, package, service
from tests.e2e import crds
from tests.e2e.accounts import Account
from tests.e2e.drivers import Runtime
from tests.e2e.kube import Kube, eventually, kubectl, ref_of
from tests.e2e.workloads import Gate, completes_once, container, is_complete, istio, stopped_at

JOBS, PACKAGES, FINISHED_PODS = 50, 1000, 20_000
BURSTS, SINGLE_JOBS = 3, 15

_numbers = itertools.count()


class Lab:
    def __init__(self, folder: Path):
        _need("shell-operator")
        self.folder, self.kube = folder, Kube()
        self.kube.install(
            *(crd for crd in (*crds.istio(), crds.package()) if not self.kube.fresh(crd))
        )
        needed = {right for hook in HOOKS.values() for right in rights.needed(hook, {})}
        needed |= {rights.Right(verb, "", "configmaps", "") for verb in ("list", "watch")}
        self.account = Account(self.kube, f"bench-{next(_numbers)}", needed, folder)
        mounted = Path(
            "/run/secrets/kubernetes.io/serviceaccount"
        )  # /run is the test cluster's own
        mounted.mkdir(parents=True, exist_ok=True)
        (mounted / "token").write_text(self.account.token)
        shutil.copy(self.kube.folder / "certs/apiserver.crt", mounted / "ca.crt")
        self.env = {
            "PATH": f"{clean_python(folder).parent}:{os.environ['PATH']}",
            "HOME": str(folder),
            "KUBE_CONFIG": "",
            "KUBERNETES_SERVICE_HOST": "localhost",
            "KUBERNETES_SERVICE_PORT": "443",
            "MESHHOOKS_NAMESPACE": "default",
        }

    @contextmanager
    def runtime(
        self, *names: str, hooks_dir: Path = ROOT / "hooks", **changes: Json
    ) -> Iterator[Runtime]:
        (folder := self.folder / f"runtime-{next(_numbers)}").mkdir()
        settings = {hook.section: {"enabled": hook.name in names} for hook in HOOKS.values()}
        runtime = Runtime(
            names, merged(settings, changes), self.account, folder, self.env, hooks_dir
        )
        runtime.start()
        try:
            eventually(lambda: runtime.metric("shell_operator_hook_run_seconds_count"), 120)
            yield runtime
        finally:
            runtime.stop()

    @contextmanager
    def cleaner(self, *flags: str) -> Iterator[None]:
        _need("sidecar-cleaner")

        def watches() -> int:
            return sum(
                request["verb"] == "watch" for request in self.kube.requests(self.account.user)
            )

        before = watches()
        with subprocess.Popen(
            ["sidecar-cleaner", *flags], env=self.env, stderr=subprocess.DEVNULL
        ) as process:
            try:
                eventually(lambda: watches() > before)
                yield
            finally:
                process.kill()

    def namespace(self, labels: dict[str, str] | None = None) -> str:
        name = f"bench-{next(_numbers)}"
        self.kube.create(manifest("v1", "Namespace", None, name, labels=labels))
        eventually(lambda: self.kube.all("ServiceAccount", name))
        return name

    def burst(self) -> float:
        """From the end of the work until the last sidecar is told, by the sidecars' own clocks."""
        ns, gate = self._waiting_jobs()
        start = time.time()
        gate.open()
        return self._last_stop(ns) - start

    def burst_by_hand(self) -> tuple[float, float]:
        """Time what no controller can avoid.

        That is the kubelet's report of every exit, and then the execs, all at once.
        """
        ns, gate = self._waiting_jobs()
        command = ["kubectl", "get", "pods", "-n", ns, "--watch-only", "-o", "name"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
            wait_until_idle()
            start, changed = time.time(), set()
            gate.open()
            while watch.stdout and len(changed) < JOBS:
                changed.add(watch.stdout.readline())
            reported = time.time() - start
            watch.kill()
        pods, stop = self.kube.all("Pod", ns), ["pilot-agent", "request", "POST", "/quitquitquit"]
        wait_until_idle()
        start = time.time()
        with ThreadPoolExecutor(JOBS) as pool:
            list(
                pool.map(
                    lambda pod: streams.execute(
                        self.kube.api, ref_of(pod), "istio-proxy", stop, 30
                    ),
                    pods,
                )
            )
        return reported, self._last_stop(ns) - start

    def single(self) -> float:
        """The kubelet looks once a second, so the trials start at random points of that second."""
        ns, phases, seconds = self.namespace(), random.Random(1), []
        for number in range(SINGLE_JOBS):
            gate = Gate(self.folder)
            job = self.kube.create(gate.job(ns, f"job-{number}", istio()))
            gate.wait_for(self.kube, ns, 1)
            time.sleep(1 + phases.random())
            seconds.append(_timed(gate.open, lambda: is_complete(self.kube.fresh(job)), 0.03))  # noqa: B023
        self.kube.empty(ns, ["Job", "Pod"])
        return statistics.mean(seconds)

    def _waiting_jobs(self) -> tuple[str, Gate]:
        ns, gate = self.namespace(), Gate(self.folder)
        for number in range(JOBS):
            self.kube.create(gate.job(ns, f"job-{number}", istio()))
        gate.wait_for(self.kube, ns, JOBS)
        wait_until_idle()
        return ns, gate

    def _last_stop(self, ns: str) -> float:
        wait_until_idle()  # looking would take the processor from what is measured
        last = max(
            stopped_at(completes_once(self.kube, job, 300), "istio-proxy")
            for job in self.kube.all("Job", ns)
        )
        self.kube.empty(ns, ["Job", "Pod"])
        return last


def burst(folder: Path) -> Iterator[str]:
    lab, work = Lab(folder), f"{JOBS} Jobs end together, until the last sidecar is told"
    with lab.runtime("stop_sidecars"):
        ours = statistics.median(lab.burst() for _ in range(BURSTS))
    with lab.runtime("stop_sidecars", hooks_dir=ROOT / "benchmarks/bash_hook"):
        yield faster(
            work,
            ours,
            "a bash and kubectl hook",
            statistics.median(lab.burst() for _ in range(BURSTS)),
            2.5,
        )
    with lab.cleaner("-workers", "16"):
        yield faster(
            work,
            ours,
            "sidecar-cleaner -workers 16",
            statistics.median(lab.burst() for _ in range(BURSTS)),
            2,
        )
    with lab.cleaner():
        yield faster(work, ours, "sidecar-cleaner as shipped", lab.burst(), 15)
    reported, execs = lab.burst_by_hand()
    yield f"| With no controller: the kubelet reports the last exit | {reported:.2f} s | | | |"
    yield f"| With no controller: then {JOBS} bare execs at once | {execs:.2f} s | | | |"


def single(folder: Path) -> Iterator[str]:
    lab = Lab(folder)
    with lab.cleaner():
        theirs = lab.single()
    with lab.runtime("stop_sidecars"):
        yield within(
            "One Job, from the end of its work to Complete",
            lab.single(),
            "sidecar-cleaner",
            theirs,
            1.1,
        )


def crowded(folder: Path) -> Iterator[str]:
    lab = Lab(folder)
    ns = lab.namespace()

    def measure() -> tuple[float, float]:
        wait_until_idle()
        with lab.runtime("stop_sidecars") as runtime:
            return lab.single(), _mebibytes(runtime)

    def finished_pod(number: int) -> None:
        spec = {
            "restartPolicy": "Never",
            "schedulerName": "none",
            "containers": [container("work", "true"), istio()],
        }
        made = lab.kube.create(
            manifest(
                "v1", "Pod", ns, f"old-{number}", labels={"job-name": f"old-{number}"}, spec=spec
            )
        )
        lab.kube.patch(made, {"status": {"phase": "Succeeded"}}, "status")

    alone = measure()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(finished_pod, range(FINISHED_PODS)))
    beside, work = measure(), f"One Job beside {FINISHED_PODS:,} finished Job pods"
    yield within(f"{work}: time", beside[0], "with none", alone[0], 1.2)
    yield within(f"{work}: the runtime's memory", beside[1], "with none", alone[1], 1.2, "MiB")


def packages(folder: Path) -> Iterator[str]:
    lab = Lab(folder)
    lab.kube.create(manifest("v1", "Namespace", None, "istio-tenant-gateway"))
    lab.kube.create(gateway())

    def batch() -> list[Json]:
        ns = lab.namespace()
        lab.kube.create(service(ns))
        return [package(entry(f"{ns}-{n}x"), namespace=ns, name=f"app{n}") for n in range(PACKAGES)]

    def apply(objects: list[Json]) -> None:
        kubectl(
            "apply",
            "-f",
            "-",
            stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}),
        )

    def until_ready(runtime: Runtime, begin: Callable[[], object]) -> float:
        return _timed(
            begin, lambda: runtime.metric("meshhooks_packages", phase="Ready") == PACKAGES, 0.1
        )

    def clear(objects: list[Json]) -> None:
        lab.kube.empty(
            objects[0]["metadata"]["namespace"], ["VirtualService", "ServiceEntry", "Package"]
        )
        wait_until_idle()

    plan = testing.plan(HOOKS["expose_packages"], batch(), now=NOW)
    generated = [operation["object"] for operation in plan["operations"] if "object" in operation]
    theirs, baseline = (
        _timed(lambda: apply(generated), lambda: True, 0),
        f"`kubectl apply` of the {len(generated):,} objects",
    )
    clear(generated)

    pause = lab.kube.create(
        manifest(
            "v1",
            "ConfigMap",
            "default",
            "pause",
            labels={"meshhooks.dev/pause": ""},
            data={"all": "true"},
        )
    )
    apply(waiting := batch())
    with lab.runtime("expose_packages") as runtime:
        wait_until_idle()
        ours = until_ready(runtime, lambda: lab.kube.delete(pause))
        yield within(f"{PACKAGES:,} new Packages, until all are Ready", ours, baseline, theirs, 1.5)
        yield f"| The runtime's memory after that | {_mebibytes(runtime):.0f} MiB | | | |"
    clear(waiting)
    with lab.runtime("expose_packages") as runtime:
        arriving = batch()
        ours = until_ready(runtime, lambda: apply(arriving))
        yield within(
            "The same, with the `kubectl apply` of the Packages", ours, baseline, theirs, None
        )
    clear(arriving)


def resting(folder: Path) -> Iterator[str]:
    """What the chart's requests rest on."""
    with Lab(folder).runtime(*HOOKS) as runtime:
        runtime.wait_until_started()

        def seconds() -> float:  # with those of the hooks that have ended
            ticks = Path(f"/proc/{runtime.process.pid}/stat").read_text().split()[13:17]
            return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

        before = seconds()
        time.sleep(60)
        yield (
            "| All four hooks at rest: processor | "
            f"{(seconds() - before) / 60 * 1000:.0f} millicores | | | |"
        )
        yield (
            "| All four hooks at rest: the runtime's memory | "
            f"{_mebibytes(runtime):.0f} MiB | | | |"
        )


def _need(program: str) -> None:
    if not shutil.which(program):
        raise MissingProgramError(f"{program} is not on PATH")


def _timed(begin: Callable[[], object], done: Callable[[], bool], interval: float) -> float:
    start = time.perf_counter()
    begin()
    while time.perf_counter() - start < 600:
        with suppress(LookupError):
            if done():
                return time.perf_counter() - start
        time.sleep(interval)
    raise TimeoutError("not done in 10 minutes")


def _mebibytes(runtime: Runtime) -> float:
    status = Path(f"/proc/{runtime.process.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def wait_until_idle() -> None:
    def ticks() -> tuple[int, int]:
        fields = [int(field) for field in Path("/proc/stat").read_text().split()[1:9]]
        return fields[3] + fields[4], sum(fields)

    for _ in range(60):
        idle, total = ticks()
        time.sleep(2)
        if (ticks()[0] - idle) / (ticks()[1] - total) > 0.7:
            return
