"""`graph`, and what the model of traffic adds to `plan --base` and to `explain URL`."""

import json

import pytest

from meshhooks.cli.output import mermaid
from meshhooks.traffic.changes import End
from tests.builders import entry, manifest, package, stored
from tests.unit import policies
from tests.unit.changes import POLICIES, effects, planned, write
from tests.unit.test_explain_url import HOME, HOST, gateway, istio
from tests.unit.traffic import deployment, namespace, policy
from tests.urls import to

DB = {"matchLabels": {"app": "db"}}
WEB = deployment("shop", "web", {"role": "client"})
SHOP = namespace("shop", "plain"), deployment("shop", "db")
CALL = "shop/web -> shop/db, on TCP "


def admitting(*ports, peer=None):
    peer = peer or {"podSelector": {"matchLabels": {"role": "client"}}}
    rule = {"from": [peer], "ports": [{"port": each} for each in ports]}
    return policy("NetworkPolicy", podSelector=DB, ingress=[rule])


def authorizing(account, **more):
    source = {"principals": [f"cluster.local/ns/shop/sa/{account}"]}
    return policy(
        "AuthorizationPolicy", selector=DB, rules=[{"from": [{"source": source}], **more}]
    )


@pytest.fixture
def change(tmp_path):
    def arguments(before, after):
        files = write(tmp_path / "new.yaml", *after), write(tmp_path / "old.yaml", *before)
        return files[0], "--base", files[1], "--config", write(tmp_path / "s.yaml", POLICIES)

    return arguments


def test_a_hand_written_policy_is_gated_and_drawn(meshhooks, change):
    given = change([*SHOP, WEB, admitting(80, 81)], [admitting(80, 82)])
    plan = planned(meshhooks, *given)
    assert (effects(plan, "closed"), effects(plan, "opened")) == ([f"{CALL}81"], [f"{CALL}82"])
    words = "error", "lost", "closed", "opened", "gained,hangs,rolled"
    assert [meshhooks("plan", *given, "--fail-on", each)[0] for each in words] == [0, 1, 1, 1, 0]
    assert '-->|"opened TCP 82"|' in meshhooks("plan", *given, "-o", "markdown")[1]
    assert meshhooks("plan", *given, "-n", "other", "--fail-on", "lost")[0] == 0
    status, _, errors = meshhooks("plan", *given, "--fail-on", "opend")
    assert (status, "did you mean opened?" in errors) == (2, True)


def test_nothing_is_drawn_where_no_call_changes(meshhooks, change):
    for after in (admitting(80), deployment("shop", "web", {"role": "client", "v": "2"})):
        given = change([*SHOP, WEB, admitting(80)], [after])
        assert planned(meshhooks, *given)["effects"] == []
        assert "mermaid" not in meshhooks("plan", *given, "-o", "markdown")[1]


def test_a_label_counts_though_the_old_pods_still_run(meshhooks, change):
    pod = manifest("v1", "Pod", "shop", "web-1-a", spec={})
    pod["metadata"]["labels"] = {"app": "web", "role": "client", "pod-template-hash": "1"}
    pod["metadata"]["ownerReferences"] = [{"kind": "ReplicaSet", "name": "web-1"}]
    dump = list(map(stored, [*SHOP, WEB, pod, admitting(80)]))
    plan = planned(meshhooks, *change(dump, [deployment("shop", "web")]))
    assert effects(plan, "closed") == [f"{CALL}80"]


@pytest.mark.parametrize("homes", [[namespace("shop")], []])
def test_an_account_counts_and_says_if_the_mode_is_not_known(meshhooks, change, homes):
    before = [*homes, SHOP[1], WEB, authorizing("web")]
    after = [deployment("shop", "web", serviceAccountName="other")]
    [effect] = planned(meshhooks, *change(before, after))["effects"]
    assert (effect["effect"], effect["what"].startswith(CALL)) == ("closed", True)
    assert effect["note"] == ("" if homes else "depends on the mode of the pods")


def test_an_edit_that_cannot_be_judged_fails_the_gate(meshhooks, change):
    old, new = (admitting(80, peer={"ipBlock": {"cidr": f"10.0.0.0/{n}"}}) for n in (24, 8))
    given = change([*SHOP, old], [new])
    assert {each["effect"] for each in planned(meshhooks, *given)["effects"]} == {"undecided"}
    assert meshhooks("plan", *given, "--fail-on", "opened")[0] == 1


def test_a_packages_change_is_listed_once_and_hides_no_other(meshhooks, change):
    def allowing(*ports):
        rule = policies.ingress("db", remoteNamespace="front", ports=list(ports))
        return package(network={"allow": [{**rule, "remoteSelector": {"role": "client"}}]})

    web = deployment("front", "web", {"role": "client"})
    before = [namespace("shop"), namespace("front"), SHOP[1], web, deployment("front", "job")]
    before.append(allowing(80))
    given = change(before, [allowing(80, 81)])
    assert [each["kind"] for each in planned(meshhooks, *given)["effects"]] == ["Package"]
    assert '"opened TCP 81"' in meshhooks("plan", *given, "-o", "markdown")[1]
    given = change(before, [allowing(80, 81), deployment("front", "job", {"role": "client"})])
    _, by_label = effects(planned(meshhooks, *given), "opened")
    assert by_label == "front/job -> shop/db, on TCP 80-81"
    plan = planned(meshhooks, *change(before, before[:-1]), "--prune")
    assert [each["kind"] for each in plan["effects"]] == ["Package"]


def test_a_new_workload_opens_only_what_is_its_own(meshhooks, change):
    before = [namespace("shop"), SHOP[1], package()]
    assert planned(meshhooks, *change(before, [WEB]))["effects"] == []
    before = [*SHOP, admitting(80)]
    assert effects(planned(meshhooks, *change(before, [WEB])), "opened") == [f"{CALL}80"]
    plan = planned(meshhooks, *change([*before, WEB], before), "--prune")
    assert effects(plan, "closed") == [f"{CALL}80"]


def test_weights_are_an_effect(meshhooks, change):
    def split(*weights):
        shares = zip("ab", weights, strict=True)
        return istio({"route": [{**to(name)["route"][0], "weight": n} for name, n in shares]})

    given = change([split(90, 10)], [split(50, 50)])
    [effect] = planned(meshhooks, *given)["effects"]
    assert effect["note"] == "shop/a from 90% to 50%, shop/b from 10% to 50%"
    assert meshhooks("plan", *given, "--fail-on", "shifted")[0] == 1
    assert planned(meshhooks, *change([split(90, 10)], [split(9, 1)]))["effects"] == []


def test_a_host_is_lost_with_its_listener(meshhooks, change):
    before = [gateway(), istio(to("db"))]
    for after in ([gateway(hosts=["other.dev"]), before[1]], before[1:], before[:1]):
        assert planned(meshhooks, *change(before, after), "--prune")["hosts"]["lost"] == [HOST]


def test_a_graph_draws_what_depends_on_something_apart(meshhooks, tmp_path):
    others = package(entry()), deployment("other", "far"), namespace("other", "plain")
    file = write(tmp_path / "all.yaml", *SHOP, WEB, admitting(80), *others)
    status, output, _ = meshhooks("graph", file, "-n", "shop")
    ids = {
        line.split('"')[1]: line.split("[")[0].strip(" (")
        for line in output.splitlines()
        if '["' in line
    }
    assert status == 0
    assert f'{ids["web"]} -->|"TCP 80"| {ids["db"]}' in output
    assert f'{ids[HOST]} -.->|"via tenant-gateway, depends on"|' in output
    assert "far" not in ids
    assert meshhooks("graph", file, "-n", "shpo")[0] == 2


@pytest.mark.parametrize(("homes", "is_cut"), [(20, False), (2000, True)])
def test_a_large_graph_is_folded_and_says_so(homes, is_cut):
    ends = [End("Deployment", f"team-{n % homes}" + "_" * 40, f"app-{n}") for n in range(2000)]
    edges = [mermaid.Edge(ends[n - 1], each, "TCP 80") for n, each in enumerate(ends)]
    text = "\n".join(mermaid.draw(edges, ends))
    assert "folded to namespaces" in text
    assert ("of its 2,000 arrows" in text) == is_cut
    assert 0 < text.count("-->") <= 500
    assert len(text) < 50_000


def test_users_text_stays_text():
    end = End("Job", "", '"]\n```<b>%%{x}; direction TB')
    [_, line] = mermaid.draw([], [end])
    assert line.count('"') == 2
    assert not set(line) & set("\n`<>%{")
    assert "direction TB" not in line


@pytest.mark.parametrize(
    ("port", "is_seen", "verdict"),
    [(8080, True, "allowed"), (80, True, "blocked"), (8080, False, "depends on")],
)
def test_a_backend_is_judged_on_the_pods_port(meshhooks, tmp_path, port, is_seen, verdict):
    spec = {"selector": {"app": "db"}, "ports": [{"port": 80, "targetPort": "http"}]}
    objects = [
        *SHOP,
        gateway(),
        istio(to("db")),
        manifest("v1", "Service", "shop", "db", spec=spec),
    ]
    objects += [admitting(port, peer={"namespaceSelector": {}}), namespace(HOME, "plain")]
    objects += [deployment(HOME, "tenant")] if is_seen else []
    given = "explain", f"https://{HOST}", write(tmp_path / "all.yaml", *objects)
    [answer] = json.loads(meshhooks(*given, "-o", "json")[1])["gateways"]
    assert answer["backends"][0]["reach"]["verdict"] == verdict
    assert f"From the gateway: {verdict}" in meshhooks(*given)[1]
