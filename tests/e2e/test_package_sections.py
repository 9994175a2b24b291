"""The CRD's rules for `allow`, `serviceMesh` and `monitor`, on a real API server."""

import subprocess

import yaml

from meshhooks.cluster.api import ApiError
from tests.builders import ROOT, manifest
from tests.e2e import crds
from tests.e2e.kube import eventually, ref_of
from tests.e2e.routes import reaches
from tests.section_cases import (
    BAD,
    BAD_TO_THE_HOOK_ALONE,
    GOOD,
    STATS,
    allow,
    egress,
    ingress,
    peer,
)

FINALIZER = "pepr.dev/finalizer"
WITH_NO_RULES = "b1e521b:lib/meshhooks/packages/crd.yaml"


def package(ns, spec, name="web"):
    return manifest("uds.dev/v1alpha1", "Package", ns, name, spec=spec)


def refusal(kube, item, method="POST"):
    """Send a dry run as Helm would, with no check of its keys. What passes must be kept whole."""
    path = kube.api.path(ref_of(item)._replace(name="") if method == "POST" else ref_of(item))
    try:
        kept = kube.api.request(method, path, item, dryRun="All", fieldValidation="Ignore")
    except ApiError as error:
        if error.status != 422:
            raise
        return str(error)
    assert kept["spec"] == item["spec"]
    return ""


def test_the_crd_and_the_hook_agree_on_a_new_package_and_on_an_edit(kube, ns):
    web = kube.create(package(ns, peer()))
    for spec in (*GOOD, *(spec for spec, _ in BAD_TO_THE_HOOK_ALONE)):
        assert refusal(kube, package(ns, spec, "new")) == ""
        assert refusal(kube, web | {"spec": spec}, "PUT") == ""
    for spec, *words in BAD:
        assert words[-1] in refusal(kube, package(ns, spec, "new")), spec
        assert words[-1] in refusal(kube, web | {"spec": spec}, "PUT"), spec

    # An edit costs the most, since its rules read both versions.
    labels = {f"{n:x}": "" for n in range(100)}
    for rule, count in (
        (egress(remoteHost="a" * 253, serviceAccount="a" * 150), 500),
        (egress(remoteNamespace="a", ports=[1] * 200), 390),
        (egress(remoteNamespace="a", labels=labels), 245),
    ):
        web = kube.patch(web, {"spec": allow(*[rule] * count) | {"monitor": [STATS] * 200}})
        edited = allow(*[rule] * (count - 1)) | {"monitor": [STATS] * 199}
        assert refusal(kube, web | {"spec": edited}, "PUT") == ""


def test_a_package_from_before_the_rules_can_be_read_mended_and_deleted(kube, ns, start):
    def define(crd, is_strict):
        kube.patch(crd, {"spec": crd["spec"]})
        eventually(lambda: bool(refusal(kube, package(ns, allow(ingress())))) == is_strict)

    def edit(item, spec):
        return refusal(kube, kube.fresh(item) | {"spec": spec}, "PUT")

    faulty = [ingress(), ingress(port=0), egress(remoteNamespace="A", prot=80)]
    mistyped = [egress(remoteNamespace="a", port="80"), egress(remoteNamespace="a", port="81")]
    specs = [allow(*faulty), allow(*mistyped), *(spec for spec, *_ in BAD)]
    old = subprocess.check_output(["git", "show", WITH_NO_RULES], cwd=ROOT)
    define(yaml.safe_load(old), is_strict=False)
    try:
        stored = [kube.create(package(ns, spec, f"p{n}")) for n, spec in enumerate(specs)]
    finally:
        define(crds.package(), is_strict=True)

    listed = {each["metadata"]["name"]: each["spec"] for each in kube.all("Package", ns)}
    assert listed == {f"p{n}": spec for n, spec in enumerate(specs)}
    for each, spec in zip(stored, specs, strict=True):
        kube.patch(each, {"status": {"phase": "Failed"}}, "status")
        kube.patch(each, {"metadata": {"finalizers": [FINALIZER]}})
        network = spec.get("network", {}) | {"expose": []}
        assert edit(each, spec | {"network": network}) == "", spec
        assert edit(each, peer()) == "", spec
    for each in stored[2:]:
        kube.delete(each)
        kube.patch(each, {"metadata": {"finalizers": None}})

    web, other = stored[:2]
    assert "needs remoteNamespace" in edit(web, allow(*faulty, egress()))
    assert "of type integer" in edit(other, allow(mistyped[0] | {"port": 80}, mistyped[1]))
    start("expose_packages", settings={"packages": {"policies": {"enabled": True}}})
    reaches(kube, web, "InvalidPolicies")
    kube.delete(reaches(kube, other, "InvalidPolicies"))
    for position, mended in (
        (1, ingress(port=80)),
        (0, ingress(remoteGenerated="Anywhere")),
        (2, egress(remoteNamespace="A", port=80)),
        (1, ingress(remoteNamespace="a", port=80)),
        (2, egress(remoteNamespace="a", port=80)),
    ):
        faulty[position] = mended
        kube.patch(web, {"spec": allow(*faulty)})
    reaches(kube, web)
    assert kube.names("Package", ns) == ["p0"]
