"""refresh_proxies behind real webhook configurations and real rollouts."""

import itertools
import json
import re
import subprocess

from tests.builders import manifest
from tests.e2e import crds
from tests.e2e.admission import policy
from tests.e2e.kube import eventually
from tests.e2e.mesh import revision_of
from tests.e2e.workloads import become_available, container, deployment, pods_of, running_pod

OPT = "meshhooks.dev/refresh-proxies"


def runs_on(kube, item, revision):
    return [revision_of(pod) for pod in pods_of(kube, item)] == [revision]


def record(kube, item):
    return json.loads(kube.fresh(item)["metadata"]["annotations"]["meshhooks.dev/proxy-refresh"])


def rolls(kube, item):
    """Each change of the template makes a revision of the Deployment."""
    return int(kube.fresh(item)["metadata"]["annotations"]["deployment.kubernetes.io/revision"]) - 1


def test_a_moved_tag_rolls_each_workload_once_and_in_turn(kube, mesh, new_namespace, start):
    ns = new_namespace(labels={"istio.io/rev": "stable", OPT: "true"})
    chosen = [kube.create(deployment(ns, name)) for name in "abc"]
    opted_out = kube.create(deployment(ns, "d", labels={OPT: "false"}))
    become_available(kube, *chosen, opted_out)
    hooks = start("refresh_proxies")
    hooks.sweep(1)

    mesh.move_tag("new")
    eventually(
        lambda: all(
            runs_on(kube, each, "new") and record(kube, each)["outcome"] == "done"
            for each in chosen
        ),
        90,
    )
    assert [rolls(kube, each) for each in (*chosen, opted_out)] == [1, 1, 1, 0]
    events = sorted(
        kube.events(ns),
        key=lambda event: (event["firstTimestamp"], int(event["metadata"]["resourceVersion"])),
    )
    assert [(event["involvedObject"]["name"], event["reason"]) for event in events] == [
        (name, reason) for name in "abc" for reason in ("RefreshingProxy", "ProxyRefreshed")
    ]

    mesh.move_tag("old")
    eventually(lambda: all(runs_on(kube, each, "old") for each in chosen), 90)
    assert [rolls(kube, each) for each in (*chosen, opted_out)] == [2, 2, 2, 0]


def test_a_rollout_that_never_finishes_stops_the_rest_and_a_revert_does_not_loop(
    kube, mesh, new_namespace, start
):
    ns = new_namespace(labels={"istio.io/rev": "stable", OPT: "true"})
    broken, waiting = (kube.create(deployment(ns, name)) for name in "ab")
    become_available(kube, broken, waiting)
    mesh.broken.add(("a", "new"))
    mesh.move_tag("new")
    hooks = start("refresh_proxies", settings={"proxies": {"rolloutTimeoutSeconds": 5}})

    [event] = eventually(lambda: kube.events(ns, "RolloutTimedOut"))
    hooks.sweep()
    assert event["involvedObject"]["name"] == "a"
    assert runs_on(kube, waiting, "old")

    # As a GitOps tool would. The old pod is still there, so the workload is ready and stale again.
    kube.patch(broken, {"spec": {"template": {"metadata": {"annotations": None}}}})
    eventually(lambda: runs_on(kube, waiting, "new"))
    hooks.sweep()
    assert runs_on(kube, broken, "old")
    assert "annotations" not in kube.fresh(broken)["spec"]["template"]["metadata"]


def test_statefulsets_and_daemonsets_get_a_missing_proxy(kube, mesh, new_namespace, start):
    ns = new_namespace(labels={OPT: "true"})
    stateful = {**deployment(ns, "stateful", replicas=2), "kind": "StatefulSet"}
    daemon = {**deployment(ns, "daemon", labels={OPT: "true"}), "kind": "DaemonSet"}
    del daemon["spec"]["replicas"]
    stateful, daemon = kube.create(stateful), kube.create(daemon)
    eventually(
        lambda: kube.fresh(stateful)["status"]["readyReplicas"] == 2 and running_pod(kube, daemon)
    )
    start("refresh_proxies", settings={"proxies": {"maxRollouts": 2}})

    kube.patch(
        manifest("v1", "Namespace", None, ns),
        {"metadata": {"labels": {"istio-injection": "enabled"}}},
    )
    eventually(
        lambda: all(record(kube, each)["outcome"] == "done" for each in (stateful, daemon)), 90
    )
    assert [revision_of(pod) for each in (stateful, daemon) for pod in pods_of(kube, each)] == [
        "default"
    ] * 3


def test_we_predict_the_webhook_that_the_api_server_calls(kube, new_namespace, request, tmp_path):
    def combinations(choices):
        every = itertools.product(
            *([(key, value) for value in values] for key, values in choices.items())
        )
        return [{key: value for key, value in pairs if value is not None} for pairs in every]

    revisions = (None, "default", "new", "stable", "gone")
    of_namespaces = combinations(
        {"istio-injection": (None, "enabled", "disabled"), "istio.io/rev": revisions}
    )
    of_pods = combinations(
        {"sidecar.istio.io/inject": (None, "true", "false"), "istio.io/rev": revisions}
    )
    spec = {"containers": [container("app", "true")], "schedulerName": "none"}
    # The pods are made before the webhooks, so the hook says of each which proxy it misses.
    pods = [
        kube.create(manifest("v1", "Pod", ns, f"pod-{number}", labels=labels, spec=spec))[
            "metadata"
        ]
        for ns in [new_namespace(labels=labels) for labels in of_namespaces]
        for number, labels in enumerate(of_pods)
    ]
    mesh = request.getfixturevalue("mesh")
    (tmp_path / "settings.yaml").write_text("proxies: {enabled: true}")
    command = [
        "meshhooks",
        "plan",
        "-A",
        "-o",
        "json",
        "--hook",
        "refresh_proxies",
        "--config",
        tmp_path / "settings.yaml",
    ]
    findings = json.loads(subprocess.check_output(command))["findings"]

    predicted = {
        (finding["namespace"], finding["name"]): re.search(r"would get (\w+)/", finding["message"])[
            1
        ]
        for finding in findings
        if finding["reason"] == "ProxyMissing"
    }
    called = {
        (pod["namespace"], pod["name"]): mesh.would_inject(pod["namespace"], pod.get("labels"))
        for pod in pods
    }
    assert len(called) == 225
    assert set(called.values()) == {None, "default", "new", "old"}
    assert predicted == {pod: revision for pod, revision in called.items() if revision}


def test_waves_go_in_order_past_a_namespace_that_refuses_its_roll(kube, mesh, new_namespace, start):
    def app(wave):
        labels = {"istio.io/rev": "stable", OPT: "true", "meshhooks.dev/wave": wave}
        return kube.create(deployment(new_namespace(labels=labels), f"wave-{wave}"))

    apps = last, frozen, _, _ = app("3"), app("2"), app("2"), app("1")
    become_available(kube, *apps)
    # With these named, only Roles give the right to keep the soaks on their Namespaces.
    covered = {"include": [each["metadata"]["namespace"] for each in apps]}
    settings = {"proxies": {"soakSeconds": 2, "maxRollouts": 3, "namespaces": covered}}
    with policy(kube, frozen["metadata"]["namespace"], "UPDATE", "deployments"):
        start("refresh_proxies", settings=settings, apply_timeout="60s")
        mesh.move_tag("new")
        eventually(lambda: runs_on(kube, last, "new"), 90)
        assert runs_on(kube, frozen, "old")
    made = [name for name, revision in mesh.injected if revision == "new" and name]
    assert made == ["wave-1", "wave-2", "wave-3"]


def test_a_budget_holds_a_roll_that_would_break_it(kube, mesh, new_namespace, start):
    ns = new_namespace(labels={"istio.io/rev": "stable", OPT: "true"})
    wanted = deployment(ns, "web", replicas=2)
    wanted["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": 1}}
    spec = {"selector": wanted["spec"]["selector"], "minAvailable": 2}
    budget = kube.create(manifest("policy/v1", "PodDisruptionBudget", ns, "web", spec=spec))
    become_available(kube, web := kube.create(wanted))
    mesh.move_tag("new")
    eventually(lambda: mesh.would_inject(ns, {}) == "new")
    hooks = start("refresh_proxies")
    eventually(lambda: record(kube, web)["staleFor"])
    hooks.sweep()
    assert rolls(kube, web) == 0

    kube.patch(budget, {"spec": {"minAvailable": 1}})
    eventually(lambda: kube.events(ns, "ProxyRefreshed"))
    assert rolls(kube, web) == 1


def test_an_argo_rollout_gets_a_restart_time_and_is_followed(
    kube, mesh, new_namespace, start, request
):
    """The test plays Argo's controller."""
    kube.install(crds.ARGO_ROLLOUT)
    request.addfinalizer(lambda: kube.uninstall(crds.ARGO_ROLLOUT))
    ns = new_namespace(labels={"istio.io/rev": "stable", OPT: "true"})
    spec = deployment(ns, "web", replicas=2)["spec"]
    rollout = kube.create(manifest("argoproj.io/v1alpha1", "Rollout", ns, "web", spec=spec))
    owner = {key: rollout[key] for key in ("apiVersion", "kind")}
    owner |= {"name": "web", "uid": rollout["metadata"]["uid"], "controller": True}
    replica_set = manifest("apps/v1", "ReplicaSet", ns, "web-1", spec=spec)
    replica_set["metadata"]["ownerReferences"] = [owner]
    running_pod(kube, kube.create(replica_set))

    def report_healthy(**more):
        # With no status subresource, this very patch makes the next generation.
        seen = str(kube.fresh(rollout)["metadata"]["generation"] + 1)
        counts = dict.fromkeys(("replicas", "updatedReplicas", "availableReplicas"), 2)
        status = {"phase": "Healthy", "observedGeneration": seen, **counts, **more}
        kube.patch(rollout, {"status": status})

    report_healthy()
    start("refresh_proxies")
    mesh.move_tag("new")
    restart_at = eventually(lambda: kube.fresh(rollout)["spec"].get("restartAt"))
    assert kube.fresh(rollout)["spec"]["template"] == rollout["spec"]["template"]

    kube.empty(ns, ["Pod"])
    eventually(lambda: [revision_of(pod) for pod in pods_of(kube, rollout)] == ["new"] * 2)
    report_healthy(restartedAt=restart_at)
    eventually(lambda: record(kube, rollout)["outcome"] == "done")
