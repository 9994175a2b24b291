"""stop_sidecars against a real kubelet."""

import json

from tests.builders import manifest
from tests.e2e.kube import eventually
from tests.e2e.workloads import (
    IMAGE,
    WORK,
    Gate,
    cloud_sql,
    completes_once,
    container,
    is_complete,
    istio,
    job,
    pods_of,
    status_of,
    still_runs,
    stopped_at,
    stopped_by,
    work_has_ended,
)

RESTRICTED = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}


def test_a_stuck_job_completes_and_a_retrying_one_keeps_its_proxy(kube, ns, start):
    stuck_before = kube.create(job(ns, "before", istio()))
    retrying = kube.create(job(ns, "retrying", istio(), work="exit 1", restartPolicy="OnFailure"))
    work_has_ended(kube, stuck_before)
    hooks = start("stop_sidecars")
    later = kube.create(job(ns, "later", istio(), restartPolicy="OnFailure"))

    for each in (stuck_before, later):
        assert stopped_by(completes_once(kube, each), "istio-proxy") == "pilot-agent:15000"
    [pod] = eventually(
        lambda: [p for p in pods_of(kube, retrying) if status_of(p, WORK)["restartCount"]]
    )
    hooks.sweep()
    assert still_runs(kube, pod, "istio-proxy")
    assert [event["reason"] for event in kube.events(ns)] == ["SidecarStopped"] * 2
    assert kube.all("Pod", ns, "meshhooks.dev/stopping") == []


def test_every_sidecar_of_the_catalogue_is_stopped_its_own_way(kube, ns, start):
    vault = {
        "vault.hashicorp.com/agent-enable-quit": "true",
        "vault.hashicorp.com/agent-cache-listener-port": "8300",
    }
    linkerd = {"LINKERD2_PROXY_SHUTDOWN_ENDPOINT_ENABLED": "true"}
    expected = {
        "proxyless": (istio("no-envoy"), {}, "meshhooks:15020"),
        "linkerd": (
            container("linkerd-proxy", "standin", "linkerd", env=linkerd),
            {},
            "meshhooks:4191",
        ),
        "vault": (
            container("vault-agent", "standin", "vault", "-quit", "-port=8300"),
            vault,
            "meshhooks:8300",
        ),
        "vault-plain": (container("vault-agent", "standin", "vault"), {}, "TERM"),
        "dapr": (
            container("daprd", "standin", "dapr", "--dapr-http-port=3600"),
            {},
            "meshhooks:3600",
        ),
        "consul": (container("consul-dataplane", "standin", "consul"), {}, "meshhooks:20300"),
        "alloydb": (
            container("alloydb-auth-proxy", "standin", "alloydb", "--quitquitquit"),
            {},
            "meshhooks:9091",
        ),
        "sql-v1": (
            container("cloudsql-proxy", "standin", "cloud-sql-v1", "-instances=p:r:i"),
            {},
            "TERM",
        ),
        "assigned": (
            container("db", "standin", "dapr"),
            {"meshhooks.dev/sidecars": "db=dapr"},
            "meshhooks:3500",
        ),
    }
    start("stop_sidecars")
    jobs = {
        name: kube.create(job(ns, name, sidecar, annotations=notes))
        for name, (sidecar, notes, _) in expected.items()
    }

    for name, (sidecar, _, cause) in expected.items():
        assert stopped_by(completes_once(kube, jobs[name]), sidecar["name"]) == cause


def test_the_real_cloud_sql_proxy_is_stopped_only_where_it_exits_zero(kube, ns, start):
    hooks = start("stop_sidecars")
    by_endpoint = kube.create(
        job(ns, "endpoint", cloud_sql("--quitquitquit", "--admin-port", "9200"), work="sleep 3")
    )
    by_signal = kube.create(job(ns, "signal", cloud_sql("--exit-zero-on-sigterm"), work="sleep 3"))
    by_exec = kube.create(
        job(
            ns, "exec", cloud_sql("--quitquitquit", "--port=5433"), work="sleep 3", hostNetwork=True
        )
    )
    neither = kube.create(job(ns, "neither", cloud_sql(), istio(), work="sleep 3"))

    for each, method in ((by_endpoint, "POST :9200"), (by_signal, "SIGTERM"), (by_exec, "exec")):
        record = json.loads(
            completes_once(kube, each)["metadata"]["annotations"]["meshhooks.dev/stop-attempts"]
        )
        assert record["cloud-sql-proxy"]["method"].startswith(method)
    [event] = eventually(lambda: kube.events(ns, "SidecarUnstoppable"))
    assert "--quitquitquit" in event["message"]
    assert "--exit-zero-on-sigterm" in event["message"]
    [pod] = pods_of(kube, neither)
    eventually(lambda: stopped_by(kube.fresh(pod), "istio-proxy"))
    hooks.sweep()
    assert still_runs(kube, pod, "cloud-sql-proxy")
    assert len(kube.events(ns, "SidecarUnstoppable")) == 1


def test_an_ephemeral_container_signals_in_a_restricted_namespace(kube, new_namespace, start):
    ns = new_namespace(labels={"pod-security.kubernetes.io/enforce": "restricted"})
    security = {
        "runAsNonRoot": True,
        "runAsUser": 1234,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    wanted = job(
        ns, "vault", container("vault-agent", "standin", "vault"), securityContext=security
    )
    for each in wanted["spec"]["template"]["spec"]["containers"]:
        each["securityContext"] = RESTRICTED
    start(
        "stop_sidecars", settings={"sidecars": {"methods": ["ephemeral"], "ephemeralImage": IMAGE}}
    )

    pod = completes_once(kube, kube.create(wanted))
    assert stopped_by(pod, "vault-agent") == "TERM"
    assert len(pod["spec"]["ephemeralContainers"]) == 1


def test_the_mesh_proxy_goes_last_but_is_not_held_for_ever(kube, ns, start):
    settings = {"flushSeconds": 8, "retrySeconds": 2, "maxAttempts": 2, "methods": ["exec", "http"]}
    hooks = start("stop_sidecars", settings={"sidecars": settings})
    orderly = kube.create(job(ns, "orderly", istio(), container("daprd", "standin", "dapr")))
    deaf = kube.create(
        job(ns, "deaf", istio(), container("daprd", "standin", "dapr", env={"STANDIN": "deaf"}))
    )

    pod = completes_once(kube, orderly)
    assert stopped_at(pod, "daprd") < stopped_at(pod, "istio-proxy")
    [pod] = pods_of(kube, deaf)
    eventually(lambda: stopped_by(kube.fresh(pod), "istio-proxy"))
    [event] = eventually(lambda: kube.events(ns, "StopAbandoned"))
    assert "was accepted, but it did not end" in event["message"]

    hooks.restart()
    hooks.sweep()
    to_dapr = f"{pod['metadata']['name']}/portforward?ports=3500"
    assert len([write for write in hooks.account.writes() if to_dapr in write]) == 2


def test_a_denied_exec_names_the_verbs_and_recovers_once_they_are_granted(kube, ns, start):
    hooks = start(
        "stop_sidecars",
        settings={"sidecars": {"methods": ["exec"], "retrySeconds": 2}},
        without=["pods/exec"],
    )
    stuck = kube.create(job(ns, "denied", istio()))

    [event] = eventually(lambda: kube.events(ns, "StopForbidden"))
    assert "`get` and `create` on pods/exec" in event["message"]
    [get] = [right for right in hooks.account.rights if right[:3] == ("get", "", "pods")]
    hooks.account.allow(hooks.account.rights | {get._replace(resource="pods/exec")})
    completes_once(kube, stuck)


def test_pods_outside_jobs_opt_in_and_job_pods_opt_out(kube, ns, start):
    def bare(name, labels):
        spec = job(ns, name, istio())["spec"]["template"]["spec"]
        return kube.create(manifest("v1", "Pod", ns, name, labels=labels, spec=spec))

    manual = job(ns, "manual", istio(), labels={"run": "manual"})
    manual["spec"] |= {"manualSelector": True, "selector": {"matchLabels": {"run": "manual"}}}
    hooks = start("stop_sidecars", settings={"sidecars": {"watchAllPods": True}})
    kubitzer = bare("kubitzer", {"kubitzer.io/terminate-sidecars": "true"})
    opted_in, unlabelled = (
        bare("opted-in", {"meshhooks.dev/stop-sidecars": "true"}),
        bare("unlabelled", {}),
    )
    opted_out = kube.create(
        job(ns, "out", istio(), labels={"meshhooks.dev/stop-sidecars": "false"})
    )

    completes_once(kube, kube.create(manual))
    eventually(lambda: kube.fresh(opted_in)["status"]["phase"] == "Succeeded")
    [handled] = eventually(
        lambda: kube.all("Pod", ns, "kubitzer.io/terminate-sidecars=already-handled")
    )
    assert handled["metadata"]["uid"] == kubitzer["metadata"]["uid"]
    assert handled["metadata"]["annotations"]["events.kubitzer.io/prevent-processing"] == "true"
    assert stopped_by(handled, "istio-proxy")
    left = work_has_ended(kube, opted_out)
    hooks.sweep()
    assert still_runs(kube, left, "istio-proxy")
    assert still_runs(kube, unlabelled, "istio-proxy")


def test_work_that_a_restart_rule_brings_back_keeps_its_sidecar(kube, ns, start):
    volume = {
        "volumes": [{"name": "state", "emptyDir": {}}],
        "mounts": [{"name": "state", "mountPath": "/state"}],
    }
    work = (
        "[ -e /state/tried ] || { touch /state/tried; exit 42; }; "
        "sleep 3; netstat -ltn | grep :15000"
    )
    wanted = job(ns, "rules", istio(), work=work, **volume)
    rule = {"action": "Restart", "exitCodes": {"operator": "In", "values": [42]}}
    wanted["spec"]["template"]["spec"]["containers"][-1] |= {
        "restartPolicy": "Never",
        "restartPolicyRules": [rule],
    }
    start("stop_sidecars")

    created = kube.create(wanted)
    eventually(lambda: is_complete(kube.fresh(created)))
    [pod] = pods_of(kube, created)
    assert status_of(pod, WORK)["restartCount"] == 1


def test_fifty_jobs_end_together_past_a_hung_exec_and_a_killed_driver(kube, ns, start, tmp_path):
    gate = Gate(tmp_path)
    hung = kube.create(gate.job(ns, "a-hung", istio("hang")))
    jobs = [kube.create(gate.job(ns, f"job-{number}", istio())) for number in range(50)]
    gate.wait_for(kube, ns, 51)
    hooks = start("stop_sidecars", settings={"sidecars": {"concurrency": 8}})
    hooks.sweep(1)

    gate.open()
    eventually(lambda: len(hooks.account.writes()) >= 10)
    hooks.stop()
    assert len([write for write in hooks.account.writes() if "/exec" in write]) < 51, (
        "the burst was already over"
    )
    hooks.start()

    for each in jobs:
        completes_once(kube, each, 120)
    assert stopped_by(completes_once(kube, hung), "istio-proxy") == "meshhooks:15000"
