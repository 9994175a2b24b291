"""The connections that a Package gets: those that it asks for, and no others."""

import json

import pytest
import yaml

from meshhooks.cli import rights
from meshhooks.packages import HOOK
from meshhooks.protocol.bindings import config
from meshhooks.traffic.reach import PROBES
from tests.builders import manifest
from tests.unit.connections import End, gets_through
from tests.unit.harness import Run, edit
from tests.unit.policies import (
    DB,
    DNS,
    EXPOSED,
    GATEWAY,
    INTERNET,
    ON,
    PROMETHEUS,
    STRANGER,
    WEB,
    changed,
    conditions,
    egress,
    ingress,
    package,
    policies_in,
    settle,
)
from tests.unit.world import namespace

ISTIOD = End("istio-system", "istiod")
BUYER = End("till", "buyer", "ambient", "clerk")
METADATA, GKE_METADATA = End(ip="169.254.169.254"), End(ip="169.254.169.252")


def service(selector=None, target=8080, name=""):
    ports = [{"name": name, "port": 80, "targetPort": target}]
    return manifest("v1", "Service", "shop", "web", spec={"selector": selector, "ports": ports})


def node(name, *addresses):
    listed = [{"type": "InternalIP", "address": each} for each in addresses]
    listed.append({"type": "ExternalIP", "address": INTERNET.ip})
    return manifest("v1", "Node", None, name, status={"addresses": listed})


def api_server(*addresses, name="kubernetes"):
    endpoints = [{"addresses": [each]} for each in addresses]
    return manifest("discovery.k8s.io/v1", "EndpointSlice", "default", name, endpoints=endpoints)


API_SERVICE = manifest("v1", "Service", "default", "kubernetes", spec={"clusterIP": "10.96.0.1"})
CLUSTER = [node("a", "192.0.2.21", "2001:db8::21"), api_server("192.0.2.10"), API_SERVICE]


@pytest.mark.parametrize(
    ("rules", "allowed", "denied"),
    [
        pytest.param(
            [],
            [(WEB, DNS, 53, "UDP"), (WEB, DNS, 53), *((End(ip=ip), WEB, 80) for ip in PROBES)],
            [(WEB, DNS, 9153), (WEB, DB, 80), (WEB, INTERNET, 53, "UDP"), (WEB, ISTIOD, 15012)],
            id="nothing asked",
        ),
        pytest.param(
            [ingress(remoteNamespace="till", remoteSelector={"app": "buyer"}, ports=[1], port=2)],
            [(BUYER, WEB, 1), (BUYER, WEB, 2)],
            [
                (BUYER, WEB, 3),
                (BUYER, DB, 1),
                (BUYER, WEB, 1, "UDP"),
                (BUYER._replace(app="cleaner"), WEB, 1),
                (BUYER._replace(namespace="other"), WEB, 1),
            ],
            id="namespace and labels",
        ),
        pytest.param(
            [ingress(remoteNamespace="till", remoteServiceAccount="clerk")],
            [(BUYER, WEB, 1)],
            [(BUYER._replace(account="default"), WEB, 1), (BUYER._replace(mesh=""), WEB, 1)],
            id="account",
        ),
        *(
            pytest.param(
                [ingress(remoteNamespace=any_name, remoteServiceAccount="clerk")],
                [(BUYER, WEB, 1)],
                [(STRANGER, WEB, 1), (INTERNET, WEB, 1)],
                id=f"account in the namespace {any_name!r}",
            )
            for any_name in ("*", "")
        ),
        pytest.param(
            [
                ingress(remoteSelector={"app": "db"}, port=9000),
                ingress(remoteNamespace="other", port=1),
                egress("db", remoteGenerated="IntraNamespace"),
            ],
            [(DB, WEB, 9000), (STRANGER, WEB, 1)],
            [(STRANGER, WEB, 9000), (DB, WEB, 1), (DB, STRANGER, 1)],
            id="the tunnel lends no caller another's port",
        ),
        pytest.param(
            [
                egress(remoteGenerated="Anywhere", port=80),
                egress("db", remoteGenerated="CloudMetadata"),
            ],
            [
                (WEB, INTERNET, 80),
                (WEB, End(ip="2001:db8::1"), 80),
                (WEB, STRANGER, 80),
                (DB, METADATA, 80),
                (DB, GKE_METADATA, 988),
            ],
            [
                (WEB, INTERNET, 25),
                (WEB, METADATA, 80),
                (WEB, GKE_METADATA, 80),
                (WEB, End(ip="fd00:ec2::254"), 80),
                (DB, INTERNET, 80),
            ],
            id="anywhere and metadata",
        ),
        pytest.param(
            [egress(remoteCidr="203.0.113.77/24", remoteProtocol="UDP")],
            [(WEB, INTERNET, 123, "UDP")],
            [(WEB, INTERNET, 123), (WEB, End(ip="203.0.114.1"), 123, "UDP")],
            id="a protocol with no port",
        ),
        pytest.param(
            [
                egress(remoteGenerated="KubeAPI"),
                ingress("db", remoteGenerated="KubeNodes", port=9100),
            ],
            [
                (WEB, End(ip="192.0.2.10"), 6443),
                (WEB, End(ip="10.96.0.1"), 443),
                (End(ip="2001:db8::21"), DB, 9100),
            ],
            [
                (WEB, End(ip="192.0.2.11"), 6443),
                (End(ip="2001:db8::22"), DB, 9100),
                (INTERNET, DB, 9100),
            ],
            id="the API server and the nodes",
        ),
        pytest.param(
            [
                egress(
                    podLabels={"app": "db"},
                    remoteNamespace="till",
                    remotePodLabels={"app": "buyer"},
                )
            ],
            [(DB, BUYER, 1)],
            [(WEB, BUYER, 1), (DB, BUYER._replace(app="cleaner"), 1)],
            id="the older names",
        ),
        pytest.param(
            [egress(remoteHost="pay.example.net")], [], [(WEB, INTERNET, 443)], id="a host"
        ),
    ],
)
def test_a_rule_opens_what_it_says_and_no_more(rules, allowed, denied):
    objects = settle([package(*rules), *CLUSTER]).objects
    assert [flow for flow in allowed if not gets_through(objects, *flow)] == []
    assert [flow for flow in denied if gets_through(objects, *flow)] == []


@pytest.mark.parametrize(
    ("entry", "backend"),
    [
        ({**EXPOSED, "selector": {"app": "web"}}, []),
        ({**EXPOSED, "podLabels": {"app": "web"}}, []),
        ({"host": "app", "service": "web", "port": 80}, [service({"app": "web"})]),
        ({**EXPOSED, "selector": {}}, [service({"app": "web"}, "http")]),
    ],
)
def test_the_gateway_reaches_the_exposed_pods_and_port_alone(entry, backend):
    objects = settle([package(expose=[entry]), *backend]).objects
    assert gets_through(objects, GATEWAY, WEB, 8080)
    assert not gets_through(objects, GATEWAY, WEB, 80)
    assert not gets_through(objects, GATEWAY, DB, 8080)
    assert not gets_through(objects, GATEWAY._replace(account="default"), WEB, 8080)


@pytest.mark.parametrize("backend", [[], [service()], [API_SERVICE]])
def test_an_entry_with_no_selector_is_never_widened(backend):
    objects = settle([package(expose=[EXPOSED]), *backend]).objects
    assert not gets_through(objects, GATEWAY, WEB, 8080)
    assert conditions(objects)["PoliciesReady"] == ("False", "BackendNotSelected")


NAMED = [
    package(expose=[{"host": "app", "service": "web", "port": 80}]),
    service({"app": "web"}, "main", "http"),
]


def endpoints(number, name="web-1", port="http", of="web", pods=1):
    return manifest(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "shop",
        name,
        labels={"kubernetes.io/service-name": of},
        ports=[{"name": port, "port": number}] if number else None,
        endpoints=[{"addresses": [f"10.0.0.{n}"]} for n in range(pods)],
    )


def open_to_the_gateway(objects):
    return [port for port in (80, 1, 2, 3) if gets_through(objects, GATEWAY, WEB, port)]


def test_a_named_target_port_is_read_from_the_services_own_slices():
    others = endpoints(3, "a", port="main"), endpoints(3, "b", of="db")
    objects = settle([*NAMED, endpoints(1), endpoints(2, "web-2"), *others]).objects
    assert open_to_the_gateway(objects) == [1, 2]
    assert conditions(objects)["PoliciesReady"] == ("True", "InPlace")


def test_a_named_target_port_is_never_assumed_and_stays_open_while_no_pod_runs():
    unknown = settle(NAMED)
    assert open_to_the_gateway(unknown.objects) == []
    assert "named main" in unknown.message("TargetPortUnknown")
    assert unknown.objects[0]["status"]["endpoints"] == ["app.uds.dev"]
    known = settle([*unknown.objects, endpoints(1)]).objects
    idle = settle([*known, endpoints(None)]).objects
    assert open_to_the_gateway(known) == open_to_the_gateway(idle) == [1]
    assert conditions(idle)["PoliciesReady"] == ("False", "TargetPortUnknown")


def test_no_pod_wakes_the_hook():
    watches = config("expose_packages", HOOK.bindings(HOOK.settings({"packages": ON})), "* * * * *")
    of_pods = [
        each
        for each in watches["kubernetes"]
        if each["kind"] in ("Pod", "EndpointSlice") and "namespace" not in each
    ]
    assert [each["executeHookOnEvent"] for each in of_pods] == [[]] * 4
    assert Run(HOOK, [endpoints(1)], ON).results == Run(HOOK, [endpoints(1, pods=2)], ON).results


@pytest.mark.parametrize(
    ("entry", "spec"),
    [
        ({"host": "old", "advancedHTTP": {"redirect": {"uri": "/"}}}, {}),
        ({"host": "no", "advancedHTTP": {"directResponse": {"status": 403}}}, {}),
        ({"protocol": "UDP", "service": "web", "port": 53, "selector": {"app": "web"}}, {}),
        ({**EXPOSED, "selector": {"app": "web"}}, {"sso": [{"enableAuthserviceSelector": {}}]}),
    ],
)
def test_an_entry_that_leads_no_request_to_a_pod_gets_no_policy(entry, spec):
    bare = policies_in(settle([package()]).objects)
    assert policies_in(settle([package(expose=[entry], **spec)]).objects) == bare


def test_what_is_not_handled_is_said_to_be_blocked_with_what_to_write():
    udp = {"protocol": "UDP", "service": "web", "port": 53}
    sso = [{"enableAuthserviceSelector": {}}]
    run = settle([package(egress(remoteHost="pay.example.net"), expose=[udp], sso=sso)])
    message = run.message("NotHandled")
    assert "network.allow[0] (remoteHost)" in message
    assert message.count("blocked") == 3
    assert "remoteCidr" in message


@pytest.mark.parametrize(
    ("mode", "labels", "sidecar_rules", "ambient_rules", "advice"),
    [
        ("sidecar", {"istio.io/rev": "stable"}, True, False, ""),
        (
            None,
            {"istio.io/dataplane-mode": "ambient", "istio-injection": "disabled"},
            False,
            True,
            "",
        ),
        (None, {"istio-injection": "enabled"}, True, True, "istio.io/dataplane-mode=ambient"),
        ("sidecar", {"istio.io/dataplane-mode": "ambient"}, True, True, "istio-injection=enabled"),
        ("sidecar", {}, True, False, "istio-injection=enabled"),
    ],
)
def test_the_mode_chooses_the_rules_and_the_labels_add_theirs(
    mode, labels, sidecar_rules, ambient_rules, advice
):
    run = settle([package(mode=mode), namespace("shop", labels)])
    assert gets_through(run.objects, WEB, ISTIOD, 15012) == sidecar_rules
    assert gets_through(run.objects, PROMETHEUS, WEB, 15020) == sidecar_rules
    assert gets_through(run.objects, End(ip=PROBES[0]), WEB, 80) == ambient_rules
    assert bool(run.message("MeshModeDiffers")) == bool(advice)
    assert advice in run.message("MeshModeDiffers")
    assert run.objects[1] == namespace("shop", labels)


@pytest.mark.parametrize("remote", ["KubeAPI", "KubeNodes"])
@pytest.mark.parametrize(
    "cluster", [[], [node("a"), api_server(), api_server("192.0.2.9", name="forged"), API_SERVICE]]
)
def test_an_unknown_address_opens_nothing(remote, cluster):
    objects = settle([package(egress(remoteGenerated=remote)), *cluster]).objects
    assert policies_in(objects) == policies_in(settle([package()]).objects)
    assert conditions(objects)["PoliciesReady"] == ("False", "AddressUnknown")
    assert {"KubeAPI": "kubeApiCIDRs", "KubeNodes": "nodeCIDRs"}[remote] in str(
        objects[0]["status"]
    )


def test_addresses_are_followed_and_are_kept_while_they_cannot_be_seen():
    new = End(ip="192.0.2.22")
    before = settle([package(egress(remoteGenerated="KubeNodes")), *CLUSTER]).objects
    after = settle([*before, node("b", new.ip)]).objects
    assert (gets_through(before, WEB, new, 1), gets_through(after, WEB, new, 1)) == (False, True)
    blind = settle([item for item in after if item["kind"] != "Node"]).objects
    assert gets_through(blind, WEB, new, 1)


def test_a_nodes_heartbeat_changes_no_snapshot():
    beat = edit(CLUSTER[0], {"status": {"conditions": [{"lastHeartbeatTime": "now"}]}})
    assert Run(HOOK, [beat], ON).results == Run(HOOK, CLUSTER[:1], ON).results


def test_every_fixed_name_is_a_setting():
    policies = {
        "enabled": True,
        "trustDomain": "example.org",
        "nodeCIDRs": ["10.40.0.0/16"],
        "kubeApiCIDRs": ["198.51.100.0/28"],
        "dns": {
            "namespace": "dns",
            "podLabels": {"app": "dns"},
            "ports": [5353],
            "cidrs": ["169.254.20.10"],
        },
        "istiod": {"namespace": "mesh", "podLabels": {"app": "pilot"}, "port": 15010},
        "prometheus": {"namespace": "watch", "podLabels": {"app": "scraper"}, "serviceAccount": ""},
    }
    gateways = {
        "tenant": {"namespace": "edge", "podLabels": {"app": "edge"}, "serviceAccount": "door"}
    }
    rules = egress(remoteGenerated="KubeNodes"), egress(remoteGenerated="KubeAPI")
    wanted = package(*rules, mode="sidecar", expose=[{**EXPOSED, "selector": {"app": "web"}}])
    objects = settle([wanted, *CLUSTER], {"policies": policies, "gateways": gateways}).objects

    assert gets_through(objects, WEB, End("dns", "dns"), 5353, "UDP")
    assert gets_through(objects, WEB, End(ip="169.254.20.10"), 5353, "UDP")
    assert not gets_through(objects, WEB, DNS, 53, "UDP")
    assert gets_through(objects, WEB, End("mesh", "pilot"), 15010)
    assert gets_through(objects, End("watch", "scraper"), WEB, 15020)
    assert gets_through(objects, WEB, End(ip="10.40.1.1"), 1)
    assert gets_through(objects, WEB, End(ip="198.51.100.5"), 1)
    assert not gets_through(objects, WEB, End(ip="192.0.2.21"), 1)
    assert "example.org/ns/edge/sa/door" in str(objects)
    assert "'app': 'edge'" in str(objects)


@pytest.mark.parametrize(
    ("layer", "kind"),
    [("networkPolicies", "NetworkPolicy"), ("authorizationPolicies", "AuthorizationPolicy")],
)
def test_a_layer_can_be_switched_off_with_a_warning(layer, kind):
    before = settle([package(ingress(remoteNamespace="till", port=1))]).objects
    run = settle(before, {"policies": {"enabled": True, layer: False}})
    assert {item["kind"] for item in before} - {item["kind"] for item in run.objects} == {kind}
    assert f"packages.policies.{layer} is off, so" in run.message("PolicyLayerOff")


def test_equal_rules_merge_and_selectors_that_would_share_a_name_both_hold():
    hive = ingress("hive.a", remoteNamespace="till")
    objects = settle([package(hive, hive, ingress("hive-a", remoteNamespace="other"))]).objects
    assert gets_through(objects, BUYER, WEB._replace(app="hive.a"), 1)
    assert gets_through(objects, STRANGER, WEB._replace(app="hive-a"), 1)
    assert not gets_through(objects, BUYER, WEB._replace(app="hive-a"), 1)
    assert [len(item["spec"]["rules"]) for item in objects if "rules" in item["spec"]] == [1, 1]


def test_a_rules_labels_follow_it_on_the_network_policy_of_its_selector():
    def labelled(objects):
        return {
            (item["metadata"]["name"], key, value)
            for item in objects
            for key, value in item["metadata"].get("labels", {}).items()
            if "/" not in key
        }

    objects = settle(
        [package(egress(remoteNamespace="a", labels={"team": "x", "old": "y"}))]
    ).objects
    assert labelled(objects) == {
        ("allow-web-web-pods", "team", "x"),
        ("allow-web-web-pods", "old", "y"),
    }
    rules = ingress(remoteNamespace="a", labels={"team": "z"}), egress(remoteNamespace="a")
    objects = settle(changed(objects, *rules)).objects
    assert labelled(objects) == {("allow-web-web-pods", "team", "z")}
    assert labelled(settle(changed(objects, egress(remoteNamespace="a"))).objects) == set()


def test_a_package_whose_policies_would_be_too_large_is_refused():
    wide = [
        ingress(selector={}, remoteNamespace=f"n{n}", ports=list(range(1, 200))) for n in range(10)
    ]
    narrow = [ingress(f"app{n}", remoteNamespace="a") for n in range(19)]
    assert "InvalidPolicies" not in Run(HOOK, [package(*wide, *narrow[1:])], ON).reasons
    assert "over 40,000 ports" in Run(HOOK, [package(*wide, *narrow)], ON).message(
        "InvalidPolicies"
    )


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (ingress(port=80), "needs remoteNamespace"),
        (egress(remoteCidr=""), "needs remoteNamespace"),
        (egress(remoteGenerated="Anywhere", remoteNamespace=""), "make it two rules"),
        (egress(remoteCidr="10.0.0.0/8", remoteHost="a.example"), "make it two rules"),
        (egress(remoteNamespace="a", remoteProtocol="TLS"), "TCP or UDP without"),
        (egress(remoteHost="a.example", remoteProtocol="TCP"), "TLS or HTTP with"),
        (egress(remoteGenerated="KubeAPI", remoteProtocol="UDP"), "cannot be UDP"),
        (ingress(remoteHost="a.example"), "only for Egress"),
        (egress(remoteHost="*.example"), "no *"),
        (egress(remoteNamespace="a", serviceAccount="a"), "only for Egress to a remoteHost"),
        (ingress(remoteNamespace="a", remoteServiceAccount="a", remoteProtocol="UDP"), "on UDP"),
        (ingress(remoteCidr="10.0.0.0/8", remoteServiceAccount="a"), "in place of addresses"),
        (egress(remoteCidr="10.0.0.0/33"), "must be a range"),
        (egress(remoteCidr="10.0.0.1"), "must be a range"),
        (egress("a b", remoteNamespace="a"), "a label's value"),
        (egress(None, remoteNamespace="a"), "not null"),
        (egress(remoteNamespace="a", port=None), "not null"),
        (egress(remoteNamespace="a", port=80.5), "whole number"),
        (egress(remoteNamespace="a", prot=80), "did you mean `port`"),
        (egress(remoteNamespace="a", labels={"uds/generated": "KubeAPI"}), "is reserved"),
        ("Egress", "must be a mapping"),
    ],
)
def test_a_rule_that_is_unclear_is_refused(rule, message):
    run = settle([package(rule)])
    assert message in run.message("InvalidPolicies")
    assert policies_in(run.objects) == []


@pytest.mark.parametrize(
    "spec", [{"network": {"alow": [{}]}}, {"allow": [{}]}, {"network": {"servicemesh": {"a": 1}}}]
)
def test_a_section_that_is_astray_does_not_leave_the_deny_alone(spec):
    run = settle([edit(package(), {"spec": spec})])
    assert "did you mean spec.network." in run.message("InvalidPolicies")
    assert policies_in(run.objects) == []


def test_an_account_on_egress_is_said_to_have_no_effect():
    run = settle([package(egress(remoteNamespace="a", remoteServiceAccount="b"))])
    assert "remoteServiceAccount has no effect" in run.message("AccountIgnored")


def test_istios_root_namespace_gets_routes_and_no_policy():
    objects = settle([package(namespace="istio-system", expose=[EXPOSED])]).objects
    assert [item["kind"] for item in objects] == ["Package", "VirtualService", "ServiceEntry"]
    assert conditions(objects)["PoliciesReady"] == ("False", "RootNamespace")


def test_plan_and_explain_warn_of_a_call_that_is_not_admitted(meshhooks, tmp_path):
    caller = package(
        egress(remoteNamespace="till", ports=[1, 2]),
        expose=[{**EXPOSED, "selector": {"app": "web"}}],
    )
    callee = package(ingress("api", remoteNamespace="shop", port=1), namespace="till", name="api")
    (tmp_path / "in.json").write_text(json.dumps([caller, callee]))
    (tmp_path / "settings.json").write_text(json.dumps({"packages": ON}))
    options = tmp_path / "in.json", "--config", tmp_path / "settings.json"

    for command in (("plan", "-v"), ("explain", "package/web")):
        lines = [" ".join(line.split()) for line in meshhooks(*command, *options)[1].splitlines()]
        assert any("the namespace till on port 2, but no Package" in line for line in lines)

    rendered = list(yaml.safe_load_all(meshhooks("render", *options)[1]))
    assert policies_in(rendered) == policies_in(settle([caller, callee]).objects)


def test_a_previews_warning_stays_out_of_the_status():
    pair = [package(egress(remoteNamespace="till")), package(namespace="till")]
    run = settle(pair)
    assert "CallNotAdmitted" in run.reasons
    assert "no Package there" not in str(run.objects[0]["status"])


def test_rights_follow_the_switches():
    def resources(**own):
        return {right.resource for right in rights.needed(HOOK, {"packages": no_login | own})}

    no_login = {"exposeWithoutAuthservice": True}
    configured = {"enabled": True, "nodeCIDRs": ["10.0.0.0/8"], "authorizationPolicies": False}
    assert resources(**ON) - resources() == {
        *("networkpolicies", "authorizationpolicies", "namespaces", "nodes", "endpointslices"),
        *("pods", "gatewayclasses"),
    }
    assert resources(**ON) - resources(policies=configured) == {"nodes", "authorizationpolicies"}
    assert resources(monitors={"enabled": True}) - resources() == {"servicemonitors", "podmonitors"}


def test_render_prints_no_set_of_policies_that_lacks_its_deny(meshhooks, tmp_path):
    nested = [{f"k{n}": "v" for n in range(depth)} for depth in range(1, 22)]
    web = package(*(ingress(selector=each, remoteNamespace="till") for each in nested))
    (tmp_path / "in.json").write_text(json.dumps(web))
    (tmp_path / "on.json").write_text(json.dumps({"packages": ON}))
    status, out, error = meshhooks("render", tmp_path / "in.json", "--config", tmp_path / "on.json")
    assert (status, out) == (2, "")
    assert "nest fewer selectors" in error
