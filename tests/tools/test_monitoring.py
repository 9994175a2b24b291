"""The alerts and the dashboard's queries, under promtool."""

import json
import subprocess

import pytest

from tests.builders import ROOT
from tests.charts import CHART, only, render

RULES = only(render({"metrics": {"prometheusRule": True}}), "PrometheusRule")["spec"]
HOOK = 'hook="stop_sidecars.py"'

# A series, its values for each minute when all is well, and when it is not.
CASES = {
    "MeshhooksPodStuck": (
        'meshhooks_sidecar_pods_given_up{namespace="a",reason="StopAbandoned"}',
        "1x5 stale",
        "1x60",
    ),
    "MeshhooksPodHeld": ('meshhooks_sidecar_pods_held{namespace="a"}', "1x2 stale", "1x60"),
    "MeshhooksPackageFailed": (
        'meshhooks_packages{namespace="a",phase="Failed",reason="HostConflict"}',
        "1x5 stale",
        "1x60",
    ),
    "MeshhooksChangeNotConfirmed": (
        'meshhooks_findings{reason="ChangeNotConfirmed"}',
        "1 stale",
        "1x60",
    ),
    "MeshhooksPackageUnresolved": (
        'meshhooks_packages_unresolved{namespace="a",reason="BackendNotFound"}',
        "_x20 1x40",
        "1x60",
    ),
    "MeshhooksRouteRejected": ('meshhooks_findings{reason="RouteRejected"}', "1x2 stale", "1x60"),
    "MeshhooksEnvoyRejectsConfig": ('pilot_total_xds_rejects{type="rds"}', "3x60", "_x35 1x25"),
    "MeshhooksPunchIneffective": (
        'meshhooks_punch_ineffective{namespace="a",kind="B",name="c"}',
        "1x2 stale",
        "1x35 stale _ 1x20",
    ),
    "MeshhooksRolloutStuck": ('meshhooks_findings{reason="RolloutTimedOut"}', "1x2 stale", "1x60"),
    "MeshhooksUpgradeHalted": (
        'meshhooks_proxy_halted{namespace="a",kind="Deployment",workload="b"}',
        "1x2 stale",
        "1x60",
    ),
    "MeshhooksWriteRefused": (
        'meshhooks_work_held{namespace="a",kind="Deployment",name="b",cause="refused"}',
        "1x5 stale",
        "1x34 stale 1x25",
    ),
    "MeshhooksWorkHeld": (
        'meshhooks_work_held{namespace="a",cause="unreachable"}',
        "1x5 stale",
        "1x60",
    ),
    "MeshhooksPaused": (f"meshhooks_paused{{{HOOK}}}", "1x20 0x40", "1x60"),
    "MeshhooksHookFailing": (
        f"shell_operator_hook_run_allowed_errors_total{{{HOOK}}}",
        "0x20 1x40",
        "0+1x60",
    ),
    "MeshhooksHookLeftOut": (
        f'meshhooks_hook_left_out{{{HOOK},cause="rights"}}',
        "1 stale",
        "1x60",
    ),
    # The healthy one sweeps every two hours.
    "MeshhooksHookStopped": (
        f"meshhooks_next_sweep_timestamp_seconds{{{HOOK}}}",
        "7200x60",
        "60x60",
    ),
    "MeshhooksDown": (f"meshhooks_last_run_timestamp_seconds{{{HOOK}}}", "0+60x60", "0 stale"),
}


def promtool(*arguments, folder):
    done = subprocess.run(["promtool", *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("rule", RULES["groups"][0]["rules"], ids=lambda rule: rule["alert"])
def test_an_alert_fires_only_when_it_should_and_has_a_runbook_entry(rule, tmp_path):
    series, healthy, sick = CASES[rule["alert"]]
    firing = f'count(ALERTS{{alertname="{rule["alert"]}",alertstate="firing"}}) or vector(0)'
    tests = [
        {
            "interval": "1m",
            "input_series": [
                {"series": series.replace("{", '{release="home/meshhooks",'), "values": values}
            ],
            "promql_expr_test": [
                {
                    "expr": firing,
                    "eval_time": "40m",
                    "exp_samples": [{"labels": "{}", "value": count}],
                }
            ],
        }
        for values, count in ((healthy, 0), (sick, 1))
    ]
    (tmp_path / "rules.yaml").write_text(json.dumps(RULES))
    (tmp_path / "test.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": tests}))

    status, output = promtool("test", "rules", "test.yaml", folder=tmp_path)
    assert status == 0, output
    assert f"\n## {rule['alert']}\n" in (ROOT / "docs/tasks/runbook.md").read_text()


def test_the_dashboards_queries_parse(tmp_path):
    panels = json.loads((CHART / "files/dashboard.json").read_text())["panels"]
    rules = [
        {"record": f"panel:{panel['id']}", "expr": panel["targets"][0]["expr"]}
        for panel in panels
        if panel["type"] != "row"
    ]
    (tmp_path / "rules.yaml").write_text(
        json.dumps({"groups": [{"name": "dashboard", "rules": rules}]})
    )
    status, output = promtool("check", "rules", "rules.yaml", folder=tmp_path)
    assert status == 0, output


def test_the_rules_can_have_the_label_that_a_prometheus_selects_by():
    values = {"metrics": {"prometheusRule": True, "labels": {"release": "stack"}}}
    labels = only(render(values), "PrometheusRule")["metadata"]["labels"]
    assert (labels["release"], labels["app.kubernetes.io/name"]) == ("stack", "meshhooks")
