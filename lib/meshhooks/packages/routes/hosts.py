"""One host, one owner: who gets each gateway and host when several want it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from meshhooks import Ref
from meshhooks.packages import parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import (
    GUEST,
    SHARE_WITH,
    TAKE_OVER,
    VIRTUAL_SERVICE,
    Child,
    Claim,
    Package,
)
from meshhooks.packages.routes import hostnames
from meshhooks.packages.routes.model import DesiredObject, Grant
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.routes.visibility import is_visible
from meshhooks.provisional import KEY, Finding


class Candidate(NamedTuple):
    package: Package
    wanted: DesiredObject
    had: Collection[str]  # the hosts that it was last known to have


class Verdict(NamedTuple):
    grant: Grant
    findings: tuple[Finding, ...] = ()


# A candidate's standing. The lowest wins, and among equals the oldest Package.
_SERVING, _SERVED_BEFORE, _GUEST, _NEW, _SHUT_OUT = range(5)


def assign(
    candidates: Sequence[Candidate], objects: Sequence[Child], cluster: Cluster
) -> dict[int, Verdict]:
    """Judge the candidates, which come oldest first, against the objects of the kinds that compete.

    The verdicts are by position. One who has none simply gets what it asked for.
    """
    rivals: dict[Claim, list[int]] = {}
    for position, (_, wanted, _) in enumerate(candidates):
        if wanted.is_granted:
            rivals.setdefault(wanted.claim, []).append(position)
    present: dict[Claim, list[Child]] = {}
    for child in objects:
        for claim in child.claims:
            present.setdefault(claim, []).append(child)

    verdicts: dict[int, Verdict] = {}
    for claim, positions in rivals.items():
        there = present.get(claim, [])
        if len(positions) == 1 and there in ([], [candidates[positions[0]].wanted.observed]):
            continue
        contest = {position: candidates[position] for position in positions}
        verdicts |= _judge(claim, contest, [c for c in there if _holds(c, claim, cluster)], cluster)
    for position, finding in _under_wildcards(candidates, rivals, present, cluster):
        grant, findings = verdicts.get(position) or Verdict(candidates[position].wanted.grant)
        if grant != "lost":
            verdicts[position] = Verdict(grant, (*findings, finding))
    return verdicts


def _holds(child: Child, claim: Claim, cluster: Cluster) -> bool:
    """An object takes a host only where it has effect."""
    gateway, _ = claim
    if not gateway:  # a ServiceEntry
        return child.exported
    if child.kind != VIRTUAL_SERVICE:  # Gateway API, whose Gateways give their own verdict
        return not (child.marked and parents.is_refused(child))
    visible = is_visible(child.namespace, child.exportTo, gateway.partition("/")[0])
    return visible and not shut_out(cluster, child.namespace, claim)


def _judge(
    claim: Claim, contest: Mapping[int, Candidate], there: list[Child], cluster: Cluster
) -> dict[int, Verdict]:
    theirs = [each.wanted.observed for each in contest.values()]
    packages = [each.package for each in contest.values()]
    bystanders = [
        c for c in there if c not in theirs and cluster.inventory.owner_of(c) not in packages
    ]
    standings = {position: _standing(each, claim, cluster) for position, each in contest.items()}

    verdicts: dict[int, Verdict] = {}
    winner: Package | None = None
    granted: dict[Ref, Grant] = {}
    for position in sorted(contest, key=standings.__getitem__):
        package, wanted, _ = contest[position]
        if package.ref in granted:  # its route under the other API
            verdicts[position] = Verdict(granted[package.ref])
            continue
        serving = standings[position] == _SERVING
        incumbents, findings = _meet(contest[position], bystanders, cluster, serving=serving)
        if winner:
            incumbents.append((winner.ref, _shares(winner, package.ref)))
        verdict = _verdict(package, wanted, claim, incumbents)
        verdicts[position] = Verdict(verdict.grant, (*findings, *verdict.findings))
        granted[package.ref] = verdict.grant
        if not incumbents:
            winner = package
    return verdicts


def _standing(candidate: Candidate, claim: Claim, cluster: Cluster) -> int:
    package, wanted, had = candidate
    observed = wanted.observed
    if wanted.route.gateway.is_kubernetes and claim[0]:
        if observed and parents.is_refused(observed):
            return _SHUT_OUT
    elif shut_out(cluster, package.namespace, claim):
        return _SHUT_OUT
    if wanted.grant == "guest" or (observed and observed.annotation(GUEST)):
        return _GUEST
    if observed and observed.claims == [claim]:
        return _SERVING
    # A deleted object, or a changed domain, does not hand the host to whoever waits for it.
    if claim[1] in had or (observed and observed.annotation(KEY) == wanted.route.key):
        return _SERVED_BEFORE
    return _NEW


def _meet(
    candidate: Candidate, bystanders: list[Child], cluster: Cluster, *, serving: bool
) -> tuple[list[tuple[Ref, bool]], list[Finding]]:
    """Return who of the bystanders comes first and whether each shares, and what to warn of."""
    package, wanted, _ = candidate
    incumbents, findings = [], []
    for child in bystanders:
        owner = cluster.inventory.owner_of(child)
        shares = _shares(owner or child, package.ref)
        of_another = owner is not None or child.packageName not in ("", package.name)
        if child.namespace == package.namespace and not of_another:
            # Hand-written beside it, or left by an earlier Package of this name for the collector.
            if not child.packageName and child.gateways:
                message = (
                    f"{child.ref} also routes {wanted}, in no fixed order. "
                    f"Annotate it {TAKE_OVER}={package.name} to replace it, or delete it."
                )
                findings.append(Finding("warning", "HostAlsoRouted", message))
        elif not serving:
            incumbents.append((owner.ref if owner else child.ref, shares))
        elif not (shares or child.annotation(GUEST) or _shares(package, child.ref)):
            message = f"{child.ref} also has {wanted}. Ask its owner to remove it."
            findings.append(Finding("warning", "HostContested", message))
    return incumbents, findings


def _verdict(
    package: Package, wanted: DesiredObject, claim: Claim, incumbents: list[tuple[Ref, bool]]
) -> Verdict:
    if not incumbents:
        return Verdict(wanted.grant)
    gateway, _ = claim
    refusers = [ref for ref, shares in incumbents if not shares]
    # One ServiceEntry is enough for all who share a host.
    if not gateway and (wanted.grant == "guest" or not refusers):
        return Verdict("lost")
    if not refusers:
        return Verdict("guest")
    message = (
        f"{refusers[0]} already has {wanted}. "
        f"Use another host, or ask its owner to annotate it {SHARE_WITH}={package.namespace}."
    )
    return Verdict("lost", (Finding("error", "HostConflict", message),))


def _shares(incumbent: Package | Child, guest: Ref) -> bool:
    invited = (incumbent.annotations or {}).get(SHARE_WITH, "").replace(",", " ").split()
    return any(name in invited for name in ("*", guest.namespace, guest.path))


def _under_wildcards(
    candidates: Sequence[Candidate],
    rivals: Mapping[Claim, list[int]],
    present: Mapping[Claim, list[Child]],
    cluster: Cluster,
) -> Iterator[tuple[int, Finding]]:
    owners: dict[Claim, tuple[str, str]] = {}  # the namespace and the Package of each wildcard
    for claim, positions in rivals.items():
        if claim[0] and claim[1].startswith("*"):
            package = candidates[positions[0]].package
            owners[claim] = package.namespace, package.name
    for claim, there in present.items():
        if claim[0] and claim[1].startswith("*"):
            for child in [each for each in there if _holds(each, claim, cluster)][:1]:
                owner = cluster.inventory.owner_of(child)
                owners[claim] = child.namespace, owner.name if owner else child.packageName
    if not owners:
        return
    for (gateway, host), positions in rivals.items():
        for wildcard in hostnames.wildcards_over(host):
            above = owners.get((gateway, wildcard))
            for position in positions:
                package, wanted, _ = candidates[position]
                if above and above != (package.namespace, package.name):
                    message = (
                        f"{wanted} takes requests from {wildcard}, "
                        f"which the namespace {above[0]} serves. Check that this is meant."
                    )
                    yield position, Finding("warning", "HostUnderWildcard", message)
