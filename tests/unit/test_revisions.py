"""`meshhooks revisions`, and the gauges that show the same."""

import json

import pytest

from tests.builders import NOW, manifest, stored
from tests.unit.upgrades import GATEWAY, OPT, Upgrade
from tests.unit.world import container, namespace, pod, workload


@pytest.fixture
def revisions(meshhooks, tmp_path):
    def revisions(objects, *options, **own):
        (tmp_path / "dump.json").write_text(json.dumps(objects))
        if own:
            (tmp_path / "settings.json").write_text(json.dumps({"proxies": own}))
            options += ("--config", tmp_path / "settings.json")
        return meshhooks("revisions", tmp_path / "dump.json", "--now", NOW, *options)

    return revisions


@pytest.fixture
def answer(revisions):
    def answer(objects, *options, **own):
        status, out, errors = revisions(objects, "-o", "json", *options, **own)
        assert status == 0, errors
        found = json.loads(out)
        return found | {each["name"]: each for each in found["revisions"]}

    return answer


def cluster(target="green", **own):
    upgrade = Upgrade(target, **own).add("dev/a", "1").add("dev/b", "1").add("shop/c")
    return upgrade.add("edge/gateway", pod=GATEWAY)


def finished():
    upgrade = cluster()
    upgrade.finish(*upgrade.workloads)
    return upgrade.objects()


def queue(found):
    return [(each["name"], each["state"], each["detail"]) for each in found["queue"]]


def test_it_says_what_holds_each_revision_with_no_settings(answer):
    upgrade = cluster()
    upgrade.finish("dev/a")
    found = answer(upgrade.objects())
    blue, green = found["blue"], found["green"]
    assert (blue["version"], blue["unused"], blue["pods"]) == ("1.29.4", False, 3)
    assert [each["name"] for each in blue["workloads"]] == ["b", "c"]
    assert [each["name"] for each in blue["gateways"]] == ["gateway"]
    assert (green["tags"], green["namespaces"]) == (["stable"], ["dev", "edge", "shop"])
    assert (green["pods"], green["currentPods"]) == (1, 1)


def test_the_queue_is_in_order_and_says_what_each_waits_for(answer):
    upgrade = (
        cluster().add("dev/frozen", "1", paused=True).add("dev/own", "1", labels={OPT: "false"})
    )
    found = answer(upgrade.objects(), minStaleSeconds=0)
    assert queue(found) == [
        ("a", "next", ""),
        ("b", "waiting", "a place under maxRollouts"),
        ("c", "waiting", "wave 1 to be done"),
        ("gateway", "waiting", "wave 1 to be done"),
    ]
    assert [each["name"] for each in found["skipped"]] == ["frozen", "own"]


def test_the_queue_shows_a_soak_and_a_halt(answer):
    upgrade = cluster(soakSeconds=100)
    upgrade.run(-20)
    upgrade.finish("dev/a")
    upgrade.run(-10)
    states = [state for _, state, _ in queue(answer(upgrade.objects(), **upgrade.own))]
    assert states == ["soaking", "rolling", "waiting", "waiting"]

    upgrade.pods["dev/a"]["restarts"] = 1
    upgrade.run(-5)
    first, _, third, _ = queue(answer(upgrade.objects()))
    assert first[:2] == ("a", "halted")
    assert third == ("c", "waiting", "Deployment dev/a, which failed in its soak")


def test_the_old_revision_ends_unused(answer, revisions):
    found = answer(finished())
    assert (found["blue"]["unused"], found["green"]["unused"], found["queue"]) == (True, False, [])
    _, out, _ = revisions(finished())
    assert "4 of 4 pods are current." in out
    assert "[####################] 4 current, 0 outdated" in out
    assert "\n  unused\n" in out


def own_proxy(**marks):
    proxy = container("istio-proxy", image="localhost/proxyv2:1.29.4")
    return pod(proxy, namespace="dev", restartPolicy="Always", **marks)


NOT_INJECTED = {"sidecar.istio.io/inject": "false"}
ON_BLUE = {"template": {"metadata": {"labels": {"istio.io/rev": "blue"}}}}


@pytest.mark.parametrize(
    "holder",
    [
        pytest.param(namespace("empty", {"istio.io/rev": "blue"}), id="an empty namespace"),
        pytest.param(workload("other", "idle", replicas=0, **ON_BLUE), id="scaled to zero"),
        pytest.param(
            own_proxy(labels=NOT_INJECTED, annotations={"istio.io/rev": "blue"}), id="ztunnel"
        ),
        pytest.param(
            own_proxy(labels=NOT_INJECTED | {"istio.io/rev": "blue"}), id="a chart's gateway"
        ),
        pytest.param(
            stored(
                own_proxy(annotations={"sidecar.istio.io/status": '{"revision": "blue"}'}),
                owner=stored(manifest("batch/v1", "Job", "dev", "report")),
            ),
            id="a Job",
        ),
    ],
)
def test_whatever_would_break_holds_a_revision_whatever_the_settings_cover(answer, holder):
    assert (
        answer([*finished(), holder], namespaces={"include": ["shop"]})["blue"]["unused"] is False
    )


@pytest.mark.parametrize("kind", ["Pod", "Namespace", "MutatingWebhookConfiguration"])
def test_files_that_lack_a_kind_call_nothing_unused(answer, revisions, kind):
    objects = [item for item in finished() if item["kind"] != kind]
    assert answer(objects)["blue"]["unused"] is None
    assert f"the files have no {kind}" in revisions(objects)[1]


def test_a_revision_that_is_gone_is_listed_with_its_pods(answer):
    objects = [
        item
        for item in cluster().objects()
        if item["metadata"].get("labels", {}).get("istio.io/rev") != "blue"
    ]
    blue = answer(objects)["blue"]
    assert (blue["installed"], blue["pods"]) == (False, 4)


def test_a_move_is_shown_before_it_is_made(answer):
    objects = cluster("blue").objects()
    assert answer(objects)["queue"] == []
    moved = answer(objects, "--move-tag", "stable=green")
    assert [each["name"] for each in moved["queue"]] == ["a", "b", "c", "gateway"]
    assert {each["target"] for each in moved["queue"]} == {"green/1.30.3"}


@pytest.mark.parametrize(
    ("move", "message"),
    [("stable", "write it as in"), ("prod=green", "are: stable"), ("stable=red", "blue, green")],
)
def test_a_wrong_move_names_the_choices(revisions, move, message):
    status, _, errors = revisions(finished(), "--move-tag", move)
    assert status == 2
    assert message in errors


def test_the_gauges_show_the_same():
    upgrade = cluster()
    upgrade.finish("dev/a")
    run = upgrade.run(0)
    assert run.gauge("proxy_revision_pods", revision="blue", state="outdated") == 3
    assert run.gauge("proxy_revision_pods", revision="green", state="current") == 1
    assert run.gauge("proxy_revision_holders", revision="blue", kind="gateway") == 1
    assert run.gauge("proxy_queue", wave="gateways", state="waiting") == 1

    upgrade.finish(*upgrade.workloads)
    assert upgrade.run(1).gauge("proxy_revision_holders", revision="blue") == 0
