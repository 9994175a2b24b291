"""Watches that a hook can do without, and the Gateways and Services that files may lack."""

import json
import sys

import pytest

from meshhooks.cli import process, rights
from meshhooks.engine import startup
from meshhooks.packages import HOOK
from meshhooks.packages.routes.watch import GATEWAYS
from meshhooks.packages.watch import services
from meshhooks.previews import preview, records
from meshhooks.previews.sources import Files
from meshhooks.protocol import bindings
from meshhooks.protocol.bindings import Watch
from meshhooks.protocol.context import Snapshots
from tests.builders import ROOT, entry, manifest, package

ISTIO, GATEWAY_API = "networking.istio.io/v1", "gateway.networking.k8s.io/v1"
SERVICES = services()
BINDINGS = GATEWAYS._replace(skippable=True), SERVICES._replace(skippable=True)
SKIPPED = [GATEWAYS.watch, Watch("v1", "Service", ("a", "b"))]


def filtered(binding, spec):
    [result] = records.filtered(binding.program, [{"spec": spec}])
    return result


def snapshots_of(*objects):
    return Snapshots(preview.look(HOOK, Files(objects), {}).results)


@pytest.mark.parametrize(
    ("tls", "mode"),
    [
        (None, ""),
        ({"httpsRedirect": True}, ""),
        ({}, "PASSTHROUGH"),
        ({"minProtocolVersion": "TLSV1_3"}, "PASSTHROUGH"),
        ({"mode": "SIMPLE", "httpsRedirect": True}, "SIMPLE"),
    ],
)
def test_a_servers_tls_mode_is_the_one_that_istio_assumes(tls, mode):
    server = {"hosts": ["Shop/*.A.example"], "port": {"number": 443, "protocol": "tls"}, "tls": tls}
    assert filtered(GATEWAYS, {"servers": [server]})["servers"] == [
        {"hosts": ["shop/*.a.example"], "port": 443, "protocol": "TLS", "tls": mode}
    ]


def test_only_a_services_tcp_ports_pass():
    ports = [{"port": 80}, {"port": 53, "protocol": "UDP"}, {"port": 443, "protocol": "TCP"}]
    assert filtered(SERVICES, {"ports": ports})["ports"] == [80, 443]
    assert filtered(SERVICES, {"type": "ExternalName"})["external"] is True


@pytest.mark.parametrize("odd", [None, 1, "x", True, [], [1], {}, {"mode": [], "number": "1"}])
def test_the_filters_take_any_value(odd):
    inner = dict.fromkeys(("hosts", "port", "tls", "protocol"), odd)
    for value in (odd, [inner]):
        spec = dict.fromkeys(("servers", "selector", "ports", "type"), value)
        assert "servers" in filtered(GATEWAYS, spec)
        assert "ports" in filtered(SERVICES, spec)


@pytest.mark.parametrize("answer", [False, None])
def test_only_a_skippable_binding_is_skipped(answer):
    essential = SERVICES._replace(name="essential", skippable=False)
    used, skipped = startup.skip_forbidden([essential, *BINDINGS], lambda _: answer)
    assert used == [essential]
    assert skipped == [GATEWAYS.watch, SERVICES.watch]


def test_a_permitted_binding_is_used():
    assert startup.skip_forbidden(BINDINGS, lambda _: True) == (list(BINDINGS), [])


def test_the_names_in_the_config_carry_the_skipped_watches():
    config = bindings.config("hook", [SERVICES], "* * * * *", skipped=SKIPPED)
    sweep, poll = config["schedule"]
    assert config["kubernetes"][0]["group"] == sweep["group"]
    assert list(bindings.skipped_watches(sweep["group"])) == SKIPPED
    assert bindings.awaited_rights(poll["name"]) == SKIPPED
    assert bindings.awaited_kinds(poll["name"]) == []
    assert bindings.awaited_rights(sweep["name"]) == []


def test_a_run_reports_what_was_skipped_with_no_cluster_to_ask(tmp_path):
    context = snapshots_of().as_context(bindings.group_name(HOOK.name, SKIPPED))
    command = [sys.executable, str(ROOT / "hooks/expose_packages.py")]
    result = process.run(command, tmp_path, context, {}, {"MESHHOOKS_OFFLINE": "1"})

    gateways, services = result.log
    assert "list and watch on gateways.networking.istio.io in all namespaces" in gateways["msg"]
    assert "list and watch on services in a, b" in services["msg"]
    [findings] = [each for each in result.metrics if each.get("name") == "meshhooks_findings"]
    assert findings["labels"] == {"severity": "warning", "reason": "KindForbidden"}
    assert findings["value"] == 2


def test_a_kind_that_the_files_lack_is_absent_with_no_finding():
    service = manifest("v1", "Service", "shop", "web")
    namesake = manifest(GATEWAY_API, "Gateway", "shop", "edge")
    assert "services" in snapshots_of(service, namesake)
    assert "gateways" not in snapshots_of(service, namesake)
    assert "services" not in snapshots_of(manifest(ISTIO, "Gateway", "shop", "edge"))
    assert preview.look(HOOK, Files([]), {}).gaps == []


def test_expose_packages_needs_to_list_and_watch_them_and_no_more():
    essential = rights.needed(HOOK, {}) - rights.dispensable(HOOK, {})
    assert sorted(str(each) for each in essential if each.resource in ("gateways", "services")) == [
        "list gateways.networking.istio.io",
        "list services",
        "watch gateways.networking.istio.io",
        "watch services",
    ]


@pytest.mark.parametrize(
    ("target", "error"),
    [
        ("gateway/istio", ""),
        ("gateways.v1.networking.istio.io/istio", ""),
        ("gateway/other", "there is no Istio Gateway other"),
        ("gateway.gateway.networking.k8s.io/istio", "watch only gateways.networking.istio.io"),
    ],
)
def test_explain_tells_the_two_gateway_kinds_apart(meshhooks, tmp_path, target, error):
    objects = [
        manifest(ISTIO, "Gateway", "shop", "istio"),
        manifest(GATEWAY_API, "Gateway", "shop", "other"),
    ]
    (file := tmp_path / "objects.json").write_text(json.dumps(objects))
    status, _, errors = meshhooks("explain", target, file)
    assert status == (2 if error else 0)
    assert error in errors


def test_a_typo_in_a_gateway_does_not_refuse_the_input(meshhooks, tmp_path):
    objects = [package(entry()), manifest(GATEWAY_API, "Gateway", "shop", None)]
    (file := tmp_path / "objects.json").write_text(json.dumps(objects))
    assert meshhooks("plan", file)[0] == 0
