import pytest

from meshhooks.errors import InputError
from meshhooks.punch import HOOK
from tests.builders import STUCK_ERROR, istio_operator, manifest, operator_status, stored
from tests.unit.harness import Run, edit, later
from tests.unit.scripted import Scripted
from tests.unit.world import operator_pod

STUCK = stored(istio_operator("d8-istio", "a", "a"))
DATABASES = {
    "apiVersion": "example.com/v1",
    "kind": "Database",
    "podNamespace": "db",
    "podLabels": {"app": "db"},
}


def deckhouse(name="operator-a-1", revision="a", labels=None, **meta):
    return operator_pod(
        "d8-istio", name, {"app": "operator", "revision": revision, **(labels or {})}, **meta
    )


def upstream(name, revision):
    return operator_pod(
        "istio-operator",
        name,
        {"name": "istio-operator"},
        {} if revision is None else {"REVISION": revision},
    )


def resources(objects):
    return [item for item in objects if item["kind"] != "Pod"]


def test_a_stuck_revision_loses_its_pod_in_the_background():
    healthy = stored(istio_operator("d8-istio", "b", "b", error=None))
    run = Run(HOOK, [STUCK, healthy, deckhouse(), deckhouse("operator-b-1", "b")])
    assert run.deleted == ["operator-a-1"]
    assert run.events == ["OperatorRestarted"]
    assert (
        run.gauge("punch_stuck", name="a", kind="IstioOperator"),
        run.gauge("punch_ineffective"),
    ) == (1, 0)
    assert [each.ref.uid for each in run.preconditions] == [
        STUCK["metadata"]["uid"],
        deckhouse()["metadata"]["uid"],
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"status": None},
        {"status": operator_status('admission webhook "x" denied the request')},
        {"status": {"componentStatus": {"Pilot": {"status": "RECONCILING"}}}},
        {"status": {"componentStatus": {"Pilot": {"error": None}}}},
        {
            "status": {
                "componentStatus": {"Pilot": None, "Cni": {"status": "ERROR", "error": STUCK_ERROR}}
            }
        },
        {"spec": {"profile": "ambient"}},
        {"metadata": {"annotations": {"install.istio.io/ignoreReconcile": "true"}}},
        {"metadata": {"deletionTimestamp": later(0)}},
        {"metadata": {"namespace": "elsewhere"}},
    ],
)
def test_these_resources_cost_nothing(change):
    run = Run(HOOK, [edit(STUCK, change), deckhouse()])
    assert (run.operations, run.findings) == ([], [])


@pytest.mark.parametrize(
    ("pod", "reason"),
    [
        (deckhouse(created=later(-300)), "OperatorNotSettled"),
        (deckhouse(created=None), "OperatorNotSettled"),
        (deckhouse(deletionTimestamp=later(0)), "OperatorNotSettled"),
        (edit(deckhouse(), {"status": {"phase": "Pending"}}), "OperatorNotSettled"),
        (deckhouse(ownerReferences=[]), "OperatorOwnerless"),
        (deckhouse(revision="b"), "OperatorNotFound"),
        (deckhouse(revision=""), "OperatorNotFound"),
        (deckhouse(labels={"control-plane": "sail-operator"}), "SailNotRestarted"),
    ],
)
def test_these_pods_are_spared(pod, reason):
    run = Run(HOOK, [STUCK, pod])
    assert (run.operations, run.reasons) == ([], [reason])


def test_a_pod_must_be_strictly_more_than_five_minutes_old():
    assert Run(HOOK, [STUCK, deckhouse(created=later(-301))]).deleted


def test_one_operator_loses_one_pod_the_oldest_however_much_is_stuck():
    second = stored(istio_operator("d8-istio", "gateways", "a"))
    run = Run(
        HOOK,
        [
            STUCK,
            second,
            deckhouse(created=later(-400)),
            deckhouse("operator-a-2", created=later(-500)),
        ],
    )
    assert run.deleted == ["operator-a-2"]
    assert Run(HOOK, run.after()).reasons == ["BackingOff", "BackingOff"]


def test_a_resource_out_of_scope_does_not_lead_the_restart():
    second = stored(istio_operator("d8-istio", "gateways", "a"))
    assert Run(HOOK, [STUCK, second, deckhouse()], scope=lambda ref: ref.name == "gateways").deleted


@pytest.mark.parametrize(
    ("revision", "pods", "deleted"),
    [
        (None, {"any": None, "one": "1-23"}, ["any"]),
        ("1-23", {"any": ""}, ["any"]),
        ("1-23", {"any": "", "one": "1-23", "two": "1-22"}, ["one"]),
        ("1-23", {"two": "1-22"}, []),
        (None, {"two": "1-22"}, []),
    ],
)
def test_upstreams_operators_pair_by_their_variable(revision, pods, deleted):
    resource = stored(istio_operator("istio-system", "mesh", revision))
    assert Run(HOOK, [resource, *(upstream(*pod) for pod in pods.items())]).deleted == deleted


def test_a_lasting_fault_backs_off_and_warns_once():
    objects, punched, events = [STUCK], [], []
    for minutes in range(0, 1100, 10):
        run = Run(HOOK, [*resources(objects), deckhouse()], now=later(minutes * 60))
        objects, punched, events = (
            run.after(),
            punched + [minutes] * len(run.deleted),
            events + run.events,
        )
        assert run.gauge("punch_ineffective") == (minutes > 0)
    assert punched == [0, 10, 30, 70, 150, 310, 630, 990]
    assert events == [
        "OperatorRestarted",
        "OperatorRestarted",
        "PunchIneffective",
        *["OperatorRestarted"] * 6,
    ]


def test_only_thirty_minutes_unstuck_reset_the_back_off():
    def at(seconds, objects, error):
        return Run(
            HOOK,
            [edit(objects[0], {"status": operator_status(error)}), deckhouse()],
            now=later(seconds),
        )

    cleared = at(10, at(0, [STUCK], STUCK_ERROR).after(), None)
    stuck_again = at(20, cleared.after(), STUCK_ERROR)
    assert (stuck_again.deleted, stuck_again.reasons) == ([], ["BackingOff"])
    cleared = at(100, stuck_again.after(), None)
    assert at(1899, cleared.after(), None).operations == []
    recovered = at(1900, cleared.after(), None).after()
    assert recovered[0]["metadata"]["annotations"] == {}
    assert at(1901, recovered, None).operations == []


def test_a_held_restart_is_not_announced():
    assert Run(HOOK, [STUCK, deckhouse()], cluster=Scripted(live=[STUCK])).operations == []


def test_a_user_widens_or_removes_a_built_in_rule():
    other = edit(
        STUCK, {"status": {"componentStatus": {"Pilot": None, "Cni": {"status": "ERROR"}}}}
    )
    wide = {"stuck": "contains(status.componentStatus.*.status, 'ERROR')"}
    assert Run(HOOK, [other, deckhouse()], {"rules": {"deckhouse": wide}}).deleted
    assert not Run(HOOK, [STUCK, deckhouse()], {"rules": {"deckhouse": {"enabled": False}}}).cases


def test_a_rule_that_fails_on_one_object_is_a_finding_and_the_rest_go_on():
    objects = [
        stored(manifest("example.com/v1", "Database", "x", name, status={"error": error}))
        for name, error in (("odd", 7), ("wedged", "lost the lease"))
    ]
    own = {"rules": {"db": {**DATABASES, "stuck": "contains(status.error, 'lease')"}}}
    run = Run(HOOK, [*objects, operator_pod("db", "db-1", {"app": "db"})], own)
    assert (run.reasons, run.deleted) == (["ConditionFailed", "OperatorStuck"], ["db-1"])


def test_sail_is_never_restarted_even_by_a_rule():
    rule = {**DATABASES, "apiVersion": "sailoperator.io/v1", "kind": "Istio", "stuck": "`true`"}
    objects = [
        stored(manifest("sailoperator.io/v1", "Istio", None, "default")),
        operator_pod("db", "db-1", {"app": "db"}),
    ]
    assert Run(HOOK, objects, {"rules": {"sail": rule}}).reasons == ["SailNotRestarted"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"stuck": "status.["}, "punch.rules.db.stuck cannot be used"),
        ({"stuck": "contians(a, 'b')"}, r"no function contians\(\)"),
        ({"stuck": "contains(a)"}, "takes 2"),
        ({}, "punch.rules.db needs `stuck`"),
        ({"stuck": "a", "pairing": {"resource": "a"}}, "podLabel"),
    ],
)
def test_a_bad_rule_is_refused_at_start_up(rule, message):
    with pytest.raises(InputError, match=message):
        Run(HOOK, [], {"rules": {"db": {**DATABASES, **rule}}})


def test_two_operators_each_lose_one_pod_whatever_the_order_of_their_resources():
    stuck = [
        stored(istio_operator("d8-istio", name, revision)) for name, revision in ("1a", "2b", "3a")
    ]
    assert Run(HOOK, [*stuck, deckhouse(), deckhouse("operator-b-1", "b")]).deleted == [
        "operator-a-1",
        "operator-b-1",
    ]


def test_no_revision_pairs_with_an_empty_label():
    assert Run(HOOK, [stored(istio_operator("d8-istio", "a")), deckhouse(revision="")]).deleted


def test_a_cluster_may_lack_the_kind():
    assert {b.kind for b in HOOK.bindings({"rules": {}}) if b.optional} == {"IstioOperator"}
