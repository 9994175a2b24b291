"""Which stored rules stay, and which writes wait, when only a part of a change can be made."""

import pytest

from meshhooks import records, testing
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import NOW, by_uds_core, login, manifest, virtual_service
from tests.unit.connections import End, gets_through
from tests.unit.harness import edit
from tests.unit.policies import DB, EXPOSED, GATEWAY, ON, WEB, egress, ingress, package

BUYER, GUEST = End("till", "buyer", "ambient"), End("till", "guest", "ambient")
BANKER, NODE = End("bank", "buyer", "ambient"), End(ip="192.0.2.21")
ENTRY = {**EXPOSED, "selector": {"app": "web"}}
TO_DB = {**EXPOSED, "service": "db", "selector": {"app": "db"}}
BY_LABELS = ingress(remoteNamespace="*", remoteSelector={"app": "buyer"}, port=1)
A_SERVICE = manifest("v1", "Service", "elsewhere", "any", spec={})


class Shop(testing.Cluster):
    """At rest to begin with."""

    def __init__(self, *objects, own=ON):
        super().__init__(objects, now=NOW)
        self.own = own
        self.go()

    def go(self, *objects, refused=""):
        """Apply objects, and run while each write whose `VERB KIND NAME` has `refused` is."""

        def refuses(operation):
            _, kind, _, name, _ = operations.target(operation)
            return "no" if refused and refused in f"{operation['operation']} {kind} {name}" else ""

        self.refuses = refuses
        self.advance(60)  # past any back-off
        for each in objects:
            self.apply(each)
        return self.settle(HOOK, {"packages": self.own}, pause=60)[-1]

    def opens(self, *flow):
        return gets_through(self.objects(), *flow)

    def names(self, kind="NetworkPolicy"):
        return sorted(each["metadata"]["name"] for each in self.objects(kind))

    def named(self, name, kind="NetworkPolicy"):
        return next(each for each in self.objects(kind) if each["metadata"]["name"] == name)

    def says(self, condition):
        conditions = self.objects("Package")[0]["status"]["conditions"]
        return next((each["reason"] for each in conditions if each["type"] == condition), None)


def test_while_addresses_are_unseen_only_rules_that_may_be_theirs_stay():
    nodes = egress(remoteGenerated="KubeNodes", port=1)
    others = [
        ingress(remoteCidr="10.0.0.0/8", port=1),
        egress(remoteCidr="10.0.0.0/8", port=2),
        egress(remoteNamespace="till", port=1),
    ]
    addresses = {"addresses": [{"type": "InternalIP", "address": NODE.ip}]}
    node = manifest("v1", "Node", None, "a", status=addresses)
    shop, far = Shop(package(*others, nodes), node), End(ip="10.0.0.1")
    shop.delete(node)
    shop.go(package(nodes))
    flows = (WEB, NODE, 1), (far, WEB, 1), (WEB, far, 2), (WEB, BUYER, 1)
    assert [shop.opens(*flow) for flow in flows] == [True, False, False, False]


@pytest.mark.parametrize(("services", "stays"), [([], True), ([A_SERVICE], False)])
def test_a_backend_with_no_selector_stays_open_only_while_services_are_unseen(services, stays):
    shop = Shop(package(expose=[ENTRY]), *services)
    shop.go(package(expose=[EXPOSED]))
    assert shop.opens(GATEWAY, WEB, 8080) == stays


def test_a_backend_stays_open_while_its_new_route_may_be_there_unseen():
    shop = Shop(package())
    shop.lag("VirtualService")
    for entry in (ENTRY, TO_DB):
        shop.apply(package(expose=[entry]))
        for _ in range(3):
            shop.run(HOOK, {"packages": ON})
    assert "web.shop" in str(shop.objects("VirtualService"))
    assert shop.opens(GATEWAY, WEB, 8080)


def test_a_route_that_is_behind_keeps_no_rule_that_it_does_not_use():
    shop = Shop(package(expose=[ENTRY]))
    moved = {**ENTRY, "targetPort": 9, "advancedHTTP": {"timeout": "1s"}}
    shop.go(package(expose=[moved]), refused="VirtualService")
    assert [shop.opens(GATEWAY, WEB, port) for port in (8080, 9)] == [False, True]


def test_an_http_route_keeps_its_own_gateways_pods_admitted():
    shop = Shop(package(expose=[ENTRY]), own=ON | {"gateways": {"tenant": {"api": "gateway-api"}}})
    shop.go(package(expose=[TO_DB]), refused="HTTPRoute")
    label = "gateway.networking.k8s.io/gateway-name"
    pods = GATEWAY._replace(key=label, app="tenant-gateway", account="tenant-gateway-istio")
    assert [shop.opens(pods, each, 8080) for each in (WEB, DB)] == [True, True]


def test_a_revoked_rule_waits_for_no_route_and_every_moving_one_stays():
    first, second = (ingress(remoteNamespace=name, port=1) for name in ("till", "bank"))
    gone = ingress(remoteNamespace="till", port=2)
    shop = Shop(package(first, second, gone, expose=[ENTRY]))
    shop.lag("VirtualService")
    shop.apply(edit(shop.objects("VirtualService")[0], {"spec": {"exportTo": ["."]}}))
    moved = [each | {"selector": {"tier": "front"}} for each in (first, second)]
    shop.go(package(*moved, expose=[ENTRY]), refused="Create")
    flows = (BUYER, WEB, 1), (BANKER, WEB, 1), (BUYER, WEB, 2)
    assert [shop.opens(*flow) for flow in flows] == [True, True, False]


def test_a_selectors_object_goes_while_the_deny_cannot_be_brought_up_to_date():
    shop = Shop(package(ingress(remoteNamespace="till")))
    shop.go(package(egress(selector={}, remoteNamespace="bank")), refused="default")
    assert shop.names() == ["deny-web-default"]


@pytest.mark.parametrize("marks", [{}, {"meshhooks.dev/written": None}])
@pytest.mark.parametrize(
    "spec", [{"podSelector": {"matchLabels": {"a": "b"}}}, {"policyTypes": []}]
)
def test_but_not_while_the_deny_may_not_bind_its_pods(marks, spec):
    shop = Shop(package(ingress(remoteNamespace="till")))
    loose = {"spec": spec, "metadata": {"annotations": marks}}
    shop.go(package(), edit(shop.named("deny-web-default"), loose), refused="default")
    assert not shop.opens(WEB, BUYER, 1)
    assert not shop.opens(BUYER, WEB, 1)


def test_a_deny_that_is_as_asked_binds_whatever_its_digest():
    shop = Shop(package(ingress(remoteNamespace="till")))
    stale = {"metadata": {"annotations": {"meshhooks.dev/written": "other"}}}
    shop.go(package(), edit(shop.named("deny-web-default"), stale))
    assert shop.names() == ["deny-web-default"]


def test_a_selector_goes_in_one_write_for_each_layer():
    shop = Shop(package(ingress(remoteNamespace="till")))
    shop.apply(package())
    runs = shop.settle(HOOK, {"packages": ON})
    written = [operations.target(each).name for run in runs for each in run.operations]
    assert written == ["protect-web-web-pods", "allow-web-web-pods", "web", "web"]


def test_a_newcomer_to_a_closed_namespace_waits_for_its_own_narrower_objects_alone():
    shop = Shop(package())
    rules = ingress(remoteNamespace="till"), ingress(selector={}, remoteNamespace="bank")
    shop.go(package(*rules, name="zoo"), refused="zoo-web")
    assert shop.names() == ["deny-web-default"]
    shop.go(package(ingress("db", remoteNamespace="till")), refused="web-db")
    assert [shop.opens(each, WEB, 1) for each in (BUYER, BANKER)] == [True, True]


def test_in_a_closed_namespace_no_selector_waits_for_another_or_holds_its_rules():
    shop = Shop(package(), package(name="zoo"))
    front = ingress(selector={"app": "web", "tier": "front"}, remoteNamespace="till")
    shop.go(package(front, ingress(remoteNamespace="bank")), refused="front")
    assert shop.opens(BANKER, WEB, 1)
    waiting = package(ingress("db", remoteNamespace="till"), name="new")
    shop.go(
        waiting, package(ingress(selector={}, remoteNamespace="bank"), name="zoo"), refused="zoo"
    )
    assert [shop.opens(each, DB, 1) for each in (BUYER, BANKER)] == [True, False]


def test_a_route_that_is_withheld_opens_only_the_backend_that_it_has():
    asks = {"sso": [{"enableAuthserviceSelector": {}}]}
    shop = Shop(package(expose=[ENTRY]), login(), own={})
    shop.own = ON
    shop.go(package(expose=[{**ENTRY, "match": [{"uri": {"exact": "/"}}]}, TO_DB], **asks))
    assert [shop.opens(GATEWAY, each, 8080) for each in (WEB, DB)] == [True, False]


def test_a_policy_that_the_server_stores_differently_comes_to_rest():
    shop = Shop(package(ingress(remoteNamespace="till")))
    sent = shop.named("allow-web-web-pods")
    stored = edit(sent, {"spec": {"added": "by a webhook"}})
    digest = records.digest(sent["spec"], stored["spec"])
    stored = edit(stored, {"metadata": {"annotations": {"meshhooks.dev/stored-as": digest}}})
    assert shop.go(stored).reasons == ["StoredDifferently"]
    assert (shop.fresh(sent)["spec"], shop.says("PoliciesReady")) == (stored["spec"], "InPlace")


def test_a_namespace_that_becomes_istios_root_loses_its_policies():
    shop = Shop(package())
    shop.own = {"policies": {"enabled": True, "rootNamespace": "shop"}}
    shop.go()
    assert shop.names() == shop.names("AuthorizationPolicy") == []


def test_a_route_waits_where_an_invalid_package_has_only_some_of_its_policies():
    shop = Shop()
    shop.go(package(ingress(remoteNamespace="till")), refused="default")
    assert "BackendNotOpen" in shop.go(package({"direction": "Up"}, expose=[ENTRY])).reasons


def test_an_invalid_packages_policies_are_not_checked():
    shop = Shop(package())
    shop.go(package(expose=[{"host": "no backend"}]))
    assert shop.says("PoliciesReady") == "NotChecked"


def test_a_policy_that_lost_its_owner_is_taken_back_and_a_copy_is_left_alone():
    shop = Shop(package(ingress(remoteNamespace="till")))
    ownerless = edit(shop.named("allow-web-web-pods"), {"metadata": {"ownerReferences": None}})
    shop.go(ownerless)
    assert shop.named("allow-web-web-pods")["metadata"]["ownerReferences"]
    copy = edit(ownerless, {"metadata": {"name": "copy", "uid": "another"}})
    assert shop.go(copy).reasons == []
    assert shop.fresh(copy) == copy


def test_a_namesake_is_not_ready_while_its_predecessors_policies_are_in_force():
    shop = Shop(package(ingress(remoteNamespace="till")))
    shop.delete(package())
    shop.go(edit(package(), {"metadata": {"uid": "new"}}))
    assert shop.says("PoliciesReady") == "NamespaceNotReady"


def test_while_policies_cannot_go_the_status_says_so_and_no_route_leads_to_a_shut_pod():
    shop = Shop(package(expose=[ENTRY]), package(name="zoo"))
    shop.delete(package(name="zoo"))  # its policies stay until they are collected
    shop.own = {}
    shop.go(package(expose=[TO_DB]))
    assert (shop.says("PoliciesReady"), shop.says("RoutesReady")) == (
        "Reconciling",
        "BackendNotOpen",
    )
    shop.collect_garbage()
    shop.go(refused="Delete")
    assert (shop.says("PoliciesReady"), shop.says("RoutesReady")) == (
        "WriteRefused",
        "BackendNotOpen",
    )
    assert {each["metadata"]["generation"] for each in shop.objects("NetworkPolicy")} == {1}
    shop.go()
    assert (shop.names(), shop.says("PoliciesReady")) == ([], None)


def paused(*allow, name="web"):
    marks = {"metadata": {"annotations": {"meshhooks.dev/paused": "true"}}}
    return edit(package(*allow, name=name), marks)


def test_a_selector_that_goes_keeps_a_rule_for_a_neighbour_that_stops_before_it_has_it():
    moving = ingress(remoteNamespace="till", port=1)
    shop = Shop(package(moving), package(name="zoo"))
    shop.go(package(), package(moving, name="zoo"), refused="zoo")
    shop.go(paused(moving, name="zoo"))
    assert shop.opens(BUYER, WEB, 1)
    shop.go(package(name="zoo"))
    assert shop.names() == ["deny-web-default", "deny-zoo-default"]


ANYONE = {"remoteNamespace": "*", "port": 1}


@pytest.mark.parametrize(
    ("also", "newcomer", "gets_in"),
    [
        ([], ingress(remoteNamespace="till", port=2), False),
        ([ingress(remoteNamespace="bank", port=2)], ingress(remoteNamespace="till", port=2), False),
        ([], ingress(remoteNamespace="till", remoteSelector={"app": "buyer"}, port=2), True),
        ([], ingress(remoteNamespace="till", ports=[1, 2]), True),
        ([ingress(**ANYONE)], ingress(remoteNamespace="till", port=2), True),
        ([ingress(selector={}, **ANYONE)], ingress(remoteNamespace="till", port=2), True),
        ([ingress("db", **ANYONE)], ingress(remoteNamespace="till", port=2), False),
        ([egress(**ANYONE)], ingress(remoteNamespace="till", port=2), False),
        (
            [ingress(remoteNamespace="till", remoteSelector={"app": "other"}, port=3)],
            ingress(remoteNamespace="till", port=2),
            True,
        ),
    ],
)
def test_a_caller_enters_the_tunnel_only_if_no_stored_rule_lends_it_a_port(also, newcomer, gets_in):
    shop = Shop(package(*also, BY_LABELS))
    shop.go(paused(*also, BY_LABELS), package(newcomer, name="zoo"))
    assert ("'till'" in str(shop.named("allow-zoo-web-pods")["spec"])) == gets_in


def test_a_rule_by_labels_leaves_out_no_caller_to_whom_a_paused_neighbour_gives_its_port():
    shop = Shop(package(ingress(remoteNamespace="till", port=1)))
    assert (
        "CallersNotToldApart"
        not in shop.go(
            paused(ingress(remoteNamespace="till", port=1)), package(BY_LABELS, name="zoo")
        ).reasons
    )


def test_no_caller_enters_the_tunnel_of_a_pod_that_the_mesh_does_not_yet_close():
    shop = Shop(package(), own={"policies": {"enabled": True, "authorizationPolicies": False}})
    shop.own = ON
    rules = ingress(remoteNamespace="till", port=1), egress(remoteNamespace="bank")
    shop.go(package(*rules), refused="AuthorizationPolicy")
    assert (shop.opens(GUEST, WEB, 2), shop.opens(WEB, BANKER, 1)) == (False, True)


def test_a_dropped_host_goes_while_a_new_one_waits_for_its_policy():
    shop = Shop(package(expose=[ENTRY]))
    run = shop.go(package({"prot": 1}, expose=[{**TO_DB, "host": "new"}]))
    assert "BackendNotOpen" in run.reasons
    assert shop.objects("VirtualService", "ServiceEntry") == []


def test_a_deny_that_waits_behind_a_refusal_is_named():
    shop = Shop(package())
    shop.delete(shop.named("deny-web-default"))
    asking = package(ingress(remoteNamespace="till"))
    assert "are open" in shop.go(asking, refused="allow-web").message("DenyWaiting")
    assert "DenyWaiting" not in shop.go().reasons
    assert (
        "DenyWaiting"
        not in shop.go(
            package(ingress("db", port=1, remoteCidr="10.0.0.0/8")), refused="db"
        ).reasons
    )
    assert not shop.opens(BANKER, DB, 1)


def test_a_rule_by_labels_is_not_narrowed_for_a_caller_who_is_asked_to_have_its_port():
    front = ingress(remoteNamespace="till", port=1) | {"selector": {"app": "web", "tier": "front"}}
    shop = Shop(package(BY_LABELS, front))
    for each in shop.objects("AuthorizationPolicy"):
        if each["metadata"]["name"].endswith("-pods"):
            shop.delete(each)
    shop.go(refused="front")
    assert shop.opens(BUYER, WEB, 1)


def test_the_backend_of_a_dropped_host_stays_open_until_its_route_is_gone():
    shop = Shop(package(expose=[ENTRY, {**TO_DB, "host": "db"}]))
    shop.go(package(expose=[ENTRY]), refused="VirtualService")
    assert shop.opens(GATEWAY, DB, 8080)
    shop.go()
    assert not shop.opens(GATEWAY, DB, 8080)


def test_the_first_policies_admit_the_backend_of_a_route_that_uds_core_wrote():
    asking = package(expose=[TO_DB])
    route = by_uds_core(virtual_service("shop", "old", "app.uds.dev"), asking)
    spec = {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": 8080}]}
    shop = Shop()
    shop.go(asking, route, manifest("v1", "Service", "shop", "web", spec=spec), refused="Virtual")
    assert [shop.opens(GATEWAY, WEB, port) for port in (8080, 1)] == [True, False]


@pytest.mark.parametrize("is_new", [False, True], ids=["a route is changed", "a route is added"])
def test_a_route_is_not_written_on_the_word_of_a_policy_that_has_changed_since(is_new):
    to_db = {**TO_DB, "host": "db"}
    shop = Shop(package(expose=[ENTRY, to_db]))
    before = shop.objects("VirtualService")
    shop.lag("NetworkPolicy")
    shop.apply(edit(shop.named("allow-web-db-pods"), {"spec": {"ingress": None}}))
    shop.apply(
        package(expose=[ENTRY, to_db, {**TO_DB, "host": "new"}] if is_new else [TO_DB, to_db])
    )
    shop.run(HOOK, {"packages": ON})
    assert shop.objects("VirtualService") == before


def test_the_first_route_of_a_new_package_costs_no_read_of_its_policies():
    shop = Shop()
    shop.apply(package(expose=[ENTRY]))
    shop.run(HOOK, {"packages": ON})
    [case] = shop.run(HOOK, {"packages": ON}).cases
    [step] = [e.step for e in case.results if e.step.writes[0].target.kind == "VirtualService"]
    assert step.preconditions == ()


def test_a_rule_with_no_port_opens_udp_too():
    shop = Shop(package(ingress(remoteNamespace="till"), ingress(remoteNamespace="bank", port=1)))
    assert [shop.opens(each, WEB, 1, "UDP") for each in (BUYER, BANKER)] == [True, False]


BY_HOST = {"direction": "Egress", "remoteHost": "a.example"}


@pytest.mark.parametrize(
    ("asking", "words"),
    [
        (
            package(
                expose=[
                    {
                        "host": "a",
                        "backends": [{"service": "a", "port": 1, "selector": {"a b": ""}}],
                    }
                ]
            ),
            "expose[0].backends[0].selector",
        ),
        (package(expose=[{**ENTRY, "allow": []}]), "did you mean spec.network.allow"),
        (edit(package(), {"spec": {"network": {"alow": []}}}), "did you mean spec.network.allow"),
        (package(egress(remoteGenerated="Anywhere", serviceAccount="a")), ""),
        (package(BY_HOST | {"serviceAccount": "a"}), ""),
        (package(BY_HOST | {"serviceAccount": "a"}, mode="sidecar"), ""),
        (package(BY_HOST, BY_HOST | {"remoteProtocol": "HTTP"}), ""),
        (package(BY_HOST, BY_HOST | {"remoteProtocol": "HTTP", "port": 443}), "second protocol"),
        (
            package(BY_HOST | {"ports": [80]}, BY_HOST | {"remoteProtocol": "HTTP"}),
            "second protocol",
        ),
    ],
)
def test_only_a_fault_keeps_a_package_from_its_policies(asking, words):
    shop = Shop(asking)
    assert bool(shop.names()) == (not words)
    assert words in shop.go().message("InvalidPolicies")


@pytest.mark.parametrize(
    ("entry", "own", "reason"),
    [
        (ENTRY, {}, "InPlace"),
        (ENTRY, {"reservedHosts": ["app.uds.dev"]}, "HostReserved"),
        ({"prot": 1}, {}, "InvalidPackage"),
    ],
)
def test_routes_ready_gives_the_error_that_keeps_a_route_away(entry, own, reason):
    assert Shop(package(expose=[entry]), own=ON | own).says("RoutesReady") == reason
