"""`meshhooks ambient` on files: templates, outputs and the exit status."""

import json

import pytest

from tests.builders import manifest
from tests.unit.harness import edit
from tests.unit.moves import ADMIN, WEB, policy

PATHS = "rules[0].to[0].operation.paths"


def template(kind, name, version="apps/v1", **labels):
    spec = {"template": {"metadata": {"labels": {"app": name, **labels}}}}
    return manifest(
        version,
        kind,
        "shop",
        name,
        spec={"jobTemplate": {"spec": spec}} if kind == "CronJob" else spec,
    )


@pytest.fixture
def ambient(meshhooks, tmp_path):
    def run(objects, *options):
        (file := tmp_path / "apps.json").write_text("\n".join(map(json.dumps, objects)))
        return meshhooks("ambient", file, *options)[:2]

    return run


def test_in_files_a_template_stands_for_its_pods(ambient):
    objects = [
        template("Deployment", "web"),
        template("CronJob", "nightly", "batch/v1"),
        template("StatefulSet", "outside", **{"sidecar.istio.io/inject": "false"}),
        policy("DENY", ADMIN, selector=WEB),
    ]
    status, output = ambient(objects, "-o", "json")
    web, nightly = json.loads(output)["verdicts"]
    assert (status, nightly["name"], nightly["verdict"]) == (1, "nightly", "nothing found")
    [cause] = web["causes"]
    assert (web["verdict"], cause["field"], cause["line"]) == ("opens", f"spec.{PATHS}", 4)
    assert "The files hold no ConfigMap, Service, NetworkPolicy, RequestAuth" in output
    assert ambient(objects, "-n", "till")[0] == 0


@pytest.mark.parametrize(
    ("action", "failing"),
    [
        ("DENY", ["", "opens", "closes", "changes"]),
        ("ALLOW", ["", "closes", "changes"]),
        ("AUDIT", ["changes"]),
    ],
)
def test_fail_on_takes_in_all_that_is_graver(ambient, action, failing):
    objects = [template("Deployment", "web"), policy(action, ADMIN)]
    for word in ("", "opens", "closes", "changes", "never"):
        assert ambient(objects, *(["--fail-on", word] if word else []))[0] == (word in failing)


def test_a_misspelt_verdict_is_an_error(ambient):
    assert ambient([template("Deployment", "web")], "--fail-on", "open")[0] == 2


def test_an_accepted_cause_is_shown_and_fails_nothing(ambient):
    web, deny = template("Deployment", "web"), policy("DENY", ADMIN)
    key, _, value = (
        json.loads(ambient([web, deny], "-o", "json")[1])["verdicts"][0]["note"]
        .split()[-1]
        .partition("=")
    )
    status, output = ambient([edit(web, {"metadata": {"annotations": {key: value}}}), deny])
    assert (status, "opens, accepted" in output) == (0, True)


def test_users_text_stays_text(ambient):
    rule = {"when": [{"key": "`x`\n::error::<b>"}]}
    objects = [template("Deployment", "web"), policy("DENY", rule)]
    assert "  - `` opens: AuthorizationPolicy shop/it" in ambient(objects, "-o", "markdown")[1]
    first, _ = ambient(objects, "-o", "github")[1].splitlines()
    assert first.startswith("::error file=")
