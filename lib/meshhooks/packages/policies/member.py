"""One Package's part in its namespace's policies, and what its status says of them."""

from collections.abc import Mapping, Sequence

from meshhooks import Finding
from meshhooks.packages.model import AUTHORIZATION_POLICY, NETWORK_POLICY, POLICY_KINDS, Child
from meshhooks.packages.outcome import (
    NOT_CHECKED,
    RECONCILING,
    Outcome,
    Readiness,
    kind_missing,
    left_behind,
    readiness,
)
from meshhooks.packages.policies import leftovers
from meshhooks.packages.policies.changes import Changes
from meshhooks.packages.policies.objects import MAX_PORTS, Objects, are_too_large
from meshhooks.packages.policies.requested import Requested
from meshhooks.packages.policies.stored import MARK, Stored
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import Routes
from meshhooks.packages.routes.model import Destination
from meshhooks.packages.spec import Subject

CONDITION = "PoliciesReady"

_IN_PLACE = "Its policies are stored. NetworkPolicies bind only where the CNI enforces them."
# All else is a shortfall.
_HARMLESS = (
    Reason.PolicyLayerOff.name,
    Reason.MeshModeDiffers.name,
    Reason.AccountIgnored.name,
    Reason.DenyWaiting.name,
    Reason.WaypointShared.name,
)
_SWITCHES = {NETWORK_POLICY: "networkPolicies", AUTHORIZATION_POLICY: "authorizationPolicies"}
_OPEN_WITHOUT = {
    NETWORK_POLICY: "its pods may reach anything, UDP is open, and callers are not told apart "
    "by their labels",
    AUTHORIZATION_POLICY: "no caller's account is checked, and a caller that ambient tunnels "
    "reaches every port of a pod that admits it",
}


class Member:
    def __init__(self, subject: Subject, routes: Routes | None, around: Surroundings):
        self.subject, self.package, self._around = subject, subject.package, around
        self._is_covered = around.cluster.has_policies(self.package.namespace)
        self.stored = {
            layer.kind: Stored(self.package, layer, around.cluster.inventory)
            for layer in around.layers.both
        }
        self.at_waypoint = Stored(self.package, around.layers.waypoint, around.cluster.inventory)
        self.findings: list[Finding] = []
        self.changes: list[Changes] = []
        self.admitted: dict[Destination, list[Child]] | None = None
        self.requested = self._request(routes) if routes and self._is_covered else None

    @property
    def is_done(self) -> bool:
        return all(each.is_done for each in self.changes)

    @property
    def why_unread(self) -> str:
        """Why its connections are not known, to follow its name."""
        return "has a fault" if self.subject.state == "valid" else f"is {self.subject.state}"

    @property
    def obstacle(self) -> str:
        """Why its share of the namespace may not be as it asks."""
        if self.requested:
            is_as_asked = self.is_done and not self._shortfalls()
            return "" if is_as_asked else f"{self.package.ref} does not have all its policies."
        has_let_go = not any(each.own for each in (*self.stored.values(), self.at_waypoint))
        if self.subject.state == "released" and has_let_go:
            return ""  # its objects count as hand-written
        return f"{self.package.ref} {self.why_unread}."

    def admit(self, objects: Objects) -> None:
        """Narrow the destinations that a route may lead to, to those that this layer admits."""
        by_destination = objects.requested.by_destination
        if self.admitted is None:
            self.admitted = {destination: [] for destination in by_destination}
        needs = {need.connection.identity: need for need in objects.needs}
        for destination in list(self.admitted):
            own = [needs[each.identity] for each in by_destination[destination]]
            if all(need.is_stored for need in own):
                self.admitted[destination] += [need.holder for need in own if need.holder]
            else:
                del self.admitted[destination]

    def withhold(self, service: str) -> None:
        """Let no new route lead to a Service."""
        if self.requested and self.requested.has_routes_due:
            if self.admitted is None:
                self.admitted = {destination: [] for destination in self.requested.by_destination}
            self.admitted = {
                to: each for to, each in self.admitted.items() if to.service != service
            }

    def name_what_is_not_adopted(self, objects: Objects) -> None:
        """Warn of each policy that looks like the Package's, and stays as it is."""
        for child in objects.not_adopted:
            message = (
                f"{child.ref} is UDS Core's, and matches no rule that is handled here. It stays in "
                "force until you delete it."
            )
            self.findings.append(Reason.PolicyNotAdopted(message))
        self.findings += leftovers.released_unnoted(objects.stored, self._around.cluster.inventory)

    def outcome(self, obstacles: Sequence[str]) -> Outcome:
        """Sum up. `obstacles` are why its namespace is not as its Packages ask."""
        is_covered, is_done = self._is_covered, self.is_done
        sees_none = self._around.cluster.visible.isdisjoint(POLICY_KINDS)
        if not is_covered and sees_none and self.package.has_condition(CONDITION):
            self.findings.append(Reason.PoliciesLeftBehind(left_behind(MARK)))
        if self.package.was_refused and self.requested and self._lacks_a_deny():
            message = (
                "Its default deny waits for its other policies, so the pods that those do not "
                "select are open. Have the refusal ended."
            )
            self.findings.append(Reason.DenyWaiting(message))
        shortfalls = self._shortfalls()
        said: Readiness | None = None
        if shortfalls:
            said = readiness(shortfalls, "")
        elif not is_done:
            said = RECONCILING
        elif is_covered and not self.requested:
            said = NOT_CHECKED
        elif is_covered and obstacles:
            message = f"Its own policies are stored, but they add up with others. {obstacles[0]}"
            self.findings.append(Reason.NamespaceNotReady(message))
            said = readiness(self.findings[-1:], "")
        elif is_covered:
            said = readiness((), _IN_PLACE)
        return Outcome(
            CONDITION,
            POLICY_KINDS,
            said,
            self.findings,
            writes=[write for each in self.changes for write in each.writes],
            removals=[removal for each in self.changes for removal in each.removals],
            waits=not is_done and not shortfalls,
        )

    def _lacks_a_deny(self) -> bool:
        lacking = (kind for kind, stored in self.stored.items() if not stored.is_closed)
        return any(self._around.cluster.has_layer(self.package.namespace, kind) for kind in lacking)

    def _shortfalls(self) -> list[Finding]:
        found = [each for each in self.findings if each.reason not in _HARMLESS]
        return sorted(found, key=lambda finding: finding.severity != "error")

    def _request(self, routes: Routes) -> Requested | None:
        cluster, namespace = self._around.cluster, self.package.namespace
        settings: Mapping[str, object] = self._around.settings
        for kind, switch in _SWITCHES.items():
            if settings[switch] and kind not in cluster.visible:
                return self._refuse(Reason.PolicyKindMissing(kind_missing(MARK, kind)))
        if namespace == settings["rootNamespace"]:
            message = (
                f"It gets no policy, since one in Istio's root namespace {namespace} would "
                "bind the whole mesh. Move it, or have packages.policies.namespaces leave it out."
            )
            return self._refuse(Reason.RootNamespace(message))
        fault = self.subject.spec.policies_fault
        if not self.subject.case.check("its allow section is valid", not fault):
            return self._refuse(Reason.InvalidPolicies(f"{fault} Its policies stay as they are."))

        requested = Requested(routes, self._around, is_first=self._lacks_a_deny())
        if are_too_large(requested.connections):
            message = (
                f"Its policies would list over {MAX_PORTS:,} ports, since each selector repeats "
                "the rules of the wider ones. Give those selectors, or drop their ports. "
                "Its policies stay as they are."
            )
            return self._refuse(Reason.InvalidPolicies(message))
        for kind, switch in _SWITCHES.items():
            if not cluster.has_layer(namespace, kind):
                message = f"packages.policies.{switch} is off, so {_OPEN_WITHOUT[kind]}."
                self.findings.append(Reason.PolicyLayerOff(message))
        self.findings += requested.findings
        return requested

    def _refuse(self, finding: Finding) -> Requested | None:
        self.findings.append(finding)
        return None
