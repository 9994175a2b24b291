"""`meshhooks graph`: hosts, workloads and the connections that are not blocked, as Mermaid."""

from argparse import Namespace
from collections.abc import Iterator

from meshhooks.cli import traffic
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output import mermaid
from meshhooks.cli.output.mermaid import Edge
from meshhooks.cli.output.terminal import warn
from meshhooks.errors import InputError
from meshhooks.previews.change import Planner
from meshhooks.sdk import clock
from meshhooks.traffic import backends, connections, logins, waypoints
from meshhooks.traffic.changes import End
from meshhooks.traffic.egress import Egress
from meshhooks.traffic.mesh import Mesh
from meshhooks.traffic.routes import Routing
from meshhooks.traffic.verdicts import BLOCKED, DEPENDS, Call
from meshhooks.traffic.workloads import Workload


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    setup, source, namespace = inputs.setup(), inputs.source(), inputs.namespace()
    world = Planner(setup.chosen(None), setup.raw_settings, clock.now(args.now)).at_rest(source)
    mesh, routing = traffic.read(world, setup), traffic.routing_of(world, is_cluster=inputs.is_live)
    ways_out = traffic.egress_of(world, mesh)
    of_routes = (kind for _, kind in routing.ingress.unread)
    if unread := sorted({*mesh.unread, *of_routes, *ways_out.unread}):
        warn(f"The graph may lack much, since these could not be read: {', '.join(unread)}.")
    homes = [namespace] if namespace else list(mesh.workloads)
    here = [each for home in homes for each in mesh.workloads.get(home, ())]
    nodes = {End.of(each) for each in here if not each.is_waypoint}
    edges = [*_hosts(mesh, routing, namespace), *_calls(mesh, namespace)]
    edges += _remote_hosts(ways_out, here)
    if not nodes and not edges:
        where = f"in {namespace}; check -n, or" if namespace else "at all;"
        raise InputError(f"no workload or host was seen {where} add their files")
    lines = mermaid.draw(sorted(edges), nodes, namespace)
    print("\n".join(mermaid.fenced(lines) if args.output == "markdown" else lines))
    return 0


def _hosts(mesh: Mesh, routing: Routing, namespace: str) -> Iterator[Edge]:
    """A host leads to a Service's workloads, or to the Service where none is seen."""
    for each in routing.exposures():
        if namespace not in ("", each.namespace, each.proxy.namespace):
            continue
        if each.host.endswith(".invalid"):  # nobody calls that: it is a way out's own name
            continue
        word, _ = backends.judge(mesh, each.proxy, each.namespace, each.service, each.port)
        service = mesh.services.get((each.namespace, each.service))
        heads = [End.of(pods) for pods in mesh.behind(service)] if service else []
        has_login = any(one.is_whole for one in logins.before(mesh, each.proxy, each.host))
        label = f"via {each.gateway.name}" + (", with a login" if has_login else "")
        for head in heads or [End("Service", each.namespace, each.service)]:
            mark = BLOCKED if word == BLOCKED else ""
            yield Edge(End("host", "", each.host), head, label, mark, word == DEPENDS)


def _remote_hosts(ways_out: Egress, callers: list[Workload]) -> Iterator[Edge]:
    for caller in callers:
        for call, (verdict, proxy) in ways_out.through_proxies(caller):
            host, label = End("host", "", call.callee.name), f"TCP {call.port}, via {proxy}"
            yield Edge(End.of(caller), host, label, "", verdict.word == DEPENDS)


def _waypoints(mesh: Mesh, connection: connections.Connection) -> list[str]:
    caller, callee, ports, _ = connection
    behind = waypoints.ports_behind(mesh, callee)
    opened = (
        n for n in behind if any(e.protocol == "TCP" and e.first <= n <= e.last for e in ports)
    )
    calls = (each for port in opened for each in waypoints.ways(mesh, Call(caller, callee, port)))
    passed = (waypoints.passed(mesh, call, mode) for call in calls for mode in caller.modes)
    return sorted({f"via {each.pods}" for each in passed if isinstance(each, waypoints.Waypoint)})


def _calls(mesh: Mesh, namespace: str) -> Iterator[Edge]:
    for each in connections.among(mesh, namespace):
        if each.caller is each.callee:
            continue
        for is_unsure in (False, True):
            if ports := [str(one) for one in each.ports if bool(one.depends_on) == is_unsure]:
                label = ", ".join([*ports, *_waypoints(mesh, each)])
                label += ", if no rule names it" if each.but else ""
                yield Edge(End.of(each.caller), End.of(each.callee), label, "", is_unsure)
