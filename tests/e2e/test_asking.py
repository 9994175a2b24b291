"""`plan`, `explain`, `doctor` and `record` on a live cluster."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from meshhooks import clock
from meshhooks.engine.rights import Right
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol import operations
from tests.builders import entry, gateway, istio_operator, manifest, package, virtual_service
from tests.e2e import crds
from tests.e2e.command import meshhooks, plan
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import reaches
from tests.e2e.workloads import (
    become_available,
    cloud_sql,
    completes_once,
    deployment,
    istio,
    job,
    running_pod,
    work_has_ended,
)

KINDS = (
    "pods,rs,deploy,sts,ds,pdb,ns,cm,mutatingwebhookconfigurations,"
    "istiooperators,packages,virtualservices,serviceentries,"
    "gateways.networking.istio.io,services"
)


@pytest.fixture
def reader(account):
    return account({Right(verb, "*", "*", "") for verb in ("get", "list")})


def test_the_live_plan_the_plan_of_a_dump_and_the_real_run_agree(
    kube, mesh, new_namespace, reader, start, tmp_path
):
    ns, home = new_namespace(), new_namespace("d8-istio")
    in_mesh = new_namespace(
        labels={"istio.io/rev": "stable", "meshhooks.dev/refresh-proxies": "true"}
    )
    app = kube.create(deployment(in_mesh, "app"))
    victim = running_pod(
        kube, kube.create(deployment(home, "operator", {"app": "operator", "revision": "a"}))
    )
    kube.create(istio_operator(home, "a", "a"))
    web = kube.create(package(entry("app1"), entry("app2"), namespace=ns))
    new_namespace("istio-tenant-gateway")
    kube.create(gateway())  # of a kind that it has none of, a dump says nothing
    jobs = [
        kube.create(job(ns, "one", istio())),
        kube.create(job(ns, "two", istio(), cloud_sql("--quitquitquit"))),
    ]
    for each in jobs:
        work_has_ended(kube, each)
    become_available(kube, app, *kube.all("Deployment", "istio-system"))
    mesh.move_tag("new")
    (settings := tmp_path / "settings.yaml").write_text(
        "proxies: {enabled: true, minStaleSeconds: 0, soakSeconds: 0}"
    )
    options = ["--config", settings, "--now", clock.stamp(datetime.now(UTC) + timedelta(hours=1))]

    live = plan("-A", "--kubeconfig", reader.kubeconfig, *options)
    (dump := tmp_path / "dump.yaml").write_text(kubectl("get", KINDS, "-A", "-o", "yaml").stdout)
    dumped = plan(dump, *options)
    for finding in dumped["findings"]:
        assert finding.pop("file") == str(dump)
        assert finding.pop("line") > 1
    assert dumped == live

    hooks = start(*HOOKS)
    stopped = {completes_once(kube, each)["metadata"]["name"] for each in jobs}
    reaches(kube, web)
    eventually(lambda: kube.events(in_mesh, "ProxyRefreshed") and not kube.fresh(victim))
    done = [
        r["objectRef"]
        for r in kube.requests(hooks.account.user)
        if "name" in r.get("objectRef", {})
    ]
    streams = {"exec": "exec", "portforward": "http"}
    assert {
        (each["name"], streams[each["subresource"]])
        for each in done
        if each.get("subresource") in streams
    } == {(stop["pod"], stop["method"]) for stop in live["stops"]}
    planned = [operations.target(operation) for operation in live["operations"]]
    read_before_a_roll = {in_mesh, "istio-revision-tag-stable", "istio-sidecar-injector-new"}
    assert {
        each["name"] for each in done if each["resource"] != "events"
    } - stopped == read_before_a_roll | {ref.name for ref in planned if ref.kind != "Event"}
    for operation in live["operations"]:
        if "spec" in operation.get("object", ()):
            assert kube.fresh(operation["object"])["spec"] == operation["object"]["spec"]
    assert reader.writes() == []


def test_explain_doctor_and_record_need_only_to_read(kube, ns, reader, tmp_path):
    pod = work_has_ended(kube, kube.create(job(ns, "stuck", istio())))["metadata"]["name"]
    kube.create(deployment(ns, "sidecar-cleaner"))
    as_reader = ("--kubeconfig", reader.kubeconfig)

    explained = meshhooks("explain", f"pod/{pod}", "-n", ns, *as_reader)
    assert "all work has ended: yes" in explained.stdout
    assert "stop istio-proxy" in explained.stdout

    doctor = meshhooks("doctor", *as_reader)
    assert doctor.returncode == 1
    assert (
        f"AOE's sidecar-cleaner ({ns}/sidecar-cleaner) does the job of stop_sidecars"
        in doctor.stdout
    )
    assert "create pods/exec" in doctor.stdout

    assert meshhooks("record", "surprise", "-n", ns, *as_reader, cwd=tmp_path).returncode == 0
    replayed = meshhooks(
        "replay", "snapshots", "-o", "json", cwd=tmp_path, env={"PATH": os.environ["PATH"]}
    )
    assert json.loads(replayed.stdout)["stops"] == plan("-n", ns, *as_reader)["stops"] != []
    assert reader.writes() == []


def test_doctor_proposes_gateways_and_names_a_missing_one_and_a_pruning_crd(
    kube, ns, create, reader, tmp_path, request
):
    pods = {"istio": "edge"}
    server = {
        "hosts": ["*/*.example.com"],
        "port": {"number": 443, "name": "tls", "protocol": "TLS"},
        "tls": {"mode": "PASSTHROUGH"},
    }
    edge = {"selector": pods, "servers": [server]}
    create(manifest("networking.istio.io/v1", "Gateway", ns, "edge-gateway", spec=edge))
    service = {"selector": {**pods, "app": "edge"}, "ports": [{"port": 443}]}
    create(manifest("v1", "Service", ns, "ingress", spec=service))
    ours, pruning = crds.package(), crds.package()
    [version] = pruning["spec"]["versions"]
    network = version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["network"]
    match = network["properties"]["expose"]["items"]["properties"]["match"]
    del match["items"]["properties"]["headers"]
    del match["items"]["x-kubernetes-preserve-unknown-fields"]
    kube.patch(ours, {"spec": pruning["spec"]})
    request.addfinalizer(lambda: kube.patch(ours, {"spec": ours["spec"]}))
    settings = tmp_path / "settings.yaml"
    doctor = ("doctor", "--config", settings, "--kubeconfig", reader.kubeconfig)

    settings.write_text("packages: {gateways: {gone: {}}}")
    before = meshhooks(*doctor)
    assert before.returncode == 1
    assert "problem The gateway gone names the Gateway istio-gone-gateway/" in before.stdout
    assert "The Package CRD drops `headers`" in before.stdout

    lines = before.stdout.splitlines()
    settings.write_text("\n".join(["packages:", *lines[lines.index("  gateways:") : -1]]))
    assert yaml.safe_load(settings.read_text())["packages"]["gateways"]["edge"] == {
        "namespace": ns,
        "name": "edge-gateway",
        "service": "ingress",
        "domain": "example.com",
        "passthrough": True,
    }
    after = meshhooks(*doctor)
    assert after.returncode == 0
    assert "The settings lead to every Istio Gateway" in after.stdout
    assert reader.writes() == []


def test_a_missing_or_forbidden_kind_is_named_and_the_other_hooks_go_on(kube, ns, account, request):
    kube.uninstall(crds.ISTIO_OPERATOR)
    request.addfinalizer(lambda: kube.install(crds.ISTIO_OPERATOR))
    work_has_ended(kube, kube.create(job(ns, "stuck", istio())))

    answer = plan("-A", "--kubeconfig", account({Right("list", "", "pods", "")}).kubeconfig)
    assert len(answer["stops"]) == 1
    gaps = {(finding["hook"], finding["kind"], finding["reason"]) for finding in answer["findings"]}
    assert {
        ("punch_operator", "IstioOperator", "KindMissing"),
        ("expose_packages", "Package", "KindForbidden"),
    } <= gaps


def test_lists_are_paged_and_a_namespace_still_sees_the_hosts_of_others(
    kube, new_namespace, reader
):
    ours, theirs = new_namespace(), new_namespace()
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(
                kube.create,
                (virtual_service(theirs, f"r{n:03}", f"h{n:03}.uds.dev") for n in range(520)),
            )
        )
    kube.create(package(entry("h519"), namespace=ours))
    kube.create(package(entry("free"), namespace=theirs))

    answer = plan("-n", ours, "--kubeconfig", reader.kubeconfig)
    assert [finding["reason"] for finding in answer["findings"]] == ["HostConflict"]
    assert {operations.target(operation).namespace for operation in answer["operations"]} == {ours}
    assert any("continue=" in request["requestURI"] for request in kube.requests(reader.user))


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_cluster_info_dump_gives_the_stops_of_the_live_plan(form, kube, ns, tmp_path):
    work_has_ended(kube, kube.create(job(ns, "stuck", istio(), work="echo '{ ---'; sleep 3")))
    dump = kubectl("cluster-info", "dump", "--namespaces", ns, "-o", form).stdout
    assert "{ ---\n==== END logs" in dump
    (tmp_path / "dump").write_text(dump)
    assert plan(tmp_path / "dump")["stops"] == plan("-n", ns)["stops"] != []
