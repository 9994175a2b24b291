"""The CUSTOM policies by which a gateway hands a host's requests to a provider first."""

from typing import NamedTuple

from meshhooks.traffic import authorization, fields
from meshhooks.traffic.authorization import Test
from meshhooks.traffic.listeners import Proxy
from meshhooks.traffic.mesh import AUTHORIZATION, GATEWAY, Mesh, Selecting, targets
from meshhooks.traffic.workloads import GATEWAY_NAME, Workload


class Login(NamedTuple):
    policy: Selecting
    provider: str
    is_whole: bool  # it takes every request for the host


def before(mesh: Mesh, proxy: Proxy, host: str) -> list[Login]:
    labels = dict(proxy.labels)
    own = GATEWAY, labels.get(GATEWAY_NAME, "")
    by_labels = mesh.selecting(AUTHORIZATION, Workload(proxy.namespace, labels=labels))
    found = []
    for policy in (each for each in by_labels if authorization.action(each) == "CUSTOM"):
        is_its_target = policy.namespace == proxy.namespace and own in targets(policy)
        if authorization.is_dry_run(policy) or (targets(policy) and not is_its_target):
            continue
        rules = [authorization.parts(rule) for rule in fields.items(policy.spec, "rules")]
        if any(_matches(rule, host, others=True) for rule in rules):
            is_whole = any(_matches(rule, host, others=False) for rule in rules)
            found.append(Login(policy, fields.text(policy.spec, "provider", "name"), is_whole))
    return found


def _matches(rule: list[list[list[Test]]], host: str, *, others: bool) -> bool:
    """`others` is taken for the answer of each test that is not of the host."""

    def holds(test: Test) -> bool:
        if test.field != "hosts":
            return others
        has_it = any(authorization.is_like(each.lower(), host) for each in test.values)
        return has_it != test.is_negated

    return all(any(all(map(holds, clause)) for clause in part) for part in rule)
