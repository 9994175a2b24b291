"""Pods that are easy to misjudge: variants, templates, modes, ambient, registries and Argo's."""

import json

import pytest

from meshhooks.proxies import HOOK
from tests.builders import NOW, injector_config, injector_webhooks, manifest, stored
from tests.unit.harness import Run, edit, later
from tests.unit.moves import agents
from tests.unit.world import istiod, namespace, pods_of, workload

ENABLED, AMBIENT = {"istio-injection": "enabled"}, {"istio.io/dataplane-mode": "ambient"}
INJECT, TEMPLATES = "sidecar.istio.io/inject", "inject.istio.io/templates"
STATUS = {"sidecar.istio.io/status": json.dumps({"revision": "default"})}
CURRENT, OLD = "localhost/proxyv2:1.30.3", "localhost/proxyv2:1.29.4"
WEB = workload("shop", "web")


def judge(image, *more, space=ENABLED, own=None, values=None, web=WEB, change=None, **options):
    """The run, with `rolled` for the target of its roll."""
    *between, pod = pods_of(web, image, **options)
    objects = [
        injector_webhooks("default"),
        injector_config("default", **{"tag": "1.30.3", **(values or {})}),
        istiod("default"),
        namespace("shop", {**space, "meshhooks.dev/refresh-proxies": "true"}),
        web,
        *between,
        edit(pod, change or {}),
        *more,
    ]
    run = Run(HOOK, objects, {"minStaleSeconds": 0, "soakSeconds": 0, **(own or {})})
    verdicts = [case.verdict for case in run.cases if any(w.destroys for w in case.writes)]
    run.rolled = verdicts[0].removeprefix("roll it to ") if verdicts else None
    return run


@pytest.mark.parametrize(
    ("tag", "value", "policy", "injected"),
    [
        ("1.27.0", "enabled", "enabled", True),
        ("1.27.0", "False", "enabled", True),
        ("1.27.0", "yes", "disabled", False),
        ("latest", "no", "enabled", True),
        ("1.26.4", "enabled", "enabled", False),
        ("1.26.4", "Yes", "disabled", True),
    ],
)
def test_from_1_27_only_true_and_false_count(tag, value, policy, injected):
    values = {"tag": tag, "config": f"policy: {policy}"}
    assert bool(judge(None, values=values, annotations={INJECT: value}).rolled) == injected


def proxy_config(space, variant, selector=None, name="config", **meta):
    spec = {"image": {"imageType": variant}}
    spec |= {"selector": {"matchLabels": selector}} if selector else {}
    return stored(
        manifest("networking.istio.io/v1beta1", "ProxyConfig", space, name, spec=spec, **meta)
    )


def mesh_config(text):
    labels = {"istio.io/rev": "default"}
    return manifest("v1", "ConfigMap", "istio-system", "istio", labels=labels, data={"mesh": text})


DISTROLESS_MESH = mesh_config(
    "defaultConfig:\n  # imageType: debug\n  image:\n    imageType: distroless"
)
ELSEWHERE = proxy_config("other", "debug")
BY_ANNOTATION = {"proxy.istio.io/config": '{"image": {"imageType": "debug"}}'}


@pytest.mark.parametrize(
    ("configs", "annotations", "suffix"),
    [
        ([], {}, "-distroless"),
        ([proxy_config("istio-system", "debug")], {}, "-debug"),
        ([proxy_config("istio-system", "debug"), proxy_config("shop", "default")], {}, ""),
        ([proxy_config("shop", "default")], BY_ANNOTATION, "-debug"),
        ([proxy_config("shop", "default", {"app": "web"})], BY_ANNOTATION, ""),
        ([proxy_config("shop", "default", {"app": "other"})], {}, "-distroless"),
        ([proxy_config("shop", "debug", labels={"istio.io/rev": "next"})], {}, "-distroless"),
        (
            [proxy_config("shop", "debug", {"app": "web"})],
            {"sidecar.istio.io/proxyImageType": ""},
            "",
        ),
    ],
)
def test_the_strongest_source_gives_the_variant(configs, annotations, suffix):
    def judged(image):
        return judge(image, DISTROLESS_MESH, ELSEWHERE, *configs, annotations=annotations)

    assert judged(CURRENT + suffix).findings == []
    other = "-distroless" if suffix == "-debug" else "-debug"
    assert judged(CURRENT + other).rolled == f"default/1.30.3{suffix}"


def test_a_variant_is_not_held_against_a_pod_while_a_stronger_source_is_unseen():
    values = {"variant": "distroless"}
    assert judge(CURRENT, DISTROLESS_MESH, values=values).findings == []
    assert judge(CURRENT, ELSEWHERE, values=values).findings == []
    assert judge(OLD, values=values).rolled == "default/1.30.3-distroless"


def test_a_proxys_config_stays_out_of_the_snapshots():
    secret = "proxyMetadata: {TOKEN: hunter2}"
    run = judge(CURRENT, mesh_config(secret), annotations={"proxy.istio.io/config": secret})
    assert "hunter2" not in str(run.results)


def test_a_template_that_adds_no_proxy_is_judged_by_its_revision():
    simple = {TEMPLATES: "grpc-simple"}
    assert judge(None, annotations=simple | STATUS).findings == []
    assert judge(None, annotations=simple).reasons == ["ProxyMissing"]
    older = {"sidecar.istio.io/status": '{"revision": "old"}'}
    assert judge(None, annotations=simple | older).rolled == "default"


@pytest.mark.parametrize(
    ("config", "image", "reasons"),
    [
        ({"defaultTemplates": ["mine"], "templates": {"mine": "spec: {}"}}, None, []),
        (
            {"defaultTemplates": ["both"], "aliases": {"both": ["a", "sidecar"]}},
            None,
            ["ProxyMissing"],
        ),
        (
            {"templates": {"sidecar": "- name: istio-proxy\n  image: my/proxy:7"}},
            "my/proxy:7",
            ["ProxyUnknown"],
        ),
        (
            {"templates": {"sidecar": "- name: istio-proxy\n  image: {{ .ProxyImage }}"}},
            OLD,
            ["ProxyStale"],
        ),
    ],
)
def test_the_platforms_own_templates_count(config, image, reasons):
    assert (
        judge(image, values={"config": json.dumps(config)}, annotations=STATUS).reasons == reasons
    )


def test_an_own_proxy_that_was_not_injected_keeps_its_image():
    bare = {"metadata": {"annotations": {"sidecar.istio.io/status": None}}}
    assert judge("my/proxy:8", change=bare).rolled == "default/8"


@pytest.mark.parametrize("space", [ENABLED, {}])
def test_a_proxy_that_is_in_the_template_is_never_rolled(space):
    web = edit(WEB, {"spec": {"template": {"metadata": {"annotations": STATUS}}}})
    assert judge(CURRENT, web=web, space=space).findings == []
    stale = judge(OLD, web=web, space=space)
    assert "run kube-inject again" in stale.message("ProxyStale")
    assert stale.operations == []


def test_revisions_come_before_digests():
    values = {"proxy": {"image": "r.example/proxyv2@sha256:" + "b" * 64}}
    assert judge(OLD, values=values).reasons == ["ProxyUnknown"]
    assert judge(OLD, values=values, revision="old").rolled == "default/sha256:bbbbbbbbbbbb"


def test_files_with_no_webhook_say_nothing_about_injection():
    objects = [injector_config("default", "1.30.3"), namespace("shop", ENABLED), WEB]
    assert Run(HOOK, [*objects, *pods_of(WEB, OLD)]).reasons == ["ProxyUnknown"]
    assert Run(HOOK, [*objects, *pods_of(WEB, None)]).reasons == []


ENROLLED = {"ambient.istio.io/redirection": "enabled"}
EVERY_ROLL = {"rollForMode": True, "rollIntoAmbient": True}


@pytest.mark.parametrize("image", [None, OLD, "auto"])
@pytest.mark.parametrize(
    "how",
    [{"space": ENABLED | AMBIENT}, {"labels": AMBIENT}, {"annotations": ENROLLED}],
    ids=["namespace", "label", "enrolled"],
)
def test_no_sidecar_is_rolled_into_ambient(image, how):
    run = judge(image, own=EVERY_ROLL, **how)
    assert (run.reasons, run.operations) == (["AmbientConflict"], [])


def test_a_pod_that_declines_ambient_keeps_its_sidecar_fresh():
    assert judge(OLD, space=ENABLED | AMBIENT, labels={"istio.io/dataplane-mode": "none"}).rolled


def test_a_leftover_sidecar_is_rolled_only_where_a_setting_asks():
    reported = judge(CURRENT, space=AMBIENT)
    assert "proxies.rollIntoAmbient" in reported.message("ProxyUnwanted")
    assert reported.operations == []
    assert judge(CURRENT, *agents(), space=AMBIENT, own=EVERY_ROLL).rolled == "ambient"
    assert judge(CURRENT, space={}, own=EVERY_ROLL).rolled is None


@pytest.mark.parametrize(
    ("options", "reported"),
    [
        ({}, True),
        ({"annotations": {"ambient.istio.io/redirection": "pending"}}, True),
        ({"annotations": ENROLLED}, False),
        ({"labels": {"istio.io/dataplane-mode": "none"}}, False),
        ({"hostNetwork": True}, False),
        ({"phase": "Pending"}, False),
    ],
)
def test_a_pod_that_ambient_has_missed_is_reported(options, reported):
    run = judge(None, space=AMBIENT, own=EVERY_ROLL, **options)
    assert (run.reasons, run.operations) == (["AmbientNotEnrolled"] * reported, [])


@pytest.mark.parametrize("controller", ["istio.io-mesh-controller", "istio.io-gateway-controller"])
def test_waypoints_and_managed_gateways_are_reported_and_never_rolled(controller):
    def judged(image):
        labels = {"gateway.istio.io/managed": controller, INJECT: "false"}
        marks = {"sidecar.istio.io/status": None, "istio.io/rev": "default"}
        return judge(
            image, space=AMBIENT, labels=labels, change={"metadata": {"annotations": marks}}
        )

    assert (judged(OLD).reasons, judged(OLD).operations) == (["ProxyStale"], [])
    assert judged(CURRENT).findings == []


def node(minor):
    status = {"nodeInfo": {"kubeletVersion": f"v1.{minor}.2-gke.1"}}
    return manifest("v1", "Node", None, f"node-{minor}", status=status)


def istiod_with(value):
    env = [{"name": "ENABLE_NATIVE_SIDECARS", "value": value}]
    return edit(istiod("default"), {"spec": {"template": {"spec": {"containers": [{"env": env}]}}}})


@pytest.mark.parametrize(
    ("more", "annotation", "native"),
    [
        ([], None, None),
        ([node(33), node(34)], None, True),
        ([node(32), node(34)], None, False),
        ([node(34), istiod_with("false")], None, False),
        ([istiod_with("true")], None, True),
        ([istiod_with("true")], "false", False),
        ([node(30)], "true", True),
    ],
)
@pytest.mark.parametrize("is_native", [False, True])
def test_a_mode_that_differs_is_reported_and_rolled_only_on_request(
    more, annotation, native, is_native
):
    annotations = {"sidecar.istio.io/nativeSidecar": annotation} if annotation else {}
    options = {"annotations": annotations, "native": is_native}
    differs = native not in (None, is_native)
    reported = judge(CURRENT, *more, **options)
    assert (reported.reasons, reported.operations) == (["ProxyModeDiffers"] * differs, [])
    assert bool(judge(CURRENT, *more, own=EVERY_ROLL, **options).rolled) == differs


def test_a_gateway_has_no_mode():
    assert judge(CURRENT, node(34), annotations={TEMPLATES: "gateway"}).findings == []


def test_a_nodes_heartbeat_changes_no_snapshot():
    beat = edit(node(34), {"status": {"conditions": [{"lastHeartbeatTime": NOW}]}})
    assert judge(CURRENT, beat).results == judge(CURRENT, node(34)).results


RETIRED = {"retiredRegistries": ["registry.istio.io", "gcr.io/istio-release/"]}


@pytest.mark.parametrize(
    ("image", "stale"),
    [
        ("registry.istio.io/release/proxyv2:1.30.3", True),
        ("gcr.io/istio-release/proxyv2:1.30.3", True),
        ("gcr.io/istio-release-mirror/proxyv2:1.30.3", False),
    ],
)
def test_a_pod_on_a_retired_registry_is_stale(image, stale):
    assert judge(image, own=RETIRED).rolled == ("default/1.30.3 from localhost" if stale else None)
    assert judge(image).findings == []


@pytest.mark.parametrize("image", [None, OLD, "registry.istio.io/release/proxyv2:1.30.3"])
def test_nothing_is_rolled_onto_a_retired_registry(image):
    run = judge(image, own=RETIRED, values={"hub": "registry.istio.io/release"})
    assert (set(run.reasons), run.operations) == ({"RegistryRetired"}, [])


@pytest.mark.parametrize("container", ["istio-proxy", "istio-init"])
@pytest.mark.parametrize(
    ("image", "rolled"),
    [
        (OLD, True),
        ("gone.example/proxyv2:1.30.3", True),
        (CURRENT, False),
        ("z/p:1.30.3-zarf-1", False),
    ],
)
def test_a_proxy_that_cannot_be_pulled_does_not_wait_for_readiness(container, image, rolled):
    waiting = {"name": container, "state": {"waiting": {"reason": "ImagePullBackOff"}}}
    change = {"status": {"initContainerStatuses": [waiting]}}
    unready = workload("shop", "web", ready=False)
    assert bool(judge(image, web=unready, change=change).rolled) == rolled
    assert judge(image, web=unready).rolled is None


def argo(**change):
    status = {"phase": "Healthy", "observedGeneration": "1"}
    return edit(
        edit(WEB, {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "status": status}),
        change,
    )


def as_argo(image, *more, is_ready=True, **change):
    """The Rollout has both its pods."""
    web = argo(**change)
    second = pods_of(web, image, labels={"rollouts-pod-template-hash": "6d5f8"})[1]
    condition = {"type": "Ready", "status": str(is_ready)}
    second = edit(second, {"metadata": {"name": "second"}, "status": {"conditions": [condition]}})
    return judge(image, second, *more, web=web)


def test_an_argo_rollout_is_restarted_and_followed_to_its_end():
    [patch] = [each for each in as_argo(OLD).operations if "mergePatch" in each]
    assert (patch["kind"], patch["mergePatch"]["spec"]) == ("Rollout", {"restartAt": NOW})

    rolled, done = patch["mergePatch"], {"restartedAt": NOW}
    assert "RolloutUnderWay" in as_argo(OLD, **rolled).reasons
    assert "RolloutUnderWay" in as_argo(OLD, **rolled, status={"restartedAt": later(-60)}).reasons
    assert as_argo(CURRENT, **rolled, status=done).events == ["ProxyRefreshed"]

    # Argo notes the restart when it has evicted the last pod, which is before that is replaced.
    assert as_argo(CURRENT, **rolled, status=done, is_ready=False).reasons == ["RolloutUnderWay"]
    assert judge(CURRENT, web=argo(**rolled, status=done)).reasons == ["RolloutUnderWay"]


def test_a_rollout_with_a_workload_ref_is_judged_by_the_template_that_it_borrows():
    def borrowing(template):
        lender = workload("shop", "lender", replicas=0, template={"metadata": template})
        ref = {"workloadRef": {"kind": "Deployment", "name": "lender"}, "template": None}
        return as_argo(OLD, lender, spec=ref)

    assert borrowing({}).rolled
    fixed = borrowing({"annotations": STATUS})
    assert (fixed.rolled, "kube-inject" in fixed.message("ProxyStale")) == (None, True)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"spec": {"paused": True}}, "NotRolled"),
        ({"spec": {"replicas": 1}}, "NotRolled"),
        ({"status": {"phase": "Paused"}}, "WorkloadNotReady"),
        ({"metadata": {"generation": 2}}, "WorkloadNotReady"),
    ],
)
def test_an_argo_rollout_is_held_by_the_same_rules(change, reason):
    run = as_argo(OLD, **change)
    assert (run.rolled, run.reasons[-1]) == (None, reason)


NEVER = "{policy: enabled, neverInjectSelector: [{matchLabels: {tier: batch}}]}"


@pytest.mark.parametrize("spared", ["a", "b"])
@pytest.mark.parametrize(
    ("labels", "options"),
    [({INJECT: "false"}, {}), ({"tier": "batch"}, {"values": {"config": NEVER}})],
)
def test_pods_that_differ_in_one_label_are_judged_apart(spared, labels, options):
    others = []
    for name in ("a", "b"):
        owner = workload("shop", name)
        others += [owner, *pods_of(owner, None, labels=labels if name == spared else None)]
    run = judge(CURRENT, *others, **options)
    reported = [case.subject.name for case in run.cases if case.findings]
    assert reported == ["b" if spared == "a" else "a"]
    assert run.reasons == ["ProxyMissing"]
