"""What `plan` prints, in each format, and what makes it fail."""

import json
import re
import subprocess

import pytest
import yaml

from meshhooks.cli.settings import CHART_KEYS
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol import selectors
from tests.builders import NOW, ROOT, entry, package
from tests.unit.changes import POLICIES, hanging_cron_job, planned, write
from tests.unit.harness import edit
from tests.unit.world import container, ended, pod

EXAMPLE = (ROOT / "examples/cluster", "--config", ROOT / "examples/settings.yaml", "--now", NOW)
HOSTILE = "a``` <img src=x> @all %0A,\n::error::b"


@pytest.fixture
def mixed(tmp_path):
    """An error in the namespace a, a warning in b, and nothing in c."""
    good = edit(package(entry(), namespace="c"), {"metadata": {"labels": {"team": "c"}}})
    bad = package(entry("fine"), entry("Bad Host"), namespace="a")
    return write(tmp_path / "all.yaml", good, hanging_cron_job(namespace="b"), bad)


def test_600_new_packages_fit_120_lines_with_the_error_first(meshhooks, tmp_path):
    many = [package(entry(f"app{n}"), namespace=f"team-{n}", sso=[{}]) for n in range(600)]
    file = write(tmp_path / "all.yaml", *many, package(entry("Bad Host"), namespace="z"))
    settings = write(tmp_path / "settings.yaml", POLICIES)
    status, output, _ = meshhooks("plan", file, "--config", settings)
    lines = output.splitlines()
    assert status == 1
    assert len(lines) <= 120
    assert lines[3] == "error InvalidPackage (1)"
    assert "Hosts gained (600)" in lines
    assert "  warning NotHandled (600)" in lines


def test_verbose_has_it_all_and_the_default_hides_our_bookkeeping(meshhooks):
    short, long = (meshhooks("plan", *EXAMPLE, *flags)[1] for flags in ([], ["-v"]))
    for text in ("meshhooks.dev/punches", "event OperatorRestarted", "status of Package"):
        assert text not in short
        assert text in long


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ([], 1),
        (["--fail-on", "never"], 0),
        (["--fail-on", "HostConflict"], 0),
        (["--fail-on", "HostConflict,InvalidPackage"], 1),
        (["-n", "b"], 0),
        (["-n", "b", "--fail-on", "warning"], 1),
        (["-n", "b", "--fail-on", "error", "--fail-on", "WillNotStop"], 1),
        (["-n", "c", "--fail-on", "info"], 0),
        (["--fail-on", "WontStop"], 2),
        (["--fail-on", ""], 2),
        (["--reason", "invalidPackage"], 2),
        (["-l", "a b"], 2),
    ],
)
def test_the_gate(flags, status, meshhooks, mixed):
    assert meshhooks("plan", mixed, *flags)[0] == status


@pytest.mark.parametrize(
    ("flags", "namespaces", "hosts"),
    [
        (["-n", "a", "-n", "b"], {"a", "b"}, []),
        (["-n", "c", "-n", "b"], {"b", "c"}, ["app.uds.dev"]),
        (["-l", "team in (c,d)"], {"c"}, ["app.uds.dev"]),
        (["-l", "!team"], {"a", "b"}, []),
        (["--reason", "WillNotStop"], {"b"}, []),
    ],
)
def test_narrowing(flags, namespaces, hosts, meshhooks, mixed):
    plan = planned(meshhooks, mixed, *flags)
    named = (each.get("object", {}).get("metadata", each) for each in plan["operations"])
    assert {each["namespace"] for each in (*named, *plan["findings"])} == namespaces
    assert plan["hosts"]["gained"] == hosts


def test_selectors_read_as_kubectl_reads_them():
    read = selectors.from_text("a=1, b!=2,c==3,d notin (4, 5),e,!f")
    assert ",".join(map(str, read)) == "a=1,b notin (2),c=3,d notin (4,5),e,!f"


def test_a_finding_names_the_file_and_the_line_of_its_entry(meshhooks, mixed):
    lines = mixed.read_text().splitlines()
    hang, invalid = planned(meshhooks, mixed)["findings"]
    assert (hang["file"], lines[hang["line"] - 1]) == (str(mixed), "apiVersion: batch/v1")
    assert lines[invalid["line"] - 1].strip() == "- host: Bad Host"


@pytest.mark.parametrize("dump", [lambda each: json.dumps(each, indent=4), yaml.safe_dump])
def test_an_item_of_a_list_has_its_own_line(dump, meshhooks, tmp_path):
    items = [hanging_cron_job(name) for name in ("first", "second")]
    (file := tmp_path / "list").write_text(dump({"kind": "List", "items": items}))
    first, second = (each["line"] for each in planned(meshhooks, file)["findings"])
    between = "".join(file.read_text().splitlines()[first - 1 : second - 1])
    assert "first" in between
    assert "second" not in between


def test_annotations_keep_users_text_as_text(meshhooks, tmp_path):
    file = write(tmp_path / "a,b:c.yaml", hanging_cron_job(HOSTILE))
    _, output, errors = meshhooks("plan", file, "-o", "github", "--context", "prod")
    lines = output.splitlines()
    assert errors == ""
    assert [line.split()[0] for line in lines] == ["::warning"] * 2 + ["::notice"] * 2
    assert lines[0].startswith(
        f"::warning file={tmp_path}/a%2Cb%3Ac.yaml,line=1,title=WillNotStop::"
        r"CronJob shop/a``` <img src=x> @all %250A,\n::error::b: Once"
    )


def test_a_comment_keeps_users_text_as_text(meshhooks, tmp_path):
    from markdown_it import MarkdownIt

    stuck = pod(container("work", ended()), container("istio-proxy"), name=HOSTILE)
    file = write(tmp_path / "all.yaml", hanging_cron_job(HOSTILE), stuck, package(entry()))
    html = MarkdownIt().render(meshhooks("plan", file, "-o", "markdown")[1])
    outside_code = re.sub(r"<code.*?</code>", "", html, flags=re.DOTALL)
    assert html.count("@all") == 3
    assert "@all" not in outside_code
    assert "<img" not in html
    assert "<strong>Hosts gained</strong> (1)" in outside_code


def test_the_charts_values_are_settings_too(meshhooks, tmp_path):
    file = write(tmp_path / "package.yaml", package(entry()))
    values = {"image": {"tag": "1"}, "settings": {"packages": {"domain": "example.com"}}}
    plan = planned(meshhooks, file, "--config", write(tmp_path / "values.yaml", values))
    assert plan["hosts"]["gained"] == ["app.example.com"]
    assert plan["settings"] == f"from the chart's values in {tmp_path}/values.yaml"

    (tmp_path / "values.yaml").write_text("image: {}\nsettings:\n  pakages: {}\n")
    errors = meshhooks("plan", file, "--config", tmp_path / "values.yaml")[2]
    assert "line 3" in errors
    assert "packages" in errors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("setings: {dryRun: true}", "line 2: setings is not a known key: did you mean `settings`?"),
        ("meshhooks: {settings: {}}", "line 2: meshhooks is not a known key"),
        ("settings: {}\npackages: {domain: a.b}", "line 3: packages belongs under `settings`"),
    ],
)
def test_settings_in_the_wrong_place_of_the_values_are_refused(text, message, meshhooks, tmp_path):
    (tmp_path / "values.yaml").write_text(f"image: {{tag: a}}\n{text}\n")
    status, _, errors = meshhooks("rbac", "--config", tmp_path / "values.yaml")
    assert status == 2
    assert message in errors


def test_values_may_have_the_heading_that_helm_prints(meshhooks, tmp_path):
    file, values = write(tmp_path / "package.yaml", package(entry())), tmp_path / "values.yaml"
    values.write_text("USER-SUPPLIED VALUES:\nsettings: {packages: {domain: example.com}}\n")
    assert planned(meshhooks, file, "--config", values)["hosts"]["gained"] == ["app.example.com"]


def test_every_value_of_the_chart_marks_a_values_file():
    values = yaml.safe_load((ROOT / "deploy/chart/values.yaml").read_text())
    assert {*values, "global"} == CHART_KEYS


def test_a_hook_that_is_left_out_counts_as_a_warning(meshhooks, tmp_path):
    file = write(tmp_path / "package.yaml", package(entry()))
    flags = "--config", ROOT / "deploy/chart/values.yaml", "--fail-on", "warning"
    status, output, _ = meshhooks("plan", file, *flags)
    assert status == 1
    assert "warning HookOff (1)" in output
    assert output.endswith("0 errors, 1 warning.\n")
    assert meshhooks("plan", file, *flags, "--hook", "stop_sidecars")[0] == 0


@pytest.mark.parametrize("command", [["plan"], ["explain", "iop/control-plane"], ["revisions"]])
def test_every_header_says_where_its_settings_came_from(command, meshhooks, monkeypatch):
    def origin(*flags):
        return meshhooks(*command, EXAMPLE[0], *flags)[1].splitlines()[1]

    assert origin() == "Settings: the defaults"
    assert origin(*EXAMPLE[1:]) == f"Settings: from {EXAMPLE[2]}"
    monkeypatch.setenv("MESHHOOKS_CONFIG", str(EXAMPLE[2]))
    assert origin() == f"Settings: from {EXAMPLE[2]} ($MESHHOOKS_CONFIG)"


def test_explain_gives_its_evidence_in_words_and_as_json(meshhooks, tmp_path):
    file = write(tmp_path / "pod.yaml", pod(container("main", ended()), container("pgbouncer")))
    evidence = "main exited 0, pgbouncer is running"
    assert f"  all work has ended: no ({evidence})\n" in meshhooks("explain", "po/job-x", file)[1]
    answer = json.loads(meshhooks("explain", "po/job-x", file, "-o", "json")[1])
    [decision] = answer["decisions"]
    check = {"statement": "all work has ended", "holds": False, "evidence": evidence}
    assert decision["checks"][-1] == check
    assert decision["verdict"] == "its work may still run"
    assert list(answer["notWatched"]) == ["punch_operator", "refresh_proxies"]


def test_bash_completes_commands_and_flags(meshhooks, tmp_path):
    (script := tmp_path / "completion").write_text(meshhooks("completion", "bash")[1])

    def completed(*words):
        line = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; _shtab_meshhooks"
        command = ["bash", "-c", f'source {script}; {line}; echo "${{COMPREPLY[@]}}"']
        return subprocess.check_output(command, text=True).split()

    assert completed("meshhooks", "pl") == ["plan"]
    assert completed("meshhooks", "plan", "--fa") == ["--fail-on"]
    for shell in ("zsh", "fish"):
        assert "fail-on" in meshhooks("completion", shell)[1]


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
def test_a_hook_gives_exactly_the_reasons_that_it_declares(hook):
    files = (ROOT / "lib/meshhooks" / hook.section).rglob("*.py")
    code = "".join(file.read_text() for file in files)
    assert set(re.findall(r"\bReason\.(\w+)", code)) == set(hook.reasons.__members__)
    assert not re.search(r"""(\.find|Finding)\(\s*"\w+",\s*["']""", code)
    assert len(hook.reasons) == len(hook.reasons.__members__), "two have the same words"
