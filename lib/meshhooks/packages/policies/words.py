"""A Package's policies as a table for people, made from the specs that are written."""

from collections.abc import Mapping, Sequence

from meshhooks.packages.feature import Want
from meshhooks.packages.policies.changeover import ALLOW_STAGE
from meshhooks.packages.policies.peers import NAMESPACE_LABEL, PROBES
from meshhooks.protocol.objects import Json, dig

TUNNEL = {"protocol": "TCP", "port": 15008}

_HEAD = ("Its pods", "", "The other end", "Ports")
_IN, _OUT = "are reached by", "may reach"


def table(network: Sequence[Want], mesh: Sequence[Want]) -> list[str]:
    """List who may reach its pods, and what they may reach."""
    sources = {want.key: want.spec for want in mesh if want.stage == ALLOW_STAGE}
    rows = [
        _of_network(want.spec, sources.get(want.key))
        for want in network
        if want.stage == ALLOW_STAGE
    ]
    if not network:
        rows = [*map(_of_mesh, sources.values()), ("all", _OUT, "anything", "all")]
    rows = [_HEAD, *sorted(rows, key=lambda row: row[1])]
    widths = [max(len(row[column]) for row in rows) for column in range(len(_HEAD))]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [*lines, "These policies allow nothing else. Any others in the namespace add to them."]


def _of_network(spec: Json, authorization: Json | None) -> tuple[str, ...]:
    comes_in = "ingress" in spec
    [rule] = spec["ingress" if comes_in else "egress"]
    other = ", or ".join(dict.fromkeys(map(_peer, rule["from" if comes_in else "to"])))
    if accounts := _source(authorization or {}).get("principals"):
        other += f", as the account {accounts[0].rpartition('/')[2]}"
    ports = rule.get("ports", [])
    # The tunnel's port comes last, and is how the others are reached.
    ports = ports[:-1] if len(ports) > 1 and ports[-1] == TUNNEL else ports
    listed = ", ".join(f"{each['protocol']} {each.get('port', 'all')}" for each in ports)
    own = _labels(spec["podSelector"].get("matchLabels"))
    return own or "all", _IN if comes_in else _OUT, other, listed or "all"


def _of_mesh(spec: Json) -> tuple[str, ...]:
    source = _source(spec)
    other = ", ".join(name for names in source.values() for name in names)
    operations = spec["rules"][0].get("to", [{}])
    ports = ", ".join(dig(operations[0], "operation", "ports") or ["all"])
    own = _labels(dig(spec, "selector", "matchLabels"))
    kind = "the namespace " if "namespaces" in source else ""
    return own or "all", _IN, kind + other if other else "anyone", f"TCP {ports}"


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
