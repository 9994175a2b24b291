"""The policies of format 2 and of UDS Core become ours from any stage, with no gap or leak."""

import pytest
import yaml

from meshhooks import testing
from meshhooks.packages import HOOK
from tests.builders import NOW, ROOT
from tests.promises.asks import flows, open_flows
from tests.unit.harness import edit
from tests.unit.policies import KINDS

ON = {"packages": {"policies": {"enabled": True}, "monitors": {"enabled": True}}}


def read(name):
    text = (ROOT / "tests/released/format-2" / name).read_text()
    return list(yaml.load_all(text, yaml.CSafeLoader))


def name(item):
    return item["metadata"]["name"]


AROUND, MADE = read("around.yaml"), read("policies.yaml")
ALLOW_ALL = [each for each in MADE if name(each).startswith("open-")]
DENIES = [each for each in MADE if "default" in name(each)]
AT_REST = [each for each in MADE if each not in ALLOW_ALL]
ALLOWS = [each for each in AT_REST if each not in DENIES]
ASKED = open_flows(AT_REST, "shop")
STAGES = {
    "at rest": AT_REST,
    **{f"{count} made": MADE[:count] for count in range(1, len(MADE) + 1, 2)},
    "all made": MADE,
    "half opened": MADE[1:],
    "half removed": ALLOW_ALL + ALLOWS[7:],
}


def as_uds_cores(item):
    marks = {"labels": {"meshhooks.dev/package-uid": None}, "annotations": None}
    return edit(item, {"metadata": marks})


def watched(objects, *, may_open=ASKED):
    """A cluster on which no write may shut what is asked for, or open what is not."""
    cluster = testing.Cluster(objects, now=NOW)
    states = [open_flows(objects, "shop")]

    def check(operation):
        states.append(open_flows(cluster.objects(), "shop"))
        before, after = states[-2:]
        assert before & ASKED <= after <= before | may_open, operation

    cluster.after_write = check
    return cluster


def with_package(package, patch):
    return [
        edit(each, patch) if (each["kind"], name(each)) == ("Package", package) else each
        for each in AROUND
    ]


def marked(mark):
    return {"metadata": {"annotations": {f"meshhooks.dev/{mark}": "true"}}}


def policies_ready(cluster):
    every = (c for each in cluster.objects("Package") for c in each["status"]["conditions"])
    return [each["reason"] for each in every if each["type"] == "PoliciesReady"]


@pytest.mark.parametrize("stage", STAGES)
def test_format_2_is_migrated_from_any_stage(stage):
    cluster = watched([*AROUND, *STAGES[stage]])
    cluster.settle(HOOK, ON)
    assert open_flows(cluster.objects(), "shop") == ASKED
    assert len(cluster.objects(*KINDS)) == 10
    assert policies_ready(cluster) == ["InPlace"] * 2


@pytest.mark.parametrize("stage", STAGES)
def test_format_2_is_switched_off_from_any_stage(stage):
    cluster = watched([*AROUND, *STAGES[stage]], may_open=flows("shop"))
    cluster.settle(HOOK)
    assert cluster.objects(*KINDS) == []


def test_it_makes_no_object_and_keeps_the_names_and_the_scope_that_ztunnel_goes_by():
    cluster = watched([*AROUND, *AT_REST])
    runs = cluster.settle(HOOK, ON)
    assert [each for run in runs for kind in KINDS for each in run.created(kind)] == []
    denies = [cluster.fresh(each) for each in DENIES if each["kind"] == "AuthorizationPolicy"]
    assert ["selector" in each["spec"] for each in denies] == [False, False]
    others = [each for each in AROUND if each["kind"] not in ("Package", "ServiceEntry")]
    assert [cluster.fresh(each) for each in others] == others


@pytest.mark.parametrize("count", range(1, len(AT_REST) + 1, 3))
def test_uds_cores_are_migrated_from_any_stage(count):
    theirs = [each for each in AT_REST[::-1][:count] if not name(each).endswith("default-deny")]
    theirs = [each for each in theirs if "ingress-80-" not in name(each)]  # it needs a `selector`
    cluster = watched([*AROUND, *map(as_uds_cores, theirs)])
    cluster.settle(HOOK, ON)
    assert open_flows(cluster.objects(), "shop") == ASKED
    assert len(cluster.objects(*KINDS)) == 10


def test_while_ours_are_held_back_none_of_uds_cores_is_touched():
    theirs = [as_uds_cores(each) for each in ALLOWS if "protect-" in name(each)]
    revoked = {"rules": [{"from": [{"source": {"namespaces": ["old"]}}]}]}
    theirs = [edit(each, {"spec": revoked}) for each in theirs]
    [namespace] = [each for each in AROUND if each["kind"] == "Namespace"]
    cluster = watched([*AROUND, *theirs])
    cluster.apply(edit(namespace, {"metadata": {"labels": {"istio.io/use-waypoint": "door"}}}))
    cluster.settle(HOOK, ON)
    assert [each["spec"] for each in cluster.objects(*KINDS)] == [each["spec"] for each in theirs]


STOPPED = {
    "invalid": with_package("a", {"spec": {"network": {"expose": [{"host": "a"}]}}}),
    "released": with_package("a", marked("release")),
    "orphaned": [each for each in AROUND if each["kind"] != "Package"],
}


@pytest.mark.parametrize("how", STOPPED)
@pytest.mark.parametrize("others", [[], AT_REST], ids=["no set has begun", "each set is whole"])
def test_an_allow_all_goes_whatever_became_of_its_package(how, others):
    cluster = watched([*STOPPED[how], *ALLOW_ALL, *others])
    assert "NamespaceLeftOpen" not in cluster.settle(HOOK, ON)[-1].reasons
    assert [each for each in ALLOW_ALL if cluster.fresh(each)] == []


@pytest.mark.parametrize("how", [*STOPPED, "over a quota"])
def test_an_allow_all_that_alone_keeps_callers_in_stays_and_is_an_error(how):
    cluster = watched([*STOPPED.get(how, AROUND), *ALLOW_ALL, *ALLOWS[:5]])
    cluster.refuses = lambda operation: (
        "quota" if how not in STOPPED and "object" in operation else ""
    )
    message = cluster.settle(HOOK, ON)[-1].message("NamespaceLeftOpen")
    assert "NetworkPolicy shop/open-a-all-meanwhile keeps its whole namespace open" in message
    assert "InPlace" not in policies_ready(cluster)


def test_an_allow_all_stays_until_a_newer_rule_is_stored():
    newer = {"direction": "Ingress", "remoteNamespace": "other"}
    cluster = testing.Cluster(
        [*with_package("b", {"spec": {"network": {"allow": [newer]}}}), *MADE], now=NOW
    )
    cluster.refuses = lambda operation: "no" if "other" in str(operation.get("jsonPatch")) else ""
    cluster.settle(HOOK, ON)
    assert [each for each in ALLOW_ALL if not cluster.fresh(each)] == []


def test_an_allow_all_stays_if_the_policies_that_replace_it_have_just_gone():
    cluster = testing.Cluster([*AROUND, *AT_REST], now=NOW)
    cluster.settle(HOOK, ON)
    for each in ALLOW_ALL:
        cluster.apply(each)
    cluster.lag(*KINDS)
    for each in DENIES:
        cluster.delete(each)
    cluster.run(HOOK, ON)
    assert [each for each in ALLOW_ALL if not cluster.fresh(each)] == []


def test_the_allow_all_of_a_paused_package_is_an_error_until_the_pause_ends():
    cluster = watched([*with_package("a", marked("paused")), *MADE])
    assert "is paused" in cluster.settle(HOOK, ON)[-1].message("NamespaceLeftOpen")
    assert [name(each) for each in ALLOW_ALL if cluster.fresh(each)] == ["open-a-all-meanwhile"] * 2
    assert policies_ready(cluster)[1] == "NamespaceLeftOpen"


def test_what_format_2_released_is_named_and_can_be_handed_back():
    released = read("released.yaml")
    cluster = watched([*AROUND, *(each for each in AT_REST if "-a-" in name(each)), *released])
    cluster.apply(edit(released[0], {"metadata": {"name": "allow-bank", "uid": "another"}}))
    message = cluster.settle(HOOK, ON)[-1].message("PolicyNotAdopted")
    assert "allow-bank" not in message
    assert "annotate it meshhooks.dev/adopt-by=b" in message
    assert [each for each in released if f"{each['kind']} shop/{name(each)} " not in message] == []
    assert [cluster.fresh(each) for each in released] == released

    for each in released:
        cluster.apply(edit(each, {"metadata": {"annotations": {"meshhooks.dev/adopt-by": "b"}}}))
    cluster.settle(HOOK, ON)
    assert (len(cluster.objects(*KINDS)), policies_ready(cluster)) == (11, ["InPlace"] * 2)


def test_routes_on_both_apis_are_due_no_write():
    settings = {"packages": {"gateways": {"tenant": {"api": "both"}}}}
    assert (
        testing.settle(HOOK, read("gateway-api.yaml"), now=NOW, settings=settings).operations == []
    )
