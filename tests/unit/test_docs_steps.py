"""The pages for app teams, followed by their own commands on the simulated cluster."""

import re
from itertools import groupby

import pytest
import yaml

from meshhooks import testing
from meshhooks.packages import HOOK
from tests.builders import NOW, ROOT, entry, gateway, manifest, package, service
from tests.pages import file_in, steps
from tests.unit.harness import edit
from tests.unit.packages import served

SETTINGS = {"packages": {"domain": "example.com"}}
HOST = "pay.example.com"


def conditions(cluster, namespace, name):
    status = cluster.fresh(package(namespace=namespace, name=name))["status"]
    return {each["type"]: each["status"] for each in status["conditions"]}


def kubectl(cluster, page, words):
    match words[1:]:
        case ["apply", "-f", name]:
            given = yaml.safe_load(file_in(page, name))
            cluster.apply({**(cluster.fresh(given) or given), "spec": given["spec"]})
        case ["-n", namespace, "annotate", "package", name, change]:
            key, _, value = change.removesuffix("-").partition("=")
            live = cluster.fresh(package(namespace=namespace, name=name))
            cluster.apply(edit(live, {"metadata": {"annotations": {key: value or None}}}))
        case ["-n", namespace, "wait", condition, target]:
            found = conditions(cluster, namespace, target.removeprefix("package/"))
            assert found[condition.removeprefix("--for=condition=")] == "True"
        case _:
            pytest.fail(f"The test cannot follow {words}.")


def test_an_app_teams_package_gets_each_condition_that_its_page_lists():
    page = ROOT / "docs/start/app-teams.md"
    namespace = manifest("v1", "Namespace", "", "shop", labels={"istio-injection": "enabled"})
    cluster = testing.Cluster([namespace, gateway(), service("shop", "storefront")], now=NOW)
    features = {"policies": {"enabled": True}, "monitors": {"enabled": True}}
    for words in steps(page)[1:]:  # the first is a plan
        kubectl(cluster, page, words)
        cluster.settle(HOOK, edit(SETTINGS, {"packages": features}))

    listed = re.findall(r"^\| `([A-Z]\w+)` \|", page.read_text(), re.MULTILINE)
    found = conditions(cluster, "shop", "shop")
    assert len(listed) == 3
    assert "FullyHandled" not in found
    assert {name: found[name] for name in listed} == dict.fromkeys(listed, "True")


def test_a_host_keeps_a_route_as_it_moves_past_an_older_rival():
    page = ROOT / "docs/tasks/moving-a-host.md"
    old = package(*(entry(host, service="storefront") for host in ("shop", "pay")), name="shop")
    backends = service("shop", "storefront"), service("billing", "pay")
    cluster = testing.Cluster([gateway(), *backends, old], now=NOW)
    cluster.settle(HOOK, SETTINGS)
    cluster.advance(60)
    cluster.apply(package(entry("pay"), namespace="rival"))
    cluster.settle(HOOK, SETTINGS)
    cluster.advance(60)

    def teams(kind="VirtualService"):
        found = (each.split(":") for each in served(cluster.objects(), kind))
        return [namespace for namespace, host in found if host == HOST]

    seen = [teams()]
    cluster.after_write = lambda *_: seen.append(teams())
    for words in steps(page):
        kubectl(cluster, page, words)
        cluster.settle(HOOK, SETTINGS)

    assert [each for each, _ in groupby(seen)] == [["shop"], ["billing", "shop"], ["billing"]]
    assert teams() == teams("ServiceEntry") == ["billing"]
