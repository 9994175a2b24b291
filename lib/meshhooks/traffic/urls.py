"""Where a URL goes: the gateway, the listener, the rule that wins, and what that does."""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from meshhooks.protocol.objects import Ref
from meshhooks.traffic import requests
from meshhooks.traffic.fields import labels, mapping, mappings, number, text
from meshhooks.traffic.ingress import ISTIO, covers, ref_of, specificity
from meshhooks.traffic.listeners import Listener
from meshhooks.traffic.regexes import UndecidedError
from meshhooks.traffic.requests import Request
from meshhooks.traffic.route_rules import Rule
from meshhooks.traffic.routes import PLAIN, Attachment, Backend, Routing, applies, exported_to

_Candidate = tuple[Attachment, Rule]
_CPU_SECONDS = 2  # for all of a host's rules, since slow regexes add up


@dataclass
class Answer:
    """What one gateway does with a plain GET. It is sure only if it `depends` on nothing."""

    listener: Listener
    outcome: str = "unknown"  # or: backends, redirect, response, notFound, closed
    host: str = ""  # the one whose rules count, which may be a wildcard
    route: Ref | None = None
    rule: Rule | None = None
    why: list[str] = field(default_factory=list)
    status: int | None = None
    location: str | None = None
    body: str | None = None
    authority: str | None = None  # as a backend gets it, like the path
    path: str | None = None
    backends: list[Backend] = field(default_factory=list)
    depends: dict[tuple[str, str], None] = field(default_factory=dict)  # on what, and why

    def doubt(self, subject: object, why: str) -> None:
        if why:
            self.depends[str(subject), why] = None


def explain(routing: Routing, request: Request, root: str = "istio-system") -> list[Answer]:
    """Answer for each gateway that listens for the URL. `root` is the mesh's root namespace."""
    attached: dict[Listener, list[Attachment]] = defaultdict(list)
    for each in routing.attachments:
        if covers(each.host, request.host) and (request.scheme == "https" or not each.route.is_tls):
            attached[each.listener].append(each)
    gateways: dict[object, list[Listener]] = defaultdict(list)
    for one in routing.listeners:
        if _hears(one, request) and (one.protocol or one in attached):
            # Gateways that select the same pods are merged.
            by_selector = one.gateway.group == ISTIO and one.proxy.labels
            key = one.proxy.workload or by_selector or one.gateway
            gateways[key if one.protocol else one].append(one)
    answers = []
    for listeners in gateways.values():
        joined = [each for one in listeners for each in attached[one]]
        answer = _answer(routing, request, listeners, joined)
        answer.doubt(answer.listener.owner, answer.listener.doubt)
        for ref in _extensions(routing, answer.listener, root):
            answer.doubt(ref, "it may change what the gateway does")
        answers.append(answer)
    return answers


def _hears(listener: Listener, request: Request) -> bool:
    protocols = PLAIN if request.scheme == "http" else ("HTTPS", "TLS")
    if not listener.protocol:
        return listener.port in (0, request.port)
    fits = listener.port == request.port and listener.protocol in (*protocols, "TCP")
    return fits and covers(listener.host, request.host)


def _answer(
    routing: Routing, request: Request, listeners: list[Listener], joined: list[Attachment]
) -> Answer:
    answer = Answer(max(listeners, key=lambda each: specificity(each.host)))
    for each in joined:
        answer.doubt(each.route.ref, each.doubt)
        if each.refusal:
            answer.why.append(f"{each.route.ref} is left out: {each.refusal}")
    answer.why = list(dict.fromkeys(answer.why))
    joined = [each for each in joined if not each.refusal and not _is_isolated(each, listeners)]
    if request.scheme == "https":
        joined = _by_sni(answer, listeners, joined)
    listener = answer.listener
    if listener.protocol in ("TCP", "TLS") and not listener.passthrough:
        answer.doubt(listener.owner, "its listener forwards TCP, which is not judged")
    elif joined and joined[0].route.is_tls:
        _act(answer, routing, request, joined[0], joined[0].route.rules[0])
        answer.why.append(f"its SNI host {answer.host} is the most specific that fits")
    elif listener.passthrough:
        answer.outcome = "closed"
        answer.why.append("no route has this SNI host")
    else:
        _by_host(answer, routing, request, listeners, joined)
    return answer


def _is_isolated(attachment: Attachment, listeners: list[Listener]) -> bool:
    """On Gateway API, a more specific listener keeps its hosts from the others' routes."""
    own = attachment.listener
    return own.gateway.group != ISTIO and any(
        other.gateway == own.gateway
        and specificity(other.host) > specificity(own.host)
        and covers(other.host, attachment.written_host)
        for other in listeners
    )


def _by_sni(
    answer: Answer, listeners: list[Listener], joined: list[Attachment]
) -> list[Attachment]:
    """Choose the listener. One that passes TLS through has only the names of its routes."""
    sealed = [e for e in joined if e.route.is_tls and applies(e.route.rules[0], e) is not False]
    names: list[tuple[str, Listener, Attachment | None]] = [(e.host, e.listener, e) for e in sealed]
    names += [(each.host, each, None) for each in listeners if not each.passthrough]
    if not names:
        return []
    answer.host, chosen, route = max(names, key=lambda each: specificity(each[0]))
    answer.listener = chosen
    for host, other, rival in names:
        if host != answer.host:
            continue
        if route and rival and rival.route.ref != route.route.ref:
            answer.doubt(rival.route.ref, f"it claims the SNI host {host} too")
        elif other.owner != chosen.owner:
            answer.doubt(other.owner, f"it claims the SNI host {host} too")
    if route:
        return [route]
    server = chosen.owner, chosen.name
    return [e for e in joined if (e.listener.owner, e.listener.name) == server and e not in sealed]


def _by_host(
    answer: Answer,
    routing: Routing,
    request: Request,
    listeners: list[Listener],
    joined: list[Attachment],
) -> None:
    joined = [e for e in joined if any(applies(rule, e) is not False for rule in e.route.rules)]
    redirecting = [e for e in listeners if e.https_redirect and request.scheme == "http"]
    # istiod does not take the namespace off such a server's host, so it redirects only routes.
    bare = [each for each in redirecting if each.namespaces == "*"]
    hosts = {each.host for each in joined} | {each.host for each in bare}
    answer.host = max(hosts, key=specificity, default="")
    if hidden := sorted(hosts - {answer.host}):
        answer.why.append(f"{answer.host} is more specific than {', '.join(hidden)}")
    joined = [each for each in joined if each.host == answer.host]
    servers = [e.listener for e in joined] + [each for each in bare if each.host == answer.host]
    if found := next((each for each in servers if each in redirecting), None):
        answer.listener, answer.outcome, answer.status = found, "redirect", 301
        answer.location = requests.location({"scheme": "https"}, request)
        answer.why.append("the server has httpsRedirect")
        return
    for each in joined:
        answer.doubt(each.route.ref, each.route.doubt)
    if joined and request.may_be_normalised:
        answer.doubt("meshConfig.pathNormalization", "it may change the path before any rule")
    ordered = _ordered([each for each in joined if each.route.ref.kind != "GRPCRoute"])
    if not _by_rule(answer, routing, request, ordered):
        answer.outcome, answer.status = "notFound", 404
        answer.why.append(
            f"no rule for {answer.host} matches" if joined else "no route has the host"
        )


def _ordered(joined: list[Attachment]) -> list[_Candidate]:
    """Put one host's rules in Envoy's order.

    istiod makes one VirtualService of the HTTPRoutes that name a listener and a host. It cuts each
    VirtualService after its first catch-all, joins them, and moves the catch-alls to the end.
    """
    merged: dict[object, list[_Candidate]] = defaultdict(list)
    places = {key: at for at, key in enumerate(dict.fromkeys(e.listener for e in joined))}
    for each in sorted(joined, key=lambda e: (places[e.listener], _seniority(e))):
        is_istio = each.route.ref.group == ISTIO
        key = each.listener, each.route.ref if is_istio else each.written_host
        merged[key] += [(each, r) for r in each.route.rules if applies(r, each) is not False]
    found = []
    for candidates in merged.values():
        for candidate in sorted(candidates, key=lambda c: c[1].precedence, reverse=True):
            found.append(candidate)
            if requests.is_catch_all(candidate[1]):
                break
    return sorted(found, key=lambda each: requests.is_catch_all(each[1]))


def _seniority(each: Attachment) -> tuple[int, str, str, str]:
    ref, since = each.route.ref, each.route.created or "~"
    if ref.group != ISTIO:
        return 0, since, ref.namespace, f"{ref.name}~"
    is_local = ref.namespace == each.listener.proxy.namespace
    scope = 2 if "*" in exported_to(each.route) else 0 if is_local else 1
    return scope, since, ref.name, ref.namespace


def _by_rule(answer: Answer, routing: Routing, request: Request, ordered: list[_Candidate]) -> bool:
    """Say whether a rule takes the request, or may."""
    winner, deadline = None, time.process_time() + _CPU_SECONDS
    for each, rule in ordered:
        if time.process_time() > deadline:
            answer.doubt(each.route.ref, "the host's rules take too long to judge here")
            return True
        try:
            if not requests.fits_url(rule, request):
                continue
            needs = requests.further_needs(rule)
            if winner and not needs:
                _outranked(answer, winner, (each, rule))
            elif needs and not winner:
                answer.doubt(each.route.ref, f"{rule.field} wins instead with {needs}")
            elif not winner:
                winner = each, rule
                answer.why.append(f"it is the first to match, with: {requests.described(rule)}")
                _act(answer, routing, request, each, rule)
        except UndecidedError as error:
            if not winner or winner[1] is rule or _age_decides(winner, (each, rule)):
                answer.doubt(each.route.ref, f"{rule.field}: {error}")
                return True
    return winner is not None


def _age_decides(winner: _Candidate, loser: _Candidate) -> bool:
    """Say whether only the order of creation parts them, and that is yet to come."""
    (first, won), (second, lost) = winner, loser
    is_tie = requests.is_catch_all(won) == requests.is_catch_all(lost) and (
        won.precedence == lost.precedence or first.written_host != second.written_host
    )
    is_dated = first.route.created and second.route.created
    return is_tie and first.route.ref != second.route.ref and not is_dated


def _outranked(answer: Answer, winner: _Candidate, loser: _Candidate) -> None:
    (first, won), (second, lost) = winner, loser
    if _age_decides(winner, loser):
        answer.doubt(second.route.ref, f"{lost.field} matches too, and the one created first wins")
        return
    if requests.is_catch_all(lost) and not requests.is_catch_all(won):
        reason = "a catch-all goes last"
    elif won.precedence > lost.precedence:
        reason = "exact goes before prefix and regex, then the longer, then more conditions"
    elif first.route.ref == second.route.ref:
        reason = "it is written later"
    else:
        reason = "routes go by exportTo, then age, then name"
    line = f"{second.route.ref} {lost.field} matches too, but {reason}"
    if (second.route.ref, lost.field) != (first.route.ref, won.field) and line not in answer.why:
        answer.why.append(line)


def _act(answer: Answer, routing: Routing, request: Request, each: Attachment, rule: Rule) -> None:
    answer.listener, answer.route, answer.rule = each.listener, each.route.ref, rule
    if applies(rule, each) is None:
        answer.doubt(answer.route, f"{rule.field} is for certain pods, and they are not seen")
    for name in mapping(rule.match, "withoutHeaders"):
        answer.doubt(answer.route, f"{rule.field} may not match with the header {name}")
    if rule.doubt:
        answer.doubt(answer.route, f"{rule.field} {rule.doubt}")
    elif redirect := mapping(rule.action, "redirect"):
        answer.outcome, answer.status = "redirect", number(redirect, "redirectCode") or 301
        answer.location = requests.location(redirect, request, rule)
    elif response := mapping(rule.action, "directResponse"):
        answer.outcome, answer.status = "response", number(response, "status")
        answer.body = text(response, "body", "string") or None
    elif rule.destinations:
        if not each.route.is_tls:
            answer.authority, answer.path = requests.forwarded(rule, request)
        answer.outcome, answer.backends = "backends", routing.backends(rule, each)
        for backend in answer.backends:
            answer.doubt(answer.route, backend.doubt)
    else:
        answer.doubt(answer.route, f"{rule.field} has no backend, redirect or response")


def _extensions(routing: Routing, listener: Listener, root: str) -> Iterator[Ref]:
    proxy = listener.proxy
    for group, kind in ((ISTIO, "EnvoyFilter"), ("extensions.istio.io", "WasmPlugin")):
        for each in routing.ingress.all(group, kind):
            spec, own = mapping(each, "spec"), dict(proxy.labels)
            wanted = labels(spec, "workloadSelector", "labels")
            wanted |= labels(spec, "selector", "matchLabels")
            # Of pods that are not seen, a label that the Gateway does not name may be there.
            fits = all(own.get(k, None if proxy.workload else v) == v for k, v in wanted.items())
            contexts = [text(p, "match", "context") for p in mappings(spec, "configPatches")]
            for_sidecars = contexts and all(one.startswith("SIDECAR") for one in contexts)
            if fits and not for_sidecars and ref_of(each).namespace in (root, proxy.namespace):
                yield ref_of(each)
