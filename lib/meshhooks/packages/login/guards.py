"""The policies that stand in front of hosts and pods, and the one that a host should have."""

from collections.abc import Iterator
from typing import NamedTuple

from meshhooks import Json, records
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import Gateway
from meshhooks.packages.login.watch import EVERY, FOR, OURS
from meshhooks.packages.model import (
    API_VERSIONS,
    AUTHORIZATION_POLICY,
    DRY_RUN,
    GATEWAY_API,
    HTTP_ROUTE,
    ROUTE_KINDS,
    VIRTUAL_SERVICE,
    Child,
    Package,
)
from meshhooks.packages.settings import Login
from meshhooks.packages.spec import Labels, labels_of, may_overlap

_DRAIN_SECONDS = 60  # Istio's own 45, and time for the push


class Use(NamedTuple):
    """The route that a policy is for."""

    namespace: str = ""
    kind: str = ""
    gateway_name: str = ""
    gateway_ref: str = ""
    host: str = ""

    @classmethod
    def of(cls, policy: Child) -> "Use":
        return cls(*policy.annotation(FOR).split()[: len(cls._fields)])


class Guards:
    def __init__(self, cluster: Cluster):
        self.cluster, snapshots = cluster, cluster.snapshots
        self.sees_others, self.may_write = EVERY in snapshots, OURS in snapshots
        # A preview has no later run and serves no request, so it shows where the waiting ends.
        self.can_wait = snapshots.keeps_notes
        source = OURS if self.may_write else EVERY
        self.api_version = snapshots.api_version(source, API_VERSIONS[AUTHORIZATION_POLICY])
        self.ours = {
            (each["namespace"], each["name"]): Child(self.api_version, AUTHORIZATION_POLICY, **each)
            for each in snapshots.get(source)
            if "spec" in each
        }
        self._others: dict[str, list[Json]] = {}  # by namespace
        for each in snapshots.get(EVERY):
            if "package" in each:
                self._others.setdefault(each["namespace"], []).append(each)

    def login(self, gateway_name: str) -> Login | None:
        """Return the setting that gives a gateway's hosts a login."""
        return self.cluster.settings["gateways"].get(gateway_name, {}).get("login")

    def drain_seconds(self, gateway_name: str) -> int:
        login = self.login(gateway_name)
        return login.get("drainSeconds", _DRAIN_SECONDS) if login else _DRAIN_SECONDS

    def name(self, gateway: Gateway, host: str) -> str:
        """Each API has a gateway of its own, and so a policy of its own."""
        digest = records.digest(gateway.ref, gateway.is_kubernetes, host, length=8)
        return f"login-{host[:200].replace('.', '-').strip('*-')}-{digest}"

    def stored(self, gateway: Gateway, host: str) -> Child | None:
        return self.ours.get((gateway.namespace, self.name(gateway, host)))

    def spec(self, gateway: Gateway, host: str, provider: str) -> Json:
        # A route takes a Host header with any port, so the policy must.
        rules = [{"to": [{"operation": {"hosts": [host, f"{host}:*"]}}]}]
        binds = self._binding(gateway, host)
        return {**binds, "action": "CUSTOM", "provider": {"name": provider}, "rules": rules}

    def pods(self, gateway: Gateway) -> Labels:
        """Give labels that a gateway's pods have."""
        by_its_gateway = {} if gateway.is_kubernetes else self._selector(gateway)
        return labels_of(by_its_gateway or gateway.pod_labels)

    def is_written(self, gateway: Gateway, host: str) -> bool:
        """Say whether a host's policy is as it should be, with whichever provider."""
        policy = self.stored(gateway, host)
        if policy is None or policy.deleting or policy.annotation(DRY_RUN):
            return False
        return policy.spec == self.spec(gateway, host, "") | {
            "provider": policy.spec.get("provider")
        }

    def stands(self, gateway: Gateway, host: str) -> bool:
        """Say whether a policy of ours is in front of a host, on all of a gateway's pods."""
        misses_pods = self.is_on_every_gateway(gateway) or self.left_behind(gateway, host)
        return self.is_written(gateway, host) and not misses_pods

    def is_on_every_gateway(self, gateway: Gateway) -> bool:
        """Istio applies a Gateway with no selector to all gateways' pods, which no policy binds."""
        is_there = not gateway.is_kubernetes and gateway.ref in self.cluster.istio_gateways
        return is_there and not self._selector(gateway)

    def routes_behind(self, policy: Child) -> Iterator[Child]:
        """List those that a policy stands in front of, whoever owns them by now."""
        use = Use.of(policy)
        for kind in (use.kind,) if use.kind in ROUTE_KINDS else ():
            for route in self.cluster.inventory.in_namespace(kind, use.namespace):
                if kind == VIRTUAL_SERVICE:
                    is_there = use.gateway_ref in route.gateway_refs
                else:  # the policy does not note which Gateway, but lies beside it
                    is_there = bool(_parents_in(policy.namespace, route))
                if is_there and use.host in route.hosts:
                    yield route

    def left_behind(self, gateway: Gateway, host: str) -> Child | None:
        """Give a route that would lose its login, if its policy moved to this Gateway's pods."""
        policy = self.stored(gateway, host)
        if not (gateway.is_kubernetes and policy) or _bound(policy) == _of_parent(gateway):
            return None
        for route in self.routes_behind(policy):
            if _parents_in(policy.namespace, route) - {gateway.parent.name}:
                return route
        return None

    def unguarded(self, package: Package) -> list[Labels]:
        """List the selectors whose pods are known to lack the login that UDS Core gives them."""
        if not self.sees_others:
            return []
        policies = self._others.get(package.namespace, ())
        if any(each["package"] == package.name and "pods" not in each for each in policies):
            return []  # it is on a waypoint
        guarded = {labels_of(each["pods"]) for each in policies if "pods" in each}
        asked = map(labels_of, package.logins or [{}])
        return [pods for pods in asked if not any(wider <= pods for wider in guarded)]

    def faults(self, gateway: Gateway, provider: str) -> Iterator[str]:
        """Say why no host of a gateway can have a login. Each completes "since", with its fix."""
        setting, snapshots = f"packages.gateways.{gateway.name}", self.cluster.snapshots
        if gateway.passthrough:
            yield "that gateway passes TLS through, and sees no request. Use another"
        if not (self.sees_others and self.may_write):
            yield "the hook may not watch AuthorizationPolicies. Have that right granted"
        if not gateway.is_kubernetes and "gateways" in snapshots and not self._selector(gateway):
            yield f"there is no Gateway {gateway.ref} with a selector. Have {setting} corrected"
        if gateway.is_kubernetes and gateway.parent.service and not gateway.parent.pod_labels:
            yield f"its pods are not known. Have {setting}.kubernetesGateway.podLabels set"
        # A policy binds only pods of its own namespace. Files seldom hold the gateway's Service.
        service, services = gateway.address.partition(".")[0], self.cluster.services
        is_a_cluster = "kubernetes" in services.get("default", ())
        if is_a_cluster and service not in services.get(gateway.namespace, ()):
            yield (
                f"there is no Service {gateway.namespace}/{service} to show that the gateway's "
                f"pods are in that namespace. Have {setting}.service corrected"
            )
        for rival in self._rivals(gateway, provider):
            yield (
                f"{rival} names another provider for that gateway's pods, and Istio would then "
                "deny every request for both. Have one of the two changed"
            )

    def _selector(self, gateway: Gateway) -> dict[str, str]:
        found: dict[str, str] = self.cluster.istio_gateways.get(gateway.ref, {}).get("selector", {})
        return found

    def _binding(self, gateway: Gateway, host: str) -> Json:
        """Bind the very pods that serve the routes: a guess that matched none would guard none."""
        stored = self.stored(gateway, host)
        if gateway.is_kubernetes:
            if stored and self._stays(stored, gateway):
                return _bound(stored)
            return _of_parent(gateway)
        if selector := self._selector(gateway):
            return {"selector": {"matchLabels": selector}}
        known = stored.spec.get("selector") if stored else None
        return {"selector": known or {"matchLabels": gateway.pod_labels}}

    def _stays(self, policy: Child, gateway: Gateway) -> bool:
        """Say whether a route may need a policy on other pods than the settings give."""
        if HTTP_ROUTE not in self.cluster.visible:
            return True
        if gateway.is_as_stored:
            return any(self.routes_behind(policy))
        return self.left_behind(gateway, Use.of(policy).host) is not None

    def _rivals(self, gateway: Gateway, provider: str) -> Iterator[str]:
        settings, pods = self.cluster.settings, self.pods(gateway)
        target = ["Gateway", gateway.parent.name]
        for namespace in dict.fromkeys((gateway.namespace, settings["policies"]["rootNamespace"])):
            for each in self._others.get(namespace, ()):
                if "pods" in each:
                    binds = may_overlap(labels_of(each["pods"]), pods)
                else:
                    is_beside = gateway.is_kubernetes and namespace == gateway.namespace
                    binds = is_beside and target in each.get("targets", ())
                if binds and each.get("provider") != provider:
                    yield f"AuthorizationPolicy {namespace}/{each['name']}"
        for name in settings["gateways"]:
            login, other = self.login(name), self.cluster.gateways.named(name)
            other = self.cluster.parents.side(other) if gateway.is_kubernetes else other
            is_beside = other.namespace == gateway.namespace and may_overlap(self.pods(other), pods)
            if login and login["provider"] != provider and is_beside:
                yield f"packages.gateways.{name}.login"


def _of_parent(gateway: Gateway) -> Json:
    """Bind the pods of a Gateway of Gateway API."""
    if gateway.parent.pod_labels:  # istiod does not deploy them
        return {"selector": {"matchLabels": gateway.pod_labels}}
    group = GATEWAY_API.partition("/")[0]
    return {"targetRefs": [{"group": group, "kind": "Gateway", "name": gateway.parent.name}]}


def _bound(policy: Child) -> Json:
    return {key: policy.spec[key] for key in ("selector", "targetRefs") if key in policy.spec}


def _parents_in(namespace: str, route: Child) -> set[str]:
    return {each["name"] for each in route.parents if each["namespace"] == namespace}
