"""Each feature's own condition. A Package that gets only routes has `Ready` alone."""

from collections.abc import Sequence
from typing import NamedTuple

from meshhooks.packages.feature import MONITORS, POLICIES, ROUTES
from meshhooks.provisional import Finding, Result

CONDITIONS = {ROUTES: "RoutesReady", POLICIES: "PoliciesReady", MONITORS: "MonitorsReady"}
# With these reasons, the writes for this generation have been sent, or have failed.
TRIED = ("Reconciling", "WriteRefused", "NoAnswer")

# With these findings a feature has not done all that was asked. Any other error is a route's.
_SHORTFALLS = {
    POLICIES: (
        *("InvalidPolicies", "RootNamespace", "PolicyKindMissing", "PoliciesLeftBehind"),
        *("AddressUnknown", "BackendNotSelected", "PolicyNotAdopted"),
    ),
    MONITORS: ("InvalidMonitors", "MonitorKindMissing", "MonitorsLeftBehind"),
}
_IN_PLACE = {
    ROUTES: "Every route is in place.",
    POLICIES: "Its policies are stored. NetworkPolicies bind only where the CNI enforces them.",
    MONITORS: "Its monitors are stored.",
}
_BY_STATE = (
    ("refused", "WriteRefused", "The API server refused one of its objects."),
    ("unreachable", "NoAnswer", "The API server gave no answer about one of its objects."),
    ("deferred", "Waiting", "Some of its writes wait for a later run."),
    ("stale", "Waiting", "Some of its writes wait for a later run."),
    ("allowed", "Reconciling", "Its objects have not yet been seen as desired."),
)


class FeatureStatus(NamedTuple):
    name: str
    kinds: tuple[str, ...]
    checked: bool = True

    def verdict(
        self, findings: Sequence[Finding], results: Sequence[Result]
    ) -> tuple[str, str, str]:
        """Return its condition's status, reason and message."""
        states = {each.state for each in results if each.step.writes[0].target.kind in self.kinds}
        for state, reason, message in _BY_STATE:
            if state in states:
                return "False", reason, message
        if own := [finding for finding in findings if self._is_shortfall(finding)]:
            return "False", own[0].reason, " ".join(finding.message for finding in own)
        if not self.checked:
            return "Unknown", "NotChecked", "It keeps what it has, for the reason that Ready gives."
        return "True", "InPlace", _IN_PLACE[self.name]

    def _is_shortfall(self, finding: Finding) -> bool:
        if self.name != ROUTES:
            return finding.reason in _SHORTFALLS[self.name]
        of_others = ("WriteRefused", *_SHORTFALLS[POLICIES], *_SHORTFALLS[MONITORS])
        return finding.severity == "error" and finding.reason not in of_others
