"""The cost of one process: a hook's run or a `plan`, with no cluster."""

import json
import resource
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.pods import injected_pod
from benchmarks.report import clean_python, within
from meshhooks.previews import preview
from meshhooks.previews.hooks import HOOKS
from meshhooks.previews.sources import Files
from meshhooks.protocol.bindings import PACKED
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json
from tests.builders import (
    NOW,
    ROOT,
    entry,
    injector_config,
    injector_webhooks,
    istio_operator,
    stored,
)
from tests.unit import policies
from tests.unit.packages import settled, stored_package
from tests.unit.world import container, istiod, namespace, operator_pod, pod, pods_of, workload

SETTINGS = {"packages": {"domain": "uds.dev"}, "proxies": {"enabled": True}}
PARSE = (
    "import gc, json, os; gc.disable(); "
    "json.loads(open(os.environ['PLAIN_CONTEXT_PATH'], 'rb').read())"
)

_dumps = json.JSONEncoder(separators=(",", ":")).encode


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def running_job_pods(count: int) -> list[Json]:
    containers = container("work"), container("istio-proxy", args=["proxy", "sidecar"])
    return [
        pod(*containers, name=f"job-{n}-x7k2p", labels={"job-name": f"job-{n}"})
        for n in range(count)
    ]


def converged_packages(count: int) -> list[Json]:
    return list(
        settled(
            [stored_package(entry(f"app{n}"), namespace=f"team-{n}") for n in range(count)]
        ).objects
    )


def packages_with_policies(count: int) -> list[Json]:
    """Each has six objects: a route, a ServiceEntry, and policies in both layers."""
    rule = policies.ingress(remoteNamespace="billing", port=8080)
    wanted = [
        policies.package(rule, namespace=f"team-{n}", expose=[entry(f"app{n}")])
        for n in range(count)
    ]
    objects = policies.settle(wanted).objects
    assert len(objects) == count * 7
    return list(objects)


def healthy_operators(count: int) -> list[Json]:
    resources = [
        stored(istio_operator("d8-istio", f"r{n}", f"r{n}", error=None)) for n in range(count)
    ]
    return resources + [
        operator_pod("d8-istio", f"o{n}-1", {"app": "operator", "revision": f"r{n}"})
        for n in range(count)
    ]


def meshed_workloads(count: int) -> list[Json]:
    mesh = [injector_webhooks("default"), injector_config("default", "2"), istiod("default")]
    workloads = [workload("shop", f"app-{n}") for n in range(count)]
    pods = [item for each in workloads for item in pods_of(each, "istio/proxyv2:2")]
    return [*mesh, namespace("shop", {"istio-injection": "enabled"}), *workloads, *pods]


USUAL: dict[str, tuple[Callable[[int], list[Json]], int, str]] = {
    "stop_sidecars": (running_job_pods, 5000, "running Job pods"),
    "expose_packages": (converged_packages, 1000, "converged Packages"),
    "punch_operator": (healthy_operators, 10, "operators"),
    "refresh_proxies": (meshed_workloads, 2000, "Deployments"),
}


class Bench:
    """Hooks run as in a pod, but their API server is a port of ours.

    It only notes whether anyone called.
    """

    def __init__(self, folder: Path):
        self.folder, self.python = folder, str(clean_python(folder))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.setblocking(False)
        files = (
            "BINDING_CONTEXT_PATH",
            "PLAIN_CONTEXT_PATH",
            "KUBERNETES_PATCH_PATH",
            "METRICS_PATH",
            "MESHHOOKS_CONFIG",
        )
        self.env = {name: str(folder / name) for name in files} | {"MESHHOOKS_NOW": NOW}
        self.env |= {
            "KUBERNETES_SERVICE_HOST": "127.0.0.1",
            "KUBERNETES_SERVICE_PORT": str(self.listener.getsockname()[1]),
        }

    def hook(self, name: str, objects: list[Json], given: Json = SETTINGS) -> list[str]:
        (self.folder / "MESHHOOKS_CONFIG").write_text(json.dumps(given))
        results = preview.look(HOOKS[name], Files(objects), given).results or {}
        packed = {key: [{PACKED: _dumps(each)} for each in found] for key, found in results.items()}
        for file, content in (("BINDING_CONTEXT_PATH", packed), ("PLAIN_CONTEXT_PATH", results)):
            (self.folder / file).write_text(_dumps(Snapshots(content).as_context(name)))
        return [self.python, str(ROOT / "hooks" / f"{name}.py")]

    def costs(self, *commands: Sequence[str], rounds: int) -> list[Cost]:
        """Medians, with the commands taking turns, after a round that warms up."""
        timings = [[self._time(command) for command in commands] for _ in range(rounds + 1)][1:]
        try:
            self.listener.accept()
        except BlockingIOError:
            medians = map(statistics.median, zip(*timings, strict=True))
            return [
                Cost(seconds, self._memory(command))
                for seconds, command in zip(medians, commands, strict=True)
            ]
        raise AssertionError("a hook with nothing to do called the API server")

    def cpu(self, command: Sequence[str]) -> float:
        """Run a command, and return the seconds that it spent on a processor."""
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self._time(command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def _time(self, command: Sequence[str]) -> float:
        start = time.perf_counter()
        subprocess.run(command, env=self.env, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    def _memory(self, command: Sequence[str]) -> float:
        # A child of this large process would inherit its peak, so a small one stands between.
        parent = (
            "import resource, subprocess, sys; "
            "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        return (
            int(subprocess.check_output([self.python, "-c", parent, *command], env=self.env)) / 1024
        )


def idle(folder: Path) -> Iterator[str]:
    bench = Bench(folder)
    for name in HOOKS:
        ours, bare = bench.costs(bench.hook(name, []), [bench.python, "-c", "pass"], rounds=40)
        yield within(
            f"{name} with nothing to do", ours.seconds, "a bare interpreter", bare.seconds, 4
        )


def converged(folder: Path) -> Iterator[str]:
    bench = Bench(folder)
    with_policies = packages_with_policies, 1000, "Packages with policies"
    for name, (make, count, what), given in (
        ("expose_packages", USUAL["expose_packages"], SETTINGS),
        ("expose_packages", with_policies, {"packages": policies.ON}),
        ("stop_sidecars", USUAL["stop_sidecars"], SETTINGS),
    ):
        ours, parse = bench.costs(
            bench.hook(name, make(count), given), [bench.python, "-c", PARSE], rounds=20
        )
        assert not (folder / "KUBERNETES_PATCH_PATH").read_text()
        yield within(
            f"A run over {count:,} {what}, with no API call",
            ours.seconds,
            "parsing the context",
            parse.seconds,
            5,
        )


def dump(folder: Path) -> Iterator[str]:
    bench, file = Bench(folder), folder / "dump.json"
    (folder / "MESHHOOKS_CONFIG").write_text(json.dumps(SETTINGS))
    plan = [bench.python, "-c", "from meshhooks.cli.main import main; main()", "plan", str(file)]
    load = [bench.python, "-c", f"import json; json.load(open({str(file)!r}))"]
    mesh = [injector_webhooks("default"), injector_config("default", "2"), istiod("default")]
    mesh.append(namespace("billing", {"istio-injection": "enabled"}))
    for workloads, target in ((100, 2), (1000, None), (10_000, None)):
        pods = [injected_pod(n, workload=n % workloads) for n in range(10_000)]
        file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": mesh + pods}))
        rounds = [(bench.cpu(plan), bench.cpu(load)) for _ in range(3 if target else 1)]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        work = f"`plan`, 10,000 pods of {workloads:,} workloads: processor time"
        yield within(work, ours, "`json.load`", theirs, target)


def scale(folder: Path) -> Iterator[str]:
    bench = Bench(folder)

    def plan(factor: int) -> list[str]:
        objects = [item for make, count, _ in USUAL.values() for item in make(count * factor // 10)]
        (folder / "dump.json").write_text(json.dumps(objects))
        return [
            bench.python,
            "-c",
            "from meshhooks.cli.main import main; main()",
            "plan",
            str(folder / "dump.json"),
        ]

    def rows(work: str, small: Cost, large: Cost) -> Iterator[str]:
        yield within(f"{work}: time", large.seconds, "a tenth of that", small.seconds, 12)
        yield within(
            f"{work}: memory", large.mebibytes, "a tenth of that", small.mebibytes, 12, "MiB"
        )

    for name, (make, count, what) in USUAL.items():
        small, large = (
            bench.costs(bench.hook(name, make(size)), rounds=5)[0] for size in (count, count * 10)
        )
        yield from rows(f"{name}, {count * 10:,} {what}", small, large)
    small, large = (bench.costs(plan(factor), rounds=3)[0] for factor in (1, 10))
    yield from rows(
        f"`plan`, {len(json.loads((folder / 'dump.json').read_text())):,} objects", small, large
    )
