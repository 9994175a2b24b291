"""What one Package's connections become where calls pass a waypoint.

The pods keep their own rules, for the callers that go round it. A waypoint knows a caller's
identity, the Service and its port. What it cannot tell by those stays shut.
"""

from collections.abc import Callable, Iterator, Sequence

from meshhooks import Finding
from meshhooks.packages.policies.connections import (
    TCP,
    TUNNEL_PORT,
    Connection,
    Peer,
    anywhere,
)
from meshhooks.packages.policies.layers import of_service
from meshhooks.packages.policies.requested import Requested
from meshhooks.packages.policies.surroundings import Surroundings, Target
from meshhooks.packages.policies.waypoints import Use, Waypoint
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ANY, may_overlap


class Detours:
    def __init__(
        self,
        requested: Requested,
        uses: Sequence[Use],
        around: Surroundings,
        is_undone: Callable[[Connection], object],
    ):
        """`uses` are those of its namespace at which callers can be judged."""
        self.requested, self._around = requested, around
        self._namespace, self._is_undone = requested.package.namespace, is_undone
        self.findings: list[Finding] = []
        self.judged: list[Connection] = []  # at the waypoint, with a Service in place of the pods
        self.undoing: list[Connection] = []  # those that a stricter policy of the pods forbids
        self.connections = [*self._to_waypoints(), *self._of_waypoints()]  # of pods
        self.by_service: dict[str, Connection] = {}  # by which its pods admit its waypoint

        asked = [
            each
            for each in (requested.connections if uses else ())
            if each.is_incoming_tcp and each.origin in ("allow", "expose")
            if not each.peers[-1].cidr
        ]
        selectors = {use.pods for use in uses}
        self._has_a_service = {c.pods for c in asked if any(c.pods <= s for s in selectors)}
        for use in (each for each in uses if each.pods):
            self._pass(use, [c for c in asked if c.origin == "allow" or use.by_gateways])

    def _pass(self, use: Use, asked: Sequence[Connection]) -> None:
        targets = self._around.targets(self._namespace, use.service)
        opened: set[int] = set()
        for connection in (each for each in asked if may_overlap(each.pods, use.pods)):
            ports = [port for port, target in targets.items() if _leads_to(target, connection)]
            if connection.pods <= use.pods:
                self._name_unknown_ports(use, targets)
            if ports and self._can_be_judged(connection, use):
                judged = connection._replace(
                    pods=of_service(use.service), ports=tuple(sorted(ports))
                )
                self.judged.append(judged)
                if self._is_undone(connection._replace(pods=use.pods)):
                    self.undoing.append(judged)
                opened.update(number for port in ports for number in targets[port].ports)
        if opened:
            self.by_service[use.service] = Connection(
                "Ingress",
                (use.waypoint.peer,),
                tuple(sorted(opened)),
                TCP,
                pods=use.pods,
                origin="waypoint",
                path=str(use.waypoint),
            )
            self.connections.append(self.by_service[use.service])

    def _can_be_judged(self, connection: Connection, use: Use) -> bool:
        caller = connection.peers[-1]
        if not connection.pods <= use.pods:
            if connection.pods in self._has_a_service and not connection.pods & use.pods:
                return False  # its selector has other keys, and is meant for another Service
            cause = "its selector may leave out some of that Service's pods"
            fix = "Use only labels of the Service's selector"
        # Only a gateway's account is known to stand for its labels.
        elif caller.labels and not (connection.origin == "expose" and caller.account):
            cause = "a waypoint sees no caller's labels"
            fix = "Replace its remoteSelector with a remoteServiceAccount"
            if connection.origin == "expose":
                fix = "Have the gateway's serviceAccount set"
        else:
            return True
        message = (
            f"{connection.path or 'A route'} admits no call to the Service {use.service} through "
            f"{use.waypoint}, since {cause}. {fix}."
        )
        self.findings.append(Reason.ShutAtWaypoint(message))
        return False

    def _name_unknown_ports(self, use: Use, targets: dict[int, Target]) -> None:
        for name in (target.port_name for target in targets.values() if not target.ports):
            finding = Reason.TargetPortUnknown(
                f"The Service {use.service} admits no call to the port named {name} through "
                f"{use.waypoint}, since no running pod shows its number. Wait for one, or give "
                "the Service a number."
            )
            self.findings += [finding] if finding not in self.findings else []

    def _to_waypoints(self) -> Iterator[Connection]:
        """A call that passes a waypoint leaves its pod for the waypoint's."""
        for call in self.requested.connections:
            callee = call.peers[-1]
            is_call = call.origin == "allow" and call.direction == "Egress"
            if is_call and call.protocols != ("UDP",) and not callee.cidr:
                for waypoint in self._around.waypoints.before(callee):
                    if not callee.includes(waypoint.peer):
                        peers = (waypoint.peer._replace(account=""),)
                        yield Connection(
                            "Egress", peers, (TUNNEL_PORT,), TCP, pods=call.pods, origin="waypoint"
                        )

    def _of_waypoints(self) -> Iterator[Connection]:
        """Give the pods of those that run here what they need, to serve whoever may use them."""
        for waypoint in self._around.waypoints.running_in(self._namespace):
            own = list(self._around.by_mode["sidecar"])
            if waypoint.is_shared or self._around.can_judge_at(waypoint, self._namespace):
                own.append(Connection("Ingress", (Peer(ANY),), (TUNNEL_PORT,), TCP))
                own.append(Connection("Egress", self._served_by(waypoint), (), TCP))
            for each in own if waypoint.serves else ():
                yield each._replace(pods=waypoint.peer.labels, origin="waypoint")

    def _served_by(self, waypoint: Waypoint) -> tuple[Peer, ...]:
        """Other tenants' Services and ServiceEntries may lead anywhere."""
        return anywhere("") if waypoint.is_shared else (Peer(self._namespace),)


def _leads_to(target: Target, connection: Connection) -> bool:
    """Say whether a connection has every port of the pods that a Service's port leads to."""
    return bool(target.ports) and set(target.ports) <= set(connection.ports or target.ports)
