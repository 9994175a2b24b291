"""`meshhooks explain URL`: what each gateway does with a request, once the hooks are at rest."""

import json
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output.terminal import say, warn
from meshhooks.errors import InputError
from meshhooks.previews import preview
from meshhooks.previews.change import Planner
from meshhooks.protocol.objects import Json, Ref
from meshhooks.sdk import clock

if TYPE_CHECKING:  # the model is loaded only when it is asked
    from meshhooks.traffic.egress import Egress
    from meshhooks.traffic.mesh import Mesh
    from meshhooks.traffic.routes import Backend, Routing
    from meshhooks.traffic.urls import Answer

_VERDICTS = {"allowed": ("green", " "), "blocked": ("red", ", as "), "depends on": ("yellow", " ")}
_OF_CALLERS = _VERDICTS | {"allowed": ("green", ", as ")}  # a cause follows, and not a callee


def run(args: Namespace) -> int:
    from meshhooks.cli import traffic
    from meshhooks.traffic.requests import Request

    try:
        Request.of(args.object)
    except ValueError as error:
        fix = "write it like https://shop.example.com/cart"
        raise InputError(f"cannot explain {args.object!r}: {error}; {fix}") from None
    inputs = Inputs(args)
    setup, source = inputs.setup(), inputs.source()
    settling = [each for each in setup.chosen() if each.settles]
    planner = Planner(settling, setup.raw_settings, clock.now(args.now))
    world = planner.at_rest(source)
    routing = traffic.routing_of(world, is_cluster=inputs.is_live)
    mesh = traffic.read(world, setup)
    found = report(routing, args.object, mesh)
    found["egress"] = _callers(traffic.egress_of(world, mesh), args.object)
    _add_unfinished(found, preview.of(settling, world, setup.raw_settings, planner.now, ()))
    if args.output == "json":
        print(json.dumps({**found, "settings": setup.origin}, indent=2))
        return 0
    say((f"GET {args.object}", "bold"), f", from {source.title}")
    say(f"Settings: {setup.origin}")
    for each in found["gateways"]:
        _show(each)
    if found["egress"]:
        say()
        say(("It is a remote host", "bold"), ", which these may call through a proxy:")
    for each in found["egress"]:
        word = each["verdict"]
        style, joint = _OF_CALLERS[word]
        say(f"  {each['from']}, via {each['via']}: ", (word, style), joint, each["because"])
    if not found["gateways"] and not found["egress"]:
        say()
        where = "" if found["decided"] and inputs.is_live else " in what was read"
        say(f"Nothing{where} serves it: no gateway listens for this scheme, host and port.")
    _show_doubts(found, "")
    return 0


def _callers(ways_out: "Egress", url: str) -> list[Json]:
    """List who may call the URL's host and port through an egress proxy."""
    parts = urlsplit(url)
    host = (parts.hostname or "").removesuffix(".")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return [
        {
            "from": f"{caller.kind} {caller}",
            "via": str(proxy),
            "verdict": verdict.word,
            "because": "; ".join(verdict.depends_on) or verdict.layers[2].because,
        }
        for here in ways_out.mesh.workloads.values()
        for caller in here
        for call, (verdict, proxy) in ways_out.through_proxies(caller, host)
        if call.port == port
    ]


def _add_unfinished(found: Json, runs: Sequence[preview.Preview]) -> None:
    """What a hook cannot read or refuses may be the very route that is asked about."""
    for each in runs:
        if each.view.results is None:
            found["decided"] = False
            why = "it may not read all that it watches, so what it would write is not known"
            found["dependsOn"].append({"object": each.hook.name, "why": why})
        errors = [(ref, one) for ref, one in each.findings if one.severity == "error"]
        if errors and not any(gateway["route"] for gateway in found["gateways"]):
            ref, first = errors[0]
            warn(f"`meshhooks plan` has errors, which may be why. {ref}: {first.message}")


def report(routing: "Routing", url: str, mesh: "Mesh | None" = None) -> Json:
    """Give what `-o json` prints. With no `mesh`, no pod is known."""
    from meshhooks.traffic import requests, urls
    from meshhooks.traffic.mesh import Mesh

    mesh = mesh or Mesh([])
    request = requests.Request.of(url)
    answers = urls.explain(routing, request, mesh.config.root_namespace)
    unread = [
        {"object": f"{kind}.{group}".rstrip("."), "why": "this kind may not be read"}
        for group, kind in routing.ingress.unread
    ]
    answers.sort(key=lambda each: not each.route)  # those that have a route for it come first
    gateways = [_as_json(each, mesh, request.host) for each in answers]
    is_decided = not unread and not any(each.depends for each in answers)
    return {"url": url, "decided": is_decided, "gateways": gateways, "dependsOn": unread}


def _as_json(answer: "Answer", mesh: "Mesh", host: str) -> Json:
    from meshhooks.traffic import logins

    listener, rule = answer.listener, answer.rule
    guards = logins.before(mesh, listener.proxy, host) if not listener.passthrough else []
    known = {
        "of": _named(listener.owner),
        **{key: getattr(listener, key) for key in ("name", "protocol", "port", "host")},
        "passthrough": listener.passthrough,
    }
    plain = ("outcome", "status", "location", "body", "authority", "path", "why")
    return {
        "gateway": _named(listener.gateway),
        "listener": known if listener.protocol else None,
        "route": _named(answer.route) if answer.route else None,
        "rule": rule.field if rule else None,
        **{key: getattr(answer, key) for key in plain},
        "logins": [
            {"policy": str(policy), "provider": provider, "everyRequest": is_whole}
            for policy, provider, is_whole in guards
        ],
        "backends": [_backend(each, mesh) for each in answer.backends],
        "dependsOn": [{"object": subject, "why": why} for subject, why in answer.depends],
    }


def _backend(backend: "Backend", mesh: "Mesh") -> Json:
    from meshhooks.traffic import backends

    keys = ("namespace", "name", "port", "weight", "subset", "fault")
    proxy = backend.proxy
    pods = {"namespace": proxy.namespace, "labels": dict(proxy.labels)}
    pods_seen = {**pods, "workload": _named(proxy.workload) if proxy.workload else None}
    verdict, because = backends.judge(mesh, proxy, backend.namespace, backend.name, backend.port)
    reach = None if backend.fault else {"verdict": verdict, "because": because}
    return {
        **{key: getattr(backend, key) for key in keys},
        "gatewayPods": pods_seen,
        "reach": reach,
    }


def _named(ref: Ref) -> Json:
    return {"group": ref.group, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name}


def _title(named: Json) -> str:
    return f"{named['kind']} {named['namespace']}/{named['name']}"


def _show(answer: Json) -> None:
    say()
    say((_title(answer["gateway"]), "bold"), f" ({answer['gateway']['group']})")
    if one := answer["listener"]:
        owner = "" if one["of"] == answer["gateway"] else f" of {_title(one['of'])}"
        how = one["protocol"] + (" passthrough" if one["passthrough"] else "")
        say(f"  Listener: {one['name']}{owner}, {how} on port {one['port']} for {one['host']}")
    else:
        say("  Listener: not known")
    for each in answer["logins"]:
        which = "every request" if each["everyRequest"] else "some requests"
        say(f"  Login: {each['provider']} must first admit {which}, by {each['policy']}")
    if answer["route"]:
        say(f"  Rule: {_title(answer['route'])} {answer['rule']}")
    for line in answer["why"]:
        say(f"  Why: {line}.")
    if answer["outcome"] == "redirect":
        say("  ", ("Redirect: ", "bold"), f"{answer['status']} to {answer['location']}")
    elif answer["outcome"] == "response":
        say("  ", ("Response: ", "bold"), f"{answer['status']} {answer['body'] or ''}".rstrip())
    elif answer["outcome"] in ("notFound", "closed"):
        result = "it answers 404" if answer["status"] else "it closes the connection"
        say("  ", ("Nothing serves it here: ", "bold"), f"{result}.")
    total = sum(each["weight"] for each in answer["backends"])
    for each in answer["backends"]:
        name = f"Service {each['namespace']}/{each['name']}" if each["namespace"] else each["name"]
        port = f":{each['port']}" if each["port"] else ""
        subset = f", subset {each['subset']}" if each["subset"] else ""
        share = f", {100 * each['weight'] / total:.3g}%" if each["weight"] != total else ""
        fault = f", which fails: {each['fault']}" if each["fault"] else ""
        say("  ", ("Backend: ", "bold"), f"{name}{port}{subset}{share}", (fault, "red"))
        if reach := each["reach"]:
            style, joint = _VERDICTS[reach["verdict"]]
            say(
                "    From the gateway: ",
                (reach["verdict"], style),
                joint,
                "; ".join(reach["because"]),
            )
    if answer["path"]:
        say(f"  Sent as: {answer['authority']}{answer['path']}")
    _show_doubts(answer, "  ")


def _show_doubts(answer: Json, indent: str) -> None:
    for each in answer["dependsOn"]:
        say(indent, ("Depends on ", "yellow"), f"{each['object']}: {each['why']}.")
