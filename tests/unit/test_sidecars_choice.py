"""Which pods stop_sidecars acts on.

A project and a number name a public bug report of that peer.
"""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshhooks import Snapshots, clock
from meshhooks.errors import InputError
from meshhooks.previews import preview
from meshhooks.previews.sources import Files
from meshhooks.sidecars import HOOK
from tests.builders import EARLIER, NOW, manifest, stored
from tests.unit.harness import Run, edit
from tests.unit.world import RUNNING, WAITING, container, ended, pod

PROXY, DONE = container("istio-proxy"), container("work", ended())


def stopped(*pods, **own):
    return [stop.container for stop in Run(HOOK, pods, own).stops]


def rule(operator, *codes, action="Restart"):
    return [{"action": action, "exitCodes": {"operator": operator, "values": list(codes)}}]


@pytest.mark.parametrize(
    ("policy", "state", "stops"),
    [
        ("Never", ended(0), True),
        pytest.param("Never", ended(1), True, id="uds-core 687: failed work frees its proxy"),
        ("OnFailure", ended(0), True),
        pytest.param(
            "OnFailure",
            ended(1),
            False,
            id="uds-core 913, sidecar-cleaner 3: a retry needs its proxy",
        ),
        ("OnFailure", {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}, False),
        pytest.param("Always", ended(0), False, id="kuma 1497: never under Always"),
        ("Never", RUNNING, False),
        ("Never", WAITING, False),
        pytest.param("Never", None, False, id="uds-core 54: a status that is not there yet"),
    ],
)
def test_work_must_have_ended_for_good(policy, state, stops):
    assert (
        stopped(pod(container("work", state), PROXY, restartPolicy=policy))
        == ["istio-proxy"] * stops
    )


@pytest.mark.parametrize(
    ("policy", "code", "own", "stops"),
    [
        ("Never", 42, {"restartPolicy": "Never", "restartPolicyRules": rule("In", 42)}, False),
        ("Never", 1, {"restartPolicy": "Never", "restartPolicyRules": rule("In", 42)}, True),
        ("Never", 0, {"restartPolicy": "Never", "restartPolicyRules": rule("NotIn", 42)}, False),
        ("Never", 7, {"restartPolicyRules": rule("In", 7, action="RestartAllContainers")}, False),
        ("Never", 1, {"restartPolicy": "OnFailure"}, False),
        ("OnFailure", 1, {"restartPolicy": "Never"}, True),
    ],
)
def test_a_containers_own_restart_rules_come_first(policy, code, own, stops):
    assert (
        stopped(pod(container("work", ended(code), **own), PROXY, restartPolicy=policy))
        == ["istio-proxy"] * stops
    )


@pytest.mark.parametrize(
    ("labels", "stops"),
    [
        ({"job-name": "a"}, True),
        ({"batch.kubernetes.io/job-name": "a"}, True),
        (
            {
                "job-name": "a",
                "batch.kubernetes.io/job-name": "a",
                "kubitzer.io/terminate-sidecars": "true",
            },
            True,
        ),
        ({"kubitzer.io/terminate-sidecars": "true"}, True),
        pytest.param(
            {"meshhooks.dev/stop-sidecars": "true"}, True, id="kuma 2848: any pod can opt in"
        ),
        ({}, False),
        ({"kubitzer.io/terminate-sidecars": "already-handled"}, False),
        ({"meshhooks.dev/stopping": "true"}, False),
        ({"job-name": "a", "meshhooks.dev/stop-sidecars": "false"}, False),
        ({"meshhooks.dev/stop-sidecars": "true", "kubitzer.io/terminate-sidecars": "false"}, False),
    ],
)
@pytest.mark.parametrize("watch_all", [False, True])
def test_labels_choose_the_pods(labels, stops, watch_all):
    assert (
        stopped(pod(DONE, PROXY, labels=labels), watchAllPods=watch_all) == ["istio-proxy"] * stops
    )


@pytest.mark.parametrize(
    "spared",
    [
        pod(DONE, PROXY, annotations={"aoe.com/sidecar-cleaner": "embedded"}),
        pod(DONE, PROXY, container("istio-quitquitquit", ended())),
        pod(PROXY),
        pod(DONE, PROXY, phase="Unknown"),
        stored(pod(DONE, PROXY), deletionTimestamp="2026-03-02T09:59:59Z"),
        pytest.param(pod(DONE, container("wait"), PROXY), id="argo 1282: wait is work"),
        pod(DONE, container("istio-worker"), PROXY),
        pytest.param(
            pod(DONE, container("istio-proxy", ended())),
            id="uds-core 972, airflow 34500: already stopped",
        ),
        pytest.param(
            pod(DONE, initContainers=[{"name": "istio-proxy", "restartPolicy": "Always"}]),
            id="istio 51883",
        ),
    ],
)
def test_these_pods_are_left_alone(spared):
    run = Run(HOOK, [spared], now=EARLIER)
    assert (run.stops, run.operations) == ([], [])
    assert run.cases[0].checks[-1][1] is False
    assert run.cases[0].verdict != "nothing to do"


def test_statuses_are_matched_by_name():
    """airflow 67934."""
    assert stopped(pod(container("work"), container("istio-proxy", ended()))) == []
    assert stopped(pod(PROXY, DONE)) == ["istio-proxy"]


def test_a_classic_sidecar_is_stopped_beside_a_native_one():
    native = [{"name": "istio-proxy", "restartPolicy": "Always"}]
    assert stopped(pod(DONE, container("daprd"), initContainers=native)) == ["daprd"]


def test_a_manual_selector_job_is_found_by_its_owner_when_all_pods_are_watched():
    def owned(api_version):
        return stored(
            pod(DONE, PROXY, labels={}), owner=stored(manifest(api_version, "Job", "jobs", "j"))
        )

    assert stopped(owned("batch/v1")) == []
    assert stopped(owned("batch/v1"), watchAllPods=True) == ["istio-proxy"]
    assert stopped(owned("batch.volcano.sh/v1alpha1"), watchAllPods=True) == []


def test_settings_include_and_exclude_namespaces():
    pods = [pod(DONE, PROXY, namespace=name) for name in "abc"]
    run = Run(HOOK, pods, {"namespaces": {"include": ["a", "b"], "exclude": ["b"]}})
    assert [case.subject.namespace for case in run.cases if case.stops] == ["a"]


@pytest.mark.parametrize("phase", ["Succeeded", "Failed"])
def test_finished_job_pods_stay_out_of_the_watch(phase):
    assert not any(
        Run(HOOK, [pod(DONE, phase=phase)], {"watchAllPods": phase == "Failed"}).results.values()
    )


def test_an_unknown_container_is_named():
    run = Run(HOOK, [pod(DONE, container("fluent-bit"), PROXY)], now=EARLIER)
    assert (run.findings[0].severity, run.operations) == ("info", [])
    assert "fluent-bit has not" in run.message("HeldByUnknownContainer")
    assert run.gauge("sidecar_pods_waiting", reason="HeldByUnknownContainer", namespace="jobs") == 1
    assert Run(HOOK, [pod(container("work"), container("fluent-bit"), PROXY)]).findings == []


def test_a_pod_that_is_held_for_long_gets_one_event_and_a_gauge():
    held = [pod(DONE, container("fluent-bit"), PROXY)]
    assert Run(HOOK, held, now="2026-03-02T08:14:59Z").events == []

    first = Run(HOOK, held, now="2026-03-02T08:15:00Z")
    [event] = first.created("Event")
    assert (event["reason"], event["type"]) == ("HeldByUnknownContainer", "Warning")
    assert first.stops == []
    second = Run(HOOK, first.after())
    assert second.operations == []
    assert second.gauge("sidecar_pods_held", namespace="jobs") == 1


def test_work_that_is_named_as_such_holds_nothing():
    named = {"meshhooks.dev/sidecars": "train=work"}
    run = Run(HOOK, [pod(DONE, container("train"), PROXY, annotations=named)])
    assert (run.findings, run.stops) == ([], [])


def test_work_that_waits_to_be_restarted_is_no_long_hold():
    assert Run(HOOK, [pod(DONE, container("retrying", WAITING), PROXY)]).events == []


HELM_TEST = {"when": "metadata.annotations.\"helm.sh/hook\" == 'test'"}
TRAINING = {"selector": {"matchLabels": {"training.kubeflow.org/job-role": "master"}}}
IMPORTER = {"selector": {"matchExpressions": [{"key": "importer", "operator": "Exists"}]}}


@pytest.mark.parametrize(
    ("rules", "labels", "hook", "stops"),
    [
        pytest.param([HELM_TEST], {}, "test", True, id="istio 13166"),
        ([HELM_TEST], {}, "pre-install", False),
        ([TRAINING], {"training.kubeflow.org/job-role": "master"}, "", True),
        ([TRAINING], {"training.kubeflow.org/job-role": "worker"}, "", False),
        ([TRAINING, IMPORTER], {"importer": ""}, "", True),
        ([IMPORTER | HELM_TEST], {"importer": "a"}, "test", True),
        ([IMPORTER | HELM_TEST], {"importer": "a"}, "", False),
        ([IMPORTER | HELM_TEST], {}, "test", False),
        ([HELM_TEST], {"meshhooks.dev/stop-sidecars": "false"}, "test", False),
    ],
)
@pytest.mark.parametrize("watch_all", [False, True])
def test_the_settings_choose_pods_that_cannot_be_labelled(rules, labels, hook, stops, watch_all):
    bare = pod(DONE, PROXY, labels=labels, annotations={"helm.sh/hook": hook})
    assert stopped(bare, choose=rules, watchAllPods=watch_all) == ["istio-proxy"] * stops


def test_a_selector_narrows_the_watch_and_no_rule_watches_servers():
    def watched(rule, item):
        return any(Run(HOOK, [item], {"choose": [rule]}).results.values())

    assert watched(HELM_TEST, pod(DONE, PROXY, labels={}))
    assert not watched(IMPORTER | HELM_TEST, pod(DONE, PROXY, labels={}))
    assert not watched(HELM_TEST, pod(DONE, PROXY, labels={}, restartPolicy="Always"))


def test_a_rule_that_fails_on_a_pod_is_named_and_spoils_no_other_rule():
    failing = {"when": "contains(metadata.annotations.absent, 'x')"}
    bare = pod(DONE, PROXY, labels={"importer": "a"})
    assert "sidecars.choose[0].when" in Run(HOOK, [bare], {"choose": [failing]}).message(
        "ConditionFailed"
    )
    assert stopped(bare, choose=[failing, IMPORTER]) == ["istio-proxy"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({}, "would choose every pod"),
        ({"selector": {}}, "would choose every pod"),
        ({"selector": "app=x"}, "must be a mapping"),
        ({"selector": {"app": "x"}}, "is not a known key"),
        ({"selector": {"matchLabels": {"no spaces": "x"}}}, "a label's key"),
        ({"selector": {"matchLabels": {"app": "a,b"}}}, "a label's value"),
        ({"selector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "give it `values`"),
        (
            {
                "selector": {
                    "matchExpressions": [{"key": "a", "operator": "Exists", "values": ["b"]}]
                }
            },
            "remove its `values`",
        ),
        ({"when": "a =="}, "cannot be used"),
    ],
)
def test_a_rule_that_the_runtime_could_not_watch_is_refused(rule, message):
    with pytest.raises(InputError, match=message):
        Run(HOOK, [], {"choose": [rule]})


def test_a_sidecar_whose_image_may_still_be_on_its_way_is_waited_for():
    slow = pod(DONE, container("istio-proxy", WAITING), phase="Pending")
    run = Run(HOOK, [slow], now="2026-03-02T08:01:59Z")
    assert [(each.severity, each.reason) for each in run.findings] == [("info", "SidecarStarting")]


def test_a_sidecar_that_never_started_is_named():
    run = Run(HOOK, [pod(DONE, PROXY, container("daprd", WAITING), phase="Pending")])
    assert (run.reasons, run.stops) == (["SidecarNeverStarted"], [])
    assert "daprd never started" in run.message("SidecarNeverStarted")


def test_a_running_pod_is_warned_in_advance_and_gets_no_write():
    pods = [
        pod(
            container("work"),
            container("cloud-sql-proxy", args=args),
            container("kuma-sidecar"),
            name=name,
        )
        for name, args in (("a", []), ("b", ["--quitquitquit"]), ("c", []))
    ]
    run = Run(HOOK, pods)
    assert [case.subject.name for case in run.cases if case.findings] == ["a", "c"]
    assert "--quitquitquit" in run.message("WillNotStop")
    assert not run.busy


def test_an_annotation_assigns_a_container_to_an_entry_and_supplies_nothing_else():
    """airflow 39694."""

    def assigned(text):
        return Run(
            HOOK,
            [
                pod(
                    DONE,
                    container("db", args=["--quitquitquit"]),
                    annotations={"meshhooks.dev/sidecars": text},
                )
            ],
        )

    assert str(assigned(" db = cloud-sql-proxy,").stops[0].methods[0]) == "POST :9091/quitquitquit"
    for text in ("db=rm -rf /", "db", "absent=istio"):
        assert (assigned(text).stops, assigned(text).reasons[0]) == ([], "BadAssignment")


def test_the_filter_is_quiet_about_what_does_not_matter_and_keeps_secrets_out():
    env = [
        {"name": "PASSWORD", "value": "hunter2"},
        {"name": "CSQL_PROXY_ADMIN_PORT", "value": "hunter2"},
    ]
    sidecar = container(
        "cloud-sql-proxy",
        args=["--token", "hunter2", "--quitquitquit", "hunter2", "-instances=hunter2"],
        env=env,
    )
    before = pod(
        container("work", args=["hunter2"], env=env), sidecar, annotations={"note": "hunter2"}
    )
    after = edit(
        before,
        {
            "metadata": {"resourceVersion": "9", "labels": {"a": "b"}},
            "status": {"podIP": "10.1.1.1"},
        },
    )
    assert Run(HOOK, [before]).results == Run(HOOK, [after]).results
    assert "hunter2" not in str(Run(HOOK, [before]).results)


def test_a_deletion_changes_the_filters_result_only_once_a_container_has_ended():
    def changes(before):
        after = edit(before, {"metadata": {"deletionTimestamp": "2026-03-02T09:59:59Z"}})
        return Run(HOOK, [before]).results != Run(HOOK, [after]).results

    assert not changes(pod(container("work"), PROXY))
    assert changes(pod(DONE, PROXY))


def test_no_check_claims_that_a_running_pod_is_not_being_deleted():
    leaving = stored(pod(container("work"), PROXY), deletionTimestamp="2026-03-02T09:59:59Z")
    [case] = Run(HOOK, [leaving]).cases
    assert case.verdict == "its work may still run"
    assert "it is not being deleted" not in [check.statement for check in case.checks]


STATES = st.sampled_from([RUNNING, WAITING, None, ended(0), ended(0), ended(1), ended(42)])
POLICIES = st.sampled_from(["Never", "Never", "OnFailure", "Always"])
# Work in a sidecar's image, or under its prefix, is still work.
DISGUISES = st.sampled_from(
    [
        {},
        {"image": "istio/proxyv2:1.30.3", "command": ["curl", "localhost"]},
        {"image": "hashicorp/vault:1.17", "args": ["operator", "raft", "snapshot"]},
        {"image": "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2", "command": ["sh", "-c", "x"]},
    ]
)
OWN = st.fixed_dictionaries(
    {},
    optional={
        "restartPolicy": POLICIES,
        "restartPolicyRules": st.sampled_from([rule("In", 42), rule("NotIn", 0, 1)]),
    },
)


@settings(max_examples=300)
@given(
    POLICIES,
    st.lists(st.tuples(STATES, OWN), max_size=3),
    st.tuples(STATES, OWN),
    DISGUISES,
    st.sampled_from(["job", "rule"]),
    st.sampled_from(["name", "image", "annotation"]),
)
def test_no_pod_with_work_that_may_still_run_has_a_sidecar_stopped(
    policy, work, sidecar, disguise, chosen_by, known_by
):
    def may_run(state, own):
        code = (state or {}).get("terminated", {}).get("exitCode")
        kept = {"Never": (0, 1, 42), "OnFailure": (0,), "Always": ()}[
            own.get("restartPolicy", policy)
        ]
        return code not in kept or (code == 42 and "restartPolicyRules" in own)

    containers = [
        container(f"work-{n}", state, **own, **disguise) for n, (state, own) in enumerate(work)
    ]
    image = {"image": "istio/proxyv2:1.30.3"} if known_by == "image" else {}
    name = "istio-proxy" if known_by == "name" else "helper"
    made = pod(
        *containers,
        container(name, sidecar[0], **sidecar[1], **image),
        restartPolicy=policy,
        labels={"job-name": "a"} if chosen_by == "job" else {"importer": "a"},
        annotations={"meshhooks.dev/sidecars": "helper=sigterm"}
        if known_by == "annotation"
        else {},
    )
    stops = stopped(made, choose=[IMPORTER], watchAllPods=True)
    done = bool(work) and not any(may_run(*each) for each in work)
    assert bool(stops) == (done and sidecar[0] == RUNNING and not may_run(ended(0), sidecar[1]))


def test_the_watch_is_as_narrow_as_the_settings_allow():
    unwatched = [pod(DONE, PROXY, labels={}), pod(DONE, PROXY, namespace="other")]
    assert not any(Run(HOOK, unwatched, {"namespaces": {"include": ["jobs"]}}).results.values())


def test_a_preview_of_one_namespace_reads_no_other():
    """So the right to list pods there is enough."""
    view = preview.look(
        HOOK, Files([pod(DONE, PROXY), pod(DONE, PROXY, namespace="other")]), {}, ["jobs"]
    )
    assert [item["namespace"] for items in view.results.values() for item in items] == ["jobs"]


def test_a_pods_record_stays_the_same_until_a_container_ends():
    """So a busy cluster's starts and restarts wake no run."""

    def record(*containers, phase="Running"):
        return preview.look(HOOK, Files([pod(*containers, phase=phase)]), {}).results["job-pods"]

    running = record(container("work"), PROXY)
    waiting = container("work", None), container("istio-proxy", None)
    assert record(*waiting, phase="Pending") == running
    assert record(DONE, PROXY) != running


@pytest.mark.parametrize(("for_preview", "kept"), [(True, ["busy", "done"]), (False, ["done"])])
def test_only_a_preview_keeps_the_case_of_a_pod_that_needs_nothing(for_preview, kept):
    pods = [pod(container("work"), PROXY, name="busy"), pod(DONE, PROXY, name="done")]
    snapshots = Snapshots(Run(HOOK, pods).results, preview=for_preview)
    plan = HOOK.decide(snapshots, HOOK.settings({}), clock.now(NOW))
    assert [case.subject.name for case in plan.cases] == kept
