"""What refresh_proxies reports."""

import json

import pytest

from meshhooks import clock
from meshhooks.protocol.context import Snapshots
from meshhooks.proxies import HOOK
from tests.builders import NOW, injector_config, injector_webhooks, manifest, stored
from tests.settings import section_of
from tests.unit.harness import Run, edit
from tests.unit.world import container, istiod, namespace, pod, pods_of, workload

ENABLED, REV, INJECT = {"istio-injection": "enabled"}, "istio.io/rev", "sidecar.istio.io/inject"
WEB = workload("shop", "web")


def mesh(**default):
    return [
        injector_webhooks("default"),
        injector_webhooks("next"),
        injector_webhooks("next", tag="canary"),
        injector_config("default", **{"tag": "1.29.4", **default}),
        injector_config("next", "1.30.3"),
        istiod("default"),
    ]


def report(image, revision="default", *, of_namespace=ENABLED, control=None, **options):
    return Run(
        HOOK,
        [
            *(control or mesh()),
            namespace("shop", of_namespace),
            WEB,
            *pods_of(WEB, image, revision, **options),
        ],
    )


@pytest.mark.parametrize(
    ("of_namespace", "labels", "target"),
    [
        (ENABLED, {}, "default/1.29.4"),
        ({**ENABLED, REV: "next"}, {REV: "next"}, "default/1.29.4"),
        ({"istio-injection": "disabled", REV: "next"}, {INJECT: "true"}, None),
        ({REV: "canary"}, {REV: "default"}, "next/1.30.3"),
        ({}, {REV: "canary"}, "next/1.30.3"),
        ({}, {INJECT: "true"}, "default/1.29.4"),
        (ENABLED, {INJECT: "false"}, None),
        ({}, {}, None),
    ],
)
def test_the_revision_comes_from_the_webhooks_selectors(of_namespace, labels, target):
    run = report(None, of_namespace=of_namespace, labels=labels)
    assert [message.rpartition(" ")[2] for _, _, message in run.findings] == (
        [f"{target}."] if target else []
    )


@pytest.mark.parametrize(
    ("config", "options", "injected"),
    [
        ("policy: enabled", {"hostNetwork": True}, False),
        ("policy: enabled", {"annotations": {INJECT: "false"}}, False),
        ("policy: enabled", {"annotations": {INJECT: "false"}, "labels": {INJECT: "true"}}, True),
        ("policy: disabled", {}, False),
        ("policy: disabled", {"annotations": {INJECT: "true"}}, True),
        ("policy: nonsense", {"labels": {INJECT: "true"}}, False),
        ("{policy: enabled, neverInjectSelector: [{matchLabels: {app: web}}]}", {}, False),
        (
            "{policy: enabled, neverInjectSelector: [{matchLabels: {app: web}}]}",
            {"labels": {INJECT: "true"}},
            True,
        ),
        ("{policy: enabled, neverInjectSelector: [{}]}", {}, True),
        (
            (
                "{policy: disabled, "
                "alwaysInjectSelector: [{matchExpressions: [{key: app, operator: Exists}]}]}"
            ),
            {},
            True,
        ),
    ],
)
def test_istiods_own_exclusions_come_next(config, options, injected):
    assert (
        report(None, control=mesh(config=config), **options).reasons == ["ProxyMissing"] * injected
    )


def test_system_namespaces_are_never_injected():
    dns = workload("kube-system", "dns")
    assert (
        Run(HOOK, [*mesh(), namespace("kube-system", ENABLED), dns, *pods_of(dns, None)]).findings
        == []
    )


def override(image):
    return {
        "proxy.istio.io/overrides": json.dumps(
            {"containers": [{"name": "istio-proxy", "image": image}]}
        )
    }


@pytest.mark.parametrize(
    ("image", "values", "annotations", "reason"),
    [
        ("localhost/proxyv2:1.29.4", {}, {}, None),
        ("mirror.example:5000/istio/proxyv2:1.29.4@sha256:ab", {}, {}, None),
        ("localhost/proxyv2:1.28.0", {}, {}, "ProxyStale"),
        ("mirror.example:5000/proxyv2@sha256:ab", {}, {}, "ProxyUnknown"),
        (
            "localhost/proxyv2:1.28.0",
            {"proxy": {"image": "quay.example/proxy@sha256:ab"}},
            {},
            "ProxyUnknown",
        ),
        ("localhost/proxyv2:1.28.0", {"proxy": {"image": "quay.example/proxy:1.28.0"}}, {}, None),
        ("localhost/proxyv2:1.3", {"tag": 1.3}, {}, None),
        ("localhost/proxyv2:1.29.4-distroless", {}, {}, None),
        ("localhost/proxyv2:1.29.4-distroless", {"variant": "distroless"}, {}, None),
        (
            "localhost/proxyv2:1.29.4",
            {},
            {"sidecar.istio.io/proxyImageType": "debug"},
            "ProxyStale",
        ),
        ("127.0.0.1:31999/istio/proxyv2:1.29.4-zarf-1874420193", {}, {}, None),
        ("127.0.0.1:31999/istio/proxyv2:1.29.4-distroless-zarf-18744", {}, {}, None),
        ("127.0.0.1:31999/istio/proxyv2:1.28.0-zarf-1874420193", {}, {}, "ProxyStale"),
        ("mirror/proxy@sha256:ab", {"proxy": {"image": "quay.example/proxy@sha256:ab"}}, {}, None),
        ("a/proxy@sha256:cd", {"proxy": {"image": "a/proxy@sha256:ab"}}, {}, "ProxyStale"),
        ("a/proxy:1@sha256:cd", {"proxy": {"image": "a/proxy:1@sha256:ab"}}, {}, "ProxyStale"),
        (
            "localhost/proxyv2:1.29.4",
            {"tag": "1.29.4-debug"},
            {"sidecar.istio.io/proxyImageType": "default"},
            None,
        ),
        (
            "localhost/proxyv2:1.29.4-debug",
            {"variant": "distroless"},
            {"sidecar.istio.io/proxyImageType": "debug"},
            None,
        ),
        ("my/proxy:7", {}, {"sidecar.istio.io/proxyImage": "my/proxy:7"}, None),
        ("my/proxy:7-debug", {}, {"sidecar.istio.io/proxyImage": "my/proxy:7"}, "ProxyStale"),
        ("localhost/mine:1.28.0", {}, {"sidecar.istio.io/proxyImage": "mine"}, "ProxyStale"),
        ("proxy:7", {}, override("proxy:7"), None),
        ("localhost/proxyv2:1.28.0", {}, override("auto"), "ProxyStale"),
        ("auto", {}, {}, "ProxyImageAuto"),
    ],
)
@pytest.mark.parametrize("native", [False, True])
def test_tags_are_compared_and_registries_are_not(image, values, annotations, reason, native):
    run = report(image, control=mesh(**values), annotations=annotations, native=native)
    assert run.reasons == ([reason] if reason else [])


def test_another_revision_with_the_same_tag_is_stale():
    assert "the proxy is old/1.29.4" in report("localhost/proxyv2:1.29.4", "old").message(
        "ProxyStale"
    )


def test_what_no_revision_or_several_would_inject_is_reported():
    assert report("localhost/proxyv2:1.29.4", of_namespace={}).reasons == ["ProxyUnwanted"]
    assert "no revision would inject" in report("auto", of_namespace={}).message("ProxyImageAuto")
    assert report(None, control=[*mesh(), injector_webhooks("next", tag="default")]).reasons == [
        "SeveralRevisions"
    ]
    assert report(None, control=[*mesh(), injector_webhooks("default", tag="default")]).reasons == [
        "ProxyMissing"
    ]


def test_a_container_that_is_only_named_like_a_proxy_is_no_concern():
    ztunnel = pod(container("istio-proxy"), namespace="shop", labels={})
    assert Run(HOOK, [*mesh(), namespace("shop"), ztunnel]).findings == []


def test_what_cannot_be_compared_is_unknown():
    webhooks = injector_webhooks("default")
    conditional = {
        **webhooks,
        "webhooks": [{**each, "matchConditions": [{}]} for each in webhooks["webhooks"]],
    }
    elsewhere = injector_config("default", "1.30.0", namespace="tenant")
    for control in (
        [webhooks],
        [webhooks, elsewhere],
        mesh(config="[broken"),
        [*mesh(), conditional],
    ):
        assert report("localhost/proxyv2:1.28.0", control=control).reasons == ["ProxyUnknown"]
    assert Run(HOOK, [*mesh(), *pods_of(WEB, "localhost/proxyv2:1.28.0")]).reasons == [
        "ProxyUnknown"
    ]


@pytest.mark.parametrize(
    ("labels", "unserved"),
    [
        ({REV: "gone"}, 1),
        ({REV: "canary"}, 0),
        ({**ENABLED, REV: "gone"}, 0),
        ({"istio-injection": "off", REV: "gone"}, 0),
    ],
)
def test_a_namespace_whose_revision_nothing_serves_is_reported(labels, unserved):
    run = Run(HOOK, [*mesh(), namespace("shop", labels)])
    assert (run.reasons, run.gauge("proxy_namespace_unserved", revision="gone")) == (
        ["RevisionNotServed"] * unserved,
        unserved,
    )
    no_default = [injector_webhooks("next"), namespace("shop", ENABLED)]
    assert Run(HOOK, no_default).reasons == ["RevisionNotServed"]
    assert Run(HOOK, [namespace("shop", labels)], {"namespaces": {"exclude": ["shop"]}}).cases == []


def test_gauges_are_by_workload_and_never_by_pod():
    replica_set, stale = pods_of(WEB, "localhost/proxyv2:1.28.0")
    copies = [edit(stale, {"metadata": {"name": name}}) for name in "abc"]
    going = edit(stale, {"metadata": {"deletionTimestamp": "2026-03-02T09:00:00Z"}})
    bare = [edit(stale, {"metadata": {"name": name, "ownerReferences": None}}) for name in "xy"]
    [of_job] = pods_of(
        stored(manifest("batch/v1", "Job", "shop", "nightly")), "localhost/proxyv2:1.28.0"
    )
    opted = namespace("shop", {**ENABLED, "meshhooks.dev/refresh-proxies": "true"})
    run = Run(
        HOOK, [*mesh(), opted, WEB, replica_set, *copies, going, *bare, of_job], {"maxRollouts": 0}
    )

    series = {
        (dict(have)["kind"], dict(have)["workload"]): value
        for (name, have), value in run.gauges.items()
        if name == "proxy_pods"
    }
    assert series == {("Deployment", "web"): 3, ("Pod", ""): 2, ("Job", ""): 1}
    assert not run.busy


def stale_in(name):
    web = workload(name, "web")
    return [namespace(name, ENABLED), web, *pods_of(web, "proxyv2:1")]


def test_a_namespace_that_is_left_out_hides_no_other():
    objects = [
        *mesh(),
        namespace("plain"),
        namespace("typo", {REV: "nxt"}),
        *stale_in("a"),
        *stale_in("shop"),
    ]
    run = Run(HOOK, objects, {"namespaces": {"include": ["shop", "typo"]}})
    assert run.reasons == ["RevisionNotServed", "ProxyStale"]
    assert [pod["namespace"] for pod in run.results["pods"]] == ["shop"]


def test_settings_leave_a_namespace_out_even_where_the_bindings_cannot():
    """Under addon-operator the bindings do not follow the module's values."""
    objects = [*mesh(), *stale_in("a"), *stale_in("shop")]
    own = section_of({"proxies": {"namespaces": {"exclude": ["a"]}}}, "proxies")
    plan = HOOK.decide(Snapshots(Run(HOOK, objects).results), own, clock.now(NOW))
    assert [case.subject.namespace for case in plan.cases if case.findings] == ["shop"]


def test_a_pod_with_no_proxy_is_no_concern_while_its_namespace_is_unseen():
    assert Run(HOOK, [*mesh(), WEB, *pods_of(WEB, None)]).findings == []
