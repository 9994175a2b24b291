"""punch_operator against real Deployments.

The test plays the operator's part, and writes the status.
"""

import json
from datetime import datetime

from tests.builders import istio_operator, manifest, operator_status
from tests.e2e import crds
from tests.e2e.kube import eventually
from tests.e2e.workloads import deployment, running_pod


def deletes(hooks):
    """The pods that were deleted, or were the subject of a dry run.

    A dry run's options are in its body, so the audit log cannot tell it from a delete of the same
    pod.
    """
    return {
        write.rpartition("/")[2].partition("?")[0]
        for write in hooks.account.writes()
        if write.startswith("delete")
    }


def name_of(item):
    return item["metadata"]["name"]


def history(kube, resource):
    return json.loads(
        kube.fresh(resource)["metadata"].get("annotations", {}).get("meshhooks.dev/punches", "{}")
    )


def test_a_stuck_revision_costs_one_pod_and_a_healthy_one_none(kube, new_namespace, start):
    ns = new_namespace("d8-istio")
    stuck, healthy = (
        kube.create(deployment(ns, f"operator-{r}", {"app": "operator", "revision": r}))
        for r in "ab"
    )
    victim, survivor = running_pod(kube, stuck), running_pod(kube, healthy)
    kube.create(istio_operator(ns, "a", "a"))
    kube.create(istio_operator(ns, "a-gateways", "a"))
    kube.create(istio_operator(ns, "b", "b", error=None))
    hooks = start("punch_operator")

    eventually(lambda: name_of(running_pod(kube, stuck)) != name_of(victim))
    hooks.sweep()
    assert deletes(hooks) == {name_of(victim)}
    assert kube.fresh(survivor)
    assert len(kube.events(ns, "OperatorRestarted")) == 2


def test_upstreams_layout_backs_off_from_a_fault_that_returns(kube, new_namespace, start):
    resources, home = new_namespace("istio-system"), new_namespace("istio-operator")
    operator = kube.create(
        deployment(home, "istio-operator", {"name": "istio-operator"}, env={"REVISION": ""})
    )
    running_pod(kube, operator)
    resource = kube.create(istio_operator(resources, "control-plane", "1-23"))
    hooks = start(
        "punch_operator", settings={"punch": {"backOffSeconds": 8, "recoverySeconds": 3600}}
    )

    first = eventually(lambda: history(kube, resource))
    kube.patch(resource, {"status": operator_status(error=None)})
    eventually(lambda: history(kube, resource)["unstuckSince"])
    kube.patch(resource, {"status": operator_status()})
    [warning] = eventually(lambda: kube.events(resources, "PunchIneffective"))
    second = history(kube, resource)

    assert warning["type"] == "Warning"
    assert (first["restarts"], second["restarts"]) == (1, 2)
    assert (
        datetime.fromisoformat(second["last"]) - datetime.fromisoformat(first["last"])
    ).seconds >= 8
    kube.patch(resource, {"status": operator_status(error=None)})
    hooks.restart({"punch": {"recoverySeconds": 1}})
    eventually(lambda: history(kube, resource) == {})
    assert len(deletes(hooks)) == 2


def test_a_users_rule_restarts_the_operator_of_another_kind(kube, ns, start, request):
    kube.install(crd := crds.loose("example.com", "v1", "Database"))
    request.addfinalizer(lambda: kube.uninstall(crd))
    rule = {
        "apiVersion": "example.com/v1",
        "kind": "Database",
        "stuck": "status.conditions[?type == 'Wedged' && contains(message, 'lease')]",
        "podNamespace": ns,
        "podLabels": {"app": "db-operator"},
        "minAgeSeconds": 0,
    }
    victim = running_pod(kube, kube.create(deployment(ns, "db-operator")))
    for name, message in (("odd", 7), ("wedged", "lost the lease")):
        status = {"conditions": [{"type": "Wedged", "message": message}]}
        kube.create(manifest("example.com/v1", "Database", ns, name, status=status))
    hooks = start("punch_operator", settings={"punch": {"rules": {"databases": rule}}})

    eventually(lambda: not kube.fresh(victim))
    eventually(lambda: "ConditionFailed" in hooks.log())
