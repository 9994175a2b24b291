import json
import os
import pty
import subprocess
import sys

import pytest
import yaml

from tests.builders import NOW, ROOT, entry, package
from tests.unit.packages import changed, settled, stored_package
from tests.unit.world import container, ended, pod

CLUSTER = ROOT / "examples/cluster"
EXAMPLE = (CLUSTER, "--config", ROOT / "examples/settings.yaml", "--now", NOW)


@pytest.fixture
def file(tmp_path):
    def file(*objects):
        (tmp_path / "objects.json").write_text(json.dumps(objects))
        return tmp_path / "objects.json"

    return file


def test_the_json_of_a_plan_keeps_its_shape(meshhooks):
    status, output, _ = meshhooks("plan", *EXAMPLE, "-o", "json")
    plan = json.loads(output)
    assert status == 0
    assert list(plan)[:3] == ["operations", "stops", "findings"]
    assert plan["hosts"] == {"gained": ["shop.example.com"], "lost": []}
    deletion = {
        "apiVersion": "v1",
        "kind": "Pod",
        "namespace": "istio-operator",
        "name": "istio-operator-7c9d-x2k4p",
    }
    assert {"hook": "punch_operator", "operation": "DeleteInBackground", **deletion} in plan[
        "operations"
    ]
    assert plan["stops"][-2:] == [
        {
            "namespace": "billing",
            "pod": "migrate-7xq2m",
            "container": "cloud-sql-proxy",
            "method": "http",
        },
        {
            "namespace": "billing",
            "pod": "migrate-7xq2m",
            "container": "istio-proxy",
            "method": "exec",
        },
    ]
    assert list(plan["findings"][0]) == [
        "hook",
        "kind",
        "namespace",
        "name",
        "severity",
        "reason",
        "message",
        "file",
        "line",
    ]


def test_an_error_finding_gives_exit_1_and_a_namespace_still_sees_the_others(meshhooks, file):
    both = file(package(entry(), namespace="a"), package(entry(), namespace="b"))
    assert [meshhooks("plan", both, *flags)[0] for flags in ([], ["-n", "a"], ["-n", "b"])] == [
        1,
        0,
        1,
    ]
    assert "a/web-tenant-app" not in meshhooks("plan", both, "-n", "b")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plan"], "there is no kubeconfig"),
        (["plan", "--kubeconfig", "/absent"], "cannot use the kubeconfig /absent"),
        (["plan", "--kubeconfig", CLUSTER / "jobs.yaml"], "cannot use the kubeconfig"),
        (["plan", CLUSTER, "--now", "noon"], "'noon' is not a time"),
        (["plan", CLUSTER, "--hook", "stop_sidecar"], "did you mean stop_sidecars?"),
        (["apply", "--hook", "refresh_proxies"], "set proxies.enabled"),
        (["apply", "--hook", "stop_sidecars", "--timeout", "soon"], "is not a duration"),
        (["apply"], "--hook"),
        (["explain", "secret/a", CLUSTER], "write pod/NAME"),
        (["explain", "pod/absent", CLUSTER], "there is no Pod absent"),
        (["render", CLUSTER / "jobs.yaml"], "no Package"),
        (["record", "../up", CLUSTER], "plain name"),
        (["replay", CLUSTER], "holds no case.json"),
    ],
)
def test_what_cannot_be_used_gives_exit_2_and_the_fix(arguments, message, meshhooks):
    status, _, errors = meshhooks(*arguments)
    assert status == 2
    assert message in errors


def test_an_update_shows_as_a_diff(meshhooks, file):
    drifted = changed(
        settled([stored_package(entry())]).objects, 1, {"spec": {"hosts": ["edited.uds.dev"]}}
    )
    lines = [" ".join(line.split()) for line in meshhooks("plan", file(*drifted))[1].splitlines()]
    assert [line for line in lines if line[:3] in ("- -", "+ -") or line.startswith("+")] == [
        "- - edited.uds.dev",
        "+ - app.uds.dev",
    ]


def on_a_terminal(*arguments, **env):
    reading, terminal = pty.openpty()
    command = [
        sys.executable,
        "-c",
        "from meshhooks.cli.main import main; main()",
        *map(str, arguments),
    ]
    subprocess.run(command, stdout=terminal, env={**os.environ, "TERM": "xterm", **env}, check=True)
    os.close(terminal)
    with open(reading, "rb", buffering=0) as screen:
        return screen.read(65536).decode()


def test_colour_is_for_terminals_and_text_from_objects_stays_text(meshhooks, file):
    hostile = file(
        pod(
            container("work", ended()),
            container("istio-proxy"),
            name="[red]a\x1b]0;x\x07\u202e\n:smile:",
        )
    )
    spelled = r"[red]a\x1b]0;x\x07\u202e\n:smile:"
    coloured, plain = on_a_terminal("plan", hostile), on_a_terminal("plan", hostile, NO_COLOR="1")
    assert "\x1b[" in coloured
    assert spelled in coloured
    for output in (plain, meshhooks("plan", hostile)[1]):
        assert spelled in output
        assert "\x1b" not in output


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (
            "pod/invoice-29f8k",
            [
                "all work has ended: yes",
                "Verdict: its work has ended.",
                "stop istio-proxy by",
            ],
        ),
        (
            "po/reconcile-h8w3c",
            ["all work has ended: no", "Verdict: its work may still run."],
        ),
        (
            "pods/export-p4n6d",
            ["there is a safe way to stop cloud-sql-proxy: no", "add --quitquitquit"],
        ),
        (
            "pod/istio-operator-7c9d-x2k4p",
            ["It goes with IstioOperator istio-system/control-plane", "delete Pod"],
        ),
        ("iop/control-plane", ["it is stuck: yes", "its back-off is over: yes"]),
        ("Package/storefront", ["it is valid: yes", "create VirtualService"]),
        ("deployments.apps/storefront", ["its proxies are current: no", "it opts in: yes"]),
        ("ns/shop", ["a webhook serves its revision: yes"]),
    ],
)
def test_explain_shows_each_check_then_the_verdict(target, expected, meshhooks):
    status, output, _ = meshhooks("explain", target, *EXAMPLE)
    assert status == 0
    assert [output.index(text) for text in expected] == sorted(
        output.index(text) for text in expected
    )


def test_explain_says_why_no_hook_watches_an_object(meshhooks, file):
    objects = file(
        pod(container("a"), name="web", labels={}),
        pod(container("a"), phase="Succeeded"),
        pod(container("a"), namespace="b"),
    )
    unlabelled = meshhooks("explain", "pod/web", objects)[1]
    for text in (
        "No hook watches this, because:",
        "meshhooks.dev/stop-sidecars=true",
        "set proxies.enabled to true",
    ):
        assert text in unlabelled
    assert "meshhooks.dev/stopping" not in unlabelled
    assert (
        "stop_sidecars: its status.phase is Succeeded."
        in meshhooks("explain", "pod/job-x", objects, "-n", "jobs")[1]
    )
    assert "choose one of b, jobs with -n" in meshhooks("explain", "pod/job-x", objects)[2]


def test_render_prints_clean_yaml_whatever_else_the_files_hold(meshhooks, file):
    status, output, errors = meshhooks("render", file(package(entry("a"), entry("b"), sso=[{}])))
    objects = list(yaml.safe_load_all(output))
    assert (status, [item["kind"] for item in objects]) == (
        0,
        ["VirtualService"] * 2 + ["ServiceEntry"] * 2,
    )
    assert set(objects[0]["metadata"]) == {"name", "namespace", "labels"}
    assert not any(text in output for text in ("&", "meshhooks.dev"))
    assert "NotHandled" in errors
    assert (
        meshhooks("render", file(*settled([stored_package(entry())]).objects))[1].count(
            "ownerReferences"
        )
        == 2
    )
    assert meshhooks("render", file(package(entry("Bad Host!"))))[:2] == (1, "")


def test_a_recording_replays_as_the_plan_it_was_and_is_never_overwritten(meshhooks, tmp_path):
    assert meshhooks("record", "example", *EXAMPLE, "--into", tmp_path)[0] == 0
    planned, replayed = (
        json.loads(meshhooks(*each, "-o", "json")[1])
        for each in (("plan", *EXAMPLE), ("replay", tmp_path))
    )
    for finding in planned["findings"]:
        del finding["file"], finding["line"]
    for key in ("operations", "stops", "findings"):
        assert sorted(planned[key], key=str) == sorted(replayed[key], key=str)
    assert "exists" in meshhooks("record", "example", *EXAMPLE, "--into", tmp_path)[2]

    case = tmp_path / "stop_sidecars/example/case.json"
    assert "stop istio-proxy" in meshhooks("replay", case)[1]
    case.write_text(case.read_text().replace('"formatVersion": 1', '"formatVersion": 2'))
    assert "upgrade meshhooks" in meshhooks("replay", case)[2]


def test_a_recording_holds_no_secret(meshhooks, file, tmp_path):
    secret = {
        "args": ["--password", "hunter2"],
        "command": ["hunter2"],
        "env": [{"name": "TOKEN", "value": "hunter2"}],
    }
    containers = container("work", **secret), container("istio-proxy", **secret)
    notes = {
        "kubectl.kubernetes.io/last-applied-configuration": "hunter2",
        "proxy.istio.io/overrides": json.dumps({"containers": containers}),
    }
    objects = file(
        pod(*containers, annotations=notes),
        pod(*containers, namespace="istio-operator", labels={"name": "istio-operator"}),
        package(entry(), annotations=notes, sso=[{"secret": "hunter2"}]),
    )
    meshhooks("record", "case", objects, *EXAMPLE[1:], "--into", tmp_path / "out")
    texts = [path.read_text() for path in (tmp_path / "out").rglob("*.json")]
    assert len(texts) == 8
    assert "hunter2" not in "".join(texts)


@pytest.mark.parametrize(
    "command", ["", "plan", "apply", "explain", "render", "doctor", "record", "replay"]
)
def test_help_has_examples(command, meshhooks):
    status, output, _ = meshhooks(*command.split(), "--help")
    assert status == 0
    assert f"examples:\n  meshhooks {command}" in output


def test_version(meshhooks):
    assert (
        meshhooks("--version")[1] == "meshhooks "
        f"{yaml.safe_load((ROOT / 'deploy/chart/Chart.yaml').read_text())['appVersion']}\n"
    )
