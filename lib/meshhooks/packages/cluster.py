"""What one run knows: the settings and the snapshots, indexed."""

from functools import cached_property

from meshhooks import Json, Snapshots, covers, plural_of
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.model import API_VERSIONS, KUBERNETES_ROUTES, NETWORK_POLICY, Child
from meshhooks.packages.ownership import Inventory
from meshhooks.packages.parents import Parents
from meshhooks.packages.settings import Settings, egress_namespaces


class Cluster:
    def __init__(self, snapshots: Snapshots, settings: Settings):
        self.snapshots, self.settings = snapshots, settings
        self.gateways = Gateways(settings)
        self.parents = Parents(snapshots, self.gateways)
        self.api_versions = {
            kind: snapshots.api_version(plural_of(kind), preferred)
            for kind, preferred in API_VERSIONS.items()
        }
        self.visible = {kind for kind in API_VERSIONS if plural_of(kind) in snapshots}
        names = {each["uid"]: each["name"] for each in snapshots["packages"] if each["uid"]}
        by_kind = {kind: self._children(kind) for kind in API_VERSIONS}
        self.of_egress = [each for found in by_kind.values() for each in found if each.is_of_egress]
        # Anywhere else a tenant may have forged the mark, so those count as hand-written.
        homes = egress_namespaces(settings)
        for kind in {each.kind for each in self.of_egress}:
            by_kind[kind] = [
                c for c in by_kind[kind] if not (c.namespace in homes and c.is_of_egress)
            ]
        self.inventory = Inventory(by_kind, names)
        # By namespace, what stays against the settings until they are confirmed.
        self.kept_layers: dict[str, set[str]] = {}
        self.kept_hosts: dict[str, set[str]] = {}

    def has_policies(self, namespace: str) -> bool:
        """Say whether a namespace's Packages get policies."""
        settings = self.settings["policies"]
        is_covered = covers(settings["namespaces"], namespace) or namespace in self.kept_layers
        return settings["enabled"] and is_covered

    def has_layer(self, namespace: str, kind: str) -> bool:
        """Say whether they get policies of this kind."""
        settings = self.settings["policies"]
        is_on = settings["networkPolicies" if kind == NETWORK_POLICY else "authorizationPolicies"]
        is_on = is_on or kind in self.kept_layers.get(namespace, ())
        return is_on and self.has_policies(namespace) and namespace != settings["rootNamespace"]

    @cached_property
    def stores_claims(self) -> bool:
        """Whether the Package CRD is seen to keep `status.claims`."""
        return any("claims" in each["status"] for each in self.snapshots["packages"])

    @cached_property
    def services(self) -> dict[str, dict[str, Json]]:
        """The Services, by namespace and name."""
        found: dict[str, dict[str, Json]] = {}
        for each in self.snapshots["services"]:
            found.setdefault(each["namespace"], {})[each["name"]] = each
        return found

    @cached_property
    def istio_gateways(self) -> dict[str, Json]:
        """Istio's Gateways, by NAMESPACE/NAME."""
        return {f"{each['namespace']}/{each['name']}": each for each in self.snapshots["gateways"]}

    def _children(self, kind: str) -> list[Child]:
        records, api_version = self.snapshots.get(plural_of(kind)), self.api_versions[kind]
        if kind in KUBERNETES_ROUTES:
            return [self.parents.child(kind, record) for record in records]
        return [Child(api_version, kind, **record) for record in records]
