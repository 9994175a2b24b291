"""Seeded pods and policies, and the flows among them. Nothing here needs a cluster."""

import random
from collections import Counter
from itertools import permutations, product
from typing import NamedTuple

from meshhooks.traffic import reach
from meshhooks.traffic.mesh import AUTHORIZATION, NAME_LABEL, NETWORK
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call
from meshhooks.traffic.workloads import AMBIENT, MODES, PLAIN, SIDECAR
from tests.builders import manifest
from tests.unit.traffic import policy

SEED = 5  # with it, every pair of modes has both verdicts
HTTP, TLS = PORTS = 8080, 8443
SETTINGS = {"packages": {"enabled": True, "domain": "uds.dev", "policies": {"enabled": True}}}
# Each namespace's mode, and its number of pods. The first two have Packages.
LAYOUT = (SIDECAR, 2), (AMBIENT, 3), (SIDECAR, 2), (AMBIENT, 3), (PLAIN, 2)


class Pod(NamedTuple):
    """Its name is also its `app` label, its account and its Service."""

    namespace: str
    name: str
    mode: str

    def __str__(self):
        return f"{self.namespace}/{self.name}"

    @property
    def labels(self):
        return {"app": self.name}


class Flow(NamedTuple):
    caller: Pod
    callee: Pod
    port: int

    def __str__(self):
        return (
            f"{self.caller} ({self.caller.mode}) -> {self.callee}:{self.port} ({self.callee.mode})"
        )


def pods_in(namespace, mode, count):
    """Namespaces have the same names, so a label or an account alone tells no caller apart."""
    return [Pod(namespace, name, mode) for name in ("ash", "elm", "oak")[:count]]


def among(pods):
    return [Flow(*pair, port) for pair in permutations(pods, 2) for port in PORTS]


def package(namespace, mode, allow=()):
    network = {"serviceMesh": {"mode": mode}, "allow": list(allow)}
    return manifest("uds.dev/v1alpha1", "Package", namespace, "app", spec={"network": network})


class World:
    def __init__(self, namespaces, seed=SEED):
        self.random = random.Random(seed)
        self.homes = [pods_in(name, *each) for name, each in zip(namespaces, LAYOUT, strict=True)]
        self.pods = [pod for home in self.homes for pod in home]
        self.namespaces = list(namespaces)
        self.packages = [self._package(home) for home in self.homes[:2]]
        self.policies = [*self._network_policies(), *self._authorization_policies()]

    def _package(self, home):
        allow = []
        for own, direction in product(home, ("Ingress", "Egress")):
            for other in self.random.sample(self.pods, 5):
                entry = {"direction": direction, "selector": own.labels}
                entry["remoteNamespace"] = other.namespace
                narrower = [{}, {}, {"remoteSelector": other.labels}]
                if direction == "Ingress":
                    narrower.append({"remoteServiceAccount": other.name})
                ports = self.random.choice([[HTTP], [TLS], list(PORTS)])
                allow.append(entry | self.random.choice(narrower) | {"ports": ports})
        # Only a rule that names no namespace admits a caller from outside the mesh.
        anyone = {"direction": "Ingress", "selector": home[0].labels, "remoteNamespace": "*"}
        return package(home[0].namespace, home[0].mode, [*allow, anyone | {"port": HTTP}])

    def _peers(self, count, *others):
        names = [*self.random.sample(self.namespaces, count), *others]
        among_them = {"key": NAME_LABEL, "operator": "In", "values": names}
        but_one = {
            "key": "app",
            "operator": "NotIn",
            "values": [self.random.choice(self.pods).name],
        }
        some = {"namespaceSelector": {}, "podSelector": {"matchExpressions": [but_one]}}
        return [{"namespaceSelector": {"matchExpressions": [among_them]}}], [some]

    def _network_policies(self):
        for home in self.homes[2:]:
            callee, caller = self.random.sample(home, 2)
            by_namespace, by_label = self._peers(2)
            ingress = [
                {"from": by_label, "ports": [{"port": "web"}]},
                {"from": by_namespace, "ports": [{"port": TLS}, {"port": reach.TUNNEL_PORT}]},
            ]
            pods = {"matchLabels": callee.labels}
            yield policy(NETWORK, callee.namespace, "in", podSelector=pods, ingress=ingress)
            by_namespace, by_label = self._peers(2, "istio-system", "kube-system")
            some_ports = [{"port": HTTP - 10, "endPort": HTTP + 10}]
            egress = [{"to": by_namespace}, {"to": by_label, "ports": some_ports}]
            spec = {"podSelector": {"matchLabels": caller.labels}, "policyTypes": ["Egress"]}
            yield policy(NETWORK, caller.namespace, "out", egress=egress, **spec)

    def _rule(self, field, operation):
        values = self.random.sample(self.namespaces, 2)
        if field.lower().endswith("principals"):
            some = self.random.sample([pod for pod in self.pods if pod.mode != PLAIN], 3)
            values = [f"cluster.local/ns/{pod.namespace}/sa/{pod.name}" for pod in some]
        ports = {operation: [str(self.random.choice(PORTS))]}
        return {"from": [{"source": {field: values}}], "to": [{"operation": ports}]}

    def _authorization_policies(self):
        for home in self.homes[2:4]:
            guarded, barred = self.random.sample(home, 2)
            allow = [self._rule("namespaces", "ports"), self._rule("notPrincipals", "notPorts")]
            deny = [self._rule("principals", "notPorts"), self._rule("notNamespaces", "ports")]
            for pod, action, rules in ((guarded, "ALLOW", allow), (barred, "DENY", deny)):
                spec = {"selector": {"matchLabels": pod.labels}, "action": action, "rules": rules}
                yield policy(AUTHORIZATION, pod.namespace, action.lower(), **spec)
        # It binds the whole mesh, so it names only callers of these namespaces.
        rules = [self._rule("principals", "ports")]
        name = f"deny-{self.namespaces[0]}"
        yield policy(AUTHORIZATION, "istio-system", name, action="DENY", rules=rules)


def decided(mesh, flows):
    """Whether the model allows each flow, of those that it decides."""
    pods = {str(each): each for here in mesh.workloads.values() for each in here}
    calls = {
        flow: Call(pods[str(flow.caller)], pods[str(flow.callee)], flow.port) for flow in flows
    }
    for flow, call in calls.items():
        assert (call.caller.modes, call.callee.modes) == ((flow.caller.mode,), (flow.callee.mode,))
    words = {flow: reach.judge(mesh, call).word for flow, call in calls.items()}
    return {flow: word for flow, word in words.items() if word != DEPENDS}


def assert_varied(words):
    counts = Counter(words.values())
    assert len(words) >= 200
    assert min(counts[ALLOWED], counts[BLOCKED]) >= len(words) / 5, counts
    kinds = {(flow.caller.mode, flow.callee.mode, word) for flow, word in words.items()}
    assert kinds == set(product(MODES, MODES, (ALLOWED, BLOCKED)))


def some_calls(pods):
    """One for each pair of modes and each port."""
    flows = among(pods)
    random.Random(SEED).shuffle(flows)
    return set({(each.caller.mode, each.callee.mode, each.port): each for each in flows}.values())
