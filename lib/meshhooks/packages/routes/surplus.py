"""The routes and ServiceEntries that a Package has and should not, and when each goes."""

from collections.abc import Sequence

from meshhooks import children
from meshhooks.packages.model import SERVICE_ENTRY, Child
from meshhooks.packages.outcome import Removal
from meshhooks.packages.ownership import may_delete
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import moves
from meshhooks.packages.routes.live import is_as_asked
from meshhooks.packages.routes.model import DesiredObject, Routes


def removals(
    routes: Routes, every: Sequence[DesiredObject], due: Sequence[DesiredObject]
) -> list[Removal]:
    """Pick those that go now, where `due` are written. One waits only for what replaces it."""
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
            is_replaced = all(each.observed and is_as_asked(each) for each in successors)
            if (
                is_replaced
                and may_delete(routes.package, child)
                and renamed.isdisjoint(child.hosts)
            ):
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
    """List the dropped hosts whose very rules are on their way to a new host of their gateway."""
    unfinished = {each.route.key for each in due if not each.observed}
    coming = [e for e in due if e.kind != SERVICE_ENTRY and e.route.key in unfinished]
    return {
        child.hosts[0]
        for child in routes.unmatched
        if any(_has_the_rules_of(child, wanted) for wanted in coming)
        if not moves.reservation(routes.cluster, child.namespace, child.hosts[0])
    }


def _has_the_rules_of(child: Child, wanted: DesiredObject) -> bool:
    field = "http" if "http" in wanted.spec else "rules"
    claim = child.only_claim if child.spec.get(field) == wanted.spec[field] else None
    return claim is not None and claim[0] == wanted.claim[0]
