"""Policies and monitors as a real API server stores them. The mesh tests what they enforce."""

from meshhooks.cli import rights
from meshhooks.previews.hooks import HOOKS
from tests.builders import entry, manifest
from tests.e2e import crds
from tests.e2e.admission import policy
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import reaches

HOOK = "expose_packages"
ON = {"policies": {"enabled": True}}
STATS = {"selector": {"app": "web"}, "portName": "stats", "targetPort": 9464}
EVERY_REMOTE = [
    {"direction": direction, **remote}
    for direction in ("Ingress", "Egress")
    for remote in (
        *({"remoteGenerated": each} for each in ("KubeAPI", "KubeNodes", "CloudMetadata")),
        {"remoteGenerated": "IntraNamespace", "selector": {}, "ports": []},
        {"remoteGenerated": "Anywhere", "remoteProtocol": "UDP"},
        {"remoteCidr": "2001:db8::5/64", "port": 5432},
        {"remoteNamespace": "*", "remoteSelector": {}, "remoteServiceAccount": "clerk"},
        {"remoteNamespace": "till", "remoteSelector": {"app": "a"}, "labels": {"team": "x"}},
    )
]


def package(ns, *allow, **spec):
    network = {"expose": [entry()], "allow": list(allow)}
    return manifest("uds.dev/v1alpha1", "Package", ns, "web", spec={"network": network, **spec})


def names(kube, ns):
    kinds = "NetworkPolicy", "AuthorizationPolicy"
    return {item["metadata"]["name"] for kind in kinds for item in kube.all(kind, ns)}


def reason(kube, item, kind):
    listed = kube.fresh(item).get("status", {}).get("conditions", ())
    return next((each["reason"] for each in listed if each["type"] == kind), None)


def test_every_kind_of_rule_is_stored_as_sent_and_then_left_alone_and_cleared_away(
    kube, ns, start, request
):
    kube.install(*crds.MONITORS)
    request.addfinalizer(lambda: kube.uninstall(*crds.MONITORS))
    monitor = [STATS, {**STATS, "kind": "PodMonitor"}]
    web = kube.create(package(ns, *EVERY_REMOTE, monitor=monitor))
    hooks = start(HOOK, settings={"packages": {**ON, "monitors": {"enabled": True}}})

    reaches(kube, web)
    assert reason(kube, web, "PoliciesReady") == reason(kube, web, "MonitorsReady") == "InPlace"
    stored = kube.all("NetworkPolicy", ns) + kube.all("AuthorizationPolicy", ns)
    assert {item["metadata"]["generation"] for item in stored} == {1}
    assert "stored-as" not in str(stored)
    assert "10.96.0.1/32" in str(stored)
    hooks.sweep()  # a run that was already queued may write the status again
    writes = len(hooks.account.writes())
    kubectl("annotate", "node", "node1", f"test-{ns}=beat")
    hooks.sweep()
    assert len(hooks.account.writes()) == writes
    explained = meshhooks(
        "explain", "netpol/deny-web-default", "-n", ns, "--config", hooks.settings
    )
    assert "may reach" in explained.stdout

    hooks.restart({"packages": {"policies": {}, "monitors": {}}})
    eventually(lambda: reason(kube, web, "PoliciesReady") is None)
    assert names(kube, ns) == set()
    assert kube.all("ServiceMonitor", ns) == kube.all("PodMonitor", ns) == []


def test_a_refused_policy_leaves_no_revoked_rule_and_no_crd_of_monitors_costs_nothing(
    kube, ns, start
):
    def caller(name):
        return {"direction": "Ingress", "remoteNamespace": name}

    web = kube.create(package(ns, caller("revoked"), monitor=[STATS]))
    start(HOOK, settings={"packages": {**ON, "monitors": {"enabled": True}}})
    reaches(kube, web)
    assert reason(kube, web, "MonitorsReady") == "MonitorKindMissing"
    assert any("revoked" in name for name in names(kube, ns))

    with policy(kube, ns, "CREATE", "networkpolicies"):
        kube.patch(web, {"spec": {"network": {"allow": [caller("frozen")]}}})
        eventually(lambda: not any("revoked" in name for name in names(kube, ns)))
        eventually(lambda: reason(kube, web, "PoliciesReady") == "WriteRefused")
        assert reason(kube, web, "RoutesReady") == "InPlace"
    eventually(lambda: reason(kube, web, "PoliciesReady") == "InPlace", 120)


def test_switched_off_with_no_rights_it_says_what_is_left_behind(kube, ns, start):
    web = kube.create(package(ns))
    hooks = start(HOOK, settings={"packages": ON})
    reaches(kube, web)
    before = names(kube, ns)

    hooks.stop()
    for_policies = rights.needed(HOOKS[HOOK], {"packages": ON}) - rights.needed(HOOKS[HOOK], {})
    hooks.account.allow(hooks.account.rights - for_policies)
    hooks.restart({"packages": {"policies": {}}})
    eventually(lambda: reason(kube, web, "PoliciesReady") == "PoliciesLeftBehind")
    assert names(kube, ns) == before
