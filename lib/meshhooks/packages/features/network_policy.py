"""A NetworkPolicy for each rule of a Package, and one that denies the rest."""

from collections.abc import Sequence
from functools import partial

from meshhooks import selectors
from meshhooks.packages.feature import POLICIES, Context, Feature, Want
from meshhooks.packages.model import NETWORK_POLICY
from meshhooks.packages.names import sanitised
from meshhooks.packages.policies import changeover, peers, uds_names
from meshhooks.packages.policies.changeover import ALLOW_STAGE, DENY, DENY_STAGE, Layer
from meshhooks.packages.policies.peers import TUNNEL
from meshhooks.packages.policies.rules import Rule
from meshhooks.provisional import Json

_DIRECTIONS = ["Ingress", "Egress"]
_OPPOSITES = {"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}


def wants(context: Context) -> list[Want] | None:
    """Ask for the allows, and then the deny."""
    name, rules = context.package.name, context.book.for_layer(context.package, "networkPolicies")
    if not rules:
        return None if rules is None else []
    allows = [
        Want(
            rule.key,
            _spec(rule),
            partial(uds_names.of_network_policy, name, rule),
            stage=ALLOW_STAGE,
            labels=rule.written.get("labels") if rule.origin == "allow" else None,
        )
        for rule in rules
    ]
    everything = {"podSelector": {}, "policyTypes": _DIRECTIONS}
    deny = Want(DENY, everything, lambda: [sanitised("deny", name, "default")], stage=DENY_STAGE)
    return [*allows, deny]


def _spec(rule: Rule) -> Json:
    """In the stored form: the API server drops empty lists, and adds the protocol."""
    body: Json = {"from" if rule.direction == "Ingress" else "to": rule.remote.peers}
    if rule.ports:
        ports = [{"protocol": each, "port": port} for each in rule.protocols for port in rule.ports]
        if rule.remote.may_tunnel and "TCP" in rule.protocols and TUNNEL not in ports:
            ports.append(TUNNEL)
        body["ports"] = ports
    elif rule.protocols:
        body["ports"] = [{"protocol": each} for each in rule.protocols]
    return {
        "podSelector": peers.selector(rule.pods),
        "policyTypes": [rule.direction],
        rule.direction.lower(): [body],
    }


def _openings(present: Sequence[Json]) -> dict[str, Json]:
    """Keep open, in each direction, only pods that no policy has isolated in it."""
    ingress, egress = (_not_isolated(present, direction) for direction in _DIRECTIONS)
    if ingress == egress:
        return {} if ingress is None else {"all": _open(ingress, _DIRECTIONS)}
    return {
        direction.lower(): _open(selector, [direction])
        for direction, selector in zip(_DIRECTIONS, (ingress, egress), strict=True)
        if selector is not None
    }


def _not_isolated(present: Sequence[Json], direction: str) -> Json | None:
    """A selector cannot say "not both", so a pod with the first of several labels is left out."""
    terms = set()
    for spec in present:
        # A manifest may leave the directions to the API server.
        implied = _DIRECTIONS if spec.get("egress") else ["Ingress"]
        if direction in (spec.get("policyTypes") or implied):
            needs = sorted(selectors.parse(spec.get("podSelector") or {}))
            if not needs or needs[0].operator not in _OPPOSITES:
                return None
            terms.add(needs[0])
    expressions = [
        {"key": key, "operator": _OPPOSITES[operator], **({"values": [*values]} if values else {})}
        for key, operator, values in sorted(terms)
    ]
    return {"matchExpressions": expressions} if expressions else {}


def _open(selector: Json, directions: list[str]) -> Json:
    rules: Json = {direction.lower(): [{}] for direction in directions}
    return {"podSelector": selector, "policyTypes": directions, **rules}


FEATURE = Feature(
    POLICIES,
    "networking.k8s.io/v1",
    NETWORK_POLICY,
    "networkpolicies",
    wants,
    partial(changeover.match, Layer(NETWORK_POLICY, _openings, mesh_wide=False)),
    is_on=lambda own: own["policies"]["enabled"] and own["policies"]["networkPolicies"],
    is_urgent=changeover.is_urgent,
    foreign_jq="policies/network_policy.jq",
)
