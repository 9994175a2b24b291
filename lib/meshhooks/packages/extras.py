"""What surrounds the features that can be switched off: their checks, conditions and previews."""

from collections.abc import Mapping, Sequence

from meshhooks import Case, Snapshots
from meshhooks.packages.feature import (
    MONITORS,
    POLICIES,
    ROUTES,
    Context,
    Faults,
    Feature,
    Part,
    route_wants,
)
from meshhooks.packages.feature_status import CONDITIONS, FeatureStatus
from meshhooks.packages.model import AUTHORIZATION_POLICY, NETWORK_POLICY, Package
from meshhooks.packages.policies.book import Book
from meshhooks.packages.policies.rules import Rule
from meshhooks.packages.settings import Settings
from meshhooks.packages.status import ONLY_IN_PREVIEWS

_LEFT_BEHIND = {POLICIES: "PoliciesLeftBehind", MONITORS: "MonitorsLeftBehind"}
_NO_FAULTS = Faults()


class Extras:
    def __init__(self, snapshots: Snapshots, settings: Settings, features: Sequence[Feature]):
        self.settings, self.book = settings, Book(snapshots, settings["policies"])
        self._kinds: dict[str, tuple[str, ...]] = {}
        self._missing: dict[str, str] = {}  # a kind that a feature needs, by the feature's name
        self._seen: set[str] = set()
        for feature in features:
            self._kinds[feature.name] = (*self._kinds.get(feature.name, ()), feature.kind)
            if feature.snapshot in snapshots:
                self._seen.add(feature.name)
            elif feature.name != ROUTES and feature.is_on(settings):
                self._missing.setdefault(feature.name, feature.kind)

    def lacks_a_kind(self, name: str) -> bool:
        return name in self._missing

    def wanted_by(self, package: Package) -> list[str]:
        """Name the features beside routes that this Package gets."""
        names = [POLICIES] if self.book.covers(package) else []
        if self.settings["monitors"]["enabled"] and package.monitor:
            names.append(MONITORS)
        return names

    def faults(self, package: Package, unchecked: Sequence[str]) -> Faults:
        """Validate the sections that these features read."""
        if not unchecked:
            return _NO_FAULTS
        from meshhooks.packages.validation import policies

        checks = {POLICIES: policies.of_policies, MONITORS: policies.of_monitors}
        found = {name: str(checks[name](package) or "") for name in unchecked}
        return Faults(
            **{
                name: f"{text}." if text and text[-1] != "?" else text
                for name, text in found.items()
            }
        )

    def prepare(self, context: Context, wanted: Sequence[str]) -> None:
        """Work out its rules, now that its routes are granted, or say what stands in the way."""
        case = context.case
        if POLICIES in wanted and POLICIES in self._missing:
            case.find("error", "PolicyKindMissing", self._unusable(POLICIES))
        elif POLICIES in wanted:
            routes = route_wants(context.earlier)
            self.book.read(case, context.package, routes, context.faults.policies)
        if MONITORS in wanted and MONITORS in self._missing:
            case.find("warning", "MonitorKindMissing", self._unusable(MONITORS))

    def statuses(
        self, case: Case, package: Package, wanted: Sequence[str], *, checked: bool
    ) -> list[FeatureStatus]:
        """List the features that get a condition: those that it has or is losing."""
        names = list(wanted)
        stored = [condition["type"] for condition in package.status["conditions"]]
        for name, reason in _LEFT_BEHIND.items():
            if name in names or CONDITIONS[name] not in stored:
                continue
            if name not in self._seen:
                message = (
                    f"Its {name} are switched off, but may still be there, since the hook may not "
                    "see them. Have it given its rights back, as by the chart's rbac.clearAway."
                )
                case.find("warning", reason, message)
                names.append(name)
            elif any(kind in self._kinds[name] for kind in case.written_kinds):
                names.append(name)
        if not names:
            return []
        return [FeatureStatus(name, self._kinds[name], checked) for name in (ROUTES, *names)]

    def describe(self, packages: Sequence[tuple[Case, Package, Mapping[str, Part]]]) -> None:
        """Give each Package its table of connections, and warn of calls that nobody admits."""
        from meshhooks.packages.policies import callers, words

        rules = {package.ref: self.book.rules_of(package) for _, package, _ in packages}
        by_namespace: dict[str, list[Rule]] = {}
        for ref, own in rules.items():
            if own:
                by_namespace.setdefault(ref.namespace, []).extend(own)
        for case, package, parts in packages:
            if not rules[package.ref]:
                continue
            network, mesh = (
                parts[kind].wants if kind in parts else []
                for kind in (NETWORK_POLICY, AUTHORIZATION_POLICY)
            )
            case.details = tuple(words.table(network, mesh))
            for message in callers.unadmitted(package.namespace, rules[package.ref], by_namespace):
                case.find("warning", ONLY_IN_PREVIEWS, message)

    def _unusable(self, name: str) -> str:
        return (
            f"Its {name} are not written, since the cluster has no {self._missing[name]} kind, or "
            f"the hook may not watch it. Have that mended, or packages.{name} switched off."
        )
