"""`meshhooks observe`: which logged calls would be blocked, and the entries that admit them."""

import codecs
import io
import json
import sys
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterator

from meshhooks.cli import traffic
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output.connections import show_entries
from meshhooks.cli.output.page import counted
from meshhooks.cli.output.terminal import say
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json
from meshhooks.sdk import clock
from meshhooks.traffic import advice, logs, reach
from meshhooks.traffic.mesh import AUTHORIZATION, NETWORK, Mesh
from meshhooks.traffic.observed import Observed
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call

_LONGEST_LINE = 1 << 20
_MOST_NAMED = 10


def run(args: Namespace) -> int:
    if [*args.logs, *args.files].count("-") > 1:
        raise InputError("standard input can be read only once; save the logs to a file")
    inputs = Inputs(args)
    setup = inputs.setup()
    mesh = traffic.at_rest(inputs.source(), setup, clock.now(args.now))
    if not any(each.pods for here in mesh.workloads.values() for each in here):
        fix = "read a cluster whose pods you may list, or add `kubectl get pods -A -o yaml`"
        raise InputError(f"no running pod was seen, and logs name only pods; {fix}")
    seen = _read(mesh, args.logs)
    calls = sorted(seen.calls, key=lambda call: (str(call.caller), str(call.callee), call.port))
    advised = {call: advice.for_call(mesh, call) for call in calls}
    answer: Json = {
        "settings": setup.origin,
        "calls": [_judged(mesh, call, seen.calls[call], advised[call].obstacle) for call in calls],
        "entries": _by_package([entry for each in advised.values() for entry in each.entries]),
        "notes": list(dict.fromkeys(_notes(mesh, advised))),
        "unplaced": [
            {"reason": reason, "lines": named.total(), "names": dict(sorted(named.items()))}
            for reason, named in sorted(seen.unplaced.items())
        ],
    }
    if args.output == "json":
        print(json.dumps(answer, indent=2))
    else:
        _show(answer)
    return int(any(each["verdict"] != ALLOWED for each in answer["calls"]))


def _read(mesh: Mesh, paths: list[str]) -> Observed:
    seen = Observed(mesh)
    for path in paths:
        for line in filter(None, map(logs.parse, _lines(path))):
            seen.add(line, path)
    seen.finish()
    if not seen.calls and seen.unplaced.keys() <= {logs.UNREADABLE}:
        fix = "give ztunnel's log, or istio-proxy's with meshConfig.accessLogFile set"
        raise InputError(f"{', '.join(paths)}: no line is an access log in Istio's format; {fix}")
    return seen


def _lines(path: str) -> Iterator[str]:
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            is_wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # PowerShell
            text = io.TextIOWrapper(file, "utf-16" if is_wide else "utf-8-sig", "replace")
            while line := text.readline(_LONGEST_LINE):
                yield line
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def _judged(mesh: Mesh, call: Call, lines: int, obstacle: str) -> Json:
    verdict = reach.judge(mesh, call)
    ends = {"from": str(call.caller), "to": str(call.callee), "port": call.port, "lines": lines}
    return ends | {"verdict": verdict.word, "dependsOn": verdict.depends_on, "obstacle": obstacle}


def _by_package(entries: list[advice.Entry]) -> list[Json]:
    """Entries that differ only in their port become one."""
    ports: dict[tuple[str, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for namespace, package, allow in entries:
        rest = json.dumps({key: value for key, value in allow.items() if key != "port"})
        ports[namespace, package][rest].add(allow["port"])
    return [
        {
            "namespace": namespace,
            "package": name,
            "allow": [json.loads(rest) | {"ports": sorted(own[rest])} for rest in sorted(own)],
        }
        for (namespace, name), own in sorted(ports.items())
    ]


def _notes(mesh: Mesh, advised: dict[Call, advice.Advice]) -> Iterator[str]:
    """Say where the answer is wider than it looks."""
    ends = {end for call in advised for end in (call.caller, call.callee)}
    bare = (e for e in ends if not mesh.selecting(NETWORK, e) + mesh.selecting(AUTHORIZATION, e))
    if places := ", ".join(sorted({each.namespace for each in bare})):
        yield f"No policy selects the logged pods of {places}. Do the settings switch policies on?"
    named = [call for call, each in advised.items() if each.entries]
    for end in dict.fromkeys(end for call in named for end in (call.caller, call.callee)):
        here = (each for each in mesh.workloads[end.namespace] if each.name != end.name)
        if alike := sorted({str(e) for e in here if end.selector.items() <= e.labels.items()}):
            yield f"The labels of {end} also select {', '.join(alike)}. Give it one of its own."
    sharing = defaultdict(set)
    for caller, callee, *_ in named:
        sharing[caller.namespace, caller.account, str(callee)].add(str(caller))
    for (_, account, called), callers in sharing.items():
        if len(callers) > 1:
            who = f"{' and '.join(sorted(callers))} share the account {account}"
            yield f"{who}, so in ambient each can use the other's ports of {called}."


def _show(answer: Json) -> None:
    words = Counter(each["verdict"] for each in answer["calls"])
    totals = f"{words[BLOCKED]} would be blocked, {words[ALLOWED]} allowed"
    unsure = f", {words[DEPENDS]} not known" if words[DEPENDS] else ""
    say((f"{counted(words.total(), 'distinct call')}: {totals}{unsure}", "bold"))
    say(f"Settings: {answer['settings']}")
    for each in (call for call in answer["calls"] if call["verdict"] != ALLOWED):
        verdict = " ".join([each["verdict"], "; ".join(each["dependsOn"])]).strip()
        ends = f"{each['from']} -> {each['to']}:{each['port']} ({counted(each['lines'], 'line')})"
        say(f"  {ends}: ", (verdict, "red"), f". {each['obstacle']}" if each["obstacle"] else "")
    for each in answer["entries"]:
        say()
        show_entries(each["namespace"], each["package"], each["allow"])
    for note in answer["notes"]:
        say((note, "yellow"))
    for each in answer["unplaced"]:
        say()
        say((f"Not judged, {counted(each['lines'], 'line')}: {each['reason']}", "yellow"))
        for name, lines in Counter(each["names"]).most_common(_MOST_NAMED):
            say(f"  {name} ({counted(lines, 'line')})")
        if len(each["names"]) > _MOST_NAMED:
            say(f"  and {len(each['names']) - _MOST_NAMED} more, which -o json lists")
