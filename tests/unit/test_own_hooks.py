"""A user's own hook: its settings, its declared writes, its children, the harness, the commands."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
import yaml

from meshhooks import (
    Binding,
    Children,
    Hook,
    InputError,
    Plan,
    Ref,
    create,
    delete,
    json_patch,
    merge_patch,
    patch_item,
    selectors,
    testing,
)
from meshhooks.cli import process, rights
from meshhooks.cli.rights import Grant
from meshhooks.engine import schedule, startup
from meshhooks.engine.rights import Right
from meshhooks.previews import records
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW, ROOT, manifest, stored
from tests.unit import scripted
from tests.unit.harness import Run, edit

THING = manifest("v1", "Service", "shop", "web", labels={"app": "web"})
OWN = "--hooks-dir", "hooks", "--config", "values.yaml"


def acting(act, writes=None, *more, **options):
    """A hook that does something to each Service."""
    binding = Binding("things", "v1", "Service", 'identity + {seen: labelled("seen")}')

    def decide(snapshots, settings, now):
        plan = Plan(now)
        for record in snapshots["things"]:
            with plan.about(Ref.of("v1", "Service", record)) as case:
                if not record["seen"]:
                    act(case, snapshots)
        return plan

    return Hook("own", lambda _: [binding._replace(writes=writes, **options), *more], decide)


def mark(case, _):
    case.write(merge_patch(case.subject, {"metadata": {"labels": {"seen": "yes"}}}))


ACTS = {
    "patch": mark,
    "delete": lambda case, _: case.write(delete(case.subject)),
    "create": lambda case, _: case.write(create(manifest("v1", "Service", "shop", "copy"))),
    "status": lambda case, _: case.write(json_patch(case.subject, [], "status")),
    "event": lambda case, _: case.record_event("info", "Seen", "It was seen."),
}


@pytest.mark.parametrize("word", ACTS)
def test_the_engine_refuses_what_no_binding_declares(word):
    def outcome(writes, **options):
        plan = testing.plan(acting(ACTS[word], writes, **options), [THING], now=NOW)
        return len(plan["operations"]), [each["reason"] for each in plan["findings"]]

    assert outcome((word,)) == (1, [])
    assert outcome(None) == (1, [])
    assert outcome(tuple(set(ACTS) - {word})) == (0, ["WriteRefused"])
    assert outcome(()) == (0, ["WriteRefused"])


@pytest.mark.parametrize(
    "target", [Ref("v1", "Service", "other", "a"), Ref("v1", "Secret", "shop", "a")]
)
def test_a_declaration_holds_only_for_its_kind_and_its_namespaces(target):
    hook = acting(lambda case, _: case.write(delete(target)), ("delete",), namespaces=("shop",))
    [finding] = testing.plan(hook, [THING], now=NOW)["findings"]
    assert f"has 'delete' in `writes` for {target}" in finding["message"]


def test_the_harness_runs_to_a_fixed_point():
    def act(case, snapshots):
        case.record_event("warning", "Seen", "It was seen.")
        item = patch_item("add", ("metadata", "labels", "seen"), "yes")
        case.write(json_patch(case.subject, [item]))

    hook = acting(act, ("patch", "event"), labels=selectors.from_text("app=web"))
    settled = testing.settle(hook, [THING, manifest("v1", "Service", "shop", "other")], now=NOW)
    labels = [each["metadata"].get("labels") for each in settled.objects]
    assert labels == [{"app": "web", "seen": "yes"}, None]
    assert [(each["type"], each["reason"]) for each in settled.events] == [("Warning", "Seen")]
    assert len(settled.operations) == 2


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        (acting(lambda *_: 1 / 0), "ZeroDivisionError"),
        (acting(lambda _, snapshots: snapshots["thngs"]), "there is no binding 'thngs'"),
        (acting(mark, ()), "has 'patch' in `writes`"),
        (acting(ACTS["event"]), "still writes after 20 runs"),
        (
            acting(lambda c, _: c.write(json_patch(c.subject, [patch_item("remove", ("no",))]))),
            "would refuse",
        ),
    ],
)
def test_the_harness_fails_the_test(hook, message):
    with pytest.raises(AssertionError, match=message):
        testing.settle(hook, [THING], now=NOW)


def test_the_harness_does_not_import_the_command():
    code = "import sys, meshhooks.testing; print([m for m in sys.modules if 'meshhooks.cli' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def keeping(specs):
    rules = Children("rules", "networking.istio.io/v1", "DestinationRule")
    return acting(lambda case, seen: rules.keep(case, seen, specs), (), rules.binding)


def rules_in(settled):
    found = (each for each in settled.objects if each["kind"] == "DestinationRule")
    return {each["metadata"]["name"]: each["spec"] for each in found}


def test_children_are_made_repaired_and_removed_and_anothers_is_left_alone():
    theirs = manifest("networking.istio.io/v1", "DestinationRule", "shop", "c", spec={"host": "x"})
    first = testing.settle(keeping({"a": {"host": "a"}, "b": {}}), [THING, theirs], now=NOW)
    assert rules_in(first) == {"a": {"host": "a"}, "b": {}, "c": {"host": "x"}}
    [owner] = first.objects[-1]["metadata"]["ownerReferences"]
    assert owner["uid"] == first.objects[0]["metadata"]["uid"]

    second = testing.settle(keeping({"a": {"host": "new"}, "c": {}}), first.objects, now=NOW)
    assert rules_in(second) == {"a": {"host": "new"}, "c": {"host": "x"}}
    assert [each["reason"] for each in second.findings] == ["NameTaken"]


def test_a_child_that_the_server_gives_defaults_is_not_written_for_ever():
    hook = keeping({"a": {"host": "a"}})
    owner, child = testing.settle(hook, [stored(THING)], now=NOW).objects
    child = edit(child, {"spec": {"defaulted": True}})

    class Defaulting(scripted.Scripted):
        def dry_run(self, operation, seconds):
            return child

    first = Run(hook, [owner, child], cluster=Defaulting())
    assert "stored-as" in str(first.operations)
    assert Run(hook, first.after()).operations == []


@pytest.fixture
def repository(meshhooks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert meshhooks("new", "tidy")[0] == 0
    monkeypatch.chdir(tmp_path / "tidy")
    return tmp_path / "tidy"


def test_the_new_repositorys_own_tests_pass(repository):
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "1 snapshot passed" in done.stdout
    assert done.returncode == 0


@pytest.mark.parametrize("name", ["../up", "Tidy", "stop-sidecars", "class", "hooks"])
def test_new_refuses_a_bad_name_and_overwrites_nothing(name, meshhooks, repository):
    assert meshhooks("new", name)[0] == 2


def test_every_command_knows_it(meshhooks, repository):
    planned = json.loads(meshhooks("plan", "examples", *OWN, "-o", "json")[1])["operations"]
    assert [each["name"] for each in planned] == ["drained", "evicted"]
    assert "listed reason: no (it has none)" in meshhooks("explain", "po/web", "examples", *OWN)[1]

    assert meshhooks("record", "case", "examples", *OWN)[0] == 0
    assert "give its folder as --hooks-dir" in meshhooks("replay", "snapshots")[2]
    replayed = meshhooks("replay", "snapshots", "--hooks-dir", "hooks", "-o", "json")[1]
    assert json.loads(replayed)["operations"] == planned

    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["delete", "get", "list", "watch"]}
    values = yaml.safe_load(meshhooks("rbac", *OWN)[1])
    assert values == {"rbac": {"extraRules": [{**rule, "namespaces": ["sandbox"]}]}}
    role = yaml.safe_load(meshhooks("rbac", *OWN, "-o", "roles")[1])
    assert (role["kind"], role["rules"]) == ("Role", [rule])


def test_a_hook_that_is_not_loaded_or_cannot_run_is_named(meshhooks, repository):
    assert "name the hook tidy, which is left out" in meshhooks("plan", "examples", *OWN[2:])[2]
    (repository / "hooks/tidy.py").chmod(0o644)
    assert "chmod +x" in meshhooks("plan", "examples", *OWN)[2]
    (repository / "hooks/broken.py").write_text("import meshhooks\nHOOK.main()")
    assert "broken.py cannot be loaded: NameError" in meshhooks("plan", "examples", *OWN)[2]


@pytest.mark.parametrize(
    ("encoding", "line_end", "first_line"),
    [("utf-8", "\r\n", 0), ("utf-8", "\r", 0), ("utf-8-sig", "\n", 0), ("utf-8", "\n", 1)],
    ids=["CRLF", "CR", "a BOM", "no shebang"],
)
def test_a_hook_that_only_python_could_run_is_named(
    encoding, line_end, first_line, meshhooks, repository
):
    assert meshhooks("plan", "examples", *OWN)[2] == ""
    file = repository / "hooks/tidy.py"
    file.write_bytes(line_end.join(file.read_text().split("\n")[first_line:]).encode(encoding))
    _, output, errors = meshhooks("plan", "examples", *OWN)
    assert "delete Pod sandbox/drained" in output
    assert "The runtime could not run hooks/tidy.py" in errors


def test_the_built_in_hooks_may_be_in_the_folder_and_a_released_one_gets_a_warning(meshhooks):
    assert meshhooks("rbac", "--hooks-dir", ROOT / "hooks")[1] == meshhooks("rbac")[1]
    errors = meshhooks("rbac", "--hooks-dir", ROOT / "tests/released/fifth-hook")[2]
    assert "no binding of tidy_previews has `writes`" in errors


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ("reason: [a]", "line 3: hooks.tidy.reason is not a known key: did you mean `reasons`?"),
        ("reasons: a", "hooks.tidy.reasons must be a list"),
        ("maxActsPerRun: 0", "must be at least 1"),
        ("schedule: '61 * * * *'", "is not a schedule (bad minute)"),
    ],
)
def test_its_settings_get_clear_errors(own, message, meshhooks, repository):
    (repository / "values.yaml").write_text(f"hooks:\n  tidy:\n    {own}\n")
    status, _, errors = meshhooks("plan", "examples", *OWN)
    assert status == 2
    assert message in errors


def config_of(file, given, folder):
    (folder / "given.json").write_text(json.dumps(given))
    env = {**os.environ, "MESHHOOKS_OFFLINE": "1", "MESHHOOKS_CONFIG": str(folder / "given.json")}
    return json.loads(subprocess.check_output([sys.executable, file, "--config"], env=env))


def run(file, context, given, folder, **env):
    return process.run([sys.executable, file], folder, context, given, env)


def test_the_shared_keys_work_for_it(repository, tmp_path):
    pods = [
        {"namespace": "a", "name": n, "uid": n, "reason": "Evicted", "deleting": 0} for n in "ab"
    ]

    def deletes(**own):
        context = Snapshots({"pods": pods}).as_context("tidy")
        return len(run("hooks/tidy.py", context, {"hooks": {"tidy": own}}, tmp_path).operations)

    assert [deletes(), deletes(maxActsPerRun=1)] == [2, 1]
    assert deletes(dryRun=True) == deletes(enabled=False) == deletes(reasons=[]) == 0
    config = config_of("hooks/tidy.py", {"hooks": {"tidy": {"schedule": "@hourly"}}}, tmp_path)
    assert config["schedule"][0]["crontab"] == "@hourly"


@pytest.mark.parametrize(
    ("old", "new", "given", "cause"),
    [
        ("", "", {"reasons": 1}, "settings"),
        ('writes=("delete",)', 'writes="delete"', {}, "settings"),
        ("identity + {", "identity + {{", {}, "filter"),
        ('settings["namespaces"]', 'settings["nmspaces"]', {}, "bindings"),
    ],
)
def test_a_fault_leaves_out_its_own_hook_alone(old, new, given, cause, repository, tmp_path):
    file, given = repository / "hooks/tidy.py", {"hooks": {"tidy": given}}
    file.write_text(file.read_text().replace(old, new))
    config = config_of(file, given, tmp_path)
    assert "kubernetes" not in config
    assert "kubernetes" in config_of(ROOT / "hooks/stop_sidecars.py", given, tmp_path)

    result = run(file, [{"binding": config["schedule"][0]["name"]}], given, tmp_path)
    assert (result.status, result.operations) == (0, [])
    assert result.metrics[0]["name"] == "meshhooks_hook_left_out"
    assert result.metrics[0]["labels"] == {"cause": cause}
    assert result.log[0]["reason"] == "HookLeftOut"


def test_a_filter_that_fails_on_one_object_holds_its_hook_and_names_the_object(
    repository, tmp_path
):
    file = repository / "hooks/tidy.py"
    file.write_text(file.read_text().replace(".reason | str", ".reason | ascii_downcase"))
    program = config_of(file, {}, tmp_path)["kubernetes"][0]["jqFilter"]
    pods = list(records.filtered(program, [manifest("v1", "Pod", "a", "odd")]))
    result = run(file, Snapshots({"pods": pods}).as_context("tidy"), {}, tmp_path)
    assert result.metrics[0]["labels"] == {"cause": "filter"}
    assert "its binding pods failed on a/odd" in result.log[0]["msg"]


@pytest.mark.parametrize(
    ("served", "permitted", "cause"),
    [(True, False, "rights"), (False, False, "kind"), (None, False, ""), (True, None, "")],
)
def test_only_a_definite_no_leaves_a_hook_out(served, permitted, cause):
    found = ""
    try:
        startup.require([Binding("a", "v1", "Pod", "")], lambda *_: served, lambda _: permitted)
    except startup.DisabledError as error:
        found = error.cause
    assert found == cause


@pytest.mark.parametrize("level", ["info", "warn", "error"])
def test_an_audit_line_is_never_below_the_runtimes_level(level, repository, tmp_path):
    pod = {"namespace": "a", "name": "b", "uid": "c", "reason": "Evicted", "deleting": False}
    context = Snapshots({"pods": [pod]}).as_context("tidy")
    log = run("hooks/tidy.py", context, {}, tmp_path, LOG_LEVEL=level, MESHHOOKS_OFFLINE="1").log
    assert [(line["msg"], line["level"]) for line in log] == [("audit", level)]


@pytest.mark.parametrize(
    ("crontab", "seconds"),
    [("*/2 * * * * *", 2), ("*/7 * * * ?", 420), ("@every 1h30m", 5400), ("* * * JUL,MAR */7", 0)],
)
def test_the_next_sweep(crontab, seconds):
    now = datetime(2026, 3, 2, 10, tzinfo=UTC)
    wait = (schedule.next_after(crontab, now) - now).total_seconds()
    assert wait == seconds or (not seconds and wait > 86400)


@pytest.mark.parametrize("crontab", ["* * * * 7", "0 0 L * *", "@often", "* * *", "0 0 30 2 *"])
def test_a_schedule_that_the_runtime_would_refuse_or_never_run(crontab):
    with pytest.raises(InputError, match="is not a schedule"):
        testing.plan(acting(mark), [], now=NOW, settings={"punch": {"schedule": crontab}})


def test_spare_rights_are_the_accounts_own_that_no_hook_uses():
    rule = {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "delete"]}
    everyones = Grant("", {**rule, "resources": ["nodes"]}, is_direct=False)
    spare = rights.spare([Grant("", rule, True), everyones], [Right("list", "", "pods", "shop")])
    assert spare == [Right("delete", "", "pods", "")]
