"""What one run knows: the settings and the snapshots, indexed."""

from typing import NamedTuple

from meshhooks import Case, Snapshots
from meshhooks.packages.extras import Extras
from meshhooks.packages.feature import (
    ROUTES,
    Context,
    Faults,
    Feature,
    Part,
    mark_of,
)
from meshhooks.packages.features import FEATURES
from meshhooks.packages.gateway_api.parents import Parents
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.inventory import Inventory, owns
from meshhooks.packages.matching import is_egress
from meshhooks.packages.model import (
    ESSENTIAL_KINDS,
    KUBERNETES_ROUTES,
    ROUTE_KINDS,
    SERVICE_ENTRY,
    Child,
    Package,
)
from meshhooks.packages.resolution import References
from meshhooks.packages.settings import Settings
from meshhooks.packages.status import Checked
from meshhooks.packages.validation import Rules
from meshhooks.provisional import FEATURE, plural_of, records


class Admitted(NamedTuple):
    """A valid Package on its way through the features."""

    case: Case
    package: Package
    had: list[str]  # the hosts that it was last known to have
    parts: dict[str, Part]  # by kind
    extras: list[str]  # the features beside routes that it gets
    context: Context


class Run:
    def __init__(self, snapshots: Snapshots, settings: Settings):
        self.is_preview = snapshots.preview
        self.gateways = Gateways(settings)
        self.rules = Rules(self.gateways)
        self.references = References(snapshots)
        self.parents = Parents(snapshots, self.gateways)
        self.extras = Extras(snapshots, settings, FEATURES)
        missing = [each for each in FEATURES if each.snapshot not in snapshots]
        self.absent_from_istio = [each.kind for each in missing if each.kind in ESSENTIAL_KINDS]
        # A feature that lacks one of its CRDs is left out whole, and holds up no other.
        usable = [
            each
            for each in FEATURES
            if not self.extras.lacks_a_kind(each.name)
            and (each.is_on(settings) or snapshots[each.snapshot])
        ]
        # The kinds that compete for the same hosts.
        self.contests = [
            [each for each in usable if each.kind in kinds]
            for kinds in (ROUTE_KINDS, (SERVICE_ENTRY,))
        ]
        self.others = [each for each in usable if each.name != ROUTES]
        self.api_versions = {
            each.kind: snapshots.api_version(each.snapshot, each.api_version) for each in FEATURES
        }
        by_kind = {}
        for feature in FEATURES:
            kind = feature.kind
            if kind not in KUBERNETES_ROUTES:
                child_of = records.builder(Child, apiVersion=self.api_versions[kind], kind=kind)
                by_kind[kind] = list(map(child_of, snapshots[feature.snapshot]))
        for kind in KUBERNETES_ROUTES:
            by_kind[kind] = [self.parents.child(kind, each) for each in snapshots[plural_of(kind)]]
        names = {each["uid"]: each["name"] for each in snapshots["packages"] if each["uid"]}
        self.inventory = Inventory(by_kind, names)

    def take_in(
        self, case: Case, package: Package, had: list[str], extras: list[str], faults: Faults
    ) -> Admitted:
        """Start a Package on its way, with what a feature may read of it."""
        parts: dict[str, Part] = {}
        shared = self.inventory, self.extras.book
        context = Context(
            case, package, self.gateways, parts, *shared, faults, self.parents, self.references
        )
        return Admitted(case, package, had, parts, extras, context)

    def add_part(self, feature: Feature, admitted: Admitted) -> None:
        """Ask a feature what a Package wants, and pair that with the objects that are there."""
        package, parts, context = admitted.package, admitted.parts, admitted.context
        wants = feature.wants(context)
        if wants is None:
            return
        kind, marks = feature.kind, (mark_of(feature.name), "")  # UDS Core's objects have none
        of_kind = self.inventory.candidates_of_kind(package, kind)
        candidates = [child for child in of_kind if child.annotation(FEATURE) in marks]
        wants, unmatched = feature.match(context, wants, candidates)
        version = self.api_versions[kind]
        parts[kind] = Part(feature.name, version, kind, wants, unmatched, feature.is_urgent)

    def checked(self, in_full: bool) -> Checked:
        """Say how far it could be checked that a Package's routes lead somewhere."""
        if not self.references.sees_any:
            return "unseen"
        return "all" if in_full else "not all"

    def own(self, package: Package) -> list[Child]:
        """List a Package's children."""
        return [
            child
            for child in self.inventory.candidates(package)
            if owns(package, child) and not is_egress(child, self.gateways)
        ]

    def routed(self, package: Package) -> list[str]:
        """List the hosts for which a Package has a route."""
        return [
            host
            for child in self.inventory.candidates(package)
            if child.kind in ROUTE_KINDS and owns(package, child)
            for host in child.hosts
        ]
