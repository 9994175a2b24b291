"""A Package's policies as a table for people, made from the specs that are written."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from meshhooks.packages.feature import Want
from meshhooks.packages.policies.changeover import ALLOW_STAGE
from meshhooks.packages.policies.peers import NAMESPACE_LABEL, PROBES, TUNNEL
from meshhooks.provisional import Json, dig

_HEAD = ("Its pods", "", "The other end", "Ports")
_IN, _OUT = "are reached by", "may reach"


class _Row(NamedTuple):
    own: str
    direction: str
    peers: list[str]
    ports: list[str]
    account: str = ""

    def cells(self) -> tuple[str, ...]:
        other = ", or ".join(self.peers) + self.account
        return self.own or "all", self.direction, other, ", ".join(self.ports) or "all"


def table(network: Sequence[Want], mesh: Sequence[Want]) -> list[str]:
    """List who may reach its pods, and what they may reach."""
    sources = {want.key: want.spec for want in mesh if want.stage == ALLOW_STAGE}
    allows = [
        _of_network(want.spec, sources.get(want.key))
        for want in network
        if want.stage == ALLOW_STAGE
    ]
    if not network:
        allows = [*map(_of_mesh, sources.values()), _Row("", _OUT, ["anything"], [])]
    rows = [_HEAD, *(row.cells() for row in sorted(allows, key=lambda row: row.direction))]
    widths = [max(len(row[column]) for row in rows) for column in range(len(_HEAD))]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [*lines, "These policies allow nothing else. Any others in the namespace add to them."]


def sentences(network: Json | None, mesh: Json | None) -> Iterator[str]:
    """Word what one rule's policies allow, with a sentence for each peer and port."""
    row = _of_network(network, mesh) if network else _of_mesh(mesh or {})
    own = f"its pods with {row.own}" if row.own else "all its pods"
    for peer, port in product(row.peers, row.ports or ["all ports"]):
        yield f"{own} {row.direction} {peer}{row.account}, on {port}"


def _of_network(spec: Json, authorization: Json | None) -> _Row:
    comes_in = "ingress" in spec
    [rule] = spec["ingress" if comes_in else "egress"]
    peers = list(dict.fromkeys(map(_peer, rule["from" if comes_in else "to"])))
    accounts = _source(authorization or {}).get("principals")
    account = f", as the account {accounts[0].rpartition('/')[2]}" if accounts else ""
    ports = rule.get("ports", [])
    # The tunnel's port comes last, and is how the others are reached.
    ports = ports[:-1] if len(ports) > 1 and ports[-1] == TUNNEL else ports
    listed = [f"{each['protocol']} {each.get('port', 'all')}" for each in ports]
    own = _labels(spec["podSelector"].get("matchLabels"))
    return _Row(own, _IN if comes_in else _OUT, peers, listed, account)


def _of_mesh(spec: Json) -> _Row:
    source = _source(spec)
    kind = "the namespace " if "namespaces" in source else ""
    peers = [kind + name for names in source.values() for name in names]
    operations = spec["rules"][0].get("to", [{}])
    ports = [f"TCP {port}" for port in dig(operations[0], "operation", "ports") or ["all"]]
    return _Row(_labels(dig(spec, "selector", "matchLabels")), _IN, peers or ["anyone"], ports)


def _source(spec: Json) -> Json:
    [rule] = spec.get("rules", [{}])
    source: Json = rule["from"][0]["source"] if "from" in rule else {}
    return source


def _peer(peer: Json) -> str:
    if block := peer.get("ipBlock"):
        if "except" in block:
            return "any address but the cloud's metadata"
        return "the kubelet's probes" if block["cidr"] in PROBES else str(block["cidr"])
    labels = _labels(dig(peer, "podSelector", "matchLabels"))
    namespace = dig(peer, "namespaceSelector", "matchLabels", NAMESPACE_LABEL)
    place = namespace or ("any namespace" if "namespaceSelector" in peer else "its own namespace")
    return f"{labels or 'any pod'} in {place}"


def _labels(labels: Mapping[str, str] | None) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted((labels or {}).items()))
