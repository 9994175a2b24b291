"""The model of connections, and `meshhooks reach`."""

import json
import random
from itertools import product

import pytest
import yaml

from meshhooks.cli import traffic
from meshhooks.cli.settings import Loader
from meshhooks.cluster.api import ApiError
from meshhooks.previews.sources import Files
from meshhooks.traffic import advice, connections, network, reach
from meshhooks.traffic.mesh import AUTHORIZATION, NAME_LABEL, NETWORK, PEER, Mesh
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call
from tests.builders import ROOT, manifest, stored
from tests.unit import policies
from tests.unit.traffic import MODES, deployment, namespace, policy

EXAMPLE = ROOT / "examples/calls/apps", "--config", ROOT / "examples/calls/values.yaml"
TILL = {"namespaceSelector": {"matchLabels": {NAME_LABEL: "till"}}}
STRICT = policy(PEER, "istio-system", mtls={"mode": "STRICT"})
PORT_OPEN = {
    "selector": {"matchLabels": {"app": "web"}},
    "portLevelMtls": {8080: {"mode": "DISABLE"}},
}


def world(calling="ambient", called="ambient"):
    homes = namespace("till", calling), namespace("shop", called)
    return [*homes, deployment("till", "clerk"), deployment("shop", "web")]


def judged(mesh, port=8080):
    return reach.judge(mesh, Call(mesh.workloads["till"][0], mesh.workloads["shop"][0], port))


def ingress(*ports, peer=TILL):
    return policy(NETWORK, ingress=[{"from": [peer], "ports": list(ports)}])


def rule(action, home="shop", when=(), to=None, **source):
    one = {"from": [{"source": source}] if source else [], "when": list(when)}
    one["to"] = [{"operation": to}] if to else []
    return policy(AUTHORIZATION, home, action, action=action, rules=[one])


def dry_run(item):
    return {**item, "metadata": {**item["metadata"], "annotations": {"istio.io/dry-run": "true"}}}


@pytest.mark.parametrize(
    ("modes", "objects", "verdict"),
    [
        ("sidecar sidecar", [ingress({"port": 8080})], ALLOWED),
        ("sidecar ambient", [ingress({"port": 8080})], BLOCKED),
        ("ambient sidecar", [ingress({"port": 15008})], ALLOWED),
        ("plain ambient", [ingress({"port": 15008})], BLOCKED),
        ("plain plain", [ingress({"port": "http"})], ALLOWED),
        ("plain plain", [ingress({"port": "grpc"})], BLOCKED),
        ("plain plain", [ingress({"port": 8000, "endPort": 8080})], ALLOWED),
        ("plain plain", [ingress({"port": 8080, "protocol": "UDP"})], BLOCKED),
        ("plain plain", [ingress(peer={"podSelector": {}})], BLOCKED),
        ("plain plain", [ingress(peer={"ipBlock": {"cidr": "10.0.0.0/8"}})], DEPENDS),
        ("plain plain", [ingress(peer={"ipBlock": {"cidr": "169.254.7.127/32"}})], BLOCKED),
        ("plain plain", [policy(NETWORK, "till", policyTypes=["Egress"])], BLOCKED),
        ("plain plain", [policy(NETWORK, "till")], ALLOWED),
        ("plain plain", [policy(AUTHORIZATION), STRICT], ALLOWED),
        ("ambient ambient", [policy(AUTHORIZATION, "istio-system")], BLOCKED),
        ("ambient ambient", [policy(AUTHORIZATION, "till")], ALLOWED),
        ("ambient ambient", [policy(AUTHORIZATION, selector={})], ALLOWED),
        ("sidecar sidecar", [policy(AUTHORIZATION, selector={})], BLOCKED),
        ("ambient ambient", [policy(AUTHORIZATION, targetRefs=[{"kind": "Service"}])], ALLOWED),
        ("ambient ambient", [rule("ALLOW", principals=["*/sa/clerk"])], ALLOWED),
        ("ambient ambient", [rule("ALLOW", serviceAccounts=["clerk"])], BLOCKED),
        ("ambient ambient", [rule("ALLOW", notNamespaces=["ti*"])], BLOCKED),
        ("plain ambient", [rule("ALLOW", namespaces=["till"])], BLOCKED),
        ("plain ambient", [rule("ALLOW", notPrincipals=["*"])], ALLOWED),
        ("ambient ambient", [rule("ALLOW"), rule("DENY", namespaces=["till"])], BLOCKED),
        ("ambient ambient", [dry_run(rule("DENY"))], ALLOWED),
        (
            "ambient ambient",
            [rule("DENY", when=[{"key": "destination.port", "notValues": ["8080"]}])],
            ALLOWED,
        ),
        ("ambient ambient", [rule("ALLOW", to={"paths": ["/"]})], BLOCKED),
        ("ambient ambient", [rule("DENY", to={"paths": ["/"]})], ALLOWED),
        ("ambient ambient", [rule("DENY", to={"paths": ["/"], "ports": ["8080"]})], BLOCKED),
        ("sidecar sidecar", [rule("ALLOW", to={"paths": ["/"]})], DEPENDS),
        ("sidecar sidecar", [rule("DENY", notRequestPrincipals=["*"])], DEPENDS),
        ("sidecar sidecar", [rule("DENY", to={"paths": ["/"], "ports": ["1"]})], ALLOWED),
        ("sidecar sidecar", [rule("CUSTOM")], DEPENDS),
        ("ambient ambient", [rule("CUSTOM")], ALLOWED),
        ("plain ambient", [STRICT], BLOCKED),
        ("plain sidecar", [STRICT, policy(PEER, mtls={"mode": "UNSET"})], BLOCKED),
        ("plain sidecar", [STRICT, policy(PEER, **PORT_OPEN)], ALLOWED),
        ("sidecar sidecar", [policy(PEER, **PORT_OPEN), rule("ALLOW", principals=["*"])], BLOCKED),
        ("ambient ambient", [namespace("shop", **{"istio.io/use-waypoint": "w"})], DEPENDS),
        ("sidecar ambient", [namespace("shop", **{"istio.io/use-waypoint": "w"})], ALLOWED),
    ],
)
def test_a_verdict(modes, objects, verdict):
    assert judged(Mesh([*world(*modes.split()), *objects])).word == verdict


@pytest.mark.parametrize(
    ("home", "labels", "spec", "mode"),
    [
        ({"istio.io/rev": "a"}, {}, {}, "sidecar"),
        ({"istio.io/rev": "a", "istio-injection": "disabled"}, {}, {}, "plain"),
        (MODES["sidecar"], {"sidecar.istio.io/inject": "false"}, {}, "plain"),
        (MODES["sidecar"], {}, {"hostNetwork": True}, "plain"),
        (MODES["ambient"], {"sidecar.istio.io/inject": "true"}, {}, "sidecar"),
        (MODES["ambient"], {"istio.io/dataplane-mode": "none"}, {}, "plain"),
        ({}, MODES["ambient"], {}, "ambient"),
    ],
)
def test_a_templates_mode_goes_by_labels(home, labels, spec, mode):
    mesh = Mesh([namespace("shop", "plain", **home), deployment("shop", "web", labels, **spec)])
    assert mesh.workloads["shop"][0].modes == (mode,)


def test_pods_stand_for_their_workload_and_show_their_own_mode():
    owner = {"ownerReferences": [{"kind": "ReplicaSet", "name": "web-5d"}]}
    labels = {"app": "web", "pod-template-hash": "5d"}
    pods = [stored(manifest("v1", "Pod", "shop", name, labels=labels), **owner) for name in "ab"]
    template = deployment("shop", "x")["spec"]
    cron = manifest("batch/v1", "CronJob", "shop", "cron", spec={"jobTemplate": {"spec": template}})
    found = [(e.name, e.modes, e.pods) for e in Mesh([*world(), *pods, cron]).workloads["shop"]]
    assert found == [("web", ("plain",), ("a", "b")), ("cron", ("ambient",), ())]


def test_a_namespace_that_was_not_seen_counts_only_where_the_mode_matters():
    assert judged(Mesh(world()[2:])).word == ALLOWED
    [cause] = judged(Mesh([*world()[1:], rule("ALLOW", namespaces=["till"])])).depends_on
    assert "Namespace till" in cause


@pytest.mark.parametrize("kind", [NETWORK, AUTHORIZATION, PEER, "ConfigMap", "Pod"])
def test_a_kind_that_may_not_be_read_is_not_taken_for_none(kind):
    class Forbidding(Files):
        def selected(self, binding):
            if binding.kind == kind:
                raise ApiError(403, "forbidden")
            return super().selected(binding)

    mesh = traffic.read(Forbidding(world("plain")), Loader().defaults())
    assert kind in judged(mesh).depends_on[0]


@pytest.mark.parametrize(("mode", "verdict"), [("sidecar", ALLOWED), ("ambient", BLOCKED)])
def test_the_configmap_gives_the_root_namespace_and_the_trust_domain(mode, verdict):
    text = "rootNamespace: root\ntrustDomain: example.org"
    config = manifest("v1", "ConfigMap", "istio-system", "istio", data={"mesh": text})
    allow = rule("ALLOW", "root", principals=["cluster.local/ns/till/sa/clerk"])
    mesh = traffic.read(Files([*world(mode, mode), config, allow]), Loader().defaults())
    assert judged(mesh).word == verdict


def test_a_tenants_configmap_does_not_pass_for_that_of_a_revision():
    def config(namespace, text):
        labels = {"istio.io/rev": "blue"}
        return manifest(
            "v1", "ConfigMap", namespace, "istio-blue", labels=labels, data={"mesh": text}
        )

    maps = config("istio-system", "trustDomain: example.org"), config("till", "trustDomain: mine")
    assert traffic.read(Files(maps), Loader().defaults()).config.trust_domain == "example.org"


@pytest.mark.parametrize(
    "odd", [None, 7, "x", [None, 7], {"x": None}, [{"ports": [7], "from": [7]}]]
)
def test_odd_objects_give_a_verdict(odd):
    keys = "selector podSelector ingress rules mtls ports targetRefs portLevelMtls template"
    kinds = NETWORK, AUTHORIZATION, PEER, "Service", "Job", "Pod"
    spec = dict.fromkeys(keys.split(), odd)
    mesh = Mesh([*world(), *(policy(kind, name="z", **spec) for kind in kinds)])
    assert judged(mesh).word in (ALLOWED, BLOCKED)
    assert connections.among(mesh)


@pytest.mark.parametrize(
    "modes", [*product(("sidecar", "ambient"), repeat=2), ("plain", "plain"), ("ambient", "plain")]
)
def test_the_advised_entries_admit_the_call_and_no_other(modes):
    pods = [*world(*modes), deployment("till", "other"), deployment("shop", "db")]

    def settled(entries):
        packages = [
            policies.package(*(e.allow for e in entries if e.namespace == home), namespace=home)
            for home in ("till", "shop")
        ]
        mesh = Mesh(policies.settle([*packages, *pods]).objects)
        every = [each for here in mesh.workloads.values() for each in here]
        calls = [Call(*ends, port) for ends in product(every, every) for port in (8080, 81)]
        return mesh, {(str(c.caller), str(c.callee), c.port): c for c in calls}

    wanted = "till/clerk", "shop/web", 8080
    mesh, calls = settled([])
    entries = advice.for_call(mesh, calls[wanted]).entries
    assert [each[:2] for each in entries] == [("till", "web"), ("shop", "web")]
    mesh, calls = settled(entries)
    verdicts = {key: reach.judge(mesh, call).word for key, call in calls.items()}
    assert {key: word for key, word in verdicts.items() if word != BLOCKED} == {wanted: ALLOWED}


@pytest.mark.parametrize(
    ("calling", "extra", "words"),
    [
        ("ambient", [rule("DENY")], "AuthorizationPolicy shop/DENY rules[0]"),
        ("ambient", [policy(NETWORK, "till", policyTypes=["Egress"])], "NetworkPolicy till/p"),
        ("plain", [STRICT], "STRICT"),
        ("plain", [], "has no identity"),
    ],
)
def test_no_entry_is_advised_where_none_would_do(calling, extra, words):
    mesh = Mesh([*policies.settle([policies.package(), *world(calling)]).objects, *extra])
    found = advice.for_call(mesh, Call(*mesh.workloads["till"], *mesh.workloads["shop"], 8080))
    assert found.entries == []
    assert words in found.obstacle


def random_mesh(seed):
    pick = (rng := random.Random(seed)).choice
    homes, apps = "abc", "xyz"

    def some(make):
        return [make() for _ in range(rng.randrange(3))]

    def selector(key, values):
        term = {"key": key, "operator": pick(["In", "NotIn"]), "values": rng.sample(values, 2)}
        return pick([{}, {"matchLabels": {key: pick(values)}}, {"matchExpressions": [term]}])

    def peer():
        place = pick([None, selector(NAME_LABEL, homes), selector("team", "pq")])
        return {"podSelector": selector("app", apps), "namespaceSelector": place}

    def ports():
        one = [{"port": 80}, {"port": "http"}, {"port": 15008}, {"port": 80, "endPort": 90}]
        return some(lambda: {**pick(one), "protocol": pick(["TCP", "TCP", "UDP"])})

    def source():
        home, app = pick(homes), pick(apps)
        own = f"cluster.local/ns/{home}"
        principal = pick(["*", f"*/sa/{app}", f"{own}/sa/{app}", f"{own}/*", f"{own}*", f"*{app}"])
        field, value = pick([("Principals", principal), ("Namespaces", pick([home, f"{home}*"]))])
        return {"source": {pick([field.lower(), f"not{field}"]): [value]}}

    objects = []
    for home in homes:
        objects.append(namespace(home, pick(list(MODES)), team=pick("pq")))
        objects += [deployment(home, app) for app in apps]
        for way, key in network.PEERS.items():
            rules = {way: some(lambda: {key: some(peer), "ports": ports()})}  # noqa: B023
            spec = {"podSelector": selector("app", apps), "policyTypes": [way.title()], **rules}
            objects.append(policy(NETWORK, home, way, **spec))
        for action in ("ALLOW", "DENY"):
            to = some(lambda: {"operation": pick([{"ports": ["80"]}, {"paths": ["/"]}])})
            spec = {"action": action, "rules": some(lambda: {"from": some(source), "to": to})}  # noqa: B023
            chosen = {"matchLabels": {"app": pick(apps)}}
            objects.append(policy(AUTHORIZATION, home, action, selector=chosen, **spec))
    return Mesh(objects)


@pytest.mark.parametrize("seed", range(12))
def test_the_list_of_connections_agrees_with_single_verdicts(seed, monkeypatch):
    monkeypatch.setattr("meshhooks.traffic.callers.MOST_LISTED", 2 + seed % 2)
    mesh = random_mesh(seed)
    found, every = connections.among(mesh), [e for here in mesh.workloads.values() for e in here]

    def is_from(connection, caller):
        group = connection.caller
        if group.name:
            return group is caller
        apart = any(
            e is caller or (not e.name and e.namespace == caller.namespace) for e in connection.but
        )
        is_member = group.namespace in ("", caller.namespace) and caller.modes[0] in group.modes
        return is_member and not apart

    for caller, callee in product(every, every):
        own = [each for each in found if each.callee is callee and is_from(each, caller)]
        for protocol, port in (("TCP", 80), ("TCP", 85), ("TCP", 8080), ("UDP", 80)):
            verdict = reach.judge(mesh, Call(caller, callee, port, protocol))
            listed = {
                DEPENDS if ports.depends_on else ALLOWED
                for each in own
                for ports in each.ports
                if ports.protocol == protocol and ports.first <= port <= ports.last
            }
            if verdict.layers[0].verdict == ALLOWED or any(each.caller.name for each in own):
                assert listed == {verdict.word} - {BLOCKED}, (str(caller), str(callee), port)

    def words(listed):
        ends = [(e, {e.caller.namespace, e.callee.namespace}) for e in listed]
        return {(str(e.caller), str(e.callee), e.ports) for e, homes in ends if "a" in homes}

    assert words(connections.among(mesh, "a")) <= words(found)


def test_an_open_cluster_has_no_connection_for_each_pair():
    objects = [item for n in range(30) for item in (namespace(f"n{n}"), deployment(f"n{n}", "a"))]
    assert len(connections.among(Mesh(objects))) == 2 * 30


def test_the_command_prints_entries_that_are_yaml_and_json(meshhooks):
    call = "reach", "billing/reports", "shop/orders:8080", *EXAMPLE
    status, out, _ = meshhooks(*call, "-o", "json")
    answer = json.loads(out)
    assert (status, answer["verdict"]) == (1, BLOCKED)
    printed = yaml.safe_load(meshhooks(*call)[1].split("Package shop/shop:")[1])
    assert printed == [answer["calls"][0]["entries"][1]["allow"]]


def test_a_service_of_unlike_pods_depends_on_which_and_exits_1(meshhooks, tmp_path):
    both = [deployment("shop", name, {"tier": "a"}) for name in ("web", "db")]
    service = policy("Service", name="both", selector={"tier": "a"})
    shut = policy(NETWORK, podSelector={"matchLabels": {"app": "db"}})
    (tmp_path / "in.json").write_text(json.dumps([*world()[:3], *both, service, shut]))
    status, out, _ = meshhooks("reach", "till/clerk", "shop/both:80", tmp_path / "in.json")
    assert status == 1
    assert out.startswith("till/clerk -> shop/both:80: depends on which pods")


@pytest.mark.parametrize(
    ("callee", "words"),
    [
        ("shop/orders", "NAME:PORT"),
        ("shop/orders:0", "1 to 65535"),
        ("shop/order:1", "mean orders"),
    ],
)
def test_a_bad_callee_is_an_error(callee, words, meshhooks):
    status, _, errors = meshhooks("reach", "billing/reports", callee, *EXAMPLE)
    assert status == 2
    assert words in errors


def test_explain_lists_connections_only_where_policies_are_on(meshhooks):
    off = EXAMPLE[0], "--config", ROOT / "examples/change/values.yaml"
    assert "Connections of shop" in meshhooks("explain", "package/shop", *EXAMPLE)[1]
    assert "Connections" not in meshhooks("explain", "package/shop", *off)[1]
