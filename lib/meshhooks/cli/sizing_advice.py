"""What `doctor` says of memory, by the formula in docs/performance.md."""

from collections.abc import Iterator

from meshhooks.cli.advice import Line
from meshhooks.cli.live import Cluster
from meshhooks.cli.setup import Setup
from meshhooks.cluster.live import mebibytes
from meshhooks.engine import startup

_BASE_MIB, _POD_KIB, _OTHER_KIB = 100, 220, 40


def estimate(pods: int, others: int) -> int:
    """Return the MiB that the pod needs at its peak, when it watches so many objects."""
    return round(_BASE_MIB + (pods * _POD_KIB + others * _OTHER_KIB) / 1024)


def check(cluster: Cluster, setup: Setup) -> Iterator[Line]:
    """Count what the hooks watch, and compare what that takes with the release's request."""
    pods = others = 0
    for hook in setup.chosen():
        wanted = [
            each for each in hook.bindings(hook.settings(setup.given)) if not each.opportunistic
        ]
        for binding in startup.resolve(wanted, cluster.served)[0]:
            count = sum(1 for _ in cluster.selected(binding))
            if binding.kind == "Pod":
                pods += count
            else:
                others += count
    needed = estimate(pods, others)
    words = f"Watching {pods:,} pods and {others:,} other objects takes about {needed:,} MiB"
    if setup.release is None:
        yield "note", f"{words}. Request that much for the pod."
        return
    request, limit = (mebibytes(each or "0") for each in setup.release.memory)
    if 0 < limit < needed:
        yield "problem", f"{words}, over its limit of {limit:,} MiB. Raise resources.limits.memory."
    elif request < needed:
        fix = "Raise resources.requests.memory, or watch fewer namespaces"
        yield "note", f"{words}, and the pod requests {request:,} MiB. {fix}."
    else:
        yield "ok", f"{words}, within the request of {request:,} MiB."
