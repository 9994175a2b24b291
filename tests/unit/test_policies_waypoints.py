"""Policies where calls pass a waypoint, and what the commands say of them."""

import json
from dataclasses import replace

import pytest

from meshhooks.traffic import connections, reach, waypoints
from meshhooks.traffic.mesh import Mesh
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, Call
from tests.builders import manifest
from tests.promises.asks import CLERK, GUEST, Detour, Flow, Spec
from tests.promises.story import Fault, Story
from tests.unit.changes import POLICIES, effects, planned, write
from tests.unit.connections import End, workload
from tests.unit.policies import (
    EXPOSED,
    GATEWAY,
    ON,
    WEB,
    conditions,
    egress,
    ingress,
    package,
    policies_in,
    settle,
    use,
    waypoint,
)
from tests.unit.traffic import deployment, namespace, policy

FOR_THE_CLERK = ingress(remoteNamespace="till", remoteServiceAccount="clerk", port=8080)
READY = "True", "InPlace"
AP = "AuthorizationPolicy"


def service(name="web", home="shop", labels=None, target=8080, **spec):
    spec = {"selector": {"app": name}, "ports": [{"port": 80, "targetPort": target}], **spec}
    return manifest("v1", "Service", home, name, labels=labels, spec=spec)


def own():
    return [namespace("shop", **use()), service(), waypoint()]


def shared():
    hall = [namespace("hall"), waypoint("hall", shared=True)]
    return [namespace("shop"), service(labels=use("door", "hall")), *hall]


def verdicts(objects, caller, callee=WEB, port=8080):
    """By each Service, and then by the pod's address. Only one, where no waypoint is passed."""
    mesh = Mesh(objects)
    calls = waypoints.ways(mesh, Call(workload(caller), workload(callee), port))
    return [reach.judge(mesh, each).word for each in calls]


def spec_of(objects, name):
    return next(each["spec"] for each in objects if each["metadata"]["name"] == name)


@pytest.mark.parametrize("around", [own, shared])
def test_the_caller_is_judged_at_the_waypoint_by_the_services_port(around):
    run = settle([package(FOR_THE_CLERK), *around()])
    assert conditions(run.objects)["PoliciesReady"] == READY
    assert run.reasons == ["WaypointShared"] * (around is shared)
    assert verdicts(run.objects, CLERK) == [ALLOWED, ALLOWED]
    assert verdicts(run.objects, GUEST) == [BLOCKED, BLOCKED]
    spec = spec_of(run.objects, "protect-web-web-service")
    assert spec["targetRefs"] == [{"group": "", "kind": "Service", "name": "web"}]
    assert spec["rules"][0]["to"] == [{"operation": {"ports": ["80"]}}]


def test_the_waypoints_account_is_that_of_its_annotation():
    named = waypoint(annotations={"gateway.istio.io/service-account": "porter"})
    objects = settle([package(FOR_THE_CLERK), *own()[:2], named]).objects
    assert "ns/shop/sa/porter" in str(spec_of(objects, "protect-web-web-pods"))
    assert verdicts(objects, CLERK) == [ALLOWED, ALLOWED]


@pytest.mark.parametrize(
    "rule",
    [
        FOR_THE_CLERK | {"remoteSelector": {"app": "buyer"}},
        FOR_THE_CLERK | {"selector": {"app": "web", "tier": "front"}},
        FOR_THE_CLERK | {"selector": {"tier": "front"}},
    ],
)
def test_what_a_waypoint_cannot_tell_stays_shut_and_the_status_says_so(rule):
    run = settle([package(rule), *own()])
    assert conditions(run.objects)["PoliciesReady"] == ("False", "ShutAtWaypoint")
    assert verdicts(run.objects, CLERK, WEB._replace(tier="front")) == [BLOCKED, ALLOWED]


def test_a_named_port_opens_once_its_number_is_seen():
    objects = [
        package(FOR_THE_CLERK),
        namespace("shop", **use()),
        service(target="http"),
        waypoint(),
    ]
    assert settle(objects).reasons == ["TargetPortUnknown"]
    labels = {"kubernetes.io/service-name": "web"}
    kind = "discovery.k8s.io/v1", "EndpointSlice"
    ports = manifest(*kind, "shop", "web-1", labels=labels) | {"ports": [{"port": 8080}]}
    assert spec_of(settle([*objects, ports]).objects, "protect-web-web-service")["rules"]


@pytest.mark.parametrize(
    "around",
    [
        [namespace("shop", **use()), service(labels=use("none")), waypoint()],
        [namespace("shop", **use()), service(clusterIP="None"), waypoint()],
        [namespace("shop", **use("door", "hall")), service(), waypoint("hall")],
    ],
    ids=["declined", "headless", "not for this namespace"],
)
def test_the_pods_admit_no_waypoint_that_their_calls_do_not_pass(around):
    run = settle([package(FOR_THE_CLERK), *around])
    assert "door" not in str(spec_of(run.objects, "protect-web-web-pods"))
    assert (run.reasons, verdicts(run.objects, CLERK)) == ([], [ALLOWED])


FOR_ALL = {"istio.io/waypoint-for": "all"}
CLASS = manifest(
    "gateway.networking.k8s.io/v1", "GatewayClass", "", "istio-waypoint", labels=FOR_ALL
)


@pytest.mark.parametrize(
    ("door", "switches"),
    [
        ([waypoint(labels=FOR_ALL)], {}),
        ([waypoint(), CLASS], {}),
        ([waypoint()], {"authorizationPolicies": False}),
    ],
)
def test_a_waypoint_at_which_callers_cannot_be_judged_is_never_admitted(door, switches):
    settings = {"policies": ON["policies"] | switches}
    held = settle([package(FOR_THE_CLERK), *own()[:2], *door], settings)
    assert (policies_in(held.objects), "WaypointInUse" in held.reasons) == ([], True)
    closed = settle([package(FOR_THE_CLERK)], settings).objects
    late = settle([*closed, *own()[:2], *door], settings)
    assert verdicts(late.objects, GUEST)[0] == BLOCKED
    assert "door" not in str(spec_of(late.objects, "allow-web-web-pods"))


def test_a_service_that_comes_later_is_shut_at_an_own_waypoint_before_any_run():
    objects = settle([package(FOR_THE_CLERK), *own()]).objects
    assert verdicts([*objects, service("late", selector={"app": "web"})], GUEST) == [BLOCKED] * 3


def test_a_gateway_passes_the_waypoint_only_where_it_is_told_to():
    web, told = package(expose=[EXPOSED]), {"istio.io/ingress-use-waypoint": "true"}
    assert "rules" not in spec_of(settle([web, *own()]).objects, "protect-web-web-service")
    mesh = Mesh(settle([web, namespace("shop", **use(), **told), *own()[1:]]).objects)
    gateway = replace(workload(GATEWAY), is_gateway=True)
    verdict = reach.judge(mesh, Call(gateway, workload(WEB), 8080))
    assert (verdict.word, reach.WAYPOINT in [each.name for each in verdict.layers]) == (
        ALLOWED,
        True,
    )


@pytest.mark.parametrize(
    ("home", "kind", "name"),
    [
        ("shop", "Service", "web"),
        ("hall", "Gateway", "door"),
        ("istio-system", "GatewayClass", "istio-waypoint"),
    ],
)
def test_a_stricter_policy_at_the_waypoint_is_not_undone(home, kind, name):
    token = {"from": [{"source": {"requestPrincipals": ["*"]}}]}
    strict = policy(AP, home, targetRefs=[{"kind": kind, "name": name}], rules=[token])
    closed = settle([package(FOR_THE_CLERK)]).objects
    run = settle([*closed, *shared(), strict])
    assert f"would undo {AP} {home}/p" in run.message("StricterPolicy")
    assert "rules" not in spec_of(run.objects, "protect-web-web-service")


@pytest.mark.parametrize("around", [own, shared])
def test_a_callers_egress_follows_its_callee_to_the_waypoint(around):
    def calling(app):
        call = egress("buyer", remoteNamespace="shop", remoteSelector={"app": app}, port=8080)
        return settle([package(FOR_THE_CLERK), package(call, namespace="till"), *around()]).objects

    assert verdicts(calling("web"), CLERK) == [ALLOWED, ALLOWED]
    assert verdicts(calling("db"), CLERK) == [BLOCKED, BLOCKED]


def test_a_stricter_policy_of_some_pods_holds_a_rule_back_from_their_service_alone():
    clerk = {"from": [{"source": {"serviceAccounts": ["till/clerk"]}}]}
    strict = policy(AP, selector={"matchLabels": {"app": "db"}}, rules=[clerk])
    closed = settle([package(ingress(selector={}, remoteNamespace="till"))]).objects
    objects = settle([*closed, *own(), service("db"), strict]).objects
    assert verdicts(objects, GUEST)[0] == ALLOWED
    assert verdicts(objects, GUEST, WEB._replace(app="db"))[0] == BLOCKED


def test_no_package_changes_another_tenants_calls_through_a_shared_waypoint():
    farm = [namespace("farm", **use("door", "hall")), service(home="farm")]
    objects = settle([package(FOR_THE_CLERK), package(namespace="hall"), *shared(), *farm]).objects
    assert "deny-web-default" in policies_in(
        o for o in objects if o["metadata"].get("namespace") == "hall"
    )
    assert verdicts(objects, GUEST, End("farm", "web", "ambient")) == [ALLOWED, ALLOWED]
    assert verdicts(objects, CLERK) == [ALLOWED, ALLOWED]


def test_a_rule_by_labels_gives_the_waypoint_no_other_port():
    by_labels = ingress(remoteNamespace="*", remoteSelector={"app": "buyer"}, port=9)
    run = settle([package(FOR_THE_CLERK, by_labels), *own()])
    assert "ns/shop/sa/door" in str(spec_of(run.objects, "protect-web-web-pods")["rules"][1])
    assert verdicts(run.objects, End("other", "buyer", "ambient"), port=9) == [ALLOWED]


def allowing(**fields):
    return Spec((ingress(**{"remoteNamespace": "till", "ports": [1], **fields}),))


@pytest.mark.parametrize("detour", [Detour("own", has_own=True), Detour("shared")])
def test_the_pods_admit_the_waypoint_after_its_policy_is_seen_and_drop_it_before(detour):
    story, by_service = Story(), Flow(CLERK, WEB, 1, by_service=True)
    story.write("a", allowing(remoteServiceAccount="clerk"))
    story.rest()
    before = policies_in(story.policies("shop"))
    story.refuse(Fault("create", AP))
    story.reroute("shop", detour)
    story.settle()
    assert by_service not in story.open["shop"]
    story.rest()
    assert by_service in story.open["shop"]

    story.refuse(Fault("patch", text="web-pods"))
    story.reroute("shop", Detour())
    story.settle()
    assert "protect-a-web-service" in policies_in(story.policies("shop"))
    story.rest()
    assert policies_in(story.policies("shop")) == before


def test_a_rule_for_the_waypoints_namespace_waits_for_the_policy_there():
    story = Story()
    story.write("a", Spec())
    story.rest()
    story.refuse(Fault("create", text="targetRefs"))
    story.reroute("shop", Detour("shared"))
    story.write("a", allowing(remoteNamespace="bank"))
    story.settle()
    assert not any(flow.by_service for flow in story.open["shop"])


def test_a_waypoint_with_no_address_is_not_passed():
    objects = [namespace("shop", **use()), service(), waypoint() | {"status": {}}]
    assert verdicts(objects, GUEST) == [ALLOWED]


def test_a_call_to_a_pods_address_meets_only_the_gateways_policies():
    deny = {"action": "DENY", "rules": [{}]}
    around = [namespace("shop", **use()), service(), waypoint(labels=FOR_ALL)]
    of_service = policy(AP, targetRefs=[{"kind": "Service", "name": "web"}], **deny)
    of_gateway = policy(AP, targetRef={"kind": "Gateway", "name": "door"}, **deny)
    assert verdicts([*around, of_service], GUEST) == [BLOCKED, ALLOWED]
    assert verdicts([*around, of_gateway], GUEST) == [BLOCKED, BLOCKED]
    assert verdicts([*around, of_gateway], GUEST._replace(mesh="sidecar")) == [ALLOWED]


APPS = [namespace("till"), deployment("till", "clerk"), deployment("till", "guest")]
APPS += [deployment("shop", "web")]


def test_the_commands_follow_the_waypoint(meshhooks, tmp_path):
    files = write(tmp_path / "in.yaml", package(FOR_THE_CLERK), *own(), *APPS)
    given = files, "--config", write(tmp_path / "settings.yaml", POLICIES)
    assert "TCP 8080, via shop/door" in meshhooks("graph", *given)[1]
    answer = json.loads(meshhooks("reach", "till/guest", "shop/web:8080", *given, "-o", "json")[1])
    by_service, by_address = answer["calls"]
    assert (by_service["by"], by_address["by"]) == (
        "Service shop/web, port 80",
        "the pod's address",
    )
    assert [e["layer"] for e in by_service["layers"] if e["verdict"] == BLOCKED] == ["waypoint"]

    [advised] = by_service["entries"]
    run = settle([package(advised["allow"]), *own(), *APPS])
    assert [
        (str(e.caller), str(e.ports[0]))
        for e in connections.among(Mesh(run.objects))
        if e.callee.name == "web"
    ] == [("till/guest", "TCP 8080")]


BUYERS = ingress(remoteNamespace="till", remoteSelector={"app": "buyer"}, port=1)


@pytest.mark.parametrize(
    ("revoked", "staying", "lingers"),
    [
        (FOR_THE_CLERK, [FOR_THE_CLERK | {"remoteServiceAccount": "manager"}], False),
        (BUYERS, [], False),
        (BUYERS, [BUYERS | {"port": 2}], False),
        (BUYERS, [BUYERS | {"remoteSelector": {"app": "guest"}}], True),
        (ingress(remoteNamespace="till", port=1), [BUYERS], True),
        (egress(remoteNamespace="till", port=1), [], True),
        (egress(remoteNamespace="till", port=1, remoteProtocol="UDP"), [], False),
        (egress(remoteCidr="10.0.0.0/8"), [], False),
    ],
)
def test_plan_says_where_no_identity_enforces_a_revocation(
    revoked, staying, lingers, meshhooks, tmp_path
):
    def written(*allow):
        return manifest("uds.dev/v1alpha1", "Package", "shop", "web", spec=package(*allow)["spec"])

    old = write(tmp_path / "old.yaml", written(revoked, *staying))
    new = write(tmp_path / "new.yaml", written(*staying))
    plan = planned(meshhooks, new, "--base", old, "--config", write(tmp_path / "s.yaml", POLICIES))
    assert effects(plan, "closed")
    assert ("only a NetworkPolicy refuses it" in str(plan["effects"])) == lingers


def test_the_advice_on_modes_takes_no_pod_out_of_the_mesh():
    to_sidecars = settle([package(mode="sidecar"), namespace("shop")]).message("MeshModeDiffers")
    assert to_sidecars.index("restart its pods") < to_sidecars.index(
        "Remove its ambient label only"
    )
    to_ambient = settle([package(), namespace("shop", "sidecar")]).message("MeshModeDiffers")
    assert to_ambient.endswith("Set the mode to ambient only when no sidecar is left.")


def test_render_sees_the_waypoint_in_the_files(meshhooks, tmp_path):
    labelled = manifest("v1", "Namespace", None, "shop", labels=use())
    (tmp_path / "in.json").write_text(json.dumps([labelled, waypoint(), package()]))
    (tmp_path / "on.json").write_text(json.dumps({"packages": {"domain": "uds.dev", **ON}}))
    status, out, error = meshhooks("render", tmp_path / "in.json", "--config", tmp_path / "on.json")
    assert status == 0, error
    assert "protect-web-waypoint-deny" in out
