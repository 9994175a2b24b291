"""The hooks as the runtime calls them: as processes, offline."""

import json
import os
import socket
import subprocess
import sys

import pytest

from meshhooks.cli import process
from meshhooks.previews import manifests, preview, records
from meshhooks.previews.hooks import HOOKS
from meshhooks.previews.sources import Files
from meshhooks.protocol.bindings import PACKED
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW, ROOT, entry, manifest
from tests.unit.harness import later
from tests.unit.packages import exposing, settled, stored_package
from tests.unit.world import container, ended, pod

EXAMPLES = manifests.read([str(ROOT / "examples/cluster")], "default").objects
ALL_ON = {"proxies": {"enabled": True, "minStaleSeconds": 0}}
MODULE = ROOT / "deploy/addon-operator/900-meshhooks"
FAULTY = """
from meshhooks import Hook, Plan, Ref

def decide(snapshots, settings, now):
    plan = Plan(now)
    with plan.about(Ref("v1", "Pod", "a", "b")):
        pass
    {indent}settings["typo"]
    return plan

Hook("faulty", lambda settings: [], decide).main()
"""
each_hook = pytest.mark.parametrize("name", HOOKS)


def call(name, *arguments, folder=ROOT / "hooks", **env):
    command = [sys.executable, folder / f"{name}.py", *arguments]
    return subprocess.run(
        command,
        env={**os.environ, **{k: str(v) for k, v in env.items()}},
        capture_output=True,
        text=True,
    )


def context_of(name, objects):
    return Snapshots(preview.look(HOOKS[name], Files(objects), ALL_ON).results).as_context(name)


@pytest.fixture
def run(tmp_path):
    def run(
        name, objects=EXAMPLES, given=ALL_ON, context=None, folder=ROOT / "hooks", flags=(), **env
    ):
        command = [sys.executable, *flags, str(folder / f"{name}.py")]
        return process.run(
            command,
            tmp_path,
            context or context_of(name, objects),
            given,
            {"MESHHOOKS_NOW": NOW, **env},
        )

    return run


@pytest.fixture
def settings(tmp_path):
    def settings(text):
        (tmp_path / "settings.yaml").write_text(text)
        return tmp_path / "settings.yaml"

    return settings


@pytest.fixture
def dead_cluster(tmp_path):
    """A kubeconfig for a port of our own on which nothing listens."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = {
            "clusters": [
                {"name": "c", "cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}
            ],
            "contexts": [{"name": "c", "context": {"cluster": "c"}}],
            "current-context": "c",
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        yield str(tmp_path / "kubeconfig")


def audit(result):
    return [line for line in result.log if line["msg"] == "audit"]


def gauge(result, name):
    return sum(line["value"] for line in result.metrics if line["name"] == f"meshhooks_{name}")


@each_hook
def test_the_filters_that_the_runtime_gets_lead_to_the_same_run_as_plain_results(
    name, run, settings
):
    config = json.loads(
        call(name, "--config", MESHHOOKS_CONFIG=settings(json.dumps(ALL_ON))).stdout
    )
    plain = preview.look(HOOKS[name], Files(EXAMPLES), ALL_ON).results
    packed = {}
    for watch in config["kubernetes"]:
        if watch["name"] in plain:
            uids = [result["uid"] for result in plain[watch["name"]]]
            by_uid = {each["metadata"].get("uid"): each for each in EXAMPLES}
            watched = [by_uid[uid] for uid in uids]
            packed[watch["name"]] = list(records.filtered(watch["jqFilter"], watched))
    assert {key for found in packed.values() for result in found for key in result} == {PACKED}
    assert run(name, context=Snapshots(packed).as_context(name)) == run(name)


@each_hook
def test_a_hook_has_one_group_one_queue_a_sweep_and_no_fatal_failure(name, settings):
    """uds-core 347: the first list and a sweep cover what a watch missed."""
    assert os.access(ROOT / "hooks" / f"{name}.py", os.X_OK)
    config = json.loads(
        call(
            name,
            "--config",
            MESHHOOKS_CONFIG=settings(json.dumps(ALL_ON)),
            MESHHOOKS_NAMESPACE="home",
        ).stdout
    )
    bindings = config["kubernetes"] + config["schedule"]
    assert {(each["group"], each["queue"], each["allowFailure"]) for each in bindings} == {
        (name, name, True)
    }
    assert len({each["name"] for each in bindings}) == len(bindings)
    assert not any(
        each["keepFullObjectsInMemory"] or "executeHookOnSynchronization" in each
        for each in config["kubernetes"]
    )
    assert config["kubernetes"][-1]["namespace"] == {"nameSelector": {"matchNames": ["home"]}}


def test_defaults_sweep_punch_every_five_minutes_and_leave_proxies_off():
    assert (
        json.loads(call("punch_operator", "--config").stdout)["schedule"][0]["crontab"]
        == "*/5 * * * *"
    )
    assert set(json.loads(call("refresh_proxies", "--config").stdout)) == {
        "configVersion",
        "settings",
    }


def test_only_a_definite_not_found_skips_a_kind(dead_cluster):
    config = json.loads(call("punch_operator", "--config", KUBE_CONFIG=dead_cluster).stdout)
    assert "IstioOperator" in [each["kind"] for each in config["kubernetes"]]


@pytest.mark.parametrize("arguments", [["hook", "config"], ["--config", "x"], ["--help"]])
def test_any_other_argument_gets_the_usage(arguments):
    done = call("stop_sidecars", *arguments)
    assert (done.returncode, done.stdout, done.stderr[:6]) == (2, "", "usage:")


@pytest.mark.parametrize(
    "text",
    [None, "", "[]", '[{"binding": "sweep", "snapshots": {"job-pods": [', "{}", "[3]", "[" * 9999],
)
def test_a_broken_context_gives_one_line_and_no_operations(text, tmp_path):
    context, patches = tmp_path / "context", tmp_path / "patches"
    if text is not None:
        context.write_text(text)
    done = call("expose_packages", BINDING_CONTEXT_PATH=context, KUBERNETES_PATCH_PATH=patches)
    [line] = done.stderr.splitlines()
    assert (done.returncode, patches.exists()) == (1, False)
    assert f"binding context {context}" in json.loads(line)["msg"]


def test_wrong_settings_stop_a_run_as_well_as_the_start(run):
    result = run("punch_operator", given={"dryrun": True})
    assert (result.status, result.operations) == (1, [])
    assert "did you mean `dryRun`" in result.log[0]["msg"]


def test_only_the_newest_snapshots_count_and_only_once(run):
    [old], [new] = context_of("punch_operator", []), context_of("punch_operator", EXAMPLES)
    assert (
        run("punch_operator", context=[old, new, new, {"binding": "other"}]).operations
        == run("punch_operator").operations
    )
    assert run("punch_operator", context=[new, old]).operations == []


@each_hook
def test_a_run_does_what_plan_shows(name, run, meshhooks, settings):
    shown = meshhooks(
        "plan",
        ROOT / "examples/cluster",
        "--hook",
        name,
        "--now",
        NOW,
        "-o",
        "json",
        "--config",
        settings(json.dumps(ALL_ON)),
    )
    planned, result = json.loads(shown[1]), run(name)
    assert (
        [{"hook": name, **operation} for operation in result.operations]
        == planned["operations"]
        != []
    )
    assert [line["container"] for line in audit(result) if "container" in line] == [
        stop["container"] for stop in planned["stops"]
    ]
    assert gauge(result, "findings") == len(planned["findings"])


@each_hook
def test_a_dry_run_decides_the_same_and_writes_nothing(name, run):
    section = HOOKS[name].section
    result = run(name, given={**ALL_ON, "dryRun": True})
    assert (result.operations, gauge(result, "dry_run")) == ([], 1)
    assert {line["outcome"] for line in result.log if "outcome" in line} == {"dry run"}
    assert run(
        name, given={"dryRun": True, section: {**ALL_ON.get(section, {}), "dryRun": False}}
    ).operations


@each_hook
def test_a_pause_holds_the_hooks_that_it_names(name, run):
    def paused(**data):
        switch = manifest(
            "v1",
            "ConfigMap",
            "meshhooks",
            "pause",
            labels={"meshhooks.dev/pause": "true"},
            data=data,
        )
        result = run(name, [*EXAMPLES, switch])
        return gauge(result, "paused"), bool(result.operations or audit(result))

    assert paused(all="True\n") == paused(**{name: "true"}) == (1, False)
    assert paused(all="false", other="true") == (0, True)


def test_each_act_has_an_audit_line_and_the_cap_leaves_the_rest(run):
    stuck = [pod(container("work", ended()), container("istio-proxy"), name=name) for name in "abc"]
    lines = audit(run("stop_sidecars", stuck, {"sidecars": {"maxActsPerRun": 2}}))
    assert [line["outcome"] for line in lines] == [
        "offline",
        "offline",
        "held: the run reached maxActsPerRun",
    ]
    assert [lines[0][key] for key in ("object", "uid", "reason", "method")] == [
        "Pod jobs/a",
        stuck[0]["metadata"]["uid"],
        "WorkEnded",
        "exec",
    ]

    emptied = settled(
        [stored_package(entry("a"), entry("b"), name="one"), stored_package(entry("c"), name="two")]
    ).objects
    result = run(
        "expose_packages", exposing(exposing(emptied), index=1), {"packages": {"maxActsPerRun": 3}}
    )
    assert [each["operation"] for each in result.operations].count("DeleteInBackground") == 3


def test_with_no_answer_from_the_cluster_nothing_is_destroyed_or_recorded(run, dead_cluster):
    for name in ("stop_sidecars", "punch_operator", "refresh_proxies"):
        result = run(name, KUBE_CONFIG=dead_cluster)
        assert (result.status, result.operations) == (0, [])
        assert all(line["outcome"].startswith("held: no answer") for line in audit(result))
    assert run("punch_operator", KUBE_CONFIG=dead_cluster, MESHHOOKS_OFFLINE="1").operations


def test_a_hook_never_uses_the_users_kubeconfig_and_warns_that_it_is_offline(run, dead_cluster):
    result = run("stop_sidecars", KUBECONFIG=dead_cluster)
    assert {line["outcome"] for line in audit(result)} == {"offline"}
    assert result.log[0]["level"] == "warn"
    assert "Set KUBE_CONFIG" in result.log[0]["msg"]
    assert "KUBE_CONFIG" not in str(run("stop_sidecars", MESHHOOKS_OFFLINE="1").log)


def test_an_offline_delete_is_audited_as_sent(run):
    [line] = audit(run("punch_operator", MESHHOOKS_OFFLINE="1"))
    assert line["outcome"] == "requested with no live check"


def test_held_work_is_logged_once_and_counted_at_every_run(run, dead_cluster):
    first, second = (run("expose_packages", KUBE_CONFIG=dead_cluster) for _ in range(2))
    assert first.operations == second.operations == []
    assert {line["reason"] for line in first.log} == {"NotHandled", "WorkHeld"}
    assert second.log == []
    held = [line for line in second.metrics if line["name"] == "meshhooks_work_held"]
    assert [line["labels"] for line in held] == [
        {"namespace": "shop", "kind": "Package", "name": "storefront", "cause": "unreachable"}
    ]


@each_hook
def test_a_dry_run_logs_each_line_once(name, run, dead_cluster):
    def log_at(now):
        return run(
            name, given={**ALL_ON, "dryRun": True}, KUBE_CONFIG=dead_cluster, MESHHOOKS_NOW=now
        ).log

    assert "dry run" in [line.get("outcome") for line in log_at(NOW)]
    assert log_at(later(10)) == []


@pytest.mark.parametrize(("indent", "status"), [("    ", 0), ("", 1)], ids=["in a case", "outside"])
def test_an_exception_in_decide_is_logged_with_its_traceback(indent, status, run, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY.format(indent=indent))
    context = Snapshots({}).as_context("faulty")
    result = run("faulty", context=context, folder=tmp_path, MESHHOOKS_OFFLINE="1")
    [line] = result.log
    assert result.status == status
    assert 'faulty.py", line 8, in decide' in line["traceback"]
    assert "KeyError: 'typo'" in line["traceback"]


@each_hook
def test_an_idle_run_imports_nothing_heavy(name, run, dead_cluster):
    objects = settled([stored_package(entry())]).objects
    run(name, objects, KUBE_CONFIG=dead_cluster)
    lines = run(name, objects, flags=["-X", "importtime"], KUBE_CONFIG=dead_cluster).log
    imported = {line["msg"].rpartition("|")[2].strip() for line in lines}
    assert "meshhooks.engine.main" in imported
    assert not imported & {
        "yaml",
        "jsonschema",
        "jmespath",
        "kubernetes",
        "websocket",
        "ssl",
        "dataclasses",
        "rich",
        "jq",
    }


@each_hook
def test_the_module_binds_every_hook_and_takes_its_settings_from_the_values(name, run, tmp_path):
    """addon-operator gives no values to `--config`, and its contexts for Helm have no type."""
    assert json.loads(call(name, "--config", folder=MODULE / "hooks").stdout)["kubernetes"]
    assert call(name, "hook", "list", folder=MODULE / "hooks").returncode == 2

    def with_values(values, file=None):
        (tmp_path / "values.json").write_text(
            json.dumps({"global": {"enabledModules": []}, "meshhooks": values})
        )
        context = [
            {"binding": "beforeHelm", "snapshots": context_of(name, EXAMPLES)[0]["snapshots"]}
        ]
        return run(
            name,
            given=file or {},
            context=context,
            folder=MODULE / "hooks",
            VALUES_PATH=str(tmp_path / "values.json"),
        )

    with_packages = {**ALL_ON, "packages": {**ALL_ON.get("packages", {}), "enabled": True}}
    assert with_values(with_packages).operations == run(name).operations
    assert with_values({}, file=with_packages).operations == run(name).operations
    assert bool(with_values(ALL_ON).operations) == (name != "expose_packages")
    assert with_values({HOOKS[name].section: {"enabled": False}}).operations == []
    assert "the values of meshhooks: dryrun" in with_values({"dryrun": True}).log[0]["msg"]
