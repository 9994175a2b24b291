"""One tenant cannot spend the others' time. `make bench` has the figures."""

import json
from collections import Counter

import pytest

from meshhooks import testing
from meshhooks.engine import preflight
from meshhooks.packages import HOOK
from meshhooks.packages.routes import http_rules
from meshhooks.packages.validation import sections
from meshhooks.protocol import operations
from tests.builders import NOW, entry, manifest, package
from tests.unit import policies
from tests.unit.packages import ready, settled
from tests.unit.policies import ingress

ON = {"packages": policies.ON}


def counted(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given: calls.append(1) or real(*given))
    return calls


@pytest.mark.parametrize(
    "match",
    [
        lambda rule, n: {"uri": {"prefix": f"/{rule // 2}/{n}/"}},
        lambda rule, n: {"headers": {"a": {"exact": f"{rule // 2}/{n}"}}},
    ],
    ids=["paths", "headers"],
)
def test_finding_unreachable_rules_takes_linear_work(match, monkeypatch):
    calls = counted(monkeypatch, http_rules, "_covers")
    rules = [{"match": [match(rule, n) for n in range(40)]} for rule in range(200)]
    found = http_rules.unreachable(rules)
    assert len(calls) < 5 * 200 * 40
    assert found[0] == 1
    assert set(found) <= set(range(1, 200, 2))


def test_what_is_invalid_is_validated_once_for_each_generation(monkeypatch):
    checks = (sections, "of_expose"), (sections, "of_policies"), (sections, "of_monitors")
    calls = [counted(monkeypatch, *each) for each in checks]
    faulty = policies.package(ingress(remoteNamespace="a", ports=[0] * 150), monitor=[{}])
    cluster = testing.Cluster([faulty, package({"prot": 1}, namespace="farm")], now=NOW)
    first = cluster.run(HOOK, ON).reasons
    counts = list(map(len, calls))
    assert cluster.run(HOOK, ON).reasons == first
    assert list(map(len, calls)) == counts


@pytest.mark.parametrize(
    ("asking", "words"),
    [
        (policies.package(ingress(ports=[0] * 100_000)), "allow is larger than 256 KiB"),
        (policies.package(monitor=[{"path": "x" * 300_000}]), "monitor is larger than 256 KiB"),
        (
            policies.package(
                *(
                    ingress(remoteNamespace="*", remoteSelector={"a": "b"}, port=n + 1)
                    for n in range(400)
                )
            ),
            "100,000 pairs",
        ),
    ],
    ids=["allow", "monitor", "pairs"],
)
def test_past_a_limit_a_section_is_refused(asking, words):
    assert words in ready(policies.settle([asking]).objects)["message"]


def test_a_namespace_has_at_most_2000_entries_of_allow():
    rules = [ingress(remoteNamespace=f"n{n}") for n in range(401)]
    every = [policies.package(*rules, name=f"p{n}") for n in range(5)]
    run = testing.Cluster([*every, policies.package(namespace="farm")], now=NOW).run(HOOK, ON)
    assert "2,000 entries" in run.message("InvalidPolicies")
    assert {each["metadata"]["namespace"] for each in run.created("NetworkPolicy")} == {"farm"}


def test_a_namespace_gets_only_so_much_validation_in_a_run():
    def large(name):
        answer = {"directResponse": {"status": 200, "body": {"string": "x" * 200_000}}}
        return package({"host": name, "advancedHTTP": answer}, name=name)

    cluster = testing.Cluster([*map(large, "abcde"), package(entry(), namespace="zoo")], now=NOW)
    first, *_, last = cluster.settle(HOOK)
    assert first.reasons == ["ValidationWaiting"] * 3
    assert first.created("VirtualService")[-1]["metadata"]["namespace"] == "zoo"
    assert last.gauge("packages", phase="Ready") == 6


def flood():
    return [package(*(entry(f"{name}{n}x") for n in range(200)), name=name) for name in "abc"]


def test_a_small_change_goes_first_in_a_run_that_is_bounded():
    cluster = testing.Cluster(flood(), now=NOW)
    cluster.run(HOOK)
    cluster.advance(4)
    cluster.apply(package(entry(), namespace="zoo"))
    places = [operations.target(each).namespace for each in cluster.run(HOOK).operations]
    assert places[:3] == ["zoo"] * 3
    assert Counter(places)["shop"] < 450
    assert cluster.settle(HOOK)[-1].gauge("packages", phase="Ready") == 4


def test_a_write_that_was_refused_is_tried_again_during_anothers_flood():
    cluster = testing.Cluster([package(entry(), namespace="zoo")], now=NOW)
    cluster.refuses = lambda _: "no"
    cluster.run(HOOK)
    cluster.refuses = lambda _: ""
    cluster.advance(4)
    for each in flood():
        cluster.apply(each)
    assert cluster.run(HOOK).created("VirtualService")[0]["metadata"]["namespace"] == "zoo"


@pytest.mark.parametrize(("seconds", "writes"), [(2, 806), (8, 202), (100, 100)])
def test_a_run_gets_the_writes_that_the_runtime_makes_in_four_seconds(seconds, writes):
    cluster = testing.Cluster(flood(), now=NOW)
    assert len(cluster.run(HOOK).operations) == 403
    cluster.advance(seconds)
    made = len(cluster.run(HOOK).operations)
    assert min(writes, 800) <= made <= writes + 3


def test_a_status_that_etcd_would_refuse_is_not_sent():
    full = package(entry(), notes="x" * preflight._MAX_STORED_BYTES)
    cluster = testing.Cluster([full], now=NOW)
    run = cluster.settle(HOOK)[-1]
    assert "1.5 MiB" in run.message("WriteRefused")
    assert "status" not in cluster.fresh(full)
    assert len(cluster.objects("VirtualService")) == 1


def test_a_status_is_bounded():
    noisy = [entry(f"h{n}x", **{f"zq{n}x{k}": 1 for k in range(9)}) for n in range(200)]
    web, *_ = objects = settled([package(*noisy)]).objects
    assert len(json.dumps(web["status"])) < 16_000

    uid = web["metadata"].get("uid", "")
    owner = {"apiVersion": "uds.dev/v1alpha1", "kind": "Package", "name": "web", "uid": uid}
    hosts = {"hosts": [f"f{n}.example" for n in range(5000)]}
    forged = manifest("networking.istio.io/v1", "VirtualService", "shop", "forged", spec=hosts)
    forged["metadata"]["ownerReferences"] = [owner]
    assert ready(settled([*objects, forged]).objects)["endpoints"] == web["status"]["endpoints"]
