"""From the last release to this one and back, under requests: docs/tasks/upgrading-meshhooks.md."""

from collections import Counter
from contextlib import contextmanager
from functools import partial

import pytest

from tests.builders import entry, package
from tests.e2e import releases
from tests.e2e.kube import eventually
from tests.e2e.routes import condition, reaches
from tests.e2e.workloads import become_available
from tests.mesh.pods import INJECTED
from tests.mesh.revisions import event_time, is_on, start_app
from tests.mesh.traffic import caller, steady

release, image = releases.release, releases.image

SOAK_SECONDS = 40  # longer than an upgrade takes
SETTINGS = {
    "packages": {"domain": "uds.dev", "policies": {"enabled": True}},
    "proxies": {"enabled": True, "minStaleSeconds": 0, "soakSeconds": SOAK_SECONDS},
}
POLICIES = "NetworkPolicy", "AuthorizationPolicy"


@contextmanager
def unharmed(gateway, allowed, denied):
    """No request is lost meanwhile, and none that is denied gets in."""
    before = len(allowed()), len(denied())
    with steady(gateway, pause=0.1) as outside:
        yield
        seen = len(allowed()), len(denied())
        eventually(lambda: len(allowed()) > seen[0] + 5 and len(denied()) > seen[1] + 1)
    inside = Counter(allowed()[before[0] :])
    refused = Counter(line.partition(",")[0] for line in denied()[before[1] :])
    print(f"through the gateway: {outside}, allowed: {inside}, denied: {refused}")
    assert (set(outside), set(inside)) == ({200}, {"200"})
    assert "200" not in refused


@pytest.mark.runtime("the release's own pod must be at work when it is replaced")
def test_an_upgrade_in_a_soak_loses_no_request_admits_no_denied_one_and_rolls_nothing_twice(
    kube, new_namespace, revisions, tenant, release
):
    revisions.point_tag_at("blue")
    apps = canary, production = [start_app(kube, new_namespace, wave) for wave in ("1", "2")]
    home, till = production["metadata"]["namespace"], new_namespace(labels=INJECTED)
    rule = {"direction": "Ingress", "selector": {"app": "web"}, "remoteNamespace": till}
    network = {
        "allow": [{**rule, "port": 8080}, {**rule, "port": 8443}],
        "serviceMesh": {"mode": "sidecar"},
    }
    shop = kube.create(package(entry("released", selector=None), namespace=home, network=network))
    release.install_from(releases.LAST_RELEASE, {"settings": SETTINGS})
    become_available(kube, *apps)
    reaches(kube, shop, timeout=120)

    def policies():
        return {each["metadata"]["name"] for kind in POLICIES for each in kube.all(kind, home)}

    def is_at_rest():
        holds = condition(kube.fresh(shop), "PoliciesReady")["status"] == "True"
        return holds and not any("meanwhile" in name for name in policies())

    eventually(is_at_rest)
    gateway = partial(tenant.request, "https://released.uds.dev", timeout=15)
    allowed = caller(kube, till, f"http://web.{home}")
    # A NetworkPolicy drops its packets, so it gives up soon and tries again.
    denied = caller(kube, new_namespace(labels=INJECTED), f"http://web.{home}", seconds=1)
    eventually(lambda: gateway().status == 200 and allowed()[-3:] == ["200"] * 3 and denied(), 120)
    one_for_each_rule = len(policies())

    with unharmed(gateway, allowed, denied):
        revisions.point_tag_at("green")
        eventually(lambda: kube.events(canary["metadata"]["namespace"], "ProxyRefreshed"), 180)
        release.install({"settings": SETTINGS})
        assert kube.events(home, "RefreshingProxy") == []
        eventually(lambda: "claims" in kube.fresh(shop)["status"] and is_at_rest(), 120)
        assert len(policies()) < one_for_each_rule
        eventually(lambda: kube.events(home, "ProxyRefreshed"), 240)

    soak_began = event_time(kube, canary, "ProxyRefreshed")
    assert event_time(kube, production, "RefreshingProxy") - soak_began >= SOAK_SECONDS

    with unharmed(gateway, allowed, denied):
        release.roll_back()
        eventually(lambda: "claims" not in kube.fresh(shop)["status"] and is_at_rest(), 120)
        eventually(lambda: len(policies()) == one_for_each_rule, 120)

    for app in apps:
        assert is_on(kube, app, "green")
        assert len(kube.all("ReplicaSet", app["metadata"]["namespace"])) == 2
        assert len(kube.events(app["metadata"]["namespace"], "RefreshingProxy")) == 1
