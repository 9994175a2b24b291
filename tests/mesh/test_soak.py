"""The soak on the mesh: policies, both kinds of gateway and new pods, under steady requests.

One tenant's namespace gets the churn and the admission faults. The others must not notice.
"""

from collections import Counter
from functools import partial

import pytest

from tests.builders import entry, package
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import reaches
from tests.e2e.soak import SETTINGS, retried
from tests.e2e.soak_checks import Witness
from tests.e2e.workloads import become_available
from tests.mesh.gateway_api import on
from tests.mesh.pods import AMBIENT, INJECTED
from tests.mesh.revisions import is_on, serve, start_app
from tests.mesh.soak import MeshSoak
from tests.mesh.traffic import caller, steady

# An old pod serves on until the others know of its end, even across an API server's restart.
LINGERS = 25
# istiod may see a pod's EndpointSlice before its address, as after an API server's restart. Without
# this label a gateway then calls in plain text until the next push, and STRICT mTLS refuses it too.
TUNNELS = {"networking.istio.io/tunnel": "http"}


class WithSidecars:
    """Two waves, which the hook carries from one revision to the other, and back."""

    mode, labels = "sidecar", INJECTED

    def __init__(self, kube, new_namespace, request):
        self.kube, self.revisions = kube, request.getfixturevalue("revisions")
        self.revisions.point_tag_at("blue")
        self.revision = "blue"
        self.all = [start_app(kube, new_namespace, wave, LINGERS) for wave in ("1", "2")]
        self.called = self.all[1]

    def roll(self):
        self.revision = "green" if self.revision == "blue" else "blue"
        retried(self.revisions.point_tag_at, self.revision)

    def are_rolled(self):
        return all(is_on(self.kube, app, self.revision) for app in self.all)

    def are_at_rest(self):
        return '"done"' in str(self.kube.fresh(self.called)["metadata"]["annotations"])


class InAmbient:
    """There is no proxy to upgrade, so the app's owner rolls it."""

    mode, labels = "ambient", AMBIENT

    def __init__(self, kube, new_namespace, request):
        self.kube, self.home = kube, new_namespace(labels=AMBIENT)
        self.called = serve(kube, self.home, LINGERS, TUNNELS)
        self.all = [self.called]

    def roll(self):
        retried(kubectl, "-n", self.home, "rollout", "restart", "deployment/web")

    def are_rolled(self):
        done = kubectl("-n", self.home, "rollout", "status", "deployment/web", "--watch=false")
        return "successfully" in done.stdout

    def are_at_rest(self):
        [pod] = self.kube.all("Pod", self.home)
        return pod["metadata"]["annotations"]["ambient.istio.io/redirection"] == "enabled"


@pytest.fixture(params=[WithSidecars, pytest.param(InAmbient, marks=pytest.mark.ambient)])
def apps(request, kube, new_namespace):
    made = request.param(kube, new_namespace, request)
    become_available(kube, *made.all)
    return made


def test_soak(kube, new_namespace, apps, start, webhooks, tenant, successor, tmp_path):
    home, till = apps.called["metadata"]["namespace"], new_namespace(labels=apps.labels)
    rule = {"direction": "Ingress", "selector": {"app": "web"}, "remoteNamespace": till}
    network = {"allow": [{**rule, "port": 8080}], "serviceMesh": {"mode": apps.mode}}
    shop = package(entry("steady", selector=None), namespace=home, network=network)
    troubled, bystander = new_namespace(), package(namespace=new_namespace())

    settings = SETTINGS | on("both", policies={"enabled": True})
    settings["proxies"] = {"maxRollouts": 1}
    hooks = start(
        "stop_sidecars", "expose_packages", "refresh_proxies", settings=settings, as_in_a_pod=True
    )
    for each in (shop, bystander):
        reaches(kube, kube.create(each))
    url = "https://steady.uds.dev"
    eventually(lambda: tenant.request(url).status == successor.request(url).status == 200)
    allowed = caller(kube, till, f"http://web.{home}")
    denied = caller(kube, new_namespace(labels=apps.labels), f"http://web.{home}")
    eventually(lambda: allowed()[-3:] == ["200"] * 3 and denied(), 120)
    warm_up = len(allowed())

    scene = {"webhooks": webhooks, "apps": apps, "shop": shop, "bystander": bystander}
    soak = MeshSoak(kube, troubled, hooks, tmp_path, **scene)
    witness = Witness(soak)
    gateways = (partial(each.request, url, timeout=15) for each in (tenant, successor))
    with steady(*gateways, pause=0.2) as outside, soak.in_force:
        soak.replace_pods()
        soak.run()
        eventually(apps.are_rolled, 300)
        eventually(lambda: len(kube.all("Pod", home)) == 1, 120)
        eventually(apps.are_at_rest)
    reaches(kube, shop)

    inside = Counter(allowed()[warm_up:])
    refused = Counter(line.partition(",")[0] for line in denied())
    print(f"\nthrough the gateways: {outside}, allowed: {inside}, denied: {refused}")
    witness.check()
    assert set(outside) == {200}
    assert set(inside) == {"200"}
    assert refused.total() > 10
    assert "200" not in refused
