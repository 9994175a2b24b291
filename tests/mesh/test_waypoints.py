"""Policies behind a real waypoint, and rules that are revoked between pods that are talking."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.builders import entry, manifest
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.scopes import namespaces
from tests.e2e.test_policies import ON, reason
from tests.mesh.pods import AMBIENT, backends, client
from tests.mesh.traffic import steady
from tests.mesh.waypoints import USE_WAYPOINT, waypoint

pytestmark = pytest.mark.ambient

HOST = "https://behind.uds.dev"
BY_GATEWAYS = "istio.io/ingress-use-waypoint"


def package(namespace, *allow, expose=()):
    network = {"allow": list(allow), "expose": list(expose)}
    return manifest("uds.dev/v1alpha1", "Package", namespace, "app", spec={"network": network})


class Scene:
    """Each namespace is closed: the callee's `home`, the callers' `till`, and the shared `hall`."""

    def __init__(self, kube, new_namespace):
        self.kube = kube
        self.home, self.till, self.hall = (new_namespace(labels=AMBIENT) for _ in range(3))
        kube.create(manifest("v1", "ServiceAccount", self.till, "clerk"))
        with ThreadPoolExecutor() as pool:
            started = [
                pool.submit(backends, kube, self.home, "web"),
                pool.submit(client, kube, self.till, "clerk", serviceAccountName="clerk"),
                pool.submit(client, kube, self.till, "guest"),
                pool.submit(waypoint, kube, self.home, "own"),
                pool.submit(waypoint, kube, self.hall, "shared", shared=True),
            ]
        [web], self.clerk, self.guest, *_ = (each.result() for each in started)
        self.by_name = f"http://web.{self.home}.svc.cluster.local"
        self.by_address = f"http://{web['status']['podIP']}:8080"
        call = {"direction": "Egress", "remoteNamespace": self.home, "port": 8080}
        call |= {"remoteSelector": {"app": "web"}}
        to_gateway = {"direction": "Egress", "remoteNamespace": "istio-tenant-gateway"}
        exposed = entry("behind", selector=None)
        self.packages = [
            kube.create(package(self.home, *self.rules("clerk"), expose=[exposed])),
            kube.create(package(self.till, call, to_gateway)),
            kube.create(package(self.hall)),
        ]

    def rules(self, account):
        """The second lets all of `till` into the tunnel, so only an identity refuses the guest."""
        rule = {"direction": "Ingress", "selector": {"app": "web"}, "remoteNamespace": self.till}
        return [rule | {"port": 8080, "remoteServiceAccount": account}, rule | {"port": 9}]

    def admit(self, account):
        self.kube.patch(self.packages[0], {"spec": {"network": {"allow": self.rules(account)}}})

    def use(self, name):
        """Label the namespace for the own waypoint, the Service for the shared one, or neither."""
        of_service = {USE_WAYPOINT: "shared", f"{USE_WAYPOINT}-namespace": self.hall}
        self.label("Service", of_service if name == "shared" else dict.fromkeys(of_service))
        self.label("Namespace", {USE_WAYPOINT: "own" if name == "own" else None})

    def label(self, kind, labels):
        place = (None, self.home) if kind == "Namespace" else (self.home, "web")
        self.kube.patch(manifest("v1", kind, *place), {"metadata": {"labels": labels}})

    def wait_for_the_clerk(self, *, by_waypoint):
        def is_answered():
            reply = self.clerk.request(self.by_name, timeout=2)
            is_of_envoy = "x-envoy-upstream-service-time" in reply.headers
            return (reply.status, is_of_envoy) == (200, by_waypoint)

        eventually(is_answered, 60)

    def wait_for_the_hook(self):
        eventually(
            lambda: {reason(self.kube, p, "PoliciesReady") for p in self.packages} == {"InPlace"}
        )

    def really(self):
        """Whether each caller gets in by the Service's name, and by the pod's address."""
        urls = self.by_name, self.by_address
        return [[c.request(url, timeout=3).status == 200 for url in urls] for c in self.callers]

    def by_reach(self, settings):
        def ask(caller):
            ends = f"{self.till}/{caller.pod['metadata']['name']}", f"{self.home}/web:8080"
            done = meshhooks("reach", *ends, "--config", settings, "-o", "json")
            words = {"allowed": True, "blocked": False}
            return [words[each["verdict"]] for each in json.loads(done.stdout)["calls"]]

        with ThreadPoolExecutor() as pool:
            return list(pool.map(ask, self.callers))

    @property
    def callers(self):
        return self.clerk, self.guest


@pytest.fixture(scope="module")
def pods(kube):
    with namespaces(kube) as new_namespace:
        yield Scene(kube, new_namespace)


@pytest.fixture
def scene(pods, start):
    pods.use("")
    pods.admit("clerk")
    start("expose_packages", settings={"packages": ON})
    pods.wait_for_the_hook()
    eventually(lambda: pods.really() == [[True, True], [False, False]], 60)
    return pods


@pytest.fixture
def settings(tmp_path):
    path = tmp_path / "settings.json"
    path.write_text(json.dumps({"packages": {"enabled": True, "domain": "uds.dev", **ON}}))
    return path


@pytest.mark.parametrize("name", ["own", "shared"])
def test_the_label_comes_and_goes_and_only_the_allowed_account_gets_in(
    kube, scene, tenant, settings, name
):
    def asking(caller, url):
        return steady(partial(caller.request, url, timeout=2), pause=0.2)

    def admits_a_waypoint():
        return "gateway-name" in json.dumps(
            [p["spec"]["ingress"] for p in kube.all("NetworkPolicy", scene.home) if is_of_web(p)]
        )

    def is_of_web(policy):
        return policy["spec"]["podSelector"] == {"matchLabels": {"app": "web"}}

    eventually(lambda: tenant.request(HOST).status == 200)
    with (
        asking(scene.guest, scene.by_name) as denied,
        asking(scene.clerk, scene.by_address) as direct,
        asking(tenant, HOST) as exposed,
    ):
        began = time.monotonic()
        scene.use(name)
        scene.wait_for_the_clerk(by_waypoint=True)
        print(f"The clerk passed the waypoint after {time.monotonic() - began:.1f} s.")
        scene.wait_for_the_hook()
        assert scene.really() == scene.by_reach(settings) == [[True, True], [False, False]]
        assert scene.guest.request(scene.by_name).status == 403
        assert scene.guest.request(HOST).status == 200  # by the host's ServiceEntry

        with asking(scene.clerk, scene.by_name) as allowed:
            scene.use("")
            scene.wait_for_the_clerk(by_waypoint=False)
            eventually(lambda: not admits_a_waypoint())
            scene.wait_for_the_hook()
    print(denied, direct, exposed, allowed)
    assert denied.keys() <= {0, 403, 404, 503}
    assert denied.total() > 3
    assert direct.keys() == exposed.keys() == {200}
    assert allowed.total() - allowed[200] <= 1  # one that Istio has on its way to the waypoint


def test_a_gateway_may_pass_the_waypoint_and_a_rule_by_labels_stays_shut_there(
    kube, scene, tenant, settings
):
    scene.use("own")
    scene.label("Service", {BY_GATEWAYS: "true"})
    by_labels = scene.rules("clerk")[1] | {"port": 8080, "remoteSelector": {"app": "guest"}}
    allow = [scene.rules("clerk")[0], by_labels]
    kube.patch(scene.packages[0], {"spec": {"network": {"allow": allow}}})
    eventually(lambda: reason(kube, scene.packages[0], "PoliciesReady") == "ShutAtWaypoint")
    expected = [[True, True], [False, True]]
    eventually(lambda: scene.really() == expected)
    assert scene.by_reach(settings) == expected

    def explained():
        return meshhooks("explain", HOST, "--config", settings).stdout

    tenant.sync()
    eventually(lambda: tenant.request(HOST).status == 200)
    assert "blocked" not in explained()
    # Only a call that passes the waypoint meets this.
    target = {"group": "", "kind": "Service", "name": "web"}
    spec = {"action": "DENY", "targetRefs": [target], "rules": [{}]}
    kube.create(
        manifest("security.istio.io/v1", "AuthorizationPolicy", scene.home, "no", spec=spec)
    )
    eventually(lambda: tenant.request(HOST).status == 403)
    assert f"AuthorizationPolicy {scene.home}/no" in explained()
    kubectl("-n", scene.home, "delete", "authorizationpolicy", "no")
    scene.label("Service", {BY_GATEWAYS: None})


def test_a_revoked_account_is_refused_though_its_tunnels_are_busy(scene):
    scene.use("own")
    scene.wait_for_the_clerk(by_waypoint=True)
    with ThreadPoolExecutor() as pool:
        for url in (scene.by_name, scene.by_address):
            pool.submit(scene.clerk.request, f"{url}/?delay=12s", timeout=15)
        assert scene.clerk.request(f"{scene.by_name}/?delay=1s").status == 200
        began = time.monotonic()
        scene.admit("manager")
        eventually(lambda: scene.really() == [[False, False], [False, False]], 10)
        print(f"The clerk was refused after {time.monotonic() - began:.1f} s.")
