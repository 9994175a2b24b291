"""What `doctor` checks where Packages get policies: that the settings name real pods."""

from collections.abc import Iterator, Mapping
from typing import Literal

from meshhooks import Advice, Inspection, selectors
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.policies.surroundings import DEFAULT_LABELS
from meshhooks.packages.settings import Settings


def check(cluster: Inspection) -> Iterator[Advice]:
    """A name that matches no pod would lock that caller out of every Package."""
    settings: Settings = cluster.settings
    policies = settings["policies"]
    if not policies["enabled"]:
        return
    if policies["networkPolicies"]:
        yield "note", "NetworkPolicies bind only where the CNI enforces them. This cannot tell."
    served = cluster.served("security.istio.io/v1beta1", "AuthorizationPolicy")
    if policies["authorizationPolicies"] and served is False:
        yield "problem", "There is no AuthorizationPolicy kind, so no Package gets a policy."

    dns, istiod, prometheus = policies["dns"], policies["istiod"], policies["prometheus"]
    for name, given, account in (
        ("dns", dns, ""),
        ("istiod", istiod, ""),
        ("prometheus", prometheus, prometheus["serviceAccount"]),
    ):
        labels = given.get("podLabels", DEFAULT_LABELS[name])
        fault = _fault(cluster, given["namespace"], labels, account)
        # Many clusters have no Prometheus, and NodeLocal DNS goes by address.
        is_optional = name == "prometheus" or (name == "dns" and dns["cidrs"])
        yield _line(f"packages.policies.{name}", fault, "note" if is_optional else "problem")
    gateways = Gateways(settings)
    for name in dict.fromkeys(("tenant", *settings["gateways"])):
        gateway = gateways.of({"gateway": name})
        if gateway.api == "gateway-api":  # istiod names those pods
            continue
        fault = _fault(cluster, gateway.namespace, gateway.pod_labels, gateway.account)
        level: Literal["note", "problem"] = "problem" if name in settings["gateways"] else "note"
        yield _line(f"packages.gateways.{name}", fault, level)


def _fault(cluster: Inspection, namespace: str, labels: Mapping[str, str], account: str) -> str:
    selector = ",".join(f"{key}={value}" for key, value in labels.items())
    pods = cluster.objects("v1", "Pod", namespace, selectors.parse({"matchLabels": labels}))
    if not pods:
        return f"no pod in {namespace} has {selector}; set `podLabels` or `namespace`"
    accounts = {pod["spec"].get("serviceAccountName", "default") for pod in pods}
    if account and accounts != {account}:
        return f"its pods run as {', '.join(sorted(accounts))}, not {account}; set `serviceAccount`"
    return ""


def _line(setting: str, fault: str, level: Literal["note", "problem"]) -> Advice:
    if fault:
        return level, f"Policies would lock out {setting}: {fault}."
    return "ok", f"{setting} names pods that exist."
