"""A namespace goes to ambient mode and back under requests: docs/tasks/moving-to-ambient.md."""

import json
from contextlib import contextmanager
from functools import partial

import pytest

from tests.builders import entry, manifest
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import reaches
from tests.e2e.workloads import become_available, pods_of
from tests.mesh.pods import INJECTED, client
from tests.mesh.revisions import OPT, app
from tests.mesh.traffic import steady

pytestmark = pytest.mark.ambient

SETTINGS = {"packages": {"policies": {"enabled": True}}, "proxies": {"rollIntoAmbient": True}}
ADMIN = {"action": "DENY", "rules": [{"to": [{"operation": {"paths": ["/admin"]}}]}]}


@contextmanager
def cni_agent_stopped():
    """On this kubelet a new agent finds no running pod, so none may be in ambient meanwhile."""

    def run_on(nodes):
        patch = json.dumps({"spec": {"template": {"spec": {"nodeSelector": {"absent": nodes}}}}})
        kubectl("-n", "istio-system", "patch", "daemonset/istio-cni-node", "-p", patch)
        kubectl(
            "-n", "istio-system", "rollout", "status", "daemonset/istio-cni-node", "--timeout=2m"
        )

    run_on("true")
    try:
        agents = "-n", "istio-system", "get", "pods", "-l", "k8s-app=istio-cni-node", "-o", "name"
        eventually(lambda: not kubectl(*agents).stdout)
        yield
    finally:
        run_on(None)


def modes(kube, web):
    """Those of all its pods, the ones that are ending too."""
    pods = kube.all("Pod", web["metadata"]["namespace"])
    marks = {"sidecar.istio.io/status": "sidecar", "ambient.istio.io/redirection": "ambient"}
    found = (
        [marks[k] for k in marks if k in pod["metadata"].get("annotations", {})] for pod in pods
    )
    return {"+".join(each) for each in found}


def test_a_namespace_moves_and_comes_back_and_loses_no_request_and_admits_no_denied_one(
    kube, new_namespace, start, tenant
):
    home, till = new_namespace(labels=INJECTED), new_namespace(labels=INJECTED)
    kube.create(manifest("v1", "ServiceAccount", till, "clerk"))
    service = {
        "selector": {"app": "web"},
        "ports": [{"name": "http", "port": 80, "targetPort": 8080}],
    }
    kube.create(manifest("v1", "Service", home, "web", spec=service))
    web = kube.create(app(home))
    rule = {"direction": "Ingress", "selector": {"app": "web"}, "port": 8080}
    rule |= {"remoteNamespace": till, "remoteServiceAccount": "clerk"}
    network = {"expose": [entry("moving", selector=None)], "allow": [rule]}
    spec = {"network": network | {"serviceMesh": {"mode": "sidecar"}}}
    package = kube.create(manifest("uds.dev/v1alpha1", "Package", home, "web", spec=spec))
    hooks = start("expose_packages", "refresh_proxies", settings=SETTINGS)
    clerk, guest = (
        client(kube, till, "clerk", serviceAccountName="clerk"),
        client(kube, till, "guest"),
    )
    become_available(kube, web)
    reaches(kube, package)
    url = f"http://web.{home}"
    allowed = partial(clerk.request, url), partial(tenant.request, "https://moving.uds.dev")
    eventually(
        lambda: (
            [send().status for send in (*allowed, partial(guest.request, url))] == [200, 200, 403]
        )
    )

    def verdict():
        [found] = json.loads(meshhooks("ambient", "-n", home, "-o", "json").stdout)["verdicts"]
        return found

    def set_mode(mode):
        reaches(kube, kube.patch(package, {"spec": {"network": {"serviceMesh": {"mode": mode}}}}))

    def label(*labels):
        kubectl("label", "namespace", home, *labels)

    assert {each["verdict"] for each in verdict()["causes"]} <= {"changes"}
    [first] = pods_of(kube, web)
    with (
        steady(*allowed, pause=0.2) as answered,
        steady(partial(guest.request, url, timeout=2), pause=0.4) as refused,
    ):
        with cni_agent_stopped():
            label("istio.io/dataplane-mode=ambient", "istio-injection-", f"{OPT}=true")
            eventually(lambda: hooks.logged("AmbientNotReady", "CNI agent"))
            hooks.sweep()
            assert kube.events(home, "RefreshingProxy") == []
            kube.create(
                manifest("security.istio.io/v1", "AuthorizationPolicy", home, "admin", spec=ADMIN)
            )
            eventually(lambda: hooks.logged("AmbientMoveHeld", "operation.paths"))
        hooks.sweep()
        assert [pod["metadata"]["uid"] for pod in pods_of(kube, web)] == [first["metadata"]["uid"]]

        held = verdict()
        assert held["verdict"] == "opens"
        kubectl(*held["note"].partition("kubectl ")[2].split())
        eventually(lambda: kube.events(home, "ProxyRefreshed"), 120)
        eventually(lambda: modes(kube, web) == {"ambient"})
        set_mode("ambient")
        assert clerk.request(f"{url}/admin").status == 200  # as was accepted
        there = answered.total(), refused.total()

        set_mode("sidecar")
        label("istio-injection=enabled")
        kubectl("-n", home, "rollout", "restart", "deployment/web")
        eventually(lambda: modes(kube, web) == {"sidecar"}, 120)
        label("istio.io/dataplane-mode-")
        hooks.sweep()

    print(answered, refused)
    assert set(answered) == {200}
    assert set(refused) <= {403, 503}  # from the callee's sidecar, or from the caller's
    assert 30 < there[0] < answered.total()
    assert 10 < there[1] < refused.total()
