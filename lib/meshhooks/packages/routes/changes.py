"""What is written and deleted for a Package's routes in this run."""

import json
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial

from meshhooks import Finding, Json, Ref, children, clock, dig
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import (
    GUEST,
    POLICY_KINDS,
    RELEASED_BY,
    ROUTE_KINDS,
    SERVICE_ENTRY,
    VIRTUAL_SERVICE,
    Child,
    Claim,
    Package,
)
from meshhooks.packages.outcome import NOT_CHECKED, RECONCILING, Outcome, Removal, Write, readiness
from meshhooks.packages.ownership import may_delete
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import holding, live
from meshhooks.packages.routes.matching import is_egress, uds_names
from meshhooks.packages.routes.model import DesiredObject, OpenDestinations, Routes
from meshhooks.packages.routes.virtual_service import newer_fields
from meshhooks.packages.spec import Subject

_CONDITION, _KINDS = "RoutesReady", (*ROUTE_KINDS, SERVICE_ENTRY)

# What Envoy gives for a value that it lacks. To drop a header would let a client's own through.
_BLANK = "-"
_TRIED_AT = "meshhooks.dev/tried-at"
# A namespace's waypoint would take the calls to its ServiceEntries too, and our policies shut it.
_NO_WAYPOINT = {"istio.io/use-waypoint": "none"}
_NO_WAYPOINT_AS_TEXT = json.dumps(_NO_WAYPOINT)


def outcome(routes: Routes, admitted: OpenDestinations) -> Outcome:
    """Say what to write. A route waits until the policies let its gateway reach the backends."""
    if routes.cluster.snapshots.preview:
        is_own = all(each.reason != Reason.HostConflict.name for each in routes.findings)
        routes.subject.case.check(
            "every host is its own", is_own, evidence=partial(_grants, routes)
        )
    relies_on, waiting = _gate(routes, admitted)
    every = routes.objects + routes.service_entries
    due = [each for each in every if each.is_granted and each.route.key not in waiting]
    # A route that may never be stored must not have the mesh's calls sent to it.
    unproved = {each.route.host for each in due if not each.observed and newer_fields(each)}
    due = [e for e in due if e.kind != SERVICE_ENTRY or e.observed or e.route.host not in unproved]
    writes = [_write(routes, wanted, relies_on.get(wanted.claim, ())) for wanted in due]
    removals = _removals(routes, every, due)
    if len(due) < len(every) or routes.unmatched:
        touched = {child.ref for _, child, *_ in writes if child}
        touched |= {removal.observed.ref for removal in removals}
        staying = [c for c in own(routes.package, routes.cluster) if c.ref not in touched]
        writes += filter(None, map(_header_fix, staying))
    shortfalls = [each for each in routes.findings if each.severity == "error"]
    shortfalls += [each for each in routes.findings if each.reason == Reason.BackendNotOpen.name]
    at_rest = readiness(shortfalls, "Every route is in place.")
    at_rest = RECONCILING if waiting and not shortfalls else at_rest
    return Outcome(
        _CONDITION, _KINDS, at_rest, routes.findings, writes, (), removals, bool(waiting)
    )


def unchecked(
    subject: Subject, cluster: Cluster, withdrawn: Mapping[Ref, Finding]
) -> tuple[Outcome, list[Child]]:
    """Say what must change where the spec is not acted on, and list the objects that stay.

    The Package keeps its routes, but a typo or a pause must not keep what the settings forbid.
    """
    package = subject.package
    findings: list[Finding] = []
    writes, removals, kept = [], [], []
    for child in own(package, cluster) if subject.state in ("invalid", "paused") else ():
        host = child.hosts[0] if child.hosts else ""
        refusal = holding.reservation(cluster, package.namespace, host)
        refusal = refusal or withdrawn.get(child.ref)
        if refusal and may_delete(package, child):
            findings.append(refusal)
            removals.append(Removal(child))
        elif write := _header_fix(child):
            writes.append(write)
        else:
            kept.append(child)
    errors = [each for each in subject.case.findings if each.severity == "error"]
    said = readiness(errors, "") if errors else NOT_CHECKED
    return Outcome(_CONDITION, _KINDS, said, findings, writes, removals=removals), kept


def own(package: Package, cluster: Cluster) -> list[Child]:
    """List a Package's routes and their ServiceEntries."""
    found = cluster.inventory.own(package, _KINDS)
    return [child for child in found if not is_egress(child, cluster.gateways)]


def _grants(routes: Routes) -> str:
    """Say whose each of its hosts is."""
    words = {"owner": "is its own", "guest": "is shared with it", "lost": "is not granted"}
    hosts = {wanted.route.host: wanted.grant for wanted in routes.objects}
    return ", ".join(f"{host} {words.get(grant, 'is withheld')}" for host, grant in hosts.items())


def _gate(routes: Routes, admitted: OpenDestinations) -> tuple[dict[Claim, list[Child]], set[str]]:
    """Return the policies on which each write relies, and the keys of the routes that wait."""
    relies_on, waiting = routes.relies_on, routes.waiting
    if admitted is None:
        return relies_on, waiting
    due = [each for each in routes.objects if each.is_granted and not each.is_stored]
    in_use = live.destinations(routes) if due else set()
    for wanted in due:
        for destination in map(wanted.route.destination, wanted.route.backends):
            if destination in admitted:
                relies_on.setdefault(wanted.claim, []).extend(admitted[destination])
            elif destination not in in_use:
                waiting.add(wanted.route.key)
                message = (
                    f"The route of {wanted} waits until the policies let that gateway reach "
                    f"the Service {destination.service}. PoliciesReady says how far they are."
                )
                routes.findings.append(Reason.BackendNotOpen(message))
    return relies_on, waiting


def _write(routes: Routes, wanted: DesiredObject, relies_on: Sequence[Child]) -> Write:
    kind, route, claim, spec, grant, observed = wanted
    cluster, package = routes.cluster, routes.package
    if observed:
        name = observed.name
    else:
        name = cluster.inventory.free_name(package, kind, uds_names(package, wanted)[0], claim)
    annotations = {
        children.KEY: route.key,
        GUEST: "true" if grant == "guest" else "",
        RELEASED_BY: "",
    }
    must_store = newer_fields(wanted)
    if must_store and observed and not wanted.is_stored:
        # Just after a CRD gains a field, an open watch still prunes it, and never corrects that.
        # So each try must change something, to be seen anew.
        annotations[_TRIED_AT] = clock.stamp(routes.subject.case.now)
    labels = None
    if kind == SERVICE_ENTRY:
        if cluster.has_policies(package.namespace) or cluster.inventory.own(package, POLICY_KINDS):
            labels = _NO_WAYPOINT
        annotations[children.LABELS] = _NO_WAYPOINT_AS_TEXT if labels else ""
    desired = children.Desired(cluster.api_versions[kind], kind, name, spec, annotations, labels)
    moves_a_host = observed is not None and observed.spec != spec and observed.only_claim != claim
    return Write(desired, observed, relies_on, moves_a_host, must_store)


def _removals(
    routes: Routes, every: Sequence[DesiredObject], due: Sequence[DesiredObject]
) -> list[Removal]:
    """Pick the objects that go now, where `due` are written. One waits only for its successor."""
    if not routes.unmatched and len(due) == len(every):
        return []
    by_host: dict[str, list[DesiredObject]] = {}
    for wanted in every:
        if wanted.grant != "lost":
            by_host.setdefault(wanted.route.host, []).append(wanted)
    written = {(each.kind, each.claim) for each in due}
    unwritten = [each for each in every if (each.kind, each.claim) not in written]
    let_go = [each.observed for each in unwritten if each.observed and _has_let_go(each)]
    renamed = _being_renamed(routes, due)

    found = []
    for child in (*routes.unmatched, *let_go):
        namesakes = [each for host in child.hosts for each in by_host.get(host, ())]
        successors = [each for each in namesakes if child.has(each.claim)]
        if successors and child.kind != SERVICE_ENTRY:  # the mesh's calls must lead there too
            successors += [each for each in namesakes if each.kind == SERVICE_ENTRY]
        if child.marked:
            is_replaced = all(each.is_granted and each.is_stored for each in successors)
            is_free = may_delete(routes.package, child) and renamed.isdisjoint(child.hosts)
            if is_replaced and is_free:
                found.append(Removal(child, [e.observed for e in successors if e.observed]))
        elif any(each.is_granted and child.only_claim == each.claim for each in successors):
            found.append(Removal(child))  # we have merged its rules; this only gives it our mark
        elif all(each.grant != "withheld" for each in every):
            message = (
                f"{child.ref} is not wanted, but we neither wrote nor adopted it. "
                "Delete it by hand."
            )
            routes.findings.append(Reason.NotAdopted(message))
    return found


def _has_let_go(wanted: DesiredObject) -> bool:
    """Say whether an object that is not written now has a host that the Package no longer gets."""
    if wanted.grant == "lost" or wanted.observed is None:
        return True
    was_renamed = wanted.observed.annotation(children.KEY) not in ("", wanted.route.key)
    return was_renamed and wanted.route.host not in wanted.observed.hosts


def _being_renamed(routes: Routes, due: Sequence[DesiredObject]) -> set[str]:
    """List the dropped hosts whose HTTP rules are on their way to a new host of their gateway."""
    unfinished = {each.route.key for each in due if not each.observed}
    coming = [e for e in due if e.kind != SERVICE_ENTRY and e.route.key in unfinished]
    return {
        child.hosts[0]
        for child in routes.unmatched
        if any(_has_the_rules_of(child, wanted) for wanted in coming)
        if not holding.reservation(routes.cluster, child.namespace, child.hosts[0])
    }


def _has_the_rules_of(child: Child, wanted: DesiredObject) -> bool:
    field = wanted.rules_field
    claim = child.only_claim if child.spec.get(field) == wanted.spec[field] else None
    return claim is not None and claim[0] == wanted.claim[0]


def _header_fix(child: Child) -> Write | None:
    """Take from a route of ours the header values that no Package may have any more."""
    if not child.marked or child.deleting or not any(_refused_headers(child.kind, child.spec)):
        return None
    spec = deepcopy(child.spec)
    for mapping, key in list(_refused_headers(child.kind, spec)):
        mapping[key] = _BLANK
    return Write(children.Desired(child.apiVersion, child.kind, child.name, spec, {}), child)


def _refused_headers(kind: str, spec: Json) -> Iterator[tuple[Json, str]]:
    for name, mapping, key in _headers(kind, spec):
        value = mapping.get(key)
        if isinstance(value, str) and "%" in value and name.lower() not in ("host", ":authority"):
            from meshhooks.packages.validation import header_values

            if header_values.problem(value):
                yield mapping, key


def _headers(kind: str, spec: Json) -> Iterator[tuple[str, Json, str]]:
    """List each header that a route sets or adds: its name, and where its value is."""
    edits = [(side, verb) for side in ("request", "response") for verb in ("set", "add")]
    if kind == VIRTUAL_SERVICE:
        for rule in live.mappings(spec, "http"):
            for edit in edits:
                if isinstance(values := dig(rule, "headers", *edit), dict):
                    yield from ((name, values, name) for name in values)
        return
    for rule in live.mappings(spec, "rules"):
        for each in live.mappings(rule, "filters"):
            for side, verb in edits:
                for header in live.mappings(each, f"{side}HeaderModifier", verb):
                    yield "", header, "value"
