"""The layer that goes by the caller's identity. It sees only TCP that comes in."""

from collections.abc import Iterator, Sequence

from meshhooks import Json, dig
from meshhooks.packages.model import AUTHORIZATION_POLICY, Child
from meshhooks.packages.ownership import sanitised
from meshhooks.packages.policies.connections import EVERYONE, Connection, Peer, blocks
from meshhooks.packages.policies.layer import Rule
from meshhooks.packages.spec import ANY, Labels, labels_of

_OUTSIDE_THE_MESH = {"notPrincipals": [ANY]}


class AuthorizationPolicies:
    kind = AUTHORIZATION_POLICY

    def __init__(self, trust_domain: str):
        self._trust_domain = trust_domain

    def name(self, package: str, pods: Labels) -> str:
        if not pods:
            return sanitised("protect", package, "default-deny")
        return sanitised("protect", package, *(value for _, value in sorted(pods)), "pods")

    def rule(self, connection: Connection, namespace: str) -> Rule | None:
        """Istio refuses an empty `from` or `to`, and lets the kubelet's probes in by itself."""
        if not connection.is_incoming_tcp or connection.origin == "probes":
            return None
        body: Json = {}
        if source := self._source(connection):
            body["from"] = [{"source": source}]
        if connection.without_identity:
            body["from"].append({"source": _OUTSIDE_THE_MESH})
        if connection.ports:
            body["to"] = [{"operation": {"ports": [str(port) for port in connection.ports]}}]
        return Rule("Ingress", body)

    def connection(self, rule: Rule, pods: Labels, namespace: str) -> Connection:
        sources = [each.get("source") or {} for each in rule.body.get("from") or [{}]]
        has_others = len(sources) > 1 and _OUTSIDE_THE_MESH in sources
        if has_others:
            sources.remove(_OUTSIDE_THE_MESH)
        listed = [dig(each, "operation", "ports") for each in rule.body.get("to") or [{}]]
        ports = [int(port) for each in listed for port in each] if all(listed) else []
        return Connection(
            "Ingress",
            peers=tuple(peer for source in sources for peer in _callers(source, namespace)),
            ports=tuple(ports),
            protocols=("TCP",),
            without_identity=has_others,
            excluded=tuple(_excluded(sources[0])) if len(sources) == 1 else (),
            pods=pods,
        )

    def spec(self, pods: Labels, rules: Sequence[Rule], observed: Child | None) -> Json:
        """Select even all pods by `matchLabels`, which `selector: {}` would not do in ambient.

        ztunnel cuts each open connection when a policy with no selector arrives. One that is
        there keeps that form, since istiod would not change its scope and its pods together.
        """
        spec: Json = {"action": "ALLOW"}
        if pods or observed is None or "selector" in observed.spec:
            spec["selector"] = {"matchLabels": dict(sorted(pods))}
        return self.with_rules(spec, rules)

    def with_rules(self, spec: Json, rules: Sequence[Rule]) -> Json:
        changed = {key: value for key, value in spec.items() if key != "rules"}
        return {**changed, "rules": [rule.body for rule in rules]} if rules else changed

    def rules_in(self, spec: Json) -> list[Rule]:
        return [Rule("Ingress", body) for body in spec.get("rules") or ()]

    def pods_in(self, spec: Json) -> Labels:
        return labels_of(dig(spec, "selector", "matchLabels"))

    def _source(self, connection: Connection) -> Json:
        pods = next((peer for peer in connection.peers if not peer.cidr), None)
        if pods is None:
            return {"ipBlocks": [peer.cidr for peer in connection.peers]}
        if pods.account:
            return {"principals": [self._principal(pods)]}
        if pods.namespace != ANY:
            return {"namespaces": [pods.namespace]}
        source: dict[str, list[str]] = {}
        for peer in connection.excluded:
            if peer.cidr:
                source.setdefault("notIpBlocks", []).append(peer.cidr)
            elif peer.account or peer.namespace == ANY:
                principal = self._principal(peer) if peer.account else ANY
                source.setdefault("notPrincipals", []).append(principal)
            else:
                source.setdefault("notNamespaces", []).append(peer.namespace)
        return source

    def _principal(self, peer: Peer) -> str:
        """Istio allows a star only at either end."""
        prefix = ANY if peer.namespace == ANY else f"{self._trust_domain}/ns/{peer.namespace}"
        return f"{prefix}/sa/{peer.account}"


def is_allow(spec: Json) -> bool:
    """Say whether an object adds to what is allowed. Others deny, audit or delegate."""
    return spec.get("action") in (None, "", "ALLOW")


def _callers(source: Json, home: str) -> tuple[Peer, ...]:
    if principals := source.get("principals"):
        return tuple(map(_of_principal, principals))
    if accounts := source.get("serviceAccounts"):
        parted = (each.rpartition("/") for each in accounts)
        return tuple(Peer(namespace or home, account=name) for namespace, _, name in parted)
    if namespaces := source.get("namespaces"):
        return tuple(Peer(ANY if ANY in name else name) for name in namespaces)
    return blocks(source.get("ipBlocks", ())) or EVERYONE


def _excluded(source: Json) -> Iterator[Peer]:
    yield from map(_of_principal, source.get("notPrincipals", ()))
    yield from map(Peer, source.get("notNamespaces", ()))
    yield from blocks(source.get("notIpBlocks", ()))


def _of_principal(principal: str) -> Peer:
    place, _, account = principal.partition("/sa/")
    namespace = place.partition("/ns/")[2].removesuffix("/*")
    is_named = namespace and ANY not in namespace
    return Peer(namespace if is_named else ANY, account="" if ANY in account else account)
