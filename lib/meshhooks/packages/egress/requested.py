"""Which Package may have which host. Each entry is judged alone, before any is merged."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from meshhooks import Finding
from meshhooks.packages import spec
from meshhooks.packages.egress.model import (
    GATEWAY,
    WAY_OF,
    WAYPOINT,
    Grant,
    Stored,
    Way,
    as_text,
    grants_in,
    owner_of,
)
from meshhooks.packages.egress.objects import NOT_PUBLIC, alias
from meshhooks.packages.gateways import first_over
from meshhooks.packages.model import POLICY_KINDS, SERVICE_ENTRY, VIRTUAL_SERVICE, Child, Package
from meshhooks.packages.policies.connections import Peer, blocks
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import Allow, Subject

_LABEL = re.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_INSIDE = ("svc", "local", "localhost", "localdomain", "arpa", "invalid")
_OF_THE_PROXY = range(15000, 15100)
_NDOTS = 5  # a pod's resolver tries its search domains first for a name with fewer dots

_MAX_GRANTS = 100  # of a namespace, on each way
_MAX_SHARE, _MAX_BYTES = 2_000, 200_000  # of a host's annotation: one namespace's part, and all
_MAX_LISTED = 256  # the hosts or ports of a ServiceEntry


class Asked(NamedTuple):
    way: Way
    host: str
    grant: Grant
    entry: Allow


class Requested:
    def __init__(
        self, subjects: Sequence[Subject], ways: Sequence[Way], stored: Stored, around: Surroundings
    ):
        self._subjects, self._around, self._cluster = subjects, around, around.cluster
        self._ways = {way.kind: way for way in ways}
        self._room = _Room()
        self.frozen: set[str] = set()  # those that keep what they have, and gain nothing
        self.findings: dict[str, list[Finding]] = defaultdict(list)
        self.entries: dict[str, list[Asked]] = {}  # those that are granted
        self.grants: dict[Way, dict[str, set[Grant]]] = {way: {} for way in ways}

        asked: list[Asked] = []
        for subject in subjects if ways else ():
            owner = owner_of(subject.package)
            self.frozen.add(owner)
            with subject.case:
                if subject.state == "valid" and not subject.spec.policies_fault:
                    asked += list(self._of(subject))
                elif subject.state != "being deleted":
                    continue
                self.frozen.remove(owner)
        self._merge(asked, stored)
        if self.entries:
            self._consider_neighbours()

    def _of(self, subject: Subject) -> Iterator[Asked]:
        package = subject.package
        namespace, findings = package.namespace, self.findings[owner_of(package)]
        if not _has_hosts(package):
            return
        if not all(self._cluster.has_layer(namespace, kind) for kind in POLICY_KINDS):
            message = (
                "Its remoteHost entries have no effect, since only policies keep pods from going "
                "round the proxy. Have packages.policies switched on for it, with both layers."
            )
            findings.append(Reason.EgressUnavailable(message))
            return
        entries = spec.remote_hosts(package)
        for mode in self._around.modes(namespace, subject.spec.mode)[0]:
            if not (way := self._ways.get(WAY_OF[mode])):
                message = (
                    f"Its pods in {mode} mode reach no remoteHost. Have "
                    f"packages.egress.{WAY_OF[mode]} set, or write a remoteCidr."
                )
                findings.append(Reason.EgressUnavailable(message))
                continue
            every = (each for entry in entries for each in _asked(way, package, entry))
            # One more than fits, so that it is told.
            for each in islice(every, _MAX_GRANTS + 1):
                if fault := self._fault(each):
                    self._refuse(each, fault)
                else:
                    yield each

    def _fault(self, asked: Asked) -> str:
        way, host, grant, _ = asked
        settings, labels = self._cluster.settings, host.split(".")
        domain, allowed = settings["clusterDomain"], settings["egress"]["allowedHosts"]
        if "*" in host:
            return "it is a wildcard. Name each host"
        if not labels[-1][:1].isalpha() or ":" in host:
            return "it is an address. Write a remoteCidr"
        if not all(map(_LABEL.fullmatch, labels)):
            return "it is no DNS name. Correct it"
        is_a_service = labels[0] in self._cluster.services.get(host.partition(".")[2], ())
        if len(labels) == 1 or labels[-1] in _INSIDE or host.endswith(f".{domain}") or is_a_service:
            return "that name is inside the cluster. Write a remoteNamespace"
        if host in self._exposed:
            return "a Package exposes it. Write the remoteNamespace of its gateway"
        if allowed and not first_over(host, allowed):
            return "it is not in packages.egress.allowedHosts. Have it added"
        if grant.port in _OF_THE_PROXY:  # no NetworkPolicy stops a name that leads to 127.0.0.1
            return "the ports 15000 to 15099 are the proxy's own. Write a remoteCidr"
        is_too_long = len(labels) > _NDOTS or len(alias(host, grant.namespace, domain)) > 253
        if way.kind == WAYPOINT and is_too_long:
            return (
                f"in ambient mode it must have under {_NDOTS} dots, and fit before the namespace's "
                "search domain. Use a shorter name, sidecars or a remoteCidr"
            )
        for other in self._foreign.get(host, ()) if way.kind == GATEWAY else ():
            if other.namespace == way.namespace:
                return f"{other.ref} has it, beside the gateway. Have that removed"
        return ""

    def _refuse(self, asked: Asked, fault: str) -> None:
        message = f"{asked.entry.path} does not get {asked.host}, since {fault}."
        self.findings[asked.grant.owner].append(Reason.RemoteHostRefused(message))

    def _merge(self, asked: Sequence[Asked], stored: Stored) -> None:
        """Those who have a host come first, and then the oldest."""
        held = set()
        for way, hosts in stored.items():
            for host, objects in hosts.items():
                for grant in frozenset().union(*map(grants_in, objects)):
                    held.add((way, host, grant[:4]))
                    if grant.owner in self.frozen:
                        self._room.take(way, host, grant)
        for each in sorted(asked, key=lambda a: (a.way, a.host, a.grant[:4]) not in held):
            self._give(each)

    def _give(self, asked: Asked) -> None:
        way, host, grant, _ = asked
        if grant not in self.grants[way].get(host, ()):
            if fault := self._room.lack(way, host, grant):
                self._refuse(asked, fault)
                return
            self._room.take(way, host, grant)
        self.grants[way].setdefault(host, set()).add(grant)
        self.entries.setdefault(grant.owner, []).append(asked)

    def _consider_neighbours(self) -> None:
        """Say what a host means to the other pods of its namespace."""
        granted: dict[str, list[Asked]] = defaultdict(list)
        for each in (each for own in self.entries.values() for each in own):
            granted[each.grant.namespace].append(each)
        direct: dict[str, list[tuple[Package, Allow]]] = defaultdict(list)
        for _, package, _, parsed, *_ in self._subjects:
            rules = filter(self._may_leave, parsed.allow if package.namespace in granted else ())
            direct[package.namespace] += ((package, rule) for rule in rules)
        for namespace, here in granted.items():
            selectors = {each.entry.pods for each in here}
            for each in here:
                found = self.findings[each.grant.owner]
                if not each.grant.account and not all(each.entry.pods <= s for s in selectors):
                    found.append(_shared(each))
                if each.way.kind == GATEWAY:
                    found += self._also_defined(each)
                elif direct[namespace]:
                    found.append(_captured(*direct[namespace][0]))
                    self._keep_free(each, direct[namespace])

    def _keep_free(self, asked: Asked, direct: Sequence[tuple[Package, Allow]]) -> None:
        """The waypoint must also admit the accounts of that namespace that may call `Anywhere`."""
        way, host, taken, _ = asked
        for package, rule in direct if taken.account else ():
            grant = _grant(package, rule, taken.port, taken.protocol)
            if grant.account and taken.port in (rule.ports or [taken.port]):
                self._give(Asked(way, host, grant, rule))

    def _may_leave(self, rule: Allow) -> bool:
        """Say whether a rule for addresses may be one for a remote host's."""
        if rule.direction != "Egress" or rule.protocol == "UDP":
            return False
        if rule.cidr and not self._cluster.settings["egress"]["extraCIDRs"]:
            return not any(each.includes(Peer(cidr=rule.cidr)) for each in blocks(NOT_PUBLIC))
        return bool(rule.cidr) or rule.generated == "Anywhere"

    def _also_defined(self, asked: Asked) -> list[Finding]:
        home = asked.grant.namespace
        for other in self._foreign.get(asked.host, ()):
            audience = [other.namespace if name == "." else name for name in other.exportTo]
            if other.exported or home in audience:
                message = (
                    f"{other.ref} also has {asked.host}, and its sidecars may follow that, which "
                    f"leads past the gateway and is blocked. Have it not exported to {home}."
                )
                return [Reason.RemoteHostContested(message)]
        return []

    @cached_property
    def _exposed(self) -> set[str]:
        return {host for each in self._subjects for host in each.package.status["endpoints"]}

    @cached_property
    def _foreign(self) -> dict[str, list[Child]]:
        """By host, the objects of others that tell a sidecar where it is."""
        found = defaultdict(list)
        by_kind = self._cluster.inventory.by_kind
        routes = (
            each for each in by_kind[VIRTUAL_SERVICE] if "mesh" in (each.gateways or ["mesh"])
        )
        for child in (*by_kind[SERVICE_ENTRY], *routes):
            for host in child.hosts if not child.is_of_egress else ():
                found[host].append(child)
        return found


class _Room:
    """What has been given out, so that no namespace fills the objects that it shares."""

    def __init__(self) -> None:
        self._used: Counter[object] = Counter()
        self._protocols: dict[object, dict[int, str]] = defaultdict(dict)
        self._namespaces: dict[object, set[str]] = defaultdict(set)

    def lack(self, way: Way, host: str, grant: Grant) -> str:
        protocols, namespaces = self._protocols[way, host], self._namespaces[way, host]
        size = len(as_text([grant]))
        if (protocol := protocols.get(grant.port, grant.protocol)) != grant.protocol:
            return f"another Package has its port {grant.port} as {protocol}. Write that protocol"
        if self._used[way.kind, grant.namespace] >= _MAX_GRANTS:
            return f"a namespace may have {_MAX_GRANTS} pairs of an entry and a port. Have fewer"
        if self._used[way, host, grant.namespace] + size > _MAX_SHARE:
            return "its namespace has too many ports or selectors for that host. Have fewer"
        is_full = len(protocols) >= _MAX_LISTED and grant.port not in protocols
        is_full |= len(namespaces) >= _MAX_LISTED and grant.namespace not in namespaces
        if is_full or self._used[way, host] + size > _MAX_BYTES:
            return "that host has all the callers and ports that fit. Write a remoteCidr"
        return ""

    def take(self, way: Way, host: str, grant: Grant) -> None:
        size = len(as_text([grant]))
        self._used.update({(way, host): size, (way, host, grant.namespace): size})
        self._used[way.kind, grant.namespace] += 1
        self._protocols[way, host][grant.port] = grant.protocol
        self._namespaces[way, host].add(grant.namespace)


def _has_hosts(package: Package) -> bool:
    """Where it gets no policies, nothing has validated `allow`."""
    entries = package.allow if isinstance(package.allow, list) else []
    return any(isinstance(each, dict) and each.get("remoteHost") for each in entries)


def _asked(way: Way, package: Package, entry: Allow) -> Iterator[Asked]:
    host = entry.written["remoteHost"].lower().removesuffix(".")
    protocol = entry.written.get("remoteProtocol", "TLS")
    for port in entry.ports or [80 if protocol == "HTTP" else 443]:
        yield Asked(way, host, _grant(package, entry, port, protocol), entry)


def _grant(package: Package, entry: Allow, port: int, protocol: str) -> Grant:
    account = entry.written.get("serviceAccount", "")
    selector = ",".join(f"{key}={value}" for key, value in sorted(entry.pods))
    return Grant(package.namespace, package.name, port, protocol, account, selector)


def _shared(asked: Asked) -> Finding:
    return Reason.RemoteHostShared(
        f"{asked.entry.path} also opens {asked.host} to the namespace's pods that have other "
        "hosts, since the proxy sees no labels. Give it a serviceAccount."
    )


def _captured(package: Package, rule: Allow) -> Finding:
    return Reason.RemoteHostCaptured(
        "All ambient pods of its namespace call its remote hosts through the waypoint, also those "
        f"of {rule.path} in {package.name}. If these call the same hosts, give them an entry too, "
        "or annotate them ambient.istio.io/dns-capture=false."
    )
