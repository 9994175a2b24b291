"""A small world of pods and callers, and which flows a Package asks for in it.

This reads the Package's spec alone, and shares no code with the hook.
"""

import json
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

from meshhooks.traffic import reach
from meshhooks.traffic.mesh import Mesh
from meshhooks.traffic.verdicts import ALLOWED, Call, Way
from tests.builders import manifest
from tests.unit.connections import End, model, open_among, workload
from tests.unit.policies import DNS, GATEWAY, INTERNET, KINDS, PROMETHEUS, use, waypoint

DRY_RUN = "istio.io/dry-run"
BACKENDS = {"web": 8080, "db": 8081}  # by Service, which selects `app: NAME`
METRICS = 9
SERVICE_PORTS = {1: 2, 2: 1}  # by the pod's, and crossed so that a mix-up shows
AROUND = ("Namespace", "Service", "Gateway")
CLERK, GUEST = End("till", "buyer", "ambient", "clerk"), End("till", "guest", "ambient")
STRANGER = End("other", "buyer", "ambient")  # no rule names its namespace
BANKER = End("bank", "guest", "sidecar")


class Flow(NamedTuple):
    caller: End
    callee: End
    port: int
    protocol: str = "TCP"
    by_service: bool = False  # or else by the pod's address

    def __str__(self):
        ends = (each.ip or f"{each.namespace}/{each.app}{each.tier}" for each in self[:2])
        return f"{' to '.join(ends)} on {self.port}" + " by its Service" * self.by_service


class Detour(NamedTuple):
    """A namespace's waypoints. Rules may name `bank`, where the shared one runs."""

    used: str = ""  # "own" or "shared"
    service: str = ""  # the one that has the label, or else the Namespace has it
    has_own: bool = False

    def passes(self, flow):
        is_there = self.used == "shared" or (self.used == "own" and self.has_own)
        return is_there and flow.by_service and self.service in ("", flow.callee.app)


SHARED = waypoint("bank", "shared", shared=True)


def surroundings(namespace, detour=None):
    """The Namespace, and the Services and the waypoint in it."""
    used, service, has_own = detour or Detour()
    labels = {service: use(used, "bank" if used == "shared" else "")} if used else {}
    ambient = {"istio.io/dataplane-mode": "ambient"}
    yield manifest("v1", "Namespace", None, namespace, labels=ambient | labels.get("", {}))
    for name, port in BACKENDS.items():
        ports = [{"port": own, "targetPort": to} for to, own in {port: 80, **SERVICE_PORTS}.items()]
        spec = {"selector": {"app": name}, "ports": ports}
        yield manifest("v1", "Service", namespace, name, labels=labels.get(name), spec=spec)
    if has_own:
        yield waypoint(namespace, "own")


def pods(namespace):
    plain = [End(namespace, app, "ambient") for app in ("web", "db", "cron")]
    return [*plain, End(namespace, "web", "ambient", tier="front")]


@cache
def flows(namespace):
    found = []
    for pod in pods(namespace):
        callers = CLERK, GUEST, STRANGER, BANKER
        found += [Flow(caller, pod, port) for caller, port in product(callers, (1, 2))]
        for caller, port in product(callers[:3], (1, 2)) if pod.app in BACKENDS else ():
            found.append(Flow(caller, pod, port, by_service=True))
        found += [Flow(GATEWAY, pod, port) for port in (1, *BACKENDS.values())]
        found += [Flow(PROMETHEUS, pod, METRICS), Flow(pod, DNS, 53, "UDP")]
        found += [Flow(pod, INTERNET, port) for port in (1, 2)]
    return frozenset(found)


def open_flows(objects, namespace):
    """The flows that get through these objects."""
    here = [o for o in objects if o["kind"] in KINDS and o["metadata"]["namespace"] == namespace]
    here = [each for each in here if DRY_RUN not in each["metadata"].get("annotations", ())]
    # A flow must pass both kinds, and a write changes one. So the other's answer is still known.
    specs = {kind: [each["spec"] for each in here if each["kind"] == kind] for kind in KINDS}
    found = frozenset.intersection(
        *(_open_flows(kind, json.dumps(specs[kind]), namespace) for kind in KINDS)
    )
    by_service = [flow for flow in flows(namespace) if flow.by_service]
    around = [each for each in objects if each["kind"] in AROUND and _is_around(each, namespace)]
    if "use-waypoint" not in str([each["metadata"].get("labels") for each in around]):
        return found | {flow for flow in by_service if flow._replace(by_service=False) in found}
    texts = sorted(json.dumps(_bare(each)) for each in (*here, *around))
    return found | _open_by_services(tuple(texts), namespace)


def _is_around(item, namespace):
    meta = item["metadata"]
    return item["kind"] == "Gateway" or (meta.get("namespace") or meta["name"]) == namespace


def _bare(item):
    """Without what differs from story to story."""
    meta = item["metadata"]
    kept = ("namespace",) if item["kind"] in KINDS else ("namespace", "name", "labels")
    bare = {key: item.get(key) for key in ("apiVersion", "kind", "spec")}
    return bare | {"metadata": {key: meta[key] for key in kept if key in meta}}


@cache
def _open_by_services(texts, namespace):
    mesh, found = Mesh(map(json.loads, texts)), set()
    for flow in (each for each in flows(namespace) if each.by_service):
        way = Way(mesh.services[flow.callee[:2]], SERVICE_PORTS[flow.port])
        call = Call(workload(flow.caller), _running(flow.callee), flow.port, way=way)
        if not reach.is_blocked(mesh, call):
            assert reach.judge(mesh, call).word == ALLOWED, f"{flow} is undecided"
            found.add(flow)
    return frozenset(found)


@cache
def _running(pod):
    return replace(workload(pod), pods=(pod.app,))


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
    own = [f[:4] for f in flows(pod.namespace) if pod in f[:2] and not f.by_service]
    return frozenset(Flow(*each) for each in open_among(policies, own))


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

    def at_a_waypoint(self):
        """Less the rules that go by labels which a waypoint does not see."""
        kept = (
            r
            for r in self.allow
            if "remoteSelector" not in r and "tier" not in r.get("selector", {})
        )
        return self._replace(allow=tuple(kept))

    def _asks(self, flow):
        caller, callee, port, *_ = flow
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
