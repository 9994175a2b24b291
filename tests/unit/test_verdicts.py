"""What `plan` and `explain` print: each object's verdict, and the checks that led to it."""

from meshhooks import packages, proxies, punch, sidecars
from tests.builders import entry, injector_config, injector_webhooks, istio_operator, stored
from tests.unit.harness import Run
from tests.unit.packages import annotated, exposing, settled, stored_package
from tests.unit.world import (
    container,
    ended,
    istiod,
    namespace,
    operator_pod,
    pod,
    pods_of,
    workload,
)


def told(run):
    """For each object, its verdict and the questions that were answered no."""
    return {
        case.subject.name: (
            case.verdict,
            *(each.statement for each in case.checks if not each.holds),
        )
        for case in run.cases
    }


def related(run, name):
    return [ref.name for case in run.cases if case.subject.name == name for ref in case.related]


def test_pods():
    done = container("work", ended())
    pods = [
        pod(done, container("istio-proxy"), name="a"),
        pod(done, container("cloud-sql-proxy"), name="b"),
    ]
    assert told(Run(sidecars.HOOK, pods)) == {
        "a": ("its work has ended",),
        "b": ("left running", "there is a safe way to stop cloud-sql-proxy"),
    }


def test_operators():
    resources = [
        stored(istio_operator("d8-istio", "a", "a")),
        stored(istio_operator("d8-istio", "b", "b", error=None)),
    ]
    run = Run(
        punch.HOOK,
        [*resources, operator_pod("d8-istio", "op-1", {"app": "operator", "revision": "a"})],
    )
    assert told(run) == {
        "a": ("stuck: restart Pod d8-istio/op-1",),
        "b": ("it is not stuck", "it is stuck"),
    }
    assert related(run, "a") == ["op-1"]


def test_packages():
    run = settled([stored_package(entry(), name="a"), stored_package(entry(), name="b")])
    assert told(run)["a"] == ("up to date",)
    assert told(run)["b"] == (
        "failed: not all that it asks for is in place",
        "every host is its own",
    )
    assert related(run, "a") == ["a-tenant-app-80-web", "a-tenant-app"]
    assert told(Run(packages.HOOK, exposing(run.objects)))["a"] == (
        "it no longer asks for some objects",
    )
    assert (
        told(Run(packages.HOOK, annotated(run.objects, 0, "release", "true")))["a"][0]
        == "it releases its objects"
    )


def test_workloads():
    objects = [injector_webhooks("default"), injector_config("default", "2"), istiod("default")]
    objects.append(namespace("shop", {"istio-injection": "enabled"}))
    for name, kind, tag, labels in (
        ("current", "Deployment", "2", {}),
        ("opted", "Deployment", "1", {"meshhooks.dev/refresh-proxies": "true"}),
        ("job", "Job", "1", {}),
        ("untagged", "Deployment", "", {}),
    ):
        owner = workload("shop", name, kind, labels=labels)
        objects += [owner, *pods_of(owner, f"proxyv2:{tag}")]
    run, stale = Run(proxies.HOOK, objects, {"minStaleSeconds": 0}), "its proxies are current"
    assert (
        told(run).items()
        >= {
            "shop": ("its revision is served",),
            "current": ("its proxies are current",),
            "untagged": ("reported only", stale),
            "opted": ("roll it to default/2", stale),
            "job": (
                "reported only: it cannot be rolled",
                stale,
                "it is a kind that can be rolled",
            ),
        }.items()
    )
    assert related(run, "opted") == ["opted-6d5f8-k2x9q"]
