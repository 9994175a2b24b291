"""`meshhooks reach`: whether one workload may connect to another, and what decides it."""

import json
import re
from argparse import Namespace
from difflib import get_close_matches

from meshhooks.cli import traffic
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output.connections import show_entries
from meshhooks.cli.output.terminal import say
from meshhooks.errors import InputError
from meshhooks.previews.change import Planner
from meshhooks.protocol.objects import Json
from meshhooks.sdk import clock
from meshhooks.traffic import advice, egress, reach, waypoints
from meshhooks.traffic.mesh import Mesh, target_ports
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Verdict
from meshhooks.traffic.workloads import ADDRESS, Workload, address

_STYLES = {ALLOWED: "green", BLOCKED: "red", DEPENDS: "yellow"}


def run(args: Namespace) -> int:
    caller = re.fullmatch(r"([^/:]+)/([^/:]+)", args.caller)
    callee = re.fullmatch(r"(?:([^/:]+)/)?([^/:]+):([0-9]{1,5})", args.callee)
    if not caller:
        raise InputError(f"{args.caller!r} is not a caller; write NAMESPACE/NAME")
    if (
        not callee
        or not (callee[1] or "." in callee[2])
        or not 0 < (port := int(callee[3])) < 65536
    ):
        fix = "write NAMESPACE/NAME:PORT or HOST:PORT, with a port from 1 to 65535"
        raise InputError(f"{args.callee!r} is not a callee; {fix}")
    inputs = Inputs(args)
    setup, source = inputs.setup(), inputs.source()
    world = Planner(setup.chosen(None), setup.raw_settings, clock.now(args.now)).at_rest(source)
    mesh = traffic.read(world, setup)
    callers = _named(mesh, caller[1], caller[2])
    callees = _named(mesh, callee[1], callee[2]) if callee[1] else [_outside(mesh, callee[2])]
    protocol = "UDP" if args.udp else "TCP"
    asked = [Call(one, other, port, protocol) for one in callers for other in callees]
    if callee[1]:
        calls = [_judged(mesh, each) for call in asked for each in waypoints.ways(mesh, call)]
    else:
        ways_out = traffic.egress_of(world, mesh)
        calls = [_as_json(call, ways_out.judge(call).verdict, advice.Advice([])) for call in asked]
    words = {each["verdict"] for each in calls}
    word = calls[0]["verdict"] if len(words) == 1 else DEPENDS
    notes = [] if args.udp else _service_ports(mesh, callees, port)

    if args.output == "json":
        answer = {"verdict": word, "port": port, "protocol": protocol, "settings": setup.origin}
        print(json.dumps({**answer, "notes": notes, "calls": calls}, indent=2))
    else:
        heading = f"{args.caller} -> {args.callee}: "
        which = " which pods are meant" if len(calls) == len(asked) else " what is called"
        which = which if len(words) > 1 else " what follows"
        say((heading, "bold"), (word, _STYLES[word]), which if word == DEPENDS else "")
        for note in notes:
            say((note, "yellow"))
        say(f"Settings: {setup.origin}")  # the defaults write no policy, and so allow every call
        for each in calls:
            _show(each)
    return int(word != ALLOWED)


def _named(mesh: Mesh, namespace: str, name: str) -> list[Workload]:
    """A workload's name comes first, then a pod's, then a Service's."""
    here, service = mesh.workloads.get(namespace, []), mesh.services.get((namespace, name))
    found = [each for each in here if each.name == name]
    found = found or [each for each in here if name in each.pods]
    found = found or (mesh.behind(service) if service else [])
    if found:
        return found
    if service:
        raise InputError(f"{service} selects no pod or workload; name one, or add its file")
    close = get_close_matches(name, [each.name for each in here], n=1)
    fix = f"did you mean {close[0]}?" if close else "check the name, or add its file"
    if mesh.unread:
        fix = f"these kinds could not be read: {', '.join(sorted(mesh.unread))}"
    raise InputError(f"no workload, pod or Service {name} was seen in {namespace}; {fix}")


def _outside(mesh: Mesh, written: str) -> Workload:
    host = written.lower().removesuffix(".")
    name, _, rest = host.partition(".")
    is_address = re.fullmatch("[0-9.]+", host)
    pods = (each for here in mesh.workloads.values() for each in here if host in each.addresses)
    if ".svc." in f"{host}." or (rest, name) in mesh.services or any(pods):
        raise InputError(f"{written} is inside the cluster; write NAMESPACE/NAME:PORT")
    return address(host) if is_address else egress.named(host)


def _service_ports(mesh: Mesh, callees: list[Workload], port: int) -> list[str]:
    notes = []
    for callee in callees:
        leads = [(each, target_ports(each, callee)) for each in mesh.selecting("Service", callee)]
        if not any(port in ports.values() for _, ports in leads):
            notes += [
                f"{port} is a port of {service}, which leads to {ports[port]} of the pod. "
                f"Policies go by the pod's port, so ask about {ports[port]}."
                for service, ports in leads
                if port in ports
            ]
    return list(dict.fromkeys(notes))


def _judged(mesh: Mesh, call: Call) -> Json:
    verdict, advised = reach.judge(mesh, call), advice.for_call(mesh, call)
    if (
        call.protocol == "TCP"
        and advised.entries
        and _service_ports(mesh, [call.callee], call.port)
    ):
        advised = advice.Advice([])  # they would open a port on which nothing listens
    return _as_json(call, verdict, advised)


def _as_json(call: Call, verdict: Verdict, advised: advice.Advice) -> Json:
    layers = [
        {
            "layer": each.name,
            "verdict": each.verdict,
            "because": each.because,
            "objects": list(map(str, each.objects)),
            "rule": each.rule,
        }
        for each in verdict.layers
    ]
    return {
        "from": _end(call.caller),
        "to": _end(call.callee),
        "by": str(call.way or ""),
        "verdict": verdict.word,
        "layers": layers,
        "entries": [each._asdict() for each in advised.entries],
        "obstacle": advised.obstacle,
    }


def _end(pods: Workload) -> Json:
    names = {"kind": pods.kind, "namespace": pods.namespace, "name": pods.name}
    return {**names, "modes": pods.modes, "account": pods.account}


def _show(call: Json) -> None:
    say()
    for side in ("from", "to"):
        end = call[side]
        traits = f"{' or '.join(end['modes'])}, account {end['account']}"
        pods = f"{end['kind']} {end['namespace']}/{end['name']} ({traits})"
        say(f"{side.title():5}{end['name'] if end['kind'] == ADDRESS else pods}")
    if call["by"]:
        say(f"By   {call['by']}")
    for layer in call["layers"]:
        word = layer["verdict"]
        joint = " " if word == DEPENDS else ", as "
        say(f"  {layer['layer']:15}", (word, _STYLES[word]), joint, layer["because"])
    if call["obstacle"]:
        say(call["obstacle"])
    for entry in call["entries"]:
        show_entries(entry["namespace"], entry["package"], [entry["allow"]])
