"""One host, one owner: who gets each gateway and host when several want it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from meshhooks import Finding, Ref
from meshhooks.packages import parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import wildcards_over
from meshhooks.packages.model import (
    GUEST,
    SHARE_WITH,
    TAKE_OVER,
    VIRTUAL_SERVICE,
    Child,
    Claim,
    Package,
)
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import holding
from meshhooks.packages.routes.holding import Standing
from meshhooks.packages.routes.model import DesiredObject, Grant
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.spec import Subject

_MOST_OF_A_NAMESPACE = 10  # of the routes for one host, so many are weighed


class Candidate(NamedTuple):
    subject: Subject
    wanted: DesiredObject
    has_route: bool  # for this host, whichever kind `wanted` is


class Verdict(NamedTuple):
    grant: Grant
    findings: tuple[Finding, ...] = ()


class _Incumbent(NamedTuple):
    ref: Ref
    shares: bool


def assign(
    candidates: Sequence[Candidate],
    objects: Sequence[Child],
    subjects: Sequence[Subject],
    cluster: Cluster,
) -> dict[int, Verdict]:
    """Judge the candidates, which come oldest first, against the objects of the kinds that compete.

    The verdicts are by position. One who has none simply gets what it asked for.
    """
    rivals: dict[Claim, list[int]] = {}
    absent: dict[Claim, list[Package]] = {}  # holders that cannot ask for their host just now
    for position, (subject, wanted, _) in enumerate(candidates):
        moves_to = wanted.route.entries[0].moves_to
        if moves_to and wanted.route.key in (subject.claims or ()):
            absent.setdefault(moves_to, []).append(subject.package)
        if wanted.is_granted:
            rivals.setdefault(wanted.claim, []).append(position)
        elif subject.claims and wanted.claim[0] and holding.holds(subject, wanted):
            absent.setdefault(wanted.claim, []).append(subject.package)
    for subject in (each for each in subjects if each.state != "valid"):
        for claim in holding.claimed(subject, cluster):
            absent.setdefault(claim, []).append(subject.package)
    present = _by_claim(objects, rivals)

    verdicts: dict[int, Verdict] = {}
    asking: dict[Ref, set[Claim]] = {}
    for claim, positions in rivals.items():
        there, first = present.get(claim, []), candidates[positions[0]]
        if len(positions) == 1 and there in ([], [first.wanted.observed]) and claim not in absent:
            continue
        asking = asking or _asking(candidates, subjects)
        contest = _Contest(claim, there, absent.get(claim, []), asking, cluster)
        verdicts |= contest.judge({position: candidates[position] for position in positions})
    for position, finding in _under_wildcards(candidates, rivals, objects, cluster):
        grant, findings = verdicts.get(position) or Verdict(candidates[position].wanted.grant)
        if grant != "lost":
            verdicts[position] = Verdict(grant, (*findings, finding))
    return verdicts


def _by_claim(objects: Iterable[Child], claims: Iterable[Claim]) -> dict[Claim, list[Child]]:
    """Find the objects that have each of these claims."""
    gateways: dict[str, set[str]] = {}
    for gateway, host in claims:
        gateways.setdefault(host, set()).add(gateway)
    found: dict[Claim, list[Child]] = {}
    for child in objects:
        hosts = gateways.keys() & child.hosts
        own = child.gateway_refs if hosts else set()
        for host in hosts:
            for gateway in own & gateways[host]:
                found.setdefault((gateway, host), []).append(child)
    return found


def _asking(candidates: Sequence[Candidate], subjects: Sequence[Subject]) -> dict[Ref, set[Claim]]:
    """Give the claims that each valid Package means to keep."""
    found: dict[Ref, set[Claim]] = {e.package.ref: set() for e in subjects if e.state == "valid"}
    for subject, wanted, _ in candidates:
        found[subject.package.ref].add(wanted.claim)
    return found


class _Contest(NamedTuple):
    """For one gateway and host."""

    claim: Claim
    there: Sequence[Child]
    absent: Sequence[Package]
    asking: Mapping[Ref, set[Claim]]
    cluster: Cluster

    def judge(self, contest: Mapping[int, Candidate]) -> dict[int, Verdict]:
        bystanders = self._bystanders(contest.values())
        ranks = {position: self._rank(each) for position, each in contest.items()}
        verdicts: dict[int, Verdict] = {}
        winner: int | None = None
        granted: dict[Ref, Grant] = {}
        for position in sorted(contest, key=ranks.__getitem__):
            subject, wanted, _ = contest[position]
            ref = subject.package.ref
            if ref in granted:  # its route under the other API
                verdicts[position] = Verdict(granted[ref])
                continue
            incumbents, findings = self._meet(contest[position], ranks[position], bystanders)
            if winner is not None:
                holder = contest[winner].subject.package
                incumbents.append(_Incumbent(holder.ref, _shares(holder, ref)))
            grant, refusal = _verdict(subject.package, wanted, incumbents)
            verdicts[position], granted[ref] = Verdict(grant, (*findings, *refusal)), grant
            stays = wanted.observed if ranks[position][1] == Standing.ADOPTING else None
            if not incumbents:
                winner = position
            elif winner is not None and refusal and stays and not verdicts[winner].findings:
                warning = _contested(stays, contest[winner].wanted)  # it is not ours to delete
                verdicts[winner] = verdicts[winner]._replace(findings=(warning,))
        return verdicts

    def _bystanders(self, contest: Iterable[Candidate]) -> list[Child]:
        """List the objects for the host that are no candidate's, and that its gateway can see."""
        theirs = {
            ref
            for subject, wanted, _ in contest
            for ref in (subject.package.ref, wanted.observed and wanted.observed.ref)
            if ref
        }
        found, counts = [], Counter[str]()
        for child in self.there:
            owner = self.cluster.inventory.owner_of(child)
            if theirs.isdisjoint((child.ref, owner and owner.ref)) and is_seen(child, self.claim):
                counts[child.namespace] += 1
                found += [child] if counts[child.namespace] <= _MOST_OF_A_NAMESPACE else []
        return found

    def _rank(self, candidate: Candidate) -> tuple[bool, Standing]:
        """One whom the Gateway shuts out comes last, unless it is known to have had the host."""
        subject, wanted, _ = candidate
        admitted = holding.is_admitted(wanted, subject.package.namespace, self.cluster)
        has_proof = subject.claims is not None and holding.holds(subject, wanted)
        return admitted is False and not has_proof, holding.standing(subject, wanted)

    def _meet(
        self, candidate: Candidate, rank: tuple[bool, Standing], bystanders: Sequence[Child]
    ) -> tuple[list[_Incumbent], list[Finding]]:
        """Return who of those outside the contest comes first, and what to warn of."""
        (subject, wanted, _), (is_shut_out, standing) = candidate, rank
        package, is_serving = subject.package, standing in (Standing.HOLDER, Standing.SERVING)
        others = [each for each in self.absent if each is not package]
        holders = [] if holding.holds(subject, wanted) else others
        incumbents, findings = [], []
        for child in bystanders:
            owner = self.cluster.inventory.owner_of(child)
            shares = _shares(owner or child, package.ref)
            is_admitted = _is_admitted(child, self.claim, self.cluster)
            # While the Gateway admits neither, a route still keeps out one who has none.
            counts = is_admitted or (is_shut_out and not is_serving)
            if _is_beside(child, owner, package):
                if not child.packageName and child.gateways and is_admitted:
                    findings.append(_also_routed(child, package, wanted))
            elif self._gives_way(child, owner, candidate):
                continue
            elif owner in holders or (counts and (is_shut_out or not is_serving)):
                incumbents.append(_Incumbent(owner.ref if owner else child.ref, shares))
            elif counts and not (shares or child.annotation(GUEST) or _shares(package, child.ref)):
                findings.append(_contested(child, wanted))
        for holder in holders if not is_serving else ():
            incumbents.append(_Incumbent(holder.ref, _shares(holder, package.ref)))
        return incumbents, findings

    def _gives_way(self, child: Child, owner: Package | None, candidate: Candidate) -> bool:
        """A guest's route gives way to the holder, and one that is going to whoever is there."""
        holds = holding.holds(candidate.subject, candidate.wanted)
        if holds and child.annotation(GUEST):
            return True
        return (holds or candidate.has_route) and self._is_going(child, owner)

    def _is_going(self, child: Child, owner: Package | None) -> bool:
        """Say whether its Package has let the host go, so that it awaits only its delete."""
        if owner is None:
            return child.deleting or bool(child.packageName)
        return child.marked and self.claim not in self.asking.get(owner.ref, (self.claim,))


def _is_beside(child: Child, owner: Package | None, package: Package) -> bool:
    """Say whether it is hand-written in a Package's namespace, or left by an earlier namesake."""
    is_anothers = owner is not None or child.packageName not in ("", package.name)
    return child.namespace == package.namespace and not is_anothers


def is_seen(child: Child, claim: Claim) -> bool:
    """Say whether `exportTo` lets the gateway, or the mesh, see an object."""
    if not claim[0]:  # a ServiceEntry
        return child.exported
    if child.kind != VIRTUAL_SERVICE or not child.exportTo or "*" in child.exportTo:
        return True
    viewer = claim[0].partition("/")[0]
    return viewer in child.exportTo or ("." in child.exportTo and viewer == child.namespace)


def _is_admitted(child: Child, claim: Claim, cluster: Cluster) -> bool:
    if child.parents:  # Gateway API, whose Gateways give their own verdict
        return not (child.marked and parents.is_refused(child))
    return not shut_out(cluster, child.namespace, claim)


def _verdict(package: Package, wanted: DesiredObject, incumbents: list[_Incumbent]) -> Verdict:
    if not incumbents:
        return Verdict(wanted.grant)
    gateway, _ = wanted.claim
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
    return Verdict("lost", (Reason.HostConflict(message),))


def _contested(child: Child, wanted: DesiredObject) -> Finding:
    message = f"{child.ref} also has {wanted}. Ask its owner to remove it."
    return Reason.HostContested(message)


def _also_routed(child: Child, package: Package, wanted: DesiredObject) -> Finding:
    message = (
        f"{child.ref} also routes {wanted}, in no fixed order. "
        f"Annotate it {TAKE_OVER}={package.name} to replace it, or delete it."
    )
    return Reason.HostAlsoRouted(message)


def _shares(incumbent: Package | Child, guest: Ref) -> bool:
    invited = (incumbent.annotations or {}).get(SHARE_WITH, "").replace(",", " ").split()
    return any(name in invited for name in ("*", guest.namespace, guest.path))


def _under_wildcards(
    candidates: Sequence[Candidate],
    rivals: Mapping[Claim, list[int]],
    objects: Sequence[Child],
    cluster: Cluster,
) -> Iterator[tuple[int, Finding]]:
    owners: dict[Claim, tuple[str, str]] = {}  # the namespace and the Package of each wildcard
    for claim, positions in rivals.items():
        if claim[0] and claim[1].startswith("*"):
            package = candidates[positions[0]].subject.package
            owners[claim] = package.namespace, package.name
    wide = [child for child in objects if child.gateways and "*" in "".join(child.hosts)]
    if not owners and not wide:
        return
    above = {(g, wildcard) for g, host in rivals if g for wildcard in wildcards_over(host)}
    for claim, there in _by_claim(wide, above).items():
        serving = (c for c in there if is_seen(c, claim) and _is_admitted(c, claim, cluster))
        if child := next(serving, None):
            owner = cluster.inventory.owner_of(child)
            owners[claim] = child.namespace, owner.name if owner else child.packageName
    for (gateway, host), positions in rivals.items():
        for wildcard in wildcards_over(host):
            place = owners.get((gateway, wildcard))
            for position in positions:
                subject, wanted, _ = candidates[position]
                if place and place != (subject.package.namespace, subject.package.name):
                    message = (
                        f"{wanted} takes requests from {wildcard}, "
                        f"which the namespace {place[0]} serves. Check that this is meant."
                    )
                    yield position, Reason.HostUnderWildcard(message)
