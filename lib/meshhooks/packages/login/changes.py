"""A host's policy comes before its route, and goes after it.

A connection that was open keeps the gateway's old filters until it is drained, and meanwhile gets
the new routes. So a route also waits for that.
"""

from collections.abc import Sequence
from datetime import datetime

from meshhooks import Case, CommonReason, Plan, Ref, children, clock, delete, dig, merge_patch
from meshhooks.packages.gateways import Gateway
from meshhooks.packages.login import withholding
from meshhooks.packages.login.guards import Guards, Use
from meshhooks.packages.login.watch import FOR, MARK, SINCE, UNUSED_SINCE
from meshhooks.packages.model import (
    AUTHORIZATION_POLICY,
    DRY_RUN,
    ROUTE_KINDS,
    VIRTUAL_SERVICE,
    Child,
)
from meshhooks.packages.outcome import NOT_CHECKED, RECONCILING, Outcome, Readiness, readiness
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import Routes
from meshhooks.packages.routes.model import DesiredObject
from meshhooks.packages.spec import Subject

_NOTHING = Outcome("LoginReady", (AUTHORIZATION_POLICY,), None, is_elsewhere=True)
_IN_PLACE = "Each host has its login. An SSO client is left to the administrator."
_SHORTFALLS = (Reason.LoginNotPossible.name, Reason.AuthserviceNotHandled.name)
_LAG_SECONDS = 60  # how old a snapshot of the routes may be


def desired(every: Sequence[Routes], guards: Guards, plan: Plan) -> dict[Ref, Outcome]:
    """Write the policies of the granted hosts, and hold back the routes that need them."""
    outcomes = {}
    for routes in every:
        with routes.subject.case:
            outcomes[routes.package.ref] = _of_package(routes, guards)
    if guards.may_write and guards.ours:
        _look_after_the_rest(plan, every, guards)
    return outcomes


def unchecked(subject: Subject) -> Outcome:
    has_one = subject.package.has_condition(_NOTHING.condition) and subject.state != "released"
    return _NOTHING._replace(readiness=NOT_CHECKED if has_one else None)


def _of_package(routes: Routes, guards: Guards) -> Outcome:
    if not routes.package.authservice:
        return _NOTHING
    on_login = [
        (position, each)
        for position, each in enumerate(routes.objects)
        if guards.login(each.route.gateway.name)
    ]
    if not on_login:
        return _NOTHING
    unready = []
    for position, wanted in on_login:
        if wanted.grant == "guest":
            obstacle = f"{withholding.SHARED}. Use a host of its own"
            as_owner = wanted._replace(grant="owner")
            routes.objects[position] = withholding.without_login(routes, as_owner, obstacle, guards)
        elif wanted.grant == "owner" and (why := _protect(routes, position, guards)):
            unready.append(why)
    shortfalls = [each for each in routes.findings if each.reason in _SHORTFALLS]
    said = unready[0] if unready and not shortfalls else readiness(shortfalls, _IN_PLACE)
    return _NOTHING._replace(readiness=said, waits=bool(unready))


def _look_after_the_rest(plan: Plan, every: Sequence[Routes], guards: Guards) -> None:
    """Those are the policies that no Package has asked for in this run."""
    asked, public = set(), set()
    for routes in every:
        for wanted in (each for each in routes.objects if each.grant == "owner"):
            gateway, host, _ = wanted.route
            if not withholding.asks(routes.package, gateway.name, guards):
                public |= {wanted.observed.ref} if wanted.observed and wanted.is_stored else set()
            elif guards.login(gateway.name):
                asked.add((gateway.namespace, guards.name(gateway, host)))
    for place, policy in guards.ours.items():
        if place not in asked and not policy.deleting:
            with plan.about(policy.ref) as case:
                _keep_or_sweep(case, policy, public, guards)


def _protect(routes: Routes, position: int, guards: Guards) -> Readiness | None:
    """Say why a host's login is not yet in force, if it is not."""
    case, wanted = routes.subject.case, routes.objects[position]
    gateway, host, _ = wanted.route
    policy = guards.stored(gateway, host)
    use = Use(routes.package.namespace, wanted.kind, gateway.name, gateway.ref, host)
    earlier = _earlier_holders_route(policy, use, guards)
    if policy and earlier:  # it notes one namespace, and would be swept with the later one's route
        use = Use.of(policy)
    login = guards.login(gateway.name)
    assert login is not None
    writes = _write(case, use, gateway, login["provider"], guards)
    stands = guards.stands(gateway, host)
    if not stands and _was_refused(routes) and _is_public(wanted):
        obstacle = "the API server refuses its policy. Have that mended"
        routes.objects[position] = withholding.without_login(routes, wanted, obstacle, guards)

    why = RECONCILING if writes or not stands else None
    if earlier:
        message = f"The login of {host} still stands in front of {earlier.ref}. Have that deleted."
        why = Readiness("False", Reason.LoginNotPossible.name, message)
    if policy and not why:
        left = guards.drain_seconds(gateway.name) - _age(policy, SINCE, case.now)
        if left > 0 and guards.can_wait:
            message = "Its hosts wait until the gateway has closed its older connections."
            why = Readiness("False", "Draining", message)
    if policy and not why:
        routes.relies_on.setdefault(wanted.claim, []).append(policy)
    elif not wanted.is_stored:
        routes.waiting.add(wanted.route.key)
    return why


def _earlier_holders_route(policy: Child | None, use: Use, guards: Guards) -> Child | None:
    if policy is None or Use.of(policy).namespace == use.namespace:
        return None
    return next(guards.routes_behind(policy), None)


def _was_refused(routes: Routes) -> bool:
    reason = routes.package.condition(_NOTHING.condition).get("reason")
    return reason == CommonReason.WriteRefused.name


def _is_public(wanted: DesiredObject) -> bool:
    return wanted.observed is not None and wanted.route.host in wanted.observed.hosts


def _write(
    case: Case, use: Use, gateway: Gateway, provider: str, guards: Guards, unused_since: str = ""
) -> bool:
    """Add the step that makes a host's policy as it should be, and say whether it needs one."""
    policy, spec = guards.stored(gateway, use.host), guards.spec(gateway, use.host, provider)
    since = policy.annotation(SINCE) if policy and guards.is_written(gateway, use.host) else ""
    since = since if 0 <= clock.seconds_since(since, case.now) < float("inf") else ""
    notes = {FOR: " ".join(use), SINCE: since or clock.stamp(case.now)}
    notes |= {UNUSED_SINCE: unused_since, DRY_RUN: ""}
    name = guards.name(gateway, use.host)
    wanted = children.Desired(guards.api_version, AUTHORIZATION_POLICY, name, spec, notes)
    beside_the_gateway = children.Owner(Ref("", "", gateway.namespace, ""), {MARK: "true"}, {})
    [change] = children.diff(beside_the_gateway, [(wanted, policy)], ())
    if change.operation:
        step = case.step(needs_dry_run=True)
        step.write(change.operation)
        for field in spec:  # what is stored with less is no login, so it is never accepted
            cause = f"The API server drops `{field}` from {name}. Have Istio's CRDs upgraded."
            step.require_stored(("spec", field), cause)
    return bool(change.operation)


def _keep_or_sweep(case: Case, policy: Child, public: set[Ref], guards: Guards) -> None:
    use = Use.of(policy)
    routes = [each for each in guards.routes_behind(policy) if each.ref not in public]
    is_unseen = use.kind in ROUTE_KINDS and use.kind not in guards.cluster.visible
    evidence = f"no {use.kind} is seen" if is_unseen else ", ".join(str(e.ref) for e in routes)
    if not case.check(
        "no route needs it", not (routes or is_unseen), "it stays", evidence=evidence
    ):
        _keep(case, policy, guards)
        _say_if_open(case, use, guards)
        return
    # Meanwhile the gateway lets go of the route, and a snapshot that lacks one catches up.
    wait = max(guards.drain_seconds(use.gateway_name), _LAG_SECONDS)
    since = policy.annotation(UNUSED_SINCE)
    unused_for = _age(policy, UNUSED_SINCE, case.now) if since else 0
    if not guards.can_wait:
        case.destroy(policy.ref, delete(policy.ref), "NoLongerWanted")
    elif not since or unused_for < 0:
        _note_unused(case, policy, clock.stamp(case.now))
    elif unused_for >= wait:
        step = case.step()
        step.require(policy.ref, {("metadata", "annotations", UNUSED_SINCE): since})
        step.destroy(policy.ref, delete(policy.ref), "NoLongerWanted")
    else:
        _keep(case, policy, guards, since)
    case.pending, case.verdict = True, "it goes, since its host has no route that needs it"


def _keep(case: Case, policy: Child, guards: Guards, unused_since: str = "") -> None:
    """It follows its Gateway's pods, and the settings, since two providers would deny all hosts."""
    use = Use.of(policy)
    named, login = guards.cluster.gateways.named(use.gateway_name), guards.login(use.gateway_name)
    gateway = _gateway_of(use, guards)
    provider = login["provider"] if login and named.ref == gateway.ref else None
    if use.kind == VIRTUAL_SERVICE:  # its Gateway shows the pods, whatever the settings say
        provider = provider or dig(policy.spec, "provider", "name")
    if provider and guards.stored(gateway, use.host) is policy:
        _write(case, use, gateway, provider, guards, unused_since)
    elif policy.annotation(UNUSED_SINCE) != unused_since:
        _note_unused(case, policy, None)


def _note_unused(case: Case, policy: Child, since: str | None) -> None:
    case.write(merge_patch(policy.ref, {"metadata": {"annotations": {UNUSED_SINCE: since}}}))


def _say_if_open(case: Case, use: Use, guards: Guards) -> None:
    """The route of a Package that is paused or released is not ours to withdraw."""
    if guards.is_on_every_gateway(_gateway_of(use, guards)):
        message = (
            f"The Gateway {use.gateway_ref} has no selector, so other gateways' pods serve "
            f"{use.host} with no login while it has a route. Give it a selector."
        )
        case.add(Reason.LoginNotPossible(message))


def _gateway_of(use: Use, guards: Guards) -> Gateway:
    named = guards.cluster.gateways.named(use.gateway_name)
    if use.kind != VIRTUAL_SERVICE:
        return guards.cluster.parents.side(named)
    return named._replace(ref=use.gateway_ref, namespace=use.gateway_ref.partition("/")[0])


def _age(policy: Child, annotation: str, now: datetime) -> float:
    return clock.seconds_since(policy.annotation(annotation), now)
