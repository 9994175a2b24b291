"""Each verdict of `meshhooks ambient`, against a request before and after the move.

There is a pod for each row, and all of them move at once.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import pytest

from tests.builders import manifest
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.scopes import namespaces
from tests.e2e.workloads import container
from tests.mesh.pods import AMBIENT, IMAGE, INJECTED, Client, is_ready
from tests.mesh.waypoints import USE_WAYPOINT, waypoint

pytestmark = pytest.mark.ambient

ADMIN = {"to": [{"operation": {"paths": ["/admin"]}}]}
KEYS = json.dumps({"keys": [{"kty": "oct", "alg": "HS256", "k": "c2VjcmV0" * 6}]})
NO_HBONE = {"proxy.istio.io/config": '{"proxyMetadata": {"ISTIO_META_ENABLE_HBONE": "false"}}'}
ABORT = {
    "applyTo": "HTTP_FILTER",
    "match": {"context": "SIDECAR_INBOUND"},
    "patch": {
        "operation": "INSERT_FIRST",
        "value": {
            "name": "abort",
            "typed_config": {
                "@type": "type.googleapis.com/envoy.extensions.filters.http.fault.v3.HTTPFault",
                "abort": {"http_status": 429, "percentage": {"numerator": 100}},
            },
        },
    },
}
ACCOUNTS = ("caller", "named")  # the pods that have their own
VERSIONS = {
    "Sidecar": "networking.istio.io/v1",
    "EnvoyFilter": "networking.istio.io/v1alpha3",
    "NetworkPolicy": "networking.k8s.io/v1",
}


class Row(NamedTuple):
    pod: str
    verdict: str
    cause: str = ""  # its kind and field
    caller: str = "sidecar"
    url: str = "http://{service}/admin"
    headers: dict | None = None


def of_policy(field):
    return f"AuthorizationPolicy spec.{field}"


PATHS, TARGETS = of_policy("rules[0].to[0].operation.paths"), of_policy("targetRefs")
ROWS = {
    "a DENY on a path": Row("path", "opens", PATHS),
    "a DENY of one namespace on a path": Row("from-path", "opens", PATHS),
    "a DENY without a token": Row(
        "no-token", "opens", of_policy("rules[0].from[0].source.notRequestPrincipals")
    ),
    "CUSTOM": Row("custom", "opens", of_policy("action")),
    "a token check": Row(
        "token",
        "opens",
        "RequestAuthentication spec.jwtRules",
        headers={"authorization": "Bearer x"},
    ),
    "REGISTRY_ONLY": Row(
        "registry",
        "opens",
        "Sidecar spec.outboundTrafficPolicy.mode",
        caller="registry",
        url="http://{plain}:8080",
    ),
    "targetRefs with no waypoint": Row("no-waypoint", "opens", TARGETS),
    "a sidecar goes round the waypoint": Row("behind", "opens", TARGETS),
    "a gateway goes round the waypoint": Row("behind", "opens", TARGETS, caller="gateway"),
    "a pod's address goes round the waypoint": Row(
        "behind", "opens", TARGETS, caller="ambient", url="http://{address}:8080/admin"
    ),
    "an EnvoyFilter": Row("filter", "opens", "EnvoyFilter spec"),
    "a trust domain": Row("domain", "opens", of_policy("rules[0].from[0].source.trustDomains")),
    "a selector with no matchLabels": Row("hollow", "opens", of_policy("selector")),
    "the tunnel's port leads to the others": Row(
        "tunnel", "opens", "NetworkPolicy spec.ingress[0].ports"
    ),
    "an ALLOW on a method": Row("get", "closes", of_policy("rules[0].to[0].operation.methods")),
    "a DENY on a port and a path": Row("port-path", "closes", PATHS, url="http://{service}/"),
    "an ALLOW by caller, behind a waypoint": Row(
        "caller", "closes", of_policy("rules[0].from"), caller="caller", url="http://callee.{away}"
    ),
    "a NetworkPolicy's ports": Row("ports", "closes", "NetworkPolicy spec.ingress[0].ports"),
    "the ports of a caller's NetworkPolicy": Row(
        "called", "closes", "NetworkPolicy spec.egress[0].ports", caller="limited"
    ),
    "a callee without HBONE, and an ALLOW": Row(
        "named", "closes", of_policy("rules[0].from"), caller="named", url="http://old.{old}"
    ),
    "a callee without HBONE, and STRICT": Row(
        "near", "closes", "PeerAuthentication spec.mtls.mode", "near", "http://old-strict.{old}"
    ),
    # These go on working. The mesh's own EnvoyFilter is what changes.
    "a caller without HBONE": Row("plain-rule", "changes", caller="old"),
    "an ALLOW by caller and port": Row("plain-rule", "changes"),
}


class Scene:
    """The pod of each row moves, and the others stay."""

    def __init__(self, kube, new_namespace, gateway):
        self.kube, self.gateway = kube, gateway
        self.home, self.apart, self.away, self.old = (
            new_namespace(labels=INJECTED) for _ in range(4)
        )
        self.places = {row.pod: self.home for row in ROWS.values()} | {"hollow": self.apart}
        self.moving = list(self.places)
        self.places |= dict.fromkeys(
            ("sidecar", "limited", "ambient", "plain", "callee"), self.away
        )
        self.places |= dict.fromkeys(("near", "old", "old-strict"), self.old)
        self.pods = {}
        for name in ACCOUNTS:
            kube.create(manifest("v1", "ServiceAccount", self.home, name))
        for name in (*self.moving, "callee", "old", "old-strict"):
            self._service(name)
        self._write_istios_objects()
        self._write_network_policies()
        with ThreadPoolExecutor() as pool:
            made = pool.submit(waypoint, kube, self.away, shared=True)
            self._start(self.places)
            made.result()

    def move(self):
        for namespace in (self.home, self.apart, self.old):
            labels = "istio-injection-", "istio.io/dataplane-mode=ambient"
            kubectl("label", "namespace", namespace, *labels)
        for name in self.moving:
            self.kube.delete(self.pods[name])
        self._start(self.moving)
        # A busy istiod may see an endpoint before its pod's enrolment. Sidecars then call it with
        # no tunnel, until the endpoint changes again.
        kubectl("-n", self.home, "label", "pods", "--all", "moved=true")

    def answers(self):
        """Say for each row whether its request reaches the app."""
        with ThreadPoolExecutor(6) as pool:
            replies = pool.map(self._send, ROWS.values())
        return {name: reply.status == 200 for name, reply in zip(ROWS, replies, strict=True)}

    def _send(self, row):
        if row.caller == "gateway":
            return self.gateway.request("https://behind.uds.dev/admin", timeout=3)
        url = row.url.format(
            service=f"{row.pod}.{self.places[row.pod]}",
            address=self.pods[row.pod]["status"]["podIP"],
            plain=self.pods["plain"]["status"]["podIP"],
            away=self.away,
            old=self.old,
        )
        return Client(self.pods[row.caller]).request(url, headers=row.headers, timeout=3)

    def _start(self, names):
        no_sidecar = {"sidecar.istio.io/inject": "false"}
        modes = dict.fromkeys(("ambient", "callee"), no_sidecar | AMBIENT)
        modes["plain"] = no_sidecar | {"istio.io/dataplane-mode": "none"}
        for name in names:
            spec = {
                "terminationGracePeriodSeconds": 0,
                "serviceAccountName": name if name in ACCOUNTS else "default",
                "containers": [container("app", "echo-server", name, image=IMAGE)],
            }
            meta = {"labels": {"app": name, **modes.get(name, {})}}
            meta["annotations"] = NO_HBONE if name.startswith("old") else None
            pod = manifest("v1", "Pod", self.places[name], name, spec=spec, **meta)
            self.pods[name] = eventually(partial(self.kube.create, pod))
        for name in names:
            eventually(lambda name=name: is_ready(self.kube.fresh(self.pods[name])), 240)
            self.pods[name] = self.kube.fresh(self.pods[name])

    def _service(self, name):
        labels = {USE_WAYPOINT: "waypoint", f"{USE_WAYPOINT}-namespace": self.away}
        spec = {
            "selector": {"app": name},
            "ports": [{"name": "http", "port": 80, "targetPort": 8080}],
        }
        labels = labels if name in ("behind", "callee") else None
        self.kube.create(
            manifest("v1", "Service", self.places[name], name, labels=labels, spec=spec)
        )

    def _add(self, kind, pod, name=None, **spec):
        version = VERSIONS.get(kind, "security.istio.io/v1")
        self.kube.create(manifest(version, kind, self.places[pod], name or pod, spec=spec))

    def _policy(self, pod, action, rule, **more):
        spec = {"selector": {"matchLabels": {"app": pod}}, "action": action, "rules": [rule]}
        self._add("AuthorizationPolicy", pod, **spec | more)

    def _write_istios_objects(self):
        def source(**fields):
            return {"from": [{"source": fields}]}

        policy, away = self._policy, source(namespaces=[self.away])
        policy("path", "DENY", ADMIN)
        policy("from-path", "DENY", ADMIN | away)
        policy("no-token", "DENY", source(notRequestPrincipals=["*"]))
        policy("custom", "CUSTOM", {}, provider={"name": "absent"})  # so it refuses everyone
        policy("domain", "ALLOW", source(namespaces=[self.away], trustDomains=["example.com"]))
        policy("hollow", "DENY", away, selector={})
        policy("get", "ALLOW", {"to": [{"operation": {"methods": ["GET"]}}]})
        policy(
            "port-path", "DENY", {"to": [{"operation": {"ports": ["8080"], "paths": ["/admin"]}}]}
        )
        policy("callee", "ALLOW", source(principals=[f"cluster.local/ns/{self.home}/sa/caller"]))
        policy("old", "ALLOW", source(serviceAccounts=[f"{self.home}/named"]))
        strict = {"selector": {"matchLabels": {"app": "old-strict"}}, "mtls": {"mode": "STRICT"}}
        self._add("PeerAuthentication", "old-strict", **strict)
        both = source(namespaces=[self.away, self.old])
        policy("plain-rule", "ALLOW", both | {"to": [{"operation": {"ports": ["8080"]}}]})
        for pod in ("no-waypoint", "behind"):  # the old policy, and what is meant to replace it
            policy(pod, "DENY", ADMIN)
            targets = [{"group": "", "kind": "Service", "name": pod}]
            spec = {"targetRefs": targets, "action": "DENY", "rules": [ADMIN]}
            self._add("AuthorizationPolicy", pod, f"{pod}-new", **spec)
        issuers, selector = (
            [{"issuer": "example.com", "jwks": KEYS}],
            {"matchLabels": {"app": "token"}},
        )
        self._add("RequestAuthentication", "token", selector=selector, jwtRules=issuers)
        for kind, pod, spec in (
            ("Sidecar", "registry", {"outboundTrafficPolicy": {"mode": "REGISTRY_ONLY"}}),
            ("EnvoyFilter", "filter", {"configPatches": [ABORT]}),
        ):
            self._add(kind, pod, workloadSelector={"labels": {"app": pod}}, **spec)
        route = {
            "hosts": ["behind.uds.dev"],
            "gateways": [f"{self.gateway.namespace}/{self.gateway.name}-gateway"],
            "http": [{"route": [{"destination": {"host": "behind"}}]}],
        }
        version = "networking.istio.io/v1"
        self.kube.create(manifest(version, "VirtualService", self.home, "behind", spec=route))

    def _write_network_policies(self):
        def peer(namespace, **more):
            return {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}
            } | more

        def add(pod, direction, *rules):
            spec = {"policyTypes": [direction.title()], direction: list(rules)}
            self._add("NetworkPolicy", pod, podSelector={"matchLabels": {"app": pod}}, **spec)

        away, called = [peer(self.away)], {"matchLabels": {"app": "called"}}
        add("ports", "ingress", {"from": away, "ports": [{"port": 8080}]})
        add("tunnel", "ingress", {"from": away, "ports": [{"port": 8443}, {"port": 15008}]})
        add(
            "limited",
            "egress",
            {"to": [peer(self.home, podSelector=called)], "ports": [{"port": 8080}]},
            {"to": [peer("kube-system"), peer("istio-system")]},
        )


def answers_once(scene, expected):
    """What the rows get when the mesh has caught up, or else at the timeout."""
    last = {}

    def is_as_expected():
        last.update(scene.answers())
        return last == expected

    with suppress(AssertionError):  # each row's test tells of its own
        eventually(is_as_expected, 45)
    return last


@pytest.fixture(scope="module")
def moved(kube, tenant):
    """The verdicts by pod, and whether each row's request got through before and after."""
    with namespaces(kube) as new_namespace:
        scene = Scene(kube, new_namespace, tenant)
        before = answers_once(scene, {name: row.verdict != "opens" for name, row in ROWS.items()})
        found = json.loads(meshhooks("ambient", "-A", "-o", "json").stdout)["verdicts"]
        scene.move()
        after = answers_once(scene, {name: row.verdict != "closes" for name, row in ROWS.items()})
    ours = (each for each in found if each["namespace"] == scene.places.get(each["name"]))
    return {each["name"]: each for each in ours}, before, after


@pytest.mark.parametrize("name", ROWS)
def test_a_request_before_and_after_the_move_agrees_with_the_verdict(name, moved):
    row, (verdicts, before, after) = ROWS[name], moved
    happened = {(False, True): "opens", (True, False): "closes", (True, True): "changes"}
    assert happened.get((before[name], after[name])) == row.verdict
    assert verdicts[row.pod]["verdict"] == row.verdict
    causes = [f"{each['kind']} {each['field']}" for each in verdicts[row.pod]["causes"]]
    assert not row.cause or row.cause in causes
