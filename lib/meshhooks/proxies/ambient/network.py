"""What becomes of NetworkPolicies when a pod's calls to and from the mesh all go to one port."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from meshhooks import Cause, Json, Ref, Snapshots, selectors
from meshhooks.proxies.ambient import rules
from meshhooks.proxies.ambient.index import ByLabel, BySelector, exact
from meshhooks.proxies.ambient.model import (
    ISTIO_PORTS,
    NAME_LABEL,
    Member,
    Move,
    cause,
    of_namespace,
    ref_of,
)
from meshhooks.proxies.ambient.waypoints import GATEWAY_LABELS, Waypoint, Ways
from meshhooks.proxies.model import AMBIENT_LABEL

_TUNNEL, _PROBES = 15008, "169.254.7.127"
_NOT_THE_APPS = {53, *ISTIO_PORTS}  # DNS is outside the mesh
_OPPOSITE = {"ingress": "egress", "egress": "ingress"}
_NAMESPACE = of_namespace(NAME_LABEL)
_ADD_THE_PORT = f"Add TCP {_TUNNEL} to the rule, and keep the ports in an AuthorizationPolicy."


class Rule(NamedTuple):
    policy: Ref
    field: str
    direction: str
    peers: tuple[selectors.Selector, ...]  # on the labels of a `Member`
    body: Json

    @property
    def ports(self) -> list[tuple[int | str, int | None]] | None:
        """Each TCP port, with the end of its range. None stands for all."""
        found: list[tuple[int | str, int | None]] | None = self.body["ports"]
        return found

    @property
    def is_for_an_app(self) -> bool:
        return any(end or port not in _NOT_THE_APPS for port, end in self.ports or ())

    def has(self, wanted: int | str) -> bool:
        return self.ports is None or any(
            port <= wanted <= end
            if end and isinstance(port, int) and isinstance(wanted, int)
            else port == wanted
            for port, end in self.ports
        )

    def admits(self, labels: Mapping[str, str]) -> bool:
        return any(selectors.matches(peer, labels) for peer in self.peers)

    def covers(self, peer: selectors.Selector) -> bool:
        return any(set(own) <= set(peer) for own in self.peers)

    def cause(self, kind: Move, message: str, fix: str) -> Cause:
        return cause(kind, self.policy, f"{self.field}.ports", message, fix, self.body)


class Policy(NamedTuple):
    ref: Ref
    rules: dict[str, list[Rule]]  # for each direction in which it binds
    is_of_a_package: bool


class Network:
    def __init__(
        self,
        snapshots: Snapshots,
        members: Sequence[Member],
        ways: Ways,
        namespaces: Mapping[str, Mapping[str, str]],
    ):
        self._members, self._ways, self._namespaces = ByLabel(members), ways, namespaces
        self._may_tunnel = cache(self._may_tunnel_to)
        self._policies: BySelector[Policy] = BySelector()
        # The rules that lack the tunnel's port, each with one pod of the mesh that it binds.
        self._by_peer: BySelector[tuple[Rule, Member]] = BySelector()
        self._by_home: BySelector[tuple[Rule, Member]] = BySelector()  # they name no namespace
        self._samples: dict[object, tuple[Rule, Member]] = {}  # of those, one for each shape
        read = [
            (_read(each), selectors.parse(each["pods"])) for each in snapshots["networkpolicies"]
        ]
        for policy, pods in read:
            self._policies.add(policy.ref.namespace, pods, policy)
        for policy, pods in read:
            for rule in (each for listed in policy.rules.values() for each in listed):
                if rule.is_for_an_app and not rule.has(_TUNNEL):
                    self._remember(rule, (*pods, *_in(policy.ref.namespace)))

    def causes(
        self, member: Member, allowed: list[Json] | None, waypoints: Sequence[Waypoint]
    ) -> Iterator[Cause]:
        """`allowed` has the rules by which ztunnel would admit callers, unless it admits all."""
        for direction in _OPPOSITE:
            own = self._rules(member, direction) or []
            for rule in own:
                if found := self._of_own_rule(rule, own, allowed):
                    yield found
        yield from self._of_newcomers(member, waypoints)
        yield from self._of_other_ends(member)

    def _rules(self, member: Member, direction: str) -> list[Rule] | None:
        """None means that no policy binds it."""
        binding = self._binding(member, direction)
        return [rule for each in binding for rule in each.rules[direction]] if binding else None

    def _binding(self, member: Member, direction: str) -> list[Policy]:
        found = self._policies.find([member.namespace], member.labels)
        return [each for each in found if direction in each.rules]

    def _of_own_rule(self, rule: Rule, own: list[Rule], allowed: list[Json] | None) -> Cause | None:
        peers = [each for each in rule.peers if self._may_tunnel(each, rule.direction)]
        if not rule.has(_TUNNEL):
            if rule.is_for_an_app and not _are_tunnelled(peers, own):
                message = (
                    f"Calls within the mesh will go to port {_TUNNEL}, which it does not list."
                )
                return rule.cause(Move.closes, message, _ADD_THE_PORT)
            return None
        peers = [
            peer
            for peer in peers
            if exact(peer).keys().isdisjoint(GATEWAY_LABELS) or rule.is_for_an_app  # a waypoint
            if not any(each.ports is None and each.covers(peer) for each in own)
        ]
        if not peers:
            return None
        if rule.direction == "egress":
            message = "Through the tunnel it reaches every port that a callee in the mesh admits."
            fix = "Name the ports in the callees' AuthorizationPolicies."
            return rule.cause(Move.changes, message, fix) if rule.is_for_an_app else None
        if allowed is None or (allowed and not any(map(rules.names_ports, allowed))):
            message = f"Port {_TUNNEL} leads to every port, and no AuthorizationPolicy names one."
            return rule.cause(Move.opens, message, "Name the ports in an ALLOW policy.")
        has_more = not all(any(e.is_for_an_app and e.covers(p) for e in own) for p in peers)
        only_tunnel = len(rule.ports or ()) == 1 and not rule.is_for_an_app
        if only_tunnel and has_more and not all(each["from"] for each in allowed):
            message = f"Port {_TUNNEL} lets in callers that the other rules keep out."
            return rule.cause(Move.opens, message, "Admit it only from the same peers.")
        return None

    def _may_tunnel_to(self, peer: selectors.Selector, direction: str) -> bool:
        """It does unless pods match it, and none of them is in the mesh."""
        matched = False
        for each in self._members.matching(peer):
            matched = True
            if each.opens_tunnels if direction == "ingress" else each.takes_tunnels:
                return True
        return not matched

    def _of_newcomers(self, member: Member, waypoints: Sequence[Waypoint]) -> Iterator[Cause]:
        """The probes come from a new address, and calls from the waypoint."""
        binding = self._binding(member, "ingress")
        if not binding:
            return
        own, ref = [rule for each in binding for rule in each.rules["ingress"]], binding[0].ref
        # A Package admits the probes as soon as the label is there.
        labels = (member.labels.get(key) for key in (AMBIENT_LABEL, of_namespace(AMBIENT_LABEL)))
        is_due = "ambient" not in labels and any(each.is_of_a_package for each in binding)
        if member.pod.probed and not is_due and not any(map(_admits_probes, own)):
            message = f"The kubelet's probes will come from {_PROBES}, which no rule admits."
            yield cause(Move.closes, ref, "spec.ingress", message, f"Admit {_PROBES}/32.", _PROBES)
        has_callers = any(each.peers and (each.ports is None or each.is_for_an_app) for each in own)
        for waypoint in waypoints:
            its_labels = waypoint.labels(self._namespaces)
            if has_callers and not any(
                each.has(_TUNNEL) and each.admits(its_labels) for each in own
            ):
                message = f"Callers in ambient come through {waypoint}, which no rule admits."
                fix = f"Admit its pods on TCP {_TUNNEL}."
                yield cause(Move.closes, ref, "spec.ingress", message, fix, waypoint)

    def _remember(self, rule: Rule, pods: selectors.Selector) -> None:
        for other in self._members.matching(pods):
            in_mesh = other.takes_tunnels if rule.direction == "ingress" else other.opens_tunnels
            own = self._rules(other, rule.direction) if in_mesh else None
            if own and not _are_tunnelled(rule.peers, own):
                break
        else:
            return
        for peer in rule.peers:
            if _namespaces_of(peer):
                for namespace in _namespaces_of(peer):
                    self._by_peer.add(namespace, peer, (rule, other))
            elif any(key.startswith(of_namespace("")) and how == "In" for key, how, _ in peer):
                self._by_peer.add("", peer, (rule, other))
            else:
                self._by_home.add(other.namespace, peer, (rule, other))
                self._samples.setdefault((rule.direction, peer, str(rule.ports)), (rule, other))

    def _of_other_ends(self, member: Member) -> Iterator[Cause]:
        """A rule for any namespace holds only those who name its own, or it would hold everyone."""
        own = {direction: self._rules(member, direction) for direction in _OPPOSITE}
        peers = (peer for listed in own.values() for rule in listed or () for peer in rule.peers)
        homes = [member.namespace, *(name for peer in peers for name in _namespaces_of(peer))]
        services = (way.service["ports"] for way in self._ways.to(member) if way.service)
        ports = [*member.pod.ports, *(port for listed in services for port in listed)]

        def is_cut(rule: Rule, other: Member) -> bool:
            if other.owner == member.owner or not rule.admits(member.labels):
                return False
            if rule.direction == "egress" and ports and not any(map(rule.has, ports)):
                return False
            mine, theirs = own[_OPPOSITE[rule.direction]], self._rules(other, rule.direction) or ()
            is_open = mine is None or any(each.admits(other.labels) for each in mine)
            return is_open and not any(e.has(_TUNNEL) and e.admits(member.labels) for e in theirs)

        named = [
            *self._by_peer.find([member.namespace, ""], member.labels),
            *self._by_home.find(homes, member.labels),
        ]
        cut = [(Move.closes, *each) for each in named if is_cut(*each)]
        if not cut and (sample := next((e for e in self._samples.values() if is_cut(*e)), None)):
            cut = [(Move.changes, *sample)]
        for kind, rule, other in cut:
            way = "to" if rule.direction == "ingress" else "from"
            message = (
                f"Any call {way} {other.owner} will go to port {_TUNNEL}, which is not listed."
            )
            yield rule.cause(kind, message, _ADD_THE_PORT)


def _are_tunnelled(peers: Sequence[selectors.Selector], own: Sequence[Rule]) -> bool:
    return all(any(each.has(_TUNNEL) and each.covers(peer) for each in own) for peer in peers)


def _read(record: Json) -> Policy:
    ref, found = ref_of("NetworkPolicy", record), {}
    for direction in _OPPOSITE:
        if record[direction] is not None:
            found[direction] = [
                Rule(ref, f"spec.{direction}[{at}]", direction, _peers(body, ref.namespace), body)
                for at, body in enumerate(record[direction])
            ]
    return Policy(ref, found, record["ofPackage"])


def _peers(body: Json, home: str) -> tuple[selectors.Selector, ...]:
    found: list[selectors.Selector] = [] if body["peers"] else [()]
    for peer in body["peers"]:
        if "cidr" in peer:
            # Which pods a range holds is not known, unless it is all but single addresses.
            leaves_few = all(each.endswith(("/32", "/128")) for each in peer["except"])
            found += [()] if peer["cidr"].endswith("/0") and leaves_few else []
            continue
        where = _in(home)
        if peer["namespaces"] is not None:
            parsed = selectors.parse(peer["namespaces"])
            where = tuple(each._replace(key=of_namespace(each.key)) for each in parsed)
        found.append((*where, *selectors.parse(peer["pods"])))
    return tuple(found)


def _in(namespace: str) -> selectors.Selector:
    return (selectors.Requirement(_NAMESPACE, "In", (namespace,)),)


def _namespaces_of(peer: selectors.Selector) -> tuple[str, ...]:
    return next((each.values for each in peer if each[:2] == (_NAMESPACE, "In")), ())


def _admits_probes(rule: Rule) -> bool:
    def holds(cidr: str) -> bool:
        try:
            return ip_address(_PROBES) in ip_network(cidr, strict=False)
        except ValueError:
            return False

    blocks = (each for each in rule.body["peers"] if "cidr" in each)
    by_address = any(holds(each["cidr"]) and not any(map(holds, each["except"])) for each in blocks)
    return rule.ports != [] and (by_address or not rule.body["peers"])
