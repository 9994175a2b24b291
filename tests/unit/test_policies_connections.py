"""How connections compare, and that each layer reads back what it writes."""

import pytest

from meshhooks.packages.policies.connections import EVERYONE, Connection, Peer, anywhere, ranges
from meshhooks.packages.policies.layers import AuthorizationPolicies, NetworkPolicies, Rule
from meshhooks.packages.policies.stored import uds_core_name
from meshhooks.packages.policies.wording import sentences
from meshhooks.packages.spec import labels_of

NETWORK, MESH = NetworkPolicies(), AuthorizationPolicies("td")
WEB, DB, FRONT = (labels_of(each) for each in ({"app": "web"}, {"app": "db"}, {"tier": "front"}))
TILL, CLERK, TCP = Peer("till"), Peer("till", account="clerk"), ("TCP",)


def block(cidr):
    return Peer(cidr=cidr)


def incoming(*peers, ports=(1,), protocols=TCP, **fields):
    return Connection("Ingress", peers, ports, protocols, **fields)


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        (TILL, CLERK),
        (TILL, Peer("till", WEB)),
        (Peer("till", WEB), Peer("till", WEB | FRONT)),
        (Peer("*"), TILL),
        (Peer("*", account="clerk"), CLERK),
        (block("10.0.0.1/8"), block("10.1.0.1/16")),
        (block("10.0.0.0/8"), block("10.0.0.0/9")),
        (block("10.0.0.0/8"), block("10.128.0.0/9")),
    ],
)
def test_a_wider_peer_includes_a_narrower_one_and_not_the_reverse(wide, narrow):
    assert (wide.includes(narrow), narrow.includes(wide)) == (True, False)
    assert wide.includes(wide)
    assert wide.overlaps(narrow)
    assert narrow.overlaps(wide)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (TILL, Peer("bank")),
        (CLERK, Peer("till", account="guest")),
        (Peer("*", WEB), Peer("till", DB)),
        (Peer("*"), block("10.0.0.0/8")),
        (block("10.0.0.0/8"), block("11.0.0.0/8")),
        (block("0.0.0.0/0"), block("::/0")),
    ],
)
def test_peers_that_no_caller_can_both_be(one, other):
    assert not any(a.overlaps(b) or a.includes(b) for a, b in ((one, other), (other, one)))


@pytest.mark.parametrize(
    ("change", "overlaps"),
    [
        ({}, True),
        ({"ports": (2, 3)}, True),
        ({"ports": ()}, True),
        ({"protocols": ()}, True),
        ({"pods": FRONT}, True),
        ({"peers": (Peer("bank"), CLERK)}, True),
        ({"ports": (3,)}, False),
        ({"protocols": ("UDP",)}, False),
        ({"pods": DB}, False),
        ({"peers": (Peer("bank"),)}, False),
        ({"direction": "Egress"}, False),
    ],
)
def test_connections_overlap_only_if_every_part_does(change, overlaps):
    one = incoming(TILL, ports=(1, 2), pods=WEB)
    assert one.overlaps(one._replace(**change)) == one._replace(**change).overlaps(one) == overlaps


def test_no_ports_are_all_ports():
    every, two, one = (incoming(TILL, ports=ports) for ports in ((), (1, 2), (1,)))
    pairs = [(a, b) for a in (every, two, one) for b in (every, two, one)]
    assert [int(a.has_the_ports_of(b)) for a, b in pairs] == [1, 1, 1, 0, 1, 1, 0, 0, 1]


def test_a_network_rule_takes_its_accounts_from_the_rules_for_its_pods_ports_and_namespace():
    def account(name, namespace="till", **fields):
        return incoming(Peer(namespace, account=name), **fields)

    fitting = [account("same", pods=WEB), account("wider"), account("")]
    others = [account("a", pods=WEB | FRONT), account("b", ports=(2,)), account("c", "bank")]
    ours = incoming(block("::/0"), block("0.0.0.0/0"), TILL, pods=WEB)
    assert ours.accounts_in(fitting + others) == ["same", "wider", ""]
    assert ours._replace(direction="Egress").accounts_in(fitting) == []


@pytest.mark.parametrize(
    "connection",
    [
        incoming(TILL),
        incoming(Peer("shop", WEB), Peer("shop"), Peer("*", DB), ports=(1, 2), pods=WEB),
        incoming(TILL, ports=(15008,)),
        incoming(TILL, ports=()),
        incoming(TILL, ports=(), protocols=()),
        incoming(TILL, ports=(1, 2), protocols=("UDP", "TCP"), may_tunnel=False),
        incoming(block("10.0.0.0/8"), may_tunnel=False),
        Connection("Egress", anywhere("")),
    ],
)
def test_the_network_layer_reads_back_what_it_writes(connection):
    spec = NETWORK.spec(connection.pods, [NETWORK.rule(connection, "shop")], None)
    [rule] = NETWORK.rules_in(spec)
    assert NETWORK.connection(rule, NETWORK.pods_in(spec), "shop") == connection


@pytest.mark.parametrize(
    "connection",
    [
        incoming(TILL, pods=WEB),
        incoming(CLERK, ports=(1, 2)),
        incoming(Peer("*", account="clerk"), ports=()),
        incoming(TILL, without_identity=True),
        incoming(block("10.0.0.0/8"), block("::1/128")),
        incoming(*EVERYONE),
        incoming(*EVERYONE, excluded=(Peer("*"),)),
        incoming(*EVERYONE, excluded=(Peer("*"), CLERK, Peer("bank"), block("10.0.0.0/8"))),
    ],
)
def test_the_mesh_layer_reads_back_what_it_writes(connection):
    spec = MESH.spec(connection.pods, [MESH.rule(connection, "shop")], None)
    [rule] = MESH.rules_in(spec)
    assert MESH.connection(rule, MESH.pods_in(spec), "shop") == connection


def test_a_network_policy_has_nothing_empty_that_the_api_server_would_drop():
    rule = NETWORK.rule(incoming(Peer("shop"), block("::1/128"), ports=(), protocols=()), "shop")
    assert NETWORK.spec(labels_of({}), [rule], None) == {
        "podSelector": {},
        "policyTypes": ["Ingress", "Egress"],
        "ingress": [{"from": [{"podSelector": {}}, {"ipBlock": {"cidr": "::1/128"}}]}],
    }


def test_a_rule_that_names_nobody_is_for_everyone_and_a_star_for_any_account():
    assert NETWORK.connection(Rule("Ingress", {}), WEB, "shop").peers == EVERYONE
    starred = Rule("Ingress", {"from": [{"source": {"principals": ["td/ns/till/sa/*"]}}]})
    assert MESH.connection(starred, WEB, "shop").peers == (TILL,)


def test_of_several_sources_each_adds_callers_and_none_leaves_any_out():
    sources = [{"notNamespaces": ["till"]}, {"namespaces": ["till", "team-*"]}]
    read = MESH.connection(Rule("Ingress", {"from": [{"source": s} for s in sources]}), WEB, "shop")
    assert read == incoming(*EVERYONE, TILL, Peer("*"), ports=(), pods=WEB)


def test_what_is_no_address_hides_no_later_one():
    assert ranges(["None", "10.0.0.1"]) == ["10.0.0.1/32"]


def test_a_connection_is_worded_for_each_peer_and_port():
    assert list(dict(sentences(incoming(CLERK, ports=(1, 2), pods=WEB), "shop"))) == [
        f"its pods with app=web are reached by any pod in till, as the account clerk, on TCP {port}"
        for port in (1, 2)
    ]
    assert list(dict(sentences(Connection("Egress", (Peer("shop", DB),)), "shop"))) == [
        "all its pods may reach app=db in its own namespace, on all ports"
    ]


BUYERS = {"remoteNamespace": "till", "remoteSelector": {"app": "buyer"}}


@pytest.mark.parametrize(
    ("origin", "written", "network", "mesh"),
    [
        ("allow", {"description": "The Till"}, "the-till", "ingress-the-till"),
        ("allow", {"selector": {}, **BUYERS}, "web-till-buyer-udp", "ingress-web-till-buyer"),
        ("allow", {"podLabels": {}}, "web-all-pods-udp", "ingress-web-default-all-pods"),
        (
            "allow",
            {"remoteGenerated": "KubeAPI"},
            "all-pods-kubeapi-udp",
            "ingress-all-pods-kubeapi",
        ),
        ("monitor", {"selector": {"app": "a-pod"}}, "1-a-pod-metrics", "monitor-1-a"),
        (
            "monitor",
            {"selector": {"b": "c"}, "podSelector": {}},
            "1-c-metrics",
            "monitor-1-workload",
        ),
        ("monitor", {"selector": {"b": "c"}}, "1-c-metrics", "monitor-1-c"),
    ],
)
def test_uds_cores_names(origin, written, network, mesh):
    connection = incoming(TILL, protocols=("UDP",), pods=WEB, origin=origin, written=written)
    assert uds_core_name("NetworkPolicy", "p", connection) == f"allow-p-ingress-{network}"
    assert uds_core_name("AuthorizationPolicy", "p", connection) == f"protect-p-{mesh}"
