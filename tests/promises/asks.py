"""A small world of pods and callers, and which flows a Package asks for in it.

This reads the Package's spec alone, and shares no code with the hook.
"""

import json
from functools import cache
from itertools import product
from typing import NamedTuple

from tests.builders import manifest
from tests.unit.connections import End, gets_through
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
    policies = [
        {"kind": each["kind"], "metadata": {"namespace": namespace}, "spec": each["spec"]}
        for each in objects
        if each["kind"] in KINDS and each["metadata"]["namespace"] == namespace
    ]
    return _open_flows(json.dumps(policies), namespace)


@cache
def _open_flows(text, namespace):
    policies = json.loads(text)
    return frozenset(flow for flow in flows(namespace) if gets_through(policies, *flow))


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
