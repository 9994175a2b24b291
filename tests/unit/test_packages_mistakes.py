"""The ordinary mistakes that previews warn of, and the right set-ups that look like them."""

import pytest

from meshhooks.packages import HOOK
from tests.builders import entry, manifest, package, stored
from tests.unit.changes import POLICIES, planned, write

WEB, INJECT = {"app": "front"}, {"sidecar.istio.io/inject": "true"}


def workload(name="front", kind="Deployment", namespace="shop", labels=None, pod=None, **spec):
    ports = [{"name": "http", "containerPort": 8080}]
    template = {
        "metadata": {"labels": {"app": name, **(labels or {})}},
        "spec": {"containers": [{"name": "app", "ports": ports}], **(pod or {})},
    }
    spec["template"] = template
    if kind == "CronJob":
        spec = {"jobTemplate": {"spec": spec}}
    group = {"Job": "batch/v1", "CronJob": "batch/v1", "Rollout": "argoproj.io/v1alpha1"}
    return manifest(group.get(kind, "apps/v1"), kind, namespace, name, spec=spec)


def service(target=8080, name="web", selector=WEB, namespace="shop"):
    spec = {"selector": selector, "ports": [{"port": 80, "targetPort": target}]}
    return manifest("v1", "Service", namespace, name, spec=spec)


def allow(*rules, mode="ambient", **exposed):
    rules = [
        {"direction": "Ingress", "selector": WEB, "remoteNamespace": "bank", **r} for r in rules
    ]
    network = {"allow": rules, "serviceMesh": {"mode": mode}}
    return package(entry(**{"selector": None, **exposed}), network=network)


def pod_with_a_proxy():
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "front-5d8", "controller": True}
    pod = manifest("v1", "Pod", "shop", "front-5d8-x", labels=WEB)
    pod["metadata"]["ownerReferences"] = [owner]
    return {**pod, "spec": {"initContainers": [{"name": "istio-proxy"}]}}


TELLER = workload("teller", namespace="bank", pod={"serviceAccountName": "teller"})
TO_BANK = {"direction": "Egress", "remoteSelector": {"app": "teller"}, "port": 80}
BANK = service(selector={"app": "teller"}, namespace="bank")
DEFAULT = stored(manifest("v1", "ServiceAccount", "bank", "default"))
NOT_INJECTED = manifest("v1", "Namespace", "", "shop", labels={"istio-injection": "disabled"})
BY_HAND = manifest(
    *("networking.k8s.io/v1", "NetworkPolicy", "shop", "own"),
    spec={"podSelector": {"matchLabels": {"app": "queue"}}, "egress": [{}]},
)
PORT, SELECTOR, ACCOUNT = "ServicePortInRule", "SelectorMatchesNothing", "AccountMatchesNothing"
OF_EVERY_RUN = "BackendNotOpen", "MeshModeDiffers", "TargetPortUnknown"
CASES = {
    "the pod's port": ("", allow({"port": 8080})),
    "the Service's port": (PORT, allow({"port": 80})),
    "the port of a callee's Service": (PORT, allow(TO_BANK), TELLER, BANK),
    "a port that leads to a name": (PORT, allow({"port": 80}), service("http")),
    "a port that is both": ("", allow({"port": 80}), service(80, "direct")),
    "both ports": ("", allow({"port": 80}, {"port": 8080})),
    "UDP": ("", allow({"port": 80, "remoteProtocol": "UDP"})),
    "a typo in a value": (SELECTOR, allow({"selector": {"app": "fornt"}})),
    "the other name key": (SELECTOR, allow({"selector": {"app.kubernetes.io/name": "front"}})),
    "a typo in a caller": (SELECTOR, allow({"remoteSelector": {"app": "teler"}}), TELLER),
    "another name": (
        f"{SELECTOR} WorkloadNotMentioned",
        *(allow({"selector": {"app": "mail"}}), workload("queue")),
    ),
    "an operator's pods": ("NoMatchSeen", allow({"selector": {"cnpg.io/cluster": "db"}})),
    "a numbered sibling": ("NoMatchSeen", allow({"selector": {"app": "front2"}})),
    "a namespace not shown": ("", allow({"remoteSelector": WEB, "remoteServiceAccount": "x"})),
    "a label that a controller adds": ("", allow({"selector": {"job-name": "x"}})),
    "a CronJob": ("", allow({"selector": {"app": "mail"}}), workload("mail", "CronJob")),
    "a Rollout": ("", allow({"selector": {"app": "mail"}}), workload("mail", "Rollout")),
    "the account": ("", allow({"remoteServiceAccount": "teller"}), TELLER),
    "a typo in it": (ACCOUNT, allow({"remoteServiceAccount": "teler"}), TELLER),
    "not the callers' account": (
        ACCOUNT,
        *(allow({"remoteSelector": {"app": "teller"}, "remoteServiceAccount": "default"}), TELLER),
    ),
    "a chart's account": ("NoMatchSeen", allow({"remoteServiceAccount": "vault"}), TELLER),
    "one that a cluster lacks": (ACCOUNT, allow({"remoteServiceAccount": "vault"}), DEFAULT),
    "another targetPort": ("BackendDiffers", allow(targetPort=80)),
    "the named targetPort": ("", allow(targetPort=8080), service("http")),
    "another selector": ("BackendDiffers", allow({}, selector={"app": "back"})),
    "no rule": ("WorkloadNotMentioned", allow(), workload("queue")),
    "a rule for all": ("", allow({"selector": {}}), workload("queue")),
    "a hand-written rule": ("", allow(), workload("queue"), BY_HAND),
    "scaled to zero": ("", allow(), workload("queue", replicas=0)),
    "a Job with no rule": ("JobNotMentioned", allow(), workload("mail", "Job")),
    "a sidecar": ("IstiodNotReachable", allow(), workload(labels=INJECT)),
    "a sidecar that is left": ("IstiodNotReachable", allow(), pod_with_a_proxy()),
    "its mode": ("", allow(mode="sidecar"), workload(labels=INJECT)),
    "its own rule": (
        "",
        *(allow({"direction": "Egress", "remoteNamespace": "istio-system"}), pod_with_a_proxy()),
    ),
    "no injection": ("", allow(), workload(labels=INJECT), NOT_INJECTED),
    "odd objects": ("", allow(), {**workload("odd"), "spec": []}, {**BY_HAND, "spec": 1}),
}


@pytest.fixture
def settings(tmp_path):
    return "--config", write(tmp_path / "settings.yaml", POLICIES)


@pytest.mark.parametrize("name", CASES)
def test_a_mistake_is_named_and_a_right_set_up_is_not(meshhooks, tmp_path, settings, name):
    reasons, *objects = CASES[name]
    file = write(tmp_path / "all.yaml", workload(), service(), *objects)
    plan = planned(meshhooks, file, *settings, "--hook", "expose_packages")
    found = [each for each in plan["findings"] if each["reason"] not in OF_EVERY_RUN]
    assert sorted(each["reason"] for each in found) == reasons.split()
    written = str([plan["operations"], plan["laterOperations"]])
    assert not any(each["message"][:40] in written for each in found)


def test_a_change_of_the_workload_alone_shows_at_the_entry(meshhooks, tmp_path, settings):
    rules = allow({"port": 8080}, {"remoteSelector": {"app": "teller"}})
    for side, name in (("old", "teller"), ("new", "tellers")):
        file = write(tmp_path / side / "shop.yaml", rules, workload(), service())
        write(tmp_path / side / "bank.yaml", workload(labels={"app": name}, namespace="bank"))
    change = tmp_path / "new", "--base", tmp_path / "old", *settings
    [found] = planned(meshhooks, *change)["findings"]
    assert (found["reason"], found["file"]) == (SELECTOR, str(file))
    assert "app: teller" in "".join(file.read_text().splitlines()[found["line"] :][:4])
    output = meshhooks("plan", *change, "-o", "github")[1]
    assert f"::warning title={SELECTOR}::Package shop/web ({file}:{found['line']})" in output
    assert "mean app=tellers?" in meshhooks("explain", "pkg/web", tmp_path / "new", *settings)[1]


def test_the_runtime_watches_no_workload_and_no_account():
    watched = {each.kind for each in HOOK.bindings(HOOK.settings(POLICIES))}
    assert not watched & {"Deployment", "Job", "ServiceAccount"}
    assert HOOK.previewed(HOOK.settings({})) == []
