"""Retries, order and Events, from run to run. A project and a number name a public bug report."""

import pytest

from meshhooks.cluster.api import UnavailableError
from meshhooks.engine.cache import RunCache
from meshhooks.protocol.stops import NO_KILL
from meshhooks.sidecars import HOOK
from meshhooks.sidecars.progress import Tries
from tests.builders import manifest, stored
from tests.unit.harness import Run, edit, later
from tests.unit.scripted import Scripted, refusing
from tests.unit.world import WAITING, container, ended, pod

DONE, PROXY = container("work", ended()), container("istio-proxy")


def at(seconds, objects, error="", own=None, forbidden=False):
    """A run in which the first method of each stop that is due ends with `error`."""
    return Run(
        HOOK, objects, own, now=later(seconds), cluster=Scripted(stop=error, forbidden=forbidden)
    )


def then(run, *containers, phase="Running"):
    """The pod after a run, once the kubelet reports these states."""
    return [edit(run.after()[0], {"status": pod(DONE, *containers, phase=phase)["status"]})]


def labels(objects):
    return objects[0]["metadata"]["labels"]


def test_success_is_the_containers_status_and_gets_one_event():
    asked = at(0, [pod(DONE, PROXY)], "the stream broke")
    assert asked.events == []
    assert labels(asked.after())["meshhooks.dev/stopping"] == "true"

    seen = at(3, then(asked, container("istio-proxy", ended()), phase="Succeeded"))
    assert seen.events == ["SidecarStopped"]
    assert seen.created("Event")[0]["type"] == "Normal"
    assert at(4, seen.after()).cases == []


def test_an_event_that_a_kill_cut_off_is_sent_again_under_its_name():
    seen = at(
        3, then(at(0, [pod(DONE, PROXY)]), container("istio-proxy", ended()), phase="Succeeded")
    )
    [lost], [again] = seen.created("Event"), at(9, seen.after_a_kill()).created("Event")
    assert again["metadata"] == lost["metadata"]


def test_an_injected_sidecar_is_found_in_the_live_pod_whose_spec_is_never_changed():
    """tekton 4731, 3906."""
    job = stored(
        manifest(
            "batch/v1", "Job", "jobs", "job", spec={"template": {"spec": {"containers": [DONE]}}}
        )
    )
    run = at(0, [job, stored(pod(DONE, PROXY), owner=job)])
    assert [stop.container for stop in run.stops] == ["istio-proxy"]
    assert [list(operation["mergePatch"]) for operation in run.operations] == [["metadata"]]


def test_a_stop_rests_on_the_pods_uid_container_and_record():
    """kuma 13617."""
    stuck = pod(DONE, PROXY)

    def stops_if_live(*live):
        return Run(HOOK, [stuck], cluster=Scripted(live)).stops

    assert stops_if_live(stuck)[0].container_id == "containerd://istio-proxy"
    assert not stops_if_live()
    assert not stops_if_live(edit(stuck, {"metadata": {"uid": "a namesake's"}}))
    assert not stops_if_live(*at(0, [stuck]).after())
    assert not stops_if_live(edit(stuck, {"metadata": {"deletionTimestamp": later(0)}}))
    assert at(20, at(0, [stuck]).after()).stops


def test_an_accepted_stop_that_ends_nothing_has_failed_and_the_next_method_follows():
    """linkerd2 8033."""
    asked = at(0, [pod(DONE, PROXY)])
    waiting = at(14, asked.after())
    assert (waiting.reasons, waiting.stops, waiting.operations, waiting.busy) == (
        ["Stopping"],
        [],
        [],
        True,
    )
    assert waiting.gauge("sidecar_pods_waiting", reason="Stopping") == 1

    again = at(15, asked.after())
    assert [method.port for method in again.stops[0].methods] == [15000, 15020, 0]
    assert again.events == ["StopFailed"]
    assert "was accepted, but it did not end" in again.message("StopFailed")


def test_retries_back_off_to_a_cap_and_each_outcome_is_told_once():
    objects, tried, events = [pod(DONE, PROXY)], [], []
    for seconds in range(0, 1800, 15):
        run = at(seconds, objects, "exit 126")
        objects, tried, events = (
            run.after(),
            tried + [seconds] * len(run.stops),
            events + run.events,
        )
    assert tried == [0, 15, 45, 105, 225, 465, 765, 1065]
    assert events == ["StopFailed", "StopAbandoned"]
    assert "after 8 attempts" in run.message("StopAbandoned")
    assert "exit 126" in run.message("StopAbandoned")
    assert (run.busy, run.gauge("sidecar_pods_given_up", reason="StopAbandoned")) == (False, 1)

    reset = edit(objects[0], {"metadata": {"annotations": None}})
    assert at(1800, [reset]).stops


def test_a_failure_is_shown_while_it_backs_off():
    run = at(1, at(0, [pod(DONE, container("linkerd-proxy"))], "HTTP 404").after())
    assert (run.stops, run.events, run.busy) == ([], [], True)
    assert "proxy-admin-shutdown" in run.message("StopFailed")


@pytest.mark.parametrize(
    ("sidecar", "patience"),
    [
        (container("consul-dataplane"), 45),
        (container("consul-dataplane", args=["-shutdown-grace-period-seconds=90"]), 105),
        (container("linkerd-proxy"), 135),
    ],
)
def test_a_sidecar_that_waits_out_its_grace_has_not_failed(sidecar, patience):
    asked = at(0, [pod(DONE, sidecar)]).after()
    assert at(patience - 1, asked).reasons == ["Stopping"]
    assert at(patience, asked).events == ["StopFailed"]


def test_a_refused_request_gets_no_grace():
    assert at(15, at(0, [pod(DONE, container("consul-dataplane"))], "HTTP 500").after()).stops


def test_a_request_with_no_answer_may_have_worked():
    asked = at(0, [pod(DONE, PROXY)], "no answer in 4 s").after()
    assert at(14, asked).reasons == ["Stopping"]
    assert at(15, asked).events == ["StopFailed"]


def test_a_proxy_that_is_still_starting_is_left_to_start():
    def starting(ready):
        made = pod(DONE, container("istio-proxy", {"running": {"startedAt": later(0)}}))
        made["status"]["containerStatuses"][0]["ready"] = ready
        return [made]

    early = at(179, starting(ready=False))
    assert (early.reasons, early.stops, early.busy) == (["SidecarStarting"], [], True)
    assert at(1, starting(ready=True)).stops
    assert at(180, starting(ready=False)).stops


def test_a_shipper_gets_its_delay_and_keeps_the_mesh_meanwhile():
    just_done = container("work", {"terminated": {"exitCode": 0, "finishedAt": later(0)}})
    assigned = {"meshhooks.dev/sidecars": "logs=sigterm"}
    objects = [pod(just_done, container("logs"), PROXY, annotations=assigned)]
    own = {"catalogue": {"sigterm": {"delaySeconds": 60}}}

    def due(run):
        return [stop.container for stop in run.stops if not stop.waits]

    assert due(at(59, objects, own=own)) == []
    assert "StopDelayed" in at(59, objects, own=own).reasons
    asked = at(60, objects, own=own)
    assert due(asked) == ["logs"]
    assert due(at(89, asked.after(), own=own)) == []
    assert due(at(90, asked.after(), own=own)) == ["istio-proxy"]


def test_an_image_with_no_kill_is_given_up_at_once_until_ephemeral_is_allowed():
    vault = container("vault-agent", securityContext={"runAsUser": 100})
    tried = at(0, [pod(DONE, vault)], NO_KILL).after()
    told = at(1, tried)
    assert told.events == ["SidecarUnstoppable"]
    assert NO_KILL in told.message("SidecarUnstoppable")
    assert "needs `ephemeral` in sidecars.methods" in told.message("SidecarUnstoppable")
    assert at(600, told.after()).busy is False

    [stop] = at(600, told.after(), own={"methods": ["signal", "ephemeral"]}).stops
    assert [method.type for method in stop.methods] == ["ephemeral"]


def test_a_denial_is_told_at_once_and_only_once():
    first = at(0, [pod(DONE, PROXY)], "forbidden: grant `get`", forbidden=True)
    assert first.events == ["StopForbidden"]
    assert "grant `get`" in first.created("Event")[0]["message"]
    assert at(20, first.after(), "forbidden", forbidden=True).events == ["StopFailed"]


def test_a_sidecar_that_exits_non_zero_is_reported():
    """cloud-sql-proxy 2372."""
    run = at(3, then(at(0, [pod(DONE, PROXY)]), container("istio-proxy", ended(2)), phase="Failed"))
    [event] = run.created("Event")
    assert (event["reason"], event["type"]) == ("SidecarFailed", "Warning")
    assert "exited 2" in event["message"]


def test_attempts_count_across_a_sidecars_restarts():
    asked = at(0, [pod(DONE, PROXY, restartPolicy="OnFailure")], own={"maxAttempts": 1})
    assert at(
        20, then(asked, container("istio-proxy", ended(1))), own={"maxAttempts": 1}
    ).events == ["StopAbandoned"]
    assert at(20, then(asked, container("istio-proxy", WAITING))).reasons[-1] == "SidecarRestarting"


def test_the_mesh_proxy_waits_for_the_others_to_end():
    """opentelemetry-operator 4065."""
    first = at(0, [pod(DONE, PROXY, container("daprd"))])
    assert [(stop.container, stop.waits) for stop in first.stops] == [
        ("daprd", False),
        ("istio-proxy", True),
    ]
    assert [stop.waits for stop in at(5, first.after()).stops] == [True]

    second = at(5, then(first, PROXY, container("daprd", ended())))
    assert [(stop.container, stop.waits) for stop in second.stops] == [("istio-proxy", False)]
    assert second.events == ["SidecarStopped"]


def test_no_failure_holds_the_mesh_proxy_for_ever():
    failing = at(
        15, at(0, [pod(DONE, PROXY, container("daprd"))], "HTTP 401").after(), "HTTP 401"
    ).after()
    assert [stop.waits for stop in at(29, failing).stops] == [True]
    assert [stop.waits for stop in at(30, failing).stops] == [False]
    for other in (
        container("cloud-sql-proxy"),
        container("daprd", WAITING),
        container("linkerd-proxy"),
    ):
        assert at(0, [pod(DONE, other, PROXY)]).stops[-1].waits is False


def test_kubitzers_marks_come_only_once_the_sidecars_have_stopped():
    asked = at(0, [pod(DONE, PROXY, labels={"kubitzer.io/terminate-sidecars": "true"})])
    assert labels(asked.after())["kubitzer.io/terminate-sidecars"] == "true"

    [marked] = at(3, then(asked, container("istio-proxy", ended()), phase="Succeeded")).after()
    assert marked["metadata"]["labels"] == {"kubitzer.io/terminate-sidecars": "already-handled"}
    assert marked["metadata"]["annotations"]["events.kubitzer.io/prevent-processing"] == "true"


def test_a_pod_that_opts_out_midway_leaves_the_watch():
    opted_out = edit(
        at(0, [pod(DONE, PROXY)]).after()[0],
        {"metadata": {"labels": {"meshhooks.dev/stop-sidecars": "false"}}},
    )
    assert "meshhooks.dev/stopping" not in labels(at(20, [opted_out]).after())


def test_a_held_case_records_nothing():
    run = Run(HOOK, [pod(DONE, PROXY, container("cloud-sql-proxy"))], cluster=Scripted(live=[]))
    assert run.operations == []


def test_untried_pods_go_before_those_that_may_hang():
    """argo 10612."""
    tried = at(0, [pod(DONE, PROXY, name="a")], "no answer").after()
    assert [case.subject.name for case in at(20, [*tried, pod(DONE, PROXY, name="b")]).cases] == [
        "b",
        "a",
    ]


@pytest.mark.parametrize(
    "record",
    [
        "{",
        "[]",
        '{"istio-proxy": 3}',
        '{"istio-proxy": {"attempts": "9"}}',
        '{"istio-proxy": {"attempts": 1, "last": "2999-01-01"}}',
    ],
)
def test_a_damaged_record_holds_nothing_up(record):
    assert at(0, [pod(DONE, PROXY, annotations={"meshhooks.dev/stop-attempts": record})]).stops


def test_a_restarting_sidecar_does_not_free_the_proxy_while_another_flushes():
    run = at(0, [pod(DONE, container("daprd"), container("vault-agent", WAITING), PROXY)])
    assert [(stop.container, stop.waits) for stop in run.stops] == [
        ("daprd", False),
        ("istio-proxy", True),
    ]


def test_a_fix_is_offered_only_for_an_endpoint_that_is_off():
    def message(error):
        return at(1, at(0, [pod(DONE, container("linkerd-proxy"))], error).after()).message(
            "StopFailed"
        )

    assert "HTTP 404; annotate" in message("HTTP 404")
    assert "nothing listens there; annotate" in message("nothing listens there")
    assert "annotate" not in message("HTTP 403")


def test_a_pod_leaves_the_watch_once_all_that_was_asked_has_ended():
    kuma = container("kuma-sidecar")
    asked = at(0, [pod(DONE, kuma, container("daprd"))])
    assert "meshhooks.dev/stopping" not in labels(
        at(3, then(asked, kuma, container("daprd", ended()))).after()
    )


def test_a_kubitzer_pod_that_finished_unseen_is_still_marked():
    finished = pod(
        DONE,
        container("istio-proxy", ended()),
        labels={"kubitzer.io/terminate-sidecars": "true"},
        phase="Succeeded",
    )
    assert labels(at(0, [finished]).after()) == {
        "kubitzer.io/terminate-sidecars": "already-handled"
    }


def test_a_retry_waits_out_the_last_second_too():
    assert (
        Run(HOOK, at(0, [pod(DONE, PROXY)]).after(), now=later(14).replace("Z", ".9Z")).stops == []
    )


def test_a_second_of_clock_skew_is_no_reason_to_retry():
    assert at(-1, at(0, [pod(DONE, PROXY)]).after()).stops == []


def under_a_policy(seconds, objects, cache, own=None):
    """A run on a cluster that refuses every update of a pod, and whose sidecars do not end."""
    cluster = Scripted(admit=refusing("pods are frozen", "Pod"), stop="exit 1")
    run = Run(HOOK, objects, own, now=later(seconds), cluster=cluster, cache=cache)
    run.stopped = [name for _, name in cluster.stopped]
    return run


def test_the_back_off_holds_where_the_record_is_refused():
    stuck, cache, tried = [pod(DONE, PROXY)], RunCache(), []
    for seconds in range(0, 300, 5):
        run = under_a_policy(seconds, stuck, cache, {"maxAttempts": 3})
        tried += [seconds] if run.stopped else []
        assert "pods are frozen" in run.message("WriteRefused")
    assert tried == [0, 15, 45]
    assert "StopAbandoned" in run.reasons

    lifted = Run(HOOK, stuck, {"maxAttempts": 3}, now=later(400), cluster=Scripted(), cache=cache)
    assert lifted.events == ["StopAbandoned"]
    assert (
        '"attempts":3'
        in lifted.after()[0]["metadata"]["annotations"]["meshhooks.dev/stop-attempts"]
    )


def test_the_mesh_proxy_is_not_held_for_ever_where_the_record_is_refused():
    stuck, cache = [pod(DONE, PROXY, container("daprd"))], RunCache()
    assert under_a_policy(0, stuck, cache).stopped == ["daprd"]
    assert under_a_policy(30, stuck, cache).stopped == ["daprd", "istio-proxy"]


def test_a_snapshot_that_lacks_the_new_record_repeats_neither_the_stop_nor_the_write():
    stuck, cache = [pod(DONE, PROXY)], RunCache()
    live = Run(HOOK, stuck, cluster=Scripted(), cache=cache).after()
    lagging = Run(HOOK, stuck, now=later(1), cluster=Scripted(live), cache=cache)
    assert lagging.stops == []
    assert lagging.operations == []


def test_a_record_that_is_removed_by_hand_starts_again_despite_the_cache():
    stuck, cache = [pod(DONE, PROXY)], RunCache()
    recorded = Run(HOOK, stuck, cluster=Scripted(), cache=cache).after()
    Run(HOOK, recorded, now=later(1), cluster=Scripted(), cache=cache)
    assert Run(HOOK, stuck, now=later(2), cluster=Scripted(), cache=cache).stops


@pytest.mark.parametrize("status", [0, 429, 503])
def test_no_answer_is_no_attempt(status):
    run = at(0, [pod(DONE, PROXY)], UnavailableError(status, "not now"))
    assert run.operations == []
    assert "not now" in run.message("WorkHeld")


def test_a_record_with_only_words_gives_the_causes_that_they_name():
    error = f"SIGTERM by exec: {NO_KILL}; POST :1/quit: no answer in 4 s; exec `a`: exit 1"
    assert Tries(error=error).failures == {
        "SIGTERM by exec": "noKill",
        "POST :1/quit": "noAnswer",
        "exec `a`": "other",
    }
    assert Tries(error=error, causes={"exec `a`": "other"}).failures == {"exec `a`": "other"}
