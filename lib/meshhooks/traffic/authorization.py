"""Istio's policies, as the callee's sidecar, its ztunnel or a waypoint would judge a connection."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks.protocol.objects import Json, dig
from meshhooks.traffic import fields
from meshhooks.traffic.fields import Truth, Unknown, all_of, any_of, negated
from meshhooks.traffic.mesh import AUTHORIZATION, PEER, Config, Mesh, Selecting, targets
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Layer, by_rules, unread
from meshhooks.traffic.workloads import GATEWAY_NAME, Workload

NAME, _SNI = "authorization", "connection.sni"
_CONDITIONS = {
    "source.principal": "principals",
    "source.namespace": "namespaces",
    "source.serviceAccount": "serviceAccounts",
    "source.ip": "ipBlocks",
    "destination.ip": "destination.ip",
    "destination.port": "ports",
}


class Test(NamedTuple):
    """One field of a rule, such as `notPorts`, or one side of a `when`."""

    field: str  # with no `not`
    values: list[str]
    is_negated: bool


def judge(mesh: Mesh, call: Call, *, is_ztunnel: bool, has_identity: bool) -> Layer:
    if AUTHORIZATION in mesh.unread:
        return unread(NAME, AUTHORIZATION)
    proxy = _Proxy(mesh.config, call, is_ztunnel, has_identity)
    policies = [each for each in mesh.selecting(AUTHORIZATION, call.callee) if proxy.obeys(each)]
    return _judged(proxy, policies, f"no ALLOW policy selects {call.callee}")


def judge_at_waypoint(
    mesh: Mesh, call: Call, policies: Sequence[Selecting], sni: str = ""
) -> Layer:
    """The call's port is the one that the caller asked for. An egress gateway also sees an SNI."""
    if AUTHORIZATION in mesh.unread:
        return unread(NAME, AUTHORIZATION)
    proxy = _Proxy(mesh.config, call, is_ztunnel=False, has_identity=True, sni=sni)
    return _judged(proxy, [p for p in policies if not is_dry_run(p)], "no ALLOW policy binds it")


def _judged(proxy: "_Proxy", policies: Sequence[Selecting], if_none: str) -> Layer:
    _, call, is_ztunnel, has_identity, _ = proxy

    def first(wanted: str, verdict: str, reason: str) -> Layer | None:
        answers = (
            (policy, f"rules[{index}]", proxy.matches(policy, rule))
            for policy in policies
            if action(policy) == wanted
            for index, rule in enumerate(fields.items(policy.spec, "rules"))
        )
        return by_rules(NAME, answers, verdict, reason)

    denied = first("DENY", BLOCKED, "a DENY rule matches")
    if denied and denied.verdict == BLOCKED:
        return denied
    admitted = Layer(NAME, ALLOWED, if_none)
    if allowing := [each for each in policies if action(each) == "ALLOW"]:
        who = f"the account {call.caller.account}" if has_identity else "a caller with no identity"
        refused = Layer(NAME, BLOCKED, f"no rule admits {who} on port {call.port}", allowing)
        admitted = first("ALLOW", ALLOWED, "an ALLOW rule matches") or refused
    if admitted.verdict == BLOCKED:
        return admitted
    custom = None if is_ztunnel else first("CUSTOM", DEPENDS, "a CUSTOM policy's provider")
    return denied or custom or admitted


def action(policy: Selecting) -> str:
    return str(policy.spec.get("action") or "ALLOW")


def parts(rule: Json) -> list[list[list[Test]]]:
    """Take a rule apart. Every part must match, by any of its clauses, by all of its tests."""
    found = [
        [_tests(fields.mapping(each, key)) for each in fields.items(rule, part)]
        for part, key in (("from", "source"), ("to", "operation"))
        if fields.items(rule, part)
    ]
    for each in fields.items(rule, "when"):
        key = str(dig(each, "key"))
        sides = _tests({side: dig(each, side) for side in ("values", "notValues")})
        found.append([[side._replace(field=_CONDITIONS.get(key, key)) for side in sides]])
    return found


def tests_in(policy: Selecting) -> Iterator[Test]:
    for rule in fields.items(policy.spec, "rules"):
        yield from (test for part in parts(rule) for clause in part for test in clause)


def identifies(config: Config, field: str, pattern: str, caller: Workload, home: str) -> bool:
    """Compare a caller's identity with one value of a policy in the namespace `home`."""
    namespace, account = caller.namespace, caller.account
    if field == "serviceAccounts":
        return f"{namespace}/{account}" == (pattern if "/" in pattern else f"{home}/{pattern}")
    principal = f"{config.trust_domain}/ns/{namespace}/sa/{account}"
    return is_like(pattern, namespace if field == "namespaces" else principal)


def is_like(pattern: str, value: str) -> bool:
    """A policy's value may begin or end with a star."""
    if pattern.startswith("*"):
        return value.endswith(pattern[1:])
    return value.startswith(pattern[:-1]) if pattern.endswith("*") else value == pattern


def mutual_tls(mesh: Mesh, callee: Workload, port: int) -> tuple[str, list[Selecting]]:
    """Give the mode of a port, and the PeerAuthentication that sets it."""
    policies = sorted(
        mesh.selecting(PEER, callee), key=lambda p: str(p.metadata.get("creationTimestamp", "~"))
    )
    here = [each for each in policies if each.namespace == callee.namespace]
    levels = (
        [each for each in here if each.selector],
        [each for each in here if not each.selector],
        [p for p in policies if p.namespace == mesh.config.root_namespace and not p.selector],
    )
    for oldest in (level[0] for level in levels if level):
        by_port = {str(k): v for k, v in fields.mapping(oldest.spec, "portLevelMtls").items()}
        for setting in (oldest.selector and by_port.get(str(port)), oldest.spec.get("mtls")):
            if (mode := dig(setting, "mode")) in ("STRICT", "PERMISSIVE", "DISABLE"):
                return mode, [oldest]
    return "PERMISSIVE", []


def _tests(clause: Json) -> list[Test]:
    found = []
    for key in map(str, clause):
        is_negated = key.startswith("not")
        field = key[3:4].lower() + key[4:] if is_negated else key
        if values := fields.texts(clause, key):
            found.append(Test(field, values, is_negated))
    return found


def is_dry_run(policy: Selecting) -> bool:
    dry_run = dig(policy.metadata, "annotations", "istio.io/dry-run")
    return str(dry_run).lower() in ("true", "t", "1")


class _Proxy(NamedTuple):
    config: Config
    call: Call
    is_ztunnel: bool
    has_identity: bool
    sni: str = ""

    def reads(self, test: Test) -> bool:
        """Say whether a connection shows the field. The others are those of a request."""
        return test.field in _CONDITIONS.values() or (test.field == _SNI and bool(self.sni))

    def obeys(self, policy: Selecting) -> bool:
        if is_dry_run(policy):
            return False
        spec, callee = policy.spec, self.call.callee
        if named := targets(policy):
            own = "Gateway", callee.labels.get(GATEWAY_NAME, "")
            return not self.is_ztunnel and policy.namespace == callee.namespace and own in named
        # istiod binds a selector with no matchLabels to no pod in ambient.
        return not (self.is_ztunnel and spec.get("selector") == {})

    def matches(self, policy: Selecting, rule: Json) -> Truth:
        every = parts(rule)
        unreadable = [t.field for part in every for c in part for t in c if not self.reads(t)]
        is_allow = action(policy) == "ALLOW"
        if self.is_ztunnel:
            if unreadable and is_allow:
                return False
            # A DENY loses those fields, and a clause that is left empty matches nothing.
            kept = ([list(filter(self.reads, clause)) for clause in part] for part in every)
            every = [[clause for clause in part if clause] for part in kept]
        answer = all_of(
            any_of(all_of(self._holds(test, policy) for test in clause) for clause in part)
            for part in every
        )
        if answer is True and unreadable and is_allow:  # Envoy drops the rule on a TCP port
            return Unknown(f"the request's {unreadable[0]}")
        return answer

    def _holds(self, test: Test, policy: Selecting) -> Truth:
        if not self.reads(test):
            return Unknown(f"the request's {test.field}")
        answer = any_of(self._has(test.field, each, policy.namespace) for each in test.values)
        return negated(answer) if test.is_negated else answer

    def _has(self, field: str, value: str, home: str) -> Truth:
        caller, callee, port, *_ = self.call
        if field == "ports":
            return value == str(port)
        if field == _SNI:
            return is_like(value, self.sni)
        if field in ("ipBlocks", "destination.ip"):
            return fields.within((caller if field == "ipBlocks" else callee).addresses, value)
        domain, _, rest = value.partition("/")
        # Only for Envoy do these stand for the trust domain.
        is_alias = domain in ("cluster.local", *self.config.aliases) and rest.count("/") == 3
        if field == "principals" and is_alias and not self.is_ztunnel:
            value = f"{self.config.trust_domain}/{rest}"
        return self.has_identity and identifies(self.config, field, value, caller, home)
