"""The test mesh itself does what the other tests rely on."""

import pytest

from tests.builders import manifest, virtual_service
from tests.e2e.kube import eventually
from tests.mesh.pods import AMBIENT, backends, client
from tests.mesh.waypoints import USE_WAYPOINT, waypoint


def test_a_network_policy_is_enforced(kube, ns):
    backends(kube, ns, "web")
    friend = client(kube, ns, "friend")
    stranger = client(kube, ns, "stranger")
    url = f"http://web.{ns}.svc.cluster.local"
    eventually(lambda: stranger.request(url).status == 200)

    spec = {
        "podSelector": {"matchLabels": {"app": "web"}},
        "ingress": [{"from": [{"podSelector": {"matchLabels": {"app": "friend"}}}]}],
    }
    kube.create(manifest("networking.k8s.io/v1", "NetworkPolicy", ns, "friends", spec=spec))

    eventually(lambda: stranger.request(url, timeout=2).status == 0)
    assert friend.request(url).status == 200


def test_a_gateway_tells_a_rejected_route_from_one_in_force(kube, ns, istiod, tenant):
    backends(kube, ns, "web", sidecar=True)
    kube.create(virtual_service(ns, "good", "good.uds.dev"))
    tenant.sync()
    eventually(lambda: tenant.request("https://good.uds.dev").status == 200)
    rejects_before = istiod.rejects()

    bad = virtual_service(ns, "bad", "bad.uds.dev")
    bad["spec"]["http"][0]["headers"] = {"request": {"set": {"x-client": "%CLIENT_IP%"}}}
    kube.create(bad)
    assert "CLIENT_IP" in tenant.rejections()[0]
    assert istiod.rejects() > rejects_before
    assert tenant.request("https://good.uds.dev").status == 200

    tenant.restart()
    assert tenant.request("https://good.uds.dev").status == 404

    kube.delete(bad)
    assert tenant.rejections() == []
    assert tenant.request("https://good.uds.dev").status == 200


@pytest.mark.ambient
def test_a_waypoint_serves_a_services_callers(kube, new_namespace):
    ns = new_namespace(labels={**AMBIENT, USE_WAYPOINT: "waypoint"})
    waypoint(kube, ns)
    backends(kube, ns, "web")
    caller, url = client(kube, ns), f"http://web.{ns}.svc.cluster.local"

    assert eventually(lambda: "x-envoy-upstream-service-time" in caller.request(url).headers)
    assert caller.request(url).status == 200
