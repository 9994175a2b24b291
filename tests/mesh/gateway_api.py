"""A Gateway of Gateway API, and the settings that lead to it."""

import pytest

from tests.builders import manifest
from tests.e2e.kube import kubectl
from tests.e2e.scopes import namespaces
from tests.mesh.gateways import Gateway

API, HOME = "gateway.networking.k8s.io/v1", "istio-next-gateway"


def on(api, listener="https", **more):
    parent = {"namespace": HOME, "name": "next"}
    gateways = {
        "tenant": {"api": api, "kubernetesGateway": {**parent, "listener": listener}},
        "passthrough": {"api": api, "kubernetesGateway": {**parent, "listener": "tls"}},
    }
    return {"packages": {"gateways": gateways, **more}}


@pytest.fixture(scope="module")
def successor(kube, istiod):
    """The gateway that istiod deploys. Its listener `private` admits only its own namespace."""
    everyone = {"allowedRoutes": {"namespaces": {"from": "All"}}}
    secure = {"port": 443, "protocol": "HTTPS", "tls": {"certificateRefs": [{"name": "tls"}]}}
    by_name = {"port": 443, "protocol": "TLS", "tls": {"mode": "Passthrough"}}
    listeners = [
        {"name": "https", "hostname": "*.uds.dev", **secure, **everyone},
        {"name": "tls", "hostname": "*.pages.uds.dev", **by_name, **everyone},
        {"name": "private", "port": 80, "protocol": "HTTP"},
    ]
    annotations = {
        "networking.istio.io/service-type": "ClusterIP",
        "gateway.istio.io/name-override": "next-ingressgateway",
    }
    with namespaces(kube) as new_namespace:
        new_namespace(HOME)
        files = f"--cert={kube.folder}/tls/tls.crt", f"--key={kube.folder}/tls/tls.key"
        kubectl("-n", HOME, "create", "secret", "tls", "tls", *files)
        spec = {"gatewayClassName": "istio", "listeners": listeners}
        made = kube.create(
            manifest(API, "Gateway", HOME, "next", annotations=annotations, spec=spec)
        )
        kubectl("-n", HOME, "wait", "gtw/next", "--for=condition=Programmed", "--timeout=170s")
        yield Gateway(kube, istiod, "next")
        kube.delete(made)
        kubectl("-n", HOME, "delete", "secret", "tls")  # the namespace stays for the next module
