"""Validation against the real istiod and Envoy: what we accept they take, and the reverse."""

import os

import pytest

from meshhooks.cluster.api import ApiError
from meshhooks.packages.spec import backends_of, http_of, http_rule
from meshhooks.packages.validation import envoy_problems
from meshhooks.packages.validation.header_values import COMMANDS
from tests.builders import entry, package, prefix, virtual_service
from tests.e2e.kube import ref_of
from tests.e2e.routes import condition, expose, reaches
from tests.judging import refusal_of_rule
from tests.mesh.pods import backends
from tests.rule_cases import (
    ENVOY_REJECTS,
    ISTIOD_REFUSES,
    WORKING,
    entry_with,
    header,
    matching,
    regex,
)
from tests.rule_generator import generated_rules

SEED = int(os.environ.get("VALUES_SEED", "1"))
GENERATED = generated_rules(SEED, int(os.environ.get("VALUES_COUNT", "1200")))
EVERY_COMMAND = [header(f"%{name}{command.example}%") for name, command in COMMANDS.items()]
ENTRIES_IN_A_PACKAGE = 150


@pytest.fixture(scope="module")
def served_ns(kube, shared_ns):
    backends(kube, shared_ns, "web", "canary")
    return shared_ns


def route_of(http, namespace):
    """The VirtualService that the hook would write, had it not looked."""
    route = virtual_service(namespace, "unchecked", "unchecked.uds.dev")
    written, suffix = entry_with(http), f".{namespace}.svc.cluster.local"
    route["spec"]["http"] = [http_rule(http_of(written), backends_of(written), suffix)]
    return route


def is_admitted(kube, route):
    try:
        kube.api.request(
            "POST", kube.api.path(ref_of(route)._replace(name="")), route, dryRun="All"
        )
    except ApiError as error:
        if error.status not in (400, 422):
            raise
        return False
    return True


def is_rejected(kube, tenant, route):
    kube.create(route)
    try:
        return bool(tenant.rejections())
    finally:
        kube.delete(route)


def saying(text, host):
    return entry_with({"directResponse": {"status": 200, "body": {"string": text}}}, host)


def narrowed(http, number):
    """The same values in a rule that is no catch-all, since Istio drops the rules after one."""
    own = {"x-case": {"exact": str(number)}}
    matches = http.get("match", [{}])
    return http | {"match": [each | {"headers": each.get("headers", {}) | own} for each in matches]}


def test_what_we_accept_istiod_admits_and_envoy_takes(kube, ns, start, istiod, tenant):
    accepted = WORKING + EVERY_COMMAND + [http for http in GENERATED if not refusal_of_rule(http)]
    entries = [
        entry_with(narrowed(http, number), f"v{number // ENTRIES_IN_A_PACKAGE}")
        for number, http in enumerate(accepted)
    ]
    batches = [
        entries[first : first + ENTRIES_IN_A_PACKAGE]
        for first in range(0, len(entries), ENTRIES_IN_A_PACKAGE)
    ]
    tenant.sync()
    rejects = istiod.rejects()
    canary = kube.create(package(saying("before", "still"), namespace=ns, name="canary"))
    made = [
        kube.create(package(*each, namespace=ns, name=f"p{n}")) for n, each in enumerate(batches)
    ]
    start("expose_packages")

    for each in made:
        reaches(kube, each, timeout=180)
    reaches(kube, expose(kube, canary, saying("after", "still")))
    assert tenant.rejections() == []
    assert istiod.rejects() == rejects
    assert tenant.request("https://still.uds.dev").body == "after"
    assert len(accepted) > len(GENERATED) / 3


def test_istiod_refuses_what_we_say_it_does(kube, ns):
    assert [http for http, _ in ISTIOD_REFUSES if is_admitted(kube, route_of(http, ns))] == []


def test_envoy_rejects_what_we_say_it_does(kube, ns, tenant):
    routes = [route_of(http, ns) for http, _ in ENVOY_REJECTS]
    assert [route["spec"] for route in routes if not is_rejected(kube, tenant, route)] == []
    assert tenant.rejections() == []


def test_a_sample_of_what_we_refuse_does_not_work(kube, ns, tenant):
    refused = [http for http in GENERATED if refusal_of_rule(http)][:150]
    admitted = [http for http in refused if is_admitted(kube, route_of(http, ns))]

    assert [http for http in admitted if not envoy_problems(http)] == []
    assert [
        http for http in admitted[:8] if not is_rejected(kube, tenant, route_of(http, ns))
    ] == []
    assert tenant.rejections() == []


def test_a_canary_gets_only_the_requests_with_its_headers(served_ns, publish, tenant):
    chosen = matching(headers={"x-canary": {"exact": "1"}}, withoutHeaders={"x-stable": {}})
    entries = entry("split"), entry("split", service="canary", advancedHTTP=chosen)
    publish(package(*entries, namespace=served_ns, name="split"))

    def service(headers):
        return tenant.request("https://split.uds.dev", headers=headers).echo["service"]

    assert service({}) == "web"
    assert service({"x-canary": "1"}) == "canary"
    assert service({"x-canary": "2"}) == "web"
    assert service({"x-canary": "1", "x-stable": "yes"}) == "web"


def test_a_rule_after_a_catch_all_by_regex_is_in_force(served_ns, publish, tenant):
    closed = entry_with({**prefix("/api"), "directResponse": {"status": 403}}, "stall")
    entries = entry("stall", advancedHTTP=regex(".*")), closed
    publish(package(*entries, namespace=served_ns, name="stall"))

    assert tenant.request("https://stall.uds.dev/api").status == 403
    assert tenant.request("https://stall.uds.dev/").echo["service"] == "web"


def test_a_bad_header_value_leaves_other_tenants_alone(kube, ns, served_ns, start, tenant):
    start("expose_packages")
    neighbour = kube.create(package(saying("before", "next-door"), namespace=served_ns))
    careless = reaches(kube, kube.create(package(saying("good", "careless"), namespace=ns)))

    expose(kube, careless, entry("careless", advancedHTTP=header("%CLIENT_IP%")))
    careless = reaches(kube, careless, "InvalidPackage")
    reaches(kube, expose(kube, neighbour, saying("after", "next-door")))
    tenant.sync()

    assert "expose[0].advancedHTTP.headers.response.set.x-a" in condition(careless)["message"]
    assert tenant.request("https://next-door.uds.dev").body == "after"
    assert tenant.request("https://careless.uds.dev").body == "good"
