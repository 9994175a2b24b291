"""Egress by host name: what is refused, what is shared, and what the commands say."""

import json
from ipaddress import ip_address, ip_network

import pytest
import yaml

from meshhooks import InputError, testing
from meshhooks.packages import HOOK
from meshhooks.packages.egress import doctor
from tests.builders import NOW, entry, manifest
from tests.promises.exits import Entry, Exits, open_calls
from tests.promises.story import Fault
from tests.settings import section_of
from tests.unit import policies
from tests.unit.egress import MAPS, MODES, ON, PAY, WAYS, proxies, shared, tenant, to, workload
from tests.unit.harness import Run, edit
from tests.unit.packages import of_kind
from tests.unit.policies import changed, conditions, egress, package

each_mode = pytest.mark.parametrize("mode", MODES)
ISTIO = "networking.istio.io/v1"


def settle(objects, own=ON, **more):
    return policies.settle(objects, own | {"egress": own["egress"] | more} if more else own)


def served(objects):
    every = of_kind(shared(objects), "ServiceEntry")
    return sorted(each["metadata"]["annotations"]["meshhooks.dev/serves"] for each in every)


def said(objects, index=0):
    return conditions(of_kind(objects, "Package")[index:]).get("EgressReady", (None, None))[1]


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (to("192.0.2.7"), "an address"),
        (to("intranet"), "inside the cluster"),
        (to("db.farm.svc"), "inside the cluster"),
        (to("db.farm.svc.cluster.local"), "inside the cluster"),
        (to("gateway.out"), "inside the cluster"),
        (to("a.localhost"), "inside the cluster"),
        (to("a..example.net"), "no DNS name"),
        (to("a.b.c.d.example.net"), "under 5 dots"),
        (to(MAPS, port=15000), "the proxy's own"),
        (to("app.uds.dev"), "a Package exposes it"),
        (to("example.org"), "allowedHosts"),
    ],
)
def test_a_bad_entry_costs_only_itself(bad, words):
    neighbour = package(to(), namespace="farm", expose=[entry("app")])
    run = settle([package(bad, to()), neighbour, *proxies()], allowedHosts=["*.example.net"])
    assert words in run.message("RemoteHostRefused")
    assert served(run.objects) == [PAY]
    assert (said(run.objects), said(run.objects, 1)) == ("RemoteHostRefused", "InPlace")


@each_mode
def test_askers_share_one_service_entry_and_the_last_leaves_nothing(mode):
    rival = package(to(PAY.upper(), remoteProtocol="HTTP"), namespace="farm", mode=mode)
    run = settle([package(to(), mode=mode), rival])
    assert run.findings == []
    [one] = of_kind(run.objects, "ServiceEntry")
    assert [each["number"] for each in one["spec"]["ports"]] == [80, 443]
    assert shared(settle(shared(run.objects)).objects) == []
    off = settle(run.objects, policies.ON)
    assert (shared(off.objects), said(off.objects)) == ([], None)
    deleted = [each.deleted for each in off.runs if each.deleted]
    assert len(deleted) == 3
    assert {name.rpartition("-")[2] for name in deleted[-1]} <= set(WAYS)


def test_ztunnel_is_given_no_name_that_another_namespace_looks_up():
    run = settle([package(to()), package(to(), namespace="farm", mode="sidecar")])
    for each in of_kind(run.objects, "ServiceEntry"):
        labels = each["metadata"]["labels"]
        has_no_address = labels.get("networking.istio.io/enable-autoallocate-ip") == "false"
        assert has_no_address or each["spec"]["hosts"] == [f"{PAY}.shop.svc.cluster.local"]


def test_the_incumbent_keeps_a_ports_protocol_against_an_older_package():
    first = settle([package(namespace="aaa"), package(to())])
    run = settle(changed(first.objects, to(port=443, remoteProtocol="HTTP"), namespace="aaa"))
    assert "port 443 as TLS" in run.message("RemoteHostRefused")
    assert (said(run.objects), said(run.objects, 1)) == ("RemoteHostRefused", "InPlace")


def test_a_namespace_with_very_many_hosts_or_ports_gets_only_its_share():
    many = package(*(to(f"h{number}.example.net") for number in range(150)))
    ports = package(to(ports=list(range(1, 90))), namespace="farm")
    run = Run(HOOK, [many, ports], ON)
    assert "may have 100 pairs" in run.message("RemoteHostRefused")
    assert "too many ports" in run.message("RemoteHostRefused")
    assert sum(case.subject.kind == "ServiceEntry" for case in run.cases) == 101


@each_mode
@pytest.mark.parametrize("state", ["invalid", "paused"])
def test_a_frozen_package_keeps_its_hosts_and_gains_none(mode, state):
    story = Exits(mode)
    story.write("shop", (Entry(),))
    story.rest()
    story.write("shop", (Entry(MAPS),), state)
    story.write("farm", (Entry(),))
    story.rest()
    assert {call for call in story.open if call[0] == "shop"} == {("shop", "web", PAY, 443)}


@each_mode
def test_a_write_that_is_refused_for_one_asker_holds_up_no_other(mode):
    story = Exits(mode)
    story.refuse(Fault(kind="ServiceEntry", text="8443"))
    story.write("farm", (Entry(port=8443),))
    story.write("shop", (Entry(),))
    story.settle()
    assert (story.condition("shop"), story.condition("farm")) == ("InPlace", "EgressWriteRefused")


@each_mode
def test_a_leaver_loses_the_host_in_the_first_run_though_no_delete_passes(mode):
    story = Exits(mode)
    story.write("shop", (Entry(), Entry(MAPS)))
    story.rest()
    story.refuse(Fault("delete"))
    story.write("shop", (Entry(MAPS),))
    story.run()
    assert ("shop", "web", PAY, 443) not in story.open


@each_mode
def test_a_pod_that_goes_from_anywhere_to_a_host_never_loses_that(mode):
    story = Exits(mode)
    story.write("shop", (Entry(""),))
    story.rest()
    story.refuse(Fault("create", "AuthorizationPolicy", "pay"))
    story.write("shop", (Entry(),))
    story.settle()
    assert story.condition("shop") == "EgressWriteRefused"
    story.rest()
    assert {call for call in story.open if call[0] == "shop"} == {("shop", "web", PAY, 443)}


@each_mode
def test_a_namespace_that_gets_its_first_policies_never_loses_its_host(mode):
    def check(objects):
        assert ("shop", "web", PAY, 443) in open_calls(objects)

    run = policies.settle([package(to(), mode=mode), *proxies(), *tenant("shop", mode)], ON, check)
    assert open_calls(run.objects) == {("shop", "web", PAY, 443)}


def test_a_host_that_is_refused_does_not_keep_a_namespace_open():
    cluster = testing.Cluster([package(to())], now=NOW)
    cluster.refuses = lambda operation: "no" * Fault(kind="ServiceEntry").hits(operation)
    for _ in range(8):
        cluster.run(HOOK, {"packages": ON})
    assert "deny-web-default" in policies.policies_in(cluster.objects())


def test_an_edited_object_is_put_back_and_a_forged_mark_gives_nothing():
    run = settle([package(to())])
    [policy] = (each for each in shared(run.objects) if "rules" in each["spec"])
    others = [each for each in run.objects if each is not policy]
    notes = json.dumps({"grants": [["farm", "web", 443, "TLS", "", ""], None]})
    meta = {"namespace": "farm", "uid": "f", "annotations": {"meshhooks.dev/asked-by": notes}}
    invalid = package({"direction": "Up"}, namespace="farm")
    objects = [edit(policy, {"spec": {"rules": [{}]}}), edit(policy, {"metadata": meta}), invalid]
    after = settle([*others, *objects]).objects
    assert [each["spec"] for each in shared(after) if "rules" in each["spec"]] == [policy["spec"]]


def test_a_gateway_in_istios_root_namespace_is_no_stricter_policy():
    place = {"namespace": "istio-system", "name": "out"}
    admits = policies.ingress(remoteNamespace="farm")
    run = settle([package(to(), admits, mode="sidecar")], gateway=place)
    assert (run.findings, said(run.objects)) == ([], "InPlace")


def leads_to(run, address):
    [policy] = of_kind(shared(run.objects), "NetworkPolicy")
    peers = [peer for rule in policy["spec"]["egress"] for peer in rule["to"]]
    return any(
        ip_address(address) in ip_network(block["cidr"])
        and not any(ip_address(address) in ip_network(each) for each in block.get("except", ()))
        for block in (peer["ipBlock"] for peer in peers if "ipBlock" in peer)
    )


def test_the_proxy_may_call_only_public_addresses_that_are_not_the_clusters():
    status = {"addresses": [{"type": "ExternalIP", "address": "203.0.113.5"}]}
    node = manifest("v1", "Node", None, "a", spec={"podCIDRs": ["198.51.100.0/24"]}, status=status)
    inside = ["10.1.2.3", "169.254.169.254", "100.100.100.200", "203.0.113.5", "198.51.100.9"]
    run = settle([package(to()), node])
    assert leads_to(run, "203.0.113.6")
    assert not any(leads_to(run, each) for each in (*inside, "10.9.0.1", "2001:db8::1"))

    extra = ["10.0.0.0/8", "10.1.2.0/24", "169.254.0.0/16", "100.64.0.0/10"]
    run = settle([package(to()), node], extraCIDRs=extra, clusterCIDRs=["10.1.0.0/16"])
    assert leads_to(run, "10.9.0.1")
    assert not any(leads_to(run, each) for each in inside)


@pytest.mark.parametrize(
    ("own", "others", "words"),
    [
        ({"egress": WAYS}, [], "packages.policies switched on"),
        (ON | {"policies": {"enabled": True, "networkPolicies": False}}, [], "both layers"),
        (ON | {"egress": {"gateway": WAYS["gateway"]}}, [], "packages.egress.waypoint set"),
        (ON, [package(namespace="out")], "leave out out"),
    ],
)
def test_it_says_why_no_host_is_opened(own, others, words):
    run = settle([package(to()), *others], own)
    assert words in run.message("EgressUnavailable")
    assert (shared(run.objects), said(run.objects)) == ([], "EgressUnavailable")


def test_a_proxy_that_is_missing_is_named():
    home, _, service = proxies()
    run = settle([package(to()), home, service, policies.waypoint("out", "other")])
    assert "There is no Gateway out/waypoint" in run.message("EgressUnavailable")


@pytest.mark.parametrize(
    ("namespace", "audience", "reason"),
    [
        ("farm", "*", "RemoteHostContested"),
        ("farm", ".", "InPlace"),
        ("out", ".", "RemoteHostRefused"),
    ],
)
def test_a_hand_written_service_entry_counts_where_the_sidecars_see_it(namespace, audience, reason):
    spec = {"hosts": [PAY], "exportTo": [audience]}
    theirs = manifest(ISTIO, "ServiceEntry", namespace, "theirs", spec=spec)
    run = settle([package(to(), mode="sidecar"), theirs])
    assert said(run.objects) == reason
    assert theirs in run.objects


def test_it_warns_of_what_a_host_means_to_the_namespaces_other_pods():
    narrowed = to(MAPS, "db", serviceAccount="db")
    run = settle([package(to(), narrowed, egress("job", remoteCidr="203.0.113.0/24"))])
    assert sorted(run.reasons) == ["RemoteHostCaptured", "RemoteHostShared"]
    assert "allow[0] also opens" in run.message("RemoteHostShared")
    assert said(run.objects) == "InPlace"


@pytest.mark.parametrize("account", [{}, {"serviceAccount": "web"}])
def test_a_neighbour_with_free_egress_keeps_the_host(account):
    free = package(egress("db", remoteGenerated="Anywhere", serviceAccount="db"), name="db")
    run = settle([package(to(**account)), free, *proxies(), *tenant("shop", "ambient")])
    assert {("shop", app, PAY, 443) for app in ("web", "db")} <= open_calls(run.objects)
    assert run.reasons == ["RemoteHostCaptured"]


@pytest.mark.parametrize("way", [{"namespace": "out"}, {"port": 443}])
def test_a_way_out_needs_its_namespace_and_name(way):
    with pytest.raises(InputError, match="name"):
        testing.plan(HOOK, [], now=NOW, settings={"packages": {"egress": {"gateway": way}}})


class Seen:
    def __init__(self, objects, own=ON):
        self.settings, self._objects = section_of({"packages": own}, "packages"), objects

    def get(self, ref):
        same = (each for each in self._objects if each["kind"] == ref.kind)
        return next((each for each in same if each["metadata"]["name"] == ref.name), None)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"selector": {"app": "other"}}, "`podLabels`"),
        ({"ports": [{"port": 80}]}, "`port`"),
        ({"ports": [{"port": 443, "targetPort": 8443}]}, "`targetPort`"),
    ],
)
def test_doctor_checks_both_proxies(spec, words):
    assert [level for level, _ in doctor.checks(Seen(proxies()))] == ["ok", "ok"]
    assert {level for level, _ in doctor.checks(Seen([]))} == {"problem"}
    assert {level for level, _ in doctor.checks(Seen(proxies(), {"egress": WAYS}))} == {"problem"}
    odd = [policies.waypoint("out", "waypoint", shared=True), edit(proxies()[2], {"spec": spec})]
    (_, of_waypoint), (_, of_gateway) = doctor.checks(Seen(odd))
    assert "allowedRoutes" in of_waypoint
    assert words in of_gateway


@each_mode
def test_the_commands_know_a_remote_host(meshhooks, tmp_path, mode):
    objects = [package(to(serviceAccount="web"), mode=mode), *proxies(), *tenant("shop", mode)]
    few_dots = {"options": [{"name": "ndots", "value": "1"}]}
    hasty = workload("shop", "web", dnsConfig=few_dots)
    objects.append(edit(hasty, {"metadata": {"name": "hasty"}}))
    (file := tmp_path / "all.yaml").write_text(yaml.safe_dump_all(objects))
    (config := tmp_path / "settings.json").write_text(json.dumps({"packages": ON}))
    via = "out/waypoint" if mode == "ambient" else "out/gateway"

    def ask(*arguments):
        return meshhooks(*arguments, file, "--config", config)

    status, output, _ = ask("reach", "shop/web", f"{PAY}:443")
    assert (status, f"at {via}" in output) == (0, True)
    for caller, callee in (("db", f"{PAY}:443"), ("web", f"{PAY}:80"), ("web", "203.0.113.9:443")):
        assert f"{callee}: blocked" in ask("reach", f"shop/{caller}", callee)[1]
    assert ask("reach", "shop/hasty", f"{PAY}:443")[0] == (mode == "ambient")
    assert "inside the cluster" in ask("reach", "shop/web", "gateway.out:443")[2]
    assert f"Deployment shop/web, via {via}: allowed" in ask("explain", f"https://{PAY}/a")[1]
    graph = ask("graph")[1]
    assert f"TCP 443, via {via}" in graph
    assert "invalid" not in graph
    plan = ask("plan")[1]
    assert f"may reach {PAY}, as the account web, on TLS 443" in " ".join(plan.split())
    assert "Hosts gained" not in plan
