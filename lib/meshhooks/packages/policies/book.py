"""One run's view of policies: which Packages get them, and the rules of each."""

from collections.abc import Sequence
from typing import Literal

from meshhooks import Case, Snapshots
from meshhooks.packages.feature import Want
from meshhooks.packages.model import Package
from meshhooks.packages.policies.addresses import Addresses
from meshhooks.packages.policies.rules import Asked, Mode, Rule, Rulebook
from meshhooks.packages.settings import PolicySettings
from meshhooks.provisional import Json, covers

_LABEL_OF = {"ambient": "istio.io/dataplane-mode=ambient", "sidecar": "istio-injection=enabled"}
_OPEN_WITHOUT = {
    "networkPolicies": "its pods may reach anything, UDP is open, and callers are not told apart "
    "by their labels",
    "authorizationPolicies": "no caller's account is checked, and a caller that ambient tunnels "
    "reaches every port of a pod that admits it",
}


class Book:
    def __init__(self, snapshots: Snapshots, settings: PolicySettings):
        self.settings = settings
        services = None
        if settings["enabled"] and "services" in snapshots:
            services = {(each["namespace"], each["name"]): each for each in snapshots["services"]}
        self._rulebook = Rulebook(settings, Addresses(snapshots, settings), services)
        self._namespaces = {each["name"]: each for each in snapshots["namespaces"]}
        self._asked: dict[tuple[str, str], Asked | None] = {}

    def covers(self, package: Package) -> bool:
        """Say whether the settings give a Package policies."""
        return self.settings["enabled"] and covers(self.settings["namespaces"], package.namespace)

    def read(self, case: Case, package: Package, routes: Sequence[Want], fault: str) -> None:
        """Work out the rules of a covered Package, once for both layers."""
        place = package.namespace, package.name
        if package.namespace == self.settings["rootNamespace"]:
            message = (
                f"It gets no policy, since one in Istio's root namespace {package.namespace} would "
                "bind the whole mesh. Move it, or have packages.policies.namespaces leave it out."
            )
            case.find("error", "RootNamespace", message)
            return
        if not case.check("its allow and monitor sections are valid", not fault):
            case.find("error", "InvalidPolicies", f"{fault} Its policies stay as they are.")
            self._asked[place] = None
            return
        for layer, is_on in (
            ("networkPolicies", self.settings["networkPolicies"]),
            ("authorizationPolicies", self.settings["authorizationPolicies"]),
        ):
            if not is_on:
                message = f"packages.policies.{layer} is off, so {_OPEN_WITHOUT[layer]}."
                case.find("warning", "PolicyLayerOff", message)
        served = [
            want.route
            for want in routes
            if want.route and want.grant != "lost" and (want.grant != "withheld" or want.observed)
        ]
        self._asked[place] = self._rulebook.read(case, package, self._modes(case, package), served)

    def asked_by(self, package: Package) -> Asked | None:
        """Give its rules, which are none if it is to have no policy. None means a fault."""
        return self._asked.get((package.namespace, package.name), Asked([], ()))

    def for_layer(
        self, package: Package, layer: Literal["networkPolicies", "authorizationPolicies"]
    ) -> list[Rule] | None:
        """Give its rules for one layer. None means a fault, so that its policies stay."""
        if not self.settings[layer]:
            return []
        asked = self.asked_by(package)
        return asked.rules if asked else None

    def rules_of(self, package: Package) -> list[Rule]:
        """Give its rules, or none where they are not known."""
        asked = self.asked_by(package)
        return asked.rules if asked else []

    def _modes(self, case: Case, package: Package) -> list[Mode]:
        wanted: Mode = package.serviceMesh.get("mode") or "ambient"
        record = self._namespaces.get(package.namespace)
        labelled = _labelled_modes(record) if record else [wanted]
        if labelled == [wanted]:
            return labelled
        others = [mode for mode in labelled if mode != wanted]
        state = f"is labelled for {' and '.join(labelled)}" if labelled else "has no mesh label"
        effect = "it gets the rules of both" if others else "only the NetworkPolicies may bind"
        fix = f"Label the namespace {_LABEL_OF[wanted]}"
        if others:
            fix += f" and remove its {others[0]} label, or set serviceMesh.mode to {others[0]}"
        message = f"Its mode is {wanted}, but its namespace {state}, so {effect}. {fix}."
        case.find("warning", "MeshModeDiffers", message)
        return [wanted, *others]


def _labelled_modes(namespace: Json) -> list[Mode]:
    modes: list[Mode] = ["ambient", "sidecar"]
    return [mode for mode in modes if namespace[mode]]
