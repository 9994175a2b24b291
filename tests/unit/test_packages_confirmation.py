"""A large change of the settings waits for one line that confirms it."""

import json
import re

import pytest
import yaml

from meshhooks import testing
from meshhooks.packages import HOOK
from meshhooks.sdk.settings import merged
from tests.builders import NOW, entry
from tests.unit.connections import End, gets_through
from tests.unit.packages import served
from tests.unit.policies import GATEWAY, ingress, package

TEAMS = [f"team-{number}" for number in range(5)]
GOOD = {"domain": "example.com", "policies": {"enabled": True}}
EDGE = {"namespace": "edge", "name": "public", "listener": "https"}


def tenant(**fields):
    return {"gateways": {"tenant": fields}}


OWN_GATEWAY = GOOD | tenant(namespace="ingress", name="public", podLabels={"a": "b"})
KUBERNETES = GOOD | tenant(api="gateway-api", kubernetesGateway=EDGE)
CHANGES = {
    "the domain": (GOOD, {"domain": "exmaple.com"}),
    "a gateway's namespace": (GOOD, tenant(namespace="istio-tennant-gateway")),
    "its name": (GOOD, tenant(name="tennant")),
    "its Service": (GOOD, tenant(service="tennant")),
    "passthrough": (GOOD, tenant(passthrough=True)),
    "the cluster's domain": (GOOD, {"clusterDomain": "cluster.lcoal"}),
    "reservedHosts": (GOOD, {"reservedHosts": ["*.example.com"]}),
    "many reserved hosts": (GOOD, {"reservedHosts": [f"{each}.example.com" for each in TEAMS]}),
    "include": (GOOD, {"policies": {"namespaces": {"include": ["taem-0"]}}}),
    "a layer": (GOOD, {"policies": {"networkPolicies": False}}),
    "policies": (GOOD, {"policies": {"enabled": False}}),
    "a lost file": (OWN_GATEWAY, None),
    "Gateway API: the domain": (KUBERNETES, {"domain": "exmaple.com"}),
    "Gateway API: the namespace": (KUBERNETES, tenant(kubernetesGateway={"namespace": "egde"})),
    "Gateway API: the listener": (KUBERNETES, tenant(kubernetesGateway={"listener": "htps"})),
    "Gateway API: a lost gateway": (
        KUBERNETES,
        tenant(api="istio", kubernetesGateway={"name": "a"}),
    ),
    "Gateway API: a lost file": (KUBERNETES, None),
}


def asking(team, *allow, name="web", **fields):
    host = team if name == "web" else name
    return package(*allow, namespace=team, name=name, expose=[entry(host, **fields)])


class Platform(testing.Cluster):
    def __init__(self, own=GOOD, packages=None):
        super().__init__(packages or map(asking, TEAMS), now=NOW)
        self.go(own)

    def go(self, own):
        self.restart()
        return self.settle(HOOK, {"packages": own})[-1]

    def children(self):
        return [each for each in self.objects() if each["kind"] != "Package"]

    def closed(self):
        names = (each["metadata"] for each in self.objects("NetworkPolicy"))
        return sorted(each["namespace"] for each in names if each["name"] == "deny-web-default")


def line_in(text):
    return yaml.safe_load(re.search(r"confirm: [-\w]+", text)[0])


@pytest.mark.parametrize(("before", "change"), CHANGES.values(), ids=CHANGES)
def test_it_waits_and_then_goes_through_as_on_a_fresh_install(before, change):
    platform, after = Platform(before), merged(before, change) if change else {}
    children = platform.children()
    run = platform.go(after)
    assert platform.children() == children
    assert run.gauge("packages", phase="Failed", reason="ChangeNotConfirmed") == len(TEAMS)

    run = platform.go(after | line_in(run.message("ChangeNotConfirmed")))
    assert "ChangeNotConfirmed" not in run.reasons
    specs = [
        sorted(json.dumps(child["spec"], sort_keys=True) for child in each.children())
        for each in (platform, Platform(after))
    ]
    assert specs[0] == specs[1]


def test_a_typo_that_is_mended_leaves_no_trace():
    platform = Platform()
    children = platform.children()
    platform.go(GOOD | {"domain": "exmaple.com"})
    assert platform.go(GOOD).gauge("packages", phase="Ready") == len(TEAMS)
    assert platform.children() == children


def test_the_line_confirms_no_other_change():
    platform, moved = Platform(), GOOD | tenant(name="next")
    moved |= line_in(platform.go(moved).message("ChangeNotConfirmed"))
    platform.go(moved)
    for _, change in list(CHANGES.values())[:11]:
        assert "ChangeNotConfirmed" in platform.go(merged(moved, change)).reasons, change


@pytest.mark.parametrize(
    "name", ["the domain", "a gateway's namespace", "reservedHosts", "include"]
)
def test_what_teams_ask_for_goes_on(name):
    platform, after = Platform(), merged(*CHANGES[name])
    platform.go(after)
    platform.apply(asking("team-0", ingress(remoteNamespace="till"), port=81))
    platform.apply(package(namespace="team-1"))
    platform.go(after)
    [route, *_] = routes = platform.objects("VirtualService")
    assert route["spec"]["hosts"] == ["team-0.example.com"]
    assert route["spec"]["http"][0]["route"][0]["destination"]["port"] == {"number": 81}
    web = End("team-0", "web", "ambient")
    assert gets_through(platform.objects(), GATEWAY, web, 81)
    assert gets_through(platform.objects(), End("till", "buyer", "ambient"), web, 1)
    assert len(routes) == len(TEAMS) - 1


@pytest.mark.parametrize("waiting", [{}, *(CHANGES[each][1] for each in ("the domain", "include"))])
def test_an_emergency_step_acts_at_once_even_while_a_change_waits(waiting):
    platform = Platform(packages=map(asking, [*TEAMS, "team-5", "team-6"]))
    step = {"reservedHosts": ["team-0.example.com"]}
    step["policies"] = {"namespaces": {"exclude": ["team-1"]}}
    platform.go(merged(merged(GOOD, waiting), step))
    left = [each for each in served(platform.objects()) if each.endswith(".example.com")]
    assert "team-0:team-0.example.com" not in left
    assert len(left) == len(platform.closed()) == 6
    assert "team-1" not in platform.closed()


def test_three_packages_or_one_namespace_need_no_line():
    one_namespace = [asking("shop", name=each) for each in TEAMS]
    for packages in (list(map(asking, TEAMS[:3])), one_namespace):
        platform = Platform(packages=packages)
        assert platform.go({}).reasons == []
        assert all(each.endswith(".uds.dev") for each in served(platform.objects()))
        assert platform.objects("NetworkPolicy") == []


def test_hosts_that_were_edited_by_hand_are_put_back_however_many():
    platform = Platform()
    before = served(platform.objects())
    for each in platform.objects("VirtualService"):
        platform.apply({**each, "spec": each["spec"] | {"hosts": ["edited.example.com"]}})
    assert platform.go(GOOD).reasons == []
    assert served(platform.objects()) == before


def test_a_small_change_that_would_give_a_host_to_another_waits_too():
    own = {"domain": "example.com", "allowedDomains": ["example.com"]}
    own["gateways"] = {"alias": {"namespace": "istio-tenant-gateway", "name": "tenant-gateway"}}
    platform = Platform(own, [asking("shop")])
    platform.apply(asking("farm", name="shop", gateway="alias", domain="example.com"))
    platform.go(own)
    platform.go(own | {"domain": "exmaple.com"})
    assert served(platform.objects()) == ["shop:shop.example.com"]


@pytest.mark.parametrize("output", [(), ("-o", "markdown")], ids=["table", "markdown"])
@pytest.mark.parametrize("as_base", [False, True], ids=["a dump", "a change over a dump"])
def test_plan_prints_the_line(output, as_base, meshhooks, tmp_path):
    platform, moved = Platform(), GOOD | {"domain": "example.org"}
    dump, change, config = (tmp_path / name for name in ("dump.json", "new.json", "config.json"))
    dump.write_text(json.dumps(platform.objects()))
    change.write_text(
        json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}})
    )
    config.write_text(json.dumps({"packages": moved}))
    files = (change, "--base", dump) if as_base else (dump,)
    status, out, _ = meshhooks("plan", *files, "--config", config, *output)
    assert status == 1
    assert platform.go(moved | line_in(out)).reasons == []
