"""Sidecars and pods that go by other names, and the warnings that come before a Job hangs."""

import json
import re

import yaml

from meshhooks import clock
from tests.builders import ROOT, manifest
from tests.e2e.command import meshhooks, plan
from tests.e2e.kube import eventually, kubectl
from tests.e2e.workloads import (
    IMAGE,
    NO_SHELL_IMAGE,
    SQL_IMAGE,
    cloud_sql,
    completes_once,
    container,
    istio,
    job,
    pods_of,
    status_of,
    still_runs,
    stopped_by,
    work_has_ended,
)
from tests.pages import blocks, commands


def test_a_renamed_proxy_ends_and_other_work_in_its_image_does_not(kube, ns, start):
    renamed = {**cloud_sql("--quitquitquit"), "name": "csql-shop-ledger", "image": SQL_IMAGE}
    hooks = start("stop_sidecars", settings={"sidecars": {"heldSeconds": 2}})
    plain = kube.create(job(ns, "plain", renamed, work="sleep 3"))
    backup = container("backup", "sleep", "9999", image=SQL_IMAGE)
    held = kube.create(job(ns, "held", renamed, backup))

    completes_once(kube, plain)
    [event] = eventually(lambda: kube.events(ns, "HeldByUnknownContainer"))
    assert "backup has not" in event["message"]
    hooks.sweep()
    [pod] = pods_of(kube, held)
    assert still_runs(kube, pod, "csql-shop-ledger")
    assert len(kube.events(ns, "HeldByUnknownContainer")) == 1


def test_a_shipper_with_no_shell_names_ephemeral_and_ends_by_it_after_its_delay(kube, ns, start):
    shipper = container(
        "logs", "standin", "idle", image=NO_SHELL_IMAGE, securityContext={"runAsUser": 1234}
    )
    wanted = job(ns, "ships", shipper, annotations={"meshhooks.dev/sidecars": "logs=sigterm"})
    delayed = {"catalogue": {"sigterm": {"delaySeconds": 5}}, "ephemeralImage": IMAGE}
    hooks = start("stop_sidecars", settings={"sidecars": delayed})
    made = kube.create(wanted)

    [event] = eventually(lambda: kube.events(ns, "SidecarUnstoppable"))
    assert "neither `kill` nor `sh`" in event["message"]
    assert "needs `ephemeral` in sidecars.methods" in event["message"]
    work_ended = status_of(work_has_ended(kube, made), "work")["state"]["terminated"]["finishedAt"]
    [pod] = pods_of(kube, made)
    first = json.loads(pod["metadata"]["annotations"]["meshhooks.dev/stop-attempts"])["logs"][
        "first"
    ]
    assert clock.seconds_since(work_ended, clock.now(first)) >= 5

    hooks.stop()
    start("stop_sidecars", settings={"sidecars": {**delayed, "methods": ["signal", "ephemeral"]}})
    assert stopped_by(completes_once(kube, made), "logs") == "TERM"


def test_rules_choose_bare_pods_and_an_opt_out_wins(kube, ns, start):
    def bare(name, labels=None, annotations=None):
        spec = job(ns, name, istio())["spec"]["template"]["spec"]
        made = manifest("v1", "Pod", ns, name, labels=labels, annotations=annotations, spec=spec)
        return kube.create(made)

    rules = [
        {"when": "metadata.annotations.\"helm.sh/hook\" == 'test'"},
        {"selector": {"matchLabels": {"role": "importer"}}},
    ]
    hooks = start("stop_sidecars", settings={"sidecars": {"choose": rules}})
    chosen = [bare("test", annotations={"helm.sh/hook": "test"}), bare("in", {"role": "importer"})]
    others = [
        bare("other"),
        bare("out", {"role": "importer", "meshhooks.dev/stop-sidecars": "false"}),
    ]

    eventually(lambda: all(kube.fresh(pod)["status"]["phase"] == "Succeeded" for pod in chosen))
    eventually(lambda: len(kube.events(ns, "SidecarStopped")) == 2)
    eventually(
        lambda: all("terminated" in status_of(kube.fresh(p), "work")["state"] for p in others)
    )
    hooks.sweep()
    assert all(still_runs(kube, pod, "istio-proxy") for pod in others)


def test_a_live_cron_job_is_forecast_and_a_job_leads_to_its_pod(kube, ns):
    spec = {"schedule": "@daily", "suspend": True}
    spec["jobTemplate"] = {"spec": job(ns, "nightly", cloud_sql())["spec"]}
    kube.create(manifest("batch/v1", "CronJob", ns, "nightly", spec=spec))
    pod = work_has_ended(kube, kube.create(job(ns, "stuck", istio())))

    findings = plan("--hook", "stop_sidecars", "-n", ns)["findings"]
    assert [(each["kind"], each["reason"]) for each in findings] == [("CronJob", "WillNotStop")]
    explained = meshhooks("explain", "job/stuck", "-n", ns).stdout
    assert f"It goes with Pod {ns}/{pod['metadata']['name']}" in explained
    assert "stop istio-proxy" in explained


def test_a_sidecar_of_ones_own_is_stopped_as_its_page_says(kube, ns, start):
    page = ROOT / "docs/tasks/own-sidecar.md"
    annotated, settings = map(yaml.safe_load, blocks(page, "yaml"))

    def pooled(name, signal, **more):
        script = f"trap 'exit 0' {signal}; while :; do sleep 0.2; done"
        return kube.create(job(ns, name, container("pgbouncer", "sh", "-c", script), **more))

    name = work_has_ended(kube, pooled("tried", "INT"))["metadata"]["name"]
    assert "pgbouncer is work" in meshhooks("explain", f"pod/{name}", "-n", ns).stdout
    [(_, *by_hand)] = commands(page, "kubectl -n billing exec")
    kubectl(*({"billing": ns, "report-x7k2p": name}.get(word, word) for word in by_hand))
    [(_, *describe)] = commands(page, "kubectl describe")

    def exit_codes():
        return re.findall(r"Exit Code: +(\d+)", kubectl(*describe, "-n", ns, name).stdout)

    eventually(lambda: exit_codes() == ["0", "0"])

    hanging = pooled("hanging", "INT")
    hooks = start("stop_sidecars")
    completes_once(kube, pooled("annotated", "TERM", **annotated["metadata"]))
    assert still_runs(kube, work_has_ended(kube, hanging), "pgbouncer")
    hooks.restart(settings)
    completes_once(kube, hanging)
