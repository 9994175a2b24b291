"""`redirect.prefixRewrite`, under a VirtualService CRD that lacks it and one that has it."""

from copy import deepcopy

from tests.builders import entry, package, prefix
from tests.e2e import crds
from tests.e2e.kube import eventually
from tests.e2e.routes import changes, condition, expose, hosts, reaches


def moved(host):
    return entry(host, advancedHTTP=prefix("/old") | {"redirect": {"prefixRewrite": "/new"}})


def with_the_field(crd):
    """A stand-in for Istio 1.31's."""
    newer = deepcopy(crd)
    for version in newer["spec"]["versions"]:
        spec = version["schema"]["openAPIV3Schema"]["properties"]["spec"]
        redirect = spec["properties"]["http"]["items"]["properties"]["redirect"]
        redirect["properties"]["prefixRewrite"] = {"type": "string"}
    return newer


def test_a_prefix_rewrite_is_written_only_once_the_crd_keeps_it(kube, ns, start, request):
    [crd] = [each for each in crds.istio() if each["spec"]["names"]["kind"] == "VirtualService"]
    hooks = start("expose_packages")
    web = reaches(kube, kube.create(package(entry("kept"), entry("gone"), namespace=ns)))

    with changes(kube, ns) as seen:
        expose(kube, web, moved("kept"), moved("new"), entry("other"))
        message = condition(reaches(kube, web, "WriteRefused"))["message"]
        served = ["kept.uds.dev", "other.uds.dev"]
        eventually(lambda: hosts(kube, ns) == hosts(kube, ns, "ServiceEntry") == served)
    assert "would drop redirect.prefixRewrite" in message
    assert sorted((kind, *item["spec"]["hosts"]) for kind, item in seen) == [
        ("ADDED", "other.uds.dev"),
        ("DELETED", "gone.uds.dev"),
    ]

    request.addfinalizer(lambda: kube.patch(crd, {"spec": crd["spec"]}))
    kube.patch(crd, {"spec": with_the_field(crd)["spec"]})
    hooks.restart()  # or its watch keeps the old schema for a minute
    reaches(kube, web)
    rules = [each["spec"]["http"][0] for each in kube.all("VirtualService", ns)]
    assert [rule["redirect"]["prefixRewrite"] for rule in rules if "redirect" in rule] == [
        "/new",
        "/new",
    ]
    assert "new.uds.dev" in hosts(kube, ns, "ServiceEntry")
