"""Whether a gateway's pods may call those behind a Service."""

from meshhooks.traffic import reach
from meshhooks.traffic.listeners import Proxy
from meshhooks.traffic.mesh import Mesh, target_ports
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Way


def judge(
    mesh: Mesh, proxy: Proxy, namespace: str, name: str, port: int | None
) -> tuple[str, list[str]]:
    """Give the verdict and its causes. The port is the Service's."""
    own, service = proxy.workload, mesh.services.get((namespace, name))
    here = mesh.workloads.get(proxy.namespace, ())
    callers = [each for each in here if own and (each.kind, each.name) == (own.kind, own.name)]
    if not namespace:
        return DEPENDS, [f"what serves {name}, which is no Service"]
    if not callers:
        return DEPENDS, ["the gateway's pods, which were not seen"]
    if not service or not (callees := mesh.behind(service)):
        return DEPENDS, [f"the pods of Service {namespace}/{name}, which were not seen"]
    causes: dict[str, list[str]] = {}
    for callee in callees:
        target = target_ports(service, callee).get(port or 0)
        if target is None:
            return DEPENDS, [f"the port of {callee} that {service} leads to, which is not known"]
        for caller in callers:
            verdict = reach.judge(mesh, Call(caller, callee, target, way=Way(service, port or 0)))
            deciding = [each.because for each in verdict.layers if each.verdict == verdict.word]
            found = [f"to {callee} on port {target}"] if verdict.word == ALLOWED else deciding
            causes.setdefault(verdict.word, []).extend(found)
    if len(causes) > 1:
        unlike = [*causes.get(BLOCKED, ()), *causes.get(DEPENDS, ())]
        causes = {DEPENDS: ["which pod gets the request", *unlike]}
    [(word, because)] = causes.items()
    return word, list(dict.fromkeys(because))
