"""An AuthorizationPolicy for each rule that lets TCP in, and one that allows nothing."""

from collections.abc import Sequence
from functools import partial

from meshhooks.packages.feature import POLICIES, Context, Feature, Matches, Want
from meshhooks.packages.model import AUTHORIZATION_POLICY, Child
from meshhooks.packages.names import sanitised
from meshhooks.packages.policies import changeover, uds_names
from meshhooks.packages.policies.changeover import ALLOW_STAGE, DENY, DENY_STAGE, Layer
from meshhooks.packages.policies.rules import Rule
from meshhooks.provisional import Json


def wants(context: Context) -> list[Want] | None:
    """Ask for the allows, and then the deny."""
    name, rules = (
        context.package.name,
        context.book.for_layer(context.package, "authorizationPolicies"),
    )
    if not rules:
        return None if rules is None else []
    allows = [
        Want(
            rule.key,
            _spec(rule),
            partial(uds_names.of_authorization_policy, name, rule),
            stage=ALLOW_STAGE,
        )
        for rule in rules
        if rule.direction == "Ingress" and rule.has_identity and rule.protocols != ("UDP",)
    ]
    deny = Want(DENY, {}, lambda: [sanitised("protect", name, "default-deny")], stage=DENY_STAGE)
    return [*allows, deny]


def match(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Leave out UDS Core's checks of a login, which are not ours to judge."""
    allows = [child for child in candidates if child.marked or _is_allow(child.spec)]
    return changeover.match(_LAYER, context, wants, allows)


def _spec(rule: Rule) -> Json:
    """Istio refuses an empty `from` or `to`, and binds an empty selector to no ambient pod."""
    body: Json = {}
    if rule.remote.source:
        body["from"] = [{"source": rule.remote.source}]
    if rule.ports:
        body["to"] = [{"operation": {"ports": [str(port) for port in rule.ports]}}]
    spec: Json = {"action": "ALLOW", "rules": [body]}
    if rule.pods:
        spec["selector"] = {"matchLabels": rule.pods}
    return spec


def _openings(present: Sequence[Json]) -> dict[str, Json]:
    """Its selector cannot leave pods out, so any ALLOW that is there rules an opening out."""
    return {} if any(map(_is_allow, present)) else {"all": {"action": "ALLOW", "rules": [{}]}}


def _is_allow(spec: Json) -> bool:
    return spec.get("action") in (None, "", "ALLOW")


_LAYER = Layer(AUTHORIZATION_POLICY, _openings, mesh_wide=True)

FEATURE = Feature(
    POLICIES,
    "security.istio.io/v1",
    AUTHORIZATION_POLICY,
    "authorizationpolicies",
    wants,
    match,
    ("security.istio.io/v1beta1",),
    is_on=lambda own: own["policies"]["enabled"] and own["policies"]["authorizationPolicies"],
    is_urgent=changeover.is_urgent,
    foreign_jq="policies/authorization.jq",
)
