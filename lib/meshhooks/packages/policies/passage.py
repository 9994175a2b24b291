"""One namespace's calls through waypoints, kept in order with the policies of its pods."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from meshhooks.packages.model import AUTHORIZATION_POLICY, Child
from meshhooks.packages.policies.at_waypoint import AtWaypoint
from meshhooks.packages.policies.changes import Changes
from meshhooks.packages.policies.connections import TUNNEL_PORT, Connection
from meshhooks.packages.policies.detours import Detours
from meshhooks.packages.policies.hazards import Hazards
from meshhooks.packages.policies.layers import of_service
from meshhooks.packages.policies.member import Member
from meshhooks.packages.policies.objects import Objects
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import Labels


class Passage:
    def __init__(
        self,
        namespace: str,
        members: Sequence[Member],
        around: Surroundings,
        hazards: Hazards,
        is_undone: Callable[[Connection], object],
    ):
        """Add to each member's connections those that waypoints call for."""
        self._namespace, self._members, self._around = namespace, members, around
        self._hazards = hazards
        uses = around.waypoints.uses(namespace)
        self._uses = [use for use in uses if around.can_judge_at(use.waypoint, namespace)]
        self._hand_written = {
            of_service(use.service): hazards.at_waypoint(namespace, use) for use in self._uses
        }
        self._every = [
            (each, Detours(each.requested, self._uses, around, is_undone))
            for each in members
            if each.requested
        ]
        self._guards: dict[str, Mapping[Labels, Child | None]] = {}  # by Package
        self._policies = AtWaypoint(
            namespace,
            [(member.at_waypoint, detours) for member, detours in self._every],
            around,
            is_needed=self._is_needed(),
            is_undone=self._undone_by,
        )
        for member, detours in self._every:
            self._join(member, detours)

    def stricter(self) -> Iterator[tuple[Member, Connection, Child]]:
        """List the connections that would undo a hand-written policy at a waypoint."""
        for member, detours in self._every:
            for connection in detours.judged:
                if policy := self._undone_by(connection):
                    yield member, connection, policy

    def bring_in(self, unread: Sequence[str], *, may_begin: bool) -> None:
        for member, detours in self._every:
            name = member.package.name
            changes, self._guards[name] = self._policies.of(
                member.at_waypoint, detours, unread, may_begin=may_begin
            )
            member.changes.append(changes)
            for use in self._uses if may_begin else ():
                if use.by_gateways and not self._policies.has_arrived(name, use.service):
                    member.withhold(use.service)

    def must_wait(self, connection: Connection) -> bool:
        """Say whether it would let calls through a waypoint that is not yet seen to judge them."""
        return not self._is_guarded and self._lets_through(connection)

    def with_guards(self, changes: Changes, objects: Objects) -> Changes:
        """Have the writes that let calls through a waypoint rely on the policies there."""
        guards = [child for child in self._guards.get(objects.package.name, {}).values() if child]
        if objects.is_done or not guards:
            return changes
        if all(need.is_stored for need in objects.needs if self._lets_through(need.connection)):
            return changes
        writes = [each._replace(relies_on=[*each.relies_on, *guards]) for each in changes.writes]
        return changes._replace(writes=writes)

    def clear_away(self) -> None:
        """Delete the policies that are no longer needed, once the pods' own are as asked."""
        is_settled = all(member.is_done for member in self._members)
        for member in (each for each, _ in self._every if not each.at_waypoint.is_empty):
            of_pods = [child for stored in member.stored.values() for child in stored.own]
            if removals := self._policies.surplus(member.at_waypoint, of_pods):
                due = [each for each in removals if is_settled and not each.observed.deleting]
                member.changes.append(Changes([], due, is_done=False))

    @cached_property
    def _is_guarded(self) -> bool:
        return all(all(guards.values()) for guards in self._guards.values())

    def _is_needed(self) -> bool:
        """They come before the label where the pods would admit a waypoint as any other caller."""
        waypoints, home = self._around.waypoints, self._namespace
        if not self._every or not self._around.cluster.has_layer(home, AUTHORIZATION_POLICY):
            return False
        if waypoints.is_named_in(home) or waypoints.running_in(home):
            return True
        if any(each.at_waypoint.own for each in self._members if not each.requested):
            return True  # its pods may still admit one
        asked = (each for _, detours in self._every for each in detours.requested.connections)
        return any(map(self._lets_through, asked))

    def _lets_through(self, connection: Connection) -> bool:
        """Say whether it admits a waypoint, by whatever rule, or admits callers to one."""
        if not connection.is_incoming_tcp:
            return False
        if connection.is_of_a_waypoint:
            return connection.ports == (TUNNEL_PORT,)
        caller = connection.peers[-1]
        return any(
            (each.is_shared or each.namespace == self._namespace) and caller.includes(each.peer)
            for each in self._around.waypoints.running_in(caller.namespace)
        )

    def _join(self, member: Member, detours: Detours) -> None:
        requested = detours.requested
        requested.connections += detours.connections
        member.findings += detours.findings
        by_gateways = {use.service for use in self._uses if use.by_gateways}
        for destination, connections in requested.by_destination.items():
            if destination.service in by_gateways & detours.by_service.keys():
                connections.append(detours.by_service[destination.service])
        admitted = (use.waypoint for use in self._uses if use.service in detours.by_service)
        for waypoint in dict.fromkeys(each for each in admitted if each.is_shared):
            message = (
                f"Its pods admit {waypoint}, which other namespaces may use. Whoever may write a "
                "route or a ServiceEntry there can call them as that waypoint. If you do not "
                "trust those, use a waypoint that serves this namespace alone."
            )
            member.findings.append(Reason.WaypointShared(message))

    def _undone_by(self, connection: Connection) -> Child | None:
        rules = self._hand_written[connection.pods]
        return self._hazards.undone_by(connection, rules, self._namespace)
