"""The fixtures of the tests on a real Istio.

Run them with `PASSES=mesh make e2e`, or keep one mesh for many runs: `tests/cluster/with-mesh
bash`, and in it `pytest tests/mesh`. All of `tests.e2e.fixtures` works here too. The gateways serve
uds.dev and every name under it.

    def test_a_route(kube, ns, start, tenant):
        backends(kube, ns, "web")                       # from tests.mesh.pods: a Service and a pod
        start("expose_packages")
        reaches(kube, kube.create(package(entry("app"), namespace=ns)))
        assert tenant.rejections() == []                # waits for Envoy to take or reject it

        reply = tenant.request("https://app.uds.dev/cart", "POST", {"x-user": "ann"})
        assert reply.status == 200                      # also .headers and .body
        assert reply.echo["service"] == "web"           # also method, host, path, headers and sni

| To | Use |
| --- | --- |
| send HTTP or TLS through a gateway | `tenant.request(url)` |
| send TLS by SNI, to a backend's port 443 | `passthrough.request(url)` |
| wait until a gateway has the current config | `tenant.sync()`, which fails on a rejection |
| learn whether Envoy rejects it, and why | `tenant.rejections()` |
| replace a gateway's pod | `tenant.restart()` |
| read `pilot_total_xds_rejects` | `istiod.rejects()` |
| call from a pod | `client(kube, ns).request(url)`; its status is 0 if nothing answers |
| give pods a sidecar | `sidecar=True` to `client` or `backends`, or label a namespace `INJECTED` |
| share Packages among a module's tests | `shared_ns` and `publish` |
| run istioctl | `tests.mesh.istiod.istioctl(...)` |

A sidecar has no `sync`, so ask it with `eventually`. Hosts are cluster-wide: use ones that your
module does not already share. Pods are slow to start, so share them too.
"""

import pytest

from tests.e2e.routes import reaches
from tests.e2e.scopes import accounts, drivers, namespaces
from tests.mesh.gateways import Gateway
from tests.mesh.istiod import Istiod
from tests.mesh.revisions import Revisions

pytest_plugins = ["tests.e2e.fixtures", "tests.mesh.gateway_api"]


@pytest.fixture(scope="session")
def istiod(kube):
    return Istiod(kube)


@pytest.fixture(scope="session")
def tenant(kube, istiod):
    return Gateway(kube, istiod, "tenant")


@pytest.fixture(scope="session")
def passthrough(kube, istiod):
    return Gateway(kube, istiod, "passthrough")


@pytest.fixture(scope="module")
def revisions(kube):
    """The revisions `blue` and `green`, for the module."""
    added = Revisions(kube)
    yield added
    added.remove()


@pytest.fixture(scope="module")
def shared_ns(kube):
    """A namespace that lasts for the module."""
    with namespaces(kube) as new_namespace:
        yield new_namespace()


@pytest.fixture(scope="module")
def publish(pytestconfig, kube, tenant, passthrough, tmp_path_factory):
    """Create Packages, and run the hook until they are Ready and the gateways have their routes."""

    def publish(*packages, settings=None):
        folder = tmp_path_factory.mktemp("publish")
        made = [kube.create(package) for package in packages]
        with accounts(kube, folder) as account, drivers(pytestconfig, account, folder) as start:
            start("expose_packages", settings=settings)
            ready = [reaches(kube, package) for package in made]
        tenant.sync()
        passthrough.sync()
        return ready

    return publish
