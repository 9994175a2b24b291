"""One host, one owner: who gets each gateway and host when several want it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from meshhooks import Ref
from meshhooks.packages import hostnames
from meshhooks.packages.feature import Grant, Want
from meshhooks.packages.gateway_api import parents
from meshhooks.packages.matching import describe
from meshhooks.packages.model import (
    GUEST,
    SHARE_WITH,
    TAKE_OVER,
    VIRTUAL_SERVICE,
    Child,
    Claim,
    Package,
)
from meshhooks.packages.visibility import is_visible
from meshhooks.provisional import KEY, Finding


class Claimant(NamedTuple):
    package: Package
    want: Want
    had: Collection[str]  # the hosts that it was last known to have


class Award(NamedTuple):
    grant: Grant
    findings: tuple[Finding, ...] = ()


class Facts(NamedTuple):
    """What is known of the cluster besides the claimants."""

    objects: Sequence[Child]  # of the kinds that compete, whoever wrote them
    owner_of: Callable[[Child], Package | None]
    shut_out: Callable[[str, Claim], bool]  # whether the Gateway refuses a namespace that host


# A claimant's standing. The lowest wins, and among equals the oldest Package.
_SERVING, _SERVED_BEFORE, _GUEST, _NEW, _SHUT_OUT = range(5)


def assign(claimants: Sequence[Claimant], facts: Facts) -> dict[int, Award]:
    """Judge the claimants of kinds that compete, which come oldest first.

    The awards are by position. One who has none simply gets what it asked for.
    """
    rivals: dict[Claim, list[int]] = {}
    for position, (_, want, _) in enumerate(claimants):
        if want.claim and want.grant in ("owner", "guest"):
            rivals.setdefault(want.claim, []).append(position)
    present: dict[Claim, list[Child]] = {}
    for child in facts.objects:
        for claim in child.claims:
            present.setdefault(claim, []).append(child)

    awards: dict[int, Award] = {}
    for claim, positions in rivals.items():
        there = present.get(claim, [])
        if len(positions) == 1 and there in ([], [claimants[positions[0]].want.observed]):
            continue
        contest = {position: claimants[position] for position in positions}
        awards |= _judge(claim, contest, [c for c in there if _holds(c, claim, facts)], facts)
    for position, finding in _under_wildcards(claimants, rivals, present, facts):
        grant, findings = awards.get(position) or Award(claimants[position].want.grant)
        if grant != "lost":
            awards[position] = Award(grant, (*findings, finding))
    return awards


def _holds(child: Child, claim: Claim, facts: Facts) -> bool:
    """An object takes a host only where it has effect."""
    gateway, _ = claim
    if not gateway:  # a ServiceEntry
        return child.exported
    if child.kind != VIRTUAL_SERVICE:  # Gateway API, whose Gateways give their own verdict
        return not (child.marked and parents.is_refused(child))
    visible = is_visible(child.namespace, child.exportTo, gateway.partition("/")[0])
    return visible and not facts.shut_out(child.namespace, claim)


def _judge(
    claim: Claim, contest: Mapping[int, Claimant], there: list[Child], facts: Facts
) -> dict[int, Award]:
    theirs = [each.want.observed for each in contest.values()]
    packages = [each.package for each in contest.values()]
    bystanders = [c for c in there if c not in theirs and facts.owner_of(c) not in packages]
    standings = {position: _standing(each, claim, facts) for position, each in contest.items()}

    awards: dict[int, Award] = {}
    winner: Package | None = None
    granted: dict[Ref, Grant] = {}
    for position in sorted(contest, key=standings.__getitem__):
        package, want, _ = contest[position]
        if package.ref in granted:  # its route under the other API
            awards[position] = Award(granted[package.ref])
            continue
        serving = standings[position] == _SERVING
        incumbents, findings = _meet(contest[position], bystanders, facts, serving=serving)
        if winner:
            incumbents.append((winner.ref, _shares(winner, package.ref)))
        award = _award(package, want, claim, incumbents)
        awards[position] = Award(award.grant, (*findings, *award.findings))
        granted[package.ref] = award.grant
        if not incumbents:
            winner = package
    return awards


def _standing(claimant: Claimant, claim: Claim, facts: Facts) -> int:
    package, want, had = claimant
    observed = want.observed
    if want.route and want.route.gateway.is_kubernetes and claim[0]:
        if observed and parents.is_refused(observed):
            return _SHUT_OUT
    elif facts.shut_out(package.namespace, claim):
        return _SHUT_OUT
    if want.grant == "guest" or (observed and observed.annotation(GUEST)):
        return _GUEST
    if observed and observed.claims == [claim]:
        return _SERVING
    # A deleted object, or a changed domain, does not hand the host to whoever waits for it.
    if claim[1] in had or (observed and observed.annotation(KEY) == want.key):
        return _SERVED_BEFORE
    return _NEW


def _meet(
    claimant: Claimant, bystanders: list[Child], facts: Facts, *, serving: bool
) -> tuple[list[tuple[Ref, bool]], list[Finding]]:
    """Return who of the bystanders comes first and whether each shares, and what to warn of."""
    package, want, _ = claimant
    incumbents, findings = [], []
    for child in bystanders:
        owner = facts.owner_of(child)
        shares = _shares(owner or child, package.ref)
        of_another = owner is not None or child.packageName not in ("", package.name)
        if child.namespace == package.namespace and not of_another:
            # Hand-written beside it, or left by an earlier Package of this name for the collector.
            if not child.packageName and child.gateways:
                message = (
                    f"{child.ref} also routes {describe(want)}, in no fixed order. "
                    f"Annotate it {TAKE_OVER}={package.name} to replace it, or delete it."
                )
                findings.append(Finding("warning", "HostAlsoRouted", message))
        elif not serving:
            incumbents.append((owner.ref if owner else child.ref, shares))
        elif not (shares or child.annotation(GUEST) or _shares(package, child.ref)):
            message = f"{child.ref} also has {describe(want)}. Ask its owner to remove it."
            findings.append(Finding("warning", "HostContested", message))
    return incumbents, findings


def _award(package: Package, want: Want, claim: Claim, incumbents: list[tuple[Ref, bool]]) -> Award:
    if not incumbents:
        return Award(want.grant)
    gateway, _ = claim
    refusers = [ref for ref, shares in incumbents if not shares]
    # One ServiceEntry is enough for all who share a host.
    if not gateway and (want.grant == "guest" or not refusers):
        return Award("lost")
    if not refusers:
        return Award("guest")
    message = (
        f"{refusers[0]} already has {describe(want)}. "
        f"Use another host, or ask its owner to annotate it {SHARE_WITH}={package.namespace}."
    )
    return Award("lost", (Finding("error", "HostConflict", message),))


def _shares(incumbent: Package | Child, guest: Ref) -> bool:
    invited = (incumbent.annotations or {}).get(SHARE_WITH, "").replace(",", " ").split()
    return any(name in invited for name in ("*", guest.namespace, guest.path))


def _under_wildcards(
    claimants: Sequence[Claimant],
    rivals: Mapping[Claim, list[int]],
    present: Mapping[Claim, list[Child]],
    facts: Facts,
) -> Iterator[tuple[int, Finding]]:
    owners: dict[Claim, tuple[str, str]] = {}  # the namespace and the Package of each wildcard
    for claim, positions in rivals.items():
        if claim[0] and claim[1].startswith("*"):
            package = claimants[positions[0]].package
            owners[claim] = package.namespace, package.name
    for claim, there in present.items():
        if claim[0] and claim[1].startswith("*"):
            for child in [each for each in there if _holds(each, claim, facts)][:1]:
                owner = facts.owner_of(child)
                owners[claim] = child.namespace, owner.name if owner else child.packageName
    if not owners:
        return
    for (gateway, host), positions in rivals.items():
        for wildcard in hostnames.wildcards_over(host):
            above = owners.get((gateway, wildcard))
            for position in positions:
                package, want, _ = claimants[position]
                if above and above != (package.namespace, package.name):
                    message = (
                        f"{describe(want)} takes requests from {wildcard}, "
                        f"which the namespace {above[0]} serves. Check that this is meant."
                    )
                    yield position, Finding("warning", "HostUnderWildcard", message)
