"""What becomes of the AuthorizationPolicies and RequestAuthentications of a pod and its peers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from meshhooks import Cause, Json, Ref, Snapshots
from meshhooks.proxies.ambient import rules
from meshhooks.proxies.ambient.index import by_selector
from meshhooks.proxies.ambient.model import TUNNEL_LABEL, Member, Move, cause, ref_of
from meshhooks.proxies.ambient.waypoints import Way, Waypoint, Ways

_KINDS = {
    "AuthorizationPolicy": "authorizationpolicies",
    "RequestAuthentication": "requestauthentications",
}
_INJECTED_LABELS = ("security.istio.io/tlsMode", "service.istio.io/canonical-", TUNNEL_LABEL)
_TO_A_WAYPOINT = "Give a waypoint the same rule, and have the pods admit only that waypoint."
RESTART_FIRST = "Restart it first, so that its sidecar gets HBONE."


class Policy(NamedTuple):
    ref: Ref
    action: str  # "TOKEN" for a RequestAuthentication
    record: Json

    @property
    def rules(self) -> list[Json]:
        found: list[Json] = self.record["rules"]
        return found

    def cause(self, kind: Move, field: str, message: str, fix: str, rule: object = None) -> Cause:
        content = self.action, self.rules if rule is None else rule
        return cause(kind, self.ref, f"spec.{field}", message, fix, content)


class Authorization:
    def __init__(
        self, snapshots: Snapshots, members: Sequence[Member], ways: Ways, roots: Sequence[str]
    ):
        self._members, self._ways, self._roots = members, ways, roots
        records = [
            {**each, "policy": Policy(ref_of(kind, each), _action(each), each)}
            for kind, name in _KINDS.items()
            for each in snapshots[name]
            if not each.get("dryRun")  # neither a sidecar nor ztunnel enforces it
        ]
        self._by_selector = by_selector(records)
        self._by_target: dict[tuple[str, str, str], list[Policy]] = {}
        for each in records:
            for target in each["targets"]:
                key = each["namespace"], target["kind"], target["name"]
                self._by_target.setdefault(key, []).append(each["policy"])

    def allowed(self, member: Member) -> list[Json] | None:
        """List the ALLOW rules that ztunnel would have, or give None where it would admit all."""
        allows = self._allows(member)
        kept = (rule for each in allows for rule in each.rules if not any(rules.losses(rule)))
        return list(kept) if allows else None

    def waypoints_with_calls(self, member: Member) -> list[Waypoint]:
        """List those in front of a pod, less any that admits no caller to it."""
        found = []
        for way in self._ways.to(member):
            allows = [each for each in self._at_waypoint(member, way) if each.action == "ALLOW"]
            if way.waypoint and (not allows or any(each.rules for each in allows)):
                found.append(way.waypoint)
        return list(dict.fromkeys(found))

    def causes(self, member: Member) -> Iterator[Cause]:
        policies, is_behind = self._of_pods(member), self._admits_only_waypoints(member)
        for policy in policies:
            for each, rule in self._of_policy(policy, member):
                is_moot = is_behind and each.kind is Move.opens
                yield self._moot(each) if is_moot and self._has_twin(member, policy, rule) else each
        if not is_behind:
            yield from self._of_targets(member, policies)
        yield from self._of_refused_waypoints(member)
        for account in ("", member.pod.account):
            named = self._of_callees.get((member.namespace, account), ())
            yield from (each for callee, each in named if callee != member.owner)

    def _of_pods(self, member: Member) -> list[Policy]:
        found = self._by_selector.find([member.namespace, *self._roots], member.labels)
        return [each["policy"] for each in found]

    def _allows(self, member: Member) -> list[Policy]:
        return [e for e in self._of_pods(member) if e.action == "ALLOW" and not _lets_go(e)]

    def _of_policy(self, policy: Policy, member: Member) -> Iterator[tuple[Cause, Json | None]]:
        """Each cause comes with its rule, unless it is about the whole policy."""
        if not policy.rules and policy.action != "ALLOW":
            return
        if policy.action == "TOKEN":
            message = "ztunnel checks no token."
            yield policy.cause(Move.opens, "jwtRules", message, _TO_A_WAYPOINT), None
        elif policy.action == "CUSTOM":
            message = f"ztunnel never asks the provider {policy.record['provider']}."
            yield policy.cause(Move.opens, "action", message, _TO_A_WAYPOINT), None
        elif policy.action == "AUDIT":
            fix = "Give a waypoint the policy."
            yield policy.cause(Move.changes, "action", "ztunnel audits nothing.", fix), None
        elif why := _lets_go(policy):
            is_shut = policy.action == "ALLOW" and self._allows(member)
            message = f"{why}, so the policy will not bind them."
            fix = "Select them by a label of their own, or leave the selector out."
            kind = Move.closes if is_shut else Move.opens
            yield policy.cause(kind, "selector", message, fix), None
        else:
            for position, rule in enumerate(policy.rules):
                for kind, loss, message, fix in _of_rule(policy.action, rule):
                    field = f"rules[{position}].{loss.field}"
                    yield policy.cause(kind, field, message, fix, rule), rule

    def _admits_only_waypoints(self, member: Member) -> bool:
        waypoints = [way.waypoint for way in self._ways.to(member) if way.waypoint]
        allows = self._allows(member) if waypoints else []
        return bool(allows) and all(
            rules.admits_only(rule, each.ref.namespace, waypoints)
            for each in allows
            for rule in each.rules
        )

    def _has_twin(self, member: Member, policy: Policy, rule: Json | None) -> bool:
        """Say whether each waypoint in front of a pod has the same rule, or the same policy."""

        def is_twin(other: Policy) -> bool:
            has_it = rule in other.rules if rule else other.rules == policy.rules
            is_alike = other.record.get("provider") == policy.record.get("provider")
            return other.action == policy.action and is_alike and has_it

        if any(
            rules.names_ports(each) for each in ([rule] if rule else policy.rules) if "to" in each
        ):
            return False  # at a waypoint the same numbers mean the Service's ports
        ways = (way for way in self._ways.to(member) if way.waypoint)
        return all(any(map(is_twin, self._at_waypoint(member, way))) for way in ways)

    def _at_waypoint(self, member: Member, way: Way) -> list[Policy]:
        keys = [(way.named[0], "Gateway", way.named[1])]
        keys += [(member.namespace, "Service", way.service["name"])] if way.service else []
        keys += [(root, "GatewayClass", "istio-waypoint") for root in self._roots]
        return [each for key in keys for each in self._by_target.get(key, ())]

    def _moot(self, found: Cause) -> Cause:
        message = f"{found.message} The waypoint has the same rule, and the pods admit only it."
        fix = f"Callers with a sidecar are refused; some are in {self._with_sidecars}."
        return found._replace(kind=Move.changes, message=message, fix=fix)

    @cached_property
    def _with_sidecars(self) -> str:
        names = sorted({each.namespace for each in self._members if each.has_a_sidecar})
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        return ", ".join(names[:5]) + more

    def _of_targets(self, member: Member, of_pods: Sequence[Policy]) -> Iterator[Cause]:
        """A shared waypoint's own policies are another tenant's, and do not count."""
        home, is_guarded = member.namespace, bool(self._allows(member))
        denied = [rule for each in of_pods if each.action == "DENY" for rule in each.rules]
        for service, named, waypoint in self._ways.to(member):
            keys = [(home, "Service", service["name"])] if service else []
            keys += [(home, "Gateway", named[1])] if named[0] == home and (keys or waypoint) else []
            for policy in (each for key in keys for each in self._by_target.get(key, ())):
                needs_http = any(any(rules.losses(r)) for r in policy.rules if "from" in r)
                is_repeated = {
                    "ALLOW": is_guarded and not needs_http,
                    "DENY": all(rule in denied for rule in policy.rules) and not needs_http,
                    "AUDIT": True,
                }
                if is_repeated.get(policy.action):
                    continue
                message = "No waypoint that is ready serves these pods, so nothing enforces it."
                fix = "Make the waypoint, and label the Service istio.io/use-waypoint."
                if waypoint:
                    message = (
                        "Sidecars, gateways and calls to a pod's address go round the waypoint."
                    )
                    fix = f"Have the pods admit only {waypoint}."
                yield policy.cause(Move.opens, "targetRefs", message, fix)

    def _of_refused_waypoints(self, member: Member) -> Iterator[Cause]:
        waypoints = self.waypoints_with_calls(member)
        allows = self._allows(member) if waypoints else []
        allows = [each for each in allows if any(map(rules.is_for_an_app, each.rules))]
        for waypoint in waypoints if allows else ():
            if not any(
                rules.may_admit(r, e.ref.namespace, waypoint) for e in allows for r in e.rules
            ):
                message = f"Callers in ambient come through {waypoint}, which no rule admits."
                fix = "Judge callers at the waypoint, with targetRefs, and admit it at the pods."
                yield allows[0].cause(Move.closes, "rules", message, fix)

    @cached_property
    def _of_callees(self) -> dict[tuple[str, str], list[tuple[Ref, Cause]]]:
        """By the caller that they name, the rules that will no longer know it once it has moved."""
        found: dict[tuple[str, str], dict[str, tuple[Ref, Cause]]] = {}
        for callee in self._members:
            is_in_mesh = callee.has_a_sidecar or callee.pod.enrolled
            refusal = next(self._of_refused_waypoints(callee), None) if is_in_mesh else None
            for policy in self._of_pods(callee) if refusal or callee.lacks_hbone else ():
                message = f"{callee.owner} has a sidecar without HBONE, and will see no identity."
                words = (refusal.message, refusal.fix) if refusal else (message, RESTART_FIRST)
                for field, rule, caller in _named(policy):
                    if not refusal or policy.action == "ALLOW":
                        kind = Move.closes if policy.action == "ALLOW" else Move.opens
                        each = policy.cause(kind, field, *words, rule)
                        found.setdefault(caller, {})[each.key] = callee.owner, each
        return {caller: list(by_key.values()) for caller, by_key in found.items()}


def _action(record: Json) -> str:
    return (record["action"] or "ALLOW") if "action" in record else "TOKEN"


def _lets_go(policy: Policy) -> str:
    """Say why a policy that binds a pod with a sidecar would not bind it in ambient."""
    selector = policy.record["selector"]
    if selector == "none":
        return "In ambient a selector with no matchLabels matches no pods"
    lost = sorted(key for key in selector or () if key.startswith(_INJECTED_LABELS))
    return f"Only injected pods get the label {lost[0]}" if lost else ""


def _of_rule(action: str, rule: Json) -> Iterator[tuple[Move, rules.Loss, str, str]]:
    lost = list(rules.losses(rule))
    emptied = next((each for each in lost if each.empties), None)
    widened = None if rules.never_matches(rule) else next((e for e in lost if not e.empties), None)
    if action == "DENY":
        if emptied:
            message = "ztunnel cannot read this field, and will not deny what it matches."
            yield Move.opens, emptied, message, _TO_A_WAYPOINT
        if widened:
            message = "ztunnel leaves this field out, and will deny all that the rest matches."
            yield Move.closes, widened, message, "Move the rule to a waypoint."
    elif dropped := next((each for each in lost if each.is_http), emptied):
        message = "ztunnel cannot read this field, and will refuse what only this admits."
        fix = "Move the rule to a waypoint, and admit the waypoint at the pods."
        yield Move.closes, dropped, message, fix
    if action == "ALLOW" and widened and not any(each.is_http for each in lost):
        message = "ztunnel leaves this field out, and will admit all that the rest matches."
        yield Move.opens, widened, message, "Name the callers by their principals."


def _named(policy: Policy) -> Iterator[tuple[str, Json, tuple[str, str]]]:
    for position, rule in enumerate(policy.rules if policy.action in ("ALLOW", "DENY") else ()):
        for caller in sorted(rules.callers(rule, policy.ref.namespace)):
            if rules.is_for_an_app(rule):
                yield f"rules[{position}].from", rule, caller
