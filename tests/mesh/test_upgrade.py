"""A whole upgrade on the real Istio, under steady requests."""

import json
from functools import partial
from itertools import pairwise

import pytest

from tests.builders import manifest
from tests.e2e.command import meshhooks
from tests.e2e.drivers import Runtime
from tests.e2e.kube import eventually, kubectl
from tests.e2e.workloads import become_available, pods_of
from tests.mesh.gateways import Gateway
from tests.mesh.revisions import OPT, WAVE, app, event_time, is_on, script, start_app
from tests.mesh.traffic import steady

SOAK_SECONDS = 6


@pytest.fixture
def edge(kube, istiod, revisions):
    revisions.point_tag_at("blue")
    script(
        "add-gateway", "edge", "SIMPLE", "--set", "revision=stable,terminationGracePeriodSeconds=30"
    )
    gateway = Gateway(kube, istiod, "edge")
    kubectl("label", "namespace", gateway.namespace, f"{OPT}=true", f"{WAVE}=0")
    yield gateway
    kube.empty(gateway.namespace, ["Deployment", "ReplicaSet", "Pod", "Gateway"])
    kubectl("delete", "namespace", gateway.namespace, "--wait=false")


@pytest.fixture
def two_waves(kube, new_namespace, revisions):
    revisions.point_tag_at("blue")
    canary, production = (start_app(kube, new_namespace, wave) for wave in ("1", "2"))
    become_available(kube, canary, production)
    return canary, production


def survey(*options):
    found = json.loads(meshhooks("revisions", "-o", "json", *options).stdout)
    return found | {each["name"]: each for each in found["revisions"]}


def test_three_waves_and_a_gateway_go_in_order_and_lose_no_request(
    kube, new_namespace, revisions, edge, start
):
    # Made last to first, so that the order is not that of their names.
    apps = [start_app(kube, new_namespace, wave) for wave in ("3", "2", "1")][::-1]
    in_order = [*apps, edge.deployment]
    hosts = [f"{each['metadata']['namespace']}.uds.dev" for each in apps]
    for host in hosts:
        ns = host.partition(".")[0]
        spec = {
            "hosts": [host],
            "gateways": [f"{edge.namespace}/edge-gateway"],
            "http": [{"route": [{"destination": {"host": "web"}}]}],
        }
        kube.create(manifest("networking.istio.io/v1", "VirtualService", ns, "web", spec=spec))
    eventually(lambda: all(edge.request(f"http://{host}").status == 200 for host in hosts), 120)
    become_available(kube, *apps)

    foreseen = survey("--move-tag", "stable=green")["queue"]
    assert [each["namespace"] for each in foreseen] == [
        each["metadata"]["namespace"] for each in in_order
    ]
    assert survey()["blue"]["unused"] is False
    hooks = start(
        "refresh_proxies", settings={"proxies": {"soakSeconds": SOAK_SECONDS, "maxRollouts": 4}}
    )

    with steady(
        *(partial(edge.request, f"http://{host}", timeout=10) for host in hosts)
    ) as outcomes:
        revisions.point_tag_at("green")
        eventually(lambda: kube.events(apps[1]["metadata"]["namespace"], "ProxyRefreshed"), 180)
        hooks.restart()  # in the second wave's soak
        eventually(lambda: kube.events(edge.namespace, "ProxyRefreshed"), 240)
        eventually(lambda: len(kube.all("Pod", edge.namespace)) == 1)

    print(outcomes)
    assert set(outcomes) == {200}
    assert outcomes[200] > 100
    assert all(is_on(kube, each, "green") for each in in_order)
    for before, after in pairwise(in_order):
        soaked = event_time(kube, after, "RefreshingProxy") - event_time(
            kube, before, "ProxyRefreshed"
        )
        assert soaked >= SOAK_SECONDS
    ended = survey()
    assert (ended["blue"]["unused"], ended["green"]["unused"]) == (True, False)


def test_a_proxy_that_restarts_in_its_soak_halts_the_upgrade(kube, two_waves, revisions, start):
    canary, production = two_waves
    ns = canary["metadata"]["namespace"]
    hooks = start("refresh_proxies", settings={"proxies": {"soakSeconds": 600}})
    revisions.point_tag_at("green")
    eventually(lambda: kube.events(ns, "ProxyRefreshed"), 180)

    [pod] = pods_of(kube, canary)
    quit_proxy = "-c", "istio-proxy", "--", "pilot-agent", "request", "POST", "/quitquitquit"
    kubectl("-n", ns, "exec", pod["metadata"]["name"], *quit_proxy, check=False)
    eventually(lambda: kube.events(ns, "SoakFailed"))

    # With the soak long over and the canary well again, only the stored halt holds production.
    become_available(kube, canary)
    hooks.restart({"proxies": {"soakSeconds": 1}})
    hooks.sweep()
    assert [each["state"] for each in survey()["queue"]] == ["halted", "waiting"]
    assert kube.events(production["metadata"]["namespace"]) == []

    kubectl("annotate", "namespace", ns, "meshhooks.dev/proxy-soaks-")
    eventually(lambda: is_on(kube, production, "green"), 120)


def test_a_proxy_that_crashes_halts_the_first_wave_until_the_tag_moves_back(
    kube, two_waves, revisions, start, tmp_path
):
    revisions.add_one_that_crashes("red")
    canary, production = two_waves
    ns = canary["metadata"]["namespace"]
    hooks = start("refresh_proxies", settings={"proxies": {"soakSeconds": 2}})
    revisions.point_tag_at("red")
    eventually(lambda: kube.events(ns, "SoakFailed"), 120)
    assert kube.events(ns, "ProxyRefreshed") == []

    hooks.stop()  # which kills it
    kube.empty(ns, ["Deployment", "ReplicaSet", "Pod"])
    hooks.start()
    hooks.sweep(3)
    canary = kube.create(app(ns))
    eventually(lambda: is_on(kube, canary, "red"))
    hooks.sweep()

    way_out = f"kubectl annotate namespace {ns} meshhooks.dev/proxy-soaks-"
    [halt] = [each for each in survey()["queue"] if each["state"] == "halted"]
    assert (halt["namespace"], halt["name"], way_out in halt["detail"]) == (ns, "web", True)
    (tmp_path / "on.yaml").write_text("proxies: {enabled: true}")
    said = " ".join(meshhooks("doctor", "--config", tmp_path / "on.yaml").stdout.split())
    assert f"Namespace {ns}: Deployment/web had a proxy that restarted on red/1.30.3" in said
    assert way_out in said
    if isinstance(hooks, Runtime):
        assert hooks.metric("meshhooks_proxy_halted", namespace=ns, workload="web") == 1

    revisions.point_tag_at("blue")
    eventually(lambda: is_on(kube, canary, "blue") and kube.events(ns, "ProxyRefreshed"), 120)
    eventually(lambda: survey()["queue"] == [])
    assert kube.events(production["metadata"]["namespace"]) == []
    assert is_on(kube, production, "blue")
