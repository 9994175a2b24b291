"""One namespace's policies. They add up, so its Packages are decided together."""

from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter

from meshhooks import Plan, Ref
from meshhooks.packages.model import AUTHORIZATION_POLICY, NETWORK_POLICY, Child
from meshhooks.packages.policies import leftovers
from meshhooks.packages.policies.changes import Changes, Transition, take_out
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.hazards import HandWritten, Hazard, Hazards
from meshhooks.packages.policies.layers import Layer
from meshhooks.packages.policies.member import Member
from meshhooks.packages.policies.objects import Objects
from meshhooks.packages.policies.passage import Passage
from meshhooks.packages.policies.requested import Requested
from meshhooks.packages.policies.stored import Stored, is_allow_all
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.policies.tunnel import Tunnel, goes_by_labels
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import Labels

_MAX_ALLOWS, _MAX_PAIRS = 2000, 100_000


class Namespace:
    def __init__(
        self, name: str, members: Sequence[Member], around: Surroundings, hazards: Hazards
    ):
        self.name, self.members, self._hazards = name, members, hazards
        self._cluster, self._layers = around.cluster, around.layers.both
        self._has_mesh = around.cluster.has_layer(name, AUTHORIZATION_POLICY)
        self._refuse_if_too_large()
        self._requesting = [(each, each.requested) for each in members if each.requested]
        self._passage = Passage(name, members, around, hazards, self._undone_by)
        self._tunnel = Tunnel(name, [requested for _, requested in self._requesting], around)
        self.obstacles: list[str] = []  # why it is not as its Packages ask, in sentences

    def decide(self, plan: Plan) -> None:
        """Give each member its changes and its findings."""
        may_close = self._check_hazards() if self._requesting else False
        if not self._present(NETWORK_POLICY):  # its pods still call their remote hosts directly
            may_close = may_close and not any(each.subject.spec.awaited for each in self.members)
        if self._has_mesh:
            is_closed = any(each.is_closed for m in self.members for each in m.stored.values())
            unread = [each.package.name for each in self._unread]
            self._passage.bring_in(unread, may_begin=is_closed or (may_close and not unread))
        for layer in self._layers:
            is_on = self._cluster.has_layer(self.name, layer.kind)
            if is_on:
                self._bring_in(layer, may_close=may_close)
            else:
                self._take_out([each.stored[layer.kind] for each in self.members])
            self._check_leftovers(plan, layer, is_on=is_on)
        if self._has_mesh:
            self._passage.clear_away()
        elif all(member.is_done for member in self.members):
            self._take_out([member.at_waypoint for member in self.members])
        self.obstacles += filter(None, (member.obstacle for member in self.members))

    def _refuse_if_too_large(self) -> None:
        """Some rules are weighed against every other, while all other namespaces wait."""
        every = [each for m in self.members if m.requested for each in m.requested.connections]
        allows = sum(1 for each in every if each.origin == "allow")
        weighed = sum(map(goes_by_labels, every)) + len(self._hand_written) if every else 0
        if allows <= _MAX_ALLOWS and weighed * len(every) <= _MAX_PAIRS:
            return
        message = (
            f"Its namespace is past a limit: {_MAX_ALLOWS:,} entries of `allow`, or {_MAX_PAIRS:,} "
            "pairs of a connection and a rule that is hand-written or goes by labels in any "
            "namespace. Have fewer of those, or split the namespace. Its policies stay as they are."
        )
        for member in (each for each in self.members if each.requested):
            member.requested = None
            member.findings.append(Reason.InvalidPolicies(message))

    def _check_hazards(self) -> bool:
        """Tell each Package of them, and say whether there is none."""
        in_use = (each for _, requested in self._requesting for each in requested.gateways.values())
        found = list(self._hazards.lock_outs(self.name, in_use))
        undoing = list(self._passage.stricter())
        for member, requested in self._requesting if self._hand_written else ():
            for connection in requested.connections:
                if stricter := self._undone_by(connection):
                    undoing.append((member, connection, stricter))
        for member, connection, stricter in undoing:
            entry = f"{connection.path or 'a route'} of {member.package.ref}"
            cause = f"{entry} would undo {stricter.ref}, which is stricter with its callers"
            fix = "Make that policy a DENY, or narrow the entry"
            found.append(Hazard(Reason.StricterPolicy, cause, fix, connection.pods))
        for reason, cause, fix, pods in found:
            ours = self._ours_for(pods)
            start = f"{ours.ref} is in force, but" if ours else "It gets no policy, since"
            for member, _ in self._requesting:
                member.findings.append(reason(f"{start} {cause}. {fix}."))
        return not found

    def _ours_for(self, pods: Labels) -> Child | None:
        """Give our policy for a selector, or else any."""
        ours = [
            (layer.pods_in(child.spec) != pods, child)
            for layer in self._layers
            for member in self.members
            for child in member.stored[layer.kind].own
            if not child.is_dry_run
        ]
        return min(ours, key=itemgetter(0))[1] if ours else None

    def _bring_in(self, layer: Layer, *, may_close: bool) -> None:
        kind = layer.kind
        is_closed = any(member.stored[kind].is_closed for member in self.members)
        unread = self._unread
        if unread and not is_closed:
            message = (
                f"It gets no first policy, since that would shut out the callers of "
                f"{unread[0].package.ref}, which {unread[0].why_unread}. Mend or delete that one."
            )
            for member, _ in self._requesting:
                member.findings.append(Reason.PoliciesHeld(message))
        may_close = may_close and not unread
        has_none = all(member.stored[kind].is_empty for member in self.members)
        is_open = has_none and not self._has_garbage(kind)

        every = [self._objects(member, requested, layer) for member, requested in self._requesting]
        must_wait = self._would_leak if kind == NETWORK_POLICY else self._undone_by
        transition = Transition(
            every,
            lambda connection: self._passage.must_wait(connection) or must_wait(connection),
            self._cluster,
            is_closed=is_closed,
            may_close=may_close,
            unread={each.package.name for each in unread},
        )
        for (member, _), objects in zip(self._requesting, every, strict=True):
            member.changes.append(self._passage.with_guards(transition.of(objects), objects))
            member.name_what_is_not_adopted(objects)
            if objects.requested.has_routes_due and (may_close or not is_open):
                member.admit(objects)
        for member in self.members if not is_open else ():
            if not member.requested:
                member.admitted = {}

    def _objects(self, member: Member, requested: Requested, layer: Layer) -> Objects:
        connections = requested.connections
        if layer.kind == AUTHORIZATION_POLICY:
            connections = [self._tunnel.narrowed(each) for each in connections]
            member.findings += self._tunnel.shortfalls(connections)
        return Objects(member.stored[layer.kind], requested, connections)

    def _take_out(self, every: Sequence[Stored]) -> None:
        """`every` has each member's objects of one layer."""
        if not every:
            return
        layer, by_member = every[0].layer, dict(zip(self.members, every, strict=True))
        kind = layer.kind
        having = [each for each in self.members if by_member[each].own]
        has_garbage = self._has_garbage(kind)
        if not having and not has_garbage:
            return
        for member in self.members:
            member.admitted = {}
        if kind in self._cluster.kept_layers.get(self.name, ()):
            for member in having:
                found = member.subject.case.findings
                member.findings += [
                    each for each in found if each.reason == Reason.ChangeNotConfirmed.name
                ]
            return
        leaving = [each for each in having if each.subject.state in ("valid", "invalid")]
        staying = [each for each in having if each not in leaving]
        changes: dict[Ref, Changes] = {}
        if not staying and not has_garbage:
            changes = take_out([by_member[each] for each in leaving], layer)
        for member in leaving:
            member.changes.append(changes.get(member.package.ref, Changes([], [], is_done=False)))
            for other in staying[:1]:
                message = (
                    f"Its policies are switched off, but stay: those of {other.package.ref}, "
                    f"which {other.why_unread}, would shut out its callers. Mend that one."
                )
                member.findings.append(Reason.PoliciesLeftBehind(message))

    def _has_garbage(self, kind: str) -> bool:
        """Say whether a deleted Package's policies are in force, until they are collected."""
        owned = (c for c in self._present(kind) if c.packageName and not is_allow_all(c))
        return any(leftovers.stray(child, self._cluster.inventory) for child in owned)

    def _check_leftovers(self, plan: Plan, layer: Layer, *, is_on: bool) -> None:
        present, inventory = self._present(layer.kind), self._cluster.inventory
        if len(present) == sum(len(member.stored[layer.kind].own) for member in self.members):
            return
        self.obstacles += filter(None, (leftovers.stray(child, inventory) for child in present))
        for child in filter(is_allow_all, present):
            is_safe = leftovers.can_go(
                child,
                present,
                [member.package for member in self.members],
                layer,
                is_settled=is_on and all(member.is_done for member, _ in self._requesting),
            )
            paused = [each.package for each in self.members if each.subject.state == "paused"]
            is_paused = inventory.owner_of(child) in paused
            if error := leftovers.clear(plan, child, present, is_safe=is_safe, is_paused=is_paused):
                for member in self.members:
                    member.findings.append(error)

    def _undone_by(self, connection: Connection) -> Child | None:
        return self._hazards.undone_by(connection, self._hand_written, self.name)

    def _would_leak(self, connection: Connection) -> bool:
        return self._has_mesh and self._tunnel.would_leak(connection)

    def _present(self, kind: str) -> list[Child]:
        return self._cluster.inventory.in_namespace(kind, self.name)

    @cached_property
    def _unread(self) -> list[Member]:
        """The members whose connections are not known."""
        remaining = (each for each in self.members if each.subject.state != "being deleted")
        return [each for each in remaining if not each.requested]

    @cached_property
    def _hand_written(self) -> list[HandWritten]:
        return self._hazards.hand_written(self.name) if self._has_mesh else []
