"""The connections that a valid Package asks for, each as one rule for both layers."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from meshhooks import Case
from meshhooks.packages.feature import Route
from meshhooks.packages.model import Package
from meshhooks.packages.policies import peers
from meshhooks.packages.policies.addresses import Addresses, ranges
from meshhooks.packages.policies.peers import Remote
from meshhooks.packages.rules import backends_of
from meshhooks.packages.settings import PolicySettings
from meshhooks.provisional import Json, records

Mode = Literal["ambient", "sidecar"]
Direction = Literal["Ingress", "Egress"]

# The settings have no such default, since a mapping that is given would be merged into it.
DEFAULT_LABELS = {
    "dns": {"k8s-app": "kube-dns"},
    "istiod": {"app": "istiod"},  # `istio=pilot` would miss every named revision
    "prometheus": {"app": "prometheus"},
}
EXPOSE = "expose"  # the start of the keys of `expose` entries


class Rule(NamedTuple):
    key: str  # what was asked for: a rule that is changed is a new object, and the old one goes
    direction: Direction
    pods: Mapping[str, str]  # its own; none means all
    remote: Remote
    ports: Sequence[int]  # none means all
    protocols: tuple[str, ...]  # none means all
    written: Json  # the entry that it comes from
    has_identity: bool = True  # the mesh sees this traffic, if it is TCP and comes in

    @property
    def origin(self) -> str:
        return self.key.partition("/")[0]


class Asked(NamedTuple):
    rules: list[Rule]
    unknown: tuple[
        str, ...
    ]  # the starts of the keys that cannot be worked out, and stay as they are


class Rulebook:
    """Turns Packages into rules, under one run's settings and addresses."""

    def __init__(
        self,
        settings: PolicySettings,
        addresses: Addresses,
        services: Mapping[tuple[str, str], Json] | None,
    ):
        self.settings, self.addresses, self.services = settings, addresses, services
        self._prometheus = self._scraper()
        self._always, self._by_mode = self._dns(), self._mesh_rules()

    def read(
        self, case: Case, package: Package, modes: Sequence[Mode], routes: Sequence[Route]
    ) -> Asked:
        """List a Package's rules, and warn of each part that opens nothing."""
        rules = [self._always, *(rule for mode in modes for rule in self._by_mode[mode])]
        unknown: list[str] = []
        for position, entry in enumerate(package.allow):
            if rule := self._allow(case, package, position, entry, unknown):
                rules.append(rule)
        for route in routes:
            for entry in route.entries:
                for backend in backends_of(entry):
                    where = package.path_of(entry)
                    if rule := self._expose(case, where, package, route, entry | backend, unknown):
                        rules.append(rule)
        rules += map(self._scrape, package.monitor)
        # Of rules that say the same, the first gives the name.
        distinct: dict[str, Rule] = {}
        for rule in rules:
            distinct.setdefault(rule.key, rule)
        return Asked(list(distinct.values()), tuple(unknown))

    def _dns(self) -> Rule:
        dns = self.settings["dns"]
        remote = peers.pods(dns["namespace"], dns.get("podLabels", DEFAULT_LABELS["dns"]), {})
        local = peers.blocks(ranges(dns["cidrs"])).peers if dns["cidrs"] else []
        remote = Remote(remote.peers + local, {}, may_tunnel=False)
        return Rule("dns", "Egress", {}, remote, dns["ports"], ("UDP", "TCP"), {})

    def _mesh_rules(self) -> dict[Mode, list[Rule]]:
        istiod = self.settings["istiod"]
        control = peers.pods(
            istiod["namespace"], istiod.get("podLabels", DEFAULT_LABELS["istiod"]), {}
        )
        control = control._replace(may_tunnel=False)
        probes = peers.blocks(peers.PROBES)
        return {
            "ambient": [Rule("probes", "Ingress", {}, probes, (), (), {}, has_identity=False)],
            "sidecar": [
                Rule("istiod", "Egress", {}, control, [istiod["port"]], ("TCP",), {}),
                Rule("proxy-metrics", "Ingress", {}, self._prometheus, [15020], ("TCP",), {}),
            ],
        }

    def _scraper(self) -> Remote:
        given = self.settings["prometheus"]
        namespace, name = given["namespace"], given["serviceAccount"]
        source = peers.account(self.settings["trustDomain"], namespace, name) if name else {}
        return peers.pods(namespace, given.get("podLabels", DEFAULT_LABELS["prometheus"]), source)

    def _allow(
        self, case: Case, package: Package, position: int, entry: Json, unknown: list[str]
    ) -> Rule | None:
        if entry.get("remoteHost"):
            return None
        key, where = f"allow/{records.digest(entry)}", f"spec.network.allow[{position}]"
        generated, is_egress = entry.get("remoteGenerated"), entry["direction"] == "Egress"
        if generated in ("KubeAPI", "KubeNodes"):
            is_api = generated == "KubeAPI"
            cidrs = self.addresses.api_servers if is_api else self.addresses.nodes
            if not cidrs:
                unknown += [key] if cidrs is None else []
                message = (
                    f"{where} opens nothing new, since no address is known for {generated}. "
                    f"Have packages.policies.{'kubeApiCIDRs' if is_api else 'nodeCIDRs'} set."
                )
                case.find("warning", "AddressUnknown", message)
                return None
            service = self.addresses.api_service if is_api and is_egress else []
            remote = peers.blocks(dict.fromkeys(cidrs + service))
        else:
            remote = self._remote(package.namespace, entry)
        for field in ("serviceAccount", "remoteServiceAccount") if is_egress else ():
            if field in entry:
                message = f"{where}.{field} has no effect, since egress goes by labels. Remove it."
                case.find("warning", "AccountIgnored", message)

        ports = [int(port) for port in entry.get("ports", ())]
        ports += [int(entry["port"])] if "port" in entry else []
        protocol = entry.get("remoteProtocol", "TCP" if ports else "")
        own = entry.get("podLabels", entry.get("selector")) or {}
        protocols = (protocol,) if protocol else ()
        return Rule(
            key, entry["direction"], own, remote, list(dict.fromkeys(ports)), protocols, entry
        )

    def _remote(self, own_namespace: str, entry: Json) -> Remote:
        generated = entry.get("remoteGenerated")
        if generated == "CloudMetadata":
            return peers.blocks(peers.METADATA)
        if cidr := entry.get("remoteCidr"):
            return peers.blocks(ranges([cidr]), may_tunnel=True)

        namespace = ""
        if generated == "Anywhere" or "remoteNamespace" in entry:
            namespace = entry.get("remoteNamespace") or peers.ANY
        source: Json = {}
        if name := entry.get("remoteServiceAccount"):
            source = peers.account(self.settings["trustDomain"], namespace or own_namespace, name)
        elif namespace != peers.ANY:
            source = {"namespaces": [namespace or own_namespace]}
        if generated == "Anywhere":
            return peers.anywhere(source)
        return peers.pods(
            namespace, entry.get("remotePodLabels", entry.get("remoteSelector")), source
        )

    def _expose(
        self,
        case: Case,
        where: str,
        package: Package,
        route: Route,
        entry: Json,
        unknown: list[str],
    ) -> Rule | None:
        service = (self.services or {}).get((package.namespace, entry["service"]), {})
        own = entry.get("podLabels") or entry.get("selector") or service.get("selector")
        if not own:
            unknown += [EXPOSE] if self.services is None else []
            message = (
                f"{where} opens nothing new, since no Service {entry['service']} "
                "with a selector was seen. Give the entry a `selector`."
            )
            case.find("warning", "BackendNotSelected", message)
            return None

        port = int(entry["port"])
        target = entry.get("targetPort") or service.get("targets", {}).get(str(port), port)
        if isinstance(target, str):  # an AuthorizationPolicy knows only numbers
            message = (
                f"{where} opens port {port}, but its Service leads to the port "
                f"named {target}. Give the entry that port's number as `targetPort`."
            )
            case.find("warning", "TargetPortAssumed", message)
            target = port
        gateway = route.gateway
        source = peers.account(self.settings["trustDomain"], gateway.namespace, gateway.account)
        remote = peers.pods(gateway.namespace, gateway.pod_labels, source)
        key = f"{EXPOSE}/{records.digest(gateway.name, gateway.is_kubernetes, own, int(target))}"
        return Rule(key, "Ingress", own, remote, [int(target)], ("TCP",), entry)

    def _scrape(self, entry: Json) -> Rule:
        own, port = entry.get("podSelector", entry["selector"]) or {}, int(entry["targetPort"])
        key = f"monitor/{records.digest(own, port)}"
        return Rule(key, "Ingress", own, self._prometheus, [port], ("TCP",), entry)
