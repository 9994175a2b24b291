"""What refresh_proxies rolls, and when."""

import pytest

from meshhooks import clock
from meshhooks.proxies import HOOK
from meshhooks.proxies.settings import window_is_open
from tests.builders import injector_config, injector_webhooks, manifest, stored
from tests.unit.harness import Run, edit, later
from tests.unit.scripted import Scripted
from tests.unit.world import istiod, namespace, pods_of, workload

OPT = "meshhooks.dev/refresh-proxies"
UNREADY = {"status": {"updatedReplicas": 1}}


def at(
    seconds, workloads, *, target="2", has="1", opt="true", istio=True, more=(), own=None, **options
):
    """The injector gives the tag `target`, and every pod has the tag `has`."""
    control = [
        injector_webhooks("default"),
        injector_config("default", target),
        istiod("default", istio),
    ]
    shop = namespace("shop", {"istio-injection": "enabled", OPT: opt})
    pods = [
        item
        for each in workloads
        for item in pods_of(each, has if has == "auto" else f"istio/proxyv2:{has}")
    ]
    objects = [*workloads, *control, shop, *pods, *more]
    own = {"minStaleSeconds": 0, "soakSeconds": 0, **(own or {})}
    run = Run(HOOK, objects, own, now=later(seconds), **options)
    run.rolled = [
        write.destroys.name for case in run.cases for write in case.writes if write.destroys
    ]
    run.workloads = [  # as their controllers have seen them
        edit(each, {"status": {"observedGeneration": each["metadata"]["generation"]}})
        if each["metadata"]["name"] in run.rolled
        else each
        for each in run.after()[: len(workloads)]
    ]
    return run


def shop(name="web", *kind, **options):
    return workload("shop", name, *kind, **options)


def pace(**limits):
    return {"rollingUpdate": limits}


def budget(allowed, app="web"):
    body = {"spec": {"selector": {"matchLabels": {"app": app}}}}
    body["status"] = {"disruptionsAllowed": allowed}
    return stored(manifest("policy/v1", "PodDisruptionBudget", "shop", "enough", **body))


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_roll_stamps_the_template_and_records_the_attempt_together(kind):
    run = at(0, [shop("web", kind)])
    [rolled] = run.workloads
    assert (run.rolled, run.events, run.gauge("proxy_rollouts")) == (
        ["web"],
        ["RefreshingProxy"],
        1,
    )
    assert rolled["spec"]["template"]["metadata"]["annotations"] == {
        "kubectl.kubernetes.io/restartedAt": later(0)
    }
    assert "default/2" in rolled["metadata"]["annotations"]["meshhooks.dev/proxy-refresh"]
    assert not run.preconditions[0].holds(rolled)
    assert at(0, [shop("web", kind, ready=False)]).reasons[-1] == "WorkloadNotReady"


@pytest.mark.parametrize(
    ("of_namespace", "own", "rolled"),
    [("", "", False), ("true", "false", False), ("", "true", True), ("false", "true", True)],
)
def test_only_what_opts_in_is_rolled(of_namespace, own, rolled):
    run = at(0, [shop(labels={OPT: own})], opt=of_namespace)
    assert (run.busy, run.reasons) == (rolled, ["ProxyStale"])


@pytest.mark.parametrize(
    ("kind", "spec", "if_it_opts_in_itself"),
    [
        ("Deployment", {"paused": True}, False),
        ("Deployment", {"strategy": {"type": "Recreate"}}, True),
        ("DaemonSet", {"updateStrategy": {"type": "OnDelete"}}, False),
        ("StatefulSet", {"updateStrategy": {"rollingUpdate": {"partition": 1}}}, False),
        ("StatefulSet", {"replicas": 1}, True),
        ("Deployment", {"replicas": 1, "strategy": pace(maxUnavailable=1)}, True),
        ("Deployment", {"replicas": 1, "strategy": pace(maxSurge=0)}, True),
        ("Deployment", {"strategy": pace(maxUnavailable="100%")}, True),
        ("StatefulSet", {"updateStrategy": pace(maxUnavailable="51%")}, True),
        ("DaemonSet", {"updateStrategy": pace(maxUnavailable=2)}, True),
    ],
)
def test_what_a_roll_would_not_cure_or_would_take_down_is_left_alone(
    kind, spec, if_it_opts_in_itself
):
    run = at(0, [shop("web", kind, **spec)])
    assert (run.busy, run.reasons) == (False, ["ProxyStale", "NotRolled"])
    assert (
        bool(at(0, [shop("web", kind, labels={OPT: "true"}, **spec)]).rolled)
        == if_it_opts_in_itself
    )
    assert at(0, [shop(replicas=1)]).rolled


@pytest.mark.parametrize(
    ("spec", "given", "rolled"),
    [
        ({"strategy": pace(maxUnavailable=1)}, budget(0), False),
        ({"strategy": pace(maxUnavailable=1)}, budget(1), True),
        ({"strategy": pace(maxUnavailable=1)}, budget(0, "other"), True),
        ({"strategy": pace(maxUnavailable=1), "labels": {OPT: "true"}}, budget(0), True),
        ({"replicas": 8}, budget(1), False),  # the default is 25%
        ({}, budget(0), True),  # which here is no pod, so it only surges
    ],
)
def test_a_roll_waits_while_it_would_break_a_budget(spec, given, rolled):
    run = at(0, [shop(**spec)], more=[given])
    assert bool(run.rolled) == rolled
    assert ("PodDisruptionBudget enough" in run.message("DisruptionBudget")) != rolled


def test_one_unclear_pod_spares_its_workload():
    def beside(image, **options):
        return at(
            0,
            [shop()],
            more=[edit(pods_of(shop(), image, **options)[1], {"metadata": {"name": "other"}})],
        )

    assert beside("istio/proxyv2:2").rolled
    assert beside("istio/proxyv2@sha256:ab").reasons[-1] == "NotRolled"
    assert (
        beside("istio/proxyv2:1", labels={"sidecar.istio.io/inject": "false"}).reasons[-1]
        == "NotRolled"
    )
    assert (
        beside("my/proxy:1", annotations={"sidecar.istio.io/proxyImage": "my/proxy:3"}).reasons[-1]
        == "NotRolled"
    )


@pytest.mark.parametrize(
    "change", [UNREADY, {"metadata": {"generation": 2}}, {"status": {"replicas": 3}}]
)
def test_a_workload_in_mid_rollout_waits_unless_it_is_stuck_on_auto(change):
    assert at(0, [edit(shop(), change)]).rolled == []
    assert at(0, [edit(shop(), change)], has="auto").rolled == ["web"]


def test_the_targets_istiod_must_be_ready():
    assert at(0, [shop()], istio=False).reasons[-1] == "IstiodNotReady"
    assert at(0, [shop()], istio=False, more=[istiod("other")]).rolled == []
    assert at(0, [shop()], more=[istiod("other", ready=False)]).rolled == ["web"]


def test_the_staleness_age_counts_from_when_this_target_was_first_seen():
    own = {"minStaleSeconds": 600}
    seen = at(0, [shop()], own=own)
    assert (seen.reasons[-1], at(599, seen.workloads, own=own).operations) == ("TooEarly", [])
    assert not seen.preconditions[0].holds(seen.workloads[0])
    assert at(600, seen.workloads, own=own).rolled == ["web"]
    assert at(600, seen.workloads, own=own, target="3").rolled == []
    assert at(600, at(5, seen.workloads, own=own, target="1").workloads, own=own).rolled == []


def test_rollouts_take_turns_under_the_cap():
    first = at(0, [shop(name) for name in "abc"])
    assert (first.rolled, first.reasons.count("RolloutQueued")) == (["a"], 2)
    busy = at(5, [edit(first.workloads[0], UNREADY), *first.workloads[1:]])
    assert (busy.operations, busy.reasons[1]) == ([], "RolloutUnderWay")
    second = at(10, first.workloads)
    assert (second.rolled, second.events) == (["b"], ["ProxyRefreshed", "RefreshingProxy"])
    assert at(0, [shop(name) for name in "abc"], own={"maxRollouts": 2}).rolled == ["a", "b"]
    assert at(10, [shop("0"), *first.workloads]).rolled == ["b"]


def test_a_narrowed_plan_counts_every_rollout_but_gives_no_place_away():
    assert at(0, [shop("a"), shop("b")], scope=lambda ref: ref.name == "b").rolled == ["b"]
    rolling = edit(at(0, [shop("a")]).workloads[0], UNREADY)
    assert at(5, [rolling, shop("b")], scope=lambda ref: ref.name == "b").rolled == []


def test_a_rollout_that_times_out_is_told_once_and_keeps_its_place():
    first = at(0, [shop("a"), shop("b")])
    stuck = [edit(first.workloads[0], UNREADY), first.workloads[1]]
    assert at(899, stuck).events == []
    late = at(900, stuck)
    assert (late.events, late.rolled) == (["RolloutTimedOut"], [])
    assert at(5000, late.workloads).operations == []
    assert at(901, late.after_a_kill()[:2]).events == ["RolloutTimedOut"]
    assert at(
        901, [edit(late.workloads[0], {"metadata": {"labels": {OPT: "false"}}}), stuck[1]]
    ).rolled == ["b"]
    assert at(901, late.workloads, target="3").rolled == ["a"]


def test_each_target_gets_one_attempt():
    done = at(10, at(0, [shop()]).workloads)
    reverted = edit(done.workloads[0], {"spec": {"template": {"metadata": {"annotations": None}}}})
    again = at(9000, [reverted])
    assert (again.busy, again.reasons) == (False, ["ProxyStale", "RollDidNotHelp"])
    assert "remove the annotation meshhooks.dev/" in again.message("RollDidNotHelp")
    assert "reverted the restart, as it would kubectl's" in again.message("RollDidNotHelp")
    assert "reverted" not in at(9000, done.workloads).message("RollDidNotHelp")
    assert at(20, done.workloads, has="2").operations == []
    assert at(20, done.workloads, has="2", target="1").rolled == ["web"]


def test_a_held_roll_is_not_announced():
    assert at(0, [shop()], cluster=Scripted(live=[])).events == []


NIGHT = {"days": ["Sun"], "start": "22:00", "end": "04:30"}


@pytest.mark.parametrize(
    ("window", "moment", "is_open"),
    [
        (NIGHT, "2026-03-01T20:59Z", False),
        (NIGHT, "2026-03-01T21:00Z", True),
        (NIGHT, "2026-03-02T03:29Z", True),
        (NIGHT, "2026-03-02T03:30Z", False),
        (NIGHT, "2026-03-01T02:00Z", False),
        (NIGHT, "2026-03-02T21:30Z", False),
        (NIGHT, "2026-03-29T20:00Z", True),  # summer time
        ({"start": "9:00", "end": "17:00"}, "2026-03-04T15:59Z", True),
        ({"start": "9:00", "end": "17:00"}, "2026-03-04T16:00Z", False),
        ({"start": "9:00", "end": "17:00"}, "2026-03-04T07:00Z", False),
        ({"days": ["Sat"], "start": "0:00", "end": "0:00"}, "2026-03-07T22:59Z", True),
    ],
)
def test_windows_follow_the_zones_wall_clock(window, moment, is_open):
    assert window_is_open([window], "Europe/Berlin", clock.now(moment)) == is_open


def test_a_roll_waits_for_its_window():
    window = {"windows": [{"start": "11:00", "end": "12:00"}]}
    assert at(0, [shop()], own=window).reasons[-1] == "OutsideWindow"
    assert at(0, [shop()], own={**window, "timeZone": "Europe/Berlin"}).rolled == ["web"]


def test_a_workload_that_is_rolled_again_holds_one_place():
    rolling = edit(at(0, [shop("a")]).workloads[0], UNREADY)
    run = at(5, [rolling, shop("b")], target="3", own={"maxRollouts": 2})
    assert (run.rolled, run.gauge("proxy_rollouts")) == (["a", "b"], 2)


def test_a_target_that_goes_away_ends_no_rollout_but_earns_a_finished_one_a_new_attempt():
    rolling = edit(at(0, [shop()]).workloads[0], UNREADY)
    waiting = at(5, [rolling], target="3", istio=False).workloads
    assert at(7, at(6, waiting, target="1").workloads, target="1").gauge("proxy_rollouts") == 1

    done = at(10, at(0, [shop()]).workloads).workloads
    came_right = at(30, at(20, done, target="3", istio=False).workloads, target="1").workloads
    assert at(40, came_right).rolled == ["web"]


def test_a_refused_roll_gives_its_place_to_the_next():
    cluster = Scripted(admit=lambda target: "frozen" if target.name == "a" else 0)
    run = at(0, [shop(name) for name in "abc"], cluster=cluster)
    assert run.rolled == ["b"]
    assert run.events == ["RefreshingProxy"]
    assert run.gauge("proxy_rollouts") == 1
    assert run.message("WriteRefused") == "The API server refused Deployment shop/a: frozen"
