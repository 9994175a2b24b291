"""Ask the model of traffic about ends that no object describes."""

from functools import cache
from typing import NamedTuple

from meshhooks.traffic import reach, workloads
from meshhooks.traffic.mesh import AUTHORIZATION, KINDS, NETWORK, Mesh
from meshhooks.traffic.verdicts import ALLOWED, Call
from tests.builders import manifest

POD_ADDRESS = "100.64.0.7"


class End(NamedTuple):
    """A pod, or with no namespace an address."""

    namespace: str = ""
    app: str = ""
    mesh: str = ""  # ambient, sidecar, or nothing
    account: str = "default"
    ip: str = ""
    key: str = "app"
    tier: str = ""  # a second label

    @property
    def labels(self):
        return {self.key: self.app} | ({"tier": self.tier} if self.tier else {})


def gets_through(objects, *flow):
    return bool(open_among(objects, [flow]))


def open_among(objects, flows):
    """The flows that are allowed. One that the model cannot decide fails the test."""
    mesh, found = model(objects, {end.namespace for flow in flows for end in flow[:2]}), []
    for flow in flows:
        call = Call(workload(flow[0]), workload(flow[1]), *flow[2:])
        if not reach.is_blocked(mesh, call):
            verdict = reach.judge(mesh, call)
            assert verdict.word == ALLOWED, f"{flow} depends on {verdict.depends_on}"
            found.append(flow)
    return found


def model(objects, namespaces=()):
    policies = [
        each | {"apiVersion": KINDS[each["kind"]]}
        for each in objects
        if each["kind"] in (NETWORK, AUTHORIZATION)
    ]
    homes = [manifest("v1", "Namespace", None, each) for each in namespaces if each]
    return Mesh([*policies, *homes])


@cache
def workload(end):
    if not end.namespace:
        return workloads.address(end.ip)
    traits = end.labels, end.account, (end.mesh or workloads.PLAIN,)
    addresses = (end.ip or POD_ADDRESS,)
    return workloads.Workload(end.namespace, end.app, "Pod", *traits, addresses=addresses)
