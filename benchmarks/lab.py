"""The test cluster as a laboratory.

Each controller runs on loopback with a service account, as it would in a pod.
"""

import itertools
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

from benchmarks.report import MissingProgramError, clean_python
from meshhooks.cli import rights
from meshhooks.cluster import streams
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.objects import Json
from meshhooks.sdk.settings import merged
from tests.builders import ROOT, manifest
from tests.e2e import crds
from tests.e2e.accounts import Account
from tests.e2e.drivers import Runtime
from tests.e2e.kube import Kube, eventually, ref_of
from tests.e2e.workloads import Gate, completes_once, is_complete, istio, stopped_at

JOBS, SINGLE_JOBS = 50, 15

_numbers = itertools.count()


class Lab:
    def __init__(self, folder: Path):
        _need("shell-operator")
        self.folder, self.kube = folder, Kube()
        self.kube.install(
            *(crd for crd in (*crds.istio(), crds.package()) if not self.kube.fresh(crd))
        )
        needed = {
            right
            for hook in HOOKS.values()
            for right in rights.needed(hook, {"packages": {"policies": {"enabled": True}}})
        }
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
        self,
        *names: str,
        hooks_dir: Path = ROOT / "hooks",
        env: Json | None = None,
        **changes: Json,
    ) -> Iterator[Runtime]:
        (folder := self.folder / f"runtime-{next(_numbers)}").mkdir()
        settings = {hook.section: {"enabled": hook.name in names} for hook in HOOKS.values()}
        runtime = Runtime(
            names,
            merged(settings, changes),
            self.account,
            folder,
            self.env | (env or {}),
            hooks_dir,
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

    def single(self, count: int = SINGLE_JOBS) -> float:
        """The kubelet looks once a second, so the trials start at random points of that second."""
        ns, phases, seconds = self.namespace(), random.Random(1), []
        for number in range(count):
            gate = Gate(self.folder)
            job = self.kube.create(gate.job(ns, f"job-{number}", istio()))
            gate.wait_for(self.kube, ns, 1)
            time.sleep(1 + phases.random())
            seconds.append(timed(gate.open, lambda: is_complete(self.kube.fresh(job)), 0.03))  # noqa: B023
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


def _need(program: str) -> None:
    if not shutil.which(program):
        raise MissingProgramError(f"{program} is not on PATH")


def timed(begin: Callable[[], object], done: Callable[[], bool], interval: float) -> float:
    start = time.perf_counter()
    begin()
    while time.perf_counter() - start < 600:
        with suppress(LookupError):
            if done():
                return time.perf_counter() - start
        time.sleep(interval)
    raise TimeoutError("not done in 10 minutes")


def mebibytes(runtime: Runtime) -> float:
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


def cores(runtime: Runtime, seconds: float) -> float:
    """Watch for a while how much of a core the runtime uses, with the hooks that have ended."""

    def used() -> float:
        ticks = Path(f"/proc/{runtime.process.pid}/stat").read_text().split()[13:17]
        return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")

    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds
