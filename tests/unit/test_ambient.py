"""`meshhooks ambient`: the causes of its verdicts. tests/mesh holds them to a real ztunnel."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshhooks import Snapshots, selectors
from meshhooks.previews import preview
from meshhooks.previews.sources import Files
from meshhooks.proxies import HOOK
from meshhooks.proxies.ambient.judge import Judge
from meshhooks.proxies.decide import by_owner
from tests.builders import entry, manifest
from tests.strategies import mangled
from tests.unit.harness import edit
from tests.unit.moves import ADMIN, AMBIENT, WEB, agents, app, mesh, policy, thing
from tests.unit.packages import settled, stored_package
from tests.unit.world import namespace

ON = {"proxies": {"rollIntoAmbient": True}}
TILL = {"from": [{"source": {"namespaces": ["till"]}}]}
SHOP = {"from": [{"source": {"namespaces": ["shop"]}}]}
PORT = {"to": [{"operation": {"ports": ["8080"]}}]}
ONLY_WAYPOINT = {"from": [{"source": {"principals": ["cluster.local/ns/shop/sa/way"]}}]}
TARGET = {"targetRefs": [{"kind": "Service", "name": "web"}], "name": "new"}
SERVICE = thing("Service", name="web", selector={"app": "web"}, ports=[{"port": 8080}])
REGISTRY = {"outboundTrafficPolicy": {"mode": "REGISTRY_ONLY"}}
MESH = manifest(
    "v1",
    "ConfigMap",
    "istio-system",
    "istio",
    labels={"istio.io/rev": "default"},
    data={"mesh": "rootNamespace: root\noutboundTrafficPolicy:\n  mode: REGISTRY_ONLY"},
)
ANY_HOST = thing("Sidecar", outboundTrafficPolicy={"mode": "ALLOW_ANY"})
PROBED = {"containers": [{"name": "app", "readinessProbe": {"httpGet": {"port": 8080}}}]}


def behind_a_waypoint(home="shop"):
    service = edit(
        SERVICE, {"metadata": {"namespace": home, "labels": {"istio.io/use-waypoint": "way"}}}
    )
    return [service, thing("Gateway", home, "way", gatewayClassName="istio-waypoint")]


def within(name):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}


def network(direction, peer, *ports, home="shop", name="it"):
    rule = {"from" if direction == "ingress" else "to": [peer] if peer else []}
    rule["ports"] = [each if isinstance(each, dict) else {"port": each} for each in ports]
    spec = {"podSelector": {}, "policyTypes": [direction.title()], direction: [rule]}
    return thing("NetworkPolicy", home, name, **spec)


def judged(objects):
    snapshots = Snapshots(preview.look(HOOK, Files(objects), ON, forecast=True).results)
    judge = Judge(snapshots, by_owner(snapshots), HOOK.settings(ON))
    return {owner.path: judge.verdict(owner) for owner in judge.members}


def found(*objects):
    """The causes for shop/web, beside which till/web has a sidecar too."""
    verdict = judged([*mesh(), *app(), *app("till"), *objects])["shop/web"]
    return [f"{each.kind.name} {each.field.removeprefix('spec.')}" for each in verdict.causes]


PATHS = "rules[0].to[0].operation.paths"
ANYWHERE = {"namespaceSelector": {}}
BOTH = {"to": [{"operation": {"ports": ["8080"], "paths": ["/a"]}}]}
HEADER = {"when": [{"key": "request.headers[x]", "values": ["y"]}]}
CASES = {
    "nothing": ([], []),
    "rules that ztunnel reads": (
        [policy("ALLOW", TILL | PORT), policy("DENY", SHOP, name="b")],
        [],
    ),
    "a DENY on a path": ([policy("DENY", ADMIN)], [f"opens {PATHS}"]),
    "one on a header": (
        [policy("DENY", BOTH | HEADER)],
        ["opens rules[0].when[0] (request.headers[x])"],
    ),
    "one on a port and a path": ([policy("DENY", BOTH)], [f"closes {PATHS}"]),
    "one of each kind in a rule": (
        [policy("DENY", {"to": ADMIN["to"] + BOTH["to"]})],
        [f"opens {PATHS}", "closes rules[0].to[1].operation.paths"],
    ),
    "an ALLOW on a path": ([policy("ALLOW", BOTH)], [f"closes {PATHS}"]),
    "another pod's": ([policy("DENY", ADMIN, selector={"matchLabels": {"app": "db"}})], []),
    "another tenant's": ([policy("DENY", ADMIN, home="till")], []),
    "the root namespace's": (
        [policy("DENY", ADMIN, home="istio-system", selector=WEB)],
        [f"opens {PATHS}"],
    ),
    "a root by the mesh config": (
        [
            MESH,
            ANY_HOST,
            policy("CUSTOM", {}, home="root"),
            policy("DENY", ADMIN, home="istio-system"),
        ],
        ["opens action", "changes spec"],
    ),
    "a dry run": (
        [edit(policy("DENY", ADMIN), {"metadata": {"annotations": {"istio.io/dry-run": "true"}}})],
        [],
    ),
    "AUDIT": ([policy("AUDIT", {})], ["changes action"]),
    "an empty selector": ([policy("ALLOW", selector={})], ["opens selector"]),
    "empty matchLabels": ([policy("ALLOW", selector={"matchLabels": {}})], []),
    "a label of the injector's": (
        [policy("DENY", TILL, selector={"matchLabels": {"networking.istio.io/tunnel": "http"}})],
        ["opens selector"],
    ),
    "a token": ([thing("RequestAuthentication", jwtRules=[{"issuer": "a"}])], ["opens jwtRules"]),
    "the mesh's REGISTRY_ONLY": ([MESH], ["opens outboundTrafficPolicy.mode"]),
    "a Sidecar's": ([thing("Sidecar", **REGISTRY)], ["opens outboundTrafficPolicy.mode"]),
    "a Sidecar that is overridden": (
        [ANY_HOST, thing("Sidecar", "istio-system", **REGISTRY)],
        ["changes spec"],
    ),
    "a plugin": (
        [thing("WasmPlugin"), thing("TrafficExtension", selector=WEB)],
        ["opens spec"] * 2,
    ),
    "a gateway's filter": (
        [thing("EnvoyFilter", "istio-system", configPatches=[{"match": {"context": "GATEWAY"}}])],
        [],
    ),
    "no waypoint": ([SERVICE, policy("DENY", ADMIN, **TARGET)], ["opens targetRefs"]),
    "a waypoint to go round": (
        [*behind_a_waypoint(), policy("ALLOW", TILL, **TARGET)],
        ["opens targetRefs"],
    ),
    "callers judged at both": (
        [
            *behind_a_waypoint(),
            policy("ALLOW", TILL, **TARGET),
            policy("ALLOW", TILL, ONLY_WAYPOINT),
        ],
        [],
    ),
    "a waypoint that takes over": (
        [
            *behind_a_waypoint(),
            policy("DENY", ADMIN),
            policy("DENY", ADMIN, **TARGET),
            policy("ALLOW", ONLY_WAYPOINT, name="b"),
        ],
        [f"changes {PATHS}"],
    ),
    "one that has it with a pod's port": (
        [
            *behind_a_waypoint(),
            policy("CUSTOM", PORT),
            policy("CUSTOM", PORT, **TARGET),
            policy("ALLOW", ONLY_WAYPOINT, name="b"),
        ],
        ["opens action"],
    ),
    "one that lacks the rule": (
        [
            *behind_a_waypoint(),
            policy("DENY", ADMIN),
            policy("DENY", HEADER, **TARGET),
            policy("ALLOW", ONLY_WAYPOINT, name="b"),
        ],
        [f"opens {PATHS}"],
    ),
    "a waypoint that is refused": ([*behind_a_waypoint(), policy("ALLOW", TILL)], ["closes rules"]),
    "one that no caller needs": (
        [
            *behind_a_waypoint(),
            policy("ALLOW", TILL | {"to": [{"operation": {"ports": ["15020"]}}]}),
        ],
        [],
    ),
    "one that admits no caller": (
        [
            *behind_a_waypoint(),
            policy("ALLOW", TILL),
            policy("ALLOW", **TARGET),
            network("ingress", within("till")),
        ],
        [],
    ),
    "one that the firewall refuses": (
        [*behind_a_waypoint(), network("ingress", within("till"))],
        ["closes ingress"],
    ),
    "a callee's that is refused": (
        [*behind_a_waypoint("till"), policy("ALLOW", SHOP, home="till")],
        ["closes rules[0].from"],
    ),
    "ports": ([network("ingress", within("till"), 8080)], ["closes ingress[0].ports"]),
    "a range with the tunnel's": (
        [
            network("ingress", within("till"), {"port": 8080, "endPort": 16000}),
            policy("ALLOW", PORT),
        ],
        [],
    ),
    "the tunnel, with no ports behind it": (
        [network("ingress", within("till"), 8080, 15008)],
        ["opens ingress[0].ports"],
    ),
    "the tunnel, for everyone": (
        [
            network("ingress", within("till"), 8080),
            network("ingress", None, 15008, name="b"),
            policy("ALLOW", PORT),
        ],
        ["opens ingress[0].ports"],
    ),
    "a caller outside the mesh": (
        [*app("lab", mode="none"), network("ingress", within("lab"), 80)],
        [],
    ),
    "DNS and UDP": ([network("egress", None, 53, {"port": 123, "protocol": "UDP"})], []),
    "egress ports": ([network("egress", within("till"), 8080)], ["closes egress[0].ports"]),
    "probes": (
        [
            edit(
                app()[-1],
                {"spec": {"containers": [*app()[-1]["spec"]["containers"], *PROBED["containers"]]}},
            ),
            network("ingress", within("till")),
        ],
        ["closes ingress"],
    ),
    "a caller's ports": (
        [network("egress", within("shop"), 8080, home="till")],
        ["closes egress[0].ports"],
    ),
    "a callee's ports": (
        [network("ingress", within("shop"), 8080, home="till")],
        ["closes ingress[0].ports"],
    ),
    "a port that it does not serve": (
        [SERVICE, network("egress", within("shop"), 9, home="till")],
        [],
    ),
    "a tenant with no pod in the mesh": (
        [*app("lab", mode="none"), network("egress", within("shop"), 80, home="lab")],
        [],
    ),
    "a tenant that it keeps out": (
        [network("ingress", within("shop")), network("egress", within("shop"), 80, home="till")],
        [],
    ),
    "a tenant's rule for everyone": (
        [network("egress", ANYWHERE, 80, home="till")],
        ["changes egress[0].ports"],
    ),
    "the same, where it names that tenant": (
        [network("ingress", within("till")), network("egress", ANYWHERE, 80, home="till")],
        ["closes egress[0].ports"],
    ),
    "a stranger without HBONE": (
        [
            *app("till", "old", "old"),
            thing("PeerAuthentication", "istio-system", mtls={"mode": "STRICT"}),
        ],
        ["changes its sidecar"],
    ),
    "a neighbour without it": (
        [
            *app("shop", "old", "old"),
            thing("PeerAuthentication", "istio-system", mtls={"mode": "STRICT"}),
        ],
        ["closes mtls.mode"],
    ),
    "a caller without it": (
        [*app("till", "old", "old"), policy("DENY", TILL)],
        ["changes its sidecar"],
    ),
    "a callee without it": (
        [*app("till", "old", "old"), policy("ALLOW", SHOP, home="till")],
        ["closes rules[0].from", "changes its sidecar"],
    ),
    "DISABLE": ([thing("PeerAuthentication", mtls={"mode": "DISABLE"})], ["changes mtls.mode"]),
    "a callee's routing": (
        [thing("VirtualService", "till"), thing("DestinationRule", "till")],
        ["changes spec"] * 2,
    ),
    "routing for others": (
        [thing("VirtualService", gateways=["a"]), thing("DestinationRule", "till", exportTo=["."])],
        [],
    ),
    "a port that goes round the sidecar": (
        [
            *app(annotations={"traffic.sidecar.istio.io/excludeInboundPorts": "9"}),
            policy("ALLOW", TILL),
        ],
        ["closes the pods' annotation traffic.sidecar.istio.io/excludeInboundPorts"],
    ),
}


@pytest.mark.parametrize(("objects", "expected"), CASES.values(), ids=CASES)
def test_the_causes(objects, expected):
    assert found(*objects) == expected


@pytest.mark.parametrize("labels", [{"istio-injection": "enabled"}, AMBIENT])
def test_a_packages_own_policies_hold_nothing(labels):
    allow = [
        {"direction": "Ingress", "port": 8080, "remoteNamespace": "till"},
        {"direction": "Egress", "port": 443, "remoteGenerated": "Anywhere"},
    ]
    package = stored_package(entry(), namespace="shop")
    package = edit(
        package, {"spec": {"network": {"allow": allow, "serviceMesh": {"mode": "sidecar"}}}}
    )
    made = settled(
        [package, namespace("shop", labels), SERVICE], {"policies": {"enabled": True}}
    ).objects
    assert {"NetworkPolicy", "AuthorizationPolicy"} <= {each["kind"] for each in made}
    assert {each.split()[0] for each in found(*made, CASES["probes"][0][0])} == {"changes"}


def test_no_workload_meets_the_policies_of_all_the_others(monkeypatch):
    def matches_made(count):
        objects, calls = mesh(), []
        for name in (f"app-{number}" for number in range(count)):
            own = {"matchLabels": {"app": name}}
            closed = network("ingress", {"podSelector": own}, 80, name=name)
            objects += [*app(name=name), policy("DENY", ADMIN, name=name, selector=own)]
            objects.append(edit(closed, {"spec": {"podSelector": own}}))
        with monkeypatch.context() as patch:
            patch.setattr(
                selectors, "matches", lambda *a, real=selectors.matches: calls.append(1) or real(*a)
            )
            judged(objects)
        return len(calls)

    assert matches_made(40) <= 4.2 * matches_made(10)


EVERYTHING = [each for objects, _ in CASES.values() for each in objects]


@settings(max_examples=30)
@given(st.sampled_from([*EVERYTHING, *agents()]).flatmap(mangled))
def test_a_mangled_object_fails_no_verdict(victim):
    assert "till/calm" in judged(
        [*mesh(), *app(), *app("till", "calm"), *behind_a_waypoint(), victim]
    )
