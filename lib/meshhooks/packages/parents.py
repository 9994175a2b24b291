"""The Kubernetes Gateways that the settings name, the routes on them, and their verdicts."""

from collections.abc import Iterator

from meshhooks import Snapshots
from meshhooks.packages.gateways import Gateway, Gateways, Parent
from meshhooks.packages.model import GATEWAY_API, Child
from meshhooks.provisional import Finding, Json

SNAPSHOT = "kubernetes-gateways"
AWAITING = "AwaitingGateway"


class Parents:
    def __init__(self, snapshots: Snapshots, gateways: Gateways):
        self._sees_gateways = SNAPSHOT in snapshots
        # TLSRoute came to `v1` with Gateway API v1.5. Older CRDs would prune fields in silence.
        self.is_usable = "httproutes" in snapshots and "tlsroutes" in snapshots
        self._found = {(each["namespace"], each["name"]): each for each in snapshots[SNAPSHOT]}
        self._gateways = gateways.on_gateway_api()
        self._sides: dict[str, Gateway] = {}

    def side(self, gateway: Gateway) -> Gateway:
        """Give a gateway as Gateway API has it: with the Service and pods that istiod deploys."""
        if gateway.name not in self._sides:
            parent = gateway.parent
            found = self._found.get((parent.namespace, parent.name), {})
            usual = f"{parent.name}-{found.get('class', 'istio')}"
            deployed = found.get("nameOverride") or usual  # the account keeps the usual name
            cluster = gateway.address.partition(".svc.")[2]
            label = {"gateway.networking.k8s.io/gateway-name": parent.name}
            self._sides[gateway.name] = gateway._replace(
                namespace=parent.namespace,
                address=f"{parent.service or deployed}.{parent.namespace}.svc.{cluster}",
                pod_labels=parent.pod_labels or label,
                account=parent.account or found.get("account") or usual,
                is_kubernetes=True,
            )
        return self._sides[gateway.name]

    def child(self, kind: str, record: Json) -> Child:
        """Make a route's record claim its hosts on our gateways, as a VirtualService would."""
        fields = dict(record)
        hosts, refs = fields.pop("hostnames"), []
        listed: list[str] = []
        for each in record["parents"]:
            if _verdict(each, "Accepted").get("status") == "False" and "spec" not in record:
                continue
            place = Parent(each["namespace"], each["name"], each["listener"])
            ours = [gateway for gateway in self._gateways if gateway.parent.overlaps(place)]
            refs += [gateway.ref for gateway in ours]
            for gateway in ours:
                section = place if place.listener else gateway.parent
                listed += [listener["hostname"] for listener in self._listeners(section)]
        fields["gateways"] = list(dict.fromkeys(refs))
        fields["hosts"] = hosts or list(dict.fromkeys(filter(None, listed)))
        return Child(GATEWAY_API, kind, **fields)

    def has_usual_ports(self, parent: Parent) -> bool:
        """Say whether each listener that would serve HTTP is on its scheme's own port."""
        usual = {"HTTP": 80, "HTTPS": 443}
        listeners = self._listeners(parent)
        return all(usual.get(each["protocol"], each["port"]) == each["port"] for each in listeners)

    def problems(self, gateway: Gateway, host: str, route: Child | None) -> Iterator[Finding]:
        """Pass on the Gateway's verdict. `route` is None until it is seen as desired."""
        parent = gateway.parent
        name = f"The Gateway {parent.namespace}/{parent.name}"
        if self._sees_gateways and (parent.namespace, parent.name) not in self._found:
            message = (
                f"{name} of Gateway API does not exist, so {host} gets no request there. "
                f"Create it, or have packages.gateways.{gateway.name}.kubernetesGateway set."
            )
            yield Finding("warning", "GatewayNotFound", message)
            return
        accepted, resolved = _verdicts(route)
        if accepted.get("status") == "False":
            yield Finding(
                "warning", "RouteNotAccepted", f"{name} refuses {host}: {_words(accepted)}"
            )
        elif resolved.get("status") == "False":
            reason = "BackendNotFound" if _only_lacks_a_backend(resolved) else "RouteNotAccepted"
            yield Finding("warning", reason, f"{name} cannot serve {host}: {_words(resolved)}")
        elif accepted.get("status") != "True":
            yield Finding("info", AWAITING, f"{name} has not yet judged the route of {host}.")

    def _listeners(self, parent: Parent) -> list[Json]:
        listeners = self._found.get((parent.namespace, parent.name), {}).get("listeners", ())
        return [each for each in listeners if parent.listener in ("", each["name"])]


def is_accepted(route: Child) -> bool:
    """Say whether its Gateway serves this generation. Istio drops one with a bad filter whole."""
    accepted, resolved = _verdicts(route)
    is_whole = resolved.get("status") != "False" or _only_lacks_a_backend(resolved)
    return accepted.get("status") == "True" and is_whole


def is_refused(route: Child) -> bool:
    """Say whether its Gateway has turned this generation down."""
    return _verdicts(route)[0].get("status") == "False"


def _verdicts(route: Child | None) -> tuple[Json, Json]:
    parent = route.parents[0] if route and route.parents else {"verdicts": ()}
    return _verdict(parent, "Accepted"), _verdict(parent, "ResolvedRefs")


def _verdict(parent: Json, kind: str) -> Json:
    return next((each for each in parent["verdicts"] if each["type"] == kind), {})


def _only_lacks_a_backend(resolved: Json) -> bool:
    return bool(resolved["reason"] == "BackendNotFound")


def _words(verdict: Json) -> str:
    return f"{verdict['reason']}, {verdict['message'][:300].rstrip('.')}."
