"""What a run leaves behind: the patch file, the log, the gauges and the run cache."""

import json
import os
import stat
from types import SimpleNamespace

import pytest

from meshhooks import Finding, Ref, Result, clock, delete, merge_patch
from meshhooks.engine import emit, flow
from meshhooks.engine.cache import RunCache
from meshhooks.engine.limits import deferred
from meshhooks.protocol.stops import Attempt, Method, Stop
from meshhooks.sdk.case import Decision
from meshhooks.sdk.steps import Step, Write

NOW = clock.now("2026-03-02T10:00:00Z")
POD = Ref("v1", "Pod", "shop", "web", "1")
THING = Ref("v1", "ConfigMap", "shop", "thing", "2")
EXEC, HTTP = Method("exec", ("quit",)), Method("http", port=80, path="/quit")
LABELLING = Write(merge_patch(POD, {"metadata": {"labels": {"a": "b"}}}))
DELETING = Step(writes=(LABELLING, Write(delete(THING), THING, "Unwanted")))
STOPPING = Step(stops=(Stop("proxy", "p1", (EXEC, HTTP)),))
AUDIT = {"level": "info", "msg": "audit"}
DELETE_LINE = AUDIT | {
    "object": "ConfigMap shop/thing",
    "uid": "2",
    "reason": "Unwanted",
    "method": "DeleteInBackground",
}
STOP_LINE = AUDIT | {
    "object": "Pod shop/web",
    "uid": "1",
    "reason": "WorkEnded",
    "method": "exec",
    "container": "proxy",
}


def report(*results, subject=POD, findings=()):
    return Decision(subject, "", findings=findings, traceback="the traceback", results=results)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture(autouse=True)
def runtime_files(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBERNETES_PATCH_PATH", str(tmp_path / "patch"))
    monkeypatch.setenv("METRICS_PATH", str(tmp_path / "metrics"))


@pytest.fixture
def emitted(tmp_path, capsys):
    """Emit reports, with one run cache for all calls."""
    cache = RunCache()

    def run(*reports, mode="live"):
        emit.emit("chores", flow.Run(list(reports), {("own", ()): 3}), mode, cache, NOW)
        cache.save()
        metrics = json_lines((tmp_path / "metrics").read_text())
        return SimpleNamespace(
            log=json_lines(capsys.readouterr().err),
            patch=json_lines((tmp_path / "patch").read_text()),
            groups={line["group"] for line in metrics},
            gauges={(line["name"], *line["labels"].values()): line["value"] for line in metrics},
        )

    return run


@pytest.mark.parametrize(
    ("mode", "outcome"), [("live", "requested"), ("offline", "requested with no live check")]
)
def test_a_delete_is_written_and_audited_at_every_run(mode, outcome, emitted):
    for _ in range(2):
        run = emitted(report(Result(DELETING, "allowed")), mode=mode)
        assert run.patch == [LABELLING.operation, delete(THING)]
        assert run.log == [DELETE_LINE | {"outcome": outcome}]


def test_a_dry_run_writes_nothing_and_logs_what_it_would_once(emitted):
    reports = report(Result(DELETING, "allowed"), Result(STOPPING, "allowed"))
    run = emitted(reports, mode="dry run")
    would_write = {"msg": "would write", "operation": "MergePatch", "object": "Pod shop/web"}
    assert run.patch == []
    assert run.log == [
        DELETE_LINE | {"outcome": "dry run"},
        STOP_LINE | {"outcome": "dry run"},
        would_write | {"level": "info", "outcome": "dry run"},
    ]
    assert emitted(reports, mode="dry run").log == []


def test_a_dry_run_logs_each_write_of_each_object(emitted):
    result = Result(Step(writes=(LABELLING, LABELLING)), "allowed")
    assert len(emitted(report(result), report(result, subject=THING), mode="dry run").log) == 4


@pytest.mark.parametrize("mode", ["live", "offline", "dry run"])
@pytest.mark.parametrize("state", ["stale", "refused", "unreachable", "deferred"])
def test_held_acts_are_not_written_and_are_audited_once(state, mode, emitted):
    reports = report(Result(DELETING, state, "why"), Result(STOPPING, state, "why"))
    run = emitted(reports, mode=mode)
    assert run.patch == []
    assert run.log == [DELETE_LINE | {"outcome": "held: why"}, STOP_LINE | {"outcome": "held: why"}]
    assert emitted(reports, mode=mode).log == []


@pytest.mark.parametrize("mode", ["live", "offline", "dry run"])
def test_paused_work_leaves_no_trace(mode, emitted):
    run = emitted(report(deferred(DELETING, "pause")), mode=mode)
    assert run.patch == []
    assert run.log == []


def test_each_attempt_is_audited(emitted):
    attempts = Attempt("proxy", EXEC, "exit 1"), Attempt("proxy", HTTP)
    assert emitted(report(Result(STOPPING, "allowed", attempts=attempts))).log == [
        STOP_LINE | {"outcome": "failed: exit 1", "detail": "exec `quit`"},
        STOP_LINE | {"outcome": "accepted", "method": "http", "detail": "POST :80/quit"},
    ]


def test_an_offline_stop_is_audited_as_not_made(emitted):
    run = emitted(report(Result(STOPPING, "allowed")), mode="offline")
    assert run.log == [STOP_LINE | {"outcome": "offline"}]


def test_a_finding_is_logged_again_only_after_a_run_without_it(emitted):
    troubled = report(findings=(Finding("warning", "Odd", "Fix it."),))
    line = {"level": "warn", "msg": "Fix it.", "object": "Pod shop/web", "reason": "Odd"}
    assert emitted(troubled, troubled).log == [line]
    assert emitted(troubled).log == []
    assert emitted().log == []
    assert emitted(troubled).log == [line]


def test_a_fault_is_logged_with_its_traceback_for_each_object(emitted):
    findings = (Finding("warning", "Unreadable", "Skipped."),)
    run = emitted(report(findings=findings), report(subject=THING, findings=findings))
    assert [line["traceback"] for line in run.log] == ["the traceback"] * 2


@pytest.mark.parametrize(("mode", "dry_run"), [("live", 0), ("dry run", 1)])
def test_every_run_has_its_gauges(mode, dry_run, emitted):
    run = emitted(report(Result(DELETING, "allowed")), mode=mode)
    assert run.groups == {"chores"}
    assert run.gauges == {
        ("meshhooks_own",): 3,
        ("meshhooks_dry_run",): dry_run,
        ("meshhooks_last_run_timestamp_seconds",): NOW.timestamp(),
    }


def test_findings_are_counted(emitted):
    troubled = report(findings=(Finding("error", "Odd", "Fix it."),))
    assert emitted(troubled, troubled).gauges["meshhooks_findings", "error", "Odd"] == 2


@pytest.mark.parametrize(
    ("subject", "state", "name"),
    [(THING, "refused", "thing"), (THING, "deferred", ""), (POD, "refused", "")],
)
def test_held_work_is_counted_by_name_only_if_it_failed_and_is_no_pod(
    subject, state, name, emitted
):
    held = Result(DELETING, state, "why")
    gauges = emitted(report(held, held, subject=subject)).gauges
    assert gauges["meshhooks_work_held", "shop", subject.kind, name, state] == 2


def saved(hook="chores", **values):
    cache = RunCache(hook)
    for key, value in values.items():
        cache.put(key, value)
    cache.save()


@pytest.fixture
def cache_file(tmp_path):
    return tmp_path / ".meshhooks-chores.json"


def test_the_run_cache_keeps_values_for_the_next_run_of_the_same_hook():
    saved(first=1)
    saved(second=2)
    assert RunCache("chores").get("first") == 1
    assert RunCache("chores").get("second") == 2
    assert RunCache("other").get("first") is None


def test_the_run_cache_is_private(cache_file):
    saved(key=1)
    assert stat.S_IMODE(cache_file.stat().st_mode) == 0o600


def test_a_run_cache_with_no_name_writes_no_file(tmp_path):
    saved("", key=1)
    assert os.listdir(tmp_path) == []


def test_a_run_cache_with_no_folder_writes_no_file(tmp_path, monkeypatch):
    monkeypatch.delenv("KUBERNETES_PATCH_PATH")
    saved(key=1)
    assert os.listdir(tmp_path) == []


def test_an_unchanged_run_cache_is_not_written_again(cache_file):
    cache_file.write_text('{"key":   1}')
    saved(key=1)
    assert cache_file.read_text() == '{"key":   1}'


@pytest.mark.parametrize("text", ["", "{", "7"])
def test_a_damaged_run_cache_is_empty(text, cache_file):
    cache_file.write_text(text)
    assert RunCache("chores").get("key") is None


def test_another_users_run_cache_is_not_read(cache_file, monkeypatch):
    saved(key=1)
    monkeypatch.setattr(os, "getuid", lambda: cache_file.stat().st_uid + 1)
    assert RunCache("chores").get("key") is None


def test_the_run_cache_is_not_read_through_a_link(cache_file):
    saved("other", key=1)
    cache_file.symlink_to(".meshhooks-other.json")
    assert RunCache("chores").get("key") is None


def test_the_run_cache_is_not_written_through_a_link(cache_file, tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("kept")
    os.symlink(precious, f"{cache_file}.{os.getpid()}")
    saved(key=1)
    assert precious.read_text() == "kept"
