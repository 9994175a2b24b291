"""What the release stored, generated and documented still means the same: see tests/released."""

import copy
import json
import runpy
import shutil
import subprocess
import sys
import time
from datetime import datetime, timedelta
from unittest.mock import Mock

import pytest
import yaml

import meshhooks as public
from meshhooks import testing
from meshhooks.cli import process
from meshhooks.cluster.stopping import stop_all
from meshhooks.protocol.stops import Method, Stop
from meshhooks.sdk.settings import merged
from tests.builders import NOW, ROOT
from tests.settings import parse_settings, section_of

RELEASED = ROOT / "tests/released"
FIFTH = RELEASED / "fifth-hook"
EVERY_KEY = RELEASED / "every-key"
OFFLINE = {"MESHHOOKS_OFFLINE": "1", "MESHHOOKS_NOW": NOW}
SECTIONS = ("sidecars", "punch", "packages", "proxies")
ALL_ON = {"proxies": {"enabled": True, "soakSeconds": 0}}  # the release had no soak
DAY = 86400
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


def read(path):
    return json.loads(path.read_text()) if path.suffix == ".json" else documents(path)[0]


def documents(path):
    return list(yaml.load_all(path.read_text(), yaml.CSafeLoader))


def stored(file, *, name=None, namespace=None):
    return [
        item
        for item in documents(RELEASED / file)
        if name in (None, item["metadata"]["name"])
        if namespace in (None, item["metadata"].get("namespace"))
    ]


def pod(name):
    return stored("at-rest/sidecars.yaml", name=name)


def operator(name):
    file = "at-rest/punch.yaml"
    return stored(file, name=name) + stored(file, name=f"operator-{name}")


def routes(*namespaces):
    return [item for ns in namespaces for item in stored("at-rest/packages.yaml", namespace=ns)]


def of_kind(kind, objects):
    return [item for item in objects if item["kind"] == kind]


class Planned:
    """The answer of `plan -o json`, sorted by what the tests ask."""

    def __init__(self, answer):
        self.operations = answer["operations"]
        self.stops = [(stop["container"], stop["method"]) for stop in answer["stops"]]
        self.reasons = [finding["reason"] for finding in answer["findings"]]
        self.created = [each["object"] for each in self.operations if "object" in each]
        self.events = {e["reason"]: e["metadata"]["name"] for e in of_kind("Event", self.created)}
        self.deleted = [e["name"] for e in self.operations if e["operation"].startswith("Delete")]
        self.patches = {e["name"]: e["mergePatch"] for e in self.operations if "mergePatch" in e}

    def annotation(self, name, key):
        return self.patches[name]["metadata"]["annotations"][f"meshhooks.dev/{key}"]

    def set_on(self, kind, path):
        patches = [each["jsonPatch"] for each in self.operations if each.get("kind") == kind]
        steps = [step for patch in patches for step in patch]
        return [step["value"] for step in steps if step["path"] == path]


@pytest.fixture
def plan(meshhooks, tmp_path):
    """The plan for these objects, `after` seconds from the fixtures' time."""

    def plan(objects, after=0, **given):
        (tmp_path / "objects.json").write_text(json.dumps(objects))
        (tmp_path / "settings.json").write_text(json.dumps(given))
        now = datetime.fromisoformat(NOW) + timedelta(seconds=after)
        options = "--config", tmp_path / "settings.json", "--now", now.isoformat(), "-o", "json"
        status, out, errors = meshhooks("plan", tmp_path / "objects.json", *options)
        assert status in (0, 1), errors
        planned = Planned(json.loads(out))
        assert "Unreadable" not in planned.reasons
        return planned

    return plan


def meaning(answer):
    """A plan less what may change: the order of the objects, and the wording of findings.

    Keys may be added, to the plan and to a finding.
    """
    keys = ("hook", "kind", "namespace", "name", "severity", "reason")
    findings = [{key: finding[key] for key in keys} for finding in answer["findings"]]
    parts = {"operations": answer["operations"], "stops": answer["stops"], "findings": findings}
    return {key: in_any_order(items) for key, items in parts.items()}


def in_any_order(items):
    return sorted(map(corrected, items), key=lambda item: json.dumps(item, sort_keys=True))


def corrected(item):
    """A status had no `claims`, and unless it was Ready, its endpoints were those wanted."""
    item = copy.deepcopy(item)
    if item.get("subresource") == "status":
        item["jsonPatch"][-1]["value"].pop("claims", None)
    if item.get("subresource") == "status" and item["jsonPatch"][-1]["value"]["phase"] != "Ready":
        del item["jsonPatch"][-1]["value"]["endpoints"]
    if "template" in item.get("mergePatch", {}).get("spec", {}):
        _correct_roll(item["mergePatch"])
    return item


def _correct_roll(patch):
    """A roll had a stamp of its own, and its record had no `rolledFrom`."""
    stamps = patch["spec"]["template"]["metadata"]["annotations"]
    if stamp := stamps.pop("meshhooks.dev/proxy-refreshed", None):
        stamps[RESTARTED_AT] = stamp.rpartition(" ")[2]
    marks, key = patch["metadata"]["annotations"], "meshhooks.dev/proxy-refresh"
    marks[key] = json.loads(marks[key]) | {"rolledFrom": ""}


def less_hook(operations):
    return [{key: value for key, value in each.items() if key != "hook"} for each in operations]


def execute(file, context, given, folder):
    result = process.run([sys.executable, str(file)], folder, read(context), given, OFFLINE)
    assert result.status == 0, result.log
    return result


def series(result):
    return [{key: each[key] for key in ("name", "labels", "value")} for each in result.metrics]


# Recordings

RECORDINGS = sorted(RELEASED.glob("recordings/*/*"))
each_recording = pytest.mark.parametrize("case", RECORDINGS, ids=lambda path: path.name)


@each_recording
def test_a_recording_replays_to_the_same_plan(case, meshhooks):
    _, out, _ = meshhooks("replay", case, "-o", "json")
    assert meaning(json.loads(out)) == meaning(read(case / "plan.json"))


@each_recording
def test_a_hook_makes_the_same_writes_from_a_recorded_context(case, tmp_path):
    file, given = ROOT / f"hooks/{case.parent.name}.py", read(case / "case.json")["settings"]
    result = execute(file, case / "context.json", given, tmp_path)
    expected = less_hook(read(case / "plan.json")["operations"])
    assert in_any_order(result.operations) == in_any_order(expected)


# Stored state


@pytest.mark.parametrize("section", SECTIONS)
def test_objects_at_rest_get_no_write(section, plan):
    planned = plan(stored(f"at-rest/{section}.yaml"), **ALL_ON)
    assert planned.operations == []
    assert planned.reasons, "the hook did not see the objects"


@pytest.mark.parametrize(
    ("name", "due", "stop"),
    [
        ("after-exec", 10, ("istio-proxy", "http")),
        ("after-http", 10, ("daprd", "signal")),
        ("after-signal", 10, ("vault-agent", "ephemeral")),
        ("after-ephemeral", 10, ("vault-agent", "signal")),
        ("forbidden", 10, ("vault-agent", "signal")),
        ("failed-twice", 20, ("daprd", "ephemeral")),
    ],
)
def test_a_sidecar_waits_out_its_back_off_and_then_gets_the_next_method(name, due, stop, plan):
    methods = {"methods": ["exec", "http", "signal", "ephemeral"]}
    assert plan(pod(name), due - 1, sidecars=methods).stops == []
    assert plan(pod(name), due, sidecars=methods).stops == [stop]


def test_the_mesh_proxy_waits_from_the_stored_first_attempt(plan):
    assert "FlushingFirst" in plan(pod("flushing"), 24).reasons
    assert "FlushingFirst" not in plan(pod("flushing"), 25).reasons


def test_a_failed_stop_is_told_once(plan):
    assert plan(pod("after-exec"), 10).events == {"StopFailed": "after-exec.758d29fe56"}
    assert plan(pod("failed-twice"), 20).events == {}


@pytest.mark.parametrize(
    ("name", "reasons"),
    [
        ("abandoned", ["StopAbandoned"]),
        ("unstoppable", ["SidecarUnstoppable"]),
        ("stopped", []),
        ("handed-back", []),
    ],
)
def test_a_pod_that_is_done_with_stays_so(name, reasons, plan):
    planned = plan(pod(name), DAY)
    assert planned.stops == []
    assert planned.operations == []
    assert planned.reasons == reasons


def test_a_stopping_pod_whose_sidecar_ended_is_reported_and_unlabelled(plan):
    [ended] = stored("midway.yaml", name="just-ended")
    ended["status"]["phase"] = "Succeeded"  # so that only the label brings it into view
    planned = plan([ended])
    assert planned.events == {"SidecarStopped": "just-ended.cec5b760ca"}
    assert planned.patches["just-ended"]["metadata"]["labels"] == {"meshhooks.dev/stopping": None}
    assert planned.annotation("just-ended", "stop-attempts") == (
        '{"istio-proxy":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z",'
        '"method":"exec `pilot-agent request POST /quitquitquit`","told":"SidecarStopped"}}'
    )


def stop_by_ephemeral(live):
    """The requests that it takes. No plan shows the container's name."""
    api = Mock(timeout=4)
    ref = public.Ref.of("v1", "Pod", live["metadata"])
    method = Method("ephemeral", image="busybox:1.37", user=100)
    stop = Stop("vault-agent", "containerd://vault-agent", (method,))
    list(stop_all(api, ref, live, [stop], time.monotonic() + 60))
    return [call.args[2] for call in api.request.call_args_list]


def test_an_ephemeral_container_keeps_its_name():
    [live] = pod("after-ephemeral")
    del live["spec"]["ephemeralContainers"]
    [patch] = stop_by_ephemeral(live)
    assert patch["spec"]["ephemeralContainers"][0]["name"] == "meshhooks-stop-afd6380e"


def test_a_sidecar_gets_no_second_ephemeral_container():
    [live] = pod("after-ephemeral")
    assert stop_by_ephemeral(live) == []


@pytest.mark.parametrize(
    ("name", "due", "record"),
    [
        ("once", 540, '{"restarts":2,"last":"2026-03-02T10:09:00Z"}'),
        ("twice", 1140, '{"restarts":3,"last":"2026-03-02T10:19:00Z"}'),
    ],
)
def test_an_operator_is_restarted_only_after_its_back_off(name, due, record, plan):
    assert plan(operator(name), due - 1).operations == []
    planned = plan(operator(name), due)
    assert planned.deleted == [f"operator-{name}"]
    assert planned.annotation(name, "punches") == record


def test_an_ineffective_restart_is_told_once(plan):
    second = {"OperatorRestarted": "once.ea9b7aeca7", "PunchIneffective": "once.c28640cd55"}
    assert plan(operator("once"), 540).events == second
    assert plan(operator("twice"), 1140).events == {"OperatorRestarted": "twice.54a97f3105"}


def test_a_recovery_counts_from_its_stored_start(plan):
    assert plan(operator("recovering"), 1739).operations == []
    assert plan(operator("recovering"), 1740).annotation("recovering", "punches") is None


def workloads(plan, after, *more, **own):
    return plan([*stored("at-rest/proxies.yaml"), *more], after, proxies=ALL_ON["proxies"] | own)


def test_a_workload_is_rolled_once_it_has_been_stale_for_long_enough(plan):
    assert workloads(plan, 29, maxRollouts=3).operations == []
    planned = workloads(plan, 30, maxRollouts=3)
    record = '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T10:00:30Z","rolledFrom":"old/1.29.0"}'
    stamp = {RESTARTED_AT: "2026-03-02T10:00:30Z"}
    assert planned.annotation("stale", "proxy-refresh") == record
    assert planned.patches["stale"]["spec"] == {"template": {"metadata": {"annotations": stamp}}}
    assert planned.events == {"RefreshingProxy": "stale.0f2ba5c2a5"}


def test_the_default_soak_only_begins_to_watch_them(plan):
    planned = plan(stored("at-rest/proxies.yaml"), proxies={"enabled": True})
    assert [each["kind"] for each in planned.operations] == ["Namespace"]
    assert '"soaking"' in planned.annotation("shop", "proxy-soaks")


def test_rollouts_that_are_under_way_or_timed_out_keep_their_slots(plan):
    planned = workloads(plan, 30, maxRollouts=2)
    assert planned.operations == []
    assert "RolloutQueued" in planned.reasons


def test_no_workload_is_rolled_to_the_same_target_again(plan):
    planned = workloads(plan, DAY, maxRollouts=9)
    assert [name for name, patch in planned.patches.items() if "spec" in patch] == ["stale"]


def test_a_rollout_times_out_from_its_stored_start(plan):
    assert workloads(plan, 839).operations == []
    planned = workloads(plan, 840)
    assert planned.events == {"RolloutTimedOut": "under-way.0c95bbfc3f"}
    assert planned.annotation("under-way", "proxy-refresh") == (
        '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T09:59:00Z","outcome":"timedOut"}'
    )


def test_a_rollout_that_the_release_started_is_seen_to_its_end(plan):
    planned = workloads(plan, 0, *stored("midway.yaml", namespace="shop"))
    assert planned.events == {"ProxyRefreshed": "just-finished.30ac51bdac"}
    assert planned.annotation("just-finished", "proxy-refresh") == (
        '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T09:59:00Z","outcome":"done"}'
    )


def test_converged_packages_stay_so(plan):
    assert plan(stored("at-rest/packages.yaml"), DAY).operations == []


def test_a_pending_package_becomes_ready_and_keeps_its_routes(plan):
    planned = plan(stored("midway.yaml", namespace="pending"))
    assert [status["phase"] for status in planned.set_on("Package", "/status")] == ["Ready"]
    assert len(planned.operations) == 1


@pytest.mark.parametrize(
    ("namespace", "events"),
    [("refused", {"Recovering": "web.945a69a841"}), ("no-istio", {})],
)
def test_a_package_that_was_held_up_goes_on(namespace, events, plan):
    planned = plan(stored("midway.yaml", namespace=namespace))
    assert len(of_kind("VirtualService", planned.created)) == 1
    assert planned.events == events


def test_a_failure_keeps_the_name_of_its_event(plan):
    [loser] = routes("conflict")
    del loser["status"]
    assert plan([*routes("plain"), loser]).events == {"HostConflict": "web.af0ca0c3a6"}


def test_stored_endpoints_keep_a_host_whose_routes_are_gone(plan):
    # The rival comes first by name and by age, so only the status speaks for the owner.
    [rival], [owner] = routes("conflict"), of_kind("Package", routes("plain"))
    rival["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z"
    [route] = of_kind("VirtualService", plan([rival, owner]).created)
    assert route["metadata"]["namespace"] == "plain"


def test_a_guest_loses_its_route_when_the_host_is_no_longer_shared(plan):
    objects = routes("plain", "guest")
    del of_kind("Package", objects)[0]["metadata"]["annotations"]
    deletes = [each for each in plan(objects).operations if each["operation"].startswith("Delete")]
    assert [(each["kind"], each["namespace"]) for each in deletes] == [("VirtualService", "guest")]


def test_routes_are_known_as_ours_and_go_when_no_longer_wanted(plan):
    objects = routes("adopted")
    of_kind("Package", objects)[0]["spec"]["network"]["expose"] = []
    assert sorted(plan(objects).deleted) == ["named-by-uds-core", "web-tenant-adopted"]


def test_a_route_follows_a_new_domain_in_place(plan):
    # Its name is not the one that we would give, so only `serves` pairs it with its entry.
    planned = plan(routes("adopted"), packages={"domain": "example.com"})
    [spec] = planned.set_on("VirtualService", "/spec")
    assert spec["hosts"] == ["adopted.example.com"]
    assert planned.created == []


def test_a_name_that_is_taken_gets_the_same_suffix(plan):
    foreign = [item for item in routes("suffixed") if "ownerReferences" not in item["metadata"]]
    names = {item["kind"]: item["metadata"]["name"] for item in plan(foreign).created}
    assert names["VirtualService"] == "web-tenant-suffixed-80-web-5f83a93e"
    assert names["ServiceEntry"] == "web-tenant-suffixed-90feba56"


@pytest.mark.parametrize(("digest", "repairs"), [("37f6ca4be9", 0), ("0000000000", 1)])
def test_stored_as_excuses_a_defaulted_spec(digest, repairs, plan):
    objects = routes("defaulted")
    [route] = of_kind("VirtualService", objects)
    route["metadata"]["annotations"]["meshhooks.dev/stored-as"] = digest
    assert len(plan(objects).set_on("VirtualService", "/spec")) == repairs


# Generated objects


@pytest.mark.parametrize("kind", ["VirtualService", "ServiceEntry"])
def test_a_deleted_route_comes_back_as_the_release_wrote_it(kind, plan):
    objects = routes("plain")
    [route] = of_kind(kind, objects)
    objects.remove(route)
    for key in ("uid", "creationTimestamp", "generation"):
        del route["metadata"][key]
    assert plan(objects).created == [route]


def test_render_prints_the_same_objects(meshhooks):
    _, out, _ = meshhooks("render", RELEASED / "generated/packages.yaml")
    assert in_any_order(yaml.safe_load_all(out)) == in_any_order(stored("generated/rendered.yaml"))


# Settings


def within(whole, part):
    """What `whole` has under the keys of `part`, since a later version may add keys."""
    if not (isinstance(whole, dict) and isinstance(part, dict) and part):
        return whole
    return {key: within(whole[key], part[key]) for key in part}


@pytest.mark.parametrize("section", SECTIONS)
def test_every_setting_reaches_its_hook(section):
    file = EVERY_KEY / "settings.yaml"
    written = read(file)[section]
    own = section_of(parse_settings(file.read_bytes(), file.name), section)
    assert within(own, written) == written


@pytest.mark.parametrize("section", SECTIONS)
def test_the_defaults_stay(section):
    released = read(RELEASED / "defaults.yaml")[section]
    assert within(section_of(parse_settings(b"{}", "empty"), section), released) == released


def test_the_settings_lead_to_the_same_plan(meshhooks, tmp_path):
    given = merged(read(EVERY_KEY / "settings.yaml"), ALL_ON)
    (tmp_path / "settings.json").write_text(json.dumps(given))
    files = EVERY_KEY / "objects.yaml", RELEASED / "at-rest/proxies.yaml"
    options = "--config", tmp_path / "settings.json", "--now", NOW, "-o", "json"
    _, out, _ = meshhooks("plan", *files, *options)
    assert meaning(json.loads(out)) == meaning(read(EVERY_KEY / "plan.json"))


# Metrics


@pytest.mark.parametrize("hook", read(RELEASED / "metrics.yaml"))
def test_each_series_keeps_its_name_its_labels_and_its_value(hook, meshhooks, tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps(ALL_ON))
    options = "--hook", hook, "--config", tmp_path / "settings.json", "--into", tmp_path
    meshhooks("record", "now", RELEASED / "at-rest", *options)
    context = tmp_path / hook / "now/context.json"
    written = series(execute(ROOT / f"hooks/{hook}.py", context, ALL_ON, tmp_path))
    assert [each for each in read(RELEASED / "metrics.yaml")[hook] if each not in written] == []


# The Python API


def test_every_public_name_stays():
    released = {"Binding", "Case", "Hook", "Plan", "Ref", "Snapshots"}
    assert released | {"create", "delete", "merge_patch"} <= set(public.__all__)


@pytest.mark.parametrize(
    "objects",
    [
        stored("fifth-hook/objects/previews.yaml"),
        FIFTH / "objects/previews.yaml",
        f"{FIFTH}/objects",
    ],
    ids=["list", "file", "folder"],
)
def test_someone_elses_hook_has_the_same_plan(objects):
    hook = runpy.run_path(str(FIFTH / "tidy_previews.py"))["HOOK"]
    answer = testing.plan(hook, objects, now=NOW, settings={"dryRun": False})
    assert meaning(answer) == meaning(read(FIFTH / "plan.json"))
    assert answer["operations"] == read(FIFTH / "plan.json")["operations"]


def test_someone_elses_hook_runs(tmp_path):
    result = execute(FIFTH / "tidy_previews.py", FIFTH / "context.json", {}, tmp_path)
    gauge = {"name": "meshhooks_preview_pods_expired", "labels": {"team": "shop"}, "value": 2}
    assert result.operations == less_hook(read(FIFTH / "plan.json")["operations"])
    assert gauge in series(result)


def test_someone_elses_hook_obeys_a_dry_run(tmp_path):
    result = execute(FIFTH / "tidy_previews.py", FIFTH / "context.json", {"dryRun": True}, tmp_path)
    assert result.operations == []


def test_the_hook_that_new_wrote_passes_its_own_tests(tmp_path):
    folder = shutil.copytree(FIFTH.parent / "format-2/new-hook", tmp_path / "tidy")
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=folder, capture_output=True, text=True
    )
    assert "2 passed" in done.stdout
    assert done.returncode == 0
