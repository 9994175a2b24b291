"""Whether a connection gets through a set of policies. tests/mesh holds it to real traffic."""

from ipaddress import ip_address, ip_network
from typing import NamedTuple

from meshhooks.protocol import selectors

PROBES = ("169.254.7.127", "fd16:9254:7127:1337:ffff:ffff:ffff:ffff")


class End(NamedTuple):
    """A pod, or with no namespace an address."""

    namespace: str = ""
    app: str = ""
    mesh: str = ""  # ambient, sidecar, or nothing
    account: str = "default"
    ip: str = ""
    key: str = "app"
    tier: str = ""  # a second label

    @property
    def labels(self):
        return {self.key: self.app} | ({"tier": self.tier} if self.tier else {})


def gets_through(objects, caller, callee, port, protocol="TCP"):
    mutual = protocol == "TCP" and bool(caller.mesh and callee.mesh)
    on_the_wire = 15008 if mutual and "ambient" in (caller.mesh, callee.mesh) else port
    return (
        _passes(objects, caller, callee, "Egress", on_the_wire, protocol)
        and _passes(objects, callee, caller, "Ingress", on_the_wire, protocol)
        and (protocol != "TCP" or _is_authorized(objects, caller, callee, port, mutual))
    )


def _specs(objects, kind, pod, key):
    here = [o for o in objects if o["kind"] == kind and o["metadata"]["namespace"] == pod.namespace]
    return [each["spec"] for each in here if _selects(each["spec"].get(key), pod.labels)]


def _selects(selector, labels):
    if selector and "matchExpressions" in selector:
        return selectors.matches(selectors.parse(selector), labels)
    return (selector or {}).get("matchLabels", {}).items() <= labels.items()


def _passes(objects, pod, other, direction, port, protocol):
    specs = _specs(objects, "NetworkPolicy", pod, "podSelector")
    specs = [spec for spec in specs if direction in spec["policyTypes"]]
    for rule in (rule for spec in specs for rule in spec.get(direction.lower(), ())):
        peers = rule.get("from") or rule.get("to")
        ports = [(each["protocol"], each.get("port", port)) for each in rule.get("ports", ())]
        is_listed = not peers or any(_is_peer(peer, pod, other) for peer in peers)
        if is_listed and (not ports or (protocol, port) in ports):
            return True
    return not specs


def _is_peer(peer, pod, other):
    if block := peer.get("ipBlock"):
        return _within(other, [block["cidr"]]) and not _within(other, block.get("except", ()))
    in_scope = other.namespace == pod.namespace
    if "namespaceSelector" in peer:
        name = {"kubernetes.io/metadata.name": other.namespace}
        in_scope = other.namespace and _selects(peer["namespaceSelector"], name)
    return in_scope and _selects(peer.get("podSelector"), other.labels)


def _within(end, cidrs):
    return bool(end.ip) and any(ip_address(end.ip) in ip_network(cidr) for cidr in cidrs)


def _is_authorized(objects, caller, callee, port, mutual):
    if not callee.mesh or (callee.mesh == "ambient" and caller.ip in PROBES):
        return True
    specs = _specs(objects, "AuthorizationPolicy", callee, "selector")
    specs = [spec for spec in specs if spec.get("action", "ALLOW") == "ALLOW"]
    for rule in (rule for spec in specs for rule in spec.get("rules", ())):
        sources = [each["source"] for each in rule.get("from", ())]
        ports = [each for to in rule.get("to", ()) for each in to["operation"]["ports"]]
        is_listed = not sources or any(_is_source(each, caller, mutual) for each in sources)
        if is_listed and (not ports or str(port) in ports):
            return True
    return not specs


def _is_source(source, caller, mutual):
    """The caller has no token. Without mutual TLS it has no namespace or account either."""
    if "requestPrincipals" in source:
        return False
    if _within(caller, source.get("notIpBlocks", ())):
        return False
    if "ipBlocks" in source:
        return _within(caller, source["ipBlocks"])
    namespaces = {caller.namespace} if mutual else set()
    account = f"cluster.local/ns/{caller.namespace}/sa/{caller.account}"
    principals = {account, f"*/sa/{caller.account}", "*"} if mutual else set()
    for field, has in (("Namespaces", namespaces), ("Principals", principals)):
        if has & set(source.get(f"not{field}", ())):
            return False
        if field.lower() in source and not has & set(source[field.lower()]):
            return False
    return True
