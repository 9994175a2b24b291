"""What people and faults do to Packages on a simulated cluster, with the promises checked.

docs/reference/design.md states the promises. A `Story` is driven by Hypothesis, or by a plain test.
"""

import json
from typing import NamedTuple

from meshhooks import testing
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import NOW, manifest
from tests.promises import asks
from tests.promises.asks import (
    AROUND,
    BACKENDS,
    DRY_RUN,
    SHARED,
    Detour,
    Flow,
    Spec,
    flows,
    open_flows,
    pods,
)
from tests.unit.harness import edit
from tests.unit.policies import GATEWAY, KINDS, ON, PROMETHEUS, waypoint

PLACES = {"a": "shop", "b": "shop", "c": "farm"}  # the Packages, and their namespaces
NAMESPACES = ("shop", "farm")
VERBS = {
    "CreateIfNotExists": "create",
    "JSONPatch": "patch",
    "MergePatch": "patch",
    "DeleteInBackground": "delete",
}
LONGEST_BACK_OFF = 31


class Fault(NamedTuple):
    """The writes that fail. Each part that is empty matches all."""

    verb: str = ""
    kind: str = ""
    text: str = ""  # somewhere in the operation

    def hits(self, operation):
        kind = operations.target(operation).kind
        return (
            self.verb in ("", VERBS[operation["operation"]])
            and (kind == self.kind if self.kind else kind != "Package")
            and self.text in json.dumps(operation)
        )


class Tenant:
    """One Package, and what its objects may hold."""

    def __init__(self, name):
        self.name, self.namespace = name, PLACES[name]
        self.spec, self.marks = None, set()
        self.recent = []  # the specs that it has had since its objects were last at rest
        self.at_rest = None  # the spec for which they were, while it is the only one since
        self.abandoned = False  # it was deleted, and its objects stay

    @property
    def manifest(self):
        marks = {f"meshhooks.dev/{mark}": "true" for mark in self.marks}
        spec = (self.spec or Spec()).as_json(self.name)
        place = self.namespace, self.name
        return manifest("uds.dev/v1alpha1", "Package", *place, annotations=marks, spec=spec)

    @property
    def is_frozen(self):
        """Whether it keeps the policies that it has, whatever it asks for."""
        if self.spec is None:
            return self.abandoned
        return bool(self.marks) or self.spec.typo in ("allow", "expose")

    def may_have(self):
        return frozenset().union(*(spec.asked(self.namespace) for spec in self.recent))

    def must_have(self):
        spec = self.at_rest if self.is_frozen else self.spec
        return spec.asked(self.namespace) if spec else frozenset()


class Troubled:
    """What can go wrong in any story. It has a `cluster` and `settings`."""

    lags, refusal = frozenset(), None

    def refuse(self, fault):
        self.refusal = fault
        self.cluster.refuses = lambda operation: "no" if fault and fault.hits(operation) else ""

    def lag(self, kind):
        self.cluster.lag(kind)
        self.lags |= {kind}

    def catch_up(self):
        self.cluster.catch_up()
        self.lags = frozenset()

    def restart(self):
        self.cluster.restart()
        self.lags = frozenset()

    def _run(self, hook, kill_after, seconds=LONGEST_BACK_OFF):
        run = self.cluster.run(hook, self.settings, kill_after)
        self.cluster.advance(seconds)
        self.lags = self.lags if kill_after is None else frozenset()
        return run

    def _settle(self, hook):
        self.catch_up()
        self.cluster.advance(LONGEST_BACK_OFF)
        return self.cluster.settle(hook, self.settings, LONGEST_BACK_OFF)[-1]


class Story(Troubled):
    def __init__(self, *, on=True):
        objects = [each for namespace in NAMESPACES for each in asks.surroundings(namespace)]
        self.cluster = testing.Cluster([*objects, SHARED], now=NOW)
        self.detours = dict.fromkeys(NAMESPACES, Detour())
        self.cluster.after_write = self._check_write
        self.tenants = {name: Tenant(name) for name in PLACES}
        self.on = on
        self.edited = set()  # the namespaces whose policies were changed by hand since the rest
        self.ignored = set()  # those with a policy that was marked as a dry run since then
        self.tokens = set()  # those with a hand-written policy that demands a token
        self.closed = set()  # those that were as asked at the last rest
        self.needed = {namespace: flows(namespace) for namespace in NAMESPACES}
        self._look()

    # What people do.

    def write(self, name, spec):
        tenant = self.tenants[name]
        if spec.typo not in ("allow", "expose"):
            tenant.recent.append(spec)
            tenant.at_rest = tenant.at_rest if tenant.marks or spec == tenant.at_rest else None
        tenant.spec, tenant.abandoned = spec, False
        self._apply(tenant)

    def mark(self, name, mark):
        """Pause or release a Package, or take that back."""
        tenant = self.tenants[name]
        if tenant.spec:
            tenant.marks ^= {mark}
            tenant.at_rest = tenant.at_rest if tenant.spec == tenant.at_rest else None
            self._apply(tenant)

    def delete(self, name, *, orphan=False):
        tenant = self.tenants[name]
        if tenant.spec:
            self.cluster.delete(tenant.manifest, orphan=orphan)
            tenant.abandoned = orphan or not all(map(_is_adopted, self.policies(tenant.namespace)))
            tenant.spec, tenant.marks, tenant.at_rest = None, set(), None
            self._look()

    def restore(self, name):
        """As from a backup: a new UID, no status, and objects with no owner."""
        tenant = self.tenants[name]
        if tenant.spec:
            self.cluster.delete(tenant.manifest, orphan=True)
            self._apply(tenant)

    def restore_twice(self, name, runs):
        """The second comes after a run has read the Package, and before its writes."""
        self.restore(name)
        for _ in range(runs):
            self.run()
        late = self.run(kill_after=0).operations
        self.restore(name)
        for operation in late:
            self.cluster.write(operation)

    def switch(self):
        self.on = not self.on
        self.restart()
        self._look()

    def edit_deny(self, name):
        """Open a Package's default deny to everyone, by hand."""
        namespace = PLACES[name]
        for each in self.policies(namespace):
            if each["metadata"]["name"] == f"deny-{name}-default":
                self.cluster.apply(edit(each, {"spec": {"egress": [{}]}}))
                self.edited.add(namespace)
        self._look()

    def mark_as_dry_run(self, namespace, text):
        """Annotate each AuthorizationPolicy with this in its name, so that Istio ignores it."""
        for each in self.policies(namespace):
            name = each["metadata"]["name"]
            if each["kind"] == KINDS[1] and text in name and name != "jwt":
                self.cluster.apply(edit(each, {"metadata": {"annotations": {DRY_RUN: "true"}}}))
                self.ignored.add(namespace)
                if name.endswith("-default-deny"):
                    self.closed.discard(namespace)
        self._look()

    def demand_token(self, namespace):
        rule = {"from": [{"source": {"requestPrincipals": ["*"]}}]}
        spec = {"selector": {"matchLabels": {"app": "db"}}, "rules": [rule]}
        self.cluster.apply(manifest("security.istio.io/v1", KINDS[1], namespace, "jwt", spec=spec))
        self.tokens.add(namespace)
        self.catch_up()  # no hook can respect a policy that its watch has yet to show
        self._look()

    def reroute(self, namespace, detour, *, is_undo=False):
        """Add or remove a waypoint, and the label that sends calls through it."""
        was_ready = self.is_ready(namespace)
        before, self.detours[namespace] = self.open[namespace], detour
        if not detour.has_own:
            self.cluster.delete(waypoint(namespace, "own"))
        for each in asks.surroundings(namespace, detour):
            self.cluster.apply(each)
        self.catch_up()
        self._look()
        wider = self.open[namespace] - before - self._permitted(namespace)
        assert not ((was_ready or is_undo) and wider), f"1: the label opened {_some(wider)}"

    # What goes wrong.

    def collect_garbage(self):
        self.cluster.collect_garbage()
        self._look()

    # What the hook does.

    @property
    def settings(self):
        return {"packages": ON} if self.on else {}

    def run(self, *, kill_after=None, lose=None):
        self.cluster.loses = lambda operation: bool(lose) and lose.hits(operation)
        run = self._run(HOOK, kill_after)
        self.cluster.loses = lambda _: False
        return run

    def settle(self):
        """Run until nothing is written, while the refusals last."""
        last = self._settle(HOOK)
        for tenant in self.tenants.values():
            if not (self.refusal and self.refusal.kind == "Package"):
                self._check_status(tenant)
        if self.on and self.refusal and self.refusal.verb == "create":
            for namespace in self.closed:
                if not any(t.is_frozen or (t.recent and not t.spec) for t in self._in(namespace)):
                    extra = self.open[namespace] - self._permitted(namespace)
                    assert not extra, f"8: a refused create holds up a repair: {_some(extra)}"
        return last

    def rest(self):
        """End the faults, and let it come to rest."""
        self.refuse(None)
        self.collect_garbage()
        last = self.settle()
        self.closed = set()
        for namespace in NAMESPACES:
            for each in self.policies(namespace):
                assert len(_owners(each)) < 2, f"8: {each['metadata']['name']} is half adopted"
            tenants = self._in(namespace)
            if namespace in self.tokens or any(tenant.is_frozen for tenant in tenants):
                continue
            self._check_rest(namespace)
            self.edited.discard(namespace)
            self.ignored.discard(namespace)
            self.needed[namespace] = flows(namespace)
            for tenant in tenants:
                if not (tenant.spec and tenant.spec.typo):
                    tenant.recent = [tenant.spec] if tenant.spec else []
                tenant.at_rest = tenant.spec if self.on else None
            if self._is_guarded(namespace):
                self.closed.add(namespace)
        self._look()
        return last

    def is_ready(self, namespace):
        said = {self.condition(each.name)[0] for each in self._in(namespace) if each.recent}
        is_untouched = namespace not in self.edited | self.ignored
        return self.on and not self.lags and is_untouched and said == {"True"}

    def policies(self, namespace):
        return [o for o in self.cluster.objects(*KINDS) if o["metadata"]["namespace"] == namespace]

    def condition(self, name, kind="PoliciesReady"):
        """Its status and reason, if it is about the current generation."""
        stored = self.cluster.fresh(self.tenants[name].manifest) or {}
        for each in stored.get("status", {}).get("conditions", ()):
            is_current = each["observedGeneration"] == stored["metadata"]["generation"]
            if each["type"] == kind and is_current:
                return each["status"], each["reason"]
        return None, None

    # The promises.

    def _check_write(self, operation):
        target = operations.target(operation)
        namespace = target.namespace
        if target.kind == "Package" and not self.lags:
            self._check_status(self.tenants[target.name])
        if target.kind not in (*KINDS, "VirtualService"):
            return
        before, was_cut_off = self.open[namespace], self.cut_off[namespace]
        self._see(namespace)
        opened, shut = self.open[namespace] - before, before - self.open[namespace]

        names = [each["metadata"]["name"] for each in self.policies(namespace)]
        if self._is_guarded(namespace) and any(name.startswith("deny-") for name in names):
            wider = opened - self._permitted(namespace)
            assert not wider, f"1: {target} opened {_some(wider)}"
        if namespace in self.tokens and target.kind == KINDS[1]:
            undone = {flow for flow in opened if flow.callee.app == "db"}
            assert not undone, f"1: {target} undid the token for {_some(undone)}"

        spared = self._spared(namespace)
        lost = (shut & self.needed[namespace]) - spared
        if namespace in self.edited and target.name.startswith("deny-"):
            lost = set()  # an edited policy is put back at once, and keeps no rule that is moving
        assert not lost, f"2: {target} shut {_some(lost)}"
        cut_off = self.cut_off[namespace] - was_cut_off - spared
        assert not cut_off, f"2: after {target} a live route has a shut pod: {_some(cut_off)}"

    def _check_status(self, tenant):
        if "paused" in tenant.marks or self.condition(tenant.name)[0] != "True" or not self.on:
            return
        namespace = tenant.namespace
        tenants = self._in(namespace)
        asked = frozenset().union(*(each.must_have() for each in tenants if not each.is_frozen))
        # What was released counts as hand-written, and those policies only add.
        released = [each for each in tenants if "release" in each.marks or each.abandoned]
        may = asked.union(*(each.may_have() for each in released))
        extra, missing = self.open[namespace] - may, asked - self.open[namespace]
        if any(map(_has_no_owner, self.policies(namespace))) and namespace in self.edited:
            extra = set()
        assert not extra, f"4: {tenant.name} is ready, but {_some(extra)} is open"
        assert not missing, f"4: {tenant.name} is ready, but {_some(missing)} is shut"

    def _check_rest(self, namespace):
        if not self.on and any(map(_is_not_ours, self.policies(namespace))):
            return  # with policies off, no Package takes back those that it released
        tenants = [tenant for tenant in self._in(namespace) if tenant.spec]
        around = asks.surroundings(namespace, self.detours[namespace])
        fresh = [*around, SHARED, *(tenant.manifest for tenant in tenants)]
        made = testing.settle(HOOK, fresh, now=NOW, settings=self.settings).objects
        if not any(tenant.spec.typo for tenant in tenants):
            ours = _specs(self.policies(namespace))
            assert ours == _specs(made), f"8: {namespace} differs from a fresh install"
        elif self.on:  # a typo in `monitor`, which may hold up nothing else
            asked = frozenset().union(*(tenant.must_have() for tenant in tenants))
            wrong = (self.open[namespace] ^ asked) - self._spared(namespace)
            wrong = {flow for flow in wrong if flow.caller != PROMETHEUS}
            assert not wrong, f"8: {_some(wrong)} is not as asked"

    def _permitted(self, namespace):
        return frozenset().union(*(tenant.may_have() for tenant in self._in(namespace)))

    def _spared(self, namespace):
        """The flows for which docs/concepts/policies.md says that there can be a gap."""
        tenants = self._in(namespace)
        rules = [rule for tenant in tenants for spec in tenant.recent for rule in spec.allow]
        spared = set()
        if not self.on and any(map(_is_not_ours, self.policies(namespace))):
            return flows(namespace)  # others' policies stay, and deny what ours allowed
        if namespace in self.tokens:
            spared |= {flow for flow in flows(namespace) if flow.callee.app == "db"}
        if namespace in self.ignored:  # a frozen Package's policies are not put back
            spared = spared.union(*(each.may_have() for each in tenants if each.is_frozen))
        if passing := set(filter(self.detours[namespace].passes, flows(namespace))):
            specs = (each.at_rest if each.is_frozen else each.spec for each in tenants)
            spared |= passing.difference(*(s.at_a_waypoint().asked(namespace) for s in specs if s))
        # Two unrelated selectors match this pod, as its namespace is closed or opened.
        is_unrelated = any(rule.get("selector") == {"tier": "front"} for rule in rules)
        if is_unrelated and namespace not in self.closed:
            spared |= {flow for flow in flows(namespace) if "front" in _tiers(flow)}
        # The mesh cannot see labels, so a rule by labels alone leaves out whom others let in.
        by_labels = [rule for rule in rules if rule.get("remoteNamespace") == "*"]
        named = {rule.get("remoteNamespace") for rule in rules}
        if len({str(rule["remoteSelector"]) for rule in by_labels}) > 1:
            named |= {flow.caller.namespace for flow in flows(namespace)}
        for rule in by_labels:
            spared |= {
                flow
                for flow in Spec((rule,)).asked(namespace)
                if flow.caller.namespace in named and flow.callee.namespace == namespace
            }
        return spared

    def _apply(self, tenant):
        self.cluster.apply(tenant.manifest)
        self._look()

    def _look(self):
        """Take in a change that the hook did not make."""
        self.open, self.cut_off = {}, {}
        for namespace in NAMESPACES:
            self._see(namespace)
            if self._is_guarded(namespace):
                asked = frozenset().union(*(each.must_have() for each in self._in(namespace)))
                self.needed[namespace] &= asked
            if not self.on or any(each.recent and not each.spec for each in self._in(namespace)):
                self.closed.discard(namespace)

    def _see(self, namespace):
        self.open[namespace] = open_flows(self.cluster.objects(*KINDS, *AROUND), namespace)
        routed = set()
        for route in self.cluster.objects("VirtualService"):
            tenant = self.tenants[route["spec"]["hosts"][0].partition(".")[0]]
            is_asked = tenant.namespace == namespace and tenant.spec and tenant.spec.backend
            if is_asked and not self._is_garbage(route, tenant):
                host = route["spec"]["http"][0]["route"][0]["destination"]["host"]
                service = host.partition(".")[0]
                behind = [pod for pod in pods(namespace) if pod.app == service]
                routed |= {Flow(GATEWAY, pod, BACKENDS[service]) for pod in behind}
        self.cut_off[namespace] = routed - self.open[namespace]

    def _is_garbage(self, route, tenant):
        """Whether it is the route of a deleted Package, whose name this one has taken."""
        uid = self.cluster.fresh(tenant.manifest)["metadata"]["uid"]
        return any(each["uid"] != uid for each in route["metadata"].get("ownerReferences", ()))

    def _in(self, namespace):
        return [tenant for tenant in self.tenants.values() if tenant.namespace == namespace]

    def _is_guarded(self, namespace):
        return self.on and any(tenant.spec for tenant in self._in(namespace))


def _owners(item):
    return {each["uid"] for each in item["metadata"].get("ownerReferences") or ()}


def _has_no_owner(item):
    return _owners(item) <= {item["metadata"]["uid"]}


def _is_adopted(item):
    """Until then it outlasts its Package."""
    return bool(_owners(item)) and item["metadata"]["uid"] not in _owners(item)


def _is_not_ours(item):
    return _has_no_owner(item) and item["metadata"]["name"] != "jwt"


def _tiers(flow):
    return flow.caller.tier, flow.callee.tier


def _specs(objects):
    return sorted(
        json.dumps(each["spec"], sort_keys=True) for each in objects if each["kind"] in KINDS
    )


def _some(found):
    return ", ".join(sorted(map(str, found))[:3])
