"""Our verdict on a pod, against what the real istiod would make of its manifest now."""

import json

import pytest

from tests.builders import manifest
from tests.e2e.command import plan
from tests.e2e.kube import eventually
from tests.e2e.mesh import revision_of
from tests.e2e.workloads import IMAGE
from tests.mesh.pods import CLASSIC, INJECTED

INJECT, VARIANT = "sidecar.istio.io/inject", "sidecar.istio.io/proxyImageType"
TEMPLATES = "inject.istio.io/templates"
APP = {"name": "app", "image": IMAGE}


def proxy(image):
    return {"name": "istio-proxy", "image": image}


SHAPES = {
    "plain": {},
    "classic": {"annotations": CLASSIC},
    **{
        f"label-{number}": {"labels": {INJECT: value}}
        for number, value in enumerate(("true", "false", "False", "disabled", "enabled"))
    },
    **{f"annotated-{value}": {"annotations": {INJECT: value}} for value in ("false", "no")},
    "on-blue": {"labels": {"istio.io/rev": "blue"}},
    **{
        f"variant-{value or 'empty'}": {"annotations": {VARIANT: value}}
        for value in ("distroless", "default", "")
    },
    "configured": {"annotations": {"proxy.istio.io/config": "image: {imageType: debug}"}},
    "selected": {"labels": {"variant": "debug"}},
    "whole-image": {"annotations": {"sidecar.istio.io/proxyImage": "localhost/own/proxy:7"}},
    "bare-image": {"annotations": {"sidecar.istio.io/proxyImage": "proxy:7"}},
    "own-image": {"containers": [APP, proxy("localhost/own/proxy:8")]},
    "own-auto": {"containers": [APP, proxy("auto")]},
    "gateway": {
        "labels": {INJECT: "true"},
        "annotations": {TEMPLATES: "gateway"},
        "containers": [proxy("auto")],
    },
    **{name: {"annotations": {TEMPLATES: name}} for name in ("grpc-agent", "grpc-simple")},
}


def shaped(namespace, shape, name):
    marks = dict(SHAPES[shape])
    spec = {"schedulerName": "none", "containers": marks.pop("containers", [APP])}
    return manifest("v1", "Pod", namespace, name, spec=spec, **marks)


def outcome(pod):
    containers = pod["spec"]["containers"] + pod["spec"].get("initContainers", [])
    images = [each["image"] for each in containers if each["name"] == "istio-proxy"]
    return revision_of(pod), images[0] if images else None


@pytest.fixture
def verdicts(tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps({"proxies": {"enabled": True}}))

    def verdicts():
        options = "-A", "--hook", "refresh_proxies", "--config", tmp_path / "settings.json"
        return {(each["namespace"], each["name"]): each for each in plan(*options)["findings"]}

    return verdicts


def test_every_verdict_agrees_with_istiod_before_and_after_a_tag_move(
    kube, new_namespace, revisions, verdicts, start
):
    revisions.point_tag_at("blue")
    labels = INJECTED, {"istio.io/rev": "stable"}, {"istio.io/rev": "blue"}, {}
    namespaces = [new_namespace(labels=each) for each in labels]
    spec = {"selector": {"matchLabels": {"variant": "debug"}}, "image": {"imageType": "debug"}}
    for ns in namespaces:
        kube.create(manifest("networking.istio.io/v1beta1", "ProxyConfig", ns, "debug", spec=spec))

    def fresh(ns, shape):
        return outcome(revisions.would_be(shaped(ns, shape, "probe")))

    eventually(lambda: all(fresh(ns, "selected")[1].endswith("-debug") for ns in namespaces[:3]))
    has = {
        (ns, shape): outcome(kube.create(shaped(ns, shape, shape)))
        for ns in namespaces
        for shape in SHAPES
    }

    def compare():
        said, changed = verdicts(), 0
        for key, now in has.items():
            revision, image = fresh(*key)
            if now == (None, "auto"):
                assert said[key]["reason"] == "ProxyImageAuto"
            elif now == (revision, image):
                assert key not in said
            else:
                changed += 1
                assert said[key]["reason"] == "ProxyStale"
                target = f"{revision}/{image.rpartition(':')[2]}" if image else revision
                assert said[key]["message"].endswith(f" {target}.")
        return changed

    assert len(has) == 88
    assert compare() == 0
    revisions.point_tag_at("green")
    changed = compare()
    assert changed == 20

    # The runtime's own jq must lead to the same.
    hooks = start("refresh_proxies")
    hooks.sweep()
    stale = {
        shape
        for ns, shape in has
        if hooks.logged(f'Pod {ns}/{shape}"') or hooks.logged(f"Pod {ns}/{shape}:")
    }
    assert stale == {shape for ns, shape in has if (ns, shape) in verdicts()}


def test_a_classic_proxy_that_would_now_be_native_is_reported(kube, new_namespace, verdicts):
    ns = new_namespace(labels=INJECTED)
    pod = kube.create(shaped(ns, "classic", "was-classic"))
    assert (ns, "was-classic") not in verdicts()
    kube.patch(pod, {"metadata": {"annotations": dict.fromkeys(CLASSIC)}})
    assert verdicts()[ns, "was-classic"]["reason"] == "ProxyModeDiffers"
