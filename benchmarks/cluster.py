"""Figures from the test cluster."""

import json
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from benchmarks.lab import JOBS, Lab, cores, mebibytes, timed, wait_until_idle
from benchmarks.report import faster, within
from meshhooks import testing
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.objects import Json
from meshhooks.sdk.settings import merged
from tests.builders import NOW, ROOT, entry, gateway, manifest, package, service
from tests.e2e.drivers import Runtime
from tests.e2e.kube import kubectl
from tests.e2e.workloads import container, istio
from tests.unit import policies

PACKAGES, FINISHED_PODS, BURSTS = 1000, 20_000, 3


def burst(folder: Path) -> Iterator[str]:
    """The contestants take turns, since a machine's speed drifts."""
    lab, work = Lab(folder), f"{JOBS} Jobs end together, until the last sidecar is told"
    rounds = []
    for _ in range(BURSTS):
        with lab.runtime("stop_sidecars"):
            ours = lab.burst()
        with lab.runtime("stop_sidecars", hooks_dir=ROOT / "benchmarks/bash_hook"):
            bash = lab.burst()
        with lab.cleaner("-workers", "16"):
            workers = lab.burst()
        rounds.append((ours, bash, workers, *lab.burst_by_hand()))
    ours, bash, workers, reported, execs = map(statistics.median, zip(*rounds, strict=True))
    with lab.cleaner():
        yield faster(work, ours, "sidecar-cleaner as shipped", lab.burst(), 15)
    yield faster(work, ours, "sidecar-cleaner -workers 16", workers, 2)
    yield faster(work, ours, "a bash and kubectl hook", bash, None)
    floor = f"no controller (reports {reported:.2f} s, bare execs {execs:.2f} s)"
    yield within(work, ours, floor, reported + execs, 1.15)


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
            return lab.single(), mebibytes(runtime)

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
    _apply_gateway()

    def batch() -> list[Json]:
        ns = lab.namespace()
        lab.kube.create(service(ns))
        return [package(entry(f"{ns}-{n}x"), namespace=ns, name=f"app{n}") for n in range(PACKAGES)]

    def clear(objects: list[Json]) -> None:
        lab.kube.empty(
            objects[0]["metadata"]["namespace"], ["VirtualService", "ServiceEntry", "Package"]
        )
        wait_until_idle()

    plan = testing.plan(HOOKS["expose_packages"], batch(), now=NOW)
    generated = [operation["object"] for operation in plan["operations"] if "object" in operation]
    theirs, baseline = (
        timed(lambda: _apply(generated), lambda: True, 0),
        f"`kubectl apply` of the {len(generated):,} objects",
    )
    clear(generated)

    pause = _pause(lab)
    _apply(waiting := batch())
    with lab.runtime("expose_packages") as runtime:
        wait_until_idle()
        ours = _until_ready(runtime, lambda: lab.kube.delete(pause))
        yield within(f"{PACKAGES:,} new Packages, until all are Ready", ours, baseline, theirs, 1.5)
        yield f"| The runtime's memory after that | {mebibytes(runtime):.0f} MiB | | | |"
    clear(waiting)
    with lab.runtime("expose_packages") as runtime:
        arriving = batch()
        ours = _until_ready(runtime, lambda: _apply(arriving))
        yield within(
            "The same, with the `kubectl apply` of the Packages", ours, baseline, theirs, None
        )
    clear(arriving)


def resting(folder: Path) -> Iterator[str]:
    """What the chart's requests rest on."""
    with Lab(folder).runtime(*HOOKS) as runtime:
        runtime.wait_until_started()

        yield f"| All four hooks at rest: processor | {cores(runtime, 60):.3f} cores | | | |"
        yield (
            f"| All four hooks at rest: the runtime's memory | {mebibytes(runtime):.0f} MiB | | | |"
        )


def packages_with_policies(folder: Path) -> Iterator[str]:
    """Each Package has a namespace of its own."""
    lab = Lab(folder)
    _apply_gateway()
    homes = [f"team-{n}" for n in range(PACKAGES)]
    ambient = {"istio.io/dataplane-mode": "ambient"}
    _apply([manifest("v1", "Namespace", None, home, labels=ambient) for home in homes])
    headless = {"spec": {"clusterIP": "None"}}  # the test cluster has too few addresses
    _apply([merged(service(home), headless) for home in homes])
    network = {"allow": [policies.ingress(remoteNamespace="billing", port=8080)]}

    def batch(name: str) -> list[Json]:
        return [
            package(entry(f"{name}-{home}"), namespace=home, name=name, network=network)
            for home in homes
        ]

    pause = _pause(lab)
    _apply(batch("ours"))
    with lab.runtime("expose_packages", packages=policies.ON) as runtime:
        wait_until_idle()
        ours = _until_ready(runtime, lambda: lab.kube.delete(pause))
        memory = mebibytes(runtime)

    one = json.dumps(
        list(yaml.safe_load_all((ROOT / "tests/released/format-2/one-package.yaml").read_text()))
    )
    generated = [each for home in homes for each in json.loads(one.replace("team-0", home))]
    wait_until_idle()
    theirs = timed(lambda: _apply(generated), lambda: True, 0)
    work = f"{PACKAGES:,} new Packages with policies, until all are Ready"
    yield within(work, ours, f"`kubectl apply` of {len(generated):,} objects", theirs, 0.7)
    yield f"| The runtime's memory after that | {memory:.0f} MiB | | | |"


def _apply(objects: list[Json]) -> None:
    listed = {"apiVersion": "v1", "kind": "List", "items": objects}
    kubectl("apply", "-f", "-", stdin=json.dumps(listed))


def _apply_gateway() -> None:
    _apply([manifest("v1", "Namespace", None, "istio-tenant-gateway"), gateway()])


def _pause(lab: Lab) -> Json:
    switch = {"labels": {"meshhooks.dev/pause": ""}, "data": {"all": "true"}}
    return dict(lab.kube.create(manifest("v1", "ConfigMap", "default", "pause", **switch)))


def _until_ready(runtime: Runtime, begin: Callable[[], object]) -> float:
    def are_ready() -> bool:
        return bool(runtime.metric("meshhooks_packages", phase="Ready") == PACKAGES)

    return timed(begin, are_ready, 0.25)
