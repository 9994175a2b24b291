"""Policies and monitors as a real API server stores them. The mesh tests what they enforce."""

import json

import pytest
import yaml

from meshhooks.cli import rights
from meshhooks.previews.hooks import HOOKS
from tests.builders import ROOT, entry, manifest
from tests.e2e import crds
from tests.e2e.admission import policy
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import reaches
from tests.e2e.workloads import container
from tests.section_cases import EVERY_REMOTE, STATS
from tests.unit.harness import edit

HOOK = "expose_packages"
ON = {"policies": {"enabled": True}}


def package(ns, *allow, **spec):
    network = {"expose": [entry()], "allow": list(allow)}
    return manifest("uds.dev/v1alpha1", "Package", ns, "web", spec={"network": network, **spec})


def of_format_2(ns, caller):
    """The policies that a Package `web` had, for the gateway and one caller on port 8080."""
    text = (ROOT / "tests/released/format-2/one-package.yaml").read_text()
    for old, new in {"team-0": ns, "theirs": "web", "billing": caller, "'80'": "'8080'"}.items():
        text = text.replace(old, new)
    return [each for each in yaml.safe_load_all(text) if each["kind"].endswith("Policy")]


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
    assert f"Connections of {ns}" in explained.stdout

    hooks.restart({"packages": {"policies": {}, "monitors": {}}})
    eventually(lambda: reason(kube, web, "PoliciesReady") is None)
    assert names(kube, ns) == set()
    assert kube.all("ServiceMonitor", ns) == kube.all("PodMonitor", ns) == []


def test_a_refused_policy_leaves_no_revoked_rule_and_no_crd_of_monitors_costs_nothing(
    kube, ns, start
):
    def caller(name):
        return {"direction": "Ingress", "selector": {"app": name}, "remoteNamespace": name}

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


@pytest.mark.apply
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


@pytest.mark.runtime("only the runtime is woken")
def test_a_named_port_is_read_from_real_slices_and_no_pod_wakes_the_hook(kube, ns, start):
    def backend(name):
        app = container("app", "sleep", "999999", ports=[{"name": "main", "containerPort": 8123}])
        spec = {"containers": [app], "terminationGracePeriodSeconds": 0}
        return kube.create(manifest("v1", "Pod", ns, name, labels={"app": "web"}, spec=spec))

    def endpoints():
        slices = kubectl("-n", ns, "get", "endpointslices", "-o", "json").stdout
        return sum(len(each["endpoints"] or ()) for each in json.loads(slices)["items"])

    spec = {
        "selector": {"app": "web"},
        "ports": [{"name": "http", "port": 80, "targetPort": "main"}],
    }
    kube.create(manifest("v1", "Service", ns, "web", spec=spec))
    web = kube.create(package(ns))
    hooks = start(HOOK, settings={"packages": {**ON, "schedule": "@yearly"}})
    eventually(lambda: reason(kube, web, "PoliciesReady") == "TargetPortUnknown")
    reaches(kube, web)
    counts = []
    eventually(lambda: counts.append(hooks.runs()) or counts[-10:] == counts[-1:] * 10)

    first, _ = backend("first"), backend("second")
    eventually(lambda: endpoints() == 2)
    kube.delete(first)
    eventually(lambda: endpoints() == 1)
    assert hooks.runs() == counts[-1]

    kube.create(manifest("v1", "Service", ns, "wakes-it", spec={"ports": [{"port": 80}]}))
    eventually(lambda: reason(kube, web, "PoliciesReady") == "InPlace")
    assert "'ports': ['8123']" in str(kube.all("AuthorizationPolicy", ns))


def test_format_2_is_migrated_and_a_release_is_taken_back_with_no_second_set(kube, ns, start):
    for each in of_format_2(ns, "till"):
        kube.create(each)
    anything = {"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{}]}
    left_over = edit(of_format_2(ns, "till")[0], {"spec": None, "metadata": {"name": "open-web"}})
    marks = {"annotations": {"meshhooks.dev/serves": "open/ingress"}}
    kube.create(edit(left_over, {"metadata": marks, "spec": anything}))
    before = names(kube, ns)
    rule = {"direction": "Ingress", "selector": {"app": "web"}, "remoteNamespace": "till"}
    web = kube.create(package(ns, rule | {"labels": {"team": "x"}}))
    start(HOOK, settings={"packages": ON})
    eventually(lambda: reason(kube, web, "PoliciesReady") == "InPlace")
    after = names(kube, ns)
    assert (len(after), after < before - {"open-web"}) == (4, True)
    assert len(kube.all("NetworkPolicy", ns, "team=x")) == 1

    kube.patch(web, {"metadata": {"annotations": {"meshhooks.dev/release": "true"}}})
    reaches(kube, web, "Released")
    taken_back = {"metadata": {"annotations": {"meshhooks.dev/release": None}}}
    kube.patch(web, taken_back | {"spec": {"network": {"allow": []}}})
    eventually(lambda: reason(kube, web, "PoliciesReady") == "InPlace")
    assert names(kube, ns) == after
    assert "till" not in str([each["spec"] for each in kube.all("NetworkPolicy", ns)])


def test_a_policy_that_demands_a_token_holds_ours_back_until_it_is_a_deny(kube, ns, start):
    spec = {"rules": [{"from": [{"source": {"requestPrincipals": ["*"]}}]}]}
    jwt = kube.create(manifest("security.istio.io/v1", "AuthorizationPolicy", ns, "jwt", spec=spec))
    web = kube.create(package(ns))
    start(HOOK, settings={"packages": ON})
    reaches(kube, web, "StricterPolicy")
    assert names(kube, ns) == {"jwt"}

    without = [{"from": [{"source": {"notRequestPrincipals": ["*"]}}]}]
    kube.patch(jwt, {"spec": {"action": "DENY", "rules": without}})
    reaches(kube, web)
    assert len(names(kube, ns)) == 5
