import threading
import time

import pytest

from meshhooks import Finding, Plan, clock, expressions, records
from meshhooks.engine import flow, pool, startup
from meshhooks.engine.retries import Past
from meshhooks.errors import InputError
from meshhooks.packages import HOOK
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol import bindings, operations
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.sdk.findings import as_event
from tests.builders import NOW, entry
from tests.settings import parse_settings, section_of
from tests.unit.harness import Run
from tests.unit.packages import ready, stored_package

POD = Ref("v1", "Pod", "a", "b", "1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "dryRun: true\nsidecars:\n  enabeld: true",
            "line 3: sidecars.enabeld is not a known key: did you mean `enabled`?",
        ),
        (
            '{\n"packages": {\n"domian": "a"}}',
            "line 3: packages.domian is not a known key: did you mean `domain`?",
        ),
        ("zzz: 1", "use one of dryRun, hooks, sidecars"),
        ("dryRun: 'true'", 'dryRun must be true or false, not "true"'),
        (
            "sidecars:\n  methods:\n  - exec\n  - htpp",
            'line 4: sidecars.methods[1] cannot be "htpp": did you mean `http`?',
        ),
        ("sidecars: {deadlineSeconds: 11}", "must be at most 10"),
        ("packages: {domain: https://a.example}", "must be a lower-case domain"),
        ("packages:\n  domain: |\n    a.example\n", "must be a lower-case domain"),
        ("proxies: {timeZone: Berlin}", "'Berlin' is not a time zone"),
        ("proxies: {windows: [{start: 22:00}]}", "proxies.windows[0] needs `end`"),
        ("punch: {schedule: often}", "is not a schedule"),
        ("punch: {rules: {'a b': {}}}", "letters, digits and hyphens"),
        ("dryRun: true\ndryRun: false", "line 2: the key 'dryRun' is given twice"),
        ('{"dryRun": true, "dryRun": false}', "given twice"),
        ("dryRun: true\n---\ndryRun: false", "line 3: a second document"),
        ("just words", "the file must be a mapping"),
        ("packages:\n  domain:\xa0example.com", "line 1: packages has a no-break space"),
        ("packages:\n\xa0\xa0domain: example.com", "domain has a no-break space"),
    ],
)
def test_wrong_settings_are_named_with_their_line_and_a_fix(text, message):
    with pytest.raises(InputError) as error:
        parse_settings(text.encode(), "my.yaml")
    assert str(error.value).startswith("my.yaml: line ")
    assert message in str(error.value)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# nothing\n",
        "---\nsidecars:\n  # enabled: false\n---\n",
        "{}",
        "sidecars: {concurrency: 32.0}",
    ],
)
def test_blank_settings_are_the_defaults(text):
    own = section_of(parse_settings(text.encode(), ""), "sidecars")
    assert (own, type(own["concurrency"])) == (section_of({}, "sidecars"), int)


def test_the_first_settings_have_their_promised_defaults():
    enabled = [
        section_of({}, name)["enabled"] for name in ("sidecars", "punch", "packages", "proxies")
    ]
    packages = section_of({}, "packages")
    assert (enabled, packages["domain"], packages["allowedDomains"], packages["dryRun"]) == (
        [True, True, True, False],
        "uds.dev",
        [],
        False,
    )


@pytest.mark.parametrize(
    ("expression", "paths"),
    [
        ("a.b.c == 'x' && !d", [("a", "b", "c"), ("d",)]),
        ("contains(a.b || '', c)", [("a", "b"), ("c",)]),
        ("a.items[?x == 'y'].z | [0]", [("a", "items")]),
        ("a.*.status", [("a",)]),
        ("a.b[0].c", [("a", "b")]),
        ("(a || b).c", [("a",), ("b",)]),
        ("a.{x: b}", [("a",)]),
        ("sort_by(a, &b)", [("a",)]),
        ("length(@)", [()]),
        ("`true`", []),
    ],
)
def test_a_filter_passes_what_an_expression_can_read(expression, paths):
    assert expressions.paths(expression) == paths


def test_truth_is_jmespaths():
    assert [
        expressions.holds("a", {"a": value}) for value in (0, "x", False, None, "", [], {})
    ] == [True, True] + [False] * 5


@pytest.mark.parametrize(
    ("answers", "version"),
    [
        ((True, True), "v1"),
        ((False, True), "v1beta1"),
        ((None, None), "v1beta1"),
        ((None, False), "v1"),
        ((False, False), None),
    ],
)
def test_a_kind_is_bound_at_the_newest_version_that_is_served(answers, version):
    routes = HOOK.bindings(section_of({}, "packages"))[1]
    present, absent = startup.resolve(
        [routes], lambda asked, _: answers[routes.versions.index(asked)]
    )
    assert absent == ([] if version else [routes])
    for binding in present:
        seen = Snapshots({binding.name: []}).api_version(routes.name, routes.api_version)
        assert seen == binding.api_version == f"networking.istio.io/{version}"
    for schedule in bindings.config("hook", present, "* * * * *", absent)["schedule"]:
        awaited = (
            [(each, "VirtualService") for each in routes.versions]
            if "group" not in schedule
            else []
        )
        assert bindings.awaited_kinds(schedule["name"]) == awaited


@pytest.mark.parametrize(
    ("absent", "crontab"),
    [
        ({"rollouts"}, "* * * * *"),
        ({"virtualservices"}, "*/15 * * * * *"),
        ({"rollouts", "virtualservices"}, "*/15 * * * * *"),
    ],
)
def test_a_kind_that_the_hook_can_do_without_is_asked_for_less_often(absent, crontab):
    wanted = [each for hook in HOOKS.values() for each in hook.bindings(hook.settings({}))]
    missing = [binding for binding in wanted if binding.name in absent]
    _, poll = bindings.config("hook", [], "@hourly", missing)["schedule"]
    assert poll["crontab"] == crontab


def test_with_no_istio_a_package_waits_and_says_so():
    run = Run(HOOK, [stored_package(entry())])
    snapshots = Snapshots({"packages": run.results["packages"]})
    [case] = flow.run(HOOK, snapshots, section_of({}, "packages"), clock.now(NOW)).reports
    run.operations = [write.operation for write in case.writes]
    assert (len(run.operations), ready(run.after())["phase"], ready(run.after())["reason"]) == (
        1,
        "Pending",
        "IstioMissing",
    )


def test_a_fault_in_one_case_takes_back_its_acts_and_becomes_a_finding():
    with Plan(clock.now(NOW)).about(POD) as case:
        case.destroy(POD, operations.delete(POD), "Test")
        raise KeyError("odd")
    assert case.freeze().steps == ()
    assert case.findings[0].reason == "Unreadable"


def test_an_event_has_a_valid_name_that_only_its_content_decides():
    def name(moment, subject=POD, dedupe_key=None):
        finding = Finding("info", "Done", "It is done.")
        return as_event(subject, finding, clock.now(moment), dedupe_key)["metadata"]["name"]

    assert name(NOW) == name("2027-01-01") != name(NOW, dedupe_key=2)
    assert name(NOW) != name(NOW, POD._replace(uid="2"))
    assert name(NOW, POD._replace(name="a" * 199 + "-" + "b" * 53)).startswith("a" * 199 + ".")


def test_the_pool_is_bounded_and_does_not_wait_for_a_call_that_hangs():
    release, threads = threading.Event(), set()

    def work(item):
        threads.add(threading.current_thread())
        return release.wait() if item == 0 else item

    assert pool.run(work, range(5), workers=2, deadline=time.monotonic() + 1) == [None, 1, 2, 3, 4]
    assert len(threads) == 2
    assert all(thread.daemon for thread in threads)  # or the process would wait at its exit
    release.set()


@pytest.mark.parametrize(
    "text", ["2026-03-02T10:00:00Z", "2026-03-02t11:00:00+01:00", "2026-03-02 10:00:00"]
)
def test_times_are_read_as_utc(text):
    assert clock.stamp(clock.now(text)) == NOW


@pytest.mark.parametrize(("severity", "kind"), [("info", "Normal"), ("warning", "Warning")])
def test_an_event_stands_beside_its_object_and_has_the_findings_severity(severity, kind):
    event = as_event(POD, Finding(severity, "Reason", "Words."), clock.now(NOW))
    assert event["metadata"]["namespace"] == "a"
    assert event["type"] == kind


@pytest.mark.parametrize("text", ["", "{", "[1]", '{"sent": "1"}', '{"other": 1}'])
def test_a_damaged_record_reads_as_a_blank_one(text):
    assert records.read(Past, records.loads(text)) == Past()


def test_a_record_reads_back_as_it_was_stored():
    past = Past(sent=2, cause="no")
    assert records.read(Past, records.loads(records.dumps(records.stored(past)))) == past


def test_a_digest_does_not_depend_on_the_order_of_keys():
    assert records.digest({"a": 1, "b": 2}) == records.digest({"b": 2, "a": 1})
