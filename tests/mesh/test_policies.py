"""A Package's policies, enforced by a real firewall and by real sidecars."""

from functools import partial

import pytest

from tests.builders import entry, manifest
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually
from tests.e2e.routes import reaches
from tests.e2e.scopes import namespaces
from tests.e2e.test_policies import ON, names, reason
from tests.mesh.pods import INJECTED, backends, client
from tests.mesh.traffic import steady

HOST = "https://guarded.uds.dev"


class Scene:
    """The Package's namespace `home`, and pods around it."""

    def __init__(self, kube, new_namespace):
        self.kube = kube
        self.home, self.till = (new_namespace(labels=INJECTED) for _ in range(2))
        self.outside = new_namespace()
        kube.create(manifest("v1", "ServiceAccount", self.till, "clerk"))
        backends(kube, self.home, "web", "secret")
        backends(kube, self.outside, "bank", "casino")
        # A firewall judges only new connections, so a pool would hide both gaps and leaks.
        no_pool = {"connectionPool": {"http": {"maxRequestsPerConnection": 1}}}
        for ns in (self.home, self.outside):
            spec = {"host": f"*.{ns}.svc.cluster.local", "trafficPolicy": no_pool}
            kube.create(manifest("networking.istio.io/v1", "DestinationRule", ns, "all", spec=spec))
        self.worker = client(kube, self.home, "worker")
        self.clerk = client(kube, self.till, "clerk", serviceAccountName="clerk")
        self.guest = client(kube, self.till, "guest")
        self.plain = client(kube, self.outside, "plain")
        self.web = f"http://web.{self.home}"

    def rules(self, **more):
        to_web = {"direction": "Ingress", "selector": {"app": "web"}, "port": 8080}
        to_bank = {"direction": "Egress", "selector": {"app": "worker"}, "port": 8080}
        return [
            {**to_web, "remoteNamespace": self.till, "remoteServiceAccount": "clerk", **more},
            {**to_bank, "remoteNamespace": self.outside, "remoteSelector": {"app": "bank"}, **more},
        ]

    def package(self):
        # With no selector, so that the Service gives the pods and their port.
        network = {"expose": [entry("guarded", selector=None)], "allow": self.rules()}
        network["serviceMesh"] = {"mode": "sidecar"}
        return manifest("uds.dev/v1alpha1", "Package", self.home, "web", spec={"network": network})


@pytest.fixture(scope="module")
def scene(kube):
    with namespaces(kube) as new_namespace:
        yield Scene(kube, new_namespace)


def test_policies_come_change_and_go_under_steady_requests_and_shut_out_the_rest(
    kube, scene, start, tenant, passthrough, create
):
    home = scene.home
    # Routes by hand, so that only a policy can keep a gateway from another pod or port.
    for gateway, spec in (
        (tenant, {"hosts": ["secret.uds.dev"], "http": [{"route": [_to("secret", 80)]}]}),
        (
            passthrough,
            {
                "hosts": ["tls.uds.dev"],
                "tls": [{"match": [{"sniHosts": ["tls.uds.dev"]}], "route": [_to("web", 443)]}],
            },
        ),
        (tenant, {"hosts": ["port.uds.dev"], "http": [{"route": [_to("web", 443)]}]}),
    ):
        spec["gateways"] = [f"{gateway.namespace}/{gateway.name}-gateway"]
        name = spec["hosts"][0].partition(".")[0]
        create(manifest("networking.istio.io/v1", "VirtualService", home, name, spec=spec))
    allowed = [
        partial(tenant.request, HOST, timeout=5),
        partial(scene.clerk.request, scene.web, timeout=5),
        partial(scene.worker.request, f"http://bank.{scene.outside}", timeout=5),
    ]
    denied = {
        "the gateway, to another pod": partial(tenant.request, "https://secret.uds.dev", timeout=2),
        "the gateway, to another port": partial(tenant.request, "https://port.uds.dev", timeout=2),
        "another gateway": partial(passthrough.request, "https://tls.uds.dev", timeout=2),
        "another account": partial(scene.guest.request, scene.web, timeout=2),
        "a pod outside the mesh": partial(scene.plain.request, scene.web, timeout=2),
        "egress elsewhere": partial(
            scene.worker.request, f"http://casino.{scene.outside}", timeout=2
        ),
    }

    def reached():
        return {what for what, send in denied.items() if _reaches_a_backend(send)}

    web = kube.create(scene.package())
    hooks = start("expose_packages")
    reaches(kube, web)
    eventually(lambda: all(send().status == 200 for send in allowed))
    eventually(lambda: reached() == set(denied))
    hooks.stop()

    with steady(*allowed) as outcomes:
        hooks = start("expose_packages", settings={"packages": ON})
        eventually(lambda: reason(kube, web, "PoliciesReady") == "InPlace")
        eventually(lambda: reached() == set())
        assert scene.guest.request(scene.web).status == 403

        before = names(kube, home)
        kube.patch(
            web, {"spec": {"network": {"allow": scene.rules(ports=[8081], description="new")}}}
        )
        reaches(kube, web)
        assert names(kube, home) == before
        assert reached() == set()

        writes = len(hooks.account.writes())
        hooks.sweep()
        assert len(hooks.account.writes()) == writes
        assert (
            "packages.policies.istiod names pods"
            in meshhooks("doctor", "--config", hooks.settings).stdout
        )

        hooks.restart({"packages": {"policies": {}}})
        eventually(lambda: names(kube, home) == set())
        eventually(lambda: reached() == set(denied))

    print(outcomes)
    assert set(outcomes) == {200}
    assert outcomes[200] > 100


def _to(service, port):
    return {"destination": {"host": service, "port": {"number": port}}}


def _reaches_a_backend(send):
    """A backend's TLS port answers plain HTTP with 400."""
    try:
        return send().status in (200, 400)
    except OSError:
        return False
