"""What `meshhooks doctor` checks for this hook."""

from collections.abc import Iterable, Mapping

from meshhooks import Advice, Inspection
from meshhooks.packages.doctor import crd, gateway_api, gateways, policies


def checks(cluster: Inspection) -> Mapping[str, Iterable[Advice]]:
    return {
        "the Package CRD": crd.check(cluster),
        "the gateways": gateways.check(cluster),
        "Gateway API": gateway_api.check(cluster),
        "the policies": policies.check(cluster),
    }
