"""Calls to a Package's public names from ambient mode. DNS gives those an address that is dead."""

import pytest

from tests.builders import entry, package
from tests.e2e.kube import eventually
from tests.mesh.pods import AMBIENT, backends, client

pytestmark = pytest.mark.ambient


def test_ambient_callers_get_the_gateway_where_an_object_can_say_so(
    kube, ns, new_namespace, publish
):
    backends(kube, ns, "web")
    entries = [entry(host, selector=None) for host in ("inside", "*.pages", "named.pages")]
    other = new_namespace(labels=AMBIENT)
    settings = {"packages": {"exportTo": {"serviceEntries": ["."]}}}
    [made] = publish(package(*entries, namespace=ns), settings=settings)
    ambient, meshed = client(kube, other), client(kube, ns, sidecar=True)

    for url in ("https://inside.uds.dev", "http://inside.uds.dev", "https://named.pages.uds.dev"):
        for caller in (ambient, meshed):
            assert eventually(lambda c=caller, url=url: c.request(url).echo)["service"] == "web"
    assert meshed.request("https://any.pages.uds.dev").status == 200
    assert ambient.request("https://any.pages.uds.dev", timeout=2).status == 0
    assert ambient.request("http://inside.uds.dev:8080", timeout=2).status == 0

    said = kube.fresh(made)["status"]["conditions"][0]["message"]
    assert "Pods in ambient mode call its public address" in said
    assert "ztunnel ignores `exportTo`" in said
