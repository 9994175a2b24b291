"""The writes to the shared objects. Each is safe by itself, and relies only on what was seen.

A caller comes into a host's policy, then into the objects behind it, and last into the one that
leads it there. It leaves them all at once.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from meshhooks import Case, Finding, Json, Plan, Ref, Result, children, delete, patch_item, records
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.egress import objects, watch
from meshhooks.packages.egress.model import WAYPOINT, Grant, Way, as_text, grants_in
from meshhooks.packages.egress.objects import Objects, Part
from meshhooks.packages.egress.requested import Requested
from meshhooks.packages.model import (
    ASKED_BY,
    DRY_RUN,
    EGRESS_LABEL,
    ESSENTIAL_KINDS,
    ISTIO_API,
    NETWORK_POLICY,
    PACKAGE_API,
    POLICY_KINDS,
    SERVICE_ENTRY,
    Child,
)
from meshhooks.packages.policies.connections import TCP, Connection, Peer
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.policies.waypoints import GATEWAYS
from meshhooks.packages.reasons import Reason

_NOBODY: frozenset[Grant] = frozenset()
ByOwner = dict[str, frozenset[Grant]]


class _Shared:
    """Objects that have one case. Its note has the Packages whose changes were refused, and why."""

    def __init__(self, way: Way, host: str, stored: Sequence[Child], cluster: Cluster, ref: Ref):
        self.way, self.name, self._cluster = way, host, cluster
        self._ref = ref._replace(uid=f"egress/{way.kind}/{host}")  # by which its note is kept
        self._stored = {(child.kind, child.name): child for child in stored}
        self._owner = children.Owner(ref, {EGRESS_LABEL: way.kind}, {})
        self.refused: dict[str, str] = records.loads(cluster.snapshots.notes.get(self._ref.uid, ""))
        self._accepted: dict[Ref, children.Change] = {}

    def _is_sound(self, part: Part) -> bool:
        """Say whether an object is what it should be for those whom it notes."""
        child = self._stored.get(part[:2])
        if child is None or child.deleting or child.annotation(DRY_RUN):
            return False
        return not children.spec_differs(part.spec(sorted(grants_in(child))), child)

    def _write(
        self, case: Case, part: Part, grants: Collection[Grant], relies_on: Sequence[Child] = ()
    ) -> None:
        child = self._stored.get(part[:2])
        labels = json.dumps(part.labels, sort_keys=True) if part.labels else ""
        notes = {children.KEY: self.name, ASKED_BY: as_text(grants), children.LABELS: labels}
        notes[DRY_RUN] = ""
        version = self._cluster.api_versions.get(part.kind) or self._cluster.snapshots.api_version(
            watch.SNAPSHOTS[part.kind], ISTIO_API
        )
        spec = part.spec(sorted(grants))
        desired = children.Desired(version, part.kind, part.name, spec, notes, part.labels)
        [change] = children.diff(self._owner, [(desired, child)], ())
        if change.operation is None or (child and child.deleting):
            return
        if child and children.spec_differs(spec, child):
            # It may only have been given defaults by the API server. A dry run tells.
            step = case.step(needs_dry_run=True, current_spec=child.spec)
            self._accepted[child.ref._replace(uid="")] = change
        else:
            step = case.step(needs_dry_run=bool(self.refused))
        if child and child.annotation(ASKED_BY):  # which changes with no new generation
            seen = "metadata", "annotations", ASKED_BY
            patch: Json = dict(change.operation)
            patch["jsonPatch"].insert(0, patch_item("test", seen, child.annotation(ASKED_BY)))
        step.write(change.operation)
        for each in relies_on:
            step.require(each.ref, each.preconditions)

    def _finish(self, case: Case, tried: Sequence[str]) -> None:
        if case.check("its objects are as desired", not case.has_steps, "its objects differ"):
            case.verdict = "up to date"
        else:
            case.pending, case.reporter = True, partial(self._report, tried)

    def _report(self, tried: Sequence[str], case: Case, results: Sequence[Result]) -> None:
        refused = {owner: cause for owner, cause in self.refused.items() if owner not in tried}
        for result in results:
            if result.state == "unchanged":
                _, desired, child, _ = self._accepted[result.step.writes[0].target]
                assert desired
                assert child
                case.write(children.accept_as_stored(self._owner, desired, child))
            elif result.state == "refused":  # of several, it is not known whose change it was
                refused |= dict.fromkeys(tried, result.cause if len(tried) == 1 else "")
        case.note = records.dumps(refused) or ""


class Proxy(_Shared):
    """The two policies that must be there before any host."""

    def __init__(self, way: Way, stored: Sequence[Child], around: Surroundings):
        kind = "Gateway" if way.kind == WAYPOINT else "Service"
        version = "gateway.networking.k8s.io/v1" if way.kind == WAYPOINT else "v1"
        super().__init__(way, "", stored, around.cluster, Ref(version, kind, *way[1:3]))
        self.around, self.policies, self.is_ready = around, list(stored), False
        self.findings: list[Finding] = []

    def decide(self, plan: Plan, *, is_used: bool) -> None:
        if not is_used and not self._stored:
            return
        with plan.about(self._ref) as case:
            if not is_used:
                for child in self._stored.values():
                    _delete(case, child)
            elif obstacle := self._obstacle():
                self.findings.append(case.add(Reason.EgressUnavailable(obstacle)))
            else:
                parts = objects.of_proxy(self.way, self.around)
                for part in parts:
                    self._write(case, part, ())
                self.is_ready = all(map(self._is_sound, parts))
                if self._is_missing():
                    message = f"There is no {self._ref}, {self.way}. Have it installed."
                    self.findings.append(case.add(Reason.EgressUnavailable(message)))
            self._finish(case, [""])

    def _obstacle(self) -> str:
        cluster, way = self._cluster, self.way
        missing = [
            kind for kind in (*ESSENTIAL_KINDS, *POLICY_KINDS) if kind not in cluster.visible
        ]
        if way.kind != WAYPOINT:
            missing += (k for k, name in watch.SNAPSHOTS.items() if name not in cluster.snapshots)
        if cluster.snapshots.is_forbidden(watch.NODES):
            missing.append("Node")
        if missing:
            return (
                f"No new remote host is opened, since the cluster has no {missing[0]} kind, or the "
                "hook may not watch it. Have that mended."
            )
        has_a_package = any(home == way.namespace for home, _ in cluster.inventory.packages)
        if has_a_package and cluster.has_policies(way.namespace):
            return (
                f"No new remote host is opened, since a Package's policies would bind {way}. "
                f"Have packages.policies.namespaces leave out {way.namespace}."
            )
        return ""

    def _is_missing(self) -> bool:
        """Files that lack its namespace say nothing of it."""
        _, namespace, name, *_ = self.way
        snapshot = GATEWAYS if self.way.kind == WAYPOINT else "services"
        if snapshot not in self._cluster.snapshots or namespace not in self.around.namespaces:
            return False
        if self.way.kind == WAYPOINT:
            return all(each.name != name for each in self.around.waypoints.running_in(namespace))
        return name not in self._cluster.services.get(namespace, ())


class Host(_Shared):
    def __init__(self, proxy: Proxy, name: str, stored: Sequence[Child], requested: Requested):
        way, cluster = proxy.way, proxy.around.cluster
        wanted = Objects(way, name, cluster.settings)
        ref = Ref(ISTIO_API, SERVICE_ENTRY, way.namespace, wanted.name)
        super().__init__(way, name, stored, cluster, ref)
        self.proxy, self._frozen = proxy, requested.frozen
        asked = requested.grants[way].get(name, _NOBODY)
        every = _NOBODY.union(asked, *map(grants_in, stored))
        self.owners = sorted({each.owner for each in every})
        self._parts = wanted.parts({each.port for each in every})
        self._asked = _by_owner(asked)
        self._has = [_by_owner(grants_in(self._stored.get(part[:2]))) for part in self._parts]
        self._sound = list(map(self._is_sound, self._parts))

    def admits(self, owner: str) -> bool:
        return owner in self._has[0]

    def leads(self, grant: Grant) -> bool:
        """Say whether a caller's calls take this way."""
        return grant in self._has[-1].get(grant.owner, ())

    def is_open(self, owner: str) -> bool:
        """Say whether a Package's namespace has no NetworkPolicy yet."""
        return not self._cluster.inventory.in_namespace(NETWORK_POLICY, owner.partition("/")[0])

    def is_done_for(self, owner: str) -> bool:
        is_stored = all(self._is_stored(owner, at) for at in range(len(self._parts)))
        if owner not in self._asked:
            return is_stored
        return is_stored and self.proxy.is_ready and self._may_reach_proxy(owner)

    def refusals(self, owner: str) -> Iterator[Finding]:
        if cause := self.refused.get(owner) or self.proxy.refused.get(""):
            yield Reason.EgressWriteRefused(f"The objects for {self.name} are not written. {cause}")

    def decide(self, plan: Plan) -> None:
        with plan.about(self._ref) as case:
            due = {o: self._due(o) for o in self.owners if o not in self._frozen}
            moving = [
                o for o, each in due.items() if each != [h.get(o, _NOBODY) for h in self._has]
            ]
            # After a refusal they take turns, so that only the one who caused it stays held up.
            self.refused = {o: cause for o, cause in self.refused.items() if o in moving}
            tried = [owner for owner in moving if owner not in self.refused] or [*self.refused][:1]
            for at, part in enumerate(self._parts):
                by_owner = self._has[at] | {owner: due[owner][at] for owner in tried}
                grants, child = _NOBODY.union(*by_owner.values()), self._stored.get(part[:2])
                if grants or (child and at == 0 and len(self._stored) > 1):  # the policy goes last
                    gaining = {each.owner for each in grants - grants_in(child)}
                    self._write(case, part, grants, self._relied_on(at, gaining))
                elif child:
                    _delete(case, child)
            for key in sorted(self._stored.keys() - {part[:2] for part in self._parts}):
                _delete(case, self._stored[key])
            if self._cluster.snapshots.preview:
                places = (owner.partition("/")[::2] for owner in self.owners)
                case.related = tuple(Ref(PACKAGE_API, "Package", *place) for place in places)
            self._finish(case, tried)

    def _due(self, owner: str) -> list[frozenset[Grant]]:
        """List what each object should now have of one Package's."""
        found = []
        for at in range(len(self._parts)):
            has, wanted = self._has[at].get(owner, _NOBODY), self._wanted(owner, at)
            if wanted <= has or self._may_gain(owner, at):
                found.append(wanted)
            else:  # only the policy revokes, so the others can keep what its successor replaces
                found.append(has if at else has & wanted)
        return found

    def _may_gain(self, owner: str, at: int) -> bool:
        needs_a_rule = at == len(self._parts) - 1 and not self.is_open(owner)
        if not self.proxy.is_ready or (needs_a_rule and not self._may_reach_proxy(owner)):
            return False
        return all(self._is_stored(owner, before) for before in self._before(at))

    def _before(self, at: int) -> range:
        return range(at if at == len(self._parts) - 1 else min(at, 1))

    def _relied_on(self, at: int, gaining: Collection[str]) -> list[Child]:
        if not gaining:
            return []
        earlier = (self._stored.get(self._parts[before][:2]) for before in self._before(at))
        return list(filter(None, earlier)) if at else self.proxy.policies

    def _wanted(self, owner: str, at: int) -> frozenset[Grant]:
        port = self._parts[at].port
        return frozenset(each for each in self._asked.get(owner, ()) if port in (0, each.port))

    def _is_stored(self, owner: str, at: int) -> bool:
        wanted = self._wanted(owner, at)
        return self._has[at].get(owner, _NOBODY) == wanted and (self._sound[at] or not wanted)

    def _may_reach_proxy(self, owner: str) -> bool:
        """Say whether a Package's own NetworkPolicies have their rules for this way."""
        layer, way, inventory = self.proxy.around.layers.network, self.way, self._cluster.inventory
        namespace, _, name = owner.partition("/")
        call = Connection("Egress", (Peer(way.namespace, way.pods),), (way.target_port,), TCP)
        rule = layer.rule(call, namespace)
        own = inventory.own(inventory.packages[namespace, name], (NETWORK_POLICY,))
        having = {layer.pods_in(each.spec) for each in own if rule in layer.rules_in(each.spec)}
        return all(grant.pods in having for grant in self._asked[owner])


def sweep(plan: Plan, strays: Sequence[Child]) -> None:
    """Delete what is beside no way out: the routes, then the hosts' policies, then the proxy's."""
    by_namespace: dict[str, list[Child]] = {}
    for child in strays:
        by_namespace.setdefault(child.namespace, []).append(child)
    for name, here in by_namespace.items():
        with plan.about(Ref("v1", "Namespace", "", name)) as case:
            case.verdict = "it has objects of a way out that is not set"
            first = min(map(_turn, here))
            for child in (each for each in here if _turn(each) == first):
                _delete(case, child)
            case.pending = case.has_steps


def _turn(child: Child) -> int:
    return (child.kind in POLICY_KINDS) * (1 if child.annotation(children.KEY) else 2)


def _delete(case: Case, child: Child) -> None:
    if not child.deleting:
        step = case.step()
        step.destroy(child.ref, delete(child.ref), "NoLongerWanted")
        step.require(child.ref, {("metadata", "generation"): child.generation})


def _by_owner(grants: Collection[Grant]) -> ByOwner:
    found: dict[str, set[Grant]] = {}
    for each in grants:
        found.setdefault(each.owner, set()).add(each)
    return {owner: frozenset(own) for owner, own in found.items()}
