"""Egress by host name, in both modes, to a server of the test's own."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from tests.builders import ROOT, manifest
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.scopes import accounts, drivers, namespaces
from tests.e2e.test_policies import ON, reason
from tests.mesh import outside
from tests.mesh.outside import HTTP, OTHER, TLS, name_for
from tests.mesh.pods import AMBIENT, INJECTED, backends, client
from tests.mesh.traffic import steady
from tests.mesh.waypoints import wait_for
from tests.pages import commands

pytestmark = pytest.mark.ambient

MODES = ("ambient", "sidecar")
each_mode = pytest.mark.parametrize("mode", MODES)
PAY, MAPS = name_for("pay"), name_for("maps")  # at one address, as behind a CDN
KINDS = "serviceentries,virtualservices,destinationrules,gateways.networking.istio.io"
KINDS += ",authorizationpolicies,networkpolicies"


def to(host, port, app="asker", **more):
    entry = {"direction": "Egress", "selector": {"app": app}, "remoteHost": host, "port": port}
    return entry | {"remoteProtocol": "TLS" if port == TLS else "HTTP", **more}


def url(host, port):
    return f"{'https' if port == TLS else 'http'}://{host}:{port}"


def at_once(*calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: call(), calls))


def reached(*requests):
    """Whether each pair of a pod and a URL gets the server's answer."""
    replies = at_once(*(partial(pod.request, target, timeout=4) for pod, target in requests))
    return [each.status == 200 for each in replies]


class Scene:
    """In each mode, `shop` has an asker and a pod with a CIDR rule, and `farm` has a rival."""

    def __init__(self, kube, new_namespace):
        self.kube, self.out, free = kube, new_namespace(), new_namespace(labels=AMBIENT)
        labels = {"ambient": AMBIENT, "sidecar": INJECTED}
        self.shop = {mode: new_namespace(labels=labels[mode]) for mode in MODES}
        self.farm = {mode: new_namespace(labels=labels[mode]) for mode in MODES}
        places = {("free", "ambient"): (free, "free")}
        for mode in MODES:
            kube.create(manifest("v1", "ServiceAccount", self.shop[mode], "payer"))
            places["asker", mode] = self.shop[mode], "asker"
            places["direct", mode] = self.shop[mode], "direct"
            places["rival", mode] = self.farm[mode], "asker"
        places["bare", "sidecar"] = self.shop["sidecar"], "bare"
        *pods, [web], _, _ = at_once(
            *(partial(self._pod, role, *place) for (role, _), place in places.items()),
            partial(backends, kube, free, "web"),
            self._waypoint,
            self._gateway,
        )
        self.pods = dict(zip(places, pods, strict=True))
        self.inward = name_for("web", web["status"]["podIP"])
        ways = {kind: {"namespace": self.out, "name": kind} for kind in ("waypoint", "gateway")}
        self.settings = {"packages": {**ON, "egress": ways}}
        self.packages = {}
        cidr = {"direction": "Egress", "remoteCidr": f"{outside.ADDRESS}/32"}
        for mode in MODES:
            payer = {"serviceAccount": "payer"}
            own = to(PAY, TLS, **payer), to(PAY, HTTP, **payer), to(self.inward, 8080, **payer)
            self.ask(self.shop[mode], mode, *own, cidr | {"selector": {"app": "direct"}})
            self.ask(self.farm[mode], mode, to(MAPS, TLS))

    def _pod(self, role, namespace, name):
        account = {"serviceAccountName": "payer"} if role in ("asker", "bare") else {}
        bare = {"app": "asker", "sidecar.istio.io/inject": "false"} if role == "bare" else {}
        # In ambient, only so does a pod keep its own path to a host of its own namespace.
        notes = {"ambient.istio.io/dns-capture": "false"} if role == "direct" else {}
        return client(self.kube, namespace, name, labels=bare, annotations=notes, **account)

    def _waypoint(self):
        [command] = commands(ROOT / "docs/tasks/egress.md", "istioctl waypoint apply")
        subprocess.run([self.out if w == "istio-egress" else w for w in command], check=True)
        wait_for(self.out, "waypoint")

    def _gateway(self):
        script = f"""source {ROOT}/tests/cluster/mesh/common
            helm template gateway "$CHARTS/gateway" -n {self.out} \\
              -f {ROOT}/tests/cluster/mesh/gateway.yaml | kubectl -n {self.out} apply -f -"""
        subprocess.run(["bash", "-ec", script], check=True)
        kubectl("-n", self.out, "rollout", "status", "deployment/gateway", "--timeout=170s")

    def ask(self, namespace, mode, *allow):
        spec = {"network": {"allow": list(allow), "serviceMesh": {"mode": mode}}}
        if namespace in self.packages:
            self.kube.patch(self.packages[namespace], {"spec": spec})
        else:
            package = manifest("uds.dev/v1alpha1", "Package", namespace, "app", spec=spec)
            self.packages[namespace] = self.kube.create(package)

    def wait_for_the_hook(self):
        def said():
            every = self.packages.values()
            return {
                reason(self.kube, p, k) for p in every for k in ("EgressReady", "PoliciesReady")
            }

        eventually(lambda: said() == {"InPlace"}, 90)

    def shared(self):
        return json.loads(kubectl("-n", self.out, "get", KINDS, "-o", "json").stdout)["items"]

    def address_of(self, proxy):
        pods = self.kube.all("Pod", self.out)
        return next(p["status"]["podIP"] for p in pods if p["metadata"]["name"].startswith(proxy))


@pytest.fixture(scope="module")
def scene(pytestconfig, kube, tmp_path_factory):
    folder = tmp_path_factory.mktemp("egress")
    with ExitStack() as stack:
        stack.enter_context(outside.server(kube.folder))
        made = Scene(kube, stack.enter_context(namespaces(kube)))
        account = stack.enter_context(accounts(kube, folder))
        start = stack.enter_context(drivers(pytestconfig, account, folder))
        start("expose_packages", settings=made.settings)
        made.wait_for_the_hook()
        first = [
            (made.pods["asker", mode], url(PAY, port)) for mode in MODES for port in (TLS, HTTP)
        ]
        first += [(made.pods["rival", mode], url(MAPS, TLS)) for mode in MODES]
        eventually(lambda: all(reached(*first)), 60)
        yield made


@each_mode
def test_the_asker_reaches_its_host_through_the_proxy_on_ports_that_its_service_lacks(scene, mode):
    proxy = scene.address_of("waypoint" if mode == "ambient" else "gateway")
    for port in (TLS, HTTP):
        reply = scene.pods["asker", mode].request(url(PAY, port))
        assert (reply.status, reply.body) == (200, proxy)


@each_mode
def test_nobody_gets_another_host_or_port_or_goes_round_the_proxy(scene, mode):
    asker, rival = scene.pods["asker", mode], scene.pods["rival", mode]
    requests = [
        (rival, url(PAY, TLS)),
        (rival, url(PAY, HTTP)),
        (asker, url(MAPS, TLS)),
        (asker, url(PAY, OTHER)),
        (asker, url(outside.ADDRESS, HTTP)),
        (asker, url(f"{PAY}.", HTTP) if mode == "ambient" else url(outside.ADDRESS, OTHER)),
        (scene.pods["bare", "sidecar"], url(PAY, HTTP)),
    ]
    assert reached(*requests) == [False] * len(requests)


def test_the_proxy_refuses_a_rival_who_dials_it_with_the_askers_name(scene):
    """In each mode the asker's own call shows that the name is the right one."""
    by_alias = url(f"{PAY}.{scene.shop['ambient']}.svc.cluster.local", HTTP)
    assert scene.pods["asker", "ambient"].request(by_alias).status == 200
    assert scene.pods["rival", "ambient"].request(by_alias).status == 403

    [route] = (
        each["spec"]["http"][0]["route"]
        for each in scene.shared()
        if each["spec"].get("hosts") == [PAY] and "http" in each["spec"]
    )
    for namespace in (scene.shop["sidecar"], scene.farm["sidecar"]):
        spec = {"hosts": ["dial.uds.dev"], "exportTo": ["."], "http": [{"route": route}]}
        kind = "networking.istio.io/v1", "VirtualService"
        scene.kube.create(manifest(*kind, namespace, "dial", spec=spec))
    dial = {role: scene.pods[role, "sidecar"] for role in ("asker", "rival")}
    eventually(lambda: dial["asker"].request("http://dial.uds.dev").status == 200)

    def is_refused_by_the_gateway():
        assert dial["rival"].request("http://dial.uds.dev").status != 200
        return "rbac_access_denied" in kubectl("-n", scene.out, "logs", "deploy/gateway").stdout

    eventually(is_refused_by_the_gateway)


def test_pods_with_a_cidr_rule_or_no_package_keep_their_direct_path_on_every_port(scene):
    pods = [scene.pods["free", "ambient"], *(scene.pods["direct", mode] for mode in MODES)]
    calls = [(pod, url(PAY, port)) for pod in pods for port in (TLS, HTTP, OTHER)]
    replies = at_once(*(partial(pod.request, target) for pod, target in calls))
    assert [each.body for each in replies] == [pod.pod["status"]["podIP"] for pod, _ in calls]


def test_a_name_that_leads_into_the_cluster_is_not_reached(scene):
    inward = url(scene.inward, 8080)
    callers = scene.pods["free", "ambient"], *(scene.pods["asker", mode] for mode in MODES)
    assert reached(*((pod, inward) for pod in callers)) == [True, False, False]


def test_reach_says_what_the_mesh_does(scene, tmp_path):
    settings = tmp_path / "settings.json"
    given = {"enabled": True, "domain": "uds.dev", **scene.settings["packages"]}
    settings.write_text(json.dumps({"packages": given}))

    def verdict(role, mode):
        meta = scene.pods[role, mode].pod["metadata"]
        ends = f"{meta['namespace']}/{meta['name']}", f"{PAY}:{TLS}"
        done = meshhooks("reach", *ends, "--config", settings, "-o", "json")
        return json.loads(done.stdout)["verdict"]

    asked = [partial(verdict, role, mode) for role in ("asker", "rival") for mode in MODES]
    assert at_once(*asked) == ["allowed", "allowed", "blocked", "blocked"]


def test_a_second_asker_comes_and_goes_at_no_cost_to_the_first_and_the_last_leaves_nothing(scene):
    def rivals():
        return reached(*((scene.pods["rival", mode], url(PAY, TLS)) for mode in MODES))

    def rivals_ask(*allow):
        for mode in MODES:
            scene.ask(scene.farm[mode], mode, to(MAPS, TLS), *allow)

    askers = [scene.pods["asker", mode] for mode in MODES]
    calls = (partial(pod.request, url(PAY, port)) for pod in askers for port in (TLS, HTTP))
    with steady(*calls, pause=0.4) as outcomes:
        rivals_ask(to(PAY, TLS, serviceAccount="another"), to(PAY, OTHER))
        others = [(scene.pods["rival", mode], url(PAY, OTHER)) for mode in MODES]
        eventually(lambda: all(reached(*others)), 90)
        assert rivals() == [False, False]
        rivals_ask(to(PAY, TLS))
        eventually(lambda: rivals() == [True, True], 60)
        rivals_ask()
        eventually(lambda: rivals() == [False, False], 30)
        scene.wait_for_the_hook()
    print(outcomes)
    assert outcomes.keys() == {200}

    for package in scene.packages.values():
        scene.kube.delete(package)
    eventually(lambda: scene.shared() == [], 90)
