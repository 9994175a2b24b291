"""What a Package could do to others or to itself, and whether its status agrees with Envoy."""

import pytest

from tests.builders import entry, gateway, package, service, virtual_service
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import condition, expose, hosts, reaches, uids
from tests.mesh.pods import backends, client

POISON = {"headers": {"response": {"set": {"x-client": "%CLIENT_IP%"}}}}


@pytest.fixture(scope="module")
def home(kube, shared_ns):
    backends(kube, shared_ns, "web")
    return shared_ns


@pytest.fixture
def shop(kube, home):
    """A namespace with the backend `web`, whose routes last for one test."""
    yield home
    kube.empty(home, ["Package", "VirtualService", "ServiceEntry", "Event"])


def status_of(tenant, host):
    tenant.sync()
    return tenant.request(f"http://{host}").status


def is_resolved(kube, item, reason):
    return eventually(lambda: condition(kube.fresh(item), "Resolved")["reason"] == reason)


def test_a_route_that_already_freezes_the_gateway_is_mended_unasked(
    kube, shop, ns, start, tenant, istiod
):
    hooks = start("expose_packages")
    web = reaches(kube, kube.create(package(entry("app"), namespace=shop)))
    hooks.stop()
    [route] = kube.all("VirtualService", shop)
    rejects = istiod.rejects()
    # As a version with no such check would have written it.
    expose(kube, web, entry("app", advancedHTTP=POISON))
    kube.patch(route, {"spec": {"http": [{**route["spec"]["http"][0], **POISON}]}})
    assert "CLIENT_IP" in str(tenant.rejections())
    assert istiod.rejects() > rejects

    hooks.start()
    message = condition(reaches(kube, web, "InvalidPackage"))["message"]
    assert 'x-client has "%CLIENT_IP%"' in message
    # The Package is still wrong, and yet a neighbour's new host gets through.
    answer = {"directResponse": {"status": 418}}
    teapot = entry("next", service=None, port=None, selector=None, advancedHTTP=answer)
    reaches(kube, kube.create(package(teapot, namespace=ns)))
    assert status_of(tenant, "next.uds.dev") == 418
    assert status_of(tenant, "app.uds.dev") == 200
    reaches(kube, expose(kube, web, entry("app")))


def test_a_reserved_host_is_not_captured_and_a_gateway_sets_the_port(kube, shop, ns, start):
    """DNS gives public names an address where nothing answers, so an answer is a capture."""
    caller = client(kube, ns, sidecar=True)
    hooks = start("expose_packages")
    web = reaches(kube, kube.create(package(entry("*"), entry("app"), namespace=shop)))
    assert "packages.reservedHosts" in condition(web)["message"]
    eventually(lambda: caller.request("https://login.uds.dev", timeout=2).status == 200)
    eventually(lambda: caller.request("https://app.uds.dev", timeout=2).status == 200)

    on_port_80 = {"tenant": {"serviceEntry": {"port": 80}}}
    hooks.restart({"packages": {"reservedHosts": ["login.uds.dev"], "gateways": on_port_80}})
    eventually(lambda: hosts(kube, shop, "ServiceEntry") == ["app.uds.dev"])
    eventually(lambda: caller.request("http://app.uds.dev", timeout=2).status == 200)
    for url in ("https://app.uds.dev", "https://login.uds.dev"):
        eventually(lambda url=url: caller.request(url, timeout=2).status == 0)
    reaches(kube, kube.create(package(entry("login"), namespace=ns)), "HostReserved")
    assert hosts(kube, ns) == []


def test_a_hidden_route_holds_no_host_and_ours_reach_the_gateway(kube, shop, ns, start, tenant):
    hidden = virtual_service(ns, "hidden", "app.uds.dev")
    hidden["spec"]["exportTo"] = ["."]
    kube.create(hidden)
    assert status_of(tenant, "app.uds.dev") == 404

    narrow = {"virtualServices": ["."], "serviceEntries": [".", shop]}
    start("expose_packages", settings={"packages": {"exportTo": narrow}})
    reaches(kube, kube.create(package(entry("app"), namespace=shop)))
    assert status_of(tenant, "app.uds.dev") == 200


def test_a_typo_in_a_key_leaves_the_route_serving(kube, shop, start, tenant):
    start("expose_packages")
    web = reaches(kube, kube.create(package(entry("app"), namespace=shop)))

    kube.patch(web, {"spec": {"network": {"expose": None, "exposes": [entry("app")]}}})
    invalid = reaches(kube, web, "InvalidPackage")
    assert invalid["status"]["endpoints"] == ["app.uds.dev"]
    assert status_of(tenant, "app.uds.dev") == 200


def test_after_a_restore_nothing_is_doubled_and_a_withdrawn_host_goes(kube, shop, start, tenant):
    hooks = start("expose_packages")
    reaches(kube, kube.create(package(entry("app"), entry("debug"), namespace=shop)))
    hooks.stop()
    backup = kube.all("VirtualService", shop) + kube.all("ServiceEntry", shop)
    kube.empty(shop, ["Package", "VirtualService", "ServiceEntry"])
    for item in backup:
        kept = ("name", "namespace", "labels", "annotations")
        kube.create({**item, "metadata": {key: item["metadata"][key] for key in kept}})
    web = kube.create(package(entry("app"), entry("debug"), namespace=shop))
    restored = uids(kube, shop)

    hooks.start()
    reaches(kube, web)
    assert uids(kube, shop) == restored
    assert status_of(tenant, "debug.uds.dev") == 200
    reaches(kube, expose(kube, web, entry("app")))
    assert status_of(tenant, "debug.uds.dev") == 404
    assert status_of(tenant, "app.uds.dev") == 200


def test_resolved_says_what_a_request_finds(kube, shop, start, create, tenant):
    edge = {"namespace": tenant.namespace, "name": "edge", "service": "tenant-ingressgateway"}
    settings = {"gateways": {"edge": {**edge, "domain": "edge.example"}}}
    start("expose_packages", settings={"packages": settings})
    web = reaches(kube, kube.create(package(entry(gateway="edge", service="late"), namespace=shop)))
    is_resolved(kube, web, "GatewayNotFound")
    assert status_of(tenant, "app.edge.example") == 404

    wanted = gateway("tenant", "elsewhere/*.edge.example")
    wanted["metadata"]["name"] = "edge"
    made = create(wanted)
    is_resolved(kube, web, "HostNotAdmitted")
    assert status_of(tenant, "app.edge.example") == 404

    [server] = wanted["spec"]["servers"]
    kube.patch(made, {"spec": {"servers": [{**server, "hosts": [f"{shop}/*.edge.example"]}]}})
    is_resolved(kube, web, "BackendNotFound")
    eventually(lambda: status_of(tenant, "app.edge.example") == 503)

    late = service(shop, "late")
    late["spec"] = {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
    create(late)
    is_resolved(kube, web, "Resolved")
    eventually(lambda: status_of(tenant, "app.edge.example") == 200)

    reasons = {event["reason"] for event in kube.events(shop)}
    assert reasons == {"GatewayNotFound", "HostNotAdmitted", "BackendNotFound"}
    row = kubectl("-n", shop, "get", "pkg", "--no-headers").stdout.split()
    assert row[:5] == ["web", "Ready", "True", "Exposed", "True"]
