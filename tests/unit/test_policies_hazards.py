"""No namespace is closed into a lock-out or a hole that the hook can see."""

import pytest

from meshhooks.traffic.reach import PROBES
from tests.builders import manifest
from tests.unit import world
from tests.unit.connections import End, gets_through
from tests.unit.harness import edit
from tests.unit.policies import (
    DB,
    EXPOSED,
    ON,
    PROMETHEUS,
    STRANGER,
    WEB,
    conditions,
    egress,
    ingress,
    package,
    policies_in,
    settle,
)

AMBIENT = {"istio.io/dataplane-mode": "ambient"}
BUYER = End("till", "buyer", "ambient")
ENTRY = {**EXPOSED, "selector": {"app": "web"}}
TOKEN = {"from": [{"source": {"requestPrincipals": ["*"]}}]}


def service(name="web", labels=None, selector=None, port="stats", target=9):
    spec = {"selector": selector, "ports": [{"name": port, "port": 80, "targetPort": target}]}
    return manifest("v1", "Service", "shop", name, labels=labels, spec=spec)


def by_hand(*rules, namespace="shop", app="web", annotations=None, **spec):
    spec |= {"rules": list(rules), **({"selector": {"matchLabels": {"app": app}}} if app else {})}
    kind = "security.istio.io/v1", "AuthorizationPolicy"
    return manifest(*kind, namespace, "strict", annotations=annotations, spec=spec)


def of(field, *values, port=None):
    to = {"to": [{"operation": {"ports": [str(port)]}}]} if port else {}
    return {"from": [{"source": {field: list(values)}}], **to}


HERE = {"namespace": "shop"}
WAYPOINT = {"istio.io/use-waypoint": "door"}
HAZARDS = {
    "an Istio gateway": ("GatewayInNamespace", "gateway edge", [], {"edge": HERE}),
    "a Gateway API one": (
        "GatewayInNamespace",
        "gateway edge",
        [],
        {"edge": {"api": "gateway-api", "kubernetesGateway": HERE}},
    ),
    "a waypoint that is not seen": (
        "WaypointInUse",
        "waypoint shop/door",
        [world.namespace("shop", AMBIENT | WAYPOINT)],
        {},
    ),
    "a Service's": ("WaypointInUse", "waypoint shop/door", [service(labels=WAYPOINT)], {}),
    "a waypoint for others": (
        "WaypointInUse",
        "waypoint shop/door",
        [service("door", {"gateway.istio.io/managed": "istio.io-mesh-controller"})],
        {},
    ),
    "a token": ("StricterPolicy", "AuthorizationPolicy shop/strict", [by_hand(TOKEN)], {}),
}


@pytest.mark.parametrize(("reason", "other", "objects", "gateways"), HAZARDS.values(), ids=HAZARDS)
def test_no_first_policy_is_written_and_ours_in_force_are_an_error(
    reason, other, objects, gateways
):
    web, own = package(expose=[ENTRY]), ON | {"gateways": gateways}
    held = settle([web, *objects], own)
    assert set(policies_in(held.objects)) <= {"strict"}
    assert held.objects[0]["status"]["endpoints"] == ["app.uds.dev"]
    assert conditions(held.objects)["PoliciesReady"] == ("False", reason)
    assert held.message(reason).startswith("It gets no policy")

    before = settle([web]).objects
    late = settle([*before, *objects], own)
    assert late.objects[1 : len(before)] == before[1:]
    assert conditions(late.objects)["Ready"] == ("False", reason)
    ours = "web-pods" if reason == "StricterPolicy" else "default-deny"
    assert f"shop/protect-web-{ours} is in force" in late.message(reason)
    assert other in late.message(reason)
    assert other in held.message(reason)


def test_a_gateway_that_only_an_entry_names_counts_too():
    web = package(namespace="istio-edge-gateway", expose=[{**ENTRY, "gateway": "edge"}])
    assert "GatewayInNamespace" in settle([web]).reasons
    assert "GatewayInNamespace" in settle([package(namespace="istio-admin-gateway")]).reasons


def test_a_waypoint_that_is_declined_and_a_gateway_that_has_moved_are_no_hazard():
    none = {"istio.io/use-waypoint": "none"}
    moved = {"edge": {**HERE, "api": "gateway-api", "kubernetesGateway": {"namespace": "far"}}}
    moved["next"] = {"kubernetesGateway": HERE}
    objects = [package(), world.namespace("shop", AMBIENT | none), service(labels=none)]
    assert settle(objects, ON | {"gateways": moved}).reasons == []


CLERK = "cluster.local/ns/till/sa/clerk"
STRICTER = {
    "a token": by_hand(TOKEN),
    "a token of all pods": by_hand(TOKEN, app=""),
    "a token of the whole mesh": by_hand(TOKEN, namespace="istio-system", app=""),
    "a token of such pods anywhere": by_hand(TOKEN, namespace="istio-system"),
    "a token of pods that may be ours": by_hand(
        TOKEN, app="", selector={"matchLabels": {"a": "b"}}
    ),
    "a path": by_hand({"to": [{"operation": {"paths": ["/public"]}}]}),
    "a claim": by_hand({"when": [{"key": "request.auth.claims[groups]", "values": ["a"]}]}),
    "one account": by_hand(of("principals", CLERK)),
    "one account by name": by_hand(of("serviceAccounts", "till/clerk", port=1)),
    "an exception": by_hand(of("notNamespaces", "till")),
    "a token, after a rule for others": by_hand(of("namespaces", "bank"), TOKEN),
    "a token, but on another port": by_hand(TOKEN, of("namespaces", "till", port=2)),
}
HARMLESS = {
    "a default deny": by_hand(app=""),
    "other pods": by_hand(TOKEN, app="db"),
    "another port": by_hand(of("requestPrincipals", "*", port=2)),
    "other callers": by_hand(of("namespaces", "bank"), of("principals", "td/ns/bank/sa/a")),
    "the same callers": by_hand(of("namespaces", "till")),
    "a token, but not of these callers": by_hand(TOKEN, of("namespaces", "till", port=1)),
    "everyone": by_hand({}),
    "a DENY": by_hand(TOKEN, action="DENY"),
    "a dry run": by_hand(TOKEN, annotations={"istio.io/dry-run": "true"}),
    "a gateway's": by_hand(TOKEN, app="", targetRefs=[{"kind": "Gateway", "name": "a"}]),
    "another namespace's": by_hand(TOKEN, namespace="bank"),
    "of the root namespace's gateway": by_hand(
        TOKEN, namespace="istio-system", app="", selector={"matchLabels": {"istio": "gateway"}}
    ),
}


@pytest.mark.parametrize("case", [*STRICTER, *HARMLESS])
def test_a_hand_written_allow_is_stricter_if_it_demands_more_of_the_same_callers(case):
    rules = ingress(remoteNamespace="till", port=1), egress(remoteNamespace="till")
    run = settle([package(*rules, mode="sidecar"), (STRICTER | HARMLESS)[case]])
    assert run.reasons == (["StricterPolicy"] if case in STRICTER else [])


@pytest.mark.parametrize(
    ("ours", "theirs", "is_stricter"),
    [
        ({"remoteCidr": "10.0.0.0/16"}, TOKEN, True),
        ({"remoteCidr": "10.0.0.0/16"}, of("ipBlocks", "10.0.0.0/24"), True),
        ({"remoteCidr": "10.0.0.0/16"}, of("ipBlocks", "10.0.0.0/8"), False),
        ({"remoteCidr": "10.0.0.0/16"}, of("ipBlocks", "10.1.0.0/24", "::1"), False),
        ({"remoteCidr": "10.0.0.0/16"}, of("namespaces", "till"), False),
        ({"remoteCidr": "10.0.0.0/16"}, {}, False),
        ({"remoteNamespace": "*"}, of("principals", "*"), True),
        ({"remoteNamespace": "till"}, of("principals", "*"), False),
        ({"remoteNamespace": "till"}, of("principals", "cluster.local/ns/till/*"), False),
        ({"remoteNamespace": "till"}, of("principals", "cluster.local/ns/bank/sa/*"), False),
        ({"remoteNamespace": "till"}, of("principals", "*/sa/clerk"), True),
        ({"remoteNamespace": "shop"}, of("serviceAccounts", "clerk"), True),
        ({"remoteNamespace": "till"}, of("serviceAccounts", "clerk"), False),
        ({"remoteNamespace": "*", "remoteServiceAccount": "a"}, of("principals", CLERK), False),
        ({"remoteNamespace": "till", "remoteProtocol": "UDP"}, TOKEN, False),
    ],
)
def test_callers_are_compared_by_address_namespace_and_account(ours, theirs, is_stricter):
    run = settle([package(ingress(**ours)), by_hand(theirs)])
    assert run.reasons == (["StricterPolicy"] if is_stricter else [])


@pytest.mark.parametrize("ours", [ingress(ports=[1, 2]), ingress(selector={}, port=1)])
def test_a_rule_that_admits_only_some_of_our_ports_or_pods_excuses_no_token(ours):
    free = by_hand(of("namespaces", "till", port=1))
    token = edit(by_hand(TOKEN, app=""), {"metadata": {"name": "token"}})
    run = settle([package(ours | {"remoteNamespace": "till"}), free, token])
    assert "shop/token" in run.message("StricterPolicy")


def test_without_the_mesh_layer_nothing_is_undone():
    own = {"policies": {"enabled": True, "authorizationPolicies": False}}
    assert settle([package(expose=[ENTRY]), by_hand(TOKEN)], own).reasons == ["PolicyLayerOff"]


def pod(labels, *containers):
    return world.pod(*map(world.container, ("app", *containers)), namespace="shop", labels=labels)


@pytest.mark.parametrize("labels", [{"sidecar.istio.io/inject": "true"}, {"istio.io/rev": "a"}])
def test_a_sidecar_in_an_ambient_namespace_reaches_istiod(labels):
    around, istiod = [package(), world.namespace("shop", AMBIENT)], End("istio-system", "istiod")
    run = settle([*around, pod(labels, "istio-proxy")])
    assert gets_through(run.objects, WEB, istiod, 15012)
    assert "set serviceMesh.mode to sidecar" in run.message("MeshModeDiffers")
    assert not gets_through(settle([*around, pod(labels)]).objects, WEB, istiod, 15012)


def test_an_ambient_pod_among_sidecars_gets_its_probes():
    objects = settle([package(mode="sidecar"), pod(AMBIENT)]).objects
    assert gets_through(objects, End(ip=PROBES[0]), WEB, 80)


STATS = {"selector": {"app": "stats"}, "portName": "stats", "targetPort": 9}
SERVICES = [
    service("a", {"app": "stats"}, {"app": "web"}),
    service("b", {"app": "stats"}, {"app": "db"}, port="http"),
    service("c", {"app": "other"}, {"app": "db"}),
    service("d", {"app": "stats"}),
]


@pytest.mark.parametrize(
    ("entry", "services", "scraped"),
    [
        (STATS, SERVICES, "web"),
        (STATS, SERVICES[1:], "stats"),
        ({**STATS, "podSelector": {"app": "db"}}, SERVICES, "db"),
        ({**STATS, "kind": "PodMonitor"}, SERVICES, "stats"),
    ],
)
def test_a_monitor_opens_the_pods_that_prometheus_is_led_to(entry, services, scraped):
    objects = settle([package(monitor=[entry]), *services]).objects
    pods = [WEB._replace(app=app) for app in ("web", "db", "stats")]
    assert [each.app for each in pods if gets_through(objects, PROMETHEUS, each, 9)] == [scraped]
    assert conditions(objects)["PoliciesReady"] == ("True", "InPlace")


def test_a_monitor_whose_service_leads_to_another_port_is_not_ready():
    run = settle([package(monitor=[{**STATS, "targetPort": 80}]), *SERVICES])
    assert "leads to 9" in run.message("MonitorPortDiffers")
    assert conditions(run.objects)["PoliciesReady"] == ("False", "MonitorPortDiffers")


def test_with_no_labels_every_pod_of_its_namespace_answers_dns():
    objects = settle([package()], {"policies": {"enabled": True, "dns": {"podLabels": {}}}}).objects
    assert gets_through(
        objects, WEB, End("kube-system", "node-local-dns", key="k8s-app"), 53, "UDP"
    )
    assert not gets_through(objects, WEB, End("other", "kube-dns", key="k8s-app"), 53, "UDP")


@pytest.mark.parametrize("anywhere", ["*", ""])
@pytest.mark.parametrize(
    ("other", "intruder", "is_warned"),
    [
        (ingress(remoteNamespace="till", port=2), BUYER, True),
        (ingress(remoteNamespace="till", remoteServiceAccount="a", port=1), BUYER, True),
        (ingress(remoteNamespace="*", remoteSelector={"app": "buyer"}, port=2), BUYER, True),
        (ingress(remoteGenerated="Anywhere", port=2), BUYER, True),
        (ingress(remoteCidr="10.0.0.0/8", port=2), BUYER._replace(ip="10.0.0.1"), True),
        (ingress(remoteNamespace="till", remoteSelector={"app": "web"}, port=2), BUYER, False),
        (ingress(remoteNamespace="till", remoteProtocol="UDP", port=2), BUYER, False),
        (ingress("db", remoteNamespace="till", port=2), BUYER, False),
        (ingress(remoteNamespace="shop"), BUYER, False),
        (egress(remoteNamespace="till"), BUYER, False),
        (ingress(remoteGenerated="CloudMetadata", port=2), BUYER, False),
    ],
)
def test_a_rule_by_labels_lends_its_port_to_no_other_rules_caller(
    anywhere, other, intruder, is_warned
):
    by_labels = ingress(remoteNamespace=anywhere, remoteSelector={"app": "web"}, port=1)
    run = settle([package(by_labels, other, mode="sidecar")])
    assert not gets_through(run.objects, intruder, WEB, 1)
    assert not gets_through(run.objects, PROMETHEUS, WEB, 1)
    # Anywhere lets in every address, so the mesh must keep every address from the other port.
    is_open = other.get("remoteGenerated") != "Anywhere"
    assert gets_through(run.objects, STRANGER._replace(mesh=""), WEB, 1) == is_open
    assert (
        gets_through(run.objects, PROMETHEUS._replace(app="web", account="a"), WEB, 1) or is_warned
    )
    assert ("CallersNotToldApart" in run.reasons) == is_warned


@pytest.mark.parametrize(
    "remote", [{"remoteNamespace": "bank"}, {"remoteNamespace": "*", "remoteServiceAccount": "a"}]
)
def test_a_rule_that_the_mesh_can_tell_from_others_leaves_nobody_out(remote):
    ours = ingress(remoteSelector={"app": "web"}, port=1, **remote)
    assert settle([package(ours, ingress(remoteNamespace="till", port=2))]).reasons == []


def test_a_prometheus_with_no_account_lends_its_port_to_no_other_caller():
    own = {"policies": {"enabled": True, "prometheus": {"serviceAccount": ""}}}
    entry = {**STATS, "podSelector": {"app": "db"}}
    objects = settle(
        [package(ingress("db", remoteNamespace="till", port=1), monitor=[entry])], own
    ).objects
    assert gets_through(objects, PROMETHEUS, DB, 9)
    assert gets_through(objects, PROMETHEUS._replace(mesh=""), DB, 9)
    assert not gets_through(objects, BUYER, DB, 9)
