"""Policies change under real traffic, with sidecars and with ztunnel."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

from meshhooks import testing
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import NOW, entry, manifest
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import reaches
from tests.e2e.scopes import namespaces
from tests.e2e.test_policies import ON, names, of_format_2, reason
from tests.mesh.pods import AMBIENT, INJECTED, backends, client
from tests.unit.connections import End, gets_through
from tests.unit.policies import KINDS

HOST = "https://changing.uds.dev"
SLOW = "12s"  # longer than a change takes


class Scene:
    """The Package's namespace `home`, and callers around it."""

    def __init__(self, kube, new_namespace, mode):
        self.kube, self.mode = kube, mode
        labels = AMBIENT if mode == "ambient" else INJECTED
        self.home, self.till, self.other = (new_namespace(labels=labels) for _ in range(3))
        outside = new_namespace()
        kube.create(manifest("v1", "ServiceAccount", self.till, "clerk"))
        backends(kube, self.home, "web", "db")
        # What is open already outlasts a change, so a pool would hide both gaps and leaks.
        no_pool = {"connectionPool": {"http": {"maxRequestsPerConnection": 1}}}
        spec = {"host": f"*.{self.home}.svc.cluster.local", "trafficPolicy": no_pool}
        kube.create(
            manifest("networking.istio.io/v1", "DestinationRule", self.home, "all", spec=spec)
        )
        self.callers = {
            End(self.till, "buyer", mode, "clerk"): client(
                kube, self.till, "buyer", serviceAccountName="clerk"
            ),
            End(self.till, "guest", mode): client(kube, self.till, "guest"),
            End(self.other, "buyer", mode): client(kube, self.other, "buyer"),
            End(outside, "buyer"): client(kube, outside, "buyer"),
        }
        if mode == "ambient":  # so that a sidecar's calls into the tunnel are judged too
            mixed = new_namespace(labels=INJECTED)
            self.callers[End(mixed, "buyer", "sidecar")] = client(kube, mixed, "buyer")
        self.clerk, self.guest, *_ = self.callers.values()
        self.web = f"http://web.{self.home}"

    def rule(self, app="web", **fields):
        fields = {"remoteNamespace": self.till, "port": 8080, **fields}
        return {"direction": "Ingress", "selector": {"app": app}, **fields}

    def package(self, *allow, backend="web"):
        exposed = entry("changing", service=backend, selector=None)
        network = {"expose": [exposed], "allow": list(allow), "serviceMesh": {"mode": self.mode}}
        return manifest("uds.dev/v1alpha1", "Package", self.home, "web", spec={"network": network})

    def flows(self):
        pods = [End(self.home, app, self.mode) for app in ("web", "db")]
        return [(caller, pod, 8080) for caller in self.callers for pod in pods]

    def really_open(self):
        def is_open(flow):
            url = f"http://{flow[1].app}.{self.home}"
            return self.callers[flow[0]].request(url, timeout=1.5).status == 200

        with ThreadPoolExecutor(len(self.flows())) as pool:
            answers = list(pool.map(is_open, self.flows()))
        return {flow for flow, answer in zip(self.flows(), answers, strict=True) if answer}

    def open_on_the_model(self, objects=None):
        if objects is None:
            objects = [each for kind in KINDS for each in self.policies(kind)]
        return {flow for flow in self.flows() if gets_through(objects, *flow)}

    def wait_until_it_agrees(self):
        """A sidecar keeps its tunnels, and so gets past a NetworkPolicy that comes later."""
        expected = self.open_on_the_model()
        by_the_mesh = self.open_on_the_model(self.policies("AuthorizationPolicy"))
        pooled = {flow for flow in by_the_mesh if flow[0].mesh not in ("", self.mode)} - expected

        def agrees():
            assert self.really_open() - pooled == expected
            return True

        eventually(agrees, 30)
        return expected

    def policies(self, kind):
        return [each | {"kind": kind} for each in self.kube.all(kind, self.home)]

    def clear(self):
        kinds = "packages.uds.dev,networkpolicies,authorizationpolicies,virtualservices"
        kubectl("-n", self.home, "delete", f"{kinds},serviceentries", "--all")
        eventually(lambda: self.really_open() == set(self.flows()))


@pytest.fixture(
    scope="module", params=["sidecar", pytest.param("ambient", marks=pytest.mark.ambient)]
)
def pods(request, kube):
    with namespaces(kube) as new_namespace:
        yield Scene(kube, new_namespace, request.param)


@pytest.fixture
def scene(pods):
    pods.clear()
    return pods


@contextmanager
def in_flight(scene, tenant):
    """Slow requests of the gateway and of the clerk, which must still be open at the end."""
    senders = (
        partial(tenant.request, f"{HOST}/?delay={SLOW}"),
        partial(scene.clerk.request, f"{scene.web}/?delay={SLOW}", timeout=30),
    )
    with ThreadPoolExecutor() as pool:
        replies = [pool.submit(send) for send in senders]
        # These began later, so the slow ones have arrived by the time that they are answered.
        assert scene.clerk.request(f"{scene.web}/?delay=1s").status == 200
        yield
        assert not any(reply.done() for reply in replies), [each.result() for each in replies]
        assert [reply.result().status for reply in replies] == [200, 200]


def test_a_request_in_flight_outlives_each_change_and_a_revoked_account_is_refused(
    kube, scene, start, tenant
):
    clerk = scene.rule(remoteServiceAccount="clerk")
    web = kube.create(scene.package(clerk))
    hooks = start("expose_packages")
    reaches(kube, web)
    eventually(lambda: tenant.request(HOST).status == 200)
    hooks.stop()

    def guest_reaches(app):
        return scene.guest.request(f"http://{app}.{scene.home}", timeout=1).status == 200

    def edit(*allow):
        kube.patch(web, {"spec": {"network": {"allow": list(allow)}}})
        reaches(kube, web)

    pause = {"meshhooks.dev/paused": "true"}
    kube.patch(web, {"metadata": {"annotations": pause}})
    start("expose_packages", settings={"packages": ON}).sweep(1)
    with in_flight(scene, tenant):
        kube.patch(web, {"metadata": {"annotations": dict.fromkeys(pause)}})
        eventually(lambda: reason(kube, web, "PoliciesReady") == "InPlace")
        eventually(lambda: not guest_reaches("web") and not guest_reaches("db"))

    before = names(kube, scene.home)
    with in_flight(scene, tenant):
        edit(clerk | {"description": "the till's clerk"})
        assert names(kube, scene.home) == before
        edit(clerk, scene.rule(remoteNamespace=scene.other), scene.rule("db"))
        eventually(lambda: guest_reaches("db"))

    # A slow request keeps the pair's tunnel open, so only the mesh can refuse. 5 s is for istiod.
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(scene.clerk.request, f"{scene.web}/?delay={SLOW}", timeout=30)
        assert scene.clerk.request(f"{scene.web}/?delay=1s").status == 200
        edit(clerk | {"remoteServiceAccount": "manager"}, scene.rule(port=9))
        eventually(lambda: scene.clerk.request(scene.web, timeout=1).status != 200, 5)
        # ztunnel cuts it. A sidecar judges each request once.
        assert (slow.result().status == 200) == (scene.mode == "sidecar")
    assert tenant.request(HOST).status == 200


@pytest.mark.ambient
@pytest.mark.parametrize("pods", ["ambient"], indirect=True)
def test_a_request_in_flight_outlives_the_migration_of_format_2(kube, scene, start, tenant):
    web = kube.create(scene.package(scene.rule()))
    hooks = start("expose_packages")
    reaches(kube, web)
    hooks.stop()
    for each in of_format_2(scene.home, scene.till):
        kube.create(each)
    before = scene.wait_until_it_agrees()
    eventually(lambda: tenant.request(HOST).status == 200)

    with in_flight(scene, tenant):
        start("expose_packages", settings={"packages": ON})
        eventually(lambda: reason(kube, web, "PoliciesReady") == "InPlace")
        assert len(names(kube, scene.home)) == 4
    assert scene.wait_until_it_agrees() == before


def test_after_each_write_the_mesh_agrees_with_the_model_and_nothing_more_is_open(kube, scene):
    """A runtime that is killed leaves some first writes of a run, so each such state is tried."""
    by_labels = scene.rule("db", remoteNamespace="*", remoteSelector={"app": "buyer"})
    steps = [
        scene.package(scene.rule(remoteServiceAccount="clerk"), by_labels),
        scene.package(scene.rule("db", port=9), by_labels, scene.rule(selector={})),
        scene.package(scene.rule(remoteNamespace=scene.other), backend="db"),
    ]
    services = [
        each | {"kind": "Service", "apiVersion": "v1"} for each in kube.all("Service", scene.home)
    ]
    model, tried = testing.Cluster(services, now=NOW), []
    before = set(scene.flows())

    def mirror(operation):
        target = operations.target(operation)
        if target.kind not in KINDS:
            return
        if stored := model.get(target):
            bare = manifest(*target[:4], spec=stored["spec"])
            kubectl("replace" if kube.fresh(bare) else "create", "-f", "-", stdin=json.dumps(bare))
        else:
            kube.delete(manifest(*target[:4]))
        assert before & after <= scene.wait_until_it_agrees() <= before | after
        tried.append(target.name)

    for package in steps:
        rest = testing.settle(HOOK, [package, *services], now=NOW, settings={"packages": ON})
        after = scene.open_on_the_model(rest.objects)
        model.apply(package)
        model.after_write = mirror
        model.settle(HOOK, {"packages": ON})
        assert before != after == scene.open_on_the_model()
        before = after
    assert len(tried) > 12


@pytest.mark.runtime("it is the runtime that is killed")
def test_a_runtime_that_is_killed_at_each_write_leaves_no_pod_more_open(
    kube, scene, start, webhooks, create, tenant
):
    web = kube.create(scene.package(scene.rule(remoteServiceAccount="clerk")))
    hooks = start("expose_packages", settings={"packages": ON})
    reaches(kube, web)
    before = scene.wait_until_it_agrees()
    hooks.stop()
    changed = scene.package(scene.rule("db", remoteNamespace=scene.other), backend="db")
    kube.patch(web, {"spec": changed["spec"]})
    after = {
        flow for flow in scene.flows() if (flow[0].namespace, flow[1].app) == (scene.other, "db")
    }

    writes, killed = [], threading.Event()

    def let_one_write_pass(item):
        writes.append(item)
        if len(writes) == 1:
            return []
        hooks.stop()
        killed.set()
        return "the runtime died before this write"

    def is_ready():
        status = kube.fresh(web)["status"]
        return (status["phase"], status["observedGeneration"]) == ("Ready", 2)

    kinds = "networkpolicies", "authorizationpolicies", "virtualservices"
    killer = webhooks.configuration(let_one_write_pass, scene.home, *kinds)
    killer["webhooks"][0]["matchConditions"] = [{"name": "real", "expression": "!request.dryRun"}]
    create(killer)
    kills = 0
    while not is_ready():
        writes.clear()
        killed.clear()
        hooks.start()
        eventually(lambda: killed.is_set() or is_ready(), 90)
        kills += killed.is_set()
        assert scene.wait_until_it_agrees() <= before | after
        eventually(lambda: tenant.request(HOST, timeout=2).status == 200, 10)
    assert scene.open_on_the_model() == after
    assert kills >= 4
