"""Tenants who want the same remote hosts: promises 1, 2, 4, 5 and 8 for egress.

docs/reference/design.md states the promises. `Exits` is driven by Hypothesis, or by a plain test.
"""

import json
from itertools import product
from typing import NamedTuple

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from meshhooks import testing
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from meshhooks.traffic import egress
from meshhooks.traffic.mesh import Mesh
from meshhooks.traffic.verdicts import ALLOWED, DEPENDS, Call
from tests.builders import NOW, manifest
from tests.promises.story import Fault, Troubled
from tests.unit import policies
from tests.unit.egress import MAPS, MODES, ON, PAY, proxies, shared, tenant, to

TENANTS, FREE = ("shop", "farm"), "free"  # the last has no Package
APPS, HOSTS, PORTS = ("web", "db"), (PAY, MAPS), (443, 8443)
OF_ISTIO = [kind for _, kind in egress.KINDS]
WRITTEN = (*OF_ISTIO, "AuthorizationPolicy", "NetworkPolicy")


class Entry(NamedTuple):
    host: str = PAY  # none for Anywhere
    port: int = 443
    app: str = "web"  # each runs under the account of its name
    has_account: bool = False

    def as_json(self):
        if not self.host:
            return policies.egress(self.app, remoteGenerated="Anywhere", port=self.port)
        account = {"serviceAccount": self.app} if self.has_account else {}
        return to(self.host, self.app, port=self.port, **account)


def open_calls(objects):
    """Each namespace, app, host and port that gets through, by the model of `reach`."""
    mesh = Mesh(objects)
    of_istio = [each for each in objects if each["apiVersion"].startswith("networking.istio.io")]
    ways_out, found = egress.Egress(mesh, of_istio), set()
    callers = (each for name in (*TENANTS, FREE) for each in mesh.workloads.get(name, ()))
    for pods, host, port in product(callers, HOSTS, PORTS):
        verdict = ways_out.judge(Call(pods, egress.named(host), port)).verdict
        # Only while a route's other objects are missing, and then the gateway serves nothing.
        assert verdict.word != DEPENDS or "does with it" in verdict.depends_on[0], verdict
        if verdict.word == ALLOWED:
            found.add((pods.namespace, pods.name, host, port))
    return found


def asked(namespace, entries):
    return {
        (namespace, e.app, host, e.port) for e in entries for host in HOSTS if e.host in ("", host)
    }


def permitted(namespace, entries):
    """With no account, a host is also open to the pods that have another."""
    apps = {each.app for each in entries}
    shares = (e._replace(app=app) for e in entries if e.host and not e.has_account for app in apps)
    return asked(namespace, [*entries, *shares])


class Exits(Troubled):
    """Each tenant starts closed, with no host."""

    def __init__(self, mode):
        self.mode, self.settings = mode, {"packages": ON}
        self.around = [*proxies(), *(o for name in (*TENANTS, FREE) for o in tenant(name, mode))]
        self.cluster = testing.Cluster(self.around, now=NOW)
        self.entries, self.states = {}, dict.fromkeys(TENANTS, "")
        self.recent = {name: set() for name in TENANTS}  # the entries that it has had since a rest
        self.needed, self.open, self.has_lagged = set(), set(), False
        for name in TENANTS:
            self.write(name, ())
        self.rest()
        self.cluster.after_write = self._check_write

    def package(self, namespace):
        state, allow = self.states[namespace], [e.as_json() for e in self.entries[namespace]]
        allow += [{"direction": "Egres"}] * (state == "invalid")
        spec = {"network": {"allow": allow, "serviceMesh": {"mode": self.mode}}}
        marks = {"meshhooks.dev/paused": "true"} if state == "paused" else {}
        return manifest("uds.dev/v1alpha1", "Package", namespace, "p", annotations=marks, spec=spec)

    def write(self, namespace, entries, state=""):
        self.entries[namespace], self.states[namespace] = entries, state
        self.cluster.apply(self.package(namespace))
        if not state:
            self.recent[namespace] |= set(entries)
            kept = asked(namespace, entries)
            self.needed = {call for call in self.needed if call[0] != namespace or call in kept}

    def lag(self, kind):
        super().lag(kind)
        self.has_lagged = True

    def run(self, *, kill_after=None, lose=None):
        self.cluster.loses = lambda operation: bool(lose) and lose.hits(operation)
        self._run(HOOK, kill_after)
        self.cluster.loses = lambda _: False

    def settle(self):
        """After a refusal the Packages take turns, so a run with no write is not yet the end."""
        for _ in TENANTS if self.refusal else ():
            self._settle(HOOK)
            self.run()
        return self._settle(HOOK)

    def rest(self):
        self.refuse(None)
        self.settle()
        self.open, self.has_lagged = open_calls(self.cluster.objects()), False
        for name in (each for each in TENANTS if not self.states[each]):
            self.recent[name] = set(self.entries[name])
            self.needed |= asked(name, self.entries[name])
            has_hosts = any(each.host for each in self.entries[name])
            assert self.condition(name) == ("InPlace" if has_hosts else None)
            self._check_calls(name)
        if not any(self.states.values()):
            fresh = [*self.around, *map(self.package, TENANTS)]
            made = testing.settle(HOOK, fresh, now=NOW, settings=self.settings).objects
            assert _specs(self.cluster.objects()) == _specs(made), "8: not as a fresh install"

    def condition(self, namespace):
        stored = self.cluster.fresh(self.package(namespace))
        for each in stored.get("status", {}).get("conditions", ()):
            is_current = each["observedGeneration"] == stored["metadata"]["generation"]
            if each["type"] == "EgressReady" and is_current:
                return each["reason"]
        return None

    def _check_write(self, operation):
        target = operations.target(operation)
        is_status = target.kind == "Package" and not self.lags
        if is_status and self.condition(target.namespace) == "InPlace":
            self._check_calls(target.namespace)
        if target.kind not in WRITTEN:
            return
        objects = self.cluster.objects()
        self.open = open_calls(objects)
        free = set(product([FREE], APPS, HOSTS, PORTS))
        wider = self.open.difference(free, *(permitted(*each) for each in self.recent.items()))
        assert not wider, f"1: {target} opened {wider}"
        assert not (lost := self.needed - self.open), f"2: {target} shut {lost}"
        assert free <= self.open, f"5: {target} took a host from pods with no Package"
        kinds = {each["kind"] for each in shared(objects)}
        is_guarded = "NetworkPolicy" in kinds or "ServiceEntry" not in kinds
        assert is_guarded or self.has_lagged, f"1: after {target} the proxy may call inwards"

    def _check_calls(self, namespace):
        own, entries = {call for call in self.open if call[0] == namespace}, self.entries[namespace]
        assert asked(namespace, entries) <= own, "4: it is ready, but a call is shut"
        assert own <= permitted(namespace, entries), "4: it is ready, but more is open"


def _specs(objects):
    return sorted(json.dumps([o["kind"], o["spec"]], sort_keys=True) for o in shared(objects))


_NAMES = st.sampled_from(TENANTS)
_ENTRY = st.builds(Entry, *map(st.sampled_from, (HOSTS, PORTS, APPS)), st.booleans())
_ENTRIES = st.lists(_ENTRY, max_size=3).map(tuple)
_ANYWHERE = tuple(Entry("", port, app) for port in PORTS for app in APPS)
_FAULTS = st.builds(
    Fault,
    st.sampled_from(["", "create", "patch", "delete"]),
    st.sampled_from(["", *WRITTEN]),
    st.sampled_from(["", "", "farm", "8443", "maps"]),
)


class RemoteHosts(RuleBasedStateMachine):
    @initialize(mode=st.sampled_from(list(MODES)), first=_ENTRIES | st.just(_ANYWHERE))
    def begin(self, mode, first):
        self.story = Exits(mode)
        self.story.write(TENANTS[0], first)
        self.story.rest()

    @rule(name=_NAMES, entries=_ENTRIES, runs=st.integers(0, 3))
    def edit(self, name, entries, runs):
        self.story.write(name, entries)
        for _ in range(runs):
            self.story.run()

    @rule(name=_NAMES, entries=_ENTRIES, state=st.sampled_from(["invalid", "paused"]))
    def freeze(self, name, entries, state):
        self.story.write(name, entries, state)

    @rule(fault=st.none() | _FAULTS)
    def refuse(self, fault):
        self.story.refuse(fault)

    @rule(kind=st.sampled_from([*WRITTEN, "Package"]))
    def lag(self, kind):
        self.story.lag(kind)

    @rule(kill_after=st.none() | st.integers(0, 4), lose=st.none() | _FAULTS)
    def run(self, kill_after, lose):
        self.story.run(kill_after=kill_after, lose=lose)

    @rule()
    def rest(self):
        self.story.rest()

    def teardown(self):
        if hasattr(self, "story"):
            self.story.rest()
