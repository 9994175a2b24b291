"""A hook's executable, run in this process so that mutation testing can see it."""

import json
import os
import signal
from types import SimpleNamespace

import pytest

from meshhooks import Hook, Plan, Ref
from meshhooks.engine import main as runner
from meshhooks.engine import settings, startup
from meshhooks.protocol import bindings
from meshhooks.protocol.context import Snapshots
from tests.transport import sites
from tests.transport.servers import Answer
from tests.unit.chores import THINGS, deleting

site = sites.site
THING = {"namespace": "a", "name": "thing", "uid": "1"}
OPTIONAL = THINGS._replace(api_version="example.com/v1", kind="Thing", optional=True)
SERVED = Answer(body={"resources": [{"kind": "Thing", "name": "things"}]})
ALLOWED = Answer(body={"status": {"allowed": True}})
MAY_WATCH = [SERVED, SERVED, ALLOWED, ALLOWED]  # that it is there, its plural, list and watch
LIVE = Answer(body={"metadata": THING})


def delete_all(snapshots, _, now):
    plan = Plan(now)
    for item in snapshots["things"]:
        deleting(plan.about(Ref.of("v1", "Pod", item)))
    return plan


HOOK = Hook("chores", lambda _: [OPTIONAL], delete_all, section="punch")


@pytest.fixture(autouse=True)
def process(monkeypatch):
    """Note what would be done to this process and its parent, and do none of it."""
    noted = SimpleNamespace(alarms=[], kills=[])
    monkeypatch.setattr(runner, "signal", SimpleNamespace(alarm=noted.alarms.append))
    monkeypatch.setattr(runner, "gc", SimpleNamespace(disable=lambda: None))
    monkeypatch.setattr(os, "kill", lambda *call: noted.kills.append(call))
    yield noted
    runner._connect.cache_clear()


@pytest.fixture
def give(site, monkeypatch):
    """Write a value to a file, and name that file in a variable."""

    def write(variable, value):
        monkeypatch.setenv(variable, site.write(variable, json.dumps(value)))

    return write


@pytest.fixture
def run(site, give, monkeypatch, capsys, tmp_path):
    """Run the hook on one pod, with the loopback server as its cluster."""
    patch = tmp_path / "patch"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBERNETES_PATCH_PATH", str(patch))
    monkeypatch.setenv("KUBE_CONFIG", site.config())
    give("BINDING_CONTEXT_PATH", Snapshots({"things": [THING]}).as_context("chores"))

    def main(*arguments, hook=HOOK, module="", answers=()):
        site.server.answers = list(answers)
        patch.write_text("")
        status = runner.main(hook, arguments, module)
        out, err = capsys.readouterr()
        return SimpleNamespace(
            status=status,
            config=json.loads(out or "{}"),
            err=err,
            deleted=[json.loads(line)["name"] for line in patch.read_text().splitlines()],
            requests=[seen.method for seen in site.server.seen],
        )

    return main


def test_a_live_run_reads_and_makes_a_dry_run_before_it_deletes(run):
    result = run(answers=[LIVE])
    assert result.status == 0
    assert result.requests == ["GET", "DELETE"]
    assert result.deleted == ["thing"]
    assert json.loads(result.err)["outcome"] == "requested"


def test_a_run_has_a_watchdog(run, process):
    run("--config", answers=[SERVED])
    assert process.alarms == [120]


def test_a_live_run_remembers_what_it_logged(run):
    assert "WorkHeld" in run(answers=[Answer(404)]).err
    assert run(answers=[Answer(404)]).err == ""


def test_a_note_reaches_the_next_run(run):
    notes = []

    def decide(snapshots, _, now):
        notes.append(snapshots.notes)
        plan = Plan(now)
        plan.about(Ref.of("v1", "Pod", THING)).note = "seen"
        return plan

    run(hook=HOOK._replace(decide=decide))
    run(hook=HOOK._replace(decide=decide))
    assert notes == [{}, {"1": "seen"}]


def test_offline_by_choice_asks_nothing_and_keeps_nothing(run, monkeypatch, tmp_path):
    monkeypatch.setenv("MESHHOOKS_OFFLINE", "1")
    result = run()
    assert result.requests == []
    assert result.deleted == ["thing"]
    assert "NoCredentials" not in result.err
    assert list(tmp_path.glob(".meshhooks-*")) == []


def test_a_run_with_no_credentials_warns(run, monkeypatch):
    monkeypatch.delenv("KUBE_CONFIG")
    warning = json.loads(run().err.splitlines()[0])
    assert warning["level"] == "warn"
    assert warning["reason"] == "NoCredentials"


@pytest.mark.parametrize("given", [{"dryRun": True}, {"punch": {"enabled": False}}])
def test_a_dry_run_or_a_hook_that_is_off_asks_nothing_and_deletes_nothing(given, run, give):
    give(settings.VARIABLE, given)
    result = run(answers=[LIVE])
    assert result.status == 0
    assert result.requests == []
    assert result.deleted == []


def test_changed_settings_are_not_taken_from_the_run_cache(run, give):
    give(settings.VARIABLE, {"dryRun": False})
    assert run(answers=[LIVE]).deleted == ["thing"]
    give(settings.VARIABLE, {"dryRun": True})
    assert run(answers=[LIVE]).deleted == []


def test_unchanged_settings_are_not_checked_again(run, give, monkeypatch):
    give(settings.VARIABLE, {"dryRun": True})
    run()
    monkeypatch.delattr(settings, "checked")
    result = run(answers=[LIVE])
    assert result.status == 0
    assert result.deleted == []


@pytest.mark.parametrize(
    ("module", "values", "deleted"),
    [
        ("mesh", {"mesh": {"dryRun": True}}, []),
        ("mesh", {"other": {"dryRun": True}}, ["thing"]),
        ("mesh", None, ["thing"]),
        ("mesh", ["odd"], ["thing"]),
        ("", {"": {"dryRun": True}}, ["thing"]),
    ],
)
def test_only_a_modules_own_values_are_settings(module, values, deleted, run, give):
    give("VALUES_PATH", values)
    assert run(module=module, answers=[LIVE]).deleted == deleted


def test_a_modules_values_override_the_settings_file(run, give):
    give(settings.VARIABLE, {"dryRun": False})
    give("VALUES_PATH", {"mesh": {"dryRun": True}})
    assert '"dry run"' in run(module="mesh").err


@pytest.mark.parametrize(("shown", "deleted"), [(["1"], ["thing"]), (["2"], [])])
def test_only_what_apply_showed_is_touched(shown, deleted, run, give):
    give(runner.SCOPE_VARIABLE, shown)
    assert run(answers=[LIVE]).deleted == deleted


def test_wrong_settings_stop_the_run(run, give):
    give(settings.VARIABLE, {"dryRnu": True})
    result = run(answers=[LIVE])
    assert result.status == 1
    assert result.deleted == []
    assert "dryRnu" in json.loads(result.err)["msg"]


def test_a_fault_fails_the_run_with_its_traceback(run):
    result = run(hook=HOOK._replace(decide=lambda *_: {}["odd"]))
    assert result.status == 1
    assert "KeyError: 'odd'" in json.loads(result.err)["traceback"]


def test_an_unknown_argument_runs_nothing(run):
    result = run("--dry-run", answers=[LIVE])
    assert result.status == 2
    assert result.err.startswith("usage: ")
    assert result.requests == []


def watched(config):
    return [binding["name"] for binding in config.get("kubernetes", ())]


@pytest.mark.parametrize(("answers", "names"), [(MAY_WATCH, ["things"]), ([Answer(404)], [])])
def test_an_optional_kind_is_watched_if_it_is_served(answers, names, run):
    assert watched(run("--config", answers=answers).config) == names


def test_offline_every_kind_is_watched(run, monkeypatch):
    monkeypatch.setenv("MESHHOOKS_OFFLINE", "1")
    result = run("--config")
    assert watched(result.config) == ["things"]
    assert result.requests == []


def test_only_the_runtimes_namespace_can_pause_a_hook(run, monkeypatch):
    monkeypatch.setenv("MESHHOOKS_NAMESPACE", "home")
    config_maps = Answer(body={"resources": [{"kind": "ConfigMap", "name": "configmaps"}]})
    answers = [*MAY_WATCH, config_maps, config_maps, ALLOWED, ALLOWED]
    _, pauses = run("--config", answers=answers).config["kubernetes"]
    assert pauses["namespace"] == {"nameSelector": {"matchNames": ["home"]}}


@pytest.mark.parametrize("module", ["", "mesh"])
def test_a_hook_that_the_file_switches_off_watches_nothing(module, run, give):
    give(settings.VARIABLE, {"punch": {"enabled": False}})
    assert run("--config", module=module).config == bindings.switched_off()


@pytest.mark.parametrize(("module", "names"), [("", []), ("mesh", ["things"])])
def test_a_hook_that_is_off_by_default_watches_only_in_a_module(module, names, run):
    result = run(
        "--config",
        hook=HOOK._replace(schema={"properties": {"enabled": {"default": False}}}),
        module=module,
        answers=MAY_WATCH,
    )
    assert watched(result.config) == names


@pytest.fixture
def awaiting(run, give):
    """Make the next run the one that looks for a kind which was absent at the start."""
    _, schedule = run("--config", answers=[Answer(404)]).config["schedule"]
    give("BINDING_CONTEXT_PATH", [{"binding": schedule["name"]}])


@pytest.mark.usefixtures("awaiting")
def test_a_new_kind_restarts_a_runtime_that_may_be_restarted(run, process, monkeypatch):
    monkeypatch.setenv("MESHHOOKS_MAY_RESTART", "1")
    result = run(answers=[SERVED])
    assert process.kills == [(os.getppid(), signal.SIGTERM)]
    assert json.loads(result.err)["kinds"] == ["Thing"]


@pytest.mark.usefixtures("awaiting")
def test_any_other_runtime_only_gets_a_warning(run, process):
    warning = json.loads(run(answers=[SERVED]).err)
    assert process.kills == []
    assert warning["level"] == "warn"
    assert warning["kinds"] == ["Thing"]


@pytest.mark.usefixtures("awaiting")
@pytest.mark.parametrize("answer", [Answer(404), Answer(503)])
def test_nothing_restarts_until_the_kind_is_surely_there(answer, run, process, monkeypatch):
    monkeypatch.setenv("MESHHOOKS_MAY_RESTART", "1")
    assert run(answers=[answer, SERVED]).err == ""
    assert process.kills == []


SKIPPING = HOOK._replace(bindings=lambda _: [THINGS._replace(kind="Thing", skippable=True)])


def review(allowed):
    return Answer(body={"status": {"allowed": allowed}})


def test_a_skipped_watch_is_reported_until_its_right_is_granted(run, give):
    config = run("--config", hook=SKIPPING, answers=[SERVED, review(False)]).config
    sweep, poll = config["schedule"]
    assert watched(config) == []

    give("BINDING_CONTEXT_PATH", Snapshots({}).as_context(sweep["group"]))
    warning = json.loads(run(hook=SKIPPING).err)
    assert warning["reason"] == "KindForbidden"
    assert "list and watch on things in all namespaces" in warning["msg"]

    give("BINDING_CONTEXT_PATH", [{"binding": poll["name"]}])
    assert run(hook=SKIPPING, answers=[SERVED, review(False)]).err == ""
    granted = run(hook=SKIPPING, answers=[SERVED, review(True), review(True)])
    assert json.loads(granted.err)["kinds"] == ["Thing"]


def test_a_kind_that_every_cluster_has_is_not_asked_for():
    assert startup.resolve([THINGS], lambda *_: False) == ([THINGS], [])
