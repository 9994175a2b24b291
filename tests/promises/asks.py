"""A small world of pods and callers, and which flows a Package asks for in it.

This reads the Package's spec alone, and shares no code with the hook.
"""

import json
from functools import cache
from itertools import product
from typing import NamedTuple

from tests.builders import manifest
from tests.unit.connections import End, model, open_among, workload
from tests.unit.policies import DNS, GATEWAY, INTERNET, KINDS, PROMETHEUS

BACKENDS = {"web": 8080, "db": 8081}  # by Service, which selects `app: NAME`
METRICS = 9
CLERK, GUEST = End("till", "buyer", "ambient", "clerk"), End("till", "guest", "ambient")
STRANGER = End("other", "buyer", "ambient")  # no rule names its namespace
BANKER = End("bank", "guest", "sidecar")


class Flow(NamedTuple):
    caller: End
    callee: End
    port: int
    protocol: str = "TCP"

    def __str__(self):
        ends = (each.ip or f"{each.namespace}/{each.app}{each.tier}" for each in self[:2])
        return f"{' to '.join(ends)} on {self.port}"


def surroundings(namespace):
    """The Namespace, and the Services in it."""
    yield manifest(
        "v1", "Namespace", None, namespace, labels={"istio.io/dataplane-mode": "ambient"}
    )
    for name, port in BACKENDS.items():
        spec = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": port}]}
        yield manifest("v1", "Service", namespace, name, spec=spec)


def pods(namespace):
    plain = [End(namespace, app, "ambient") for app in ("web", "db", "cron")]
    return [*plain, End(namespace, "web", "ambient", tier="front")]


@cache
def flows(namespace):
    found = []
    for pod in pods(namespace):
        callers = CLERK, GUEST, STRANGER, BANKER
        found += [Flow(caller, pod, port) for caller, port in product(callers, (1, 2))]
        found += [Flow(GATEWAY, pod, port) for port in (1, *BACKENDS.values())]
        found += [Flow(PROMETHEUS, pod, METRICS), Flow(pod, DNS, 53, "UDP")]
        found += [Flow(pod, INTERNET, port) for port in (1, 2)]
    return frozenset(found)


def open_flows(objects, namespace):
    """The flows that get through these objects."""
    here = [o for o in objects if o["kind"] in KINDS and o["metadata"]["namespace"] == namespace]
    # A flow must pass both kinds, and a write changes one. So the other's answer is still known.
    specs = {kind: [each["spec"] for each in here if each["kind"] == kind] for kind in KINDS}
    return frozenset.intersection(
        *(_open_flows(kind, json.dumps(specs[kind]), namespace) for kind in KINDS)
    )


@cache
def _open_flows(kind, text, namespace):
    mesh, found = model(_policies(kind, json.loads(text), namespace)), set()
    for pod in pods(namespace):
        specs = sorted(json.dumps(each.spec) for each in mesh.selecting(kind, workload(pod)))
        found |= _open_flows_of(pod, kind, tuple(specs))
    return frozenset(found)


@cache
def _open_flows_of(pod, kind, texts):
    """Each flow has one end in the namespace, and most writes leave most pods as they were."""
    policies = _policies(kind, map(json.loads, texts), pod.namespace)
    return frozenset(open_among(policies, [f for f in flows(pod.namespace) if pod in f[:2]]))


def _policies(kind, specs, namespace):
    return [{"kind": kind, "metadata": {"namespace": namespace}, "spec": spec} for spec in specs]


class Spec(NamedTuple):
    """What the stories write into a Package."""

    allow: tuple = ()
    backend: str = ""
    monitored: bool = False
    typo: str = ""  # the section that has one

    def as_json(self, host):
        network = {"allow": list(self.allow), "expose": []}
        monitor = []
        if self.backend:
            network["expose"].append({"host": host, "service": self.backend, "port": 80})
        if self.monitored:
            monitor.append({"selector": {"app": "db"}, "portName": "m", "targetPort": METRICS})
        typos = {"allow": network["allow"], "expose": network["expose"], "monitor": monitor}
        if self.typo:
            typos[self.typo].append({"prot": 80})
        return {"network": network, "monitor": monitor}

    def asked(self, namespace):
        return frozenset(flow for flow in flows(namespace) if self._asks(flow))

    def _asks(self, flow):
        caller, callee, port, _ = flow
        if callee == DNS:
            return True
        if caller == GATEWAY and (callee.app, port) == (self.backend, BACKENDS.get(self.backend)):
            return True
        if caller == PROMETHEUS and self.monitored and callee.app == "db":
            return True
        return any(_allows(rule, flow) for rule in self.allow)


def _allows(rule, flow):
    own, remote = flow[:2] if rule["direction"] == "Egress" else flow[1::-1]
    if flow.port not in rule["ports"] or not _has(own, rule.get("selector", {})):
        return False
    if "remoteCidr" in rule or remote == INTERNET:
        return "remoteCidr" in rule and remote == INTERNET
    return (
        rule["direction"] == "Ingress"
        and rule["remoteNamespace"] in ("*", remote.namespace)
        and rule.get("remoteServiceAccount", remote.account) == remote.account
        and _has(remote, rule.get("remoteSelector", {}))
    )


def _has(pod, labels):
    return labels.items() <= pod.labels.items()
